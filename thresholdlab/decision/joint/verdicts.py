"""The tests of a threshold for each label or segment against new rows.

Tests of the parts share the false alarms that one test would have, so their number adds none.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

from thresholdlab.core.comparison.parts import lacking
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.joint.curves import Points
from thresholdlab.core.joint.intervals import total_intervals
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import Estimate, is_worse
from thresholdlab.core.uncertainty.sizes import whole_group_effect
from thresholdlab.decision.checking.verdicts import (
    BOUND_CONFIDENCE,
    FEWEST_IN_A_CLASS,
    Outcome,
    Trial,
    Verdict,
    bound_verdict,
    constraints,
    drift_or_luck,
    missing_scores,
    missing_share,
    stored_estimate,
)
from thresholdlab.decision.joint.record import JointRecord

# Small, because an estimate by cross-validation is noisier than the recorded interval says.
_RISK = 0.005


@dataclass(frozen=True, kw_only=True)
class JointVerdict(Verdict):
    part: str | None = None
    """The label or segment that was tested. None for a total."""
    average: str | None = None
    confidence: float = 0.95
    """Of the interval."""


def scoped_bounds(plan: Plan) -> list[Constraint]:
    """The constraints, each saying what it bounds. A guarantee is for each part."""
    scope = "each" if plan.confidence else str(plan.average)
    return [replace(bound, scope=bound.scope or scope) for bound in plan.goal.constraints]


@dataclass(frozen=True)
class JointTrial:
    """A record beside its thresholds' counts on new rows, under its plan's assumptions."""

    record: JointRecord
    points: Points
    is_own_data: bool = False

    @cached_property
    def parts(self) -> dict[str, Trial]:
        """The recorded labels or segments that have rows now."""
        return {
            name: Trial(self.record.part(name), curve, self.is_own_data)
            for name, curve in self.points.curves.items()
            if name in self.record.rule.each and curve.positives.size + curve.negatives.size
        }

    @cached_property
    def class_sizes(self) -> dict[str, int]:
        curves = self.points.curves.values()
        return {
            "positives": sum(curve.positives.size for curve in curves),
            "negatives": sum(curve.negatives.size for curve in curves),
        }

    @property
    def has_enough(self) -> bool:
        return self.is_own_data or min(self.class_sizes.values()) >= FEWEST_IN_A_CLASS

    def total(self, key: str, average: str, confidence: float = 0.95) -> Estimate:
        """Counts and costs are compared at the size of the recorded data."""
        found = total_intervals(self.points, key, confidence=confidence, average=average)[key]
        is_amount = metric(key).style == "amount" and not self.is_own_data
        factor = self.record.matrix.total / self.points.summed.total if is_amount else 1.0
        value = self.points.total(key, average)
        return Estimate(factor * found.low, factor * found.high, factor * value)


def bounds(trial: JointTrial, *, strict: bool) -> Iterator[JointVerdict]:
    """A constraint fails if its whole interval misses the bound."""
    for wanted in scoped_bounds(trial.record.plan):
        if wanted.scope != "each":
            yield _bound_on_total(trial, wanted, strict)
    confidence = _shared_confidence(len(trial.parts))
    for name, part in trial.parts.items():
        recorded = part.record.data
        for verdict in constraints(part, strict=strict, confidence=confidence):
            # A part with one class was excused from what it could not meet.
            was_excused = (
                verdict.cause == "never met" and not recorded.positives * recorded.negatives
            )
            is_moot = was_excused or (lacking(part.curve) and math.isnan(verdict.value))
            own = replace(verdict, outcome="cannot tell", cause=None) if is_moot else verdict
            own = replace(
                own, constraint=f"each {own.constraint}", is_met=own.is_met or bool(is_moot)
            )
            yield JointVerdict(**vars(own), part=name, confidence=confidence)


def goal(trial: JointTrial) -> Iterator[JointVerdict]:
    """The goal's total fails if it is worse than expected, beyond the noise of both samples."""
    record, plan = trial.record, trial.record.plan
    measure, key = plan.goal.metric, plan.optimize
    then = _expected(record, key, higher_is_better=measure.higher_is_better)
    if math.isnan(then.value):
        return
    now = trial.total(key, str(plan.average))
    fails = is_worse(now, then, higher_is_better=measure.higher_is_better, risk=_RISK)
    outcome: Outcome = "failed" if fails else "cannot tell" if math.isnan(now.value) else "passed"
    yield JointVerdict(
        kind="goal",
        subject=key,
        outcome=outcome,
        recorded=then.value,
        average=plan.average,
        **vars(now),
    )


