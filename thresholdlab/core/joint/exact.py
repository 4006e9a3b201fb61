"""The best threshold for each curve, where the goal is one of their totals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, run_starts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.joint.curves import Curves, Points
from thresholdlab.core.joint.knapsack import Knapsack, Solution
from thresholdlab.core.joint.shared import best_shared
from thresholdlab.core.joint.totals import JointGoal, Terms
from thresholdlab.core.numbers import bound_text, threshold_text
from thresholdlab.core.selection.goals import (
    ROUNDING,
    GoalNotMetError,
    Requirements,
    describe_all,
)
from thresholdlab.core.text import listed

_MOST_ROUNDS = 30
_NEGLIGIBLE = 1e-9
# So many curves at a time stay in the processor's cache.
_BLOCK = 32
# How far inside its bound a total must stay for a strict constraint, relatively.
_STRICTLY = 1e-7


def best_for_each(
    curves: Curves, optimize: str = "f1", *, require: Requirements = (), average: str | None = None
) -> Points:
    """The thresholds with the best total, or within the result's `gap` of it."""
    joint = JointGoal.parse(curves, optimize, require, average)
    return best_of(joint, exact_candidates(joint))


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every curve's descending keys, end to end, with their counts on these rows."""

    owners: Ints
    keys: Floats
    counts: Counts
    expected: Counts | None = None
    """Other counts by which to judge the goal's metric, though not its constraints."""
    is_offered: Bools | bool = True

    @classmethod
    def of(cls, curves: Curves, keys: list[Floats]) -> Candidates:
        owners = np.repeat(np.arange(len(curves)), [len(own) for own in keys])
        return cls(owners, np.concatenate(keys), curves.counts(keys))


def exact_candidates(joint: JointGoal) -> Candidates:
    """All the keys that could be best. A curve that is not tuned has only one."""
    curves = joint.curves
    keys = [
        joint.candidates(curve) if curves.is_tuned[at] else _fallback(joint, curve, at)
        for at, curve in enumerate(curves.values())
    ]
    if joint.average == "macro" and not joint.goal.constraints:
        return _own_best(joint, keys)
    return Candidates.of(curves, keys)


def _own_best(joint: JointGoal, keys: list[Floats]) -> Candidates:
    """Only each curve's best candidates, for a goal in which the curves do not interact."""
    goal, items, owners, kept, counts = joint.goal, list(joint.curves.items()), [], [], []
    for start in range(0, len(items), _BLOCK):
        block = slice(start, start + _BLOCK)
        found = Candidates.of(Curves(dict(items[block])), keys[block])
        merit = goal.merit(found.counts)
        to_tie = goal.as_good_as(np.fmax.reduceat(merit, run_starts(found.owners)))
        best = np.flatnonzero(~(merit < to_tie[found.owners]))
        owners.append(start + found.owners[best])
        kept.append(found.keys[best])
        counts.append(found.counts.map(itemgetter(best)))
    return Candidates(np.concatenate(owners), np.concatenate(kept), Counts.stacked(counts))


def best_of(joint: JointGoal, candidates: Candidates) -> Points:
    """The candidate for each curve that together give the best total."""
    curves, options = joint.curves, _Options.of(joint, candidates)
    picks, gap = options.best()
    picks = options.places[picks]
    keys, counts = candidates.keys[picks], candidates.counts
    below, above = np.array(
        [_around(*pair) for pair in zip(curves.values(), keys.tolist(), strict=True)]
    ).T
    thresholds = curves.first.oriented(curves.first.shortest(below, above))
    notes = []
    if not curves.is_tuned.all():
        shared = best_shared(joint).thresholds[0]
        has_shared = ~curves.is_tuned & (keys == curves.first.oriented(shared))
        thresholds[has_shared] = shared
    if curves.with_one_class:
        limit = "" if (has_shared | curves.is_tuned).all() else " as far as the constraints allow"
        notes.append(
            f"With only one class, {listed(curves.with_one_class)} cannot be tuned. The shared "
            f"threshold, {threshold_text(shared)}, applies there{limit}, and macro averages "
            "leave it out."
        )
    if candidates.expected is not None:
        gap = np.nan
    elif gap:
        measure = in_prose(joint.goal.metric)
        notes.append(f"Other thresholds could better {measure} by at most {bound_text(gap)}.")
    counts = counts.map(itemgetter(picks))
    find_shared = partial(best_shared, joint)
    return Points(curves, thresholds, counts, joint.average, gap, tuple(notes), find_shared)


def _fallback(joint: JointGoal, curve: Curve, at: int) -> Floats:
    """The shared key or, if it breaks a bound on this curve, the nearest that does not."""
    keys = np.append(curve.oriented(best_shared(joint).thresholds[0]), curve.ranking.keys)
    counts = curve.counts(keys)
    is_allowed = joint.meets_own_bounds(counts, np.full(len(keys), at))
    return keys[[np.where(is_allowed, np.abs(counts.flagged - counts.flagged[0]), np.inf).argmin()]]


