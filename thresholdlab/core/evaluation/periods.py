"""One threshold period after period: when it stopped holding, what moved, and if retuning helps."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts, metric
from thresholdlab.core.curve.segments import Partition
from thresholdlab.core.errors import InputError, Option, require_among
from thresholdlab.core.evaluation.drift import Change, Series, earliest
from thresholdlab.core.evaluation.subsets import (
    PER,
    Evaluation,
    Subset,
    comparable,
    evaluate,
    is_clearly_missed,
    tune,
)
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.bootstrap import Progress
from thresholdlab.core.uncertainty.sizes import critical_value

Days = NDArray[np.datetime64]

MOST_PERIODS = 400
_LONGEST_LULL = 31
_ONE_DAY = np.timedelta64(1, "D")
_WEEKS_START = np.datetime64("1970-01-05")  # a Monday


@dataclass(frozen=True)
class _Unit:
    base: Literal["D", "M"]
    size: int
    usual_up_to: float
    """The longest span, in days, for which this unit is the default."""


_UNITS = {
    "day": _Unit("D", 1, 45),
    "week": _Unit("D", 7, 420),
    "month": _Unit("M", 1, 5 * 366),
    "quarter": _Unit("M", 3, 15 * 366),
    "year": _Unit("M", 12, np.inf),
}
UNITS = tuple(_UNITS)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Every period from the first date to the last, with or without rows."""

    every: str
    starts: tuple[date, ...]
    codes: Ints
    """Each row's period. Rows without a date have the number after the last."""
    partial: frozenset[int]
    """The first and the last period, where the dates cover only some of it."""

    @classmethod
    def of(cls, times: Any, every: str | None = None) -> Timeline:
        """Weeks start on Monday. By default the unit suits the span.

        >>> Timeline.of(["2025-03-30", "2025-01-15"], "month").names
        ['2025-01', '2025-02', '2025-03']
        """
        days = np.asarray(times, "datetime64[D]")
        is_dated = ~np.isnat(days)
        if not is_dated.any():
            raise InputError("No row has a date.")
        first, last = days[is_dated].min(), days[is_dated].max()
        span = np.arange(first, last + _ONE_DAY, _ONE_DAY)
        offsets = np.where(is_dated, (days - first).view(np.int64), len(span))
        gaps = np.diff(np.flatnonzero(np.bincount(offsets)[: len(span)]))
        every = every or _suited(len(span), float(np.median(gaps)) if len(gaps) > 1 else 1)
        edges = _edges(first, last, every)
        if (size := len(edges) - 1) > MOST_PERIODS:
            raise InputError(
                f"From {first} to {last} there are {size:,} {every}s, and the limit is "
                f"{MOST_PERIODS}. Check those dates, or choose longer periods with ",
                Option("every"),
                ".",
            )
        period_of_day = np.append(edges.searchsorted(span, "right") - 1, size)
        # Weekends, or rows that come once a month, leave gaps that make no period partial.
        usual_gap = np.quantile(gaps, 0.9, method="higher") if len(gaps) else 1
        uncovered = [(0, first - edges[0]), (size - 1, edges[-1] - _ONE_DAY - last)]
        partial = frozenset(index for index, gap in uncovered if gap.astype(int) >= usual_gap)
        return cls(every, tuple(edges[:-1].tolist()), period_of_day[offsets], partial)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def names(self) -> list[str]:
        """A week goes by its first day."""
        if self.every == "quarter":
            return [f"{start.year}-Q{(start.month + 2) // 3}" for start in self.starts]
        length = {"month": 7, "year": 4}.get(self.every)
        return [start.isoformat()[:length] for start in self.starts]


def _suited(span: int, gap: float) -> str:
    """The shortest unit that suits so many days, and that rows so far apart do not leave empty."""
    suits = (
        name
        for name, unit in _UNITS.items()
        if span <= unit.usual_up_to and gap <= unit.size * (31 if unit.base == "M" else 1)
    )
    return next(suits, "year")


