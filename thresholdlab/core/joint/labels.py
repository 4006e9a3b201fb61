"""From a column of truth and a column of scores for each label to their curves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Numbers, as_counts, as_numbers, as_weights, refuse_rows
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.groups import group_codes
from thresholdlab.core.curve.sorting import both
from thresholdlab.core.curve.sweep import sweep_rows
from thresholdlab.core.errors import InputError
from thresholdlab.core.joint.curves import Curves
from thresholdlab.core.text import listed, quoted

# A block of columns is turned into rows at once, a tile of it at a time to stay in the cache.
_BLOCK, _TILE = 32, 512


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
        The scores. Two frames with the same column names are matched by name, and anything else
        by position.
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
    if true_names and score_names != true_names and set(true_names) & set(score_names):
        if unmatched := set(true_names) - set(score_names):
            raise InputError(f"y_score has no column for {listed(sorted(unmatched))}.")
        scores = scores[:, [score_names.index(name) for name in true_names]]
        score_names = true_names
    size, width = truth.shape
    labels = [*map(str, (true_names or score_names or range(width)) if names is None else names)]
    if not len(labels) == len(set(labels)) == width:
        raise InputError(f"Each of the {width:,} labels needs a name of its own: {listed(labels)}.")
    weights = None if sample_weight is None else as_weights(sample_weight, "sample_weight", size)
    cases = None if count is None else as_counts(count, "count", size)
    codes = None if groups is None else group_codes(groups, size)

    def sweep_one(name: str, has_label: Numbers, values: Numbers) -> Curve:
        if has_label.dtype != bool:
            marks = as_numbers(has_label, f"The label {quoted(name)}")
            has_label = marks == 1
            refuse_rows(marks != has_label, marks, f"The label {quoted(name)}", "is not 0 or 1")
        values = as_numbers(values, f"The score for {quoted(name)}")
        curve = sweep_rows(
            has_label, values, weights, cases, groups=codes, lower_is_positive=lower_is_positive
        )
        return curve.with_classes(name, f"not {name}")

    def sweep_columns(columns: range) -> list[Curve]:
        curves: list[Curve] = []
        for start in columns[::_BLOCK]:
            block = slice(start, min(start + _BLOCK, columns.stop))
            as_rows = (_transposed(each[:, block]) for each in (truth, scores))
            curves += map(sweep_one, labels[block], *as_rows)
        return curves

    first, second = both(
        lambda: sweep_columns(range(width // 2)),
        lambda: sweep_columns(range(width // 2, width)),
        size=truth.size,
    )
    return Curves(dict(zip(labels, first + second, strict=True)), score_names=tuple(score_names))


def _transposed(block: Numbers) -> Numbers:
    if block.T.flags.c_contiguous:
        return block.T
    rows = np.empty(block.shape[::-1], block.dtype)
    for start in range(0, len(block), _TILE):
        rows[:, start : start + _TILE] = block[start : start + _TILE].T
    return rows


def _table(values: Any, name: str) -> tuple[Numbers, list[str]]:
    """The values with a column a label, and the columns' names if they have any."""
    try:
        table = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    except ValueError as error:
        raise InputError(f"{name} must have a column for each label: {error}") from None
    if table.ndim != 2 or not table.size:
        raise InputError(
            f"{name} must have a row a case and a column a label, but its shape is {table.shape}."
        )
    return table, [str(column) for column in getattr(values, "columns", ())]
