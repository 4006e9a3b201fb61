"""Intervals for any metric at a fixed threshold, and whether a value has changed beyond them.

A share of the cases has its own limits. Any other metric is a function of three proportions:
recall, FPR and prevalence. Their joint *confidence region* is a unit ball, on a scale where each
one's limits are at -1 and 1, and the metric's interval is its range over that region: Newcombe's
(2011) propagation of imprecision. Where subjects make the three move together, that tilts the ball.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import STANDARD_KEYS, Counts, Metric, Point, as_metrics
from thresholdlab.core.curve.parts import Thresholds
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.text import in_terms
from thresholdlab.core.uncertainty import corrections
from thresholdlab.core.uncertainty.sizes import (
    GroupResiduals,
    cell_sums,
    critical_value,
    design_effect,
    group_products,
    is_sampled_share,
    proportion_limits,
    share_sums,
    shares_behind,
    weight_sums,
)
from thresholdlab.core.uncertainty.sums import (
    WeightSums,
    added,
    between,
    column_range,
    row_sums,
    split_sum,
    times,
)

_FEW_IN_A_CLASS = 50


@dataclass(frozen=True)
class Interval:
    """A range from `low` to `high`. Both are NaN where the quantity is undefined."""

    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def including(self, *values: float) -> Interval:
        """The interval, widened to hold those of the values that are defined."""
        if math.isnan(self.low):
            return self
        ends = [float(end) for end in (self.low, self.high, *values) if not math.isnan(end)]
        return Interval(min(ends), max(ends))


UNDEFINED = Interval(math.nan, math.nan)


def intervals(
    curve: Curve,
    threshold: float | None,
    metrics: Iterable[str] | str = STANDARD_KEYS,
    *,
    confidence: float = 0.95,
) -> dict[str, Interval]:
    """Give each metric's confidence interval at a threshold that was fixed beforehand.

    Proportions get Clopper and Pearson's (1934) exact limits, and other metrics combine them. For
    a threshold that was picked on the same rows, use `bootstrap`.

    Parameters
    ----------
    curve : Curve
        The scores, with any costs and prevalence.
    threshold : float or None
        None flags nothing.
    metrics : str or list of str, optional
        Keys or synonyms from `METRICS`. By default, all the standard metrics.
    confidence : float, default 0.95
        The level of each interval.

    Returns
    -------
    dict of str to Interval
        By metric key. An undefined metric has NaN at both ends.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([1] * 20 + [0] * 80, [0.9] * 20 + [0.1] * 80)
    >>> recall = intervals(curve, 0.5)["recall"]
    >>> round(recall.low, 3), recall.high
    (0.832, 1.0)
    """
    region = ConfidenceRegion(curve, curve.at(threshold), confidence)
    return {each.key: Interval(*region.limits(each)) for each in as_metrics(metrics)}


def caution(curve: Curve) -> str | None:
    """Say how little is known, where a class is small, unevenly weighted or from few subjects.

    Parameters
    ----------
    curve : Curve
        The scores.

    Returns
    -------
    str or None
        A sentence, if a class has an effective sample size under 50, or under a quarter of its
        rows. Otherwise None.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> caution(sweep([0] * 90 + [1] * 10, range(100))).split(":")[0]
    'With only 10 labelled 1, little is known'
    """
    words = curve.words
    classes = (
        (curve.positives, curve.positive, in_terms(words.class_rates[0])),
        (curve.negatives, curve.negative, words.class_rates[1]),
    )
    for tally, label, rate in sorted(classes, key=lambda each: weight_sums(each[0]).size):
        if not tally.size:
            return f"There are no rows of class {label}, so nothing is known of {rate}."
        size = weight_sums(tally).size
        is_few = round(size) < _FEW_IN_A_CLASS
        if not is_few and size > tally.size / 4:
            continue
        half = WeightSums.of_cases(size / 2)
        low, high = proportion_limits(half, half, 0.95)
        cause = f"With only {tally.size:,} {words.cases(label)}"
        if size < 0.9 * row_sums(tally).size:
            subjects = tally.subjects
            cause = f"As {tally.size:,} {words.cases(label)} come from {subjects:,} "
            cause += f"subject{'s' * (subjects != 1)} and count as {number(round(size))}"
        elif round(size) < 0.9 * tally.size:
            cause = f"With weights so uneven that {tally.size:,} {words.cases(label)} count as "
            cause += number(round(size))
        return (
            f"{cause}, {'little' if is_few else 'less'} is known: a measured {rate} of 50% could "
            f"be anything from {number(low, 'percent')} to {number(high, 'percent')}."
        )
    return None


# Limits are computed at these steps from the lower to the upper, and interpolated between.
_STEPS = np.linspace(-1, 1, 17)
# Each cell's class, 0 for the positives, and the name of its cost.
_OUTCOMES = {"tp": (0, "flagged"), "fn": (0, "passed"), "fp": (1, "flagged"), "tn": (1, "passed")}


class ConfidenceRegion:
    """The confusion matrices that could be true, given the one that was seen."""

    def __init__(self, curve: Curve, point: Point, confidence: float) -> None:
        critical_value(confidence)  # Refuses a bad level even where every metric is undefined.
        self.curve, self.point, self.confidence = curve, point, confidence
        self.key = curve.oriented(point.threshold)
        self.cells = cell_sums(curve, self.key)

    def limits(self, measure: Metric) -> tuple[float, float]:
        """The least and the greatest value of a metric. Both are NaN where it is undefined."""
        value = float(measure(self.point))
        if math.isnan(value):
            return value, value
        if measure.key == "cost":
            values = self._costs()
        elif self._has_own_limits(measure):
            values = proportion_limits(*share_sums(self.cells, measure.key), self.confidence)
            values *= self.point.total if measure.style == "amount" else 1
        else:
            values = measure(self._boundary)
        low, high = (extreme.reduce(values, initial=value) for extreme in (np.fmin, np.fmax))
        return max(float(low), measure.bounds[0]), min(float(high), measure.bounds[1])

    def _has_own_limits(self, measure: Metric) -> bool:
        """Precision and NPV have no design effect to trust, as errors set a subject's size."""
        is_of_one_decision = measure.share and measure.share.whole in ({"tp", "fp"}, {"fn", "tn"})
        if self.curve.n_groups and is_of_one_decision:
            return False
        return is_sampled_share(self.curve, measure.key)

    @cached_property
    def _proportions(self) -> list[tuple[WeightSums, WeightSums]]:
        """The two sides of recall, of FPR and of the prevalence."""
        rates = [share_sums(self.cells, key) for key in ("recall", "fpr")]
        # A class's mass keeps only the error that its flagged share does not explain.
        up, down = (
            replace(whole := a + b, squares=whole.mass**2 / (a.size + b.size or 1))
            for a, b in rates
        )
        return [*rates, (up, down)]

    @cached_property
    def _limits(self) -> list[Floats]:
        return [proportion_limits(*sides, self.confidence, _STEPS) for sides in self._proportions]

    @cached_property
    def _scatters(self) -> list[GroupResiduals]:
        """Of the three proportions between the groups. Empty without groups."""
        return [*filter(None, (GroupResiduals.of_share(*sides) for sides in self._proportions))]

    @cached_property
    def _boundary(self) -> Counts:
        """Matrices all over the region's surface, where every metric has its extremes."""
        return self._matrices(_directions(3, self._scatters))

    def _matrices(self, steps: Floats) -> Counts:
        recall, fpr, prevalence = (
            np.interp(steps[at], _STEPS, self._limits[at]) for at in range(3)
        )
        positives, negatives = self.point.positives, self.point.negatives
        if not self.curve.prevalence:
            positives = prevalence * _relative_mass(*self._proportions[0], recall)
            negatives = (1 - prevalence) * _relative_mass(*self._proportions[1], fpr)
        scale = self.point.total / (positives + negatives)
        positives, negatives = positives * scale, negatives * scale
        tp, fp = positives * recall, negatives * fpr
        return Counts(tp, fp, positives - tp, negatives - fp, prior=self.point.prior)

    def _costs(self) -> Floats:
        """Where costs vary by row, the cells' mean costs are a fourth source of error."""
        costs = {cell: self._mean_cost(cell) for cell in _OUTCOMES}
        if not any(each.varies for each in self.curve.costs):
            return np.sum([getattr(self._boundary, c) * own.value for c, own in costs.items()], 0)
        scatters = self._scatters and [*self._scatters, self._cost_scatter(costs)]
        steps = _directions(4, scatters)
        counts, total, variance = self._matrices(steps[:3]), 0.0, 0.0
        for cell, own in costs.items():
            cases = getattr(counts, cell)
            total += cases * own.value
            variance += (cases * (np.where(steps[3] > 0, own.high, own.low) - own.value)) ** 2
        effect = scatters[3].design_effect() if scatters else 1
        return total + steps[3] * np.sqrt(variance * effect)

    def _mean_cost(self, cell: str) -> Estimate:
        """The mean cost of a cell's cases, with Student's limits."""
        (side, outcome), own = _OUTCOMES[cell], self.cells[cell]
        values = getattr(costs := self.curve.costs[side], outcome)
        if not np.size(values) or not np.ndim(values):
            return Estimate(*[float(np.sum(values))] * 3)
        cut, extremes = int(costs.tally.keys.searchsorted(self.key)), column_range(costs, outcome)
        columns = "weights", outcome, "weights", outcome
        by_side = np.array([split_sum(costs, cut, *columns[:count]) for count in (2, 3, 4)])
        sums = by_side[:, int(outcome == "passed")]
        means, errors = corrections.with_extreme_cost(own, sums, extremes)
        margins = critical_value(self.confidence, max(own.size, 1)) * errors
        low, high = np.clip(means + margins * [-1, 1], *extremes)
        mean = sums[0] / own.mass if own.mass else by_side[0].sum() / costs.tally.total
        return Estimate(low, high, mean)

    def _cost_scatter(self, means: dict[str, Estimate]) -> GroupResiduals:
        """How the groups' costs lie about the mean costs of their cases' cells."""
        found, cells = [], (("tp", "fn"), ("fp", "tn"))
        for costs, scale, (up, down) in zip(self.curve.costs, self.curve.scale, cells, strict=True):
            sides = costs.flagged - means[up].value, costs.passed - means[down].value
            own = GroupResiduals.of_mean(
                costs.tally, np.where(costs.tally.keys >= self.key, *sides)
            )
            found.append((times(own.weights, scale), times(own.deviations, scale)))
        return GroupResiduals(*map(added, *found))


