"""Turning scores into probabilities with scikit-learn, judged on cases left out of the fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Ints, as_numbers
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import Ranking, Tally
from thresholdlab.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

METHODS = ("platt", "isotonic")
FOLDS = 5
FEWEST_CASES = 10
# Too weak a penalty to matter, unless the classes do not overlap and the slope would be infinite.
_INVERSE_PENALTY = 1000.0

Calibrator = Callable[[Floats], Floats]
"""From keys to probabilities."""


@dataclass(frozen=True, eq=False)
class Recalibration:
    """A fit from scores to probabilities. Call it on scores to convert them."""

    method: str
    formula: str
    """The fit to all rows, in words or as an expression in `score`."""
    out_of_fold: Curve
    """Each case's probability from a fit that did not see it: the curve to judge the method by."""
    _curve: Curve = field(repr=False)
    _calibrator: Calibrator = field(repr=False)

    def __call__(self, scores: ArrayLike) -> Floats:
        """The probability of a positive for each score, by the fit to all rows."""
        values = as_numbers(np.atleast_1d(scores), "scores").astype(np.float64)
        return self._calibrator(self._curve.oriented(values))

    def table(self) -> pd.DataFrame:
        """Scores with their probabilities, to interpolate between. For isotonic that is exact."""
        import pandas as pd

        keys = getattr(self._calibrator, "keys", self._curve.ranking.landmarks[:0:-1])
        columns = {"score": self._curve.oriented(keys), "probability": self._calibrator(keys)}
        return pd.DataFrame(columns).sort_values("score", ignore_index=True)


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
        Platt's is a logistic curve in the score or, if that fits better, in a probability's
        log-odds. Isotonic is any rising curve, and needs more data.
    seed : int, default 0
        For the five folds that the fit is judged on.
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
    if method not in METHODS:
        raise InputError(f"The method is 'platt' or 'isotonic', not {method!r}.")
    tallies = [_in_fixed_order(tally) for tally in (curve.positives, curve.negatives)]
    if (fewest := min(tally.size for tally in tallies)) < FEWEST_CASES:
        raise InputError(
            f"Recalibration needs {FEWEST_CASES} cases of each class, and one has only {fewest}."
        )
    fit = _Platt.fit if method == "platt" else _Isotonic.fit
    rng = np.random.default_rng(seed)
    judged: tuple[list[Tally], list[Tally]] = [], []
    for fold, cases in enumerate(zip(*(_fold_cases(tally, rng) for tally in tallies), strict=True)):
        seen = [_with_cases(t, _cases(t) - held) for t, held in zip(tallies, cases, strict=True)]
        calibrator = fit(curve, *_training(curve, seen))
        for tally, held, found in zip(tallies, cases, judged, strict=True):
            if held.any():
                unseen = _with_cases(tally, held)
                found.append(replace(unseen, keys=calibrator(unseen.keys)))
        if progress:
            progress((fold + 1) / (FOLDS + 1))
    kept = ("positive", "negative", "prevalence", "volume", "prior")
    out_of_fold = Curve(Ranking(*map(_merged, judged)), **{k: getattr(curve, k) for k in kept})
    calibrator = fit(curve, *_training(curve, tallies))
    return Recalibration(method, calibrator.formula, out_of_fold, curve, calibrator)


