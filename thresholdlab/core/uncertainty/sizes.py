"""Effective sample sizes under weights and subjects, and the limits of a proportion at those.

Every statistic here is close to a mean over cases. Summed by subject, the cases' deviations give
its design effect: how many times as large its variance is as that of independent cases.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, as_share, run_starts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Share, metric
from thresholdlab.core.curve.sorting import remembered
from thresholdlab.core.curve.tally import Tally
from thresholdlab.core.uncertainty import corrections
from thresholdlab.core.uncertainty.sums import WeightSums, added, group_sums, row_sums, split, times


@dataclass(frozen=True, eq=False)
class GroupResiduals:
    """The `group_sums` of the cases behind a mean, and of their deviations from it."""

    weights: Floats
    deviations: Floats

    @classmethod
    def of_share(cls, part: WeightSums, rest: WeightSums) -> GroupResiduals | None:
        """For part / (part + rest), if there are groups."""
        if part.by_group is None or rest.by_group is None:
            return None
        share = part.mass / (part.mass + rest.mass or 1)
        deviations = added(times(part.by_group, 1 - share), times(rest.by_group, -share))
        return cls(added(part.by_group, rest.by_group), deviations)

    @classmethod
    def of_mean(cls, tally: Tally, deviations: Floats) -> GroupResiduals:
        return cls(group_sums(tally), group_sums(tally, deviations))

    def design_effect(self, *, for_guarantee: bool = False) -> float:
        """The larger of the jackknife's and Kish's (1965), from 1 to the largest group's size.

        The jackknife is too small where the large groups happen to be unremarkable. Kish's formula
        says what they could have done, had they been as alike within as the rest.
        """
        [present] = self.weights[0].nonzero()
        (mass, squares), (total, scatter) = self.weights[:, present], self.deviations[:, present]
        sizes = mass**2 / squares
        if not (is_shared := sizes > 1 + 1e-9).any():
            return 1.0
        # Without any scatter, nothing says that a group's cases are not all alike.
        effect = (squares * sizes).sum() / squares.sum()
        if (independent := scatter.sum()) > 1e-20 * squares.sum():
            # The products are of two different cases' deviations within a group.
            variance, products = independent / squares.sum(), (total**2 - scatter) * is_shared
            terms = products / (1 - mass / mass.sum()).clip(1e-9) ** 2 / independent
            seen = (products / sizes).sum() / (squares - squares / sizes).sum() / variance
            correlation = corrections.presumed_alike(min(max(seen, 0), 1), total[is_shared])
            effect = max(1 + terms.sum(), 1 + correlation * (effect - 1))
            means = total / mass / math.sqrt(variance)
            trend = corrections.larger_subjects(sizes, means, correlation, for_guarantee)
            effect += trend * mass.max() ** 2 / squares.sum()
            effect += corrections.jackknife_error(terms) if for_guarantee else 0
        return float(min(effect, sizes.max(), mass.sum() ** 2 / squares.sum()))


def group_products(scatters: Sequence[GroupResiduals]) -> Floats:
    """For each two means, the sum over groups of the product of their deviations."""
    totals = [each.deviations[0] for each in scatters]
    return np.array([[np.einsum("i,i", a[: len(b)], b[: len(a)]) for b in totals] for a in totals])


def weight_sums(tally: Tally) -> WeightSums:
    """Over the whole class, allowing for how alike the scores of one subject are."""
    return row_sums(tally).deflated(class_design_effect(tally))


def class_sizes(curve: Curve) -> list[float]:
    """How many independent, unweighted cases the positives and the negatives count as."""
    return [weight_sums(tally).size for tally in (curve.positives, curve.negatives)]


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
    ).design_effect()


def design_effect(part: WeightSums, rest: WeightSums, *, for_guarantee: bool = False) -> float:
    """How many times as large the variance of part / (part + rest) is for the groups."""
    scatter = GroupResiduals.of_share(part, rest)
    return scatter.design_effect(for_guarantee=for_guarantee) if scatter else 1.0


def whole_group_effect(tally: Tally) -> float:
    """The design effect of anything that holds for all of a subject's cases or for none."""
    return design_effect(*split(tally, 0))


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
    part: WeightSums, rest: WeightSums, confidence: float, steps: ArrayLike = (-1, 1)
) -> Floats:
    """Confidence limits of part / (part + rest): by default the lower and the upper.

    They are Clopper and Pearson's (1934), each of which adds one case on the side that it leans to.
    Weighted sums count as their effective sizes (Fay and Feuer, 1997), divided by any design effect
    (Korn and Graubard, 1998). A step from -1 to 1 gives the limit at that fraction of z.
    """
    from scipy.special import betaincinv, ndtr

    steps, effect = np.asarray(steps, dtype=np.float64), design_effect(part, rest)
    successes = part.deflated(effect).with_unseen((1 + steps) / 2)
    failures = rest.deflated(effect).with_unseen((1 - steps) / 2)
    up, down = successes.unit, failures.unit
    level = ndtr(critical_value(confidence) * steps)
    share = betaincinv(successes.mass / up, failures.mass / down, level)
    share = share * up / (share * up + (1 - share) * down)
    share[(part.mass == 0) & (steps <= 0)] = 0.0
    share[(rest.mass == 0) & (steps >= 0)] = 1.0
    return share


def cell_sums(curve: Curve, key: float) -> dict[str, WeightSums]:
    """The cases in each cell of the confusion matrix at a key, as they were sampled."""
    cells: list[WeightSums] = []
    tallies = curve.positives, curve.negatives
    for tally, other in (tallies, tallies[::-1]):
        sides = [*split(tally, int(tally.keys.searchsorted(key)))]
        if tally.weights is not None:
            weights = zip(sides, corrections.unseen_weights(tally, other, key), strict=True)
            sides = [replace(side, unseen=weight) for side, weight in weights]
        cells += sides
    return dict(zip(("tp", "fn", "fp", "tn"), cells, strict=True))


def share_sums(cells: Mapping[str, WeightSums], key: str) -> tuple[WeightSums, WeightSums]:
    """The cases that a share counts, and the rest of those that it is a share of."""
    return cast(Share, metric(key).share).sums(cells)


def share_size(cells: Mapping[str, WeightSums], key: str) -> float:
    """How many independent, unweighted cases a share rests on."""
    part, rest = share_sums(cells, key)
    return (part + rest).size / design_effect(part, rest)


def is_sampled_share(curve: Curve, key: str) -> bool:
    """Whether it is a share of cases as they were sampled, which a set prevalence leaves alone."""
    measure = metric(key)
    return bool(measure.share) and (measure.is_within_a_class or not curve.prevalence)


def shares_behind(curve: Curve, key: str) -> list[str]:
    """The sampled shares on which a metric rests."""
    if is_sampled_share(curve, key):
        return [key]
    return ["recall", "fpr"] if curve.prevalence else ["recall", "fpr", "precision"]
