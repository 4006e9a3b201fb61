"""From labels and scores to a curve."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Bools, Floats, Ints, as_counts, as_numbers, as_weights
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.groups import count_groups, group_codes
from thresholdlab.core.curve.rows import Rows
from thresholdlab.core.curve.sorting import both, sorted_members
from thresholdlab.core.curve.tally import Ranking, Tally
from thresholdlab.core.errors import InputError
from thresholdlab.core.labels import split_classes


def sweep(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    count: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    lower_is_positive: bool = False,
) -> Curve:
    """Count what every threshold would do. A row is flagged when `score >= threshold`.

    Parameters
    ----------
    y_true : array-like
        Each row's label, of two classes.
    y_score : array-like
        Each row's score, in any units.
    pos_label : optional
        The positive class. By default the conventional one (1, true, yes), or else the rarer.
    sample_weight : array-like, optional
        Sampling weights. They change the counts, but do not make the sample larger.
    count : array-like, optional
        How many cases each row stands for, which does make the sample larger.
    groups : array-like, optional
        Each row's subject, such as a patient or a customer, where several rows share one.
        The counts stay the same, but intervals, resamples and guarantees count subjects.
    lower_is_positive : bool, default False
        Whether to flag when `score <= threshold`.

    Returns
    -------
    Curve
        The counts at every distinct score, with `auc`, `average_precision`, `at` and `table`.

    Examples
    --------
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> curve.auc, curve.at(0.35).tp
    (0.75, 2)
    """
    models = [as_numbers(y_score, "y_score")]
    [curve] = sweep_models(
        y_true, models, pos_label, sample_weight, count, groups, lower_is_positive
    )
    return curve


def sweep_models(
    y_true: ArrayLike,
    models: Sequence[Floats],
    pos_label: Any,
    sample_weight: ArrayLike | None,
    count: ArrayLike | None,
    groups: ArrayLike | None,
    lower_is_positive: bool,
) -> list[Curve]:
    """A curve for each of one or two models' checked scores. Two are made ready to be paired."""
    size = len(models[0])
    weights = None if sample_weight is None else as_weights(sample_weight, "sample_weight", size)
    cases = None if count is None else as_counts(count, "count", size)
    is_positive, *classes = split_classes(y_true, pos_label, cases, length=size)
    sweep_one = partial(
        sweep_rows,
        is_positive,
        weights=weights,
        cases=cases,
        groups=None if groups is None else group_codes(groups, size),
        lower_is_positive=lower_is_positive,
    )
    if len(models) == 1:
        curves = [sweep_one(models[0])]
    else:
        first, second = (partial(sweep_one, scores, with_order=True) for scores in models)
        curves = list(both(first, second, size=size))
    for name, tally in zip(classes, (curves[0].positives, curves[0].negatives), strict=True):
        if not tally.size:
            raise InputError(f"Every row of class {name!r} weighs nothing, which leaves one class.")
    return [curve.with_classes(*classes) for curve in curves]


def sweep_rows(
    is_positive: Bools,
    scores: Floats,
    weights: Floats | None = None,
    cases: Ints | None = None,
    *,
    groups: ArrayLike | None = None,
    lower_is_positive: bool = False,
    with_order: bool = False,
) -> Curve:
    """The sweep of arrays that are already checked. A class may be empty, as in a segment."""
    members = [is_positive, ~is_positive]
    for mass in (weights, cases):
        if mass is not None and not mass.all():
            members = [member & (mass > 0) for member in members]
    codes = None if groups is None else _shared(groups, members[0] | members[1], cases)
    rows = Rows(-scores if lower_is_positive else scores, members[0], members[1], codes)

    def tally(positive: bool) -> Tally:
        if weights is None and cases is None and codes is None and not with_order:
            # Sorting bare values is several times as fast as finding their order.
            keys = sorted_members(rows.keys, rows.positives if positive else rows.negatives)
            return Tally(keys.astype(np.float64, copy=False))
        keys, order = rows.sort(positive=positive), rows.order(positive=positive)
        return Tally(
            keys,
            None if cases is None else cases[order],
            None if weights is None else weights[order],
            None if codes is None else codes[order],
        )

    tallies = both(lambda: tally(True), lambda: tally(False), size=len(scores))
    return Curve(Ranking(*tallies), lower_is_positive, scores.dtype, rows)


def _shared(groups: ArrayLike, is_counted: Bools, cases: Ints | None) -> Ints | None:
    """Each row's group as a code, unless every case is a group of its own."""
    if not is_counted.any():
        return None
    codes = group_codes(groups, len(is_counted))
    size = np.count_nonzero(is_counted) if cases is None else cases[is_counted].sum()
    return codes if count_groups(codes[is_counted]) < size else None
