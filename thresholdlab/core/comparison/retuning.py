"""Whether tuning again before each period, on the past only, would have done better."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.comparison.drift import comparable_values
from thresholdlab.core.comparison.history import History
from thresholdlab.core.comparison.parts import comparable, tune
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.uncertainty.bootstrap import Progress
from thresholdlab.core.uncertainty.sizes import critical_value

RECENT_CASES = 100
"""Tuning takes the latest periods that hold this many cases of each class."""
_FEWEST_CASES = 10
_FEWEST_PERIODS = 3

Verdict = Literal["better", "worse", "no clear difference"]


@dataclass(frozen=True)
class Retuning:
    """Thresholds tuned afresh for each period, against the one that was kept."""

    verdict: Verdict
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
    gains = comparable_values(merit, retuned) - comparable_values(merit, kept)
    gain = _clear_sign(gains if merit.higher_is_better else -gains)

    mends = breaks = is_bought = False
    for wanted in history.bounds.values():
        old, new = (comparable_values(wanted.metric, counts) for counts in (kept, retuned))
        closer = _clear_sign(wanted.shortfall(old) - wanted.shortfall(new))
        side = 1 if wanted.is_minimum else -1
        old_margin, new_margin = (_clear_sign(side * (each - wanted.bound)) for each in (old, new))
        mends |= is_broken and closer > 0
        breaks |= closer < 0 and new_margin < 0
        # With no room at the bound, a gain that comes with more misses is no gain.
        is_bought |= old_margin <= 0 and float(np.nansum(side * (new - old))) < 0
    verdict: Verdict = "no clear difference"
    if (mends or (gain > 0 and not is_bought)) and not breaks:
        verdict = "better"
    elif not mends and (breaks or (gain < 0 and not is_broken)):
        verdict = "worse"
    return Retuning(verdict, tuple(thresholds), _overall(history, kept), _overall(history, retuned))


def _counts(history: History, thresholds: dict[int, float]) -> Counts:
    return Counts.stacked([history.curves[at].at(each) for at, each in thresholds.items()])


def _overall(history: History, counts: Counts) -> dict[str, float]:
    return {each.key: comparable(each, counts.summed()) for each in history.measures}


def _clear_sign(differences: Floats) -> int:
    """The sign of their mean, or 0 if a two-sided t-test at 5% cannot tell it."""
    differences = differences[np.isfinite(differences)]
    if (size := len(differences)) < _FEWEST_PERIODS:
        return 0
    margin = critical_value(0.95, size - 1) * differences.std(ddof=1) / math.sqrt(size)
    return int(np.sign(differences.mean())) if abs(differences.mean()) > margin else 0
