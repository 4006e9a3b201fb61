"""Exact tests of which thresholds meet a bound on new data, valid for all of them at once.

Each finds *spans* of keys. A test reads only a threshold's counts, so it speaks for every number
that gives those counts, the shortest decimal among them. docs/uncertainty.md has the arguments.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import Tally

Span = tuple[float, float]
"""The lowest and the highest key of a stretch of candidates."""

_BRANCHES = 64


@dataclass(frozen=True, eq=False)
class UnweightedCases:
    """A curve's cases without their weights, as if there were `times` as many."""

    curve: Curve
    positives: Tally
    negatives: Tally
    weight_ratio: float
    """A positive's weight over a negative's."""
    times: float = 1.0

    @cached_property
    def sizes(self) -> tuple[float, float]:
        return self.positives.size * self.times, self.negatives.size * self.times

    def flagged(self, keys: Any) -> tuple[Any, Any]:
        tp, fp = (each.flagged(each.cuts(keys)) for each in (self.positives, self.negatives))
        return tp * self.times, fp * self.times

    def turn(self, is_above: Callable[[float, float], Any]) -> Span:
        """The candidates on both sides of where a test of TP and FP starts to hold, going up."""
        below, above = -math.inf, math.inf
        for keys in (self.positives.keys, self.negatives.keys):
            cut = bisect_left(keys, True, key=lambda key: bool(is_above(*self.flagged(key))))
            below = max(below, keys[cut - 1]) if cut else below
            above = min(above, keys[cut]) if cut < len(keys) else above
        return float(below), float(above)


def cases_needed(rate: float, risk: float) -> int:
    """The fewest cases that, without one error, show the rate of errors to be at most `rate`."""
    return math.ceil(math.log(risk) / math.log1p(-rate) - 1e-9)


def fpr_spans(sample: UnweightedCases, rate: float, risk: float) -> list[Span]:
    _, lowest = sample.turn(lambda _, fp: _chance(fp, sample.sizes[1], rate) <= risk)
    return [(lowest, math.inf)]


def fnr_spans(sample: UnweightedCases, rate: float, risk: float) -> list[Span]:
    size = sample.sizes[0]
    highest, _ = sample.turn(lambda tp, _: _chance(size - tp, size, rate) > risk)
    return [(-math.inf, highest)]


def flagged_spans(sample: UnweightedCases, rate: float, risk: float) -> list[Span]:
    positives, negatives = sample.sizes
    known = sample.curve.prevalence
    if known is None and sample.weight_ratio == 1:
        total = positives + negatives
        return [(sample.turn(lambda tp, fp: _chance(tp + fp, total, rate) <= risk)[1], math.inf)]

    # The classes count unequally, so recall, FPR and any doubt in the prevalence share the risk.
    risk /= 2 if known else 4
    shares = [known] if known else _prevalence_limits(sample, risk)

    def is_low(tp: float, fp: float) -> bool:
        recall, fpr = _upper(tp, positives, risk), _upper(fp, negatives, risk)
        return all(share * recall + (1 - share) * fpr <= rate for share in shares)

    return [(sample.turn(is_low)[1], math.inf)]


def fdr_spans(sample: UnweightedCases, rate: float, risk: float) -> list[Span]:
    """Precision need not fall steadily, so thresholds are tested in turn until one fails.

    The first few rows prove nothing, so such runs start from several depths, each twice the last.
    The starts share the risk, and a run takes over the share of each start that it gets past.
    """
    rate, risk = _sample_fdr(sample, rate, risk)
    total = sum(sample.sizes)
    doublings = math.floor(math.log2(max(1.0, total / cases_needed(rate, risk))))
    risk /= doublings + 1
    starts = cases_needed(rate, risk) * 2.0 ** np.arange(doublings + 1)
    spans, depth = [], 0.0
    for index, start in enumerate(starts):
        if depth < start <= total:
            lowest = _Run(sample, rate, risk, starts[index:]).end()
            if (reached := sum(sample.flagged(lowest))) >= start:
                highest, _ = sample.turn(lambda tp, fp, start=start: tp + fp < start)  # type: ignore[misc]
                spans.append((lowest, highest))
                depth = reached
    return spans


@dataclass(frozen=True, eq=False)
class _Run:
    """Tests from the top down. Until the first start, the errors allowed there are allowed."""

    sample: UnweightedCases
    rate: float
    risk: float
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
        shares = np.maximum(1, self.starts.searchsorted(depth, side="right"))
        return _chance(fp, np.maximum(tp + fp, self.starts[0]), self.rate) <= shares * self.risk


def _sample_fdr(sample: UnweightedCases, rate: float, risk: float) -> tuple[float, float]:
    """The FDR among unweighted cases that ensures `rate` in use, and the risk that is left."""
    from scipy.special import betainccinv

    odds, known = rate / (1 - rate), sample.curve.prevalence
    if known is None:
        odds *= sample.weight_ratio
    else:
        # The classes' sizes fix their rates of arrival only to within a beta distribution.
        share = betainccinv(sample.sizes[0] + 1, sample.sizes[1] + 1, risk / 4)
        odds *= known / (1 - known) * (1 - share) / share
        risk *= 3 / 4
    return min(odds / (1 + odds), 1 - 1e-15), risk


def _prevalence_limits(sample: UnweightedCases, risk: float) -> list[float]:
    positives, negatives = sample.sizes
    total, ratio = positives + negatives, sample.weight_ratio
    shares = 1 - _upper(negatives, total, risk), _upper(positives, total, risk)
    return [share * ratio / (share * ratio + 1 - share) for share in shares]


def _chance(errors: Any, cases: Any, rate: float) -> Any:
    """The binomial chance of so few errors, if their rate were right on the bound."""
    from scipy.special import betaincc

    return np.where(errors < cases, betaincc(errors + 1, cases - errors, rate), 1.0)


def _upper(part: float, cases: float, risk: float) -> float:
    """Clopper and Pearson's upper limit for a share."""
    from scipy.special import betainccinv

    return float(betainccinv(part + 1, cases - part, risk)) if part < cases else 1.0
