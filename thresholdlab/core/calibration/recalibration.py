"""Turning scores into probabilities, judged on cases left out of the fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Ints, as_numbers, as_seed
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import Ranking, Tally, group_folds
from thresholdlab.core.errors import InputError, Option, require_among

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
    rng = np.random.default_rng(as_seed(seed))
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
        return self.formula_for(percent=False)

    def formula_for(self, *, percent: bool) -> str:
        """With `percent`, for scores as a file has them, from 0 to 100."""
        if self.method == "isotonic":
            return f"probability = a straight line between each two of {len(self.scores):,} points"
        sign = "-" if self.intercept < 0 else "+"
        line = f"{self.slope:.8g} * x {sign} {abs(self.intercept):.8g}"
        x = "score / 100" if percent else "score"
        if self.floors:
            x = "ln(max({0}, {1:.8g}) / max(1 - {0}, {2:.8g}))".format(x, *self.floors)
        return f"probability = 1 / (1 + exp(-({line}))), where x = {x}"


def log_odds(scores: Floats, floors: tuple[float, float]) -> Floats:
    """`ln(max(score, floors[0])) - ln(max(1 - score, floors[1]))`, which is finite at 0 and 1."""
    return np.log(np.maximum(scores, floors[0])) - np.log(np.maximum(1 - scores, floors[1]))


METHODS = ("platt", "isotonic")
FEWEST_CASES = 10
_POOLS = 4096
# In log likelihood. Short of this, noise would decide between the score and its log-odds.
_CLEARLY_BETTER = 2.0


def fit_probability_map(curve: Curve, method: str = "platt") -> ProbabilityMap:
    """The map fitted to all of a curve's cases, at its weights and the prevalence in use."""
    check_can_fit(curve, method)
    return fit_tallies(
        curve, method, in_fixed_order(curve.positives), in_fixed_order(curve.negatives)
    )


def check_can_fit(curve: Curve, method: str) -> None:
    require_among("The method", method, METHODS)
    if (fewest := curve.ranking.fewest_subjects) < FEWEST_CASES:
        what = "cases of" if curve.n_groups is None else "subjects in"
        raise InputError(
            f"Recalibration needs {FEWEST_CASES} {what} each class, and one has only {fewest}."
        )


def fit_tallies(curve: Curve, method: str, positives: Tally, negatives: Tally) -> ProbabilityMap:
    """The map fitted to some of a curve's cases."""
    tallies = positives, negatives
    if any(tally.unscored for tally in tallies):
        drop = Option("missing_scores", "drop")
        raise InputError("Cases with no score have no probability. Leave them out with ", drop, ".")
    scaled = list(zip(tallies, curve.scale, strict=True))
    # The lighter class's cases weigh 1 on average, so the weights' unit does not matter.
    unit = min(scale * tally.total / tally.size for tally, scale in scaled)
    up, down = (_Sample.of(tally, scale / unit) for tally, scale in scaled)
    if method == "isotonic":
        return _isotonic(curve, up, down)
    return _platt(curve, up.pooled(), down.pooled())


def in_fixed_order(tally: Tally) -> Tally:
    """Tied entries in an order that owes nothing to the order of the rows."""
    extras = [column for column in (tally.cases, tally.weights) if column is not None]
    return tally.take(np.lexsort([*extras, tally.keys])) if extras else tally


