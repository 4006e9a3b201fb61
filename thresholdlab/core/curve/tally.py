"""One class's scores in order, and how the two classes rank against each other.

Here a *key* is a score turned so that higher means more positive, and a *cut* is the number of a
class's entries that lie below a threshold, and so pass.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, Numbers, distinct, run_starts, running_total
from thresholdlab.core.curve.groups import count_groups, deal_groups
from thresholdlab.core.curve.sorting import search

_LANDMARKS_A_CLASS = 1024


@dataclass(frozen=True, eq=False)
class Tally:
    """The entries of one class, by ascending key. Keys may repeat."""

    keys: Floats
    cases: Ints | None = None
    """How many cases each entry stands for. None means one."""
    weights: Floats | None = None
    """The sampling weight of each case of an entry. None means one."""
    groups: Ints | None = None
    """Each entry's subject, by a code that both classes share. None means independent cases."""
    source: Tally | None = None
    """For a resample of whole groups, the class that it was drawn from, which knows the groups."""

    @classmethod
    def joined(cls, tallies: Sequence[Tally]) -> Tally:
        """The entries of like tallies, one after another. They are yet to be put in order."""
        columns: Any = (
            None if parts[0] is None else np.concatenate(parts)
            for parts in zip(
                *((t.keys, t.cases, t.weights, t.groups) for t in tallies), strict=True
            )
        )
        return cls(*columns)

    def take(self, entries: Ints | slice) -> Tally:
        """Some of the entries, with all that is known of them."""
        cases, weights, groups = (
            None if column is None else column[entries]
            for column in (self.cases, self.weights, self.groups)
        )
        return Tally(self.keys[entries], cases, weights, groups)  # type: ignore[arg-type]

    @property
    def is_plain(self) -> bool:
        """Whether each entry counts as one."""
        return self.cases is None and self.weights is None

    @cached_property
    def mass(self) -> Numbers | None:
        """What each entry adds to the counts. None means one."""
        if self.cases is None or self.weights is None:
            return self.weights if self.cases is None else self.cases
        return self.cases * self.weights

    @property
    def size(self) -> int:
        """How many cases were observed, whatever their weights."""
        return len(self.keys) if self.cases is None else self._cases_in_all

    @cached_property
    def subjects(self) -> int:
        """How many groups hold these cases, each independent case being a group."""
        if self.source is not None:
            return self.source.subjects
        return self.size if self.groups is None else count_groups(self.groups)

    @property
    def total(self) -> float:
        return len(self.keys) if self.is_plain else self._from_top[-1].item()

    def cuts(self, keys: Floats) -> Ints:
        return self.keys.searchsorted(keys)

    def flagged(self, cuts: Ints) -> Numbers:
        """The mass from each cut upwards."""
        entries = len(self.keys) - cuts
        return entries if self.is_plain else self._from_top[entries]

    def quantiles(self, shares: Floats) -> Floats:
        """The keys at which these shares of the class are flagged."""
        if self.is_plain:
            entries = np.ceil(shares * len(self.keys)).astype(int)
        else:
            entries = self._from_top.searchsorted(
                (shares * self.total).astype(self._from_top.dtype)
            )
        return self.keys[-entries.clip(1, len(self.keys))]

    @cached_property
    def _cases_in_all(self) -> int:
        return int(np.asarray(self.cases).sum())

    @cached_property
    def _from_top(self) -> Numbers:
        assert self.mass is not None
        return running_total(self.mass[::-1])


