"""An opened decision record, held against the data that is loaded. It never changes that data."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

from thresholdlab.board.choice import F_BETA, Choice
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import Thresholds
from thresholdlab.core.selection.plan import Plan
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.joint.scores import JointScores
from thresholdlab.decision.record import Record
from thresholdlab.io.formats.table import READING_OPTIONS
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.scores import Scores
from thresholdlab.io.split import recorded_roles
from thresholdlab.ui.workspace.joint import recorded
from thresholdlab.ui.workspace.source import Source
from thresholdlab.ui.workspace.state import Workspace


def choice_of(plan: Plan, placed: Thresholds | None = None, **more: Any) -> Choice:
    choice = Choice(plan, placed, **more)
    if choice.goal == F_BETA:
        choice.beta = float(plan.optimize[1:])
    return choice


def as_recorded(record: Record, source: Source) -> Source | None:
    """This data read with the record's roles, if it has those columns and classes."""
    rule = record.rule
    # The sheet and the encoding in use stay. Only data that is not loaded yet takes the record's.
    reading = {name: rule.reading[name] for name in rule.reading.keys() & READING_OPTIONS}
    for options in ({}, reading) if source.problem and reading else ({},):
        base = source.setting(**options)
        with suppress(InputError):
            for roles in (record.roles, recorded_roles(record.roles, base.table)):
                read = base.setting(**vars(roles), recalibration=rule.recalibration)
                if _suits(record, read):
                    return read
    return None


def as_on_show(record: Record, source: Source) -> Source | None:
    """This data with the roles that it has now, for columns or classes of other names."""
    if not _suits(record, source):
        return None
    return source.setting(recalibration=record.rule.recalibration)


def digest_of(record: Record, cases: Scores | LabelScores) -> str:
    """Of these rows, as such a record would hold it."""
    if isinstance(record, JointRecord):
        return JointScores.under(record.rule, cases).data.digest
    return cases.digest


def restore(space: Workspace, record: Record, source: Source) -> bool:
    """Bring a decision back, if `source` holds the rows that it was made on."""
    read = as_recorded(record, source)
    if read is None:
        return False
    is_identical = digest_of(record, read.cases) == record.data.digest
    if not (is_identical or _gives_the_same(record, read)):
        return False
    adopt(space, record, read)
    if not is_identical:
        space.news = (
            f"The decision is restored. The rows of {read.name} differ from the recorded ones, as "
            "in their order, but they give the same counts, AUC and average precision."
        )
    elif record.held_out and record.held_out.file and not space.cohort:
        space.news = (
            f"The decision is restored. For its held-out result, add {record.held_out.file} as "
            "another cohort."
        )
    return True


def adopt(space: Workspace, record: Record, source: Source) -> None:
    """Put a record's plan and thresholds on this data."""
    # A plan that does not fit is refused here, before anything is lost.
    space.open(
        source,
        recorded(record, source) if isinstance(record, JointRecord) else _recorded(record, source),
    )
    space.record = None


def _recorded(record: Record, source: Source) -> Choice:
    curve = record.plan.apply(source.scores.curve)
    choice = choice_of(record.plan, record.rule.thresholds, origin="hand")
    # The plan takes over only where it lands on the recorded thresholds, so that they never move.
    if not record.by_hand and choice.answer(curve).thresholds == record.rule.thresholds:
        choice.origin = "plan"
    return choice


def _suits(record: Record, source: Source) -> bool:
    """Whether, as it is read, it has the classes, labels or segments that the record decides."""
    if not isinstance(record, JointRecord):
        return not source.problem
    with suppress(InputError):
        return bool(JointScores.under(record.rule, source.cases))
    return False


def _gives_the_same(record: Record, source: Source) -> bool:
    if isinstance(record, JointRecord):
        return False
    scores = source.scores
    sizes = scores.curve.positives.size, scores.curve.negatives.size
    if sizes != (record.data.positives, record.data.negatives):
        return False
    with suppress(InputError):
        curve = record.plan.apply(scores.curve)
        point = curve.at(record.threshold)
        now = (point.tp, point.fp, curve.auc, curve.average_precision)
        then = (record.counts.tp, record.counts.fp, record.auc, record.average_precision)
        return all(b is not None and math.isclose(a, b) for a, b in zip(now, then, strict=True))
    return False
