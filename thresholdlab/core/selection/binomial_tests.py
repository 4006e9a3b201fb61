"""Exact binomial tests of which thresholds meet a bound on new data, valid for all at once.

Each returns the spans of keys that pass. `rate` is the most that the error rate may be, and `alpha`
the allowed probability of passing wrongly. A test reads only a threshold's counts, so it holds for
every number that gives those counts. docs/uncertainty.md has the arguments.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import Ranking, Tally

_BRANCHES = 64


class Span(NamedTuple):
    """The lowest and the highest key of a stretch of candidates."""

    low: float
    high: float


@dataclass(frozen=True, eq=False)
class EffectiveCases:
    """A curve's cases as independent ones: each class's mass, and `times` as many for each unit."""

    curve: Curve
    positives: Tally
    negatives: Tally
    weight_ratio: float
    """A positive's weight over a negative's, where the tallies leave those out."""
    times: float = 1.0

    @cached_property
    def sizes(self) -> tuple[float, float]:
        return self.positives.total * self.times, self.negatives.total * self.times

    def flagged(self, keys: Any) -> tuple[Any, Any]:
        tp, fp = (each.flagged(each.cuts(keys)) for each in (self.positives, self.negatives))
        return tp * self.times, fp * self.times

    def boundary(self, is_above: Callable[[float, float], Any]) -> Span:
        """The candidates on both sides of where a test of TP and FP starts to hold, going up."""
        below, above = -math.inf, math.inf
        for keys in (self.positives.keys, self.negatives.keys):
            cut = bisect_left(keys, True, key=lambda key: bool(is_above(*self.flagged(key))))
            below = max(below, keys[cut - 1]) if cut else below
            above = min(above, keys[cut]) if cut < len(keys) else above
        return Span(float(below), float(above))


def cases_needed(rate: float, alpha: float) -> int:
    """The fewest cases that, without one error, show the rate of errors to be at most `rate`."""
    return math.ceil(math.log(alpha) / math.log1p(-rate) - 1e-9)


def fpr_spans(sample: EffectiveCases, rate: float, alpha: float) -> list[Span]:
    boundary = sample.boundary(lambda _, fp: _p_value(fp, sample.sizes[1], rate) <= alpha)
    return [Span(boundary.high, math.inf)]


def fnr_spans(sample: EffectiveCases, rate: float, alpha: float) -> list[Span]:
    size = sample.sizes[0]
    boundary = sample.boundary(lambda tp, _: _p_value(size - tp, size, rate) > alpha)
    return [Span(-math.inf, boundary.low)]


def flagged_spans(sample: EffectiveCases, rate: float, alpha: float) -> list[Span]:
    positives, negatives = sample.sizes
    known = sample.curve.prevalence
    if known is None and sample.weight_ratio == 1:
        boundary = sample.boundary(
            lambda tp, fp: _p_value(tp + fp, sum(sample.sizes), rate) <= alpha
        )
        return [Span(boundary.high, math.inf)]

    # The classes count unequally, so recall, FPR and any doubt in the prevalence share alpha.
    alpha /= 2 if known else 4
    shares = [known] if known else _prevalence_limits(sample, alpha)

    def is_low(tp: float, fp: float) -> bool:
        recall, fpr = _upper_limit(tp, positives, alpha), _upper_limit(fp, negatives, alpha)
        return all(share * recall + (1 - share) * fpr <= rate for share in shares)

    return [Span(sample.boundary(is_low).high, math.inf)]


def fdr_spans(sample: EffectiveCases, rate: float, alpha: float) -> list[Span]:
    """Fixed-sequence testing from the top down, as precision need not fall steadily.

    The first few rows prove nothing, so sequences start from several depths, each twice the last.
    The starts share alpha, and a sequence takes over the share of each start that it gets past.
    """
    rate, alpha = _sample_fdr(sample, rate, alpha)
    total = sum(sample.sizes)
    doublings = math.floor(math.log2(max(1.0, total / cases_needed(rate, alpha))))
    alpha /= doublings + 1
    starts = cases_needed(rate, alpha) * 2.0 ** np.arange(doublings + 1)
    spans, depth = [], 0.0
    for index, start in enumerate(starts):
        if depth < start <= total:
            lowest = _FixedSequence(sample, rate, alpha, starts[index:]).end()
            if (reached := sum(sample.flagged(lowest))) >= start:
                spans.append(Span(lowest, _highest_flagging(sample, start)))
                depth = reached
    return spans


def false_omission_spans(sample: EffectiveCases, rate: float, alpha: float) -> list[Span]:
    """One less NPV is the false discovery rate once the classes and the direction are swapped."""
    curve = sample.curve
    swapped = [
        replace(tally.take(slice(None, None, -1)), keys=-tally.keys[::-1])
        for tally in (sample.negatives, sample.positives)
    ]
    mirror = Curve(Ranking(*swapped), prevalence=curve.prevalence and 1 - curve.prevalence)
    cases = EffectiveCases(mirror, swapped[0], swapped[1], 1 / sample.weight_ratio, sample.times)
    last_passed = (-np.array([span.high, span.low]) for span in fdr_spans(cases, rate, alpha))
    return [Span(*curve.ranking.neighbours(np.nextafter(keys, np.inf))[1]) for keys in last_passed]


def _highest_flagging(sample: EffectiveCases, cases: float) -> float:
    return sample.boundary(lambda tp, fp: tp + fp < cases).low


@dataclass(frozen=True, eq=False)
class _FixedSequence:
    """One sequence of tests. A threshold above the first start is tested as if it were there."""

    sample: EffectiveCases
    rate: float
    alpha: float
    starts: Floats

    def end(self) -> float:
        """The lowest candidate above the first failure, which only a negative can cause."""
        ranking = self.sample.curve.ranking
        failure = self._first_failure(ranking.negatives.keys[::-1])
        return ranking.neighbours(np.array([np.nextafter(failure, np.inf)]))[1].item()

    def _first_failure(self, keys: Floats) -> float:
        """A stretch is skipped if its fewest hits would pass with its most false alarms."""
        step = -(-len(keys) // _BRANCHES)
        firsts = np.arange(0, len(keys), step)
        tp, fewest = self.sample.flagged(keys[firsts])
        _, most = self.sample.flagged(keys[np.minimum(firsts + step, len(keys)) - 1])
        for branch in np.flatnonzero(~self._passes(tp, most, tp + fewest)):
            stretch = keys[firsts[branch] : firsts[branch] + step]
            if stretch[0] == stretch[-1]:
                return float(stretch[0])
            if (failure := self._first_failure(stretch)) > -math.inf:
                return failure
        return -math.inf

    def _passes(self, tp: Floats, fp: Floats, depth: Floats) -> Bools:
        starts_passed = np.maximum(1, self.starts.searchsorted(depth, side="right"))
        p_value = _p_value(fp, np.maximum(tp + fp, self.starts[0]), self.rate)
        return p_value <= starts_passed * self.alpha


def _sample_fdr(sample: EffectiveCases, rate: float, alpha: float) -> tuple[float, float]:
    """The FDR among unweighted cases that ensures `rate` in use, and what is left of alpha."""
    from scipy.special import betainccinv

    odds, known = rate / (1 - rate), sample.curve.prevalence
    if known is None:
        odds *= sample.weight_ratio
    else:
        # The classes' sizes fix their rates of arrival only to within a beta distribution.
        share = betainccinv(sample.sizes[0] + 1, sample.sizes[1] + 1, alpha / 4)
        odds *= known / (1 - known) * (1 - share) / share
        alpha *= 3 / 4
    return min(odds / (1 + odds), 1 - 1e-15), alpha


def _prevalence_limits(sample: EffectiveCases, alpha: float) -> list[float]:
    positives, negatives = sample.sizes
    total, ratio = positives + negatives, sample.weight_ratio
    shares = 1 - _upper_limit(negatives, total, alpha), _upper_limit(positives, total, alpha)
    return [share * ratio / (share * ratio + 1 - share) for share in shares]


def _p_value(errors: Any, cases: Any, rate: float) -> Any:
    """The binomial probability of so few errors, if their rate were right on the bound."""
    from scipy.special import betaincc

    return np.where(errors < cases, betaincc(errors + 1, cases - errors, rate), 1.0)


def _upper_limit(part: float, cases: float, alpha: float) -> float:
    """Clopper and Pearson's upper limit for a share."""
    from scipy.special import betainccinv

    return float(betainccinv(part + 1, cases - part, alpha)) if part < cases else 1.0
