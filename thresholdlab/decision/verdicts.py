"""The tests that a check makes. Each compares a record with new data, and gives verdicts.

A label or segment is tested as a record of its own. Together they risk as few false alarms as one.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from thresholdlab.core.curve.metrics import METRICS, Counts, metric
from thresholdlab.core.curve.parts import Action, Curves, Points
from thresholdlab.core.curve.tally import Tally
from thresholdlab.core.evaluation.subsets import FEWEST_IN_A_CLASS, effective_sizes
from thresholdlab.core.numbers import Rate
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.zones import in_cases
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import (
    NO_ESTIMATE,
    Estimate,
    is_worse,
    reviewed_share,
    share,
)
from thresholdlab.core.uncertainty.sizes import whole_group_effect
from thresholdlab.core.uncertainty.totals import total_estimates
from thresholdlab.decision.record import Number, Record
from thresholdlab.io.formats.write import as_stored
from thresholdlab.io.scores import Cases

Outcome = Literal["passed", "failed", "cannot tell"]
Kind = Literal[
    "constraint", "goal", "auc", "errors", "missing", "size", "period", "flagged", "distribution"
]
Cause = Literal["drift", "luck", "never met"]

BOUND_CONFIDENCE = 0.99
"""A tuned threshold sits on its bound, so the true value misses it half the time. Like data would
then fail a 95% interval once in 12 checks for each bound, and fails this one once in 30."""
REVIEWED = replace(METRICS["flagged"], key="reviewed", label="Share reviewed")
REVIEWS = replace(METRICS["flagged_count"], key="reviewed_count", label="Cases reviewed")
OF_REVIEWS = {each.key: each for each in (REVIEWED, REVIEWS)}

# The false alarms that the comparisons with the record share: fewer where bounds add their own.
_RISK, _RISK_BESIDE_BOUNDS = 0.05, 0.02
_RISK_OF_A_CLAIM = 0.005
SHARE_OF_A_TOTAL = 0.2
"""Of the risk. It is small, as a cross-validated estimate is noisier than its interval."""
_TOLERATED_MISSING, _TOLERATED_ERRORS = 0.01, 0.1


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The result of one test."""

    kind: Kind
    subject: str
    """A metric's key, "auc", "reviewed", "scores", an action, or for missing scores, a class."""
    outcome: Outcome
    value: float
    low: float = math.nan
    high: float = math.nan
    recorded: Number = None
    """For the goal, what the record expected on new rows."""
    constraint: str | None = None
    is_met: bool = True
    """Whether the value, as it stands, meets the constraint."""
    cause: Cause | None = None
    """Why a constraint failed."""
    threshold: float | None = None
    """For a test without labels, where the share was measured."""
    period: str | None = None
    """For a test by period that failed, the first that did."""
    part: str | None = None
    """The label or segment that was tested. None for a total, or where there is one part."""
    average: str | None = None
    """Of a total over several parts."""
    confidence: float = 0.95
    """Of the interval."""

    @property
    def fails(self) -> bool:
        return self.outcome == "failed"


@dataclass(frozen=True)
class _Quantity:
    """Something that the record measured: a metric at a threshold, "auc" or "reviewed"."""

    key: str
    action: Action = "flag"
    average: str | None = None

    @property
    def higher_is_better(self) -> bool:
        return self.key == "auc" or (
            self.key not in OF_REVIEWS and metric(self.key).higher_is_better
        )


