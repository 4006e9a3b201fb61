"""The charts of one curve along its score axis. Given a threshold, each marks it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.core.arrays import Bools, Floats, run_starts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.selection.exact import near_best
from thresholdlab.core.selection.goals import Goal, Requirements

Marked = float | Iterable[float] | None


def distribution(curve: Curve | Stops, threshold: Marked = None) -> go.Figure:
    """Draw the scores by class: positives above the line and negatives below.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    threshold : float or iterable of float, optional
        The threshold to mark, or several, such as a rule's `thresholds`.

    Returns
    -------
    plotly.graph_objects.Figure
        A histogram for each class, on a scale of its own so that a rare one stays visible.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> [trace.name for trace in distribution(curve, 0.3).data]
    ['1', '0']
    """
    stops = stops_of(curve)
    curve = stops.curve
    edges, shares = histogram(stops)
    positions = stops.axis.position(edges)
    traces = [
        {
            "type": "bar",
            "name": style.plain(name),
            "x": (positions[1:] + positions[:-1]) / 2,
            "y": side * share / (share.max() or 1),
            "width": np.diff(positions) * 0.9,
            "marker": {"color": colour, "line": {"width": 0}},
            "customdata": np.column_stack([edges[:-1], edges[1:], share]),
            "hovertemplate": "%{customdata[2]:.1%} in %{customdata[0]:.4g} – %{customdata[1]:.4g}",
        }
        for name, colour, side, share in zip(
            (curve.positive, curve.negative),
            (style.POSITIVE, style.NEGATIVE),
            (1, -1),
            shares,
            strict=True,
        )
    ]
    return style.figure(
        traces,
        title=f"{stops.curve.words.scores.capitalize()}"
        + " by class, each on its own scale" * curve.is_labelled,
        barmode="overlay",
        xaxis=stops.axis.layout(curve.score_name.capitalize()),
        yaxis={"range": (-1.3, 1.3), "visible": False},
        shapes=_bars(stops, threshold),
    )


def histogram(stops: Stops) -> tuple[Floats, list[Floats]]:
    """The bins' edges, and the share of the positives and of the negatives in each bin."""
    curve = stops.curve
    entries = len(curve.positives.keys) + len(curve.negatives.keys)
    edges = stops.axis.spread(41 if entries < 2000 else 81)
    # Rounding must not move a score such as 0.3 out of the bin that starts there.
    keys = curve.oriented(edges) - 1e-9 * np.diff(edges).min()
    keys[0 if curve.lower_is_positive else -1] = np.inf
    keys[-1 if curve.lower_is_positive else 0] = -np.inf
    return edges, [
        np.abs(np.diff(tally.flagged(tally.cuts(keys)))) / (tally.total or 1)
        for tally in (curve.positives, curve.negatives)
    ]


def metrics(
    curve: Curve | Stops,
    threshold: Marked = None,
    keys: Iterable[str] = ("precision", "recall", "f1"),
) -> go.Figure:
    """Draw metrics against the threshold.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    threshold : float or iterable of float, optional
        The threshold to mark, or several, such as a rule's `thresholds`.
    keys : iterable of str, default ("precision", "recall", "f1")
        The metrics, by their keys in `METRICS`.

    Returns
    -------
    plotly.graph_objects.Figure
        A line for each metric. Beside shares, unbounded ones get the right-hand axis.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> [trace.name for trace in metrics(curve, keys=["recall", "f2"]).data]
    ['Recall', 'F2']
    """
    stops = stops_of(curve)
    chosen = [metric(key) for key in keys]
    has_bounded = any(np.isfinite(each.bounds[1]) for each in chosen)
    traces: list[dict[str, Any]] = []
    for index, each in enumerate(chosen):
        on_right = has_bounded and not np.isfinite(each.bounds[1])
        steps = style.series_line(index) | {"shape": "vh"}
        trace = metric_line(stops, stops.ends, each(stops.counts), each.label, steps)
        traces.append(trace | {"yaxis": "y2" if on_right else "y"})
    left, right = ([t["y"] for t in traces if t["yaxis"] == side] for side in ("y", "y2"))
    axes: dict[str, Any] = {
        "yaxis": {"range": _range([*left, np.array([0.0, 1.0] if has_bounded else [])])}
    }
    if right:
        axes["yaxis2"] = {
            "range": _range(right),
            "overlaying": "y",
            "side": "right",
            "showgrid": False,
        }
    return style.figure(
        traces,
        title="Metrics by threshold",
        showlegend=True,
        xaxis=stops.axis.layout("Threshold"),
        shapes=_bars(stops, threshold),
        **axes,
    )