def rankings(trial: JointTrial) -> Iterator[JointVerdict]:
    """Each part's AUC, as one broken label among many hardly moves a total."""
    for name, part in trial.parts.items():
        then = stored_estimate(part.record.auc, part.record.auc_interval)
        if math.isnan(then.value) or not part.has_enough:
            continue
        area = auc_interval(part.curve)
        now = Estimate(area.low, area.high, part.curve.auc)
        risk = _RISK / len(trial.parts)
        outcome: Outcome = (
            "failed" if is_worse(now, then, higher_is_better=True, risk=risk) else "passed"
        )
        yield JointVerdict(
            kind="auc", subject="auc", outcome=outcome, recorded=then.value, part=name, **vars(now)
        )


def missing(trial: JointTrial, now: JointRecord) -> Iterator[JointVerdict]:
    """A label, or among segments a class, fails if clearly more of it lacks a score than did."""
    record, curves = trial.record, trial.points.curves
    if curves.whole is not None:
        found = missing_scores(Trial(record, curves.whole), now.data.unscored or (0, 0))
        yield from (JointVerdict(**vars(verdict)) for verdict in found)
    for name, part in now.parts.items():
        if part.unscored:
            new, old = ((p.unscored, p.positives + p.negatives) for p in (part, record.parts[name]))
            effect = whole_group_effect(curves[name].negatives)
            verdict = missing_share(name, new, old if old[0] else None, effect, tests=len(curves))
            yield JointVerdict(**vars(verdict))


def _bound_on_total(trial: JointTrial, wanted: Constraint, strict: bool) -> JointVerdict:
    record, key, average = trial.record, wanted.metric.key, wanted.scope
    is_plain = average == record.plan.average
    verdict = bound_verdict(
        replace(wanted, scope="") if is_plain else wanted,
        trial.total(key, average, BOUND_CONFIDENCE),
        record.totals[average][key],
        can_tell=trial.has_enough,
        strict=strict,
    )
    has_estimate = is_plain and (record.expected or record.by_hand)
    if verdict.fails and verdict.cause is None and has_estimate:
        then = _expected(record, key, higher_is_better=wanted.is_minimum)
        verdict = replace(verdict, cause=drift_or_luck(trial.total(key, average), then, wanted))
    return JointVerdict(**vars(verdict), average=average, confidence=BOUND_CONFIDENCE)


def _expected(record: JointRecord, key: str, *, higher_is_better: bool) -> Estimate:
    """A recorded total, less the optimism of having been tuned on the recorded rows."""
    then, expected = (
        stored_estimate(record.metrics[key], record.intervals[key]),
        record.expected.get(key),
    )
    if expected is None and key == record.plan.optimize and "shared" in record.alternatives:
        expected = record.alternatives["shared"].value  # One threshold has little optimism.
    if expected is None:
        return then
    return then.moved_to((min if higher_is_better else max)(then.value, expected))


def _shared_confidence(parts: int) -> float:
    """The level at which like data fails any of so many tuned bounds as rarely as it fails one.

    A tuned threshold sits on its bound, so a miss holds the noise of two samples, not one.
    """
    normal = NormalDist()
    risk = normal.cdf(normal.inv_cdf((1 - BOUND_CONFIDENCE) / 2) / math.sqrt(2))
    return 1 - 2 * normal.cdf(math.sqrt(2) * normal.inv_cdf(risk / max(1, parts)))
