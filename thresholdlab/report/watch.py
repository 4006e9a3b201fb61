"""A check without labels, in sentences and tables."""

from __future__ import annotations

from collections.abc import Iterator

from thresholdlab.core.numbers import number, span, threshold_text
from thresholdlab.core.text import counted, joined
from thresholdlab.decision.checking.verdicts import Verdict
from thresholdlab.decision.checking.watch import FEWEST_CASES, Watch
from thresholdlab.report.comparison.cells import unbroken, without_empty_columns
from thresholdlab.report.comparison.periods import in_period
from thresholdlab.report.summary import TextTable, shown

_SHARES = {"flag": "Share flagged", "review": "Share flagged or reviewed"}


def opening(result: Watch) -> list[str]:
    return [
        f"{result.record.rule}. On {result.name}, {counted(result.cases, 'case')}:",
        "Labels are absent, so this tests only whether the scores look as recorded. It cannot show "
        "that the goal is still met.",
    ]


def table(result: Watch) -> TextTable:
    shares = [each for each in result.verdicts if each.threshold is not None]
    rows = [[_name(result, each), shown(each.recorded, "percent"), _found(each)] for each in shares]
    return [["", "Recorded", "Now (95% interval)"], *rows]


def period_table(result: Watch) -> TextTable:
    actions = [action for action, _ in result.record.rule.thresholds.items()]
    head = [str(result.every).capitalize(), "Cases", *(_share(result, each) for each in actions)]
    rows = [[*head, "Largest shift in the scores", "Note"]]
    for period in result.periods:
        shares = [_found(each) for each in period.verdicts if each.kind == "flagged"]
        shifts = [_points(each) for each in period.verdicts if each.kind == "distribution"]
        failed = [
            "the scores" if each.kind == "distribution" else f"the {_name(result, each).lower()}"
            for each in period.verdicts
            if each.fails
        ]
        note = "; ".join(filter(None, [period.mark, f"{joined(failed)} moved" if failed else ""]))
        cells = shares or [""] * len(actions)
        rows.append([period.name, number(period.cases), *cells, "".join(shifts), note])
    return without_empty_columns(rows)


def finding(result: Watch, verdict: Verdict) -> str:
    recorded = shown(verdict.recorded, "percent")
    if verdict.kind == "size":
        size = number(verdict.value)
        return f"too few rows. They count as {size} cases, and this check needs {FEWEST_CASES}."
    if verdict.kind == "missing":
        lacking = number(verdict.value, "percent")
        return f"scores are missing for {lacking} of the rows, against {recorded} as recorded."
    if verdict.kind == "period":
        every = str(result.every)
        if verdict.period is None:
            return f"no single {every} differs from the record beyond noise."
        return f"the scores first differ from the record {in_period(every, verdict.period)}."
    subject = _name(result, verdict).lower()
    if verdict.kind == "distribution":
        subject = f"the scores' distribution differs most in the {subject}"
    remark = " That is more than noise." * verdict.fails
    return f"{subject}, recorded {recorded}; found {number(verdict.value, 'percent')}.{remark}"


def cautions(result: Watch) -> Iterator[str]:
    record = result.record
    if not record.distribution:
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


def _name(result: Watch, verdict: Verdict) -> str:
    if verdict.kind == "flagged":
        return _share(result, verdict.subject)
    sign = "≤" if result.record.rule.lower_is_positive else "≥"
    return f"Share scoring {sign} {threshold_text(verdict.threshold or 0.0)}"


def _share(result: Watch, action: str) -> str:
    return "Share answered" if result.record.rule.columns.abstain else _SHARES[action]


def _found(verdict: Verdict) -> str:
    interval = unbroken(span(verdict.low, verdict.high, "percent"))
    return f"{number(verdict.value, 'percent')} ({interval})"


def _points(verdict: Verdict) -> str:
    return f"{100 * (verdict.value - (verdict.recorded or 0)):+.1f} points"
