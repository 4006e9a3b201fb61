"""Two thresholds, which part the rows into those to pass, to review and to flag."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, distinct
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import METRICS, Point
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.selection.exact import best, best_feasible
from thresholdlab.core.selection.goals import ROUNDING, Goal, GoalNotMetError, Requirements
from thresholdlab.core.selection.guarantee import SWAPPED_TARGETS, guaranteed_pair
from thresholdlab.core.text import Displayed


@dataclass(frozen=True)
class Zone:
    positives: float
    negatives: float
    share: float
    error_rate: float
    """The share of the zone that is decided wrongly: none under review, NaN if it is empty."""

    @property
    def total(self) -> float:
        return self.positives + self.negatives


@dataclass(frozen=True, repr=False)
class Zones(Displayed):
    lower: Point
    """What is reviewed or flagged, against what passes."""
    upper: Point
    """What is flagged, against the rest."""
    cost: float
    """Of the outcomes and the reviews, where a reviewed case is decided rightly."""

    @property
    def review_from(self) -> float:
        return self.lower.threshold

    @property
    def flag_from(self) -> float:
        return self.upper.threshold

    @property
    def passed(self) -> Zone:
        return self._zone(self.lower.fn, self.lower.tn, self.lower.fn)

    @property
    def reviewed(self) -> Zone:
        return self._zone(self.lower.tp - self.upper.tp, self.lower.fp - self.upper.fp, 0)

    @property
    def flagged(self) -> Zone:
        return self._zone(self.upper.tp, self.upper.fp, self.upper.fp)

    @property
    def by_name(self) -> dict[str, Zone]:
        return {"pass": self.passed, "review": self.reviewed, "flag": self.flagged}

    def as_dict(self) -> dict[str, Any]:
        return {
            "review_from": self.lower.as_dict()["threshold"],
            "flag_from": self.upper.as_dict()["threshold"],
            "cost": self.cost,
            **{name: asdict(zone) for name, zone in self.by_name.items()},
        }

    def _zone(self, positives: float, negatives: float, errors: float) -> Zone:
        size = positives + negatives
        error_rate = errors / size if size else math.nan
        return Zone(positives, negatives, size / self.lower.total, error_rate)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}={number(zone.total)}" for name, zone in self.by_name.items())
        return (
            f"Zones(review_from={threshold_text(self.review_from)}, "
            f"flag_from={threshold_text(self.flag_from)}, {sizes})"
        )


def zones(
    curve: Curve, review_from: float | None, flag_from: float | None, *, review_cost: float = 0.0
) -> Zones:
    """Count what two given thresholds pass, send to review and flag.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    review_from, flag_from : float or None
        The thresholds. None is one that no score reaches.
    review_cost : float, default 0
        What one review costs. A reviewed case is then decided rightly.

    Returns
    -------
    Zones
        `review_from` and `flag_from`, the `cost`, and the zones `passed`, `reviewed` and `flagged`.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6])
    >>> zones(curve, 3, 5)
    Zones(review_from=3, flag_from=5, pass=2, review=2, flag=2)
    """
    _check_review_cost(review_cost)
    lower, upper = curve.at(review_from), curve.at(flag_from)
    keys = curve.oriented(np.array([lower.threshold, upper.threshold]))
    if keys[0] > keys[1]:
        side = "below" if curve.lower_is_positive else "above"
        raise InputError(
            f"The threshold for review ({threshold_text(lower.threshold)}) lies {side} that for "
            f"flagging ({threshold_text(upper.threshold)}). Swap them."
        )
    return Zones(lower, upper, float(CostTable.of(curve, keys, review_cost).cost(0, 1)))


def best_zones(curve: Curve, *, capacity: float | None = None, review_cost: float = 0.0) -> Zones:
    """Find the two thresholds of least cost, with a review zone between them.

    Of equally cheap zones, those that review fewest and then flag fewest win.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    capacity : float, optional
        The most that can be reviewed: below 1 a share, otherwise a number of cases.
    review_cost : float, default 0
        What one review costs. A reviewed case is then decided rightly.

    Returns
    -------
    Zones
        `review_from` and `flag_from`, the `cost`, and the zones `passed`, `reviewed` and `flagged`.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6])
    >>> best_zones(curve, capacity=2, review_cost=0.1)
    Zones(review_from=3, flag_from=5, pass=2, review=2, flag=2)
    """
    _check_review_cost(review_cost)
    if capacity is not None and not capacity >= 0:
        raise InputError(f"The capacity must be a share or a number of cases, but is {capacity}.")
    total = curve.at(None).total
    room = total if capacity is None else in_cases(capacity, total)
    room += ROUNDING * total
    review_from, flag_from = curve.thresholds(cheapest_keys(curve, room, review_cost))
    return zones(curve, review_from, flag_from, review_cost=review_cost)


def in_cases(capacity: float, total: float) -> float:
    """A capacity below 1 is a share of the total, and any other a number of cases."""
    return capacity * total if capacity < 1 else capacity


def target_zones(
    curve: Curve, *, rule_out: Requirements, rule_in: Requirements, confidence: float | None = None
) -> Zones:
    """Find the smallest review zone whose thresholds meet a rule-out and a rule-in target.

    Where single thresholds meet both, the cheapest is taken and nothing is reviewed.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    rule_out : str or list of str
        What the threshold for review must meet, such as "recall>=0.95".
    rule_in : str or list of str
        What the threshold for flagging must meet, such as "specificity>=0.9".
    confidence : float, optional
        Guarantee both targets at once on new data, with this confidence.

    Returns
    -------
    Zones
        `review_from` and `flag_from`, the `cost`, and the zones `passed`, `reviewed` and `flagged`.

    Raises
    ------
    GoalNotMetError
        If no pair of thresholds meets the targets.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6])
    >>> target_zones(curve, rule_out="recall>=0.95", rule_in="precision>=0.9")
    Zones(review_from=3, flag_from=5, pass=2, review=2, flag=2)
    """
    out, into = Goal.parse("flagged_count", rule_out), Goal.parse("flagged_count", rule_in)
    if not (out.constraints and into.constraints):
        raise InputError("Give both targets, ", Option("rule_out"), " and ", Option("rule_in"), ".")
    if confidence is not None:
        points = guaranteed_pair(curve, out, into, confidence)
        return replace(
            zones(curve, points.outer.threshold, points.flag.threshold), upper=points.flag
        )
    lower = best(curve, "flagged_count", require=out.constraints)
    most = replace(into, metric=replace(into.metric, higher_is_better=True))
    # Where no threshold meets the target, `best` raises and says why.
    upper = best_feasible(curve, most) or best(curve, "flagged_count", require=into.constraints)
    if lower.flagged > upper.flagged:
        return zones(curve, lower.threshold, upper.threshold)
    if single := best_feasible(curve, Goal(METRICS["cost"], out.constraints + into.constraints)):
        return zones(curve, single.threshold, single.threshold)
    return _closest_pair(curve, out, into)


def _closest_pair(curve: Curve, out: Goal, into: Goal) -> Zones:
    """For targets that cross and yet share no threshold, as precision and NPV can zigzag."""
    keys = curve.ranking.keys
    counts = curve.counts(keys)
    lowers, uppers = (np.flatnonzero(goal.shortfall(counts) == 0) for goal in (out, into))
    uppers = uppers[uppers <= lowers[-1]]
    if not len(uppers):
        raise GoalNotMetError(SWAPPED_TARGETS)
    lowers = lowers[lowers.searchsorted(uppers)]
    pair = (counts.flagged[lowers] - counts.flagged[uppers]).argmin()
    return zones(curve, *curve.thresholds(keys[[lowers[pair], uppers[pair]]]))


def _check_review_cost(review_cost: float) -> None:
    if not 0 <= review_cost < math.inf:
        raise InputError(f"The cost of a review must be 0 or more, but it is {review_cost}.")


def cheapest_keys(curve: Curve, capacity: float, review_cost: float) -> Floats:
    """The keys of the lower and the upper threshold. The capacity is a number of cases."""
    table = CostTable.of(curve, curve.ranking.landmarks, review_cost)
    if not curve.ranking.is_small:
        table = CostTable.of(curve, _candidates(curve, table, capacity), review_cost)
    return table.keys[list(table.cheapest(capacity))]


@dataclass(frozen=True, eq=False)
class CostTable:
    """At each key: the mass flagged, and each class's cost.

    Reviews decide rightly, so the positives' cost depends only on the lower threshold, and the
    negatives' only on the upper.
    """

    keys: Floats
    flagged: Floats
    positive_cost: Floats
    negative_cost: Floats
    review_cost: float

    @classmethod
    def of(cls, curve: Curve, keys: Floats, review_cost: float) -> CostTable:
        up, down = curve.class_totals(keys)
        return cls(keys, up.flagged + down.flagged, up.cost, down.cost, review_cost)

    def cost(self, lower: Any, upper: Any) -> Any:
        reviewed = self.flagged[lower] - self.flagged[upper]
        return self.positive_cost[lower] + self.negative_cost[upper] + self.review_cost * reviewed

    @cached_property
    def rounding(self) -> float:
        return ROUNDING * float(np.abs(self.positive_cost).max() + np.abs(self.negative_cost).max())

    def cheapest(self, capacity: float) -> tuple[int, int]:
        """The positions of the best lower and upper threshold, where the keys descend."""
        last = self.flagged.searchsorted(self.flagged + capacity, side="right") - 1
        lowers = _window_argmin(self.positive_cost + self.review_cost * self.flagged, last)
        cost = self.cost(lowers, slice(None))
        uppers = np.flatnonzero(cost <= cost.min() + self.rounding)
        reviewed = self.flagged[lowers[uppers]] - self.flagged[uppers]
        upper = uppers[np.argmax(reviewed <= reviewed.min() + ROUNDING * self.flagged[-1])]
        return int(lowers[upper]), int(upper)


def _window_argmin(values: Floats, last: Ints) -> Ints:
    """For each index, the first argmin of the values from it through its `last`.

    This is a sparse table: any window is two overlapping ones whose length is a power of two.
    """
    where = np.arange(len(values))
    rounds = np.frexp(last - where + 1)[1] - 1
    found, least, rounding = where.copy(), values, ROUNDING * np.abs(values).max() / 8
    for done in range(1, rounds.max() + 1):
        half = 1 << (done - 1)
        is_later = least[half:] < least[:-half] - rounding
        least = np.where(is_later, least[half:], least[:-half])
        where = np.where(is_later, where[half:], where[:-half])
        left = np.flatnonzero(rounds == done)
        right = last[left] - 2 * half + 1
        found[left] = where[np.where(least[right] < least[left] - rounding, right, left)]
    return found


def _candidates(curve: Curve, coarse: CostTable, capacity: float) -> Floats:
    """The keys in any pair of gaps between landmarks whose bounds could beat the landmarks."""
    lower, upper = coarse.cheapest(capacity)
    to_beat = coarse.cost(lower, upper)
    reviewed = coarse.flagged[lower] - coarse.flagged[upper]
    positives, negatives = (
        each.extremes(each.tally.cuts(coarse.keys)).min(axis=0) * scale
        for each, scale in zip(curve.costs, curve.scale, strict=True)
    )
    is_open = np.zeros(len(positives), dtype=bool)
    ends = coarse.flagged.searchsorted(coarse.flagged[1:] + capacity, side="right")
    ends = np.minimum(ends, len(is_open))
    # Most gaps lose even with their cheapest partner, by far more than rounding.
    partners = positives + coarse.review_cost * coarse.flagged[:-1]
    least = partners[_window_argmin(partners, ends - 1)] - coarse.review_cost * coarse.flagged[1:]
    slack = 100 * (coarse.rounding + ROUNDING * np.abs(partners).max())
    for gap in np.flatnonzero(negatives + least <= to_beat + slack):
        end = ends[gap]
        fewest = np.maximum(coarse.flagged[gap:end] - coarse.flagged[gap + 1], 0)
        saving = (to_beat - negatives[gap]) - positives[gap:end] - coarse.review_cost * fewest
        could_win = saving >= np.where(fewest <= reviewed, -coarse.rounding, coarse.rounding)
        is_open[gap:end] |= could_win
        is_open[gap] |= could_win.any()
    return distinct(coarse.keys, curve.ranking.keys_in_gaps(np.flatnonzero(is_open)))[::-1]
