"""The board's charts, each a figure that stays put under what moves, and which a board has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.board import content
from thresholdlab.board.choice import F_BETA
from thresholdlab.board.content import PRIOR_ADJUSTED, Column, pack
from thresholdlab.charts import curves, tradeoffs
from thresholdlab.charts.stops import Stops
from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.curve.metrics import f_beta
from thresholdlab.core.curve.parts import Action
from thresholdlab.core.curve.vocabulary import FLAGGING, UNLABELLED, Vocabulary
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.text import CLINICAL_KEYS, in_terms, is_clinical

Panel = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Plane:
    """Two features, over which the boundary follows the bar. Higher scores are positive."""

    figure: go.Figure
    """The backdrop, with fixed ranges on both axes. Its lines make the legend."""
    grid: Floats
    """The coordinates of the surface, the same across and up."""
    surface: Floats
    """The score at each grid point, shaped (y, x)."""
    points: Floats
    """The curve's rows, shaped (rows, 2)."""
    scores: Floats
    is_positive: Bools
    shown: Ints
    """The rows that the backdrop draws, which are ringed when misclassified."""


def scores(stops: Stops, actions: Sequence[Action]) -> Panel:
    rows = content.class_rows(stops.curve, actions)
    regions = [
        cell | {"half": half, "zone": zone}
        for half, row in enumerate(rows)
        if row["name"]
        for zone, cell in enumerate(row["cells"])
    ]
    legend = [
        {"label": row["name"], "colour": row["colour"], "dash": "block"}
        for row in rows
        if row["name"]
    ]
    chart = curves.distribution(stops)
    return panel("scores", chart, left=8, isTop=True, bars=True, regions=regions, legend=legend)


def metrics(stops: Stops, names: Sequence[str], sliders: content.Sliders) -> Panel:
    # The lines that follow a slider are redrawn from the table, so any beta serves here.
    chart = curves.metrics(
        stops, keys=[f_beta(1).key if name == F_BETA else name for name in names]
    )
    markers = [marker(chart, index, "position", name) for index, name in enumerate(names)]
    legend = [
        _key(trace) | {"label": sliders.label(name)}
        for name, trace in zip(names, chart.data, strict=True)
    ]
    return panel("metrics", chart, bars=True, markers=markers, legend=legend)


def goal(stops: Stops, aim: Goal) -> Panel:
    chart = curves.goal(stops, optimize=aim.metric.key, require=aim.constraints)
    legend = [_key(trace) | {"dash": "block"} for trace in chart.data[1:]]
    markers = [marker(chart, 0, "position", aim.metric.key)]
    return panel("goal", chart, isTop=True, bars=True, markers=markers, legend=legend)


def roc(stops: Stops) -> Panel:
    chart = tradeoffs.roc(stops)
    markers = [marker(chart, 0, "fpr", "recall")]
    return panel("roc", chart, markers=markers, meaning=in_terms(tradeoffs.ROC_MEANING))


def precision_recall(stops: Stops) -> Panel:
    chart = tradeoffs.precision_recall(stops)
    markers = [marker(chart, 0, "recall", "precision")]
    return panel("precision-recall", chart, markers=markers, meaning=in_terms(tradeoffs.PR_MEANING))


def risk(stops: Stops, *, is_alone: bool) -> Panel:
    """Alone, it stands where the goal's chart would."""
    chart = tradeoffs.risk_coverage(stops)
    markers = [marker(chart, 0, "coverage", "risk")]
    meaning = (
        "The share of answers that are wrong, as ever less confident cases are answered. The "
        "dotted line is the model's error rate when it answers them all."
    )
    name = "goal" if is_alone else "risk-coverage"
    return panel(name, chart, markers=markers, meaning=meaning, isTop=is_alone)


