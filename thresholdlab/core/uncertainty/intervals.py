"""Intervals for any metric at a fixed threshold.

Every metric is a function of three independent shares: recall, FPR and prevalence. Each has exact
limits. A metric's interval is its range while the three share one allowance of error between them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from weakref import WeakKeyDictionary

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.costs import ClassCosts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.effective_size import (
    WeightSums,
    critical_value,
    share_limits,
    split,
    split_sum,
    unseen_weights,
    weight_sums,
)
from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, Counts, Metric, metric
from thresholdlab.core.curve.point import Point
from thresholdlab.core.curve.wording import noun
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.goals import Constraint

# In an unweighted sample these are plain shares of some cells among others, with exact limits.
_SHARES = {
    "precision": (("tp",), ("fp",)),
    "fdr": (("fp",), ("tp",)),
    "npv": (("tn",), ("fn",)),
    "accuracy": (("tp", "tn"), ("fp", "fn")),
    "flagged": (("tp", "fp"), ("fn", "tn")),
    "flagged_count": (("tp", "fp"), ("fn", "tn")),
}
_STRIDES = np.linspace(-1, 1, 17)
_FEW_IN_A_CLASS = 50


@dataclass(frozen=True)
class Interval:
    """Both ends are NaN where the quantity is undefined."""

    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high


UNDEFINED = Interval(math.nan, math.nan)


def intervals(
    curve: Curve,
    threshold: float | None,
    metrics: Iterable[str] | str = STANDARD_KEYS,
    *,
    confidence: float = 0.95,
) -> dict[str, Interval]:
    """By metric key, where its true value lies at a threshold that was fixed beforehand.

    >>> from thresholdlab import sweep
    >>> curve = sweep([1] * 20 + [0] * 80, [0.9] * 20 + [0.1] * 80)
    >>> recall = intervals(curve, 0.5)["recall"]
    >>> round(recall.low, 3), recall.high
    (0.832, 1.0)
    """
    matrix = _Matrix(curve, curve.at(threshold), critical_value(confidence))
    measures = map(metric, [metrics] if isinstance(metrics, str) else metrics)
    return {measure.key: matrix.interval(measure) for measure in measures}


def fails_beyond_noise(
    curve: Curve, threshold: float | None, constraint: str | Constraint, *, confidence: float = 0.95
) -> bool:
    """Whether the metric's whole interval misses the bound. An undefined metric shows nothing."""
    wanted = Constraint.parse(constraint)
    [found] = intervals(curve, threshold, wanted.metric.key, confidence=confidence).values()
    return bool(wanted.shortfall(found.high if wanted.is_minimum else found.low) > 0)


def caution(curve: Curve) -> str | None:
    """A sentence on how little is known, where a class is small or its weights very uneven."""
    classes = (
        (curve.positives, curve.positive, "recall"),
        (curve.negatives, curve.negative, "FPR"),
    )
    for tally, label, rate in sorted(classes, key=lambda each: weight_sums(each[0]).size):
        if not tally.size:
            return f"There are no rows of class {label}, so nothing is known of {rate}."
        size = weight_sums(tally).size
        is_few = round(size) < _FEW_IN_A_CLASS
        if not is_few and size > tally.size / 4:
            continue
        half = WeightSums(size / 2, size / 2)
        low, high = share_limits(half, half, (1, 1), critical_value(0.95), _STRIDES[[0, -1]])
        cause = f"With only {tally.size:,} {noun(label)}"
        if round(size) < 0.9 * tally.size:
            cause = f"With weights so uneven that {tally.size:,} {noun(label)} count as "
            cause += number(round(size))
        return (
            f"{cause}, {'little' if is_few else 'less'} is known: a measured {rate} of 50% could "
            f"be anything from {number(low, 'percent')} to {number(high, 'percent')}."
        )
    return None


