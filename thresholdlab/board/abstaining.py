"""The board for a model that may abstain: the same bar, with the words and charts of answering."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from thresholdlab.board import content, panels
from thresholdlab.board.content import Column
from thresholdlab.board.panels import View
from thresholdlab.charts.stops import Stops
from thresholdlab.charts.tradeoffs import confidences, risk_coverage
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.multiclass.abstaining import (
    ACCURACY,
    CELL_NAMES,
    COVERAGE,
    KEYS,
    SENTENCE,
    reworded,
)
from thresholdlab.core.numbers import FLAG_NOTHING

_CELL_MEANINGS = {
    "tp": "Right predictions that are given as answers.",
    "fp": "Wrong predictions that are given as answers.",
    "fn": "Right predictions that go to review all the same.",
    "tn": "Wrong predictions that go to review instead.",
}
_RISK_COVERAGE = (
    "The share of answers that are wrong, as ever less confident cases are answered. The dotted "
    "line is the model's error rate when it answers them all."
)


def view_of(view: View) -> View:
    """Where the view has room for more than the goal's chart, it gets the metrics' too."""
    has_lines = "metrics" in view.panels
    return replace(
        view,
        panels=("metrics",) * has_lines,
        tiles=KEYS,
        lines=(ACCURACY, COVERAGE),
        controls=("best",),
        own_panels=_with_lines if has_lines else _side_by_side,
    )


def wording(curve: Curve) -> dict[str, Any]:
    """What takes the place of the layout's words for flagging."""
    matrix = content.matrix(curve, ["flag"])
    rows = [row | {"cells": list(map(_cell, row["cells"]))} for row in matrix["rows"]]
    return {
        "bars": [{"action": "flag", "name": "Threshold", "label": "Answer when confidence ≥"}],
        "sentence": content.sentence(curve, SENTENCE),
        "matrix": {"title": "Predictions", "columns": ["Review", "Answer"], "rows": rows},
    }


def reworded_columns(columns: dict[str, Column]) -> dict[str, Column]:
    """The columns whose text can speak of flags. "none" is short, and can be typed back."""
    threshold, why = columns["threshold"], columns["why"]
    texts = ["none" if text == FLAG_NOTHING else text for text in threshold["texts"]]
    return {
        "threshold": threshold | {"texts": texts},
        "why": why | {"texts": [str(reworded(text)) for text in why["texts"]]},
    }


def _side_by_side(stops: Stops) -> list[panels.Panel]:
    return [_confidences(stops), _risk_coverage(stops) | {"name": "goal", "isTop": True}]


def _with_lines(stops: Stops) -> list[panels.Panel]:
    lines = panels.metrics(stops, (ACCURACY, COVERAGE), content.Sliders((), ()))
    return [_confidences(stops), _risk_coverage(stops), lines]


def _confidences(stops: Stops) -> panels.Panel:
    usual = panels.scores(stops, ["flag"])
    drawn = panels.panel("scores", confidences(stops), left=8)
    regions = list(map(_cell, usual["regions"]))
    return usual | {"title": drawn["title"], "figure": drawn["figure"], "regions": regions}


def _risk_coverage(stops: Stops) -> panels.Panel:
    chart = risk_coverage(stops)
    markers = [panels.marker(chart, 0, COVERAGE, "risk")]
    return panels.panel("risk-coverage", chart, markers=markers, meaning=_RISK_COVERAGE)


def _cell(cell: dict[str, Any]) -> dict[str, Any]:
    return cell | {"label": CELL_NAMES[cell["cell"]], "explanation": [_CELL_MEANINGS[cell["cell"]]]}
