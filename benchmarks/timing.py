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
    target: float | None = None
    at_most: bool = False
    """Whether the target is a ceiling."""
    detail: str = ""

    @property
    def is_met(self) -> bool:
        if self.target is None:
            return True
        return self.value <= self.target if self.at_most else self.value >= self.target

    def row(self) -> str:
        target = "" if self.target is None else f"{'≤' if self.at_most else '≥'} {self.target:g}"
        verdict = "" if self.target is None else "met" if self.is_met else "**missed**"
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        unit = self.unit if self.unit in ("×", "%") else f" {self.unit}"
        return f"| {self.job} | {value}{unit} | {target} | {verdict} | {self.detail} |"


def side_by_side(*jobs: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each job's median seconds. After a warm-up they take turns, so noise hits all alike."""
    turns = [[_turn(job) for job in jobs] for _ in range(repeats + 1)]
    return [statistics.median(taken) for taken in zip(*turns[1:], strict=True)]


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
