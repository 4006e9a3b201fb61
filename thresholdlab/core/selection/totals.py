"""The best threshold for each of several curves, and the best one for all, under a goal on totals.

Every total is put as a ratio of two sums over the curves, so a search can treat them one by one.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, distinct, run_starts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import VOLUME, Counts, Metric
from thresholdlab.core.curve.parts import Curves, Points, checked_average
from thresholdlab.core.curve.sorting import remembered
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import bound_text, number, threshold_text
from thresholdlab.core.selection.exact import nearest
from thresholdlab.core.selection.goals import (
    ROUNDING,
    Constraint,
    Goal,
    GoalNotMetError,
    Requirements,
    describe_all,
)
from thresholdlab.core.selection.knapsack import Knapsack, Solution
from thresholdlab.core.text import joined, listed, quoted

# Each takes one curve's counts and the sizes of the classes in all.
_MICRO: dict[str, Callable[[Counts, Counts], tuple[Any, Any]]] = {
    "balanced_accuracy": lambda c, w: (c.tp + c.tn * w.positives / w.negatives, 2 * c.positives),
    "prior_adjusted_accuracy": lambda c, w: (
        c.prior * c.tp + (1 - c.prior) * c.tn * w.positives / w.negatives,
        c.positives,
    ),
    "youden": lambda c, w: (c.tp - c.fp * w.positives / w.negatives, c.positives),
    "kappa": lambda c, w: (
        2 * (c.tp - c.fp * w.positives / w.negatives),
        c.flagged + c.passed * w.positives / w.negatives,
    ),
    "lift": lambda c, w: (c.tp * w.total / w.positives, c.flagged),
    "lr_plus": lambda c, w: (c.tp * w.negatives / w.positives, c.fp),
    "lr_minus": lambda c, w: (c.fn * w.negatives / w.positives, c.tn),
}
# These can be undefined at a positive's score, or better at the next negative's.
_UNDEFINED_AT_POSITIVES = {"mcc", "npv", "lr_plus", "lr_minus", VOLUME}
_NOTHING = np.array([np.inf])


class Terms(NamedTuple):
    """Summed over the curves, their ratio is the total."""

    numerator: Floats
    denominator: Floats


@dataclass(frozen=True, eq=False)
class JointGoal:
    """A metric's total to optimise, with constraints on totals and on each curve."""

    curves: Curves
    goal: Goal
    average: str

    @classmethod
    def parse(
        cls, curves: Curves, optimize: str, require: Requirements, average: str | None
    ) -> JointGoal:
        goal, average = Goal.parse(optimize, require), average or curves.default_average
        bounds = tuple(meant(bound, curves, average) for bound in goal.constraints)
        return cls(curves, replace(goal, constraints=bounds), average)

    def __post_init__(self) -> None:
        checked_average(self.average)
        if not self.curves.is_tuned.any():
            raise InputError(f"No {self.curves.noun} has both positives and negatives.")

    def __reduce__(self) -> tuple[Any, ...]:
        require = [str(bound) for bound in self.goal.constraints]
        return self.parse, (self.curves, self.goal.metric.key, require, self.average)

    @property
    def on_each(self) -> Goal:
        each = tuple(bound for bound in self.goal.constraints if bound.scope == "each")
        return replace(self.goal, constraints=each)

    @property
    def on_totals(self) -> list[Constraint]:
        bounds = (bound for bound in self.goal.constraints if bound.scope != "each")
        return [replace(bound, scope=bound.scope or self.average) for bound in bounds]

    def terms(self, counts: Counts, is_judged: Bools, whole: Counts) -> list[Terms]:
        """For the goal's metric, and then for each constraint on a total.

        `is_judged` marks the counts of curves with both classes, and `whole` is for all the curves.
        """
        totals = [(self.goal.metric, self.average), *((c.metric, c.scope) for c in self.on_totals)]
        return [_terms(*total, counts, is_judged, whole) for total in totals]

    def is_allowed(self, counts: Counts, owners: Ints, terms: list[Terms]) -> Bools:
        """Which counts meet the constraints on their curve, and leave every total defined."""
        is_defined = ~np.isnan(sum(each.numerator for each in terms))
        return is_defined & self.meets_own_bounds(counts, owners)

    def meets_own_bounds(self, counts: Counts, owners: Ints) -> Bools:
        """Which counts meet the constraints on each curve. `owners` says whose they are.

        A curve with one class is excused from those about the other, unless they name it.
        """
        curves, is_allowed = self.curves, np.ones(len(owners), dtype=bool)
        for bound in self.on_each.constraints:
            measure = bound.metric
            miss = bound.shortfall(measure(counts))
            if bound.part:
                is_excused = owners != list(curves).index(bound.part)
            else:
                is_moot = np.isnan(miss) | (not measure.suits_one_class)
                if measure.is_within_a_class:
                    is_moot |= (
                        counts.positives if {"tp", "fn"} & {*measure.cells} else counts.negatives
                    ) == 0
                is_excused = curves.is_exempt[owners] | (is_moot & ~curves.is_tuned[owners])
            is_allowed &= (miss == 0) | is_excused
        return is_allowed

    def missed(self, points: Points) -> list[str]:
        """The constraints that these thresholds miss, in words."""
        found, owners = [], np.arange(len(self.curves))
        for bound in self.goal.constraints:
            if bound.scope == "each":
                alone = replace(self, goal=replace(self.goal, constraints=(bound,)))
                if names := list(
                    compress(self.curves, ~alone.meets_own_bounds(points.counts, owners))
                ):
                    found.append(f"{bound.unscoped.describe()} for {listed(names)}")
            elif bound.shortfall(points.total(bound.metric.key, bound.scope or self.average)) != 0:
                found.append(bound.describe())
        return found

    def candidates(self, curve: Curve) -> Floats:
        """The keys that could be best, from "flag nothing" down."""
        if self._may_want_a_false_alarm(curve):
            return curve.ranking.keys
        # A constraint may allow no catch, and precision is still defined from the highest score.
        highest = curve.negatives.keys[-1:] if self.goal.constraints else _NOTHING
        return distinct(curve.positives.keys, highest, _NOTHING)[::-1]

    def _may_want_a_false_alarm(self, curve: Curve) -> bool:
        costs = curve.given_costs
        is_paid = costs is not None and bool(np.any(costs[1].flagged < costs[1].passed))
        return is_paid or self._rewards_false_alarms

    @cached_property
    def _rewards_false_alarms(self) -> bool:
        bounds = self.goal.constraints
        keys = [self.goal.metric.key, *(bound.metric.key for bound in bounds)]
        is_reversed = any(bound.is_minimum != bound.metric.higher_is_better for bound in bounds)
        is_reversed |= self.goal.metric.is_own
        return is_reversed or not _UNDEFINED_AT_POSITIVES.isdisjoint(keys)


