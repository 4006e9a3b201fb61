"""Which columns hold scores, what they are scores of, and in which layout."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby

import numpy as np

from thresholdlab.core.classes import NO, YES, find_class, key
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Option
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats import names
from thresholdlab.io.formats.arrays import as_text
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.labels import hard_predictions, holds_classes, label_ranks
from thresholdlab.io.guess.survey import Column, columns_by_class, look_like_logits, sum_to_one
from thresholdlab.io.layouts.cells import read_classes, read_numbers
from thresholdlab.io.layouts.decoding import Decoding, find_named
from thresholdlab.io.roles import NONE, Roles, words_for

NOT_SCORES = words_for("labels", "groups", "sizes") | {"sample"}
MAX_UNNAMED_MODELS = 20

# How much a column looks like a score.
UNLIKELY, NUMBER, SHARE, NAMED, NAMED_SHARE, PLAINLY = range(6)


def score_rank(column: Column) -> int | None:
    title = column.title
    named = names.suggests_score(title)
    if column.is_vector:
        return (NAMED_SHARE + names.mentions(title, names.PROBABILITY)) if named else NUMBER
    if not column.is_numeric:
        # Better to report the text in `score` than to pass on to some other column.
        return NAMED if names.is_just(title, names.PROBABILITY | {"score"}) else None
    is_plain = names.is_just(title, names.SCORE)
    if column.is_flag:
        is_hard = names.mentions(title, names.PREDICTED | names.LABEL)
        return None if not named else UNLIKELY if is_hard else NAMED
    if not is_plain and (column.is_id or names.is_just(title, NOT_SCORES, names.FILLER)):
        return None
    if names.mentions(title, names.BOOKKEEPING) and not (named and title[-1].isdigit()):
        return UNLIKELY
    if named:
        return NAMED + column.is_share + is_plain
    if names.mentions(title, names.WEIGHT | names.COVARIATE | names.AMOUNT) or column.levels == 1:
        return UNLIKELY
    return SHARE if column.is_share else NUMBER


@dataclass(frozen=True, eq=False)
class Candidates:
    """The columns that could be scores for these classes."""

    table: Table
    columns: Collection[Column]
    classes: Sequence[str]
    roles: Roles
    is_label_guessed: bool = False

    @cached_property
    def predictions(self) -> list[Column]:
        return hard_predictions(self.columns, self.classes, self.roles.label or "")

    @cached_property
    def by_class(self) -> list[dict[int, Column]]:
        usable = (c for c in self.free if c not in self.predictions and not c.is_vector)
        return columns_by_class(usable, self.classes, self.roles.label or "")

    @cached_property
    def free(self) -> list[Column]:
        taken = self.roles.columns() - {self.roles.score, self.roles.amount}
        return [column for column in self.columns if column.name not in taken]

    @cached_property
    def ranks(self) -> dict[Column, int]:
        ranks = {column: score_rank(column) for column in self.free}
        for column in self.predictions:
            if ranks.get(column) is not None and len(column.keys) <= len(self.classes):
                ranks[column] = UNLIKELY
        for model in self.by_class:
            for column in model.values():
                is_plain = len(model) == len(self.classes) and column.is_share
                ranks[column] = PLAINLY if is_plain else max(NAMED, ranks[column] or 0)
        return {column: rank for column, rank in ranks.items() if rank is not None}

    def class_of(self, column: Column) -> int | None:
        return next((i for model in self.by_class for i in model if model[i] is column), None)

    def scores_every_class(self, named: Column | None) -> bool:
        scores = [named] if named else [c for c, rank in self.ranks.items() if rank >= NUMBER]
        return any(len(model) == len(self.classes) for model in self.by_class) or any(
            column.width >= len(self.classes) for column in scores
        )

    def for_class(self, positive: int) -> list[Column]:
        """The candidates, without those for other classes where this one has its own."""
        others = set()
        for model in self.by_class:
            if own := model.get(positive):
                loose = [c for c in self.ranks if c.is_share and len(model) == 1]
                complements = [column for column in loose if sum_to_one([column, own])]
                others |= {*model.values(), *complements} - {own}
        return [column for column in self.ranks if column not in others]

    def best(self, positive: int) -> Column:
        usable = self.for_class(positive)
        if not usable:
            raise InputError(
                f"No column of {self.table.name} looks like scores. Its columns are "
                f"{listed(self.table.columns)}: name one with ",
                Option("score"),
                ".",
            )
        best = max(usable, key=self._preference)
        if self.class_of(best) is None and (rivals := self._other_classes(best, usable)):
            question = f"Which column is the score for the class {quoted(self.classes[positive])}?"
            logits = {"logits": True} if self.are_logits(best) else {}
            answers = [Answer(c.name, {"score": c.name} | logits) for c in (best, *rivals)]
            raise AmbiguousInputError(question, "score", answers)
        finer = [c.name for c in usable if self.ranks[c] >= NUMBER and not c.is_categorical]
        if best.is_flag and finer:
            question = f"{quoted(best.name)} holds only decisions. Which column is the score?"
            raise AmbiguousInputError(question, "score", [*finer, best.name])
        if self._is_for_another_label(best):
            question = f"No column is named as the score for {quoted(self.roles.label)}. Which is?"
            raise AmbiguousInputError(question, "score", [column.name for column in usable])
        if self.ranks[best] == UNLIKELY and (len(usable) > 1 or best not in self.predictions):
            question = "No column is named or shaped like a score. Which one is it?"
            raise AmbiguousInputError(question, "score", [column.name for column in usable])
        return best

    def _preference(self, column: Column) -> tuple[int, bool, bool]:
        """Of scores that look alike, the one named after the label: `fear_score` for `fear`."""
        rank, subject = self.ranks[column], names.subject(self.roles.label or "")
        own = names.subject(column.title)
        if self._is_for_another_label(column):
            return min(rank, NUMBER), False, False
        if subject and subject <= own:
            return max(rank, NAMED_SHARE) if rank >= NAMED else rank, subject == own, True
        return rank, False, False

    def _is_for_another_label(self, column: Column) -> bool:
        own = names.subject(column.title)
        if not own or own == names.subject(self.roles.label or "") or column.is_flag:
            return False
        return own in self._other_subjects and self.class_of(column) is None

    @cached_property
    def _other_subjects(self) -> set[frozenset[str]]:
        """What the file's other labels are about, if its label is one of several such."""
        if not names.subject(self.roles.label or ""):
            return set()
        return {names.subject(c.title) for c in label_ranks(self.columns, self.roles.columns())}

    def siblings(self, score: Column) -> list[Column]:
        """The same model's columns for other classes, or else those named like this one."""
        for model in self.by_class:
            if score in model.values() and len(model) > 1:
                return [column for column in model.values() if column is not score]
        own = names.words(score.title)
        return [
            column
            for column in self.ranks
            if column is not score and column.is_numeric and len(own) > 1
            if len(words := names.words(column.title)) == len(own)
            if words[:-1] == own[:-1] or words[1:] == own[1:]
        ]

    def are_logits(self, score: Column) -> bool:
        """Whether the score and the other classes' beside it look like logits."""
        if score.is_vector:
            values = score.vectors
        elif score.is_numeric:
            values = np.column_stack([c.numbers for c in (score, *self.siblings(score))])
        else:
            return False
        is_signed = names.mentions(score.title, names.LOGIT) or bool(np.any(values < 0))
        return is_signed and look_like_logits(values)

    @property
    def has_many_classes(self) -> bool:
        """Whether some columns are probabilities for more than two classes."""
        shares = [column for column in self.ranks if column.is_share and column.is_fractional]
        return len(shares) > 2 and len(self._complete_set(shares)) > 2

    def for_every_class(self) -> list[Column]:
        """A column for each class, or one of vectors or of a lone score. Empty if unclear."""
        ranks = {c: rank for c, rank in self.ranks.items() if c.is_vector or not c.is_whole}
        plain = [column for column in ranks if not column.is_vector]
        if complete := self._complete_set(plain):
            return complete
        best = max(ranks, key=ranks.__getitem__, default=None)
        if best and best.is_vector:
            return [best]
        if best is None or len(self.classes) == 2:
            return []
        logits = [c for c in plain if ranks[best] < SHARE or _first_word(c) == _first_word(best)]
        if len(logits) > 1 and not all(column.is_share for column in logits):
            return logits
        return [] if self.classes or list(ranks.values()).count(ranks[best]) > 1 else [best]

    def _complete_set(self, plain: list[Column]) -> list[Column]:
        """Columns that add up to 1, perhaps with a class that has no rows, or one a class."""
        by_name = [
            [column for column in self.columns if column in model.values()]
            for model in self.by_class
            if len(model) == len(self.classes) > 1
        ]
        families = [
            list(group) for _, group in groupby(sorted(plain, key=_first_word), _first_word)
        ]
        shares = [column for column in plain if self.ranks[column] >= SHARE]
        for group in chain(by_name, families, _trimmed(shares)):
            if len(group) > 1 and sum_to_one(group):
                return group
        named = next(iter(by_name), [])
        # Logits add up to nothing, so only its name can show a class that has no rows.
        stems = {names.words(column.title)[:-1] for column in named}
        is_logits = len(stems) == 1 and not names.LOGIT.isdisjoint(*stems)
        alike = [column for column in plain if names.words(column.title)[:-1] in stems]
        return alike if is_logits and len(alike) > len(named) else named

    def _other_classes(self, score: Column, usable: list[Column]) -> list[Column]:
        """The columns that look like the same model's scores for other classes."""
        others = [c for c in usable if c is not score and c.is_numeric and score.is_numeric]
        peers = [c for c in others if self.ranks[c] == self.ranks[score]]
        stem = names.words(score.title)[:-1]
        family = [c for c in others if stem and names.words(c.title)[:-1] == stem]
        for group in (*([column] for column in peers), family, peers):
            if group and sum_to_one([score, *group]):
                return group
        return [column for column in family if score.correlation(column) < -0.5]

    def models(self, score: Column, positive: int) -> tuple[str, ...]:
        """This column and those that look like other models' scores for the same class."""
        floor = SHARE if self.ranks.get(score, NUMBER) > NUMBER else NUMBER
        unnamed = sum(rank == SHARE for rank in self.ranks.values())
        floor = NAMED if unnamed > MAX_UNNAMED_MODELS else floor  # so many are features
        found = [score]
        for column in self.for_class(positive):
            is_like = column.is_numeric and self.ranks[column] >= floor and column is not score
            is_like = is_like and not self._is_for_another_label(column)
            if is_like and self.class_of(column) in (None, positive):
                neighbours = [each for each in (score, found[-1]) if each.is_numeric]
                if not any(sum_to_one([column, each]) for each in neighbours):
                    found.append(column)
        return tuple(column.name for column in self.columns if column in found)


