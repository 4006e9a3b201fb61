"""The interval of the AUC, and the paired test of two AUCs (DeLong et al., 1988).

A case's *placement* is the share of the other class that it ranks rightly against. The AUC is the
mean placement of either class, and its variance follows from their scatter: between cases (DeLong
et al., 1988), or between groups where cases share subjects (Obuchowski, 1997).
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Ints, Numbers, as_numbers, run_starts
from thresholdlab.core.curve.curve import Curve, sweep_models
from thresholdlab.core.curve.sorting import both
from thresholdlab.core.curve.tally import Ranking, Rows, Tally
from thresholdlab.core.errors import InputError, require_among
from thresholdlab.core.uncertainty import corrections
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval, intervals
from thresholdlab.core.uncertainty.sizes import (
    GroupResiduals,
    critical_value,
    group_products,
    tail_of,
)
from thresholdlab.core.uncertainty.sums import row_sums

_TINY = 1e-30


@dataclass(frozen=True)
class AucInterval(Interval):
    """An interval for the AUC, with DeLong's variance, or for groups Obuchowski's."""

    variance: float


@dataclass(frozen=True)
class AucComparison:
    """`difference` is A's AUC minus B's. It lies from `low` to `high`.

    That interval leaves out 0 exactly when `p_value` is under its risk. `z` and `covariance` are
    DeLong's, or with groups Obuchowski's.
    """

    auc_a: float
    auc_b: float
    difference: float
    low: float
    high: float
    z: float
    p_value: float
    covariance: float
    interval: Interval
    """`low` and `high` as one."""


def auc_interval(curve: Curve, *, confidence: float = 0.95, method: str = "logit") -> AucInterval:
    """Give a confidence interval for the AUC.

    Parameters
    ----------
    curve : Curve
        The scores.
    confidence : float, default 0.95
        The level of the interval.
    method : {"logit", "delong"}, default "logit"
        The default is a logit interval with Welch's t, widened to Newcombe's score interval where
        hardly a case is misranked. DeLong's is pROC's, and is too narrow with few cases or an AUC
        near 1.

    Returns
    -------
    AucInterval
        `low`, `high` and `variance`. All are NaN with fewer than two cases or groups of a class.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 0, 1, 0, 1, 1, 1], range(8))
    >>> round(auc_interval(curve).low, 3), round(auc_interval(curve, method="delong").low, 3)
    (0.272, 0.764)
    """
    _check(confidence, method)
    if curve.ranking.fewest_subjects < 2:
        return AucInterval(math.nan, math.nan, math.nan)
    auc, scatter = curve.auc, auc_variance(curve)
    if method == "logit":
        low, high = logit_limits(auc, scatter, confidence)
    elif scatter.value < _TINY and abs(auc - 0.5) > 0.25:
        low, high = _without_scatter(auc, 0, min(scatter.sizes), confidence)
    else:
        margin = critical_value(confidence) * math.sqrt(scatter.value)
        low, high = auc - margin, auc + margin
    error = curve.auc_error
    return AucInterval(max(0.0, low - error), min(1.0, high + error), scatter.value)


def _check(confidence: float, method: str, default: str = "logit") -> None:
    critical_value(confidence)
    require_among("The method", method, (default, "delong"))


def logit_limits(auc: float, scatter: AucVariance, confidence: float) -> tuple[float, float]:
    """Limits that are symmetric on the logit scale, with Welch's t."""
    from scipy.special import expit, logit

    low = high = auc
    if scatter.adjusted > _TINY and 0 < auc < 1:
        margin = critical_value(confidence, scatter.freedom) * math.sqrt(scatter.adjusted)
        low, high = expit(logit(auc) + np.array([-margin, margin]) / (auc * (1 - auc))).tolist()
    z = critical_value(confidence)
    return (
        corrections.towards_newcombe(auc, low, scatter.sizes, z),
        1 - corrections.towards_newcombe(1 - auc, 1 - high, scatter.sizes, z),
    )