def _edges(first: np.datetime64, last: np.datetime64, every: str) -> Days:
    """The first day of each period, and of the one after the last."""
    require_among("A period", every, UNITS)
    unit = _UNITS[every]
    base = f"datetime64[{unit.base}]"
    origin = _WEEKS_START.astype(base)
    low, high = ((day.astype(base) - origin).astype(int) // unit.size for day in (first, last))
    steps = np.timedelta64(unit.size, unit.base) * np.arange(low, high + 2)
    return (origin + steps).astype("datetime64[D]")


class History:
    """What does not depend on the threshold, so that many thresholds can share it.

    `volume` is the number of cases that a limit on an amount is for, and `tuned_until` the last
    day of the rows that the threshold was tuned on.
    """

    def __init__(
        self,
        curve: Curve,
        times: Any,
        plan: Plan,
        every: str | None = None,
        *,
        volume: float | None = None,
        tuned_until: Any = None,
    ) -> None:
        curve = plan.apply(curve)
        self.plan, self.timeline = plan, Timeline.of(times, every)
        self.volume = volume or curve.at(None).total
        grouping = self.timeline.codes, [*self.timeline.names, "undated"]
        self._parts = Partition(curve, grouping, "dates", MOST_PERIODS + 1)
        *self.curves, undated = self._parts.shares()
        self.undated = undated.cases
        last_tuned = np.datetime64(tuned_until or "NaT", "D")
        self.tuning_periods = int(
            (np.array(self.timeline.starts, "datetime64[D]") <= last_tuned).sum()
        )
        self.pooled = lru_cache(maxsize=6)(partial(_share, self._parts))

    def __len__(self) -> int:
        return len(self.curves)

    @cached_property
    def bounds(self) -> dict[str, Constraint]:
        """The constraints by their wording, with a limit on an amount being per `PER` cases."""
        constraints = self.plan.goal.constraints
        return {each.describe(): each.pro_rata(PER / self.volume) for each in constraints}

    @cached_property
    def marks(self) -> list[str]:
        """For each period, why it is no guide: "empty" or "partial". Otherwise nothing."""
        return [
            "empty" if not curve.cases else "partial" if index in self.timeline.partial else ""
            for index, curve in enumerate(self.curves)
        ]

    def series(self, threshold: float, key: str) -> Series:
        """Of a metric, or of "prevalence", which is the precision of flagging every row."""
        if key == "prevalence":
            threshold, key = self.curves[0].oriented(-np.inf), "precision"
        return Series(self.curves, self.pooled, threshold, metric(key))

    def sample(self, periods: range) -> Curve:
        """Those periods' rows to tune on. No other row has any part in it."""
        return self._parts.sample(_chosen(self._parts, periods))


def _chosen(parts: Partition, periods: range) -> Bools:
    return np.isin(np.arange(len(parts.names)), periods)


def _share(parts: Partition, periods: range) -> Curve:
    return parts.share(_chosen(parts, periods))


RECENT_CASES = 100
"""Tuning takes the latest periods that hold this many cases of each class."""
_FEWEST_CASES = 10
_FEWEST_PERIODS = 3

RetuningVerdict = Literal["better", "worse", "no clear difference"]


@dataclass(frozen=True)
class Retuning:
    """Thresholds tuned afresh for each period, against the one that was kept."""

    verdict: RetuningVerdict
    thresholds: tuple[float | None, ...]
    """By period. None until there is a past to tune on."""
    kept: dict[str, float]
    """The goal's and the constraints' metrics over the periods that have a new threshold."""
    retuned: dict[str, float]


def retuned_thresholds(history: History, progress: Progress | None = None) -> list[float | None]:
    """Each period's threshold, from the recent past, or else all the past, or else the last one."""
    sizes = [(curve.positives.size, curve.negatives.size) for curve in history.curves]
    running = np.cumsum([(0, 0), *sizes], axis=0)
    thresholds: list[float | None] = []
    latest = None
    for period in range(len(history)):
        rarer_since = (running[period] - running[: period + 1]).min(axis=1)
        if period >= history.tuning_periods and rarer_since[0] >= _FEWEST_CASES:
            recent = np.flatnonzero(rarer_since >= RECENT_CASES).max(initial=0)
            for start in dict.fromkeys([recent, 0]):
                past = history.sample(range(start, period))
                if pick := tune(past, history.plan, history.volume)[0]:
                    latest = pick.threshold
                    break
        thresholds.append(latest)
        if progress:
            progress(len(thresholds) / len(history))
    return thresholds


def against_retuning(
    history: History, threshold: float, thresholds: list[float | None], *, is_broken: bool
) -> Retuning | None:
    """By paired t-tests over the periods. None if too few have a new threshold.

    Keeping to the constraints comes before the goal's metric. `is_broken` says whether the kept
    threshold is known to break one.
    """
    tuned = {period: each for period, each in enumerate(thresholds) if each is not None}
    if len(tuned) < _FEWEST_PERIODS:
        return None
    kept, retuned = _counts(history, dict.fromkeys(tuned, threshold)), _counts(history, tuned)
    merit = history.plan.goal.metric
    gains = comparable(merit, retuned) - comparable(merit, kept)
    gain = _clear_sign(gains if merit.higher_is_better else -gains)

    mends = breaks = is_bought = False
    for wanted in history.bounds.values():
        old, new = (comparable(wanted.metric, counts) for counts in (kept, retuned))
        closer = _clear_sign(wanted.shortfall(old) - wanted.shortfall(new))
        side = 1 if wanted.is_minimum else -1
        old_margin, new_margin = (_clear_sign(side * (each - wanted.bound)) for each in (old, new))
        mends |= is_broken and closer > 0
        breaks |= closer < 0 and new_margin < 0
        # With no room at the bound, a gain that comes with more misses is no gain.
        is_bought |= old_margin <= 0 and float(np.nansum(side * (new - old))) < 0
    verdict: RetuningVerdict = "no clear difference"
    if (mends or (gain > 0 and not is_bought)) and not breaks:
        verdict = "better"
    elif not mends and (breaks or (gain < 0 and not is_broken)):
        verdict = "worse"
    return Retuning(verdict, tuple(thresholds), _overall(history, kept), _overall(history, retuned))


def _counts(history: History, thresholds: dict[int, float]) -> Counts:
    return Counts.stacked([history.curves[at].at(each) for at, each in thresholds.items()])


def _overall(history: History, counts: Counts) -> dict[str, float]:
    return {key: float(comparable(metric(key), counts.summed())) for key in history.plan.named_keys}


def _clear_sign(differences: Floats) -> int:
    """The sign of their mean, or 0 if a two-sided t-test at 5% cannot tell it."""
    differences = differences[np.isfinite(differences)]
    if (size := len(differences)) < _FEWEST_PERIODS:
        return 0
    margin = critical_value(0.95, size - 1) * differences.std(ddof=1) / math.sqrt(size)
    return int(np.sign(differences.mean())) if abs(differences.mean()) > margin else 0


_FALSE_ALARMS = 0.08
"""The most that a steady history risks a false alarm. The goal and the constraints share it."""
CAUSES = ("prevalence", "recall", "fpr")
"""Every metric follows from these. Recall and FPR move only if a class's scores do."""
_RISK_OF_A_CAUSE = 0.01


@dataclass(frozen=True, kw_only=True)
class PeriodResults(Evaluation):
    """One threshold in every period from the first date to the last."""

    threshold: float
    """NaN for the total of segments that have one each."""
    every: str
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
    kind: ClassVar[str] = "period"
    best_is: ClassVar[str] = "retuned"

    @property
    def periods(self) -> tuple[Subset, ...]:
        """In order. One misses a constraint only if its whole interval does."""
        return self.subsets

    @property
    def stopped_in(self) -> Subset | None:
        """The period in which the threshold first stopped holding."""
        return self.periods[self.stopped.periods.start] if self.stopped else None


def follow(history: History, threshold: float, *, among: float = 1) -> PeriodResults:
    """All but the retuning, which is slower and does not depend on the threshold.

    The risk of a false alarm is shared `among` so many histories.
    """
    if len(history) < 2:
        raise InputError(
            f"All the dates fall in one {history.timeline.every}, so there are no periods to "
            "compare. Where shorter ones are possible, choose them with ",
            Option("every"),
            ".",
        )
    stopped = _stopped(history, threshold, _FALSE_ALARMS / among)
    steady = range(stopped.periods.start if stopped else len(history))
    causes = {key: history.series(threshold, key) for key in CAUSES}
    moves = {
        key: series.differs(stopped.periods, _RISK_OF_A_CAUSE)
        if stopped
        else series.first_change(_RISK_OF_A_CAUSE)
        for key, series in causes.items()
    }
    return PeriodResults(
        words=history.curves[0].words,
        plan=history.plan,
        threshold=threshold,
        every=history.timeline.every,
        subsets=tuple(
            evaluate(
                name, curve, threshold, history.plan, history.volume, mark=mark, beyond_noise=True
            )
            for name, curve, mark in zip(
                history.timeline.names, history.curves, history.marks, strict=True
            )
        ),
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
    subsets = tuple(
        replace(period, best=None if at is None or not retuning else curve.at(at))
        for period, curve, at in zip(found.subsets, history.curves, thresholds, strict=True)
    )
    return replace(found, retuning=retuning, subsets=subsets)


def _stopped(history: History, threshold: float, risk: float) -> Change | None:
    risk, goal = risk / (1 + len(history.bounds)), history.plan.goal.metric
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


def days_spanned(times: Any) -> int | None:
    """From the first date to the last, less any gap so long that a date beside it is a stray."""
    days = np.array([] if times is None else times, "datetime64[D]")
    days = days[~np.isnat(days)].view(np.int64)
    if not len(days):
        return None
    gaps = np.diff(np.flatnonzero(np.bincount(days - days.min())))
    usual = np.median(gaps) if len(gaps) else 1
    return 1 + int(np.where(gaps > max(_LONGEST_LULL, 5 * usual), usual, gaps).sum())
