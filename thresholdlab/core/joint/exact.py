"""The best threshold for each curve, where the goal is one of their totals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, run_starts
from thresholdlab.core.curve.decimals import shortest_between
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.curve.wording import in_prose
from thresholdlab.core.joint.curves import AMOUNTS, Curves, Points, stacked
from thresholdlab.core.joint.knapsack import Knapsack, Solution
from thresholdlab.core.joint.shared import best_shared
from thresholdlab.core.joint.totals import JointGoal, Terms
from thresholdlab.core.numbers import bound_text, threshold_text
from thresholdlab.core.selection.goals import (
    ROUNDING,
    Goal,
    GoalNotMetError,
    Requirements,
    describe_all,
)
from thresholdlab.core.text import listed

_MOST_ROUNDS = 30
_NEGLIGIBLE = 1e-9
# How far inside its bound a total must stay for a strict constraint, relatively.
_STRICTLY = 1e-7


def best_for_each(
    curves: Curves, optimize: str = "f1", *, require: Requirements = (), average: str = "macro"
) -> Points:
    """The thresholds with the best total, or within the result's `gap` of it."""
    joint = JointGoal(curves, Goal.parse(optimize, require), average)
    keys = [joint.candidates(curve) for curve in curves.values()]
    counts = [curve.counts(own) for curve, own in zip(curves.values(), keys, strict=True)]
    return search(joint, keys, counts)


def search(joint: JointGoal, keys: Sequence[Floats], counts: Sequence[Counts]) -> Points:
    """The best of these descending keys for each curve, judged by these counts."""
    curves, keys, counts = joint.curves, list(keys), list(counts)
    names = list(curves)
    lacking = np.flatnonzero(~curves.has_both_classes)
    shared = best_shared(joint).thresholds[0] if len(lacking) else np.nan
    for at in lacking:
        keys[at] = np.array([curves.first.oriented(shared)])
        counts[at] = curves[names[at]].counts(keys[at])
    options = _Options.of(joint, keys, stacked(counts))
    picks, gap = options.best()
    found = _points(joint, options.keys[picks])
    found.thresholds[lacking] = shared
    notes = []
    if len(lacking):
        notes.append(
            f"With only one class, {listed(names[at] for at in lacking)} cannot be tuned. The "
            f"shared threshold, {threshold_text(shared)}, applies there, and macro averages leave "
            "it out."
        )
    if gap:
        measure = in_prose(joint.goal.metric)
        notes.append(f"Other thresholds could better {measure} by at most {bound_text(gap)}.")
    return replace(found, gap=gap, notes=tuple(notes))


def _points(joint: JointGoal, keys: Floats) -> Points:
    curves, each = joint.curves, list(zip(joint.curves.values(), keys[:, None], strict=True))
    below, above = np.hstack([curve.ranking.neighbours(key) for curve, key in each])
    thresholds = curves.first.oriented(shortest_between(below, above, curves.first.dtype))
    counts = stacked([curve.counts(key) for curve, key in each])
    return Points(curves, thresholds, counts, joint.average)


