"""Pages that work with one threshold: on the picked label, or on all the segments together."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import streamlit as st

from thresholdlab.board.choice import Choice
from thresholdlab.board.joint.choice import JointChoice
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import counted, quoted
from thresholdlab.ui.joint.state import curves_of, settle
from thresholdlab.ui.widgets import bound, notice
from thresholdlab.ui.workspace import Workspace


def narrow_to_one(space: Workspace, joint: JointChoice) -> bool:
    """Say what such a page works on. Tells whether it can."""
    if not (labels := space.labels):
        notice(
            f"Decide has a threshold for each {joint.plan.per}. This page works with one threshold "
            "for all the rows, and leaves those as they are."
        )
        return True
    is_settled, name = settle(space, joint), space.picked_label
    has_both_classes = space.scores.has_both_classes
    with st.container(horizontal=True, vertical_alignment="center", key="one-label"):
        bound(
            st.selectbox,
            "Label on this page",
            name,
            lambda chosen: setattr(joint, "picked", chosen),
            key="picked-label",
            options=labels.names,
            label_visibility="collapsed",
            width=220,
        )
        if has_both_classes:
            size = counted(len(labels.names), "label")
            notice(
                f"This page works on {quoted(name)} alone, of {size}. A goal set here stays here."
            )
        else:
            notice(
                f"This page needs rows with and without {quoted(name)}. Pick another.", "warning"
            )
    _lend_choice(space, joint)
    return is_settled and has_both_classes


@dataclass(frozen=True)
class _Loan:
    """A label's threshold, as it was when it became the workspace's one threshold."""

    label: str
    threshold: float
    plan: Plan
    choice: Choice = field(compare=False)


def _lend_choice(space: Workspace, joint: JointChoice) -> None:
    """Make the workspace's one threshold that of the picked label."""
    label, last = space.picked_label, space.settings.get("loan")
    bar = PerThreshold(joint.placed.of(label))
    choice = Choice(joint.plan.for_one(), bar, beta=joint.beta, origin="hand")
    loan = _Loan(label, bar.flag, joint.plan, choice)
    if loan != last or last.choice is not space.choice:
        space.choice, space.settings["loan"] = choice, loan


def take_back(space: Workspace, joint: JointChoice) -> None:
    """If the threshold that a page was lent was moved by hand, move that label's."""
    loan, choice = space.settings.get("loan"), space.choice
    if loan is None or loan.choice is not choice or choice.origin != "hand":
        return
    if (placed := choice.placed) and placed.flag != loan.threshold:
        joint.move(loan.label, placed.flag, curves_of(space, joint))
        space.settings["loan"] = replace(loan, threshold=placed.flag)
