"""The bootstrap of a choice of threshold, with out-of-bag estimates of how it does on new rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import overload

import numpy as np

from thresholdlab.core.arrays import Floats, as_seed
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import STANDARD_KEYS, Counts, Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.exact import best
from thresholdlab.core.selection.goals import Goal, GoalNotMetError, Requirements
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval, intervals
from thresholdlab.core.uncertainty.resampling import (
    BinnedCurve,
    ClassTotals,
    Resamples,
    as_counts,
    bin_curve,
    draw_batches,
    furthest_picks,
)
from thresholdlab.core.uncertainty.sizes import tail_of

Select = Callable[[Curve], Point]
Progress = Callable[[float], None]

MOST_RESAMPLES = 100_000
# Stacked out-of-bag totals run by class, by field of `ClassTotals`, and then by resample.
_BY_RESAMPLE = 2


@dataclass(frozen=True, eq=False)
class AucBootstrap:
    """What `bootstrap` returns without a goal."""

    auc: Interval
    """The percentile interval of the AUC, widened to hold `auc_interval`'s."""


@dataclass(frozen=True, eq=False)
class Bootstrap(AucBootstrap):
    """How a way of choosing the threshold fares over the resamples."""

    point: Point
    """The pick on these rows."""
    threshold: Interval
    """Where the best threshold lies, or with `select`, where its picks fall. Infinite is an end
    that flags nothing."""
    value: Interval
    """Where the goal's metric lies on new rows, allowing for the optimism of the search."""
    on_these_rows: float
    """The goal's metric at `point`, which is optimistic."""
    expected: float
    """The goal's metric on rows that had no part in the pick, at the same volume."""
    expected_metrics: dict[str, float] = field(repr=False)
    """Likewise for every standard metric, by key."""
    thresholds: Floats = field(repr=False)
    """The pick of each resample in which the goal could be met."""
    reached: float
    """The share of resamples in which the goal could be met."""
    held: float
    """The share of picks whose constraints also held on the rows left out."""


@overload
def bootstrap(
    curve: Curve,
    optimize: str = ...,
    *,
    require: Requirements = ...,
    n_resamples: int = ...,
    seed: int = ...,
    confidence: float = ...,
    select: Select | None = ...,
    progress: Progress | None = ...,
) -> Bootstrap: ...
@overload
def bootstrap(
    curve: Curve,
    optimize: None,
    *,
    n_resamples: int = ...,
    seed: int = ...,
    confidence: float = ...,
    progress: Progress | None = ...,
) -> AucBootstrap: ...
def bootstrap(
    curve: Curve,
    optimize: str | None = "f1",
    *,
    require: Requirements = (),
    n_resamples: int = 1000,
    seed: int = 0,
    confidence: float = 0.95,
    select: Select | None = None,
    progress: Progress | None = None,
) -> AucBootstrap:
    """Pick the threshold again on each resample, and score it on the rows left out.

    This is Efron's (1979) bootstrap with out-of-bag estimates, which are free of the optimism of
    tuning and scoring on the same rows. If the curve has groups, they are drawn and left out whole.

    Parameters
    ----------
    curve : Curve
        The scores, with any costs and prevalence.
    optimize : str or None, default "f1"
        The metric to optimise. With None, only the AUC is resampled.
    require : str or list of str, optional
        Constraints, such as ``"recall>=0.9"``.
    n_resamples : int, default 1000
        How many resamples to draw, at most 100,000.
    seed : int, default 0
        The same seed gives the same result.
    confidence : float, default 0.95
        The level of the intervals.
    select : callable, optional
        Takes a curve and returns a `Point`. It replaces the exact optimum as the way of choosing.
    progress : callable, optional
        Is called with the share done, and may raise to cancel.

    Returns
    -------
    Bootstrap
        The pick, its `expected` value on new rows, and intervals for the `threshold`, its `value`
        and the `auc`. With ``optimize=None`` it is an `AucBootstrap`, which has only `auc`.

    Raises
    ------
    GoalNotMetError
        If no threshold meets the constraints on the rows as they are.

    Examples
    --------
    >>> import numpy as np
    >>> from thresholdlab import sweep
    >>> noise = np.random.default_rng(1).random(200)
    >>> found = bootstrap(sweep([0, 1] * 100, noise), "youden")
    >>> found.expected < found.on_these_rows
    True
    """
    _check(curve, n_resamples, seed)
    tail = tail_of(confidence)
    if optimize is None and (require or select):
        raise InputError("To repeat a choice of threshold, name a metric to optimize.")
    goal = point = None
    if optimize is not None:
        goal = Goal.parse(optimize, require)
        point = select(curve) if select else best(curve, optimize, require=goal.constraints)
    binned = bin_curve(curve, None if point is None else curve.oriented(point.threshold))

    aucs: list[float] = []
    keys, values, totals = [], [], []
    for draws in draw_batches(binned, n_resamples, seed, one_by_one=select is not None):
        in_bag = Resamples(binned, draws.in_bag)
        aucs += in_bag.auc().tolist()
        if goal:
            picks = _selected(in_bag, select) if select else in_bag.keys(in_bag.best(goal))
            candidates, is_reached = binned.candidates(picks), ~np.isnan(picks)
            out_of_bag = Resamples(binned, draws.out_of_bag).totals(candidates, with_cost=True)
            keys.append(picks[is_reached])
            values.append(in_bag.values(goal, candidates)[is_reached])
            totals.append(np.compress(is_reached, out_of_bag, axis=_BY_RESAMPLE))
        if progress:
            progress(len(aucs) / n_resamples)

    auc = _auc_interval(binned, np.array(aucs), confidence)
    if goal is None or point is None:
        return AucBootstrap(auc)
    left_out = np.concatenate(totals, axis=_BY_RESAMPLE)
    each_alone, pooled = (
        as_counts(binned, list(map(ClassTotals._make, classes)), point.positives / point.total)
        for classes in (left_out, left_out.sum(axis=_BY_RESAMPLE))
    )
    key, thresholds = goal.metric.key, curve.oriented(np.concatenate(keys))
    names = (*STANDARD_KEYS, key, *(each.metric.key for each in goal.constraints))
    names += curve.words.keys
    expected = {name: pooled[name].item() for name in names}
    fixed = intervals(curve, point.threshold, key, confidence=confidence)[key]
    where = _percentiles(thresholds, tail).including(point.threshold)
    return Bootstrap(
        auc=auc,
        point=point,
        threshold=where if select else _best_threshold_interval(binned, goal, where, confidence),
        value=_value_interval(goal, np.concatenate(values), expected[key], fixed, tail),
        on_these_rows=point[key],
        expected=expected[key],
        expected_metrics=expected,
        thresholds=thresholds,
        reached=len(thresholds) / n_resamples,
        held=_held(goal, each_alone),
    )


