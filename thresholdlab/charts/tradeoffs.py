"""One metric against another: ROC, precision and recall, risk and coverage."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from textwrap import wrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.charts.curves import Marked, marked, metric_line
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.parts import Points
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.numbers import number, span, threshold_text
from thresholdlab.core.selection.plan import ACCURACY, COVERAGE
from thresholdlab.core.text import in_terms, is_clinical
from thresholdlab.core.uncertainty.delong import auc_interval, roc_band

ROC_MEANING = (
    "The ROC curve is {recall} against FPR at every threshold. AUC, the area under it, is how "
    "often a positive outranks a negative: 0.5 by luck, 1 at best."
)
PR_MEANING = (
    "{Precision} against {recall} at every threshold. Average precision (AP) is the area under it: "
    "the positives' share by luck, 1 at best."
)


def roc(curve: Curve | Stops, threshold: Marked = None) -> go.Figure:
    """Draw the ROC curve: recall against the false positive rate.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    threshold : float or iterable of float, optional
        The threshold to mark, or several, such as a rule's `thresholds`.

    Returns
    -------
    plotly.graph_objects.Figure
        The curve beside that of random scores, with the AUC in the title.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> roc(curve, 0.3).layout.title.text
    'ROC curve, AUC 0.750'
    """
    stops = stops_of(curve)
    title = f"ROC curve, AUC {number(stops.curve.auc, 'score')}"
    return _trade_off(stops, threshold, "fpr", "recall", title)


def precision_recall(curve: Curve | Stops, threshold: Marked = None) -> go.Figure:
    """Draw precision against recall.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores.
    threshold : float or iterable of float, optional
        The threshold to mark, or several, such as a rule's `thresholds`.

    Returns
    -------
    plotly.graph_objects.Figure
        The curve beside that of random scores, with the average precision in the title.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> precision_recall(curve, 0.3).layout.title.text
    'Precision-recall, AP 0.833'
    """
    stops = stops_of(curve)
    title = in_terms("{Precision}-{recall}, AP ") + number(stops.curve.average_precision, "score")
    return _trade_off(stops, threshold, "recall", "precision", title)


def _trade_off(stops: Stops, threshold: Marked, x: str, y: str, title: str) -> go.Figure:
    line = trade_off_line(stops, x, y, metric(y).label, style.series_line(0))
    return style.figure(
        [line, chance_line(stops, y, "Chance level"), *chosen(stops, threshold, x, y)],
        title=title,
        showlegend=False,
        xaxis=style.share_axis(axis_title(x)),
        yaxis=style.share_axis(axis_title(y)),
    )


def trade_off_line(stops: Stops, x: str, y: str, name: str, line: dict[str, Any]) -> dict[str, Any]:
    """One metric against another, at every stop."""
    values = stops.counts[y]
    if y == "precision":  # The area under steps is the average precision. A slope overstates it.
        values, line = np.append(values[1], values[1:]), line | {"shape": "vh"}
    return metric_line(stops, stops.counts[x], values, name, line)


def chance_line(stops: Stops, y: str, name: str) -> dict[str, Any]:
    """What random scores give. Only their recall grows with the share flagged."""
    last = float(stops.counts[y][-1])
    ends = (0 if y == "recall" else last, last)
    return {"x": (0, 1), "y": ends, "mode": "lines", "line": style.GUIDE, "name": name}


def axis_title(key: str) -> str:
    names = {"flagged": "Share flagged"} | ({"fpr": "1 − specificity"} if is_clinical() else {})
    return names.get(key, metric(key).label)


def chosen(stops: Stops, threshold: Marked, x: str, y: str) -> list[dict[str, Any]]:
    """The trace that marks thresholds between two metrics' axes, if there are any to mark."""
    points = [stops.curve.at(each) for each in marked(threshold)]
    dots = {
        "x": [point[x] for point in points],
        "y": [point[y] for point in points],
        "mode": "markers",
        "marker": {"size": 11, "color": style.ACCENT},
        "name": "Chosen",
    }
    return [dots] if points else []


def risk_coverage(stops: Stops, threshold: float | None = None) -> go.Figure:
    """The error rate of those answered against the share answered, beside that of answering all."""
    chart = _trade_off(stops, threshold, "coverage", "risk", "Risk-coverage curve")
    chart.data[0].hovertemplate = "%{y:.1%} wrong when %{x:.1%} are answered"
    chart.data[1].name = "Answering all"
    # A few early errors make the risk soar at a tiny coverage, which would flatten the rest.
    top = 1.1 * float(stops.counts["risk"][stops.counts["coverage"] >= 0.02].max()) or 1.0
    return chart.update_layout(
        xaxis=style.axis("Coverage: the share answered", range=(-0.02, 1.02), tickformat=".0%"),
        yaxis=style.axis("Risk: answers wrong", range=(-0.03 * top, top), tickformat=".1~%"),
    )


_MOST_NAMED = 15