def _relative_mass(flagged: WeightSums, passed: WeightSums, share: Floats) -> Floats | float:
    """The mass of as many cases of a class with another share flagged, over the mass seen.

    It differs from 1 where the flagged cases weigh more, or less, than the passed.
    """
    up, down = flagged.with_unseen(1).unit, passed.with_unseen(1).unit
    if up == down or not (mass := flagged.mass + passed.mass):
        return 1.0
    return (flagged.mass / up + passed.mass / down) / (share / up + (1 - share) / down) / mass


def _directions(dimensions: int, scatters: list[GroupResiduals]) -> Floats:
    """The region's surface: the unit sphere, times the root of the correlations between groups."""
    if not scatters:
        return _unit_vectors(dimensions)
    products = group_products(scatters)
    lengths = np.sqrt(products.diagonal().clip(1e-300))
    correlations = products / lengths / lengths[:, None]
    np.fill_diagonal(correlations, 1)
    spreads, axes = np.linalg.eigh(correlations)
    return (axes * np.sqrt(spreads.clip(0))) @ axes.T @ _unit_vectors(dimensions)


@cache
def _unit_vectors(dimensions: int) -> Floats:
    """Points spread over the unit sphere, one a column: a lattice on a cube, projected onto it."""
    steps = {3: 8, 4: 4}[dimensions]
    lattice = np.indices([2 * steps + 1] * dimensions).reshape(dimensions, -1) - steps
    surface = lattice[:, np.abs(lattice).max(axis=0) == steps]
    return surface / np.linalg.norm(surface, axis=0)


