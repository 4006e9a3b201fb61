"""Answering only the confident cases, or selective classification: its goals and words.

The curve is of right against wrong predictions by confidence. To flag a row is to answer it, so
coverage is the flagged share and the accuracy of those answered is precision.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import ABSTAINING_KEYS, Counts, metric
from thresholdlab.core.errors import InputError, Message, Option
from thresholdlab.core.numbers import FLAG_NOTHING, number, threshold_text
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.plan import Plan

REVIEW = "review"
COVERAGE, ACCURACY, RISK, REVIEW_RATE = KEYS = ABSTAINING_KEYS
SENTENCE = (
    "Answers {coverage} of cases at {selective_accuracy} accuracy, "
    "and sends {review_rate} to review."
)
CELL_NAMES = {
    "tp": "answered rightly",
    "fp": "answered wrongly",
    "fn": "needlessly reviewed",
    "tn": "errors held back",
}
NO_TARGET = Message(
    "No target was given, so this threshold best tells right predictions from wrong ones. For "
    "a target, use for instance ",
    Option("require", "accuracy>=97%"),
    ".",
)

_MEANT = {"accuracy": ACCURACY, "precision": ACCURACY, "fdr": RISK, "flagged": COVERAGE}
_PHRASES = {
    FLAG_NOTHING: "answer nothing",
    "flagging nothing": "answering nothing",
    "nothing is flagged": "nothing is answered",
    "everything is flagged": "everything is answered",
    "that flags": "that answers",
    "step flags": "step answers",
    " wrong, l": " wrong predictions, l",
    " right, l": " right predictions, l",
    "a measured FPR of 50%": "answering 50% of them",
    "a measured recall of 50%": "answering 50% of them",
}


def abstaining_plan(options: dict[str, Any], plan: Plan | None = None) -> Plan:
    """The plan that options, on top of any plan, mean for a model that may abstain.

    >>> abstaining_plan({"require": ["accuracy>=97%"]}).describe()
    'highest coverage with accuracy of those answered ≥ 97%'
    """
    stated = plan.changes() if plan else {}
    if plan and replace(plan, optimize="").optimize == plan.optimize:
        del stated["optimize"]  # It was only the default for flagging.
    options = stated | options
    if options.get("rule_out") or options.get("rule_in"):
        raise InputError("Abstaining has one threshold, so it takes no rule-out or rule-in target.")
    if options.get("prevalence") is not None:
        raise InputError(
            "Abstaining has no positive class, so it takes no ",
            Option("prevalence"),
            ". Weight the rows if they were not sampled evenly.",
        )
    wanted = [_as_meant(text) for text in Plan(require=options.get("require", ())).require]
    if (room := options.pop("capacity", None)) is not None:
        if room >= 1:
            raise InputError("Give ", Option("capacity"), " as a share of the cases, such as 20%.")
        wanted.append(Constraint(metric(REVIEW_RATE), "<=", room))
    if (cost := options.pop("review_cost", None)) is not None:
        options |= {"cost_fn": cost, "cost_tn": cost}
    bounded = {each.metric.key for each in wanted}
    if options.get("confidence") is not None and bounded & {COVERAGE, REVIEW_RATE}:
        raise InputError("A guarantee is for the accuracy of those answered, or for their risk.")
    if aim := options.get("optimize"):
        aim = _MEANT.get(metric(aim).key, aim)
    elif any(name.startswith("cost_") for name in options):
        aim = "cost"
    elif bounded:
        aim = ACCURACY if bounded <= {COVERAGE, REVIEW_RATE} else COVERAGE
    options.update(optimize=aim or "youden", require=tuple(map(str, wanted)))
    return Plan(**options)


def first_plan(everything: Counts) -> Plan:
    """A plan to start from: the first round accuracy that at least halves the model's errors."""
    errors = everything.negatives / everything.total
    risk = next((each for each in (0.2, 0.1, 0.05, 0.02, 0.01) if each <= errors / 2), 0.001)
    return abstaining_plan({"require": [f"accuracy>={1 - risk:g}"]})


def keys_for(plan: Plan) -> list[str]:
    """The metrics to show: those of abstaining, and any others that the plan names."""
    named = [plan.optimize, *(each.metric.key for each in plan.goal.constraints)]
    return list(dict.fromkeys([*KEYS, *named]))


def usual_rates(curve: Curve, *keys: str) -> tuple[str, ...]:
    """These rates of flagging or, for a model that may abstain, those of answering."""
    return (COVERAGE, ACCURACY) if curve.abstains else keys


def sentence(counts: Counts) -> str:
    if not counts.flagged:
        return "Answers no cases, and sends them all to review."
    return SENTENCE.format(**{key: number(counts[key], "percent") for key in KEYS})


def rule_text(threshold: float, confidence: str) -> str:
    if math.isinf(threshold):
        return "Send every case to review"
    return f"Answer when {confidence} ≥ {threshold_text(threshold)}; otherwise review"


def reworded(text: str) -> str:
    """A general note on thresholds, in terms of answering."""
    parts = list(getattr(text, "parts", [text]))
    for old, new in _PHRASES.items():
        parts = [part.replace(old, new) if isinstance(part, str) else part for part in parts]
    return Message(*parts)


def _as_meant(text: str) -> Constraint:
    wanted = Constraint.parse(text)
    return replace(wanted, metric=metric(_MEANT.get(wanted.metric.key, wanted.metric.key)))
