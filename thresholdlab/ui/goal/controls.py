"""All the controls of one curve's goal, in their order on the page."""

from __future__ import annotations

import streamlit as st

from thresholdlab.ui.goal.abstaining import abstaining_controls
from thresholdlab.ui.goal.constraints import constraint_controls
from thresholdlab.ui.goal.method import method_controls, picks
from thresholdlab.ui.goal.objective import cost_panel, metric_controls
from thresholdlab.ui.goal.zones import zone_controls
from thresholdlab.ui.widgets import bound
from thresholdlab.ui.workspace import Workspace

_ONE, _TWO = "One threshold", "Two thresholds"


def goal_controls(space: Workspace) -> None:
    if space.curve.abstains:
        abstaining_controls(space)
        return
    choice = space.choice
    bound(
        st.segmented_control,
        "Thresholds",
        _TWO if choice.plan.has_zones else _ONE,
        lambda kind: choice.switch_to("one") if kind == _ONE else choice.switch_to_two(),
        key="zones",
        options=(_ONE, _TWO),
        required=True,
        label_visibility="collapsed",
        width="stretch",
    )
    if choice.plan.has_zones:
        zone_controls(space)
        return
    metric_controls(choice)
    cost_panel(choice, space.priced, space.scores.roles.amount or "amount")
    constraint_controls(choice)
    method_controls(choice, *picks(space))
