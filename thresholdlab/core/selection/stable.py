"""The threshold expected to do best on new rows."""

from __future__ import annotations

from dataclasses import dataclass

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
class _Side:
    """The rows that speak for flagging, or those that speak against it."""

    stakes: Floats
    """What the rows add up to at each step from one candidate to the next."""
    squares: float
    """The sum of each case's stake, squared."""

    @property
    def cases(self) -> Floats:
        """The stakes as equal cases that would tell as much: Kish's effective sample size."""
        total = self.stakes.sum()
        return self.stakes * min(total / self.squares, _MOST_CASES / total)

    def spread_like(self, cases: Floats) -> Floats:
        """What each candidate would flag if the stakes lay as these cases do."""
        flagged = running_total(cases)
        return flagged * (self.stakes.sum() / flagged[-1])

    def __add__(self, other: _Side) -> _Side:
        return _Side(self.stakes + other.stakes, self.squares + other.squares)


def recommend(
    curve: Curve, optimize: str = "f1", *, require: Requirements = (), seed: int = 0
) -> Point:
    """The threshold expected to do best on new rows, of those that meet the constraints on these.

    It is the optimum once the chance of a positive is smoothed along the ranks, so it chases less
    noise than `best`, which it approaches as the sample grows. Its counts are the real ones.
    Nothing is drawn at random, so every `seed` gives the same answer.

    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 0, 1, 0, 0, 1, 0, 0, 1, 1, 0, 1, 1], range(14))
    >>> best(curve, "f1").threshold, recommend(curve, "f1").threshold
    (9.0, 6.0)
    """
    goal = Goal.parse(optimize, require)
    exact = best(curve, optimize, require=goal.constraints)
    _, exact_key = curve.ranking.neighbours(np.array([curve.oriented(exact.threshold)]))
    keys = distinct(_candidates(curve.ranking), exact_key)[::-1]
    start = int(np.count_nonzero(keys > exact_key))
    sides = _sides(curve, keys, by_cost=goal.metric.key == "cost")
    if _are_apart(*sides):
        return exact

    merit, is_credible = _smoothed_merit(*sides, goal, start=start, prior=curve.prior)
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


def _sides(curve: Curve, keys: Floats, *, by_cost: bool) -> tuple[_Side, _Side]:
    """The positives and the negatives or, by cost, the rows that flagging gains and loses on."""
    costs = (
        curve.costs
        if by_cost
        else (ClassCosts(curve.positives, 0.0, 1.0), ClassCosts(curve.negatives, 1.0, 0.0))
    )
    first, second = (_split(*each, keys) for each in zip(costs, curve.scale, strict=True))
    return first[0] + second[0], first[1] + second[1]


def _split(costs: ClassCosts, scale: float, keys: Floats) -> tuple[_Side, _Side]:
    """One class's gains from flagging, and its losses."""
    tally, gain = costs.tally, costs.passed - costs.flagged
    cuts = tally.cuts(keys)
    if costs.varies and np.any(gain):
        gains = -np.diff(costs.total(cuts)) * scale
        columns = tally.cases, tally.weights, tally.weights, gain, gain
        squares = SplitSum(len(tally.keys), *columns).at(0)[0] * scale**2
    else:
        each = scale * np.max(gain)
        gains, squares = np.diff(tally.flagged(cuts)) * each, weight_sums(tally).squares * each**2
    whole = gains @ gains or 1.0
    up, down = np.maximum(gains, 0), np.maximum(-gains, 0)
    return _Side(up, squares * (up @ up / whole)), _Side(down, squares * (down @ down / whole))


def _are_apart(gains: _Side, losses: _Side) -> bool:
    """Whether no loss ranks above a gain, which leaves no noise to smooth."""
    up, down = np.flatnonzero(gains.stakes), np.flatnonzero(losses.stakes)
    return not (len(up) and len(down)) or up[-1] <= down[0]


def _smoothed_merit(
    gains: _Side, losses: _Side, goal: Goal, *, start: int, prior: float
) -> tuple[Floats, Bools]:
    """Each candidate's merit after smoothing, and whether the rows bear the smoothing out.

    They don't where, from the exact optimum to the candidate, it is off by more than chance.
    """
    positives, negatives = gains.cases, losses.cases
    cases = positives + negatives
    held = cases > 0
    share = np.zeros(len(cases))
    share[held] = smoothed_share(
        positives[held], negatives[held], jump_after=int(held[:start].sum())
    )
    tp, fp = gains.spread_like(cases * share), losses.spread_like(cases * (1 - share))
    merit = goal.merit(Counts(tp, fp, tp[-1] - tp, fp[-1] - fp, fp - tp, prior))
    error = running_total(positives - cases * share)
    variance = running_total(cases * share * (1 - share))
    room = _STANDARD_ERRORS * np.sqrt(np.abs(variance - variance[start]) + 1)
    return merit, np.abs(error - error[start]) <= room


def _is_eligible(counts: Counts, goal: Goal) -> Bools:
    """Which candidates meet the constraints, and change the metric by the last rows they flag.

    Without the second test, the most recall would go on to spend all its slack on false alarms.
    """
    merit = goal.merit(counts)
    return (goal.shortfall(counts) == 0) & ~np.isnan(merit) & (np.diff(merit, prepend=np.nan) != 0)
