"""Curves reduced to a size that can be resampled in a time that does not grow with the rows.

Neighbouring scores share a *bin*. Cases of one class that share a bin in every model, and that
weigh about the same, share a *bucket*, and a resample only says how often it drew from each.
Where cases share subjects, it draws *pools* of whole groups, each with its cases in every bucket.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, Numbers, distinct, run_starts
from thresholdlab.core.curve.costs import ClassCosts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.groups import deal_groups
from thresholdlab.core.curve.tally import Tally
from thresholdlab.core.sampling.effective_size import WeightSums, even_weight
from thresholdlab.core.uncertainty.placements import paired_rows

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
    has_effective_sizes: bool = False
    pools: list[Any] | None = None
    """With groups, a sparse matrix for each class: the cases of each bucket (row) in each pool."""

    @property
    def varies_in_volume(self) -> bool:
        """Whether a resample's total mass may differ from the curve's."""
        return self.curve.is_weighted or self.has_effective_sizes or self.pools is not None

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
    classes, places = zip(*(_traced_buckets(costs, edges) for costs in curve.costs), strict=True)
    cases = [costs.tally.cases for costs in curve.costs]
    return BinnedCurve(curve, edges, list(classes), pools=_pools(curve, places, cases))


def bin_pair(
    curves: tuple[Curve, Curve], edges: Sequence[Floats], *, by_cost: bool
) -> list[BinnedCurve]:
    """Two models of the same rows with the same buckets, so that one resample serves both.

    There is a bucket for each pair of bins, which is too many to split by influence. Each counts
    as its effective sample size instead, so that it varies as much as its unlike cases would.
    """
    first, second = curves
    rows, other_rows = paired_rows(first, second)
    other_bins = np.empty(len(rows.keys), np.min_scalar_type(len(edges[1])))
    pair = [
        BinnedCurve(*each, [], has_effective_sizes=True) for each in zip(curves, edges, strict=True)
    ]
    places, amounts = [], []
    for positive, costs, other in zip((True, False), first.costs, second.costs, strict=True):
        other_bins[other_rows.order(positive=positive)] = _bins(other.tally, edges[1])
        codes = _bins(costs.tally, edges[0], spacing=len(edges[1]))
        codes += other_bins[rows.order(positive=positive)]
        influence = _influence(costs, by_cost=by_cost)
        buckets = _merged(costs, codes, _effective_sizes(costs.tally, codes, influence))
        if first.n_groups is not None:
            places.append(buckets.bins.searchsorted(codes))
            amounts.append(_effective_cases(costs.tally, influence, places[-1], buckets))
        for binned, bins in zip(pair, np.divmod(buckets.bins, len(edges[1])), strict=True):
            membership = np.eye(len(binned.edges))[bins]
            binned.classes.append(replace(buckets, bins=bins, membership=membership))
    pools = _pools(first, places, amounts) if places else None
    return [replace(binned, pools=pools) for binned in pair]


def _pools(curve: Curve, places: Sequence[Ints], amounts: Sequence[Numbers | None]) -> list[Any]:
    """`BinnedCurve.pools`, from each entry's bucket and its cases there. None means one."""
    from scipy.sparse import csr_array

    tallies = curve.positives, curve.negatives
    ones = [np.ones(len(each), dtype=np.int64) for each in places]
    cases = [one if each is None else each for one, each in zip(ones, amounts, strict=True)]
    # Effective cases carry rounding errors that depend on the order of the rows.
    traits = [np.append(places[0], -1 - places[1]), np.concatenate(cases).astype(np.float32)]
    codes = np.concatenate([each.groups for each in tallies if each.groups is not None])
    pools = deal_groups(codes, traits, None, np.random.default_rng(0)) % MOST_POOLS
    return [
        csr_array((values, (buckets, columns)), shape=(buckets.max() + 1, pools.max() + 1))
        for values, buckets, columns in zip(
            cases, places, np.split(pools, [len(places[0])]), strict=True
        )
    ]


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
    lengths = np.diff(tally.cuts(edges), append=len(tally.keys))
    return np.repeat(np.arange(len(edges)) * spacing, lengths)


