"""What to optimise: a metric, or the cost of each outcome."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from thresholdlab.board.choice import F_BETA, Aim, goal_labels
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.selection.plan import Plan
from thresholdlab.ui.widgets import bound, details, notice, say
from thresholdlab.ui.wording import CONTROLS

_COSTS_SET_THE_GOAL = "costs set the goal"


def metric_controls(choice: Aim) -> None:
    def aim_at(goal: str, beta: float | None = None) -> None:
        choice.aim_at(goal, beta=beta)
        choice.follow_plan()
        if goal == "cost":
            st.session_state["costs"] = True
        st.session_state.pop(_COSTS_SET_THE_GOAL, None)

    labels = goal_labels()
    labels.setdefault(choice.goal, metric(choice.plan.optimize).label)
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        bound(
            st.selectbox,
            "Optimise",
            choice.goal,
            aim_at,
            key="optimize",
            options=labels,
            format_func=labels.__getitem__,
        )
        if choice.goal == F_BETA:
            bound(
                st.number_input,
                "Beta",
                float(choice.beta),
                partial(aim_at, F_BETA),
                key="beta",
                min_value=0.000001,
                step=0.25,
                format="%g",
                width=80,
            )
    if choice.goal == "cost" and st.session_state.get(_COSTS_SET_THE_GOAL):
        notice("You gave costs, so the goal is now the lowest cost.")
    elif choice.goal != "cost" and choice.plan.has_costs:
        say(f"{choice.plan.goal.metric.meaning} The costs play no part in it.", "small")
    else:
        say(choice.plan.goal.metric.meaning, "small")


def cost_panel(choice: Aim, price: Callable[[Plan], object], column: str | None) -> None:
    """`price` refuses costs that the data cannot give. Without a `column`, a cost is a number."""
    # Always in this place, so that a field keeps the focus when typing in it changes the goal.
    st.session_state.setdefault("costs", choice.goal == "cost")
    if (panel := details("Costs")).open:
        with panel:
            cost_fields(choice, price, column)


def cost_fields(choice: Aim, price: Callable[[Plan], object], column: str | None) -> None:
    def change(cell: str, typed: str) -> None:
        plan = replace(choice.plan, **{f"cost_{cell}": typed.strip() or 0.0})  # type: ignore[arg-type]
        price(plan)  # A column that cannot be used is refused here, under its field.
        choice.plan = plan
        if choice.goal == F_BETA:
            choice.aim_at("cost")
            st.session_state[_COSTS_SET_THE_GOAL] = True
        choice.follow_plan()

    places = [*st.columns(2, gap="xsmall"), *st.columns(2, gap="xsmall")]
    for place, cell in zip(places, ("fn", "fp", "tp", "tn"), strict=True):
        cost = choice.plan.costs[cell]
        with place:
            shown = cost if isinstance(cost, str) else f"{cost:.15g}"
            bound(
                st.text_input,
                CONTROLS[f"cost_{cell}"],
                shown,
                partial(change, cell),
                key=f"cost-{cell}",
            )
    columns = f", a column such as {column}, or 0.02*{column}" if column else ""
    say(f"A number{columns}. A gain is negative.", "small")
