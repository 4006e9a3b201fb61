"""What a threshold loses if the costs or the prevalence are not as assumed."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Ints, as_numbers, refuse_rows
from thresholdlab.core.curve.costs import ClassCosts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.exact import nearest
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
    """The threshold against the cheapest, if a miss cost `factor` times as much more than a hit.

    `ratio` is then what the average miss costs in false alarms. The other columns are those of
    `prevalence_sensitivity`, for cost.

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
    miss, false_alarm = -_cost_of_flagging(positives), _cost_of_flagging(negatives)
    for factor in factors.tolist():
        dearer = _DearerMisses(positives.tally, 0.0, 0.0, positives, factor)
        outcome = _outcome(replace(curve, given_costs=(dearer, negatives)), threshold, goal)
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
    """The threshold against the best for the goal at each `prevalence`, at the same volume.

    `value` and `best_value` are the goal's metric, and `loss` how much worse the first is. `met`
    says whether the threshold still meets the constraints; if not, its loss may be negative.
    Where no threshold meets them, the best and the loss are NaN. By default the odds of a
    positive run from a tenth to ten times their present value.
    """
    import pandas as pd

    goal = Goal.parse(optimize, require)
    if not (curve.positives.size and curve.negatives.size):
        raise InputError("There is only one class, so its prevalence cannot be changed.")
    if prevalences is None:
        share = curve.prevalence or curve.sample_prevalence
        prevalences = share * _FACTORS / (1 + share * (_FACTORS - 1))
    rows = [
        {
            "prevalence": share,
            **_outcome(curve.with_prevalence(share, volume=curve.volume), threshold, goal),
        }
        for share in as_numbers(prevalences, "prevalences").tolist()
    ]
    return pd.DataFrame(rows)


def _outcome(curve: Curve, threshold: float | None, goal: Goal) -> dict[str, Any]:
    point, rival = curve.at(threshold), nearest(curve, goal)
    best_threshold = best_value = loss = math.nan
    if rival is not None and goal.shortfall(rival) == 0:
        best_threshold, best_value = rival.threshold, rival[goal.metric.key]
        merit, top = float(goal.merit(point)), float(goal.merit(rival))
        loss = (
            0.0 if goal.as_good_as(top) <= merit and goal.as_good_as(merit) <= top else top - merit
        )
    return {
        "value": point[goal.metric.key],
        "best_threshold": best_threshold,
        "best_value": best_value,
        "loss": loss,
        "met": bool(goal.shortfall(point) == 0),
    }


def _cost_of_flagging(costs: ClassCosts) -> float:
    """How much more a class's average case costs when flagged than when passed."""
    all_flagged, all_passed = costs.total(np.array([0, len(costs.tally.keys)]))
    return float(all_flagged - all_passed) / (costs.tally.total or math.nan)


@dataclass(frozen=True, eq=False)
class _DearerMisses(ClassCosts):
    """The positives' costs with each miss's extra multiplied, without summing the rows again."""

    assumed: ClassCosts
    factor: float

    def total(self, cuts: Ints) -> Floats:
        return self._stretched(self.assumed.total(cuts))

    def extremes(self, cuts: Ints) -> Floats:
        return self._stretched(self.assumed.extremes(cuts))

    def _stretched(self, totals: Floats) -> Floats:
        all_caught = self.assumed.total(np.zeros(1, dtype=int))
        return all_caught + self.factor * (totals - all_caught)
