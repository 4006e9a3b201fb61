"""Scores put in bins, for data too large to hold.

A bin is known by its lowest and highest score and overlaps no other, so a threshold in the gap
between two bins gives exactly the same counts on the bins as on the rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, Numbers


@dataclass(frozen=True, eq=False)
class Bins:
    """Ranges of scores that ascend and do not overlap."""

    low: Floats
    high: Floats

    @classmethod
    def covering(cls, low: Floats, high: Floats) -> tuple[Bins, Ints]:
        """The bins that ranges make when those that overlap are joined, and each range's bin."""
        order = np.argsort(low)
        reach = np.maximum.accumulate(high[order])
        is_first = np.append(True, low[order][1:] > reach[:-1])
        places = np.empty(len(low), dtype=np.intp)
        places[order] = np.cumsum(is_first) - 1
        return cls(low[order][is_first], reach[np.roll(is_first, -1)]), places

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def is_wide(self) -> Numbers:
        """Which bins hold more than one distinct score."""
        return self.high > self.low

    def totals(self, places: Ints, values: Numbers) -> Numbers:
        return np.bincount(places, values, len(self))

    def top(self, values: Floats) -> Floats:
        """The highest score in each value's bin. A value in no bin stays as it is."""
        before = self.low.searchsorted(values, side="right") - 1
        return np.where(before < 0, values, np.maximum(values, self.high[before]))

    def auc_error(self, positives: Numbers, negatives: Numbers) -> float:
        """Only pairs within a wide bin are unknown. They count half, so are off by half at most."""
        unknown = (positives / positives.sum()) * (negatives / negatives.sum())
        return float(unknown[self.is_wide].sum() / 2)
