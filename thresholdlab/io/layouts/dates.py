"""The dates in a column, however they were written. A time is that of its own clock and day."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.arrays import as_vector
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Option
from thresholdlab.core.text import quoted
from thresholdlab.io.formats.arrays import (
    MISSING,
    as_text,
    factorize,
    from_texts,
    is_missing,
    is_number,
    matches,
    to_numpy,
)
from thresholdlab.io.formats.table import Table, read_table
from thresholdlab.io.layouts.cells import read_numbers

TIMES = np.dtype("datetime64[us]")
_NOT_A_TIME = np.iinfo(np.int64).min
_EARLIEST, _LATEST = np.array(["1800", "2200"], TIMES)

_MOST_BAD = 0.05

_CLOCK = r"\d{1,2}:\d\d[\d:.]*\s*(?:[AaPp][Mm])?\s*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?"
_EITHER_ORDER = r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)"
_MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
WRITTEN_DATE = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_EITHER_ORDER}"
    rf"|(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th)?[-/ ])?{_MONTH}\.?[-/ ,]+(?:\w+,? )?\d{{2,4}})"
    rf"(?:[T\s,]+{_CLOCK})?"
)

# What a number can mean, by its size: a format of digits, or a unit of time since 1970.
_DIGITS = {"%Y": (1900, 2100), "%Y%m": (190001, 210012), "%Y%m%d": (19000101, 21001231)}
_SINCE_1970 = {"s": (1e8, 5e9), "ms": (1e11, 5e12), "us": (1e14, 5e15), "ns": (1e17, 5e18)}
_EXCEL_DAYS, _EXCEL_1970 = (20_000, 80_000), 25_569
_NUMBERS = _DIGITS | _SINCE_1970 | {"excel": _EXCEL_DAYS}


def read_times(table: Table, column: str, day_first: bool | None = None) -> np.ndarray:
    """A datetime64 for every row, NaT where the cell is empty or one of a few that are no dates.

    >>> table = Table(name="days", data=pa.table({"day": ["31/12/2026", "3 Jan 2027", ""]}))
    >>> read_times(table, "day").astype("datetime64[D]").astype(str).tolist()
    ['2026-12-31', '2027-01-03', 'NaT']
    """
    cells = table.data[column]
    if is_dated(cells.type):
        return _from_arrow(cells)
    if is_number(cells.type) or _holds_numbers(table, column):
        times = _from_numbers(values := read_numbers(table, column).astype(np.float64))
        is_filled = ~np.isnan(values)
    else:
        text = as_text(cells)
        for read in (as_text, _without_zone):
            with suppress(pa.ArrowInvalid):  # a failing cast is slow, so a sample goes first
                read(table.sample.data[column]).cast(pa.timestamp("us"))
                return _from_arrow(read(text).cast(pa.timestamp("us")))
        text = _without_zone(text)
        times, is_filled = _from_text(text, column, day_first)
    bad = is_filled & ~((times >= _EARLIEST) & (times < _LATEST))
    if np.count_nonzero(bad) > _MOST_BAD * np.count_nonzero(is_filled):
        raise InputError(
            f"{table.describe_cell(column, bad.argmax())}, where a date such as 2026-12-31 belongs."
        )
    times[bad] = np.datetime64("NaT", "us")
    return times


def as_times(values: Any) -> np.ndarray:
    """Dates or times that were passed as an array, read as a column of them would be."""
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind == "M":
        return np.asarray(values)
    if not getattr(getattr(values, "dtype", None), "tz", None):
        # Arrow would move times in several zones to one, so each goes as the text of its own.
        values = [
            None if each != each else each.isoformat() if isinstance(each, datetime.date) else each
            for each in as_vector(values, "times")
        ]
    try:
        return read_times(read_table({"times": values}), "times")
    except AmbiguousInputError as doubt:
        raise InputError(
            f"{doubt.question} Give dates with the year first, as in 2026-12-31."
        ) from None


def end_of(date: str, day_first: bool | None = None) -> np.datetime64:
    """The last instant of a typed year, month or day, or else the time that was typed.

    >>> str(end_of("2026-02")), str(end_of("3 Jan 2026 14:00"))
    ('2026-02-28T23:59:59.999999', '2026-01-03T14:00:00.000000')
    """
    date = date.strip()
    typed = Table(name=date, data=pa.table({"date": from_texts([date])}))
    try:
        start = read_times(typed, "date", day_first)[0]
    except AmbiguousInputError:
        raise InputError(
            f"{quoted(date)} could have its day or its month first. Give ",
            Option("tune_until"),
            " with the year first, as in 2026-12-31.",
        ) from None
    except InputError:
        start = np.datetime64("NaT", "us")
    if np.isnat(start):
        raise InputError(Option("tune_until"), f" is a date like 2026-12-31, not {quoted(date)}.")
    is_month = re.fullmatch(rf"\d{{4}}[-/]?\d\d|{_MONTH}\.? \d{{4}}", date, re.IGNORECASE)
    if ":" in date or re.fullmatch(r"\d{9,}", date):
        return np.datetime64(start)
    unit = "Y" if len(date) == 4 else "M" if is_month else "D"
    following = start.astype(f"datetime64[{unit}]") + np.ones((), f"timedelta64[{unit}]")
    return np.datetime64(following.astype(TIMES) - np.timedelta64(1, "us"))


def no_dates() -> InputError:
    return InputError("Periods need a column of dates. Name it with ", Option("time"), ".")


def is_dated(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def number_format(values: np.ndarray) -> str | None:
    """How numbers of this size stand for dates, if they can."""
    middle = np.median(values) if len(values) else np.nan
    return next((form for form, (low, high) in _NUMBERS.items() if low <= middle <= high), None)


def _holds_numbers(table: Table, column: str) -> bool:
    cells = as_text(table.sample.data[column]).drop_null()
    return bool(matches(cells, rf"\d+(?:\.\d+)?|{MISSING}").all())


def _without_zone(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    zoned = r"(:\d\d(?:\.\d+)?(?:\s*[AaPp][Mm])?)\s*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)\s*$"
    return pc.replace_substring_regex(as_text(cells), zoned, r"\1")


def _from_arrow(cells: pa.ChunkedArray) -> np.ndarray:
    local = pc.local_timestamp(cells) if getattr(cells.type, "tz", None) else cells
    stamps = local.cast(pa.timestamp("us"), safe=False)
    return to_numpy(stamps.cast(pa.int64()), missing=_NOT_A_TIME).view(TIMES)


def _from_numbers(values: np.ndarray) -> np.ndarray:
    form = number_format(values[np.isfinite(values)])
    if form in _DIGITS:
        codes, distinct = factorize(pa.chunked_array([values]))
        return _parsed([f"{each:.0f}" for each in to_numpy(distinct)], form)[codes]
    if form == "excel":
        values, form = np.round((values - _EXCEL_1970) * 86_400_000), "ms"
    per_unit = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}.get(form or "", np.nan)
    ticks = np.round(values * per_unit)
    return np.where(np.abs(ticks) < 2**62, ticks, _NOT_A_TIME).astype(np.int64).view(TIMES)


def _from_text(
    text: pa.ChunkedArray, column: str, day_first: bool | None
) -> tuple[np.ndarray, np.ndarray]:
    """The times and which cells are filled. Days and clock times recur, so each is parsed once."""
    days, clocks = text, None
    if pc.any(pc.match_substring(text, ":")).as_py():
        parts = pc.extract_regex(text, rf"^(?P<day>.*?)(?:[T\s,]+(?P<clock>{_CLOCK}))?\s*$")
        days, clocks = (pc.struct_field(parts, name) for name in ("day", "clock"))
    codes, distinct = factorize(days)
    written = [(each or "").strip() for each in distinct.to_pylist()]
    written = [re.sub(rf"(?i)^({_MONTH})[-/ ']+(\d\d)$", r"1 \1 \2", each) for each in written]
    times = _days(written, column, day_first)[codes]
    if clocks is not None:
        at, distinct = factorize(clocks)
        on_first_day = [f"1970-01-01 {each or '00:00'}" for each in distinct.to_pylist()]
        times += (_parsed(on_first_day) - np.zeros((), TIMES))[at]
    is_filled = np.array([bool(each) and not is_missing(each) for each in written])
    return times, is_filled[codes]


def _days(written: list[str], column: str, day_first: bool | None) -> np.ndarray:
    found = [re.fullmatch(_EITHER_ORDER, each) for each in written]
    in_doubt = [match for match in found if match]
    if day_first is None and in_doubt:
        day_first = _is_day_first(in_doubt, column)

    def year_first(match: re.Match[str]) -> str:
        day, month = (match[1], match[2]) if day_first else (match[2], match[1])
        century = "" if len(match[3]) == 4 else "20" if match[3] < "69" else "19"
        return f"{century}{match[3]}-{month:0>2}-{day:0>2}"

    days = np.empty(len(written), TIMES)
    is_reordered = np.array([match is not None for match in found], bool)
    days[is_reordered] = _parsed([year_first(match) for match in in_doubt], "%Y-%m-%d")
    # Without a year, pandas would take a word such as "today" for a date.
    others = (each for each, match in zip(written, found, strict=True) if not match)
    days[~is_reordered] = _parsed([each if re.search(r"\d\d", each) else "" for each in others])
    return days


def _is_day_first(dates: list[re.Match[str]], column: str) -> bool:
    first, second = (sum(int(match[at]) > 12 for match in dates) for at in (1, 2))
    example = next((match[0] for match in dates if int(match[1]) != int(match[2])), None)
    if first or second or example is None:
        return first >= second
    raise AmbiguousInputError(
        f"In {quoted(column)}, {quoted(example)} could have its day or its month first. Which?",
        "day_first",
        [
            Answer("The day comes first", {"day_first": True}),
            Answer("The month comes first", {"day_first": False}),
        ],
    )


def _parsed(texts: list[str], form: str = "mixed") -> np.ndarray:
    import pandas as pd

    parsed = pd.to_datetime(texts, format=form, utc=True, errors="coerce")
    return parsed.tz_localize(None).to_numpy().astype(TIMES)
