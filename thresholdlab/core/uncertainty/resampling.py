"""The one resampling engine: cases in buckets, and draws of those.

Neighbouring scores share a *bin*. Cases of one class that share a bin in every model, and that
weigh about the same, share a *bucket*, and a resample only says how often it drew from each.
Where cases share subjects, it draws *pools* of whole groups, each with its cases in every bucket.

`Draws` and `GroupDraws` alone know what is drawn. `Resamples` reads only how many cases each bucket
gave, so it is the same for one model or a pair, in the bag or out of it, and for cases or groups.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, Numbers, distinct, run_starts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.curve.tally import ClassCosts, ClassTotals, Tally, deal_groups
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.uncertainty.delong import paired_rows
from thresholdlab.core.uncertainty.sums import WeightSums, even_weight

EXACT_UP_TO = 2000
"""Up to this many, each distinct score has its own bin, and each case of a class its own bucket."""
MOST_POOLS = 4000
"""More groups than this are dealt at random into as many pools, whose sums vary just as much."""

# Bin edges for each class: evenly spread, in from each end, and out from the focus on each side.
_EVEN, _AT_AN_END, _AT_THE_FOCUS = 48, 32, 192
# Unlike cases of a bin are kept apart by the power of two of their influence, within these limits.
_LIGHTEST, _HEAVIEST = -1, 14
_LEVELS = _HEAVIEST - _LIGHTEST + 1


@dataclass(frozen=True, eq=False)
class Buckets:
    """One class's buckets: the bin of each, its number of cases, and what one such case is like."""

    bins: Ints
    sizes: Numbers
    weights: Floats | None
    cost_flagged: float | Floats
    cost_passed: float | Floats
    membership: Floats | None = None
    """Where `bins` need not ascend, as in a pair: a row a bucket, with a 1 in its bin's column."""

    @property
    def costs_vary(self) -> bool:
        return bool(np.ndim(self.cost_flagged) or np.ndim(self.cost_passed))

    def mass(self, cases: Numbers) -> Numbers:
        return cases if self.weights is None else cases * self.weights

    def take(self, chosen: Ints) -> Buckets:
        columns = {name: value for name, value in vars(self).items() if np.ndim(value)}
        return replace(self, **{name: column[chosen] for name, column in columns.items()})


@dataclass(frozen=True, eq=False)
class BinnedCurve:
    """A curve in bins, each from its edge up to the next, with its positives and its negatives.

    Its *candidates* are numbered from 0, which flags nothing, and each flags one more bin.
    """

    curve: Curve
    edges: Floats
    classes: list[Buckets]
    pools: list[Any] | None = None
    """With groups, a sparse matrix for each class: the cases of each bucket (row) in each pool."""

    @property
    def is_paired(self) -> bool:
        return self.classes[0].membership is not None

    @property
    def varies_in_volume(self) -> bool:
        """Whether a resample's total mass may differ from the curve's."""
        return self.curve.is_weighted or self.is_paired or self.pools is not None

    @cached_property
    def volume(self) -> float:
        return self.curve.at(None).total

    @cached_property
    def highest_keys(self) -> Floats:
        return self.curve.ranking.neighbours(np.append(self.edges[1:], np.inf))[0]

    def candidates(self, keys: Floats) -> Ints:
        return len(self.edges) - self.edges.searchsorted(keys)


def bin_curve(curve: Curve, focus: float | None = None) -> BinnedCurve:
    """Bins stay narrow in each class's tails, and around the key `focus`."""
    edges = _edges(curve, focus)
    if curve.n_groups is None:
        return BinnedCurve(curve, edges, [_buckets(costs, edges) for costs in curve.costs])
    codes = [_by_influence(costs, _bins(costs.tally, edges, _LEVELS)) for costs in curve.costs]
    return BinnedCurve(curve, edges, list(map(_merged, curve.costs, codes)), _pools(curve, codes))