@dataclass(frozen=True)
class Retest:
    """A record beside its thresholds' counts on new rows, under its plan's assumptions."""

    record: Record
    points: Points
    is_own_data: bool = False
    """Whether these are the very rows that the record was made on."""
    part: str | None = None
    named_bounds: tuple[Constraint, ...] = ()
    """The plan's constraints that name this part."""
    among: int = 1
    """How many parts share the risk of a false alarm."""
    is_coupled: bool = False
    """Whether its threshold was chosen for the sake of a total, and not for its own goal."""
    days: float | None = None
    """That the new rows span. Without dates, as many cases a day are assumed as were recorded."""

    @cached_property
    def parts(self) -> list[Retest]:
        """For each of the record's labels or segments that has rows now."""
        record, plan = self.record, self.record.plan
        curves = {n: c for n, c in self.points.curves.items() if n in record.rule.each and c.cases}
        is_coupled = plan.average == "micro" or any(bound.scope != "each" for bound in plan.bounds)
        return [
            Retest(
                own := record.part(name),
                own.rule.placement.on(Curves.of(curve)),
                self.is_own_data,
                name,
                tuple(c for c in plan.bounds if c.part == name),
                len(curves),
                is_coupled,
                self.days,
            )
            for name, curve in curves.items()
        ]

    @property
    def risk_share(self) -> float:
        return SHARE_OF_A_TOTAL if self.record.parts else 0.5 / self.among if self.part else 1.0

    @cached_property
    def class_sizes(self) -> dict[str, int]:
        """The effective cases of each class."""
        sizes = np.sum([effective_sizes(curve) for curve in self.points.curves.values()], axis=0)
        return dict(
            zip((self.record.rule.positive, self.record.rule.negative), sizes.tolist(), strict=True)
        )

    @property
    def has_enough(self) -> bool:
        return min(self.class_sizes.values()) >= FEWEST_IN_A_CLASS

    def growth(self, rate: Rate) -> float:
        """How many times as many cases come in a day now as did."""
        if not (self.days and rate.days):
            return 1.0
        return self.points.summed.total / self.days / (self.record.matrix.total / rate.days)

    def verdict(self, kind: Kind, subject: str, outcome: Outcome, **figures: Any) -> Verdict:
        return Verdict(kind=kind, subject=subject, outcome=outcome, part=self.part, **figures)

    def now(self, quantity: _Quantity, confidence: float = 0.95) -> Estimate:
        """Counts and costs are compared at the size of the recorded data."""
        record, key, curve = self.record, quantity.key, self.points.curves.first
        if key == "auc":
            area = auc_interval(curve, confidence=confidence)
            return Estimate(area.low, area.high, curve.auc)
        points, size = self.points.cuts[quantity.action], record.matrix.total
        if key in OF_REVIEWS:
            found = reviewed_share(curve, record.rule.thresholds, confidence)
            return found.times(size if key == REVIEWS.key else 1)
        return total_estimates(
            points, [key], confidence=confidence, average=quantity.average, per=size
        )[key]

    def then(self, quantity: _Quantity) -> Estimate:
        record, key = self.record, quantity.key
        if key == "auc":
            return stored_estimate(record.auc, record.auc_interval)
        if key in OF_REVIEWS:
            # A record has no interval for it, so the new one is scaled to the record's size.
            own = key.replace("reviewed", "flagged")
            value = record.evidence.outer.matrix[own] - record.matrix[own]
            stretch = math.sqrt(self.points.curves.first.cases / record.data.cases)
            return self.now(quantity).moved_to(float(value), stretch=stretch)
        if quantity.average not in (None, record.plan.average):
            return stored_estimate(record.totals[str(quantity.average)][key], (None, None))
        return recorded(record, quantity.action, key)

    def expected(self, quantity: _Quantity) -> Estimate:
        """The recorded value, less the optimism of having been tuned on the recorded rows."""
        record, then = self.record, self.then(quantity)
        if quantity.key == "auc":  # Isotonic steps pool away the pairs that luck ranked wrongly.
            is_fitted = record.rule.recalibration and record.rule.recalibration.method == "isotonic"
            return then.moved_to((then.value + then.low) / 2) if is_fitted else then
        if record.by_hand and not record.out_of_reach:
            return then
        expected = record.evidence[quantity.action].expected.get(quantity.key)
        if expected is None:
            # Without resamples, allow half a standard error, which is about what they find. Parts
            # are smaller and get a whole one, and their optimism adds up while their noise cancels.
            edge = then.low if quantity.higher_is_better else then.high
            errors = math.sqrt(len(record.parts)) or 0.5
            expected = then.value + errors * (edge - then.value) / 2
        return then.moved_to((min if quantity.higher_is_better else max)(then.value, expected))

    @property
    def bounds(self) -> list[tuple[_Quantity, Constraint]]:
        """Its own. With several parts those are the ones on totals."""
        plan, total = self.record.plan, self.record.matrix.total
        if self.record.parts:
            pairs = zip(plan.bounds, plan.goal.constraints, strict=True)
            return [
                (_Quantity(c.metric.key, average=c.scope), typed)
                for c, typed in pairs
                if c.scope != "each"
            ]
        bounds = [(_Quantity(wanted.metric.key, action), wanted) for action, wanted in plan.targets]
        if rate := Rate.parse(plan.capacity):
            bounds.append(
                (_Quantity(REVIEWS.key), Constraint(REVIEWS, "<=", rate.total, rate=rate))
            )
        elif plan.room is not None:
            room = float(f"{in_cases(plan.room, total) / total:.15g}")
            bounds.append((_Quantity(REVIEWED.key), Constraint(REVIEWED, "<=", room)))
        return bounds

    @property
    def aims(self) -> list[_Quantity]:
        """What the plan optimised, and the AUC. With two thresholds: errors and reviews."""
        record, plan = self.record, self.record.plan
        goal = [_Quantity(plan.optimize, average=plan.average)] * (not plan.lacks_code)
        if record.parts:
            return [] if record.review else goal
        if not record.review:
            return [*goal, _Quantity("auc")]
        errors = [] if plan.rule_out else [_Quantity("recall", "review"), _Quantity("fpr")]
        return [*errors, *[_Quantity(REVIEWED.key)] * (plan.capacity is None), _Quantity("auc")]


