"""Every correction of our own to the published methods. Each allows for what a sample may lack.

docs/uncertainty.md has them in a table, and benchmarks/ablation.py measures the coverage without
each. Their constants come from those simulations.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts, Metric, Point
from thresholdlab.core.curve.sorting import remembered
from thresholdlab.core.curve.tally import Tally
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.uncertainty.sums import WeightSums, column_range, row_sums, split_sum


def presumed_alike(correlation: float, deviations: Floats) -> float:
    """The correlation within subjects, moved towards 1 if few lie on one side of the mean.

    A sample with hardly any errors cannot show that errors come a whole subject at a time.
    """
    few = min(np.count_nonzero(deviations > 0), np.count_nonzero(deviations < 0))
    return correlation + (1 - correlation) * 0.6**few


def larger_subjects(sizes: Floats, means: Floats, correlation: float, for_guarantee: bool) -> float:
    """The squared deviation of an unseen subject, where subjects' means follow their log size.

    It weighs four times the heaviest seen, which is the unit. The means have a unit variance a
    case. The slope counts by what it has over two standard errors, or for a guarantee in full.
    """
    precisions, logs = sizes / (1 + correlation * (sizes - 1)), np.log(sizes)
    logs -= (precisions * logs).sum() / precisions.sum()
    if (information := (precisions * logs**2).sum()) < 1e-9:
        return 0.0
    slope, errors = (precisions * logs * means).sum() / information, 0 if for_guarantee else 2
    return (4 * logs.max()) ** 2 * max(0.0, slope**2 - errors**2 / information)


def jackknife_error(terms: Floats) -> float:
    """The standard error of a design effect, which a guarantee adds, from each subject's term."""
    return math.sqrt(np.square(terms).sum())


def unseen_weights(tally: Tally, other: Tally, key: float) -> tuple[float, float]:
    """What one more flagged case of a weighted class would weigh, and one more passed.

    Where low scores were sampled sparsely, a sample may hold none of the heavy low positives. So
    a class borrows the other's larger weight, unless it was itself kept at a higher rate.
    """
    if other.weights is None or not (tally.size and other.size):
        return (row_sums(tally if tally.size else other).unit,) * 2
    if _follows_score(tally) and _follows_score(other):
        own, theirs = _heaviest(tally, key), _heaviest(other, key)
        # The other class's cases just inside this one's lowest score and its highest.
        ends = (
            other.keys.searchsorted(tally.keys[0]),
            other.keys.searchsorted(tally.keys[-1], "right") - 1,
        )
        beside = other.weights.take(ends, mode="clip").max()
    else:
        own, theirs = ([_heavy(each)] * 2 for each in (tally, other))
        beside = column_range(other, "weights")[0]
    is_alike = beside <= column_range(tally, "weights")[1] * (1 + 1e-9)
    flagged, passed = map(max, own, theirs) if is_alike else own
    return float(flagged), float(passed)


@remembered
def _follows_score(tally: Tally) -> bool:
    """Whether the weight only rises, or only falls, with the score."""
    assert tally.weights is not None
    steps = np.diff(tally.weights)
    is_monotone = steps.min(initial=0) == 0 or steps.max(initial=0) == 0
    return is_monotone and not steps[tally.keys[1:] == tally.keys[:-1]].any()


def _heavy(tally: Tally) -> float:
    """The weight of the cases that make up the variance, however few: Σw³ / Σw²."""
    return split_sum(tally, 0, *["weights"] * 3)[0] / row_sums(tally).squares


def _heaviest(tally: Tally, key: float) -> list[float]:
    """Of monotone weights, on each side of a key. An empty side has the nearest case's."""
    assert tally.weights is not None
    cut = int(tally.keys.searchsorted(key))
    top, above, below, bottom = tally.weights.take([len(tally.keys), cut, cut - 1, 0], mode="clip")
    return [max(top, above), max(below, bottom)]


def with_extreme_cost(cell: WeightSums, sums: Floats, extremes: Floats) -> tuple[Floats, Floats]:
    """A cell's mean cost and its standard error, with one more case at each of two extremes.

    The sums are of weight × cost, weight² × cost and weight² × cost².
    """
    (total, linear, square), mass = sums, cell.mass + cell.unseen
    means = (total + cell.unseen * extremes) / mass
    scatter = np.maximum(square - 2 * means * linear + means**2 * cell.squares, 0)
    return means, np.sqrt(scatter + (cell.unseen * (extremes - means)) ** 2) / mass


def towards_newcombe(auc: float, low: float, sizes: Sequence[float], z: float) -> float:
    """An AUC's lower limit, moved to Newcombe's (2006) score limit where few cases are misranked.

    A sample that lacks the hard cases has both a high AUC and a low variance, and the score limit
    does not rest on that variance. It is the least AUC under which the one seen is no surprise.
    """
    others, scale = sum(sizes) / 2 - 1, z**2 / math.prod(sizes)
    rejected, accepted, true = 0.0, low, low
    while accepted - rejected > 1e-13:
        variance = true * (1 - true) * (1 + others * ((1 - true) / (2 - true) + true / (1 + true)))
        is_rejected = (auc - true) ** 2 > scale * variance
        rejected, accepted = (true, accepted) if is_rejected else (rejected, true)
        true = (rejected + accepted) / 2
    return low + (accepted - low) / max(1, min(sizes) * min(auc, 1 - auc))