@dataclass(frozen=True, eq=False)
class _Sample:
    """One class's keys, in order, with the mass of each."""

    keys: Floats
    mass: Floats

    @classmethod
    def of(cls, tally: Tally, scale: float) -> _Sample:
        mass = np.full(len(tally.keys), scale) if tally.mass is None else scale * tally.mass
        return cls(tally.keys, mass)

    def pooled(self) -> _Sample:
        """Many keys as the means of narrow runs, which moves a probability by about 1e-6.

        The runs are short in rank and in score, and shrink to single keys at both ends.
        """
        keys, size = self.keys, len(self.keys)
        if size <= 4 * _POOLS:
            return self
        steps = np.linspace(0, 1, _POOLS, endpoint=False)
        near_ends = np.geomspace(1, size - 1, _POOLS // 2).astype(int)
        with np.errstate(invalid="ignore"):
            by_score = keys[:-1].searchsorted(keys[0] * (1 - steps) + keys[-1] * steps)
        by_rank = (steps * size).astype(int)
        starts = np.unique(np.concatenate([by_rank, by_score, near_ends, size - near_ends]))
        mass = np.add.reduceat(self.mass, starts)
        return _Sample(np.add.reduceat(self.mass * keys, starts) / mass, mass)


@dataclass(frozen=True)
class _Line:
    """Log-odds as a line in x, and the log loss of that fit."""

    slope: float
    intercept: float
    loss: float


def _platt(curve: Curve, up: _Sample, down: _Sample) -> ProbabilityMap:
    scores = curve.oriented(np.concatenate([up.keys, down.keys]))
    mass = np.concatenate([up.mass, down.mass])
    # Platt's targets fall just short of 1 and 0, so separable classes still get a finite slope.
    smoothed = [1 - 1 / (up.mass.sum() + 2), 1 / (down.mass.sum() + 2)]
    targets = np.repeat(smoothed, [len(up.keys), len(down.keys)])
    line, floors = _logistic(curve.oriented(scores), targets, mass), None
    if curve.is_probability:
        low, high = (float(room[room > 0].min(initial=0.02)) for room in (scores, 1 - scores))
        ends = max(low / 2, 1e-300), high / 2
        other = _logistic(curve.oriented(log_odds(scores, ends)), targets, mass)
        if other.loss < line.loss - _CLEARLY_BETTER:
            line, floors = other, ends
    slope = curve.oriented(line.slope)
    return ProbabilityMap("platt", curve.lower_is_positive, slope, line.intercept, floors)


def _logistic(x: Floats, targets: Floats, mass: Floats) -> _Line:
    """The rising logistic curve that fits best, by Newton's method (Lin, Lin and Weng, 2007)."""
    reach = float(np.abs(x).max()) or 1.0
    centre = float(np.average(x / reach, weights=mass))
    width = float(np.sqrt(np.average((x / reach - centre) ** 2, weights=mass)))
    design = np.stack([(x / reach - centre) / (width or 1), np.ones(len(x))])

    def loss(line: Floats) -> float:
        z = line @ design
        return float(mass @ (np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))) - targets * z))

    line = np.array([0.0, np.log(mass @ targets / (mass @ (1 - targets)))])
    least = loss(line)
    # The direction is the user's to reverse, so where scores run the wrong way the fit is level.
    if width < 1e-15 or (mass * targets) @ design[0] <= 0:
        return _Line(0.0, float(line[1]), least)
    for _ in range(100):
        fitted = (1 + np.tanh(line @ design / 2)) / 2
        gradient = design @ (mass * (fitted - targets))
        hessian = (design * (mass * fitted * (1 - fitted))) @ design.T
        step = np.linalg.lstsq(hessian, gradient, rcond=None)[0]
        if gradient @ step <= 1e-12 * least:
            line = line - step
            break
        while (tried := loss(line - step)) > least:
            step /= 2
        line, least = line - step, tried
    slope = float(line[0]) / width
    return _Line(slope / reach, float(line[1]) - slope * centre, least)


def _isotonic(curve: Curve, up: _Sample, down: _Sample) -> ProbabilityMap:
    from scipy.optimize import isotonic_regression

    keys, ranks = np.unique(np.concatenate([up.keys, down.keys]), return_inverse=True)
    totals = np.bincount(ranks, np.concatenate([up.mass, down.mass]))
    shares = np.bincount(ranks[: len(up.keys)], up.mass, len(keys)) / totals
    fit = isotonic_regression(shares, weights=totals)
    corners = np.unique([fit.blocks[:-1], fit.blocks[1:] - 1])
    if curve.lower_is_positive:
        corners = corners[::-1]
    return ProbabilityMap(
        "isotonic",
        curve.lower_is_positive,
        scores=tuple(curve.oriented(keys[corners]).tolist()),
        probabilities=tuple(fit.x[corners].clip(0, 1).tolist()),
    )