def class_sizes(retest: Retest) -> Iterator[Verdict]:
    """A class with too few effective cases can show that a bound is missed, but no more."""
    for name, size in retest.class_sizes.items():
        if size < FEWEST_IN_A_CLASS:
            yield retest.verdict("size", name, "cannot tell", value=size)


def constraints(retest: Retest, *, strict: bool) -> Iterator[Verdict]:
    """Each constraint, target and capacity fails if its whole interval misses the bound."""
    record, confidence = retest.record, _shared_confidence(retest.among)
    yield from _without_rows(retest)
    for quantity, wanted in retest.bounds:
        now, then = retest.now(quantity, confidence), retest.then(quantity)
        typed, rate = _as_typed(wanted, retest), wanted.rate
        if rate:
            growth = retest.growth(rate)
            now, then = now.times(growth / rate.periods), then.times(1 / rate.periods)
            wanted = replace(wanted, bound=rate.size, rate=None)
        is_met, was_met = (bool(wanted.shortfall(each.value) == 0) for each in (now, then))
        miss = wanted.shortfall(now.high if wanted.is_minimum else now.low)
        can_tell = retest.has_enough or retest.is_own_data
        fails = miss > 0 or (strict and not is_met) or (math.isnan(miss) and can_tell)
        # A part with one class is excused from what it cannot meet.
        had_one_class = not (was_met or record.data.positives * record.data.negatives)
        if retest.part and (
            had_one_class or (retest.points.curves.first.lacking and math.isnan(now.value))
        ):
            fails, can_tell, is_met = False, False, True
        cause: Cause | None = "never met" if fails else None
        if fails and was_met:
            has_moved = is_worse(
                retest.now(quantity),
                retest.expected(quantity) if record.parts else then,
                higher_is_better=wanted.is_minimum,
                risk=_RISK_OF_A_CLAIM,
            )
            has_moved |= bool(rate and not wanted.shortfall(now.value / growth))
            cause = "drift" if has_moved or math.isnan(now.value) else "luck"
        yield retest.verdict(
            "constraint",
            wanted.metric.key,
            "failed" if fails else "passed" if can_tell else "cannot tell",
            recorded=as_stored(then.value),
            constraint=typed,
            is_met=is_met,
            cause=cause,
            average=quantity.average,
            confidence=confidence,
            **vars(now),
        )


def _without_rows(retest: Retest) -> Iterator[Verdict]:
    """The constraints on parts that these rows lack."""
    plan = retest.record.plan
    bounds = plan.bounds or [replace(target, scope="each") for _, target in plan.targets]
    for bound in bounds if retest.record.parts else ():
        if bound.scope == "each" and not any(bound.binds(own.part) for own in retest.parts):
            yield retest.verdict(
                "constraint", bound.metric.key, "cannot tell", value=math.nan, constraint=str(bound)
            )


def performance(retest: Retest) -> Iterator[Verdict]:
    """The goal and the AUC fail if they are worse than expected, beyond the noise of both."""
    risk = (
        _RISK_BESIDE_BOUNDS if retest.record.plan.targets or retest.bounds else _RISK
    ) * retest.risk_share
    for quantity in retest.aims:
        now, then = retest.now(quantity), retest.expected(quantity)
        if math.isnan(then.value):
            continue
        outcome: Outcome = "passed"
        if is_worse(
            now, then, higher_is_better=quantity.higher_is_better, risk=risk / len(retest.aims)
        ):
            outcome = "failed"
        elif quantity.key == "auc" and now.low <= 0.5 < then.low:
            outcome = "cannot tell"  # These rows would look the same with a useless model.
        elif math.isnan(now.value) and not retest.points.summed.flagged:
            outcome = "cannot tell"
        kind: Kind = "auc" if quantity.key == "auc" else "goal"
        yield retest.verdict(
            kind, quantity.key, outcome, recorded=then.value, average=quantity.average, **vars(now)
        )


