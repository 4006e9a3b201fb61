"""Two thresholds, which part the rows into those to pass, to review and to flag."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, distinct
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import METRICS
from thresholdlab.core.curve.point import Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.selection.exact import best, nearest
from thresholdlab.core.selection.goals import ROUNDING, Goal, GoalNotMetError, Requirements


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
class Zones:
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
    """What two thresholds do. As for `Curve.at`, None is a threshold that no score reaches."""
    _check_review_cost(review_cost)
    lower, upper = curve.at(review_from), curve.at(flag_from)
    keys = curve.oriented(np.array([lower.threshold, upper.threshold]))
    if keys[0] > keys[1]:
        side = "below" if curve.lower_is_positive else "above"
        raise InputError(
            f"review_from ({threshold_text(lower.threshold)}) lies {side} flag_from "
            f"({threshold_text(upper.threshold)}). Swap them."
        )
    cost = _Ledger.of(curve, keys).cost(0, 1, review_cost)
    return Zones(lower, upper, float(cost))


def best_zones(curve: Curve, *, capacity: float | None = None, review_cost: float = 0.0) -> Zones:
    """The zones of least cost, where a review costs `review_cost` and then decides rightly.

    A `capacity` below 1 is the share that can be reviewed, and any other the number of cases.
    Of equally cheap zones, those that review fewest and then flag fewest win.

    >>> from thresholdlab import sweep
    >>> best_zones(sweep([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6]), capacity=2, review_cost=0.1)
    Zones(review_from=3, flag_from=5, pass=2, review=2, flag=2)
    """
    _check_review_cost(review_cost)
    if capacity is not None and not capacity >= 0:
        raise InputError(f"The capacity must be a share or a number of cases, but is {capacity}.")
    total = curve.at(None).total
    room = total if capacity is None else in_cases(capacity, total)
    room += ROUNDING * total
    ledger = _Ledger.of(curve, curve.ranking.landmarks)
    if not curve.ranking.is_small:
        ledger = _Ledger.of(curve, _contenders(curve, ledger, room, review_cost))
    thresholds = curve.thresholds(ledger.keys[list(ledger.cheapest(room, review_cost))])
    return zones(curve, thresholds[0], thresholds[1], review_cost=review_cost)


def in_cases(capacity: float, total: float) -> float:
    """A capacity below 1 is a share of the total, and any other a number of cases."""
    return capacity * total if capacity < 1 else capacity


def target_zones(curve: Curve, *, rule_out: Requirements, rule_in: Requirements) -> Zones:
    """The smallest review zone whose lower threshold meets `rule_out` and upper `rule_in`.

    Where single thresholds meet both, the cheapest is taken and nothing is reviewed.

    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6])
    >>> target_zones(curve, rule_out="recall>=0.95", rule_in="precision>=0.9")
    Zones(review_from=3, flag_from=5, pass=2, review=2, flag=2)
    """
    out, into = Goal.parse("flagged_count", rule_out), Goal.parse("flagged_count", rule_in)
    if not (out.constraints and into.constraints):
        raise InputError(
            "Give both targets, such as rule_out='recall>=0.95' and rule_in='specificity>=0.9'."
        )
    lower = best(curve, "flagged_count", require=out.constraints)
    most = replace(into, metric=replace(into.metric, higher_is_better=True))
    upper = nearest(curve, most)
    if upper is None or most.shortfall(upper) > 0:
        upper = best(curve, "flagged_count", require=into.constraints)  # Raises, and says why.
    if lower.flagged > upper.flagged:
        return zones(curve, lower.threshold, upper.threshold)
    both = Goal(METRICS["cost"], out.constraints + into.constraints)
    single = nearest(curve, both)
    if single is not None and both.shortfall(single) == 0:
        return zones(curve, single.threshold, single.threshold)
    return _closest_pair(curve, out, into)


def _closest_pair(curve: Curve, out: Goal, into: Goal) -> Zones:
    """For targets that cross and yet share no threshold, as precision and NPV can zigzag."""
    keys = curve.ranking.keys
    counts = curve.counts(keys)
    lowers, uppers = (np.flatnonzero(goal.shortfall(counts) == 0) for goal in (out, into))
    uppers = uppers[uppers <= lowers[-1]]
    if not len(uppers):
        raise GoalNotMetError(
            "Every threshold that meets the rule-out target flags fewer than any that meets the "
            "rule-in target. Check that the two are not swapped."
        )
    lowers = lowers[lowers.searchsorted(uppers)]
    pair = (counts.flagged[lowers] - counts.flagged[uppers]).argmin()
    return zones(curve, *curve.thresholds(keys[[lowers[pair], uppers[pair]]]))


def _check_review_cost(review_cost: float) -> None:
    if not 0 <= review_cost < math.inf:
        raise InputError(f"The cost of a review must be 0 or more, but it is {review_cost}.")


@dataclass(frozen=True, eq=False)
class _Ledger:
    """At each key: the mass flagged, and each class's cost.

    Reviews decide rightly, so positives feel only the lower threshold and negatives the upper.
    """

    keys: Floats
    flagged: Floats
    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, curve: Curve, keys: Floats) -> _Ledger:
        flagged, costs = np.zeros(len(keys)), []
        for each, scale in zip(curve.costs, curve.scale, strict=True):
            cuts = each.tally.cuts(keys)
            flagged += each.tally.flagged(cuts) * scale
            costs.append(each.total(cuts) * float(scale))
        return cls(keys, flagged, *costs)

    def cost(self, lower: Any, upper: Any, review_cost: float) -> Any:
        reviewed = self.flagged[lower] - self.flagged[upper]
        return self.positives[lower] + self.negatives[upper] + review_cost * reviewed

    @property
    def rounding(self) -> float:
        return ROUNDING * float(np.abs(self.positives).max() + np.abs(self.negatives).max())

    def cheapest(self, room: float, review_cost: float) -> tuple[int, int]:
        """The best lower and upper of descending keys."""
        last = self.flagged.searchsorted(self.flagged + room, side="right") - 1
        lowers = _first_least(self.positives + review_cost * self.flagged, last)
        cost = self.cost(lowers, slice(None), review_cost)
        uppers = np.flatnonzero(cost <= cost.min() + self.rounding)
        reviewed = self.flagged[lowers[uppers]] - self.flagged[uppers]
        upper = uppers[np.argmax(reviewed <= reviewed.min() + ROUNDING * self.flagged[-1])]
        return int(lowers[upper]), int(upper)


def _first_least(values: Floats, last: Ints) -> Ints:
    """For each index, where the values from it through its `last` are first at their least.

    Any window is two overlapping ones whose length is a power of two, and those double each round.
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


