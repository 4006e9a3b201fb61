"""Whether a recorded decision still holds on new data."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from thresholdlab.core.comparison.periods import PeriodResults, follow
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.selection.goals import Action, PerThreshold
from thresholdlab.core.text import listed
from thresholdlab.decision.apply import read_as_recorded, scores_as_recorded
from thresholdlab.decision.checking.history import history_of
from thresholdlab.decision.checking.unlabelled import has_labels, read_unlabelled
from thresholdlab.decision.checking.verdicts import (
    Trial,
    Verdict,
    Verdicts,
    class_sizes,
    constraints,
    error_rates,
    missing_scores,
    performance,
)
from thresholdlab.decision.checking.watch import Watch, watch
from thresholdlab.decision.decide import carried_over
from thresholdlab.decision.joint.check import JointCheck, check_each
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.joint.scores import JointScores, Labelled
from thresholdlab.decision.record import Record
from thresholdlab.decision.storage import RecordSource, read_record
from thresholdlab.io.dataset import as_scores
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.resolve import stacked
from thresholdlab.io.roles import NONE
from thresholdlab.io.scores import Scores

_ERRORS = {"flag": "fpr", "review": "recall"}


@dataclass(frozen=True, kw_only=True)
class Check(Verdicts):
    """The result of `check` on labelled rows. It is true only if the check passed."""

    now: Record
    """The recorded thresholds' results on the new data, at any recorded prevalence."""
    as_sampled: Record | None
    """Where a prevalence was recorded: the same at the new data's own."""
    is_own_data: bool
    """Whether these are the rows that the record was made on."""
    history: PerThreshold[PeriodResults] | None = None
    """Each threshold's results by period, if they were asked for."""

    def as_dict(self) -> dict[str, Any]:
        """The fields of `now`, and the outcome with its verdicts."""
        own = self.as_sampled and self.as_sampled.as_dict()
        sampled = own and {key: own[key] for key in ("counts", "metrics", "intervals")}
        return self.now.as_dict() | super().as_dict() | {"has_labels": True, "as_sampled": sampled}


def check(
    record: RecordSource,
    source: Any,
    *,
    strict: bool = False,
    time: str | None = None,
    every: str | None = None,
    unlabelled: bool = False,
) -> Check | Watch | JointCheck:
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
    Check, Watch or JointCheck
        Its `outcome` and the `verdicts` behind that. True only if it `passed`. With labels it is a
        `Check`, which has the results `now`.

    Examples
    --------
    >>> from thresholdlab import decide
    >>> rows = {"label": [0, 0, 1, 1] * 50, "score": [0.1, 0.4, 0.35, 0.8] * 50}
    >>> record = decide(rows, require=["recall>=0.9"])
    >>> check(record, rows).passed, check(record, rows | {"score": [0.2] * 200}).outcome
    (True, 'failed')
    """
    record = read_record(record)
    is_by_period = bool(every) or time not in (None, NONE)
    if isinstance(record, JointRecord):
        if is_by_period or unlabelled:
            option = Option("unlabelled" if unlabelled else "every" if every else "time")
            raise InputError(_whole_only(record), " Leave out ", option, ".")
        return check_each(record, _joint_rows(record, source), strict=strict)
    if not isinstance(source, Scores | Curve):
        source = stacked(read_as_recorded(record, source), record.rule.columns)
    elif unlabelled:
        source = as_scores(source).table
    if isinstance(source, Table) and (unlabelled or not has_labels(record.rule, source)):
        if strict:
            raise InputError(
                Option("strict"), " is for constraints, which cannot be tested without labels."
            )
        return watch(record, read_unlabelled(record, source, time, with_times=is_by_period), every)
    scores = scores_as_recorded(record, source)
    judged = scores.held_out or scores
    found = check_labelled(record, judged, strict=strict)
    found = replace(found, notes=(*scores.notes, *found.notes))
    if not is_by_period:
        return found
    # A part of a split has the file's other parts in its history, and a second file only itself.
    dated = scores if judged.table is scores.table else judged
    if time:
        dated = replace(dated, roles=replace(dated.roles, time=dated.table.find(time)))
    return _by_period(found, dated, every)


def check_labelled(record: Record, scores: Scores, *, strict: bool = False) -> Check:
    """Of exactly these rows, which were read as recorded."""
    plan, now = record.plan, carried_over(record, scores)
    is_own_data = now.has_same_results(record)
    trial = Trial(record, plan.apply(scores.curve), is_own_data)

    verdicts = [*constraints(trial, strict=strict), *missing_scores(trial, scores.unscored)]
    if not is_own_data:
        verdicts += class_sizes(trial)
        verdicts += [*performance(trial), *error_rates(trial)] if trial.has_enough else []
    as_sampled = None
    if trial.curve.prevalence is not None:
        unscaled = replace(record, plan=replace(plan, prevalence=None, volume=None))
        curve = scores.curve.with_prevalence(None)
        as_sampled = carried_over(unscaled, replace(scores, swept=curve))
    return Check(
        verdicts=tuple(verdicts),
        record=record,
        now=now,
        as_sampled=as_sampled,
        is_own_data=is_own_data,
        notes=(scores.describe_left_out(),),
    )


def _joint_rows(record: JointRecord, source: Any) -> JointScores:
    rule = record.rule
    if not isinstance(source, Labelled | Curve):
        source = read_as_recorded(record, source)
        truth = rule.layout.truth if rule.layout else [str(rule.columns.label)]
        if truth and not {*truth} & {*source.columns, *stacked(source, rule.columns).columns}:
            raise InputError(f"{_whole_only(record)} {source.name} lacks {listed(truth)}.")
    given = JointScores.as_recorded(record, source)
    return given.held_out or given


def _whole_only(record: JointRecord) -> str:
    return f"A threshold for each {record.rule.noun} is checked with labels, as a whole."


def _by_period(found: Check, scores: Scores, every: str | None) -> Check:
    record = found.record

    def followed(action: Action) -> PeriodResults:
        plan = record.plan.without_zones()
        bounds = tuple(str(wanted) for each, wanted in record.plan.targets if each == action)
        # Two thresholds have no one metric to optimise, so each is held to its own kind of error.
        aim = _ERRORS[action] if record.review else plan.optimize
        plan = replace(plan, optimize=aim, require=bounds)
        history = history_of(scores, plan, every, volume=record.matrix.total)
        return follow(history, record.rule.thresholds[action])

    actions: PerThreshold[Action] = PerThreshold("flag", "review" if record.review else None)
    history = actions.map(followed)
    verdicts = [
        Verdict(
            kind="period",
            subject=action,
            outcome="failed" if each.stopped else "passed",
            value=each.stopped.after if each.stopped else math.nan,
            recorded=each.stopped.before if each.stopped else None,
            period=each.stopped_in.name if each.stopped_in else None,
        )
        for action, each in history.items()
    ]
    return replace(found, verdicts=(*found.verdicts, *verdicts), history=history)
