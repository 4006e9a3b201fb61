"""The rows behind a curve, for what counts by score cannot tell."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.curve.sorting import sorted_with_order


@dataclass(frozen=True, eq=False)
class Rows:
    keys: Floats
    positives: Bools
    negatives: Bools
    """A row that weighs nothing is in neither class."""
    groups: Ints | None = None
    """Each row's subject, as a code. None means that the rows are independent."""
    _orders: dict[bool, Ints] = field(default_factory=dict, repr=False)

    def order(self, *, positive: bool) -> Ints:
        """The row behind each entry of a class's tally."""
        if positive not in self._orders:
            self.sort(positive=positive)
        return self._orders[positive]

    def sort(self, *, positive: bool) -> Floats:
        """A class's keys, ascending. Their order is kept for `order`."""
        members = np.flatnonzero(self.positives if positive else self.negatives)
        keys, order = sorted_with_order(self.keys[members].astype(np.float64, copy=False))
        self._orders[positive] = members[order]
        return keys

    def within(self, low: float, high: float, *, positive: bool) -> Ints:
        """A class's rows with keys from `low` to `high`, ascending, without sorting the rest."""
        inside = (self.keys >= np.float64(low)) & (self.keys <= np.float64(high))
        members = np.flatnonzero(inside & (self.positives if positive else self.negatives))
        return members[np.argsort(self.keys[members], kind="stable")]
