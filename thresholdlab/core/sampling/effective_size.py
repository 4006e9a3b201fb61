"""The effective sample size of weighted or grouped cases."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from thresholdlab.core.arrays import Floats, Numbers, run_starts
from thresholdlab.core.curve.costs import ClassCosts
from thresholdlab.core.curve.tally import Tally
from thresholdlab.core.sampling.design_effect import GroupSums, Scatter

_BLOCK = 4096
# A cell this small may have missed the heavy cases altogether.
_FEW_IN_A_CELL = 20


@dataclass(frozen=True)
class WeightSums:
    """The sum of some cases' weights, and of their squares. The fields may be arrays."""

    mass: Any
    squares: Any
    by_group: GroupSums | None = None
    """The same for each group, where cases share subjects. `design_effect` reads it."""

    @classmethod
    def of_cases(cls, count: Any, weight: float = 1.0) -> WeightSums:
        return cls(count * weight, count * weight**2)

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
        by_group = self.by_group and self.by_group.scaled(factor)
        return WeightSums(self.mass * factor, self.squares * factor**2, by_group)

    def deflated(self, effect: float) -> WeightSums:
        """As independent cases that tell as much, given the design effect: fewer and heavier."""
        return WeightSums(self.mass, self.squares * effect)

    def __add__(self, other: WeightSums) -> WeightSums:
        ours, theirs = self.by_group, other.by_group
        by_group = ours + theirs if ours and theirs else ours or theirs
        return WeightSums(self.mass + other.mass, self.squares + other.squares, by_group)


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


Result = TypeVar("Result")


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    """Like `functools.cache`, but results are dropped with the first argument, which is large."""
    results: WeakKeyDictionary[Any, dict[Any, Result]] = WeakKeyDictionary()

    def cached(owner: Any, *arguments: Any) -> Result:
        known = results.setdefault(owner, {})
        if arguments not in known:
            known[arguments] = function(owner, *arguments)
        return known[arguments]

    return cached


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
    if tally.groups is None:
        return _split(tally, cut)
    return between(tally, cut, len(tally.keys)), between(tally, 0, cut)


def between(tally: Tally, start: int, stop: int) -> WeightSums:
    """A class's cases between two cuts."""
    part = tally.take(slice(start, stop))
    return replace(row_sums(part), by_group=None if part.groups is None else GroupSums.of(part))


def _split(tally: Tally, cut: int) -> tuple[WeightSums, WeightSums]:
    if tally.weights is None:
        flagged = float(tally.flagged(np.asarray(cut)))
        masses = squares = flagged, tally.total - flagged
    else:
        masses = split_sum(tally, cut, "weights")
        squares = split_sum(tally, cut, "weights", "weights")
    return WeightSums(masses[0], squares[0]), WeightSums(masses[1], squares[1])


def row_sums(tally: Tally) -> WeightSums:
    """Over the whole class, as if its cases were independent."""
    if tally.weights is None:
        return WeightSums.of_cases(tally.size)
    return _split(tally, 0)[0]


def weight_sums(tally: Tally) -> WeightSums:
    """Over the whole class, allowing for how alike the scores of one subject are."""
    return row_sums(tally).deflated(class_design_effect(tally))


def class_design_effect(tally: Tally) -> float:
    """That of a class's mean rank, which stands for all thresholds at once."""
    tally = tally.source or tally
    return 1.0 if tally.groups is None or not tally.size else _rank_design_effect(tally)


@remembered
def _rank_design_effect(tally: Tally) -> float:
    cuts = np.append(run_starts(tally.keys), len(tally.keys))
    above = tally.flagged(cuts) / tally.total
    return Scatter.of_mean(
        tally, np.repeat(above[:-1] + above[1:] - 1, np.diff(cuts))
    ).design_effect


def share_scatter(part: WeightSums, rest: WeightSums) -> Scatter | None:
    """How part / (part + rest) varies from group to group, if there are groups."""
    if part.by_group is None or rest.by_group is None:
        return None
    return Scatter.of_share(part.by_group, rest.by_group)


def design_effect(part: WeightSums, rest: WeightSums) -> float:
    """How many times as large the variance of part / (part + rest) is for the groups."""
    scatter = share_scatter(part, rest)
    return scatter.design_effect if scatter else 1.0


def whole_group_effect(tally: Tally) -> float:
    """The design effect of anything that holds for all of a subject's cases or for none."""
    return design_effect(*split(tally, 0))


def unseen_weights(tally: Tally, other: Tally, key: float) -> tuple[float, float]:
    """The weight to allow for one more flagged case of a class, and for one more passed.

    A small cell borrows its class's heaviest weight. It borrows from the other class too if both
    weigh alike as far out as this one was seen, for then weights follow the score, not the label.
    """
    if tally.weights is None or not tally.size:
        return (row_sums(other).unit,) * 2
    cells, others = (_split(each, int(each.keys.searchsorted(key))) for each in (tally, other))
    found = []
    for cell, beside, outermost in zip(cells, others, tally.keys[[-1, 0]], strict=True):
        heavy = float(column_range(tally, "weights").max())
        if beside.mass and math.isclose(
            _weight_near(tally, outermost), _weight_near(other, outermost), rel_tol=1e-3
        ):
            heavy = max(heavy, beside.unit)
        doubt = _FEW_IN_A_CELL / max(_FEW_IN_A_CELL, cell.size)
        found.append(cell.unit + doubt * max(0.0, heavy - cell.unit) if cell.mass else heavy)
    return found[0], found[1]


def size_among(tally: Tally, other: Tally) -> float:
    """A class's effective size, if the cases that it lacks lie among the other's and weigh alike.

    Where low scores were sampled sparsely, a sample may hold none of the heavy low positives.
    """
    whole = row_sums(tally)
    if tally.weights is None:
        return whole.size
    unseen = max(max(unseen_weights(tally, other, key)) for key in tally.keys[[0, -1]])
    return whole.mass / max(whole.unit, min(unseen, row_sums(other).unit))


def _weight_near(tally: Tally, key: float) -> float:
    """Of the cases at the first score from `key` upwards, or failing that at the highest."""
    nearest = tally.keys[min(int(tally.keys.searchsorted(key)), len(tally.keys) - 1)]
    start, stop = tally.keys.searchsorted(nearest), tally.keys.searchsorted(nearest, "right")
    wide, narrow = _split(tally, int(start))[0], _split(tally, int(stop))[0]
    return WeightSums(wide.mass - narrow.mass, wide.squares - narrow.squares).unit


def even_weight(tally: Tally) -> float | None:
    """The one weight that all of a class's cases have, if there is one."""
    if tally.weights is None or not len(tally.weights):
        return 1.0
    lightest, heaviest = column_range(tally, "weights").tolist()
    return lightest if heaviest <= lightest * (1 + 1e-9) else None
