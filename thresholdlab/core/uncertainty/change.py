"""Whether a quantity has changed between two independent samples by more than their noise."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.sampling.effective_size import WeightSums, between
from thresholdlab.core.sampling.limits import critical_value, proportion_limits
from thresholdlab.core.selection.thresholds import Thresholds
from thresholdlab.core.uncertainty.intervals import Interval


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
