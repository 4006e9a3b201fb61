"""Decision curve analysis: what acting on probabilities is worth (Vickers and Elkin, 2006)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import as_numbers, refuse_rows
from thresholdlab.core.calibration.reliability import not_probabilities
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.uncertainty.intervals import Interval

if TYPE_CHECKING:
    import pandas as pd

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
    """The runs of thresholds in which the scores beat both plain policies, the longest first."""
    wins = table["net_benefit"] > table["treat_all"].clip(lower=0) + 1e-12
    runs = [run for _, run in table["threshold"][wins].groupby((~wins).cumsum())]
    return [Interval(run.min(), run.max()) for run in sorted(runs, key=len, reverse=True)]


def break_even(curve: Curve) -> float:
    """The probability from which flagging pays, at the curve's mean costs. NaN if there is none."""
    positives, negatives = (
        # The mean cost of flagging a case, less that of passing it.
        np.average(np.broadcast_to(c.flagged - c.passed, len(c.tally.keys)), weights=c.tally.mass)
        for c in curve.costs
    )
    return float(negatives / (negatives - positives)) if positives < 0 < negatives else np.nan
