"""Calibration as sentences and tables of plain text. The first sentence of a list is the result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.arrays import run_starts
from thresholdlab.core.calibration.recalibration import FOLDS
from thresholdlab.core.calibration.reliability import Calibration
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.wording import noun
from thresholdlab.core.numbers import number, span
from thresholdlab.report.summary import TextTable

if TYPE_CHECKING:
    import pandas as pd

AS_GIVEN = "As given"
METHOD_NAMES = {"platt": "Platt", "isotonic": "Isotonic"}


def calibration_sentences(found: Calibration, curve: Curve) -> list[str]:
    error = number(found.calibration_error, "percent").replace("%", " points")
    if found.is_off:
        worst = max(found.bins, key=lambda each: each.share * abs(each.observed - each.predicted))
        sentences = [
            f"The scores miss the observed rate by {error} on average, which is more than noise.",
            f"Of the cases given about {_percent(worst.predicted)}, {_percent(worst.observed)} "
            f"are {noun(curve.positive)}.",
        ]
    else:
        sentences = [
            f"The scores miss the observed rate by {error} on average, which could be noise."
        ]
    sentences.append(
        f"In all, they predict {_percent(found.predicted)} {noun(curve.positive)}, and "
        f"{_percent(found.observed)} are{' at the prevalence in use' if curve.prevalence else ''}."
    )
    if curve.lower_is_positive:
        sentences.append("As lower means positive, the chance is taken as one less the score.")
    if found.certain_and_wrong:
        sentences.append(
            f"Cases given no chance of their true class: {found.certain_and_wrong:,}. Each counts "
            "as a log loss of 36, not as infinite."
        )
    return sentences


def measures_table(found: Calibration) -> TextTable:
    """Each measure beside what a constant score would get."""
    rate = found.observed
    entropy = -rate * np.log(rate) - (1 - rate) * np.log1p(-rate)
    return [
        ["Lower is better", "These scores", f"Always saying {_percent(rate)}"],
        ["Brier score", _loss(found.brier), _loss(rate * (1 - rate))],
        ["Log loss", _loss(found.log_loss), _loss(entropy)],
        ["Calibration error", _percent(found.calibration_error), "0%"],
    ]


def bins_table(found: Calibration) -> TextTable:
    return [["Scores", "Cases", "Predicted", "Observed", "95% interval"]] + [
        [
            f"{each.start:.4g} to {each.end:.4g}",
            number(each.cases),
            _percent(each.predicted),
            _percent(each.observed),
            span(each.interval.low, each.interval.high, "percent"),
        ]
        for each in found.bins
    ]


def best_method(judged: Mapping[str, Calibration]) -> str:
    """Platt, which keeps the ranking, unless isotonic does better on both scores."""
    platt, isotonic = judged["platt"], judged["isotonic"]
    wins = isotonic.brier < platt.brier and isotonic.log_loss < platt.log_loss
    return "isotonic" if wins else "platt"


def recalibration_sentences(
    given: Calibration | None, judged: Mapping[str, Calibration]
) -> list[str]:
    method = best_method(judged)
    name, after = METHOD_NAMES[method], judged[method]
    if given is None:
        lead = f"{name} recalibration gives chances with a Brier score of {_loss(after.brier)}."
    elif after.brier < 0.99 * given.brier:
        lead = (
            f"{name} recalibration lowers the Brier score from {_loss(given.brier)} to "
            f"{_loss(after.brier)}; the calibration error goes from "
            f"{_percent(given.calibration_error)} to {_percent(after.calibration_error)}."
        )
    else:
        lead = (
            f"Recalibration gains little or nothing: the Brier score is {_loss(given.brier)} as "
            f"given, and {_loss(after.brier)} with the {name} fit."
        )
    how = f"Judged out of fold: each of {FOLDS} folds gets its chances from a fit to the others."
    return [lead, how]


def recalibration_table(given: Calibration | None, judged: Mapping[str, Calibration]) -> TextTable:
    rows = ({AS_GIVEN: given} if given else {}) | {METHOD_NAMES[m]: judged[m] for m in judged}
    return [["Lower is better", "Brier score", "Log loss", "Calibration error"]] + [
        [name, _loss(each.brier), _loss(each.log_loss), _percent(each.calibration_error)]
        for name, each in rows.items()
    ]


def benefit_sentence(table: pd.DataFrame) -> str:
    """The widest range of thresholds in which the scores beat both plain policies."""
    rival = table[["treat_all", "treat_none"]].to_numpy().max(axis=1)
    wins = table["net_benefit"].to_numpy() > rival + 1e-12
    if not wins.any():
        return "At no threshold shown do the scores beat both treating all and treating none."
    starts = run_starts(wins)
    lengths = np.diff([*starts, len(wins)]) * wins[starts]
    first, thresholds = starts[lengths.argmax()], table["threshold"].to_numpy()
    low, high = (f"{100 * thresholds[at]:.3g}%" for at in (first, first + lengths.max() - 1))
    where = f"at {low}" if low == high else f"at thresholds from {low} to {high}"
    others = ", and at some others" if np.count_nonzero(lengths) > 1 else ""
    return f"Acting on the scores beats both treating all and treating none {where}{others}."


def _percent(value: float) -> str:
    return number(round(value, 7), "percent")


def _loss(value: float) -> str:
    return f"{value:z#.3g}"
