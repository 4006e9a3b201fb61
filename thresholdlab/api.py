"""The core's functions of a curve, which here also take arrays, scores, a frame or a path."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.calibration import recalibration, reliability
from thresholdlab.core.curve import segments
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.labels import takes_arrays
from thresholdlab.core.curve.metrics import MetricName, Point
from thresholdlab.core.curve.parts import Curves, Points
from thresholdlab.core.curve.segments import Grouping, Partition
from thresholdlab.core.errors import InputError, Message, Option
from thresholdlab.core.evaluation import models, subsets
from thresholdlab.core.evaluation.models import Flips, ModelComparison
from thresholdlab.core.evaluation.periods import (
    History,
    PeriodResults,
    days_spanned,
    follow,
    retuned_thresholds,
    with_retuning,
)
from thresholdlab.core.evaluation.subsets import HeldOut, as_plan, tuned_and_reported
from thresholdlab.core.selection import (
    exact,
    sensitivity,
    zones as two_thresholds,
)
from thresholdlab.core.selection.goals import Requirements
from thresholdlab.core.selection.parts import choose_each
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import quoted
from thresholdlab.core.uncertainty import bootstrap as resampling, delong, intervals as limits
from thresholdlab.core.uncertainty.delong import AucComparison

Result = TypeVar("Result")


def as_curve(source: Any) -> Curve:
    if isinstance(source, Curve):
        return source
    if isinstance(source, Curves):
        raise InputError(
            f"This takes one curve, not a curve for each {source.noun}. Pick one by its name, as "
            f"in curves[{next(iter(source))!r}]."
        )
    from thresholdlab.io.dataset import as_scores

    return as_scores(source).curve


def _of_data(function: Callable[..., Result]) -> Callable[..., Result]:
    """A function of one curve, for any data that gives one."""

    @takes_arrays
    @wraps(function)
    def public(curve: Any, *args: Any, **options: Any) -> Result:
        return function(as_curve(curve), *args, **options)

    public.__module__ = __name__  # where pickle looks for it
    return public


auc_interval = _of_data(delong.auc_interval)
best_zones = _of_data(two_thresholds.best_zones)
bootstrap = _of_data(resampling.bootstrap)
by_fold = _of_data(subsets.by_fold)
by_segment = _of_data(subsets.by_segment)
calibration = _of_data(reliability.calibration)
caution = _of_data(limits.caution)
cost_sensitivity = _of_data(sensitivity.cost_sensitivity)
intervals = _of_data(limits.intervals)
net_benefit = _of_data(reliability.net_benefit)
partial_auc = _of_data(models.partial_auc)
prevalence_sensitivity = _of_data(sensitivity.prevalence_sensitivity)
recalibrate = _of_data(recalibration.recalibrate)
sweep_segments = _of_data(segments.sweep_segments)
target_zones = _of_data(two_thresholds.target_zones)
zones = _of_data(two_thresholds.zones)


@takes_arrays
def best(
    curve: Any,
    optimize: MetricName = "f1",
    *,
    require: Requirements = (),
    average: str | None = None,
) -> Any:
    """Find the threshold with the best value of a metric, of those that meet the constraints.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores. Here as elsewhere, `y_true, y_score` can take its place.
    optimize : str or function, default "f1"
        A metric, such as "youden", "f2" or "cost", or a function of tp, fp, fn and tn to maximise.
    require : str or list of str, optional
        Constraints, such as "recall>=0.9" or "fpr<=1%".
    average : {"macro", "micro"}, optional
        Given `Curves`, from `sweep_labels` or `sweep_segments`, the result is `Points`, with
        `thresholds` in the curves' order. The goal is then the mean of their metrics, as by default
        for labels, or the metric of their summed counts, as by default for segments.

    Returns
    -------
    Point
        Of equally good thresholds, one that no other beats in both catches and false alarms, and
        of those the one that flags fewest. The tie is in `tied_until`.

    Raises
    ------
    GoalNotMetError
        If no threshold meets the constraints. Its `nearest` comes closest.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> best(sweep([1, 1, 0], [0.2, 0.6, 0.9]), "f1", require=["recall>=0.9"]).threshold
    0.2
    """
    if require or average is not None or isinstance(curve, Curves):
        return _chosen(curve, optimize=optimize, require=require, average=average)
    return exact.best(as_curve(curve), optimize)  # On few rows, making a plan would take as long.


@takes_arrays
def recommend(
    curve: Any,
    optimize: MetricName = "f1",
    *,
    require: Requirements = (),
    average: str | None = None,
) -> Any:
    """Find the threshold expected to do best on new rows, of those that meet the constraints here.

    It is the optimum once the probability of a positive is smoothed along the ranks, so it follows
    less noise than `best`, which it approaches as the sample grows.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores. Here as elsewhere, `y_true, y_score` can take its place.
    optimize : str or function, default "f1"
        A metric, such as "youden", "f2" or "cost", or a function of tp, fp, fn and tn to maximise.
    require : str or list of str, optional
        Constraints, such as "recall>=0.9" or "fpr<=1%".
    average : {"macro", "micro"}, optional
        Given `Curves`, from `sweep_labels` or `sweep_segments`, the result is `Points`, with
        `thresholds` in the curves' order. The goal is then the mean of their metrics, as by default
        for labels, or the metric of their summed counts, as by default for segments.

    Returns
    -------
    Point
        The threshold, with its real counts on these rows.

    Raises
    ------
    GoalNotMetError
        If no threshold meets the constraints.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 0, 1, 0, 0, 1, 0, 0, 1, 1, 0, 1, 1], range(14))
    >>> best(curve, "f1").threshold, recommend(curve, "f1").threshold
    (9.0, 6.0)
    """
    return _chosen(curve, optimize=optimize, require=require, average=average, method="stable")


@takes_arrays
def guarantee(
    curve: Any,
    require: Requirements,
    *,
    confidence: float = 0.95,
    optimize: MetricName | None = None,
    average: str | None = None,
) -> Any:
    """Find a threshold at which the bounds hold on new data like this, with a stated confidence.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    require : str or list of str
        Minimums for recall, precision, specificity or npv, or maximums for fpr, fnr, fdr or
        flagged.
    confidence : float, default 0.95
        The least probability, over samples like this one, that all the bounds hold.
    optimize : str, optional
        The metric that chooses among the thresholds that pass. By default the one that catches
        most wins or, for bounds on recall or NPV alone, the one with the fewest false alarms.
    average : {"macro", "micro"}, optional
        Given `Curves`, from `sweep_labels` or `sweep_segments`, the result is `Points`, with
        `thresholds` in the curves' order. The goal is then the mean of their metrics, as by default
        for labels, or the metric of their summed counts, as by default for segments.

    Returns
    -------
    Point
        The threshold, with the guarantee as a sentence in `notes`. With groups it is approximate.

    Raises
    ------
    GoalNotMetError
        If no threshold passes. It says how many more labels or subjects would do, if any would.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0] * 500 + [1] * 50, range(550))
    >>> guarantee(curve, "fpr<=0.01")
    Point(threshold=499, tp=50, fp=1, fn=0, tn=499, precision=0.980, recall=1.000, f1=0.990)
    """
    return _chosen(
        curve, optimize=optimize, require=require, average=average, confidence=confidence or 0
    )


def _chosen(source: Any, **goal: Any) -> Point | Points:
    plan = Plan(**goal)
    if isinstance(source, Curves):
        return choose_each(source, plan)
    return plan.choose(as_curve(source)).flag


def compare_curves(
    a: Any, b: Any, *, confidence: float = 0.95, method: str = "welch"
) -> AucComparison:
    """Test whether two curves of the same rows differ in AUC, by DeLong's paired test.

    Parameters
    ----------
    a, b : Curve
        Two models, swept with the same labels and weights.
    confidence : float, default 0.95
        The level of the interval for the difference.
    method : {"welch", "delong"}, default "welch"
        As in `compare_auc`.

    Returns
    -------
    AucComparison
        Both AUCs, their `difference`, its `interval` and the two-sided `p_value` that goes with it.
        The test is NaN with fewer than two cases of a class.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> y = [0, 0, 0, 1, 0, 1, 1, 1]
    >>> compare_curves(sweep(y, range(8)), sweep(y, [3, 1, 6, 2, 5, 4, 0, 7])).difference
    0.5
    """
    return delong.compare_curves(as_curve(a), as_curve(b), confidence=confidence, method=method)


def compare_models(
    curves: Mapping[str, Any],
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    max_fpr: float = 0.1,
) -> ModelComparison:
    """Rank models of the same rows by a goal, each at its own best threshold.

    Parameters
    ----------
    curves : dict of str to Curve
        Up to 12 models by name, swept from the same labels in the same order. Each has its own
        direction, as given to `sweep`.
    optimize : str or Plan, default "f1"
        A metric, or a plan, whose costs, prevalence and way of choosing then apply too.
    require : str or list of str, optional
        Constraints such as `"recall>=0.9"`, besides any that a plan has.
    max_fpr : float, default 0.1
        Where the partial AUC ends.

    Returns
    -------
    ModelComparison
        `standings` has each model's results, and `duel()` gives the paired comparison of two.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> y = [0, 0, 0, 1, 0, 1, 1, 1]
    >>> old, new = sweep(y, [3, 1, 6, 2, 5, 4, 0, 7]), sweep(y, range(8))
    >>> found = compare_models({"old": old, "new": new})
    >>> list(found.standings), found.duel().is_clear
    (['new', 'old'], False)
    """
    if not isinstance(curves, Mapping):
        raise InputError('Give the models by name, as in {"old": curve, "new": other}.')
    read = {name: as_curve(source) for name, source in curves.items()}
    return models.compare_models(read, optimize, require=require, max_fpr=max_fpr)


def flips(a: Any, threshold_a: float | None, b: Any, threshold_b: float | None) -> Flips:
    """The rows that two rules decide differently: two models, or one at two thresholds.

    Parameters
    ----------
    a, b : Curve
        Of the same rows and labels. They may be the same curve.
    threshold_a, threshold_b : float or None
        Each one's threshold. None flags nothing.

    Returns
    -------
    Flips
        The rows' positions, and what is gained and lost on going from `a` to `b`.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> changed = flips(curve, 0.5, curve, 0.3)
    >>> changed.rows.tolist(), changed.newly_caught, changed.new_false_alarms
    ([1, 2], 1.0, 1.0)
    """
    return models.flips(as_curve(a), threshold_a, as_curve(b), threshold_b)


def held_out(
    tuning: Any,
    reporting: Any,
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
    named = {"tuning": as_curve(tuning), "held out": as_curve(reporting)}
    return tuned_and_reported(named, as_plan(optimize, require), volume, threshold)


@takes_arrays
def by_split(
    curve: Any,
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
        By default as `read_scores` takes them: the validation part, and the test part. Rows that
        the model was trained on are tuned on only if they are named.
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
    >>> by_split(curve, ["valid", "valid", "test", "test", "test"]).reported["recall"]
    0.5
    """
    from thresholdlab.io.dataset import with_all_parts
    from thresholdlab.io.roles import Roles
    from thresholdlab.io.split import choose_parts, stages_of

    if not isinstance(curve, Curve) or curve.column:
        curve, split = with_all_parts(curve, split)
    plan = as_plan(optimize, require)
    rows = Partition(plan.apply(curve), split, "parts")
    stated = Roles(tune_on=tune_on, report_on=report_on)
    chosen = choose_parts("split", stages_of("split", rows.names), stated)
    named = {name: rows.sample(np.array(rows.names) == name) for name in chosen if name}
    found = tuned_and_reported(named, plan, rows.curve.at(None).total, threshold)
    if len(named) > 1:
        return found
    how = ", unless the model's training rows are tuned on, with ", Option("tune_on"), "."
    return replace(found, problem=Message(f"No part is left beside {quoted(chosen[0])}", *how))


