"""What a host passes to `static/board.js`, whether it is a dashboard, a notebook or a file.

The scene is large: the charts, and a row for every stop. It keeps its version while a single bar
moves, so it need be sent only once. The cursor is small, and says where the bars stand. What the
browser reports back goes to `Solver.handle`.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from plotly.io.json import to_json_plotly

from thresholdlab.board import content, panels
from thresholdlab.board.choice import Choice, goal_labels
from thresholdlab.board.content import Column, plotted
from thresholdlab.board.panels import View
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS
from thresholdlab.core.curve.parts import Action, Thresholds
from thresholdlab.core.selection.goals import Goal
from thresholdlab.io.formats.write import to_json

_NO_GOAL = Goal.parse("recall")
_UNSCALED = (*CELLS, "reviewed")
_BAR_NAMES = {"flag": "Threshold", "review": "Review threshold"}


Keep = Callable[[str, Any, Callable[[], Any]], Any]
"""A cache. It takes a name, a key, and a function to call when that name's key changes."""


def keeper(kept: dict[str, tuple[Any, Any]] | None = None) -> Keep:
    known = {} if kept is None else kept

    def keep(name: str, key: Any, make: Callable[[], Any]) -> Any:
        if name not in known or known[name][0] != key:
            known.pop(name, None)  # It may be large.
            known[name] = key, make()
        return known[name][1]

    return keep


class Board:
    """One board's messages. It keeps the last scene, and makes again only what has changed."""

    def __init__(self, word: Callable[[str], str] = str) -> None:
        """`word` gives a note as the host shows it, with the host's names for options."""
        self._word = word
        self._keep = keeper()

    def messages(
        self, curve: Curve, choice: Choice, bars: Thresholds, view: View
    ) -> dict[str, dict[str, Any]]:
        """The "scene" and the "cursor", with a bar at each of `bars`."""
        parts, layout, cursor = self._drawn(curve, choice, bars, view)
        # Each of two bars has a table that depends on where the other stands.
        depends_on = parts, None if bars.review is None else bars
        scene = self._keep("scene", depends_on, lambda: _scene(layout, parts.tables(bars)))
        return {"scene": scene, "cursor": cursor | {"version": scene["version"]}}

    def frame(self, curve: Curve, choice: Choice, bars: Thresholds, view: View) -> dict[str, Any]:
        """The same without the stops, to show while a slider is held and the bars stand still."""
        _, layout, cursor = self._drawn(curve, choice, bars, view)
        return {"version": _digest(layout), "layout": layout, "cursor": cursor}

    def _drawn(
        self, curve: Curve, choice: Choice, bars: Thresholds, view: View
    ) -> tuple[_Parts, str, dict[str, Any]]:
        view = view.worded(curve.words)
        goal = choice.plan.goal if "goal" in view.panels else _NO_GOAL
        # The table holds every step of the prior, so only the goal's chart can depend on it.
        data = curve.ranking, curve.scale, curve.given_costs, curve.positive, curve.negative
        drawn = data, view.scale, curve.prior if "goal" in view.panels else None
        stops = self._keep("stops", drawn, lambda: stops_of(curve, view.scale))
        sliders = content.Sliders.of(choice, curve, movable=view.has_goal_controls)
        parts = _Parts(stops, view, sliders, goal, tuple(action for action, _ in bars.items()))
        layout = self._keep("layout", parts, parts.layout)
        cursor = {
            "bars": {action: parts.place(action, bars) for action in parts.actions},
            "steps": sliders.steps(choice, curve),
            "goal": choice.goal,
            "cell": choice.cell,
            "note": " ".join(map(self._word, choice.notes)),
        }
        return parts, layout, cursor


