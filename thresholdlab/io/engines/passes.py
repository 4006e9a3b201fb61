"""Counting rows by score in an engine, in a few passes whose results are bounded.

Each pass groups scores by their leading binary digits, and the next takes more digits of the
groups that are still too coarse. That suits any scale, and needs neither a sort nor a join.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Floats, Numbers
from thresholdlab.core.curve.summary import MARKS, BinTotals
from thresholdlab.core.errors import InputError

Frame = nw.LazyFrame[Any]

_GROUPS_A_PASS = 400_000
_FIRST_BITS, _FEWEST_NEW_BITS, _MOST_BITS, _ALL_BITS = 8, 3, 50, 53


def count_groups(rows: Frame, cases: Sequence[float]) -> BinTotals:
    """Totals by bin and class.

    `rows` has `label` (true for a positive), `score`, and perhaps `count` and `weight`. `cases` is
    how many positives and negatives it is known to hold.
    """
    bits = _ALL_BITS if sum(cases) <= _GROUPS_A_PASS else _FIRST_BITS
    settled: BinTotals | None = None
    while True:
        rows = rows.with_columns(cell=_leading(nw.col("score"), bits))
        latest, cells = _totals(rows)
        if _cases(latest) != list(cases):
            raise InputError(
                "The frame gave other rows when it was read again. If it is random or is being "
                "written to, cache it or save it first."
            )
        known = latest if settled is None else latest + settled
        coarse = np.unique(cells[known.too_coarse[: len(cells)]])
        if bits == _ALL_BITS or not len(coarse):
            return known.merged()
        # Reading every row again costs less than a long list of cells to keep.
        again = np.isin(cells, cells if known.may_stay_exact else coarse)
        if not again.all():
            rows = _within(rows, coarse)
            settled = latest[~again] if settled is None else settled + latest[~again]
        cases, bits = _cases(latest[again]), _affordable_bits(latest[again], bits)


def collect(frame: Frame) -> pa.Table:
    options = {"engine": "streaming"} if frame.implementation.is_polars() else {}
    return frame.collect(backend="pyarrow", **options).to_native()


def _leading(score: nw.Expr, bits: int) -> nw.Expr:
    """The score rounded to so many binary digits, by Veltkamp's splitting, in plain arithmetic."""
    if bits == _ALL_BITS:
        return score
    spread = score * float(2 ** (_ALL_BITS - bits) + 1)
    return spread - (spread - score)


def _mark(score: nw.Expr) -> nw.Expr:
    """A number that changes at each round threshold, and again just past it."""
    nearest = (score.clip(0.0, 1.0) * MARKS + 0.5).floor()
    mark = nearest / (0 * nearest + MARKS)  # Polars would multiply by a constant's reciprocal
    return 2 * nearest + (score > mark).cast(nw.Float64) - (score < mark).cast(nw.Float64)


def _totals(rows: Frame) -> tuple[BinTotals, Floats]:
    """One pass: the groups, and the cell that each is in."""
    columns, score = rows.collect_schema().names(), nw.col("score")
    sums = {"cases": nw.col("count") if "count" in columns else nw.lit(1.0)}
    if "weight" in columns:
        sums["mass"] = sums["cases"] * nw.col("weight")
        sums["squares"] = sums["mass"] * nw.col("weight")
    found = collect(
        rows.with_columns(mark=_mark(score), **sums)
        .group_by("label", "cell", "mark")
        .agg(nw.col(*sums).sum(), low=score.min(), high=score.max())
    )
    names = [
        "label",
        "low",
        "high",
        *(n if n in sums else "cases" for n in ("cases", "mass", "squares")),
    ]
    return BinTotals(*(found[name].to_numpy() for name in names)), found["cell"].to_numpy()


def _within(rows: Frame, cells: Floats) -> Frame:
    if not (rows.implementation.is_duckdb() or rows.implementation.is_spark_like()):
        return rows.filter(nw.col("cell").is_in(cells.tolist()))
    # Through Narwhals, DuckDB would search the list row by row, and Spark take it value by value.
    listing = ", ".join(f"{cell:.16e}" for cell in cells.tolist())
    return nw.from_native(rows.to_native().filter(f"cell IN ({listing})"))


def _affordable_bits(groups: BinTotals, bits: int) -> int:
    """The most digits at which these groups cannot split into too many."""
    smallest = np.minimum(np.abs(groups.low), np.abs(groups.high))
    span = (groups.high - groups.low) / np.where(smallest > 0, smallest, 1)

    def most_groups(digits: int) -> Numbers:
        return np.minimum(groups.cases, np.ceil(span * 2.0**digits) + 1).sum()

    options = [*range(bits + _FEWEST_NEW_BITS, _MOST_BITS + 1), _ALL_BITS]
    return max((n for n in options if most_groups(n) <= _GROUPS_A_PASS), default=options[0])


def _cases(groups: BinTotals) -> list[float]:
    return [groups.cases[side].sum() for side in (groups.is_positive, ~groups.is_positive)]
