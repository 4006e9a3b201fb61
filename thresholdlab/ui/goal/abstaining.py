"""The goal's controls for a model that may abstain."""

from __future__ import annotations

import streamlit as st

from thresholdlab.core.multiclass.abstaining import (
    ACCURACY,
    REVIEW_RATE,
    abstaining_plan,
    first_plan,
)
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.ui.goal.method import guarantee_toggle
from thresholdlab.ui.widgets import bound, percent_of, say, share_of
from thresholdlab.ui.workspace import Workspace

_AIMS = {ACCURACY: "Reach an accuracy", REVIEW_RATE: "Limit the reviews"}
_FIELDS = {ACCURACY: "Accuracy of those answered, at least, %", REVIEW_RATE: "Reviewed, at most, %"}
_SIGNS = {ACCURACY: ">=", REVIEW_RATE: "<="}


def abstaining_controls(space: Workspace) -> None:
    choice, plan = space.choice, space.choice.plan
    wanted = plan.goal.constraints[0] if len(plan.require) == 1 else None
    aim = wanted.metric.key if wanted and wanted.metric.key in _AIMS else None

    def require(text: str, confidence: float | None = None) -> None:
        goal = abstaining_plan({"require": [text], "confidence": confidence})
        choice.follow_plan(
            optimize=goal.optimize, require=goal.require, confidence=confidence, method="exact"
        )

    def switch(new: str) -> None:
        first = {
            ACCURACY: first_plan(space.curve.at(None)).require[0],
            REVIEW_RATE: f"{REVIEW_RATE}<=0.2",
        }
        kept = space.keep("abstaining goals", dict)
        kept[aim] = str(wanted), plan.confidence
        require(*kept.get(new, (first[new], None)))

    bound(st.radio, "Goal", aim, switch, key="aim", options=_AIMS, format_func=_AIMS.__getitem__)
    if not (wanted and aim):
        say(f"The goal now is the {plan.describe()}.", "small")
        return
    bound(
        st.number_input,
        _FIELDS[aim],
        percent_of(wanted.bound),
        lambda percent: require(
            str(Constraint(wanted.metric, _SIGNS[aim], share_of(percent))), plan.confidence
        ),
        key=f"bound-{aim}",
        step=1.0,
        format="%g",
    )
    if aim == REVIEW_RATE:
        say("The answers are then as accurate as they can be.", "small")
        return
    say("As many cases as possible are then answered.", "small")
    guarantee_toggle(choice, "Guarantee it on new rows", key="guarantee-accuracy")
