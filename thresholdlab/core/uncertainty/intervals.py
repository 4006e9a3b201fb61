"""Intervals for any metric at a fixed threshold, and whether a value has changed beyond them.

Every metric is a function of three independent proportions: recall, FPR and prevalence. Each has
Clopper-Pearson limits. Their joint *confidence region* is a unit ball, on a scale where each
proportion's limits are at -1 and 1, and a metric's interval is its range over that region. For a
sum of proportions this is the square-and-add method of Newcombe (1998). Where subjects make
the proportions move together, the region also holds the ball tilted by their correlations.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, Counts, Metric, Point, as_metrics
from thresholdlab.core.curve.parts import Thresholds
from thresholdlab.core.curve.tally import ClassCosts
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.text import in_terms
from thresholdlab.core.uncertainty.sizes import (
    SHARES,
    WITHIN_A_CLASS,
    GroupResiduals,
    WeightSums,
    between,
    cell_sums,
    column_range,
    critical_value,
    group_products,
    metric_design_effect,
    proportion_limits,
    row_sums,
    share_scatter,
    share_sums,
    split,
    split_sum,
    tail_of,
    unseen_weights,
    weight_sums,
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


class _Class:
    """One class, split by a threshold into its flagged cases and its passed ones."""

    def __init__(self, costs: ClassCosts, other: ClassCosts, key: float, confidence: float) -> None:
        self.costs, self.confidence = costs, confidence
        self.cut = int(costs.tally.cuts(np.asarray(key)))
        self.flagged, self.passed = split(costs.tally, self.cut)
        self.mass = self.flagged.mass + self.passed.mass
        self.unseen = unseen_weights(costs.tally, other.tally, key)

    def flagged_share(self, steps: Floats) -> Floats:
        """Recall or FPR, at steps from its lower limit to its upper."""
        return np.interp(steps, _STEPS, self._limits)

    @cached_property
    def _limits(self) -> Floats:
        return proportion_limits(self.flagged, self.passed, self.confidence, self.unseen, _STEPS)

    def whole(self) -> WeightSums:
        """The class's mass, with only the error that its flagged share does not explain."""
        size = self.flagged.size + self.passed.size
        cases = WeightSums.of_cases(size, self.mass / size if size else 0.0)
        return replace(cases, by_group=(self.flagged + self.passed).by_group)

    def cost_scatter(self) -> GroupResiduals:
        """How the groups' costs lie about the mean cost of their cases' cells."""
        tally = self.costs.tally
        is_flagged = np.arange(len(tally.keys)) >= self.cut
        flagged, passed = (
            getattr(self.costs, outcome) - self.mean_cost(outcome).mean
            for outcome in ("flagged", "passed")
        )
        return GroupResiduals.of_mean(tally, np.where(is_flagged, flagged, passed))

    def relative_mass(self, flagged_share: Floats) -> Floats | float:
        """The mass of as many cases with another share flagged, over the mass that was seen.

        It differs from 1 where the flagged cases weigh more, or less, than the passed.
        """
        if not self.mass:
            return 1.0
        flagged_weight, passed_weight = (
            (cell + WeightSums.of_cases(1, unseen)).unit
            for cell, unseen in zip((self.flagged, self.passed), self.unseen, strict=True)
        )
        cases = self.flagged.mass / flagged_weight + self.passed.mass / passed_weight
        cases_by_mass = flagged_share / flagged_weight + (1 - flagged_share) / passed_weight
        return cases / cases_by_mass / self.mass

    def mean_cost(self, outcome: str) -> _Estimate:
        """The mean cost of a "flagged" or a "passed" case, with normal limits.

        Amounts are skewed, so each limit allows for one more case as extreme as any in the class.
        """
        values, side = getattr(self.costs, outcome), ("flagged", "passed").index(outcome)
        if not np.size(values) or not np.ndim(values):
            return _Estimate(*[float(np.sum(values))] * 3)
        cell, weight = getattr(self, outcome), self.unseen[side]
        totals = split_sum(self.costs, self.cut, "weights", outcome)
        mean = totals[side] / cell.mass if cell.mass else sum(totals) / self.mass
        linear = split_sum(self.costs, self.cut, "weights", "weights", outcome)[side]
        square = split_sum(self.costs, self.cut, "weights", "weights", outcome, outcome)[side]

        extremes, mass = column_range(self.costs, outcome), cell.mass + weight
        means = (totals[side] + weight * extremes) / mass
        scatter = np.maximum(square - 2 * means * linear + means**2 * cell.squares, 0)
        errors = np.sqrt(scatter + (weight * (extremes - means)) ** 2) / mass
        low, high = np.clip(means + critical_value(self.confidence) * errors * [-1, 1], *extremes)
        return _Estimate(low, mean, high)


