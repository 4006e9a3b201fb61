"""The check of a threshold for each label or segment, in sentences and tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.decision.joint.check import JointCheck
from thresholdlab.decision.joint.results import shown_keys
from thresholdlab.decision.joint.verdicts import JointVerdict
from thresholdlab.decision.record import Number
from thresholdlab.report.joint.summary import total_rows
from thresholdlab.report.summary import TextTable, shown
from thresholdlab.report.verdicts import OUTCOMES, closing, finding

_MOST_FAILURES = 20


def table(result: JointCheck) -> TextTable:
    """Each part's results as recorded and now, and then the totals'."""
    record, now = result.record, result.now
    measures = [each for each in map(metric, shown_keys(record.plan)) if each.style != "amount"]
    failed = {each.part for each in result.verdicts if each.fails}

    def moves(before: Mapping[str, Number], after: Mapping[str, Number]) -> list[str]:
        return [
            f"{shown(before.get(each.key), each.style)} → {shown(after[each.key], each.style)}"
            for each in measures
        ]

    header = [record.rule.noun.capitalize(), "Threshold", "Positives"]
    rows = [[*header, *(f"{each.label}, then → now" for each in measures), ""]]
    for name, part in now.parts.items():
        cut = threshold_text(record.rule.each.get(name, record.shared_threshold))
        cells = moves(record.parts[name].metrics if name in record.parts else {}, part.metrics)
        rows.append(
            [name, cut, number(part.positives), *cells, OUTCOMES["failed"] * (name in failed)]
        )
    size = number(sum(part.positives for part in now.parts.values()))
    for title, average in total_rows(record).items():
        rows.append([title, "", size, *moves(record.totals[average], now.totals[average]), ""])
    return rows


def findings(result: JointCheck) -> list[str]:
    """A sentence for each test. Of the parts, only those that did not pass are spelt out."""
    noun = result.record.rule.noun
    sentences = [_sentence(result, each) for each in result.verdicts if each.part is None]
    of_parts = sorted((each for each in result.verdicts if each.part is not None), key=_test)
    for test, group in groupby(of_parts, _test):
        verdicts = list(group)
        failed = [each for each in verdicts if each.fails]
        sentences += [_sentence(result, each) for each in failed[:_MOST_FAILURES]]
        if more := failed[_MOST_FAILURES:]:
            sentences.append(
                f"{OUTCOMES['failed']}: {test}, for {listed(v.part for v in more)} too."
            )
        if rest := [each for each in verdicts if not each.fails]:
            close = [each.part for each in rest if not each.is_met]
            within = f" It is missed within sampling noise for {listed(close)}." if close else ""
            sentences.append(
                f"{OUTCOMES[rest[0].outcome]}: {test}, for {counted(len(rest), noun)}.{within}"
            )
    if result.untested:
        sentences.append(f"There are too few rows to vouch for {listed(result.untested)} alone.")
    return [*sentences, *closing(result.outcome, is_own_data=result.is_own_data)]


def _test(verdict: JointVerdict) -> str:
    return verdict.constraint or "the AUC is as recorded"


def _sentence(result: JointCheck, verdict: JointVerdict) -> str:
    where = "" if verdict.part is None else f" for {quoted(verdict.part)}"
    name = result.record.plan.total_name() if verdict.kind == "goal" else None
    is_foreseen = verdict.cause == "luck" and verdict.part is None and result.record.expected
    told = replace(verdict, cause=None) if is_foreseen else verdict
    text = finding(told, confidence=verdict.confidence, name=name)
    if is_foreseen:
        expected = shown(result.record.expected[verdict.subject], metric(verdict.subject).style)
        text += f" That is no drift: {expected} was expected on new rows. Choose with a margin."
    if verdict.kind == "missing" and result.record.rule.layout:
        text = text.replace("of class", "of the rows for", 1)
    return f"{OUTCOMES[verdict.outcome]}{where}{text}"