def operating_points(own: Points, shared: Points) -> go.Figure:
    """Each curve's two main rates at its own threshold, joined to those at the shared one."""
    names, abstains = [style.plain(name) for name in own.curves], own.curves.first.abstains
    up, across = map(metric, (ACCURACY, COVERAGE) if abstains else ("precision", "recall"))
    hover = f"%{{text}}<br>{in_prose(across)} %{{x:.1%}}, {in_prose(up)} %{{y:.1%}}<extra></extra>"

    def markers(points: Points, title: str, **marker: Any) -> dict[str, Any]:
        return {
            "type": "scatter",
            "mode": "markers",
            "name": title,
            "x": points.counts[across.key].tolist(),
            "y": points.counts[up.key].tolist(),
            "text": names,
            "marker": {"size": 9, **marker},
            "hovertemplate": hover,
        }

    def joined(key: str) -> list[float]:
        breaks = np.full(len(names), np.nan)
        return np.column_stack([shared.counts[key], own.counts[key], breaks]).ravel().tolist()

    moves = {"type": "scatter", "mode": "lines", "x": joined(across.key), "y": joined(up.key)}
    mine = markers(own, "Its own threshold", color=style.ACCENT)
    if len(names) <= _MOST_NAMED:
        mine |= {"mode": "markers+text", "textposition": "top center", "cliponaxis": False}
    return style.figure(
        [
            moves | {"line": style.GUIDE, "showlegend": False, "hoverinfo": "skip"},
            markers(shared, "The shared threshold", color=style.NEUTRAL, symbol="circle-open"),
            mine,
        ],
        title=f"{up.label} and {in_prose(across)} of each {own.curves.noun}",
        height=460,
        # Fitted to the points, which parts their names.
        xaxis=style.axis(across.label, tickformat=".1~%"),
        yaxis=style.axis(up.label, tickformat=".1~%"),
    )


SIDE = 460
"""Of the square, in pixels."""
_MARGIN = {"l": 64, "r": 16, "t": 16, "b": 56}


# Characters of a name that fit on a line of the legend, and beside its AUC, in any usual font.
_A_LINE, _BESIDE = 36, 10


def roc_figure(
    curves: Curve | Mapping[str, Curve], threshold: Marked | Mapping[str, Marked] = None
) -> go.Figure:
    """Draw a square ROC figure for a paper, with a 95% band and the AUC in its legend.

    Parameters
    ----------
    curves : Curve, Scores or path, or a dict of them by name
        One curve, or one for each marker or cohort.
    threshold : float or iterable of float, or a dict of those by name, optional
        The cut-offs to mark on every curve, or each curve's own.

    Returns
    -------
    plotly.graph_objects.Figure
        Each band is pointwise, and allows for weights and repeated subjects.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 1, 1] * 50, [0.1, 0.4, 0.35, 0.8] * 50)
    >>> roc_figure({"CRP": curve}, 0.3).data[2].name[:24]
    'CRP: AUC 0.750 (95% CI 0'
    """
    named = curves if isinstance(curves, Mapping) else {"": curves}
    chance = {"x": (0, 1), "y": (0, 1), "mode": "lines", "line": style.GUIDE, "showlegend": False}
    traces = [chance | {"hoverinfo": "skip"}]
    cuts = [
        marked(threshold.get(n) if isinstance(threshold, Mapping) else threshold) for n in named
    ]
    for index, (name, curve) in enumerate(named.items()):
        band, line, marks = _traces(str(name), curve, cuts[index], index)
        if cuts[index] in cuts[index + 1 : index + 2]:
            marks["mode"] = "markers"  # Shared cut-offs are named once, on the last curve.
        traces += [band | {"opacity": min(1, 2 / len(named))}, line, marks]
    lines = sum(
        1 + str(trace["name"]).count("<br>")
        for trace in traces
        if trace.get("mode") == "lines" and "name" in trace
    )
    margin = _MARGIN | {"b": _MARGIN["b"] + 12 + 20 * lines}
    frame = {"showline": True, "mirror": True, "linecolor": style.NEUTRAL, "ticks": "outside"}
    frame |= {"dtick": 0.2, "range": (-0.01, 1.01), "constrain": "domain", "showgrid": False}
    return style.figure(
        traces,
        width=SIDE + _MARGIN["l"] + _MARGIN["r"],
        height=SIDE + margin["t"] + margin["b"],
        margin=margin,
        font={"family": "Arial, Helvetica, sans-serif"},
        showlegend=True,
        # A saved legend is clipped to the width that it had, so each entry gets a whole line.
        legend={"orientation": "h", "entrywidthmode": "fraction", "entrywidth": 1, "font_size": 12}
        | {"x": 0, "y": -_MARGIN["b"] / SIDE, "yanchor": "top", "tracegroupgap": 0},
        xaxis=style.axis("1 − specificity" if is_clinical() else "False positive rate", **frame),
        yaxis=style.axis(metric("recall").label, scaleanchor="x", **frame),
    )


def _traces(name: str, source: Curve, cuts: list[float], index: int) -> Iterator[dict[str, Any]]:
    stops = stops_of(source)
    curve, line = stops.curve, style.series_line(index)
    band, area = roc_band(curve), auc_interval(curve)
    yield style.band(band.fpr, band.low, band.high, line["color"]) | {"legendgroup": str(index)}
    auc = f"AUC {number(curve.auc, 'score')} (95% CI {span(area.low, area.high, 'score')})"
    yield {
        "x": stops.counts["fpr"].astype(np.float32),
        "y": stops.counts["recall"].astype(np.float32),
        "mode": "lines",
        "line": line,
        "name": (" " if len(name) < _BESIDE else "<br>").join(
            [*map(style.plain, wrap(name + ":" * bool(name), _A_LINE)), auc]
        ),
        "legendgroup": str(index),
    }
    points = [curve.at(cut) for cut in dict.fromkeys(cuts) if np.isfinite(cut)]
    sign = "≤" if curve.lower_is_positive else "≥"
    yield {
        "x": [point["fpr"] for point in points],
        "y": [point["recall"] for point in points],
        "text": [f" {sign} {threshold_text(point.threshold)}" for point in points],
        "mode": "markers+text",
        "textposition": ["bottom left" if p["fpr"] > 0.85 else "bottom right" for p in points],
        "marker": {"size": 10, "color": line["color"], "symbol": index},
        "name": "Cut-off",
        "showlegend": False,
        "legendgroup": str(index),
    }
