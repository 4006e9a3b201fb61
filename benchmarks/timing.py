"""What the benchmarks share: a fair stopwatch and one shape for a result."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """One line of the table in the docs."""

    job: str
    value: float
    unit: str
    """"×" for a ratio, or "ms", "s", "%", "bytes a row" and the like."""
    detail: str = ""

    def row(self) -> str:
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        unit = self.unit if self.unit in ("×", "%") else f" {self.unit}"
        return f"| {self.job} | {value}{unit} | {self.detail} |"


def side_by_side(
    *jobs: Callable[[], object], repeats: int = 5, warm_up: bool = True
) -> list[float]:
    """Each job's median seconds. They take turns, so noise hits all alike.

    Jobs that have just been run, as to check their answers, need no warm-up.
    """
    if warm_up:
        for job in jobs:
            _turn(job)
    turns = [[_turn(job) for job in jobs] for _ in range(repeats)]
    return [statistics.median(taken) for taken in zip(*turns, strict=True)]


def _turn(job: Callable[[], object]) -> float:
    """A short job runs several times, so that it does not pay for the caches its rival emptied."""
    times: list[float] = []
    while sum(times) < 0.1:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def show(results: Iterable[Result]) -> None:
    for result in results:
        print(result.row(), flush=True)
