"""The reliability diagram and the decision curve."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.core.calibration.reliability import Calibration

if TYPE_CHECKING:
    import pandas as pd


def reliability(results: Calibration | Mapping[str, Calibration]) -> go.Figure:
    """The observed share of positives against the predicted, bin by bin, with 95% intervals.

    Parameters
    ----------
    results : Calibration, or dict of str to Calibration
        From `calibration`: one, or several by name.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import thresholdlab as tl
    >>> reliability(tl.calibration(tl.sweep([0, 1], [0.25, 0.75]))).data[0].x.tolist()
    [0.25, 0.75]
    """
    named = {"Scores": results} if isinstance(results, Calibration) else results
    traces = [_bins(index, name, found) for index, (name, found) in enumerate(named.items())]
    # Scores for a rare class may all be small.
    top = max(max(trace["x"].max(), trace["y"].max()) for trace in traces)
    top = 1.0 if not 0 < top < 0.4 else 1.25 * top
    ends = {"range": (-0.03 * top, 1.03 * top), "tickformat": ".3~%"}
    perfect = {"x": (0, 1), "y": (0, 1), "mode": "lines", "line": style.GUIDE, "name": "Perfect"}
    return style.figure(
        [*traces, perfect],
        title="Reliability diagram",
        height=430,
        showlegend=True,
        xaxis=style.axis("Predicted probability", **ends),
        yaxis=style.axis("Observed share of positives", **ends),
    )


def _bins(index: int, name: str, found: Calibration) -> dict[str, Any]:
    rows = [(b.predicted, b.observed, b.interval.low, b.interval.high, b.cases) for b in found.bins]
    predicted, observed, low, high, cases = np.transpose(rows)
    line = style.series_line(index)
    bars = {"color": style.translucent(line["color"], 0.55), "width": 0, "thickness": 1.5}
    return {
        "x": predicted,
        "y": observed,
        "name": style.plain(name),
        "mode": "lines+markers",
        "line": line,
        "marker": {"size": 6 + 10 * (cases / cases.max()) ** 0.5, "opacity": 1, "line_width": 0},
        "error_y": bars | {"array": high - observed, "arrayminus": observed - low},
        "customdata": cases,
        "hovertemplate": "%{customdata:,} cases: %{x:.3~%} predicted, %{y:.3~%} observed",
    }


def decision_curve(
    results: pd.DataFrame | Mapping[str, pd.DataFrame],
    threshold: float | None = None,
    *,
    verb: str = "Treat",
) -> go.Figure:
    """Net benefit against the threshold probability, beside treating all and treating none.

    Parameters
    ----------
    results : pandas.DataFrame, or dict of str to pandas.DataFrame
        From `net_benefit`: one table, or several by name with the same thresholds.
    threshold : float, optional
        A probability to mark.
    verb : str, default "Treat"
        What is done to a case, for the legend.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import thresholdlab as tl
    >>> figure = decision_curve(tl.net_benefit(tl.sweep([0, 1], [0.25, 0.75])))
    >>> [line.name for line in figure.data]
    ['Scores', 'Treat all', 'Treat none']
    """
    named = results if isinstance(results, Mapping) else {"Scores": results}
    first = next(iter(named.values()))
    lines = [
        (style.plain(name), table["net_benefit"], style.series_line(index))
        for index, (name, table) in enumerate(named.items())
    ]
    lines += [
        (f"{verb} all", first["treat_all"], {"color": style.NEUTRAL, "dash": "dash", "width": 1.5}),
        (f"{verb} none", first["treat_none"], {"color": style.NEUTRAL, "width": 1.5}),
    ]
    x, top = first["threshold"].to_numpy(), max(values.max() for _, values, _ in lines) or 0.01
    marks = [threshold] if threshold is not None and x.min() <= threshold <= x.max() else []
    return style.figure(
        [
            {"x": x, "y": values.to_numpy(), "name": name, "mode": "lines", "line": line}
            for name, values, line in lines
        ],
        title="Decision curve",
        height=400,
        showlegend=True,
        hovermode="x unified",
        xaxis=style.axis("Threshold probability", tickformat=".3~%"),
        yaxis=style.axis(
            "Net benefit per case", range=(-0.25 * top, 1.08 * top), hoverformat=".4f"
        ),
        shapes=[style.upright(at, style.GUIDE) for at in marks],
    )
