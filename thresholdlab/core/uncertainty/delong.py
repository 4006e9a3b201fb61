"""The interval of the AUC, and the paired test of two AUCs (DeLong et al., 1988).

A case's *placement* is the share of the other class that it ranks rightly against. The AUC is the
mean placement of either class, and its variance follows from their scatter: between cases (DeLong
et al., 1988), or between groups where cases share subjects (Obuchowski, 1997).

At each threshold, recall and FPR have an elliptical confidence region, whose half-axes reach their
own limits. The band is the envelope of those ellipses. In a large sample its height at an FPR is
the usual one, with variance var(recall) + slope² var(FPR) (Hsieh and Turnbull, 1996), but it needs
no estimate of the slope. The limits allow for weights and subjects, so the band does too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Ints, Numbers, as_numbers, run_starts
from thresholdlab.core.curve.curve import Curve, sweep_models
from thresholdlab.core.curve.sorting import both, search
from thresholdlab.core.curve.tally import Ranking, Rows, Tally
from thresholdlab.core.errors import InputError
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval, intervals
from thresholdlab.core.uncertainty.sizes import (
    GroupResiduals,
    critical_value,
    group_products,
    risk_of,
    row_sums,
    size_among,
    tail_of,
    weight_sums,
)


@dataclass(frozen=True)
class AucInterval(Interval):
    """An interval for the AUC, with DeLong's variance, or for groups Obuchowski's."""

    variance: float


@dataclass(frozen=True)
class AucComparison:
    """`difference` is A's AUC minus B's. `low`, `high`, `z` and `p_value` are DeLong's.

    With groups, `z` is Obuchowski's, and the other three are those of `interval`.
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
    """For the difference. Unlike DeLong's, it covers on small samples and strong models too."""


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
        `low`, `high` and `variance`. All are NaN with fewer than two cases or groups of a class.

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
    if curve.ranking.fewest_subjects < 2:
        return AucInterval(math.nan, math.nan, math.nan)
    scatter = auc_variance(curve)
    variance = scatter.value
    if method == "logit":
        tallies = curve.positives, curve.negatives
        up, down = scatter.design_effects
        sizes = size_among(*tallies) / up, size_among(*tallies[::-1]) / down
        found = logit_limits(curve.auc, scatter.parts, sizes, confidence)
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
    """Test whether two curves of the same rows differ in AUC, by DeLong's paired test."""
    risk, difference = risk_of(confidence), a.auc - b.auc
    if a.ranking.fewest_subjects < 2:
        paired_rows(a, b)
        nan = math.nan
        return AucComparison(a.auc, b.auc, difference, nan, nan, nan, nan, nan, UNDEFINED)
    scatter = difference_variance(a, b)
    variance = scatter.value
    if variance > 1e-30:
        error = math.sqrt(variance)
        z = difference / error
        p_value = math.erfc(abs(z) / math.sqrt(2))
        margin = critical_value(confidence, scatter.freedom) * error
        if math.isfinite(scatter.freedom):
            from scipy.special import stdtr

            p_value = 2 * float(stdtr(scatter.freedom, -abs(z)))
        low, high = max(-1.0, difference - margin), min(1.0, difference + margin)
    elif abs(difference) < 1e-12:
        z, p_value, low, high = 0.0, 1.0, difference, difference
    else:
        p_value = min(1.0, 2 * (1 + abs(difference)) ** -_separate_pairs(a))
        z = math.copysign(NormalDist().inv_cdf(p_value / 2) if p_value else math.inf, difference)
        low, high = _without_scatter(a, difference, -1, confidence)
    first, second = auc_variance(a).value, auc_variance(b).value
    covariance, errors = (first + second - variance) / 2, math.sqrt(first * second)
    correlation = covariance / errors if errors > 1e-30 else 0.0

    def limits(risk: float) -> Interval:
        own = [auc_interval(curve, confidence=1 - risk) for curve in (a, b)]
        reach = critical_value(1 - risk) * math.sqrt(sum(scatter.parts))
        found = difference_limits((a.auc, b.auc), own, correlation)
        return found.including(max(-1.0, difference - reach), min(1.0, difference + reach))

    interval = limits(risk).including(low, high)
    if a.n_groups is not None:
        # Obuchowski's test alone is too bold where the sample lacks the largest groups.
        low, high, p_value = interval.low, interval.high, _p_value(limits, at_least=p_value)
    return AucComparison(a.auc, b.auc, difference, low, high, z, p_value, covariance, interval)


def _p_value(limits: Callable[[float], Interval], at_least: float) -> float:
    """The least risk at which an interval leaves out 0, by bisection on a log scale."""
    low, high = max(at_least, 1e-15), 1.0
    while high > low * 1.0001:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if 0 in limits(middle) else (low, middle)
    return high


def _separate_pairs(curve: Curve) -> float:
    """How many pairs of a positive and a negative share no case, and so are independent."""
    tallies = curve.positives, curve.negatives
    return min(min(weight_sums(tally).size, tally.subjects) for tally in tallies)


def _without_scatter(
    curve: Curve, value: float, lowest: float, confidence: float
) -> tuple[float, float]:
    """Limits where every pair gave the same value: some share of pairs may yet give another."""
    unseen = 1 - tail_of(confidence) ** (1 / _separate_pairs(curve))
    return value - unseen * (value - lowest), value + unseen * (1 - value)


