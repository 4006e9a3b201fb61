"""Several models of the same rows: each at its own best threshold, and two head to head."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.arrays import Bools, Ints
from thresholdlab.core.comparison.paired import difference_interval
from thresholdlab.core.comparison.parts import as_plan, rows_of, tune
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.point import Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import Requirements
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.delong import AucComparison, auc_interval, compare_curves
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval

if TYPE_CHECKING:
    import pandas as pd

MOST_MODELS = 12
_NOISE = 1e-12


def partial_auc(curve: Curve, max_fpr: float = 0.1, *, standardised: bool = False) -> float:
    """The area under the ROC curve up to an FPR.

    `standardised` is McClish's scale, on which chance gives 0.5 and a perfect model 1.

    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> partial_auc(curve, 0.5), round(partial_auc(curve, 0.5, standardised=True), 3)
    (0.25, 0.667)
    """
    if not 0 < max_fpr <= 1:
        raise InputError(f"The highest FPR must be above 0 and at most 1, but it is {max_fpr}.")
    positives, negatives = curve.positives, curve.negatives
    if not (positives.size and negatives.size):
        return math.nan
    # Each positive adds a strip from its own FPR to the limit; a tie with negatives, a wedge.
    keys = positives.keys
    start, end = (
        negatives.flagged(negatives.keys.searchsorted(keys, side)) / negatives.total
        for side in ("right", "left")
    )
    inside = (np.minimum(end, max_fpr) - start).clip(0)
    strips = (max_fpr - end).clip(0) + inside**2 / (2 * np.where(end > start, end - start, 1))
    mass = 1 if positives.mass is None else positives.mass
    area = float((strips * mass).sum() / positives.total)
    return _standardised(area, max_fpr) if standardised else area


def _standardised(area: float, max_fpr: float) -> float:
    chance = max_fpr**2 / 2
    return (1 + (area - chance) / (max_fpr - chance)) / 2


@dataclass(frozen=True)
class Standing:
    """One model's results. Its point was tuned on these rows, which flatters it."""

    name: str
    auc: float
    auc_interval: Interval
    average_precision: float
    partial_auc: float
    standardised_partial_auc: float
    point: Point | None
    problem: str
    """Why there is no point."""
    default: Point | None
    """At 0.5, where the scores are probabilities."""


@dataclass(frozen=True)
class Duel:
    """Two models head to head. Differences are A's value less B's."""

    a: str
    b: str
    auc: AucComparison
    difference: float
    """In the goal's metric, with each model at its own threshold."""
    interval: Interval

    @property
    def is_clear(self) -> bool:
        """Whether the difference in the goal is more than noise."""
        return self.interval.low > _NOISE or self.interval.high < -_NOISE


