"""Effective sample sizes under weights and subjects, and the limits of a proportion at those.

Every statistic here is close to a sum over cases. Summed by group, its terms give the
cluster-robust variance. That alone is too small whenever the groups that matter most are missing
from the sample, so `Scatter.design_effect` allows for them. docs/groups.md has the reasoning.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Numbers, as_share, run_starts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import ClassCosts, Tally

# These were set by simulation. A group's cases are presumed all alike until more than about
# so many groups show otherwise, and the presumption fades at this power.
_FEW_GROUPS, _FADING = 2, 1.5
# Where results follow size, the sample may lack groups that weigh this many times its heaviest.
_UNSEEN_WEIGHT = 4


@dataclass(frozen=True, eq=False)
class GroupSums:
    """By group code, the sum of some cases' terms and the sum of their squares."""

    total: Numbers
    squares: Numbers

    @classmethod
    def of(cls, tally: Tally, values: Floats | None = None) -> GroupSums:
        """A case's term is its weight, times its entry's value if there are values."""
        assert tally.groups is not None
        terms = tally.weights
        if values is not None:
            terms = values if terms is None else terms * values
        if terms is None:
            counts = np.bincount(tally.groups, tally.cases).astype(np.float64)
            return cls(counts, counts)
        summed = terms if tally.cases is None else terms * tally.cases
        return cls(np.bincount(tally.groups, summed), np.bincount(tally.groups, summed * terms))

    @cached_property
    def excess(self) -> Floats:
        """The sum of the products of two different cases' terms: 0 for a group of one."""
        return self.total**2 - self.squares

    def scaled(self, factor: float) -> GroupSums:
        return GroupSums(self.total * factor, self.squares * factor**2)

    def __add__(self, other: GroupSums) -> GroupSums:
        return GroupSums(_added(self.total, other.total), _added(self.squares, other.squares))


@dataclass(frozen=True, eq=False)
class GroupResiduals:
    """How the cases behind a mean lie about it, group by group."""

    weights: GroupSums
    above: GroupSums
    """The weighted deviations of the cases above the mean."""
    below: GroupSums
    """Those of the cases below it, which are negative."""

    @classmethod
    def of_share(cls, part: GroupSums, rest: GroupSums) -> GroupResiduals:
        whole = part + rest
        share = part.total.sum() / (whole.total.sum() or 1)
        return cls(whole, part.scaled(1 - share), rest.scaled(-share))

    @classmethod
    def of_mean(cls, tally: Tally, deviations: Floats) -> GroupResiduals:
        sides = np.maximum(deviations, 0), np.minimum(deviations, 0)
        return cls(GroupSums.of(tally), *(GroupSums.of(tally, side) for side in sides))

    def scaled(self, factor: float) -> GroupResiduals:
        return GroupResiduals(
            *(each.scaled(factor) for each in (self.weights, self.above, self.below))
        )

    def __add__(self, other: GroupResiduals) -> GroupResiduals:
        return GroupResiduals(
            self.weights + other.weights, self.above + other.above, self.below + other.below
        )

    @cached_property
    def deviations(self) -> GroupSums:
        return self.above + self.below

    @cached_property
    def design_effect(self) -> float:
        """With its allowances. It is 1 for groups of one, and leaves at least one case."""
        weights = self.weights
        [shared] = (weights.excess > 1e-9 * weights.squares).nonzero()
        if not len(shared):
            return 1.0
        most = weights.total.sum() ** 2 / weights.squares.sum()
        effect = max(1, self._jackknife(shared), self._kish(shared)) + self._of_larger_groups()
        return float(min(effect, most))

    def _jackknife(self, shared: Numbers) -> float:
        """The jackknife over groups, plus one standard error for resting on few of them."""
        independent = self.deviations.squares.sum()
        if not independent:
            return 1.0
        others = 1 - self.weights.total[shared] / self.weights.total.sum()
        excess = self.deviations.excess[shared] / np.maximum(others, 1e-9) ** 2
        return 1 + (excess.sum() + math.sqrt(np.square(excess).sum())) / independent

    def _kish(self, shared: Numbers) -> float:
        """Kish's (1965) formula: what large groups could do, had they been as alike as the rest."""
        weights = self.weights
        pairs, sizes = weights.excess[shared], weights.total[shared] ** 2 / weights.squares[shared]
        variance = self.deviations.squares.sum() / weights.squares.sum()
        covariance = (self.deviations.excess[shared] / sizes).sum() / (pairs / sizes).sum()
        correlation = np.clip(covariance / variance, 0, 1) if variance else 0.0
        seen = min(
            np.count_nonzero(side.squares[shared[: shared.searchsorted(len(side.squares))]])
            for side in (self.above, self.below)
        )
        correlation += (1 - correlation) * (_FEW_GROUPS / (_FEW_GROUPS + seen)) ** _FADING
        return 1 + correlation * pairs.sum() / weights.squares.sum()

    def _of_larger_groups(self) -> float:
        """What groups larger than any seen would add, if the groups' means follow their size."""
        [present] = self.weights.squares.nonzero()
        totals = self.weights.total[present]
        sizes, means = (
            np.log(totals**2 / self.weights.squares[present]),
            self.deviations.total[present] / totals,
        )
        sizes -= sizes.mean()
        spread, independent = np.square(sizes).sum(), self.deviations.squares.sum()
        if spread < 1e-9 or not independent:
            return 0.0
        slope = (sizes * means).sum() / spread
        noise = np.square(sizes * (means - means.mean() - slope * sizes)).sum() / spread**2
        reach = _UNSEEN_WEIGHT * totals.max() * sizes.max()
        return reach**2 * max(0.0, slope**2 - 2 * noise) / independent


