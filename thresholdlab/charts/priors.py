"""Classes before and after their priors are adjusted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.core.numbers import number

_LONGEST_TICK = 14


def paired_shares(classes: Sequence[str], series: dict[str, Floats], *, title: str) -> go.Figure:
    """Two shares for each class: the first as a hollow bar, the second as a solid one."""
    outline = {"color": style.NEUTRAL, "width": 1.5}
    markers = (
        {"color": style.translucent(style.NEUTRAL, 0.2), "line": outline},
        {"color": style.ACCENT, "line": {"width": 0}},
    )
    traces = [
        {
            "type": "bar",
            "name": name,
            "y": shares,
            "marker": marker,
            "customdata": [style.plain(label) for label in classes],
            "hovertemplate": "%{customdata}: %{y:.1%}",
        }
        for (name, shares), marker in zip(series.items(), markers, strict=True)
    ]
    return style.figure(
        traces,
        title=title,
        height=260,
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        bargap=0.25,
        bargroupgap=0.08,
        xaxis=_class_axis("", classes),
        yaxis={"tickformat": ".1~%", "rangemode": "tozero", "fixedrange": True},
    )


def confusion(classes: Sequence[str], matrix: Ints, totals: Ints, *, title: str) -> go.Figure:
    """Counts by true and predicted class, shaded by their share of the true class's `totals`."""
    shares = matrix / np.maximum(totals, 1)[:, None]
    is_right = np.eye(len(classes), dtype=bool)
    true, predicted = np.nonzero(matrix)
    names = [style.plain(label) for label in classes]
    texts = [_compact(count) for count in matrix[true, predicted].tolist()]
    counts = {
        "type": "scatter",
        "mode": "text",
        "x": predicted,
        "y": true,
        "text": texts,
        "textfont": {"size": 13 if len(classes) * max(map(len, texts), default=0) <= 32 else 10},
        "customdata": [
            [names[i], names[j], matrix[i, j], shares[i, j]]
            for i, j in zip(true, predicted, strict=True)
        ],
        "hovertemplate": "%{customdata[2]:,} of class %{customdata[0]} (%{customdata[3]:.1%}) "
        "are predicted as %{customdata[1]}<extra></extra>",
    }
    # The square root lets a small share of errors show.
    shading = [
        _shading(np.where(cells, np.sqrt(shares), np.nan), colour)
        for cells, colour in ((is_right, style.GOOD), (~is_right, style.POSITIVE))
    ]
    return style.figure(
        [*shading, counts],
        title=title,
        height=max(280, 130 + 24 * len(classes)),
        showlegend=False,
        xaxis=_class_axis("Predicted class", classes),
        yaxis=_class_axis("True class", classes) | {"range": (len(classes) - 0.5, -0.5)},
    )


def _shading(strength: Floats, colour: str) -> dict[str, Any]:
    return {
        "type": "heatmap",
        "z": strength,
        "zmin": 0,
        "zmax": 1,
        "colorscale": [
            [0, style.translucent(style.NEUTRAL, 0.07)],
            [0.01, style.translucent(colour, 0.07)],
            [1, style.translucent(colour, 0.42)],
        ],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }


def _class_axis(title: str, classes: Sequence[str]) -> dict[str, Any]:
    return style.axis(
        title,
        tickvals=list(range(len(classes))),
        ticktext=[*style.shortened(classes, _LONGEST_TICK).values()],
        range=(-0.5, len(classes) - 0.5),
        showgrid=False,
        fixedrange=True,
    )


def _compact(count: float) -> str:
    if count < 10_000:
        return number(count)
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.3g}M"