@dataclass(frozen=True, eq=False)
class _Options:
    """Every curve's allowed thresholds, end to end."""

    joint: JointGoal
    owners: Ints
    keys: Floats
    false_alarms: Floats
    aim: Terms
    bounded: list[Terms]

    @classmethod
    def of(cls, joint: JointGoal, keys: list[Floats], counts: Counts) -> _Options:
        curves = joint.curves
        owners = np.repeat(np.arange(len(curves)), [len(own) for own in keys])
        firsts = run_starts(owners)
        whole = Counts(**{name: getattr(counts, name)[firsts].sum() for name in AMOUNTS})
        is_judged = curves.has_both_classes[owners]
        terms = joint.terms(counts, is_judged, whole)
        kept = np.flatnonzero(joint.is_allowed(counts, is_judged, terms))
        choices = np.bincount(owners[kept], minlength=len(curves))
        if stuck := [name for name, size in zip(curves, choices, strict=True) if not size]:
            raise GoalNotMetError(
                f"No threshold gives the {joint.on_each.describe()} for {listed(stuck)}."
            )
        aim, *bounded = (Terms(top[kept], bottom[kept]) for top, bottom in terms)
        return cls(joint, owners[kept], np.concatenate(keys)[kept], counts.fp[kept], aim, bounded)

    def best(self) -> tuple[Ints, float]:
        """The picks, and the most by which others could be better."""
        # From a level this poor, the first round takes the picks with the largest bottom.
        picks, gap = self._best_ratio(-1e3 * self._sign, is_bound=False)
        # A gap here means that the free search strayed to where the ratio is undefined.
        if self._meets_bounds(picks) and not gap:
            return picks, gap
        return self._best_ratio(np.nan_to_num(_total(self.aim, picks)), is_bound=True)

    @property
    def _sign(self) -> int:
        return 1 if self.joint.goal.metric.higher_is_better else -1

    def _best_ratio(self, level: float, *, is_bound: bool) -> tuple[Ints, float]:
        """Dinkelbach's method: a ratio beats a level where top − level × bottom is positive."""
        top, bottom = self.aim
        least = np.minimum.reduceat(bottom, self._knapsack.starts)
        is_linear = bool(np.allclose(bottom, least[self.owners], rtol=1e-12, atol=0))
        picks, level = None, 0.0 if is_linear else level
        for _ in range(_MOST_ROUNDS):
            gains = self._sign * (top - level * bottom)
            found = self._within_bounds(gains) if is_bound else self._freely(gains)
            value = _total(self.aim, found.picks)
            gain = np.inf if picks is None else self._sign * (value - level)
            if gain >= 0 or picks is None:
                picks = found.picks
            if is_linear or not gain > ROUNDING:
                break
            level = value
        assert picks is not None
        room = (found.ceiling - gains[picks].sum()) / (least.sum() or bottom[bottom > 0].min())
        return picks, float(room) if room > _NEGLIGIBLE * max(1, abs(value)) else 0.0

    def _freely(self, gains: Floats) -> Solution:
        """Of a curve's best thresholds the first, or a later one with no more false alarms."""
        knapsack = self._knapsack
        is_best = knapsack.regrets(gains) <= ROUNDING * np.maximum(1, np.abs(gains))
        is_best &= self.false_alarms == self.false_alarms[knapsack.first_of(is_best)][self.owners]
        picks = np.maximum.reduceat(is_best * np.arange(len(gains)), knapsack.starts)
        return Solution(picks, gains[picks].sum())

    def _within_bounds(self, gains: Floats) -> Solution:
        found = self._knapsack.solve(gains)
        if found is None or not self._meets_bounds(found.picks):
            nearest = best_shared(self.joint)
            raise GoalNotMetError(
                f"No threshold for each {self.joint.curves.noun} was found that gives "
                f"{describe_all(self.joint.goal.constraints)}. The nearest single threshold is "
                f"{threshold_text(nearest.thresholds[0])}."
            )
        return found

    def _meets_bounds(self, picks: Ints) -> bool:
        bounds = zip(self.joint.on_totals, self.bounded, strict=True)
        is_met = all(bound.shortfall(_total(terms, picks)) == 0 for bound, terms in bounds)
        return is_met and not np.isnan(_total(self.aim, picks))

    @cached_property
    def _knapsack(self) -> Knapsack:
        margins = []
        for bound, (top, bottom) in zip(self.joint.on_totals, self.bounded, strict=True):
            side = 1 if bound.is_minimum else -1
            inside = 0 if bound.sign.endswith("=") else _STRICTLY * max(1, abs(bound.bound))
            margins.append(side * (top - (bound.bound + side * inside) * bottom))
        # A ratio is defined only if some curve adds to its bottom.
        some = 0.5 / len(self.joint.curves)
        bottoms = (terms.bottom for terms in (self.aim, *self.bounded))
        margins += [(bottom > 0) - some for bottom in bottoms if not bottom.all()]
        return Knapsack(self.owners, np.array(margins))


def _total(terms: Terms, picks: Ints) -> float:
    return float(terms.top[picks].sum() / (terms.bottom[picks].sum() or np.nan))
