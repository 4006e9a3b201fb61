"""Limits on a number of cases: how long they are for, and how often a day or week overflows."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.metrics import Counts, Metric, metric
from thresholdlab.core.curve.parts import Points
from thresholdlab.core.evaluation.periods import MOST_PERIODS, History, days_spanned
from thresholdlab.core.numbers import Rate, number, threshold_text
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import capitalised, counted, joined
from thresholdlab.io.rows import NO_LABEL
from thresholdlab.io.scores import Cases

_DOWNSAMPLED = 2 / 3
"""Short of this, a sample's prevalence is taken to differ from that in use by luck or drift."""


def days_of(cases: Cases, plan: Plan) -> float | None:
    """How many days' worth of cases these are. None without dates, or a limit by the day."""
    span = days_spanned(cases.times) if plan.rates else None
    return span and max(1e-4, span * math.prod(share for share, _ in _shares(cases, plan)))


def _shares(cases: Cases, plan: Plan) -> Iterator[tuple[float, str]]:
    """Each way in which the cases are only a share of those that came in their days."""
    roles, part, curve = cases.roles, cases.part, cases.curves.first
    if part.rows is not None:
        every = cases.table_times.astype("datetime64[D]")
        own = every[part.rows]
        others = np.delete(every, part.rows)
        if beside := np.count_nonzero((others >= np.nanmin(own)) & (others <= np.nanmax(own))):
            yield len(own) / (len(own) + beside), "other parts have the same dates"
    if (unlabelled := cases.left_out.by_class.get(NO_LABEL)) and not roles.weight:
        yield len(cases) / (len(cases) + unlabelled), "some rows have no label"
    if plan.prevalence and not curve.lacking:
        share, wanted = curve.sample_prevalence, plan.prevalence
        if (kept := min(wanted / share, (1 - wanted) / (1 - share))) < _DOWNSAMPLED:
            yield kept, "the prevalence shows that one class was downsampled"


def dated(plan: Plan, cases: Cases) -> Plan:
    """The plan with its limits by the day or week set for the time that these rows stand for."""
    if days := days_of(cases, plan):
        plan = plan.over(days)
    for rate in plan.rates:
        rate.periods  # noqa: B018  It refuses a limit whose days are unknown.
    return plan


def days_note(cases: Cases, plan: Plan) -> str:
    """What was assumed, where the rows do not simply span their days."""
    if not plan.rates:
        return ""
    if not days_spanned(cases.times):
        return f"With no dates, the limit is for rows that span {plan.rates[0].days:,.4g} days."
    shares = {why: share for share, why in _shares(cases, plan)}
    share = number(math.prod(shares.values()), "percent")
    return (
        f"For the limit, these count as {share} of the cases in their days: {joined(shares)}."
        * bool(shares)
    )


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
    yield from filter(None, [days_note(cases, plan)])
    if not (days := days_of(cases, plan)):
        return
    share = np.mean(~np.isnat(cases.dated())) * days / (days_spanned(cases.times) or 1)
    for bound in limits:
        if bound.rate:
            by_part = _by_period(points, cases, share, bound.rate, bound.metric)
            own = [each for name, each in by_part.items() if bound.binds(name)]
            amounts = np.max(own, axis=0) if own else np.sum([*by_part.values()], axis=0)
            yield _overflow(f"“{bound.describe()}”", bound.rate, amounts)
    if rate := Rate.parse(plan.capacity):
        flagged, looked_at = (
            np.sum([*_by_period(own, cases, share, rate, metric("flagged_count")).values()], axis=0)
            for own in points.cuts
        )
        yield _overflow(f"the capacity of {rate.describe()}", rate, looked_at - flagged)


def _by_period(
    points: Points, cases: Cases, share: float, rate: Rate, measure: Metric
) -> dict[str, Floats]:
    """For each part, in each of the latest periods, scaled up from this `share` of the cases."""
    days = cases.dated().astype("datetime64[D]")
    span = np.timedelta64(MOST_PERIODS, "D")
    days = np.where(days > np.nanmax(days) - span, days, np.datetime64("NaT", "D"))
    found = {}
    for name, threshold in zip(points.curves, points.thresholds, strict=True):
        history = History(points.curves.with_rows(name), days, Plan(), rate.period)
        found[name] = (
            measure(Counts.stacked([each.at(threshold) for each in history.curves])) / share
        )
    return found


def _overflow(limit: str, rate: Rate, amounts: Floats) -> str:
    over = np.count_nonzero(amounts > rate.size * (1 + 1e-9))
    return (
        f"{capitalised(limit)} is a limit on the mean. Here it overflows in {over:,} of "
        f"{counted(len(amounts), rate.period)}, and the busiest has {number(amounts.max())}."
    )
