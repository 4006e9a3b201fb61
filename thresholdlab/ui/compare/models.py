"""Which model is best, whether that is more than noise, and their curves together."""

from __future__ import annotations

from functools import partial

import streamlit as st

from thresholdlab.charts.compare import TRADE_OFFS, overlay, overlay_metric, overlay_table
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.core.comparison.models import ModelComparison, compare_models
from thresholdlab.core.curve.metrics import STANDARD_KEYS, metric
from thresholdlab.report.comparison import duel_sentences, model_table
from thresholdlab.ui.compare.lineup import Lineup, conclude, menu, settings
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import (
    bound,
    chart,
    details,
    download_csv,
    notice,
    offer_sample,
    results_table,
    say,
)


def ranked(lineup: Lineup) -> ModelComparison:
    limit = settings().get("max_fpr", 0.1)
    return remember(
        "ranked", (lineup, limit), lambda: compare_models(lineup.curves, lineup.plan, max_fpr=limit)
    )


def models_tab(lineup: Lineup) -> None:
    if len(lineup.curves) < 2:
        reason = "Comparing models takes two or more score columns for the same rows."
        offer_sample(f"{reason} If this data has another, add it under Models.", "First names")
        return
    found = ranked(lineup)
    a, b = _pair(found)
    conclude(duel_sentences(found, remember("duel", (lineup, a, b), lambda: found.duel(a, b))))
    for name, each in found.standings.items():
        if each.auc < 0.5:
            notice(f"{name} is below chance. Its scores may run the other way.", "warning")
    results_table(model_table(found))
    _charts(lineup, found)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _partial_limit(found.max_fpr)
        download_csv("The table of models", "models.csv", found.table, type="tertiary")


def _pair(found: ModelComparison) -> tuple[str, str]:
    names = list(found.standings)
    if len(names) == 2:
        return names[0], names[1]
    with st.container(horizontal=True):
        a = menu("Test", names, names[0])
        others = [name for name in names if name != a]
        return a, menu("Against", others, others[0])


def _partial_limit(limit: float) -> None:
    kept = settings()
    bound(
        st.number_input, "Partial AUC up to FPR, %", round(100 * limit, 10),
        lambda percent: kept.update(max_fpr=percent / 100), key="max-fpr", min_value=0.001,
        max_value=100.0, step=1.0, format="%g", width=190,
        help="The area under the ROC curve's start. Standardised, chance is 0.5 and perfect 1.",
    )  # fmt: skip


def _charts(lineup: Lineup, found: ModelComparison) -> None:
    stops: dict[str, Stops] = remember(
        "model stops", lineup, lambda: {n: stops_of(c, "linear") for n, c in lineup.curves.items()}
    )
    marks = {name: each.point.threshold for name, each in found.standings.items() if each.point}

    def trade_off(kind: str) -> None:
        points = partial(overlay_table, stops, *TRADE_OFFS[kind][1:])
        chart(overlay(stops, kind, marks), key=f"models-{kind}", table=points)

    def by_threshold(key: str, name: str) -> None:
        chart(overlay_metric(stops, key, marks), key=name, table=partial(overlay_table, stops, key))

    places = st.columns(3)
    with places[0]:
        trade_off("roc")
    with places[1]:
        trade_off("precision_recall")
    with places[2]:
        by_threshold(lineup.plan.optimize, "models-goal")
    say("Markers show each model's own best threshold.", "small")
    if not (panel := details("Gain, lift and other metrics")).open:
        return
    with panel:
        key = menu("Metric", STANDARD_KEYS, "recall", format_func=lambda k: metric(k).label)
        places = st.columns(3)
        with places[0]:
            trade_off("gain")
        with places[1]:
            trade_off("lift")
        with places[2]:
            by_threshold(key, "models-metric")