@dataclass(frozen=True, eq=False)
class _Matrix:
    """One confusion matrix, and the matrices that could be true instead."""

    curve: Curve
    point: Point
    reach: float

    def interval(self, measure: Metric) -> Interval:
        value = float(measure(self.point))
        if math.isnan(value):
            return UNDEFINED
        if measure.key == "cost":
            values = self._costs()
        elif measure.key in _SHARES and not self.curve.is_weighted and not self.curve.prevalence:
            values = self._plain_share(measure)
        else:
            values = measure(self._edge)
        values = np.clip(values, *measure.bounds)
        ends = (extreme.reduce(values, initial=value) for extreme in (np.fmin, np.fmax))
        return Interval(*map(float, ends))

    @cached_property
    def _cuts(self) -> list[int]:
        key = self.curve.oriented(self.point.threshold)
        return [int(tally.cuts(key)) for tally in (self.curve.positives, self.curve.negatives)]

    @cached_property
    def _cells(self) -> dict[str, WeightSums]:
        tp, fn = split(self.curve.positives, self._cuts[0])
        fp, tn = split(self.curve.negatives, self._cuts[1])
        return dict(zip(CELLS, (tp, fp, fn, tn), strict=True))

    @cached_property
    def _unseen(self) -> list[tuple[float, float]]:
        key = self.curve.oriented(self.point.threshold)
        tallies = self.curve.positives, self.curve.negatives
        return [unseen_weights(*pair, key) for pair in (tallies, tallies[::-1])]

    @cached_property
    def _limits(self) -> list[Floats]:
        """Recall, FPR and prevalence at each stride."""
        tp, fp, fn, tn = self._cells.values()
        limits = [
            share_limits(tp, fn, self._unseen[0], self.reach, _STRIDES),
            share_limits(fp, tn, self._unseen[1], self.reach, _STRIDES),
        ]
        if self.curve.prevalence:
            return [*limits, np.full(len(_STRIDES), self.point.positives / self.point.total)]
        unseen = max(self._unseen[0]), max(self._unseen[1])
        return [
            *limits,
            share_limits(_pooled(tp, fn), _pooled(fp, tn), unseen, self.reach, _STRIDES),
        ]

    @cached_property
    def _edge(self) -> Counts:
        return self._towards(_directions(3))

    def _towards(self, directions: Floats) -> Counts:
        recall, fpr, prevalence = (
            np.interp(strides, _STRIDES, limits)
            for strides, limits in zip(directions, self._limits, strict=False)
        )
        positives, negatives = prevalence, 1 - prevalence
        if self.curve.is_weighted and not self.curve.prevalence:
            positives = positives * self._growth(0, recall)
            negatives = negatives * self._growth(1, fpr)
        scale = self.point.total / (positives + negatives)
        positives, negatives = positives * scale, negatives * scale
        tp, fp = positives * recall, negatives * fpr
        return Counts(tp, fp, positives - tp, negatives - fp, prior=self.point.prior)

    def _growth(self, side: int, flagged: Floats) -> Floats | float:
        """How a class's mass changes with its flagged share, where one cell's cases weigh more."""
        cells = [self._cells[name] for name in (("tp", "fn"), ("fp", "tn"))[side]]
        mass = cells[0].mass + cells[1].mass
        if not mass:
            return 1.0
        above, below = (
            (cell + WeightSums(unseen, unseen**2)).unit
            for cell, unseen in zip(cells, self._unseen[side], strict=True)
        )
        seen = (cells[0].mass / above + cells[1].mass / below) / mass
        return seen / (flagged / above + (1 - flagged) / below)

    def _plain_share(self, measure: Metric) -> Floats:
        part, rest = (
            sum((self._cells[cell] for cell in cells), WeightSums(0.0, 0.0))
            for cells in _SHARES[measure.key]
        )
        share = share_limits(part, rest, (1, 1), self.reach, _STRIDES[[0, -1]])
        return share * self.point.total if measure.style == "amount" else share

    def _costs(self) -> Floats:
        """Where costs vary by row, the cells' mean costs are a fourth source of error."""
        tp, fn = _mean_costs(self.curve.costs[0], self._cuts[0], self._unseen[0], self.reach)
        fp, tn = _mean_costs(self.curve.costs[1], self._cuts[1], self._unseen[1], self.reach)
        lows, means, highs = np.transpose([tp, fp, fn, tn])[:, :, None]
        directions = _directions(4)
        counts = self._towards(directions)
        cells = np.stack([getattr(counts, cell) for cell in CELLS])
        errors = cells * np.where(directions[3] > 0, highs - means, means - lows)
        return (cells * means).sum(axis=0) + directions[3] * np.sqrt((errors**2).sum(axis=0))


def _pooled(flagged: WeightSums, passed: WeightSums) -> WeightSums:
    """A class's mass, with only the error that its flagged share does not explain."""
    mass = flagged.mass + passed.mass
    return WeightSums(mass, mass**2 / (flagged.size + passed.size) if mass else 0.0)


_extremes: WeakKeyDictionary[ClassCosts, dict[str, tuple[float, float]]] = WeakKeyDictionary()


def _mean_costs(
    costs: ClassCosts, cut: int, unseen: tuple[float, float], reach: float
) -> list[tuple[float, float, float]]:
    """For a class's flagged and its passed cases: the mean cost between its two limits.

    Amounts are skewed, so each limit allows for one more case as extreme as any in the class.
    """
    found = []
    for side, (name, cell) in enumerate(
        zip(("flagged", "passed"), split(costs.tally, cut), strict=True)
    ):
        values = getattr(costs, name)
        if not np.size(values) or not np.ndim(values):
            found.append((float(np.sum(values)),) * 3)
            continue
        known = _extremes.setdefault(costs, {})
        if name not in known:
            known[name] = values.min(), values.max()
        totals = split_sum(costs, cut, "weights", name)
        mean = totals[side] / cell.mass if cell.mass else sum(totals) / costs.tally.total
        linear = split_sum(costs, cut, "weights", "weights", name)[side]
        square = split_sum(costs, cut, "weights", "weights", name, name)[side]

        extreme, unit = np.array(known[name]), unseen[side]
        moved = (totals[side] + unit * extreme) / (cell.mass + unit)
        scatter = square - 2 * moved * linear + moved**2 * cell.squares
        scatter = np.maximum(scatter, 0) + (unit * (extreme - moved)) ** 2
        ends = moved + np.array([-reach, reach]) * np.sqrt(scatter) / (cell.mass + unit)
        low, high = np.clip(ends, *extreme)
        found.append((low, mean, high))
    return found


@cache
def _directions(dimensions: int) -> Floats:
    """Unit vectors spread over the sphere, one a column: a cube's surface, pulled in."""
    steps = {3: 8, 4: 4}[dimensions]
    lattice = np.indices([2 * steps + 1] * dimensions).reshape(dimensions, -1) - steps
    surface = lattice[:, np.abs(lattice).max(axis=0) == steps]
    return surface / np.sqrt((surface**2).sum(axis=0))