def group_products(scatters: Sequence[GroupResiduals]) -> Floats:
    """For each two means, the sum over groups of the product of their deviations."""
    totals = [each.deviations.total for each in scatters]
    return np.array([[np.einsum("i,i", a[: len(b)], b[: len(a)]) for b in totals] for a in totals])


def _added(first: Numbers, second: Numbers) -> Floats:
    """Sums by code end at the highest code that they met."""
    shorter, longer = sorted((first, second), key=len)
    total = longer.astype(np.float64)
    total[: len(shorter)] += shorter
    return total


_BLOCK = 4096
# A cell this small may have missed the heavy cases altogether.
_FEW_IN_A_CELL = 20


@dataclass(frozen=True)
class WeightSums:
    """The sum of some cases' weights, and of their squares. The fields may be arrays."""

    mass: Any
    squares: Any
    by_group: GroupSums | None = None
    """The same for each group, where cases share subjects. `design_effect` reads it."""

    @classmethod
    def of_cases(cls, count: Any, weight: float = 1.0) -> WeightSums:
        return cls(count * weight, count * weight**2)

    @property
    def size(self) -> Any:
        """Kish's (1965) effective sample size: as many unweighted cases would tell as much."""
        return self.mass / self.unit

    @property
    def unit(self) -> Any:
        """The weight of one such case."""
        is_empty = self.mass == 0
        return (self.squares + is_empty) / (self.mass + is_empty)

    def scaled(self, factor: float) -> WeightSums:
        by_group = self.by_group and self.by_group.scaled(factor)
        return WeightSums(self.mass * factor, self.squares * factor**2, by_group)

    def deflated(self, effect: float) -> WeightSums:
        """As independent cases that tell as much, given the design effect: fewer and heavier."""
        return WeightSums(self.mass, self.squares * effect)

    def __add__(self, other: WeightSums) -> WeightSums:
        ours, theirs = self.by_group, other.by_group
        by_group = ours + theirs if ours and theirs else ours or theirs
        return WeightSums(self.mass + other.mass, self.squares + other.squares, by_group)


