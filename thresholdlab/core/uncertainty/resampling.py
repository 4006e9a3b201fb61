"""The resampling engine: drawing bootstrap samples, and what every threshold does on each.

`Draws` and `GroupDraws` alone know what is drawn. `Resamples` reads only how many cases each bucket
gave, so it is the same for one model or a pair, in the bag or out of it, and for cases or groups.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, Numbers
from thresholdlab.core.curve.costs import ClassCosts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.curve.tally import Ranking, Tally
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.uncertainty.buckets import BinnedCurve, Buckets

# Batches of about this many numbers stay in the processor's cache.
_NUMBERS_A_BATCH = 100_000


class Draws:
    """Bootstrap samples of independent cases. For each class, a row a sample and a column a bucket.

    The classes' sizes vary too, unless the prevalence is known. Effective sizes are not whole
    numbers of cases, so they get the Poisson bootstrap, which has no rows out of the bag.
    """

    def __init__(self, binned: BinnedCurve, rng: np.random.Generator, count: int) -> None:
        self._rng, self._sizes = rng, [buckets.sizes for buckets in binned.classes]
        if binned.has_effective_sizes:
            self.in_bag: list[Ints] = [rng.poisson(n, (count, len(n))) for n in self._sizes]
            return
        total = sum(sizes.sum() for sizes in self._sizes)
        positives = np.full(count, self._sizes[0].sum())
        if binned.curve.prevalence is None:
            positives = rng.binomial(total, positives / total).clip(1, total - 1)
        self.in_bag = list(map(self._draw, self._sizes, (positives, total - positives)))

    @cached_property
    def out_of_bag(self) -> list[Numbers]:
        return list(map(partial(never_drawn, self._rng), self._sizes, self.in_bag))

    def _draw(self, sizes: Numbers, totals: Ints) -> Ints:
        width = len(sizes)
        if sizes.sum() > width:
            return self._rng.multinomial(totals, sizes / sizes.sum())
        return _times_drawn(self._rng, width, totals)


class GroupDraws:
    """Bootstrap samples of whole groups, shaped as `Draws` are. Each holds both classes."""

    def __init__(self, pools: Sequence[Any], rng: np.random.Generator, count: int) -> None:
        self._pools, width = pools, pools[0].shape[1]
        self._times = _times_drawn(rng, width, np.full(count, width))
        self.in_bag = self._cases(self._times)
        while (lacking := ~np.all([each.any(axis=1) for each in self.in_bag], axis=0)).any():
            self._times[lacking] = _times_drawn(rng, width, np.full(lacking.sum(), width))
            self.in_bag = self._cases(self._times)

    @cached_property
    def out_of_bag(self) -> list[Numbers]:
        return [each.astype(np.float64) for each in self._cases(self._times == 0)]

    def _cases(self, times: Numbers) -> list[Numbers]:
        return [np.ascontiguousarray((pools @ times.T).T) for pools in self._pools]


def _times_drawn(rng: np.random.Generator, width: int, totals: Ints) -> Ints:
    """For each total, how often each of `width` things comes up in so many draws."""
    picks = rng.integers(width, size=totals.sum())
    picks += np.repeat(np.arange(len(totals)) * width, totals)
    return np.bincount(picks, minlength=len(totals) * width).reshape(-1, width)


def draw_batches(
    binned: BinnedCurve, n_resamples: int, seed: int, *, one_by_one: bool = False
) -> Iterator[Draws | GroupDraws]:
    rng = np.random.default_rng(seed)
    width = len(binned.edges) + sum(len(buckets.sizes) for buckets in binned.classes)
    step = 1 if one_by_one else max(1, _NUMBERS_A_BATCH // width)
    for done in range(0, n_resamples, step):
        count = min(step, n_resamples - done)
        yield GroupDraws(binned.pools, rng, count) if binned.pools else Draws(binned, rng, count)


def never_drawn(rng: np.random.Generator, sizes: Numbers, draws: Ints) -> Numbers:
    """How many of each bucket's cases no draw hit: the empty cells of the occupancy problem.

    In a bucket of several, the number is drawn from a normal with the exact mean and variance.
    """
    left = (draws == 0).astype(np.float64)
    several = np.flatnonzero(sizes > 1)
    size, hits = sizes[several].astype(np.float64), draws[:, several]
    missed = np.exp(hits * np.log1p(-1 / size))
    # How much less likely a second case is to be missed once the first is.
    dependence = np.expm1(hits * np.log1p(-1 / np.maximum((size - 1) ** 2, 1 + 1e-15)))
    mean = size * missed
    variance = np.maximum(mean * (1 - missed + (size - 1) * missed * dependence), 0)
    drawn = np.rint(mean + np.sqrt(variance) * rng.standard_normal(hits.shape))
    left[:, several] = np.clip(drawn, np.maximum(size - hits, 0), size - (hits > 0))
    return left


class ClassTotals(NamedTuple):
    """One class's flagged mass, passed mass and cost."""

    flagged: Any
    passed: Any
    cost: Any

    def scaled_to(self, mass: Floats | float) -> ClassTotals:
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = mass / (self.flagged[..., :1] + self.passed[..., :1])
            return ClassTotals(self.flagged * scale, self.passed * scale, self.cost * scale)


def as_counts(
    binned: BinnedCurve, totals: Sequence[ClassTotals], prevalence: Floats | float | None
) -> Counts:
    """Both classes' totals as confusion matrices: given a prevalence, at the curve's volume."""
    positives, negatives = totals
    if prevalence is not None:
        positives = positives.scaled_to(binned.volume * prevalence)
        negatives = negatives.scaled_to(binned.volume * (1 - prevalence))
    (tp, fn, _), (fp, tn, _) = positives, negatives
    return Counts(tp, fp, fn, tn, positives.cost + negatives.cost, binned.curve.prior)


