"""One threshold period after period: when it stopped holding, and what moved."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from thresholdlab.core.comparison.drift import Change, earliest, estimate, is_clearly_missed
from thresholdlab.core.comparison.history import History
from thresholdlab.core.comparison.parts import as_plan, lacking
from thresholdlab.core.comparison.retuning import Retuning, against_retuning, retuned_thresholds
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, Metric, Point
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.selection.goals import Requirements
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.intervals import Estimate, intervals

if TYPE_CHECKING:
    import pandas as pd

RISK = 0.08
"""The most that a steady history risks a false alarm. The goal and the constraints share it."""
CAUSES = ("prevalence", "recall", "fpr")
"""Every metric follows from these. Recall and FPR move only if a class's scores do."""
_RISK_OF_A_CAUSE = 0.01
_UNDEFINED = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True, kw_only=True)
class Period:
    """One period's results."""

    name: str
    start: date
    positives: int
    negatives: int
    point: Point
    estimates: dict[str, Estimate]
    """The goal's and the constraints' metrics with 95% intervals. Amounts are per 1,000 cases."""
    flagged: Estimate
    """How many cases were flagged."""
    missed: tuple[str, ...]
    """The constraints that the whole interval misses."""
    mark: str
    """Whether it is "empty" or "partial", or has "no positives" or "no negatives"."""


@dataclass(frozen=True, kw_only=True)
class PeriodResults:
    """One threshold in every period from the first date to the last."""

    plan: Plan
    threshold: float
    every: str
    abstains: bool
    periods: tuple[Period, ...]
    stopped: Change | None
    """The first change that broke a constraint or worsened the goal's metric, beyond noise."""
    never_met: tuple[str, ...]
    """The constraints that were clearly missed even before any such change."""
    moved: tuple[Change, ...]
    """Which of prevalence, recall and FPR changed then, or if it never stopped, at any time."""
    retuning: Retuning | None = None
    undated: int
    """The cases left out because their date is blank."""
    tuning_periods: int
    """How many of the first periods hold rows that the threshold was tuned on, if that is known."""

    @property
    def stopped_in(self) -> Period | None:
        """The period in which the threshold first stopped holding."""
        return self.periods[self.stopped.periods.start] if self.stopped else None

    def table(self) -> pd.DataFrame:
        """A row a period."""
        import pandas as pd

        retuned = self.retuning.thresholds if self.retuning else [None] * len(self.periods)
        return pd.DataFrame(
            {"period": each.name, "positives": each.positives, "negatives": each.negatives}
            | {cell: getattr(each.point, cell) for cell in CELLS}
            | {
                key + suffix: getattr(found, part)
                for key, found in (each.estimates | {"cases_flagged": each.flagged}).items()
                for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high"))
            }
            | {"retuned_threshold": threshold, "missed": "; ".join(each.missed), "mark": each.mark}
            for each, threshold in zip(self.periods, retuned, strict=True)
        )


def by_period(
    curve: Curve,
    times: ArrayLike,
    threshold: float | None,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    every: str | None = None,
    tuned_until: Any = None,
    volume: float | None = None,
    retune: bool = True,
) -> PeriodResults:
    """A threshold's results in each period, when it stopped holding, and what moved.

    Parameters
    ----------
    curve : Curve
        Of all the rows.
    times : array-like
        Each row's date or time, or ISO 8601 text. Rows without one are left out and counted.
    threshold : float or None
        The threshold to follow. None flags nothing.
    optimize : str or Plan, default "f1"
        A metric, or a plan, whose costs, prevalence and way of choosing then apply too.
    require : str or list of str, optional
        Constraints such as `"recall>=0.9"`, besides any that a plan has.
    every : {"day", "week", "month", "quarter", "year"}, optional
        By default, what suits the span of the dates. There may be 2 to 400 periods.
    tuned_until : date or str, optional
        The last day that the threshold was tuned on. Tuning again starts after it.
    volume : float, optional
        The number of cases that a limit on an amount is for. By default, all of these.
    retune : bool, default True
        Whether to try tuning again before each period, on the past only.

    Returns
    -------
    PeriodResults
        The `periods`, the period that it `stopped_in`, what `moved`, and the `retuning`.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 1] * 150, [0.1, 0.9] * 100 + [0.1, 0.3] * 50)
    >>> times = ["2025-01-15"] * 100 + ["2025-02-15"] * 100 + ["2025-03-15"] * 100
    >>> found = by_period(curve, times, 0.5, require="recall>=0.9", every="month")
    >>> found.stopped_in.name, [change.subject for change in found.moved]
    ('2025-03', ['recall'])
    """
    plan = as_plan(optimize, require)
    history = History(curve, times, plan, every, volume=volume, tuned_until=tuned_until)
    found = follow(history, curve.at(threshold).threshold)
    return with_retuning(found, history, retuned_thresholds(history)) if retune else found


