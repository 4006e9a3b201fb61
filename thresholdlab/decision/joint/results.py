"""What a threshold for each label or segment does on some rows, in the form that a record keeps."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS
from thresholdlab.core.joint.choose import assumed
from thresholdlab.core.joint.curves import AVERAGES, Points
from thresholdlab.core.joint.intervals import total_intervals
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.decision.joint.record import JointRecord, Part
from thresholdlab.decision.joint.rule import JointRule
from thresholdlab.decision.joint.scores import JointScores
from thresholdlab.decision.joint.verdicts import JointTrial, JointVerdict, bounds
from thresholdlab.decision.record import Cells, ConstraintResult, HeldOutResult, Result
from thresholdlab.decision.results import evidence_at, in_held_out_rows, stored_ends
from thresholdlab.io.formats.write import as_stored


def shown_keys(plan: Plan) -> list[str]:
    """The metrics that a decision reports for each part and in all."""
    bounded = (each.metric.key for each in plan.goal.constraints)
    return list(dict.fromkeys([plan.optimize, *bounded, "precision", "recall"]))


def total_keys(plan: Plan) -> list[str]:
    return list(
        dict.fromkeys([*shown_keys(plan), "f1", "fpr", *(["npv"] if plan.prevalence else [])])
    )


def points_of(rule: JointRule, scores: JointScores, plan: Plan) -> Points:
    """The rule's thresholds on these rows, under the plan's assumptions."""
    thresholds = [rule.each.get(name, rule.thresholds.flag) for name in scores.curves]
    return assumed(scores.curves, plan).at(thresholds, average=plan.average)


def record_at(rule: JointRule, scores: JointScores, plan: Plan, points: Points) -> JointRecord:
    """The record of thresholds that were given. `points` are theirs on these rows."""
    keys = shown_keys(plan)
    return JointRecord(
        **vars(_result(scores, plan, points)),
        rule=rule,
        plan=plan,
        by_hand=True,
        parts={
            name: _part(curve, threshold, keys, scores.unscored.get(name, 0))
            for (name, curve), threshold in zip(
                points.curves.items(), points.thresholds, strict=True
            )
        },
        totals={
            average: as_stored({key: points.total(key, average) for key in total_keys(plan)})
            for average in AVERAGES
        },
    )


def carried_over_each(record: JointRecord, scores: JointScores) -> JointRecord:
    """A record's thresholds on other data, with a note of where they were chosen."""
    rule, plan = record.rule, record.plan
    now = record_at(rule, scores, plan, points_of(rule, scores, plan))
    return replace(now, origin=record.as_origin)


def with_held_out(record: JointRecord, scores: JointScores) -> JointRecord:
    """The record, with what its thresholds and the alternatives do on the held-out rows."""
    plan = record.plan
    with in_held_out_rows(scores.data.part):
        points = points_of(record.rule, scores, plan)
    verdicts = list(bounds(JointTrial(record, points), strict=False))
    held_out = HeldOutResult(
        **vars(_result(scores, plan, points)), constraints=tuple(_fared(verdicts))
    )
    by_part = metrics_by_part(points, plan)
    thresholds: dict[str, Any] = {
        "each": points.thresholds,
        "shared": record.shared_threshold,
        "default": 0.5,
    }
    totals = {
        name: points.curves.at(thresholds[name], average=plan.average)[plan.optimize]
        for name in record.alternatives
    }
    return replace(
        record,
        held_out=held_out,
        parts={
            name: replace(p, held_out=by_part.get(name, {})) for name, p in record.parts.items()
        },
        alternatives={
            name: replace(each, held_out=as_stored(totals[name]))
            for name, each in record.alternatives.items()
        },
    )


def metrics_by_part(points: Points, plan: Plan) -> dict[str, dict[str, float | None]]:
    values = as_stored({key: np.asarray(points.counts[key], float) for key in shown_keys(plan)})
    return {name: {key: values[key][at] for key in values} for at, name in enumerate(points.curves)}


def _result(scores: JointScores, plan: Plan, points: Points) -> Result:
    keys, curves = total_keys(plan), points.curves
    ranked = [curves.whole] if curves.whole else [*curves.values()]
    ranked = [curve for curve in ranked if curve.positives.size and curve.negatives.size]
    return Result(
        counts=Cells(*(getattr(points.summed, cell) for cell in CELLS)),
        metrics=as_stored({key: points[key] for key in keys}),
        intervals={key: stored_ends(ends) for key, ends in total_intervals(points, keys).items()},
        data=scores.data,
        auc=_mean([curve.auc for curve in ranked]),
        auc_interval=stored_ends(auc_interval(curves.whole)) if curves.whole else (None, None),
        average_precision=_mean([curve.average_precision for curve in ranked]),
    )


def _part(curve: Curve, threshold: float, keys: list[str], unscored: int) -> Part:
    point, has_both = curve.at(threshold), curve.positives.size and curve.negatives.size
    return Part(
        **vars(evidence_at(curve, point, {key: point[key] for key in keys})),
        positives=curve.positives.size,
        negatives=curve.negatives.size,
        unscored=unscored,
        auc=as_stored(curve.auc) if has_both else None,
        auc_interval=stored_ends(auc_interval(curve)) if has_both else (None, None),
    )


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _fared(verdicts: list[JointVerdict]) -> Iterator[ConstraintResult]:
    """A constraint on each part is told by the part that does worst."""
    for text in dict.fromkeys(str(each.constraint) for each in verdicts):
        own = [each for each in verdicts if each.constraint == text]
        values = [each.value for each in own if not math.isnan(each.value)]
        yield ConstraintResult(
            constraint=text,
            metric=own[0].subject,
            value=(min if Constraint.parse(text).is_minimum else max)(values, default=None),
            held=all(each.is_met for each in own),
            fails=any(each.fails for each in own),
        )
