"""The board with two bars: pass, review, flag.

Bar 0 flags and bar 1 reviews. Only one moves at a time, so each gets a table in which the other
stands still, and the browser has nothing to subtract.
"""

from __future__ import annotations

import numpy as np

from thresholdlab.charts.stops import Stops
from thresholdlab.core.arrays import distinct
from thresholdlab.ui.board.content import template
from thresholdlab.ui.board.table import Column, measured, worded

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


def stops_for(stops: Stops, bar: int, bars: tuple[float, ...]) -> Stops:
    """The stops that a bar can reach without crossing the other."""
    curve = stops.curve
    _, other = curve.ranking.neighbours(np.array([curve.oriented(bars[1 - bar])]))
    reachable = stops.keys[stops.keys < other if bar else stops.keys > other]
    return Stops(curve, stops.axis, distinct(reachable, other)[::-1])


def columns(stops: Stops, bar: int, bars: tuple[float, ...]) -> dict[str, Column]:
    curve, size = stops.curve, len(stops.keys)
    still = curve.counts(np.full(size, curve.oriented(bars[1 - bar])))
    upper, lower = (still, stops.counts) if bar else (stops.counts, still)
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
        "why": worded(["that zone is empty"] * size),
    }
