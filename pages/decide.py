"""Decide: state a goal, and get a threshold with an honest account of how it will do."""

import streamlit as st

from thresholdlab.board.panels import View
from thresholdlab.charts.compare import sensitivity
from thresholdlab.charts.tradeoffs import PR_MEANING, ROC_MEANING
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.selection.parts import unmet
from thresholdlab.core.selection.sensitivity import cost_sensitivity, prevalence_sensitivity
from thresholdlab.core.text import CLINICAL_KEYS, in_terms, is_clinical
from thresholdlab.decision.record import Record
from thresholdlab.decision.results import guarantee_offer
from thresholdlab.report import summary
from thresholdlab.report.methods import methods
from thresholdlab.ui.goal import goal_controls, segment_control
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.mount import live_board, setting_control
from thresholdlab.ui.records import (
    answer_record,
    current_record,
    goal_problem,
    is_at_answer,
    record_remarks,
)
from thresholdlab.ui.widgets import chart, details, notice, plainly, remarks, results_table, say
from thresholdlab.ui.workspace import workspace
from thresholdlab.ui.workspace.state import Workspace

EXPORTED = {
    "default": "0.5 for all is in use, and is what Export gives.",
    "shared": "The one shared threshold is in use, and is what Export gives.",
    "each": "The table has the thresholds that meet this goal best.",
    "hand": "You have moved thresholds by hand. Export gives yours, and says so.",
}
NEAREST = {
    False: "The table has the shared threshold that misses fewest constraints.",
    True: "The table has the best thresholds for these rows, with no guarantee.",
}
"""What stands in for a goal that is out of reach, by whether it has review zones."""


@st.fragment
@plainly
def decide() -> None:
    space = workspace()
    left, right = st.columns([3, 7], gap="medium")
    with left, st.container(gap="xsmall", key="goal"):
        goal_controls(space)
        segment_control(space)
    with right:
        with st.container(border=True, gap="xsmall", key="answer"):
            record = answer(space)
        goal_board(space)
        curves = space.solver.curves
        has_roc = not curves.noun and "roc" in curves.first.words.charts
        if has_roc and (panel := details("If I am wrong about costs or prevalence")).open:
            with panel:
                if_wrong()
        if record and (panel := details("All metrics, and the method")).open:
            with panel:
                results_table(summary.results(record, everything=True))
                if record.parts:
                    results_table(summary.part_table(record))
                say(methods(record))
                remarks([in_terms(ROC_MEANING), in_terms(PR_MEANING)] * has_roc)


def answer(space: Workspace) -> Record | None:
    if problem := space.answer.problem:
        say("This goal is out of reach", "lead")
        notice(problem, "warning")
        return None
    heading, body = (
        st.container(horizontal=True, vertical_alignment="center"),
        st.container(gap="xsmall"),
    )
    record = answer_record(space)
    with heading:
        say(str(record.rule), "lead")
        if not is_at_answer(space):
            label = f"Move the bar{'s' * record.is_plural} there"
            st.button(label, on_click=space.follow_plan, size="small")
    with body:
        say(summary.reason(record))
        in_use = None if is_at_answer(space) else current_record(space)
        results_table(summary.beside(record, in_use, is_met=not unmet(space.points, record.plan)))
        if verdict := summary.verdict(record):
            notice(verdict, "info" if record.winner == "each" else "warning")
        if (
            in_use and record.parts
        ):  # The table has several rules, so say whose small print this is.
            record_remarks(in_use, lead="What follows is about the thresholds in use.")
        else:
            record_remarks(record, besides=verdict)
        offer_guarantee(space)
    return record


def offer_guarantee(space: Workspace) -> None:
    """One click from a constraint that may not hold on new rows to a threshold where it does."""
    found = space.answer
    offer = remember(
        "guarantee offer", found, lambda: found.points and guarantee_offer(found.points, found.plan)
    )
    if offer and offer.thresholds:
        changes = {"method": offer.plan.method, "confidence": offer.plan.confidence}
        label = f"Use the guaranteed {'thresholds' if found.plan.has_zones else 'threshold'}"
        st.button(label, on_click=space.follow_plan, kwargs=changes, size="small")


def goal_board(space: Workspace) -> None:
    choice = space.choice
    if space.solver.curves.noun:
        with st.container(horizontal=True, vertical_alignment="center"):
            setting_control(space)
            placing = space.solver.placed_by(choice)
            if not goal_problem(space) or placing in ("hand", "default"):
                say(EXPORTED[placing], "small")
            elif space.answer.points:
                say(NEAREST[choice.plan.has_zones], "small")
    bounded = [each.metric.key for each in choice.plan.goal.constraints]
    usual = CLINICAL_KEYS[:4] if is_clinical() else ("precision", "recall", "fpr")
    view = View(
        panels=() if choice.plan.has_zones else ("goal",),
        tiles=tuple(dict.fromkeys([choice.goal, *bounded, *usual])),
        has_goal_controls=False,
    )
    live_board(space, view, key="decide", widths=(5, 4))


def if_wrong() -> None:
    curve, plan = workspace().curve, workspace().plan
    bars = workspace().bars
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
