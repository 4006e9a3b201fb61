"""A handful of cases, few enough to follow one by one."""

from __future__ import annotations

import numpy as np

from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.simulate.gaussians import Gaussians


def ten_cases(separation: float, seed: int) -> Scorecard:
    """Five cases of each class, with evenly spaced scores: a ROC curve needs only their order.

    >>> sorted(ten_cases(2.0, seed=0).proba[:, 1].tolist())[:3]
    [0.05, 0.15, 0.25]
    """
    rows = Gaussians(separation=separation).draw((5, 5), (seed, 1))
    ranks = rows.points[:, 0].argsort().argsort()
    scores = (2 * ranks + 1) / 20
    return Scorecard(rows.labels, np.column_stack([1 - scores, scores]))
