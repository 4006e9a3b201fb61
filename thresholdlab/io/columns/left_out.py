"""The rows that could and could not be used, and the columns that usable rows must fill."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.columns.cells import read_numbers
from thresholdlab.io.table import Table, pick

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

NO_LABEL = "(no label)"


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
        return self.left_out.sentence + where if numbers else ""


def describe_left_out(by_class: dict[str, int]) -> str:
    parts = ", ".join(
        f"{size:,} with no label" if name == NO_LABEL else f"{size:,} of class {quoted(name)}"
        for name, size in by_class.items()
    )
    rows = counted(sum(by_class.values()), "row")
    return parts and f"Left out {rows} lacking a score or label: {parts}."


def read_sizes(table: Table, column: str, left_out: LeftOut, *, whole: bool = False) -> np.ndarray:
    """Weights, or with `whole`, counts."""
    values = read_numbers(table, column, censored=False).astype(np.float64, copy=False)
    good = np.isfinite(values) & (values >= 0)
    if whole:
        good &= (values == np.floor(values)) & (values < 2**53)
    _refuse(table, column, ~good, left_out, "a count" if whole else "a weight of 0 or more")
    return left_out.dropped_from(values).astype(np.int64 if whole else np.float64, copy=False)


def _refuse(table: Table, column: str, bad: np.ndarray, left_out: LeftOut, wanted: str) -> None:
    if bad.any() and (bad := left_out.dropped_from(bad)).any():
        row = left_out.dropped_from(np.arange(len(table)))[bad.argmax()]
        raise InputError(f"{table.describe_cell(column, row)}, where {wanted} belongs.")