@dataclass(frozen=True, eq=False)
class ModelComparison:
    plan: Plan
    max_fpr: float
    standings: dict[str, Standing]
    """The best at the goal first. Models that cannot meet it come last, by AUC."""
    curves: Mapping[str, Curve] = field(repr=False)

    def duel(self, a: str | None = None, b: str | None = None) -> Duel:
        """The paired tests of two models, by default the leading two."""
        if unknown := {a, b} - {None, *self.standings}:
            raise InputError(f"There is no model {unknown.pop()!r} in {list(self.standings)}.")
        a = next(name for name in self.standings if name != b) if a is None else a
        b = next((name for name in self.standings if name != a), a) if b is None else b
        curves, goal = (self.curves[a], self.curves[b]), self.plan.goal
        auc = compare_curves(*curves)
        first, second = self.standings[a].point, self.standings[b].point
        if first is None or second is None:
            return Duel(a, b, auc, math.nan, UNDEFINED)
        interval = UNDEFINED
        if not math.isnan(auc.p_value):
            interval = difference_interval(curves, (first, second), goal, seed=self.plan.seed)
        return Duel(a, b, auc, first[goal.metric.key] - second[goal.metric.key], interval)

    def table(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(
            {
                "model": each.name,
                "auc": each.auc,
                "auc_low": each.auc_interval.low,
                "auc_high": each.auc_interval.high,
                "average_precision": each.average_precision,
                "partial_auc": each.partial_auc,
                "standardised_partial_auc": each.standardised_partial_auc,
                **point_columns(each.point, self.plan),
            }
            for each in self.standings.values()
        )


def point_columns(point: Point | None, plan: Plan) -> dict[str, float]:
    """A point as a table's cells: its threshold, counts, the goal and the usual rates."""
    keys = ("tp", "fp", "fn", "tn", plan.optimize, "precision", "recall", "fpr", "flagged")
    if point is None:
        return dict.fromkeys(("threshold", *keys), math.nan)
    return {"threshold": point.threshold} | {key: point[key] for key in keys}


def compare_models(
    curves: Mapping[str, Curve],
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    max_fpr: float = 0.1,
) -> ModelComparison:
    """Rank named curves of the same rows by a goal, each at its own best threshold.

    >>> from thresholdlab import sweep
    >>> y = [0, 0, 0, 1, 0, 1, 1, 1]
    >>> old, new = sweep(y, [3, 1, 6, 2, 5, 4, 0, 7]), sweep(y, range(8))
    >>> found = compare_models({"old": old, "new": new})
    >>> list(found.standings), found.duel().is_clear
    (['new', 'old'], False)
    """
    check_model_count(len(curves))
    plan = as_plan(optimize, require)

    def standing(name: str, curve: Curve) -> Standing:
        area = partial_auc(curve, max_fpr)
        return Standing(
            name, curve.auc, auc_interval(curve), curve.average_precision, area,
            _standardised(area, max_fpr), *tune(curve, plan),
            curve.at(0.5) if curve.is_probability else None,
        )  # fmt: skip

    def rank(each: Standing) -> tuple[float, float]:
        return math.inf if each.point is None else -float(plan.goal.merit(each.point)), -each.auc

    ranked = sorted((standing(*pair) for pair in curves.items()), key=rank)
    return ModelComparison(plan, max_fpr, {each.name: each for each in ranked}, dict(curves))


def check_model_count(count: int) -> None:
    if not 1 <= count <= MOST_MODELS:
        raise InputError(f"Compare from 1 to {MOST_MODELS} models at a time, not {count:,}.")


@dataclass(frozen=True, eq=False)
class Flips:
    """What changes on going from one rule to another. The four sizes are counted as in use."""

    rows: Ints
    """The positions of the rows whose decision flips, ascending."""
    is_flagged: Bools
    """For each of those rows, whether the second rule is the one that flags it."""
    newly_caught: float
    newly_missed: float
    new_false_alarms: float
    cleared_false_alarms: float


def flips(a: Curve, threshold_a: float | None, b: Curve, threshold_b: float | None) -> Flips:
    """The rows that two rules decide differently: two models, or one at two thresholds.

    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> changed = flips(curve, 0.5, curve, 0.3)
    >>> changed.rows.tolist(), changed.newly_caught, changed.new_false_alarms
    ([1, 2], 1.0, 1.0)
    """
    rows = rows_of(a)
    if not np.array_equal(rows.positives, rows_of(b).positives):
        raise InputError("Decisions can only be set side by side for the same rows and labels.")
    before, after = (
        rows_of(curve).keys >= np.float64(curve.oriented(curve.at(threshold).threshold))
        for curve, threshold in ((a, threshold_a), (b, threshold_b))
    )
    changed = np.flatnonzero((before != after) & (rows.positives | rows.negatives))

    def size(which: Bools, *, positive: bool) -> float:
        mass = (a.positives if positive else a.negatives).mass
        if mass is None:
            total = np.count_nonzero(which & (rows.positives if positive else rows.negatives))
        else:
            total = mass[which[rows.order(positive=positive)]].sum()
        return float(total * a.scale[not positive])

    gained, lost = after & ~before, before & ~after
    sizes = (size(which, positive=side) for side in (True, False) for which in (gained, lost))
    return Flips(changed, after[changed], *sizes)
