"""The ROC figure as journals print it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.charts.curves import Marked, marked
from thresholdlab.charts.stops import stops_of
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.numbers import number, span, threshold_text
from thresholdlab.core.terms import in_terms, is_clinical
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.roc_band import roc_band

SIDE = 460
"""Of the square, in pixels."""
_MARGIN = {"l": 64, "r": 16, "t": 16, "b": 56}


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
    for index, (name, curve) in enumerate(named.items()):
        cuts = threshold.get(name) if isinstance(threshold, Mapping) else threshold
        traces += _traces(str(name), curve, marked(cuts), index)
        if not isinstance(threshold, Mapping) and index < len(named) - 1:
            traces[-1]["mode"] = "markers"  # Shared cut-offs are named once, on the last curve.
    frame = {"showline": True, "mirror": True, "linecolor": style.NEUTRAL, "ticks": "outside"}
    frame |= {"dtick": 0.2, "range": (-0.01, 1.01), "constrain": "domain", "showgrid": False}
    return style.figure(
        traces,
        width=SIDE + _MARGIN["l"] + _MARGIN["r"],
        height=SIDE + _MARGIN["t"] + _MARGIN["b"],
        margin=_MARGIN,
        showlegend=True,
        legend={"x": 0.99, "xanchor": "right", "y": 0.01, "yanchor": "bottom", "font_size": 12},
        xaxis=style.axis("1 − specificity" if is_clinical() else "False positive rate", **frame),
        yaxis=style.axis(in_terms("Recall"), scaleanchor="x", **frame),
    )


def _traces(name: str, source: Curve, cuts: list[float], index: int) -> Iterator[dict[str, Any]]:
    stops = stops_of(source)
    curve, line = stops.curve, style.series_line(index)
    band, area = roc_band(curve), auc_interval(curve)
    yield {
        "x": np.concatenate([band.fpr, band.fpr[::-1]]).astype(np.float32),
        "y": np.concatenate([band.high, band.low[::-1]]).astype(np.float32),
        "mode": "none",
        "fill": "toself",
        "fillcolor": style.translucent(line["color"], 0.16),
        "hoverinfo": "skip",
        "showlegend": False,
        "legendgroup": str(index),
    }
    auc = f"AUC {number(curve.auc, 'score')} (95% CI {span(area.low, area.high, 'score')})"
    yield {
        "x": stops.counts["fpr"].astype(np.float32),
        "y": stops.counts["recall"].astype(np.float32),
        "mode": "lines",
        "line": line,
        "name": f"{style.plain(name)}: {auc}" if name else auc,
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