def error_rates(retest: Retest) -> Iterator[Verdict]:
    """A goal that has fallen within noise still fails if an error rate has clearly soared.

    A small record knows F1 or a cost so poorly that flagging everything may lie within its noise.
    """
    record, goal = retest.record, _Quantity(retest.record.plan.optimize)
    if record.review or record.parts:
        return
    gain = retest.now(goal).value - retest.expected(goal).value
    if (gain if goal.higher_is_better else -gain) >= 0 and not retest.is_coupled:
        return
    risk = min(_RISK_OF_A_CLAIM, _RISK_BESIDE_BOUNDS / retest.among)
    for rate in map(_Quantity, record.rule.words.errors):
        now, then = retest.now(rate), retest.expected(rate)
        has_soared = now.value - then.value > _TOLERATED_ERRORS
        if has_soared and is_worse(now, then, higher_is_better=False, risk=risk):
            yield retest.verdict("errors", rate.key, "failed", recorded=then.value, **vars(now))


def missing_scores(record: Record, cases: Cases) -> Iterator[Verdict]:
    """A class, or a label, fails if clearly more of its cases lack a score than did."""
    data, curves, curve = record.data, cases.curves, cases.curves.first
    # An older record says only how many rows it left out, so either class may have had them all.
    before = data.unscored or (data.left_out, data.left_out)
    classes = (curve.positive, curve.positives), (curve.negative, curve.negatives)
    for side, (name, tally) in enumerate(classes):
        if lacking := cases.unscored[side]:
            then = (before[side], (data.positives, data.negatives)[side]) if any(before) else None
            yield missing_share(record, name, lacking, [tally], then)
    for name, lacking in cases.unscored_by_part.items():
        if lacking and (part := record.parts.get(name)):
            then = (part.unscored, part.positives + part.negatives) if part.unscored else None
            tallies = curves[name].positives, curves[name].negatives
            yield replace(missing_share(record, "", lacking, tallies, then, len(curves)), part=name)


def recorded(record: Record, action: Action, key: str) -> Estimate:
    """A metric with its interval. A share that an older record lacks follows from its counts."""
    evidence, cells = record.evidence[action], metric(key).share
    if key in evidence.metrics or not cells or not record.data.cases:
        return stored_estimate(evidence.metrics.get(key), evidence.intervals.get(key, (None, None)))
    counts, data = evidence.matrix, record.data
    up, down = data.positives / (counts.positives or 1), data.negatives / (counts.negatives or 1)
    cases = Counts(counts.tp * up, counts.fp * down, counts.fn * up, counts.tn * down)
    part, rest = cells.sums(vars(cases))
    return share(part, rest).moved_to(float(counts[key])) if part + rest else NO_ESTIMATE


def _as_typed(wanted: Constraint, retest: Retest) -> str:
    named = (each for each in retest.named_bounds if each.unscoped == wanted)
    return str(next(named, replace(wanted, scope="each") if retest.part else wanted))


def _shared_confidence(parts: int) -> float:
    """The level at which like data fails any of so many tuned bounds as rarely as it fails one.

    A tuned threshold sits on its bound, so a miss holds the noise of two samples, not one.
    """
    normal = NormalDist()
    risk = normal.cdf(normal.inv_cdf((1 - BOUND_CONFIDENCE) / 2) / math.sqrt(2))
    return round(1 - 2 * normal.cdf(math.sqrt(2) * normal.inv_cdf(risk / parts)), 14)


def missing_share(
    record: Record,
    subject: str,
    lacking: int,
    tallies: Sequence[Tally],
    before: tuple[int, int] | None,
    tests: float = 1,
) -> Verdict:
    """The cases without a score, beside those that the tallies have with one.

    `before` has the recorded cases without a score and those counted, unless every row had one.
    The risk of a false alarm is divided among so many `tests`.
    """
    effect = whole_group_effect(tallies[-1])  # A subject tends to lack all of its scores or none.
    found = share(lacking / effect, sum(each.scored for each in tallies) / effect)
    then = Estimate(0.0, 0.0, 0.0)  # Where every row had a score, that was no luck of the draw.
    if before:
        scored = before[1] - before[0] * (record.rule.columns.missing_scores == "misses")
        then = share(before[0] / effect, scored / effect)
    allowed = then.moved_to(then.value + _TOLERATED_MISSING)
    fails = is_worse(found, allowed, higher_is_better=False, risk=_RISK_OF_A_CLAIM / tests)
    outcome: Outcome = "failed" if fails else "passed"
    return Verdict(
        kind="missing", subject=subject, outcome=outcome, recorded=then.value, **vars(found)
    )


def stored_estimate(value: Number, ends: tuple[Number, Number]) -> Estimate:
    if value is None:
        return NO_ESTIMATE
    low, high = ends
    return Estimate(-math.inf if low is None else low, math.inf if high is None else high, value)
