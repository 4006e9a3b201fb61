"""Whether a score is the positive class's, or the confidence in a predicted label."""

from __future__ import annotations

import numpy as np

from thresholdlab.core.errors import AmbiguousInputError, Answer
from thresholdlab.core.text import quoted
from thresholdlab.io import names
from thresholdlab.io.columns.cells import read_numbers
from thresholdlab.io.columns.classes import read_classes
from thresholdlab.io.columns.guess.labels import holds_classes, label_ranks
from thresholdlab.io.columns.guess.scores import Candidates
from thresholdlab.io.columns.roles import NONE
from thresholdlab.io.columns.survey import Column


def guess_predicted(found: Candidates, score: Column, positive: int | None) -> str | None:
    """The column of predicted labels in which this score is the confidence, if it is one."""
    if not score.is_numeric or found.class_of(score) is not None:
        return None
    own = set(names.words(score.title))
    named = names.mentions(score.title, names.CONFIDENCE) or own == {"prediction", "score"}
    usable = [column for column in found.predictions if column is not score]
    if not usable:
        _rule_out_confidence(found, score, positive)
        return None
    # With several models, a score goes with the prediction whose name is most like its own.
    predicted = max(usable, key=lambda column: len(own & set(names.words(column.title))))
    if positive is None:
        return predicted.name if named or score.is_share else None
    is_confidence = _is_confidence(found, score, predicted, positive, named=named)
    if is_confidence is None:
        raise confidence_question(found, score, [predicted])
    return predicted.name if is_confidence else None


def _rule_out_confidence(found: Candidates, score: Column, positive: int | None) -> None:
    """A probability that is never below a half is suspect beside possible predictions."""
    scale = confidence_scale(score.values) if names.suggests_score(score.title) else 1
    if positive is None or np.any(np.abs(score.values / scale - 0.75) > 0.2501):
        return
    binary = [c for c in found.free if c is not score and c.is_binary and len(c.keys) == 2]
    suspects = [
        column
        for column in binary
        if holds_classes(column, found.classes)
        or names.mentions(column.title, names.PREDICTED | names.LABEL)
        or (_may_be_predicted(found) and column in label_ranks(found.columns))
    ]
    if suspects:
        raise confidence_question(found, score, suspects)


def _may_be_predicted(found: Candidates) -> bool:
    """Whether the column taken for the truth could be the model's label."""
    return found.is_label_guessed and not names.mentions(found.roles.label or "", names.TRUTH)


def confidence_question(
    found: Candidates, score: Column, suspects: list[Column]
) -> AmbiguousInputError:
    label, answers = found.roles.label or "", []
    for name in (column.name for column in suspects):
        pairs = [(label, name)]
        if _may_be_predicted(found) and not names.suggests_score(name):
            pairs.insert(0, (name, label))
        for truth, said in pairs:
            meaning = f"The confidence in {quoted(said)}, with the truth in {quoted(truth)}"
            named = {"label": truth} if len(pairs) > 1 else {}
            answers.append(Answer(meaning, named | {"predicted": said}))
    return AmbiguousInputError(
        f"{quoted(score.name)} could be the score for the positive class or the confidence in "
        "a predicted label. Which is it?",
        "predicted",
        [*answers, Answer("The score for the positive class", {"predicted": NONE})],
    )


def ranked_question(found: Candidates, score: Column, element: int | None) -> AmbiguousInputError:
    """For vectors that may be sorted by rank, as a pipeline's top classes are."""
    answers = [
        Answer(
            f"By rank: the first is the confidence in {quoted(column.name)}",
            {"element": 0, "predicted": column.name},
        )
        for column in found.predictions
    ]
    return AmbiguousInputError(
        f"In every cell of {quoted(score.name)} the numbers fall, so they may be sorted by rank. "
        "Then the file needs the classes' names, or the predicted label, beside them. "
        "How are they ordered?",
        "element",
        [*answers, Answer("By class, the same in every row", {"element": element})],
    )


def _is_confidence(
    found: Candidates, score: Column, predicted: Column, positive: int, *, named: bool
) -> bool | None:
    """A confidence is high for both predictions, a score for one. None means in doubt."""
    values = read_numbers(found.table, score.name)
    said = read_classes(found.table, predicted.name).codes_among(found.classes)
    known = ~np.isnan(values) & (said >= 0)
    values, is_flagged = values[known], said[known] == positive
    if is_flagged.all() or values.min() < 0 or values.max() > 100:
        return False
    flagged, passed = values[is_flagged], values[~is_flagged]
    half = confidence_scale(values) / 2
    is_cut = len(flagged) > 0 and flagged.min() >= passed.max()
    if values.min() >= half:
        if is_cut:
            return None if named else False
        return True if named or score.is_share else None
    if is_cut or (len(flagged) > 0 and flagged.max() <= passed.min()):
        return False
    # Under a threshold other than a half, some confidences fall below it.
    return None if named or (score.is_share and np.median(passed) > half) else False


def confidence_scale(values: np.ndarray) -> int:
    """1, or 100 where confidences are in per cent."""
    return 100 if np.any(values > 1.5) else 1