@dataclass(frozen=True)
class _Parts:
    stops: Stops
    view: View
    sliders: content.Sliders
    goal: Goal
    actions: tuple[Action, ...]

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.stops.axis.scores[0]), float(self.stops.axis.scores[-1])

    def layout(self) -> str:
        curve, view, actions = self.stops.curve, self.view, self.actions
        sign = "≤" if curve.lower_is_positive else "≥"
        if "review" in actions:
            which, sentence, tiles = "either", curve.words.zones, content.ZONE_TILES
            tiles = [each for each in tiles if curve.is_labelled or "errors" not in each["column"]]
        else:
            which, sentence = "the", curve.words.outcome
            totals = curve.at(None)
            tiles = [content.tile(name, view.tiles, self.sliders, totals) for name in view.tiles]
        condition = f"{view.subject} when {curve.score_name} {sign}".lstrip()
        verbs = {"flag": curve.words.flag, "review": "review"}
        hint = f"Drag {which} bar. Point at a metric or a dotted title to see what it means."
        layout = {
            "side": -1 if curve.lower_is_positive else 1,
            "range": self.limits,
            "bars": [
                {"action": action, "name": name, "label": f"{verbs[action].title()} {condition}"}
                for action, name in _BAR_NAMES.items()
                if action in actions
            ],
            "sliders": [each for each in self.sliders.layout() if view.shows(each["key"])],
            "goals": list(goal_labels().items()) if view.shows("goal") else [],
            "hasBest": view.shows("best"),
            "arrangement": view.arrangement,
            "sentence": content.sentence(curve, sentence),
            "unscaled": curve.is_rescaled and content.unscaled_sentence(actions),
            "matrix": content.matrix(curve, actions),
            "tiles": tiles,
            "panels": self._panels(),
            "listsRows": view.lists_rows,
            "hint": hint + (" Click a count to list its rows." if view.lists_rows else ""),
        }
        return to_json_plotly(layout, engine="json")

    def tables(self, bars: Thresholds) -> dict[Action, Any]:
        """For each bar, a row for every stop that it can move to."""
        reachable = {action: content.reachable(self.stops, action, bars) for action in self.actions}
        return {
            action: self._table(stops, stops.thresholds, action, bars)
            for action, stops in reachable.items()
        }

    def place(self, action: Action, bars: Thresholds) -> dict[str, Any]:
        """A bar's exact row, and its index among the stops: a half when between two."""
        here = self.stops.at(bars[action])
        keys = content.reachable(self.stops, action, bars).keys
        return {
            "row": self._table(here, np.array([bars[action]]), action, bars),
            "index": int((keys > here.keys).sum()) - (0 if here.keys in keys else 0.5),
        }

    def _table(
        self, stops: Stops, thresholds: Floats, action: Action, bars: Thresholds
    ) -> dict[str, Any]:
        def counted(stops: Stops, names: list[str]) -> dict[str, Column]:
            if bars.review is None:
                return content.columns(stops.counts, names, self.sliders, stops.curve.words)
            return content.zone_columns(stops, action, bars)

        lines = self.view.lines if "metrics" in self.view.panels else ()
        columns = counted(stops, [*self.view.tiles, *lines, self.goal.metric.key])
        if stops.curve.is_rescaled:
            real = counted(replace(stops, curve=stops.curve.with_prevalence(None)), [])
            columns |= {content.UNSCALED + key: real[key] for key in real if key in _UNSCALED}
        if self.view.plane or self.view.own_panels:
            tallies = stops.curve.positives, stops.curve.negatives
            columns["rows_flagged"] = plotted(
                sum(len(tally.keys) - tally.cuts(stops.keys) for tally in tallies)
            )
        if self.view.own_columns:
            columns |= self.view.own_columns(thresholds)
        columns |= content.thresholds(thresholds.tolist(), self.limits, stops.curve.words)
        columns["position"] = plotted(stops.axis.position(thresholds))
        columns["reach"] = plotted(stops.reaches)
        return {"length": len(stops.keys), "columns": columns}

    def _panels(self) -> list[panels.Panel]:
        stops, view = self.stops, self.view
        if view.own_panels:
            return view.own_panels(stops)
        builders = {
            "metrics": lambda: panels.metrics(stops, view.lines, self.sliders),
            "goal": lambda: panels.goal(stops, self.goal),
            "risk_coverage": lambda: panels.risk(stops, is_alone="metrics" not in view.panels),
            "roc": lambda: panels.roc(stops),
            "precision_recall": lambda: panels.precision_recall(stops),
        }
        return [
            *([panels.plane(view.plane)] if view.plane else []),
            panels.scores(stops, self.actions),
            *(builders[name]() for name in view.panels),
        ]


def _scene(layout: str, tables: dict[Action, Any]) -> dict[str, str]:
    packed = to_json(tables, compact=True).decode()
    return {"version": _digest(layout + packed), "layout": layout, "tables": packed}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
