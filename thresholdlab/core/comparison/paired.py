"""The paired bootstrap of the difference in a goal between two models of the same rows."""

from __future__ import annotations

import math

import numpy as np

from thresholdlab.core.arrays import Floats, distinct
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.point import Point
from thresholdlab.core.sampling.effective_size import weight_sums
from thresholdlab.core.sampling.limits import critical_value, tail_of
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.uncertainty.buckets import bin_pair
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval
from thresholdlab.core.uncertainty.placements import difference_variance, paired_rows
from thresholdlab.core.uncertainty.resampling import Resamples, draw_batches
from thresholdlab.core.uncertainty.unseen import unseen_losses

RESAMPLES = 1000
# Bin edges lie this many standard errors of each class's flagged share to either side of the pick.
_STEPS = np.geomspace(0.25, 30, 11)


def difference_interval(
    curves: tuple[Curve, Curve],
    points: tuple[Point, Point],
    goal: Goal,
    *,
    confidence: float = 0.95,
    seed: int = 0,
) -> Interval:
    """The percentile interval of the first model's value of the goal less the second's.

    Both models see the same resamples, and each picks its threshold again on every one.
    """
    if curves[0].n_groups and curves[0].ranking.fewest_subjects < 2:
        return UNDEFINED
    tail, key = tail_of(confidence), goal.metric.key
    pair = bin_pair(curves, list(map(_edges, curves, points)), by_cost=key == "cost")

    def difference(*models: Resamples) -> Floats:
        first, second = (each.values(goal, each.best(goal, or_nearest=True)) for each in models)
        return first - second

    differences = [
        difference(*(Resamples(binned, draws.in_bag) for binned in pair))
        for draws in draw_batches(pair[0], RESAMPLES, seed)
    ]
    # The points need not be the exact optima, so only the spread about those is carried over.
    spread = np.concatenate(differences) - difference(*map(Resamples.original, pair))
    spread = spread[np.isfinite(spread)]
    if len(spread) < RESAMPLES / 2:
        return UNDEFINED
    spread *= _allowance(*curves) * _expansion(curves[0], confidence)
    observed = points[0][key] - points[1][key]
    found = Interval(*(observed + np.quantile(spread, [tail, 1 - tail])).tolist())
    if not spread.any() and _rank_alike(*curves):
        return found
    # No resample holds the cases that the sample lacks, and only one model may get them wrong.
    first, second = (unseen_losses(binned, goal, confidence) for binned in pair)
    return found.including(observed, *(observed + first), *(observed - second))


def _rank_alike(a: Curve, b: Curve) -> bool:
    """Whether one score is a rescaling of the other, and so the same model."""
    first, second = (np.unique(rows.keys, return_inverse=True)[1] for rows in paired_rows(a, b))
    return np.array_equal(first, second)


def _allowance(a: Curve, b: Curve) -> float:
    """How much wider the spread is made for the groups that no resample holds.

    It is as much as the difference in AUC needs, which stands for all thresholds.
    """
    if a.n_groups is None:
        return 1.0
    variance = difference_variance(a, b)
    return math.sqrt(sum(variance.parts) / variance.value) if variance.value > 1e-30 else 1.0


def _expansion(curve: Curve, confidence: float) -> float:
    """Percentiles of few cases are too narrow, by as much as z falls short of Student's t."""
    size = max(2.0, min(weight_sums(tally).size for tally in (curve.positives, curve.negatives)))
    return critical_value(confidence, size - 1) / critical_value(confidence)


def _edges(curve: Curve, point: Point) -> Floats:
    """A few dozen keys from the lowest upwards, closest together around the pick."""
    key = curve.ranking.neighbours(np.array([curve.oriented(point.threshold)]))[1]
    found = [key[key < np.inf], curve.ranking.landmarks[-1:]]
    for tally in (curve.positives, curve.negatives):
        share, size = tally.flagged(tally.cuts(key)) / tally.total, weight_sums(tally).size
        steps = _STEPS * (np.sqrt(share * (1 - share) / size) + 1 / size)
        found.append(tally.quantiles(np.append(share - steps, share + steps).clip(0, 1)))
    return distinct(*found)