def _contenders(curve: Curve, marks: _Ledger, room: float, review_cost: float) -> Floats:
    """The keys in any pair of gaps between landmarks whose bounds could beat the landmarks."""
    lower, upper = marks.cheapest(room, review_cost)
    to_beat = marks.cost(lower, upper, review_cost)
    reviewed = marks.flagged[lower] - marks.flagged[upper]
    positives, negatives = (
        each.extremes(each.tally.cuts(marks.keys)).min(axis=0) * scale
        for each, scale in zip(curve.costs, curve.scale, strict=True)
    )
    is_open = np.zeros(len(positives), dtype=bool)
    ends = marks.flagged.searchsorted(marks.flagged[1:] + room, side="right")
    for gap, end in enumerate(np.minimum(ends, len(is_open))):
        fewest = np.maximum(marks.flagged[gap:end] - marks.flagged[gap + 1], 0)
        saving = (to_beat - negatives[gap]) - positives[gap:end] - review_cost * fewest
        could_win = saving >= np.where(fewest <= reviewed, -marks.rounding, marks.rounding)
        is_open[gap:end] |= could_win
        is_open[gap] |= could_win.any()
    gaps = np.flatnonzero(is_open)
    inside = curve.ranking.keys_within(marks.keys[gaps + 1], marks.keys[gaps])
    return distinct(marks.keys, inside)[::-1]
