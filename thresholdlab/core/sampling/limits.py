"""Critical values, and the confidence limits of a proportion."""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, as_share
from thresholdlab.core.sampling.effective_size import WeightSums, design_effect


def risk_of(confidence: float) -> float:
    """The probability that a claim made with this confidence is false."""
    return 1 - as_share(confidence, "The confidence")


def tail_of(confidence: float) -> float:
    """The probability left on each side of an interval."""
    return risk_of(confidence) / 2


def critical_value(confidence: float, freedom: float = math.inf) -> float:
    """The z of a two-sided interval, 1.96 at 95%, or with degrees of freedom Student's t."""
    if freedom == math.inf:
        return -NormalDist().inv_cdf(tail_of(confidence))
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, tail_of(confidence)))


def proportion_limits(
    part: WeightSums,
    rest: WeightSums,
    confidence: float,
    unseen: tuple[float, float] = (1, 1),
    steps: ArrayLike = (-1, 1),
) -> Floats:
    """Confidence limits of part / (part + rest): by default the lower and the upper.

    They are Clopper and Pearson's (1934), at effective sample sizes. Each allows for one more case
    on the side that it leans to, whose weight in the part and in the rest is `unseen`. A step
    between -1 and 1 gives the limit at that fraction of the critical value. With groups, the sizes
    are divided by the design effect (Korn and Graubard, 1998), and the one case is heavier.
    """
    from scipy.special import betaincinv, ndtr

    steps = np.asarray(steps, dtype=np.float64)
    effect = design_effect(part, rest)
    successes = part.deflated(effect) + WeightSums.of_cases((1 + steps) / 2, unseen[0] * effect)
    failures = rest.deflated(effect) + WeightSums.of_cases((1 - steps) / 2, unseen[1] * effect)
    share = betaincinv(successes.size, failures.size, ndtr(critical_value(confidence) * steps))
    share = share * successes.unit / (share * successes.unit + (1 - share) * failures.unit)
    share[(part.mass == 0) & (steps <= 0)] = 0.0
    share[(rest.mass == 0) & (steps >= 0)] = 1.0
    return share
