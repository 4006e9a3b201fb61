"""The most useful threshold that meets its bounds on new data, with a stated confidence."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import METRICS, MetricName, Point, Share, metric
from thresholdlab.core.curve.parts import PerThreshold
from thresholdlab.core.curve.sorting import remembered
from thresholdlab.core.curve.tally import Ranking, Tally
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.binomial_tests import (
    EffectiveCases,
    Span,
    cases_needed,
    false_omission_spans,
    fdr_spans,
    flagged_spans,
    fnr_spans,
    fpr_spans,
)
from thresholdlab.core.selection.exact import best, best_feasible
from thresholdlab.core.selection.goals import (
    Constraint,
    Goal,
    GoalNotMetError,
    Requirements,
    describe_all,
)
from thresholdlab.core.uncertainty.sizes import (
    cell_sums,
    design_effect,
    risk_of,
    share_sums,
    shares_behind,
)
from thresholdlab.core.uncertainty.sums import even_weight

_FALSE_ALARMS, _MISSES = Share(("fp",), ("tn",)), Share(("fn",), ("tp",))
_TESTS = {
    _FALSE_ALARMS: fpr_spans,
    _MISSES: fnr_spans,
    Share(("fp",), ("tp",)): fdr_spans,
    Share(("fn",), ("tn",)): false_omission_spans,
    Share(("tp", "fp"), ("fn", "tn")): flagged_spans,
}
_RULE_OUT_KEYS = {"recall", "fnr", "npv"}
"""Flagging more meets bounds on these, so the useful threshold is the one that flags fewest."""
SWAPPED_TARGETS = (
    "Every threshold that meets the rule-out target flags fewer than any that meets the rule-in "
    "target. Check that the two are not swapped."
)
APPROXIMATE = "The guarantee is approximate, because "
FEWEST_GROUPS = 20
"""Fewer say too little of how subjects differ for any guarantee."""
# How many times as large a sample is imagined, to say how many more labels would do.
_GROWTH = 1.1 ** np.arange(1, 128)
_ROUND_RATES = np.outer(10.0 ** np.arange(-7, -1), np.arange(10, 100)).ravel()


@dataclass(frozen=True)
class _RateLimit:
    """A constraint, put as the most that a rate may be."""

    errors: Share
    rate: float
    constraint: Constraint
    unit: float = 1.0
    """The mass that counts as one independent case in its test."""

    @classmethod
    def of(cls, constraint: Constraint) -> _RateLimit:
        share, is_minimum = constraint.metric.share, constraint.is_minimum
        errors = share.complement if share and is_minimum else share
        if errors not in _TESTS or constraint.metric.style == "amount":
            raise InputError(
                f"There is no exact guarantee for {constraint.describe()}. Give a minimum for "
                "recall, precision, specificity or npv, or a maximum for fpr, fnr, fdr or flagged."
            )
        rate = 1 - constraint.bound if is_minimum else constraint.bound
        if rate == 1:
            raise InputError(f"Any threshold gives {constraint.describe()}. Give a tighter bound.")
        if rate < 1e-15:
            raise GoalNotMetError(
                f"No number of labels can guarantee {constraint.describe()}. Allow some errors."
            )
        return cls(errors, rate, constraint)

    def on(self, curve: Curve) -> _RateLimit:
        """With the unit that the curve's subjects and uneven weights give it."""
        up, down = (each.source or each for each in (curve.positives, curve.negatives))
        if up.groups is None and _is_even(up, down):
            return self
        return replace(self, unit=_unit(up, down, curve.prevalence, self.constraint))


def usual_aim(bounds: Iterable[Constraint]) -> str:
    """What is left to wish for: few false alarms once misses are bounded, and otherwise recall."""
    return "specificity" if {each.metric.key for each in bounds} <= _RULE_OUT_KEYS else "recall"


def guarantee(
    curve: Curve,
    require: Requirements,
    *,
    confidence: float = 0.95,
    optimize: MetricName | None = None,
) -> Point:
    """Find a threshold at which the bounds hold on new data like this, with a stated confidence."""
    goal = Goal.parse("f1", require)
    goal = replace(goal, metric=metric(optimize or usual_aim(goal.constraints)))
    if not goal.constraints:
        raise InputError("A guarantee needs a bound to hold, such as 'fpr<=0.01'.")
    spans = _certified(
        curve, goal, risk_of(confidence) / len(_tightest(goal.constraints)), confidence
    )
    if goal.metric.key == "recall" == usual_aim(goal.constraints):
        # Lower thresholds may catch no more of these positives, but do catch more new ones.
        point = curve.point(min(span.low for span in spans))
    else:
        point = _best_within(curve, goal, spans)
    return replace(point, notes=(_promise(curve, goal.constraints, confidence),))


