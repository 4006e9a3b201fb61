"""Limits on a number of cases: how long they are for, and how often a day or week overflows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.metrics import Counts, Metric, metric
from thresholdlab.core.curve.parts import Points
from thresholdlab.core.evaluation.periods import MOST_PERIODS, History, days_spanned
from thresholdlab.core.numbers import Rate, number, threshold_text
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import capitalised, counted
from thresholdlab.io.scores import Cases


def dated(plan: Plan, cases: Cases) -> Plan:
    """The plan with its limits by the day or week set for the time that these rows span."""
    if plan.rates and (days := days_spanned(cases.times)):
        plan = plan.over(days)
    for rate in plan.rates:
        rate.periods  # noqa: B018  It refuses a limit whose days are unknown.
    return plan


def budget_notes(points: Points, plan: Plan, cases: Cases) -> Iterator[str]:
    """A limit by the day is met on average, so say how single days fare."""
    bounds = plan.bounds if points.curves.noun else plan.goal.constraints
    limits = [c for c in bounds if c.metric.style == "amount" and not c.is_minimum]
    plain = [threshold_text(c.bound) for c in limits if not c.rate]
    plain += [plan.capacity_text] * (isinstance(plan.capacity, float) and plan.capacity >= 1)
    if plain and plan.volume is None:
        hint = f" For a limit by the day, write {plain[0]}/day." * bool(cases.roles.time)
        size = counted(sum(cases.class_sizes), "case")
        yield f"The limit of {plain[0]} is for all {size} here together.{hint}"
    if not (plan.rates and days_spanned(cases.times)):
        return
    for bound in limits:
        if bound.rate:
            by_part = _by_period(points, cases, bound.rate, bound.metric)
            own = [each for name, each in by_part.items() if bound.binds(name)]
            amounts = np.max(own, axis=0) if own else np.sum([*by_part.values()], axis=0)
            yield _overflow(f"“{bound.describe()}”", bound.rate, amounts)
    if rate := Rate.parse(plan.capacity):
        flagged, looked_at = (
            np.sum([*_by_period(own, cases, rate, metric("flagged_count")).values()], axis=0)
            for own in points.cuts
        )
        yield _overflow(f"the capacity of {rate.describe()}", rate, looked_at - flagged)


def _by_period(points: Points, cases: Cases, rate: Rate, measure: Metric) -> dict[str, Floats]:
    """For each part, in each of the latest periods."""
    days = cases.dated().astype("datetime64[D]")
    span = np.timedelta64(MOST_PERIODS, "D")
    days = np.where(days > np.nanmax(days) - span, days, np.datetime64("NaT", "D"))
    found = {}
    for name, threshold in zip(points.curves, points.thresholds, strict=True):
        history = History(points.curves.with_rows(name), days, Plan(), rate.period)
        found[name] = measure(Counts.stacked([curve.at(threshold) for curve in history.curves]))
    return found


def _overflow(limit: str, rate: Rate, amounts: Floats) -> str:
    over = np.count_nonzero(amounts > rate.size * (1 + 1e-9))
    return (
        f"{capitalised(limit)} is a limit on the mean. Here it overflows in {over:,} of "
        f"{counted(len(amounts), rate.period)}, and the busiest has {number(amounts.max())}."
    )
