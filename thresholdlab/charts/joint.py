"""Charts of a threshold for each label or segment."""

from __future__ import annotations

from typing import Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.core.joint.curves import Points
from thresholdlab.core.terms import in_terms

_MOST_NAMED = 15


def operating_points(own: Points, shared: Points) -> go.Figure:
    """Each curve's precision and recall at its own threshold, joined to those at the shared one."""
    names = [style.plain(name) for name in own.curves]

    def markers(points: Points, title: str, **marker: Any) -> dict[str, Any]:
        return {
            "type": "scatter",
            "mode": "markers",
            "name": title,
            "x": points.counts["recall"].tolist(),
            "y": points.counts["precision"].tolist(),
            "text": names,
            "marker": {"size": 9, **marker},
            "hovertemplate": in_terms(
                "%{text}<br>recall %{x:.1%}, precision %{y:.1%}<extra></extra>"
            ),
        }

    def joined(key: str) -> list[float]:
        breaks = np.full(len(names), np.nan)
        return np.column_stack([shared.counts[key], own.counts[key], breaks]).ravel().tolist()

    moves = {"type": "scatter", "mode": "lines", "x": joined("recall"), "y": joined("precision")}
    mine = markers(own, "Its own threshold", color=style.ACCENT)
    if len(names) <= _MOST_NAMED:
        mine |= {"mode": "markers+text", "textposition": "top center", "cliponaxis": False}
    return style.figure(
        [
            moves | {"line": style.GUIDE, "showlegend": False, "hoverinfo": "skip"},
            markers(shared, "The shared threshold", color=style.NEUTRAL, symbol="circle-open"),
            mine,
        ],
        title=in_terms("Precision and recall of each ") + own.curves.noun,
        height=460,
        xaxis=style.share_axis(in_terms("Recall")),
        yaxis=style.share_axis(in_terms("Precision")),
    )
