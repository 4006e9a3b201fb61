"""The result of a check, in sentences and tables."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.vocabulary import in_prose, noun
from thresholdlab.core.evaluation.subsets import FEWEST_IN_A_CLASS
from thresholdlab.core.numbers import Style, bound_text, number, span, threshold_text
from thresholdlab.core.text import capitalised, counted, joined, listed, quoted
from thresholdlab.core.uncertainty.intervals import Interval
from thresholdlab.decision.check import Check
from thresholdlab.decision.record import Number, Record
from thresholdlab.decision.unlabelled import FEWEST_CASES
from thresholdlab.decision.verdicts import OF_REVIEWS, Verdict
from thresholdlab.report.subsets import (
    caveats,
    history_sentences,
    in_period,
    periods_data,
    subset_table,
)
from thresholdlab.report.summary import (
    at_size_of,
    change,
    cuts_text,
    key_results,
    shown_keys,
    total_rows,
)
from thresholdlab.report.text import TextTable, shown, with_interval, without_empty_columns

_CAUSES = {
    "drift": "The data has drifted: the recorded {} was better by more than noise.",
    "luck": "The threshold was lucky: the recorded {} is within noise of this. Choose it again "
    "on more rows, or with a guarantee.",
    "never met": "The recorded data did not meet it either ({}).",
}
_MOST_FAILURES = 20
_CONCLUSIONS = {
    "passed": "The check passed.",
    "failed": "The check failed.",
    "cannot tell": "The check cannot tell from these rows, so it has not passed.",
}
OUTCOMES = {"passed": "ok", "failed": "FAILED", "cannot tell": "CANNOT TELL"}


def opening(result: Check) -> list[str]:
    """What the thresholds do on the new data: as it is, and then at any recorded prevalence."""
    if result.now is None:
        had_labels = result.record.rule.columns.is_labelled
        why = "Labels are absent" if had_labels else "The record was made without labels"
        return [
            f"{result.record.rule}. On {result.name}, {counted(result.cases, 'case')}:",
            f"{why}, so this tests only whether the scores look as recorded. It cannot "
            "show that the goal is still met.",
        ]
    records = filter(None, (result.as_sampled, result.now))
    return [f"{result.record.rule}. On {result.name}:", *(each.sentence for each in records)]


def table(result: Check) -> TextTable:
    """The recorded and the new results, and those at the file's own prevalence if they differ."""
    record, now, own = result.record, result.now, result.as_sampled
    if now is None:
        shares = [
            v
            for v in result.verdicts
            if v.kind == "flagged" or (v.threshold is not None and (v.fails or not v.part))
        ]
        rows = [
            [
                f"{v.part}: " * bool(v.part) + _share_name(result, v),
                shown(v.recorded, "percent"),
                _share(v),
            ]
            for v in shares
        ]
        return [["", "Recorded", "Now (95% interval)"], *rows]
    if record.parts:
        return _part_table(result, now)
    rows = change(record, now)
    if own is None:
        return rows
    same_rows = key_results(replace(own, plan=now.plan))
    cells = [shown(at_size_of(record, cut).metrics[k], metric(k).style) for cut, k, _ in same_rows]
    column = [f"At the file's {_prevalence(own)}", *cells, shown(own.auc, "score")]
    return [[*row, cell] for row, cell in zip(rows, column, strict=True)]


def _part_table(result: Check, now: Record) -> TextTable:
    """Each part's results as recorded and now, and then the totals'."""
    record, rule = result.record, result.record.rule
    measures = [each for each in map(metric, shown_keys(record)) if each.style != "amount"]
    failed = {each.part for each in result.verdicts if each.fails}

    def moves(before: Mapping[str, Number], after: Mapping[str, Number]) -> list[str]:
        return [
            f"{shown(before.get(m.key), m.style)} → {shown(after[m.key], m.style)}"
            for m in measures
        ]

    header = map(capitalised, (rule.division.noun, "threshold", rule.words.positives))
    rows = [[*header, *(f"{record.plan.heading(each.key)}, then → now" for each in measures), ""]]
    for name, part in now.parts.items():
        cells = moves(record.parts[name].metrics if name in record.parts else {}, part.metrics)
        cut, mark = cuts_text(rule.placement[name]), OUTCOMES["failed"] * (name in failed)
        rows.append([name, cut, number(part.matrix.positives), *cells, mark])
    size = number(now.matrix.positives)
    for title, average in total_rows(record).items():
        rows.append([title, "", size, *moves(record.totals[average], now.totals[average]), ""])
    return rows