@dataclass(frozen=True, eq=False)
class Ranking:
    """Both classes. What is costly to derive is kept here, where costs and priors don't reach."""

    positives: Tally
    negatives: Tally

    @cached_property
    def n_groups(self) -> int | None:
        if self.positives.groups is None or self.negatives.groups is None:
            return None
        return count_groups(self.positives.groups, self.negatives.groups)

    @property
    def fewest_subjects(self) -> int:
        """In either class, each independent case being a subject."""
        return min(self.positives.subjects, self.negatives.subjects)

    def renumbered(self) -> Ranking:
        """With group codes from 0 up, or none if no two cases share one: for a part of a curve."""
        positives, negatives = self.positives, self.negatives
        if positives.groups is None or negatives.groups is None:
            return self
        if self.n_groups == positives.size + negatives.size:
            return Ranking(replace(positives, groups=None), replace(negatives, groups=None))
        codes = np.unique(np.append(positives.groups, negatives.groups), return_inverse=True)[1]
        first, second = np.split(codes, [len(positives.keys)])
        return Ranking(replace(positives, groups=first), replace(negatives, groups=second))

    @cached_property
    def keys(self) -> Floats:
        """Every candidate, from "flag nothing" (infinite) down to "flag everything"."""
        return _descending(self.positives.keys, self.negatives.keys)

    @cached_property
    def landmarks(self) -> Floats:
        """A few thousand candidates, evenly spread within each class; all of a small sample's."""
        picks = []
        for keys in (self.positives.keys, self.negatives.keys):
            picks += [keys[:: max(1, len(keys) // _LANDMARKS_A_CLASS)], keys[-1:]]
        return _descending(*picks)

    @property
    def is_small(self) -> bool:
        """Whether the landmarks are all the candidates."""
        return max(len(self.positives.keys), len(self.negatives.keys)) < 2 * _LANDMARKS_A_CLASS

    def keys_in_gaps(self, gaps: Ints) -> Floats:
        """The candidates below each of these landmarks, down to and including the next."""
        lows, highs = self.landmarks[gaps + 1], self.landmarks[gaps]
        return _descending(
            *(
                tally.keys[start:stop]
                for tally in (self.positives, self.negatives)
                for start, stop in zip(tally.cuts(lows), tally.cuts(highs), strict=True)
            )
        )[1:]

    def neighbours(self, keys: Floats) -> tuple[Floats, Floats]:
        """For each threshold, the highest key that passes and the lowest that is flagged."""
        below, above = np.full(keys.shape, -np.inf), np.full(keys.shape, np.inf)
        for tally in (self.positives, self.negatives):
            if last := len(tally.keys):
                cuts = tally.cuts(keys)
                np.maximum(below, tally.keys[cuts - 1], out=below, where=cuts > 0)
                np.minimum(above, tally.keys.take(cuts, mode="clip"), out=above, where=cuts < last)
        return below, above

    @cached_property
    def _steps(self) -> tuple[Numbers, Numbers, Numbers, float]:
        """At each distinct positive key: the gain in TP, TP and FP. Then the mass of tied pairs.

        Recall rises nowhere else, so these few points settle both areas.
        """
        positives, negatives = self.positives, self.negatives
        starts = run_starts(positives.keys)
        keys = positives.keys if len(starts) == len(positives.keys) else positives.keys[starts]
        tp = positives.flagged(starts).astype(np.float64, copy=False)
        del starts
        gain = tp.copy()
        gain[:-1] -= tp[1:]
        cuts = search(negatives.keys, keys)
        [tied] = (negatives.keys.take(cuts, mode="clip") == keys).nonzero()
        fp = negatives.flagged(cuts)
        if not len(tied):
            return gain, tp, fp, 0.0
        above = negatives.flagged(negatives.keys.searchsorted(keys[tied], side="right"))
        return gain, tp, fp, _dot(gain[tied], fp[tied] - above)

    @cached_property
    def auc(self) -> float:
        pairs = self.positives.total * self.negatives.total
        if not pairs:
            return np.nan
        gain, _, fp, tied = self._steps
        return min(1.0, (_dot(gain, self.negatives.total - fp) + tied / 2) / pairs)

    def average_precision(self, negative_scale: float) -> float:
        """With each negative counted `negative_scale` times."""
        if not (self.positives.total and self.negatives.total):
            return np.nan
        gain, tp, fp, _ = self._steps
        precision = fp * float(negative_scale)
        precision += tp
        np.divide(tp, precision, out=precision)
        return min(1.0, _dot(gain, precision) / self.positives.total)


def group_folds(
    positives: Tally, negatives: Tally, folds: int, rng: np.random.Generator
) -> list[Ints]:
    """Each entry's fold, by class. Groups stay whole, and those of each class are shared evenly."""
    both = Tally.joined([positives, negatives])
    assert both.groups is not None
    is_positive = np.arange(len(both.keys)) < len(positives.keys)
    traits = [each for each in (both.keys, is_positive, both.weights) if each is not None]
    # 0 for a group of negatives, 1 for one of positives, and in between for one of both.
    kinds = np.bincount(both.groups, is_positive) / np.bincount(both.groups).clip(1)
    kinds[(kinds > 0) & (kinds < 1)] = 0.5
    places = deal_groups(both.groups, traits, both.cases, rng, strata=kinds)
    return np.split(places % folds, [len(positives.keys)])


def _descending(*keys: Floats) -> Floats:
    return distinct(*keys, np.array([np.inf]))[::-1]


def _dot(left: Numbers, right: Numbers) -> float:
    # Unlike np.dot this wakes no BLAS threads, whose spinning would slow the next sort.
    return float(np.einsum("i,i", left, right))