def bin_pair(
    curves: tuple[Curve, Curve], edges: Sequence[Floats], *, by_cost: bool
) -> list[BinnedCurve]:
    """Two models of the same rows with a bucket for each pair of bins, so one resample serves both.

    Those are too many to split by influence and draw one by one. Without groups, each counts as
    its effective sample size instead, so that it varies as much as its unlike cases would.
    """
    first, second = curves
    rows, other_rows = paired_rows(first, second)
    other_bins = np.empty(len(rows.keys), np.min_scalar_type(len(edges[1]) * _LEVELS))
    pair, codes = [BinnedCurve(*each, []) for each in zip(curves, edges, strict=True)], []
    for positive, costs, other in zip((True, False), first.costs, second.costs, strict=True):
        other_bins[other_rows.order(positive=positive)] = _bins(other.tally, edges[1], _LEVELS)
        joint = _bins(costs.tally, edges[0], len(edges[1]) * _LEVELS)
        joint += other_bins[rows.order(positive=positive)]
        codes.append(_by_influence(costs, joint) if first.n_groups else joint)
        stakes = np.abs(costs.flagged - costs.passed) if by_cost else 1.0
        sizes = None if first.n_groups else _effective_sizes(costs.tally, joint, stakes)
        buckets = _merged(costs, codes[-1], sizes)
        for binned, bins in zip(pair, np.divmod(buckets.bins, len(edges[1])), strict=True):
            membership = np.eye(len(binned.edges))[bins]
            binned.classes.append(replace(buckets, bins=bins, membership=membership))
    pools = _pools(first, codes) if first.n_groups else None
    return [replace(binned, pools=pools) for binned in pair]


def _pools(curve: Curve, codes: Sequence[Ints]) -> list[Any]:
    """`BinnedCurve.pools`, from the code of each entry's bucket."""
    from scipy.sparse import csr_array

    both = Tally.joined([curve.positives, curve.negatives])
    assert both.groups is not None
    up, down = ((np.bincount(each) > 0).cumsum()[each] - 1 for each in codes)
    buckets = np.append(up, down + (first_down := up.max() + 1))
    pools = deal_groups(both.groups, [buckets], both.cases, np.random.default_rng(0)) % MOST_POOLS
    cases = np.ones_like(buckets) if both.cases is None else both.cases
    matrix = csr_array((cases, (buckets, pools)))
    return [matrix[:first_down], matrix[first_down:]]


def _edges(curve: Curve, focus: float | None) -> Floats:
    tallies = curve.positives, curve.negatives
    # Few landmarks in a large curve mean heavy ties, so its distinct keys may be few too.
    if len(curve.ranking.landmarks) <= EXACT_UP_TO + 1:
        keys = [tally.keys[run_starts(tally.keys)] for tally in tallies]
        if sum(map(len, keys)) <= 2 * EXACT_UP_TO and len(every := distinct(*keys)) <= EXACT_UP_TO:
            return every
    picks = []
    for tally in tallies:
        # Bins are spread over the cases, so that a table of counts is cut as its rows would be.
        ends = None if tally.cases is None else np.cumsum(tally.cases)
        inward = np.geomspace(1, tally.size, _AT_AN_END)
        ranks = [np.linspace(0, tally.size, _EVEN), inward - 1, tally.size - inward]
        if focus is not None:
            cut = int(tally.keys.searchsorted(focus))
            centre = cut if ends is None or not cut else ends[cut - 1]
            outward = np.geomspace(1, tally.size, _AT_THE_FOCUS)
            ranks += [centre + outward - 1, centre - outward]
        chosen = np.concatenate(ranks).astype(np.int64).clip(0, tally.size - 1)
        picks.append(tally.keys[chosen if ends is None else ends.searchsorted(chosen, "right")])
    return distinct(*picks)


def _bins(tally: Tally, edges: Floats, spacing: int = 1) -> Ints:
    """The bin of each entry, times `spacing`."""
    lengths = np.diff(tally.keys.searchsorted(edges), append=len(tally.keys))
    return np.repeat(np.arange(len(edges)) * spacing, lengths)


def _buckets(costs: ClassCosts, edges: Floats) -> Buckets:
    tally = costs.tally
    if tally.size <= EXACT_UP_TO:
        return _one_a_case(costs, _bins(tally, edges))
    if (weight := even_weight(tally)) is None or costs.varies:
        return _merged(costs, _by_influence(costs, _bins(tally, edges, _LEVELS)))
    cuts = np.append(tally.keys.searchsorted(edges), len(tally.keys))
    bins = np.flatnonzero(np.diff(cuts))
    sizes = np.diff(cuts)[bins] if tally.cases is None else np.add.reduceat(tally.cases, cuts[bins])
    weights = None if tally.weights is None else np.full(len(bins), weight)
    return Buckets(bins, sizes, weights, costs.flagged, costs.passed)


