"""Numbers as people read them and as they type them. Every field and option uses this grammar."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from typing import Literal

import numpy as np

from thresholdlab.core.errors import InputError, Option

Style = Literal["percent", "score", "ratio", "amount"]

DASH = "–"
FLAG_NOTHING = "flag nothing"

_TYPED = re.compile(
    r"(?P<sign>[-+]?)[$€£¥]?\s*"
    r"(?:(?P<grouped>[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?)|(?P<plain>\d+[.,]?\d*|[.,]\d+))"
    r"(?P<exponent>e[-+]?\d{1,3})?\s*(?:(?P<percent>%)|[$€£¥])?"
)


def number(value: float, style: Style = "amount") -> str:
    """A value as people read it. A share is never rounded to 0% or 100% unless it is so.

    >>> number(0.8125, "percent"), number(0.00004, "percent"), number(0.99996, "percent")
    ('81.2%', '0.004%', '99.996%')
    >>> number(9404), number(41.37), number(0.8, "score"), number(float("nan"))
    ('9,404', '41.4', '0.800', '–')
    """
    if not math.isfinite(value):
        return DASH
    if style == "percent":
        return f"{_trimmed(100 * value, _decimals(value, style), keep=int(value not in (0, 1)))}%"
    return f"{value:z.3f}" if style == "score" else _trimmed(value, _decimals(value, style))


def _decimals(value: float, style: Style) -> int:
    if style == "percent":
        gap = 100 * min(abs(value), abs(1 - value))
        return 1 if gap >= 1 or gap < 1e-10 else 1 - math.floor(math.log10(gap))
    return max(0, 2 - math.floor(math.log10(abs(value)))) if abs(value) > 1e-9 else 0


def span(low: float, high: float, style: Style = "amount") -> str:
    """An interval, with both ends to one precision. One without an upper end says so.

    >>> span(0.871, 0.99938, "percent"), span(0.0034, 0.0102, "percent"), span(7.96, 2400.3)
    ('87.1% to 99.9%', '0.34% to 1.02%', '8 to 2,400')
    """
    if math.isnan(low) or math.isnan(high):
        return DASH
    if high == math.inf:
        return f"{number(low, style)} or more"
    if style == "score" or not 0 < high - low < math.inf:
        return f"{number(low, style)} to {number(high, style)}"
    scale, unit, limits = (100, "%", (0, 100)) if style == "percent" else (1, "", (0,))
    ends = scale * low, scale * high
    # That of its middle, and so of the estimate beside it.
    decimals = _decimals((low + high) / 2 if scale > 1 else (abs(low) + abs(high)) / 2, style)

    def text(end: float, value: float) -> str:
        is_at_limit = round(end, decimals) in limits
        return number(value, style) if is_at_limit else f"{end:z,.{decimals}f}{unit}"

    return f"{text(ends[0], low)} to {text(ends[1], high)}"


def bound_text(bound: float) -> str:
    """An upper bound to two digits, rounded up so that it still holds.

    >>> bound_text(1.241e-5)
    '0.000013'
    """
    return f"{Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(bound)):f}"


def threshold_text(threshold: float) -> str:
    """Every digit of a threshold, so that it reads back as the same number."""
    if math.isinf(threshold):
        return FLAG_NOTHING
    if threshold == 0 or 1e-6 <= abs(threshold) < 1e16:
        return np.format_float_positional(float(threshold) + 0.0, trim="-")
    return repr(float(threshold))


def typed_number(text: str) -> float | None:
    """The finite number that the text spells, if it is one.

    >>> [typed_number(text) for text in ("0,5", "5%", "$1,500", "−2e3", "amount")]
    [0.5, 0.05, 1500.0, -2000.0, None]
    """
    parts = _TYPED.fullmatch(text.strip().casefold().replace("−", "-"))
    if not parts:
        return None
    digits = (parts["grouped"] or "").replace(",", "") or parts["plain"].replace(",", ".")
    # Dividing a float would round twice: 59.1 / 100 is not 0.591.
    exact = Decimal(parts["sign"] + digits + (parts["exponent"] or ""))
    value = float(exact / 100 if parts["percent"] else exact)
    return value if math.isfinite(value) else None


def read_number(text: str) -> float:
    if (value := typed_number(text)) is None:
        raise InputError(f"{text!r} is not a number such as 0.05, 5% or 1,500.")
    return value


def read_threshold(text: str) -> float | None:
    """A number in the scores' units, or "flag nothing", which gives None."""
    typed = text.strip().casefold()
    if typed in ("none", "null") or typed.endswith(" nothing"):
        return None
    if re.fullmatch(r"[-+]?inf(inity)?", typed):
        return float(typed)
    # Unlike amounts, scores often have three decimals.
    if re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", typed):
        raise InputError(f"{text!r} could be two numbers. Use a point, or leave the comma out.")
    if (value := typed_number(typed)) is None:
        raise InputError(f"{text!r} is not a threshold. Type a number, or “{FLAG_NOTHING}”.")
    return value


_DAYS_IN = {"day": 1, "week": 7}
_RATE = re.compile(r"([^%]+?)\s*(?:/|per |a )\s*(day|week)(?: over (\d{1,6}\.?\d*) days?)?", re.I)


@dataclass(frozen=True)
class Rate:
    """So many a day or a week, for data that spans some `days`.

    >>> Rate.parse("40 a day"), Rate.parse("70/week over 10 days").total
    (Rate(size=40.0, period='day', days=None), 100.0)
    """

    size: float
    period: str
    days: float | None = None

    @classmethod
    def parse(cls, text: object) -> Rate | None:
        found = _RATE.fullmatch(str(text).strip())
        if not found or (size := typed_number(found[1])) is None or size < 0:
            return None
        return cls(size, found[2].lower(), float(found[3] or 0) or None)

    @property
    def periods(self) -> float:
        if self.days is None:
            raise InputError(
                f"A limit of {self} needs each row's date. Name that column with ",
                Option("time"),
                f", or say how long the data ran, as in '{self} over 30 days'.",
            )
        return self.days / _DAYS_IN[self.period]

    @property
    def total(self) -> float:
        return self.size * self.periods

    def describe(self) -> str:
        return f"{threshold_text(self.size)}/{self.period}"

    def __str__(self) -> str:
        return self.describe() + (f" over {self.days:.6g} days" if self.days else "")


def read_capacity(text: str) -> float | str:
    """A number of cases, such as `1,500` or `40/day`, or a share, such as `5%` or `0.05`."""
    if rate := Rate.parse(text):
        return str(rate)
    value = typed_number(text)
    if value is None or not 0 <= value < (1 if "%" in text else math.inf):
        raise InputError(
            f"{text!r} is no capacity. Give a number of cases, so many as in 40/day or 200/week, "
            "or a share below 100%."
        )
    return value


def _trimmed(value: float, decimals: int, keep: int = 0) -> str:
    whole, _, fraction = f"{value:z,.{decimals}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(keep, "0")
    return f"{whole}.{fraction}" if fraction else whole
