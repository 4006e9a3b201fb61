"""Explore: drag the threshold and watch every trade-off follow."""

import math

import streamlit as st

from thresholdlab.board.choice import F_BETA, GOALS
from thresholdlab.board.view import LINES, TILES, View
from thresholdlab.charts.axis import SCALES
from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, metric
from thresholdlab.core.curve.point import Point
from thresholdlab.core.curve.wording import why_undefined
from thresholdlab.core.numbers import number, span
from thresholdlab.core.selection.thresholds import PerThreshold
from thresholdlab.core.uncertainty.intervals import intervals
from thresholdlab.ui.mount import board
from thresholdlab.ui.rows import cell_rows
from thresholdlab.ui.widgets import details, notice, plainly, table
from thresholdlab.ui.workspace import workspace


@st.fragment
@plainly
def explore() -> None:
    curve, choice = workspace().curve, workspace().choice
    place = st.container()
    lines, scale = chart_options()
    view = View(
        lines=lines, tiles=tuple(dict.fromkeys([*TILES, choice.goal])), scale=scale, lists_rows=True
    )
    thresholds = choice.thresholds(curve)
    bar = PerThreshold(thresholds.flag)
    with place:
        board(curve, choice, bar, view, key="explore")
        cell_rows(workspace(), bar)
    if thresholds.review is not None:
        notice("Decide has two thresholds. This bar is the one to flag from.")
    if (panel := details("All metrics, with formulas and intervals")).open:
        with panel:
            all_metrics(curve.at(bar.flag))


def chart_options() -> tuple[tuple[str, ...], str]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        lines = st.multiselect(
            "Metrics to plot", GOALS, LINES, GOALS.__getitem__, key="lines", persist_state="session"
        )
        scale = st.segmented_control(
            "Score axis",
            SCALES,
            default="auto",
            required=True,
            format_func=str.capitalize,
            key="scale",
            persist_state="session",
            help="Logit and quantile axes spread out scores that are piled up.",
        )
    return tuple(lines), scale or "auto"


def all_metrics(point: Point) -> None:
    keys = list(dict.fromkeys([*STANDARD_KEYS, workspace().choice.key_of(F_BETA)]))
    ranges = intervals(workspace().curve, point.threshold, keys)
    numbers = {cell: number(getattr(point, cell)) for cell in CELLS} | {"prior": f"{point.prior:g}"}
    rows = []
    for each in map(metric, keys):
        value, interval = point[each.key], ranges[each.key]
        ends = span(interval.low, interval.high, each.style)
        remark = why_undefined(point) if math.isnan(value) else ends
        formula = each.formula.format(**numbers)
        rows.append([each.label, number(value, each.style), remark, each.meaning, formula])
    table(["Metric", "Value", "95% interval", "Meaning", "Formula"], rows)


explore()
