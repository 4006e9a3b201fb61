"""Drawing resamples of a curve in time and memory that do not grow with its rows.

Cases that are alike are drawn together, as a count. In a large curve, neighbouring scores also
share a *bin*; bins stay narrow in each class's tails and around the threshold in question.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, Numbers, distinct, run_starts
from thresholdlab.core.curve.costs import ClassCosts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.effective_size import even_weight
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.curve.tally import Ranking

EXACT_UP_TO = 2000
"""A curve with no more distinct scores than this is not binned."""

# Bin edges for each class: evenly spread, in from each end, and out from the focus on each side.
_EVEN, _AT_AN_END, _AT_THE_FOCUS = 48, 32, 192
# Unlike cases of a bin are kept apart by the power of two of their influence, within these limits.
_LIGHTEST, _HEAVIEST = -1, 14


@dataclass(frozen=True, eq=False)
class Groups:
    """One class's cases in groups that are alike, by ascending bin."""

    bins: Ints
    sizes: Ints
    weights: Floats | None
    flagged: float | Floats
    passed: float | Floats

    @cached_property
    def size(self) -> int:
        return int(self.sizes.sum())

    def draw(self, rng: np.random.Generator, totals: Ints) -> Ints:
        """For each total, a row of how often each group's cases are drawn."""
        width = len(self.sizes)
        if self.size > width:
            return rng.multinomial(totals, self.sizes / self.size)
        picks = rng.integers(width, size=totals.sum())
        picks += np.repeat(np.arange(len(totals)) * width, totals)
        return np.bincount(picks, minlength=len(totals) * width).reshape(-1, width)

    def left_out(self, rng: np.random.Generator, draws: Ints) -> Numbers:
        """How many of each group's cases no draw hit.

        In a group of several, the number is drawn from its exact mean and variance.
        """
        left = (draws == 0).astype(np.float64)
        several = np.flatnonzero(self.sizes > 1)
        size, hits = self.sizes[several].astype(np.float64), draws[:, several]
        missed = np.exp(hits * np.log1p(-1 / size))
        # How much less likely a second case is to be missed once the first is.
        crowding = np.expm1(hits * np.log1p(-1 / np.maximum((size - 1) ** 2, 1 + 1e-15)))
        mean = size * missed
        variance = np.maximum(mean * (1 - missed + (size - 1) * missed * crowding), 0)
        drawn = np.rint(mean + np.sqrt(variance) * rng.standard_normal(hits.shape))
        left[:, several] = np.clip(drawn, np.maximum(size - hits, 0), size - (hits > 0))
        return left

    def mass(self, cases: Numbers) -> Numbers:
        return cases if self.weights is None else cases * self.weights

    def outcome(self, cases: Numbers, cuts: Ints) -> Floats:
        """Flagged mass, passed mass and cost, where each row flags from its own bin upwards."""
        mass = self.mass(cases)
        flagged = mass * (self.bins >= cuts[:, None])
        passed = mass - flagged
        cost = (flagged * self.flagged + passed * self.passed).sum(axis=1)
        return np.stack([flagged.sum(axis=1), passed.sum(axis=1), cost])


