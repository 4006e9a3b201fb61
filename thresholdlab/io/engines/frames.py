"""Sweeping a frame that lives in another engine. The engine counts; only totals come back.

Each pass groups scores by their leading binary digits, and the next takes more digits of the
groups that are still too coarse. That suits any scale, and needs neither a sort nor a join.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Bools, Floats, Numbers
from thresholdlab.core.curve.binning import MARKS, BinTotals
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.io.formats.parsed import MAX_CLASSES
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.layouts.cells import Classes
from thresholdlab.io.layouts.truth import read_labels
from thresholdlab.io.roles import Roles
from thresholdlab.io.rows import NO_LABEL, CountTable

_LARGEST = 1e100
_LARGEST_WHOLE = 2.0**53


class InfiniteScoreError(InputError):
    """Bins have finite ends."""


def sweep_frame(
    frame: Any,
    *,
    label: str,
    score: str,
    pos_label: Any = None,
    sample_weight: str | None = None,
    count: str | None = None,
    lower_is_positive: bool = False,
) -> Curve:
    """Count what every threshold would do, inside the engine that holds the data.

    Up to 100,000 distinct scores the curve is the one that `sweep` gives. Beyond that the scores
    are grouped into bins: the counts at every threshold offered are still exact, and the AUC is
    off by at most `auc_error`, which is under 0.0001.

    Parameters
    ----------
    frame : PySpark, Dask, Polars or pandas frame, or DuckDB relation
        The data. It is read several times, and must give the same rows each time.
    label, score : str
        The columns of true labels and of scores. No row may lack either.
    pos_label : optional
        The positive class. By default 1, true or yes, or else the rarer class.
    sample_weight : str, optional
        A column of sampling weights.
    count : str, optional
        A column that says how many cases each row stands for.
    lower_is_positive : bool, default False
        Flag a row when its score is at or below the threshold.

    Returns
    -------
    Curve
        The counts by score, without the rows.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.4, 0.35, 0.8]})
    >>> curve = sweep_frame(frame, label="y", score="p")
    >>> curve.auc, curve.auc_error
    (0.75, 0.0)
    """
    counts = count_frame(
        frame, label=label, score=score, positive=pos_label, weight=sample_weight, count=count
    )
    return replace(counts.curve(lower_is_positive=lower_is_positive), column_names=(label, score))


def count_frame(
    frame: Any,
    *,
    label: str,
    score: str,
    positive: Any = None,
    weight: str | None = None,
    count: str | None = None,
    rest: bool = False,
    ignore: Sequence[str] = (),
    leave_out: bool = False,
) -> CountTable:
    """Rows without a score or label are refused, or with `leave_out`, counted."""
    named = {"label": label, "score": score, "weight": weight, "count": count}
    columns = {role: column for role, column in named.items() if column is not None}
    rows, score_type = _selected(frame, columns)
    census = _Census.of(rows, columns, ignore, is_whole=score_type.is_integer())
    if census.left_out and not leave_out:
        raise InputError(
            f"The frame has {counted(sum(census.left_out.values()), 'row')} with no score in "
            f"{quoted(score)} or no label in {quoted(label)}. Filter those out first."
        )
    sides = census.sides(label, positive, rest=rest)
    positives, negatives = (census.has_label(side) for side in sides.values())
    is_labelled = ~census.has_label(census.classes.codes < 0) if rest else positives | negatives
    usable = rows.filter(_is_usable(columns), is_labelled).with_columns(label=positives)
    groups = count_groups(usable, [census.cases[side].sum() for side in sides.values()])
    groups, weights = (groups, None) if weight is None else groups.with_weights()
    positive, negative = sides
    return CountTable(
        is_positive=groups.is_positive,
        score=groups.low,
        up_to=groups.high,
        count=groups.cases.astype(np.int64),
        weight=weights,
        dtype=np.float32 if score_type == nw.Float32 else np.float64,
        positive=positive,
        negative=negative,
        left_out=census.left_out,
    )


@dataclass(frozen=True, eq=False)
class _Census:
    """What a first pass finds, with an entry for each value of the label."""

    values: list[Any]
    classes: Classes
    cases: np.ndarray
    """The usable ones."""
    left_out: dict[str, int]

    @classmethod
    def of(
        cls, rows: Frame, columns: dict[str, str], ignore: Sequence[str], *, is_whole: bool
    ) -> _Census:
        faults = _faults(columns, is_whole=is_whole)
        cases = nw.col("count") if "count" in columns else nw.lit(1.0)
        tallies = {
            "rows": nw.lit(1.0),
            "cases": nw.when(_is_usable(columns)).then(cases).otherwise(0.0),
            "unscored": (~_is_known("score")).cast(nw.Float64),
            "infinite": (_is_known("score") & ~_is_finite("score")).cast(nw.Float64),
            **{f"fault{n}": rule.cast(nw.Float64) for n, rule in enumerate(faults.values())},
        }
        totals = rows.with_columns(**tallies).group_by("label").agg(nw.col(*tallies).sum())
        found = collect(totals.head(MAX_CLASSES + 1))
        if not 0 < len(found) <= MAX_CLASSES:
            size = f"over {MAX_CLASSES:,} different values" if len(found) else "no rows"
            raise InputError(f"The column of labels, {quoted(columns['label'])}, has {size}.")
        total = {name: found[name].to_numpy() for name in tallies}
        for n, fault in enumerate(faults):
            if bad := int(total[f"fault{n}"].sum()):
                kind = InfiniteScoreError if total["infinite"].any() else InputError
                raise kind(f"In {counted(bad, 'row')}, {fault}. Correct or remove those.")
        classes = read_labels(
            read_table(found.select(["label"])), Roles(label="label", ignore=tuple(ignore))
        )
        lacking = np.where(classes.codes < 0, total["rows"], total["unscored"])
        names = (NO_LABEL, *classes.names)
        by_class = zip(names, np.bincount(classes.codes + 1, lacking, len(names)), strict=True)
        left_out = {name: int(size) for name, size in by_class if size}
        return cls(found["label"].to_pylist(), classes, total["cases"], left_out)

    def sides(self, label: str, given: Any, *, rest: bool) -> dict[str, Bools]:
        """The positive and the negative class by name, each with the values that mean it."""
        classes = self.classes.with_counts(self.cases)
        if len(classes) < 2 or (len(classes) > 2 and not rest):
            raise InputError(
                f"A threshold needs two classes, but the column {quoted(label)} has "
                f"{listed(classes.names) or 'none'}."
            )
        positive, codes = classes.positive(given), classes.codes
        sides = {
            classes.names[positive]: codes == positive,
            classes.negative_name(positive): (codes != positive) & (codes >= 0),
        }
        for name, side in sides.items():
            if not self.cases[side].any():
                raise InputError(
                    f"No row of class {quoted(name)} has both a score and some weight, and a "
                    "threshold needs two classes."
                )
        return sides

    def has_label(self, chosen: Bools) -> nw.Expr:
        def equals(value: Any) -> nw.Expr:
            if value is None or value != value:
                return nw.col("label").is_null() if value is None else ~_is_known("label")
            is_equal = (nw.col("label") == value).fill_null(False)
            return is_equal & _is_known("label") if isinstance(value, float) else is_equal

        tests = [equals(self.values[at]) for at in np.flatnonzero(chosen)]
        return reduce(or_, tests) if tests else nw.col("label").is_null()


def _selected(frame: Any, columns: dict[str, str]) -> tuple[Frame, nw.dtypes.DType]:
    """The columns under the names of their roles, and the type that the scores came in."""
    try:
        rows = nw.from_native(frame).lazy()
    except (TypeError, AttributeError):
        raise InputError(
            f"Cannot sweep a {type(frame).__name__}. Give a PySpark, Dask, Polars or pandas frame "
            "or a DuckDB relation. For a file there is read_scores, and for arrays sweep."
        ) from None
    schema = rows.collect_schema()
    for role, column in columns.items():
        if not isinstance(column, str) or column not in schema:
            raise InputError(
                f"There is no column {quoted(column)}. The frame has {listed(schema)}."
            )
        kind = schema[column]
        is_number = kind.is_numeric() or kind == nw.Boolean
        if (kind.is_nested() or kind.is_temporal()) if role == "label" else not is_number:
            wanted = "classes" if role == "label" else "numbers"
            raise InputError(
                f"The column {quoted(column)} must hold {wanted}, but its type is {kind}."
            )
    names = {name: name for name in schema}
    if rows.implementation.is_spark_like():  # it takes a dot in a name for a field of a struct
        names = {name: f"column{position}" for position, name in enumerate(schema)}
        rows = nw.from_native(rows.to_native().toDF(*names.values()))
    chosen = {role: nw.col(names[column]) for role, column in columns.items()}
    numbers = {role: each.cast(nw.Float64) for role, each in chosen.items() if role != "label"}
    return rows.select(**chosen | numbers), schema[columns["score"]]


def _is_finite(role: str) -> nw.Expr:
    """DuckDB answers `isnan` and comparisons from Parquet statistics, which overlook NaN."""
    return nw.col(role).is_finite().fill_null(False)


def _is_known(role: str) -> nw.Expr:
    return _is_finite(role) | (nw.col(role).abs() == np.inf).fill_null(False)


def _is_usable(columns: dict[str, str]) -> nw.Expr:
    masses = (
        (nw.col(role) > 0).fill_null(False) for role in ("weight", "count") if role in columns
    )
    return nw.all_horizontal(_is_finite("score"), *masses, ignore_nulls=False)


def _faults(columns: dict[str, str], *, is_whole: bool) -> dict[str, nw.Expr]:
    """What can be wrong with a row that has a score, and the test for it."""
    largest = _LARGEST_WHOLE if is_whole else _LARGEST
    wanted = {
        "score": (f"a number between ±{largest:.0e}", nw.col("score").abs() < largest),
        "weight": ("a weight of 0 or more", nw.col("weight").is_between(0, _LARGEST)),
        "count": (
            "a count",
            nw.col("count").is_between(0, _LARGEST_WHOLE)
            & (nw.col("count").round() == nw.col("count")),
        ),
    }
    return {
        f"{quoted(columns[role])} is not {what}": _is_known("score") & ~(_is_finite(role) & is_good)
        for role, (what, is_good) in wanted.items()
        if role in columns
    }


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
