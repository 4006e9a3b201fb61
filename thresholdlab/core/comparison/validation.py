"""A threshold tuned on some rows and scored on others: folds, a split or a second sample."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.comparison.models import point_columns
from thresholdlab.core.comparison.parts import (
    Grouping,
    Parts,
    as_plan,
    comparable,
    lacking,
    missed,
    tune,
)
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, Counts
from thresholdlab.core.curve.point import Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import Requirements
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import Interval, intervals

if TYPE_CHECKING:
    import pandas as pd

# The names that parts of a split go by, likeliest first.
_TO_REPORT_ON = ("test.*|hold.?out|held.?out", "val.*|dev|eval.*")
_TO_TUNE_ON = ("val.*|dev|tun.*|cal.*", "train.*")


@dataclass(frozen=True)
class Fold:
    name: str
    positives: int
    negatives: int
    auc: float
    point: Point | None
    """On this fold, at the threshold tuned on the others."""
    value: float
    """The goal's metric there, an amount being per 1,000 cases. Undefined with one class."""
    missed: tuple[str, ...]
    """The constraints that did not hold on this fold."""
    problem: str


@dataclass(frozen=True)
class FoldResults:
    """Means leave out the folds in which a value is undefined."""

    plan: Plan
    folds: tuple[Fold, ...]
    mean_auc: float
    auc_deviation: float
    mean_value: float
    pooled: Counts | None
    """The folds' counts added up, if every fold got a threshold."""
    tuned: Point | None
    """Tuned and scored on all rows."""
    default: Point | None
    """At 0.5, where the scores are probabilities."""

    def table(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(
            {"fold": fold.name, "positives": fold.positives, "negatives": fold.negatives}
            | {"auc": fold.auc, **point_columns(fold.point, self.plan), "note": fold.problem}
            for fold in self.folds
        )


def by_fold(
    curve: Curve, folds: Grouping, optimize: str | Plan = "f1", *, require: Requirements = ()
) -> FoldResults:
    """Each fold's AUC, and its results at the threshold that was tuned on the other folds.

    >>> from thresholdlab import sweep
    >>> found = by_fold(sweep([0, 1, 0, 1, 0, 0], [1, 6, 3, 4, 2, 5]), list("aabbcc"))
    >>> [fold.auc for fold in found.folds], found.mean_auc
    ([1.0, 1.0, nan], 1.0)
    """
    plan, parts = as_plan(optimize, require), Parts(curve, folds, "folds")
    volume, found = curve.at(None).total, []
    for index, (name, part) in enumerate(zip(parts.names, parts.shares(), strict=True)):
        pick, problem = tune(parts.sample(np.arange(len(parts.names)) != index), plan, volume)
        point = pick and part.at(pick.threshold)
        value = comparable(plan.goal.metric, point)
        if absent := lacking(part):
            value, problem = math.nan, f"It has {absent}, so it is left out of the means."
        broken = missed(plan.goal, point, volume) if point else ()
        sizes = part.positives.size, part.negatives.size
        found.append(Fold(name, *sizes, part.auc, point, value, broken, problem))
    aucs, values = (
        [value for fold in found if not math.isnan(value := getattr(fold, name))]
        for name in ("auc", "value")
    )
    return FoldResults(
        plan=plan,
        folds=tuple(found),
        mean_auc=statistics.fmean(aucs) if aucs else math.nan,
        auc_deviation=statistics.stdev(aucs) if len(aucs) > 1 else math.nan,
        mean_value=statistics.fmean(values) if values else math.nan,
        pooled=_added([fold.point for fold in found], curve.prior),
        tuned=tune(curve, plan)[0],
        default=curve.at(0.5) if curve.is_probability else None,
    )


def _added(points: Sequence[Point | None], prior: float) -> Counts | None:
    if any(point is None for point in points):
        return None
    tp, fp, fn, tn, cost = (sum(getattr(p, name) for p in points) for name in (*CELLS, "cost"))
    return Counts(tp, fp, fn, tn, cost, prior)


@dataclass(frozen=True)
class HeldOut:
    plan: Plan
    tuned: Point | None
    """On the rows that it was tuned on."""
    reported: Point | None
    """The same threshold on the rows held out."""
    intervals: dict[str, Interval]
    """At 95%, on the rows held out."""
    missed: tuple[str, ...]
    """The constraints that did not hold there."""
    tuned_auc: float
    reported_auc: float
    auc_interval: Interval
    problem: str


def held_out(
    tuning: Curve,
    reporting: Curve,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    volume: float | None = None,
) -> HeldOut:
    """Tune a threshold on one curve and report it on another.

    A limit on an amount is for `volume` cases, by default as many as were tuned on.

    >>> from thresholdlab import sweep
    >>> found = held_out(sweep([0, 1], [0.2, 0.6]), sweep([0, 1, 1], [0.1, 0.5, 0.9]))
    >>> found.tuned["recall"], found.reported["recall"]
    (1.0, 0.5)
    """
    if tuning.lower_is_positive != reporting.lower_is_positive:
        raise InputError("The two sets of scores run in opposite directions.")
    if absent := lacking(reporting):
        raise InputError(f"The rows to report on have {absent}. Choose others.")
    plan, volume = as_plan(optimize, require), volume or tuning.at(None).total
    pick, problem = tune(tuning, plan, volume)
    aucs = tuning.auc, reporting.auc, auc_interval(reporting)
    if pick is None:
        return HeldOut(plan, None, None, {}, (), *aucs, problem)
    point = reporting.at(pick.threshold)
    bounded = (each.metric.key for each in plan.goal.constraints)
    ranges = intervals(
        reporting,
        pick.threshold,
        [plan.optimize, *bounded, "precision", "recall", "fpr", "flagged"],
    )
    broken = missed(plan.goal, point, volume)
    return HeldOut(plan, pick, point, ranges, broken, *aucs, "")


def by_split(
    curve: Curve,
    split: Grouping,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    tune_on: str | None = None,
    report_on: str | None = None,
) -> HeldOut:
    """`held_out` for two parts of one curve. They are told by their names unless given."""
    parts = Parts(curve, split, "parts")
    chosen = split_roles(parts.names, tune_on, report_on)
    tuning, reporting = (parts.sample(np.array(parts.names) == name) for name in chosen)
    return held_out(tuning, reporting, optimize, require=require, volume=curve.at(None).total)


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