def _one_a_case(costs: ClassCosts, bins: Ints) -> Buckets:
    """In an order that owes nothing to the order of the rows."""
    tally = costs.tally
    columns = (costs.passed, costs.flagged, tally.weights, bins)
    order = np.lexsort([column for column in columns if isinstance(column, np.ndarray)])
    entries = Buckets(bins, np.ones_like(bins), tally.weights, costs.flagged, costs.passed)
    return entries.take(order if tally.cases is None else np.repeat(order, tally.cases[order]))


def _by_influence(costs: ClassCosts, codes: Ints) -> Ints:
    """Codes that are `_LEVELS` apart, split by weight times cost so that heavy cases stay apart."""
    influence = costs.tally.weights
    if costs.varies:
        stakes = np.abs(costs.flagged) + np.abs(costs.passed)
        influence = (stakes + (stakes.mean() / 2 or 1)) * (1 if influence is None else influence)
    if influence is not None:
        codes += np.frexp(influence / influence.mean())[1].clip(_LIGHTEST, _HEAVIEST) - _LIGHTEST
    return codes


def _effective_sizes(tally: Tally, codes: Ints, stakes: Floats | float) -> Floats | None:
    """By code, where a case moves the goal by its weight times its stake. None if all alike."""
    influence = tally.weights
    if isinstance(stakes, np.ndarray):
        influence = (stakes + (1e-9 * stakes.max() or 1)) * (1 if influence is None else influence)
    if influence is None:
        return None
    mass = influence if tally.cases is None else influence * tally.cases
    return WeightSums(np.bincount(codes, mass), np.bincount(codes, mass * influence)).size


def _merged(costs: ClassCosts, codes: Ints, effective: Floats | None = None) -> Buckets:
    """A bucket for each code in use, with its entries' mass and mean costs."""
    tally = costs.tally
    sizes = np.bincount(codes, tally.cases).astype(np.int64) if effective is None else effective
    used, is_counted = np.flatnonzero(sizes), tally.weights is None and effective is None
    mass = (sizes if is_counted else np.bincount(codes, tally.mass))[used]
    flagged, passed = (
        np.bincount(codes, cost if tally.mass is None else cost * tally.mass)[used] / mass
        if isinstance(cost, np.ndarray)
        else cost
        for cost in (costs.flagged, costs.passed)
    )
    weights = None if is_counted else mass / sizes[used]
    return Buckets(used // _LEVELS, sizes[used], weights, flagged, passed)


# Batches of about this many numbers stay in the processor's cache.
_NUMBERS_A_BATCH = 100_000


class Draws:
    """Bootstrap samples of independent cases. For each class, a row a sample and a column a bucket.

    The classes' sizes vary too, unless the prevalence is known. A pair's sizes need not be whole
    numbers, so it gets the Poisson bootstrap, which has no rows out of the bag.
    """

    def __init__(self, binned: BinnedCurve, rng: np.random.Generator, count: int) -> None:
        self._rng, self._sizes = rng, [buckets.sizes for buckets in binned.classes]
        if binned.is_paired:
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


def as_counts(
    binned: BinnedCurve, totals: Sequence[ClassTotals], prevalence: Floats | float | None
) -> Counts:
    """Both classes' totals as confusion matrices: given a prevalence, at the curve's volume."""
    positives, negatives = totals
    if prevalence is not None:
        positives = positives.scaled_to(binned.volume * prevalence)
        negatives = negatives.scaled_to(binned.volume * (1 - prevalence))
    return Counts.of_classes(positives, negatives, binned.curve.prior)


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
            source = None if original.groups is None and original.weights is None else original
            tally = Tally(self.binned.edges[drawn.bins], drawn.sizes, drawn.weights, source=source)
            costs.append(ClassCosts(tally, drawn.cost_flagged, drawn.cost_passed))
        volume = self.binned.volume if self.binned.varies_in_volume else curve.volume
        return curve.with_entries(*costs, volume=volume)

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
