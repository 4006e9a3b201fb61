"""The core's functions of a curve, which here also take scores, a data frame or a path."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from thresholdlab.core.calibration import benefit, recalibration, reliability
from thresholdlab.core.comparison import folds, models, periods, segments, validation
from thresholdlab.core.curve.curve import Curve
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


def as_curve(source: Any) -> Curve:
    if isinstance(source, Curve):
        return source
    from thresholdlab.io.dataset import as_scores

    return as_scores(source).curve


def _as_curves(sources: Any) -> dict[str, Curve]:
    return {name: as_curve(source) for name, source in sources.items()}


def _taking_data(
    function: Callable[..., Result], for_several: Callable[..., Any] | None = None
) -> Callable[..., Result]:
    """The function, reading whatever is passed for a curve as one. `Curves` go to `for_several`."""
    by_type = {"Curve": as_curve, "Mapping[str, Curve]": _as_curves}
    readers = [
        (position, name, by_type[parameter.annotation])
        for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items())
        if parameter.annotation in by_type
    ]

    @wraps(function)
    def public(*args: Any, **options: Any) -> Result:
        if for_several and args and isinstance(args[0], Curves):
            return for_several(*args, **options)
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


auc_interval = _taking_data(delong.auc_interval)
best = _taking_data(exact.best, best_for_each)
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
guarantee = _taking_data(guarantees.guarantee, guarantee_each)
held_out = _taking_data(validation.held_out)
intervals = _taking_data(metric_intervals.intervals)
net_benefit = _taking_data(benefit.net_benefit)
partial_auc = _taking_data(models.partial_auc)
prevalence_sensitivity = _taking_data(sensitivity.prevalence_sensitivity)
recalibrate = _taking_data(recalibration.recalibrate)
recommend = _taking_data(stable.recommend, recommend_each)
sweep_segments = _taking_data(segment_curves.sweep_segments)
target_zones = _taking_data(two_thresholds.target_zones)
zones = _taking_data(two_thresholds.zones)
