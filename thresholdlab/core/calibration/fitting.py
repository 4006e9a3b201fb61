"""Fitting a probability map: Platt's sigmoid (Platt, 1999) or isotonic regression."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.calibration.probability_map import ProbabilityMap, log_odds
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import Tally
from thresholdlab.core.errors import InputError

METHODS = ("platt", "isotonic")
FEWEST_CASES = 10
_POOLS = 4096
# In log likelihood. Short of this, noise would decide between the score and its log-odds.
_CLEARLY_BETTER = 2.0


def fit_probability_map(curve: Curve, method: str = "platt") -> ProbabilityMap:
    """The map fitted to all of a curve's cases, at its weights and the prevalence in use."""
    check_can_fit(curve, method)
    return fit_tallies(
        curve, method, in_fixed_order(curve.positives), in_fixed_order(curve.negatives)
    )


def check_can_fit(curve: Curve, method: str) -> None:
    if method not in METHODS:
        raise InputError(f"The method is 'platt' or 'isotonic', not {method!r}.")
    if (fewest := curve.ranking.fewest_subjects) < FEWEST_CASES:
        what = "cases of" if curve.n_groups is None else "subjects in"
        raise InputError(
            f"Recalibration needs {FEWEST_CASES} {what} each class, and one has only {fewest}."
        )


def fit_tallies(curve: Curve, method: str, positives: Tally, negatives: Tally) -> ProbabilityMap:
    """The map fitted to some of a curve's cases."""
    tallies = positives, negatives
    scaled = list(zip(tallies, curve.scale, strict=True))
    # The lighter class's cases weigh 1 on average, so the weights' unit does not matter.
    unit = min(scale * tally.total / tally.size for tally, scale in scaled)
    up, down = (_Sample.of(tally, scale / unit) for tally, scale in scaled)
    if method == "isotonic":
        return _isotonic(curve, up, down)
    return _platt(curve, up.pooled(), down.pooled())


def in_fixed_order(tally: Tally) -> Tally:
    """Tied entries in an order that owes nothing to the order of the rows."""
    extras = [column for column in (tally.cases, tally.weights) if column is not None]
    return tally.take(np.lexsort([*extras, tally.keys])) if extras else tally


@dataclass(frozen=True, eq=False)
class _Sample:
    """One class's keys, in order, with the mass of each."""

    keys: Floats
    mass: Floats

    @classmethod
    def of(cls, tally: Tally, scale: float) -> _Sample:
        mass = np.full(len(tally.keys), scale) if tally.mass is None else scale * tally.mass
        return cls(tally.keys, mass)

    def pooled(self) -> _Sample:
        """Many keys as the means of narrow runs, which moves a probability by about 1e-6.

        The runs are short in rank and in score, and shrink to single keys at both ends.
        """
        keys, size = self.keys, len(self.keys)
        if size <= 4 * _POOLS:
            return self
        steps = np.linspace(0, 1, _POOLS, endpoint=False)
        near_ends = np.geomspace(1, size - 1, _POOLS // 2).astype(int)
        with np.errstate(invalid="ignore"):
            by_score = keys[:-1].searchsorted(keys[0] * (1 - steps) + keys[-1] * steps)
        by_rank = (steps * size).astype(int)
        starts = np.unique(np.concatenate([by_rank, by_score, near_ends, size - near_ends]))
        mass = np.add.reduceat(self.mass, starts)
        return _Sample(np.add.reduceat(self.mass * keys, starts) / mass, mass)


@dataclass(frozen=True)
class _Line:
    """Log-odds as a line in x, and the log loss of that fit."""

    slope: float
    intercept: float
    loss: float


def _platt(curve: Curve, up: _Sample, down: _Sample) -> ProbabilityMap:
    scores = curve.oriented(np.concatenate([up.keys, down.keys]))
    mass = np.concatenate([up.mass, down.mass])
    # Platt's targets fall just short of 1 and 0, so separable classes still get a finite slope.
    smoothed = [1 - 1 / (up.mass.sum() + 2), 1 / (down.mass.sum() + 2)]
    targets = np.repeat(smoothed, [len(up.keys), len(down.keys)])
    line, floors = _logistic(curve.oriented(scores), targets, mass), None
    if curve.is_probability:
        low, high = (float(room[room > 0].min(initial=0.02)) for room in (scores, 1 - scores))
        ends = max(low / 2, 1e-300), high / 2
        other = _logistic(curve.oriented(log_odds(scores, ends)), targets, mass)
        if other.loss < line.loss - _CLEARLY_BETTER:
            line, floors = other, ends
    slope = curve.oriented(line.slope)
    return ProbabilityMap("platt", curve.lower_is_positive, slope, line.intercept, floors)


def _logistic(x: Floats, targets: Floats, mass: Floats) -> _Line:
    """The rising logistic curve that fits best, by Newton's method (Lin, Lin and Weng, 2007)."""
    reach = float(np.abs(x).max()) or 1.0
    centre = float(np.average(x / reach, weights=mass))
    width = float(np.sqrt(np.average((x / reach - centre) ** 2, weights=mass)))
    design = np.stack([(x / reach - centre) / (width or 1), np.ones(len(x))])

    def loss(line: Floats) -> float:
        z = line @ design
        return float(mass @ (np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))) - targets * z))

    line = np.array([0.0, np.log(mass @ targets / (mass @ (1 - targets)))])
    least = loss(line)
    # The direction is the user's to reverse, so where scores run the wrong way the fit is level.
    if width < 1e-15 or (mass * targets) @ design[0] <= 0:
        return _Line(0.0, float(line[1]), least)
    for _ in range(100):
        fitted = (1 + np.tanh(line @ design / 2)) / 2
        gradient = design @ (mass * (fitted - targets))
        hessian = (design * (mass * fitted * (1 - fitted))) @ design.T
        step = np.linalg.lstsq(hessian, gradient, rcond=None)[0]
        if gradient @ step <= 1e-12 * least:
            line = line - step
            break
        while (tried := loss(line - step)) > least:
            step /= 2
        line, least = line - step, tried
    slope = float(line[0]) / width
    return _Line(slope / reach, float(line[1]) - slope * centre, least)


def _isotonic(curve: Curve, up: _Sample, down: _Sample) -> ProbabilityMap:
    from scipy.optimize import isotonic_regression

    keys, ranks = np.unique(np.concatenate([up.keys, down.keys]), return_inverse=True)
    totals = np.bincount(ranks, np.concatenate([up.mass, down.mass]))
    shares = np.bincount(ranks[: len(up.keys)], up.mass, len(keys)) / totals
    fit = isotonic_regression(shares, weights=totals)
    corners = np.unique([fit.blocks[:-1], fit.blocks[1:] - 1])
    if curve.lower_is_positive:
        corners = corners[::-1]
    return ProbabilityMap(
        "isotonic",
        curve.lower_is_positive,
        scores=tuple(curve.oriented(keys[corners]).tolist()),
        probabilities=tuple(fit.x[corners].clip(0, 1).tolist()),
    )
