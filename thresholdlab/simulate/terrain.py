"""A trial seen from above: probabilities over a grid, and the lines where decisions change."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.simulate.gaussians import Sample, lattice
from thresholdlab.simulate.trial import Trial

_STEPS = 101
_DEVIATIONS = 3.2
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


def terrain(trial: Trial, remedy: str) -> Terrain:
    gaussians = trial.setup.gaussians
    # Whole units, so that small changes move the points and not the frame.
    axis = np.ceil(gaussians.reach(_DEVIATIONS) - 0.25) * np.linspace(-1, 1, _STEPS)
    points, shape = lattice(axis), (_STEPS, _STEPS, -1)
    default = trial.predict("none", points)
    known = {"none": default, "priors": trial.correct(default)}
    chosen = known[remedy] if remedy in known else trial.predict(remedy, points)
    ideal = gaussians.posterior(points, trial.setup.target_prior)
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
