"""Scores that are hard to bin, and the checks of a binned curve against its rows."""

import numpy as np
from scipy.special import expit

import thresholdlab as tl

SHAPES = {
    "probabilities": lambda z, rng: expit(z - 2),
    "float32": lambda z, rng: expit(z - 2).astype(np.float32),
    "piled at 0 and 1": lambda z, rng: expit(14 * z),
    "raw units": lambda z, rng: 400 * z,
    "whole numbers": lambda z, rng: (1e6 * z).astype(np.int64),
    "a needle and outliers": lambda z, rng: np.where(abs(z) > 4, z * 1e30, 0.5 + 1e-10 * z),
    "tight clusters": lambda z, rng: rng.integers(1, 600, len(z)) + 1e-9 * z,
    "a spike": lambda z, rng: np.where(rng.random(len(z)) < 0.4, 0.30001, expit(z)),
    "few values": lambda z, rng: expit(z).round(4),
}


def draw(shape, size=450_000, prevalence=0.3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(size) < prevalence
    return y, SHAPES[shape](rng.normal(size=size) + 1.5 * y, rng)


def counts_on_rows(y, score, thresholds, *, lower=False, weight=None):
    """(tp, fp) at each threshold, compared in the type that the two arrays have."""
    side, weight = -1 if lower else 1, np.ones(len(y)) if weight is None else weight
    order = np.argsort(side * score)
    cuts = (side * score)[order].searchsorted(side * np.asarray(thresholds))
    totals = (np.append((weight * c)[order][::-1].cumsum()[::-1], 0) for c in (y, ~y))
    return np.array([total[cuts] for total in totals])


def assert_exact(curve, y, score, *, weight=None):
    """Every threshold in the table gives its counts on the rows, and the AUC is within bounds."""
    lower = curve.lower_is_positive
    table = curve.table(())
    kinds = {np.float64, np.float32 if score.dtype == np.float32 else np.float64}
    for kind in kinds:
        thresholds = table.threshold.to_numpy().astype(kind)
        found = counts_on_rows(y, score.astype(kind), thresholds, lower=lower, weight=weight)
        tolerance = 0 if weight is None else 1e-9
        np.testing.assert_allclose(table[["tp", "fp"]].T, found, rtol=tolerance)
    exact = tl.sweep(y, score, pos_label=True, lower_is_positive=lower, sample_weight=weight)
    assert abs(curve.auc - exact.auc) <= curve.auc_error + 1e-12 < 1e-4
    assert len(table) <= (100_001 if curve.bins is None else 60_000)
    return exact
