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
KINDS = LARGE, EDGE = "width", "near the edge"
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
    """One of `KINDS`, if its width is reported."""


def results(
    jobs: Mapping[str, str] | str, settings: Sequence[Setting], draws: int
) -> Iterable[Result]:
    """A row for each of the intervals that `jobs` has a title for, or with one title, for all.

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
    if isinstance(jobs, str):
        yield _result(jobs, [(f"{key}, {s.name}", s.kind, own) for key, s, own in found], draws)
        return
    for wanted, job in jobs.items():
        yield _result(job, [(s.name, s.kind, own) for key, s, own in found if key == wanted], draws)


def _result(job: str, found: list[tuple[str, str, Measured]], draws: int) -> Result:
    worst, _, lowest = min(found, key=lambda each: each[2].coverage)
    parts = [f"{worst}; mean {np.mean([own.coverage for *_, own in found]):.1%}"]
    for wanted in KINDS:
        if widths := {name: own.width for name, kind, own in found if kind == wanted}:
            widest = max(widths, key=widths.__getitem__)
            usual = f"typically {np.median([*widths.values()]):.2f} and " * (wanted == LARGE)
            where = f", for {widest}" * (wanted == LARGE and widths[widest] > 1.25)
            parts.append(f"{wanted} {usual}at most {widths[widest]:.2f}{where}")
    return Result(job, 100 * lowest.coverage, "%", "; ".join([*parts, f"{draws:,} trials"]))
