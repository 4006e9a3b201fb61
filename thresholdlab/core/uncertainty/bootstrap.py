"""The bootstrap of a choice of threshold, with out-of-bag estimates of how it does on new rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, as_seed
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import STANDARD_KEYS, Counts, Point
from thresholdlab.core.curve.tally import ClassTotals
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.exact import best
from thresholdlab.core.selection.goals import Goal, GoalNotMetError, Requirements
from thresholdlab.core.uncertainty import corrections
from thresholdlab.core.uncertainty.delong import auc_variance, logit_limits
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval, intervals
from thresholdlab.core.uncertainty.resampling import (
    BinnedCurve,
    Resamples,
    as_counts,
    bin_curve,
    draw_batches,
)
from thresholdlab.core.uncertainty.sizes import class_sizes, tail_of

Select = Callable[[Curve], Point]
Progress = Callable[[float], None]

MOST_RESAMPLES = 100_000
# Stacked totals run by bag, by class, by field of `ClassTotals`, and then by resample.
_BY_RESAMPLE = 3


@dataclass(frozen=True, eq=False)
class AucBootstrap:
    """What `bootstrap` returns without a goal."""

    auc: Interval
    """As `auc_interval` gives it, but with the variance of the resamples."""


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
    """The goal's metric at `point` on new rows, at the same volume."""
    expected_metrics: dict[str, float] = field(repr=False)
    """Likewise for every standard metric, by key."""
    thresholds: Floats = field(repr=False)
    """The pick of each resample in which the goal could be met."""
    reached: float
    """The share of resamples in which the goal could be met."""
    held: float
    """The share of picks whose constraints also held on the rows left out."""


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
) -> Any:
    """Pick the threshold again on each resample, and score it on the rows left out.

    This is Efron's (1979) bootstrap. How much worse the picks do out of the bag than in it gives
    the optimism of tuning and scoring on the same rows. Groups are drawn and left out whole.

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
    keys, totals = [], []
    for draws in draw_batches(binned, n_resamples, seed, one_by_one=select is not None):
        in_bag = Resamples(binned, draws.in_bag)
        aucs += in_bag.auc().tolist()
        if goal:
            picks = _selected(in_bag, select) if select else in_bag.keys(in_bag.best(goal))
            candidates, is_reached = binned.candidates(picks), ~np.isnan(picks)
            bags = in_bag, Resamples(binned, draws.out_of_bag)
            found = [bag.totals(candidates, with_cost=True) for bag in bags]
            keys.append(picks[is_reached])
            totals.append(np.compress(is_reached, found, axis=_BY_RESAMPLE))
        if progress:
            progress(len(aucs) / n_resamples)

    auc = _auc_interval(curve, aucs, confidence)
    if goal is None or point is None:
        return AucBootstrap(auc)
    stacked = np.concatenate(totals, axis=_BY_RESAMPLE)
    each_alone, inside, outside = (
        as_counts(binned, list(map(ClassTotals._make, classes)), point.positives / point.total)
        for classes in (stacked[1], *stacked.sum(axis=_BY_RESAMPLE))
    )
    key, thresholds = goal.metric.key, curve.oriented(np.concatenate(keys))
    names = (*STANDARD_KEYS, key, *(each.metric.key for each in goal.constraints))
    on_new_rows = _less_optimism(point, inside, outside)
    expected = {name: float(on_new_rows[name]) for name in (*names, *curve.words.keys)}
    fixed = intervals(curve, point.threshold, key, confidence=confidence)[key]
    ends = corrections.less_optimism(fixed.low, point[key], fixed.high, expected[key])
    where = _percentiles(thresholds, tail).including(point.threshold)
    where = where if select else _best_threshold_interval(binned, goal, where, confidence)
    return Bootstrap(
        auc=auc,
        point=point,
        threshold=_among_scores(curve, where),
        value=Interval(*ends.clip(*goal.metric.bounds).tolist()),
        on_these_rows=point[key],
        expected=expected[key],
        expected_metrics=expected,
        thresholds=thresholds,
        reached=len(thresholds) / n_resamples,
        held=_held(goal, each_alone),
    )


def _less_optimism(point: Point, inside: Counts, outside: Counts) -> Counts:
    """The point's own counts, moved as the picks' counts move from in the bag to out of it.

    The left-out rows alone would describe the other resamples' thresholds, which may lie far off.
    The move has Efron and Tibshirani's (1997) .632+ weight, which is 1 where all was overfitting.
    """
    if math.isinf(point.threshold):
        return point
    seen, kept = (each["youden"].item() for each in (inside, outside))
    overfitting = min(max(1 - kept / seen, 0), 1) if seen > 0 else 0
    weight = 0.632 / (1 - 0.368 * overfitting)
    tp, fp, cost = (
        getattr(point, name) + weight * (getattr(outside, name) - getattr(inside, name)).item()
        for name in ("tp", "fp", "cost")
    )
    tp, fp = np.clip(tp, 0, point.positives), np.clip(fp, 0, point.negatives)
    return Counts(tp, fp, point.positives - tp, point.negatives - fp, cost, point.prior)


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
    curve, lowest = binned.curve, min(map(binned.curve.oriented, (picks.low, picks.high)))
    sizes = class_sizes(curve)
    keys = corrections.furthest_picks(curve, goal, binned.edges, sizes, lowest, confidence)
    return picks.including(*curve.thresholds(np.array(keys)))


def _among_scores(curve: Curve, where: Interval) -> Interval:
    """A resample's pick can fall on the cases with no score, which stand below every threshold."""
    last = curve.point(-np.inf).threshold
    return Interval(
        *(last if curve.oriented(end) == -np.inf else end for end in (where.low, where.high))
    )


def _auc_interval(curve: Curve, aucs: list[float], confidence: float) -> Interval:
    if curve.ranking.fewest_subjects < 2 or len(aucs) < 2:
        return UNDEFINED
    # The resamples vary as DeLong's or Obuchowski's formula does, so they are adjusted alike.
    own = auc_variance(curve)
    variance = float(np.var(aucs, ddof=1)) + own.adjusted - own.value
    return Interval(*logit_limits(curve.auc, replace(own, adjusted=variance), confidence))


def _held(goal: Goal, counts: Counts) -> float:
    """Resamples whose left-out rows cannot judge the constraints have no say."""
    shortfall = goal.shortfall(counts)
    judged = np.count_nonzero(~np.isnan(shortfall))
    return float(np.count_nonzero(shortfall == 0) / judged) if judged else math.nan
