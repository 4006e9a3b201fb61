"""The exact best threshold on the rows at hand."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, distinct, run_starts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts, MetricName, Point
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.goals import (
    ROUNDING,
    Constraint,
    Goal,
    GoalNotMetError,
    Requirements,
    describe_all,
)

_CORNERS = (0, 1)
_NEAR_BEST = 0.02
_FEW_POSITIVES = 5000


def best(curve: Curve, optimize: MetricName = "f1", *, require: Requirements = ()) -> Point:
    """Find the threshold with the best value of a metric, of those that meet the constraints."""
    goal = Goal.parse(optimize, require)
    point = nearest(curve, goal)
    if point is None:
        raise GoalNotMetError(f"The {goal.describe()} is undefined at every threshold.")
    if goal.constraints and goal.shortfall(point) > 0:
        raise GoalNotMetError(_out_of_reach(curve, goal, point), point)
    notes = (*_tie_note(curve, point), *_capacity_note(curve, goal, point))
    return replace(point, notes=notes) if notes else point


def nearest(curve: Curve, goal: Goal) -> Point | None:
    """The best threshold, or failing the constraints the nearest. None if none is defined."""
    keys = _candidates(curve, goal)
    winners = keys[goal.winners(curve.counts(keys))]
    if not len(winners):
        return None
    point = curve.point(winners[0])
    if len(winners) == 1:
        return point
    return replace(point, tied_until=curve.thresholds(winners[-1:]).item())


def best_feasible(curve: Curve, goal: Goal) -> Point | None:
    """The best threshold that meets the constraints, if there is one."""
    point = nearest(curve, goal)
    return point if point is not None and goal.shortfall(point) == 0 else None


def near_best(curve: Curve, goal: Goal, counts: Counts) -> Bools:
    """Which of these counts meet the constraints and come within 2% of the best value."""
    leader = nearest(curve, goal)
    top = np.nan if leader is None else goal.merit(leader)
    return (goal.shortfall(counts) == 0) & (goal.merit(counts) >= top - _NEAR_BEST * np.abs(top))


def gain_over_default(curve: Curve, point: Point, goal: Goal) -> str | None:
    """How a point compares with the usual cut at 0.5, where the scores are probabilities."""
    if not (curve.is_probability and curve.is_labelled):
        return None
    measure, key, default = goal.metric, goal.metric.key, curve.at(0.5)
    usual = default[key]
    if missed := [each.describe() for each in goal.constraints if not each.is_met(default)]:
        return f"The default 0.5 does not give {missed[0]}."
    if np.isnan(usual):
        return f"At the default 0.5, {in_prose(measure)} is undefined."
    change = point[key] - usual
    size = number(abs(change), measure.style).replace("%", " points")
    verdict = "gain" if (change >= 0) == measure.higher_is_better or not change else "loss"
    return f"The default 0.5 gives {number(usual, measure.style)}, so the {verdict} is {size}."


def _candidates(curve: Curve, goal: Goal) -> Floats:
    """The keys that could win: the landmarks, and all in any gap whose bounds allow it.

    This is branch and bound, so the result is that of trying every score.
    """
    if goal.metric.is_own:
        return curve.ranking.keys
    positives = curve.positives.keys
    is_few = 0 < len(positives) < _FEW_POSITIVES
    if is_few and goal.metric.peaks_at_positives and not goal.constraints:
        return np.concatenate([positives[run_starts(positives)], [np.inf]])[::-1]
    landmarks = curve.ranking.landmarks
    if curve.ranking.is_small:
        return landmarks
    counts, corners = curve.counts(landmarks), curve.envelope(landmarks)
    leaders = goal.winners(counts)
    if not leaders.any():
        return curve.ranking.keys
    merit_to_beat = goal.as_good_as(goal.merit(counts)[leaders].max())
    shortfall_to_beat = goal.shortfall(counts)[leaders].min()

    # An undefined corner bounds nothing, so its gap is always searched.
    merit = goal.merit(corners)
    top_merit = np.nan_to_num(merit.max(axis=_CORNERS), nan=np.inf)
    least_shortfall = np.zeros(len(landmarks) - 1)
    for each in goal.constraints:
        least_shortfall += np.nan_to_num(each.shortfall(each.metric(corners)).min(axis=_CORNERS))
    could_win = (least_shortfall < shortfall_to_beat) | (
        (least_shortfall <= shortfall_to_beat * (1 + ROUNDING)) & (top_merit >= merit_to_beat)
    )
    # Where the goal is flat over a gap of one class, one of its two ends beats every key inside.
    is_flat = (
        (merit.min(axis=_CORNERS) == top_merit)
        & (goal.shortfall(corners).max(axis=_CORNERS) == least_shortfall)
        & ((np.diff(counts.tp) == 0) | (np.diff(counts.fp) == 0))
    )
    gaps = np.flatnonzero(could_win & ~is_flat)
    return distinct(landmarks[leaders], curve.ranking.keys_in_gaps(gaps))[::-1]


def _out_of_reach(curve: Curve, goal: Goal, point: Point) -> str:
    wanted = describe_all(goal.constraints)
    reached = " and ".join(dict.fromkeys(_value(each, point) for each in goal.constraints))
    message = f"No threshold gives {wanted}. The nearest is {_where(curve, point)}, with {reached}."
    for given_up in goal.constraints if len(goal.constraints) > 1 else ():
        others = tuple(each for each in goal.constraints if each is not given_up)
        compromise = Goal(replace(given_up.metric, higher_is_better=given_up.is_minimum), others)
        if option := best_feasible(curve, compromise):
            kept = describe_all(others)
            where = _where(curve, option)
            message += f" Keeping {kept} allows {_value(given_up, option)}, at {where}."
    return message


def _value(constraint: Constraint, point: Point) -> str:
    measure = constraint.metric
    return f"{in_prose(measure)} {number(point[measure.key], measure.style)}"


def _where(curve: Curve, point: Point) -> str:
    text = curve.words.threshold(point.threshold)
    return text if np.isfinite(point.threshold) else f"“{text}”"


def _tie_note(curve: Curve, point: Point) -> list[str]:
    if point.tied_until is None:
        return []
    other, flags = curve.words.threshold(point.tied_until), curve.words.flags
    return [f"This is a tie: {other} is equally good. The threshold that {flags} fewest was taken."]


def _capacity_note(curve: Curve, goal: Goal, point: Point) -> list[str]:
    """Explain capacity left unused because tied scores can only be flagged together."""
    caps = [
        each
        for each in goal.constraints
        if each.metric.key in ("flagged", "flagged_count") and not each.is_minimum
    ]
    if not caps:
        return []
    below, _ = curve.keys_around(point.threshold)
    following = curve.point(below.item())
    room = min(each.bound * (point.total if each.metric.key == "flagged" else 1) for each in caps)
    if following.flagged <= room or room - point.flagged < 1:
        return []
    step = f"{curve.words.flags} {number(following.flagged)}"
    return [f"The next step {step}, as tied scores move together."]