def goal(
    curve: Curve | Stops,
    threshold: Marked = None,
    optimize: str = "f1",
    *,
    require: Requirements = (),
) -> go.Figure:
    """Draw a goal's metric against the threshold.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    threshold : float or iterable of float, optional
        The threshold to mark, or several, such as a rule's `thresholds`.
    optimize : str, default "f1"
        The metric.
    require : str or iterable of str, optional
        Constraints, such as ``"recall>=0.9"``.

    Returns
    -------
    plotly.graph_objects.Figure
        The metric's line, with the feasible and the near-best thresholds shaded.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> [trace.name for trace in goal(curve, require="recall>=1").data]
    ['F1', 'Feasible', 'Near the best']
    """
    stops, aim = stops_of(curve), Goal.parse(optimize, require)
    chart = metrics(stops, threshold, [optimize])
    ranges = [("Near the best", style.GOOD, 0.3, near_best(stops.curve, aim, stops.counts))]
    if aim.constraints:
        ranges.insert(0, ("Feasible", style.NEUTRAL, 0.2, aim.shortfall(stops.counts) == 0))
    low, high = chart.layout.yaxis.range
    for name, colour, opacity, inside in ranges:
        x, y = _bands(stops, inside, low, high)
        fill = style.translucent(colour, opacity)
        chart.add_scatter(
            x=x,
            y=y,
            name=name,
            mode="lines",
            line={"width": 1, "color": fill},
            fill="toself",
            fillcolor=fill,
            hoverinfo="skip",
            zorder=-1,
        )
    return chart.update_layout(title_text=f"{aim.metric.label} by threshold")


def metric_line(
    stops: Stops, x: Floats, y: Floats, name: str, line: dict[str, Any]
) -> dict[str, Any]:
    return {
        "x": x.astype(np.float32),
        "y": y.astype(np.float32),
        "mode": "lines",
        "name": name,
        "line": line,
        "customdata": stops.thresholds,
        "hovertemplate": "%{y:.4g} at threshold %{customdata}",
    }


def marked(threshold: Marked) -> list[float]:
    """The thresholds to mark."""
    if threshold is None:
        return []
    return list(threshold) if isinstance(threshold, Iterable) else [threshold]


def _bars(stops: Stops, threshold: Marked) -> list[dict[str, Any]]:
    positions = stops.axis.position(marked(threshold)).tolist()
    return [style.upright(x, {"color": style.ACCENT, "width": 2}) for x in positions]


def _bands(stops: Stops, inside: Bools, low: float, high: float) -> tuple[list[Any], list[Any]]:
    """The outlines of a rectangle over each run of stops that are inside."""
    starts = run_starts(inside)
    x: list[Any] = []
    for start, stop in zip(starts, [*starts[1:], len(inside)], strict=True):
        if inside[start]:
            left, right = stops.reaches[start], stops.ends[stop - 1]
            x += [left, left, right, right, None]
    return x, [low, high, high, low, None] * (len(x) // 5)


def _range(series: Sequence[Floats]) -> tuple[float, float]:
    values = np.concatenate(series)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    pad = 0.03 * (high - low) or 1.0
    return low - pad, high + pad