def guaranteed_pair(
    curve: Curve, rule_out: Goal, rule_in: Goal, confidence: float
) -> PerThreshold[Point]:
    """The closest two thresholds whose targets all hold at once, with this confidence."""
    alpha = risk_of(confidence) / sum(
        len(_tightest(each.constraints)) for each in (rule_out, rule_in)
    )
    lower, upper = (
        _certified(curve, each, alpha, confidence, beside=other.constraints)
        for each, other in ((rule_out, rule_in), (rule_in, rule_out))
    )
    if both := _overlaps(lower, upper):
        flag = review = _best_within(curve, Goal(METRICS["cost"]), both)
    else:
        pairs = [(low.high, high.low) for low in lower for high in upper if low.high < high.low]
        if not pairs:
            raise GoalNotMetError(SWAPPED_TARGETS)
        review, flag = map(
            curve.point, min(pairs, key=lambda keys: -np.diff(curve.counts(np.array(keys)).flagged))
        )
    note = _promise(curve, rule_out.constraints + rule_in.constraints, confidence)
    return PerThreshold(replace(flag, notes=(note,)), review)


def _promise(curve: Curve, constraints: Sequence[Constraint], confidence: float) -> str:
    return promise(
        [curve], describe_all(each.constraint for each in _tightest(constraints)), confidence
    )


def promise(curves: Collection[Curve], wanted: str, confidence: float) -> str:
    """A guarantee on these curves in words, with the reason where it is not exact."""
    groups = max(curve.n_groups or 0 for curve in curves)
    these = f"these {groups:,}" if len(curves) == 1 else "these"
    where = f"subjects drawn like {these}" if groups else "data drawn like these rows"
    claim = f"{confidence_text(confidence)}, {wanted} on new {where}."
    causes = ["rows share subjects"] if groups else []
    if not all(_is_even(curve.positives, curve.negatives) for curve in curves):
        causes.append("the weights vary within a class")
    return f"With about {claim} {APPROXIMATE}{' and '.join(causes)}." if causes else f"With {claim}"


def confidence_text(confidence: float) -> str:
    """Rounded down, so as never to promise more."""
    return f"{math.floor(1e6 * confidence + 1e-6) / 1e4:g}% confidence"


def _is_even(*tallies: Tally) -> bool:
    """Whether all the cases of a class weigh the same, in each of these."""
    return all(map(even_weight, tallies))


def _certified(
    curve: Curve, goal: Goal, alpha: float, confidence: float, beside: Sequence[Constraint] = ()
) -> list[Span]:
    """Where the goal's constraints pass their tests, each at `alpha`. It raises if nowhere."""
    if curve.unfit:
        raise copy(curve.unfit)
    sample, limits = _sample(curve), _tightest(goal.constraints)
    limits = [each.on(curve) for each in limits]
    lacking = [text for each in limits if (text := _lacking(curve, each, alpha))]
    if not lacking and (spans := _passing_spans(sample, limits, alpha)):
        return spans
    wanted = describe_all([each.constraint for each in limits])
    wanted += f" with {confidence_text(confidence)}"
    try:
        closest = best(curve, "recall", require=goal.constraints)
    except GoalNotMetError as error:
        raise GoalNotMetError(f"{error} So {wanted} cannot be guaranteed.", error.nearest) from None
    if lacking:
        said = f"To guarantee {wanted} takes {', and '.join(lacking)}."
    else:
        said = f"These rows cannot guarantee {wanted}. {_labels_needed(sample, limits, alpha)}"
    shared = f" It shares the risk with {describe_all(beside)}." if beside else ""
    nearest = "" if limits[1:] else _nearest_bound(sample, limits[0], alpha)
    raise GoalNotMetError(said + shared + nearest, closest)


def _nearest_bound(sample: EffectiveCases, limit: _RateLimit, alpha: float) -> str:
    """The tightest round bound of this kind that these rows can guarantee, as a sentence."""
    curve, wanted = sample.curve, limit.constraint
    rates = _ROUND_RATES[limit.rate < _ROUND_RATES]
    bounds = (1 - rates if wanted.is_minimum else rates).round(8).tolist()

    def passes(bound: float) -> bool:
        own = _RateLimit.of(replace(wanted, bound=bound)).on(curve)
        return not _lacking(curve, own, alpha) and bool(_passing_spans(sample, [own], alpha))

    if not (found := bounds[bisect_left(bounds, True, key=passes) :]):
        return ""
    return f" These rows are enough for {replace(wanted, bound=found[0]).describe()}."


def _tightest(constraints: Sequence[Constraint]) -> list[_RateLimit]:
    """One limit for each rate, as looser ones follow from it and would only use up alpha."""
    limits = [_RateLimit.of(each) for each in constraints]
    return [
        min((each for each in limits if each.errors == errors), key=lambda each: each.rate)
        for errors in dict.fromkeys(each.errors for each in limits)
    ]


