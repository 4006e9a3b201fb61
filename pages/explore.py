"""Explore: drag the threshold and watch every trade-off follow."""

import math

import streamlit as st

from thresholdlab.board.choice import F_BETA, GOALS, goal_labels
from thresholdlab.board.content import is_repeat, is_rescaled
from thresholdlab.board.panels import View, usual_lines, usual_tiles
from thresholdlab.charts.stops import scales_for
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, GOAL_KEYS, Point, metric
from thresholdlab.core.curve.vocabulary import setting, why_undefined
from thresholdlab.core.multiclass import abstaining
from thresholdlab.core.numbers import number, span
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.uncertainty.intervals import intervals
from thresholdlab.ui.joint.board import explore_jointly
from thresholdlab.ui.mount import board
from thresholdlab.ui.rows import cell_rows
from thresholdlab.ui.widgets import bound, details, notice, plainly, say, table
from thresholdlab.ui.workspace import workspace


@st.fragment
@plainly
def explore() -> None:
    place = st.container()
    if joint := workspace().joint:
        with place:
            curve, point = explore_jointly(workspace(), joint)
        chart_options(curve)
    else:
        curve = workspace().curve
        lines, scale = chart_options(curve)
        with place:
            point = one_threshold(curve, lines, scale)
    if (panel := details("All metrics, with formulas and intervals")).open:
        with panel:
            all_metrics(curve, point)


def one_threshold(curve: Curve, lines: tuple[str, ...], scale: str) -> Point:
    choice = workspace().choice
    view = View(
        lines=lines,
        tiles=tuple(dict.fromkeys([*usual_tiles(), choice.goal])),
        scale=scale,
        lists_rows=True,
    )
    thresholds = choice.thresholds(curve)
    bar = PerThreshold(thresholds.flag)
    board(curve, choice, bar, view, key="explore")
    cell_rows(workspace(), bar)
    if thresholds.review is not None:
        notice("Decide has two thresholds. This bar is the one to flag from.")
    return curve.at(bar.flag)


def chart_options(curve: Curve) -> tuple[tuple[str, ...], str]:
    kept = workspace().preferences
    lines, scale = kept.get("lines", usual_lines()), workspace().scale_for(curve)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not curve.abstains:
            bound(
                st.multiselect,
                "Metrics to plot",
                list(lines),
                lambda chosen: kept.update(lines=tuple(chosen)),
                key="lines",
                options=GOALS,
                format_func=goal_labels().__getitem__,
            )
        bound(
            st.segmented_control,
            "Score axis",
            scale,
            lambda chosen: kept.update(scale=chosen),
            key="scale",
            options=scales_for(curve),
            required=True,
            format_func=str.capitalize,
            help="Logit and quantile axes spread out scores that are piled up. "
            "Only probabilities have a logit.",
        )
    return lines, scale


def all_metrics(curve: Curve, point: Point) -> None:
    names = dict.fromkeys([*GOAL_KEYS, (workspace().joint or workspace().choice).key_of(F_BETA)])
    names = dict.fromkeys(abstaining.KEYS) if curve.abstains else names
    keys = [name for name in names if not is_repeat(name, names, point)]
    ranges = intervals(curve, point.threshold, keys)
    if is_rescaled(curve):
        say(f"{setting(curve.prevalence, curve.volume)}the counts below are rescaled.", "small")
    numbers = {cell: number(getattr(point, cell)) for cell in CELLS} | {"prior": f"{point.prior:g}"}
    rows = []
    for each in map(metric, keys):
        value, interval = point[each.key], ranges[each.key]
        ends = span(interval.low, interval.high, each.style)
        remark = why_undefined(point) if math.isnan(value) else ends
        remark = abstaining.reworded(remark) if curve.abstains else remark
        formula = each.formula.format(**numbers)
        rows.append([each.label, number(value, each.style), remark, each.meaning, formula])
    table(["Metric", "Value", "95% interval", "Meaning", "Formula"], rows)


explore()
