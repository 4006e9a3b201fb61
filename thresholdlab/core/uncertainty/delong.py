"""DeLong's standard error of the AUC, and the paired test of two AUCs (DeLong et al., 1988).

A case's *placement* is the share of the other class that it ranks rightly against. The AUC is the
mean placement of either class, and its variance follows from their scatter.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Ints, Numbers, as_numbers, run_starts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.effective_size import critical_value, size_among, tail_of, weight_sums
from thresholdlab.core.curve.rows import Rows
from thresholdlab.core.curve.sorting import both, search
from thresholdlab.core.curve.sweep import sweep_models
from thresholdlab.core.curve.tally import Ranking, Tally
from thresholdlab.core.errors import InputError
from thresholdlab.core.uncertainty.auc_limits import difference_limits, logit_limits
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval


@dataclass(frozen=True)
class AucInterval(Interval):
    """An interval for the AUC, with DeLong's variance."""

    variance: float


@dataclass(frozen=True)
class AucComparison:
    """`difference` is A's AUC minus B's. `low`, `high`, `z` and `p_value` are DeLong's."""

    auc_a: float
    auc_b: float
    difference: float
    low: float
    high: float
    z: float
    p_value: float
    covariance: float
    interval: Interval
    """For the difference. Unlike DeLong's, it covers on small samples and strong models too."""


# Costs and prevalence do not touch it, and the page asks again after every change to them.
_variances: WeakKeyDictionary[Ranking, list[float]] = WeakKeyDictionary()


