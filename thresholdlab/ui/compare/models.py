"""Which model is best, whether that is more than noise, and their curves together."""

from __future__ import annotations

from functools import partial

import streamlit as st

from thresholdlab.charts.compare import TRADE_OFFS, overlay, overlay_metric, overlay_table
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.core.curve.metrics import STANDARD_KEYS, metric
from thresholdlab.core.evaluation.models import ModelComparison, PairedComparison
from thresholdlab.decision.compare import Lineup
from thresholdlab.report.comparison.models import models_section
from thresholdlab.ui.compare.controls import menu, ranked, settings, show
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.widgets import bound, chart, details, download_csv, offer_sample, say

_MANY_ROWS = 2_000_000


def models_tab(lineup: Lineup) -> None:
    if len(lineup.curves) < 2:
        reason = "Comparing models takes two or more score columns for the same rows."
        offer_sample(f"{reason} Pick another under “Models”, or use “Add a model”.", "First names")
        return
    found = ranked(lineup)
    a, b = _pair(found)
    with st.container():
        pair = _paired(lineup, found, a, b)
        show(models_section(found, pair) if pair else models_section(found))
    _charts(lineup, found)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _partial_limit(found.max_fpr)
        download_csv("The table of models", "models.csv", found.table, type="tertiary")


def _paired(lineup: Lineup, found: ModelComparison, a: str, b: str) -> PairedComparison | None:
    """Pairing takes most of the time, so with many rows the page is drawn without waiting."""
    key = lineup, a, b
    if len(lineup.scores) < _MANY_ROWS:
        return remember("pair", key, lambda: found.duel(a, b))
    label = "Testing whether the gap is more than noise"
    return in_background("slow pair", key, lambda _: found.duel(a, b), label=label, is_slow=True)


def _pair(found: ModelComparison) -> tuple[str, str]:
    names = list(found.standings)
    if len(names) == 2:
        return names[0], names[1]
    with st.container(horizontal=True):
        a = menu("Test", names, names[0])
        others = [name for name in names if name != a]
        return a, menu("Against", others, others[0])


def _partial_limit(limit: float) -> None:
    bound(
        st.number_input,
        "Partial AUC up to FPR, %",
        round(100 * limit, 10),
        lambda percent: settings().update(max_fpr=percent / 100),
        key="max-fpr",
        min_value=0.001,
        max_value=100.0,
        step=1.0,
        format="%g",
        width=190,
        help="The area under the ROC curve's start. Standardised, random is 0.5 and perfect 1.",
    )


def _charts(lineup: Lineup, found: ModelComparison) -> None:
    stops: dict[str, Stops] = remember(
        "model stops", lineup, lambda: {n: stops_of(c, "linear") for n, c in lineup.curves.items()}
    )
    marks = {name: each.point.threshold for name, each in found.standings.items() if each.point}

    def draw_row(kinds: tuple[str, str], key: str, name: str) -> None:
        """Two trade-offs, and a metric against the threshold."""
        *places, last = st.columns(3)
        for place, kind in zip(places, kinds, strict=True):
            with place:
                points = partial(overlay_table, stops, *TRADE_OFFS[kind][1:])
                chart(overlay(stops, kind, marks), key=f"models-{kind}", table=points)
        with last:
            points = partial(overlay_table, stops, key)
            chart(overlay_metric(stops, key, marks), key=name, table=points)

    draw_row(("roc", "precision_recall"), lineup.plan.optimize, "models-goal")
    say("Markers show each model's own best threshold.", "small")
    if (panel := details("Gain, lift and other metrics")).open:
        with panel:
            key = menu("Metric", STANDARD_KEYS, "recall", format_func=lambda k: metric(k).label)
            draw_row(("gain", "lift"), key, "models-metric")
