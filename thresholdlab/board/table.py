"""Columns of numbers and their text, packed for the browser to look up.

A column has `texts`, `values` (float32) or both. With `codes` (uint16), each stop holds a position
in those, so that a repeated value is sent once. With `by`, the codes hold one run of stops for each
step of that slider.
"""

from __future__ import annotations

import base64
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from thresholdlab.core.numbers import Style, number

Column = dict[str, Any]
_MOST_CODES = 2**16
# Rounded values recur from table to table, and wording them is most of a table's cost.
_text = lru_cache(maxsize=2**14)(number)


def pack(values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
    with np.errstate(over="ignore"):
        return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def plotted(values: ArrayLike) -> Column:
    return {"values": pack(values)}


def spelt(texts: list[str]) -> Column:
    different, codes = np.unique(texts, return_inverse=True)
    return {"texts": different.tolist(), "codes": pack(codes, np.uint16)}


def measured(values: ArrayLike, style: Style = "amount", *, by: str | None = None) -> Column:
    """Numbers with their text. They are rounded no further than the text is."""
    different, codes = np.unique(_as_shown(np.ravel(values), style), return_inverse=True)
    assert len(different) <= _MOST_CODES
    return {
        "texts": [_text(value, style) for value in different.tolist()],
        "values": pack(different),
        "codes": pack(codes, np.uint16),
        "by": by,
    }


def _as_shown(values: np.ndarray, style: Style) -> np.ndarray:
    if style not in ("score", "percent"):
        return values
    rounded = values.round(3)
    # On a half the text decides; near 0% and 100% it has more digits.
    is_delicate = np.abs(np.abs(values - rounded) - 0.0005) < 1e-9
    if style == "percent":
        is_delicate |= np.abs(values - 0.5) > 0.4895
    return np.where(is_delicate, values, rounded)
