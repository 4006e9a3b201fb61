"""The controls in which a goal is stated. Each change lets the plan place the thresholds again."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from thresholdlab.board.choice import F_BETA, also_known_as, goal_labels
from thresholdlab.core.curve.costs import cost_columns
from thresholdlab.core.curve.metrics import METRICS, metric
from thresholdlab.core.curve.parts import AVERAGES
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import read_capacity, read_number, threshold_text, typed_number
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.plan import (
    ACCURACY,
    REVIEW_RATE,
    abstaining_plan,
    first_plan,
    unlabelled_plan,
)
from thresholdlab.core.selection.totals import meant
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.scores import Scores
from thresholdlab.ui.memory import remember
from thresholdlab.ui.mount import COST_RATIO, dial
from thresholdlab.ui.widgets import bound, details, free_columns, notice, percent_of, say, share_of
from thresholdlab.ui.wording import CONTROLS
from thresholdlab.ui.workspace import Workspace

_ONE, _TWO = "One threshold", "Two thresholds"
_FEWEST_ROWS_A_SEGMENT = 10


def goal_controls(space: Workspace) -> None:
    plan, noun = space.choice.plan, space.solver.curves.noun
    if space.cases.roles.abstain:
        abstaining_controls(space)
        return
    if not space.cases.curves.first.is_labelled:
        say("With no labels, the goal is to flag as much as a limit allows.", "small")
        for text in plan.require[:1] or ("flagged<=0.05",):
            store = partial(_limit_volume, space)
            bound_editor("Limit", text, ["flagged<=", "flagged_count<="], store)
        return
    bound(
        st.segmented_control,
        "Thresholds",
        _TWO if plan.has_zones else _ONE,
        lambda kind: space.choose(space.choice.in_way("one" if kind == _ONE else None)),
        key="zones",
        options=(_ONE, _TWO),
        label_visibility="collapsed",
        width="stretch",
    )
    if plan.has_zones:
        zone_controls(space)
        return
    if noun:
        bound(
            st.segmented_control,
            "Average",
            plan.average,
            lambda average: space.follow_plan(average=average),
            key="average",
            options=AVERAGES,
            format_func=str.capitalize,
            width="stretch",
            help=f"Macro is the mean over the {noun}s, each counting the same. Micro takes "
            "their summed counts, so the large ones count for more.",
        )
    metric_controls(space)
    cost_panel(space)
    constraint_controls(space)
    method_controls(space)


def _limit_volume(space: Workspace, text: str) -> None:
    plan = replace(space.choice.plan.without_zones(), require=(text,))
    space.choose(replace(space.choice, plan=unlabelled_plan(plan)).following())


def segment_control(space: Workspace) -> None:
    """Offer a threshold for each segment, where the data has a column of them."""
    if space.focus:
        return
    scores, per = space.scores, space.choice.plan.per
    columns = remember("segment columns", scores, lambda: _segment_columns(scores))
    if options := list(dict.fromkeys(filter(None, [scores.roles.segment, *columns, per]))):
        bound(
            st.selectbox,
            CONTROLS["per"],
            per or "",
            lambda column: space.choose(space.choice.divided_by(column or None)),
            key="per",
            options=["", *options],
            format_func=lambda column: column or "No: one for all rows",
        )


def _segment_columns(scores: Scores) -> list[str]:
    """Those whose values each stand on several rows."""
    roles, table = scores.roles, scores.table
    most = len(table.sample) / _FEWEST_ROWS_A_SEGMENT
    taken = roles.columns() - {roles.segment}
    free = (name for name in free_columns(scores, roles.segment) if name not in taken)
    return [name for name in free if 1 < len(set(Column(table, name).cells)) <= most]


_COSTS_SET_THE_GOAL = "costs set the goal"


def metric_controls(space: Workspace) -> None:
    def aim_at(goal: str, beta: float | None = None) -> None:
        space.choose(space.choice.aiming_at(goal, beta=beta).following())
        if goal == "cost":
            st.session_state["costs"] = True
        st.session_state.pop(_COSTS_SET_THE_GOAL, None)

    labels = goal_labels()
    labels.setdefault(space.choice.goal, metric(space.choice.plan.optimize).label)
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        bound(
            st.selectbox,
            "Optimise",
            space.choice.goal,
            aim_at,
            key="optimize",
            options=labels,
        )
        if space.choice.goal == F_BETA:
            bound(
                st.number_input,
                "Beta",
                float(space.choice.beta),
                partial(aim_at, F_BETA),
                key="beta",
                min_value=0.000001,
                step=0.25,
                format="%g",
                width=80,
            )
    if space.choice.goal == "cost" and st.session_state.get(_COSTS_SET_THE_GOAL):
        notice("You gave costs, so the goal is now the lowest cost.")
    elif space.choice.goal != "cost" and space.choice.plan.has_costs:
        say(f"{space.choice.plan.goal.metric.meaning} The costs play no part in it.", "small")
    else:
        say(space.choice.plan.goal.metric.meaning, "small")


def cost_panel(space: Workspace) -> None:
    # Always in this place, so that a field keeps the focus when typing in it changes the goal.
    st.session_state.setdefault("costs", space.choice.goal == "cost")
    if (panel := details("Costs")).open:
        with panel:
            cost_fields(space)


def cost_fields(space: Workspace) -> None:
    def change(cell: str, typed: str) -> None:
        choice = space.choice.following(**{f"cost_{cell}": typed.strip() or 0.0})
        choice = choice if cost_columns(choice.plan.costs) else choice.revised(expected_cost=False)
        space.choose(choice.aiming_at("cost") if choice.goal == F_BETA else choice)
        if choice.goal == F_BETA:
            st.session_state[_COSTS_SET_THE_GOAL] = True

    places = [*st.columns(2, gap="xsmall"), *st.columns(2, gap="xsmall")]
    for place, cell in zip(places, ("fn", "fp", "tp", "tn"), strict=True):
        cost = space.choice.plan.costs[cell]
        with place:
            shown = cost if isinstance(cost, str) else f"{cost:.15g}"
            bound(
                st.text_input,
                CONTROLS[f"cost_{cell}"],
                shown,
                partial(change, cell),
                key=f"cost-{cell}",
            )
    dial(space, COST_RATIO)
    if cost_columns(space.choice.plan.costs) and not space.focus:
        bound(
            st.toggle,
            CONTROLS["expected_cost"],
            space.choice.plan.expected_cost,
            lambda is_on: space.follow_plan(expected_cost=is_on),
            key="expected-cost",
            help="Put the threshold on each row's expected saving from flagging it, so that a "
            "large amount is flagged at a lower score.",
        )
    column = space.cases.roles.amount or "amount"
    say(f"A number, a column such as {column}, or 0.02*{column}. A gain is negative.", "small")


_SIGNS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}
FIRST_TRIES = ("recall>=0.9", "fpr<=0.01", "precision>=0.8", "flagged_count<=100")
RULE_OUT = ("recall>=0.95", "npv>=0.99")
RULE_IN = ("specificity>=0.95", "precision>=0.9")


def constraint_controls(space: Workspace) -> None:
    """Among several parts, each constraint is on the total, on every part or on a named one."""
    require = space.choice.plan.require

    def put(index: int, *texts: str) -> None:
        revised = (*require[:index], *texts, *require[index + 1 :])
        space.follow_plan(
            require=revised, confidence=space.choice.plan.confidence if revised else None
        )

    usual = [f"{key}{'>=' if each.higher_is_better else '<='}" for key, each in METRICS.items()]

    def put_scoped(index: int, text: str, scope: tuple[str, str]) -> None:
        put(index, str(replace(Constraint.parse(text), scope=scope[0], part=scope[1])))

    for index, constraint in enumerate(space.choice.plan.goal.constraints):
        text, scope = str(constraint.unscoped), (constraint.scope, constraint.part)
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
        if space.solver.curves.noun:
            _scope(space, index, constraint, partial(put_scoped, index, text))
    used = {Constraint.parse(text).metric.key for text in require} | {space.choice.plan.optimize}
    fresh = (text for text in FIRST_TRIES if Constraint.parse(text).metric.key not in used)
    new = next(fresh, FIRST_TRIES[0])
    st.button("Add a constraint", icon=":material/add:", on_click=put, args=(len(require), new))


def _scope(space: Workspace, index: int, wanted: Constraint, store: partial[None]) -> None:
    """A guarantee is for each part, so under one a bound has no total to be on."""
    curves, plan = space.solver.curves, space.choice.plan
    is_mean = plan.average == "macro" and wanted.metric.style != "amount"
    is_mean = is_mean and not meant(wanted.unscoped, curves, "macro").scope
    names = {} if plan.confidence else {("", ""): "On average" if is_mean else "In total"}
    names[("each", "")] = f"For each {curves.noun}"
    names |= {("each", name): f"For {name}" for name in curves if name not in curves.untuned}
    scope = wanted.scope or "each" * bool(plan.confidence), wanted.part
    names.setdefault(scope, f"{wanted.scope.capitalize()} average")
    label, key = f"Constraint {index + 1} applies", f"scope-{index}"
    bound(
        st.selectbox,
        label,
        scope,
        store,
        key=key,
        options=names,
        label_visibility="collapsed",
    )


def _as_percentage(typed: str) -> str:
    """What is typed in a field of percentages, with its sign. 0.95 could mean two things."""
    if (value := typed_number(typed)) is None:
        raise InputError(f"{typed!r} is not a percentage, such as 95%.")
    if "%" in typed:
        return typed
    if 0 < value <= 1:
        raise InputError(f"Is that {100 * value:g}% or {value:g}%? Type it with its % sign.")
    return f"{typed}%"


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
        lambda typed: store(kind + (_as_percentage(typed) if is_percent else typed)),
        key=f"number {label}",
        label_visibility="collapsed",
        width=70,
    )


_USUAL_CONFIDENCE = 0.95
_METHODS = {"exact": "Exact", "stable": "Stable", "guaranteed": "Guaranteed"}


def method_controls(space: Workspace) -> None:
    plan, (exact, stable) = space.choice.plan, picks(space)

    def change(method: str) -> None:
        if method == "guaranteed":
            require = plan.require or (FIRST_TRIES[1],)
            tried = space.choice.following(
                method="exact", confidence=_USUAL_CONFIDENCE, require=require
            )
            space.choose(tried, settings={**space.settings, "tried": (tried.plan, space.choice)})
            return
        # A guarantee that was only tried leaves nothing behind.
        tried_plan, before = space.settings.get("tried", (None, None))
        if tried_plan != plan:
            space.follow_plan(method=method, confidence=None)
        else:
            space.choose(
                before if method == before.plan.method else before.following(method=method)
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
        captions=captions,
    )
    confidence_control(space)


def confidence_control(space: Workspace) -> None:
    if space.choice.plan.confidence:
        bound(
            st.number_input,
            "Confidence, %",
            percent_of(space.choice.plan.confidence),
            lambda percent: space.follow_plan(confidence=share_of(percent, above=50)),
            key="confidence",
            step=1.0,
            format="%g",
        )


def guarantee_toggle(space: Workspace, label: str, *, key: str) -> None:
    bound(
        st.toggle,
        label,
        space.choice.plan.confidence is not None,
        lambda is_on: space.follow_plan(
            confidence=_USUAL_CONFIDENCE if is_on else None, method="exact"
        ),
        key=key,
    )


def picks(space: Workspace) -> tuple[str, str]:
    """Where there is one threshold: the exact and the stable one, each to end a caption."""

    def pick_of(method: str) -> str:
        if space.solver.curves.noun:
            return ""
        answer = space.solver.answer(replace(space.choice.plan, method=method, confidence=None))
        return (
            f": {threshold_text(answer.points.thresholds[0])}"
            if answer.points and not answer.problem
            else ""
        )

    return pick_of("exact"), pick_of("stable")


_WAYS = {"targets": "Rule-out and rule-in targets", "capacity": "Review capacity and costs"}


def zone_controls(space: Workspace) -> None:
    plan, has_parts = space.choice.plan, bool(space.solver.curves.noun)

    def target(field: str, text: str) -> None:
        space.follow_plan(**{field: text})

    say("Cases between the two thresholds go to review.", "small")
    bound(
        st.radio,
        "Find them from",
        space.choice.way,
        lambda way: space.choose(space.choice.in_way(way)),
        key="way",
        options=_WAYS | ({"capacity": "The costs of errors and reviews"} if has_parts else {}),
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
        guarantee_toggle(space, "Guarantee both on new rows", key="guarantee-targets")
        confidence_control(space)
        return
    _review(space)
    cost_fields(space)


def _review(space: Workspace) -> None:
    plan = space.choice.plan
    room = plan.capacity
    shown = plan.capacity_text
    if isinstance(room, float):
        shown = f"{100 * room:g}%" if 0 < room < 1 else f"{room:.15g}"

    def set_capacity(typed: str) -> None:
        capacity = read_capacity(typed) if typed.strip() else None
        space.follow_plan(capacity=capacity, review_cost=plan.review_cost or 0.0)

    left, right = st.columns(2, gap="xsmall")
    with left:
        bound(
            st.text_input,
            "Review capacity",
            shown,
            set_capacity,
            key="capacity",
            placeholder="No limit",
            disabled=bool(space.solver.curves.noun),
            help="A number of all these cases, so many as in 40/day or 200/week, or a share such "
            "as 5%. It cannot be shared out among labels or segments.",
        )
    with right:
        bound(
            st.number_input,
            "A review costs",
            float(plan.review_cost or 0),
            lambda cost: space.follow_plan(review_cost=cost),
            key="review-cost",
            min_value=0.0,
            step=1.0,
            format="%g",
        )


_AIMS = {ACCURACY: "Reach an accuracy", REVIEW_RATE: "Limit the reviews"}
_FIELDS = {ACCURACY: "Accuracy of those answered, at least", REVIEW_RATE: "Reviewed, at most"}


def abstaining_controls(space: Workspace) -> None:
    plan = space.choice.plan
    wanted = plan.goal.constraints[0] if len(plan.require) == 1 else None
    aim = wanted.metric.key if wanted and wanted.metric.key in _AIMS else None

    def require(text: str, confidence: float | None = None, **fields: Any) -> None:
        goal = abstaining_plan({"require": [text], "confidence": confidence})
        choice = space.choice.following(
            optimize=goal.optimize, require=goal.require, confidence=confidence, method="exact"
        )
        space.choose(choice, **fields)

    def switch(new: str) -> None:
        first = {
            ACCURACY: first_plan(space.curve.at(None)).require[0],
            REVIEW_RATE: f"{REVIEW_RATE}<=0.2",
        }
        kept = {**space.settings, f"goal {aim}": (str(wanted), plan.confidence)}
        require(*kept.get(f"goal {new}", (first[new], None)), settings=kept)

    bound(st.radio, "Goal", aim, switch, key="aim", options=_AIMS)
    if not (wanted and aim):
        say(f"The goal now is the {plan.describe()}.", "small")
        return

    def change_bound(typed: str) -> None:
        share = share_of(100 * read_number(_as_percentage(typed)))
        require(str(replace(wanted, bound=share)), plan.confidence)

    bound(
        st.text_input,
        _FIELDS[aim],
        f"{percent_of(wanted.bound):g}%",
        change_bound,
        key=f"bound-{aim}",
    )
    if aim == REVIEW_RATE:
        say("The answers are then as accurate as they can be.", "small")
        return
    say("As many cases as possible are then answered.", "small")
    guarantee_toggle(space, "Guarantee it on new rows", key="guarantee-accuracy")
