"""The live board as Streamlit sees it.

It is two components. The large one holds the charts and the table of stops; it stays the same from
run to run, so Streamlit sends it once. The small one says where the bars stand.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st
from plotly.io.json import to_json_plotly

from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import STANDARD_KEYS, metric
from thresholdlab.core.curve.point import Point
from thresholdlab.core.curve.wording import SENTENCE, ZONES_SENTENCE
from thresholdlab.core.selection.goals import Goal
from thresholdlab.ui.board import content, panels, zoned
from thresholdlab.ui.board.panels import Plane
from thresholdlab.ui.board.table import plotted
from thresholdlab.ui.choice import F_BETA, Choice
from thresholdlab.ui.components import component
from thresholdlab.ui.memory import remember

GOALS = {
    (F_BETA if key == "f1" else key): "F-beta" if key == "f1" else metric(key).label
    for key in ("f1", *STANDARD_KEYS)
}
TILES = ("precision", "recall", F_BETA, "fpr", "accuracy", content.PRIOR_ADJUSTED, "mcc", "flagged")
LINES = ("precision", "recall", F_BETA)
_NO_GOAL = Goal.parse("recall")


@dataclass(frozen=True, kw_only=True)
class View:
    """Which parts a board has. The scores by class and the matrix are always there."""

    panels: tuple[str, ...] = ("metrics", "roc", "precision_recall")
    """Any of these and "goal"."""
    lines: tuple[str, ...] = LINES
    tiles: tuple[str, ...] = TILES
    scale: str = "auto"
    plane: Plane | None = None
    has_goal_controls: bool = True
    has_zones: bool = False
    """Whether there is a second bar, at the choice's `review_from`."""
    lists_rows: bool = False


def board(curve: Curve, choice: Choice, view: View, *, key: str) -> Point:
    """Draw the board, keep `choice` up to date with it, and return the point it stands on."""
    point = choice.point(curve)
    sliders = content.Sliders.of(choice, curve, movable=view.has_goal_controls)
    # The prior is left out, as the table holds all of its steps.
    data = curve.ranking, curve.scale, curve.given_costs, curve.positive, curve.negative
    stops = remember(f"{key} stops", (data, view.scale), lambda: stops_of(curve, view.scale))
    parts = _Parts(stops, view, sliders, choice.plan.goal if "goal" in view.panels else _NO_GOAL)
    layout = remember(f"{key} layout", parts, parts.layout)
    bars = tuple(choice.thresholds(curve))[: 1 + view.has_zones]
    pinned = bars if view.has_zones else ()
    tables = remember(f"{key} tables", (parts, pinned), lambda: parts.tables(bars))
    version = remember(f"{key} version", (layout, tables), lambda: _digest(layout + tables))

    def on_change() -> None:
        if change := st.session_state[key].change:
            choice.handle(change, curve)
            st.session_state[f"{key} serial"] = change["serial"]

    cursor = {
        "key": key,
        "version": version,
        "serial": st.session_state.get(f"{key} serial", 0),
        "steps": sliders.steps(choice, curve),
        "goal": choice.goal,
        "cell": choice.cell,
        "note": choice.note if view.has_goal_controls or choice.origin != "plan" else "",
    }
    with st.container(gap=None):
        scene = {"key": key, "version": version, "layout": layout, "tables": tables}
        component("board", "showBoard")(data=scene, key=key, on_change_change=on_change)
        component("board", "showCursor")(data=cursor | parts.cursor(bars), key=f"{key}-cursor")
    return point


@dataclass(frozen=True)
class _Parts:
    stops: Stops
    view: View
    sliders: content.Sliders
    goal: Goal

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.stops.axis.scores[0]), float(self.stops.axis.scores[-1])

    def layout(self) -> str:
        curve, view, has_zones = self.stops.curve, self.view, self.view.has_zones
        sign = "≤" if curve.lower_is_positive else "≥"
        bars = [
            {"key": "threshold", "name": "Threshold", "label": f"Flag when score {sign}"},
            {
                "key": "review_from",
                "name": "Review threshold",
                "label": f"Review when score {sign}",
            },
        ]
        hint = (
            f"Drag {'either' if has_zones else 'the'} bar. Point at a metric to see how it is made."
        )
        controls = view.has_goal_controls
        layout = {
            "side": -1 if curve.lower_is_positive else 1,
            "range": self.limits,
            "bars": bars[: 1 + has_zones],
            "sliders": self.sliders.layout() if controls else [],
            "goals": [{"key": key, "label": label} for key, label in GOALS.items() if controls],
            "sentence": content.sentence(curve, ZONES_SENTENCE if has_zones else SENTENCE),
            "matrix": content.matrix(curve, has_zones=has_zones),
            "tiles": zoned.TILES
            if has_zones
            else [content.tile(name, self.sliders) for name in view.tiles],
            "panels": self._panels(),
            "listsRows": view.lists_rows,
            "hint": hint + (" Click a count to list its rows." if view.lists_rows else ""),
        }
        return to_json_plotly(layout, engine="json")

    def tables(self, bars: tuple[float, ...]) -> str:
        """For each bar, a row for every stop that it can move to."""
        return json.dumps(
            [self._table(self._stops_for(bar, bars), bar, bars) for bar in range(len(bars))]
        )

    def cursor(self, bars: tuple[float, ...]) -> dict[str, Any]:
        """For each bar, its exact row, and its index among the stops: a half when between two."""
        curve = self.stops.curve
        rows, indices = [], []
        for bar, threshold in enumerate(bars):
            key = curve.ranking.neighbours(np.array([curve.oriented(threshold)]))[1]
            here = Stops(curve, self.stops.axis, key)
            rows.append(self._table(here, bar, bars, thresholds=np.array([threshold])))
            keys = self._stops_for(bar, bars).keys
            indices.append(int((keys > key).sum()) - (0 if key in keys else 0.5))
        return {"rows": rows, "indices": indices}

    def _stops_for(self, bar: int, bars: tuple[float, ...]) -> Stops:
        return zoned.stops_for(self.stops, bar, bars) if self.view.has_zones else self.stops

    def _table(
        self, stops: Stops, bar: int, bars: tuple[float, ...], thresholds: np.ndarray | None = None
    ) -> dict[str, Any]:
        thresholds = stops.thresholds if thresholds is None else thresholds
        if self.view.has_zones:
            columns = zoned.columns(stops, bar, bars)
        else:
            lines = self.view.lines if "metrics" in self.view.panels else ()
            names = [*self.view.tiles, *lines, self.goal.metric.key]
            columns = content.columns(stops.counts, names, self.sliders)
        if self.view.plane:
            tallies = stops.curve.positives, stops.curve.negatives
            columns["rows_flagged"] = plotted(
                sum(len(t.keys) - t.cuts(stops.keys) for t in tallies)
            )
        columns |= content.thresholds(thresholds.tolist(), self.limits)
        columns["position"] = plotted(stops.axis.position(thresholds))
        columns["reach"] = plotted(stops.reaches)
        return {"length": len(stops.keys), "columns": columns}

    def _panels(self) -> list[panels.Panel]:
        stops, view = self.stops, self.view
        builders = {
            "metrics": lambda: panels.metrics(stops, view.lines, self.sliders),
            "goal": lambda: panels.goal(stops, self.goal),
            "roc": lambda: panels.roc(stops),
            "precision_recall": lambda: panels.precision_recall(stops),
        }
        return [
            *([panels.plane(view.plane)] if view.plane else []),
            panels.scores(stops, has_zones=view.has_zones),
            *(builders[name]() for name in view.panels),
        ]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
