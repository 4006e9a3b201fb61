"""A goal over several curves, as ratios of sums in which each curve has a term of its own.

That form is what lets a search treat the curves one by one.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, distinct
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts, Metric
from thresholdlab.core.errors import InputError
from thresholdlab.core.joint.curves import Curves, Points, checked_average
from thresholdlab.core.selection.goals import Constraint, Goal, Requirements

# Each takes one curve's counts and the sizes of the classes in all.
_MICRO: dict[str, Callable[[Counts, Counts], tuple[Any, Any]]] = {
    "precision": lambda c, _: (c.tp, c.flagged),
    "recall": lambda c, _: (c.tp, c.positives),
    "specificity": lambda c, _: (c.tn, c.negatives),
    "fpr": lambda c, _: (c.fp, c.negatives),
    "fnr": lambda c, _: (c.fn, c.positives),
    "npv": lambda c, _: (c.tn, c.passed),
    "fdr": lambda c, _: (c.fp, c.flagged),
    "accuracy": lambda c, _: (c.tp + c.tn, c.total),
    "flagged": lambda c, _: (c.flagged, c.total),
    "balanced_accuracy": lambda c, w: (c.tp + c.tn * w.positives / w.negatives, 2 * c.positives),
    "prior_adjusted_accuracy": lambda c, w: (
        c.prior * c.tp + (1 - c.prior) * c.tn * w.positives / w.negatives,
        c.positives,
    ),
    "youden": lambda c, w: (c.tp - c.fp * w.positives / w.negatives, c.positives),
    "kappa": lambda c, w: (
        2 * (c.tp - c.fp * w.positives / w.negatives),
        c.flagged + c.passed * w.positives / w.negatives,
    ),
    "lift": lambda c, w: (c.tp * w.total / w.positives, c.flagged),
    "lr_plus": lambda c, w: (c.tp * w.negatives / w.positives, c.fp),
    "lr_minus": lambda c, w: (c.fn * w.negatives / w.positives, c.tn),
}
# These can be undefined at a positive's score and defined at the next negative's.
_UNDEFINED_AT_POSITIVES = {"mcc", "npv", "lr_plus", "lr_minus"}
# Bounds on these bind a curve with only one class too, where they are defined.
_OF_ONE_CLASS = {"fpr", "specificity", "fp", "recall", "fnr", "fn", "flagged", "flagged_count"}
_NOTHING = np.array([np.inf])


class Terms(NamedTuple):
    """Summed over the curves, their ratio is the total."""

    numerator: Floats
    denominator: Floats


@dataclass(frozen=True, eq=False)
class JointGoal:
    """A metric's total to optimise, with constraints on totals and on each curve."""

    curves: Curves
    goal: Goal
    average: str
    found: dict[str, Points] = field(default_factory=dict, repr=False)
    """The best shared threshold, once known: several steps need it, and it is slow to find."""

    @classmethod
    def parse(
        cls, curves: Curves, optimize: str, require: Requirements, average: str | None
    ) -> JointGoal:
        return cls(curves, Goal.parse(optimize, require), average or curves.default_average)

    def __post_init__(self) -> None:
        checked_average(self.average)
        if not self.curves.is_tuned.any():
            raise InputError(f"No {self.curves.noun} has both positives and negatives.")

    def __reduce__(self) -> tuple[Any, ...]:
        require = [str(bound) for bound in self.goal.constraints]
        return self.parse, (self.curves, self.goal.metric.key, require, self.average)

    @property
    def on_each(self) -> Goal:
        each = tuple(bound for bound in self.goal.constraints if bound.scope == "each")
        return replace(self.goal, constraints=each)

    @property
    def on_totals(self) -> list[Constraint]:
        bounds = (bound for bound in self.goal.constraints if bound.scope != "each")
        return [replace(bound, scope=bound.scope or self.average) for bound in bounds]

    def terms(self, counts: Counts, is_judged: Bools, whole: Counts) -> list[Terms]:
        """For the goal's metric, and then for each constraint on a total.

        `is_judged` marks the counts of curves with both classes, and `whole` is for all the curves.
        """
        totals = [(self.goal.metric, self.average), *((c.metric, c.scope) for c in self.on_totals)]
        return [_terms(*total, counts, is_judged, whole) for total in totals]

    def is_allowed(self, counts: Counts, owners: Ints, terms: list[Terms]) -> Bools:
        """Which counts meet the constraints on their curve, and leave every total defined."""
        is_defined = ~np.isnan(sum(each.numerator for each in terms))
        return is_defined & self.meets_own_bounds(counts, owners)

    def meets_own_bounds(self, counts: Counts, owners: Ints) -> Bools:
        """Which counts meet the constraints on each curve. `owners` says whose they are."""
        is_allowed = np.ones(len(owners), dtype=bool)
        for bound in self.on_each.constraints:
            miss = bound.shortfall(bound.metric(counts))
            is_moot = np.isnan(miss) | (bound.metric.key not in _OF_ONE_CLASS)
            is_excused = self.curves.is_exempt[owners] | (is_moot & ~self.curves.is_tuned[owners])
            is_allowed &= (miss == 0) | is_excused
        return is_allowed

    def candidates(self, curve: Curve) -> Floats:
        """The keys that could be best, from "flag nothing" down."""
        if self._may_want_a_false_alarm(curve):
            return curve.ranking.keys
        # A constraint may allow no catch, and precision is still defined from the highest score.
        highest = curve.negatives.keys[-1:] if self.goal.constraints else _NOTHING
        return distinct(curve.positives.keys, highest, _NOTHING)[::-1]

    def _may_want_a_false_alarm(self, curve: Curve) -> bool:
        costs = curve.given_costs
        is_paid = costs is not None and bool(np.any(costs[1].flagged < costs[1].passed))
        return is_paid or self._rewards_false_alarms

    @cached_property
    def _rewards_false_alarms(self) -> bool:
        bounds = self.goal.constraints
        keys = [self.goal.metric.key, *(bound.metric.key for bound in bounds)]
        is_reversed = any(bound.is_minimum != bound.metric.higher_is_better for bound in bounds)
        return is_reversed or not _UNDEFINED_AT_POSITIVES.isdisjoint(keys)


def _terms(measure: Metric, average: str, counts: Counts, is_judged: Bools, whole: Counts) -> Terms:
    if measure.style == "amount":
        return Terms(measure(counts), counts.total / whole.total)
    if average == "macro":
        return Terms(np.where(is_judged, measure(counts), 0.0), is_judged.astype(np.float64))
    if beta := re.fullmatch(r"f([\d.]+)", measure.key):
        weight = float(beta[1]) ** 2
        return Terms((1 + weight) * counts.tp, weight * counts.positives + counts.flagged)
    if measure.key not in _MICRO:
        raise InputError(
            f"{measure.label} cannot be optimised or bounded as a micro average, because it is no "
            "ratio of sums. Use its macro average, or a metric such as F1 or kappa."
        )
    return Terms(*_MICRO[measure.key](counts, whole))
