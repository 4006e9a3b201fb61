"""Decide, for labels or segments."""

from __future__ import annotations

import streamlit as st

from thresholdlab.board.joint.choice import JointChoice
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.report.joint import summary
from thresholdlab.ui.joint.board import setting_control, table_and_board
from thresholdlab.ui.joint.goal import joint_goal_controls, segment_control
from thresholdlab.ui.joint.state import answer_record, settle
from thresholdlab.ui.widgets import details, notice, remarks, results_table, say
from thresholdlab.ui.workspace import Workspace

_EXPORTED = {
    "default": "0.5 for all is in use, and is what Export gives.",
    "shared": "The one shared threshold is in use, and is what Export gives.",
    "each": "The table has the thresholds that meet this goal best.",
    "hand": "You have moved thresholds by hand. Export gives yours, and says so.",
}


def decide_jointly(space: Workspace, joint: JointChoice) -> None:
    if joint.origin == "start":
        joint.follow_plan()
    left, right = st.columns([3, 7], gap="medium")
    with left, st.container(gap="xsmall", key="goal"):
        joint_goal_controls(space, joint)
        segment_control(space)
    with right:
        with st.container(border=True, gap="xsmall", key="answer"):
            settle(space, joint)
            record = _answer(space, joint)
        with st.container(horizontal=True, vertical_alignment="center"):
            setting_control(space, joint)
            unmet = "The thresholds stand as they last did."
            say(unmet if joint.problem else _EXPORTED[joint.setting], "small")
        table_and_board(space, joint, panels=(), widths=(5, 4))
    if record and (panel := details("The totals on new rows, and the method")).open:
        with panel:
            results_table(summary.totals(record))
            results_table(summary.part_table(record))
            say(summary.methods(record))


def _answer(space: Workspace, joint: JointChoice) -> JointRecord | None:
    problem: str | Exception = joint.problem
    try:
        record = None if problem else answer_record(space, joint)
    except (GoalNotMetError, InputError) as error:
        record, problem = None, error
    if problem:
        say("This goal is out of reach", "lead")
        notice(problem, "warning")
    elif record:
        verdict = summary.verdict(record)
        say(f"{record.rule}: the {record.plan.describe()}", "lead")
        say(record.sentence)
        results_table(summary.alternatives(record))
        if verdict:
            notice(verdict, "info" if record.winner == "each" else "warning")
        remarks(each for each in summary.remarks(record) if each != verdict)
    return record
