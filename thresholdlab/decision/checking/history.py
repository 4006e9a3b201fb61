"""Scores with dates as a history, for Compare and for `check`."""

from __future__ import annotations

from thresholdlab.core.comparison.history import History
from thresholdlab.core.comparison.parts import as_plan
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.selection.plan import Plan
from thresholdlab.io.layouts.dates import end_of
from thresholdlab.io.scores import Scores


def history_of(
    scores: Scores, plan: Plan, every: str | None = None, *, volume: float | None = None
) -> History:
    """Of every row that the model was not trained on, whichever part of a split it is in.

    A limit on an amount is for `volume` cases: by default as many as `scores` are tuned on.
    """
    rows, roles = scores.out_of_sample, scores.roles
    if rows.times is None:
        raise no_dates()
    return History(
        rows.curve,
        rows.times,
        as_plan(plan),
        every,
        volume=volume or plan.volume or scores.curve.at(None).total,
        tuned_until=end_of(roles.tune_until, roles.day_first) if roles.tune_until else None,
    )


def no_dates() -> InputError:
    return InputError("Periods need a column of dates. Name it with ", Option("time"), ".")