def _check(curve: Curve, n_resamples: int, seed: int) -> None:
    if not (isinstance(n_resamples, Integral) and 1 <= n_resamples <= MOST_RESAMPLES):
        raise InputError(
            f"n_resamples must be a whole number from 1 to {MOST_RESAMPLES:,}, "
            f"but it is {n_resamples!r}."
        )
    as_seed(seed)
    if not (curve.positives.size and curve.negatives.size):
        raise InputError("There is only one class. Resampling needs rows of both.")


def _selected(batch: Resamples, select: Select) -> Floats:
    """The key that `select` picks on a batch of one, or NaN where it finds none."""
    curve = batch.curve(0)
    try:
        return np.array([curve.oriented(select(curve).threshold)])
    except GoalNotMetError:
        return np.array([np.nan])


def _percentiles(values: Floats, tail: float) -> Interval:
    """Two of the values themselves, as nothing lies between a number and infinity."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return UNDEFINED
    outside = max(0, math.floor(tail * (len(ordered) + 1)) - 1)
    return Interval(float(ordered[outside]), float(ordered[-1 - outside]))


def _best_threshold_interval(
    binned: BinnedCurve, goal: Goal, picks: Interval, confidence: float
) -> Interval:
    """The picks' interval, widened to where the best threshold may be though no resample says."""
    curve, keys = binned.curve, furthest_picks(binned, goal, confidence)
    if not goal.metric.peaks_at_positives:
        # Such a goal may be level between two positives, and the picks are at the upper one.
        lowest = min(curve.oriented(picks.low), curve.oriented(picks.high))
        below = curve.positives.keys[: curve.positives.keys.searchsorted(lowest)]
        keys = np.append(keys, below[-1:])
    return picks.including(*curve.thresholds(keys))


def _auc_interval(binned: BinnedCurve, aucs: Floats, confidence: float) -> Interval:
    curve = binned.curve
    if curve.ranking.fewest_subjects < 2:
        return UNDEFINED
    lost_in_bins = curve.auc - Resamples.original(binned).auc().item()
    found = _percentiles((aucs + lost_in_bins).clip(0, 1), tail_of(confidence))
    # Hard cases that the sample lacks are in no resample either.
    formula = auc_interval(curve, confidence=confidence)
    return found.including(formula.low, formula.high)


def _value_interval(
    goal: Goal, values: Floats, expected: float, fixed: Interval, tail: float
) -> Interval:
    """The fixed threshold's interval, stretched to the resamples' spread around `expected`."""
    if np.isnan(values).all():
        return fixed
    spread = _percentiles(values - np.nanmean(values) + expected, tail)
    return fixed.including(*np.clip([spread.low, spread.high], *goal.metric.bounds))


def _held(goal: Goal, counts: Counts) -> float:
    """Resamples whose left-out rows cannot judge the constraints have no say."""
    shortfall = goal.shortfall(counts)
    judged = np.count_nonzero(~np.isnan(shortfall))
    return float(np.count_nonzero(shortfall == 0) / judged) if judged else math.nan
