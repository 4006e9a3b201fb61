"""The rows that could and could not be used, and tables in which a row stands for many cases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, as_counts
from thresholdlab.core.curve.binning import sweep_bins
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError, Message
from thresholdlab.core.numbers import bound_text
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.formats.table import Table, pick
from thresholdlab.io.layouts.cells import read_classes, read_numbers
from thresholdlab.io.roles import Roles

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

NO_LABEL = "(no label)"


class RowsNote(Message):
    """A note on which rows a result is for. It comes first, and is shown with the result."""


@dataclass(frozen=True, eq=False)
class LeftOut:
    """`rows` are positions in the table, for `Table.rows`. False when there are none."""

    rows: np.ndarray
    by_class: dict[str, int]
    among: np.ndarray | None = None
    """The positions of one part of a split, if only that was read."""

    @classmethod
    def of(cls, unusable: np.ndarray, codes: np.ndarray, classes: Sequence[str]) -> LeftOut:
        rows, slots = np.flatnonzero(unusable), len(classes) + 1
        sizes = np.bincount(codes[rows].astype(int) % slots, minlength=slots).tolist()
        return cls(rows, {k: n for k, n in zip((*classes, NO_LABEL), sizes, strict=True) if n})

    def __len__(self) -> int:
        return len(self.rows)

    def dropped_from(self, values: np.ndarray) -> np.ndarray:
        """An array with an entry for every row of the table, for the usable rows only."""
        if self.among is not None:
            return values[np.delete(self.among, self.among.searchsorted(self.rows))]
        return np.delete(values, self.rows, axis=0) if self else values

    def placed_among(self, part: np.ndarray | None) -> LeftOut:
        """From positions within a part to positions in the table."""
        return self if part is None else LeftOut(part[self.rows], self.by_class, part)

    @property
    def sentence(self) -> str:
        """What was left out, or nothing if every row was used."""
        return describe_left_out(self.by_class)

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class UsableRows:
    """What every view of a data set has. Its arrays have an entry for each row not left out."""

    table: Table
    left_out: LeftOut
    notes: tuple[str, ...]

    def __len__(self) -> int:
        among = self.left_out.among
        return len(self.table if among is None else among) - len(self.left_out)

    @property
    def name(self) -> str:
        return self.table.name

    @cached_property
    def kept(self) -> np.ndarray:
        """Each row's position in the table."""
        return self.left_out.dropped_from(np.arange(len(self.table)))

    def rows(self, indices: ArrayLike | slice) -> pd.DataFrame:
        """The rows at these positions, with all their columns."""
        at = pick(indices, len(self))
        return self.table.rows(at if len(self) == len(self.table) else self.kept[at])

    def numbers(self, column: str, needed: np.ndarray | None = None) -> np.ndarray:
        """A column of amounts. Every row must have one, or every row that is `needed`."""
        column = self.table.find(column)
        values = read_numbers(self.table, column, censored=False).astype(np.float64, copy=False)
        bad = ~np.isfinite(values)
        if needed is not None:
            bad[self.kept[~needed]] = False
        _refuse(self.table, column, bad, self.left_out, "a number")
        return self.left_out.dropped_from(values)

    def describe_left_out(self) -> str:
        """The sentence about rows left out with the first few row numbers, or nothing."""
        numbers = [str(number) for number in self.table.row_numbers(self.left_out.rows[:5])]
        more = " and others" if len(self.left_out) > len(numbers) else ""
        where = f" See row{'s' * (len(numbers) > 1)} {', '.join(numbers)}{more}."
        return RowsNote(self.left_out.sentence + where) if numbers else ""


def describe_left_out(by_class: dict[str, int]) -> str:
    parts = ", ".join(
        f"{size:,} with no label" if name == NO_LABEL else f"{size:,} of class {quoted(name)}"
        for name, size in by_class.items()
    )
    rows = counted(sum(by_class.values()), "row")
    return parts and f"Left out {rows} lacking a score or label: {parts}."


def read_masses(table: Table, roles: Roles, left_out: LeftOut) -> dict[str, Any]:
    """The usable rows' `weight` and `count`, each None without its column."""
    return {
        "weight": read_sizes(table, roles.weight, left_out) if roles.weight else None,
        "count": read_sizes(table, roles.count, left_out, whole=True) if roles.count else None,
    }


def rough_counts(table: Table, roles: Roles) -> Ints | None:
    """Every row's count, for guesses and questions. A bad one is refused only if it is used."""
    if not roles.count:
        return None
    return np.nan_to_num(read_numbers(table, roles.count), posinf=0).clip(0, 2**40).astype(int)