def _trimmed(columns: list[Column]) -> Iterator[list[Column]]:
    """All the columns, then ever fewer: the classes' stand together, between a few others."""
    for dropped in range(min(len(columns), 6)):
        for start in range(dropped + 1):
            yield columns[start : start + len(columns) - dropped]
    yield [column for column in columns if not names.is_just(column.title, names.SCORE)]


def _first_word(column: Column) -> tuple[str, ...]:
    return names.words(column.title)[:1]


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


def decoding_of(
    table: Table, roles: Roles, classes: Sequence[str] = (), other_columns: Sequence[str] = ()
) -> Decoding:
    """The decoding that settled roles imply for this table, whose true classes may be known."""
    if roles.score is None:
        raise InputError("Name the column of scores with ", Option("score"), ".")
    score = Column(table, find_named(table, roles.score))
    decoding = Decoding(column=score.name, percent=bool(roles.percent))
    if score.is_named and roles.element is None:
        decoding = replace(decoding, names=score.names_column, fields=score.fields)
        said = decoding.named_scores(table).classes
        decoding = replace(decoding, logits=bool(roles.logits))
        return _with_labels(decoding, said, said, roles, classes)
    if score.is_vector:
        decoding = replace(decoding, length=score.width, element=_element(score, roles))
    if roles.logits:
        if score.width == 1 and not other_columns:
            raise InputError(
                f"No other class has a logit beside {quoted(score.name)}. Name the columns after "
                "their classes, or drop ",
                Option("logits"),
                ".",
            )
        decoding = replace(decoding, logits=True, other_columns=tuple(other_columns))
    if roles.predicted and roles.correctness and roles.abstain:
        return replace(decoding, answer=find_named(table, roles.predicted))
    if not roles.predicted or roles.correctness:
        return decoding
    predicted = find_named(table, roles.predicted)
    scale = 100 if roles.percent else confidence_scale(replace(decoding, percent=False).read(table))
    decoding = replace(decoding, predicted=predicted, scale=scale)
    said = _predicted_labels(table, predicted)
    cells = as_text(table.data[predicted]).unique().drop_null().to_pylist()
    spellings = sorted(cell for cell in cells if key(cell) in map(key, said))
    return _with_labels(decoding, said, spellings, roles, classes)


