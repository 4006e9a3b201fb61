"""The confusion matrices that could be true at a fixed threshold, and any metric's range there.

Every metric is a function of three independent proportions: recall, FPR and prevalence. Each has
Clopper-Pearson limits. Their joint *confidence region* is a unit ball, on a scale where each
proportion's limits are at -1 and 1, and a metric's interval is its range over that region. For a
sum of proportions this is the square-and-add method of Newcombe (1998). Where subjects make
the proportions move together, the region also holds the ball tilted by their correlations.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.costs import ClassCosts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, Counts, Metric
from thresholdlab.core.curve.point import Point
from thresholdlab.core.sampling.design_effect import Scatter, group_products
from thresholdlab.core.sampling.effective_size import (
    WeightSums,
    column_range,
    share_scatter,
    split,
    split_sum,
    unseen_weights,
)
from thresholdlab.core.sampling.limits import critical_value, proportion_limits
from thresholdlab.core.sampling.rates import SHARES, WITHIN_A_CLASS, share_sums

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

    def cost_scatter(self) -> Scatter:
        """How the groups' costs lie about the mean cost of their cases' cells."""
        tally = self.costs.tally
        is_flagged = np.arange(len(tally.keys)) >= self.cut
        flagged, passed = (
            getattr(self.costs, outcome) - self.mean_cost(outcome).mean
            for outcome in ("flagged", "passed")
        )
        return Scatter.of_mean(tally, np.where(is_flagged, flagged, passed))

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

    def limits(self, measure: Metric) -> list[float]:
        """The least and the greatest value of a metric. Both are NaN where it is undefined."""
        value = float(measure(self.point))
        if math.isnan(value):
            return [value, value]
        if measure.key == "cost":
            values = self._costs()
        elif self._is_plain_share(measure):
            values = self._proportion(measure)
        else:
            values = measure(self._boundary)
        values = np.clip(values, *measure.bounds)
        ends = (extreme.reduce(values, initial=value) for extreme in (np.fmin, np.fmax))
        return list(map(float, ends))

    def _is_plain_share(self, measure: Metric) -> bool:
        """Whether it is a share of both classes' cases as they come, which has exact limits."""
        is_rescaled = self.curve.is_weighted or self.curve.prevalence
        return measure.key in SHARES and measure.key not in WITHIN_A_CLASS and not is_rescaled

    @cached_property
    def _scatters(self) -> list[Scatter]:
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


def _directions(dimensions: int, scatters: list[Scatter]) -> Floats:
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
