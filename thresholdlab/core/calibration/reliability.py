"""Whether scores can be read as probabilities, and the net benefit of acting on them.

Weights, counts and the prevalence in use all apply. Where lower scores mean positive, the
probability of a positive is one less the score. A case with no score has no probability, and so
no part in the calibration.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Numbers, as_numbers, distinct, refuse_rows
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError, require_among
from thresholdlab.core.uncertainty.intervals import Interval
from thresholdlab.core.uncertainty.sizes import proportion_limits
from thresholdlab.core.uncertainty.sums import WeightSums, between

if TYPE_CHECKING:
    import pandas as pd

BINNINGS = ("auto", "uniform", "quantile")
MOST_BINS = 100
_CROWDED = 0.95
_CASES_A_BIN = 10
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Bin:
    """The scores above `start` and up to `end`. The first bin holds its start too."""

    start: float
    end: float
    cases: int
    share: float
    """Of all cases in use."""
    predicted: float
    observed: float
    interval: Interval
    """At 95%, for the observed share of positives."""


@dataclass(frozen=True)
class Calibration:
    """How far predicted probabilities lie from observed rates."""

    brier: float
    log_loss: float
    calibration_error: float
    """The mean distance between predicted and observed, each bin counting by its share."""
    predicted: float
    observed: float
    is_off: bool
    """Whether a bin or the mean is further off than noise explains, allowing for their number."""
    is_off_on_average: bool
    """Whether the mean prediction alone is."""
    certain_and_wrong: int
    """Cases whose true class was given probability 0. Each adds 36 to the sum of log losses."""
    bins: tuple[Bin, ...]

    @property
    def baseline_brier(self) -> float:
        """The Brier score of always predicting the observed rate."""
        return self.observed * (1 - self.observed)

    @property
    def baseline_log_loss(self) -> float:
        """The log loss of always predicting the observed rate."""
        rate = self.observed
        return float(-rate * np.log(rate) - (1 - rate) * np.log1p(-rate))

    @property
    def worst_bin(self) -> Bin:
        """The bin that adds most to the calibration error."""
        return max(self.bins, key=lambda each: each.share * abs(each.observed - each.predicted))

    def table(self) -> pd.DataFrame:
        """A row a bin."""
        import pandas as pd

        rows = (vars(each) | vars(each.interval) for each in self.bins)
        return pd.DataFrame(rows).drop(columns="interval")


def calibration(curve: Curve, *, bins: int = 10, binning: str = "auto") -> Calibration:
    """The reliability table, Brier score, log loss and calibration error.

    Parameters
    ----------
    curve : Curve
        Its scores must be probabilities. Weights and the prevalence in use apply.
    bins : int, default 10
        How many bins, from 1 to 100. Empty ones are left out.
    binning : {"auto", "uniform", "quantile"}, default "auto"
        "uniform" bins have equal widths, and "quantile" bins about equal numbers of cases.
        "auto" is uniform, but splits by quantile a bin that holds 95% of the cases, as happens
        with rare events.

    Returns
    -------
    Calibration
        The measures, and the bins with 95% intervals.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> found = calibration(sweep([1, 0], [0.92, 1.0]))
    >>> len(found.bins), round(found.calibration_error, 2)
    (1, 0.46)
    """
    if reason := not_probabilities(curve):
        raise InputError(reason)
    edges = _edges(curve, bins, binning)
    up, down = (
        _ClassSums.of(curve, positive, edges, scale)
        for positive, scale in zip((True, False), curve.scale, strict=True)
    )
    masses, sums = up.mass + down.mass, up.predicted + down.predicted
    total, filled = masses.sum(), np.flatnonzero(masses)

    def limits(at: slice, confidence: float) -> Interval:
        part, rest = (sum(each.weights[at], WeightSums(0.0, 0.0)) for each in (up, down))
        return Interval(*proportion_limits(part, rest, confidence))

    found = {
        index: Bin(
            start=float(edges[index]),
            end=float(edges[index + 1]),
            cases=int(up.cases[index] + down.cases[index]),
            share=float(masses[index] / total),
            predicted=min(1.0, float(sums[index] / masses[index])),
            observed=float(up.mass[index] / masses[index]),
            interval=limits(slice(index, index + 1), 0.95),
        )
        for index in filled.tolist()
    }
    jointly, predicted = 1 - 0.05 / (len(found) + 1), float(sums.sum() / total)
    is_off_on_average = predicted not in limits(slice(None), jointly)
    is_off_in_a_bin = any(
        each.predicted not in limits(slice(at, at + 1), jointly) for at, each in found.items()
    )
    return Calibration(
        brier=float((up.brier + down.brier) / total),
        log_loss=float((up.log_loss + down.log_loss) / total),
        calibration_error=float(np.abs(up.mass - sums).sum() / total),
        predicted=predicted,
        observed=float(up.mass.sum() / total),
        is_off=is_off_on_average or is_off_in_a_bin,
        is_off_on_average=is_off_on_average,
        certain_and_wrong=up.certain_and_wrong + down.certain_and_wrong,
        bins=tuple(found.values()),
    )


def not_probabilities(curve: Curve) -> str:
    """Why the scores cannot be read as probabilities. Empty if they can."""
    if curve.is_probability:
        return ""
    low, high = curve.score_range
    return (
        f"The scores run from {low:.6g} to {high:.6g}, so they are not probabilities. "
        "Recalibration turns them into probabilities."
    )


def _probabilities(curve: Curve, keys: Floats) -> Floats:
    """Keys as probabilities of a positive. A model's rounding past 0 or 1 is taken as 0 or 1."""
    # Unrounded, one less 0.9 would fall short of 0.1.
    return (np.round(1 + keys, 15) if curve.lower_is_positive else keys).clip(0, 1)


