"""Whether scores can be read as chances, and what acting on them as chances is worth.

Weights, counts and the prevalence in use all apply. Where lower scores mean positive, the chance
of a positive is one less the score.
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
from thresholdlab.core.curve.effective_size import Evidence, evidence, normal_reach, share_limits
from thresholdlab.core.errors import InputError
from thresholdlab.core.uncertainty.intervals import Interval

if TYPE_CHECKING:
    import pandas as pd

BINNINGS = ("uniform", "quantile")
MOST_BINS = 100
_LEAST_CHANCE = float(np.finfo(np.float64).eps)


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
    brier: float
    log_loss: float
    calibration_error: float
    """The mean distance between predicted and observed, each bin counting by its share."""
    predicted: float
    observed: float
    is_off: bool
    """Whether some bin is further off than chance explains, allowing for their number."""
    certain_and_wrong: int
    """Cases given no chance of their true class. Each adds 36 to the sum of log losses."""
    bins: tuple[Bin, ...]

    def table(self) -> pd.DataFrame:
        import pandas as pd

        rows = (vars(each) | vars(each.interval) for each in self.bins)
        return pd.DataFrame(rows).drop(columns="interval")


def calibration(curve: Curve, *, bins: int = 10, binning: str = "uniform") -> Calibration:
    """The reliability table, Brier score, log loss and calibration error.

    Bins are of equal width, or with `binning="quantile"` of about equal numbers of cases.

    >>> from thresholdlab import sweep
    >>> found = calibration(sweep([1, 0], [0.92, 1.0]))
    >>> len(found.bins), round(found.calibration_error, 2)
    (1, 0.46)
    """
    if reason := not_probabilities(curve):
        raise InputError(reason)
    edges = _edges(curve, bins, binning)
    up, down = (
        _Class.of(curve, positive, edges, scale)
        for positive, scale in zip((True, False), curve.scale, strict=True)
    )
    masses, sums = up.mass + down.mass, up.chances + down.chances
    total, filled = masses.sum(), np.flatnonzero(masses)

    def limits(index: int, confidence: float) -> Interval:
        part, rest = (Evidence(each.mass[index], each.squares[index]) for each in (up, down))
        unseen = part.unit if part.mass else up.unit, rest.unit if rest.mass else down.unit
        ends = share_limits(part, rest, unseen, normal_reach(confidence), np.array([-1.0, 1.0]))
        return Interval(*ends.tolist())

    found = {
        index: Bin(
            start=float(edges[index]),
            end=float(edges[index + 1]),
            cases=int(up.cases[index] + down.cases[index]),
            share=float(masses[index] / total),
            predicted=min(1.0, float(sums[index] / masses[index])),
            observed=float(up.mass[index] / masses[index]),
            interval=limits(index, 0.95),
        )
        for index in filled.tolist()
    }
    jointly = 1 - 0.05 / len(found)
    return Calibration(
        brier=float((up.brier + down.brier) / total),
        log_loss=float((up.log_loss + down.log_loss) / total),
        calibration_error=float(np.abs(up.mass - sums).sum() / total),
        predicted=float(sums.sum() / total),
        observed=float(up.mass.sum() / total),
        is_off=any(each.predicted not in limits(index, jointly) for index, each in found.items()),
        certain_and_wrong=up.certain_and_wrong + down.certain_and_wrong,
        bins=tuple(found.values()),
    )


def not_probabilities(curve: Curve) -> str:
    """Why the scores cannot be read as chances. Empty if they can."""
    if curve.is_probability:
        return ""
    low, high = curve.score_range
    return (
        f"The scores run from {low:.6g} to {high:.6g}, so they are not probabilities. "
        "Recalibration turns them into probabilities."
    )


def chances(curve: Curve, keys: Floats) -> Floats:
    """Keys as chances of a positive. A model's rounding past 0 or 1 is taken as 0 or 1."""
    # Unrounded, one less 0.9 would fall short of 0.1.
    return (np.round(1 + keys, 15) if curve.lower_is_positive else keys).clip(0, 1)


@dataclass(frozen=True, eq=False)
class _Class:
    """One class's sums as in use: by bin, and then over all."""

    cases: Floats
    mass: Floats
    squares: Floats
    chances: Floats
    unit: float
    brier: float
    log_loss: float
    certain_and_wrong: int

    @classmethod
    def of(cls, curve: Curve, positive: bool, edges: Floats, scale: float) -> _Class:
        tally = curve.positives if positive else curve.negatives
        chance = chances(curve, tally.keys)
        cuts = [0, *chance.searchsorted(edges[1:-1], side="right"), len(chance)]
        ones = np.broadcast_to(1, len(chance))
        cases = ones if tally.cases is None else tally.cases
        weights = scale * (ones if tally.weights is None else tally.weights)
        mass, right = cases * weights, chance if positive else 1 - chance

        def by_bin(values: Numbers) -> Floats:
            return np.array([values[start:stop].sum() for start, stop in pairwise(cuts)], float)

        return cls(
            cases=by_bin(cases),
            mass=by_bin(mass),
            squares=by_bin(mass * weights),
            chances=by_bin(mass * chance),
            unit=scale * evidence(tally).unit,
            brier=(mass * (1 - right) ** 2).sum(),
            log_loss=-(mass * np.log(right.clip(_LEAST_CHANCE))).sum(),
            certain_and_wrong=int(cases[right == 0].sum()),
        )


def _edges(curve: Curve, bins: int, binning: str) -> Floats:
    if not isinstance(bins, Integral) or not 1 <= bins <= MOST_BINS:
        raise InputError(f"The number of bins must be from 1 to {MOST_BINS}, but it is {bins}.")
    if binning not in BINNINGS:
        raise InputError(f"The binning is 'uniform' or 'quantile', not {binning!r}.")
    steps = np.arange(bins + 1) / bins
    if binning == "uniform":
        return steps
    keys = curve.ranking.landmarks[::-1]
    up_to = 1 - curve.counts(keys[1:])["flagged"]
    inner = distinct(chances(curve, keys[up_to.searchsorted(steps[1:-1] - 1e-12)]))
    return np.concatenate([[0.0], inner[inner < 1], [1.0]])


def net_benefit(
    curve: Curve, thresholds: ArrayLike | None = None, *, harm: float = 0.0
) -> pd.DataFrame:
    """The decision curve: true positives per case, less false ones weighed by the threshold's odds.

    `harm` is the cost of scoring one case, in true positives. Default thresholds are 1% to 99%.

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
    return pd.DataFrame(
        {
            "threshold": at,
            "tp_share": hits,
            "fp_share": alarms,
            "net_benefit": hits - alarms * odds - harm,
            "treat_all": (counts.positives - counts.negatives * odds) / counts.total,
            "treat_none": 0.0,
        }
    )


def break_even(curve: Curve) -> float:
    """The chance from which flagging pays, at the curve's mean costs. NaN if there is none."""
    stakes = []
    for costs in curve.costs:
        flagged, passed = costs.total(np.array([0, len(costs.tally.keys)])) / costs.tally.total
        stakes.append(float(flagged - passed))
    miss, alarm = -stakes[0], stakes[1]
    return alarm / (alarm + miss) if miss > 0 and alarm > 0 else np.nan
