"""The tests that a check makes. Each compares a record with new data, and gives verdicts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import METRICS, metric
from thresholdlab.core.selection.goals import Action, Constraint
from thresholdlab.core.selection.zones import in_cases
from thresholdlab.core.text import Displayed
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import (
    Estimate,
    intervals,
    is_worse,
    reviewed_share,
    share,
)
from thresholdlab.core.uncertainty.sizes import weight_sums, whole_group_effect
from thresholdlab.decision.record import Number, Record

Outcome = Literal["passed", "failed", "cannot tell"]
Kind = Literal[
    "constraint", "goal", "auc", "errors", "missing", "size", "period", "flagged", "distribution"
]
Cause = Literal["drift", "luck", "never met"]

FEWEST_IN_A_CLASS = 10
BOUND_CONFIDENCE = 0.99
"""A tuned threshold sits on its bound, so the true value misses it half the time. Like data would
then fail a 95% interval once in 12 checks for each bound, and fails this one once in 30."""
REVIEWED = replace(METRICS["flagged"], key="reviewed", label="Share reviewed")

# The false alarms that the comparisons with the record share: fewer where bounds add their own.
_RISK, _RISK_BESIDE_BOUNDS = 0.05, 0.02
_RISK_OF_A_CLAIM = 0.005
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

    @property
    def fails(self) -> bool:
        return self.outcome == "failed"


@dataclass(frozen=True, kw_only=True)
class Verdicts(Displayed):
    """What every check of a record has. It is true only if the check passed."""

    verdicts: tuple[Verdict, ...]
    """One for each test, with its `kind`, `subject`, `outcome` and figures."""
    record: Record
    notes: tuple[str, ...] = ()
    """On how the rows were read."""

    @property
    def outcome(self) -> Outcome:
        """One of "passed", "failed" and "cannot tell"."""
        outcomes = {verdict.outcome for verdict in self.verdicts}
        if "failed" in outcomes:
            return "failed"
        return "cannot tell" if "cannot tell" in outcomes else "passed"

    @property
    def passed(self) -> bool:
        """Whether every test passed. Too few rows do not."""
        return self.outcome == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def as_dict(self) -> dict[str, Any]:
        """The outcome and its verdicts."""
        verdicts = [vars(each) | {"fails": each.fails} for each in self.verdicts]
        return {
            "passed": self.passed,
            "outcome": self.outcome,
            "verdicts": verdicts,
            "constraints": [each for each in verdicts if each["constraint"]],
        }


@dataclass(frozen=True)
class _Quantity:
    """Something that the record measured: a metric at a threshold, "auc" or "reviewed"."""

    key: str
    action: Action = "flag"

    @property
    def higher_is_better(self) -> bool:
        return self.key == "auc" or (self.key != REVIEWED.key and metric(self.key).higher_is_better)


@dataclass(frozen=True)
class Trial:
    """A record beside a curve of new data, to which its plan has been applied."""

    record: Record
    curve: Curve
    is_own_data: bool = False
    """Whether the curve is of the very rows that the record was made on."""

    @property
    def has_enough(self) -> bool:
        return not any(class_sizes(self))

    def now(self, quantity: _Quantity, confidence: float = 0.95) -> Estimate:
        record, key = self.record, quantity.key
        if key == "auc":
            area = auc_interval(self.curve, confidence=confidence)
            return Estimate(area.low, area.high, self.curve.auc)
        if key == REVIEWED.key:
            return reviewed_share(self.curve, record.rule.thresholds, confidence)
        # Counts and costs are compared at the size of the recorded data.
        curve = self.curve.with_prevalence(self.curve.prevalence, volume=record.matrix.total)
        threshold = record.rule.thresholds[quantity.action]
        found = intervals(curve, threshold, key, confidence=confidence)[key]
        return Estimate(found.low, found.high, curve.at(threshold)[key])

    def then(self, quantity: _Quantity) -> Estimate:
        record, key = self.record, quantity.key
        if key == "auc":
            return stored_estimate(record.auc, record.auc_interval)
        if key == REVIEWED.key:
            # A record has no interval for it, so the new one is scaled to the record's size.
            value = record.evidence.outer.matrix["flagged"] - record.matrix["flagged"]
            size = self.curve.positives.size + self.curve.negatives.size
            stretch = math.sqrt(size / (record.data.positives + record.data.negatives))
            return self.now(quantity).moved_to(float(value), stretch=stretch)
        evidence = record.evidence[quantity.action]
        return stored_estimate(evidence.metrics.get(key), evidence.intervals.get(key, (None, None)))


def class_sizes(trial: Trial) -> Iterator[Verdict]:
    """A class with too few effective cases can show that a bound is missed, but no more."""
    curve = trial.curve
    for name, tally in ((curve.positive, curve.positives), (curve.negative, curve.negatives)):
        if (size := round(weight_sums(tally).size)) < FEWEST_IN_A_CLASS:
            yield Verdict(kind="size", subject=name, outcome="cannot tell", value=size)


def constraints(
    trial: Trial, *, strict: bool, confidence: float = BOUND_CONFIDENCE
) -> Iterator[Verdict]:
    """Each constraint, target and capacity fails if its whole interval misses the bound."""
    for quantity, wanted in _bounds(trial.record):
        now, then = trial.now(quantity, confidence), trial.then(quantity)
        can_tell = trial.has_enough or trial.is_own_data
        verdict = bound_verdict(wanted, now, then.value, can_tell=can_tell, strict=strict)
        if verdict.fails and verdict.cause is None:
            verdict = replace(verdict, cause=drift_or_luck(trial.now(quantity), then, wanted))
        yield verdict


def bound_verdict(
    wanted: Constraint, now: Estimate, recorded: Number, *, can_tell: bool, strict: bool
) -> Verdict:
    """A failure has a cause already if the recorded data missed the bound too."""
    is_met = bool(wanted.shortfall(now.value) == 0)
    miss = wanted.shortfall(now.high if wanted.is_minimum else now.low)
    fails = miss > 0 or (strict and not is_met) or (math.isnan(miss) and can_tell)
    was_met = recorded is not None and wanted.shortfall(recorded) == 0
    return Verdict(
        kind="constraint",
        subject=wanted.metric.key,
        outcome="failed" if fails else "passed" if can_tell else "cannot tell",
        recorded=recorded,
        constraint=str(wanted),
        is_met=is_met,
        cause="never met" if fails and not was_met else None,
        **vars(now),
    )


def performance(trial: Trial) -> Iterator[Verdict]:
    """The goal and the AUC fail if they are worse than expected, beyond the noise of both."""
    record = trial.record
    quantities = [*_aims(record), _Quantity("auc")]
    risk = (_RISK_BESIDE_BOUNDS if _bounds(record) else _RISK) / len(quantities)
    for quantity in quantities:
        now, then = trial.now(quantity), _expected(trial, quantity)
        if math.isnan(then.value):
            continue
        outcome: Outcome = "passed"
        if is_worse(now, then, higher_is_better=quantity.higher_is_better, risk=risk):
            outcome = "failed"
        elif quantity.key == "auc" and now.low <= 0.5 < then.low:
            outcome = "cannot tell"  # These rows would look the same with a useless model.
        elif math.isnan(now.value) and not trial.curve.at(record.threshold).flagged:
            outcome = "cannot tell"
        kind: Kind = "auc" if quantity.key == "auc" else "goal"
        yield Verdict(
            kind=kind, subject=quantity.key, outcome=outcome, recorded=then.value, **vars(now)
        )


def error_rates(trial: Trial) -> Iterator[Verdict]:
    """A goal that has fallen within noise still fails if an error rate has clearly soared.

    A small record knows F1 or a cost so poorly that flagging everything may lie within its noise.
    """
    if trial.record.review:
        return
    goal = _Quantity(trial.record.plan.optimize)
    gain = trial.now(goal).value - _expected(trial, goal).value
    if (gain if goal.higher_is_better else -gain) >= 0:
        return
    for rate in map(_Quantity, ("risk", "review_rate") if trial.curve.abstains else ("fnr", "fpr")):
        now, then = trial.now(rate), trial.then(rate)
        allowed = then.moved_to(then.value + _TOLERATED_ERRORS)
        if is_worse(now, allowed, higher_is_better=False, risk=_RISK_OF_A_CLAIM):
            yield Verdict(
                kind="errors", subject=rate.key, outcome="failed", recorded=then.value, **vars(now)
            )


def missing_scores(trial: Trial, unscored: tuple[int, int]) -> Iterator[Verdict]:
    """A class fails if clearly more of its cases lack a score than did in the recorded data."""
    curve, data = trial.curve, trial.record.data
    # An older record says only how many rows it left out, so either class may have had them all.
    before = data.unscored or (data.left_out, data.left_out)
    for name, lacking, scored, lacked, had in zip(
        (curve.positive, curve.negative),
        unscored,
        (curve.positives, curve.negatives),
        before,
        (data.positives, data.negatives),
        strict=True,
    ):
        if lacking:
            then = (lacked, had) if any(before) else None
            yield missing_share(name, (lacking, scored.size), then, whole_group_effect(scored))


def missing_share(
    subject: str,
    now: tuple[int, int],
    before: tuple[int, int] | None,
    effect: float = 1.0,
    *,
    tests: int = 1,
) -> Verdict:
    """From the cases without a score and with one. `before` is None if every row had one.

    `effect` is the design effect: a subject tends to lack all of its scores or none. The risk of
    a false alarm is divided among so many `tests`.
    """
    found = share(now[0] / effect, now[1] / effect)
    # Where every row had a score, that was no luck of the draw.
    then = share(before[0] / effect, before[1] / effect) if before else Estimate(0.0, 0.0, 0.0)
    allowed = then.moved_to(then.value + _TOLERATED_MISSING)
    fails = is_worse(found, allowed, higher_is_better=False, risk=_RISK_OF_A_CLAIM / tests)
    outcome: Outcome = "failed" if fails else "passed"
    return Verdict(
        kind="missing", subject=subject, outcome=outcome, recorded=then.value, **vars(found)
    )


def _bounds(record: Record) -> list[tuple[_Quantity, Constraint]]:
    plan, total = record.plan, record.matrix.total
    bounds = [(_Quantity(wanted.metric.key, action), wanted) for action, wanted in plan.targets]
    if plan.capacity is not None:
        room = float(f"{in_cases(plan.capacity, total) / total:.15g}")
        bounds.append((_Quantity(REVIEWED.key), Constraint(REVIEWED, "<=", room)))
    return bounds


def _aims(record: Record) -> list[_Quantity]:
    """What the plan optimised: with two thresholds, the errors and reviews that make its cost."""
    if not record.review:
        return [_Quantity(record.plan.optimize)]
    errors = [] if record.plan.rule_out else [_Quantity("recall", "review"), _Quantity("fpr")]
    return errors if record.plan.capacity is not None else [*errors, _Quantity(REVIEWED.key)]


def _expected(trial: Trial, quantity: _Quantity) -> Estimate:
    """The recorded value, less the optimism of having been tuned on the recorded rows."""
    record, then = trial.record, trial.then(quantity)
    if quantity.key == "auc" or (record.by_hand and not record.out_of_reach):
        return then
    expected = record.evidence[quantity.action].expected.get(quantity.key)
    if expected is None:
        # Without resamples, allow half a standard error, which is about what they find.
        edge = then.low if quantity.higher_is_better else then.high
        expected = then.value + (edge - then.value) / 4
    return then.moved_to((min if quantity.higher_is_better else max)(then.value, expected))


def drift_or_luck(now: Estimate, then: Estimate, wanted: Constraint) -> Cause:
    """Why a bound that the recorded data met has failed."""
    has_moved = is_worse(now, then, higher_is_better=wanted.is_minimum, risk=_RISK_OF_A_CLAIM)
    return "drift" if has_moved or math.isnan(now.value) else "luck"


def stored_estimate(value: Number, ends: tuple[Number, Number]) -> Estimate:
    if value is None:
        return Estimate(math.nan, math.nan, math.nan)
    low, high = ends
    return Estimate(-math.inf if low is None else low, math.inf if high is None else high, value)
