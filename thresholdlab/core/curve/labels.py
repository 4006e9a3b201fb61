"""The sweep of many labels, and of arrays given in place of a curve."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import (
    Bools,
    Floats,
    Numbers,
    as_counts,
    as_numbers,
    as_weights,
    refuse_rows,
)
from thresholdlab.core.classes import key, without_affixes
from thresholdlab.core.curve.curve import Curve, sweep, sweep_rows
from thresholdlab.core.curve.parts import Curves, Value
from thresholdlab.core.curve.sorting import both
from thresholdlab.core.curve.tally import Ranking, Rows, Tally, group_codes
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.text import listed, quoted

# A block of columns is turned into rows at once, a tile of it at a time to stay in the cache.
_BLOCK, _TILE = 128, 256


def sweep_labels(
    y_true: Any,
    y_score: Any,
    *,
    names: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    count: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    lower_is_positive: bool = False,
) -> Curves:
    """Count what every threshold would do, for each of several labels.

    Parameters
    ----------
    y_true : array, sparse matrix or data frame of shape (rows, labels)
        1 or True where a row has the label, and 0 or False where it has not.
    y_score : array or data frame of shape (rows, labels)
        The scores. Two frames are matched by name if the names are the same, or all have one
        prefix or suffix more, as `toxic_score` has. Anything else is matched by position.
    names : sequence of str, optional
        The labels' names. By default a frame's columns, or 0, 1, 2 and so on.
    sample_weight, count, groups : array of shape (rows,), optional
        As in `sweep`.
    lower_is_positive : bool, default False
        Flag where `score <= threshold`.

    Returns
    -------
    Curves
        A curve for each label, in the order of the columns of `y_true`. `best`, `recommend` and
        `guarantee` take it, and give a threshold for each.

    Examples
    --------
    >>> from thresholdlab import best
    >>> truth, scores = [[1, 0], [0, 1], [1, 1]], [[0.8, 0.1], [0.6, 0.3], [0.9, 0.2]]
    >>> best(sweep_labels(truth, scores), "f1", average="macro").thresholds.tolist()
    [0.8, 0.2]
    """
    (truth, true_names), (scores, score_names) = (
        _table(y_true, "y_true"),
        _table(y_score, "y_score"),
    )
    if truth.shape != scores.shape:
        raise InputError(f"y_true has the shape {truth.shape}, and y_score {scores.shape}.")
    if true_names and (matched := _matched(true_names, score_names)) != score_names:
        scores, score_names = scores[:, list(map(score_names.index, matched))], matched
    size, width = truth.shape
    labels = [*map(str, (true_names or score_names or range(width)) if names is None else names)]
    if not len(labels) == len(set(labels)) == width:
        raise InputError(f"Each of the {width:,} labels needs a name of its own: {listed(labels)}.")
    weights = None if sample_weight is None else as_weights(sample_weight, "sample_weight", size)
    cases = None if count is None else as_counts(count, "count", size)
    codes = None if groups is None else group_codes(groups, size)

    def sweep_block(start: int) -> list[Curve]:
        block = slice(start, start + _BLOCK)
        own = labels[block]
        has_label = _transposed(_as_marks(truth[:, block], own))
        values = _as_scores(scores[:, block], own)
        if weights is None and cases is None and codes is None:
            return _sweep_together(has_label, values, own, lower_is_positive)
        sweep_one = partial(sweep_rows, groups=codes, lower_is_positive=lower_is_positive)
        return [
            sweep_one(marks, column, weights, cases).with_classes(name, f"not {name}")
            for name, marks, column in zip(own, has_label, _transposed(values), strict=True)
        ]

    def sweep_blocks(starts: Numbers) -> list[Curve]:
        return [curve for start in starts for curve in sweep_block(start)]

    halves = np.array_split(np.arange(0, width, _BLOCK), 2)
    first, second = both(
        lambda: sweep_blocks(halves[0]),
        lambda: sweep_blocks(halves[1]),
        size=truth.size,
    )
    return Curves(dict(zip(labels, first + second, strict=True)), score_names=tuple(score_names))


_SWEEP_OPTIONS = ("pos_label", "sample_weight", "count", "groups", "lower_is_positive", "names")


def takes_arrays(function: Callable[..., Value]) -> Callable[..., Value]:
    """A function of some data, which may then be `y_true, y_score` with the options of `sweep`."""

    @wraps(function)
    def public(*given: Any, **options: Any) -> Value:
        given = (*given, *(options.pop(name) for name in ("y_true", "y_score") if name in options))
        first, second = (*map(dimensions, given[:2]), 0, 0)[:2]
        is_grouping = first == 2 and isinstance(given[:2][-1], tuple)  # Codes and names.
        if first and second and not is_grouping:  # A lone column, as Keras gives, is a vector.
            first, second = (
                1 if getattr(each, "shape", ())[1:] == (1,) else dimensions(each)
                for each in given[:2]
            )
        if first and first == second and not is_grouping:
            own = {name: options.pop(name) for name in _SWEEP_OPTIONS if name in options}
            given = ((sweep if first == 1 else sweep_labels)(*given[:2], **own), *given[2:])
        elif first == 1 and second == 2:
            raise InputError(
                "The scores have several columns. Give the positive class's, as in `proba[:, 1]`."
            )
        elif first == 1:
            raise InputError("These look like labels alone. Give ", Option("y_score"), " too.")
        return function(*given, **options)

    return public


def dimensions(values: Any) -> int:
    """Of an array, a column, a data frame or nested lists. 0 for anything else."""
    if isinstance(values, list | tuple | range):
        return (
            0 if values and isinstance(values[0], Mapping) else 1 + dimensions((*values[:1], 0)[0])
        )
    return len(getattr(values, "shape", ())) or int(hasattr(values, "to_pylist"))


def _matched(labels: list[str], columns: list[str]) -> list[str]:
    """The columns of scores in the labels' order if their names say which is which."""
    longest = max(labels, key=len)
    for column in columns:
        if (start := column.find(longest)) >= 0:
            named = [column[:start] + label + column[start + len(longest) :] for label in labels]
            if set(named) == set(columns):
                return named
    by_key = dict(zip(map(key, without_affixes(columns)), columns, strict=True))
    if by_key.keys() == set(wanted := [*map(key, without_affixes(labels))]):
        return [by_key[each] for each in wanted]
    if set(labels) & set(columns) and (unmatched := set(labels) - set(columns)):
        raise InputError(f"y_score has no column for {listed(sorted(unmatched))}.")
    return columns


