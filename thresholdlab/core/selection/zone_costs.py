"""The exact search for the cheapest pair of thresholds under a review capacity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, distinct
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.selection.goals import ROUNDING


def cheapest_keys(curve: Curve, capacity: float, review_cost: float) -> Floats:
    """The keys of the lower and the upper threshold. The capacity is a number of cases."""
    table = CostTable.of(curve, curve.ranking.landmarks, review_cost)
    if not curve.ranking.is_small:
        table = CostTable.of(curve, _candidates(curve, table, capacity), review_cost)
    return table.keys[list(table.cheapest(capacity))]


@dataclass(frozen=True, eq=False)
class CostTable:
    """At each key: the mass flagged, and each class's cost.

    Reviews decide rightly, so the positives' cost depends only on the lower threshold, and the
    negatives' only on the upper.
    """

    keys: Floats
    flagged: Floats
    positive_cost: Floats
    negative_cost: Floats
    review_cost: float

    @classmethod
    def of(cls, curve: Curve, keys: Floats, review_cost: float) -> CostTable:
        flagged, costs = np.zeros(len(keys)), []
        for each, scale in zip(curve.costs, curve.scale, strict=True):
            cuts = each.tally.cuts(keys)
            flagged += each.tally.flagged(cuts) * scale
            costs.append(each.total(cuts) * float(scale))
        return cls(keys, flagged, costs[0], costs[1], review_cost)

    def cost(self, lower: Any, upper: Any) -> Any:
        reviewed = self.flagged[lower] - self.flagged[upper]
        return self.positive_cost[lower] + self.negative_cost[upper] + self.review_cost * reviewed

    @property
    def rounding(self) -> float:
        return ROUNDING * float(np.abs(self.positive_cost).max() + np.abs(self.negative_cost).max())

    def cheapest(self, capacity: float) -> tuple[int, int]:
        """The positions of the best lower and upper threshold, where the keys descend."""
        last = self.flagged.searchsorted(self.flagged + capacity, side="right") - 1
        lowers = _window_argmin(self.positive_cost + self.review_cost * self.flagged, last)
        cost = self.cost(lowers, slice(None))
        uppers = np.flatnonzero(cost <= cost.min() + self.rounding)
        reviewed = self.flagged[lowers[uppers]] - self.flagged[uppers]
        upper = uppers[np.argmax(reviewed <= reviewed.min() + ROUNDING * self.flagged[-1])]
        return int(lowers[upper]), int(upper)


def _window_argmin(values: Floats, last: Ints) -> Ints:
    """For each index, the first argmin of the values from it through its `last`.

    This is a sparse table: any window is two overlapping ones whose length is a power of two.
    """
    where = np.arange(len(values))
    rounds = np.frexp(last - where + 1)[1] - 1
    found, least, rounding = where.copy(), values, ROUNDING * np.abs(values).max() / 8
    for done in range(1, rounds.max() + 1):
        half = 1 << (done - 1)
        is_later = least[half:] < least[:-half] - rounding
        least = np.where(is_later, least[half:], least[:-half])
        where = np.where(is_later, where[half:], where[:-half])
        left = np.flatnonzero(rounds == done)
        right = last[left] - 2 * half + 1
        found[left] = where[np.where(least[right] < least[left] - rounding, right, left)]
    return found


def _candidates(curve: Curve, coarse: CostTable, capacity: float) -> Floats:
    """The keys in any pair of gaps between landmarks whose bounds could beat the landmarks."""
    lower, upper = coarse.cheapest(capacity)
    to_beat = coarse.cost(lower, upper)
    reviewed = coarse.flagged[lower] - coarse.flagged[upper]
    positives, negatives = (
        each.extremes(each.tally.cuts(coarse.keys)).min(axis=0) * scale
        for each, scale in zip(curve.costs, curve.scale, strict=True)
    )
    is_open = np.zeros(len(positives), dtype=bool)
    ends = coarse.flagged.searchsorted(coarse.flagged[1:] + capacity, side="right")
    for gap, end in enumerate(np.minimum(ends, len(is_open))):
        fewest = np.maximum(coarse.flagged[gap:end] - coarse.flagged[gap + 1], 0)
        saving = (to_beat - negatives[gap]) - positives[gap:end] - coarse.review_cost * fewest
        could_win = saving >= np.where(fewest <= reviewed, -coarse.rounding, coarse.rounding)
        is_open[gap:end] |= could_win
        is_open[gap] |= could_win.any()
    return distinct(coarse.keys, curve.ranking.keys_in_gaps(np.flatnonzero(is_open)))[::-1]
