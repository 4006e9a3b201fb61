"""The most useful threshold that meets its bounds on new data, with a stated confidence."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.arrays import as_share
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.effective_size import even_weight
from thresholdlab.core.curve.metrics import METRICS
from thresholdlab.core.curve.point import Point
from thresholdlab.core.curve.tally import Tally
from thresholdlab.core.curve.wording import noun
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.certificates import (
    Span,
    UnweightedCases,
    cases_needed,
    fdr_spans,
    flagged_spans,
    fnr_spans,
    fpr_spans,
)
from thresholdlab.core.selection.exact import best, nearest
from thresholdlab.core.selection.goals import Constraint, Goal, GoalNotMetError, Requirements

_SPANS = {"fpr": fpr_spans, "fnr": fnr_spans, "fdr": fdr_spans, "flagged": flagged_spans}
_COMPLEMENTS = {"specificity": "fpr", "recall": "fnr", "precision": "fdr"}
# How many times as large a sample is imagined, to say how many more labels would do.
_GROWTH = 1.1 ** np.arange(1, 128)


@dataclass(frozen=True)
class _Ceiling:
    """A constraint, put as the most that a rate may be."""

    key: str
    rate: float
    constraint: Constraint

    @classmethod
    def of(cls, constraint: Constraint) -> _Ceiling:
        key, is_minimum = constraint.metric.key, constraint.is_minimum
        if key not in (_COMPLEMENTS if is_minimum else _SPANS):
            raise InputError(
                f"There is no exact guarantee for {constraint.describe()}. Give a minimum for "
                "recall, precision or specificity, or a maximum for fpr, fnr, fdr or flagged."
            )
        rate = 1 - constraint.bound if is_minimum else constraint.bound
        if rate == 1:
            raise InputError(f"Any threshold gives {constraint.describe()}. Give a tighter bound.")
        if rate < 1e-15:
            raise GoalNotMetError(
                f"No number of labels can guarantee {constraint.describe()}. Allow some errors."
            )
        return cls(_COMPLEMENTS.get(key, key), rate, constraint)


def guarantee(
    curve: Curve, require: Requirements, *, confidence: float = 0.95, optimize: str | None = None
) -> Point:
    """A threshold at which all the bounds hold on new data like this, with the given confidence.

    Of those that can be certified it is the one that catches most, or for a bound on recall alone
    the one that flags fewest, or else the best by `optimize`.

    >>> from thresholdlab import sweep
    >>> curve = sweep([0] * 500 + [1] * 50, range(550))
    >>> guarantee(curve, "fpr<=0.01")
    Point(threshold=499, tp=50, fp=1, fn=0, tn=499, precision=0.980, recall=1.000, f1=0.990)
    """
    goal = Goal.parse(optimize or "recall", require)
    if not goal.constraints:
        raise InputError("A guarantee needs a bound to hold, such as 'fpr<=0.01'.")
    risk = 1 - as_share(confidence, "The confidence")
    sample, ceilings = _sample(curve), _tightest(goal.constraints)
    risk /= len(ceilings)
    wanted = " and ".join(each.constraint.describe() for each in ceilings)
    sure = f"{100 * confidence:.10g}% confidence"

    spans = _certified(sample, ceilings, risk)
    if not spans:
        raise _refusal(sample, goal, ceilings, risk, f"{wanted} with {sure}")
    if [each.key for each in ceilings] == ["fnr"]:
        point = _best_within(curve, goal, spans) if optimize else curve.point(spans[0][1])
    elif goal.metric.key == "recall":
        # Lower thresholds may catch no more of these positives, but do catch more new ones.
        point = curve.point(min(low for low, _ in spans))
    else:
        point = _best_within(curve, goal, spans)
    return replace(point, notes=(f"With {sure}, {wanted} on new data drawn like these rows.",))


def _tightest(constraints: Sequence[Constraint]) -> list[_Ceiling]:
    """One ceiling for each rate, as looser ones follow from it and would only use up risk."""
    ceilings = [_Ceiling.of(each) for each in constraints]
    return [
        min((each for each in ceilings if each.key == key), key=lambda each: each.rate)
        for key in dict.fromkeys(each.key for each in ceilings)
    ]


def _sample(curve: Curve) -> UnweightedCases:
    tallies, weights = [], []
    for tally, label in ((curve.positives, curve.positive), (curve.negatives, curve.negative)):
        if not tally.size:
            raise InputError(f"There are no rows of class {label!r}. A guarantee needs both.")
        if (weight := even_weight(tally)) is None:
            raise InputError(
                f"The weights vary within class {label!r}, and an exact guarantee needs every "
                "case of a class to be as likely to be sampled. Use a plain random sample of each "
                "class, or read the intervals instead."
            )
        tallies.append(tally if tally.weights is None else Tally(tally.keys, tally.cases))
        weights.append(weight)
    return UnweightedCases(curve, tallies[0], tallies[1], weights[0] / weights[1])


def _certified(sample: UnweightedCases, ceilings: list[_Ceiling], risk: float) -> list[Span]:
    """Where every test passes, leaving out "flag nothing", which is safe and of no use."""
    keys = sample.curve.ranking.landmarks
    spans = [(float(keys[-1]), float(keys[1]))]
    for each in ceilings:
        passed = _SPANS[each.key](sample, each.rate, risk)
        overlaps = ((max(a, c), min(b, d)) for a, b in spans for c, d in passed)
        spans = [(low, high) for low, high in overlaps if low <= high]
    return spans


def _best_within(curve: Curve, goal: Goal, spans: list[Span]) -> Point:
    flagged, points = METRICS["flagged_count"], []
    for span in sorted(spans, reverse=True):
        most, fewest = curve.counts(np.array(span)).flagged.tolist()
        limits = Constraint(flagged, ">=", fewest), Constraint(flagged, "<=", most)
        within = Goal(goal.metric, limits)
        point = nearest(curve, within)
        if point is not None and within.shortfall(point) == 0:
            points.append(point)
    if not points:
        raise GoalNotMetError(f"{goal.metric.label} is undefined at every certified threshold.")
    return max(points, key=lambda point: float(goal.merit(point)))


def _refusal(
    sample: UnweightedCases, goal: Goal, ceilings: list[_Ceiling], risk: float, wanted: str
) -> GoalNotMetError:
    curve = sample.curve
    try:
        closest: Point | None = best(curve, "recall", require=goal.constraints)
    except GoalNotMetError as error:
        return GoalNotMetError(f"{error} So {wanted} cannot be guaranteed.", error.nearest)
    classes = {"fnr": (curve.positives, curve.positive), "fpr": (curve.negatives, curve.negative)}
    lacking = []
    for each in (each for each in ceilings if each.key in classes):
        (tally, label), needed = classes[each.key], cases_needed(each.rate, risk)
        if needed > tally.size:
            lacking.append(
                f"at least {needed:,} {noun(label)}, which is {needed - tally.size:,} more than "
                f"the {tally.size:,} here"
            )
    if lacking:
        return GoalNotMetError(f"To guarantee {wanted} takes {', and '.join(lacking)}.", closest)
    return GoalNotMetError(
        f"These rows cannot guarantee {wanted}. {_outlook(sample, ceilings, risk)}", closest
    )


def _outlook(sample: UnweightedCases, ceilings: list[_Ceiling], risk: float) -> str:
    """How many more labels would do, if they fell as these do."""

    def suffices(times: float) -> bool:
        return bool(_certified(replace(sample, times=times), ceilings, risk))

    if not suffices(_GROWTH[-1]):
        return (
            "No threshold that flags anything has room to spare, so more labels like these "
            "would not help. Loosen the bound."
        )
    size = sample.positives.size + sample.negatives.size
    more = size * (_GROWTH[bisect_left(_GROWTH, True, key=suffices)] - 1)
    rounded = math.ceil(float(f"{more:.2g}"))
    return f"At the rates seen here, that takes about {number(rounded)} more labels."
