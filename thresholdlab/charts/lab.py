"""The imbalance lab's charts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.charts.compare import overlay
from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.numbers import number
from thresholdlab.simulate.gaussians import Sample
from thresholdlab.simulate.studies import Draws, Validation
from thresholdlab.simulate.truth import Terrain

Rule = dict[str, Any]
_SYMBOLS = ("circle", "triangle-up", "square", "diamond", "cross")
# Each rule looks the same in every chart.
_DEFAULT: Rule = {"name": "Default", "line": {"color": style.NEUTRAL, "dash": "solid"}}
_CORRECTED: Rule = {"name": "Prior-corrected", "line": {"color": style.ACCENT, "dash": "dash"}}
_OPTIMAL: Rule = {"name": "Bayes-optimal", "line": {"color": style.GOOD, "dash": "dot"}}


def class_colours(classes: int) -> tuple[str, ...]:
    """The last class is the positive one, whatever their number."""
    others = ("#2AA8B8", "#CC6FA3", "#B39400")[: classes - 2]
    return style.NEGATIVE, *others, style.POSITIVE


def plane(terrain: Terrain, points: Sample, names: Sequence[str], title: str) -> go.Figure:
    """The points on the probability surface, with the three boundaries."""
    colours, axis = class_colours(len(names)), terrain.axis
    traces = [_wash(terrain, label, colour) for label, colour in enumerate(colours)]
    size = 7 if len(points.labels) <= 400 else 5
    for label, (name, colour) in enumerate(zip(names, colours, strict=True)):
        x, y = points.points[points.labels == label].T.astype(np.float32)
        marker = {"color": colour, "size": size + (label > 0), "symbol": _SYMBOLS[label]}
        traces.append({"x": x, "y": y, "name": name, "mode": "markers", "marker": marker})
    lines = (terrain.default, terrain.corrected, terrain.optimal)
    for rule, line in zip((_DEFAULT, _CORRECTED, _OPTIMAL), lines, strict=True):
        x, y = line.T.astype(np.float32)
        traces.append(_line(rule, x, y, width=3 if len(names) == 2 else 2))
    frame = {"range": (axis[0], axis[-1]), "showgrid": False, "ticks": "outside"}
    return style.figure(
        traces,
        title=title,
        height=500,
        xaxis=style.axis("Feature 1", **frame),
        yaxis=style.axis("Feature 2", **frame),
    )


def spread(draws: Draws, limit: float) -> go.Figure:
    """Each draw's accuracy before and after prior correction."""
    traces = []
    for rule, marks in ((_DEFAULT, draws.before), (_CORRECTED, draws.after)):
        accuracy, colour = marks["accuracy"], rule["line"]["color"]
        traces.append(
            {
                "type": "box",
                "x": accuracy,
                "name": rule["name"],
                "boxpoints": "all",
                "pointpos": 0,
                "jitter": 0.8,
                "line": {"color": colour, "width": 1.5},
                "marker": {"size": 6, "opacity": 0.7},
                "hoveron": "points",
                "fillcolor": style.translucent(colour, 0.12),
            }
        )
    label = {"text": "Best possible", "textposition": "end", "textangle": 0, "yanchor": "bottom"}
    return style.figure(
        traces,
        title=f"Accuracy on each of {len(accuracy)} draws",
        showlegend=False,
        xaxis=style.axis("Accuracy", tickformat=".1~%"),
        yaxis={"autorange": "reversed"},
        shapes=[style.upright(limit, _OPTIMAL["line"]) | {"label": label}],
    )


def imbalance(by_ratio: dict[float, Draws], key: str, limit: float) -> go.Figure:
    """A metric's mean against the imbalance, in a band from the lowest draw to the highest."""
    ratios, traces = list(by_ratio), []
    before = np.array([draws.before[key] for draws in by_ratio.values()])
    after = np.array([draws.after[key] for draws in by_ratio.values()])
    for rule, values in ((_DEFAULT, before), (_CORRECTED, after)):
        band = style.band(ratios, values.min(axis=1), values.max(axis=1), rule["line"]["color"])
        traces += [band, _line(rule, ratios, values.mean(axis=1)) | {"mode": "lines+markers"}]
    traces.append(_line(_OPTIMAL, ratios, [limit] * len(ratios)) | {"name": "Best possible"})
    ticks = {"tickvals": ratios, "ticktext": [f"1:{number(round(ratio, 1))}" for ratio in ratios]}
    return style.figure(
        traces,
        title=f"{metric(key).label} by imbalance",
        height=380,
        xaxis=style.axis("Imbalance in training", type="log", **ticks),
        yaxis={"tickformat": ".1~%"},
    )


def overfit(validation: Validation) -> go.Figure:
    """The ROC curve of the rows that the model has seen, and of those held out."""
    curves = {"Out of fold": validation.out_of_fold, "Training": validation.training}
    named = {f"{name}, AUC {number(curve.auc, 'score')}": curve for name, curve in curves.items()}
    return overlay(named).update_layout(title_text="Training and out-of-fold ROC", height=380)


def _line(rule: Rule, x: Floats | list[float], y: Any, width: float = 2) -> dict[str, Any]:
    return rule | {"x": x, "y": y, "mode": "lines", "line": rule["line"] | {"width": width}}


def _wash(terrain: Terrain, label: int, colour: str) -> dict[str, Any]:
    """A class's colour, stronger the more probable it is."""
    axis = terrain.axis[::2]
    return {
        "type": "heatmap",
        "x": axis,
        "y": axis,
        "z": np.round(100 * terrain.proba[::2, ::2, label]).astype(np.uint8),
        "zmin": 0,
        "zmax": 100,
        "zsmooth": "fast",
        "colorscale": [[0, style.translucent(colour, 0)], [1, style.translucent(colour, 0.24)]],
        "showscale": False,
        "hoverinfo": "skip",
    }
