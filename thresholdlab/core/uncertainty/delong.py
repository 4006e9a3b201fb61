"""The interval of the AUC, and the paired test of two AUCs (DeLong et al., 1988)."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from numpy.typing import ArrayLike

from thresholdlab.core.arrays import as_numbers
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.sweep import sweep_models
from thresholdlab.core.errors import InputError
from thresholdlab.core.sampling.effective_size import size_among, weight_sums
from thresholdlab.core.sampling.limits import critical_value, risk_of, tail_of
from thresholdlab.core.uncertainty.auc_limits import difference_limits, logit_limits
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval
from thresholdlab.core.uncertainty.placements import auc_variance, difference_variance, paired_rows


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