@dataclass(frozen=True)
class AucVariance:
    """The published estimate, and what an interval needs besides."""

    value: float
    parts: Sequence[float]
    """Each class's part of a variance that allows for the groups that the sample lacks."""
    design_effects: Sequence[float] = (1.0, 1.0)
    freedom: float = math.inf
    """With groups, Satterthwaite's degrees of freedom: few, if few groups make up the variance."""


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
    if a.n_groups is None:
        return AucVariance(sum(parts), parts)
    return _between_groups(a, parts, deviations)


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
    whole = row_sums(tally)
    return scatter / max(whole.mass**2 - whole.squares, whole.mass**2 * 1e-15)


def _own_variance(curve: Curve, classes: Sequence[_Runs]) -> AucVariance:
    parts = [runs.variance() for runs in classes]
    if curve.n_groups is None:
        return AucVariance(sum(parts), parts)
    return _between_groups(curve, parts, [runs.by_entry() for runs in classes])


def _between_groups(
    curve: Curve, independent: Sequence[float], deviations: Sequence[Floats]
) -> AucVariance:
    """Obuchowski's variance, given each class's part of DeLong's and its entries' deviations."""
    tallies = curve.positives, curve.negatives
    scatters = list(map(GroupResiduals.of_mean, tallies, deviations))
    totals = np.array([tally.total for tally in tallies], dtype=np.float64)
    both_classes = curve.n_groups or 0
    groups = np.array(
        [[tallies[0].subjects, both_classes], [both_classes, tallies[1].subjects]], dtype=np.float64
    )
    terms = group_products(scatters) * groups / (groups - 1) / np.outer(totals, totals)
    effects = [each.design_effect for each in scatters]
    allowed = np.maximum(terms.diagonal(), np.multiply(independent, effects))
    # What the classes share may cancel their variances as seen, but not the allowance on top.
    whole = max(0.0, allowed.sum() + 2 * terms[0, 1])
    parts = allowed * whole / (allowed.sum() or 1)
    up, down = (each.deviations.scaled(1 / n) for each, n in zip(scatters, totals, strict=True))
    squares = (up + down).total ** 2
    freedom = 2 * squares.sum() ** 2 / (np.square(squares).sum() or 1)
    freedom = float(np.clip(freedom, 1, both_classes - 1))
    return AucVariance(max(0.0, float(terms.sum())), parts.tolist(), effects, freedom)


# With more wrongly ranked cases than this, the sample's own variance is increasingly trusted.
_FEW_MISRANKED = 5


def logit_limits(
    auc: float, variances: Sequence[float], sizes: Sequence[float], confidence: float
) -> Interval:
    """The logit interval with Welch's t, stretched to Newcombe's where few cases are misranked.

    `variances` are each class's part of the AUC's variance, and `sizes` its effective size. A small
    sample that happens to lack the hard cases has both a high AUC and a low variance, and only
    limits that do not rest on that variance allow for it.
    """
    from scipy.special import expit, logit

    low = high = auc
    if (variance := sum(variances)) > 1e-30 and 0 < auc < 1:
        parts = zip(variances, sizes, strict=True)
        freedom = 1 / sum((part / variance) ** 2 / max(size - 1, 1) for part, size in parts)
        margin = critical_value(confidence, freedom) * math.sqrt(variance) / (auc * (1 - auc))
        low, high = (float(expit(logit(auc) + step)) for step in (-margin, margin))
    misranked = min(sizes) * min(auc, 1 - auc)
    doubt = _FEW_MISRANKED / max(_FEW_MISRANKED, misranked)
    lowest = _newcombe_low(auc, sizes, confidence, at_most=low)
    highest = 1 - _newcombe_low(1 - auc, sizes, confidence, at_most=1 - high)
    return Interval(low - doubt * (low - lowest), high + doubt * (highest - high))


def _newcombe_low(auc: float, sizes: Sequence[float], confidence: float, at_most: float) -> float:
    """Newcombe's (2006) score limit: the least AUC under which the one seen is no surprise."""
    others = sum(sizes) / 2 - 1
    scale = critical_value(confidence) ** 2 / math.prod(sizes)

    def is_rejected(true: float) -> bool:
        shared = (1 - true) / (2 - true) + true / (1 + true)
        return (auc - true) ** 2 > scale * true * (1 - true) * (1 + others * shared)

    if is_rejected(at_most):
        return at_most
    low, high = 0.0, at_most
    while high - low > 1e-13:
        middle = (low + high) / 2
        low, high = (middle, high) if is_rejected(middle) else (low, middle)
    return low


def difference_limits(
    aucs: Sequence[float], limits: Sequence[Interval], correlation: float
) -> Interval:
    """For the first AUC less the second, from each one's own limits (Zou and Donner, 2008)."""
    (a, b), (first, second) = aucs, limits

    def margin(one: float, other: float) -> float:
        return math.sqrt(max(0.0, one**2 + other**2 - 2 * correlation * one * other))

    return Interval(
        a - b - margin(a - first.low, second.high - b),
        a - b + margin(first.high - a, b - second.low),
    )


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
    """The band of a curve that has both classes."""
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
