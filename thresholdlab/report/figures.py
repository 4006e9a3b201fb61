"""The charts of a decision, each with the table behind it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from thresholdlab.charts import curves, precision_recall, roc
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.charts.tradeoffs import confidences, risk_coverage, roc_figure
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.multiclass.abstaining import ACCURACY, COVERAGE, RISK
from thresholdlab.core.uncertainty.delong import roc_band
from thresholdlab.decision.record import Record
from thresholdlab.io.scores import Scores
from thresholdlab.report.parts import cohort_name


@dataclass(frozen=True)
class Exhibit:
    name: str
    figure: go.Figure
    table: Callable[[], Any]


def exhibits(record: Record, curve: Curve) -> list[Exhibit]:
    """The curve must have had the record's plan applied."""
    stops, plan, bars = stops_of(curve), record.plan, record.rule.thresholds
    if curve.abstains:
        return _of_abstaining(stops, bars.flag)
    goal = plan.goal
    if bars.review is not None:
        keys = ["recall", "specificity"]
        by_threshold = curves.metrics(stops, bars, keys)
    else:
        keys = [goal.metric.key, *(each.metric.key for each in goal.constraints)]
        by_threshold = curves.goal(stops, bars, plan.optimize, require=plan.require)
    return [
        Exhibit("scores", curves.distribution(stops, bars), lambda: _histogram(stops)),
        Exhibit("metrics", by_threshold, lambda: stops.table(*keys)),
        Exhibit("roc", roc(stops, bars), lambda: stops.table("fpr", "recall")),
        Exhibit(
            "precision-recall",
            precision_recall(stops, bars),
            lambda: stops.table("recall", "precision"),
        ),
    ]


def _of_abstaining(stops: Stops, threshold: float) -> list[Exhibit]:
    keys = ACCURACY, COVERAGE
    return [
        Exhibit(
            "risk-coverage", risk_coverage(stops, threshold), lambda: stops.table(COVERAGE, RISK)
        ),
        Exhibit("scores", confidences(stops, threshold), lambda: _histogram(stops)),
        Exhibit("metrics", curves.metrics(stops, threshold, keys), lambda: stops.table(*keys)),
    ]


def paper_exhibit(record: Record, scores: Scores) -> Exhibit:
    """The square ROC figure of the rows that the record counts, and of any held out."""
    cohorts = filter(None, (scores, scores.held_out))
    named = {cohort_name(each.name, each.part_name): each.curve for each in cohorts}

    def table() -> pd.DataFrame:
        bands = (pd.DataFrame({"rows": name, **vars(roc_band(c))}) for name, c in named.items())
        return pd.concat(bands, ignore_index=True)

    figure = roc_figure(named if len(named) > 1 else scores.curve, record.rule.thresholds)
    return Exhibit("roc", figure, table)


def _histogram(stops: Stops) -> pd.DataFrame:
    edges, (positives, negatives) = curves.histogram(stops)
    return pd.DataFrame(
        {
            "from": edges[:-1],
            "to": edges[1:],
            "share_of_positives": positives,
            "share_of_negatives": negatives,
        }
    )
