"""What a threshold loses if the costs or the prevalence are not as assumed."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Ints, as_numbers, refuse_rows
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import ClassCosts
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.exact import best_feasible
from thresholdlab.core.selection.goals import Goal, Requirements

if TYPE_CHECKING:
    import pandas as pd

# From a tenth to ten times what was assumed, with the assumption itself in the middle.
_FACTORS = 10.0 ** (np.arange(-6, 7) / 6)


def cost_sensitivity(
    curve: Curve,
    threshold: float | None,
    *,
    require: Requirements = (),
    factors: ArrayLike | None = None,
) -> pd.DataFrame:
    """Compare a threshold with the cheapest one, if misses cost more or less than assumed.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    threshold : float or None
        The threshold in use. None flags nothing.
    require : str or list of str, optional
        Constraints, such as "recall>=0.9" or "fpr<=1%".
    factors : array-like, optional
        What the extra cost of a miss over a hit is multiplied by. By default 0.1 to 10.

    Returns
    -------
    pandas.DataFrame
        A row for each `factor`. `ratio` is what the average miss then costs in false alarms. The
        other columns are those of `prevalence_sensitivity`, for cost.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 1, 0, 0, 1], [1, 2, 3, 4, 5])
    >>> cost_sensitivity(curve, 5, factors=[1, 5])[["ratio", "best_threshold", "loss"]]
       ratio  best_threshold  loss
    0    1.0             5.0   0.0
    1    5.0             2.0   3.0
    """
    import pandas as pd

    goal, rows = Goal.parse("cost", require), []
    factors = _FACTORS if factors is None else as_numbers(factors, "factors")
    refuse_rows(factors <= 0, factors, "factors", "is not above 0")
    positives, negatives = curve.costs
    miss, false_alarm = -positives.of_flagging, negatives.of_flagging
    for factor in factors.tolist():
        scaled = _ScaledMisses(positives.tally, 0.0, 0.0, positives, factor)
        outcome = _outcome(replace(curve, given_costs=(scaled, negatives)), threshold, goal)
        ratio = factor * miss / false_alarm if false_alarm else math.nan
        rows.append({"factor": factor, "ratio": ratio, **outcome})
    return pd.DataFrame(rows)


def prevalence_sensitivity(
    curve: Curve,
    threshold: float | None,
    optimize: str = "f1",
    *,
    require: Requirements = (),
    prevalences: ArrayLike | None = None,
) -> pd.DataFrame:
    """Compare a threshold with the best one at other prevalences, at the same volume.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    threshold : float or None
        The threshold in use. None flags nothing.
    optimize : str, default "f1"
        The metric, such as "youden", "f2" or "cost". `METRICS` lists them.
    require : str or list of str, optional
        Constraints, such as "recall>=0.9" or "fpr<=1%".
    prevalences : array-like, optional
        By default the odds of a positive run from a tenth to ten times their present value.

    Returns
    -------
    pandas.DataFrame
        A row for each `prevalence`. `value` is the metric at the threshold, `best_value` that at
        `best_threshold`, and `loss` how much worse the first is. `met` says whether the threshold
        still meets the constraints; if not, its loss may be negative. Where no threshold meets
        them, the best and the loss are NaN.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 1, 0, 0, 1], [1, 2, 3, 4, 5])
    >>> prevalence_sensitivity(curve, 5, prevalences=[0.1, 0.9])["best_threshold"].tolist()
    [5.0, 2.0]
    """
    import pandas as pd

    goal = Goal.parse(optimize, require)
    if not (curve.positives.size and curve.negatives.size):
        raise InputError("There is only one class, so its prevalence cannot be changed.")
    if prevalences is None:
        share = curve.prevalence or curve.sample_prevalence
        prevalences = share * _FACTORS / (1 + share * (_FACTORS - 1))
    rows = []
    for share in as_numbers(prevalences, "prevalences").tolist():
        shifted = curve.with_prevalence(share, volume=curve.volume)
        rows.append({"prevalence": share, **_outcome(shifted, threshold, goal)})
    return pd.DataFrame(rows)


def _outcome(curve: Curve, threshold: float | None, goal: Goal) -> dict[str, Any]:
    point, optimum = curve.at(threshold), best_feasible(curve, goal)
    best_threshold = best_value = loss = math.nan
    if optimum:
        best_threshold, best_value = optimum.threshold, optimum[goal.metric.key]
        merit, top = float(goal.merit(point)), float(goal.merit(optimum))
        is_tie = goal.as_good_as(top) <= merit and goal.as_good_as(merit) <= top
        loss = 0.0 if is_tie else top - merit
    return {
        "value": point[goal.metric.key],
        "best_threshold": best_threshold,
        "best_value": best_value,
        "loss": loss,
        "met": bool(goal.shortfall(point) == 0),
    }


@dataclass(frozen=True, eq=False)
class _ScaledMisses(ClassCosts):
    """The positives' costs with each miss's extra multiplied, without summing the rows again."""

    assumed: ClassCosts
    factor: float

    def total(self, cuts: Ints) -> Floats:
        return self._scaled(self.assumed.total(cuts))

    def extremes(self, cuts: Ints) -> Floats:
        return self._scaled(self.assumed.extremes(cuts))

    def _scaled(self, totals: Floats) -> Floats:
        all_caught = self.assumed.total(np.zeros(1, dtype=int))
        return all_caught + self.factor * (totals - all_caught)