def compare_auc(
    y_true: ArrayLike,
    score_a: ArrayLike,
    score_b: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    count: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    lower_is_positive: bool = False,
    confidence: float = 0.95,
    method: str = "welch",
) -> AucComparison:
    """Test whether two scores of the same rows differ in AUC, by DeLong's paired test.

    Parameters
    ----------
    y_true : array-like
        The labels, of two classes.
    score_a, score_b : array-like
        Each model's score for every row.
    pos_label : optional
        The positive class. By default the conventional one (1, true, yes), or else the rarer.
    sample_weight : array-like, optional
        Sampling weights, which do not make the sample larger.
    count : array-like, optional
        How many cases each row stands for.
    groups : array-like, optional
        Each row's subject, such as a patient or a customer, where several rows share one.
        The variance is then that between subjects.
    lower_is_positive : bool, default False
        Whether low scores mean positive, in both models.
    confidence : float, default 0.95
        The level of the interval for the difference.
    method : {"welch", "delong"}, default "welch"
        The default refers DeLong's statistic to Welch's t, and stretches the interval's end that is
        further from 0. DeLong's own is pROC's, and is too narrow with few cases or an AUC near 1.

    Returns
    -------
    AucComparison
        Both AUCs, their `difference`, its `interval` and the two-sided `p_value` that goes with it.
        The test is NaN with fewer than two cases of a class.

    Examples
    --------
    >>> y = [0, 0, 0, 1, 0, 1, 1, 1]
    >>> round(compare_auc(y, range(8), [3, 1, 6, 2, 5, 4, 0, 7], method="delong").p_value, 3)
    0.028
    """
    first = as_numbers(score_a, "score_a")
    second = as_numbers(score_b, "score_b", len(first))
    a, b = sweep_models(
        y_true, [first, second], pos_label, sample_weight, count, groups, lower_is_positive
    )
    return compare_curves(a, b, confidence=confidence, method=method)


def compare_curves(
    a: Curve, b: Curve, *, confidence: float = 0.95, method: str = "welch"
) -> AucComparison:
    """Test whether two curves of the same rows differ in AUC, by DeLong's paired test."""
    from scipy.special import ndtri, stdtr

    _check(confidence, method, "welch")
    difference = a.auc - b.auc
    if a.ranking.fewest_subjects < 2:
        paired_rows(a, b)
        nan = math.nan
        return AucComparison(a.auc, b.auc, difference, nan, nan, nan, nan, nan, UNDEFINED)
    scatter, first, second = difference_variance(a, b), auc_variance(a), auc_variance(b)
    is_plain = method == "delong"
    variance, freedom = (
        (scatter.value, math.inf) if is_plain else (scatter.adjusted, scatter.freedom)
    )
    if min(variance, scatter.value) > _TINY:
        z, error = difference / math.sqrt(scatter.value), math.sqrt(variance)
        p_value = 2 * float(stdtr(freedom, -abs(difference) / error))
        low, high = (difference + s * critical_value(confidence, freedom) * error for s in (-1, 1))
    elif abs(difference) < 1e-12:
        z, p_value, low, high = 0.0, 1.0, difference, difference
    else:
        p_value = min(1.0, 2 * (1 + abs(difference)) ** -min(scatter.sizes))
        z = math.copysign(ndtri(p_value / 2), difference)
        low, high = _without_scatter(difference, -1, min(scatter.sizes), confidence)
    covariance = (first.value + second.value - scatter.value) / 2
    if not is_plain:
        errors = math.sqrt(first.adjusted * second.adjusted)
        shared = (first.adjusted + second.adjusted - scatter.adjusted) / 2
        correlation = shared / errors if errors > _TINY else 0.0
        ends = [
            sorted([curve.auc, *logit_limits(curve.auc, own, confidence)])
            for curve, own in ((a, first), (b, second))
        ]
        # Only the end away from 0 moves, so the verdict stays that of the p-value.
        if difference > -1e-12:
            high = max(high, corrections.furthest_lead(ends[0], ends[1], correlation))
        if difference < 1e-12:
            low = min(low, -corrections.furthest_lead(ends[1], ends[0], correlation))
    low, high = max(-1.0, low), min(1.0, high)
    interval = Interval(low, high)
    return AucComparison(a.auc, b.auc, difference, low, high, z, p_value, covariance, interval)


def _without_scatter(
    value: float, lowest: float, pairs: float, confidence: float
) -> tuple[float, float]:
    """Limits where so many separate pairs gave one value: some share of pairs may give another."""
    unseen = 1 - tail_of(confidence) ** (1 / pairs)
    return value - unseen * (value - lowest), value + unseen * (1 - value)


@dataclass(frozen=True)
class AucVariance:
    """Of an AUC, or of a difference between two."""

    value: float
    """DeLong's, or with groups Obuchowski's."""
    adjusted: float
    """The same without groups. With them, each class's part is DeLong's times its design effect."""
    freedom: float
    """Welch's degrees of freedom for the two classes' parts."""
    sizes: Sequence[float]
    """Each class's effective size."""


