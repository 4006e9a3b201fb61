"""The score of every row, from whichever layout holds it."""

from __future__ import annotations

import numpy as np

from thresholdlab.core.class_names import key
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.labels import NO, YES
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.columns.cells import holds_vectors, read_numbers, read_vectors
from thresholdlab.io.columns.classes import read_classes
from thresholdlab.io.columns.guess_scores import confidence_scale
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.table import Table


def decode_scores(table: Table, roles: Roles, *, notes: list[str] | None = None) -> np.ndarray:
    """A score for every row, NaN where it is missing. Nothing is guessed and no label is needed.

    `roles` are those of an earlier `Scores`. What was decoded is described in `notes`.
    """
    notes = [] if notes is None else notes
    roles = roles.located(table, ("score",) if roles.correctness else ("score", "predicted"))
    if roles.score is None:
        raise InputError("Name the column of scores with ", Option("score"), ".")
    if holds_vectors(table, roles.score):
        values = _element(table, roles.score, roles, notes)
    else:
        values = read_numbers(table, roles.score, notes=notes)
    refuse_infinite(table, roles.score, values)
    if roles.predicted and not roles.correctness:
        notes.append(
            f"{quoted(roles.score)} is the confidence in {quoted(roles.predicted)}, so its "
            f"complement is the score where that is not {quoted(roles.positive)}."
        )
        return _from_confidence(table, roles.score, roles.predicted, str(roles.positive), values)
    return values


def refuse_infinite(table: Table, column: str, values: np.ndarray) -> None:
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{table.describe_cell(column, infinite.argmax())}, which is not a finite number. "
            "Correct it, or empty the cell to leave the row out."
        )


def _element(table: Table, column: str, roles: Roles, notes: list[str]) -> np.ndarray:
    vectors = read_vectors(table, column)
    width = vectors.shape[1]
    if str(roles.element) not in map(str, range(width)):
        raise InputError(
            f"The column {quoted(column)} has {width} numbers in a cell. "
            "Say which is the score with ",
            Option("element"),
            f", from 0 to {width - 1}.",
        )
    notes.append(
        f"The score for {quoted(roles.positive)} is element {roles.element}, counting from 0, "
        f"of each cell of {quoted(column)}."
    )
    return np.ascontiguousarray(vectors[:, int(roles.element or 0)])


def _from_confidence(
    table: Table, column: str, predicted: str, positive: str, values: np.ndarray
) -> np.ndarray:
    scale = confidence_scale(values)
    if (outside := (values < 0) | (values > 1.001 * scale)).any():
        raise InputError(
            f"{table.describe_cell(column, outside.argmax())}, which is not a confidence "
            f"from 0 to {scale}."
        )
    said = read_classes(table, predicted)
    same = next((each for each in (YES, NO) if key(positive) in each), frozenset())
    flagged = [i for i, name in enumerate(said.names) if key(name) == key(positive)]
    flagged = flagged or [i for i, name in enumerate(said.names) if key(name) in same]
    if len(said) - len(flagged) > 1:
        stray = min(set(range(len(said))) - set(flagged), key=said.sizes.__getitem__)
        raise InputError(
            f"{table.describe_cell(predicted, said.first_row(stray))}. The "
            f"predictions are {listed(said.names)}, but must be {quoted(positive)} or one other."
        )
    complement = scale - values
    if values.dtype == np.float64:  # 1 - 0.573 must equal a 0.427 in another row
        complement = np.where(values == values.round(12), complement.round(12), complement)
    scores = np.where(np.isin(said.codes, flagged), values, complement)
    scores[said.codes < 0] = np.nan
    return scores
