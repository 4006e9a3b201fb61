"""The controls in which a goal is stated. Each change lets the plan place the threshold again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from thresholdlab.board.choice import F_BETA, Aim, Choice, also_known_as, goal_labels
from thresholdlab.core.curve.metrics import METRICS, metric
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import read_capacity, read_threshold, threshold_text
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.plan import Plan
from thresholdlab.ui.abstaining import abstaining_controls
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import bound, details, notice, percent_of, say, share_of
from thresholdlab.ui.wording import CONTROLS
from thresholdlab.ui.workspace import Workspace

_ONE, _TWO = "One threshold", "Two thresholds"
_WAYS = {"targets": "Rule-out and rule-in targets", "capacity": "Review capacity and costs"}
_SIGNS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}
_FIRST_TRIES = ("recall>=0.9", "fpr<=0.01", "precision>=0.8", "flagged_count<=100")
_RULE_OUT = ("recall>=0.95", "npv>=0.99")
_RULE_IN = ("specificity>=0.95", "precision>=0.9")
_USUAL_CONFIDENCE = 0.95
_COSTS_SET_THE_GOAL = "costs set the goal"
_METHODS = {"exact": "Exact", "stable": "Stable", "guaranteed": "Guaranteed"}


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
        _two_thresholds(space)
        return
    metric_controls(choice)
    cost_panel(choice, space.priced, space.scores.roles.amount or "amount")
    constraint_controls(choice)
    method_controls(choice, *_picks(space))


def cost_panel(choice: Aim, price: Callable[[Plan], object], column: str | None) -> None:
    """`price` refuses costs that the data cannot give. Without a `column`, a cost is a number."""
    # Always in this place, so that a field keeps the focus when typing in it changes the goal.
    st.session_state.setdefault("costs", choice.goal == "cost")
    if (panel := details("Costs")).open:
        with panel:
            _costs(choice, price, column)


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
            _bound_editor(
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
    fresh = (text for text in _FIRST_TRIES if Constraint.parse(text).metric.key not in used)
    new = next(fresh, _FIRST_TRIES[0])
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


def _bound_editor(label: str, text: str, kinds: list[str], store: partial[None]) -> None:
    """A menu of kinds of bound, such as `recall>=`, beside a field for the number."""
    current = Constraint.parse(text)
    kind, is_percent = current.metric.key + current.sign, current.metric.style == "percent"

    def name(option: str) -> str:
        key = option.rstrip("<>=")
        return f"{metric(key).label} {_SIGNS[option[len(key) :]]}{also_known_as(key)}"

    def change_kind(option: str) -> None:
        known = (text for text in (*_FIRST_TRIES, *_RULE_OUT, *_RULE_IN) if text.startswith(option))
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


def _picks(space: Workspace) -> tuple[str, str]:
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


def method_controls(choice: Aim, exact: str = "", stable: str = "") -> None:
    plan = choice.plan

    def change(method: str) -> None:
        if method != "guaranteed":
            choice.follow_plan(method=method, confidence=None)
        else:
            choice.follow_plan(
                method="exact",
                confidence=_USUAL_CONFIDENCE,
                require=plan.require or (_FIRST_TRIES[1],),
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
    _confidence(choice)


def _confidence(choice: Aim) -> None:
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


def _two_thresholds(space: Workspace) -> None:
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
            ("Rule out", "rule_out", _RULE_OUT),
            ("Rule in", "rule_in", _RULE_IN),
        ):
            with st.container(
                horizontal=True, wrap=False, gap="xsmall", vertical_alignment="bottom"
            ):
                kinds = [text.rstrip("0123456789.") for text in usual]
                _bound_editor(label, getattr(plan, field), kinds, partial(target, field))
        bound(
            st.toggle,
            "Guarantee both on new rows",
            plan.confidence is not None,
            lambda is_on: choice.follow_plan(confidence=_USUAL_CONFIDENCE if is_on else None),
            key="guarantee-targets",
        )
        _confidence(choice)
        return
    _review(choice)
    _costs(choice, space.priced, space.scores.roles.amount or "amount")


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


def _costs(choice: Aim, price: Callable[[Plan], object], column: str | None) -> None:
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