# Costs and prevalence do not touch it, and the page asks again after every change to them.
_variances: WeakKeyDictionary[Ranking, AucVariance] = WeakKeyDictionary()


def auc_variance(curve: Curve) -> AucVariance:
    if curve.ranking not in _variances:
        _variances[curve.ranking] = _own_variance(curve, _placements(curve))
    return _variances[curve.ranking]


def difference_variance(a: Curve, b: Curve) -> AucVariance:
    rows_a, rows_b = paired_rows(a, b)

    def placed(curve: Curve, rows: Rows) -> Floats:
        by_row, classes = np.zeros(len(rows.keys)), _placements(curve)
        for runs, positive in zip(classes, (True, False), strict=True):
            by_row[rows.order(positive=positive)] = runs.by_entry()
        _variances[curve.ranking] = _own_variance(curve, classes)
        return by_row

    differences, theirs = both(
        lambda: placed(a, rows_a), lambda: placed(b, rows_b), size=len(rows_a.keys)
    )
    differences -= theirs
    parts, deviations = [], []
    for tally, positive in ((a.positives, True), (a.negatives, False)):
        # Without weights or groups the order is of no account, and a mask is read faster.
        members = rows_a.positives if positive else rows_a.negatives
        is_plain = tally.is_plain and tally.groups is None
        deviations.append(differences[members if is_plain else rows_a.order(positive=positive)])
        parts.append(_variance(tally, _squares(tally), deviations[-1]))
    return _combined(a, parts, deviations)


def paired_rows(a: Curve, b: Curve) -> tuple[Rows, Rows]:
    """Both curves' rows, once they are seen to be the same rows."""
    if a.rows is None or b.rows is None:
        raise InputError("A paired test needs both scores of each row, and counts do not say them.")
    if not (
        np.array_equal(a.rows.positives, b.rows.positives)
        and np.array_equal(a.rows.negatives, b.rows.negatives)
        and math.isclose(a.positives.total, b.positives.total)
        and math.isclose(a.negatives.total, b.negatives.total)
    ):
        raise InputError("A paired test needs the same rows, labels and weights in both curves.")
    if not _are_grouped_alike(a.rows.groups, b.rows.groups):
        raise InputError("A paired test needs the same groups in both curves.")
    return a.rows, b.rows


def _are_grouped_alike(first: Ints | None, second: Ints | None) -> bool:
    if first is None or second is None:
        return first is second
    for codes, others in ((first, second), (second, first)):
        renamed = np.empty(int(codes.max()) + 1, dtype=others.dtype)
        renamed[codes] = others
        if not np.array_equal(renamed[codes], others):
            return False
    return True


@dataclass(frozen=True, eq=False)
class _Runs:
    """A class's entries in runs of equal placement."""

    tally: Tally
    cuts: Ints
    """Where each run begins, and then the end."""
    deviations: Floats
    """Each run's placement less the AUC."""

    def variance(self) -> float:
        lengths, squares = np.diff(self.cuts), _squares(self.tally)
        if squares is None:
            return _variance(self.tally, lengths, self.deviations)
        return _variance(self.tally, squares, self.by_entry())

    def by_entry(self) -> Floats:
        return np.repeat(self.deviations, np.diff(self.cuts))


def _placements(curve: Curve) -> tuple[_Runs, _Runs]:
    """Placements change only at the positives' keys, so the negatives are never walked."""
    positives, negatives = curve.positives, curve.negatives
    starts = run_starts(positives.keys)
    below, through = negatives.ties(positives.keys[starts])

    cuts = np.append(starts, len(positives.keys))
    outranked = (negatives.flagged(below) + negatives.flagged(through)) / (2 * negatives.total)
    recall = positives.flagged(cuts) / positives.total
    # The negatives' runs lie by turns between the positives' keys and on them.
    other_cuts = np.concatenate([[0], np.stack([below, through], 1).ravel(), [len(negatives.keys)]])
    doubled = np.repeat(recall, 2)
    return (
        _Runs(positives, cuts, 1 - outranked - curve.auc),
        _Runs(negatives, other_cuts, (doubled[:-1] + doubled[1:]) / 2 - curve.auc),
    )


def _squares(tally: Tally) -> Numbers | None:
    """Each entry's sum of squared weights. None means one."""
    if tally.weights is None or tally.mass is None:
        return tally.mass
    return tally.weights * tally.mass