def read_sizes(table: Table, column: str, left_out: LeftOut, *, whole: bool = False) -> np.ndarray:
    """Weights, or with `whole`, counts."""
    values = read_numbers(table, column, censored=False).astype(np.float64, copy=False)
    good = np.isfinite(values) & (values >= 0)
    if whole:
        good &= (values == np.floor(values)) & (values < 2**53)
    _refuse(table, column, ~good, left_out, "a count" if whole else "a weight of 0 or more")
    values = left_out.dropped_from(values)
    return as_counts(values, "count", len(values)) if whole and len(values) else values


def _refuse(table: Table, column: str, bad: np.ndarray, left_out: LeftOut, wanted: str) -> None:
    if bad.any() and (bad := left_out.dropped_from(bad)).any():
        row = left_out.dropped_from(np.arange(len(table)))[bad.argmax()]
        raise InputError(f"{table.describe_cell(column, row)}, where {wanted} belongs.")


HEADER = SCORE, LABEL, COUNT, UP_TO, IS_POSITIVE = "score", "label", "count", "up_to", "is_positive"
WEIGHT = "weight"
# Columns of ones, there only if the counts were made that way.
IS_WEIGHTED, IS_LOWER = "is_weighted", "lower_is_positive"


@dataclass(frozen=True, eq=False, kw_only=True)
class CountTable:
    """Each entry is `count` cases of one class, with scores from `score` to `up_to`."""

    is_positive: Bools
    score: Floats
    up_to: Floats
    count: Ints
    weight: Floats | None
    dtype: type[np.floating[Any]]
    positive: str
    negative: str
    left_out: dict[str, int]
    """The rows without a score or label, by class."""

    def curve(self, *, lower_is_positive: bool = False) -> Curve:
        entries = self.is_positive, self.score, self.up_to, self.count, self.weight
        curve = sweep_bins(*entries, lower_is_positive=lower_is_positive, dtype=self.dtype)
        return replace(curve, rows=None).with_classes(self.positive, self.negative)

    def columns(self, *, lower_is_positive: bool = False) -> dict[str, Any]:
        labels = np.array([self.negative, self.positive], dtype=object)
        sides = self.is_positive.astype(np.int8)
        values = self.score, labels[sides], self.count, self.up_to, sides
        columns = dict(zip(HEADER, values, strict=True))
        if self.weight is not None:
            columns |= {WEIGHT: self.weight, IS_WEIGHTED: np.ones_like(sides)}
        if lower_is_positive:
            columns[IS_LOWER] = np.ones_like(sides)
        order = np.lexsort([sides, self.score])
        return {name: column[order] for name, column in columns.items()}


def is_count_table(table: Table) -> bool:
    return set(HEADER) <= set(table.columns)


def count_table_roles(table: Table, given: Roles) -> Roles:
    """The roles that the file records, where the user gives no others."""
    given = given.located(table)
    if given.score == UP_TO:
        raise InputError(f"{UP_TO!r} only says where each bin ends. The scores are in {SCORE!r}.")
    if given.score not in (None, SCORE):
        return given
    label, positive = given.label or LABEL, given.positive
    if positive is None and label == LABEL:
        classes = read_classes(table, LABEL)
        marked = set(classes.codes[read_numbers(table, IS_POSITIVE) == 1].tolist()) - {-1}
        positive = classes.names[marked.pop()] if len(marked) == 1 else None
    if given.weight is None and _is_marked(table, IS_WEIGHTED):
        given = replace(given, weight=WEIGHT)
    if _is_marked(table, IS_LOWER):
        given = replace(given, lower_is_positive=True)
    count = COUNT if given.count is None else given.count
    return replace(given, label=label, score=SCORE, count=count, positive=positive, predicted="")


def _is_marked(table: Table, column: str) -> bool:
    return column in table.columns and bool((read_numbers(table, column) == 1).all())


def read_bin_ends(rows: UsableRows, score: Floats) -> Floats:
    """Each bin's highest score. It is float32 if the scores may have been, for safe thresholds."""
    up_to = rows.numbers(UP_TO)
    if (is_backwards := up_to < score).any():
        row = rows.kept[is_backwards.argmax()]
        raise InputError(f"{rows.table.describe_cell(UP_TO, row)}, which is below its score.")
    with np.errstate(over="ignore"):
        is_narrow = all((ends.astype(np.float32) == ends).all() for ends in (score, up_to))
    return up_to.astype(np.float32) if is_narrow else up_to


def binning_note(curve: Curve) -> str:
    if curve.bins is None:
        return ""
    auc = f"the AUC is within {bound_text(curve.auc_error)}" if curve.auc_error else "so is the AUC"
    return (
        f"The scores are grouped into {len(curve.bins):,} bins. Counts are exact at every "
        f"threshold offered, and {auc}."
    )
