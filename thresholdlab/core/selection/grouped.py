"""What a guarantee needs to know of a curve whose rows share subjects."""

from __future__ import annotations

from dataclasses import replace

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import METRICS
from thresholdlab.core.curve.tally import Ranking, Tally
from thresholdlab.core.sampling.effective_size import remembered
from thresholdlab.core.sampling.rates import metric_design_effect
from thresholdlab.core.selection.exact import best_feasible
from thresholdlab.core.selection.goals import Constraint, Goal

FEWEST_GROUPS = 20
"""Fewer say too little of how subjects differ for any guarantee."""


def bound_design_effect(curve: Curve, wanted: Constraint, *, rules_out: bool) -> float:
    """The design effect at the threshold where these rows only just meet a bound.

    That is where a wrong guarantee would begin. It also has more errors to judge by than the
    threshold that is finally taken.
    """
    positives, negatives = (each.source or each for each in (curve.positives, curve.negatives))
    if positives.groups is None:
        return 1.0
    return _design_effect(positives, negatives, curve.prevalence, wanted, rules_out)


def subjects_behind(curve: Curve) -> int | None:
    """How many groups a curve has or, if it is a resample, was drawn from."""
    positives, negatives = curve.positives.source, curve.negatives.source
    return _count(positives, negatives) if positives and negatives else curve.n_groups


@remembered
def _count(positives: Tally, negatives: Tally) -> int | None:
    return Ranking(positives, negatives).n_groups


@remembered
def _design_effect(
    positives: Tally,
    negatives: Tally,
    prevalence: float | None,
    wanted: Constraint,
    rules_out: bool,
) -> float:
    curve = Curve(Ranking(positives, negatives), prevalence=prevalence)
    flagged = replace(METRICS["flagged"], higher_is_better=not rules_out)
    edge = best_feasible(curve, Goal(flagged, (wanted,))) or curve.at(None)
    return metric_design_effect(curve, edge.threshold, wanted.metric.key)