class _Estimate(NamedTuple):
    low: float
    mean: float
    high: float


class ConfidenceRegion:
    """The confusion matrices that could be true, given the one that was seen."""

    def __init__(self, curve: Curve, point: Point, confidence: float) -> None:
        critical_value(confidence)  # Refuses a bad level even where every metric is undefined.
        self.curve, self.point, self.confidence = curve, point, confidence
        key = curve.oriented(point.threshold)
        self.positives = _Class(*curve.costs, key, confidence)
        self.negatives = _Class(*curve.costs[::-1], key, confidence)

    def limits(self, measure: Metric) -> tuple[float, float]:
        """The least and the greatest value of a metric. Both are NaN where it is undefined."""
        value = float(measure(self.point))
        if math.isnan(value):
            return value, value
        if measure.key == "cost":
            values = self._costs()
        elif measure.key in WITHIN_A_CLASS:
            side = self.positives if measure.cells[0] == "tp" else self.negatives
            shares = side.flagged_share(_STEPS[[0, -1]])
            values = shares if measure.key in ("recall", "fpr") else 1 - shares
        elif self._is_plain_share(measure):
            values = self._proportion(measure)
        else:
            values = measure(self._boundary)
        values = np.clip(values, *measure.bounds)
        low, high = (extreme.reduce(values, initial=value) for extreme in (np.fmin, np.fmax))
        return float(low), float(high)

    def _is_plain_share(self, measure: Metric) -> bool:
        """Whether it is a share of both classes' cases as they come, which has exact limits."""
        is_rescaled = self.curve.is_weighted or self.curve.prevalence
        return measure.key in SHARES and measure.key not in WITHIN_A_CLASS and not is_rescaled

    @cached_property
    def _scatters(self) -> list[GroupResiduals]:
        """Of recall, FPR and prevalence between the groups. Empty without groups."""
        positives, negatives = self.positives, self.negatives
        scatters = (
            share_scatter(positives.flagged, positives.passed),
            share_scatter(negatives.flagged, negatives.passed),
            share_scatter(positives.whole(), negatives.whole()),
        )
        return [each for each in scatters if each]

    @cached_property
    def _boundary(self) -> Counts:
        """Matrices all over the region's surface, where every metric has its extremes."""
        return self._matrices(*_directions(3, self._scatters))

    def _matrices(
        self, recall_steps: Floats, fpr_steps: Floats, prevalence_steps: Floats
    ) -> Counts:
        recall = self.positives.flagged_share(recall_steps)
        fpr = self.negatives.flagged_share(fpr_steps)
        positives, negatives = self.point.positives, self.point.negatives
        if not self.curve.prevalence:
            classes = self.positives.whole(), self.negatives.whole()
            unseen = max(self.positives.unseen), max(self.negatives.unseen)
            limits = proportion_limits(*classes, self.confidence, unseen, _STEPS)
            prevalence = np.interp(prevalence_steps, _STEPS, limits)
            positives = prevalence * self.positives.relative_mass(recall)
            negatives = (1 - prevalence) * self.negatives.relative_mass(fpr)
        scale = self.point.total / (positives + negatives)
        positives, negatives = positives * scale, negatives * scale
        tp, fp = positives * recall, negatives * fpr
        return Counts(tp, fp, positives - tp, negatives - fp, prior=self.point.prior)

    def _proportion(self, measure: Metric) -> Floats:
        positives, negatives = self.positives, self.negatives
        sums = positives.flagged, negatives.flagged, positives.passed, negatives.passed
        part, rest = share_sums(dict(zip(CELLS, sums, strict=True)), measure.key)
        limits = proportion_limits(part, rest, self.confidence)
        return limits * self.point.total if measure.style == "amount" else limits

    def _costs(self) -> Floats:
        """Where costs vary by row, the cells' mean costs are a fourth source of error."""
        scatters, effect = self._scatters, 1.0
        if scatters and any(costs.varies for costs in self.curve.costs):
            up, down = self.curve.scale
            of_costs = self.positives.cost_scatter().scaled(up)
            of_costs += self.negatives.cost_scatter().scaled(down)
            scatters, effect = [*scatters, of_costs], of_costs.design_effect
        *rate_steps, cost_steps = _directions(4, scatters)
        counts, total, variance = self._matrices(*rate_steps), 0.0, 0.0
        for cases, cost in (
            (counts.tp, self.positives.mean_cost("flagged")),
            (counts.fp, self.negatives.mean_cost("flagged")),
            (counts.fn, self.positives.mean_cost("passed")),
            (counts.tn, self.negatives.mean_cost("passed")),
        ):
            total += cases * cost.mean
            variance += (cases * (np.where(cost_steps > 0, cost.high, cost.low) - cost.mean)) ** 2
        return total + cost_steps * np.sqrt(variance * effect)


