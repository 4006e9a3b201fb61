"""Each class's scores in order, with their subjects, costs and rows, and how the classes rank.

Here a *key* is a score turned so that higher means more positive, and a *cut* is the number of a
class's entries that lie below a threshold, and so pass.

A bin is known by its lowest and highest score and overlaps no other, so a threshold in the gap
between two bins gives exactly the same counts on the bins as on the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import (
    Bools,
    Floats,
    Ints,
    Numbers,
    as_vector,
    distinct,
    refuse_rows,
    run_starts,
    running_total,
)
from thresholdlab.core.curve.sorting import search, sorted_with_order
from thresholdlab.core.errors import InputError


def group_codes(groups: ArrayLike, length: int) -> Ints:
    """A small whole number for each row's group. Such numbers are returned as they came.

    >>> group_codes(["ann", "bo", "ann"], 3).tolist()
    [0, 1, 0]
    """
    labels = as_vector(groups, "groups", length)
    if labels.dtype.kind == "i" and labels.min() >= 0 and labels.max() <= 2 * length:
        return labels
    import pandas as pd

    try:
        codes = pd.factorize(labels)[0]
    except TypeError:
        raise InputError("groups must hold one name or number a row.") from None
    refuse_rows(codes < 0, labels, "groups", "is missing")
    return codes


def count_groups(*codes: Ints) -> int:
    """How many different groups all these codes name."""
    is_present = np.zeros(max(int(each.max(initial=-1)) for each in codes) + 1, dtype=bool)
    for each in codes:
        is_present[each] = True
    return int(np.count_nonzero(is_present))


def deal_groups(
    codes: Ints,
    traits: Sequence[Numbers],
    cases: Ints | None,
    rng: np.random.Generator,
    strata: Numbers | None = None,
) -> Ints:
    """Each entry's group's place, from 0, in a random order of the groups.

    Groups are told apart by their entries' `traits`, so neither their names nor the order of the
    rows has a say. With `strata`, a value for each code, they are in order of that first.
    """
    hashes = hashed(np.zeros(len(codes), dtype=np.uint64), *traits)
    fingerprints = np.zeros(int(codes.max()) + 1, dtype=np.uint64)
    np.add.at(fingerprints, codes, hashes if cases is None else hashes * cases.astype(np.uint64))
    present = np.flatnonzero(np.bincount(codes))
    order = rng.permutation(present[np.argsort(fingerprints[present])])
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    places = np.empty(len(fingerprints), dtype=np.int64)
    places[order] = np.arange(len(order))
    return places[codes]


def hashed(bits: Numbers, *traits: Numbers) -> Numbers:
    """Hashes of 64 bits, with each entry's traits mixed in: multiply and fold, twice."""
    for trait in traits:
        bits = bits + (trait + 0.0).astype(np.float64, copy=False).view(np.uint64)
        for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
            bits = (bits + np.uint64(1)) * np.uint64(factor)
            bits ^= bits >> np.uint64(32)
    return bits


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
    """For a resample with groups or weights, the class that it was drawn from, which knows them."""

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

    @property
    def unscored(self) -> int:
        """How many entries have no score. They come first, at -inf."""
        has_any = len(self.keys) and self.keys[0] == -np.inf
        return int(self.keys.searchsorted(-np.inf, "right")) if has_any else 0

    @property
    def scored(self) -> int:
        """How many cases have a score."""
        return self.take(slice(self.unscored, None)).size

    def cuts(self, keys: Any) -> Ints:
        """How many entries each key passes. The unscored always pass."""
        cuts = self.keys.searchsorted(keys)
        return np.maximum(cuts, unscored) if (unscored := self.unscored) else cuts

    def ties(self, keys: Floats) -> tuple[Ints, Ints]:
        """The cuts just before and after the entries that equal each of some ascending keys."""
        before = after = search(self.keys, keys)
        if len(tied := np.flatnonzero(self.keys.take(before, mode="clip") == keys)):
            after = before.copy()
            after[tied] = self.keys.searchsorted(keys[tied], side="right")
        return before, after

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
        for tally in (self.positives, self.negatives):
            step = max(1, len(tally.keys) // _LANDMARKS_A_CLASS)
            picks += [tally.keys[tally.unscored :: step], tally.keys[-1:]]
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
        before, after = negatives.ties(keys)
        fp = negatives.flagged(before)
        return gain, tp, fp, 0.0 if after is before else _dot(gain, fp - negatives.flagged(after))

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
    """A key of -inf is a case with no score, which no threshold flags."""
    found = distinct(*keys, np.array([np.inf]))
    return found[int(found[0] == -np.inf) :][::-1]


def _dot(left: Numbers, right: Numbers) -> float:
    # Unlike np.dot this wakes no BLAS threads, whose spinning would slow the next sort.
    return float(np.einsum("i,i", left, right))


@dataclass(frozen=True, eq=False)
class ClassCosts:
    """One class's costs: each a constant, or a value for every entry of its tally."""

    tally: Tally
    flagged: float | Floats
    passed: float | Floats

    @property
    def varies(self) -> bool:
        return isinstance(self.flagged, np.ndarray) or isinstance(self.passed, np.ndarray)

    @property
    def of_flagging(self) -> float:
        """How much more the average case costs when flagged than when passed."""
        all_flagged, all_passed = self.total(np.array([0, len(self.tally.keys)]))
        return float(all_flagged - all_passed) / (self.tally.total or np.nan)

    def take(self, entries: Ints) -> ClassCosts:
        """Some of the tally's entries, with their costs."""
        flagged, passed = (
            cost[entries] if isinstance(cost, np.ndarray) else cost
            for cost in (self.flagged, self.passed)
        )
        return ClassCosts(self.tally.take(entries), flagged, passed)

    def total(self, cuts: Ints) -> Floats:
        """The class's whole cost at each cut."""
        if self.varies:
            return self._by_cut[cuts]
        flagged = self.tally.flagged(cuts)
        if not self.passed:
            return flagged * self.flagged
        passed = (self.tally.total - flagged) * self.passed
        return passed + flagged * self.flagged if self.flagged else passed

    def extremes(self, cuts: Ints) -> Floats:
        """The least and the greatest total between each two neighbours of descending cuts."""
        ends = self.total(cuts)
        if not self.varies:
            return np.stack([ends[:-1], ends[1:]])
        rising = cuts[::-1]
        return np.stack(
            [
                extreme(extreme.reduceat(self._by_cut, rising)[-2::-1], ends[:-1])
                for extreme in (np.minimum, np.maximum)
            ]
        )

    @cached_property
    def _by_cut(self) -> Floats:
        mass = np.ones(len(self.tally.keys)) if self.tally.mass is None else self.tally.mass
        total = np.zeros(len(mass) + 1)
        if np.any(self.passed):
            total += running_total(mass * self.passed)
        if np.any(self.flagged):
            total += running_total((mass * self.flagged)[::-1])[::-1]
        return total


class ClassTotals(NamedTuple):
    """One class's flagged mass, passed mass and cost."""

    flagged: Any
    passed: Any
    cost: Any

    def scaled_to(self, mass: Floats | float) -> ClassTotals:
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = mass / (self.flagged[..., :1] + self.passed[..., :1])
            return ClassTotals(self.flagged * scale, self.passed * scale, self.cost * scale)


@dataclass(frozen=True, eq=False)
class Rows:
    keys: Floats
    positives: Bools
    negatives: Bools
    """A row that weighs nothing is in neither class."""
    groups: Ints | None = None
    """Each row's subject, as a code. None means that the rows are independent."""
    _orders: dict[bool, Ints] = field(default_factory=dict, repr=False)

    def order(self, *, positive: bool) -> Ints:
        """The row behind each entry of a class's tally."""
        if positive not in self._orders:
            self.sort(positive=positive)
        return self._orders[positive]

    def sort(self, *, positive: bool) -> Floats:
        """A class's keys, ascending. Their order is kept for `order`."""
        members = np.flatnonzero(self.positives if positive else self.negatives)
        keys, order = sorted_with_order(self.keys[members].astype(np.float64, copy=False))
        self._orders[positive] = members[order]
        return keys

    def within(self, low: float, high: float, *, positive: bool) -> Ints:
        """A class's rows with keys from `low` to `high`, ascending, without sorting the rest."""
        inside = (self.keys >= np.float64(low)) & (self.keys <= np.float64(high))
        members = np.flatnonzero(inside & (self.positives if positive else self.negatives))
        return members[np.argsort(self.keys[members], kind="stable")]


@dataclass(frozen=True, eq=False)
class Bins:
    """Ranges of scores that ascend and do not overlap."""

    low: Floats
    high: Floats

    @classmethod
    def covering(cls, low: Floats, high: Floats) -> tuple[Bins, Ints]:
        """The bins that ranges make when those that overlap are joined, and each range's bin."""
        order = np.argsort(low)
        reach = np.maximum.accumulate(high[order])
        is_first = np.append(True, low[order][1:] > reach[:-1])
        places = np.empty(len(low), dtype=np.intp)
        places[order] = np.cumsum(is_first) - 1
        return cls(low[order][is_first], reach[np.roll(is_first, -1)]), places

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def is_wide(self) -> Numbers:
        """Which bins hold more than one distinct score."""
        return self.high > self.low

    def totals(self, places: Ints, values: Numbers) -> Numbers:
        return np.bincount(places, values, len(self))

    def top(self, values: Floats) -> Floats:
        """The highest score in each value's bin. A value in no bin stays as it is."""
        before = self.low.searchsorted(values, side="right") - 1
        return np.where(before < 0, values, np.maximum(values, self.high[before]))

    def auc_error(self, positives: Numbers, negatives: Numbers) -> float:
        """Only pairs within a wide bin are unknown. They count half, so are off by half at most."""
        unknown = (positives / positives.sum()) * (negatives / negatives.sum())
        return float(unknown[self.is_wide].sum() / 2)
