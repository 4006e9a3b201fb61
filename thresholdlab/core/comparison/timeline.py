"""Dates as consecutive periods of the calendar."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from thresholdlab.core.arrays import Ints, as_vector
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.text import joined, quoted

Days = NDArray[np.datetime64]

MOST_PERIODS = 400
_DAY = np.timedelta64(1, "D")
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
        days = as_days(times)
        is_dated = ~np.isnat(days)
        if not is_dated.any():
            raise InputError("No row has a date.")
        first, last = days[is_dated].min(), days[is_dated].max()
        span = np.arange(first, last + _DAY, _DAY)
        every = every or next(name for name in UNITS if len(span) <= _UNITS[name].usual_up_to)
        edges = _edges(first, last, every)
        if (size := len(edges) - 1) > MOST_PERIODS:
            raise InputError(
                f"From {first} to {last} there are {size:,} {every}s, and the limit is "
                f"{MOST_PERIODS}. Check those dates, or choose longer periods with ",
                Option("every"),
                ".",
            )
        offsets = np.where(is_dated, (days - first).view(np.int64), len(span))
        period_of_day = np.append(edges.searchsorted(span, "right") - 1, size)
        # Weekends, or rows that come once a month, leave gaps that make no period partial.
        gaps = np.diff(np.flatnonzero(np.bincount(offsets)[: len(span)]))
        usual_gap = np.quantile(gaps, 0.9, method="higher") if len(gaps) else 1
        uncovered = [(0, first - edges[0]), (size - 1, edges[-1] - _DAY - last)]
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


def as_days(times: Any) -> Days:
    """Dates, times or ISO 8601 text as days. A time with a zone falls on its own local day."""
    if getattr(getattr(times, "dtype", None), "tz", None):
        times = getattr(times, "dt", times).tz_localize(None)
    values = as_vector(times, "times")
    if values.dtype.kind == "M":
        return values.astype("datetime64[D]")
    import pandas as pd

    codes, different = pd.factorize(values)
    return np.array([*map(_day, different), "NaT"], dtype="datetime64[D]")[codes]


def _day(value: Any) -> date | str:
    text = value.isoformat() if isinstance(value, date) else value
    if isinstance(text, str) and not text.strip():
        return "NaT"
    try:
        return date.fromisoformat(text.strip()[:10])
    except (AttributeError, ValueError):
        raise InputError(f"{quoted(value)} is not a date such as 2025-03-31.") from None


def _edges(first: np.datetime64, last: np.datetime64, every: str) -> Days:
    """The first day of each period, and of the one after the last."""
    if every not in _UNITS:
        raise InputError(f"A period is a {joined(UNITS, 'or')}, not {quoted(every)}.")
    unit = _UNITS[every]
    base = f"datetime64[{unit.base}]"
    origin = _WEEKS_START.astype(base)
    low, high = ((day.astype(base) - origin).astype(int) // unit.size for day in (first, last))
    steps = np.timedelta64(unit.size, unit.base) * np.arange(low, high + 2)
    return (origin + steps).astype("datetime64[D]")
