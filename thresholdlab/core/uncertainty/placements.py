"""The variance of an AUC, and of the difference between two of the same rows.

A case's *placement* is the share of the other class that it ranks rightly against. The AUC is the
mean placement of either class, and its variance follows from their scatter: between cases (DeLong
et al., 1988), or between groups where cases share subjects (Obuchowski, 1997).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, Numbers, run_starts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.rows import Rows
from thresholdlab.core.curve.sorting import both, search
from thresholdlab.core.curve.tally import Ranking, Tally
from thresholdlab.core.errors import InputError
from thresholdlab.core.sampling.design_effect import Scatter, group_products
from thresholdlab.core.sampling.effective_size import row_sums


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
    scatters = list(map(Scatter.of_mean, tallies, deviations))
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
