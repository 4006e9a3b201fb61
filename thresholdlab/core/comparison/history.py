"""A curve's rows in periods of the calendar, under one plan."""

from __future__ import annotations

from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Bools
from thresholdlab.core.comparison.drift import Series
from thresholdlab.core.comparison.parts import PER, Parts
from thresholdlab.core.comparison.timeline import MOST_PERIODS, Timeline, as_days
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Metric, metric
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.plan import Plan


class History:
    """What does not depend on the threshold, so that many thresholds can share it.

    `volume` is the number of cases that a limit on an amount is for, and `tuned_until` the last
    day of the rows that the threshold was tuned on.
    """

    def __init__(
        self,
        curve: Curve,
        times: Any,
        plan: Plan,
        every: str | None = None,
        *,
        volume: float | None = None,
        tuned_until: Any = None,
    ) -> None:
        curve = plan.apply(curve)
        self.plan, self.timeline = plan, Timeline.of(times, every)
        self.volume = volume or curve.at(None).total
        grouping = self.timeline.codes, [*self.timeline.names, "undated"]
        self._parts = Parts(curve, grouping, "dates", MOST_PERIODS + 1)
        *self.curves, undated = self._parts.shares()
        self.undated = undated.positives.size + undated.negatives.size
        last_tuned = as_days(np.array([tuned_until]))[0]
        self.tuning_periods = int((as_days(self.timeline.starts) <= last_tuned).sum())
        self.pooled = lru_cache(maxsize=6)(partial(_share, self._parts))

    def __len__(self) -> int:
        return len(self.curves)

    @cached_property
    def bounds(self) -> dict[str, Constraint]:
        """The constraints by their wording, with a limit on an amount being per `PER` cases."""
        constraints = self.plan.goal.constraints
        return {each.describe(): each.pro_rata(PER / self.volume) for each in constraints}

    @cached_property
    def measures(self) -> list[Metric]:
        """The goal's metric, and those that are bounded."""
        keys = [self.plan.optimize, *(each.metric.key for each in self.bounds.values())]
        return [metric(key) for key in dict.fromkeys(keys)]

    def series(self, threshold: float, key: str) -> Series:
        """Of a metric, or of "prevalence", which is the precision of flagging every row."""
        if key == "prevalence":
            threshold, key = self.curves[0].oriented(-np.inf), "precision"
        return Series(self.curves, self.pooled, threshold, metric(key))

    def sample(self, periods: range) -> Curve:
        """Those periods' rows to tune on. No other row has any part in it."""
        return self._parts.sample(_chosen(self._parts, periods))


def _chosen(parts: Parts, periods: range) -> Bools:
    return np.isin(np.arange(len(parts.names)), periods)


def _share(parts: Parts, periods: range) -> Curve:
    return parts.share(_chosen(parts, periods))
