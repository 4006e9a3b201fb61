"""A pointwise confidence band for the ROC curve.

At each threshold, recall and FPR have an elliptical confidence region, whose half-axes reach their
own limits. The band is the envelope of those ellipses. In a large sample its height at an FPR is
the usual one, with variance var(recall) + slope² var(FPR) (Hsieh and Turnbull, 1996), but it needs
no estimate of the slope. The limits allow for weights and subjects, so the band does too.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.uncertainty.intervals import intervals

_GRID = np.linspace(0, 1, 401)
_ANGLES = np.linspace(0, np.pi / 2, 9)
# Limits are computed at these shares of the way along the curve, and interpolated between.
_KNOTS = (1 - np.cos(np.linspace(0, np.pi, 31))) / 2


@dataclass(frozen=True, eq=False)
class RocBand:
    """At each `fpr`, the curve's `recall` and its limits."""

    fpr: Floats
    recall: Floats
    low: Floats
    high: Floats


def roc_band(curve: Curve, confidence: float = 0.95) -> RocBand:
    """The band of a curve that has both classes."""
    keys = curve.ranking.landmarks
    counts = curve.counts(keys)
    fpr, recall = counts["fpr"], counts["recall"]
    along = (fpr + recall) / 2
    knots = np.unique(along.searchsorted(_KNOTS).clip(max=len(keys) - 1))
    found = [
        intervals(curve, threshold, ("fpr", "recall"), confidence=confidence)
        for threshold in curve.thresholds(keys[knots])
    ]

    def reach(key: str, values: Floats, end: str) -> Floats:
        limits = np.array([getattr(each[key], end) for each in found])
        return np.interp(along, along[knots], limits - values[knots])

    def edges(across: Floats, up: Floats) -> list[Floats]:
        return [_on_grid(fpr + np.cos(a) * across, recall + np.sin(a) * up) for a in _ANGLES]

    middle = _on_grid(fpr, recall)
    low = np.min(edges(reach("fpr", fpr, "high"), reach("recall", recall, "low")), axis=0)
    high = np.max(edges(reach("fpr", fpr, "low"), reach("recall", recall, "high")), axis=0)
    return RocBand(_GRID, middle, np.minimum(low, middle), np.maximum(high, middle))


def _on_grid(fpr: Floats, recall: Floats) -> Floats:
    fpr, recall = (np.maximum.accumulate(values.clip(0, 1)) for values in (fpr, recall))
    return np.interp(_GRID, fpr, recall)
