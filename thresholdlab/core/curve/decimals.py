"""The shortest decimal that gives exactly the same counts as a score."""

from __future__ import annotations

from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from thresholdlab.core.arrays import Bools, Floats, Ints

# Up to these, digits and powers of ten are exact as floats, so their quotient is correctly rounded.
_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_MOST_DIGITS = 17
_FLOORING = [Context(prec=digits + 1, rounding=ROUND_FLOOR) for digits in range(_MOST_DIGITS)]


def shortest_between(below: Floats, above: Floats, dtype: DTypeLike = np.float64) -> Floats:
    """The decimal with the fewest digits in (below, above], and of those the highest.

    Where the two scores stay apart as float32 (or as `dtype`, if that is narrower), it parts them
    there too. As float32, 0.7 is 0.69999999, so a threshold of 0.7 would no longer flag it.

    >>> shortest_between(np.array([0.6, 0.6, 0.7151]), np.array([0.7, 0.72, 0.7158])).tolist()
    [0.69, 0.7, 0.7157]
    """
    narrow: Any = np.float16 if dtype == np.float16 else np.float32
    with np.errstate(all="ignore"):
        if len(above) == 1:
            return np.array([_shortest(below.item(), above.item(), narrow)])
        low, high = below.astype(narrow), above.astype(narrow)
        stays_apart = low < high
        above = np.where(stays_apart, np.minimum(above, high), above)
        # A gap holds at most one multiple of the next power of ten, so the search can start there.
        magnitude = np.log10(np.abs(above))
        spare = np.floor(magnitude) - np.floor(np.log10(above - below) + 1e-9)
        digits = np.fmin(np.fmax(spare, 1), _MOST_DIGITS).astype(np.intp)

        def search(rows: Ints | slice, extra: int) -> Floats:
            floors = _floor_to(digits[rows] + extra, above[rows], magnitude[rows])
            fits = np.where(
                stays_apart[rows], floors.astype(narrow) > low[rows], floors > below[rows]
            )
            misses = np.flatnonzero(~fits & (floors < above[rows]))
            if len(misses):
                floors[misses] = search(
                    misses if isinstance(rows, slice) else rows[misses], extra + 1
                )
            return floors

        return search(slice(None), 0) + 0.0


def separates(thresholds: Floats, below: Floats, dtype: DTypeLike) -> Bools:
    """Whether `below` still passes when the threshold is narrowed to the scores' own type."""
    with np.errstate(over="ignore"):
        return thresholds.astype(dtype, copy=False) > below


def _shortest(below: float, above: float, narrow: type) -> float:
    """For a single threshold, where NumPy's overhead would outweigh a small sweep."""
    if narrow(below) < narrow(above):
        above = min(above, float(narrow(above)))
    else:
        narrow = float
    for digits in range(1, _MOST_DIGITS):
        floor = _floor(digits, above)
        if floor > below and narrow(floor) > narrow(below):
            return floor + 0.0
    return above + 0.0


def _floor(digits: int, value: float) -> float:
    return float(_FLOORING[digits - 1].create_decimal(repr(value)))


def _floor_to(digits: Ints, values: Floats, magnitude: Floats) -> Floats:
    """The highest decimals of so many significant digits that don't read as more than `values`."""
    shift = digits - 1 - np.floor(magnitude).astype(np.intp)
    up = _POWERS_OF_TEN.take(shift, mode="clip")
    down = _POWERS_OF_TEN.take(-shift, mode="clip")
    nearest = np.rint(values * up / down)
    floored = (nearest - (nearest * down / up > values)) * down / up
    is_clear_of_a_power = np.abs(magnitude - np.rint(magnitude)) >= 1e-12
    is_exact = (
        is_clear_of_a_power & (np.abs(shift) < len(_POWERS_OF_TEN)) & (digits <= _EXACT_DIGITS)
    )
    for at in np.flatnonzero(~is_exact):
        floored[at] = _floor(int(digits[at]), float(values[at]))
    return floored