@dataclass(frozen=True)
class Estimate(Interval):
    """A value with its confidence interval."""

    value: float

    def __neg__(self) -> Estimate:
        return Estimate(-self.high, -self.low, -self.value)

    def moved_to(self, value: float, *, stretch: float = 1.0) -> Estimate:
        """Another value with the same noise, times `stretch`."""
        low, high = (value + stretch * (end - self.value) for end in (self.low, self.high))
        return Estimate(low, high, value)

    def times(self, factor: float) -> Estimate:
        return Estimate(self.low * factor, self.high * factor, self.value * factor)


NO_ESTIMATE = Estimate(math.nan, math.nan, math.nan)


def estimates(
    curve: Curve,
    threshold: float,
    keys: Iterable[str],
    *,
    confidence: float = 0.95,
    per: float | None = None,
) -> dict[str, Estimate]:
    """Metrics with their intervals. With `per`, counts and costs are for that many cases."""
    point, measures = curve.at(threshold), as_metrics(keys)
    if not point.total:
        return {each.key: NO_ESTIMATE for each in measures}
    region, factor = ConfidenceRegion(curve, point, confidence), (per or point.total) / point.total
    found = ((each, Estimate(*region.limits(each), point[each.key])) for each in measures)
    return {each.key: own.times(factor) if each.style == "amount" else own for each, own in found}


