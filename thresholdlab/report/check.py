"""The result of a check, in sentences and tables."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.wording import in_prose, noun
from thresholdlab.core.numbers import Style, number, span
from thresholdlab.core.text import quoted
from thresholdlab.decision.check import Check
from thresholdlab.decision.record import Record
from thresholdlab.decision.verdicts import BOUND_CONFIDENCE, FEWEST_IN_A_CLASS, REVIEWED, Verdict
from thresholdlab.decision.watch import Watch
from thresholdlab.report import watch
from thresholdlab.report.comparison.periods import (
    caveats,
    history_sentences,
    period_table,
    periods_data,
)
from thresholdlab.report.summary import TextTable, change, key_results, shown

_OUTCOMES = {"passed": "ok", "failed": "FAILED", "cannot tell": "CANNOT TELL"}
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


def opening(result: Check | Watch) -> list[str]:
    """What the thresholds do on the new data: as it is, and then at any recorded prevalence."""
    if isinstance(result, Watch):
        return watch.opening(result)
    records = filter(None, (result.as_sampled, result.now))
    return [f"{result.record.rule}. On {result.now.data.title}:", *(r.sentence for r in records)]


def table(result: Check | Watch) -> TextTable:
    """The recorded and the new results, and those at the file's own prevalence if they differ."""
    if isinstance(result, Watch):
        return watch.table(result)
    rows, own = change(result.record, result.now), result.as_sampled
    if own is None:
        return rows
    same_rows = key_results(replace(own, plan=result.now.plan))
    cells = [shown(cut.metrics[key], metric(key).style) for cut, key, _ in same_rows]
    column = [f"At the file's {_prevalence(own)}", *cells, shown(own.auc, "score")]
    return [[*row, cell] for row, cell in zip(rows, column, strict=True)]


def period_tables(result: Check | Watch) -> list[TextTable]:
    """One for each threshold, or without labels one for all. None unless they were asked for."""
    if isinstance(result, Watch):
        return [watch.period_table(result)] if result.periods else []
    return [period_table(each) for each in result.history or ()]


def as_data(result: Check | Watch) -> dict[str, Any]:
    if isinstance(result, Watch) or not result.history:
        return result.as_dict()
    history = result.history.map(periods_data)
    return result.as_dict() | {"history": history.flag, "review_history": history.review}


def findings(result: Check | Watch) -> list[str]:
    """A sentence for each verdict, any cautions, and the conclusion."""
    if isinstance(result, Watch):
        found = [f"{_OUTCOMES[v.outcome]}: {watch.finding(result, v)}" for v in result.verdicts]
        return [*found, *watch.cautions(result), _CONCLUSIONS[result.outcome]]
    sentences = [f"{_OUTCOMES[each.outcome]}{_finding(result, each)}" for each in result.verdicts]
    if own := result.as_sampled:
        sentences.append(
            f"These tests are at the recorded prevalence of {_prevalence(result.now)}. At the "
            f"file's own, {_prevalence(own)}, precision is "
            f"{shown(own.metrics['precision'], 'percent')}."
        )
    if result.is_own_data:
        sentences.append("These are the rows that the record was made on, so they test no drift.")
    return [*sentences, _CONCLUSIONS[result.outcome]]


def _finding(result: Check, verdict: Verdict) -> str:
    if verdict.kind == "period" and result.history:
        history = result.history["flag" if verdict.subject == "flag" else "review"]
        return f", by {history.every}: {' '.join([*history_sentences(history), *caveats(history)])}"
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
    name, style = _described(verdict.subject)
    recorded = shown(verdict.recorded, style)
    if verdict.kind == "constraint":
        is_close = verdict.outcome == "passed" and not verdict.is_met
        cause = f" {_CAUSES[verdict.cause].format(recorded)}" if verdict.cause else ""
        found = f"found {_found(verdict, style, BOUND_CONFIDENCE)}.{cause}"
        return f"{', within sampling noise' * is_close}: {verdict.constraint}; {found}"
    remark = " That is worse by more than noise." if verdict.fails else ""
    if verdict.outcome == "cannot tell" and verdict.kind == "auc":
        remark = " These rows do not show that the scores beat random ones."
    return f": {name}, expected {recorded}; found {_found(verdict, style, 0.95)}.{remark}"


def _described(subject: str) -> tuple[str, Style]:
    if subject == "auc":
        return "AUC", "score"
    measure = REVIEWED if subject == REVIEWED.key else metric(subject)
    return in_prose(measure), measure.style


def _found(verdict: Verdict, style: Style, confidence: float) -> str:
    if math.isnan(verdict.value):
        return "it undefined on these rows"
    interval = span(verdict.low, verdict.high, style)
    return f"{number(verdict.value, style)} ({confidence:.0%} interval {interval})"


def _prevalence(record: Record) -> str:
    return number(record.matrix.positives / record.matrix.total, "percent")
