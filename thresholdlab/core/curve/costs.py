"""What flagging or passing a case costs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, running_total
from thresholdlab.core.curve.tally import Tally


@dataclass(frozen=True, eq=False)
class ClassCosts:
    """One class's costs: each a constant, or a value for every entry of its tally."""

    tally: Tally
    flagged: float | Floats
    passed: float | Floats

    @property
    def varies(self) -> bool:
        return isinstance(self.flagged, np.ndarray) or isinstance(self.passed, np.ndarray)

    def take(self, entries: Ints) -> ClassCosts:
        """Some of the tally's entries, with their costs."""
        flagged, passed = (
            cost[entries] if isinstance(cost, np.ndarray) else cost
            for cost in (self.flagged, self.passed)
        )
        return ClassCosts(self.tally.take(entries), flagged, passed)

    def total(self, cuts: Ints) -> Floats:
        """The class's whole cost at each cut."""
        if self.varies:
            return self._by_cut[cuts]
        flagged = self.tally.flagged(cuts)
        if not self.passed:
            return flagged * self.flagged
        passed = (self.tally.total - flagged) * self.passed
        return passed + flagged * self.flagged if self.flagged else passed

    def extremes(self, cuts: Ints) -> Floats:
        """The least and the greatest total between each two neighbours of descending cuts."""
        ends = self.total(cuts)
        if not self.varies:
            return np.stack([ends[:-1], ends[1:]])
        rising = cuts[::-1]
        return np.stack(
            [
                extreme(extreme.reduceat(self._by_cut, rising)[-2::-1], ends[:-1])
                for extreme in (np.minimum, np.maximum)
            ]
        )

    @cached_property
    def _by_cut(self) -> Floats:
        mass = np.ones(len(self.tally.keys)) if self.tally.mass is None else self.tally.mass
        total = np.zeros(len(mass) + 1)
        if np.any(self.passed):
            total += running_total(mass * self.passed)
        if np.any(self.flagged):
            total += running_total((mass * self.flagged)[::-1])[::-1]
        return total
