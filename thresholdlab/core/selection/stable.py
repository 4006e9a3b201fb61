"""The threshold expected to do best on new rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, distinct, running_total
from thresholdlab.core.curve.costs import ClassCosts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.effective_size import SplitSum, weight_sums
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.curve.point import Point
from thresholdlab.core.curve.tally import Ranking
from thresholdlab.core.selection.exact import best
from thresholdlab.core.selection.goals import Goal, Requirements
from thresholdlab.core.selection.smoothing import smoothed_share

_STANDARD_ERRORS = 3
_TAIL_KEYS = 64
# More cases than this settle nothing further, and would swamp the priors in floating point.
_MOST_CASES = 1e9


@dataclass(frozen=True, eq=False)
class _Amounts:
    """The gains from flagging, or the losses. Without costs, the positives or the negatives."""

    by_step: Floats
    """Their sum at each step from one candidate to the next."""
    squares: float
    """The sum of each case's amount, squared."""

    @property
    def effective_cases(self) -> Floats:
        """Each step's part of Kish's effective sample size."""
        total = self.by_step.sum()
        return self.by_step * min(total / self.squares, _MOST_CASES / total)

    def flagged_if(self, cases: Floats) -> Floats:
        """The amount that each candidate would flag, if it were spread as these cases are."""
        flagged = running_total(cases)
        return flagged * (self.by_step.sum() / flagged[-1])

    def __add__(self, other: _Amounts) -> _Amounts:
        return _Amounts(self.by_step + other.by_step, self.squares + other.squares)


def recommend(
    curve: Curve, optimize: str = "f1", *, require: Requirements = (), seed: int = 0
) -> Point:
    """Find the threshold expected to do best on new rows, of those that meet the constraints here.

    It is the optimum once the probability of a positive is smoothed along the ranks, so it follows
    less noise than `best`, which it approaches as the sample grows.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    optimize : str, default "f1"
        The metric, such as "youden", "f2" or "cost". `METRICS` lists them.
    require : str or list of str, optional
        Constraints, such as "recall>=0.9" or "fpr<=1%".
    seed : int, default 0
        Has no effect, as nothing is drawn at random.

    Returns
    -------
    Point
        The threshold, with its real counts on these rows.

    Raises
    ------
    GoalNotMetError
        If no threshold meets the constraints.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 0, 1, 0, 0, 1, 0, 0, 1, 1, 0, 1, 1], range(14))
    >>> best(curve, "f1").threshold, recommend(curve, "f1").threshold
    (9.0, 6.0)
    """
    goal = Goal.parse(optimize, require)
    exact = best(curve, optimize, require=goal.constraints)
    _, exact_key = curve.keys_around(exact.threshold)
    keys = distinct(_candidates(curve.ranking), exact_key)[::-1]
    start = int(np.count_nonzero(keys > exact_key))
    priced = curve if goal.metric.key == "cost" else replace(curve, given_costs=None)
    gains, losses = _gains_and_losses(priced.costs[0], curve.scale[0], keys)
    more_gains, more_losses = _gains_and_losses(priced.costs[1], curve.scale[1], keys)
    gains, losses = gains + more_gains, losses + more_losses
    if _are_separable(gains, losses):
        return exact

    merit, is_credible = _smoothed_merit(gains, losses, goal, start=start, prior=curve.prior)
    is_allowed = is_credible & _is_eligible(curve.counts(keys), goal)
    is_allowed[start] = True
    allowed = np.flatnonzero(is_allowed)
    pick = allowed[np.nan_to_num(merit[allowed], nan=-np.inf).argmax()]
    return exact if pick == start else curve.point(keys[pick])


def _candidates(ranking: Ranking) -> Floats:
    """The landmarks, and keys that lie ever closer towards the ends of each class."""
    if ranking.is_small:
        return ranking.landmarks
    picks = [ranking.landmarks]
    for keys in (ranking.positives.keys, ranking.negatives.keys):
        if len(keys):
            depths = np.geomspace(1, len(keys), _TAIL_KEYS).astype(int)
            picks += [keys[depths - 1], keys[-depths]]
    return np.concatenate(picks)


def _gains_and_losses(costs: ClassCosts, scale: float, keys: Floats) -> tuple[_Amounts, _Amounts]:
    """What flagging gains on one class's rows, and what it loses."""
    tally, gain = costs.tally, costs.passed - costs.flagged
    cuts = tally.cuts(keys)
    if costs.varies and np.any(gain):
        gains = -np.diff(costs.total(cuts)) * scale
        columns = tally.cases, tally.weights, tally.weights, gain, gain
        squares = SplitSum(len(tally.keys), *columns).at(0)[0] * scale**2
    else:
        each = scale * np.max(gain)
        gains, squares = np.diff(tally.flagged(cuts)) * each, weight_sums(tally).squares * each**2
    norm = gains @ gains or 1.0
    up, down = np.maximum(gains, 0), np.maximum(-gains, 0)
    return _Amounts(up, squares * (up @ up / norm)), _Amounts(down, squares * (down @ down / norm))


def _are_separable(gains: _Amounts, losses: _Amounts) -> bool:
    """Whether no loss ranks above a gain, which leaves no noise to smooth."""
    up, down = np.flatnonzero(gains.by_step), np.flatnonzero(losses.by_step)
    return not (len(up) and len(down)) or up[-1] <= down[0]


def _smoothed_merit(
    gains: _Amounts, losses: _Amounts, goal: Goal, *, start: int, prior: float
) -> tuple[Floats, Bools]:
    """Each candidate's merit after smoothing, and whether the smoothing fits the rows there.

    It fits if its residuals, summed from the exact optimum (`start`) to the candidate, stay
    within a few standard errors.
    """
    positives, negatives = gains.effective_cases, losses.effective_cases
    cases = positives + negatives
    has_cases = cases > 0
    share = np.zeros(len(cases))
    share[has_cases] = smoothed_share(
        positives[has_cases], negatives[has_cases], jump_after=int(has_cases[:start].sum())
    )
    tp, fp = gains.flagged_if(cases * share), losses.flagged_if(cases * (1 - share))
    merit = goal.merit(Counts(tp, fp, tp[-1] - tp, fp[-1] - fp, fp - tp, prior))
    residual = running_total(positives - cases * share)
    variance = running_total(cases * share * (1 - share))
    tolerance = _STANDARD_ERRORS * np.sqrt(np.abs(variance - variance[start]) + 1)
    return merit, np.abs(residual - residual[start]) <= tolerance


def _is_eligible(counts: Counts, goal: Goal) -> Bools:
    """Which candidates meet the constraints, and change the metric by the last rows they flag.

    Without the second test, the most recall would go on to spend all its slack on false alarms.
    """
    merit, winners = goal.merit(counts), goal.winners(counts)
    is_dominated = ~winners & (merit == merit[winners.argmax()])
    is_feasible = (goal.shortfall(counts) == 0) & ~np.isnan(merit)
    return is_feasible & ~is_dominated & (np.diff(merit, prepend=np.nan) != 0)
