"""One verdict of a check, in words."""

from __future__ import annotations

import math

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.vocabulary import in_prose, noun
from thresholdlab.core.numbers import Style, bound_text, number, span
from thresholdlab.core.text import quoted
from thresholdlab.decision.checking.verdicts import (
    BOUND_CONFIDENCE,
    FEWEST_IN_A_CLASS,
    REVIEWED,
    Outcome,
    Verdict,
)
from thresholdlab.report.summary import shown

OUTCOMES = {"passed": "ok", "failed": "FAILED", "cannot tell": "CANNOT TELL"}
_CONCLUSIONS = {
    "passed": "The check passed.",
    "failed": "The check failed.",
    "cannot tell": "The check cannot tell from these rows, so it has not passed.",
}
_CAUSES = {
    "drift": "The data has drifted: the recorded {} was better by more than noise.",
    "luck": "The threshold was lucky: the recorded {} is within noise of this. Choose it again "
    "on more rows, or with a guarantee.",
    "never met": "The recorded data did not meet it either ({}).",
}


def closing(outcome: Outcome, *, is_own_data: bool = False) -> list[str]:
    """The last sentences of a check."""
    own = ["These are the rows that the record was made on, so they test no drift."]
    return [*own * is_own_data, _CONCLUSIONS[outcome]]


def finding(
    verdict: Verdict, *, confidence: float = BOUND_CONFIDENCE, name: str | None = None
) -> str:
    """What follows the outcome. `confidence` is that of a constraint's interval."""
    if verdict.kind == "size":
        return (
            f": too few rows. They count as {number(verdict.value)} {noun(verdict.subject)}, and a "
            f"check needs {FEWEST_IN_A_CLASS} of each class."
        )
    if verdict.kind == "missing":
        return (
            f": scores are missing for {number(verdict.value, 'percent')} of class "
            f"{quoted(verdict.subject)}, against {shown(verdict.recorded, 'percent')} as recorded."
        )
    usual_name, style = _described(verdict.subject)
    recorded = shown(verdict.recorded, style)
    if verdict.kind == "constraint":
        is_close = verdict.outcome == "passed" and not verdict.is_met
        cause = f" {_CAUSES[verdict.cause].format(recorded)}" if verdict.cause else ""
        found = f"found {_found(verdict, style, confidence)}.{cause}"
        return f"{', within sampling noise' * is_close}: {verdict.constraint}; {found}"
    remark = " That is worse by more than noise." if verdict.fails else ""
    if verdict.outcome == "cannot tell" and verdict.kind == "auc":
        remark = " These rows do not show that the scores beat random ones."
    found = _found(verdict, style, 0.95)
    return f": {name or usual_name}, expected {recorded}; found {found}.{remark}"


def _described(subject: str) -> tuple[str, Style]:
    if subject == "auc":
        return "AUC", "score"
    measure = REVIEWED if subject == REVIEWED.key else metric(subject)
    return in_prose(measure), measure.style


def _found(verdict: Verdict, style: Style, confidence: float) -> str:
    if math.isnan(verdict.value):
        return "it undefined on these rows"
    interval = span(verdict.low, verdict.high, style)
    return f"{number(verdict.value, style)} ({_level(confidence)} interval {interval})"


def _level(confidence: float) -> str:
    """Such as 99% or 99.996%, rounded down."""
    return f"{100 - float(bound_text(round(100 * (1 - confidence), 12))):.12g}%"
