"""The core's functions of a curve, which here also take scores, a data frame or a path."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from thresholdlab.core.calibration import recalibration, reliability, reliability as benefit
from thresholdlab.core.comparison import folds, periods, segments, validation
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.evaluation import models
from thresholdlab.core.joint import segments as segment_curves
from thresholdlab.core.joint.curves import Curves
from thresholdlab.core.joint.exact import best_for_each
from thresholdlab.core.joint.guarantee import guarantee_each
from thresholdlab.core.joint.stable import recommend_each
from thresholdlab.core.selection import (
    exact,
    guarantee as guarantees,
    sensitivity,
    stable,
    zones as two_thresholds,
)
from thresholdlab.core.uncertainty import (
    bootstrap as resampling,
    delong,
    intervals as metric_intervals,
)

Result = TypeVar("Result")


_AVERAGE = """
average : {"macro", "micro"}, optional
    Given `Curves`, from `sweep_labels` or `sweep_segments`, the result is `Points`, with
    `thresholds` in the curves' order. The goal is then the mean of their metrics, as by default
    for labels, or the metric of their summed counts, as by default for segments.
"""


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


def _as_curves(sources: Any) -> dict[str, Curve]:
    return {name: as_curve(source) for name, source in sources.items()}


def _taking_data(function: Callable[..., Result]) -> Callable[..., Result]:
    """The function, reading whatever is passed for a curve as one."""
    by_type = {"Curve": as_curve, "Mapping[str, Curve]": _as_curves}
    readers = [
        (position, name, by_type[parameter.annotation])
        for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items())
        if parameter.annotation in by_type
    ]

    @wraps(function)
    def public(*args: Any, **options: Any) -> Result:
        values = list(args)
        for position, name, read in readers:
            if position < len(values):
                values[position] = read(values[position])
            elif name in options:
                options[name] = read(options[name])
        return function(*values, **options)

    public.__module__ = __name__  # where pickle looks for it
    return public


@wraps(validation.by_split, assigned=("__doc__", "__annotations__"))
def by_split(curve: Any, split: Any, *args: Any, **options: Any) -> validation.HeldOut:
    if not isinstance(curve, Curve) or curve.column:
        from thresholdlab.io.dataset import with_all_parts

        curve, split = with_all_parts(curve, split)
    return validation.by_split(curve, split, *args, **options)


def _one_or_several(for_one: Callable[..., Any], for_several: Callable[..., Any]) -> Any:
    """A way of choosing that takes `Curves` too, and with them an `average`."""
    reading = _taking_data(for_one)

    @wraps(reading)
    def public(curve: Any, *args: Any, average: str | None = None, **options: Any) -> Any:
        if isinstance(curve, Curves):
            return for_several(curve, *args, average=average, **options)
        if average is not None:
            raise InputError(
                Option("average"), " is for several labels or segments, not one curve."
            )
        return reading(curve, *args, **options)

    signature = inspect.signature(for_one)
    average = inspect.signature(for_several).parameters["average"]
    parameters = [*signature.parameters.values(), average]
    vars(public)["__signature__"] = signature.replace(parameters=parameters)
    docstring = inspect.getdoc(for_one) or ""
    public.__doc__ = docstring.replace("\n\nReturns\n", f"{_AVERAGE}\nReturns\n")
    return public


auc_interval = _taking_data(delong.auc_interval)
best = _one_or_several(exact.best, best_for_each)
best_zones = _taking_data(two_thresholds.best_zones)
bootstrap = _taking_data(resampling.bootstrap)
by_fold = _taking_data(folds.by_fold)
by_period = _taking_data(periods.by_period)
by_segment = _taking_data(segments.by_segment)
calibration = _taking_data(reliability.calibration)
caution = _taking_data(metric_intervals.caution)
compare_curves = _taking_data(delong.compare_curves)
compare_models = _taking_data(models.compare_models)
cost_sensitivity = _taking_data(sensitivity.cost_sensitivity)
flips = _taking_data(models.flips)
guarantee = _one_or_several(guarantees.guarantee, guarantee_each)
held_out = _taking_data(validation.held_out)
intervals = _taking_data(metric_intervals.intervals)
net_benefit = _taking_data(benefit.net_benefit)
partial_auc = _taking_data(models.partial_auc)
prevalence_sensitivity = _taking_data(sensitivity.prevalence_sensitivity)
recalibrate = _taking_data(recalibration.recalibrate)
recommend = _one_or_several(stable.recommend, recommend_each)
sweep_segments = _taking_data(segment_curves.sweep_segments)
target_zones = _taking_data(two_thresholds.target_zones)
zones = _taking_data(two_thresholds.zones)