def meant(bound: Constraint, curves: Curves, average: str) -> Constraint:
    """The bound with its part's own name, and with a scope wherever the average would mislead.

    A budget is spent by all the rows, and segments' rows add up, however the goal is averaged.
    """
    if bound.part:
        if (part := curves.named(bound.part)) in curves.untuned:
            raise InputError(f"{quoted(part)} keeps the shared threshold, so it takes no bound.")
        return replace(bound, part=part)
    if bound.metric.style == "amount":
        is_summed = bound.scope == "macro"
    else:
        is_total = curves.whole is not None or bound.metric.key == "flagged"
        is_summed = is_total and average == "macro" and not bound.scope
    return replace(bound, scope="micro") if is_summed else bound


def _terms(measure: Metric, average: str, counts: Counts, is_judged: Bools, whole: Counts) -> Terms:
    if measure.style == "amount":
        return Terms(measure(counts), counts.total / whole.total)
    if average == "macro":
        return Terms(np.where(is_judged, measure(counts), 0.0), is_judged.astype(np.float64))
    if beta := re.fullmatch(r"f([\d.]+)", measure.key):
        weight = float(beta[1]) ** 2
        return Terms((1 + weight) * counts.tp, weight * counts.positives + counts.flagged)
    if measure.share:
        part, rest = measure.share.sums(vars(counts))
        return Terms(part, part + rest)
    if measure.key not in _MICRO:
        raise InputError(
            f"{measure.label} cannot be optimised or bounded as a micro average, because it is no "
            "ratio of sums. Use its macro average, or a metric such as F1 or kappa."
        )
    return Terms(*_MICRO[measure.key](counts, whole))


_MOST_ROUNDS = 30
_NEGLIGIBLE = 1e-9
# So many curves at a time stay in the processor's cache.
_BLOCK = 32
# How far inside its bound a total must stay for a strict constraint, relatively.
_STRICTLY = 1e-7


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every curve's descending keys, end to end, with their counts on these rows."""

    owners: Ints
    keys: Floats
    counts: Counts
    expected: Counts | None = None
    """Other counts by which to judge the goal's metric, though not its constraints."""
    is_offered: Bools | bool = True
    is_usual: Bools | bool = True
    """Which are tried first. The others serve only to meet a bound on a total."""

    @classmethod
    def of(cls, curves: Curves, keys: list[Floats]) -> Candidates:
        owners = np.repeat(np.arange(len(curves)), [len(own) for own in keys])
        return cls(owners, np.concatenate(keys), curves.counts(keys))


