"""Confidence limits for the AUC that cover on small samples and near 1."""

from __future__ import annotations

import math
from collections.abc import Sequence

from thresholdlab.core.curve.effective_size import critical_value, tail_of
from thresholdlab.core.uncertainty.intervals import Interval

# With more wrongly ranked cases than this, the sample's own variance is increasingly trusted.
_FEW_MISRANKED = 5


def logit_limits(
    auc: float, variances: Sequence[float], sizes: Sequence[float], confidence: float
) -> Interval:
    """The logit interval with Welch's t, stretched to Newcombe's where few cases are misranked.

    `variances` are each class's part of the AUC's variance, and `sizes` its effective size. A small
    sample that happens to lack the hard cases has both a high AUC and a low variance, and only
    limits that do not rest on that variance allow for it.
    """
    from scipy.special import expit, logit, stdtrit

    low = high = auc
    if (variance := sum(variances)) > 1e-30 and 0 < auc < 1:
        parts = zip(variances, sizes, strict=True)
        freedom = 1 / sum((part / variance) ** 2 / max(size - 1, 1) for part, size in parts)
        margin = -stdtrit(freedom, tail_of(confidence)) * math.sqrt(variance) / (auc * (1 - auc))
        low, high = (float(expit(logit(auc) + step)) for step in (-margin, margin))
    misranked = min(sizes) * min(auc, 1 - auc)
    doubt = _FEW_MISRANKED / max(_FEW_MISRANKED, misranked)
    lowest = _newcombe_low(auc, sizes, confidence)
    highest = 1 - _newcombe_low(1 - auc, sizes, confidence)
    return Interval(low - doubt * max(0.0, low - lowest), high + doubt * max(0.0, highest - high))


def _newcombe_low(auc: float, sizes: Sequence[float], confidence: float) -> float:
    """Newcombe's (2006) score limit: the least AUC under which the one seen is no surprise."""
    critical, others, pairs = critical_value(confidence), sum(sizes) / 2 - 1, math.prod(sizes)
    low, high = 0.0, auc
    for _ in range(50):
        true = (low + high) / 2
        shared = (1 - true) / (2 - true) + true / (1 + true)
        variance = true * (1 - true) * (1 + others * shared) / pairs
        low, high = (true, high) if (auc - true) ** 2 > critical**2 * variance else (low, true)
    return low


def difference_limits(
    aucs: Sequence[float], limits: Sequence[Interval], correlation: float
) -> Interval:
    """For the first AUC less the second, from each one's own limits (Zou and Donner, 2008)."""
    (a, b), (first, second) = aucs, limits

    def margin(one: float, other: float) -> float:
        return math.sqrt(max(0.0, one**2 + other**2 - 2 * correlation * one * other))

    return Interval(
        a - b - margin(a - first.low, second.high - b),
        a - b + margin(first.high - a, b - second.low),
    )