@dataclass(frozen=True, eq=False)
class Resampler:
    """A curve cut into bins, each from its edge up to the next."""

    curve: Curve
    edges: Floats
    classes: tuple[Groups, Groups]

    @classmethod
    def of(cls, curve: Curve, focus: float | None = None) -> Resampler:
        """`focus` is the key around which thresholds are to be told apart finely."""
        edges = _edges(curve, focus)
        return cls(curve, edges, (_grouped(curve.costs[0], edges), _grouped(curve.costs[1], edges)))

    @property
    def width(self) -> int:
        """How many numbers one resample takes."""
        return len(self.edges) + sum(len(groups.sizes) for groups in self.classes)

    def draw(self, rng: np.random.Generator, count: int) -> Resamples:
        """The classes' sizes vary too, unless the prevalence is known. Neither is ever empty."""
        positives, negatives = self.classes
        total, sizes = positives.size + negatives.size, np.full(count, positives.size)
        if self.curve.prevalence is None:
            sizes = rng.binomial(total, sizes / total).clip(1, total - 1)
        return Resamples(self, (positives.draw(rng, sizes), negatives.draw(rng, total - sizes)))

    def original(self) -> Resamples:
        return Resamples(self, (self.classes[0].sizes[None], self.classes[1].sizes[None]))

    @cached_property
    def totals(self) -> Counts:
        """With nothing flagged: the classes' sizes in use."""
        return self.curve.at(None)

    @cached_property
    def tops(self) -> Floats:
        """The highest key of each bin."""
        return self.curve.ranking.neighbours(np.append(self.edges[1:], np.inf))[0]

    def counts(self, positives: Floats, negatives: Floats, prevalence: Floats | float) -> Counts:
        """Two classes' outcomes as matrices of the curve's own volume."""
        volume = self.totals.total
        with np.errstate(divide="ignore", invalid="ignore"):
            tp, fn, cost = positives * (volume * prevalence / (positives[0] + positives[1]))
            fp, tn, more = negatives * (volume * (1 - prevalence) / (negatives[0] + negatives[1]))
        return Counts(tp, fp, fn, tn, cost + more, self.curve.prior)


@dataclass(frozen=True, eq=False)
class Resamples:
    """Some resamples, one a row. Their candidates run from "flag nothing" down, a bin at a time."""

    source: Resampler
    draws: tuple[Ints, Ints]

    @cached_property
    def _flagged(self) -> list[Numbers]:
        return [self._from_top(side, 1) for side in (0, 1)]

    def _from_top(self, side: int, values: float | Floats) -> Numbers:
        """At each candidate, the sum of a value over a class's flagged mass."""
        groups = self.source.classes[side]
        terms = groups.mass(self.draws[side]) * values
        totals = np.zeros((len(terms), terms.shape[1] + 1), dtype=terms.dtype)
        np.cumsum(terms[:, ::-1], axis=1, out=totals[:, 1:])
        first = groups.bins.searchsorted(np.arange(len(self.source.edges), -1, -1))
        return totals.take(len(groups.bins) - first, axis=1).astype(np.float64, copy=False)

    @cached_property
    def prevalence(self) -> Floats:
        tp, fp = (flagged[:, -1] for flagged in self._flagged)
        known = self.source.curve.prevalence
        return tp / (tp + fp) if known is None else np.full(len(tp), known)

    def auc(self) -> Floats:
        tp, fp = self._flagged
        doubled = np.einsum("ij,ij->i", np.diff(fp), tp[:, 1:] + tp[:, :-1])
        return doubled / (2 * tp[:, -1] * fp[:, -1])

    def counts(self, *, with_cost: bool) -> Counts:
        """Every candidate's matrix, at the curve's own volume."""
        curve, cells, cost = self.source.curve, [], np.zeros(1)
        for side, share in enumerate((self.prevalence, 1 - self.prevalence)):
            flagged, groups = self._flagged[side], self.source.classes[side]
            passed, scale = flagged[:, -1:] - flagged, 1.0
            if curve.is_weighted or curve.scale != (1, 1):
                scale = self.source.totals.total * share[:, None] / flagged[:, -1:]
            cells.append((flagged * scale, passed * scale))
            if with_cost:
                if_passed = (groups.mass(self.draws[side]) * groups.passed).sum(axis=1)[:, None]
                change = self._from_top(side, groups.flagged - groups.passed)
                cost = cost + (if_passed + change) * scale
        (tp, fn), (fp, tn) = cells
        return Counts(tp, fp, fn, tn, cost, curve.prior)

    def keys(self, candidates: Ints) -> Floats:
        """Each resample's candidate as a shortest decimal, judged by the cases it drew alone."""
        source = self.source
        flagged = self._flagged[0] + self._flagged[1]
        same = (flagged <= np.take_along_axis(flagged, candidates[:, None], axis=1)).sum(axis=1)
        below = np.append(source.tops[::-1], -np.inf)[same - 1]
        above = np.append(np.inf, source.edges[::-1])[candidates]
        return source.curve.shortest(below, above)

    def curve(self, row: int) -> Curve:
        """One resample as a curve, under the assumptions of the original."""
        source, costs = self.source, []
        for groups, draws in zip(source.classes, self.draws, strict=True):
            drawn = np.flatnonzero(draws[row])
            tally = replace(
                source.curve.positives,
                keys=source.edges[groups.bins[drawn]],
                cases=draws[row, drawn],
                weights=None if groups.weights is None else groups.weights[drawn],
            )
            costs.append(ClassCosts(tally, _of(groups.flagged, drawn), _of(groups.passed, drawn)))
        return replace(
            source.curve,
            ranking=Ranking(costs[0].tally, costs[1].tally),
            rows=None,
            volume=source.totals.total if source.curve.is_weighted else source.curve.volume,
            given_costs=(costs[0], costs[1]),
        )


