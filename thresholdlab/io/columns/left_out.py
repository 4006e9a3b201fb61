"""The rows that could not be used, and the columns that every other row must fill."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.columns.cells import read_numbers
from thresholdlab.io.table import Table

NO_LABEL = "(no label)"


@dataclass(frozen=True, eq=False)
class LeftOut:
    """`rows` are positions in the table, for `Table.rows`. False when there are none."""

    rows: np.ndarray
    by_class: dict[str, int]

    @classmethod
    def of(cls, unusable: np.ndarray, codes: np.ndarray | None, classes: Sequence[str]) -> LeftOut:
        rows = np.flatnonzero(unusable)
        found = np.full(len(rows), -1) if codes is None else codes[rows].astype(int)
        sizes = np.bincount(found % (len(classes) + 1), minlength=len(classes) + 1).tolist()
        return cls(rows, {k: n for k, n in zip((*classes, NO_LABEL), sizes, strict=True) if n})

    def __len__(self) -> int:
        return len(self.rows)

    def dropped_from(self, values: np.ndarray) -> np.ndarray:
        """An array with an entry for every row of the table, without these rows."""
        return np.delete(values, self.rows, axis=0) if self else values

    @property
    def sentence(self) -> str:
        """What was left out, or nothing if every row was used."""
        return describe_left_out(self.by_class)

    def __str__(self) -> str:
        return self.sentence


def describe_left_out(by_class: dict[str, int]) -> str:
    parts = ", ".join(
        f"{size:,} with no label" if name == NO_LABEL else f"{size:,} of class {quoted(name)}"
        for name, size in by_class.items()
    )
    rows = counted(sum(by_class.values()), "row")
    return parts and f"Left out {rows} lacking a score or label: {parts}."


def read_amounts(table: Table, column: str, left_out: LeftOut) -> np.ndarray:
    column = table.find(column)
    values = read_numbers(table, column).astype(np.float64, copy=False)
    _refuse(table, column, ~np.isfinite(values), left_out, "a number")
    return left_out.dropped_from(values)


def read_sizes(table: Table, column: str, left_out: LeftOut, *, whole: bool = False) -> np.ndarray:
    """Weights, or with `whole`, counts."""
    values = read_numbers(table, column).astype(np.float64, copy=False)
    good = np.isfinite(values) & (values >= 0)
    if whole:
        good &= (values == np.floor(values)) & (values < 2**53)
    _refuse(table, column, ~good, left_out, "a count" if whole else "a weight of 0 or more")
    return left_out.dropped_from(values).astype(np.int64 if whole else np.float64, copy=False)


def _refuse(table: Table, column: str, bad: np.ndarray, left_out: LeftOut, wanted: str) -> None:
    bad[left_out.rows] = False
    if bad.any():
        raise InputError(f"{table.describe_cell(column, bad.argmax())}, where {wanted} belongs.")
