"""Bounds on metrics, each a menu beside a number."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import streamlit as st

from thresholdlab.board.choice import Aim, also_known_as
from thresholdlab.core.curve.metrics import METRICS, metric
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import read_threshold
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.ui.widgets import bound

_SIGNS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}
FIRST_TRIES = ("recall>=0.9", "fpr<=0.01", "precision>=0.8", "flagged_count<=100")
RULE_OUT = ("recall>=0.95", "npv>=0.99")
RULE_IN = ("specificity>=0.95", "precision>=0.9")


def constraint_controls(choice: Aim, *, part: str = "") -> None:
    """Given a `part`, such as "label", each constraint is on the total or on every part."""
    require = choice.plan.require

    def put(index: int, *texts: str) -> None:
        revised = (*require[:index], *texts, *require[index + 1 :])
        choice.follow_plan(require=revised, confidence=choice.plan.confidence if revised else None)

    usual = [f"{key}{'>=' if each.higher_is_better else '<='}" for key, each in METRICS.items()]

    def put_scoped(index: int, text: str, scope: str) -> None:
        put(index, str(replace(Constraint.parse(text), scope=scope)))

    for index, constraint in enumerate(choice.plan.goal.constraints):
        text, scope = str(replace(constraint, scope="")), constraint.scope
        with st.container(horizontal=True, wrap=False, gap="xsmall", vertical_alignment="bottom"):
            bound_editor(
                f"Constraint {index + 1}",
                text,
                [*usual, "flagged>=", "flagged_count>="],
                partial(put_scoped, index, scope=scope),
            )
            st.button(
                ":material/close:",
                key=f"remove-{index}",
                help="Remove this constraint",
                on_click=put,
                args=(index,),
                type="tertiary",
            )
        if part:
            store = partial(put_scoped, index, text)
            _scope(index, scope, part, store, is_fixed=bool(choice.plan.confidence))
    used = {Constraint.parse(text).metric.key for text in require} | {choice.plan.optimize}
    fresh = (text for text in FIRST_TRIES if Constraint.parse(text).metric.key not in used)
    new = next(fresh, FIRST_TRIES[0])
    st.button("Add a constraint", icon=":material/add:", on_click=put, args=(len(require), new))


def _scope(index: int, scope: str, part: str, store: partial[None], *, is_fixed: bool) -> None:
    names = {"": "In total", "each": f"Each {part}"}
    names.setdefault(scope, scope.capitalize())
    bound(
        st.radio,
        f"Constraint {index + 1} applies",
        scope,
        store,
        key=f"scope-{index}",
        options=names,
        format_func=names.__getitem__,
        horizontal=True,
        disabled=is_fixed,
        label_visibility="collapsed",
    )


def bound_editor(label: str, text: str, kinds: list[str], store: partial[None]) -> None:
    """A menu of kinds of bound, such as `recall>=`, beside a field for the number."""
    current = Constraint.parse(text)
    kind, is_percent = current.metric.key + current.sign, current.metric.style == "percent"

    def name(option: str) -> str:
        key = option.rstrip("<>=")
        return f"{metric(key).label} {_SIGNS[option[len(key) :]]}{also_known_as(key)}"

    def change_kind(option: str) -> None:
        known = (text for text in (*FIRST_TRIES, *RULE_OUT, *RULE_IN) if text.startswith(option))
        is_share = metric(option.rstrip("<>=")).bounds[1] == 1
        store(next(known, option + (("0.9" if ">" in option else "0.1") if is_share else "10")))

    def change_number(typed: str) -> None:
        if is_percent and "%" not in typed:
            value = read_threshold(typed) or 0
            if 0 < value <= 1:
                raise InputError(
                    f"Is that {100 * value:g}% or {value:g}%? Type it with its % sign."
                )
            typed += "%"
        store(kind + typed)

    bound(
        st.selectbox,
        label,
        kind,
        change_kind,
        key=f"kind {label}",
        options=list(dict.fromkeys([*kinds, kind])),
        format_func=name,
    )
    bound(
        st.text_input,
        f"{label} bound",
        current.describe().rpartition(" ")[2],
        change_number,
        key=f"number {label}",
        label_visibility="collapsed",
        width=70,
    )
