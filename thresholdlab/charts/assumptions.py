"""How much a threshold loses when an assumption is wrong."""

from __future__ import annotations

from typing import TYPE_CHECKING

import plotly.graph_objects as go

from thresholdlab.charts import style
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.wording import in_prose

if TYPE_CHECKING:
    import pandas as pd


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
