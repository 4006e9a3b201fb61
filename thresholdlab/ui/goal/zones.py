"""Two thresholds, from targets or from a review capacity and costs."""

from __future__ import annotations

from functools import partial

import streamlit as st

from thresholdlab.board.choice import Choice
from thresholdlab.core.numbers import read_capacity
from thresholdlab.ui.goal.constraints import RULE_IN, RULE_OUT, bound_editor
from thresholdlab.ui.goal.method import confidence_control, guarantee_toggle
from thresholdlab.ui.goal.objective import cost_fields
from thresholdlab.ui.widgets import bound, say
from thresholdlab.ui.workspace import Workspace

_WAYS = {"targets": "Rule-out and rule-in targets", "capacity": "Review capacity and costs"}


def zone_controls(space: Workspace) -> None:
    choice = space.choice
    plan = choice.plan

    def target(field: str, text: str) -> None:
        choice.follow_plan(**{field: text})

    say("Cases between the two thresholds go to review.", "small")
    bound(
        st.radio,
        "Find them from",
        choice.way,
        choice.switch_to,
        key="way",
        options=_WAYS,
        format_func=_WAYS.__getitem__,
    )
    if plan.rule_out and plan.rule_in:
        for label, field, usual in (
            ("Rule out", "rule_out", RULE_OUT),
            ("Rule in", "rule_in", RULE_IN),
        ):
            with st.container(
                horizontal=True, wrap=False, gap="xsmall", vertical_alignment="bottom"
            ):
                kinds = [text.rstrip("0123456789.") for text in usual]
                bound_editor(label, getattr(plan, field), kinds, partial(target, field))
        guarantee_toggle(choice, "Guarantee both on new rows", key="guarantee-targets")
        confidence_control(choice)
        return
    _review(choice)
    cost_fields(choice, space.priced, space.scores.roles.amount or "amount")


def _review(choice: Choice) -> None:
    plan = choice.plan
    room = plan.capacity
    shown = "" if room is None else f"{100 * room:g}%" if 0 < room < 1 else f"{room:.15g}"

    def set_capacity(typed: str) -> None:
        capacity = read_capacity(typed) if typed.strip() else None
        choice.follow_plan(capacity=capacity, review_cost=plan.review_cost or 0.0)

    left, right = st.columns(2, gap="xsmall")
    with left:
        bound(
            st.text_input,
            "Review capacity",
            shown,
            set_capacity,
            key="capacity",
            placeholder="No limit",
            help="A number of cases, or a share such as 5%.",
        )
    with right:
        bound(
            st.number_input,
            "A review costs",
            float(plan.review_cost or 0),
            lambda cost: choice.follow_plan(review_cost=cost),
            key="review-cost",
            min_value=0.0,
            step=1.0,
            format="%g",
        )
