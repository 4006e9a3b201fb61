"""Several models of the same rows: each at its own best threshold, and paired comparisons."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, distinct
from thresholdlab.core.curve.curve import Curve, rows_of
from thresholdlab.core.curve.metrics import Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.evaluation.subsets import as_plan, point_columns, tune
from thresholdlab.core.selection.goals import Goal, Requirements
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty import corrections
from thresholdlab.core.uncertainty.delong import (
    AucComparison,
    auc_interval,
    compare_curves,
    paired_rows,
)
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval
from thresholdlab.core.uncertainty.resampling import Resamples, bin_pair, draw_batches
from thresholdlab.core.uncertainty.sizes import class_sizes, critical_value, tail_of

if TYPE_CHECKING:
    import pandas as pd

MOST_MODELS = 12
_NOISE = 1e-12


def partial_auc(curve: Curve, max_fpr: float = 0.1, *, standardised: bool = False) -> float:
    """The area under the ROC curve up to a false positive rate.

    Parameters
    ----------
    curve : Curve
        From `sweep`.
    max_fpr : float, default 0.1
        Where the area ends: above 0 and at most 1.
    standardised : bool, default False
        Use McClish's (1989) scale, on which random scores give 0.5 and perfect ones 1.

    Returns
    -------
    float
        The area, or NaN if a class is absent.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> partial_auc(curve, 0.5), round(partial_auc(curve, 0.5, standardised=True), 3)
    (0.25, 0.667)
    """
    if not 0 < max_fpr <= 1:
        raise InputError(f"The highest FPR must be above 0 and at most 1, but it is {max_fpr}.")
    positives, negatives = curve.positives, curve.negatives
    if curve.lacking:
        return math.nan
    # Each positive adds a strip from its own FPR to the limit; a tie with negatives, a wedge.
    end, start = (
        negatives.flagged(cuts) / negatives.total for cuts in negatives.ties(positives.keys)
    )
    inside = (np.minimum(end, max_fpr) - start).clip(0)
    strips = (max_fpr - end).clip(0) + inside**2 / (2 * np.where(end > start, end - start, 1))
    mass = 1 if positives.mass is None else positives.mass
    area = float((strips * mass).sum() / positives.total)
    return _standardised(area, max_fpr) if standardised else area


def _standardised(area: float, max_fpr: float) -> float:
    diagonal = max_fpr**2 / 2
    return (1 + (area - diagonal) / (max_fpr - diagonal)) / 2


@dataclass(frozen=True)
class ModelResult:
    """One model's results. Its point was tuned on these rows, so it is optimistic."""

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
    lower_is_positive: bool

    @property
    def runs_backwards(self) -> bool:
        """Whether it ranks clearly worse than chance, as if its direction were the other."""
        return self.auc_interval.high < 0.5


@dataclass(frozen=True)
class PairedComparison:
    """Two models on the same rows. Differences are A's value less B's."""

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
    """Models ranked by one goal."""

    plan: Plan
    max_fpr: float
    standings: dict[str, ModelResult]
    """The best at the goal first. Models that cannot meet it come last, by AUC."""
    curves: Mapping[str, Curve] = field(repr=False)

    def duel(
        self, a: str | None = None, b: str | None = None, *, method: str = "welch"
    ) -> PairedComparison:
        """The paired comparison of the models named `a` and `b`, by default the leading two.

        `method` is that of `compare_auc`.
        """
        if unknown := {a, b} - {None, *self.standings}:
            raise InputError(f"There is no model {unknown.pop()!r} in {list(self.standings)}.")
        a = next(name for name in self.standings if name != b) if a is None else a
        b = next((name for name in self.standings if name != a), a) if b is None else b
        curves, goal = (self.curves[a], self.curves[b]), self.plan.goal
        auc = compare_curves(*curves, method=method)
        first, second = self.standings[a].point, self.standings[b].point
        difference, interval = math.nan, UNDEFINED
        if first and second:
            difference = first[goal.metric.key] - second[goal.metric.key]
            if not math.isnan(auc.p_value):
                interval = difference_interval(curves, (first, second), goal, seed=self.plan.seed)
        return PairedComparison(a, b, auc, difference, interval)

    def table(self) -> pd.DataFrame:
        """A row a model, the best first."""
        import pandas as pd

        areas = ("average_precision", "partial_auc", "standardised_partial_auc")
        return pd.DataFrame(
            {"model": each.name, "auc": each.auc}
            | {"auc_low": each.auc_interval.low, "auc_high": each.auc_interval.high}
            | {name: getattr(each, name) for name in areas}
            | point_columns(each.point, self.plan)
            for each in self.standings.values()
        )


