"""The tests that need no labels: whether the flagged share and the scores look as recorded."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.core.classes import key
from thresholdlab.core.curve.curve import Curve, sweep_rows
from thresholdlab.core.curve.parts import PerThreshold
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.evaluation.drift import Change, earliest
from thresholdlab.core.evaluation.periods import History, days_spanned
from thresholdlab.core.evaluation.subsets import effective_sizes, is_clearly_missed
from thresholdlab.core.numbers import Rate
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.text import quoted
from thresholdlab.core.uncertainty.intervals import Estimate, estimates, is_worse, reviewed_share
from thresholdlab.decision.record import Record
from thresholdlab.decision.rule import Rule
from thresholdlab.decision.verdicts import (
    BOUND_CONFIDENCE,
    REVIEWS,
    Kind,
    Outcome,
    Verdict,
    missing_share,
    recorded,
)
from thresholdlab.io import names
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.copies import narrowed
from thresholdlab.io.guess.extras import guess_group, time_question
from thresholdlab.io.guess.multilabel import guess_layout
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.layouts.cells import read_classes
from thresholdlab.io.layouts.dates import no_dates, read_times
from thresholdlab.io.layouts.subjects import subject_codes
from thresholdlab.io.roles import Roles
from thresholdlab.io.rows import LeftOut, read_masses, rough_counts
from thresholdlab.io.split import RowSet, read_split, recorded_roles, unguessed

FEWEST_CASES = 50
_SHARE_FLAGGED = "fpr"  # Without labels, every row is kept as a negative.
# False alarms: over all rows, over all single periods together, and in the scan for a change.
_RISK, _RISK_BY_PERIOD, _RISK_OF_A_CHANGE = 0.04, 0.02, 0.01
# However many rows there are, a smaller shift passes: of the flagged share, and in points.
_TOLERATED_FLAGGED, _TOLERATED_POINTS = 0.05, 0.01


@dataclass(frozen=True, eq=False, kw_only=True)
class Unlabelled:
    """One part's rows."""

    curve: Curve
    """Of those that have a score, all as negatives."""
    times: Any
    unscored: int


@dataclass(frozen=True, kw_only=True)
class PeriodShifts:
    """The verdicts on one period's scores."""

    name: str
    cases: int
    verdicts: tuple[Verdict, ...]
    mark: str
    """Whether it is "empty" or "partial"."""


def has_labels(rule: Rule, table: Table) -> bool:
    """Whether the record's column of labels is there and has any.

    Labels that were merely renamed are refused, lest a gate become the weaker check unasked.
    """
    if layout := rule.division.layout:
        keys = set(map(key, layout.truth))
        if truth := [name for name in table.columns if key(name) in keys]:
            return any(Column(table, name).keys for name in truth)
        found = guess_layout(table, Roles())
        if found and layout.truth:
            raise _renamed(layout.truth[0], found.truth[0], "Name the columns as recorded")
        return found is not None
    long_form = rule.decoding.long_form_of(table) if rule.decoding else None
    label = long_form.truth if long_form else str(rule.columns.label)
    taken = rule.columns.columns() | ({long_form.names} if long_form else set())
    if label in table.columns:
        return any(read_classes(table, label).sizes)
    vocabulary = names.TRUTH | names.LABEL | names.subject(label) | names.subject(rule.positive)
    for name in table.columns:
        is_like = names.is_just(name, vocabulary) or name.casefold() == label.casefold()
        if is_like and name not in taken:
            raise _renamed(label, name, "Add ", Option("label", name))
    return False


def _renamed(label: str, found: str, *remedy: str | Option) -> InputError:
    return InputError(
        f"There is no column {quoted(label)}, but {quoted(found)} may hold the labels. ",
        *remedy,
        ", or test the scores alone with ",
        Option("unlabelled"),
        ".",
    )


