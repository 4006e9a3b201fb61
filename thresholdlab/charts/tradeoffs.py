"""One metric against another, over all thresholds: ROC and precision-recall."""

from __future__ import annotations

from typing import Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.charts.curves import Marked, marked, metric_line
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Metric, metric
from thresholdlab.core.numbers import number
from thresholdlab.core.terms import in_terms, is_clinical

ROC_MEANING = (
    "The ROC curve is recall against FPR at every threshold. AUC, the area under it, is how often "
    "a positive outranks a negative: 0.5 by luck, 1 at best."
)
PR_MEANING = (
    "Precision against recall at every threshold. Average precision (AP) is the area under it: "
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
    chart = _trade_off(stops, threshold, metric("fpr"), metric("recall"), title, baseline=(0, 1))
    return chart.update_xaxes(title_text="1 − specificity") if is_clinical() else chart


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
    title = in_terms(f"Precision-recall, AP {number(stops.curve.average_precision, 'score')}")
    prevalence = float(stops.counts["precision"][-1])
    chart = _trade_off(
        stops, threshold, metric("recall"), metric("precision"), title, (prevalence, prevalence)
    )
    # Steps, because the area under them is the average precision; a straight line overstates it.
    first, *rest = chart.data[0].y[1:]
    return chart.update_traces(y=np.array([first, first, *rest]), line_shape="vh", selector=0)


def _trade_off(
    stops: Stops,
    threshold: Marked,
    x: Metric,
    y: Metric,
    title: str,
    baseline: tuple[float, float],
) -> go.Figure:
    traces = [
        metric_line(stops, x(stops.counts), y(stops.counts), y.label, style.series_line(0)),
        {"x": (0, 1), "y": baseline, "mode": "lines", "line": style.GUIDE, "name": "Chance level"},
        *chosen(stops, threshold, x.key, y.key),
    ]
    return style.figure(
        traces,
        title=title,
        showlegend=False,
        xaxis=style.share_axis(x.label),
        yaxis=style.share_axis(y.label),
    )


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
