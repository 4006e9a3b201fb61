"""The board with two bars: pass, review, flag.

Only one moves at a time, so each gets a table in which the other stands still, and the browser has
nothing to subtract.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from thresholdlab.board.content import template
from thresholdlab.board.table import Column, measured, spelt
from thresholdlab.charts.stops import Stops
from thresholdlab.core.arrays import distinct
from thresholdlab.core.selection.thresholds import Action, Thresholds

_TILES = (
    ("pass_share", "Passed", "fn tn", "{passed} pass without a look."),
    ("pass_errors", "Passed wrongly", "fn", "{fn} of the {passed} that pass are positive."),
    ("review_share", "Reviewed", "review_positives review_negatives", "{reviewed} go to review."),
    ("flag_share", "Flagged", "tp fp", "{flagged} are flagged without a look."),
    ("flag_errors", "Flagged wrongly", "fp", "{fp} of the {flagged} flagged are negative."),
)
TILES = [
    {"column": column, "label": label, "cells": cells.split(), "explanation": template(text)}
    for column, label, cells, text in _TILES
]


def reachable(stops: Stops, action: Action, bars: Thresholds) -> Stops:
    """The stops that a bar can reach without crossing the other."""
    if bars.review is None:
        return stops
    other = stops.at(bars.review if action == "flag" else bars.flag).keys
    is_clear = stops.keys > other if action == "flag" else stops.keys < other
    return replace(stops, keys=distinct(stops.keys[is_clear], other)[::-1])


def columns(stops: Stops, action: Action, bars: Thresholds) -> dict[str, Column]:
    curve, size = stops.curve, len(stops.keys)
    still = bars.map(lambda threshold: curve.counts(np.full(size, curve.oriented(threshold))))
    upper, lower = replace(still, **{action: stops.counts})
    reviewed = lower.flagged - upper.flagged
    amounts = {
        "tp": upper.tp,
        "fp": upper.fp,
        "fn": lower.fn,
        "tn": lower.tn,
        "review_positives": lower.tp - upper.tp,
        "review_negatives": lower.fp - upper.fp,
        "passed": lower.passed,
        "reviewed": reviewed,
        "flagged": upper.flagged,
    }
    shares = {
        "pass_share": 1 - lower["flagged"],
        "pass_errors": 1 - lower["npv"],
        "review_share": reviewed / upper.total,
        "flag_share": upper["flagged"],
        "flag_errors": upper["fdr"],
    }
    return {
        **{name: measured(values) for name, values in amounts.items()},
        **{name: measured(values, "percent") for name, values in shares.items()},
        "why": spelt(["that zone is empty"] * size),
    }
