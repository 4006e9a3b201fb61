"""Which layout holds the scores, settled once so that new rows are read the same way."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from thresholdlab.core.class_names import find_class, key
from thresholdlab.core.errors import AmbiguousInputError, InputError, Option
from thresholdlab.core.labels import NO, YES
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.arrays import as_text
from thresholdlab.io.columns.classes import read_classes
from thresholdlab.io.columns.decode import Decoding, find_named
from thresholdlab.io.columns.guess.confidence import confidence_scale
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.columns.survey import Column
from thresholdlab.io.table import Table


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
