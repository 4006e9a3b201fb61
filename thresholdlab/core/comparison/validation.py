"""A threshold tuned on some rows and scored on others: folds, a split or a second sample."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.comparison.models import point_columns
from thresholdlab.core.comparison.parts import (
    Grouping,
    Parts,
    as_plan,
    comparable,
    filled,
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
    """One fold's results."""

    name: str
    positives: int
    negatives: int
    auc: float
    point: Point | None
    """On this fold, at the threshold tuned on the others, or the one that was kept."""
    value: float
    """The goal's metric there, an amount being per 1,000 cases. Undefined with one class."""
    missed: tuple[str, ...]
    """The constraints that did not hold on this fold."""
    problem: str


@dataclass(frozen=True)
class FoldResults:
    """Results by fold. Means leave out the folds in which a value is undefined."""

    plan: Plan
    folds: tuple[Fold, ...]
    mean_auc: float
    auc_deviation: float
    mean_value: float
    pooled: Counts | None
    """The folds' counts added up, if every fold got a threshold."""
    tuned: Point | None
    """Tuned and scored on all folds, or at the threshold that was kept."""
    default: Point | None
    """At 0.5, where the scores are probabilities."""
    is_kept: bool
    """Whether the threshold was given, and so not tuned."""
    without_fold: int
    """The cases left out because their fold is blank."""

    def table(self) -> pd.DataFrame:
        """A row a fold."""
        import pandas as pd

        return pd.DataFrame(
            {"fold": fold.name, "positives": fold.positives, "negatives": fold.negatives}
            | {"auc": fold.auc, **point_columns(fold.point, self.plan), "note": fold.problem}
            for fold in self.folds
        )


def by_fold(
    curve: Curve,
    folds: Grouping,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    threshold: float | None = None,
) -> FoldResults:
    """Each fold's AUC, and its results at the threshold that was tuned on the other folds.

    Parameters
    ----------
    curve : Curve
        Of all the rows.
    folds : array-like
        Each row's fold, or what `Scores.groups` gives. There may be 2 to 200. Rows whose fold is
        blank are left out.
    optimize : str or Plan, default "f1"
        A metric, or a plan, whose costs, prevalence and way of choosing then apply too.
    require : str or list of str, optional
        Constraints such as `"recall>=0.9"`, besides any that a plan has.
    threshold : float, optional
        A threshold to keep and check, in place of tuning one.

    Returns
    -------
    FoldResults
        The folds, their means, and their counts added up as `pooled`.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> found = by_fold(sweep([0, 1, 0, 1, 0, 0], [1, 6, 3, 4, 2, 5]), list("aabbcc"))
    >>> [fold.auc for fold in found.folds], found.mean_auc
    ([1.0, 1.0, nan], 1.0)
    """
    plan = as_plan(optimize, require)
    curve = plan.apply(curve)
    parts = Parts(curve, folds, "folds")
    names = np.array(parts.names)
    is_fold = np.isin(names, filled(parts.names))
    if is_fold.sum() < 2:
        raise InputError("Apart from blank cells, there are fewer than two folds to compare.")
    volume, found = curve.at(None).total, []
    whole = curve if is_fold.all() else parts.sample(is_fold)
    for name, part in compress(zip(parts.names, parts.shares(), strict=True), is_fold):
        if threshold is None:
            pick, problem = tune(parts.sample(is_fold & (names != name)), plan, volume)
            point = pick and part.at(pick.threshold)
        else:
            point, problem = part.at(threshold), ""
        value = comparable(plan.goal.metric, point)
        if absent := lacking(part):
            value, problem = math.nan, f"It has {absent}, so it is left out of the means."
        broken = tuple(missed(plan.goal, point, volume)) if point else ()
        sizes = part.positives.size, part.negatives.size
        found.append(Fold(name, *sizes, part.auc, point, value, broken, problem))
    aucs = [fold.auc for fold in found if not math.isnan(fold.auc)]
    values = [fold.value for fold in found if not math.isnan(fold.value)]
    return FoldResults(
        plan=plan,
        folds=tuple(found),
        mean_auc=statistics.fmean(aucs) if aucs else math.nan,
        auc_deviation=statistics.stdev(aucs) if len(aucs) > 1 else math.nan,
        mean_value=statistics.fmean(values) if values else math.nan,
        pooled=_added([fold.point for fold in found], curve.prior),
        tuned=tune(whole, plan, volume)[0] if threshold is None else whole.at(threshold),
        default=whole.at(0.5) if whole.is_probability else None,
        is_kept=threshold is not None,
        without_fold=_cases(curve) - _cases(whole),
    )


def _cases(curve: Curve) -> int:
    return curve.positives.size + curve.negatives.size


def _added(points: Sequence[Point | None], prior: float) -> Counts | None:
    if any(point is None for point in points):
        return None
    tp, fp, fn, tn, cost = (sum(getattr(p, name) for p in points) for name in (*CELLS, "cost"))
    return Counts(tp, fp, fn, tn, cost, prior)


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
    keys = [plan.optimize, *bounded, "precision", "recall", "fpr", "flagged"]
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
