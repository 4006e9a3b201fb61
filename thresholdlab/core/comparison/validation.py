"""A threshold tuned on some rows and scored on others: a split or a second sample."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from thresholdlab.core.comparison.parts import (
    Grouping,
    Parts,
    as_plan,
    filled,
    lacking,
    missed,
    tune,
)
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.abstaining import usual_rates
from thresholdlab.core.selection.goals import Requirements
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import Interval, intervals

# The names that parts of a split go by, likeliest first.
_TO_REPORT_ON = ("test.*|hold.?out|held.?out", "val.*|dev|eval.*")
_TO_TUNE_ON = ("val.*|dev|tun.*|cal.*", "train.*")


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    """A threshold on the rows that it was tuned on, and on rows held out."""

    plan: Plan
    tuned: Point | None = None
    """On the rows that it was tuned on."""
    reported: Point | None = None
    """The same threshold on the rows held out."""
    intervals: dict[str, Interval] = field(default_factory=dict)
    """At 95%, on the rows held out."""
    missed: tuple[str, ...] = ()
    """The constraints that did not hold there."""
    tuned_auc: float
    reported_auc: float
    auc_interval: Interval
    problem: str
    """Why there is no threshold."""
    is_kept: bool = False
    """Whether the threshold was given, and so not tuned."""


def held_out(
    tuning: Curve,
    reporting: Curve,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    volume: float | None = None,
    threshold: float | None = None,
) -> HeldOut:
    """Tune a threshold on one curve and report it on another.

    Parameters
    ----------
    tuning, reporting : Curve
        The same model's scores on two sets of rows.
    optimize : str or Plan, default "f1"
        A metric, or a plan, whose costs, prevalence and way of choosing then apply too.
    require : str or list of str, optional
        Constraints such as `"recall>=0.9"`, besides any that a plan has.
    volume : float, optional
        The number of cases that a limit on an amount is for. By default, as many as were tuned on.
    threshold : float, optional
        A threshold to keep and check, in place of tuning one.

    Returns
    -------
    HeldOut
        The threshold's results on both, with intervals on the rows held out.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> found = held_out(sweep([0, 1], [0.2, 0.6]), sweep([0, 1, 1], [0.1, 0.5, 0.9]))
    >>> found.tuned["recall"], found.reported["recall"]
    (1.0, 0.5)
    """
    if tuning.lower_is_positive != reporting.lower_is_positive:
        raise InputError("The two sets of scores run in opposite directions.")
    if absent := lacking(reporting):
        raise InputError(f"The rows to report on have {absent}. Choose others.")
    plan = as_plan(optimize, require)
    tuning, reporting = plan.apply(tuning), plan.apply(reporting)
    volume = volume or tuning.at(None).total
    pick, problem = tune(tuning, plan, volume) if threshold is None else (tuning.at(threshold), "")
    found = HeldOut(
        plan=plan,
        tuned_auc=tuning.auc,
        reported_auc=reporting.auc,
        auc_interval=auc_interval(reporting),
        problem=problem,
        is_kept=threshold is not None,
    )
    if pick is None:
        return found
    bounded = (each.metric.key for each in plan.goal.constraints)
    keys = [
        plan.optimize,
        *bounded,
        *usual_rates(reporting, "precision", "recall", "fpr", "flagged"),
    ]
    at = pick.threshold if threshold is None else threshold
    point, ranges = reporting.at(at), intervals(reporting, at, keys)
    broken = tuple(missed(plan.goal, point, volume))
    return replace(found, tuned=pick, reported=point, intervals=ranges, missed=broken)


def by_split(
    curve: Curve,
    split: Grouping,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    tune_on: str | None = None,
    report_on: str | None = None,
    threshold: float | None = None,
) -> HeldOut:
    """Tune a threshold on one part of a curve's rows and report it on another.

    Parameters
    ----------
    curve : Curve
        Of all the rows.
    split : array-like
        Each row's part, or what `Scores.groups` gives.
    optimize : str or Plan, default "f1"
        A metric, or a plan, whose costs, prevalence and way of choosing then apply too.
    require : str or list of str, optional
        Constraints such as `"recall>=0.9"`, besides any that a plan has.
    tune_on, report_on : str, optional
        By default the validation part (or else the training part), and the test part.
    threshold : float, optional
        A threshold to keep and check, in place of tuning one.

    Returns
    -------
    HeldOut
        The threshold's results on both parts, with intervals on the second.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 1, 0, 1, 1], [0.2, 0.6, 0.1, 0.5, 0.9])
    >>> by_split(curve, ["train", "train", "test", "test", "test"]).reported["recall"]
    0.5
    """
    plan = as_plan(optimize, require)
    curve = plan.apply(curve)
    parts = Parts(curve, split, "parts")
    chosen = split_roles(parts.names, tune_on, report_on)
    tuning, reporting = (parts.sample(np.array(parts.names) == name) for name in chosen)
    return held_out(tuning, reporting, plan, volume=curve.at(None).total, threshold=threshold)


def split_roles(
    names: Sequence[str], tune_on: str | None = None, report_on: str | None = None
) -> tuple[str, str]:
    """The part to tune on and the part to report on. Failing known names, the first and last.

    >>> split_roles(["test", "train"]), split_roles(["test", "train", "valid"])
    (('train', 'test'), ('valid', 'test'))
    """
    tune_on, report_on = (None if name is None else str(name) for name in (tune_on, report_on))
    if unknown := {tune_on, report_on} - {None, *names}:
        raise InputError(f"The split has no part {unknown.pop()!r}. It has {list(names)[:10]}.")
    named = filled(names)
    names = [name for name in names if name in (*named, tune_on, report_on)]
    if len(names) < 2 or (tune_on is not None and tune_on == report_on):
        raise InputError("Tune on one part of the split and report on another.")

    def likeliest(patterns: Sequence[str], free: Sequence[str]) -> str:
        known = (name for each in patterns for name in free if re.fullmatch(each, name, re.I))
        return next(known, free[0])

    if report_on is None:
        free = [name for name in reversed(names) if name != tune_on]
        report_on = likeliest([*_TO_REPORT_ON, "(?!train).*"], free)
    if tune_on is None:
        tune_on = likeliest(_TO_TUNE_ON, [name for name in names if name != report_on])
    return tune_on, report_on
