"""Some of a curve's rows as a curve of their own, and a goal pursued on them.

Parts are cut from the scores as they are already sorted, and keep their weights and costs.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Bools, Ints, as_vector
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts, Metric, Point
from thresholdlab.core.curve.tally import ClassCosts, Ranking, Rows
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import Goal, GoalNotMetError, Requirements
from thresholdlab.core.selection.plan import Plan

MOST_GROUPS = 200
PER = 1000
"""Amounts, such as costs, are compared between parts per this many cases."""

_BLANK = re.compile(r"\s*|nan|<na>|nat|\(missing\)", re.I)
_BLANK_AMONG_NUMBERS = re.compile(r"n/?a|null|none|[-.?]", re.I)

Grouping = ArrayLike | tuple[Ints, Sequence[str]]
"""Each row's group, or codes with the names that they index, as `Scores.groups` gives."""


class Parts:
    """A curve whose rows are in named groups."""

    def __init__(self, curve: Curve, groups: Grouping, what: str, most: int = MOST_GROUPS) -> None:
        rows = rows_of(curve)
        codes, self.names = _coded(groups, len(rows.keys), what, most)
        self.curve, self.codes = curve, codes
        self._codes = [codes[rows.order(positive=positive)] for positive in (True, False)]

    def shares(self) -> list[Curve]:
        """Each group as its share of the whole, so that their counts add up to the whole's.

        A prevalence in use scales each class as in the whole: groups keep their differences.
        """
        classes = []
        for costs, codes, scale in zip(
            self.curve.costs, self._codes, self.curve.scale, strict=True
        ):
            ends = np.bincount(codes, minlength=len(self.names)).cumsum()
            members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
            classes.append([_taken(costs, entries, scale) for entries in members])
        unscaled = replace(self.curve, prevalence=None, volume=None)
        return [_curve(unscaled, *pair) for pair in zip(*classes, strict=True)]

    def share(self, chosen: Bools) -> Curve:
        """The chosen groups together, scaled as in `shares`."""
        unscaled = replace(self.curve, prevalence=None, volume=None)
        return _curve(unscaled, *self._classes(chosen, self.curve.scale))

    def sample(self, chosen: Bools) -> Curve:
        """The chosen groups as a sample of the same population, at the prevalence in use."""
        return _curve(self.curve, *self._classes(chosen, (1, 1)))

    def _classes(self, chosen: Bools, scales: Sequence[float]) -> list[ClassCosts]:
        return [
            _taken(costs, np.flatnonzero(chosen[codes]), scale)
            for costs, codes, scale in zip(self.curve.costs, self._codes, scales, strict=True)
        ]


def filled(names: Sequence[str]) -> list[str]:
    """The names that do not stand for a blank cell. Beside words, NA can be North America.

    >>> filled(["1", "2", "NA", "nan"]), filled(["EU", "NA", ""])
    (['1', '2'], ['EU', 'NA'])
    """
    named = [name for name in names if not _BLANK.fullmatch(name)]
    sure = [name for name in named if not _BLANK_AMONG_NUMBERS.fullmatch(name)]
    return sure if all(re.search(r"\d", name) for name in sure) else named


def rows_of(curve: Curve) -> Rows:
    if curve.rows is None:
        raise InputError(
            "This curve holds counts and no rows, so they cannot be paired or grouped."
        )
    return curve.rows


def lacking(curve: Curve) -> str:
    """Which class a part has no case of, in words. Empty if it has both."""
    sides = ((curve.positives, "positives"), (curve.negatives, "negatives"))
    return " and ".join(f"no {name}" for tally, name in sides if not tally.size)


def as_plan(optimize: str | Plan, require: Requirements = ()) -> Plan:
    """A metric or a plan, with any further constraints, as a plan for one threshold."""
    plan = optimize.without_zones() if isinstance(optimize, Plan) else Plan(optimize=optimize)
    more = Goal.parse(plan.optimize, require).constraints
    return replace(plan, require=(*plan.require, *map(str, more)))


def tune(curve: Curve, plan: Plan, volume: float | None = None) -> tuple[Point | None, str]:
    """The plan's pick, or else why there is none.

    A limit on an amount, such as the rows flagged, is for `volume` cases and is shared pro rata.
    """
    if absent := lacking(curve):
        return None, f"There are {absent} to tune on."
    is_shared = volume and any(each.metric.style == "amount" for each in plan.goal.constraints)
    try:
        point = plan.choose(replace(curve, volume=volume) if is_shared else curve).flag
    except (GoalNotMetError, InputError) as error:
        return None, str(error)
    return curve.at(point.threshold) if is_shared else point, ""


def missed(goal: Goal, point: Counts, volume: float) -> dict[str, float]:
    """The constraints that a part breaks, and how far. Amounts are pro rata to `volume` cases."""
    factor = volume / (point.total or np.nan)
    counts = point.map(lambda amount: amount * factor)
    shortfalls = {c.describe(): float(c.shortfall(c.metric(counts))) for c in goal.constraints}
    return {constraint: size for constraint, size in shortfalls.items() if size > 0}


def comparable(measure: Metric, point: Counts | None) -> float:
    """A metric in a form that parts of any size share: amounts are per `PER` cases."""
    return np.nan if point is None else float(measure(point)) * per_cases(measure, point)


def per_cases(measure: Metric, counts: Counts) -> Any:
    """The factor that makes an amount one per `PER` cases. It is 1 for any other metric."""
    if measure.style != "amount":
        return 1.0
    factor = PER / np.where(counts.total > 0, counts.total, np.nan)
    return factor if factor.ndim else float(factor)


def comparable_label(measure: Metric) -> str:
    return measure.label + (f" per {PER:,} cases" if measure.style == "amount" else "")


def _coded(groups: Any, length: int, what: str, most: int) -> tuple[Ints, list[str]]:
    if isinstance(groups, tuple) and len(groups) == 2 and isinstance(groups[0], np.ndarray):
        codes, names = as_vector(groups[0], f"The {what}", length), groups[1]
    else:
        import pandas as pd

        values = as_vector(groups, f"The {what}", length)
        codes, names = pd.factorize(values, sort=True, use_na_sentinel=False)
    if len(names) > most:
        raise InputError(
            f"That makes {len(names):,} {what}, and the limit is {most}. Choose a column "
            "whose values are groups, not one that tells rows apart."
        )
    if len(names) < 2:
        raise InputError(f"Every row has the same value, so there are no {what} to compare.")
    # Narrow codes are sorted by radix, in one pass.
    return codes.astype(np.min_scalar_type(len(names))), [str(name) for name in names]


def _taken(costs: ClassCosts, entries: Ints, scale: float) -> ClassCosts:
    part = costs.take(entries)
    if scale == 1:
        return part
    weights = np.ones(len(entries)) if part.tally.weights is None else part.tally.weights
    return replace(part, tally=replace(part.tally, weights=scale * weights))


def _curve(like: Curve, positives: ClassCosts, negatives: ClassCosts) -> Curve:
    ranking = Ranking(positives.tally, negatives.tally).renumbered()
    positives = replace(positives, tally=ranking.positives)
    negatives = replace(negatives, tally=ranking.negatives)
    return replace(like, ranking=ranking, rows=None, given_costs=(positives, negatives))
