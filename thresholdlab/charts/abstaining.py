"""What a model gains by abstaining."""

from __future__ import annotations

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import curves, style
from thresholdlab.charts.stops import Stops
from thresholdlab.charts.tradeoffs import chosen


def risk_coverage(stops: Stops, threshold: float | None = None) -> go.Figure:
    """The error rate of those answered against the share answered, beside that of answering all."""
    coverage, risk = stops.counts["coverage"], stops.counts["risk"]
    traces = [
        {
            "x": coverage.astype(np.float32),
            "y": risk.astype(np.float32),
            "mode": "lines",
            "name": "Risk",
            "line": style.series_line(0),
            "hovertemplate": "%{y:.1%} wrong when %{x:.1%} are answered",
        },
        {
            "x": (0, 1),
            "y": (risk[-1], risk[-1]),
            "mode": "lines",
            "name": "Answering all",
            "line": style.GUIDE,
        },
        *chosen(stops, threshold, "coverage", "risk"),
    ]
    # A few early errors make the risk soar at a tiny coverage, which would flatten the rest.
    top = 1.1 * float(risk[coverage >= 0.02].max()) or 1.0
    return style.figure(
        traces,
        title="Risk-coverage curve",
        showlegend=False,
        xaxis=style.axis("Coverage: the share answered", range=(-0.02, 1.02), tickformat=".0%"),
        yaxis=style.axis("Risk: answers wrong", range=(-0.03 * top, top), tickformat=".1~%"),
    )


def confidences(stops: Stops, threshold: float | None = None) -> go.Figure:
    return curves.distribution(stops, threshold).update_layout(
        title_text="Confidence of predictions", xaxis_title_text="Confidence"
    )