@takes_arrays
def by_period(
    curve: Any,
    times: ArrayLike,
    threshold: float | None,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    every: str | None = None,
    tuned_until: Any = None,
    volume: float | None = None,
    retune: bool = True,
) -> PeriodResults:
    """A threshold's results in each period, when it stopped holding, and what moved.

    Parameters
    ----------
    curve : Curve
        Of all the rows.
    times : array-like
        Each row's date or time, or ISO 8601 text. Rows without one are left out and counted.
    threshold : float or None
        The threshold to follow. None flags nothing.
    optimize : str or Plan, default "f1"
        A metric, or a plan, whose costs, prevalence and way of choosing then apply too.
    require : str or list of str, optional
        Constraints such as `"recall>=0.9"`, besides any that a plan has.
    every : {"day", "week", "month", "quarter", "year"}, optional
        By default, what suits the span of the dates. There may be 2 to 400 periods.
    tuned_until : date or str, optional
        The last day that the threshold was tuned on. Tuning again starts after it.
    volume : float, optional
        The number of cases that a limit on an amount is for. By default, all of these.
    retune : bool, default True
        Whether to try tuning again before each period, on the past only.

    Returns
    -------
    PeriodResults
        The `periods`, the period that it `stopped_in`, what `moved`, and the `retuning`.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 1] * 150, [0.1, 0.9] * 100 + [0.1, 0.3] * 50)
    >>> times = ["2025-01-15"] * 100 + ["2025-02-15"] * 100 + ["2025-03-15"] * 100
    >>> found = by_period(curve, times, 0.5, require="recall>=0.9", every="month")
    >>> found.stopped_in.name, [change.subject for change in found.moved]
    ('2025-03', ['recall'])
    """
    from thresholdlab.io.layouts.dates import as_times, end_of

    curve, plan = as_curve(curve), as_plan(optimize, require)
    last = None if tuned_until is None else end_of(str(tuned_until))
    times = as_times(times)
    if days := days_spanned(times):
        plan = plan.over(days * volume / curve.at(None).total if volume else days)
    history = History(curve, times, plan, every, volume=volume, tuned_until=last)
    found = follow(history, curve.at(threshold).threshold)
    return with_retuning(found, history, retuned_thresholds(history)) if retune else found