def _around(curve: Curve, key: float) -> tuple[float, float]:
    """`Ranking.neighbours` for one key, without the overhead of arrays."""
    below, above = -np.inf, np.inf
    for keys in (curve.positives.keys, curve.negatives.keys):
        cut = keys.searchsorted(key)
        below = max(below, keys[cut - 1]) if cut else below
        above = min(above, keys[cut]) if cut < len(keys) else above
    return below, above


@dataclass(frozen=True, eq=False)
class _Options:
    """The allowed candidates, and their terms in each total."""

    joint: JointGoal
    places: Ints
    """Among all the candidates."""
    owners: Ints
    false_alarms: Floats
    aim: Terms
    bounded: list[Terms]

    @classmethod
    def of(cls, joint: JointGoal, candidates: Candidates) -> _Options:
        curves, owners, counts = joint.curves, candidates.owners, candidates.counts
        firsts = run_starts(owners)
        whole = counts.map(lambda values: values[firsts].sum())
        is_judged = curves.is_tuned[owners]
        terms = joint.terms(counts, is_judged, whole)
        is_allowed = joint.is_allowed(counts, owners, terms) & candidates.is_offered
        if candidates.expected is not None:
            expected = joint.terms(candidates.expected, is_judged, whole)[0]
            pairs = zip(expected, terms[0], strict=True)
            terms[0] = Terms(
                *(np.where(np.isnan(expected.numerator), real, e) for e, real in pairs)
            )
        has_choice = np.logical_or.reduceat(is_allowed, firsts)
        if stuck := [name for name, has in zip(curves, has_choice, strict=True) if not has]:
            wanted = (
                describe_all(joint.on_each.constraints) or "a value for every metric in the goal"
            )
            raise GoalNotMetError(f"No threshold gives {wanted} for {listed(stuck)}.")
        places = np.flatnonzero(is_allowed)
        kept = slice(None) if is_allowed.all() else places
        aim, *bounded = (
            Terms(numerator[kept], denominator[kept]) for numerator, denominator in terms
        )
        return cls(joint, places, owners[kept], counts.fp[kept], aim, bounded)

    def best(self) -> tuple[Ints, float]:
        """The picks, and the most by which others could be better."""
        # From a level this poor, the first round takes the picks with the largest denominator.
        picks, gap = self._best_ratio(-1e3 * self._sign, is_bound=False)
        # A gap here means that the free search strayed to where the ratio is undefined.
        if self._meets_bounds(picks) and not gap:
            return picks, gap
        return self._best_ratio(np.nan_to_num(_total(self.aim, picks)), is_bound=True)

    @property
    def _sign(self) -> int:
        return 1 if self.joint.goal.metric.higher_is_better else -1

    def _best_ratio(self, level: float, *, is_bound: bool) -> tuple[Ints, float]:
        """Dinkelbach's method: a ratio beats a level where numerator > level × denominator."""
        numerator, denominator = self.aim
        least = np.minimum.reduceat(denominator, self._knapsack.starts)
        is_linear = bool(
            np.all(np.maximum.reduceat(denominator, self._knapsack.starts) <= least * (1 + 1e-12))
        )
        picks, level = None, 0.0 if is_linear else level
        for _ in range(_MOST_ROUNDS):
            gains = self._sign * (numerator - level * denominator)
            found = self._within_bounds(gains) if is_bound else self._freely(gains)
            value = _total(self.aim, found.picks)
            gain = np.inf if picks is None else self._sign * (value - level)
            if gain >= 0 or picks is None:
                picks = found.picks
            if is_linear or not gain > ROUNDING:
                break
            level = value
        assert picks is not None
        room = (found.ceiling - gains[picks].sum()) / (
            least.sum() or denominator[denominator > 0].min()
        )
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
        for bound, (numerator, denominator) in zip(self.joint.on_totals, self.bounded, strict=True):
            side = 1 if bound.is_minimum else -1
            inside = 0 if bound.sign.endswith("=") else _STRICTLY * max(1, abs(bound.bound))
            margins.append(side * (numerator - (bound.bound + side * inside) * denominator))
        # A ratio is defined only if some curve adds to its denominator.
        some = 0.5 / len(self.joint.curves)
        denominators = (terms.denominator for terms in (self.aim, *self.bounded))
        margins += [
            (denominator > 0) - some for denominator in denominators if not denominator.all()
        ]
        return Knapsack(self.owners, np.array(margins))


def _total(terms: Terms, picks: Ints) -> float:
    return float(terms.numerator[picks].sum() / (terms.denominator[picks].sum() or np.nan))
