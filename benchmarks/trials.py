"""From the intervals of many samples to their coverage and width."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np

import thresholdlab as tl
from benchmarks.timing import Result

RERUN_TIMES = 5
LARGE, EDGE = "large", "near the edge"
Trial = tuple[str, float, tl.Interval, float]
"""What the interval is for, the estimate, the interval and the truth."""


@dataclass(frozen=True)
class Measured:
    """Of the samples in which an interval was defined."""

    coverage: float
    width: float
    """The median, as a multiple of the central 95% range of the estimate."""
    power: float
    """How often it left out 0."""


Study = Callable[[int], dict[str, Measured]]
"""From a number of draws to how each of some intervals did."""


def measured(trials: Callable[..., Iterable[Trial]]) -> Callable[..., dict[str, Measured]]:
    """A study, from a function that yields trials. An interval seldom defined is left out."""

    @wraps(trials)
    def study(*arguments: Any) -> dict[str, Measured]:
        rows, found = defaultdict(list), {}
        for key, estimate, interval, truth in trials(*arguments):
            rows[key].append((estimate, interval.low, interval.high, truth))
        for key, table in rows.items():
            if (is_defined := ~np.isnan(table).any(axis=1)).mean() >= 0.5:
                estimate, low, high, truth = np.array(table)[is_defined].T
                spread = max(np.ptp(np.quantile(estimate, [0.025, 0.975])), 1e-9)
                covered = np.mean((low - 1e-12 <= truth) & (truth <= high + 1e-12))
                power = np.mean((low > 0) | (high < 0))
                found[key] = Measured(covered, np.median(high - low) / spread, power)
        return found

    return study


@dataclass(frozen=True)
class Setting:
    name: str
    study: Study
    kind: str = ""
    """`LARGE` or `EDGE`, if its width is reported."""


def results(
    jobs: Mapping[str, str] | str, settings: Sequence[Setting], draws: int
) -> Iterable[Result]:
    """A row for each title. `jobs` has one for each interval that is reported, or one for all.

    The worst of many settings is mostly bad luck, so those that look bad are run afresh for longer.
    """
    found = []
    for setting in settings:
        by_key = setting.study(draws)
        if any(
            own.coverage < 0.94 or (setting.kind == LARGE and own.width > 1.2)
            for key, own in by_key.items()
            if key != "delong"
        ):
            by_key = setting.study(RERUN_TIMES * draws)
        found += [(key, setting, own) for key, own in by_key.items()]
    titles = {key: jobs for key, *_ in found} if isinstance(jobs, str) else jobs
    for job in dict.fromkeys(titles.values()):
        keys = [key for key, title in titles.items() if title == job]
        rows = [
            (f"{key}, {setting.name}" if keys[1:] else setting.name, setting.kind, own)
            for key, setting, own in found
            if key in keys
        ]
        yield _result(job, rows, draws)


def _result(job: str, found: list[tuple[str, str, Measured]], draws: int) -> Result:
    """A setting is named only where it misses a target."""
    worst, _, lowest = min(found, key=lambda each: each[2].coverage)
    parts = [worst] if lowest.coverage < 0.93 else []
    if widths := [(own.width, name) for name, kind, own in found if kind == LARGE]:
        (widest, where), usual = max(widths), np.median([width for width, _ in widths])
        parts.append(
            f"width {usual:.2f} to {widest:.2f}" + (f" ({where})" if widest > 1.25 else "")
        )
    if near_edge := [own.width for _, kind, own in found if kind == EDGE]:
        parts.append(f"edge {max(near_edge):.2f}")
    return Result(job, 100 * lowest.coverage, "%", "; ".join([*parts, f"{draws:,} trials"]))