def exact_candidates(joint: JointGoal) -> Candidates:
    """All the keys that could be best.

    A curve that is not tuned takes the shared key, unless it has one class and a total needs more.
    """
    curves, usual = joint.curves, np.full(len(joint.curves), np.nan)
    keys = [joint.candidates(curve) for curve in curves.values()]
    for at in np.flatnonzero(~curves.is_tuned).tolist():
        shared = _fallback(joint, list(curves.values())[at], at)
        may_move = joint.on_totals and not curves.is_exempt[at]
        usual[at], keys[at] = (
            shared.item(),
            distinct(keys[at], shared)[::-1] if may_move else shared,
        )
    if joint.average == "macro" and not joint.goal.constraints:
        return _own_best(joint, keys)
    found = Candidates.of(curves, keys)
    return replace(
        found, is_usual=curves.is_tuned[found.owners] | (found.keys == usual[found.owners])
    )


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
    picks, gap, is_bound = options.best()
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
    # A curve that was held at the shared threshold might have done better at another.
    is_held = ~curves.is_tuned & (curves.is_exempt | ~np.bool_(is_bound))
    counts_in = joint.average == "micro" or joint.goal.metric.style == "amount" or is_bound
    if candidates.expected is not None or (counts_in and is_held.any()):
        gap = np.nan
    elif gap:
        measure = in_prose(joint.goal.metric)
        notes.append(f"Other thresholds could better {measure} by at most {bound_text(gap)}.")
    counts = counts.map(itemgetter(picks))
    find_shared = partial(best_shared, joint)
    return Points(
        curves, thresholds, counts, joint.average, gap, tuple(notes), find_shared=find_shared
    )


def _fallback(joint: JointGoal, curve: Curve, at: int) -> Floats:
    """The shared key or, if it breaks a bound on this curve, the nearest that does not."""
    keys = np.append(curve.oriented(best_shared(joint).thresholds[0]), curve.ranking.keys)
    counts = curve.counts(keys)
    is_allowed = joint.meets_own_bounds(counts, np.full(len(keys), at))
    return keys[[np.where(is_allowed, np.abs(counts.flagged - counts.flagged[0]), np.inf).argmin()]]