def _sample(curve: Curve) -> EffectiveCases:
    """Even weights only set the classes' ratio. Uneven ones stay, and `_unit` allows for them."""
    up, down = tallies = curve.positives, curve.negatives
    for tally, label in zip(tallies, (curve.positive, curve.negative), strict=True):
        if not tally.size:
            raise InputError(f"There are no rows of class {label!r}. A guarantee needs both.")
    if up.weights is None or not _is_even(up.source or up, down.source or down):
        return EffectiveCases(curve, up, down, 1.0)
    assert down.weights is not None
    ratio = float(up.weights[0] / down.weights[0])
    return EffectiveCases(curve, Tally(up.keys, up.cases), Tally(down.keys, down.cases), ratio)


def _passing_spans(sample: EffectiveCases, limits: list[_RateLimit], alpha: float) -> list[Span]:
    """Where every test passes, leaving out "flag nothing", which is safe and of no use."""
    keys = sample.curve.ranking.landmarks
    spans = [Span(float(keys[-1]), float(keys[1]))]
    for each in limits:
        effective = replace(sample, times=sample.times / each.unit)
        spans = _overlaps(spans, _TESTS[each.errors](effective, each.rate, alpha))
    return spans


def _overlaps(first: list[Span], second: list[Span]) -> list[Span]:
    shared = (Span(max(a.low, b.low), min(a.high, b.high)) for a in first for b in second)
    return [span for span in shared if span.low <= span.high]


def _best_within(curve: Curve, goal: Goal, spans: list[Span]) -> Point:
    flagged, points = METRICS["flagged_count"], []
    for span in sorted(spans, reverse=True):
        most, fewest = curve.counts(np.array(span)).flagged.tolist()
        within = Constraint(flagged, ">=", fewest), Constraint(flagged, "<=", most)
        if point := best_feasible(curve, Goal(goal.metric, within)):
            points.append(point)
    if not points:
        raise GoalNotMetError(f"{goal.metric.label} is undefined at every threshold that passes.")
    return max(points, key=lambda point: float(goal.merit(point)))


def _lacking(curve: Curve, limit: _RateLimit, alpha: float) -> str:
    """The cases that a limit takes even without an error, if the curve has fewer.

    Subjects may be wrong in all their rows or none, so it takes as many subjects as it would cases.
    """
    classes = {
        _MISSES: (curve.positives, curve.positive),
        _FALSE_ALARMS: (curve.negatives, curve.negative),
    }
    needed, groups = cases_needed(limit.rate, alpha), subjects_behind(curve)
    if limit.errors in classes:
        tally, label = classes[limit.errors]
        here = tally.subjects
        what = f"subjects in class {label!r}" if groups else curve.words.cases(label)
    elif groups:
        here, what = groups, "subjects"
    else:
        return ""
    needed = max(needed, FEWEST_GROUPS) if groups else needed
    if needed <= here:
        return ""
    return f"at least {needed:,} {what}, which is {needed - here:,} more than the {here:,} here"


def _labels_needed(sample: EffectiveCases, limits: list[_RateLimit], alpha: float) -> str:
    """How many more labels would do, if they fell as these do."""

    def suffices(times: float) -> bool:
        return bool(_passing_spans(replace(sample, times=times), limits, alpha))

    if not suffices(_GROWTH[-1]):
        return (
            f"No threshold that {sample.curve.words.flags} anything has room to spare, so more "
            "labels like these would not help. Loosen the bound."
        )
    groups = sample.curve.n_groups
    size = groups or sample.positives.size + sample.negatives.size
    more = size * (_GROWTH[bisect_left(_GROWTH, True, key=suffices)] - 1)
    rounded = math.ceil(float(f"{more:.2g}"))
    what = "subjects" if groups else "labels"
    return f"At the rates seen here, that takes about {number(rounded)} more {what}."


def subjects_behind(curve: Curve) -> int | None:
    """How many groups a curve has or, if it is a resample, was drawn from."""
    positives, negatives = curve.positives.source, curve.negatives.source
    return _count(positives, negatives) if positives and negatives else curve.n_groups


@remembered
def _count(positives: Tally, negatives: Tally) -> int | None:
    return Ranking(positives, negatives).n_groups


@remembered
def _unit(
    positives: Tally, negatives: Tally, prevalence: float | None, wanted: Constraint
) -> float:
    """The variance of a bound's rate over that of as many independent cases as it has mass.

    It is taken at the threshold where these rows only just meet the bound. That is where a wrong
    guarantee would begin, and it has more errors to judge by than the threshold finally taken.
    """
    curve, key = Curve(Ranking(positives, negatives), prevalence=prevalence), wanted.metric.key
    flagged = replace(METRICS["flagged"], higher_is_better=key not in _RULE_OUT_KEYS)
    edge = best_feasible(curve, Goal(flagged, (wanted,))) or curve.at(None)
    cells, units = cell_sums(curve, edge.threshold), []
    for part, rest in (share_sums(cells, each) for each in shares_behind(curve, key)):
        unit = 1.0
        if not _is_even(positives, negatives):
            share = part.mass / (part.mass + rest.mass or 1)
            unit = (1 - share) * max(part.unit, part.unseen) + share * max(rest.unit, rest.unseen)
        units.append(unit * design_effect(part, rest, for_guarantee=True))
    return max(units)