def _variance(tally: Tally, squares: Numbers | None, deviations: Floats) -> float:
    """The variance of a class's weighted mean, with n − 1 for the effective n."""
    factors = (deviations, deviations) if squares is None else (squares, deviations, deviations)
    scatter = float(np.einsum(",".join("i" * len(factors)), *factors))
    whole = row_sums(tally)
    return scatter / max(whole.mass**2 - whole.squares, whole.mass**2 * 1e-15)


def _own_variance(curve: Curve, classes: Sequence[_Runs]) -> AucVariance:
    deviations = (runs.by_entry() for runs in classes)
    return _combined(curve, [runs.variance() for runs in classes], deviations)


def _combined(curve: Curve, parts: Sequence[float], deviations: Iterable[Floats]) -> AucVariance:
    """From each class's part of DeLong's variance and, for groups, its entries' deviations."""
    tallies = curve.positives, curve.negatives
    value = adjusted = sum(parts)
    sizes = [_size(*pair) for pair in (tallies, tallies[::-1])]
    if groups := curve.n_groups:
        scatters = list(map(GroupResiduals.of_mean, tallies, deviations))
        totals = np.array([tally.total for tally in tallies], dtype=np.float64)
        counts = np.array([[tallies[0].subjects, groups], [groups, tallies[1].subjects]])
        terms = group_products(scatters) * counts / (counts - 1) / np.outer(totals, totals)
        effects = [each.design_effect() for each in scatters]
        parts, sizes = np.multiply(parts, effects).tolist(), np.divide(sizes, effects).tolist()
        value, adjusted = (max(0.0, float(v)) for v in (terms.sum(), sum(parts) + 2 * terms[0, 1]))
    whole = sum(parts)
    inverse = sum(
        (part / whole if whole else 1) ** 2 / max(min(size, tally.subjects) - 1, 1)
        for part, size, tally in zip(parts, sizes, tallies, strict=True)
    )
    return AucVariance(value, adjusted, 1 / inverse, sizes)


def _size(tally: Tally, other: Tally) -> float:
    """A class's effective size, if its cases weighed as those that it may lack."""
    if tally.weights is None:
        return tally.size
    whole, unseen = row_sums(tally), corrections.unseen_weights(tally, other, tally.keys[0])
    return whole.mass / max(whole.unit, min(max(unseen), row_sums(other).unit))


_GRID = np.linspace(0, 1, 401)
_ANGLES = np.linspace(0, np.pi / 2, 9)
# Limits are computed at these shares of the way along the curve, and interpolated between.
_KNOTS = (1 - np.cos(np.linspace(0, np.pi, 31))) / 2


@dataclass(frozen=True, eq=False)
class RocBand:
    """At each `fpr`, the curve's `recall` and its limits."""

    fpr: Floats
    recall: Floats
    low: Floats
    high: Floats


def roc_band(curve: Curve, confidence: float = 0.95) -> RocBand:
    """The pointwise band of a curve that has both classes.

    It is the envelope of ellipses whose half-axes reach the limits of recall and FPR at each
    threshold. In a large sample its variance is var(recall) + slope² var(FPR) (Hsieh and Turnbull,
    1996), but it needs no estimate of the slope.
    """
    keys = curve.ranking.landmarks
    counts = curve.counts(keys)
    fpr, recall = counts["fpr"], counts["recall"]
    along = (fpr + recall) / 2
    knots = np.unique(along.searchsorted(_KNOTS).clip(max=len(keys) - 1))
    found = [
        intervals(curve, threshold, ("fpr", "recall"), confidence=confidence)
        for threshold in curve.thresholds(keys[knots])
    ]

    def reach(key: str, values: Floats, end: str) -> Floats:
        limits = np.array([getattr(each[key], end) for each in found])
        return np.interp(along, along[knots], limits - values[knots])

    def edges(across: Floats, up: Floats) -> list[Floats]:
        return [_on_grid(fpr + np.cos(a) * across, recall + np.sin(a) * up) for a in _ANGLES]

    middle = _on_grid(fpr, recall)
    low = np.min(edges(reach("fpr", fpr, "high"), reach("recall", recall, "low")), axis=0)
    high = np.max(edges(reach("fpr", fpr, "low"), reach("recall", recall, "high")), axis=0)
    return RocBand(_GRID, middle, np.minimum(low, middle), np.maximum(high, middle))


def _on_grid(fpr: Floats, recall: Floats) -> Floats:
    fpr, recall = (np.maximum.accumulate(values.clip(0, 1)) for values in (fpr, recall))
    return np.interp(_GRID, fpr, recall)