def period_tables(result: Check) -> list[TextTable]:
    """One a threshold, or without labels one for all. A part has its own if it failed."""
    found = [_shift_table(result)] if result.periods else []
    for name, history in result.histories.items():
        for action, each in history.items():
            if each.stopped or name is None:
                found.append(rows := subset_table(each, each.every.capitalize()))
                rows[0][0] += f", for {name}" * bool(name)
                rows[0][0] += f", at the {action} threshold" * bool(history.review)
    return found


def _shift_table(result: Check) -> TextTable:
    actions = [v.subject for v in result.verdicts if v.kind == "flagged" and not v.part]
    head = [str(result.every).capitalize(), "Cases", *(_share_of(result, each) for each in actions)]
    rows = [[*head, "Largest shift in the scores", "Note"]]
    for period in result.periods:
        shares = [
            _share(each) for each in period.verdicts if each.kind == "flagged" and not each.part
        ]
        shifts = [v.value - (v.recorded or 0) for v in period.verdicts if v.kind == "distribution"]
        failed = dict.fromkeys(
            quoted(v.part)
            if v.part
            else "the scores"
            if v.kind == "distribution"
            else f"the {_share_name(result, v).lower()}"
            for v in period.verdicts
            if v.fails
        )
        note = "; ".join(filter(None, [period.mark, f"{joined(failed)} moved" if failed else ""]))
        largest = f"{100 * max(shifts, key=abs):+.1f} points" if shifts else ""
        rows.append(
            [period.name, number(period.cases), *(shares or [""] * len(actions)), largest, note]
        )
    return without_empty_columns(rows)


def as_data(result: Check) -> dict[str, Any]:
    by_part = {name: each.map(periods_data) for name, each in result.histories.items()}
    data = {
        name: {"history": own.flag, "review_history": own.review} for name, own in by_part.items()
    }
    return result.as_dict() | data.pop(None, {}) | ({"histories": data} if data else {})


def findings(result: Check) -> list[str]:
    """A sentence for each test, any cautions, and the conclusion.

    Of the labels or segments, only those that failed a test are spelt out.
    """
    sentences = [_sentence(result, each) for each in result.verdicts if each.part is None]
    of_parts: dict[str, list[Verdict]] = {}
    for each in result.verdicts:
        if each.part is not None:
            of_parts.setdefault(_test(result, each), []).append(each)
    for test, verdicts in of_parts.items():
        failed = [each for each in verdicts if each.fails]
        sentences += [_sentence(result, each) for each in failed[:_MOST_FAILURES]]
        if more := failed[_MOST_FAILURES:]:
            sentences.append(
                f"{OUTCOMES['failed']}: {test}, for {listed(v.part for v in more)} too."
            )
        if len(verdicts) == 1 and not failed:
            sentences.append(_sentence(result, verdicts[0]))
        elif rest := [each for each in verdicts if not each.fails]:
            close = [each.part for each in rest if not each.is_met]
            within = f" It is missed within sampling noise for {listed(close)}." if close else ""
            parts = counted(len({each.part for each in rest}), result.record.rule.division.noun)
            sentences.append(f"{OUTCOMES[rest[0].outcome]}: {test}, for {parts}.{within}")
    if result.untested:
        sentences.append(f"There are too few rows to vouch for {listed(result.untested)} alone.")
    if result.now is None:
        sentences += _cautions(result)
    elif own := result.as_sampled:
        sentences.append(
            f"These tests are at the recorded prevalence of {_prevalence(result.now)}. At the "
            f"file's own, {_prevalence(own)}, {in_prose(metric('precision'))} is "
            f"{shown(own.metrics['precision'], 'percent')}."
        )
    if result.now and result.record.plan.lacks_code:
        sentences.append(
            f"The record holds no code for {result.record.plan.goal.metric.label}, so the error "
            "rates are tested in its place."
        )
    if result.is_own_data:
        sentences.append("These are the rows that the record was made on, so they test no drift.")
    return [*sentences, _CONCLUSIONS[result.outcome]]


def _test(result: Check, verdict: Verdict) -> str:
    """What a verdict on one of several parts tests."""
    if verdict.kind in ("goal", "auc", "errors"):
        return f"{_described(verdict.subject)[0]} is as expected"
    names = {
        "size": "there are enough rows",
        "missing": "no more scores are missing",
        "period": f"no {result.every} shows that a threshold stopped holding",
        "distribution": "the scores' distribution is as recorded",
    }
    return (
        verdict.constraint
        or names.get(verdict.kind)
        or f"the {_share_name(result, verdict).lower()} is as recorded"
    )


def _sentence(result: Check, verdict: Verdict) -> str:
    is_close = verdict.outcome == "passed" and not verdict.is_met
    where = "" if verdict.part is None else f" for {quoted(verdict.part)}"
    where += ", within sampling noise" * is_close
    where += f", by {result.every}" * (verdict.kind == "period" and bool(result.histories))
    return f"{OUTCOMES[verdict.outcome]}{where}: {_finding(result, verdict)}"


