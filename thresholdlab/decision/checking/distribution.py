"""A record's summary of its scores, against which rows without labels can be checked."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.uncertainty.intervals import intervals

_SHARES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Quantile:
    """A threshold, and the share of cases that it flags, with that share's 95% interval."""

    threshold: float
    share: float
    low: float
    high: float


def distribution_of(curve: Curve) -> tuple[Quantile, ...]:
    """Up to 11 quantiles of all the scores, at the curve's prevalence. Ties make them fewer."""
    keys = curve.ranking.landmarks
    places = curve.counts(keys)["flagged"].searchsorted(_SHARES).clip(1, len(keys) - 1)
    found = []
    # Where scores pile up at the lowest, the edge of the pile is what can be watched.
    for key in keys[np.unique(np.minimum(places, max(1, len(keys) - 2)))]:
        point = curve.point(key)
        ends = intervals(curve, point.threshold, "flagged")["flagged"]
        found.append(Quantile(point.threshold, point["flagged"], ends.low, ends.high))
    return tuple(found)
