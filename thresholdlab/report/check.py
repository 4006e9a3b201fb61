"""The result of a check, in sentences and tables."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.numbers import number
from thresholdlab.core.text import in_terms
from thresholdlab.decision.checking.check import Check
from thresholdlab.decision.checking.verdicts import Verdict
from thresholdlab.decision.checking.watch import Watch
from thresholdlab.decision.joint.check import JointCheck
from thresholdlab.decision.record import Record
from thresholdlab.report import watch
from thresholdlab.report.comparison.periods import (
    caveats,
    history_sentences,
    period_table,
    periods_data,
)
from thresholdlab.report.joint import check as joint
from thresholdlab.report.summary import TextTable, change, key_results, shown
from thresholdlab.report.verdicts import OUTCOMES, closing, finding

AnyCheck = Check | Watch | JointCheck


def opening(result: AnyCheck) -> list[str]:
    """What the thresholds do on the new data: as it is, and then at any recorded prevalence."""
    if isinstance(result, Watch):
        return watch.opening(result)
    sampled = result.as_sampled if isinstance(result, Check) else None
    records = filter(None, (sampled, result.now))
    return [f"{result.record.rule}. On {result.now.data.title}:", *(r.sentence for r in records)]


def table(result: AnyCheck) -> TextTable:
    """The recorded and the new results, and those at the file's own prevalence if they differ."""
    if isinstance(result, Watch):
        return watch.table(result)
    if isinstance(result, JointCheck):
        return joint.table(result)
    rows, own = change(result.record, result.now), result.as_sampled
    if own is None:
        return rows
    same_rows = key_results(replace(own, plan=result.now.plan))
    cells = [shown(cut.metrics[key], metric(key).style) for cut, key, _ in same_rows]
    column = [f"At the file's {_prevalence(own)}", *cells, shown(own.auc, "score")]
    return [[*row, cell] for row, cell in zip(rows, column, strict=True)]


def period_tables(result: AnyCheck) -> list[TextTable]:
    """One for each threshold, or without labels one for all. None unless they were asked for."""
    if isinstance(result, Watch):
        return [watch.period_table(result)] if result.periods else []
    history = result.history if isinstance(result, Check) else None
    if history is None:
        return []
    tables = history.map(period_table)
    if history.review:
        for action, rows in tables.items():
            rows[0][0] += f", at the {action} threshold"
    return list(tables)


def as_data(result: AnyCheck) -> dict[str, Any]:
    if not isinstance(result, Check) or not result.history:
        return result.as_dict()
    history = result.history.map(periods_data)
    return result.as_dict() | {"history": history.flag, "review_history": history.review}


def findings(result: AnyCheck) -> list[str]:
    """A sentence for each verdict, any cautions, and the conclusion."""
    if isinstance(result, Watch):
        found = [f"{OUTCOMES[v.outcome]}: {watch.finding(result, v)}" for v in result.verdicts]
        return [*found, *watch.cautions(result), *closing(result.outcome)]
    if isinstance(result, JointCheck):
        return joint.findings(result)
    sentences = [f"{OUTCOMES[each.outcome]}{_finding(result, each)}" for each in result.verdicts]
    if own := result.as_sampled:
        sentences.append(
            f"These tests are at the recorded prevalence of {_prevalence(result.now)}. At the "
            f"file's own, {_prevalence(own)}, {in_terms('precision')} is "
            f"{shown(own.metrics['precision'], 'percent')}."
        )
    return [*sentences, *closing(result.outcome, is_own_data=result.is_own_data)]


def _finding(result: Check, verdict: Verdict) -> str:
    if verdict.kind == "period" and result.history:
        history = result.history["flag" if verdict.subject == "flag" else "review"]
        return f", by {history.every}: {' '.join([*history_sentences(history), *caveats(history)])}"
    return finding(verdict)


def _prevalence(record: Record) -> str:
    return number(record.matrix.positives / record.matrix.total, "percent")
