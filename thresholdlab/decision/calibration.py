"""One model's calibration, its recalibrations and its net benefit, for page and command."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from thresholdlab.core.calibration.recalibration import METHODS, Recalibration, recalibrate
from thresholdlab.core.calibration.reliability import Calibration, calibration, net_benefit
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.bootstrap import Progress
from thresholdlab.decision.compare import with_column
from thresholdlab.io.scores import Scores

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

AS_GIVEN = "given"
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

    def gains_in(self, loss: str) -> bool:
        """Whether the best method lowers "brier" or "log_loss" by enough to matter.

        For a rare event the Brier score hardly moves, however far off the scores are.
        """
        given, after = self.given, self.recalibrated[self.best_method]
        if given is None:
            return True
        is_mended = loss == "log_loss" and given.is_off and not after.is_off
        return getattr(after, loss) < (1 if is_mended else 1 - _LEAST_GAIN) * getattr(given, loss)

    def net_benefits(
        self, thresholds: ArrayLike | None, harm: float, method: str | None = None
    ) -> dict[str, pd.DataFrame]:
        """Of the scores `AS_GIVEN`, if they are probabilities, and of a fit, out of fold."""
        curves = {AS_GIVEN: self.curve} if self.curve.is_probability else {}
        if self.fits:
            method = method or self.best_method
            curves[method] = self.fits[method].out_of_fold
        return {name: net_benefit(curve, thresholds, harm=harm) for name, curve in curves.items()}

    def rows(self, method: str | None = None) -> pd.DataFrame:
        """Every row, labelled or not, with its probability by the fit to the tuning rows."""
        table, fit = self.scores.table, self.fits[method or self.best_method].probability_map
        probabilities = fit(self.scores.decoding.read(table, []))
        return with_column(table.rows(slice(None)), "probability", probabilities)

    def formula(self, method: str) -> str:
        """That fit, for scores as the file has them."""
        return self.fits[method].probability_map.formula_for(percent=self.scores.decoding.percent)

    def mapping(self, method: str) -> pd.DataFrame:
        """The same as a table."""
        table = self.fits[method].table()
        return (
            table.assign(score=(100 * table["score"]).round(12))
            if self.scores.decoding.percent
            else table
        )

    def _judge(self, curve: Curve) -> Calibration:
        return calibration(curve, bins=self.bins, binning=self.binning)


def judged_curve(scores: Scores, plan: Plan) -> Curve:
    """Of the scores as they came, whatever the plan then makes of them."""
    return replace(plan, expected_cost=False).apply(scores.raw.curve)


def fit_each_method(
    curve: Curve, seed: int, progress: Progress | None = None
) -> dict[str, Recalibration]:
    fits: dict[str, Recalibration] = {}
    overall = progress and (lambda share: progress((len(fits) + share) / len(METHODS)))
    for method in METHODS:
        fits[method] = recalibrate(curve, method, seed=seed, progress=overall)
    return fits
