"""Explore: drag the threshold and watch every trade-off follow."""

import math

import streamlit as st

from thresholdlab.board.choice import F_BETA, GOALS, goal_labels
from thresholdlab.board.content import is_repeat
from thresholdlab.board.panels import View, usual_lines, usual_tiles
from thresholdlab.charts.stops import scales_for
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, GOAL_KEYS, Point, metric
from thresholdlab.core.curve.vocabulary import FLAGGING, setting
from thresholdlab.core.numbers import number, span
from thresholdlab.core.uncertainty.intervals import intervals
from thresholdlab.ui.mount import live_board, setting_control
from thresholdlab.ui.records import goal_problem
from thresholdlab.ui.widgets import bound, details, notice, plainly, say, table
from thresholdlab.ui.workspace import workspace


@st.fragment
@plainly
def explore() -> None:
    space, place = workspace(), st.container(gap="xsmall")
    lines = chart_options(space.solver.curves[space.solver.picked(space.choice)])
    with place:
        if space.solver.curves.noun:
            with st.container(horizontal=True, vertical_alignment="center"):
                setting_control(space)
                say(
                    f"Best is the {space.choice.plan.describe()}. Decide changes the goal.", "small"
                )
            if problem := goal_problem(space):
                notice(problem, "warning")
        view = View(lines=lines, tiles=tuple(dict.fromkeys([*usual_tiles(), space.choice.goal])))
        curve, point = live_board(space, view, key="explore", has_both_bars=False)
        if space.choice.plan.has_zones:
            notice("Decide has two thresholds. This bar is the one to flag from.")
    if (panel := details("All metrics, with formulas and intervals")).open:
        with panel:
            all_metrics(curve, point)


def chart_options(curve: Curve) -> tuple[str, ...]:
    kept = workspace().preferences
    lines, scale = kept.get("lines", usual_lines()), workspace().scale_for(curve)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if curve.words is FLAGGING:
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
            format_func=str.capitalize,
            help="Logit and quantile axes spread out scores that are piled up. "
            "Only probabilities have a logit.",
        )
    return tuple(lines)


def all_metrics(curve: Curve, point: Point) -> None:
    names = dict.fromkeys([*GOAL_KEYS, workspace().choice.key_of(F_BETA)])
    names = names if curve.words is FLAGGING else dict.fromkeys(curve.words.keys)
    keys = [name for name in names if not is_repeat(name, names, point)]
    ranges = intervals(curve, point.threshold, keys)
    if curve.is_rescaled:
        say(f"{setting(curve.prevalence, curve.volume)}the counts below are rescaled.", "small")
    numbers = {cell: number(getattr(point, cell)) for cell in CELLS} | {"prior": f"{point.prior:g}"}
    rows = []
    for each in map(metric, keys):
        value, interval = point[each.key], ranges[each.key]
        ends = span(interval.low, interval.high, each.style)
        remark = curve.words.why_undefined(point) if math.isnan(value) else ends
        formula = each.formula.format(**numbers)
        rows.append([each.label, number(value, each.style), remark, each.meaning, formula])
    table(["Metric", "Value", "95% interval", "Meaning", "Formula"], rows)


explore()
