"""The way of choosing: exact, stable or guaranteed."""

from __future__ import annotations

from dataclasses import replace

import streamlit as st

from thresholdlab.board.choice import Aim, Choice
from thresholdlab.core.numbers import threshold_text
from thresholdlab.ui.goal.constraints import FIRST_TRIES
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import bound, percent_of, share_of
from thresholdlab.ui.workspace import Workspace

_USUAL_CONFIDENCE = 0.95
_METHODS = {"exact": "Exact", "stable": "Stable", "guaranteed": "Guaranteed"}


def method_controls(choice: Aim, exact: str = "", stable: str = "") -> None:
    plan = choice.plan

    def change(method: str) -> None:
        if method != "guaranteed":
            choice.follow_plan(method=method, confidence=None)
        else:
            choice.follow_plan(
                method="exact",
                confidence=_USUAL_CONFIDENCE,
                require=plan.require or (FIRST_TRIES[1],),
            )

    captions = (
        f"Best on these rows{exact}",
        f"Expected to do best on new rows{stable}",
        "The constraints hold on new rows",
    )
    bound(
        st.radio,
        "Way of choosing",
        "guaranteed" if plan.confidence else plan.method,
        change,
        key="method",
        options=_METHODS,
        format_func=_METHODS.__getitem__,
        captions=captions,
    )
    confidence_control(choice)


def confidence_control(choice: Aim) -> None:
    if choice.plan.confidence:
        bound(
            st.number_input,
            "Confidence, %",
            percent_of(choice.plan.confidence),
            lambda percent: choice.follow_plan(confidence=share_of(percent, above=50)),
            key="confidence",
            step=1.0,
            format="%g",
        )


def guarantee_toggle(choice: Aim, label: str, *, key: str) -> None:
    bound(
        st.toggle,
        label,
        choice.plan.confidence is not None,
        lambda is_on: choice.follow_plan(
            confidence=_USUAL_CONFIDENCE if is_on else None, method="exact"
        ),
        key=key,
    )


def picks(space: Workspace) -> tuple[str, str]:
    """The exact and the stable threshold, each to end a caption."""
    curve, plan = space.curve, space.choice.plan

    def pick_of(method: str) -> str:
        answer = Choice(replace(plan, method=method, confidence=None)).answer(curve)
        if answer.problem or answer.thresholds is None:
            return ""
        return f": {threshold_text(answer.thresholds.flag)}"

    return remember(
        "picks", (curve, plan.goal.describe()), lambda: (pick_of("exact"), pick_of("stable"))
    )