def _finding(result: Check, verdict: Verdict) -> str:
    record, kind = result.record, verdict.kind
    if kind == "size":
        what = noun(verdict.subject) if verdict.subject else "cases"
        needed = (
            f"a check needs {FEWEST_IN_A_CLASS} of each class"
            if verdict.subject
            else f"this check needs {FEWEST_CASES}"
        )
        return f"too few rows. They count as {number(verdict.value)} {what}, and {needed}."
    if kind == "missing":
        whose = f"class {quoted(verdict.subject)}" if verdict.subject else "the rows"
        lacking, before = number(verdict.value, "percent"), shown(verdict.recorded, "percent")
        return f"scores are missing for {lacking} of {whose}, against {before} as recorded."
    if kind == "period" and result.histories:
        history = result.histories[verdict.part]["flag" if verdict.subject == "flag" else "review"]
        return " ".join([*history_sentences(history), *caveats(history)])
    if kind == "period":
        if verdict.period is None:
            return f"no single {result.every} differs from the record beyond noise."
        return (
            "the scores first differ from the record "
            f"{in_period(str(result.every), verdict.period)}."
        )
    if kind in ("flagged", "distribution"):
        lead = "the scores' distribution differs most in the " * (kind == "distribution")
        before, found = shown(verdict.recorded, "percent"), number(verdict.value, "percent")
        remark = " That is more than noise." * verdict.fails
        return (
            f"{lead}{_share_name(result, verdict).lower()}, recorded {before}; found "
            f"{found}.{remark}"
        )
    name, style = _described(verdict.subject)
    recorded, found = shown(verdict.recorded, style), _found(verdict, style, verdict.confidence)
    if kind == "constraint":
        cause = f" {_CAUSES[verdict.cause].format(recorded)}" if verdict.cause else ""
        if (
            verdict.cause == "luck"
            and verdict.average == record.plan.average
            and record.parts
            and record.expected
        ):
            expected = shown(record.expected[verdict.subject], style)
            cause = f" That is no drift: {expected} was expected on new rows. Choose with a margin."
        wanted, _, span_of_days = str(verdict.constraint).partition(" over ")
        unit = f" a {wanted.rpartition('/')[2]}" * bool(span_of_days.endswith(" days"))
        return f"{wanted if unit else verdict.constraint}; found {found}{unit}.{cause}"
    remark = " That is worse by more than noise." if verdict.fails else ""
    if verdict.outcome == "cannot tell" and kind == "auc":
        remark = " These rows do not show that the scores beat random ones."
    name = record.plan.total_name() if verdict.average else name
    return f"{name}, expected {recorded}; found {found}.{remark}"


def _share_name(result: Check, verdict: Verdict) -> str:
    if verdict.kind == "flagged":
        return _share_of(result, verdict.subject)
    sign = "≤" if result.record.rule.lower_is_positive else "≥"
    return f"Share scoring {sign} {threshold_text(verdict.threshold or 0.0)}"


def _share_of(result: Check, action: str) -> str:
    return f"Share {result.record.rule.words.flagged}" + " or reviewed" * (action == "review")


def _share(verdict: Verdict) -> str:
    return with_interval(verdict.value, Interval(verdict.low, verdict.high), "percent")


def _prevalence(record: Record) -> str:
    return number(record.matrix.positives / record.matrix.total, "percent")


def _described(subject: str) -> tuple[str, Style]:
    if subject == "auc":
        return "AUC", "score"
    measure = OF_REVIEWS.get(subject) or metric(subject)
    return in_prose(measure), measure.style


def _found(verdict: Verdict, style: Style, confidence: float) -> str:
    if math.isnan(verdict.value):
        return "it undefined on these rows"
    interval = span(verdict.low, verdict.high, style)
    return f"{number(verdict.value, style)} ({_level(confidence)} interval {interval})"


def _level(confidence: float) -> str:
    """Such as 99% or 99.996%, rounded down."""
    return f"{100 - float(bound_text(round(100 * (1 - confidence), 12))):.12g}%"


def _cautions(result: Check) -> Iterator[str]:
    record = result.record
    if not any(each.distribution for each in record.by_part.values()):
        yield (
            "This record has no summary of its scores, so only the share flagged is tested. Save "
            "it again to add one."
        )
    if prevalence := record.plan.prevalence:
        yield (
            f"The recorded shares are for a prevalence of {number(prevalence, 'percent')}, so they "
            "fit a plain sample of production, and not a downsampled one."
        )
    if result.undated:
        yield f"Left out of the periods for having no date: {counted(result.undated, 'case')}."
