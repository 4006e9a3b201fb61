"""The report for labels or segments."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from thresholdlab.charts.tradeoffs import operating_points
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.joint.results import (
    carried_over_each,
    points_of,
    shown_keys,
    with_held_out,
)
from thresholdlab.decision.joint.scores import JointScores
from thresholdlab.report.figures import Exhibit


def described(record: JointRecord, source: Any) -> tuple[JointRecord, list[Exhibit]]:
    """The record that describes these rows, and its chart."""
    record, scores = _describing(record, JointScores.as_recorded(record, source))
    points = points_of(record.rule, scores, record.plan)
    shared = points.curves.at(record.shared_threshold)

    def table() -> pd.DataFrame:
        return points.table(shown_keys(record.plan))

    exhibit = Exhibit("precision-recall", operating_points(points, shared), table)
    return record, [exhibit]


def _describing(record: JointRecord, scores: JointScores) -> tuple[JointRecord, JointScores]:
    """The record if these are its own data, and otherwise its thresholds carried over to them."""
    if scores.data.digest != record.data.digest:
        judged = scores.held_out or scores
        return carried_over_each(record, judged), judged
    now = carried_over_each(record, scores)
    if [part.counts for part in now.parts.values()] == [p.counts for p in record.parts.values()]:
        return record, scores
    edited, held_out = replace(now, origin=None), scores.held_out
    return with_held_out(edited, held_out) if held_out else edited, scores