def flagged_shares(curve: Curve, thresholds: Floats) -> list[Estimate]:
    """The share flagged at each of some thresholds. Plain cases take one step for them all."""
    if curve.is_weighted or curve.prevalence or curve.n_groups:
        return [estimates(curve, each, ["flagged"])["flagged"] for each in thresholds]
    shares = curve.counts(curve.oriented(thresholds))["flagged"]
    flagged = np.rint(shares * curve.cases)[:, None]
    part, rest = map(WeightSums.of_cases, (flagged, curve.cases - flagged))
    limits = proportion_limits(part, rest, 0.95)
    return [Estimate(*each) for each in np.column_stack([limits, shares]).tolist()]


def is_worse(now: Estimate, then: Estimate, *, higher_is_better: bool, risk: float) -> bool:
    """A one-sided test from two 95% intervals, by Newcombe's (1998) square-and-add method.

    `risk` is the probability of saying so when nothing has changed. A NaN shows nothing.
    """
    if not higher_is_better:
        now, then = -now, -then
    noise = math.hypot(now.high - now.value, then.value - then.low)
    return then.value - now.value > noise * critical_value(1 - 2 * risk) / critical_value(0.95)


def share(part: float, rest: float, confidence: float = 0.95) -> Estimate:
    """The share that `part` cases are of all, with exact limits."""
    low, high = proportion_limits(WeightSums.of_cases(part), WeightSums.of_cases(rest), confidence)
    return Estimate(float(low), float(high), part / (part + rest))


def reviewed_share(curve: Curve, thresholds: Thresholds, confidence: float = 0.95) -> Estimate:
    """The share of cases that lie between two thresholds, at the curve's prevalence."""
    inside = outside = WeightSums(0.0, 0.0)
    keys = curve.oriented(np.array([thresholds.flag, thresholds.outer]))
    for tally, scale in zip((curve.positives, curve.negatives), curve.scale, strict=True):
        high, low = tally.cuts(keys).tolist()
        flagged, passed = between(tally, high, len(tally.keys)), between(tally, 0, low)
        inside += between(tally, low, high).scaled(scale)
        outside += (flagged + passed).scaled(scale)
    low, high = proportion_limits(inside, outside, confidence)
    return Estimate(float(low), float(high), inside.mass / (inside.mass + outside.mass))


_DRAWS = 4000


def probability_of_holding(curve: Curve, threshold: float, wanted: Constraint) -> float:
    """The probability that the true value at a threshold meets the bound. NaN for a cost.

    It is Rubin's (1981) Bayesian bootstrap of the four cells, with one more case in the cell where
    it does most harm. For recall at a positive's score, that is the order statistic's exact law.
    """
    if wanted.metric.key == "cost":
        return math.nan
    rng, sums = np.random.default_rng(0), cell_sums(curve, curve.oriented(threshold))
    shares = shares_behind(curve, wanted.metric.key)
    effect = max(design_effect(*share_sums(sums, each)) for each in shares)
    cells = [cell.deflated(effect) for cell in sums.values()]
    seen = np.array([rng.gamma(cell.size, cell.unit, _DRAWS) for cell in cells])
    unseen = np.diag([cell.unseen for cell in cells])
    tp, fn, fp, tn = seen[:, None] + unseen[..., None] * rng.exponential(size=_DRAWS)

    volume = curve.at(None).total
    prevalence = curve.prevalence or (tp + fn) / (tp + fn + fp + tn)
    # A class of one or two groups counts as so little that a draw may hold none of it.
    with np.errstate(all="ignore"):
        up, down = volume * prevalence / (tp + fn), volume * (1 - prevalence) / (fp + tn)
        possible = Counts(tp * up, fp * down, fn * up, tn * down, prior=curve.prior)
    # A ratio such as LR+ is undefined, not missed, in draws that have an empty cell.
    is_missed = wanted.shortfall(wanted.metric(possible)) > 0
    return float(1 - is_missed.mean(axis=1).max())
