"""Whether a recorded decision still holds on new labelled data."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.thresholds import Action
from thresholdlab.core.uncertainty.intervals import fails_beyond_noise, intervals
from thresholdlab.decision.apply import scores_as_recorded
from thresholdlab.decision.decide import record_of
from thresholdlab.decision.record import Evidence, Record
from thresholdlab.decision.storage import RecordSource, read_record


@dataclass(frozen=True)
class Verdict:
    constraint: str
    recorded: float | None
    value: float
    low: float
    high: float
    is_met: bool
    """By the value as it stands."""
    fails: bool


@dataclass(frozen=True)
class Check:
    passed: bool
    verdicts: tuple[Verdict, ...]
    now: Record
    """The recorded thresholds' results on the new data."""


def check(record: RecordSource, source: Any, *, strict: bool = False) -> Check:
    """Score a record's thresholds on new labelled data, and test its constraints.

    Parameters
    ----------
    record : Record or path
        The decision.
    source : Scores, Curve, data frame or path
        New labels and scores. A file or frame is read as the record's data was.
    strict : bool, default False
        Fail a constraint that is missed at all, even within sampling noise.

    Returns
    -------
    Check

    Examples
    --------
    >>> from thresholdlab import decide
    >>> rows = {"label": [0, 0, 1, 1] * 50, "score": [0.1, 0.4, 0.35, 0.8] * 50}
    >>> check(decide(rows, require=["recall>=0.9"]), rows).passed
    True
    """
    record = read_record(record)
    scores = scores_as_recorded(record, source)
    plan = record.plan
    curve = plan.apply(scores.curve)
    at_recorded_size = curve.with_prevalence(plan.prevalence, volume=record.matrix.total)
    verdicts = [_verdict(record, *target, at_recorded_size, strict) for target in plan.targets]
    if plan.capacity is not None:
        verdicts.append(_capacity_verdict(record, plan.capacity, at_recorded_size, strict))
    points = record.rule.thresholds.map(curve.at)
    now = record_of(scores, curve, plan, points, by_hand=True)
    return Check(not any(verdict.fails for verdict in verdicts), tuple(verdicts), now)


def _verdict(
    record: Record, action: Action, wanted: Constraint, curve: Curve, strict: bool
) -> Verdict:
    key, threshold, then = (
        wanted.metric.key,
        record.rule.thresholds[action],
        record.evidence[action],
    )
    point = curve.at(threshold)
    value, now = point[key], intervals(curve, threshold, key)[key]
    is_met = bool(wanted.is_met(point))
    fails = not is_met
    if fails and not strict and not math.isnan(value):
        doubt = now.high - value if wanted.is_minimum else value - now.low
        is_promised = record.plan.confidence is not None and not record.by_hand
        fails = fails_beyond_noise(curve, threshold, wanted) and (
            is_promised or _has_slipped(then, wanted, value, doubt)
        )
    return Verdict(str(wanted), then.metrics.get(key), value, now.low, now.high, is_met, fails)


def _has_slipped(then: Evidence, wanted: Constraint, value: float, doubt: float) -> bool:
    """Whether the value is worse than the recorded one by more than the noise of both samples.

    A constrained optimum sits on its bound by the luck of its own sample, so a larger new sample
    would otherwise fail half of all healthy models.
    """
    key = wanted.metric.key
    recorded = then.metrics.get(key)
    edge = then.intervals.get(key, (None, None))[0 if wanted.is_minimum else 1]
    if recorded is None or edge is None or wanted.shortfall(recorded) > 0:
        return True
    return abs(value - recorded) > math.hypot(doubt, recorded - edge)


def _capacity_verdict(record: Record, capacity: float, curve: Curve, strict: bool) -> Verdict:
    """The share under review against the capacity, with the binomial noise of both samples."""
    upper, lower = record.rule.thresholds.map(curve.at)
    share = lower["flagged"] - upper["flagged"]
    room = capacity if capacity < 1 else capacity / upper.total
    recorded = float(record.evidence.outer.matrix["flagged"] - record.matrix["flagged"])
    sizes = (
        curve.positives.size + curve.negatives.size,
        record.data.positives + record.data.negatives,
    )
    own, other = (1.96 * math.sqrt(max(share, room) / size) for size in sizes)
    is_met = bool(Constraint(metric("flagged"), "<=", room).shortfall(share) == 0)
    fails = not is_met and (strict or share - room > math.hypot(own, other))
    return Verdict(
        f"reviewed<={room:g}", recorded, share, max(0.0, share - own), share + own, is_met, fails
    )
