"""Many small Bayesian logistic regressions at once."""

from __future__ import annotations

import numpy as np

from thresholdlab.core.arrays import Floats

_MOST_ROUNDS = 60
_TOLERANCE = 0.001
# So many problems at a time stay in the processor's cache.
_BLOCK = 64


def fit_logistic(
    terms: Floats, positives: Floats, cases: Floats, scales: Floats, offset: Floats | None = None
) -> tuple[Floats, Floats]:
    """The likeliest coefficients, and the log evidence by Laplace's approximation.

    `terms` has the axes problem, bin and term. `scales` has a row for each model, with its terms'
    prior standard deviations. The results' first axes are problem and model.
    """
    offset = np.zeros(cases.shape) if offset is None else offset
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(terms), _BLOCK))
    fits = [_fit(terms[at], positives[at], cases[at], scales, offset[at]) for at in blocks]
    coefficients, evidence = map(np.concatenate, zip(*fits, strict=True))
    return coefficients, evidence


def log_likelihood(log_odds: Floats, positives: Floats, cases: Floats) -> Floats:
    # The same as logaddexp(0, log_odds), and several times as fast.
    softplus = np.maximum(log_odds, 0) + np.log(1 + np.exp(-np.abs(log_odds)))
    return positives * log_odds - cases * softplus


def _fit(
    terms: Floats, positives: Floats, cases: Floats, scales: Floats, offset: Floats
) -> tuple[Floats, Floats]:
    """Newton's method on coefficients that are scaled to unit priors. Finished fits drop out."""
    shape = len(terms), len(scales)
    design = (terms[:, None] * scales[:, None]).reshape(-1, *terms.shape[1:])
    positives, cases, offset = (each.repeat(len(scales), 0) for each in (positives, cases, offset))
    share = positives.sum(axis=1, keepdims=True) / cases.sum(axis=1, keepdims=True)
    observed = np.log((positives + share) / (cases - positives + 1 - share))
    trial, curvatures = _newton_step(design, observed, positives, cases, offset)
    scaled, log_posterior = trial.copy(), np.full(len(trial), -np.inf)
    active = np.arange(len(trial))
    for _ in range(_MOST_ROUNDS):
        likelihood = log_likelihood(offset + np.matvec(design, trial), positives, cases)
        reached = likelihood.sum(axis=1) - np.vecdot(trial, trial) / 2
        is_higher = (reached >= log_posterior[active])[:, None]
        scaled[active] = current = np.where(is_higher, trial, scaled[active])
        log_posterior[active] = np.maximum(reached, log_posterior[active])
        log_odds = offset + np.matvec(design, current)
        update, curvature = _newton_step(design, log_odds, positives, cases, offset)
        is_done = np.vecdot(update - current, np.matvec(curvature, update - current)) < _TOLERANCE
        # Where a step overshot, half of it is tried.
        trial = np.where(is_higher, update, (current + trial) / 2)
        curvatures[active] = curvature
        if is_done.all():
            break
        if is_done.any():
            active, design, trial, positives, cases, offset = (
                each[~is_done] for each in (active, design, trial, positives, cases, offset)
            )
    evidence = log_posterior - np.linalg.slogdet(curvatures).logabsdet / 2
    return scaled.reshape(*shape, -1) * scales, evidence.reshape(shape)


def _newton_step(
    design: Floats, log_odds: Floats, positives: Floats, cases: Floats, offset: Floats
) -> tuple[Floats, Floats]:
    """The next coefficients, and the log posterior's curvature."""
    from scipy.special import expit

    share = expit(log_odds)
    variance = cases * share * (1 - share)
    curvature = (design * variance[..., None]).mT @ design + np.eye(design.shape[-1])
    target = np.vecmat(variance * (log_odds - offset) + positives - cases * share, design)
    return np.linalg.solve(curvature, target[..., None])[..., 0], curvature