def _directions(dimensions: int, scatters: list[GroupResiduals]) -> Floats:
    """The region's surface. Correlations from few groups are noisy, so they only add to it."""
    ball = _unit_vectors(dimensions)
    if not scatters:
        return ball
    products = group_products(scatters)
    lengths = np.sqrt(products.diagonal().clip(1e-300))
    correlations = np.eye(dimensions)
    correlations[: len(scatters), : len(scatters)] = products / lengths / lengths[:, None]
    np.fill_diagonal(correlations, 1)
    spreads, axes = np.linalg.eigh(correlations)
    return np.hstack([ball, (axes * np.sqrt(spreads.clip(0))) @ axes.T @ ball])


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
    from scipy.special import betaincinv

    shares = curve.counts(curve.oriented(thresholds))["flagged"]
    flagged, tail = np.rint(shares * curve.cases), tail_of(0.95)
    passed = curve.cases - flagged
    low = np.where(flagged, betaincinv(flagged, passed + 1, tail), 0)
    high = np.where(passed, betaincinv(flagged + 1, passed, 1 - tail), 1)
    return [Estimate(*each) for each in np.column_stack([low, high, shares]).tolist()]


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
    whole = inside + outside
    low, high = proportion_limits(inside, outside, confidence, (whole.unit, whole.unit))
    return Estimate(float(low), float(high), inside.mass / whole.mass)


_DRAWS = 4000


def probability_of_holding(curve: Curve, threshold: float, wanted: Constraint) -> float:
    """The probability that the true value at a threshold meets the bound. NaN for a cost.

    It is Rubin's (1981) Bayesian bootstrap of the four cells, with one more case in the cell where
    it does most harm. For recall at a positive's score, that is the order statistic's exact law.
    """
    if wanted.metric.key == "cost":
        return math.nan
    rng, key = np.random.default_rng(0), curve.oriented(threshold)
    tallies = curve.positives, curve.negatives
    effect = metric_design_effect(curve, key, wanted.metric.key)
    cells = [cell.deflated(effect) for cell in cell_sums(curve, key).values()]
    seen = np.array([rng.gamma(cell.size, cell.unit, _DRAWS) for cell in cells])
    unseen = effect * np.diag(
        [*unseen_weights(*tallies, key), *unseen_weights(*tallies[::-1], key)]
    )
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
