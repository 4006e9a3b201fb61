"""A bounded set of thresholds with exact counts: what charts draw and the bar moves through."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.api import as_curve
from thresholdlab.charts.axis import ScoreAxis, score_axis
from thresholdlab.core.arrays import Floats, distinct
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.decimals import shortest_between
from thresholdlab.core.curve.metrics import CELLS, Counts

EVERY_SCORE_UP_TO = 2500
PIXELS = 1200
"""The widest that a score axis is drawn."""
_CHEAP_TO_MERGE = 200_000
# Even steps in each class's rate, and finer ones towards both ends, keep ROC and PR curves smooth.
_TAIL = np.geomspace(1e-6, 0.01, 30)
_SHARES = np.concatenate([np.linspace(0, 1, 151), _TAIL, 1 - _TAIL])


@dataclass(frozen=True, eq=False)
class Stops:
    curve: Curve
    axis: ScoreAxis
    keys: Floats
    """The last key that each stop flags, from "flag nothing" downwards."""

    @cached_property
    def thresholds(self) -> Floats:
        return self.curve.thresholds(self.keys)

    @cached_property
    def counts(self) -> Counts:
        return self.curve.counts(self.keys)

    @cached_property
    def reaches(self) -> Floats:
        """Where along the axis each stop's last flagged score lies."""
        return self.axis.position(self.curve.oriented(self.keys))

    @cached_property
    def ends(self) -> Floats:
        """Where along the axis each stop gives way to the next."""
        return np.append(self.reaches[1:], 1 - self.reaches[0])

    def at(self, threshold: float) -> Stops:
        """The one stop that flags the same rows as a threshold."""
        _, key = self.curve.ranking.neighbours(np.array([self.curve.oriented(threshold)]))
        return Stops(self.curve, self.axis, key)

    def table(self, *metrics: str) -> dict[str, Any]:
        cells = {cell: getattr(self.counts, cell) for cell in CELLS}
        return {"threshold": self.thresholds, **cells, **{key: self.counts[key] for key in metrics}}


def stops_of(curve: Curve | Stops, scale: str = "auto") -> Stops:
    """Every distinct score of a small sample; of a large one, at least one in every pixel."""
    if isinstance(curve, Stops):
        return curve
    curve = as_curve(curve)
    axis, ranking = score_axis(curve, scale), curve.ranking
    tallies = [tally for tally in (curve.positives, curve.negatives) if len(tally.keys)]
    entries = sum(len(tally.keys) for tally in tallies)
    if entries <= _CHEAP_TO_MERGE and len(ranking.keys) <= EVERY_SCORE_UP_TO:
        return Stops(curve, axis, ranking.keys)
    edges = np.sort(curve.oriented(axis.spread(PIXELS + 1)))
    wanted = distinct(
        shortest_between(edges[:-1], edges[1:]),
        ranking.landmarks[[0, 1, -1]],
        *(tally.quantiles(_SHARES) for tally in tallies),
    )
    return Stops(curve, axis, distinct(ranking.neighbours(wanted)[1])[::-1])