@dataclass(frozen=True, eq=False)
class _ClassSums:
    """One class's sums as in use: by bin, and then over all."""

    cases: Floats
    mass: Floats
    weights: list[WeightSums]
    predicted: Floats
    brier: float
    log_loss: float
    certain_and_wrong: int

    @classmethod
    def of(cls, curve: Curve, positive: bool, edges: Floats, scale: float) -> _ClassSums:
        tally = curve.positives if positive else curve.negatives
        tally = tally.take(slice(tally.unscored, None)) if tally.unscored else tally
        predicted = _probabilities(curve, tally.keys)
        cuts = [0, *predicted.searchsorted(edges[1:-1], side="right"), len(predicted)]
        ones = np.broadcast_to(1, len(predicted))
        cases = ones if tally.cases is None else tally.cases
        weights = scale * (ones if tally.weights is None else tally.weights)
        mass, right = cases * weights, predicted if positive else 1 - predicted

        def by_bin(values: Numbers) -> Floats:
            return np.array([values[start:stop].sum() for start, stop in pairwise(cuts)], float)

        return cls(
            cases=by_bin(cases),
            mass=by_bin(mass),
            weights=[between(tally, *ends).scaled(scale) for ends in pairwise(cuts)],
            predicted=by_bin(mass * predicted),
            brier=(mass * (1 - right) ** 2).sum(),
            log_loss=-(mass * np.log(right.clip(_LEAST_PROBABILITY))).sum(),
            certain_and_wrong=int(cases[right == 0].sum()),
        )


