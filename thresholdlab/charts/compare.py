"""Several models on one chart, results by subset, and what a wrong assumption loses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.charts.curves import metric_line
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.charts.tradeoffs import axis_title, chance_line, trade_off_line
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.errors import InputError, require_among
from thresholdlab.core.evaluation.subsets import (
    FoldResults,
    SegmentResults,
    comparable,
    comparable_label,
)
from thresholdlab.core.text import in_terms

if TYPE_CHECKING:
    import pandas as pd

Models = Mapping[str, Curve | Stops]
Marks = Mapping[str, float] | None

TRADE_OFFS = {
    "roc": ("ROC curves", "fpr", "recall"),
    "precision_recall": ("{Precision}-{recall}", "recall", "precision"),
    "gain": ("Gain", "flagged", "recall"),
    "lift": ("Lift", "flagged", "lift"),
}
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star")
_LONGEST_NAME = 28
_MOST_POINTS = 600


def overlay(models: Models, kind: str = "roc", thresholds: Marks = None) -> go.Figure:
    """Several models' curves on one chart.

    Parameters
    ----------
    models : dict of str to Curve
        The curves, by name.
    kind : {"roc", "precision_recall", "gain", "lift"}, default "roc"
        Which curve to draw.
    thresholds : dict of str to float, optional
        A threshold to mark on each model's line.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import thresholdlab as tl
    >>> curve = tl.sweep([0, 1, 0, 1], [0.1, 0.8, 0.4, 0.35])
    >>> [line.name for line in overlay({"new": curve}).data]
    ['new', 'Random']
    """
    require_among("The kind of chart", kind, TRADE_OFFS)
    title, x, y = TRADE_OFFS[kind]
    stops, traces = {name: _thinned(stops_of(curve)) for name, curve in models.items()}, []
    labels = style.shortened(stops, _LONGEST_NAME)
    for index, (name, each) in enumerate(stops.items()):
        line = trade_off_line(each, x, y, labels[name], style.series_line(index))
        traces.append(line | _grouped(index, labels[name]))
        if thresholds and name in thresholds:
            point = each.curve.at(thresholds[name])
            traces.append(_mark(index, labels[name], point[x], point[y]))
    guide = chance_line(next(iter(stops.values())), y, "Random")
    return style.figure(
        [*traces, guide | {"showlegend": False}],
        title=in_terms(title),
        showlegend=True,
        xaxis=style.share_axis(axis_title(x)),
        yaxis=style.axis("Lift", rangemode="tozero")
        if y == "lift"
        else style.share_axis(metric(y).label),
    )


def overlay_metric(models: Models, key: str = "f1", thresholds: Marks = None) -> go.Figure:
    """One metric against the threshold, or against the share flagged if the scales differ.

    Parameters
    ----------
    models : dict of str to Curve
        The curves, by name.
    key : str, default "f1"
        The metric.
    thresholds : dict of str to float, optional
        A threshold to mark on each model's line.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import thresholdlab as tl
    >>> curve = tl.sweep([0, 1, 0, 1], [0.1, 0.8, 0.4, 0.35])
    >>> overlay_metric({"new": curve}).layout.title.text
    'F1 by threshold'
    """
    measure, traces = metric(key), []
    stops = {name: _thinned(stops_of(curve)) for name, curve in models.items()}
    ranges = np.array([each.curve.score_range for each in stops.values()])
    is_alike = all(each.curve.is_probability for each in stops.values()) or (
        ranges[:, 1].min() - ranges[:, 0].max() >= np.ptp(ranges) / 5
    )
    labels = style.shortened(stops, _LONGEST_NAME)
    for index, (name, each) in enumerate(stops.items()):
        x = each.thresholds if is_alike else each.counts["flagged"]
        # A metric keeps its value from one threshold to the next.
        look = style.series_line(index) | {"shape": "hv" if is_alike else "linear"}
        line = metric_line(each, x, measure(each.counts), labels[name], look)
        traces.append(line | _grouped(index, labels[name]) | {"x": x})
        if thresholds and name in thresholds:
            point = each.curve.at(thresholds[name])
            at = point.threshold if is_alike else point["flagged"]
            traces.append(_mark(index, labels[name], at, point[key]))
    unlike = style.share_axis("Share flagged (the scores' scales differ)")
    return style.figure(
        traces,
        title=f"{measure.label} by {'threshold' if is_alike else 'share flagged'}",
        showlegend=True,
        xaxis=style.axis("Threshold") if is_alike else unlike,
        yaxis=_value_axis(measure.label, key),
    )


def overlay_table(models: Models, *keys: str) -> dict[str, Any]:
    """The points of an overlay, as columns."""
    stops = {name: stops_of(curve) for name, curve in models.items()}
    return {
        "model": [name for name, each in stops.items() for _ in each.keys],
        "threshold": np.concatenate([each.thresholds for each in stops.values()]),
    } | {key: np.concatenate([each.counts[key] for each in stops.values()]) for key in keys}


def folds(results: Mapping[str, FoldResults]) -> go.Figure:
    """Each model's AUC by fold, with its mean as a line.

    Parameters
    ----------
    results : dict of str to FoldResults
        From `by_fold`, by the model's name.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import thresholdlab as tl
    >>> curve = tl.sweep([0, 1, 0, 1], [0.1, 0.8, 0.4, 0.35])
    >>> folds({"new": tl.by_fold(curve, list("aabb"))}).data[0].y.tolist()
    [1.0, 0.0]
    """
    names, traces = [fold.name for fold in next(iter(results.values())).folds], []
    places, labels = np.arange(len(names)), style.shortened(results, _LONGEST_NAME)
    for index, (name, found) in enumerate(results.items()):
        shift = 0.4 * (index - (len(results) - 1) / 2) / len(results)
        dots = _mark(index, labels[name], places + shift, [fold.auc for fold in found.folds])
        dots |= {"showlegend": True, "hovertemplate": "AUC %{y:.3f}"}
        mean = {
            "x": (-0.5, len(names) - 0.5),
            "y": (found.mean_auc, found.mean_auc),
            "mode": "lines",
            "line": style.series_line(index) | {"width": 1.5},
            "hovertemplate": "Mean AUC %{y:.3f}",
        }
        traces += [dots, mean | _grouped(index, labels[name]) | {"showlegend": False}]
    step = 1 + len(names) // 25
    ticks = {
        "tickvals": places[::step],
        "ticktext": list(style.shortened(names, _LONGEST_NAME).values())[::step],
    }
    return style.figure(
        traces,
        title="AUC by fold, with the mean",
        showlegend=True,
        xaxis=style.axis("Fold", showgrid=False, **ticks),
        yaxis=style.axis("AUC"),
    )


def segments(found: SegmentResults, key: str | None = None) -> go.Figure:
    """A metric by segment, with 95% intervals.

    Parameters
    ----------
    found : SegmentResults
        From `by_segment`.
    key : str, optional
        "precision", "recall", "fpr" or "flagged". By default the goal's metric, which is drawn
        beside each segment's own best.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import thresholdlab as tl
    >>> curve = tl.sweep([0, 1, 0, 1], [0.1, 0.8, 0.4, 0.35])
    >>> segments(tl.by_segment(curve, list("aabb"), 0.5)).layout.title.text
    'F1 by segment'
    """
    measure, rows = metric(key or found.plan.optimize), found.segments
    if measure.key not in rows[0].estimates:
        raise InputError(f"Segments have results for {', '.join(rows[0].estimates)}, not {key}.")
    values = np.array([each.estimates[measure.key].value for each in rows])
    lows, highs = np.transpose([astuple(each.estimates[measure.key])[:2] for each in rows])
    places, is_marked = np.arange(len(rows)), np.array([bool(each.mark) for each in rows])
    names = np.array([style.plain(each.name) for each in rows])
    traces = []

    def dots(name: str, x: Any, shown: Any, **marker: Any) -> dict[str, Any]:
        at = {"x": x[shown], "y": places[shown], "text": names[shown], "name": name}
        hover = "%{text}: %{x:.4g}<extra></extra>"
        return at | {"mode": "markers", "marker": {"size": 9, **marker}, "hovertemplate": hover}

    for name, shown, colour, symbol in (
        ("Shared threshold, 95% interval", ~is_marked, style.ACCENT, "circle"),
        ("Too few cases", is_marked, style.NEUTRAL, "circle-open"),
    ):
        if shown.any():
            bars = {"array": (highs - values)[shown], "arrayminus": (values - lows)[shown]}
            bars |= {"color": colour, "width": 0, "thickness": 1.5}
            trace = dots(name, values, shown, color=colour, symbol=symbol)
            traces.append(trace | {"error_x": bars})
    if measure.key == found.plan.optimize:
        own = np.array([comparable(measure, each.best) for each in rows])
        marker = {"color": style.GOOD, "symbol": "diamond-open", "line": {"width": 1.5}}
        traces.append(dots("Own best threshold", own, places, **marker))
    overall, ends = [comparable(measure, found.overall)] * 2, (len(rows) - 0.5, -0.5)
    guide = {"x": overall, "y": ends, "mode": "lines", "line": style.GUIDE, "name": "All rows"}
    return style.figure(
        [*traces, guide],
        title=f"{comparable_label(measure)} by segment",
        height=170 + max(100, 20 * len(rows)),
        showlegend=True,
        xaxis=_value_axis(comparable_label(measure), measure.key),
        yaxis={
            "range": ends,
            "tickvals": places,
            "ticktext": [*style.shortened((each.name for each in rows), _LONGEST_NAME).values()],
        },
    )


def _thinned(stops: Stops) -> Stops:
    size = len(stops.keys)
    drawn = np.linspace(0, size - 1, min(size, _MOST_POINTS)).round().astype(int)
    return replace(stops, keys=stops.keys[drawn])


def _mark(index: int, name: str, x: Any, y: Any) -> dict[str, Any]:
    colour, symbol = style.series_line(index)["color"], _SYMBOLS[index % len(_SYMBOLS)]
    return _grouped(index, name) | {
        "x": np.atleast_1d(x),
        "y": np.atleast_1d(y),
        "mode": "markers",
        "marker": {"size": 10, "color": colour, "symbol": symbol},
        "showlegend": False,
    }


def _grouped(index: int, name: str) -> dict[str, Any]:
    return {"name": name, "legendgroup": str(index)}


def _value_axis(title: str, key: str) -> dict[str, Any]:
    return style.axis(title, tickformat=".3~%" if metric(key).style == "percent" else "")


def sensitivity(table: pd.DataFrame, optimize: str = "cost") -> go.Figure:
    """Draw what a threshold loses against the best one when costs or the prevalence differ.

    Parameters
    ----------
    table : pandas.DataFrame
        From `cost_sensitivity` or `prevalence_sensitivity`.
    optimize : str, default "cost"
        The metric that the table holds.

    Returns
    -------
    plotly.graph_objects.Figure
        A line for the best threshold and one for the given one, with the loss shaded between.

    Examples
    --------
    >>> from thresholdlab import cost_sensitivity, sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> sensitivity(cost_sensitivity(curve, 0.3)).layout.title.text
    "If a miss's cost changes: cost"
    """
    about, is_cost = metric(optimize), "factor" in table
    x = table["factor" if is_cost else "prevalence"]
    missed = ~table["met"]
    traces = [
        {
            "x": x,
            "y": table["best_value"],
            "mode": "lines",
            "name": "Best threshold for that case",
            "line": style.series_line(1),
            "customdata": table["best_threshold"],
            "hovertemplate": "%{y:.4g} at threshold %{customdata}",
        },
        {
            "x": x,
            "y": table["value"],
            "mode": "lines",
            "name": "Your threshold",
            "line": style.series_line(0),
            "customdata": table["loss"],
            "fill": "tonexty",
            "fillcolor": style.translucent(style.ACCENT, 0.15),
            "hovertemplate": "%{y:.4g}, a loss of %{customdata:.3g}",
        },
        {
            "x": x[missed],
            "y": table["value"][missed],
            "mode": "markers",
            "name": "Constraint missed",
            "marker": {"symbol": "x", "color": style.NEUTRAL, "size": 8},
        },
    ]
    ticks = x.iloc[:: max(1, len(x) // 4)]
    texts = [f"×{tick:.2g}" if is_cost else f"{100 * tick:.3g}%" for tick in ticks]
    subject = "a miss's cost" if is_cost else "the prevalence"
    x_title = "Cost of a miss, against what you assumed" if is_cost else "Prevalence in use"
    return style.figure(
        traces,
        title=f"If {subject} changes: {in_prose(about)}",
        xaxis=style.axis(x_title, type="log", tickvals=ticks.tolist(), ticktext=texts),
        yaxis=style.axis(about.label),
        height=380,
    )