def _sweep_together(
    has_label: Bools, scores: Floats, names: list[str], lower_is_positive: bool
) -> list[Curve]:
    """`sweep_rows` for each column of unweighted scores, with all the negatives in one sort."""
    keys = -scores if lower_is_positive else scores
    ordered, places = _transposed(keys), np.flatnonzero(has_label)
    positives = ordered.take(places).astype(np.float64)
    ordered.put(places, np.inf)
    ordered.sort()
    ordered, lacks_label = ordered.astype(np.float64, copy=False), ~has_label
    size, curves = len(keys), []
    ends = places.searchsorted(size * np.arange(len(names) + 1)).tolist()
    for at, name in enumerate(names):
        own = positives[ends[at] : ends[at + 1]]
        own.sort()
        ranking = Ranking(Tally(own), Tally(ordered[at, : size - len(own)]))
        rows = Rows(keys[:, at], has_label[at], lacks_label[at])
        curves.append(Curve(ranking, lower_is_positive, scores.dtype, rows, name, f"not {name}"))
    return curves


def _as_marks(block: Numbers, names: list[str]) -> Bools:
    if block.dtype == bool:
        return block
    if block.dtype.kind not in "fiu":
        block = _as_columns(block, [f"The label {quoted(name)}" for name in names])
    marks = block == 1
    if np.count_nonzero(marks) != np.count_nonzero(block):
        for name, column, is_one in zip(names, block.T, marks.T, strict=True):
            refuse_rows(column != is_one, column, f"The label {quoted(name)}", "is not 0 or 1")
    return marks


def _as_scores(block: Numbers, names: list[str]) -> Floats:
    if block.dtype.kind == "f" and block.dtype.itemsize <= 8 and np.isfinite(block).all():
        return block
    return _as_columns(block, [f"The score for {quoted(name)}" for name in names])


def _as_columns(block: Numbers, names: list[str]) -> Floats:
    """Finite floats, checked a column at a time so that an error can name its column."""
    return np.array(list(map(as_numbers, block.T, names))).T


def _transposed(block: Numbers) -> Numbers:
    """A copy with a row for each column."""
    rows = np.empty(block.shape[::-1], block.dtype)
    for start in range(0, len(block), _TILE):
        rows[:, start : start + _TILE] = block[start : start + _TILE].T
    return rows


def _table(values: Any, name: str) -> tuple[Numbers, list[str]]:
    """The values with a column a label, and the columns' names if they have any."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Leave those rows out first.")
    try:
        table = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    except ValueError as error:
        raise InputError(f"{name} must have a column for each label: {error}") from None
    if table.ndim != 2 or not table.size:
        raise InputError(
            f"{name} must have a row a case and a column a label, but its shape is {table.shape}."
        )
    return table, column_names(values)


def column_names(values: Any) -> list[str]:
    """Of a data frame or an Arrow table. An array has none."""
    return [*map(str, getattr(values, "column_names", getattr(values, "columns", ())))]
