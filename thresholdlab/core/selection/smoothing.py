"""A smooth estimate of how the positives' share changes with rank.

A *step* is what one candidate threshold flags beyond the one before. Steps run from the top down.
"""

from __future__ import annotations

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, run_starts, running_total

_BINS = 40
_KNOTS = 20

# Prior standard deviations, in log odds.
_LEVEL = 10.0
_SLOPE = 5.0
_JUMP = 5.0
_BENDS = (0.2, 0.6, 1.5, 4.0, 10.0)
_PRIOR_SCALES = np.array(
    [[[_LEVEL, _SLOPE, *[bend] * _KNOTS, jump] for bend in _BENDS] for jump in (0.0, _JUMP)]
)
"""Those of every term, in the models without a jump and in the models with one."""

# The jump is tried where noise makes the rows look most like one, so it must win by a margin.
_JUMP_PENALTY = 4.5

_MOST_ROUNDS = 60
_TOLERANCE = 0.001


def smoothed_share(positives: Floats, negatives: Floats, *, jump_after: int) -> Floats:
    """The probability of a positive at each of two or more steps, given the cases that they hold.

    Logistic splines from stiff to flexible, each with and without a jump after so many steps, are
    averaged by how well they explain the cases.
    """
    from scipy.special import expit, softmax

    cases = positives + negatives
    position = _binormal_positions(positives, negatives)
    is_above = np.arange(len(cases)) < jump_after
    terms = _terms(position, is_above)

    bins = np.digitize(position, np.linspace(position[-1], position[0], _BINS + 1)[1:-1])
    starts = run_starts(bins + is_above)
    binned = np.add.reduceat(cases, starts)
    mean_terms = np.add.reduceat(terms * cases[:, None], starts) / binned[:, None]
    coefficients, log_evidence = _fit(mean_terms, np.add.reduceat(positives, starts), binned)

    smooth, jumping = np.vecmat(softmax(log_evidence, axis=1), coefficients)
    model_weights = softmax(np.logaddexp.reduce(log_evidence, axis=1) - [0, _JUMP_PENALTY])
    without_jump = terms[:, :-1] @ jumping[:-1]
    with_jump = _with_jump(without_jump, jumping[-1], positives, cases)
    return model_weights @ [expit(terms @ smooth), with_jump]


def _binormal_positions(positives: Floats, negatives: Floats) -> Floats:
    """Where each step's rank would lie if the classes were unit normals with the same AUC.

    For such classes the log odds are a straight line on this scale, and for most they bend little.
    """
    from scipy.special import ndtr, ndtri

    cases = positives + negatives
    size, share = cases.sum(), positives.sum() / cases.sum()
    auc = np.average(positives.cumsum() - positives / 2, weights=negatives) / positives.sum()
    shift = ndtri(np.clip(auc, 0.01, 0.99)) / np.sqrt(2)
    grid = np.linspace(9, -9, 200)
    above = share * ndtr(shift - grid) + (1 - share) * ndtr(-shift - grid)
    ranks = np.clip(cases.cumsum() - cases / 2, 0.5, size - 0.5) / size
    return np.interp(ndtri(ranks), ndtri(np.minimum(above, 1 - 1e-15)), grid)


def _terms(position: Floats, is_above: Bools) -> Floats:
    """The columns of the design: a level, a slope, a bend at each knot and a jump."""
    knots, spacing = np.linspace(position[-1], position[0], _KNOTS + 2, retstep=True)
    # Scaled so that the slope wanders as far in a unit of position, however close the knots.
    bends = np.abs(position[:, None] - knots[1:-1]) * (np.sqrt(spacing) / 2)
    return np.column_stack([np.ones(len(position)), position, bends, is_above - 0.5])


def _fit(terms: Floats, positives: Floats, cases: Floats) -> tuple[Floats, Floats]:
    """Each model's likeliest coefficients, and its log evidence by Laplace's approximation."""
    design = terms * _PRIOR_SCALES[..., None, :]
    observed = np.log((positives + 0.5) / (cases - positives + 0.5))
    trial, _ = _newton_step(design, observed, positives, cases)
    scaled, log_posterior = trial, np.full(trial.shape[:-1], -np.inf)
    for _ in range(_MOST_ROUNDS):
        likelihood = _log_likelihood(np.matvec(design, trial), positives, cases).sum(axis=-1)
        reached = likelihood - np.vecdot(trial, trial) / 2
        is_higher = (reached >= log_posterior)[..., None]
        scaled = np.where(is_higher, trial, scaled)
        log_posterior = np.maximum(reached, log_posterior)
        update, curvature = _newton_step(design, np.matvec(design, scaled), positives, cases)
        if np.vecdot(update - scaled, np.matvec(curvature, update - scaled)).max() < _TOLERANCE:
            break
        # Where a step overshot, half of it is tried.
        trial = np.where(is_higher, update, (scaled + trial) / 2)
    return scaled * _PRIOR_SCALES, log_posterior - np.linalg.slogdet(curvature).logabsdet / 2


def _newton_step(
    design: Floats, log_odds: Floats, positives: Floats, cases: Floats
) -> tuple[Floats, Floats]:
    """The next coefficients, under unit normal priors, and the log posterior's curvature."""
    from scipy.special import expit

    share = expit(log_odds)
    variance = cases * share * (1 - share)
    curvature = (design.mT * variance[..., None, :]) @ design + np.eye(design.shape[-1])
    target = np.vecmat(variance * log_odds + positives - cases * share, design)
    return np.linalg.solve(curvature, target[..., None])[..., 0], curvature


def _with_jump(log_odds: Floats, jump: float, positives: Floats, cases: Floats) -> Floats:
    """The share when the log odds jump by so much, averaged over where they may do it."""
    from scipy.special import expit, softmax

    sides = log_odds + np.array([[jump], [-jump]]) / 2
    as_above, as_below = _log_likelihood(sides, positives, cases)
    is_below = softmax(running_total(as_above - as_below)).cumsum()[:-1]
    return (1 - is_below) * expit(sides[0]) + is_below * expit(sides[1])


def _log_likelihood(log_odds: Floats, positives: Floats, cases: Floats) -> Floats:
    return positives * log_odds - cases * np.logaddexp(0, log_odds)
