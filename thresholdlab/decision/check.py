"""Whether a recorded decision still holds on new data, with or without labels."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.parts import ALL, Action, Curves, PerThreshold
from thresholdlab.core.curve.vocabulary import UNLABELLED
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.evaluation.periods import History, PeriodResults, Timeline, follow
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import Displayed
from thresholdlab.decision.apply import cases_as_recorded, read_as_recorded, swept_as_recorded
from thresholdlab.decision.budgets import days_note
from thresholdlab.decision.record import Record, RecordSource, read_record
from thresholdlab.decision.results import Study, carried_over
from thresholdlab.decision.unlabelled import (
    PeriodShifts,
    budget_verdicts,
    has_labels,
    period_shifts,
    read_unlabelled,
    score_verdicts,
)
from thresholdlab.decision.verdicts import (
    SHARE_OF_A_TOTAL,
    Outcome,
    Verdict,
    class_sizes,
    constraints,
    error_rates,
    missing_scores,
    performance,
)
from thresholdlab.io.dataset import as_cases
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.resolve import stacked
from thresholdlab.io.roles import NONE
from thresholdlab.io.rows import RowsNote
from thresholdlab.io.scores import Cases

_UNDATED = "These rows have no dates, so as many cases are taken to come in a day as were recorded."
_ERRORS = {"flag": "fpr", "review": "recall"}


@dataclass(frozen=True, kw_only=True)
class Check(Displayed):
    """The result of `check`. It is true only if the check passed."""

    verdicts: tuple[Verdict, ...]
    """One for each test, with its `kind`, `subject`, `part`, `outcome` and figures."""
    record: Record
    name: str
    """Of the rows that were checked."""
    cases: int
    notes: tuple[str, ...] = ()
    """On how the rows were read."""
    untested: tuple[str, ...] = ()
    """The labels or segments with too few rows to be vouched for on their own."""
    now: Record | None = None
    """With labels: the recorded thresholds' results on the new data, at any recorded prevalence."""
    as_sampled: Record | None = None
    """Where a prevalence was recorded: the same at the new data's own."""
    is_own_data: bool = False
    """Whether these are the rows that the record was made on."""
    every: str | None = None
    """The kind of period, if the check was by period."""
    undated: int = 0
    histories: dict[str | None, PerThreshold[PeriodResults]] = field(default_factory=dict)
    """With labels: the results by period at each threshold, by part and under None for all rows."""
    periods: tuple[PeriodShifts, ...] = ()
    """Without labels: each period's verdicts."""

    @property
    def history(self) -> PerThreshold[PeriodResults] | None:
        """`histories`, for all the rows together. Many labels have none."""
        return self.histories.get(None)

    @property
    def outcome(self) -> Outcome:
        """One of "passed", "failed" and "cannot tell"."""
        outcomes = {verdict.outcome for verdict in self.verdicts}
        if "failed" in outcomes:
            return "failed"
        return "cannot tell" if "cannot tell" in outcomes else "passed"

    @property
    def passed(self) -> bool:
        """Whether every test passed. Too few rows do not."""
        return self.outcome == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def as_dict(self) -> dict[str, Any]:
        """The fields of `now`, if there are labels, and the outcome with its verdicts."""
        verdicts = [vars(each) | {"fails": each.fails} for each in self.verdicts]
        found = {
            "passed": self.passed,
            "outcome": self.outcome,
            "verdicts": verdicts,
            "constraints": [each for each in verdicts if each["constraint"]],
            "has_labels": self.now is not None,
            "untested": list(self.untested),
        }
        if self.now is None:
            return found | {
                "cases": self.cases,
                "every": self.every,
                "undated": self.undated,
                "periods": self.periods or None,
            }
        own = self.as_sampled and self.as_sampled.as_dict()
        sampled = own and {key: own[key] for key in ("counts", "metrics", "intervals")}
        return self.now.as_dict() | found | {"as_sampled": sampled}