def _edges(curve: Curve, bins: int, binning: str) -> Floats:
    if not isinstance(bins, Integral) or not 1 <= bins <= MOST_BINS:
        raise InputError(f"The number of bins must be from 1 to {MOST_BINS}, but it is {bins}.")
    require_among("The binning", binning, BINNINGS)
    steps = np.arange(bins + 1) / bins
    if binning == "uniform":
        return steps
    keys = curve.ranking.landmarks[::-1]
    flagged = curve.counts(keys)["flagged"]
    up_to = 1 - flagged[1:] / flagged[0]
    inner = _probabilities(curve, keys[up_to.searchsorted(steps[1:-1] - 1e-12)])
    if binning == "auto":
        places = steps[1:-1].searchsorted(_probabilities(curve, keys[:-1]))
        is_crowded = np.bincount(places, np.diff(up_to, prepend=0)).max() >= _CROWDED
        is_large = curve.positives.size + curve.negatives.size >= _CASES_A_BIN * bins
        inner = np.append(inner, steps[1:-1]) if is_crowded and is_large else steps[1:-1]
    return np.concatenate([[0.0], distinct(inner[inner < 1]), [1.0]])


_SMALL_THRESHOLDS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005)
_USUAL_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_LARGE_THRESHOLDS = (0.6, 0.7, 0.8, 0.9)


def net_benefit(
    curve: Curve, thresholds: ArrayLike | None = None, *, harm: float = 0.0
) -> pd.DataFrame:
    """The decision curve: true positives per case, less false ones weighed by the threshold's odds.

    Parameters
    ----------
    curve : Curve
        Its scores must be probabilities. Weights and the prevalence in use apply.
    thresholds : array-like, optional
        The probabilities from which one would act, each below 1. By default 1% to 99%.
    harm : float, default 0
        The cost of scoring one case, in true positives.

    Returns
    -------
    pandas.DataFrame
        A row a threshold, with `threshold`, `tp_share`, `fp_share` and `net_benefit`, and the
        net benefit of the two plain policies, `treat_all` and `treat_none`.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> net_benefit(sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]), [0.2]).iloc[0, -3:].to_dict()
    {'net_benefit': 0.4375, 'treat_all': 0.375, 'treat_none': 0.0}
    """
    import pandas as pd

    if reason := not_probabilities(curve):
        raise InputError(reason)
    steps = np.arange(1, 100) / 100 if thresholds is None else np.atleast_1d(thresholds)
    at = as_numbers(steps, "thresholds").astype(np.float64)
    refuse_rows((at < 0) | (at >= 1), at, "thresholds", "is not from 0 up to but not including 1")
    if not 0 <= harm <= 1:
        raise InputError(f"The harm must be from 0 to 1, but it is {harm}.")
    keys = np.round(at - 1, 15) if curve.lower_is_positive else at
    counts, odds = curve.counts(np.where(at == 0, -np.inf, keys)), at / (1 - at)
    hits, alarms = counts.tp / counts.total, counts.fp / counts.total
    return pd.DataFrame({"threshold": at, "tp_share": hits, "fp_share": alarms}).assign(
        net_benefit=hits - alarms * odds - harm,
        treat_all=(counts.positives - counts.negatives * odds) / counts.total,
        treat_none=0.0,
    )


def round_thresholds(curve: Curve) -> list[float]:
    """Where papers quote net benefit: 1% to 50%, and further where the prevalence calls for it."""
    prevalence = curve.prevalence or curve.sample_prevalence
    small = [each for each in _SMALL_THRESHOLDS if each >= prevalence / 4]
    return [*small, *_USUAL_THRESHOLDS, *(_LARGE_THRESHOLDS if prevalence > 0.25 else ())]


def useful_ranges(table: pd.DataFrame) -> list[Interval]:
    """The runs of thresholds in which the scores beat both plain policies, by their total gain."""
    gain = table["net_benefit"] - table["treat_all"].clip(lower=0)
    wins = gain > 1e-12
    runs = [run for _, run in table["threshold"][wins].groupby((~wins).cumsum())]
    runs.sort(key=lambda run: -gain[run.index].sum())
    return [Interval(run.min(), run.max()) for run in runs]


def break_even(curve: Curve) -> float:
    """The probability from which flagging pays, at the curve's mean costs. NaN if there is none."""
    positives, negatives = (costs.of_flagging for costs in curve.costs)
    return negatives / (negatives - positives) if positives < 0 < negatives else np.nan
