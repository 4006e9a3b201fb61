"""The table of labels or segments, beside the board of the one that is picked."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from thresholdlab.board.choice import Choice
from thresholdlab.board.joint.choice import JointChoice
from thresholdlab.board.joint.parts import PartsTable
from thresholdlab.board.messages import Board
from thresholdlab.board.panels import View, usual_lines
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Point
from thresholdlab.core.joint.curves import Curves
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.text import quoted
from thresholdlab.ui.joint.state import are_probabilities, curves_of, settle
from thresholdlab.ui.memory import remember
from thresholdlab.ui.mount import component, show
from thresholdlab.ui.rows import cell_rows
from thresholdlab.ui.widgets import bound, notice, say
from thresholdlab.ui.wording import for_page
from thresholdlab.ui.workspace import Workspace

_KEY = "joint"
"""`mount.js` gives the board of this key its table."""
_LONGEST_NAME = 24
_SETTINGS = {"default": "0.5 for all", "shared": "Best shared", "each": "Best for each"}


def setting_control(space: Workspace, joint: JointChoice) -> None:
    """A switch among the ways of placing every threshold at once, and back to the visitor's own."""
    names = dict(_SETTINGS) | ({"hand": "Your own"} if joint.by_hand else {})
    if not are_probabilities(curves_of(space, joint)) and joint.setting != "default":
        del names["default"]
    bound(
        st.segmented_control,
        "Thresholds in use",
        joint.setting,
        joint.switch_to,
        key="joint-setting",
        options=list(names),
        format_func=lambda name: names.get(name, ""),
        required=True,
        label_visibility="collapsed",
    )


def explore_jointly(space: Workspace, joint: JointChoice) -> tuple[Curve, Point]:
    """Explore's board. Returns the picked curve, and what its threshold does."""
    with st.container(gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            switch, about = st.container(width="content"), st.container()
        with about:
            if settle(space, joint):
                say(f"Best is the {joint.plan.describe()}. Decide changes the goal.", "small")
        with switch:
            setting_control(space, joint)
        if joint.problem:
            notice(joint.problem, "warning")
    table_and_board(space, joint, panels=("metrics", "precision_recall"))
    curves = curves_of(space, joint)
    name = joint.picked_among(curves)
    return curves[name], curves[name].at(joint.placed.of(name))


def table_and_board(
    space: Workspace, joint: JointChoice, *, panels: Sequence[str], widths: Sequence[int] = (9, 11)
) -> None:
    curves = curves_of(space, joint)
    picked = joint.picked_among(curves)
    curve, table = curves[picked], _table(joint, curves, picked)
    view = View(
        panels=tuple(panels) if curve.positives.size and curve.negatives.size else (),
        lines=space.preferences.get("lines", usual_lines()),
        tiles=tuple(dict.fromkeys([joint.goal, "precision", "recall", "fpr", "flagged"])),
        scale=space.scale_for(curve),
        has_goal_controls=False,
        lists_rows=True,
        own_columns=table.columns,
        subject=quoted(picked) if len(picked) <= _LONGEST_NAME else f"this {curves.noun}",
    )
    bar = PerThreshold(joint.placed.of(picked))
    own = Choice(joint.plan.for_one(), beta=joint.beta, cell=joint.cell, notes=joint.notes)
    messages = remember("joint board", _KEY, lambda: Board(word=for_page)).messages(
        curve, own, bar, view
    )
    left, right = st.columns(widths)
    with left:
        data = {"key": _KEY, "table": table.message, "version": messages["scene"]["version"]}
        component("showParts")(data=data, key="parts")
    with right, st.container(key="joint-board"):
        show(**messages, handle=lambda change: joint.handle(change, curves), key=_KEY)
    cell_rows(space, bar, segment=(curves, picked) if joint.plan.per else None)


def _table(joint: JointChoice, curves: Curves, picked: str) -> PartsTable:
    plan, thresholds = joint.plan, {name: joint.placed.of(name) for name in curves}
    return remember(
        "parts table",
        (curves, plan, thresholds | {picked: None}),
        lambda: PartsTable(curves.at(thresholds.values(), average=plan.average), picked, plan),
    )