def check(
    record: RecordSource,
    source: Any,
    y_score: Any = None,
    *,
    strict: bool = False,
    time: str | None = None,
    every: str | None = None,
    unlabelled: bool = False,
) -> Check:
    """Test whether a record's thresholds still do on new data what it says.

    The check fails if a constraint is missed, if the goal's metric or the AUC is worse than
    expected, or if scores have gone missing, each by more than sampling noise. With too few rows
    it cannot tell, and does not pass. Without labels, it tests whether the flagged share and the
    distribution of the scores are as recorded.

    Parameters
    ----------
    record : Record or path
        The decision.
    source : Scores, Curve, data frame or path
        New scores, with or without labels. A file or frame is read as the record's data was.
    y_score : array-like, optional
        Each row's score, where `source` is each row's label.
    strict : bool, default False
        Fail a constraint that is missed at all, even within sampling noise.
    time : str, optional
        A column of dates. The check then also fails if the threshold stopped holding on the way.
    every : {"day", "week", "month", "quarter", "year"}, optional
        The length of a period. Without `time`, the column is guessed.
    unlabelled : bool, default False
        Ignore any labels, and test the scores of all rows.

    Returns
    -------
    Check
        Its `outcome` and the `verdicts` behind that. True only if it `passed`. With labels it
        has the results `now`.

    Examples
    --------
    >>> from thresholdlab import decide
    >>> rows = {"label": [0, 0, 1, 1] * 50, "score": [0.1, 0.4, 0.35, 0.8] * 50}
    >>> record = decide(rows, require=["recall>=0.9"])
    >>> check(record, rows).passed, check(record, rows | {"score": [0.2] * 200}).outcome
    (True, 'failed')
    """
    record = read_record(record)
    source = source if y_score is None else swept_as_recorded(record, source, y_score)
    unlabelled |= record.rule.words is UNLABELLED
    is_by_period = bool(every) or time not in (None, NONE)
    if not isinstance(source, Cases | Curve | Curves):
        source = stacked(read_as_recorded(record, source), record.rule.columns)
    elif unlabelled := unlabelled or not as_cases(source).curves.first.is_labelled:
        source = getattr(source, "source", as_cases(source).table)
    if isinstance(source, Table) and (unlabelled or not has_labels(record.rule, source)):
        if strict:
            raise InputError(
                Option("strict"), " is for constraints, which cannot be tested without labels."
            )
        return _without_labels(record, source, time, every, is_by_period=is_by_period)
    cases = cases_as_recorded(record, source)
    judged = cases.judged
    found = check_labelled(record, judged, strict=strict)
    notes = cases.notes
    if judged is not (cases.held_out or cases):  # The rows in no part are not left out here.
        notes = tuple(note for note in notes if not isinstance(note, RowsNote))
    found = replace(found, notes=(*notes, *found.notes))
    if not is_by_period:
        return found
    # A part of a split has the file's other parts in its history, and a second file only itself.
    dated = cases if judged.table is cases.table else judged
    if time:
        dated = replace(dated, roles=replace(dated.roles, time=dated.table.find(time)))
    return _by_period(found, dated, every)


def check_labelled(record: Record, cases: Cases, *, strict: bool = False) -> Check:
    """Of exactly these rows, which were read as recorded."""
    study = Study.under(record, cases)
    now = carried_over(record, study)
    is_own_data = now.has_same_results(record)
    whole = study.retest(record, is_own_data=is_own_data)
    verdicts = [*missing_scores(record, cases)]
    for retest in (whole, *whole.parts):
        verdicts += constraints(retest, strict=strict)
        if not is_own_data:
            verdicts += class_sizes(retest)
            verdicts += [*performance(retest), *error_rates(retest)] if retest.has_enough else []
    verdicts.sort(key=lambda each: each.kind != "constraint")
    as_sampled = None
    if (curve := study.curves.whole) and curve.prevalence is not None:
        unscaled = replace(record, plan=replace(record.plan, prevalence=None, volume=None))
        scores = cases.for_part(ALL)
        own = replace(scores, swept=scores.curve.with_prevalence(None), swept_curves=None)
        if not cases.swept_curves:
            as_sampled = carried_over(unscaled, Study.under(unscaled, own))
    tested = {each.part for each in whole.parts if each.has_enough or is_own_data}
    return Check(
        verdicts=_told(verdicts),
        record=record,
        name=now.data.title,
        cases=now.data.cases,
        now=now,
        as_sampled=as_sampled,
        is_own_data=is_own_data,
        notes=(cases.describe_left_out(), _days_note(record, cases)),
        untested=tuple(name for name in record.rule.each if name not in tested),
    )


def _days_note(record: Record, cases: Cases) -> str:
    return days_note(cases, record.plan) if cases.has_dates or not record.plan.rates else _UNDATED


def _told(verdicts: list[Verdict], named: Container[str] = ()) -> tuple[Verdict, ...]:
    """There are nearly always some rare parts, so one that cannot tell holds up no check.

    A constraint that no part can tell about does, and so does a part that one has `named`.
    """
    told = {None, *(each.constraint for each in verdicts if each.outcome != "cannot tell")}
    return tuple(
        each
        for each in verdicts
        if each.part is None
        or each.outcome != "cannot tell"
        or each.constraint not in told
        or each.part in named
    )


class _Tested(NamedTuple):
    record: Record
    """Of one part."""
    among: float
    """Its risk of a false alarm is one in so many of the check's."""


def _tested(record: Record) -> dict[str | None, _Tested]:
    """Each part and, under None, all the rows together where each has one decision."""
    if not record.parts:
        return {None: _Tested(record, 1)}
    found: dict[str | None, _Tested] = {}
    if has_total := record.rule.division.splits_rows:
        found[None] = _Tested(_in_total(record), 1 / SHARE_OF_A_TOTAL)
    among = len(record.rule.each) / (1 - SHARE_OF_A_TOTAL * has_total)
    return found | {name: _Tested(record.part(name), among) for name in record.rule.each}


