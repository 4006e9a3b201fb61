"""How much the choice of threshold owes to chance, found by making it again on resamples."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from numbers import Integral
from typing import overload

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.effective_size import tail_of
from thresholdlab.core.curve.metrics import STANDARD_KEYS, Counts
from thresholdlab.core.curve.point import Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.exact import best
from thresholdlab.core.selection.goals import Goal, GoalNotMetError, Requirements
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval, intervals
from thresholdlab.core.uncertainty.resampling import Resampler, Resamples

Select = Callable[[Curve], Point]
Progress = Callable[[float], None]

MOST_RESAMPLES = 100_000
# Batches of about this many numbers stay in the processor's cache.
_BATCH = 100_000


@dataclass(frozen=True, eq=False)
class AucBootstrap:
    auc: Interval


@dataclass(frozen=True, eq=False)
class Bootstrap(AucBootstrap):
    point: Point
    """The pick on these rows."""
    threshold: Interval
    """Where the picks fall. An end is infinite if many resamples flag nothing."""
    value: Interval
    """Where the goal's metric lies on new rows, allowing for the flattery of the search."""
    on_these_rows: float
    expected: float
    """The goal's metric on rows that had no part in the pick, at the same volume."""
    expected_metrics: dict[str, float] = field(repr=False)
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

    `select` replaces the exact optimum with another way of choosing. `progress` is told the share
    done, and may raise to cancel. With `optimize=None` only the AUC is resampled.

    >>> from thresholdlab import sweep
    >>> noise = np.random.default_rng(1).random(200)
    >>> found = bootstrap(sweep([0, 1] * 100, noise), "youden")
    >>> found.expected < found.on_these_rows
    True
    """
    _check(curve, n_resamples, seed)
    tail, rng = tail_of(confidence), np.random.default_rng(seed)
    if optimize is None:
        if require or select:
            raise InputError("To repeat a choice of threshold, name a metric to optimize.")
        source = Resampler.of(curve)
        aucs = [batch.auc() for batch in _batches(source, rng, n_resamples, progress, _BATCH)]
        return AucBootstrap(_auc_interval(source, aucs, confidence))

    goal = Goal.parse(optimize, require)
    point = select(curve) if select else best(curve, optimize, require=goal.constraints)
    source = Resampler.of(curve, curve.oriented(point.threshold))
    aucs, trials = [], []
    for batch in _batches(source, rng, n_resamples, progress, 1 if select else _BATCH):
        aucs.append(batch.auc())
        trials.append(
            _trials(batch, _selected(batch, select) if select else _best(batch, goal), goal, rng)
        )
    made = np.concatenate(trials, axis=1)
    made = made[:, ~np.isnan(made[0])]
    keys, values, positives, negatives = made[0], made[1], made[2:5], made[5:]

    prevalence = point.positives / point.total
    pooled = source.counts(positives.sum(axis=1), negatives.sum(axis=1), prevalence)
    names = (*STANDARD_KEYS, goal.metric.key, *(each.metric.key for each in goal.constraints))
    expected = {name: float(pooled[name]) for name in names}
    thresholds = curve.oriented(keys)
    [fixed] = intervals(curve, point.threshold, goal.metric.key, confidence=confidence).values()
    return Bootstrap(
        auc=_auc_interval(source, aucs, confidence),
        point=point,
        threshold=_spanning(_percentiles(thresholds, tail), point.threshold),
        value=_value_interval(goal, values, expected[goal.metric.key], fixed, tail),
        on_these_rows=point[goal.metric.key],
        expected=expected[goal.metric.key],
        expected_metrics=expected,
        thresholds=thresholds,
        reached=len(keys) / n_resamples,
        held=_held(goal, source.counts(positives, negatives, prevalence)),
    )


def _check(curve: Curve, n_resamples: int, seed: int) -> None:
    if not (isinstance(n_resamples, Integral) and 1 <= n_resamples <= MOST_RESAMPLES):
        raise InputError(
            f"n_resamples must be a whole number from 1 to {MOST_RESAMPLES:,}, "
            f"but it is {n_resamples!r}."
        )
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0 up, but it is {seed!r}.")
    if not (curve.positives.size and curve.negatives.size):
        raise InputError("There is only one class. Resampling needs rows of both.")


def _batches(
    source: Resampler, rng: np.random.Generator, total: int, progress: Progress | None, numbers: int
) -> Iterator[Resamples]:
    step = max(1, numbers // source.width)
    for done in range(0, total, step):
        yield source.draw(rng, min(step, total - done))
        if progress:
            progress(min(1.0, (done + step) / total))


def _best(batch: Resamples, goal: Goal) -> Floats:
    """Each resample's best key, or NaN where the goal is out of reach."""
    measures = (goal.metric, *(each.metric for each in goal.constraints))
    counts = batch.counts(with_cost=any(measure.key == "cost" for measure in measures))
    winners = goal.winners(counts)
    if goal.constraints:
        winners &= goal.shortfall(counts) == 0
    return np.where(winners.any(axis=1), batch.keys(winners.argmax(axis=1)), np.nan)