def _around(curve: Curve, key: float) -> tuple[float, float]:
    """`Ranking.neighbours` for one key, without the overhead of arrays."""
    below, above = -np.inf, np.inf
    for tally in (curve.positives, curve.negatives):
        keys, cut = tally.keys, int(tally.cuts(key))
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
    is_usual: Bools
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
            raise _out_of_reach(joint, stuck)
        places = np.flatnonzero(is_allowed)
        kept = slice(None) if is_allowed.all() else places
        aim, *bounded = (
            Terms(numerator[kept], denominator[kept]) for numerator, denominator in terms
        )
        is_usual = np.broadcast_to(candidates.is_usual, owners.shape)[kept]
        return cls(joint, places, owners[kept], counts.fp[kept], is_usual, aim, bounded)

    def best(self) -> tuple[Ints, float, bool]:
        """The picks, the most by which others could be better, and whether a bound held them."""
        # From a level this poor, the first round takes the picks with the largest denominator.
        picks, gap = self._best_ratio(-1e3 * self._sign, is_bound=False)
        # A gap here means that the free search strayed to where the ratio is undefined.
        if self._meets_bounds(picks) and not gap:
            return picks, gap, False
        return *self._best_ratio(np.nan_to_num(_total(self.aim, picks)), is_bound=True), True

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
        usual_gains = gains if self.is_usual.all() else np.where(self.is_usual, gains, -1e300)
        is_best = knapsack.regrets(usual_gains) <= ROUNDING * np.maximum(1, np.abs(gains))
        is_best &= self.false_alarms == self.false_alarms[knapsack.first_of(is_best)][self.owners]
        picks = np.maximum.reduceat(is_best * np.arange(len(gains)), knapsack.starts)
        return Solution(picks, gains[picks].sum())

    def _within_bounds(self, gains: Floats) -> Solution:
        found = self._knapsack.solve(gains)
        if found is None or not self._meets_bounds(found.picks):
            shared = best_shared(self.joint)
            raise GoalNotMetError(
                f"No threshold for each {self.joint.curves.noun} was found that gives "
                f"{describe_all(self.joint.goal.constraints)}. The nearest single threshold is "
                f"{threshold_text(shared.thresholds[0])}."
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


def _out_of_reach(joint: JointGoal, stuck: list[str]) -> GoalNotMetError:
    """For curves that cannot meet their own bounds, with how near the first one comes."""
    bounds, first = joint.on_each.constraints, stuck[0]
    wanted = describe_all(c.unscoped for c in bounds if any(map(c.binds, stuck)))
    wanted = wanted or "a value for every metric in the goal"
    own = replace(joint.goal, constraints=tuple(c.unscoped for c in bounds if c.binds(first)))
    curve, how_near = joint.curves[first], ""
    if own.constraints and not curve.lacking and (point := nearest(curve, own)):
        values = (
            f"{in_prose(c.metric)} {number(point[c.metric.key], c.metric.style)}"
            for c in own.constraints
        )
        how_near = f" The nearest for {quoted(first)} has {joined(values)}."
    said = f"No threshold gives {wanted} for {listed(stuck)}.{how_near}"
    return GoalNotMetError(said, stuck=stuck)


def _total(terms: Terms, picks: Ints) -> float:
    return float(terms.numerator[picks].sum() / (terms.denominator[picks].sum() or np.nan))


_ROUNDING = 1e-11
_LANDMARKS = 64


@remembered
def best_shared(joint: JointGoal) -> Points:
    """The best at the goal or, where no one threshold meets the constraints, the nearest."""
    curves, goal = joint.curves, joint.goal
    keys = _promising(joint, distinct(*map(joint.candidates, curves.values()))[::-1])
    misses, false_alarms, *sums = _summed_steps(joint, keys)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Rounded, because running sums drift in their last bits.
        values, *bounded = (
            np.round(numerator / np.where(np.abs(denominator) > _ROUNDING, denominator, np.nan), 12)
            for numerator, denominator in zip(sums[::2], sums[1::2], strict=True)
        )
    for bound, total in zip(joint.on_totals, bounded, strict=True):
        misses += bound.shortfall(total)
    merit = values if goal.metric.higher_is_better else -values
    first = np.lexsort([-merit, np.where(np.isnan(merit), np.nan, misses)])[0]
    # Of equally good thresholds, one that catches more with no more false alarms wins.
    is_tied = (merit == merit[first]) & (misses == misses[first])
    key = keys[is_tied & (false_alarms == false_alarms[first])].min(initial=keys[first])
    below = max(curve.ranking.neighbours(np.array([key]))[0].item() for curve in curves.values())
    threshold = curves.first.oriented(curves.first.shortest(np.array([below]), np.array([key])))
    return curves.at(threshold.item(), average=joint.average)


def _promising(joint: JointGoal, keys: Floats) -> Floats:
    """The run of keys that could hold the best mean of a metric, as metrics are monotone."""
    curves, goal = joint.curves, joint.goal
    is_mean = joint.average == "macro" and goal.metric.style != "amount"
    if goal.constraints or goal.metric.is_own or not is_mean or len(keys) < 4 * _LANDMARKS:
        return keys
    marks = np.linspace(0, len(keys) - 1, _LANDMARKS).astype(int)
    counts = curves.counts([keys[marks]] * len(curves))
    counts = counts.map(lambda values: values.reshape(len(curves), -1)[curves.is_tuned])
    ends = [counts.map(itemgetter((..., side))) for side in (slice(-1), slice(1, None))]
    corners = [goal.merit(replace(up, fp=down.fp, tn=down.tn)) for up in ends for down in ends]
    to_beat = goal.as_good_as(np.fmax.reduce(goal.merit(counts).mean(axis=0))) - _ROUNDING
    # An undefined corner bounds nothing, so its gap stays.
    gaps = np.flatnonzero(~(np.max(corners, axis=0).mean(axis=0) < to_beat))
    return keys[marks[gaps[0]] : marks[gaps[-1] + 1] + 1]


def _summed_steps(joint: JointGoal, keys: Floats) -> Floats:
    """At each key: how many curves rule it out, the false alarms, and every total's `Terms`.

    A curve's terms change only at its own scores, so the changes are gathered and then added up.
    """
    curves, rising = joint.curves, keys[::-1].copy()

    def steps_of(curve: Curve) -> Ints:
        """The first of the keys to flag each of this curve's scores."""
        tallies = curve.positives.keys, curve.negatives.keys
        own = distinct(*(each[each.searchsorted(keys[-1]) :] for each in tallies), keys[:1])
        places = len(keys) - rising.searchsorted(own, side="right")[::-1]
        return places[run_starts(places)]

    items, whole = list(curves.items()), curves.counts([_NOTHING] * len(curves)).summed()
    changes = np.zeros((4 + 2 * len(joint.on_totals), len(keys)))
    for start in range(0, len(items), _BLOCK):
        block = Curves(dict(items[start : start + _BLOCK]))
        places = [*map(steps_of, block.values())]
        found = Candidates.of(block, [keys[own] for own in places])
        counts, owners, at = found.counts, start + found.owners, np.concatenate(places)
        terms = joint.terms(counts, curves.is_tuned[owners], whole)
        values = np.nan_to_num(
            np.vstack([~joint.is_allowed(counts, owners, terms), counts.fp, *terms])
        )
        steps = np.where(at == 0, values, np.diff(values, prepend=0))  # Each curve starts at 0.
        for total, own in zip(changes, steps, strict=True):
            np.add.at(total, at, own)
    return changes.cumsum(axis=1)
