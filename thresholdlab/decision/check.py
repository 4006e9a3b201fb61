"""Whether a recorded decision still holds on new labelled data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from thresholdlab.decision.apply import scores_as_recorded
from thresholdlab.decision.decide import carried_over
from thresholdlab.decision.record import Record
from thresholdlab.decision.storage import RecordSource, read_record
from thresholdlab.decision.verdicts import (
    Outcome,
    Trial,
    Verdict,
    class_sizes,
    constraints,
    error_rates,
    missing_scores,
    performance,
)


@dataclass(frozen=True, kw_only=True)
class Check:
    """The result of `check`. It is true only if the check passed."""

    verdicts: tuple[Verdict, ...]
    """One for each test, with its `kind`, `subject`, `outcome` and figures."""
    record: Record
    now: Record
    """The recorded thresholds' results on the new data, at any recorded prevalence."""
    as_sampled: Record | None
    """Where a prevalence was recorded: the same at the new data's own."""
    is_own_data: bool
    """Whether these are the rows that the record was made on."""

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
        """The fields of `now`, and the outcome with its verdicts."""
        verdicts = [vars(each) | {"fails": each.fails} for each in self.verdicts]
        own = self.as_sampled and self.as_sampled.as_dict()
        return self.now.as_dict() | {
            "passed": self.passed,
            "outcome": self.outcome,
            "verdicts": verdicts,
            "constraints": [each for each in verdicts if each["constraint"]],
            "as_sampled": own and {key: own[key] for key in ("counts", "metrics", "intervals")},
        }


def check(record: RecordSource, source: Any, *, strict: bool = False) -> Check:
    """Test whether a record's thresholds still do on new labelled data what it says.

    The check fails if a constraint is missed, if the goal's metric or the AUC is worse than
    expected, or if scores have gone missing, each by more than sampling noise. With too few rows
    it cannot tell, and does not pass.

    Parameters
    ----------
    record : Record or path
        The decision.
    source : Scores, Curve, data frame or path
        New labels and scores. A file or frame is read as the record's data was.
    strict : bool, default False
        Fail a constraint that is missed at all, even within sampling noise.

    Returns
    -------
    Check
        Its `outcome`, the `verdicts` behind that, and the results `now`. True only if it `passed`.

    Examples
    --------
    >>> from thresholdlab import decide
    >>> rows = {"label": [0, 0, 1, 1] * 50, "score": [0.1, 0.4, 0.35, 0.8] * 50}
    >>> record = decide(rows, require=["recall>=0.9"])
    >>> check(record, rows).passed, check(record, rows | {"score": [0.2] * 200}).outcome
    (True, 'failed')
    """
    record = read_record(record)
    scores = scores_as_recorded(record, source)
    scores = scores.held_out or scores
    plan, now = record.plan, carried_over(record, scores)
    is_own_data = (now.data.digest, now.counts) == (record.data.digest, record.counts)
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
    )