@dataclass(frozen=True, eq=False)
class Resamples:
    """One model on some samples. Results have a row a sample and a column a candidate."""

    binned: BinnedCurve
    cases: Sequence[Numbers]
    """For each class, how many cases each sample has from each bucket."""

    @classmethod
    def original(cls, binned: BinnedCurve) -> Resamples:
        return cls(binned, [buckets.sizes[None] for buckets in binned.classes])

    def auc(self) -> Floats:
        tp, fp = self._flagged
        doubled = np.einsum("ij,ij->i", np.diff(fp), tp[:, 1:] + tp[:, :-1])
        return doubled / (2 * tp[:, -1] * fp[:, -1])

    def totals(self, candidates: Ints | None = None, *, with_cost: bool) -> list[ClassTotals]:
        """For each class, at every candidate or at one for each sample."""
        totals = []
        for side, buckets in enumerate(self.binned.classes):
            flagged, whole = self._flagged[side], self._flagged[side][:, -1:]
            if candidates is not None:
                flagged = np.take_along_axis(flagged, candidates[:, None], axis=1)
            passed = whole - flagged
            cost: Floats | float = 0.0
            if with_cost and buckets.costs_vary:
                cost = self._varying_cost(side, candidates)
            elif with_cost:
                cost = flagged * buckets.cost_flagged + passed * buckets.cost_passed
            totals.append(ClassTotals(flagged, passed, cost))
        return totals

    def counts(self, goal: Goal, candidates: Ints | None = None) -> Counts:
        """What is needed to judge a goal, at the curve's own volume."""
        curve, (tp, fp) = self.binned.curve, (flagged[:, -1:] for flagged in self._flagged)
        measures = (goal.metric, *(each.metric for each in goal.constraints))
        totals = self.totals(candidates, with_cost=any(each.key == "cost" for each in measures))
        if curve.scale == (1, 1) and not self.binned.varies_in_volume:
            return as_counts(self.binned, totals, None)
        with np.errstate(invalid="ignore"):
            return as_counts(self.binned, totals, curve.prevalence or tp / (tp + fp))

    def best(self, goal: Goal, *, or_nearest: bool = False) -> Ints:
        """Each sample's best candidate, or -1 where the goal is out of reach."""
        counts = self.counts(goal)
        winners = goal.winners(counts)
        if goal.constraints and not or_nearest:
            winners &= goal.shortfall(counts) == 0
        return np.where(winners.any(axis=1), winners.argmax(axis=1), -1)

    def values(self, goal: Goal, candidates: Ints) -> Floats:
        """The goal's metric at each sample's candidate, or NaN where it has none."""
        return np.where(candidates < 0, np.nan, goal.metric(self.counts(goal, candidates))[:, 0])

    def keys(self, candidates: Ints) -> Floats:
        """Each sample's candidate as a shortest decimal, judged by the cases it drew alone."""
        binned, flagged = self.binned, self._flagged[0] + self._flagged[1]
        same = (flagged <= np.take_along_axis(flagged, candidates[:, None], axis=1)).sum(axis=1)
        below = np.append(binned.highest_keys[::-1], -np.inf)[same - 1]
        above = np.append(np.inf, binned.edges[::-1])[candidates]
        return np.where(candidates < 0, np.nan, binned.curve.shortest(below, above))

    def curve(self, sample: int) -> Curve:
        """One sample as a curve, under the assumptions of the original."""
        curve, costs = self.binned.curve, []
        originals = curve.positives, curve.negatives
        for buckets, cases, original in zip(
            self.binned.classes, self.cases, originals, strict=True
        ):
            drawn = replace(buckets, sizes=cases[sample]).take(np.flatnonzero(cases[sample]))
            source = None if original.groups is None else original
            tally = Tally(self.binned.edges[drawn.bins], drawn.sizes, drawn.weights, source=source)
            costs.append(ClassCosts(tally, drawn.cost_flagged, drawn.cost_passed))
        positives, negatives = costs
        return replace(
            curve,
            ranking=Ranking(positives.tally, negatives.tally),
            rows=None,
            volume=self.binned.volume if self.binned.varies_in_volume else curve.volume,
            given_costs=(positives, negatives),
        )

    @cached_property
    def _masses(self) -> list[Numbers]:
        return list(map(Buckets.mass, self.binned.classes, self.cases))

    @cached_property
    def _flagged(self) -> list[Floats]:
        return list(map(self._from_top, self.binned.classes, self._masses))

    def _varying_cost(self, side: int, candidates: Ints | None) -> Floats:
        buckets, mass = self.binned.classes[side], self._masses[side]
        if candidates is None:
            change = self._from_top(buckets, mass * (buckets.cost_flagged - buckets.cost_passed))
            return (mass * buckets.cost_passed).sum(axis=1, keepdims=True) + change
        is_flagged = buckets.bins >= len(self.binned.edges) - candidates[:, None]
        costs = np.where(is_flagged, buckets.cost_flagged, buckets.cost_passed)
        return np.einsum("ij,ij->i", mass, costs)[:, None]

    def _from_top(self, buckets: Buckets, terms: Numbers) -> Floats:
        """At each candidate, the sum of the terms of the buckets that it flags."""
        bins = buckets.bins
        if buckets.membership is not None:
            terms, bins = terms @ buckets.membership, np.arange(len(self.binned.edges))
        totals = np.zeros((len(terms), len(bins) + 1), dtype=terms.dtype)
        np.cumsum(terms[:, ::-1], axis=1, out=totals[:, 1:])
        passed = bins.searchsorted(np.arange(len(self.binned.edges), -1, -1))
        return totals.take(len(bins) - passed, axis=1).astype(np.float64, copy=False)