def _in_total(record: Record) -> Record:
    """The parts as one, whose score is the decision's place in `DECISIONS`."""
    plan, rule = record.plan, record.rule.part(None)
    totals = tuple(str(bound.unscoped) for bound in plan.bounds if bound.scope == "micro")

    def summed(evidence: Any) -> Any:
        return evidence if plan.average == "micro" else replace(evidence, metrics={}, intervals={})

    return replace(
        summed(record),
        rule=replace(rule, thresholds=PerThreshold(2.0, 1.0 if record.review else None)),
        plan=replace(plan.for_one(), require=totals, confidence=None),
        review=record.review and summed(record.review),
        parts={},
    )


def _by_period(found: Check, cases: Cases, every: str | None) -> Check:
    record, rows = found.record, cases.out_of_sample
    study, times, tested = Study.under(record, rows), rows.dated(), _tested(record)
    curves = study.curves

    def followed(name: str | None, action: Action) -> PeriodResults:
        own, among = tested[name]
        bounds = tuple(str(wanted) for each, wanted in own.plan.targets if each == action)
        # Two thresholds have no one metric to optimise, so each is held to its own kind of error.
        aim = _ERRORS[action] if own.review else own.plan.optimize
        is_total = name is None and record.parts
        # The curves are under the plan's assumptions already.
        history = History(
            study.at(record.rule.placement).decided()
            if is_total
            else curves.with_rows(name or ALL),
            times,
            Plan(optimize=aim, require=bounds),
            every,
            volume=own.matrix.total,
            tuned_until=cases.last_tuned,
        )
        results = follow(history, own.rule.thresholds[action], among=among)
        return replace(results, threshold=math.nan) if is_total else results

    actions: PerThreshold[Action] = PerThreshold("flag", "review" if record.review else None)
    histories = {
        name: actions.map(partial(followed, name))
        for name, own in tested.items()
        if name is None or (curves[name].cases and own.record.data.cases)
    }
    verdicts = [
        Verdict(
            kind="period",
            subject=action,
            part=name,
            outcome="failed" if each.stopped else "passed",
            value=each.stopped.after if each.stopped else math.nan,
            recorded=each.stopped.before if each.stopped else None,
            period=each.stopped_in.name if each.stopped_in else None,
        )
        for name, history in histories.items()
        for action, each in history.items()
    ]
    unit = next((history.flag.every for history in histories.values()), every)
    return replace(found, verdicts=(*found.verdicts, *verdicts), histories=histories, every=unit)


def _without_labels(
    record: Record, table: Table, time: str | None, every: str | None, *, is_by_period: bool
) -> Check:
    notes: list[str] = []
    rows = read_unlabelled(record, table, time, notes, with_times=is_by_period)
    tested = _tested(record)
    # A segment is never more than all the rows, and labels share theirs unless in long form.
    in_all = sum if record.rule.division.column and None not in tested else max
    histories = {}
    if is_by_period and any(own.curve.cases for own in rows.values()):
        every = Timeline.of(np.concatenate([own.times for own in rows.values()]), every).every
        histories = {
            name: History(rows[name].curve, rows[name].times, Plan(), every)
            for name in tested
            if rows[name].curve.cases
        }
    verdicts: list[Verdict] = []
    by_period: dict[str, list[PeriodShifts]] = defaultdict(list)
    for name, (own, among) in tested.items():
        of_part = partial(replace, part=name)
        verdicts += map(of_part, score_verdicts(own, rows[name], among, _lacked(record, name)))
        if name in histories:
            periods, verdict = period_shifts(own, histories[name], among)
            verdicts.append(of_part(verdict))
            for each in periods:
                by_period[each.name].append(replace(each, verdicts=(*map(of_part, each.verdicts),)))
    verdicts += budget_verdicts(record, rows, notes)
    untested = {each.part: None for each in verdicts if each.part and each.outcome == "cannot tell"}
    named = (
        untested if len(untested) == len(record.rule.each) else {c.part for c in record.plan.bounds}
    )
    return Check(
        verdicts=_told(verdicts, named),
        record=record,
        name=table.name,
        cases=in_all(rows[name].curve.cases for name in tested),
        notes=tuple(notes),
        untested=tuple(untested),
        every=every if histories else None,
        undated=in_all([0, *(each.undated for each in histories.values())]),
        periods=tuple(
            replace(
                max(found, key=lambda each: each.cases),
                cases=in_all(each.cases for each in found),
                verdicts=tuple(verdict for each in found for verdict in each.verdicts),
            )
            for _, found in sorted(by_period.items())
        ),
    )


def _lacked(record: Record, name: str | None) -> int:
    """How many of a part's recorded cases had no score. Segments get their share of all such."""
    data, own = record.data, record.parts.get(name or "")
    if own and record.rule.division.layout:
        return own.unscored
    size = own.positives + own.negatives if own else data.cases
    return round(sum(data.unscored or (data.left_out,)) * size / data.cases)
