"""Families of scores whose true recall and FPR are known at every threshold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.core.curve.metrics import Counts


@dataclass(frozen=True)
class Mixture:
    """`share` of one distribution and the rest of another."""

    share: float
    first: Any
    second: Any

    def sf(self, scores: ArrayLike) -> Floats:
        return self.share * self.first.sf(scores) + (1 - self.share) * self.second.sf(scores)

    def rvs(self, size: int, random_state: np.random.Generator) -> Floats:
        draws = [part.rvs(size, random_state=random_state) for part in (self.first, self.second)]
        return np.where(random_state.random(size) < self.share, *draws)


@dataclass(frozen=True)
class Family:
    """Each class's continuous distribution of scores."""

    name: str
    negatives: Any
    positives: Any

    def draw(self, size: int, prevalence: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Labels and scores in random order, with the positives' number fixed by the prevalence."""
        positives = min(max(1, round(size * prevalence)), size - 1)
        y = (rng.permutation(size) < positives).astype(int)
        scores = np.empty(size)
        scores[y == 1] = self.positives.rvs(positives, random_state=rng)
        scores[y == 0] = self.negatives.rvs(size - positives, random_state=rng)
        return y, scores

    def recall(self, thresholds: ArrayLike) -> Floats:
        return self.positives.sf(thresholds)

    def fpr(self, thresholds: ArrayLike) -> Floats:
        return self.negatives.sf(thresholds)

    def truth(
        self, thresholds: ArrayLike, prevalence: float, *, fp: float = 1, fn: float = 1
    ) -> Counts:
        """The true matrices as shares of all cases, given what each kind of error costs.

        Index the result for any metric: `family.truth(0.5, 0.1)["f1"]`.
        """
        hits, alarms = prevalence * self.recall(thresholds), (1 - prevalence) * self.fpr(thresholds)
        misses = prevalence - hits
        return Counts(hits, alarms, misses, 1 - prevalence - alarms, fp * alarms + fn * misses)

    @cached_property
    def grid(self) -> Floats:
        """Descending thresholds, so close that the best of them stands for the true optimum."""
        rng, levels = np.random.default_rng(0), special.ndtr(np.linspace(-4.5, 4.5, 10_000))
        draws = (each.rvs(200_000, random_state=rng) for each in (self.negatives, self.positives))
        quantiles = [np.interp(levels, np.linspace(0, 1, len(d)), np.sort(d)) for d in draws]
        return np.unique(np.append(quantiles, np.inf))[::-1]

    @cached_property
    def on_grid(self) -> tuple[Floats, Floats]:
        """The recall and the FPR."""
        return self.recall(self.grid), self.fpr(self.grid)

    @cached_property
    def auc(self) -> float:
        return float(np.trapezoid(*self.on_grid))


# The families on which `recommend` was tuned.
TUNED = (
    Family("equal normals", stats.norm(0, 1), stats.norm(1.5, 1)),
    Family("unequal normals", stats.norm(0, 1), stats.norm(2, 1.8)),
    Family("log-normal", stats.lognorm(0.8), stats.lognorm(0.55, scale=3.2)),
    Family("beta", stats.beta(1.2, 6), stats.beta(3.5, 2.2)),
    Family("two modes", stats.norm(0, 1), Mixture(0.4, stats.norm(0.6, 1), stats.norm(3.2, 0.7))),
    Family("heavy tails", stats.t(3), stats.t(3, loc=2.2)),
)

# Also tuned on. P(positive | score) jumps, which is the argmax's best case and smoothing's worst.
SHARP = (
    Family(
        "step",
        Mixture(0.9, stats.uniform(0, 0.7), stats.uniform(0.7, 0.3)),
        Mixture(0.15, stats.uniform(0, 0.7), stats.uniform(0.7, 0.3)),
    ),
    Family("overlapping uniforms", stats.uniform(0, 1), stats.uniform(0.6, 0.6)),
    Family("shifted exponential", stats.expon(), stats.expon(1.5, 1.5)),
    Family(
        "two clusters",
        Mixture(0.9, stats.norm(0, 1), stats.norm(4, 1)),
        Mixture(0.2, stats.norm(0, 1), stats.norm(4, 1)),
    ),
)

# These are for checking only. One that has informed a change of method belongs above.
HELD_OUT = (
    Family("gamma", stats.gamma(2), stats.gamma(4, scale=1.4)),
    Family("Gumbel", stats.gumbel_r(0, 1), stats.gumbel_r(2.2, 1.2)),
    Family("Laplace", stats.laplace(0, 1), stats.laplace(2, 1)),
    Family("piled at 0 and 1", stats.beta(0.25, 3), stats.beta(1.6, 0.45)),
    Family(
        "hard negatives", Mixture(0.85, stats.norm(0, 1), stats.norm(2.4, 0.8)), stats.norm(2.8, 1)
    ),
    Family("weak Weibull", stats.weibull_min(1.5), stats.weibull_min(1.7, scale=1.7)),
)

FAMILIES = TUNED + HELD_OUT
