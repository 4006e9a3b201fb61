"""From raw scores to probabilities, as plain numbers that a record can hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats

_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True)
class ProbabilityMap:
    """A fitted recalibration. Call it on raw scores; a missing score stays NaN.

    Every number is in the scores' own units, so the map falls where lower means positive.
    A higher probability always means more positive.

    Examples
    --------
    >>> ProbabilityMap("isotonic", scores=(300, 700), probabilities=(0.2, 0.6))([0, 500]).tolist()
    [0.2, 0.4]
    """

    method: Literal["platt", "isotonic"]
    lower_is_positive: bool = False
    """The direction of the raw scores."""
    slope: float = 0.0
    intercept: float = 0.0
    """Platt: the probability is `1 / (1 + exp(-(slope * x + intercept)))`."""
    floors: tuple[float, float] | None = None
    """Platt: x is the score or, with these, `log_odds(score, floors)`."""
    scores: tuple[float, ...] = ()
    probabilities: tuple[float, ...] = ()
    """Isotonic: points by rising score, joined by straight lines and level beyond the ends."""

    def __call__(self, scores: ArrayLike) -> Floats:
        """The probability of a positive for each raw score."""
        x: Floats = np.array(scores, dtype=np.float64, ndmin=1)
        if self.method == "isotonic":
            return np.where(np.isnan(x), np.nan, np.interp(x, self.scores, self.probabilities))
        x = x.clip(-_LARGEST, _LARGEST)  # A level map times an infinite score would be NaN.
        if self.floors:
            x = log_odds(x, self.floors)
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-(self.slope * x + self.intercept)))

    @property
    def formula(self) -> str:
        """The map in words, or as an expression in `score`."""
        if self.method == "isotonic":
            return f"probability = a straight line between each two of {len(self.scores):,} points"
        sign = "-" if self.intercept < 0 else "+"
        line = f"{self.slope:.8g} * x {sign} {abs(self.intercept):.8g}"
        x = "score"
        if self.floors:
            x = "ln(max(score, {:.8g}) / max(1 - score, {:.8g}))".format(*self.floors)
        return f"probability = 1 / (1 + exp(-({line}))), where x = {x}"


def log_odds(scores: Floats, floors: tuple[float, float]) -> Floats:
    """`ln(max(score, floors[0])) - ln(max(1 - score, floors[1]))`, which is finite at 0 and 1."""
    return np.log(np.maximum(scores, floors[0])) - np.log(np.maximum(1 - scores, floors[1]))
