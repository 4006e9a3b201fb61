"""A plan carried out on several curves."""

from __future__ import annotations

from dataclasses import replace

from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.joint.curves import Curves, Points
from thresholdlab.core.joint.exact import best_for_each
from thresholdlab.core.joint.guarantee import guarantee_each
from thresholdlab.core.joint.segments import sweep_segments
from thresholdlab.core.joint.stable import recommend_each
from thresholdlab.core.selection.plan import Plan


def choose_each(curves: Curves, plan: Plan, *, average: str | None = None) -> Points:
    """Choose a threshold for each label or segment, as a plan says.

    Parameters
    ----------
    curves : Curves
        From `sweep_labels` or `sweep_segments`.
    plan : Plan
        The goal, the assumptions and the way of choosing. A constraint bounds the total, unless it
        begins with "each", "macro" or "micro". Under a guarantee it holds for each curve.
    average : {"macro", "micro"}, optional
        The mean of the curves' metrics, or the metric of their summed counts. By default macro
        for labels and micro for segments.

    Returns
    -------
    Points
        The `thresholds`, their `counts` under the plan's assumptions, any total by index, and the
        best `shared` threshold.

    Raises
    ------
    GoalNotMetError
        If no thresholds meet the constraints.

    Examples
    --------
    >>> from thresholdlab import sweep_labels
    >>> curves = sweep_labels([[1, 0], [0, 1], [1, 1]], [[0.8, 0.1], [0.6, 0.3], [0.9, 0.2]])
    >>> choose_each(curves, Plan(cost_fn=5, require=["each recall>=0.9"])).thresholds.tolist()
    [0.8, 0.2]
    """
    return pursue(assumed(curves, plan), plan, average)


def assumed(curves: Curves, plan: Plan) -> Curves:
    """The curves under the plan's costs, prior and prevalence."""
    if plan.has_zones:
        raise InputError(f"A review zone cannot be combined with a threshold a {curves.noun}.")
    if curves.whole is not None and curves.codes is not None:
        whole = plan.assume(curves.whole)
        is_same = whole is curves.whole
        return (
            curves
            if is_same
            else sweep_segments(whole, (curves.codes, list(curves)), untuned=curves.untuned)
        )
    if plan.per is not None:
        raise InputError("Labels cannot also be divided by segment. Leave out ", Option("per"), ".")
    if plan.prevalence is not None:
        raise InputError(
            "Each label has a prevalence of its own, so one cannot stand for all. Leave out ",
            Option("prevalence"),
            ", and weight the rows if they were not sampled evenly.",
        )
    for cell, cost in plan.costs.items():
        if isinstance(cost, str):
            raise InputError("For labels, ", Option(f"cost_{cell}"), f" is a number, not {cost!r}.")
    if plan.assume(curves.first) is curves.first:
        return curves
    return replace(curves, by_name={name: plan.assume(curve) for name, curve in curves.items()})


def pursue(curves: Curves, plan: Plan, average: str | None) -> Points:
    """The plan's pick, on curves that are already under its assumptions."""
    average = average or plan.average
    if plan.confidence is not None:
        return guarantee_each(
            curves,
            plan.require,
            confidence=plan.confidence,
            optimize=plan.optimize,
            average=average,
        )
    pick = recommend_each if plan.method == "stable" else best_for_each
    return pick(curves, plan.optimize, require=plan.require, average=average)
