"""What charts draw: a bounded set of thresholds with exact counts, placed along an axis."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.api import as_curve
from thresholdlab.core.arrays import Floats, distinct
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.decimals import shortest_between
from thresholdlab.core.curve.metrics import CELLS, Counts
from thresholdlab.core.errors import require_among

SCALES = ("auto", "linear", "logit", "quantile")

# Room beyond the extreme scores, where the bar flags nothing or everything.
_MARGIN = 0.025
_LOGIT_LIMIT = 16.0
_TICKS = 6


@dataclass(frozen=True, eq=False)
class ScoreAxis:
    """A piecewise linear map from scores to positions, through these knots."""

    scale: str
    scores: Floats
    positions: Floats
    ticks: Floats

    def position(self, scores: Any) -> Floats:
        inside = np.interp(scores, self.scores, self.positions)
        return np.where(np.isinf(scores), np.greater(scores, 0), inside)

    def spread(self, count: int) -> Floats:
        """Scores at even steps along the axis."""
        return np.interp(np.linspace(_MARGIN, 1 - _MARGIN, count), self.positions, self.scores)

    def layout(self, title: str) -> dict[str, Any]:
        return {
            "title": {"text": title if self.scale == "linear" else f"{title} ({self.scale} scale)"},
            "range": (0, 1),
            "tickvals": self.position(self.ticks).tolist(),
            "ticktext": [f"{tick:,.9g}".replace("e-0", "e-") for tick in self.ticks],
            "tickangle": 0,
        }


def scales_for(curve: Curve) -> list[str]:
    """The scales that these scores can be drawn on."""
    return [scale for scale in SCALES if scale != "logit" or curve.is_probability]


def score_axis(curve: Curve, scale: str = "auto") -> ScoreAxis:
    """An axis for a curve's scores. "auto" leaves the linear scale only if scores pile up on it."""
    require_among("The scale", scale, SCALES)
    if scale != "auto":
        return _BUILDERS[scale](curve)
    linear = _linear(curve)
    # Raw units with a long tail, as of a blood marker, leave most rows in a corner.
    middles = linear.position(curve.oriented(np.median(_class_quantiles(curve), axis=1)))
    is_skewed = not curve.is_probability and np.abs(middles.mean() - 0.5) > 0.36
    if not (is_skewed or _is_piled_up(curve, linear)):
        return linear
    if curve.is_probability and not _is_piled_up(curve, logit := _logit(curve)):
        return logit
    return _quantile(curve)


def _linear(curve: Curve) -> ScoreAxis:
    low, high = _drawable(np.array(curve.score_range)).tolist()
    if curve.is_probability and high - low > 0.5:
        low, high = min(low, 0.0), max(high, 1.0)
    if low == high:
        low, high = low - max(1, abs(low)), high + max(1, abs(high))
    rough = high / _TICKS - low / _TICKS
    steps = 10.0 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[np.argmax(steps >= rough)]
    ticks = np.arange(np.ceil(low / step), np.floor(high / step + 1e-9) + 1) * step + 0.0
    return _through("linear", np.array([low, high]), np.array([0.0, 1.0]), ticks)


def _logit(curve: Curve) -> ScoreAxis:
    if not curve.is_probability:
        return _quantile(curve)
    scores = curve.oriented(curve.ranking.landmarks[1:])
    inner = np.append(scores[(scores > 0) & (scores < 1)], [0.1, 0.9])
    reach = np.log(inner / (1 - inner)).clip(-_LOGIT_LIMIT, _LOGIT_LIMIT)
    logits = np.linspace(reach.min() - 0.5, reach.max() + 0.5, 400)
    knots = 1 / (1 + np.exp(-logits))
    low, high = curve.score_range
    knots[0], knots[-1] = min(knots[0], low), max(knots[-1], high)
    stride = int(np.ceil((logits[-1] - logits[0]) / np.log(10) / (_TICKS - 1)))
    tails = 10.0 ** -np.arange(stride, 7, stride)
    ticks = np.concatenate([tails[::-1], [0.5], 1 - tails])
    return _through("logit", knots, logits, ticks[(ticks > knots[1]) & (ticks < knots[-2])])


def _quantile(curve: Curve) -> ScoreAxis:
    """Even steps through each class's quantiles, so that the rare class gets half the room."""
    knots = distinct(*(curve.oriented(keys) for keys in _class_quantiles(curve)))
    if len(knots) < 2:
        return _linear(curve)
    ranks = np.arange(len(knots), dtype=float)
    centres = np.linspace(0.08, 0.92, _TICKS - 1) * ranks[-1]
    below, above = (np.interp(centres + side * ranks[-1], ranks, knots) for side in (-0.03, 0.03))
    return _through("quantile", knots, ranks, distinct(shortest_between(below, above)))


def _through(scale: str, scores: Floats, spacing: Floats, ticks: Floats) -> ScoreAxis:
    share = (spacing - spacing[0]) / (spacing[-1] - spacing[0])
    return ScoreAxis(scale, scores, _MARGIN + share * (1 - 2 * _MARGIN), ticks)


def _class_quantiles(curve: Curve) -> list[Floats]:
    tallies = [tally for tally in (curve.positives, curve.negatives) if len(tally.keys)]
    return [_drawable(tally.quantiles(np.linspace(0, 1, 41))) for tally in tallies]


def _drawable(scores: Floats) -> Floats:
    """Within the range where steps between them neither overflow nor vanish."""
    return np.where(np.abs(scores) < 1e-290, 0.0, scores.clip(-1e300, 1e300))


def _is_piled_up(curve: Curve, axis: ScoreAxis) -> bool:
    """Whether two thin slivers of the axis hold most of a class's different quantiles."""
    for keys in _class_quantiles(curve):
        positions = axis.position(distinct(curve.oriented(keys)))
        slivers, _ = np.histogram(positions, bins=50, range=(_MARGIN, 1 - _MARGIN))
        if len(positions) > 10 and np.sort(slivers)[-2:].sum() > 0.7 * len(positions):
            return True
    return False


_BUILDERS: dict[str, Callable[[Curve], ScoreAxis]] = {
    "linear": _linear,
    "logit": _logit,
    "quantile": _quantile,
}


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
