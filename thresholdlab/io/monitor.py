"""Putting a recorded decision to work on new data: checking it, and applying it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.goals import Constraint
from thresholdlab.core.intervals import fails_beyond_noise, intervals
from thresholdlab.core.metrics import metric
from thresholdlab.io.decision import record_of
from thresholdlab.io.decode import decode_scores
from thresholdlab.io.join import read_joined
from thresholdlab.io.record import Cut, Record
from thresholdlab.io.roles import Roles
from thresholdlab.io.scores import Scores, to_scores
from thresholdlab.io.table import Table, unique_names

DECISIONS = ("pass", "review", "flag")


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


def roles_of(record: Record) -> Roles:
    """The recorded roles that a result depends on. New files need not have the others."""
    return replace(record.columns, amount="", segment="", fold="", split="")


def read_as_recorded(record: Record, source: Any, labels: Any = None, **options: Any) -> Table:
    """Read new data with the options that the record's data needed, unless others are given.

    Its sheet and its file of labels are reused only for a file of the same name.
    """
    is_namesake = isinstance(source, str | Path) and Path(source).name == record.data.name
    kept = {
        name: value
        for name, value in record.data.reading.items()
        if name in (("sheet", "id") if is_namesake else ()) + ("encoding", "header", "decimal")
    }
    given = {name: value for name, value in options.items() if value is not None}
    labels = record.data.reading.get("labels") if labels is None and is_namesake else labels
    return read_joined(source, labels, **kept | given)


def check(record: Record, source: Any, *, strict: bool = False) -> Check:
    """Score a record's thresholds on new labelled data, and test its constraints.

    A constraint fails if it is missed by more than sampling noise explains, or with `strict`, at
    all. Bounds on counts and costs are held against data rescaled to the recorded size.
    """
    scores = (
        source
        if isinstance(source, Scores)
        else to_scores(read_as_recorded(record, source), roles_of(record))
    )
    if scores.roles.lower_is_positive != record.lower_is_positive:
        raise InputError("These scores were read in the other direction than the record's.")
    plan = record.plan
    curve = plan.apply(scores.curve, scores.numbers)
    at_recorded_size = curve.with_prevalence(plan.prevalence, volume=record.matrix.total)
    verdicts = [_verdict(record, *target, at_recorded_size, strict) for target in plan.targets]
    if plan.capacity is not None:
        verdicts.append(_capacity_verdict(record, plan.capacity, at_recorded_size, strict))
    points = [curve.at(threshold) for threshold in record.thresholds]
    now = record_of(scores, curve, plan, points, by_hand=True)
    return Check(not any(verdict.fails for verdict in verdicts), tuple(verdicts), now)


def apply(record: Record, source: Any, *, notes: list[str] | None = None) -> pa.Table:
    """Every row, with a last column `decision`: pass, review or flag, or empty with no score.

    What the reader skipped or decoded is added to `notes`.
    """
    table = read_as_recorded(record, source)
    notes = [] if notes is None else notes
    notes += table.notes
    scores = decode_scores(table, roles_of(record), notes=notes).astype(np.float64, copy=False)
    side = -1 if record.lower_is_positive else 1
    zone = np.zeros(len(scores), dtype=np.int8)
    for code, threshold in reversed(list(zip((2, 1), record.thresholds, strict=False))):
        zone[side * scores >= side * threshold] = code
    decisions = pa.array(DECISIONS).take(pa.array(zone, mask=np.isnan(scores)))
    return table.as_typed(but=record.columns.score).append_column(
        unique_names([*table.columns, "decision"])[-1], decisions
    )


def _verdict(record: Record, bar: int, wanted: Constraint, curve: Curve, strict: bool) -> Verdict:
    key, threshold, then = wanted.metric.key, record.thresholds[bar], record.cuts[bar]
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


def _has_slipped(then: Cut, wanted: Constraint, value: float, doubt: float) -> bool:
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
    upper, lower = (curve.at(threshold) for threshold in record.thresholds)
    share = lower["flagged"] - upper["flagged"]
    room = capacity if capacity < 1 else capacity / upper.total
    recorded = float(record.cuts[1].matrix["flagged"] - record.matrix["flagged"])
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