def auc_interval(curve: Curve, *, confidence: float = 0.95, method: str = "logit") -> AucInterval:
    """Give a confidence interval for the AUC.

    Parameters
    ----------
    curve : Curve
        The scores.
    confidence : float, default 0.95
        The level of the interval.
    method : {"logit", "delong"}, default "logit"
        The default is a logit interval with Welch's t, widened to Newcombe's score interval on
        small samples. DeLong's is pROC's, and is too narrow with few cases or an AUC near 1.

    Returns
    -------
    AucInterval
        `low`, `high` and `variance`. All are NaN with fewer than two cases of a class.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([0, 0, 0, 1, 0, 1, 1, 1], range(8))
    >>> round(auc_interval(curve).low, 3), round(auc_interval(curve, method="delong").low, 3)
    (0.272, 0.764)
    """
    critical = critical_value(confidence)
    if method not in ("logit", "delong"):
        raise InputError(f"The method is 'logit' or 'delong', not {method!r}.")
    if min(curve.positives.size, curve.negatives.size) < 2:
        return AucInterval(math.nan, math.nan, math.nan)
    if curve.ranking not in _variances:
        _variances[curve.ranking] = [runs.variance() for runs in _placements(curve)]
    variance = sum(_variances[curve.ranking])
    if method == "logit":
        tallies = curve.positives, curve.negatives
        sizes = size_among(*tallies), size_among(*tallies[::-1])
        found = logit_limits(curve.auc, _variances[curve.ranking], sizes, confidence)
        low, high = found.low - curve.auc_error, found.high + curve.auc_error
        return AucInterval(max(0.0, low), min(1.0, high), variance)
    if variance < 1e-30 and abs(curve.auc - 0.5) > 0.25:
        return AucInterval(*_without_scatter(curve, curve.auc, 0, confidence), 0.0)
    margin = critical * math.sqrt(variance) + curve.auc_error
    return AucInterval(max(0.0, curve.auc - margin), min(1.0, curve.auc + margin), variance)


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
        The test is then Obuchowski's (1997).
    lower_is_positive : bool, default False
        Whether low scores mean positive, in both models.
    confidence : float, default 0.95
        The level of the interval for the difference.

    Returns
    -------
    AucComparison
        Both AUCs, their `difference` and its `interval`, and DeLong's `low`, `high`, `z` and
        two-sided `p_value`. The test is NaN with fewer than two cases of a class.

    Examples
    --------
    >>> y = [0, 0, 0, 1, 0, 1, 1, 1]
    >>> round(compare_auc(y, range(8), [3, 1, 6, 2, 5, 4, 0, 7]).p_value, 3)
    0.028
    """
    first = as_numbers(score_a, "score_a")
    second = as_numbers(score_b, "score_b", len(first))
    a, b = sweep_models(
        y_true, [first, second], pos_label, sample_weight, count, groups, lower_is_positive
    )
    return compare_curves(a, b, confidence=confidence)


def compare_curves(a: Curve, b: Curve, *, confidence: float = 0.95) -> AucComparison:
    """Test whether two curves of the same rows differ in AUC, by DeLong's paired test.

    Parameters
    ----------
    a, b : Curve
        Two models, swept with the same labels and weights.
    confidence : float, default 0.95
        The level of the interval for the difference.

    Returns
    -------
    AucComparison
        Both AUCs, their `difference` and its `interval`, and DeLong's `low`, `high`, `z` and
        two-sided `p_value`. The test is NaN with fewer than two cases of a class.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> y = [0, 0, 0, 1, 0, 1, 1, 1]
    >>> compare_curves(sweep(y, range(8)), sweep(y, [3, 1, 6, 2, 5, 4, 0, 7])).difference
    0.5
    """
    critical, (rows_a, rows_b) = critical_value(confidence), paired_rows(a, b)
    difference = a.auc - b.auc
    if min(a.positives.size, a.negatives.size) < 2:
        nan = math.nan
        return AucComparison(a.auc, b.auc, difference, nan, nan, nan, nan, nan, UNDEFINED)
    variance, separately = _paired_variance(a, b, rows_a, rows_b)
    if variance > 1e-30:
        error = math.sqrt(variance)
        z = difference / error
        p_value = math.erfc(abs(z) / math.sqrt(2))
        margin = critical * error
        low, high = max(-1.0, difference - margin), min(1.0, difference + margin)
    elif abs(difference) < 1e-12:
        z, p_value, low, high = 0.0, 1.0, difference, difference
    else:
        p_value = min(1.0, 2 * (1 + abs(difference)) ** -_separate_pairs(a))
        z = math.copysign(NormalDist().inv_cdf(p_value / 2) if p_value else math.inf, difference)
        low, high = _without_scatter(a, difference, -1, confidence)
    covariance = (separately - variance) / 2
    first, second = (auc_interval(curve, confidence=confidence) for curve in (a, b))
    errors = math.sqrt(first.variance * second.variance)
    correlation = covariance / errors if errors > 1e-30 else 0.0
    interval = difference_limits((a.auc, b.auc), (first, second), correlation).including(low, high)
    return AucComparison(a.auc, b.auc, difference, low, high, z, p_value, covariance, interval)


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
    keys = positives.keys[starts]
    below = search(negatives.keys, keys)
    through = below.copy()
    tied = np.flatnonzero(negatives.keys.take(below, mode="clip") == keys)
    through[tied] = negatives.keys.searchsorted(keys[tied], side="right")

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
    whole = weight_sums(tally)
    return scatter / max(whole.mass**2 - whole.squares, whole.mass**2 * 1e-15)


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
    return a.rows, b.rows


def _paired_variance(a: Curve, b: Curve, rows_a: Rows, rows_b: Rows) -> tuple[float, float]:
    """The variance of the difference, and the sum of the two AUCs' own variances."""

    def placed(curve: Curve, rows: Rows) -> tuple[Floats, float]:
        by_row, classes = np.zeros(len(rows.keys)), _placements(curve)
        for runs, positive in zip(classes, (True, False), strict=True):
            by_row[rows.order(positive=positive)] = runs.by_entry()
        _variances[curve.ranking] = [runs.variance() for runs in classes]
        return by_row, sum(_variances[curve.ranking])

    (differences, first), (theirs, second) = both(
        lambda: placed(a, rows_a), lambda: placed(b, rows_b), size=len(rows_a.keys)
    )
    differences -= theirs
    variance = 0.0
    for tally, positive in ((a.positives, True), (a.negatives, False)):
        # Without weights the order is of no account, and a mask is read faster.
        members = rows_a.positives if positive else rows_a.negatives
        entries = members if tally.mass is None else rows_a.order(positive=positive)
        variance += _variance(tally, _squares(tally), differences[entries])
    return variance, first + second


def _separate_pairs(curve: Curve) -> float:
    """How many pairs of a positive and a negative share no case, and so are independent."""
    return min(weight_sums(curve.positives).size, weight_sums(curve.negatives).size)


def _without_scatter(
    curve: Curve, value: float, lowest: float, confidence: float
) -> tuple[float, float]:
    """Limits where every pair gave the same value: some share of pairs may yet give another."""
    unseen = 1 - tail_of(confidence) ** (1 / _separate_pairs(curve))
    return value - unseen * (value - lowest), value + unseen * (1 - value)
