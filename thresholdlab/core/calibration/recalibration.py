"""Turning scores into probabilities, judged on cases left out of the fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Ints, as_numbers
from thresholdlab.core.calibration.fitting import (
    check_can_fit,
    fit_tallies,
    in_fixed_order,
)
from thresholdlab.core.calibration.probability_map import ProbabilityMap
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import Ranking, Tally, group_folds

if TYPE_CHECKING:
    import pandas as pd

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Recalibration:
    """A fit from scores to probabilities. Call it on scores to convert them."""

    probability_map: ProbabilityMap
    """The fit to all rows."""
    out_of_fold: Curve
    """Each case's probability from a fit that did not see it: the curve to judge the method by."""
    _curve: Curve = field(repr=False)

    @property
    def method(self) -> str:
        """Either "platt" or "isotonic"."""
        return self.probability_map.method

    @property
    def formula(self) -> str:
        """The fit to all rows, in words or as an expression in `score`."""
        return self.probability_map.formula

    def __call__(self, scores: ArrayLike) -> Floats:
        """The probability of a positive for each score, by the fit to all rows."""
        return self.probability_map(as_numbers(np.atleast_1d(scores), "scores"))

    def table(self) -> pd.DataFrame:
        """Scores with their probabilities, to interpolate between. For isotonic that is exact."""
        import pandas as pd

        landmarks = self._curve.oriented(self._curve.ranking.landmarks[1:])
        scores = np.sort(self.probability_map.scores or landmarks)
        return pd.DataFrame({"score": scores, "probability": self.probability_map(scores)})


def recalibrate(
    curve: Curve,
    method: str = "platt",
    *,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Recalibration:
    """Fit probabilities to a curve's scores, at its weights and the prevalence in use.

    Parameters
    ----------
    curve : Curve
        Scores on any scale, with at least 10 cases of each class.
    method : {"platt", "isotonic"}, default "platt"
        Platt's is a logistic curve in the score, as scikit-learn's "sigmoid" is, or in a
        probability's log-odds if that fits clearly better. Isotonic is any rising curve, and
        needs more data.
    seed : int, default 0
        For the five folds that the fit is judged on. They keep the curve's groups whole.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Recalibration
        Call it on scores. Judge it by its `out_of_fold` curve.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> curve = sweep([1, 0, 1, 0], [700, 700, 300, 300], count=[30, 10, 10, 30])
    >>> recalibrate(curve, "isotonic")([300, 700]).tolist()
    [0.25, 0.75]
    """
    check_can_fit(curve, method)
    tallies = in_fixed_order(curve.positives), in_fixed_order(curve.negatives)
    rng = np.random.default_rng(seed)
    judged: tuple[list[Tally], list[Tally]] = [], []
    if curve.n_groups is None:
        classes = [_folds(tally, rng) for tally in tallies]
    else:
        classes = list(map(_dealt, tallies, group_folds(*tallies, FOLDS, rng)))
    for done, folds in enumerate(zip(*classes, strict=True), 1):
        fit = fit_tallies(curve, method, *(fold.seen for fold in folds))
        for fold, found in zip(folds, judged, strict=True):
            found.append(replace(fold.unseen, keys=fit(curve.oriented(fold.unseen.keys))))
        if progress:
            progress(done / (FOLDS + 1))
    kept = ("positive", "negative", "prevalence", "volume", "prior")
    out_of_fold = Curve(Ranking(*map(_merged, judged)), **{k: getattr(curve, k) for k in kept})
    return Recalibration(fit_tallies(curve, method, *tallies), out_of_fold, curve)


@dataclass(frozen=True, eq=False)
class _Fold:
    """One class's cases, split into those that a fit sees and those that judge it."""

    seen: Tally
    unseen: Tally


def _folds(tally: Tally, rng: np.random.Generator) -> Iterator[_Fold]:
    if tally.cases is None:
        yield from _dealt(tally, rng.permutation(len(tally.keys)) % FOLDS)
        return
    for held in rng.multinomial(tally.cases, [1 / FOLDS] * FOLDS).T:
        sides = tally.cases - held, held
        yield _Fold(*(replace(tally, cases=n).take(np.flatnonzero(n)) for n in sides))


def _dealt(tally: Tally, folds: Ints) -> Iterator[_Fold]:
    for fold in range(FOLDS):
        held = folds == fold
        yield _Fold(*(tally.take(np.flatnonzero(side)) for side in (~held, held)))


def _merged(tallies: Sequence[Tally]) -> Tally:
    merged = Tally.joined(tallies)
    if merged.is_plain and merged.groups is None:
        return Tally(np.sort(merged.keys))
    return merged.take(np.argsort(merged.keys, kind="stable"))
