"""The threshold expected to do best on new rows."""

from __future__ import annotations

import numpy as np

from thresholdlab.core.curve import Curve
from thresholdlab.core.goals import Goal, Requirements
from thresholdlab.core.metrics import Counts
from thresholdlab.core.point import Point
from thresholdlab.core.selection import best


def recommend(
    curve: Curve, optimize: str = "f1", *, require: Requirements = (), seed: int = 0
) -> Point:
    """The threshold expected to do best on new rows, of those that meet the constraints here."""
    goal = Goal.parse(optimize, require)
    exact = best(curve, optimize, require=goal.constraints)
    keys = np.union1d(curve.ranking.landmarks, curve.oriented(exact.threshold))[::-1]
    counts = curve.counts(keys)
    allowed = (goal.shortfall(counts) == 0) & ~np.isnan(goal.merit(counts))
    rng = np.random.default_rng(seed)

    def resampled(flagged: np.ndarray) -> np.ndarray:
        steps = np.diff(flagged, prepend=0) * rng.exponential(size=(50, len(keys)))
        return steps.cumsum(axis=1)

    tp, fp = resampled(counts.tp), resampled(counts.fp)
    cost = resampled(counts.cost - counts.cost[0])
    merit = goal.merit(Counts(tp, fp, tp[:, -1:] - tp, fp[:, -1:] - fp, cost, curve.prior))
    picks = np.nan_to_num(merit[:, allowed], nan=-np.inf).argmax(axis=1)
    return curve.point(keys[allowed][round(picks.mean())])