def _buckets(costs: ClassCosts, edges: Floats) -> Buckets:
    tally = costs.tally
    if tally.size <= EXACT_UP_TO:
        return _one_a_case(costs, _bins(tally, edges))
    if (weight := even_weight(tally)) is None or costs.varies:
        return _by_influence(costs, _influence_codes(costs, edges))
    cuts = np.append(tally.cuts(edges), len(tally.keys))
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


def _traced_buckets(costs: ClassCosts, edges: Floats) -> tuple[Buckets, Ints]:
    """A class's buckets, and the bucket of each entry. In a small class only like cases share."""
    tally = costs.tally
    if len(tally.keys) > EXACT_UP_TO:
        codes = _influence_codes(costs, edges)
        return _by_influence(costs, codes), (np.bincount(codes) > 0).cumsum()[codes] - 1
    bins = _bins(tally, edges)
    columns = bins, tally.weights, costs.flagged, costs.passed
    traits = np.array([each for each in columns if isinstance(each, np.ndarray)])
    _, firsts, places = np.unique(traits, axis=1, return_index=True, return_inverse=True)
    kinds = Buckets(bins, bins, tally.weights, costs.flagged, costs.passed).take(firsts)
    return replace(kinds, sizes=np.bincount(places, tally.cases).astype(np.int64)), places


def _influence_codes(costs: ClassCosts, edges: Floats) -> Ints:
    """Each bin is split by the size of weight times cost, so that heavy cases stay apart."""
    tally = costs.tally
    influence = np.ones(1) if tally.weights is None else tally.weights
    if costs.varies:
        stakes = np.abs(costs.flagged) + np.abs(costs.passed)
        influence = influence * (stakes + (stakes.mean() / 2 or 1))
    codes = _bins(tally, edges, spacing=_LEVELS)
    codes += np.frexp(influence / influence.mean())[1].clip(_LIGHTEST, _HEAVIEST) - _LIGHTEST
    return codes


def _by_influence(costs: ClassCosts, codes: Ints) -> Buckets:
    tally = costs.tally
    buckets = _merged(costs, codes, np.bincount(codes, tally.cases).astype(np.int64))
    weights = None if tally.weights is None else buckets.weights
    if weights is not None and (weight := even_weight(tally)):
        # Equal weights stay equal to the last bit, for a guarantee that is made on a resample.
        weights = np.full(len(weights), weight)
    return replace(buckets, bins=buckets.bins // _LEVELS, weights=weights)


def _influence(costs: ClassCosts, *, by_cost: bool) -> Floats | None:
    """How much one case of each entry can move the goal. None means one."""
    influence = costs.tally.weights
    if by_cost and costs.varies:
        stakes = np.abs(costs.flagged - costs.passed)
        influence = (stakes + (1e-9 * stakes.max() or 1)) * (1 if influence is None else influence)
    return influence


def _effective_cases(
    tally: Tally, influence: Floats | None, places: Ints, buckets: Buckets
) -> Numbers | None:
    """Each entry's part of its bucket's effective size."""
    if influence is None:
        return tally.cases
    mass = influence if tally.cases is None else influence * tally.cases
    return mass * (buckets.sizes / np.bincount(places, mass))[places]


def _effective_sizes(tally: Tally, codes: Ints, influence: Floats | None) -> Numbers:
    if influence is None:
        return np.bincount(codes, tally.cases)
    mass = influence if tally.cases is None else influence * tally.cases
    return WeightSums(np.bincount(codes, mass), np.bincount(codes, mass * influence)).size


def _merged(costs: ClassCosts, codes: Ints, sizes: Numbers) -> Buckets:
    """A bucket for each code in use, with its entries' mass and mean costs. `bins` holds codes."""
    tally, used = costs.tally, np.flatnonzero(sizes)
    mass = np.bincount(codes, tally.mass)[used]
    flagged, passed = (
        np.bincount(codes, cost if tally.mass is None else cost * tally.mass)[used] / mass
        if isinstance(cost, np.ndarray)
        else cost
        for cost in (costs.flagged, costs.passed)
    )
    return Buckets(used, sizes[used], mass / sizes[used], flagged, passed)