def furthest_lead(first: Sequence[float], second: Sequence[float], correlation: float) -> float:
    """The most that one AUC may exceed another by, from each one's low end, value and high end.

    A sample without hard cases shows too small a lead and too small a variance. So the lead is
    taken over an ellipse, tilted by the AUCs' correlation, whose sides reach their own limits.
    """
    angles, tilt = np.linspace(0, 2 * np.pi, 181), math.acos(min(max(correlation, -1), 1))
    ahead = np.interp(np.cos(angles), (-1, 0, 1), first)
    return float((ahead - np.interp(np.cos(angles - tilt), (-1, 0, 1), second)).max())


def less_optimism(low: float, value: float, high: float, expected: float) -> Floats:
    """A fixed threshold's limits, moved as its value is by the optimism.

    Close to a perfect result one side is short, and the sample may hold no error to be optimistic
    about. So an end that moves towards the value moves in proportion to its side.
    """
    shift, sides = np.nan_to_num(expected - value), np.array([value - low, high - value])
    return [low, high] + shift * np.where([shift < 0, shift > 0], 1, sides / (sides.max() or 1))


def furthest_picks(
    curve: Curve,
    goal: Goal,
    edges: Floats,
    sizes: Sequence[float],
    lowest: float,
    confidence: float,
) -> list[float]:
    """The lowest key that unseen positives could make best, and the highest for negatives.

    No resample holds a positive below the lowest one seen, so none picks a threshold there. A key
    wins if it is best with the unseen cases beside it, and might meet the constraints.
    """
    keys, z = np.append(np.inf, edges[::-1]), NormalDist().inv_cdf((1 + confidence) / 2)
    classes, found = np.array(curve.class_totals(keys)), []
    # For the negatives, a step of -1 reverses the order of the keys and of the classes.
    for side, step in enumerate((1, -1)):
        right, wrong = _with_unseen(classes[side], sizes[side], confidence)[::step]
        flagged, passed, cost = seen = classes[1 - side]
        luck = np.clip(-step * z * np.sqrt(flagged * passed / sizes[1 - side]), -flagged, passed)
        pairs = (right, seen), (right, (flagged + luck, passed - luck, cost)), (wrong, seen)
        helped, at_best, rivals = (
            Counts.of_classes(pair[side], pair[1 - side], curve.prior) for pair in pairs
        )
        merits = _merits(goal, helped, at_best)[::step]
        to_beat = np.maximum.accumulate(_merits(goal, rivals, rivals)[::step])
        last = np.flatnonzero(merits > np.append(-np.inf, to_beat[:-1])).max(initial=0)
        # An unseen positive may lie anywhere in the gap below the last case flagged.
        found.append(keys[::step][min(last + (side == 0), len(edges))])
    if goal.metric.key == "eer":  # It is level from the `lowest` pick down to the next positive.
        found += curve.positives.keys[: curve.positives.keys.searchsorted(lowest)][-1:].tolist()
    return found


def unseen_losses(
    curve: Curve, point: Point, measure: Metric, sizes: Sequence[float], confidence: float
) -> Floats:
    """How a metric at a point moves for unseen misses, and for unseen false alarms."""
    keys = np.array([np.inf, curve.oriented(point.threshold), -np.inf])
    up, down = np.array(curve.class_totals(keys))
    (_, missed), (alarmed, _) = map(_with_unseen, (up, down), sizes, [confidence] * 2)
    worse = (
        Counts.of_classes(missed, down, curve.prior),
        Counts.of_classes(up, alarmed, curve.prior),
    )
    return np.array([measure(each)[1] for each in worse]) - measure(point)


def _with_unseen(totals: Floats, size: float, confidence: float) -> list[Floats]:
    """A class's totals with more cases that are all flagged, and with more that all pass.

    By the rule of three, a sample may lack three cases of some kind, at 95% confidence.
    """
    cases = -math.log1p(-confidence)
    return [totals + cases / (size + cases) * (totals[:, [end]] - totals) for end in (-1, 0)]


def _merits(goal: Goal, seen: Counts, at_best: Counts) -> Floats:
    values = goal.merit(seen)
    competes = (goal.shortfall(seen) == 0) | (goal.shortfall(at_best) == 0)
    return np.where(competes & ~np.isnan(values), values, -np.inf)


def pseudo_count(curves: int, design_effect: float, *, is_macro: bool) -> float:
    """The cases added to each cell of each curve of a total, so that no empty cell is certain.

    The curves share Agresti and Coull's two, or count as fewer where they go together. Each curve
    of a macro average adds a quarter more.
    """
    return min(2, 2 * design_effect / curves) + 0.25 * is_macro


def with_bias(bias: float) -> Floats:
    """How a total's two limits move. A mean of many small curves' ratios is biased."""
    return np.array([min(bias, 0), max(bias, 0)])