class SplitSum:
    """Sums of a product of columns on both sides of any cut, without a pass over the entries."""

    def __init__(self, length: int, *columns: Numbers | float | None) -> None:
        given = [np.broadcast_to(column, length) for column in columns if column is not None]
        self._columns = given or [np.broadcast_to(1.0, length)]
        whole = [column[: length - length % _BLOCK].reshape(-1, _BLOCK) for column in self._columns]
        sums = np.einsum(",".join(["ij"] * len(whole)) + "->i", *whole, dtype=np.float64)
        self._blocks = np.append(sums, self._terms(len(sums)).sum())

    def at(self, cut: int) -> tuple[float, float]:
        """The sum from the cut upwards, and the sum below it."""
        block, inside = divmod(cut, _BLOCK)
        terms = self._terms(block)
        return (
            float(terms[inside:].sum() + self._blocks[block + 1 :].sum()),
            float(terms[:inside].sum() + self._blocks[:block].sum()),
        )

    def _terms(self, block: int) -> Floats:
        near = [column[block * _BLOCK : (block + 1) * _BLOCK] for column in self._columns]
        return np.prod(near, axis=0, dtype=np.float64)


Result = TypeVar("Result")


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    """Like `functools.cache`, but results are dropped with the first argument, which is large."""
    results: WeakKeyDictionary[Any, dict[Any, Result]] = WeakKeyDictionary()

    def cached(owner: Any, *arguments: Any) -> Result:
        known = results.setdefault(owner, {})
        if arguments not in known:
            known[arguments] = function(owner, *arguments)
        return known[arguments]

    return cached


@remembered
def _sums(source: Tally | ClassCosts, *columns: str) -> SplitSum:
    tally = source if isinstance(source, Tally) else source.tally
    values = (getattr(tally if name == "weights" else source, name) for name in columns)
    return SplitSum(len(tally.keys), tally.cases, *values)


@remembered
def column_range(source: Tally | ClassCosts, column: str) -> Floats:
    """The least and the greatest of a class's weights, or of one of its costs."""
    values = getattr(source, column)
    return np.array([values.min(), values.max()])


def split_sum(source: Tally | ClassCosts, cut: int, *columns: str) -> tuple[float, float]:
    """Over the flagged cases and over the passed, the sum of the named columns' product."""
    return _sums(source, *columns).at(cut)


def split(tally: Tally, cut: int) -> tuple[WeightSums, WeightSums]:
    """A class's flagged cases and its passed ones."""
    if tally.groups is None:
        return _split(tally, cut)
    return between(tally, cut, len(tally.keys)), between(tally, 0, cut)


def between(tally: Tally, start: int, stop: int) -> WeightSums:
    """A class's cases between two cuts."""
    part = tally.take(slice(start, stop))
    return replace(row_sums(part), by_group=None if part.groups is None else GroupSums.of(part))


def _split(tally: Tally, cut: int) -> tuple[WeightSums, WeightSums]:
    if tally.weights is None:
        flagged = float(tally.flagged(np.asarray(cut)))
        masses = squares = flagged, tally.total - flagged
    else:
        masses = split_sum(tally, cut, "weights")
        squares = split_sum(tally, cut, "weights", "weights")
    return WeightSums(masses[0], squares[0]), WeightSums(masses[1], squares[1])


def row_sums(tally: Tally) -> WeightSums:
    """Over the whole class, as if its cases were independent."""
    if tally.weights is None:
        return WeightSums.of_cases(tally.size)
    return _split(tally, 0)[0]


def weight_sums(tally: Tally) -> WeightSums:
    """Over the whole class, allowing for how alike the scores of one subject are."""
    return row_sums(tally).deflated(class_design_effect(tally))


def class_design_effect(tally: Tally) -> float:
    """That of a class's mean rank, which stands for all thresholds at once."""
    tally = tally.source or tally
    return 1.0 if tally.groups is None or not tally.size else _rank_design_effect(tally)


