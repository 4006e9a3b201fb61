"""Decide: state a goal, and get a threshold with an honest account of how it will do."""

import streamlit as st

from thresholdlab.board.panels import View
from thresholdlab.charts.compare import sensitivity
from thresholdlab.charts.tradeoffs import PR_MEANING, ROC_MEANING
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.selection.sensitivity import cost_sensitivity, prevalence_sensitivity
from thresholdlab.core.text import CLINICAL_KEYS, in_terms, is_clinical
from thresholdlab.decision.luck import guarantee_offer
from thresholdlab.decision.record import Record
from thresholdlab.report import summary
from thresholdlab.ui.goal import goal_controls
from thresholdlab.ui.joint.decide import decide_jointly
from thresholdlab.ui.joint.goal import segment_control
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.mount import board
from thresholdlab.ui.records import answer_record, current_record, is_at_answer, record_remarks
from thresholdlab.ui.rows import cell_rows
from thresholdlab.ui.widgets import chart, details, notice, plainly, remarks, results_table, say
from thresholdlab.ui.workspace import workspace


@st.fragment
@plainly
def decide() -> None:
    if joint := workspace().joint:
        decide_jointly(workspace(), joint)
        return
    choice = workspace().choice
    if choice.origin == "start":
        choice.follow_plan()
    left, right = st.columns([3, 7], gap="medium")
    with left, st.container(gap="xsmall", key="goal"):
        goal_controls(workspace())
        segment_control(workspace())
    with right:
        with st.container(border=True, gap="xsmall", key="answer"):
            record = answer()
        live_board()
        flags = not workspace().curve.abstains
        if flags and (panel := details("If I am wrong about costs or prevalence")).open:
            with panel:
                if_wrong()
        if record and (panel := details("All metrics, and the method")).open:
            with panel:
                results_table(summary.results(record, everything=True))
                say(summary.methods(record))
                remarks([in_terms(ROC_MEANING), in_terms(PR_MEANING)] * flags)


def answer() -> Record | None:
    choice = workspace().choice
    if problem := choice.answer(workspace().curve).problem:
        say("This goal is out of reach", "lead")
        notice(problem, "warning")
        return None
    heading, body = (
        st.container(horizontal=True, vertical_alignment="center"),
        st.container(gap="xsmall"),
    )
    record = answer_record(workspace())
    rows = summary.results(record)
    with heading:
        say(str(record.rule), "lead")
        if not is_at_answer(workspace()):
            st.button("Move the bar there", on_click=choice.follow_plan, size="small")
            moved = summary.results(current_record(workspace()))
            part = f", on {record.data.part}" if record.data.part else ""
            yours = [
                f"At your bar, which is exported{part}",
                *(f"{row[1]} ({row[2]})" for row in moved[1:]),
            ]
            rows = [[*row, cell] for row, cell in zip(rows, yours, strict=True)]
    with body:
        say(summary.reason(record))
        results_table(rows)
        record_remarks(record)
        offer_guarantee()
    return record


def offer_guarantee() -> None:
    """One click from a constraint that may not hold on new rows to a threshold where it does."""
    choice, curve = workspace().choice, workspace().curve
    found = choice.answer(curve)
    offer = remember(
        "guarantee offer",
        found,
        lambda: found.points and guarantee_offer(curve, found.plan, found.points),
    )
    if offer and offer.thresholds:
        changes = {"method": offer.plan.method, "confidence": offer.plan.confidence}
        label = f"Use the guaranteed {'thresholds' if found.plan.has_zones else 'threshold'}"
        st.button(label, on_click=choice.follow_plan, kwargs=changes, size="small")


def live_board() -> None:
    curve, choice = workspace().curve, workspace().choice
    bars = choice.thresholds(curve)
    bounded = [each.metric.key for each in choice.plan.goal.constraints]
    usual = CLINICAL_KEYS[:4] if is_clinical() else ("precision", "recall", "fpr")
    view = View(
        panels=("goal",) if bars.review is None else (),
        tiles=tuple(dict.fromkeys([choice.goal, *bounded, *usual])),
        scale=workspace().scale_for(curve),
        has_goal_controls=False,
        lists_rows=True,
    )
    board(curve, choice, bars, view, key="decide")
    cell_rows(workspace(), bars)


def if_wrong() -> None:
    curve, plan = workspace().curve, workspace().choice.plan
    bars = workspace().choice.thresholds(curve)
    tables = in_background(
        "sensitivity",
        (curve, plan, bars.flag),
        lambda _progress: (
            cost_sensitivity(curve, bars.flag, require=plan.require),
            prevalence_sensitivity(curve, bars.flag, plan.optimize, require=plan.require),
        ),
        label="Choosing again under other assumptions",
    )
    if tables is None:
        return
    costs, prevalences = tables
    say(
        "The gap between the lines is what you lose by keeping this threshold, in cost on the left "
        f"and in {in_prose(plan.goal.metric)} on the right."
        + ("" if bars.review is None else " They take the flag threshold alone, with no reviews.")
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
