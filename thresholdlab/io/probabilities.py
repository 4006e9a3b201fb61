"""A score for every class, for adjusting priors."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import limits, names
from thresholdlab.io.columns.cells import read_numbers, read_vectors
from thresholdlab.io.columns.classes import Classes, read_classes, recode
from thresholdlab.io.columns.decode import decode_scores, refuse_infinite
from thresholdlab.io.columns.guess_extras import guess_count
from thresholdlab.io.columns.guess_labels import guess_label, no_label
from thresholdlab.io.columns.guess_scores import SHARE, Candidates
from thresholdlab.io.columns.left_out import LeftOut, read_sizes
from thresholdlab.io.columns.resolve import resolve
from thresholdlab.io.columns.roles import NONE, Roles
from thresholdlab.io.columns.survey import Column, columns_by_class, sum_to_one, survey
from thresholdlab.io.counts import is_count_table
from thresholdlab.io.spelling import key
from thresholdlab.io.table import Table, pick

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

Matrix = tuple[np.ndarray, tuple[str, ...], tuple[str, ...]]  # values, classes, their columns


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassScores:
    """`values` has a row a case and a column a class. They may be probabilities or logits."""

    table: Table
    values: np.ndarray
    classes: tuple[str, ...]
    labels: np.ndarray | None
    """Each row's true class as a position in `classes`, or -1, if the file has labels."""
    label: str | None
    columns: tuple[str, ...]
    notes: tuple[str, ...]
    left_out: LeftOut

    @property
    def name(self) -> str:
        return self.table.name

    def rows(self, indices: ArrayLike | slice) -> pd.DataFrame:
        """The rows at these positions in `values`, with all their columns."""
        kept = self.left_out.dropped_from(np.arange(len(self.table)))
        return self.table.rows(kept[pick(indices, len(kept))])


def to_probabilities(
    table: Table, *, label: str | None = None, columns: Sequence[str] | None = None
) -> ClassScores:
    """Find each class's scores: a column each, a vector in a cell, or one column for two classes.

    `label="none"` ignores any labels.

    >>> from thresholdlab.io.table import read_table
    >>> found = to_probabilities(read_table(b"y,p_low,p_high\\nlow,.9,.1\\nhigh,.2,.8\\n"))
    >>> found.classes, found.labels.tolist()
    (('low', 'high'), [0, 1])
    """
    if is_count_table(table):
        raise InputError("This is a table of counts. Priors need a row for each case.")
    every = survey(table)
    chosen = [every[table.find(column)] for column in columns or ()]
    if label is None:
        label = guess_label(every.values(), [column.name for column in chosen])
    else:
        label = None if label in ("", NONE) and label not in every else table.find(label)
    truth = read_classes(table, label) if label else None
    truth = truth if truth is not None and len(truth) else None
    notes = list(table.notes)
    chosen = chosen or _guess_columns(table, list(every.values()), label, truth)
    if len(chosen) > 1:
        values, classes, used = _from_columns(chosen, truth, notes)
    elif chosen and chosen[0].is_vector:
        values, classes, used = _from_vectors(chosen[0], truth, notes)
    else:
        values, classes, used = _from_one_score(table, chosen, label, truth, notes)
    notes += _count_notes(every.values(), label, used[0])
    codes = _codes(table, label, truth, classes) if label and truth else None
    unusable = np.asarray(np.isnan(values).any(axis=1))
    left_out = LeftOut.of(unusable, codes, classes)
    if len(left_out) == len(table):
        raise InputError(f"No row can be used. {left_out.sentence}")
    return ClassScores(
        table=table,
        values=left_out.dropped_from(values),
        classes=classes,
        labels=None if codes is None else left_out.dropped_from(codes).astype(np.intp),
        label=label if truth else None,
        columns=used,
        notes=tuple(notes),
        left_out=left_out,
    )


