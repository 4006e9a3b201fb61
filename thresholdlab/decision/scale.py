"""Whether new scores can be on the scale of the recorded ones.

Drift is for `check` to judge. What is refused here is another unit, such as percentages.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from thresholdlab.core.arrays import Floats

# Below this, probabilities times 100 could still pass for probabilities.
_SMALL = 0.05
# Similarities and regression outputs can lie in [0, 1] on one sample and just outside on the next.
_MARGIN = 0.1
_UNLIKELY = 1e-8
_ENOUGH_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class Scale:
    """Where the recorded scores lay."""

    low: float
    high: float
    share_negative: float
    share_in_unit: float
    """The share from 0 to 1."""

    @classmethod
    def of(cls, values: Floats) -> Scale | None:
        """None for ordinary probabilities, of which there is no more to say."""
        values = _finite(values)
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
        if low >= 0 and _SMALL <= high <= 1:
            return None
        negative, in_unit = np.mean(values < 0), np.mean((values >= 0) & (values <= 1))
        return cls(low=low, high=high, share_negative=float(negative), share_in_unit=float(in_unit))

    @property
    def is_probability(self) -> bool:
        return self.low >= 0 and self.high <= 1

    def __str__(self) -> str:
        return f"ran from {self.low:.4g} to {self.high:.4g}"

    def excludes(self, values: Floats) -> bool:
        """Whether drift could not have led from the recorded scores to these."""
        low, high, width = values.min(), values.max(), self.high - self.low
        is_in_unit, has_many = low >= 0 and high <= 1, len(values) >= _ENOUGH_ROWS
        far = (values < self.low - 3 * width) | (values > self.high + 3 * width)
        other_sign = (values < 0) & (self.low >= 0) | (values > 0) & (self.high <= 0)
        signs = [
            self.is_probability and _exceed_probabilities(values),
            # Probabilities, for points or percentages.
            is_in_unit and (_too_many(values, self.share_in_unit) or (self.low >= 50 and high > 0)),
            # Percentages, for log-odds and for points.
            low >= 0 and high > self.high + width and _too_many(values, 1 - self.share_negative),
            has_many and self.low > 1 and high < self.low / 2,
            # Log-odds, for scores of one sign.
            has_many and other_sign.mean() > 0.15,
            # Any larger unit.
            width > 0 and far.sum() >= 5 and far.mean() > 0.1,
        ]
        return any(signs)


def scale_difference(
    values: Floats, scale: Scale | None, *, is_probability: bool, thresholds: Iterable[float]
) -> str | None:
    """How the values differ from the recorded scale, if they cannot be on it."""
    values = _finite(values)
    if not len(values):
        return None
    if scale:
        recorded, differs = str(scale), scale.excludes(values)
    elif is_probability:
        recorded, differs = "were probabilities, from 0 to 1", _exceed_probabilities(values)
    else:  # A record of version 1 knows no more than this.
        recorded = "were not probabilities"
        differs = (
            not _exceed_probabilities(values)
            and not any(0 <= threshold <= 1 or np.isinf(threshold) for threshold in thresholds)
            and _too_many(values, 0.1)
        )
    if not differs:
        return None
    low, high = values.min(), values.max()
    return f"run from {low:.4g} to {high:.4g}{_likeness(low, high)}, but the record's {recorded}"


def _finite(values: Floats) -> Floats:
    return values if (is_finite := np.isfinite(values)).all() else values[is_finite]


def _exceed_probabilities(values: Floats) -> bool:
    return bool(values.min() < -_MARGIN or values.max() > 1 + _MARGIN)


def _too_many(values: Floats, share: float) -> bool:
    """Whether so many different values could not all fall where that share of scores did."""
    return max(share, 0.01) ** len(np.unique(values[:100_000])) < _UNLIKELY


def _likeness(low: float, high: float) -> str:
    if low < 0:
        return ", like log-odds" if high > 0 else ", like log-odds or log-probabilities"
    return ", like probabilities" if high <= 1 else ", like percentages" if high <= 100 else ""
