"""The best that any rule could do on endless new rows: by formula if there is one, else by sum."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from thresholdlab.core.arrays import Floats, running_total
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.simulate.gaussians import Gaussians, lattice
from thresholdlab.simulate.trial import Marks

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