def plane(view: Plane) -> Panel:
    ranks = np.argsort(np.argsort(-view.scores))
    geometry = {
        "grid": pack(view.grid),
        "surface": pack(view.surface, np.float64),
        "x": pack(view.points[view.shown, 0]),
        "y": pack(view.points[view.shown, 1]),
        "isPositive": pack(view.is_positive[view.shown], np.uint8),
        "ranks": pack(ranks[view.shown], np.uint32),
    }
    lines = [trace for trace in view.figure.data if getattr(trace, "mode", None) == "lines"]
    legend = [{"label": "Threshold", "colour": "var(--tl-text)"}, *map(_key, lines)]
    return panel("plane", view.figure, isTop=True, plane=geometry, legend=legend)


def marker(chart: go.Figure, index: int, x: str, y: str) -> dict[str, Any]:
    trace = chart.data[index]
    axis = "yaxis2" if trace.yaxis == "y2" else "yaxis"
    return {"x": x, "y": y, "axis": axis, "colour": trace.line.color, "trace": index}


def _key(trace: Any) -> dict[str, Any]:
    return {"label": trace.name, "colour": trace.line.color, "dash": trace.line.dash or "solid"}


def panel(name: str, chart: go.Figure, *, left: int | None = None, **overlay: Any) -> Panel:
    figure = chart.to_dict()
    layout = figure["layout"]
    title = layout.pop("title")["text"]
    left = left or (56 if "title" in layout["yaxis"] else 40)
    # The overlay finds its pixels from these margins, so Plotly may not move them.
    margin = {
        "l": left,
        "r": 40 if "yaxis2" in layout else 12,
        "t": 6,
        "b": 40,
        "autoexpand": False,
    }
    layout |= {"margin": margin, "showlegend": False}
    for trace in figure["data"]:
        trace.pop("customdata", None)
    still = {"isTop": False, "bars": False, "regions": [], "markers": [], "legend": []}
    return {"name": name, "title": title, "figure": figure} | still | overlay


TILES = ("precision", "recall", F_BETA, "fpr", "accuracy", PRIOR_ADJUSTED, "mcc", "flagged")
LINES = ("precision", "recall", F_BETA)


def usual_tiles() -> tuple[str, ...]:
    return (*CLINICAL_KEYS, "youden", "accuracy") if is_clinical() else TILES


def usual_lines() -> tuple[str, ...]:
    return CLINICAL_KEYS[:3] if is_clinical() else LINES


@dataclass(frozen=True, kw_only=True)
class View:
    """The scores by class and the matrix are always there. Two bars bring tiles of their own."""

    panels: tuple[str, ...] = ("metrics", "roc", "precision_recall")
    """Any of these and "goal"."""
    lines: tuple[str, ...] = field(default_factory=usual_lines)
    tiles: tuple[str, ...] = field(default_factory=usual_tiles)
    scale: str = "auto"
    plane: Plane | None = None
    has_goal_controls: bool = True
    controls: tuple[str, ...] = ("beta", "prior", "goal", "best")
    """Which of the goal's controls stand beside the threshold."""
    lists_rows: bool = False
    arrangement: str = ""
    """A layout in board.css."""
    own_panels: Callable[[Stops], list[Panel]] | None = None
    """Makes all the panels, in place of the usual ones."""
    own_columns: Callable[[Floats], dict[str, Column]] | None = None
    """Makes what those panels or a table of labels look up, for each of some thresholds."""
    subject: str = ""
    """Which of several labels or segments the threshold is for."""

    def shows(self, control: str) -> bool:
        return self.has_goal_controls and control in self.controls

    def worded(self, words: Vocabulary) -> View:
        """With the charts and metrics that a vocabulary has, where those are not the usual ones."""
        if words is FLAGGING or self.own_panels:
            return self
        if words is UNLABELLED:
            return replace(self, panels=(), tiles=words.keys, controls=())
        panels = ("risk_coverage", *["metrics"] * ("metrics" in self.panels)) if self.panels else ()
        return replace(
            self, panels=panels, tiles=words.keys, lines=words.rates[::-1], controls=("best",)
        )
