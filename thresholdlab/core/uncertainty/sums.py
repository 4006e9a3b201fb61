"""Sums of a class's weights between cuts, in all and by subject."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Numbers
from thresholdlab.core.curve.sorting import remembered
from thresholdlab.core.curve.tally import ClassCosts, Tally

_BLOCK = 4096


@dataclass(frozen=True)
class WeightSums:
    """The sum of some cases' weights, and of their squares. The fields may be arrays."""

    mass: Any
    squares: Any
    unseen: float = 0.0
    """What one more such case would weigh."""
    by_group: Floats | None = None
    """The two sums for each group, where cases share subjects. See `group_sums`."""

    @classmethod
    def of_cases(cls, count: Any, weight: float = 1.0) -> WeightSums:
        return cls(count * weight, count * weight**2, weight)

    @property
    def size(self) -> Any:
        """Kish's (1965) effective sample size: as many unweighted cases would tell as much."""
        return self.mass / self.unit

    @property
    def unit(self) -> Any:
        """The weight of one such case."""
        is_empty = self.mass == 0
        return (self.squares + is_empty) / (self.mass + is_empty)

    def scaled(self, factor: float) -> WeightSums:
        by_group = None if self.by_group is None else times(self.by_group, factor)
        return WeightSums(
            self.mass * factor, self.squares * factor**2, self.unseen * factor, by_group
        )

    def deflated(self, effect: float) -> WeightSums:
        """As independent cases that tell as much, given the design effect: fewer and heavier."""
        return WeightSums(self.mass, self.squares * effect, self.unseen * effect)

    def with_unseen(self, cases: Any) -> WeightSums:
        more = cases * self.unseen
        return WeightSums(self.mass + more, self.squares + more * self.unseen, self.unseen)

    def __add__(self, other: WeightSums) -> WeightSums:
        known = [each.by_group for each in (self, other) if each.by_group is not None]
        return WeightSums(
            self.mass + other.mass,
            self.squares + other.squares,
            max(self.unseen, other.unseen),
            added(*known) if known else None,
        )


def group_sums(tally: Tally, values: Floats | float = 1.0) -> Floats:
    """Two rows with a column a group code: the sums of weight times value, and of their squares."""
    assert tally.groups is not None
    terms = values if tally.weights is None else tally.weights * values
    if not isinstance(terms, np.ndarray):
        return np.outer([terms, terms**2], np.bincount(tally.groups, tally.cases))
    summed = terms if tally.cases is None else terms * tally.cases
    return np.array([np.bincount(tally.groups, each) for each in (summed, summed * terms)], float)


def times(sums: Floats, factor: float) -> Floats:
    """Sums by group, with every term multiplied."""
    return sums * [[factor], [factor**2]]


def added(*sums: Floats) -> Floats:
    """Sums by group, each of which ends at the highest code that it met."""
    total = np.zeros((2, max(each.shape[1] for each in sums)))
    for each in sums:
        total[:, : each.shape[1]] += each
    return total


class SplitSum:
    """Sums of a product of columns on both sides of any cut, without a pass over the entries."""

    def __init__(self, length: int, *columns: Numbers | float | None) -> None:
        given = [np.broadcast_to(column, length) for column in columns if column is not None]
        self._columns = given or [np.broadcast_to(1.0, length)]
        whole = [column[: length - length % _BLOCK].reshape(-1, _BLOCK) for column in self._columns]
        sums = np.einsum(",".join(["ij"] * len(whole)) + "->i", *whole, dtype=np.float64)
        self._blocks = np.append(sums, self._terms(len(sums)).sum())

    def at(self, cut: int) -> tuple[float, float]:
        """The sum from the cut upwards, and the sum below it."""
        block, inside = divmod(cut, _BLOCK)
        terms = self._terms(block)
        return (
            float(terms[inside:].sum() + self._blocks[block + 1 :].sum()),
            float(terms[:inside].sum() + self._blocks[:block].sum()),
        )

    def _terms(self, block: int) -> Floats:
        near = [column[block * _BLOCK : (block + 1) * _BLOCK] for column in self._columns]
        return np.prod(near, axis=0, dtype=np.float64)


@remembered
def _sums(source: Tally | ClassCosts, *columns: str) -> SplitSum:
    tally = source if isinstance(source, Tally) else source.tally
    values = (getattr(tally if name == "weights" else source, name) for name in columns)
    return SplitSum(len(tally.keys), tally.cases, *values)


@remembered
def column_range(source: Tally | ClassCosts, column: str) -> Floats:
    """The least and the greatest of a class's weights, or of one of its costs."""
    values = getattr(source, column)
    return np.array([values.min(), values.max()])


def split_sum(source: Tally | ClassCosts, cut: int, *columns: str) -> tuple[float, float]:
    """Over the flagged cases and over the passed, the sum of the named columns' product."""
    return _sums(source, *columns).at(cut)


def split(tally: Tally, cut: int) -> tuple[WeightSums, WeightSums]:
    """A class's flagged cases and its passed ones."""
    if tally.groups is not None:
        return between(tally, cut, len(tally.keys)), between(tally, 0, cut)
    if tally.weights is None:
        flagged = float(tally.flagged(np.asarray(cut)))
        return WeightSums.of_cases(flagged), WeightSums.of_cases(tally.total - flagged)
    masses, squares = split_sum(tally, cut, "weights"), split_sum(tally, cut, "weights", "weights")
    unit = row_sums(tally).unit
    return WeightSums(masses[0], squares[0], unit), WeightSums(masses[1], squares[1], unit)


def between(tally: Tally, start: int, stop: int) -> WeightSums:
    """A class's cases between two cuts. One more would weigh as they do, or as the class does."""
    part = tally.take(slice(start, stop))
    sums = row_sums(part if part.size else tally)
    own = sums if part.size else WeightSums(0.0, 0.0)
    return replace(
        own, unseen=sums.unit, by_group=None if part.groups is None else group_sums(part)
    )


def row_sums(tally: Tally) -> WeightSums:
    """Over the whole class, as if its cases were independent."""
    if tally.weights is None:
        return WeightSums.of_cases(tally.size)
    return WeightSums(
        split_sum(tally, 0, "weights")[0], split_sum(tally, 0, "weights", "weights")[0]
    )


def even_weight(tally: Tally) -> float | None:
    """The one weight that all of a class's cases have, if there is one."""
    if tally.weights is None or not len(tally.weights):
        return 1.0
    lightest, heaviest = column_range(tally, "weights").tolist()
    return lightest if heaviest <= lightest * (1 + 1e-9) else None