def count_labels(table: Table, *, label: str | None = None) -> dict[str, int]:
    """How many cases each class has, in a file of labels or in a table of counts."""
    columns = survey(table)
    counts = [
        c.name for c in columns.values() if c.is_whole and names.is_just(c.title, names.COUNT)
    ]
    others = [name for name in columns if name not in counts]
    if label is None:
        label = others[0] if len(others) == 1 else guess_label(columns.values())
    if label is None:
        raise no_label(table)
    classes = read_classes(table, table.find(label))
    if not len(classes):
        raise InputError(f"The column {quoted(label)} has no labels.")
    is_summary = len(columns) <= 3 and any(names.mentions(c, names.PLAIN_COUNT) for c in counts)
    if not counts or not (is_summary or max(classes.sizes) == 1):
        return dict(zip(classes.names, classes.sizes, strict=True))
    unlabelled = LeftOut.of(classes.codes < 0, classes.codes, classes.names)
    cases = read_sizes(table, counts[0], unlabelled, whole=True)
    totals = np.bincount(unlabelled.dropped_from(classes.codes), cases, len(classes))
    return dict(zip(classes.names, map(int, totals), strict=True))


def _count_notes(columns: Collection[Column], label: str | None, score: str) -> list[str]:
    try:
        count = guess_count(columns, Roles(label=label, score=score))
    except AmbiguousInputError as doubt:
        return [f"Each row counts as one case, whatever {quoted(doubt.choices[0])} says."]
    if count:
        raise InputError(
            f"This is a table of counts ({quoted(count)}). Priors need a row for each case."
        )
    return []


def _guess_columns(
    table: Table, columns: list[Column], label: str | None, truth: Classes | None
) -> list[Column]:
    """The columns with every class's scores, or none where two classes share one score."""
    found = Candidates(table, columns, truth.names if truth else (), Roles(label=label))
    ranks = {c: rank for c, rank in found.ranks.items() if c.is_vector or not c.is_whole}
    plain = [column for column in ranks if not column.is_vector]
    is_binary = truth is not None and len(truth) == 2
    if whole := _whole_set(found, plain):
        if is_binary and not table.has_header:
            raise InputError(
                f"Nothing says which of the columns {listed(c.name for c in whole)} is for which "
                f"class. Name the columns in the order {listed(found.classes)}."
            )
        return whole
    best = max(ranks, key=ranks.__getitem__, default=None)
    if best is not None and best.is_vector:
        return [best]
    if is_binary:
        return []
    if best is None:
        raise _no_columns(table)
    logits = plain if ranks[best] < SHARE else [c for c in plain if _family(c) == _family(best)]
    if len(logits) > 1 and not all(column.is_share for column in logits):
        return logits
    if truth is not None or list(ranks.values()).count(ranks[best]) > 1:
        raise _no_columns(table)
    return [best]


def _whole_set(found: Candidates, plain: list[Column]) -> list[Column]:
    """Columns that add up to 1, perhaps with a class that has no rows, or one for each class."""
    by_name = [
        sorted(model.values(), key=list(found.columns).index)
        for model in found.by_class
        if len(model) == len(found.classes)
    ]
    families = [list(group) for _, group in groupby(sorted(plain, key=_family), _family)]
    shares = [column for column in plain if found.ranks[column] >= SHARE]
    sums = (
        group for group in (*by_name, *families, shares) if len(group) > 1 and sum_to_one(group)
    )
    return next(chain(sums, (group for group in by_name if len(group) > 1)), [])


def _family(column: Column) -> tuple[str, ...]:
    return names.words(column.title)[:1]


def _no_columns(table: Table) -> InputError:
    return InputError(
        f"Cannot tell which columns of {table.name} hold a score for each class. Name them, from "
        f"{listed(table.columns)}."
    )