@remembered
def _rank_design_effect(tally: Tally) -> float:
    cuts = np.append(run_starts(tally.keys), len(tally.keys))
    above = tally.flagged(cuts) / tally.total
    return GroupResiduals.of_mean(
        tally, np.repeat(above[:-1] + above[1:] - 1, np.diff(cuts))
    ).design_effect


def share_scatter(part: WeightSums, rest: WeightSums) -> GroupResiduals | None:
    """How part / (part + rest) varies from group to group, if there are groups."""
    if part.by_group is None or rest.by_group is None:
        return None
    return GroupResiduals.of_share(part.by_group, rest.by_group)


def design_effect(part: WeightSums, rest: WeightSums) -> float:
    """How many times as large the variance of part / (part + rest) is for the groups."""
    scatter = share_scatter(part, rest)
    return scatter.design_effect if scatter else 1.0


def whole_group_effect(tally: Tally) -> float:
    """The design effect of anything that holds for all of a subject's cases or for none."""
    return design_effect(*split(tally, 0))


def unseen_weights(tally: Tally, other: Tally, key: float) -> tuple[float, float]:
    """The weight to allow for one more flagged case of a class, and for one more passed.

    A small cell borrows its class's heaviest weight. It borrows from the other class too if both
    weigh alike as far out as this one was seen, for then weights follow the score, not the label.
    """
    if tally.weights is None or not tally.size:
        return (row_sums(other).unit,) * 2
    cells, others = (_split(each, int(each.keys.searchsorted(key))) for each in (tally, other))
    found = []
    for cell, beside, outermost in zip(cells, others, tally.keys[[-1, 0]], strict=True):
        heavy = float(column_range(tally, "weights").max())
        if beside.mass and math.isclose(
            _weight_near(tally, outermost), _weight_near(other, outermost), rel_tol=1e-3
        ):
            heavy = max(heavy, beside.unit)
        doubt = _FEW_IN_A_CELL / max(_FEW_IN_A_CELL, cell.size)
        found.append(cell.unit + doubt * max(0.0, heavy - cell.unit) if cell.mass else heavy)
    return found[0], found[1]


def size_among(tally: Tally, other: Tally) -> float:
    """A class's effective size, if the cases that it lacks lie among the other's and weigh alike.

    Where low scores were sampled sparsely, a sample may hold none of the heavy low positives.
    """
    whole = row_sums(tally)
    if tally.weights is None:
        return whole.size
    unseen = max(max(unseen_weights(tally, other, key)) for key in tally.keys[[0, -1]])
    return whole.mass / max(whole.unit, min(unseen, row_sums(other).unit))


def _weight_near(tally: Tally, key: float) -> float:
    """Of the cases at the first score from `key` upwards, or failing that at the highest."""
    nearest = tally.keys[min(int(tally.keys.searchsorted(key)), len(tally.keys) - 1)]
    start, stop = tally.keys.searchsorted(nearest), tally.keys.searchsorted(nearest, "right")
    wide, narrow = _split(tally, int(start))[0], _split(tally, int(stop))[0]
    return WeightSums(wide.mass - narrow.mass, wide.squares - narrow.squares).unit


def even_weight(tally: Tally) -> float | None:
    """The one weight that all of a class's cases have, if there is one."""
    if tally.weights is None or not len(tally.weights):
        return 1.0
    lightest, heaviest = column_range(tally, "weights").tolist()
    return lightest if heaviest <= lightest * (1 + 1e-9) else None


def risk_of(confidence: float) -> float:
    """The probability that a claim made with this confidence is false."""
    return 1 - as_share(confidence, "The confidence")


def tail_of(confidence: float) -> float:
    """The probability left on each side of an interval."""
    return risk_of(confidence) / 2


def critical_value(confidence: float, freedom: float = math.inf) -> float:
    """The z of a two-sided interval, 1.96 at 95%, or with degrees of freedom Student's t."""
    if freedom == math.inf:
        return -NormalDist().inv_cdf(tail_of(confidence))
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, tail_of(confidence)))


