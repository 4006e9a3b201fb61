"""From scores and a plan to a record. The page, the commands and the library all come here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from thresholdlab.core.bootstrap import Bootstrap
from thresholdlab.core.curve import Curve
from thresholdlab.core.delong import auc_interval
from thresholdlab.core.errors import InputError
from thresholdlab.core.intervals import caution, intervals
from thresholdlab.core.metrics import CELLS, metric
from thresholdlab.core.plan import Plan
from thresholdlab.core.point import Point
from thresholdlab.core.selection import gain_over_default
from thresholdlab.core.wording import number
from thresholdlab.core.zones import in_cases, zones
from thresholdlab.io.record import Cells, Cut, Data, Record
from thresholdlab.io.scores import Scores


def decide(
    scores: Scores,
    *,
    threshold: float | None = None,
    review_from: float | None = None,
    n_resamples: int | None = None,
    **plan: Any,
) -> Record:
    """Choose a threshold, say how far to trust it, and return the record of that.

    The keywords are the fields of `Plan`. Given a `threshold`, it is recorded as it is.
    `n_resamples=0` skips the estimate for new rows.

    >>> from thresholdlab import read_scores
    >>> decide(read_scores({"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]})).rule
    'Flag when score ≥ 0.3'
    """
    if review_from is not None and threshold is None:
        raise InputError("A threshold to review from needs a threshold to flag from too.")
    aim = Plan(**plan)
    if aim.has_zones and metric(plan.get("optimize") or aim.optimize).key != aim.optimize:
        raise InputError(
            "Two thresholds follow from targets or costs, not from a metric to optimize."
        )
    if review_from is not None and not aim.has_zones:
        aim = replace(aim, review_cost=0.0)
    curve = aim.apply(scores.curve, scores.numbers)
    if threshold is not None:
        bars = [threshold, threshold if review_from is None else review_from][: 1 + aim.has_zones]
        return record_of(scores, curve, aim, [curve.at(bar) for bar in bars], by_hand=True)
    points = aim.choose(curve)
    resampled = () if n_resamples == 0 else aim.resample(curve, n_resamples=n_resamples)
    return record_of(scores, curve, aim, points, resampled, by_hand=False)


def record_of(
    scores: Scores,
    curve: Curve,
    plan: Plan,
    points: Sequence[Point],
    resampled: Sequence[Bootstrap] = (),
    *,
    by_hand: bool,
) -> Record:
    """The record of points on a curve to which the plan has been applied."""
    flag, *review = (
        _cut(curve, plan, point, resampled[bar] if resampled else None)
        for bar, point in enumerate(points)
    )
    thresholds = [point.threshold for point in reversed(points)]
    split = review and zones(curve, *thresholds, review_cost=plan.review_cost or 0.0).as_dict()
    auc = auc_interval(curve)
    return Record(
        **vars(flag),
        lower_is_positive=curve.lower_is_positive,
        positive=scores.positive,
        negative=scores.negative,
        review=review[0] if review else None,
        zones=_finite(split) if split else None,
        auc=_finite(curve.auc),
        auc_interval=_finite((auc.low, auc.high)),
        auc_error=curve.auc_error,
        average_precision=_finite(curve.average_precision),
        by_hand=by_hand,
        resamples=round(len(resampled[0].thresholds) / (resampled[0].reached or 1))
        if resampled
        else 0,
        plan=plan,
        columns=scores.roles,
        data=_data(scores),
        notes=_notes(curve, plan, points, resampled, by_hand),
    )


def _cut(curve: Curve, plan: Plan, point: Point, resampled: Bootstrap | None) -> Cut:
    metrics = point.metrics([plan.optimize, *(each.metric.key for _, each in plan.targets)])
    ranges = intervals(curve, point.threshold, metrics)
    spread = resampled and (resampled.threshold.low, resampled.threshold.high)
    return Cut(
        threshold=_finite(point.threshold),
        counts=Cells(*(getattr(point, cell) for cell in CELLS)),
        metrics=_finite(metrics),
        intervals={key: _finite((found.low, found.high)) for key, found in ranges.items()},
        expected=_finite(resampled.expected_metrics) if resampled else {},
        threshold_interval=_finite(spread) if spread else None,
    )


def _data(scores: Scores) -> Data:
    curve, roles = scores.curve, scores.roles
    column = scores.table.data[roles.score].type
    is_number = pa.types.is_floating(column) or pa.types.is_integer(column)
    return Data(
        name=scores.name,
        positives=curve.positives.size,
        negatives=curve.negatives.size,
        left_out=len(scores.left_out),
        digest=scores.digest,
        score_type=curve.dtype.name,  # type: ignore[arg-type]
        is_probability=curve.is_probability,
        is_decoded=not is_number or bool(roles.predicted and not roles.correctness),
        reading=scores.table.reading,
    )


def _notes(
    curve: Curve, plan: Plan, points: Sequence[Point], resampled: Sequence[Bootstrap], by_hand: bool
) -> tuple[str, ...]:
    notes: list[str | None] = [
        f"This threshold does not give {each.describe()}."
        for bar, each in plan.targets
        if not each.is_met(points[bar])
    ]
    reviewed, room = points[-1].flagged - points[0].flagged, plan.capacity
    if room is not None and reviewed > (1 + 1e-9) * in_cases(room, points[0].total):
        notes.append(f"Reviewing {number(reviewed)} cases exceeds the capacity.")
    if by_hand and plan.confidence is not None:
        notes.append("Nothing is guaranteed for this threshold on these rows.")
    notes += dict.fromkeys(note for point in points for note in point.notes)
    if not by_hand and not plan.has_zones:
        notes.append(gain_over_default(curve, points[0], plan.goal))
    if resampled and plan.require and plan.confidence is None and resampled[0].held < 0.9:
        notes.append(
            f"On held-out rows the constraints held only {number(resampled[0].held, 'percent')} of "
            "the time. A guarantee leaves room for chance."
        )
    return tuple(filter(None, [*notes, caution(curve)]))


def _finite(value: Any) -> Any:
    """The same nest of numbers as it would read back from JSON."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_finite, value))
    return float(value) if value is not None and math.isfinite(value) else None