def _from_columns(columns: list[Column], truth: Classes | None, notes: list[str]) -> Matrix:
    if len(columns) > limits.MAX_CLASSES:
        raise InputError(
            f"There are {len(columns):,} classes; the limit is {limits.MAX_CLASSES:,}."
        )
    table = columns[0].table
    classes = _without_affixes([column.name for column in columns])
    if not table.has_header:
        classes = [str(position) for position in range(len(columns))]
    if truth is not None:
        models = columns_by_class(columns, truth.names)
        named = {c: truth.names[i] for i, c in max(models, key=len, default={}).items()}
        if len(named) == len(truth):
            classes = [
                named.get(column, name) for column, name in zip(columns, classes, strict=True)
            ]
        elif classes == [str(position) for position in range(len(columns))]:
            classes = list(_by_position(len(columns), truth, notes))
    parts = [read_numbers(table, column.name, notes=notes) for column in columns]
    for column, part in zip(columns, parts, strict=True):
        refuse_infinite(table, column.name, np.where(part == -np.inf, 0, part))
    return np.column_stack(parts), tuple(classes), tuple(column.name for column in columns)


def _without_affixes(columns: list[str]) -> list[str]:
    """The part of each name that differs.

    >>> _without_affixes([".pred_cat", ".pred_cow"]), _without_affixes(["p0", "p1"])
    (['cat', 'cow'], ['0', '1'])
    """
    parts = [re.findall(r"[^\W\d_]+|-?\d+(?:\.\d+)?|.", column) for column in columns]
    for end in (0, -1):
        while all(len(each) > 1 and each[end] == parts[0][end] for each in parts):
            parts = [each[1:] if end == 0 else each[:-1] for each in parts]
    short = ["".join(each) for each in parts]
    return short if len(set(map(key, short))) == len(columns) else columns


def _by_position(width: int, truth: Classes | None, notes: list[str]) -> tuple[str, ...]:
    positions = tuple(map(str, range(width)))
    if truth is None or len(truth) != width or truth.names == positions:
        return positions
    notes.append(f"The scores are taken to be for {listed(truth.names)}, in that order.")
    return truth.names


def _from_vectors(column: Column, truth: Classes | None, notes: list[str]) -> Matrix:
    values = read_vectors(column.table, column.name)
    refuse_infinite(column.table, column.name, np.where(values == np.inf, np.inf, 0).max(axis=1))
    if values.shape[1] == 1:
        values = _both_classes(values[:, 0], 1)
    return values, _by_position(values.shape[1], truth, notes), (column.name,)


def _from_one_score(
    table: Table, chosen: list[Column], label: str | None, truth: Classes | None, notes: list[str]
) -> Matrix:
    roles = Roles(label=label, score=chosen[0].name if chosen else None, count=NONE)
    classes: tuple[str, ...] = ("0", "1")
    positive = 1
    if truth is not None and len(truth) > 2:
        raise _no_columns(table)
    if truth is not None and len(truth) == 2:
        found = resolve(table, roles)
        roles, classes, positive = found.roles, found.classes.names, found.positive
    score = decode_scores(table, roles, notes=notes)
    notes.append(f"{quoted(roles.score)} is the score for the class {quoted(classes[positive])}.")
    return _both_classes(score, positive), classes, (roles.score or "",)


def _both_classes(score: np.ndarray, positive: int) -> np.ndarray:
    """The other class gets the rest of a probability, or the 0 against which a logit is set."""
    is_logit = np.any((score < -0.001) | (score > 1.001))
    other = np.zeros_like(score) if is_logit else np.maximum(1 - score, 0)
    return np.column_stack([other, score] if positive else [score, other])


def _codes(table: Table, label: str, truth: Classes, classes: tuple[str, ...]) -> np.ndarray:
    codes = recode(truth, classes)
    if (unknown := codes == -2).any():
        raise InputError(
            f"{table.describe_cell(label, int(unknown.argmax()))}, but the scores are for "
            f"{listed(classes)}. Name each column of scores after its class."
        )
    return codes