def compare_models(
    curves: Mapping[str, Curve],
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    max_fpr: float = 0.1,
) -> ModelComparison:
    """Rank models of the same rows by a goal, each at its own best threshold."""
    check_model_count(len(curves))
    if not all(curve.is_labelled for curve in curves.values()):
        raise InputError("Comparing needs labels, for all rows or for a sample of them.")
    plan = reduce(Plan.assuming, curves.values(), as_plan(optimize, require))
    curves = {name: plan.apply(curve) for name, curve in curves.items()}

    def rank(each: ModelResult) -> tuple[float, float]:
        return math.inf if each.point is None else -float(plan.goal.merit(each.point)), -each.auc

    ranked = sorted((_result(name, curves[name], plan, max_fpr) for name in curves), key=rank)
    return ModelComparison(plan, max_fpr, {each.name: each for each in ranked}, curves)


def _result(name: str, curve: Curve, plan: Plan, max_fpr: float) -> ModelResult:
    area = partial_auc(curve, max_fpr)
    point, problem = tune(curve, plan)
    return ModelResult(
        name=name,
        auc=curve.auc,
        auc_interval=auc_interval(curve),
        average_precision=curve.average_precision,
        partial_auc=area,
        standardised_partial_auc=_standardised(area, max_fpr),
        point=point,
        problem=problem,
        default=curve.at(0.5) if curve.is_probability else None,
        lower_is_positive=curve.lower_is_positive,
    )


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
    """The rows that two rules decide differently: two models, or one at two thresholds."""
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
        return float(total * a.scale[0 if positive else 1])

    gained, lost = after & ~before, before & ~after
    return Flips(
        rows=changed,
        is_flagged=after[changed],
        newly_caught=size(gained, positive=True),
        newly_missed=size(lost, positive=True),
        new_false_alarms=size(gained, positive=False),
        cleared_false_alarms=size(lost, positive=False),
    )


RESAMPLES = 1000
# Bin edges lie this many standard errors of each class's flagged share to either side of the pick.
_STEPS = np.geomspace(0.25, 30, 11)


def difference_interval(
    curves: tuple[Curve, Curve],
    points: tuple[Point, Point],
    goal: Goal,
    *,
    confidence: float = 0.95,
    seed: int = 0,
) -> Interval:
    """The percentile interval of the first model's value of the goal less the second's.

    Both models see the same resamples, and each picks its threshold again on every one.
    """
    if curves[0].n_groups and curves[0].ranking.fewest_subjects < 2:
        return UNDEFINED
    tail, key = tail_of(confidence), goal.metric.key
    pair = bin_pair(curves, list(map(_edges, curves, points)), by_cost=key == "cost")

    def difference(*models: Resamples) -> Floats:
        first, second = (each.values(goal, each.best(goal, or_nearest=True)) for each in models)
        return first - second

    differences = [
        difference(*(Resamples(binned, draws.in_bag) for binned in pair))
        for draws in draw_batches(pair[0], RESAMPLES, seed)
    ]
    # The points need not be the exact optima, so only the spread about those is carried over.
    spread = np.concatenate(differences) - difference(*map(Resamples.original, pair))
    spread = spread[np.isfinite(spread)]
    if len(spread) < RESAMPLES / 2:
        return UNDEFINED
    # Percentiles of few cases are too narrow, by as much as z falls short of Student's t.
    size = max(2.0, min(*class_sizes(curves[0]), curves[0].ranking.fewest_subjects))
    spread *= critical_value(confidence, size - 1) / critical_value(confidence)
    observed = points[0][key] - points[1][key]
    found = Interval(*(observed + np.quantile(spread, [tail, 1 - tail])).tolist())
    if not spread.any() and _rank_alike(*curves):
        return found
    # No resample holds the cases that the sample lacks, and only one model may get them wrong.
    first, second = (
        corrections.unseen_losses(curve, point, goal.metric, class_sizes(curve), confidence)
        for curve, point in zip(curves, points, strict=True)
    )
    return found.including(observed, *(observed + first), *(observed - second))


def _rank_alike(a: Curve, b: Curve) -> bool:
    """Whether one score is a rescaling of the other, and so the same model."""
    first, second = (np.unique(rows.keys, return_inverse=True)[1] for rows in paired_rows(a, b))
    return np.array_equal(first, second)


def _edges(curve: Curve, point: Point) -> Floats:
    """A few dozen keys from the lowest upwards, closest together around the pick."""
    key = curve.ranking.neighbours(np.array([curve.oriented(point.threshold)]))[1]
    found = [key[key < np.inf], np.minimum(curve.positives.keys[:1], curve.negatives.keys[:1])]
    for tally, size in zip((curve.positives, curve.negatives), class_sizes(curve), strict=True):
        share = tally.flagged(tally.cuts(key)) / tally.total
        steps = _STEPS * (np.sqrt(share * (1 - share) / size) + 1 / size)
        found.append(tally.quantiles(np.append(share - steps, share + steps).clip(0, 1)))
    return distinct(*found)