def _of(cost: float | Floats, chosen: Ints) -> float | Floats:
    return cost[chosen] if isinstance(cost, np.ndarray) else cost


def _edges(curve: Curve, focus: float | None) -> Floats:
    tallies = curve.positives, curve.negatives
    marks = curve.ranking.landmarks
    # Few landmarks in a large curve mean heavy ties, so its distinct keys may be few too.
    if len(marks) <= EXACT_UP_TO + 1:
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


def _grouped(costs: ClassCosts, edges: Floats) -> Groups:
    tally = costs.tally
    cuts = np.append(tally.cuts(edges), len(tally.keys))
    if tally.size <= EXACT_UP_TO:
        return _singly(costs, np.repeat(np.arange(len(edges)), np.diff(cuts)))
    weight = even_weight(tally)
    if weight is None or costs.varies:
        return _by_influence(costs, cuts, weight)
    bins = np.flatnonzero(np.diff(cuts))
    sizes = np.diff(cuts)[bins] if tally.cases is None else np.add.reduceat(tally.cases, cuts[bins])
    weights = None if tally.weights is None else np.full(len(bins), weight)
    return Groups(bins, sizes, weights, costs.flagged, costs.passed)


def _singly(costs: ClassCosts, bins: Ints) -> Groups:
    """Each case on its own, in an order that owes nothing to the order of the rows."""
    tally = costs.tally
    columns = (costs.passed, costs.flagged, tally.weights, bins)
    order = np.lexsort([column for column in columns if isinstance(column, np.ndarray)])
    if tally.cases is not None:
        order = np.repeat(order, tally.cases[order])
    weights = None if tally.weights is None else tally.weights[order]
    sizes = np.ones(len(order), dtype=np.int64)
    return Groups(bins[order], sizes, weights, _of(costs.flagged, order), _of(costs.passed, order))


def _by_influence(costs: ClassCosts, cuts: Ints, weight: float | None) -> Groups:
    """Each bin's cases by the size of weight times cost, so that the heavy ones stay lumpy."""
    tally = costs.tally
    influence = np.ones(1) if tally.weights is None else tally.weights
    if costs.varies:
        stakes = np.abs(costs.flagged) + np.abs(costs.passed)
        influence = influence * (stakes + (stakes.mean() / 2 or 1))
    levels = _HEAVIEST - _LIGHTEST + 1
    group = np.repeat(np.arange(len(cuts) - 1) * levels - _LIGHTEST, np.diff(cuts))
    group += np.frexp(influence / influence.mean())[1].clip(_LIGHTEST, _HEAVIEST)

    sizes = np.bincount(group, tally.cases)
    used = np.flatnonzero(sizes)
    mass = np.bincount(group, tally.mass)[used]
    flagged, passed = (
        np.bincount(group, cost if tally.mass is None else cost * tally.mass)[used] / mass
        if isinstance(cost, np.ndarray)
        else cost
        for cost in (costs.flagged, costs.passed)
    )
    weights = mass / sizes[used] if weight is None else np.full(len(used), weight)
    return Groups(
        used // levels,
        sizes[used].astype(np.int64),
        None if tally.weights is None else weights,
        flagged,
        passed,
    )
