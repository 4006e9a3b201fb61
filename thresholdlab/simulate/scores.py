"""Imbalanced Gaussian scores, for trying the tool without data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from thresholdlab.core.arrays import as_share
from thresholdlab.core.errors import InputError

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
