"""Intervals for totals over several curves, from the effect of each row on the total.

A row's effects through all its labels are added before they are squared, which is what allows for
labels that go together. This is the jackknife, with the curves' effects taken to add up.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.metrics import CELLS, Metric, as_metrics
from thresholdlab.core.joint.curves import Points, checked_average
from thresholdlab.core.joint.sample import Sample
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval
from thresholdlab.core.uncertainty.sizes import critical_value, weight_sums

# Pseudo-counts in each cell, so that an empty cell is not taken for certainty. Agresti and Coull
# add two, which the curves share here, and each curve of a macro average adds a little more.
_PSEUDO_COUNT, _PSEUDO_COUNT_A_CURVE = 2.0, 0.25


@dataclass(frozen=True, eq=False)
class Decided:
    """Some rows, and the threshold of each curve that decided them."""

    sample: Sample
    thresholds: Floats


def total_intervals(
    points: Points,
    metrics: Iterable[str] | str = ("precision", "recall", "f1"),
    *,
    confidence: float = 0.95,
    average: str | None = None,
) -> dict[str, Interval]:
    """Each total's interval, by metric, at thresholds that were not chosen on these rows."""
    parts = [Decided(Sample.of(points.curves), points.thresholds)]
    judged = replace(points, average=checked_average(average or points.average))
    measures = as_metrics(metrics)
    return {each.key: Influence.of(judged, parts, each).interval(confidence) for each in measures}


@dataclass(frozen=True, eq=False)
class Influence:
    """A total, and how much it owes to each independent case or group."""

    value: float
    effects: Floats
    repeats: Floats
    """How many cases or groups have each effect."""
    bias: float
    added_variance: float
    """The variance that the pseudo-counts add."""
    bounds: tuple[float, float]

    @classmethod
    def of(cls, points: Points, parts: Sequence[Decided], measure: Metric) -> Influence:
        """For points whose counts are the sum of the parts'."""
        sizes = [
            [
                weight_sums(costs.tally).unit * scale
                for costs, scale in zip(c.costs, c.scale, strict=True)
            ]
            for c in points.curves.values()
        ]
        units = np.array(sizes, dtype=np.float64).T[[0, 1, 0, 1]]
        cells = np.array([getattr(points.counts, cell) for cell in CELLS], dtype=np.float64)
        removed = np.minimum(units, cells)
        slopes = -_changes(points, measure, -removed) / np.where(removed > 0, removed, 1)
        effects, masses, is_positive = np.hstack([_by_row(part, slopes, measure) for part in parts])
        repeats = np.concatenate([part.sample.cases for part in parts]).astype(np.float64)

        # The rows' weight in all is given, and so is each class's under a stated prevalence.
        whole = points.curves.whole
        strata = (is_positive * (whole is not None and whole.prevalence is not None)).astype(int)
        mass = np.bincount(strata, masses * repeats)
        effects -= masses * (np.bincount(strata, effects * repeats) / mass.clip(1e-300))[strata]
        if (groups := parts[0].sample.groups) is not None:
            effects = np.bincount(np.tile(groups, len(parts)), effects * repeats)
            repeats = (np.bincount(np.tile(groups, len(parts)), repeats) > 0).astype(np.float64)

        is_amount = measure.style == "amount"
        is_macro = points.average == "macro" and not is_amount
        # The pseudo-counts go together as the real cases do, and such curves count as fewer.
        design_effect = max(
            1, (repeats * effects**2).sum() / ((cells * units * slopes**2).sum() or np.inf)
        )
        pseudo_count = _PSEUDO_COUNT / len(points.curves)
        if is_macro:
            pseudo_count = min(_PSEUDO_COUNT, pseudo_count * design_effect) + _PSEUDO_COUNT_A_CURVE
        variance_a_case = float((_changes(points, measure, units) ** 2).sum())
        return cls(
            points[measure.key],
            effects,
            repeats,
            bias=0.0 if is_amount else float((slopes * cells).sum()),
            added_variance=pseudo_count * design_effect * variance_a_case,
            bounds=measure.bounds,
        )

    def __sub__(self, other: Influence) -> Influence:
        """The paired difference of two totals on the same rows, whose biases largely cancel."""
        added_variance = (self.added_variance + other.added_variance) / 2
        difference, effects = self.value - other.value, self.effects - other.effects
        return Influence(difference, effects, self.repeats, 0.0, added_variance, (-np.inf, np.inf))

    def interval(self, confidence: float) -> Interval:
        """Student's interval, stretched to the side on which the bias puts the truth."""
        size = self.repeats.sum()
        if np.isnan(self.value) or size < 2:
            return UNDEFINED
        variance = (self.repeats * self.effects**2).sum() * size / (size - 1) + self.added_variance
        margin = critical_value(confidence, size - 1) * np.sqrt(variance)
        ends = self.value + np.array([min(self.bias, 0) - margin, max(self.bias, 0) + margin])
        return Interval(*ends.clip(*self.bounds).tolist())


def _changes(points: Points, measure: Metric, steps: Floats) -> Floats:
    """How the total moves when one cell of one curve takes its step. A row a cell."""
    is_macro = points.average == "macro" and measure.style != "amount"
    base = points.counts if is_macro else points.summed
    moved = (
        replace(base, **{cell: getattr(base, cell) + step})
        for cell, step in zip(CELLS, steps, strict=True)
    )
    values = np.array([measure(each) + np.zeros(steps.shape[1]) for each in moved])
    changes = np.nan_to_num(values - measure(base))
    if not is_macro:
        return changes
    is_averaged = points.curves.is_tuned & ~np.isnan(measure(base))
    return changes * is_averaged / max(1, is_averaged.sum())


def _by_row(part: Decided, slopes: Floats, measure: Metric) -> Floats:
    """For one case of each row: its effect on the total, its weight, and whether it is positive."""
    curves = part.sample.curves
    effects, masses, is_positive = found = np.zeros((3, len(part.sample.cases)))
    keys, scales = curves.first.oriented(part.thresholds), [c.scale for c in curves.values()]
    for at, (costs, rows) in enumerate(part.sample.classes()):
        curve, side = divmod(at, 2)
        is_flagged = costs.tally.keys >= keys[curve]
        by_cell = slopes[side::2, curve]
        flagged, passed = (costs.flagged, costs.passed) if measure.key == "cost" else by_cell
        weights = (1 if costs.tally.weights is None else costs.tally.weights) * scales[curve][side]
        effects[rows] += weights * np.where(is_flagged, flagged, passed)
        masses[rows], is_positive[rows] = weights, 1 - side
    return found
