"""Each fold at the threshold that was tuned on the other folds."""

from __future__ import annotations

import math
import statistics
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.arrays import mean_of_defined
from thresholdlab.core.comparison.parts import (
    Grouping,
    Parts,
    as_plan,
    comparable,
    filled,
    lacking,
    missed,
    tune,
)
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts, Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.evaluation.models import point_columns
from thresholdlab.core.selection.goals import Requirements
from thresholdlab.core.selection.plan import Plan

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Fold:
    """One fold's results."""

    name: str
    positives: int
    negatives: int
    auc: float
    point: Point | None
    """On this fold, at the threshold tuned on the others, or the one that was kept."""
    value: float
    """The goal's metric there, an amount being per 1,000 cases. Undefined with one class."""
    missed: tuple[str, ...]
    """The constraints that did not hold on this fold."""
    problem: str


@dataclass(frozen=True)
class FoldResults:
    """Results by fold. Means leave out the folds in which a value is undefined."""

    plan: Plan
    folds: tuple[Fold, ...]
    mean_auc: float
    auc_deviation: float
    mean_value: float
    pooled: Counts | None
    """The folds' counts added up, if every fold got a threshold."""
    tuned: Point | None
    """Tuned and scored on all folds, or at the threshold that was kept."""
    default: Point | None
    """At 0.5, where the scores are probabilities."""
    is_kept: bool
    """Whether the threshold was given, and so not tuned."""
    without_fold: int
    """The cases left out because their fold is blank."""

    def table(self) -> pd.DataFrame:
        """A row a fold."""
        import pandas as pd

        return pd.DataFrame(
            {"fold": fold.name, "positives": fold.positives, "negatives": fold.negatives}
            | {"auc": fold.auc, **point_columns(fold.point, self.plan), "note": fold.problem}
            for fold in self.folds
        )


def by_fold(
    curve: Curve,
    folds: Grouping,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    threshold: float | None = None,
) -> FoldResults:
    """Each fold's AUC, and its results at the threshold that was tuned on the other folds.

    Parameters
    ----------
    curve : Curve
        Of all the rows.
    folds : array-like
        Each row's fold, or what `Scores.groups` gives. There may be 2 to 200. Rows whose fold is
        blank are left out.
    optimize : str or Plan, default "f1"
        A metric, or a plan, whose costs, prevalence and way of choosing then apply too.
    require : str or list of str, optional
        Constraints such as `"recall>=0.9"`, besides any that a plan has.
    threshold : float, optional
        A threshold to keep and check, in place of tuning one.

    Returns
    -------
    FoldResults
        The folds, their means, and their counts added up as `pooled`.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> found = by_fold(sweep([0, 1, 0, 1, 0, 0], [1, 6, 3, 4, 2, 5]), list("aabbcc"))
    >>> [fold.auc for fold in found.folds], found.mean_auc
    ([1.0, 1.0, nan], 1.0)
    """
    plan = as_plan(optimize, require)
    curve = plan.apply(curve)
    parts = Parts(curve, folds, "folds")
    names = np.array(parts.names)
    is_fold = np.isin(names, filled(parts.names))
    if is_fold.sum() < 2:
        raise InputError("Apart from blank cells, there are fewer than two folds to compare.")
    volume, found = curve.at(None).total, []
    whole = curve if is_fold.all() else parts.sample(is_fold)
    for name, part in compress(zip(parts.names, parts.shares(), strict=True), is_fold):
        if threshold is None:
            pick, problem = tune(parts.sample(is_fold & (names != name)), plan, volume)
            point = pick and part.at(pick.threshold)
        else:
            point, problem = part.at(threshold), ""
        value = comparable(plan.goal.metric, point)
        if absent := lacking(part):
            value, problem = math.nan, f"It has {absent}, so it is left out of the means."
        broken = tuple(missed(plan.goal, point, volume)) if point else ()
        sizes = part.positives.size, part.negatives.size
        found.append(Fold(name, *sizes, part.auc, point, value, broken, problem))
    aucs = [fold.auc for fold in found if not math.isnan(fold.auc)]
    points = [fold.point for fold in found if fold.point]
    return FoldResults(
        plan=plan,
        folds=tuple(found),
        mean_auc=mean_of_defined(aucs),
        auc_deviation=statistics.stdev(aucs) if len(aucs) > 1 else math.nan,
        mean_value=mean_of_defined([fold.value for fold in found]),
        pooled=Counts.stacked(points).summed() if len(points) == len(found) else None,
        tuned=tune(whole, plan, volume)[0] if threshold is None else whole.at(threshold),
        default=whole.at(0.5) if whole.is_probability else None,
        is_kept=threshold is not None,
        without_fold=_cases(curve) - _cases(whole),
    )


def _cases(curve: Curve) -> int:
    return curve.positives.size + curve.negatives.size
