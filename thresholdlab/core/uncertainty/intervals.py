"""Confidence intervals for any metric at a fixed threshold."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import STANDARD_KEYS, as_metrics
from thresholdlab.core.curve.wording import noun
from thresholdlab.core.numbers import number
from thresholdlab.core.sampling.effective_size import WeightSums, row_sums, weight_sums
from thresholdlab.core.sampling.limits import proportion_limits
from thresholdlab.core.terms import in_terms
from thresholdlab.core.uncertainty.region import ConfidenceRegion

_FEW_IN_A_CLASS = 50


@dataclass(frozen=True)
class Interval:
    """A range from `low` to `high`. Both are NaN where the quantity is undefined."""

    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def including(self, *values: float) -> Interval:
        """The interval, widened to hold those of the values that are defined."""
        if math.isnan(self.low):
            return self
        ends = [float(end) for end in (self.low, self.high, *values) if not math.isnan(end)]
        return Interval(min(ends), max(ends))


UNDEFINED = Interval(math.nan, math.nan)


def intervals(
    curve: Curve,
    threshold: float | None,
    metrics: Iterable[str] | str = STANDARD_KEYS,
    *,
    confidence: float = 0.95,
) -> dict[str, Interval]:
    """Give each metric's confidence interval at a threshold that was fixed beforehand.

    Proportions get Clopper and Pearson's (1934) exact limits, and other metrics combine them. For
    a threshold that was picked on the same rows, use `bootstrap`.

    Parameters
    ----------
    curve : Curve
        The scores, with any costs and prevalence.
    threshold : float or None
        None flags nothing.
    metrics : str or list of str, optional
        Keys or synonyms from `METRICS`. By default, all the standard metrics.
    confidence : float, default 0.95
        The level of each interval.

    Returns
    -------
    dict of str to Interval
        By metric key. An undefined metric has NaN at both ends.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([1] * 20 + [0] * 80, [0.9] * 20 + [0.1] * 80)
    >>> recall = intervals(curve, 0.5)["recall"]
    >>> round(recall.low, 3), recall.high
    (0.832, 1.0)
    """
    region = ConfidenceRegion(curve, curve.at(threshold), confidence)
    return {each.key: Interval(*region.limits(each)) for each in as_metrics(metrics)}


def caution(curve: Curve) -> str | None:
    """Say how little is known, where a class is small, unevenly weighted or from few subjects.

    Parameters
    ----------
    curve : Curve
        The scores.

    Returns
    -------
    str or None
        A sentence, if a class has an effective sample size under 50, or under a quarter of its
        rows. Otherwise None.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> caution(sweep([0] * 90 + [1] * 10, range(100))).split(":")[0]
    'With only 10 labelled 1, little is known'
    """
    classes = (
        (curve.positives, curve.positive, in_terms("recall")),
        (curve.negatives, curve.negative, "FPR"),
    )
    for tally, label, rate in sorted(classes, key=lambda each: weight_sums(each[0]).size):
        if not tally.size:
            return f"There are no rows of class {label}, so nothing is known of {rate}."
        size = weight_sums(tally).size
        is_few = round(size) < _FEW_IN_A_CLASS
        if not is_few and size > tally.size / 4:
            continue
        half = WeightSums.of_cases(size / 2)
        low, high = proportion_limits(half, half, 0.95)
        cause = f"With only {tally.size:,} {noun(label)}"
        if size < 0.9 * row_sums(tally).size:
            subjects = tally.subjects
            cause = f"As {tally.size:,} {noun(label)} come from {subjects:,} "
            cause += f"subject{'s' * (subjects != 1)} and count as {number(round(size))}"
        elif round(size) < 0.9 * tally.size:
            cause = f"With weights so uneven that {tally.size:,} {noun(label)} count as "
            cause += number(round(size))
        return (
            f"{cause}, {'little' if is_few else 'less'} is known: a measured {rate} of 50% could "
            f"be anything from {number(low, 'percent')} to {number(high, 'percent')}."
        )
    return None
