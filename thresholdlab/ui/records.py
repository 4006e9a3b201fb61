"""Between what is on screen and a decision record, in both directions."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from thresholdlab.board.choice import F_BETA, Choice
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.decision.decide import record_of, resample
from thresholdlab.decision.record import Record
from thresholdlab.io.table import READING_OPTIONS
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.source import Source
from thresholdlab.ui.visitor import Visitor


def answer_record(visitor: Visitor) -> Record:
    """The record of what the plan picks. Its estimate for new rows joins it when ready."""
    curve, plan = visitor.curve, visitor.choice.plan
    answer = visitor.choice.answer(curve)
    resampled = in_background(
        "resamples",
        answer,
        lambda progress: resample(curve, plan, progress=progress),
        label="Repeating the choice on resamples",
        is_slow=len(visitor.scores) > 20_000 or not plan.is_exact,
    )
    scores, points = visitor.scores, answer.points
    if points is None:
        raise GoalNotMetError(answer.problem)
    return remember(
        "answer record",
        (answer, resampled),
        lambda: record_of(scores, curve, plan, points, resampled, by_hand=False),
    )


def goal_problem(visitor: Visitor) -> str:
    """Why the plan, which was to place the threshold, could not."""
    choice = visitor.choice
    return choice.answer(visitor.curve).problem if choice.origin == "plan" else ""


def is_at_answer(visitor: Visitor) -> bool:
    return visitor.choice.origin == "plan" and not goal_problem(visitor)


def current_record(visitor: Visitor) -> Record:
    """The record of where the bars stand."""
    if is_at_answer(visitor):
        return answer_record(visitor)
    curve, choice = visitor.curve, visitor.choice
    points = choice.thresholds(curve).map(curve.at)
    record = record_of(visitor.scores, curve, choice.plan, points, by_hand=True)
    problem = goal_problem(visitor)
    return replace(record, notes=(str(problem), *record.notes)) if problem else record


def restore(visitor: Visitor, record: Record, candidates: Iterable[Source]) -> bool:
    """Bring a decision back, if one of the candidates is the data that it was made on."""
    reading = {
        name: value for name, value in record.rule.reading.items() if name in READING_OPTIONS
    }
    for candidate in candidates:
        source = candidate.setting(**reading, **vars(record.rule.columns))
        with suppress(InputError):
            if source.scores.digest == record.data.digest:
                _adopt(visitor, record, source)
                return True
    return False


def apply_to_loaded(visitor: Visitor, record: Record) -> None:
    """Put a decision's thresholds and plan on other data with the same columns."""
    _adopt(visitor, record, visitor.source.setting(**vars(record.rule.roles)))


def _adopt(visitor: Visitor, record: Record, source: Source) -> None:
    # A plan that does not fit is refused here, before anything is lost.
    record.plan.apply(source.scores.curve)
    visitor.open(source)
    choice = Choice(record.plan, record.rule.thresholds, origin="hand")
    if choice.goal == F_BETA:
        choice.beta = float(record.plan.optimize[1:])
    visitor.choice, visitor.record = choice, None
    # The plan takes over only where it lands on the recorded thresholds, so that they never move.
    if not record.by_hand and choice.answer(visitor.curve).thresholds == record.rule.thresholds:
        choice.origin = "plan"


def record_to_export(space: Visitor) -> Record | None:
    """Draw whatever concerns an opened record, and return the record that downloads are made of."""
    return space.record or current_record(space)