def proportion_limits(
    part: WeightSums,
    rest: WeightSums,
    confidence: float,
    unseen: tuple[float, float] = (1, 1),
    steps: ArrayLike = (-1, 1),
) -> Floats:
    """Confidence limits of part / (part + rest): by default the lower and the upper.

    They are Clopper and Pearson's (1934), at effective sample sizes. Each allows for one more case
    on the side that it leans to, whose weight in the part and in the rest is `unseen`. A step
    between -1 and 1 gives the limit at that fraction of the critical value. With groups, the sizes
    are divided by the design effect (Korn and Graubard, 1998), and the one case is heavier.
    """
    from scipy.special import betaincinv, ndtr

    steps = np.asarray(steps, dtype=np.float64)
    effect = design_effect(part, rest)
    successes = part.deflated(effect) + WeightSums.of_cases((1 + steps) / 2, unseen[0] * effect)
    failures = rest.deflated(effect) + WeightSums.of_cases((1 - steps) / 2, unseen[1] * effect)
    share = betaincinv(successes.size, failures.size, ndtr(critical_value(confidence) * steps))
    share = share * successes.unit / (share * successes.unit + (1 - share) * failures.unit)
    share[(part.mass == 0) & (steps <= 0)] = 0.0
    share[(rest.mass == 0) & (steps >= 0)] = 1.0
    return share


SHARES = {
    "recall": (("tp",), ("fn",)),
    "fnr": (("fn",), ("tp",)),
    "fpr": (("fp",), ("tn",)),
    "specificity": (("tn",), ("fp",)),
    "precision": (("tp",), ("fp",)),
    "fdr": (("fp",), ("tp",)),
    "npv": (("tn",), ("fn",)),
    "accuracy": (("tp", "tn"), ("fp", "fn")),
    "flagged": (("tp", "fp"), ("fn", "tn")),
    "flagged_count": (("tp", "fp"), ("fn", "tn")),
    "coverage": (("tp", "fp"), ("fn", "tn")),
    "selective_accuracy": (("tp",), ("fp",)),
    "risk": (("fp",), ("tp",)),
    "review_rate": (("fn", "tn"), ("tp", "fp")),
}
WITHIN_A_CLASS = {"recall", "fnr", "fpr", "specificity"}


def cell_sums(curve: Curve, key: float) -> dict[str, WeightSums]:
    """The cases in each cell of the confusion matrix at a key, as they were sampled."""
    (tp, fn), (fp, tn) = (
        split(tally, int(tally.keys.searchsorted(key)))
        for tally in (curve.positives, curve.negatives)
    )
    return {"tp": tp, "fn": fn, "fp": fp, "tn": tn}


def share_sums(cells: Mapping[str, WeightSums], metric: str) -> tuple[WeightSums, WeightSums]:
    """The cases that a share counts, and the rest of those that it is a share of."""
    part, rest = (
        sum((cells[name] for name in names), WeightSums(0.0, 0.0)) for names in SHARES[metric]
    )
    return part, rest


def share_size(cells: Mapping[str, WeightSums], metric: str) -> float:
    """How many independent, unweighted cases a share rests on."""
    part, rest = share_sums(cells, metric)
    return (part + rest).size / design_effect(part, rest)


def metric_design_effect(curve: Curve, key: float, metric: str) -> float:
    """A share's own design effect. Any other metric takes the largest of those that it rests on."""
    if curve.n_groups is None:
        return 1.0
    cells = cell_sums(curve, key)
    if metric in WITHIN_A_CLASS or (metric in SHARES and not curve.prevalence):
        return design_effect(*share_sums(cells, metric))
    shares = ["recall", "fpr"] if curve.prevalence else ["recall", "fpr", "precision"]
    return max(design_effect(*share_sums(cells, each)) for each in shares)
