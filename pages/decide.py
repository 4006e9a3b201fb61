"""Decide: state a goal, and get a threshold with an honest account of how it will do."""

import streamlit as st

from thresholdlab.charts.assumptions import sensitivity
from thresholdlab.core.curve.wording import in_prose
from thresholdlab.core.selection.sensitivity import cost_sensitivity, prevalence_sensitivity
from thresholdlab.decision.record import Record
from thresholdlab.report import summary
from thresholdlab.ui.board import View, board
from thresholdlab.ui.goal import goal_controls
from thresholdlab.ui.memory import in_background
from thresholdlab.ui.records import answer_record, current_record, is_at_answer
from thresholdlab.ui.rows import cell_rows
from thresholdlab.ui.visitor import visitor
from thresholdlab.ui.widgets import chart, details, notice, plainly, results_table, say


@st.fragment
@plainly
def decide() -> None:
    choice = visitor().choice
    if choice.origin == "start":
        choice.follow_plan()
    left, right = st.columns([3, 7], gap="medium")
    with left, st.container(gap="xsmall", key="goal"):
        goal_controls(visitor())
    with right:
        with st.container(border=True, gap="xsmall", key="answer"):
            record = answer()
        live_board()
        cell_rows(visitor(), has_zones=choice.plan.has_zones)
        if (panel := details("If I am wrong about costs or prevalence")).open:
            with panel:
                if_wrong()
        if record and (panel := details("All metrics, and the method")).open:
            with panel:
                results_table(summary.results(record, everything=True))
                say(summary.methods(record))


def answer() -> Record | None:
    choice = visitor().choice
    if problem := choice.answer(visitor().curve).problem:
        say("This goal is out of reach", "lead")
        notice(problem, "warning")
        return None
    heading, body = (
        st.container(horizontal=True, vertical_alignment="center"),
        st.container(gap="xsmall"),
    )
    record = answer_record(visitor())
    rows = summary.results(record)
    with heading:
        say(str(record.rule), "lead")
        if not is_at_answer(visitor()):
            st.button("Move the bar there", on_click=choice.follow_plan, size="small")
            moved = summary.results(current_record(visitor()))
            yours = [
                "At your bar, which is exported",
                *(f"{row[1]} ({row[2]})" for row in moved[1:]),
            ]
            rows = [[*row, cell] for row, cell in zip(rows, yours, strict=True)]
    with body:
        say(summary.reason(record))
        results_table(rows)
        say(" ".join(summary.remarks(record)), "small")
    return record


def live_board() -> None:
    choice = visitor().choice
    plan = choice.plan
    tiles = (
        choice.goal,
        *(each.metric.key for each in plan.goal.constraints),
        "precision",
        "recall",
        "fpr",
    )
    view = View(
        panels=() if plan.has_zones else ("goal",),
        tiles=tuple(dict.fromkeys(tiles)),
        scale=st.session_state.get("scale") or "auto",
        has_goal_controls=False,
        has_zones=plan.has_zones,
        lists_rows=True,
    )
    board(visitor().curve, choice, view, key="decide")


def if_wrong() -> None:
    curve, plan = visitor().curve, visitor().choice.plan
    threshold = visitor().choice.point(curve).threshold
    tables = in_background(
        "sensitivity",
        (curve, plan, threshold),
        lambda _progress: (
            cost_sensitivity(curve, threshold, require=plan.require),
            prevalence_sensitivity(curve, threshold, plan.optimize, require=plan.require),
        ),
        label="Choosing again under other assumptions",
    )
    if tables is None:
        return
    costs, prevalences = tables
    say(
        "The gap between the lines is what you lose by keeping this threshold, in cost on the left "
        f"and in {in_prose(plan.goal.metric)} on the right."
        + " They take the flag threshold alone, with no reviews."
        * plan.has_zones
    )
    left, right = st.columns(2)
    with left:
        chart(sensitivity(costs), key="cost-sensitivity", table=lambda: costs)
    with right:
        chart(
            sensitivity(prevalences, plan.optimize),
            key="prevalence-sensitivity",
            table=lambda: prevalences,
        )


decide()