def read_unlabelled(
    record: Record, table: Table, time: str | None, notes: list[str], *, with_times: bool
) -> dict[str | None, Unlabelled]:
    """The rows to report on, or else all that the model was not trained on.

    They are by part, and under None all together. Those of segments then score their decisions.
    """
    rule, table = record.rule, narrowed(table, record.roles)
    roles, pooled = unguessed(recorded_roles(record.roles, table), table)
    optional = "label", "weight", "count"
    absent = [role for role in optional if getattr(roles, role) not in table.columns]
    split = read_split(table, replace(roles, time=time or roles.time).without(*absent))
    is_asked = record.roles.report_on and not with_times
    judged = split.held_out if is_asked and split.held_out else split.out_of_sample
    table, roles = judged.alone(), split.roles
    notes += [*pooled, *table.notes]
    if with_times and not roles.time:
        raise time_question(split.times) if split.times else no_dates()
    if long_form := rule.decoding_for(table).long_form_of(table):
        table = RowSet(table, np.flatnonzero(long_form.has_label(table))).alone()
    by_part = rule.scores(table, notes)
    group = (
        guess_group([Column(table, name) for name in table.columns], roles)
        if roles.group is None
        else roles.group
    )
    subjects = subject_codes(table.data[group]) if group else None
    if subjects is not None:
        notes.append(f"Rows with the same {quoted(group)} count as one subject.")
    is_scored = np.zeros(len(table), bool)
    for rows, scores in by_part.values():
        is_scored[rows] |= ~np.isnan(scores)
    are_misses = rule.columns.missing_scores == "misses"
    left_out = LeftOut(np.flatnonzero(~(is_scored | are_misses)), {})
    weights, counts = read_masses(table, roles, left_out)["weight"], rough_counts(table, roles)
    if weights is not None:
        weights = np.insert(weights, left_out.rows - np.arange(len(left_out)), 0)
    has_use = with_times or (record.plan.rates and roles.time)
    times = read_times(table, str(roles.time), roles.day_first) if has_use else None

    def part(rows: Ints | slice, scores: Floats, *, is_lower: bool = False) -> Unlabelled:
        is_known = ~np.isnan(scores) | are_misses

        def own(column: Any) -> Any:
            return None if column is None else column[rows][is_known]

        curve = sweep_rows(
            np.zeros(np.count_nonzero(is_known), bool),
            np.nan_to_num(scores[is_known], nan=np.nan),  # Infinity ranks beyond the others.
            own(weights),
            own(counts),
            groups=own(subjects),
            lower_is_positive=is_lower,
            has_misses=are_misses,
        )
        unscored = np.isnan(scores) * (1 if counts is None else counts[rows])
        return Unlabelled(curve=curve, times=own(times), unscored=int(unscored.sum()))

    found: dict[str | None, Unlabelled] = {
        name if record.parts else None: part(*own, is_lower=rule.lower_is_positive)
        for name, own in by_part.items()
    }
    if record.parts and rule.division.splits_rows:
        decided = np.empty(len(table))
        for name, (rows, scores) in by_part.items():
            decided[rows] = np.where(np.isnan(scores), np.nan, rule.codes(scores, name))
        found[None] = part(slice(None), decided)
    return found


def score_verdicts(
    record: Record, rows: Unlabelled, among: float, lacked: int
) -> Iterator[Verdict]:
    """For a record of one part, `among` so many, that had `lacked` scores missing."""
    curve = rows.curve
    yield from _shifts(record, curve, _RISK / among)
    if rows.unscored:
        before = (lacked, record.data.cases) if lacked else None
        yield missing_share(record, "", rows.unscored, [curve.negatives], before, among)
    if (size := effective_sizes(curve)[1]) < FEWEST_CASES:
        yield Verdict(kind="size", subject="", outcome="cannot tell", value=size)