def follow(history: History, threshold: float) -> PeriodResults:
    """All but the retuning, which is slower and does not depend on the threshold."""
    if len(history) < 2:
        raise InputError(
            f"All the dates fall in one {history.timeline.every}, so there are no periods to "
            "compare. Where shorter ones are possible, choose them with ",
            Option("every"),
            ".",
        )
    stopped = _stopped(history, threshold)
    steady = range(stopped.periods.start if stopped else len(history))
    causes = {key: history.series(threshold, key) for key in CAUSES}
    moves = {
        key: series.differs(stopped.periods, _RISK_OF_A_CAUSE)
        if stopped
        else series.first_change(_RISK_OF_A_CAUSE)
        for key, series in causes.items()
    }
    return PeriodResults(
        abstains=history.curves[0].abstains,
        plan=history.plan,
        threshold=threshold,
        every=history.timeline.every,
        periods=tuple(_period(history, index, threshold) for index in range(len(history))),
        stopped=stopped,
        never_met=tuple(
            name
            for name, wanted in history.bounds.items()
            if is_clearly_missed(
                wanted, history.series(threshold, wanted.metric.key).over(steady, 0.99)
            )
        ),
        moved=tuple(replace(move, subject=key) for key, move in moves.items() if move),
        undated=history.undated,
        tuning_periods=history.tuning_periods,
    )


def with_retuning(
    found: PeriodResults, history: History, thresholds: list[float | None]
) -> PeriodResults:
    is_broken = bool(found.never_met or (found.stopped and found.stopped.constraint))
    retuning = against_retuning(history, found.threshold, thresholds, is_broken=is_broken)
    return replace(found, retuning=retuning)


def is_meaningful(measure: Metric, curve: Curve) -> bool:
    """With one class, F1 or precision would say only which class that is."""
    rates = ("recall", "fnr", "fpr", "specificity", "flagged")
    return not lacking(curve) or measure.key in rates or measure.style == "amount"


def cases_flagged(curve: Curve, threshold: float) -> Estimate:
    point = curve.at(threshold)
    if not point.total:
        return _UNDEFINED
    ends = intervals(curve, threshold, "flagged_count")["flagged_count"]
    return Estimate(ends.low, ends.high, point.flagged)


def _stopped(history: History, threshold: float) -> Change | None:
    risk, goal = RISK / (1 + len(history.bounds)), history.plan.goal.metric
    broken = []
    for name, wanted in history.bounds.items():
        series = history.series(threshold, wanted.metric.key)
        if change := series.first_move(rising=not wanted.is_minimum, risk=risk, wanted=wanted):
            broken.append(replace(change, constraint=name))
    worse = history.series(threshold, goal.key).first_move(
        rising=not goal.higher_is_better, risk=risk
    )
    first = earliest(*broken)
    # One drift often moves both. The constraint then dates it, unless the goal had fallen before.
    if first and worse and worse.periods.start < first.periods.start:
        lead_in = range(worse.periods.start, first.periods.start)
        if not history.series(threshold, goal.key).differs(lead_in, risk / len(history)):
            return first
    return earliest(first, worse)


def _period(history: History, index: int, threshold: float) -> Period:
    curve, timeline = history.curves[index], history.timeline
    point = curve.at(threshold)
    estimates = {
        each.key: estimate(curve, threshold, each) if is_meaningful(each, curve) else _UNDEFINED
        for each in history.measures
    }
    mark = "partial" if index in timeline.partial else lacking(curve)
    return Period(
        name=timeline.names[index],
        start=timeline.starts[index],
        positives=curve.positives.size,
        negatives=curve.negatives.size,
        point=point,
        estimates=estimates,
        flagged=cases_flagged(curve, threshold),
        missed=tuple(
            name
            for name, wanted in history.bounds.items()
            if is_clearly_missed(wanted, estimates[wanted.metric.key])
        ),
        mark=mark if point.total else "empty",
    )
