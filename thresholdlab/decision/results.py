"""What thresholds do on some rows, in the form that a record keeps."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import ABSTAINING_KEYS, CELLS, Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.zones import zones
from thresholdlab.core.uncertainty.bootstrap import Bootstrap
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import Interval, intervals
from thresholdlab.decision.checking.verdicts import Trial, constraints
from thresholdlab.decision.record import (
    Cells,
    ConstraintResult,
    Data,
    Evidence,
    HeldOutResult,
    Number,
    Record,
    Result,
)
from thresholdlab.io.formats.write import as_stored
from thresholdlab.io.scores import Scores


def result_of(
    scores: Scores,
    curve: Curve,
    plan: Plan,
    points: PerThreshold[Point],
    resampled: PerThreshold[Bootstrap] | None = None,
) -> Result:
    """The evidence for points on a curve of these scores, to which the plan has been applied."""
    flag, *review = (
        _evidence(curve, plan, point, resampled[action] if resampled else None)
        for action, point in points.items()
    )
    split = points.review and zones(
        curve, points.outer.threshold, points.flag.threshold, review_cost=plan.review_cost or 0.0
    )
    return Result(
        **vars(flag),
        data=data_of(scores, curve),
        review=review[0] if review else None,
        zones=as_stored(split and split.as_dict()),
        auc=as_stored(curve.auc),
        auc_interval=stored_ends(auc_interval(curve)),
        auc_error=curve.auc_error,
        average_precision=as_stored(curve.average_precision),
    )


def data_of(scores: Scores, curve: Curve) -> Data:
    return Data(
        name=scores.name,
        positives=curve.positives.size,
        negatives=curve.negatives.size,
        left_out=len(scores.left_out),
        digest=scores.digest,
        unscored=scores.unscored if scores.left_out else None,
        part=scores.part_name,
        subjects=curve.n_groups,
    )


def held_out_result(record: Record, scores: Scores) -> HeldOutResult:
    """What a finished record's thresholds do on the held-out scores."""
    with in_held_out_rows(scores.part_name):
        curve = record.plan.apply(scores.curve)
    result = result_of(scores, curve, record.plan, record.rule.thresholds.map(curve.at))
    bounds = (
        ConstraintResult(
            constraint=str(each.constraint),
            metric=each.subject,
            value=as_stored(each.value),
            held=each.is_met,
            fails=each.fails,
        )
        for each in constraints(Trial(record, curve), strict=False)
    )
    return HeldOutResult(**vars(result), constraints=tuple(bounds))


@contextmanager
def in_held_out_rows(part: str) -> Iterator[None]:
    """Say of any error that it lies in these rows."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In the held-out rows ({part}): ", *error.parts) from None


def evidence_at(curve: Curve, point: Point, metrics: dict[str, float]) -> Evidence:
    """A point's counts, and these of its metrics with their intervals."""
    ranges = intervals(curve, point.threshold, metrics)
    return Evidence(
        counts=Cells(*(getattr(point, cell) for cell in CELLS)),
        metrics=as_stored(metrics),
        intervals={key: stored_ends(found) for key, found in ranges.items()},
    )


def _evidence(curve: Curve, plan: Plan, point: Point, resampled: Bootstrap | None) -> Evidence:
    bounded = [each.metric.key for _, each in plan.targets]
    metrics = point.metrics([plan.optimize, *bounded, *ABSTAINING_KEYS * curve.abstains])
    evidence = evidence_at(curve, point, metrics)
    if resampled is None:
        return evidence
    expected, ends = as_stored(resampled.expected_metrics), stored_ends(resampled.threshold)
    return replace(evidence, expected=expected, threshold_interval=ends)


def stored_ends(interval: Interval) -> tuple[Number, Number]:
    return as_stored(interval.low), as_stored(interval.high)
