"""The controls in which a goal is stated for labels or segments."""

from __future__ import annotations

from dataclasses import replace

import streamlit as st

from thresholdlab.board.joint.choice import JointChoice, Placement
from thresholdlab.core.joint.choose import assumed
from thresholdlab.core.joint.curves import AVERAGES
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.scores import Scores
from thresholdlab.ui.compare.controls import free_columns
from thresholdlab.ui.goal import constraint_controls, cost_panel, method_controls, metric_controls
from thresholdlab.ui.joint.state import plain_curves
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import bound
from thresholdlab.ui.wording import CONTROLS
from thresholdlab.ui.workspace import Workspace

_FEWEST_ROWS_A_SEGMENT = 10
_ASIDE = "segments set aside"


def segment_control(space: Workspace) -> None:
    """Offer a threshold for each segment, where the data has a column of them."""
    if space.labels or space.curve.abstains:
        return
    scores, per = space.scores, space.joint and space.joint.plan.per
    columns = remember("segment columns", scores, lambda: _segment_columns(scores))
    options = list(dict.fromkeys(filter(None, [scores.roles.segment, *columns, per])))
    if options:
        bound(
            st.selectbox,
            CONTROLS["per"],
            per or "",
            lambda column: _divide_by(space, column),
            key="per",
            options=["", *options],
            format_func=lambda column: column or "No: one for all rows",
        )


def joint_goal_controls(space: Workspace, joint: JointChoice) -> None:
    curves = plain_curves(space, joint)
    bound(
        st.segmented_control,
        "Average",
        joint.plan.average,
        lambda average: joint.follow_plan(average=average),
        key="average",
        options=AVERAGES,
        format_func=str.capitalize,
        required=True,
        width="stretch",
        help=f"Macro is the mean over the {curves.noun}s, each counting the same. Micro takes "
        "their summed counts, so the large ones count for more.",
    )
    metric_controls(joint)
    amount = None if space.labels else space.scores.roles.amount or "amount"
    cost_panel(joint, lambda plan: assumed(curves, plan), amount)
    constraint_controls(joint, part=curves.noun)
    method_controls(joint)


def _segment_columns(scores: Scores) -> list[str]:
    """Those whose values each stand on several rows."""
    roles, table = scores.roles, scores.table
    most = len(table.sample) / _FEWEST_ROWS_A_SEGMENT
    taken = roles.columns() - {roles.segment}
    free = (name for name in free_columns(scores, roles.segment) if name not in taken)
    return [name for name in free if 1 < len(set(Column(table, name).cells)) <= most]


def _divide_by(space: Workspace, column: str) -> None:
    """The goal comes along. What was set for another column, or for none, is kept for a return."""
    aside, before = space.keep(_ASIDE, dict), space.joint or space.choice
    if space.joint:
        aside[space.joint.plan.per] = space.source, space.joint
    source, kept = aside.get(column, (None, None))
    if column and source is not space.source:
        average = before.plan.average or "micro"
        plan = replace(before.plan.without_zones(), per=column, average=average)
        kept = JointChoice(plan, beta=before.beta, origin="plan")
        # Where they stand if the goal is out of reach.
        kept.placed = Placement(shared=space.choice.thresholds(space.curve).flag)
        plain_curves(space, kept)  # A column that cannot be used is refused under the menu.
    space.joint = kept
