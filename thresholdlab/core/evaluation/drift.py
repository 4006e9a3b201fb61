"""When a threshold's results changed, by more than noise.

A scan over all runs of periods finds the one that differs most from the periods before it. Both
are then pooled and compared by their intervals, which honour weights and repeated subjects, at a
level that allows for every run that was scanned (Bonferroni).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, Counts, Metric
from thresholdlab.core.evaluation.subsets import PER, comparable, is_clearly_missed
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.uncertainty.intervals import Estimate, estimates, is_worse

# A change of less than this share of the value is too small to matter, however certain.
_NEGLIGIBLE = 0.02
# A second look, before a change that was found, takes less risk so as not to misdate it.
_SECOND_LOOK = 0.2


@dataclass(frozen=True)
class Change:
    """A run of periods in which a quantity differed from the periods before."""

    subject: str
    """A metric's key, or "prevalence"."""
    periods: range
    """Their positions. The first is when it changed."""
    before: float
    after: float
    constraint: str | None = None
    """The constraint that the change broke."""


@dataclass(frozen=True, eq=False)
class Series:
    """One metric at one threshold, period after period."""

    curves: list[Curve]
    pooled: Callable[[range], Curve]
    threshold: float
    measure: Metric

    def over(self, periods: range, confidence: float = 0.95) -> Estimate:
        curve, key = self.pooled(periods), self.measure.key
        return estimates(curve, self.threshold, [key], confidence=confidence, per=PER)[key]

    def first_change(self, risk: float) -> Change | None:
        """Up or down. `risk` bounds the probability of finding one in a steady history."""
        changes = (self.first_move(rising=rising, risk=risk / 2) for rising in (True, False))
        return earliest(*changes)

    def first_move(
        self, *, rising: bool, risk: float, wanted: Constraint | None = None
    ) -> Change | None:
        """In one direction, and if a constraint is `wanted`, to clearly beyond its bound."""
        first, end = None, len(self.curves)
        while found := next(self._moves(end, rising, risk, wanted), None):
            first, end, risk = found, found.periods.start, risk * _SECOND_LOOK
        return first

    def differs(self, periods: range, risk: float) -> Change | None:
        """The change from the periods before a run that is already known, if it is clear."""
        change = self._change(periods)
        return self._confirmed(periods, change.after > change.before, risk / 2, None)

    def _moves(
        self, end: int, rising: bool, risk: float, wanted: Constraint | None
    ) -> Iterator[Change]:
        """Of the periods before `end`: the best lasting run and the best passing one, if clear."""
        starts, stops = (each + 1 for each in np.triu_indices(end, 1))
        before, after = self._values(0, starts), self._values(starts, stops)
        with np.errstate(divide="ignore", invalid="ignore"):
            noise = np.sqrt(1 / self._sizes(0, starts) + 1 / self._sizes(starts, stops))
            strength = np.nan_to_num((after - before if rising else before - after) / noise)
        is_empty = np.array([not curve.cases for curve in self.curves])
        strength[is_empty[starts] | (is_empty[stops - 1] & (stops < end))] = 0
        if wanted:
            strength[~(wanted.shortfall(after) > 0)] = 0
        # Lasting runs are few, so with half of the risk to themselves they are found sooner.
        kinds = [np.flatnonzero(kind) for kind in (stops == end, stops < end) if kind.any()]
        shares = {kind[strength[kind].argmax()]: 0.5 / len(kind) for kind in kinds}
        for run in sorted(shares, key=lambda run: -strength[run]):
            periods = range(starts[run], stops[run])
            if strength[run] > 0 and (
                change := self._confirmed(periods, rising, risk * shares[run], wanted)
            ):
                yield change

    def _confirmed(
        self, periods: range, rising: bool, risk: float, wanted: Constraint | None
    ) -> Change | None:
        change = self._change(periods)
        if wanted is None and math.isclose(change.after, change.before, rel_tol=_NEGLIGIBLE):
            return None
        if wanted and not is_clearly_missed(wanted, self.over(periods)):
            return None
        before, after = (self.over(run, 1 - 2 * risk) for run in (range(periods.start), periods))
        # The intervals are already at the level of the test.
        if not is_worse(after, before, higher_is_better=not rising, risk=0.025):
            return None
        return self._change(self._from_crossing(periods, wanted)) if wanted else change

    def _change(self, periods: range) -> Change:
        before, after = self._values(0, periods.start), self._values(periods.start, periods.stop)
        return Change(self.measure.key, periods, float(before), float(after))

    def _from_crossing(self, periods: range, wanted: Constraint) -> range:
        """Without the first periods, if they had changed but still clearly met the bound."""
        starts = np.array(periods)
        gaps = wanted.bound - self._values(starts, periods.stop)
        misses = gaps * self._sizes(starts, periods.stop)
        crossing = periods[np.nanargmax(misses if wanted.is_minimum else -misses)]
        if crossing > periods.start:
            lead_in = self.over(range(periods.start, crossing), 0.99)
            if wanted.shortfall(lead_in.low if wanted.is_minimum else lead_in.high) == 0:
                return range(crossing, periods.stop)
        return periods

    @cached_property
    def _running(self) -> Counts:
        counts = Counts.stacked([curve.at(self.threshold) for curve in self.curves])
        return counts.map(lambda values: np.append(0.0, values).cumsum())

    def _counts(self, starts: Any, stops: Any) -> Counts:
        return self._running.map(lambda total: total[stops] - total[starts])

    def _values(self, starts: Any, stops: Any) -> Floats:
        return comparable(self.measure, self._counts(starts, stops))

    def _sizes(self, starts: Any, stops: Any) -> Floats:
        return cases_behind(self.measure, self._counts(starts, stops))


def cases_behind(measure: Metric, counts: Counts) -> Floats:
    """How many cases a metric rests on, such as the positives for recall."""
    cells = CELLS if measure.style == "amount" else measure.cells
    return np.sum([getattr(counts, cell) for cell in cells], axis=0)


def earliest(*changes: Change | None) -> Change | None:
    return min(filter(None, changes), key=lambda change: change.periods.start, default=None)
