"""The design effect: how many times as large a variance is because cases share subjects.

Every statistic here is close to a sum over cases. Summed by group, its terms give the
cluster-robust variance. That alone is too small whenever the groups that matter most are missing
from the sample, so `Scatter.design_effect` allows for them. docs/groups.md has the reasoning.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholdlab.core.arrays import Floats, Numbers
from thresholdlab.core.curve.tally import Tally

# These were set by simulation. A group's cases are presumed all alike until more than about
# so many groups show otherwise, and the presumption fades at this power.
_FEW_GROUPS, _FADING = 2, 1.5
# Where results follow size, the sample may lack groups that weigh this many times its heaviest.
_UNSEEN_WEIGHT = 4


@dataclass(frozen=True, eq=False)
class GroupSums:
    """By group code, the sum of some cases' terms and the sum of their squares."""

    total: Numbers
    squares: Numbers

    @classmethod
    def of(cls, tally: Tally, values: Floats | None = None) -> GroupSums:
        """A case's term is its weight, times its entry's value if there are values."""
        assert tally.groups is not None
        terms = tally.weights
        if values is not None:
            terms = values if terms is None else terms * values
        if terms is None:
            counts = np.bincount(tally.groups, tally.cases).astype(np.float64)
            return cls(counts, counts)
        summed = terms if tally.cases is None else terms * tally.cases
        return cls(np.bincount(tally.groups, summed), np.bincount(tally.groups, summed * terms))

    @cached_property
    def excess(self) -> Floats:
        """The sum of the products of two different cases' terms: 0 for a group of one."""
        return self.total**2 - self.squares

    def scaled(self, factor: float) -> GroupSums:
        return GroupSums(self.total * factor, self.squares * factor**2)

    def __add__(self, other: GroupSums) -> GroupSums:
        return GroupSums(_added(self.total, other.total), _added(self.squares, other.squares))


@dataclass(frozen=True, eq=False)
class Scatter:
    """How the cases behind a mean lie about it, group by group."""

    weights: GroupSums
    above: GroupSums
    """The weighted deviations of the cases above the mean."""
    below: GroupSums
    """Those of the cases below it, which are negative."""

    @classmethod
    def of_share(cls, part: GroupSums, rest: GroupSums) -> Scatter:
        whole = part + rest
        share = part.total.sum() / (whole.total.sum() or 1)
        return cls(whole, part.scaled(1 - share), rest.scaled(-share))

    @classmethod
    def of_mean(cls, tally: Tally, deviations: Floats) -> Scatter:
        sides = np.maximum(deviations, 0), np.minimum(deviations, 0)
        return cls(GroupSums.of(tally), *(GroupSums.of(tally, side) for side in sides))

    def scaled(self, factor: float) -> Scatter:
        return Scatter(*(each.scaled(factor) for each in (self.weights, self.above, self.below)))

    def __add__(self, other: Scatter) -> Scatter:
        return Scatter(
            self.weights + other.weights, self.above + other.above, self.below + other.below
        )

    @cached_property
    def deviations(self) -> GroupSums:
        return self.above + self.below

    @cached_property
    def design_effect(self) -> float:
        """With its allowances. It is 1 for groups of one, and leaves at least one case."""
        weights = self.weights
        [shared] = (weights.excess > 1e-9 * weights.squares).nonzero()
        if not len(shared):
            return 1.0
        most = weights.total.sum() ** 2 / weights.squares.sum()
        effect = max(1, self._jackknife(shared), self._kish(shared)) + self._of_larger_groups()
        return float(min(effect, most))

    def _jackknife(self, shared: Numbers) -> float:
        """The jackknife over groups, plus one standard error for resting on few of them."""
        independent = self.deviations.squares.sum()
        if not independent:
            return 1.0
        others = 1 - self.weights.total[shared] / self.weights.total.sum()
        excess = self.deviations.excess[shared] / np.maximum(others, 1e-9) ** 2
        return 1 + (excess.sum() + math.sqrt(np.square(excess).sum())) / independent

    def _kish(self, shared: Numbers) -> float:
        """Kish's (1965) formula: what large groups could do, had they been as alike as the rest."""
        weights = self.weights
        pairs, sizes = weights.excess[shared], weights.total[shared] ** 2 / weights.squares[shared]
        variance = self.deviations.squares.sum() / weights.squares.sum()
        covariance = (self.deviations.excess[shared] / sizes).sum() / (pairs / sizes).sum()
        correlation = np.clip(covariance / variance, 0, 1) if variance else 0.0
        seen = min(
            np.count_nonzero(side.squares[shared[: shared.searchsorted(len(side.squares))]])
            for side in (self.above, self.below)
        )
        correlation += (1 - correlation) * (_FEW_GROUPS / (_FEW_GROUPS + seen)) ** _FADING
        return 1 + correlation * pairs.sum() / weights.squares.sum()

    def _of_larger_groups(self) -> float:
        """What groups larger than any seen would add, if the groups' means follow their size."""
        [present] = self.weights.squares.nonzero()
        totals = self.weights.total[present]
        sizes, means = (
            np.log(totals**2 / self.weights.squares[present]),
            self.deviations.total[present] / totals,
        )
        sizes -= sizes.mean()
        spread, independent = np.square(sizes).sum(), self.deviations.squares.sum()
        if spread < 1e-9 or not independent:
            return 0.0
        slope = (sizes * means).sum() / spread
        noise = np.square(sizes * (means - means.mean() - slope * sizes)).sum() / spread**2
        reach = _UNSEEN_WEIGHT * totals.max() * sizes.max()
        return reach**2 * max(0.0, slope**2 - 2 * noise) / independent


def group_products(scatters: Sequence[Scatter]) -> Floats:
    """For each two means, the sum over groups of the product of their deviations."""
    totals = [each.deviations.total for each in scatters]
    return np.array([[np.einsum("i,i", a[: len(b)], b[: len(a)]) for b in totals] for a in totals])


def _added(first: Numbers, second: Numbers) -> Floats:
    """Sums by code end at the highest code that they met."""
    shorter, longer = sorted((first, second), key=len)
    total = longer.astype(np.float64)
    total[: len(shorter)] += shorter
    return total
