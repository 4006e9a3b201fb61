"""The threshold expected to do best on new rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, distinct
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts, MetricName, Point
from thresholdlab.core.curve.tally import Ranking
from thresholdlab.core.selection.exact import best
from thresholdlab.core.selection.goals import Goal, Requirements
from thresholdlab.core.selection.smoothing import smoothed_share
from thresholdlab.core.uncertainty.sizes import class_design_effect, weight_sums
from thresholdlab.core.uncertainty.sums import SplitSum

_STANDARD_ERRORS = 3
_TAIL_KEYS = 64
# More cases than this settle nothing further, and would swamp the priors in floating point.
_MOST_CASES = 1e9


@dataclass(frozen=True, eq=False)
class Amounts:
    """The gains from flagging, or the losses. Without costs, the positives or the negatives.

    Arrays have a row a curve.
    """

    by_step: Floats
    """Their sum at each step from one candidate to the next."""
    squares: Floats
    """The sum of each case's amount, squared."""

    @property
    def effective_cases(self) -> Floats:
        """Each step's part of Kish's effective sample size."""
        total = self.by_step.sum(axis=1, keepdims=True)
        return self.by_step * np.minimum(total / self.squares, _MOST_CASES / total)

    def flagged_if(self, cases: Floats) -> Floats:
        """The amount that each candidate would flag, if it were spread as these cases are."""
        flagged = _running(cases)
        return flagged * (self.by_step.sum(axis=1, keepdims=True) / flagged[:, -1:])

    def __add__(self, other: Amounts) -> Amounts:
        return Amounts(self.by_step + other.by_step, self.squares + other.squares)

    def __getitem__(self, curves: Bools) -> Amounts:
        return Amounts(self.by_step[curves], self.squares[curves])


def recommend(curve: Curve, optimize: MetricName = "f1", *, require: Requirements = ()) -> Point:
    """The threshold expected to do best on new rows, of those that meet the constraints here."""
    goal = Goal.parse(optimize, require)
    exact = best(curve, optimize, require=goal.constraints)
    _, exact_key = curve.keys_around(exact.threshold)
    keys = distinct(_candidates(curve.ranking), exact_key)[::-1]
    start = int(np.count_nonzero(keys > exact_key))
    gains, losses = gains_and_losses([curve], keys[None], goal)
    if are_separable(gains, losses)[0]:
        return exact

    smoothed, [is_credible] = smoothed_counts(gains, losses, keys[None], np.array([start]))
    [merit] = goal.merit(replace(smoothed, prior=curve.prior))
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


def gains_and_losses(curves: Sequence[Curve], keys: Floats, goal: Goal) -> tuple[Amounts, Amounts]:
    """What flagging gains and what it loses, from each of a curve's descending keys to the next."""
    gains, losses = [], []
    for is_negative in (False, True):
        pairs = zip(curves, keys, strict=True)
        found = [
            _flagging(curve, own, is_negative, goal.metric.key == "cost") for curve, own in pairs
        ]
        totals, squares = map(np.array, zip(*found, strict=True))
        steps = np.diff(totals)
        unit = squares / np.vecdot(steps, steps).clip(1e-300)
        up, down = np.maximum(steps, 0), np.maximum(-steps, 0)
        gains.append(Amounts(up, (unit * np.vecdot(up, up))[:, None]))
        losses.append(Amounts(down, (unit * np.vecdot(down, down))[:, None]))
    return gains[0] + gains[1], losses[0] + losses[1]


def _flagging(curve: Curve, keys: Floats, is_negative: bool, by_cost: bool) -> tuple[Floats, float]:
    """What each key gains on one class's rows, and the sum of the cases' squared gains.

    Where cases share subjects the sum is larger by the design effect, so they count as fewer.
    """
    costs, scale = curve.costs[is_negative], curve.scale[is_negative]
    tally, cuts = costs.tally, costs.tally.cuts(keys)
    gain: Any = costs.passed - costs.flagged if by_cost else -1.0 if is_negative else 1.0
    if isinstance(gain, np.ndarray):
        if gain.any():
            columns = tally.cases, tally.weights, tally.weights, gain, gain
            squares = SplitSum(len(gain), *columns).at(0)[0] * class_design_effect(tally)
            return -costs.total(cuts) * scale, squares * scale**2
        gain = 0.0
    squares = weight_sums(tally).squares
    return tally.flagged(cuts) * (scale * gain), squares * (scale * gain) ** 2


def are_separable(gains: Amounts, losses: Amounts) -> Bools:
    """For each curve, whether no loss ranks above a gain, which leaves no noise to smooth."""
    is_below_a_loss = _running(losses.by_step)[:, :-1] > 0
    return ~np.any(is_below_a_loss & (gains.by_step > 0), axis=1)


def smoothed_counts(
    gains: Amounts, losses: Amounts, keys: Floats, starts: Ints
) -> tuple[Counts, Bools]:
    """Each candidate's counts after smoothing, and whether the smoothing fits the rows there.

    It fits if its residuals, summed from the exact optimum (`starts`) to the candidate, stay
    within a few standard errors.
    """
    positives, negatives = gains.effective_cases, losses.effective_cases
    cases = positives + negatives
    share = smoothed_share(positives, negatives, keys[:, 1:], starts)
    tp, fp = gains.flagged_if(cases * share), losses.flagged_if(cases * (1 - share))
    residual, variance = (
        np.abs(total - np.take_along_axis(total, starts[:, None], axis=1))
        for total in map(_running, (positives - cases * share, cases * share * (1 - share)))
    )
    counts = Counts(tp, fp, tp[:, -1:] - tp, fp[:, -1:] - fp, fp - tp)
    return counts, residual <= _STANDARD_ERRORS * np.sqrt(variance + 1)


def _running(steps: Floats) -> Floats:
    """At each candidate, the sum of the steps above it."""
    return np.cumulative_sum(steps, axis=1, include_initial=True)


def _is_eligible(counts: Counts, goal: Goal) -> Bools:
    """Which candidates meet the constraints, and change the metric by the last rows they flag.

    Without the second test, the most recall would go on to spend all its slack on false alarms.
    """
    merit, winners = goal.merit(counts), goal.winners(counts)
    is_dominated = ~winners & (merit == merit[winners.argmax()])
    is_feasible = (goal.shortfall(counts) == 0) & ~np.isnan(merit)
    return is_feasible & ~is_dominated & (np.diff(merit, prepend=np.nan) != 0)
