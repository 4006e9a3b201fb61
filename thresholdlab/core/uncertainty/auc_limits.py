"""Confidence limits for the AUC that cover on small samples and near 1."""

from __future__ import annotations

import math
from collections.abc import Sequence

from thresholdlab.core.sampling.limits import critical_value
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
    from scipy.special import expit, logit

    low = high = auc
    if (variance := sum(variances)) > 1e-30 and 0 < auc < 1:
        parts = zip(variances, sizes, strict=True)
        freedom = 1 / sum((part / variance) ** 2 / max(size - 1, 1) for part, size in parts)
        margin = critical_value(confidence, freedom) * math.sqrt(variance) / (auc * (1 - auc))
        low, high = (float(expit(logit(auc) + step)) for step in (-margin, margin))
    misranked = min(sizes) * min(auc, 1 - auc)
    doubt = _FEW_MISRANKED / max(_FEW_MISRANKED, misranked)
    lowest = _newcombe_low(auc, sizes, confidence, at_most=low)
    highest = 1 - _newcombe_low(1 - auc, sizes, confidence, at_most=1 - high)
    return Interval(low - doubt * (low - lowest), high + doubt * (highest - high))


def _newcombe_low(auc: float, sizes: Sequence[float], confidence: float, at_most: float) -> float:
    """Newcombe's (2006) score limit: the least AUC under which the one seen is no surprise."""
    others = sum(sizes) / 2 - 1
    scale = critical_value(confidence) ** 2 / math.prod(sizes)

    def is_rejected(true: float) -> bool:
        shared = (1 - true) / (2 - true) + true / (1 + true)
        return (auc - true) ** 2 > scale * true * (1 - true) * (1 + others * shared)

    if is_rejected(at_most):
        return at_most
    low, high = 0.0, at_most
    while high - low > 1e-13:
        middle = (low + high) / 2
        low, high = (middle, high) if is_rejected(middle) else (low, middle)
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