def with_ends(decoding: Decoding, scores: np.ndarray) -> Decoding:
    """With round numbers just beyond the finite scores, for any infinities among them."""
    finite = scores[np.isfinite(scores)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    step = 10.0 ** math.floor(math.log10(max(high / 2 - low / 2, abs(low) / 1e3) or 1))
    if np.isneginf(scores).any():
        decoding = replace(decoding, lowest=float(f"{(math.floor(low / step) - 1) * step:.9g}"))
    if np.isposinf(scores).any():
        decoding = replace(decoding, highest=float(f"{(math.ceil(high / step) + 1) * step:.9g}"))
    return decoding


def decoding_notes(decoding: Decoding, positive: str) -> Iterator[str]:
    column, about = quoted(decoding.column), f"The score for {quoted(positive)} is"
    if decoding.classes:
        return
    if decoding.length is not None:
        yield f"{about} element {decoding.element}, counting from 0, of each cell of {column}."
    if decoding.names or decoding.fields:
        yield f"{about} the number in {column} that goes with {listed(decoding.positive_labels)}."
    if decoding.logits:
        others = listed(decoding.other_columns) or "the rest"
        yield f"{column} holds logits, so the score is the log-odds against {others}."
    if decoding.predicted:
        yield (
            f"{column} is the confidence in {quoted(decoding.predicted)}, so its complement is "
            f"the score where that is not {quoted(decoding.positive_labels[0])}."
        )
    if decoding.percent:
        yield f"{column} holds percentages, which are read as probabilities: 50 is 0.5."
    for name, end in ("-inf", decoding.lowest), ("inf", decoding.highest):
        if end is not None:
            yield f"In {column}, {name} ranks beyond every other score, and is shown as {end:g}."


def _element(score: Column, roles: Roles) -> int:
    if str(roles.element) not in map(str, range(score.width)):
        raise InputError(
            f"The column {quoted(score.name)} has {score.width} numbers in a cell. "
            "Say which is the score with ",
            Option("element"),
            f", from 0 to {score.width - 1}.",
        )
    return int(roles.element or 0)


def _predicted_labels(table: Table, column: str) -> tuple[str, ...]:
    said = read_classes(table, column)
    if len(said) > 2:
        stray = said.first_row(said.sizes.index(min(said.sizes)))
        raise InputError(
            f"{table.describe_cell(column, stray)}. The predictions are {listed(said.names)}, "
            "but a confidence gives a score only where there are two."
        )
    return said.names


def _with_labels(
    decoding: Decoding,
    said: Sequence[str],
    spellings: Sequence[str],
    roles: Roles,
    classes: Sequence[str],
) -> Decoding:
    """With the model's labels for each side. A side that it never predicts keeps its own name."""
    positive = str(roles.model_positive or roles.positive)
    negatives = [name for name in classes if name != roles.positive]
    same = next((each for each in (YES, NO) if key(positive) in each), frozenset())
    own = [s for s in spellings if key(s) == key(positive)]
    own = own or [s for s in spellings if key(s) in same]
    if not own and roles.model_positive and len(said) > 1:
        raise InputError(f"The model's classes are {listed(said)}, not {quoted(positive)}.")
    is_unknown = bool(classes and said) and find_class(classes, said[0]) is None
    if not own and not roles.model_positive and (len(said) > 1 or is_unknown):
        question = f"The model's classes are {listed(said)}. Which one means {quoted(positive)}?"
        choices = said if len(said) > 1 else (*said, positive)
        raise AmbiguousInputError(question, "model_positive", choices)
    others = [s for s in spellings if s not in own] or negatives
    return replace(
        decoding, positive_labels=tuple(own or [positive]), negative_labels=tuple(others)
    )