def _selected(batch: Resamples, select: Select) -> Floats:
    """The key that `select` picks on a batch of one, or NaN where it finds none."""
    curve = batch.curve(0)
    try:
        return np.array([curve.oriented(select(curve).threshold)])
    except GoalNotMetError:
        return np.array([np.nan])


def _trials(batch: Resamples, keys: Floats, goal: Goal, rng: np.random.Generator) -> Floats:
    """A column for each pick: its key, its metric in the bag, and each class's outcome outside."""
    source = batch.source
    cuts = source.edges.searchsorted(keys)
    inside, outside = [], []
    for groups, draws in zip(source.classes, batch.draws, strict=True):
        inside.append(groups.outcome(draws, cuts))
        outside.append(groups.outcome(groups.left_out(rng, draws), cuts))
    values = goal.metric(source.counts(inside[0], inside[1], batch.prevalence))
    return np.vstack([keys, values, *outside])


def _percentiles(values: Floats, tail: float) -> Interval:
    """Two of the values themselves, as nothing lies between a number and infinity."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return UNDEFINED
    outside = max(0, math.floor(tail * (len(ordered) + 1)) - 1)
    return Interval(float(ordered[outside]), float(ordered[-1 - outside]))


def _spanning(interval: Interval, *values: float) -> Interval:
    """Widened to hold those of the values that are defined."""
    ends = [interval.low, interval.high, *values]
    if math.isnan(interval.low):
        return interval
    return Interval(float(np.nanmin(ends)), float(np.nanmax(ends)))


def _auc_interval(source: Resampler, aucs: list[Floats], confidence: float) -> Interval:
    curve = source.curve
    if min(curve.positives.size, curve.negatives.size) < 2:
        return UNDEFINED
    lost_in_bins = curve.auc - source.original().auc().item()
    found = _percentiles((np.concatenate(aucs) + lost_in_bins).clip(0, 1), tail_of(confidence))
    if found.high - found.low < 1e-15:
        # Classes that do not overlap never do in a resample either, which proves nothing.
        exact = auc_interval(curve, confidence=confidence)
        return Interval(exact.low, exact.high)
    return _spanning(found, curve.auc)


def _value_interval(
    goal: Goal, values: Floats, expected: float, fixed: Interval, tail: float
) -> Interval:
    """The fixed threshold's interval, stretched to the resamples' spread around `expected`."""
    if np.isnan(values).all():
        return fixed
    spread = _percentiles(values - np.nanmean(values) + expected, tail)
    return _spanning(fixed, *np.clip([spread.low, spread.high], *goal.metric.bounds))


def _held(goal: Goal, counts: Counts) -> float:
    """Resamples whose left-out rows cannot judge the constraints have no say."""
    shortfall = goal.shortfall(counts)
    judged = np.count_nonzero(~np.isnan(shortfall))
    return float(np.count_nonzero(shortfall == 0) / judged) if judged else math.nan
