"""How far the difference in a goal between two models of the same rows owes to chance.

Both models see the same resamples, and each picks its threshold again on every one. Rows that
fall between the same candidates of both are drawn together, so the draws do not grow with the rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, Numbers, distinct
from thresholdlab.core.comparison.parts import rows_of
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.effective_size import WeightSums, tail_of, weight_sums
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.curve.point import Point
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval

RESAMPLES = 1000
# Candidates lie this many standard errors of each class's flagged share to either side of the pick.
_STEPS = np.geomspace(0.25, 30, 11)


def difference_interval(
    curves: tuple[Curve, Curve],
    points: tuple[Point, Point],
    goal: Goal,
    *,
    confidence: float = 0.95,
    seed: int = 0,
) -> Interval:
    """Where the first model's value of the goal less the second's lies, each being tuned."""
    edges = [_candidates(curve, point) for curve, point in zip(curves, points, strict=True)]
    rng = np.random.default_rng(seed)
    classes = [_Cells.of(curves, edges, side, goal) for side in (0, 1)]
    draws = [cells.draw(rng) for cells in classes]
    values = []
    for model, curve in enumerate(curves):
        outcomes = [
            cells.outcome(model, drawn) for cells, drawn in zip(classes, draws, strict=True)
        ]
        counts = _in_use(curve, *outcomes)
        winners = goal.winners(counts)
        picked = np.take_along_axis(goal.metric(counts), winners.argmax(axis=1)[:, None], axis=1)
        values.append(np.where(winners.any(axis=1), picked[:, 0], np.nan))
    differences = values[0] - values[1]
    # The first draw is the sample itself, whose exact optimum need not be the plan's pick.
    spread = differences[1:] - differences[0]
    spread = spread[np.isfinite(spread)]
    if len(spread) < RESAMPLES / 2:
        return UNDEFINED
    tail, key = tail_of(confidence), goal.metric.key
    low, high = np.quantile(spread, [tail, 1 - tail]).tolist()
    observed = points[0][key] - points[1][key]
    return Interval(observed + min(low, 0), observed + max(high, 0))


@dataclass(frozen=True, eq=False)
class _Cells:
    """One class's cases, in cells by the first candidate of each model that flags them."""

    sizes: Floats
    """Effective sizes, which say how much a cell varies between samples."""
    sums: Floats
    """The cells' mass, cost if flagged and cost if passed."""
    is_flagged: list[Floats]
    """For each model, a row a cell and a column a candidate."""

    @classmethod
    def of(cls, curves: tuple[Curve, Curve], edges: list[Floats], side: int, goal: Goal) -> _Cells:
        costs = curves[0].costs[side]
        tally, width = costs.tally, len(edges[1]) + 1
        orders = [rows_of(curve).order(positive=not side) for curve in curves]
        by_row = np.empty(len(rows_of(curves[0]).keys), np.uint8)
        by_row[orders[1]] = _first_to_flag(curves[1], edges[1], side)
        cell = _first_to_flag(curves[0], edges[0], side) * width + by_row[orders[0]]
        used = np.flatnonzero(np.bincount(cell))

        def total(values: float | Floats) -> Numbers:
            if not isinstance(values, np.ndarray):
                return values * np.bincount(cell, tally.mass)[used].astype(np.float64)
            return np.bincount(cell, values if tally.mass is None else values * tally.mass)[used]

        mass = total(1.0)
        sums = [
            mass,
            *(total(c) if np.ndim(c) else c * mass for c in (costs.flagged, costs.passed)),
        ]
        weights = 1.0 if tally.weights is None else tally.weights
        if costs.varies and goal.metric.key == "cost":
            stakes = np.abs(costs.flagged - costs.passed)
            stakes = stakes + (1e-9 * stakes.max() or 1)
            known = WeightSums(total(stakes), total(stakes**2 * weights))
        else:
            known = WeightSums(mass, mass if tally.weights is None else total(weights))
        is_flagged: list[Floats] = [
            (first[:, None] <= np.arange(len(keys))).astype(np.float64)
            for first, keys in zip(np.divmod(used, width), edges, strict=True)
        ]
        return cls(known.size, np.array(sums), is_flagged)

    def draw(self, rng: np.random.Generator) -> Floats:
        """What each cell is multiplied by: ones, and then a row for each resample."""
        drawn = rng.poisson(self.sizes, (RESAMPLES, len(self.sizes))) / self.sizes
        return np.vstack([np.ones(len(self.sizes)), drawn])

    def outcome(self, model: int, drawn: Floats) -> Floats:
        """Flagged mass, passed mass and cost, by resample and candidate."""
        mass, if_flagged, if_passed = self.sums[:, :, None]
        flags, passes = self.is_flagged[model], 1 - self.is_flagged[model]
        terms = mass * flags, mass * passes, if_flagged * flags + if_passed * passes
        return np.stack([drawn @ term for term in terms])


def _candidates(curve: Curve, point: Point) -> Floats:
    """Keys from "flag nothing" to "flag everything", closest together around the pick."""
    key = curve.ranking.neighbours(np.array([curve.oriented(point.threshold)]))[1]
    found = [key, curve.ranking.landmarks[[0, -1]]]
    for tally in (curve.positives, curve.negatives):
        share, size = tally.flagged(tally.cuts(key)) / tally.total, weight_sums(tally).size
        steps = _STEPS * (np.sqrt(share * (1 - share) / size) + 1 / size)
        found.append(tally.quantiles(np.append(share - steps, share + steps).clip(0, 1)))
    return distinct(*found)[::-1]


def _first_to_flag(curve: Curve, edges: Floats, side: int) -> Ints:
    tally = curve.costs[side].tally
    lengths = np.diff([0, *tally.cuts(edges[::-1]), len(tally.keys)])
    return np.repeat(np.arange(len(edges), -1, -1), lengths)


def _in_use(curve: Curve, positives: Floats, negatives: Floats) -> Counts:
    """Resampled outcomes at the curve's own volume, and at its prevalence if that is known."""
    whole = curve.at(None)
    up, down = positives[0] + positives[1], negatives[0] + negatives[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        share = curve.prevalence or up / (up + down)
        tp, fn, cost = positives * (whole.total * share / up)
        fp, tn, more = negatives * (whole.total * (1 - share) / down)
    return Counts(tp, fp, fn, tn, cost + more, curve.prior)
