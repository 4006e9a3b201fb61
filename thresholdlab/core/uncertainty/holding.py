"""How likely a constraint that some rows met is to hold on new ones."""

from __future__ import annotations

import math

import numpy as np

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.sampling.effective_size import unseen_weights
from thresholdlab.core.sampling.rates import cell_sums, metric_design_effect
from thresholdlab.core.selection.goals import Constraint

_DRAWS = 4000


def probability_of_holding(curve: Curve, threshold: float, wanted: Constraint) -> float:
    """The probability that the true value at a threshold meets the bound. NaN for a cost.

    It is Rubin's (1981) Bayesian bootstrap of the four cells, with one more case in the cell where
    it does most harm. For recall at a positive's score, that is the order statistic's exact law.
    """
    if wanted.metric.key == "cost":
        return math.nan
    rng, key = np.random.default_rng(0), curve.oriented(threshold)
    tallies = curve.positives, curve.negatives
    effect = metric_design_effect(curve, key, wanted.metric.key)
    cells = [cell.deflated(effect) for cell in cell_sums(curve, key).values()]
    seen = np.array([rng.gamma(cell.size, cell.unit, _DRAWS) for cell in cells])
    unseen = effect * np.diag(
        [*unseen_weights(*tallies, key), *unseen_weights(*tallies[::-1], key)]
    )
    tp, fn, fp, tn = seen[:, None] + unseen[..., None] * rng.exponential(size=_DRAWS)

    volume = curve.at(None).total
    prevalence = curve.prevalence or (tp + fn) / (tp + fn + fp + tn)
    # A class of one or two groups counts as so little that a draw may hold none of it.
    with np.errstate(all="ignore"):
        up, down = volume * prevalence / (tp + fn), volume * (1 - prevalence) / (fp + tn)
        possible = Counts(tp * up, fp * down, fn * up, tn * down, prior=curve.prior)
    # A ratio such as LR+ is undefined, not missed, in draws that have an empty cell.
    is_missed = wanted.shortfall(wanted.metric(possible)) > 0
    return float(1 - is_missed.mean(axis=1).max())
