"""One model's calibration, as given and recalibrated, for the page and the command alike."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from thresholdlab.core.calibration.fitting import METHODS
from thresholdlab.core.calibration.recalibration import Recalibration, recalibrate
from thresholdlab.core.calibration.reliability import Calibration, calibration
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.uncertainty.bootstrap import Progress
from thresholdlab.decision.compare import with_column
from thresholdlab.io.scores import Scores

if TYPE_CHECKING:
    import pandas as pd

_LEAST_GAIN = 0.01


@dataclass(frozen=True, eq=False)
class CalibrationStudy:
    scores: Scores
    curve: Curve
    """Of those scores, under the plan."""
    bins: int
    binning: str
    fits: dict[str, Recalibration] = field(default_factory=dict)
    """By method, from `fit_each_method`. They are slow, so they are added only where needed."""

    @cached_property
    def given(self) -> Calibration | None:
        """Of the scores as they came, if they are probabilities."""
        return self._judge(self.curve) if self.curve.is_probability else None

    @cached_property
    def recalibrated(self) -> dict[str, Calibration]:
        """Of each fit, out of fold."""
        return {method: self._judge(fit.out_of_fold) for method, fit in self.fits.items()}

    @property
    def best_method(self) -> str:
        """Platt, which keeps the ranking, unless isotonic does better on both scores."""
        platt, isotonic = self.recalibrated["platt"], self.recalibrated["isotonic"]
        wins = isotonic.brier < platt.brier and isotonic.log_loss < platt.log_loss
        return "isotonic" if wins else "platt"

    @property
    def gains(self) -> bool:
        """Whether the best method lowers the Brier score by enough to matter."""
        after = self.recalibrated[self.best_method]
        return self.given is None or after.brier < (1 - _LEAST_GAIN) * self.given.brier

    @property
    def probabilities(self) -> Curve:
        """The curve to act on: the scores as given, or failing that Platt's fit, out of fold."""
        return self.curve if self.curve.is_probability else self.fits["platt"].out_of_fold

    def rows(self, method: str | None = None) -> pd.DataFrame:
        """The rows, each with its probability by the fit to all of them."""
        fit = self.fits[method or self.best_method]
        return with_column(self.scores.rows(slice(None)), "probability", fit(self.scores.score))

    def _judge(self, curve: Curve) -> Calibration:
        return calibration(curve, bins=self.bins, binning=self.binning)


def fit_each_method(
    curve: Curve, seed: int, progress: Progress | None = None
) -> dict[str, Recalibration]:
    fits: dict[str, Recalibration] = {}
    overall = progress and (lambda share: progress((len(fits) + share) / len(METHODS)))
    for method in METHODS:
        fits[method] = recalibrate(curve, method, seed=seed, progress=overall)
    return fits