def budget_verdicts(
    record: Record, rows: dict[str | None, Unlabelled], notes: list[str]
) -> Iterator[Verdict]:
    """A limit on what is flagged or reviewed in a day needs no labels, but it does need dates."""
    plan, placement = record.plan, record.rule.placement
    limits = [c for c in (plan.bounds if record.parts else plan.goal.constraints) if c.rate]
    limits = [c for c in limits if c.metric.key == "flagged_count"]
    if capacity := Rate.parse(plan.capacity):
        limits.append(Constraint(REVIEWS, "<=", capacity.total, rate=capacity))
    parts = {name: own for name, own in rows.items() if (name is None) != bool(record.parts)}
    times = [own.times for own in parts.values() if own.times is not None]
    if not (days := days_spanned(np.concatenate(times)) if times else None):
        notes += ["These rows have no dates, so the limit by the day is not tested."] * bool(limits)
        return

    def counted(name: str | None, limit: Constraint) -> Estimate:
        curve, cuts = parts[name].curve, placement[name]
        cuts = cuts if limit.metric is REVIEWS else PerThreshold(curve.oriented(np.inf), cuts.flag)
        return reviewed_share(curve, cuts, BOUND_CONFIDENCE).times(curve.at(None).total)

    for limit in limits:
        assert limit.rate
        names = [name for name, own in parts.items() if own.curve.cases]
        groups = (
            {n: [n] for n in names if limit.binds(n)} if limit.scope == "each" else {None: names}
        )
        for part, group in groups.items():
            sums = np.sum([astuple(counted(name, limit)) for name in group], axis=0)
            found = Estimate(*sums.tolist()).times(1 / replace(limit.rate, days=days).periods)
            wanted = replace(limit, bound=limit.rate.size, rate=None)
            yield Verdict(
                kind="constraint",
                subject=limit.metric.key,
                outcome="failed" if is_clearly_missed(wanted, found) else "passed",
                constraint=str(limit),
                is_met=not wanted.shortfall(found.value),
                part=part,
                confidence=BOUND_CONFIDENCE,
                **vars(found),
            )


def period_shifts(
    record: Record, history: History, among: float
) -> tuple[list[PeriodShifts], Verdict]:
    """Each period's verdicts, and one on them all."""
    periods = [
        PeriodShifts(
            name=name,
            cases=curve.cases,
            verdicts=tuple(_shifts(record, curve, _RISK_BY_PERIOD / len(history) / among)),
            mark=mark,
        )
        for name, curve, mark in zip(
            history.timeline.names, history.curves, history.marks, strict=True
        )
    ]
    failing = [index for index, each in enumerate(periods) if any(v.fails for v in each.verdicts)]
    # A shift too small to fail any one period can still be dated from many.
    if change := _first_change(record, history, among):
        failing.append(change.periods.start)
    first = periods[min(failing)].name if failing else None
    outcome: Outcome = "failed" if failing else "passed"
    return periods, Verdict(
        kind="period", subject="scores", outcome=outcome, value=math.nan, period=first
    )


def _first_change(record: Record, history: History, among: float) -> Change | None:
    """The first change between periods that leads away from the record."""
    middle = sorted(record.distribution, key=lambda each: abs(each.share - 0.5))[:1]
    thresholds = [*record.rule.thresholds, *(each.threshold for each in middle)]
    risk = _RISK_OF_A_CHANGE / among / len(thresholds)
    changes = (history.series(at, _SHARE_FLAGGED).first_change(risk) for at in thresholds)

    def leads_away(change: Change) -> bool:
        return any(each.fails for each in _shifts(record, history.pooled(change.periods), _RISK))

    return earliest(*(change for change in changes if change and leads_away(change)))


def _shifts(record: Record, curve: Curve, risk: float) -> Iterator[Verdict]:
    """A verdict on each threshold's flagged share, and on the quantile that has moved most."""
    if not curve.cases:
        return
    cuts = record.rule.thresholds.items()
    for action, threshold in cuts:
        then = recorded(record, action, "flagged")
        tolerance = _TOLERATED_FLAGGED * min(then.value, 1 - then.value)
        verdict = _shift("flagged", curve, threshold, then, tolerance, risk / 2 / len(cuts))
        yield replace(verdict, subject=action)
    quantiles = [
        _shift(
            "distribution",
            curve,
            each.threshold,
            Estimate(each.low, each.high, each.share),
            _TOLERATED_POINTS,
            risk / 2 / len(record.distribution),
        )
        for each in record.distribution
    ]
    if quantiles:
        yield max(quantiles, key=lambda each: (each.fails, abs(each.value - (each.recorded or 0))))


def _shift(
    kind: Kind, curve: Curve, threshold: float, then: Estimate, tolerance: float, risk: float
) -> Verdict:
    now = estimates(curve, threshold, [_SHARE_FLAGGED])[_SHARE_FLAGGED]
    is_lower = now.value < then.value
    allowed = then.moved_to(then.value + (-tolerance if is_lower else tolerance))
    fails = is_worse(now, allowed, higher_is_better=is_lower, risk=risk / 2)
    return Verdict(
        kind=kind,
        subject="scores",
        outcome="failed" if fails else "passed",
        recorded=then.value,
        threshold=threshold,
        **vars(now),
    )