@dataclass(frozen=True, eq=False)
class _Platt:
    curve: Curve
    slope: float = 1.0
    intercept: float = 0.0
    floors: tuple[float, float] | None = None
    """For probabilities: what stands in for a score of 0, and for one less a score of 1."""

    @classmethod
    def fit(cls, curve: Curve, keys: Floats, y: Ints, mass: Floats) -> _Platt:
        forms = [cls(curve)]
        if curve.is_probability:
            scores = curve.oriented(keys)
            low, high = (float(room[room > 0].min(initial=0.02)) for room in (scores, 1 - scores))
            forms.append(cls(curve, floors=(max(low / 2, 1e-300), high / 2)))
        # Log-odds usually fit better, but a few confident mistakes can overturn their slope.
        fits = [form._fitted(keys, y, mass) for form in forms]
        return min(fits, key=lambda fit: float((mass * (fit(keys) - y) ** 2).sum()))

    def _fitted(self, keys: Floats, y: Ints, mass: Floats) -> _Platt:
        from sklearn.linear_model import LogisticRegression

        x = self._log_odds(keys)
        reach = float(np.abs(x).max()) or 1.0
        centre = float(np.average(x / reach, weights=mass))
        width = float(np.sqrt(np.average((x / reach - centre) ** 2, weights=mass)))
        width = width if width > 1e-15 else 1.0
        model = LogisticRegression(C=_INVERSE_PENALTY, tol=1e-10, max_iter=1000)
        model.fit(((x / reach - centre) / width)[:, None], y, sample_weight=mass)
        slope = model.coef_.item() / width
        if slope < 0:  # The direction is the user's to reverse, so the best rising curve is flat.
            return replace(self, slope=0.0, intercept=float(np.log(mass @ y / (mass @ (1 - y)))))
        intercept = model.intercept_.item() - slope * centre
        return replace(self, slope=slope / reach, intercept=intercept)

    def __call__(self, keys: Floats) -> Floats:
        from scipy.special import expit

        return expit(self._log_odds(keys))

    def _log_odds(self, keys: Floats) -> Floats:
        if self.floors:
            scores, (low, high) = self.curve.oriented(keys), self.floors
            keys = self.curve.oriented(np.log(scores.clip(low)) - np.log((1 - scores).clip(high)))
        return self.slope * keys + self.intercept

    @property
    def formula(self) -> str:
        slope = -self.slope if self.curve.lower_is_positive else self.slope
        line = f"{slope:.8g} * x {'-' if self.intercept < 0 else '+'} {abs(self.intercept):.8g}"
        x = "score"
        if self.floors:
            x = "ln(max(score, {:.8g}) / max(1 - score, {:.8g}))".format(*self.floors)
        return f"probability = 1 / (1 + exp(-({line}))), where x = {x}"


@dataclass(frozen=True, eq=False)
class _Isotonic:
    keys: Floats
    values: Floats

    @classmethod
    def fit(cls, curve: Curve, keys: Floats, y: Ints, mass: Floats) -> _Isotonic:
        from sklearn.isotonic import IsotonicRegression

        # Fitted by rank, because scikit-learn merges scores that are within 1e-15 of each other.
        levels, ranks = np.unique(keys, return_inverse=True)
        totals = np.bincount(ranks, mass)
        shares, x = np.bincount(ranks, mass * y) / totals, np.arange(len(levels), dtype=float)
        model: Any = IsotonicRegression(y_min=0, y_max=1).fit(x, shares, sample_weight=totals)
        return cls(levels[model.X_thresholds_.astype(int)], model.y_thresholds_)

    def __call__(self, keys: Floats) -> Floats:
        return np.interp(keys, self.keys, self.values)

    @property
    def formula(self) -> str:
        return f"probability = a straight line between each two of {len(self.keys):,} points"


def _training(curve: Curve, tallies: Sequence[Tally]) -> tuple[Floats, Ints, Floats]:
    """Keys, labels and masses as in use, the lighter class's cases weighing 1 on average."""
    masses = [
        scale * (np.ones(len(tally.keys)) if tally.mass is None else tally.mass)
        for tally, scale in zip(tallies, curve.scale, strict=True)
    ]
    unit = min(mass.sum() / tally.size for mass, tally in zip(masses, tallies, strict=True))
    y = np.repeat([1, 0], [len(mass) for mass in masses])
    return np.concatenate([tally.keys for tally in tallies]), y, np.concatenate(masses) / unit


def _fold_cases(tally: Tally, rng: np.random.Generator) -> Iterator[Ints]:
    """For each fold, how many of each entry's cases it holds."""
    if tally.cases is not None:
        return iter(rng.multinomial(tally.cases, [1 / FOLDS] * FOLDS).T)
    folds = rng.permutation(len(tally.keys)) % FOLDS
    return ((folds == fold).astype(np.int64) for fold in range(FOLDS))


def _cases(tally: Tally) -> Ints:
    return np.ones(len(tally.keys), np.int64) if tally.cases is None else tally.cases


def _with_cases(tally: Tally, cases: Ints) -> Tally:
    return _entries(replace(tally, cases=cases), np.flatnonzero(cases))


def _in_fixed_order(tally: Tally) -> Tally:
    """Tied entries in an order that owes nothing to the order of the rows."""
    extras = [column for column in (tally.cases, tally.weights) if column is not None]
    return _entries(tally, np.lexsort([*extras, tally.keys])) if extras else tally


def _merged(tallies: Sequence[Tally]) -> Tally:
    columns: Any = (
        None if parts[0] is None else np.concatenate(parts)
        for parts in zip(*((each.keys, each.cases, each.weights) for each in tallies), strict=True)
    )
    merged = Tally(*columns)
    return _entries(merged, np.argsort(merged.keys, kind="stable"))


def _entries(tally: Tally, entries: Ints) -> Tally:
    cases, weights = (None if c is None else c[entries] for c in (tally.cases, tally.weights))
    return Tally(tally.keys[entries], cases, weights)  # type: ignore[arg-type]
