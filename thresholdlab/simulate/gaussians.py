"""Gaussian classes: drawing from them, and the closed forms that they allow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, as_share
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.scorecard import Scorecard

MOST_CLASSES = 5


@dataclass(frozen=True, eq=False)
class Sample:
    points: Floats
    """Shaped (rows, 2). Within a class the rows are in random order."""
    labels: Ints

    @property
    def counts(self) -> Ints:
        return np.bincount(self.labels)

    def take(self, rows: Ints) -> Sample:
        return Sample(self.points[rows], self.labels[rows])


@dataclass(frozen=True, kw_only=True)
class Gaussians:
    """One Gaussian for each spread. Their centres lie on a circle, the first at the left."""

    separation: float = 2.0
    """The distance between neighbouring centres."""
    spreads: tuple[float, ...] = (1.0, 1.0)
    """Each class's standard deviation."""
    correlations: tuple[float, ...] = (0.0, 0.0)
    noise: float = 0.0
    """The probability that a row truly comes from another class than its label says."""

    def __post_init__(self) -> None:
        if not 2 <= self.classes == len(self.correlations) <= MOST_CLASSES:
            raise InputError(f"Give 2 to {MOST_CLASSES} spreads, and as many correlations.")
        require("The separation", self.separation, 0, 10)
        require("The label noise", self.noise, 0, 0.45)
        for spread, correlation in zip(self.spreads, self.correlations, strict=True):
            require("A spread", spread, 0.5, 2.5)
            require("A correlation", correlation, -0.9, 0.9)

    @property
    def classes(self) -> int:
        return len(self.spreads)

    @property
    def means(self) -> Floats:
        angles = 2 * np.pi * np.arange(self.classes) / self.classes
        radius = self.separation / (2 * np.sin(np.pi / self.classes))
        return radius * np.column_stack([-np.cos(angles), np.sin(angles)]).round(15)

    @property
    def factors(self) -> Floats:
        """For each class, the matrix that gives standard normal pairs its covariance."""
        shapes = zip(self.spreads, self.correlations, strict=True)
        return np.array([[[s, 0], [s * r, s * np.sqrt(1 - r * r)]] for s, r in shapes])

    @property
    def mixing(self) -> Floats:
        """For each label, the probability that its row comes from each Gaussian."""
        return np.where(np.eye(self.classes), 1 - self.noise, self.noise / (self.classes - 1))

    def reach(self, deviations: float) -> float:
        """How far from the origin the classes extend along either axis."""
        return float((np.abs(self.means).max(axis=1) + deviations * np.array(self.spreads)).max())

    def draw(self, counts: Sequence[int], seed: Sequence[int]) -> Sample:
        """So many rows with each label. Under one seed, other settings move the same points."""
        means, factors, parts = self.means, self.factors, []
        for label, count in enumerate(counts):
            places, origins = np.random.default_rng([*seed, label]).spawn(2)
            origin = origins.choice(self.classes, count, p=self.mixing[label])
            normal = places.standard_normal((count, 2))
            parts.append(means[origin] + np.einsum("nij,nj->ni", factors[origin], normal))
        return Sample(np.concatenate(parts), np.repeat(np.arange(self.classes), counts))

    def densities(self, points: Floats) -> Floats:
        """Each label's density at each point, shaped (points, classes). It is never 0."""
        columns = []
        for (x, y), ((a, _), (b, c)) in zip(self.means, self.factors, strict=True):
            across = (points[:, 0] - x) / a
            up = (points[:, 1] - y - b * across) / c
            exponent = np.minimum((across**2 + up**2) / 2, 600)
            columns.append(np.exp(-exponent) / (2 * np.pi * a * c))
        return np.einsum("ij,jn->ni", self.mixing, columns)

    def posterior(self, points: Floats, priors: Sequence[float] | Ints) -> Floats:
        """The true probability of each label, for priors given as counts or shares."""
        densities = self.densities(points)
        # Equal densities must give exactly the priors, or rounding would rank the points.
        joint = densities / densities.max(axis=1, keepdims=True) * np.asarray(priors)
        return joint / joint.sum(axis=1, keepdims=True)


def class_counts(size: int, ratio: float, classes: int) -> tuple[int, ...]:
    """`size` rows in classes that shrink in even steps, the first `ratio` times the last.

    >>> class_counts(200, 9, 2), class_counts(700, 4, 3), class_counts(200, 1000, 2)
    ((180, 20), (400, 200, 100), (199, 1))
    """
    weights = ratio ** -np.linspace(0, 1, classes)
    counts = np.maximum(1, np.round(size * weights / weights.sum())).astype(int)
    counts[weights.argmax()] += size - counts.sum()
    return tuple(counts.tolist())


def lattice(axis: Floats) -> Floats:
    """Every pair of these coordinates, shaped (points, 2), with x running fastest."""
    return np.column_stack([np.tile(axis, len(axis)), np.repeat(axis, len(axis))])


def require(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, but it is {value}.")


MOST_ROWS = 10_000_000


def gaussian_scores(
    size: int = 10_000, *, prevalence: float = 0.05, separation: float = 2.0, seed: int = 0
) -> dict[str, Any]:
    """Columns `label` and `score` for two unit normals whose means lie `separation` apart.

    The score is the true probability of the positive class, and the AUC is Φ(separation / √2).
    """
    if not 2 <= size <= MOST_ROWS:
        raise InputError(f"The size must be from 2 to {MOST_ROWS:,} rows, but it is {size:,}.")
    rng = np.random.default_rng(seed)
    positives = min(max(round(size * as_share(prevalence, "The prevalence")), 1), size - 1)
    label = np.zeros(size, dtype=np.int8)
    label[rng.choice(size, positives, replace=False)] = 1
    evidence = rng.standard_normal(size) + separation * label
    log_odds = math.log(prevalence / (1 - prevalence)) + separation * (evidence - separation / 2)
    return {"label": label, "score": 1 / (1 + np.exp(-log_odds))}


def ten_cases(separation: float, seed: int) -> Scorecard:
    """Five cases of each class, with evenly spaced scores: a ROC curve needs only their order.

    >>> sorted(ten_cases(2.0, seed=0).proba[:, 1].tolist())[:3]
    [0.05, 0.15, 0.25]
    """
    rows = Gaussians(separation=separation).draw((5, 5), (seed, 1))
    ranks = rows.points[:, 0].argsort().argsort()
    scores = (2 * ranks + 1) / 20
    return Scorecard(rows.labels, np.column_stack([1 - scores, scores]))
