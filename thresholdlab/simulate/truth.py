"""The best that any rule could do on endless new rows, and an experiment seen from above."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, running_total
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.simulate.gaussians import Gaussians, Sample, lattice
from thresholdlab.simulate.trial import Experiment, Marks

_STEPS = 201
_DEVIATIONS = 4.5


@lru_cache(maxsize=256)
def best_possible(gaussians: Gaussians, counts: tuple[int, ...], beta: float = 1.0) -> Marks:
    """Each metric's own limit, for classes in these proportions.

    The best mean F-beta of more than two classes has no known rule, and is NaN.

    >>> round(best_possible(Gaussians(), (500, 500)).accuracy, 4)  # Φ(1)
    0.8413
    """
    priors = np.array(counts) / sum(counts)
    if gaussians.classes == 2:
        recall, fpr = ideal_roc(gaussians)
        tp, fp = priors[1] * recall, priors[0] * fpr
        return Marks.of(Counts(tp, fp, priors[1] - tp, priors[0] - fp), _area(recall, fpr), beta)
    masses = _masses(gaussians)
    joint = masses * priors
    areas = [_area(*_roc(own, np.delete(joint, k, 1).sum(1))) for k, own in enumerate(joint.T)]
    balanced = masses.max(axis=1).sum() / gaussians.classes
    return Marks(float(joint.max(axis=1).sum()), float(balanced), math.nan, float(np.mean(areas)))


def ideal_roc(gaussians: Gaussians) -> tuple[Floats, Floats]:
    """Recall and FPR of the Bayes rule for two classes, from flagging nothing to everything."""
    from scipy.special import ndtr

    first, second = gaussians.factors
    if not np.array_equal(first, second):
        return _roc(*_masses(gaussians).T[::-1])
    # With one covariance the rule cuts a line on which the classes are unit normals this far apart.
    distance = np.linalg.norm(np.linalg.solve(first, gaussians.means[1] - gaussians.means[0]))
    cuts = np.concatenate([[np.inf], (distance / 2 + 6) * np.linspace(1, -1, 4001), [-np.inf]])
    fpr, recall = gaussians.mixing @ ndtr([-distance / 2 - cuts, distance / 2 - cuts])
    return recall, fpr


def _masses(gaussians: Gaussians) -> Floats:
    """Each class's share in each cell of a fine grid."""
    densities = gaussians.densities(
        lattice(gaussians.reach(_DEVIATIONS) * np.linspace(-1, 1, _STEPS))
    )
    return densities / densities.sum(axis=0)


def _roc(positives: Floats, negatives: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(negatives / positives)
    recall, fpr = (running_total(mass[order]) / mass.sum() for mass in (positives, negatives))
    return recall, fpr


def _area(recall: Floats, fpr: Floats) -> float:
    return float(np.trapezoid(recall, fpr))


_GRID_STEPS = 101
_GRID_DEVIATIONS = 3.2
_MOST_SHOWN = 1200
_LEAST_SHOWN = 120


@dataclass(frozen=True, eq=False)
class Terrain:
    axis: Floats
    """The grid's coordinates, the same across and up."""
    proba: Floats
    """The probabilities under the chosen remedy, shaped (y, x, classes)."""
    default: Floats
    """A boundary: points shaped (n, 2), with a row of NaN between its pieces."""
    corrected: Floats
    optimal: Floats


def terrain(experiment: Experiment, remedy: str) -> Terrain:
    gaussians = experiment.setup.gaussians
    # Whole units, so that small changes move the points and not the frame.
    axis = np.ceil(gaussians.reach(_GRID_DEVIATIONS) - 0.25) * np.linspace(-1, 1, _GRID_STEPS)
    points, shape = lattice(axis), (_GRID_STEPS, _GRID_STEPS, -1)
    default = experiment.predict("none", points)
    known = {"none": default, "priors": experiment.correct(default)}
    chosen = known[remedy] if remedy in known else experiment.predict(remedy, points)
    ideal = gaussians.posterior(points, experiment.setup.target_prior)
    lines = (boundary(axis, proba.reshape(shape)) for proba in (*known.values(), ideal))
    return Terrain(axis, chosen.reshape(shape), *lines)


def boundary(axis: Floats, proba: Floats) -> Floats:
    """Where the most probable class changes. Each class draws its border with the later ones."""
    from contourpy import contour_generator

    logs, winner = np.log(np.maximum(proba, 1e-6)), proba.argmax(axis=2)
    pieces = [np.empty((0, 2))]
    for label in range(proba.shape[2] - 1):
        lead = np.ma.array(
            logs[..., label] - logs[..., label + 1 :].max(axis=2), mask=winner < label
        )
        for line in contour_generator(axis, axis, lead).lines(0):
            pieces += [np.asarray(line), np.full((1, 2), np.nan)]
    return np.concatenate(pieces)


def shown_rows(sample: Sample) -> Ints:
    """A readable number of rows, in proportion, except that a rare class is not thinned away."""
    counts = sample.counts
    kept = np.minimum(counts, np.maximum(_LEAST_SHOWN, counts * _MOST_SHOWN // counts.sum()))
    return np.concatenate([np.flatnonzero(sample.labels == k)[:n] for k, n in enumerate(kept)])
