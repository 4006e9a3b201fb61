"""The best single threshold for all the curves: what a threshold for each has to beat."""

from __future__ import annotations

import numpy as np

from thresholdlab.core.arrays import Floats, distinct, run_starts
from thresholdlab.core.joint.curves import Points
from thresholdlab.core.joint.totals import JointGoal

_ROUNDING = 1e-11


def best_shared(joint: JointGoal) -> Points:
    """The best at the goal or, where no one threshold meets the constraints, the nearest."""
    if "shared" not in joint.found:
        joint.found["shared"] = _search(joint)
    return joint.found["shared"]


def _search(joint: JointGoal) -> Points:
    curves, goal = joint.curves, joint.goal
    keys = distinct(*map(joint.candidates, curves.values()))[::-1]
    misses, false_alarms, *sums = _summed_steps(joint, keys)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Rounded, because running sums drift in their last bits.
        values, *bounded = (
            np.round(numerator / np.where(np.abs(denominator) > _ROUNDING, denominator, np.nan), 12)
            for numerator, denominator in zip(sums[::2], sums[1::2], strict=True)
        )
    for bound, total in zip(joint.on_totals, bounded, strict=True):
        misses += bound.shortfall(total)
    merit = values if goal.metric.higher_is_better else -values
    first = np.lexsort([-merit, np.where(np.isnan(merit), np.nan, misses)])[0]
    # Of equally good thresholds, one that catches more with no more false alarms wins.
    is_tied = (merit == merit[first]) & (misses == misses[first])
    key = keys[is_tied & (false_alarms == false_alarms[first])].min(initial=keys[first])
    below = max(curve.ranking.neighbours(np.array([key]))[0].item() for curve in curves.values())
    threshold = curves.first.oriented(curves.first.shortest(np.array([below]), np.array([key])))
    return curves.at(threshold.item(), average=joint.average)


def _summed_steps(joint: JointGoal, keys: Floats) -> Floats:
    """At each key: how many curves rule it out, the false alarms, and every total's `Terms`.

    A curve's terms change only at its own scores, so the changes are gathered and then added up.
    """
    curves, rising = joint.curves, keys[::-1].copy()
    whole = curves.at(None).summed
    changes = np.zeros((4 + 2 * len(joint.on_totals), len(keys)))
    for at, curve in enumerate(curves.values()):
        # The first of the keys to flag each of this curve's scores.
        own = distinct(curve.positives.keys, curve.negatives.keys, keys[:1])
        places = len(keys) - rising.searchsorted(own, side="right")[::-1]
        places = places[run_starts(places)]
        places = places[places < len(keys)]
        counts, owners = curve.counts(keys[places]), np.full(len(places), at)
        terms = joint.terms(counts, curves.is_tuned[owners], whole)
        is_allowed = joint.is_allowed(counts, owners, terms)
        steps = np.nan_to_num(np.vstack([~is_allowed, counts.fp, *terms]))
        changes[:, places] += np.diff(steps, prepend=0)
    return changes.cumsum(axis=1)
