"""Whether a threshold for each label or segment still holds on new labelled data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from thresholdlab.core.joint.curves import Curves
from thresholdlab.decision.checking.verdicts import FEWEST_IN_A_CLASS, Verdicts
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.joint.results import carried_over_each, points_of
from thresholdlab.decision.joint.scores import JointScores
from thresholdlab.decision.joint.verdicts import (
    JointTrial,
    JointVerdict,
    bounds,
    goal,
    missing,
    rankings,
)


@dataclass(frozen=True, kw_only=True)
class JointCheck(Verdicts):
    """The result of `check` for labels or segments. It is true only if the check passed."""

    verdicts: tuple[JointVerdict, ...]
    """One for each test. That of one label or segment names it as its `part`."""
    record: JointRecord
    now: JointRecord
    """The recorded thresholds' results on the new data."""
    is_own_data: bool
    untested: tuple[str, ...] = ()
    """The labels or segments with too few rows to be tested on their own."""

    def as_dict(self) -> dict[str, Any]:
        """The fields of `now`, and the outcome with its verdicts."""
        own = {"has_labels": True, "untested": list(self.untested)}
        return self.now.as_dict() | super().as_dict() | own


def check_each(record: JointRecord, scores: JointScores, *, strict: bool = False) -> JointCheck:
    """Of exactly these rows, which were read as recorded."""
    now = carried_over_each(record, scores)
    is_own_data = now.has_same_results(record)
    trial = JointTrial(record, points_of(record.rule, scores, record.plan), is_own_data)
    verdicts = [*bounds(trial, strict=strict), *missing(trial, now)]
    if not trial.has_enough:
        verdicts += [
            JointVerdict(kind="size", subject=name, outcome="cannot tell", value=size)
            for name, size in trial.class_sizes.items()
            if size < FEWEST_IN_A_CLASS
        ]
    elif not is_own_data:
        verdicts += [*goal(trial), *rankings(trial)]
    # There are nearly always some rare parts, so those that cannot tell hold up no check.
    told = [each for each in verdicts if each.part is None or each.outcome != "cannot tell"]
    for constraint in dict.fromkeys(each.constraint for each in verdicts if each.part):
        if constraint and all(each.constraint != constraint for each in told):
            told += [each for each in verdicts if each.constraint == constraint]
    tested = {name for name, part in trial.parts.items() if part.has_enough or is_own_data}
    source = scores.source
    return JointCheck(
        verdicts=tuple(told),
        record=record,
        now=now,
        is_own_data=is_own_data,
        untested=tuple(name for name in record.rule.each if name not in tested),
        notes=() if isinstance(source, Curves) else (*source.notes, source.describe_left_out()),
    )
