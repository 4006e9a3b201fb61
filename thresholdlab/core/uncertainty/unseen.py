"""What would be best, and how good, had the sample held a few cases that it lacks.

No resample holds a positive below the lowest one seen, so none picks a threshold there. With few
positives the best threshold often is there, and with few negatives it is above the highest.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.sampling.effective_size import weight_sums
from thresholdlab.core.sampling.limits import critical_value
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.uncertainty.buckets import BinnedCurve
from thresholdlab.core.uncertainty.resampling import ClassTotals, Resamples, as_counts


@dataclass(frozen=True)
class _Class:
    """One class's totals at every candidate, and its effective size."""

    totals: ClassTotals
    size: float

    def with_unseen(self, cases: float, *, flagged: bool) -> ClassTotals:
        share, end = cases / (self.size + cases), -1 if flagged else 0
        return ClassTotals(*(each + share * (each[0, end] - each) for each in self.totals))

    def shifted(self, errors: float) -> ClassTotals:
        """With so many standard errors more of it flagged."""
        flagged, passed, cost = self.totals
        moved = np.clip(errors * np.sqrt(flagged * passed / self.size), -flagged, passed)
        return ClassTotals(flagged + moved, passed - moved, cost)


def furthest_picks(binned: BinnedCurve, goal: Goal, confidence: float) -> Floats:
    """The lowest key that unseen positives could make best, and the highest for negatives."""
    positives, negatives = _classes(binned)
    unseen, errors = _unseen_cases(confidence), critical_value(confidence)
    counts = partial(_counts, binned)

    def merit(seen: Counts, at_best: Counts | None = None) -> Floats:
        """A candidate competes if it meets the constraints, or `at_best` might."""
        values, competes = goal.merit(seen), goal.shortfall(seen) == 0
        if at_best is not None:
            competes |= goal.shortfall(at_best) == 0
        return np.where(competes & ~np.isnan(values), values, -np.inf)[0]

    caught, missed = (positives.with_unseen(unseen, flagged=each) for each in (True, False))
    lowest = _last_to_win(
        merit(counts(caught, negatives.totals), counts(caught, negatives.shifted(-errors))),
        rivals=merit(counts(missed, negatives.totals)),
    )
    alarmed, spared = (negatives.with_unseen(unseen, flagged=each) for each in (True, False))
    last = len(binned.edges)
    highest = last - _last_to_win(
        merit(counts(positives.totals, spared), counts(positives.shifted(errors), spared))[::-1],
        rivals=merit(counts(positives.totals, alarmed))[::-1],
    )
    # An unseen positive may lie anywhere in the gap below the last case flagged.
    return np.append(np.inf, binned.edges[::-1])[[min(lowest + 1, last), highest]]


def unseen_losses(binned: BinnedCurve, goal: Goal, confidence: float) -> Floats:
    """How the goal's metric at the best threshold moves for unseen misses, and false alarms."""
    (positives, negatives), unseen = _classes(binned), _unseen_cases(confidence)
    [pick] = Resamples.original(binned).best(goal, or_nearest=True)
    seen, *worse = (
        goal.metric(_counts(binned, *classes))[0, pick]
        for classes in (
            (positives.totals, negatives.totals),
            (positives.with_unseen(unseen, flagged=False), negatives.totals),
            (positives.totals, negatives.with_unseen(unseen, flagged=True)),
        )
    )
    return np.array(worse) - seen


def _unseen_cases(confidence: float) -> float:
    """By the rule of three, a sample may lack three cases of some kind, at 95% confidence."""
    return -math.log1p(-confidence)


def _classes(binned: BinnedCurve) -> list[_Class]:
    totals = Resamples.original(binned).totals(with_cost=True)
    sizes = (weight_sums(costs.tally).size for costs in binned.curve.costs)
    return list(map(_Class, totals, sizes))


def _counts(binned: BinnedCurve, *classes: ClassTotals) -> Counts:
    return as_counts(binned, classes, binned.curve.prevalence or binned.curve.sample_prevalence)


def _last_to_win(own: Floats, rivals: Floats) -> int:
    """The last candidate whose own merit beats that of all the rivals before it."""
    wins = own > np.append(-np.inf, np.maximum.accumulate(rivals)[:-1])
    return int(np.flatnonzero(wins).max(initial=0))
