"""The tabs of the Calibration page."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

from thresholdlab.charts.calibration import decision_curve, reliability
from thresholdlab.core.calibration.recalibration import METHODS, Recalibration, recalibrate
from thresholdlab.core.calibration.reliability import (
    MOST_BINS,
    Calibration,
    break_even,
    calibration,
    net_benefit,
)
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.uncertainty.bootstrap import Progress
from thresholdlab.decision.compare import with_column
from thresholdlab.io.scores import Scores
from thresholdlab.report import calibration as words
from thresholdlab.ui.compare.lineup import conclude, menu
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import chart, details, download_csv, results_table, say

_BINNINGS = {"uniform": "Equal width", "quantile": "Equal numbers"}
_REACHES = (0.001, 0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 1.0)


@dataclass(frozen=True, eq=False)
class Subject:
    """The model whose calibration is in question, and the bins to judge it in."""

    scores: Scores
    curve: Curve
    bins: dict[str, Any]

    def judge(self, name: str, curve: Curve) -> Calibration:
        key = curve, self.bins
        return remember(f"calibration {name}", key, lambda: calibration(curve, **self.bins))


def choose_subject(visitor: Visitor) -> Subject:
    scores, curve, plan = visitor.scores, visitor.curve, visitor.choice.plan
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(scores.models) > 1:
            scores = scores.for_model(menu("Model", scores.models, scores.roles.score))
        bins = st.number_input(
            "Bins", 1, MOST_BINS, 10, key="bins", persist_state="session", width=130
        )
        binning = st.segmented_control(
            "Binning", _BINNINGS, default="uniform", required=True, key="binning",
            format_func=_BINNINGS.__getitem__, persist_state="session",
            help="Equal numbers of cases suit scores that are piled up, as for a rare class.",
        )  # fmt: skip
    if scores is not visitor.scores:
        curve = remember("subject", (scores, plan), lambda: plan.apply(scores.curve))
        if scores.left_out:
            say(scores.describe_left_out(), "small")
    return Subject(scores, curve, {"bins": bins, "binning": binning})


def reliability_tab(subject: Subject) -> None:
    found = subject.judge("given", subject.curve)
    conclude(words.calibration_sentences(found, subject.curve))
    left, right = st.columns([3, 2], gap="medium")
    with left:
        figure = reliability({str(subject.scores.roles.score): found})
        chart(figure, key="reliability", table=found.table)
    with right:
        results_table(words.measures_table(found))
        say(
            "Each dot is a bin of scores, larger with more cases, and its bar is a 95% interval. "
            "Below the diagonal the scores are too high, and above it too low.",
            "small",
        )
        say(
            "The Brier score is the mean squared error of the chances. Log loss punishes confident "
            "mistakes harder. Calibration error is the dots' mean distance from the diagonal.",
            "small",
        )
    if (panel := details("Bin by bin")).open:
        with panel:
            results_table(words.bins_table(found))


def recalibration_tab(visitor: Visitor, subject: Subject) -> None:
    scores, curve = subject.scores, subject.curve
    if (fits := _fits(visitor, curve)) is None:
        return
    given = subject.judge("given", curve) if curve.is_probability else None
    judged = {method: subject.judge(method, fit.out_of_fold) for method, fit in fits.items()}
    conclude(words.recalibration_sentences(given, judged))
    left, right = st.columns([3, 2], gap="medium")
    with right:
        results_table(words.recalibration_table(given, judged))
        method = menu(
            "Method", METHODS, words.best_method(judged),
            format_func=words.METHOD_NAMES.__getitem__,
            help="Platt fits an S-curve. Isotonic fits any rising curve, and needs more data.",
        )  # fmt: skip
        _hand_over(visitor, scores, fits[method])
    with left:
        before = {words.AS_GIVEN: given} if given else {}
        figure = reliability(
            before | {f"{words.METHOD_NAMES[method]}, out of fold": judged[method]}
        )
        chart(figure, key="recalibrated-reliability", table=judged[method].table)


def _hand_over(visitor: Visitor, scores: Scores, fit: Recalibration) -> None:
    with st.container(horizontal=True):
        download_csv(
            "Recalibrated scores",
            "recalibrated.csv",
            lambda: with_column(scores.rows(slice(None)), "chance", fit(scores.score)),
            type="primary",
        )
        download_csv("Score-to-chance table", "mapping.csv", fit.table)
    about = f"Both come from the fit to all rows: {fit.formula}."
    threshold = visitor.choice.point(visitor.curve).threshold
    if scores is visitor.scores and np.isfinite(threshold):
        chance = number(fit(threshold).item(), "percent")
        about += f" Your threshold of {threshold_text(threshold)} is a chance of {chance}."
    say(about, "small")


def decision_tab(visitor: Visitor, subject: Subject) -> None:
    curve, name = subject.curve, str(subject.scores.roles.score)
    if not curve.is_probability:
        if (fits := _fits(visitor, curve)) is None:
            return
        curve, name = fits["platt"].out_of_fold, f"{name} after Platt, out of fold"
    verdict, drawing = st.container(), st.container()
    whole = curve.at(None)
    usual = next(top for top in _REACHES if top >= min(1, 20 * whole.positives / whole.total))
    with st.container(horizontal=True):
        top = menu(
            "Thresholds up to", _REACHES, usual,
            format_func=lambda share: f"{100 * share:g}%", width=160,
        )  # fmt: skip
        harm = st.number_input(
            "Harm of the test", 0.0, 1.0, 0.0, 0.01, "%g", key="harm", width=160,
            persist_state="session",
            help="The cost of scoring a case, in true positives: 0.02 if 50 tests are worth one.",
        )  # fmt: skip
    table = net_benefit(curve, np.round(top * np.arange(1, 100) / 100, 12), harm=harm)
    sentences = [
        words.benefit_sentence(table),
        "Net benefit is the positives caught per case, less the false alarms weighed by the "
        "threshold's odds: acting from 20% means that four false alarms cancel one catch.",
    ]
    fair = break_even(subject.curve) if visitor.choice.plan.has_costs else np.nan
    if not np.isnan(fair):
        sentences.append(f"At your mean costs, acting pays from {number(fair, 'percent')}.")
    with verdict:
        conclude(sentences)
    with drawing:
        chart(decision_curve({name: table}, fair), key="decision-curve", table=lambda: table)


def _fits(visitor: Visitor, curve: Curve) -> dict[str, Recalibration] | None:
    seed = visitor.choice.plan.seed

    def work(progress: Progress) -> dict[str, Recalibration]:
        fits: dict[str, Recalibration] = {}
        for method in METHODS:
            fits[method] = recalibrate(
                curve, method, seed=seed,
                progress=lambda share: progress((len(fits) + share) / len(METHODS)),
            )  # fmt: skip
        return fits

    return in_background("recalibration", (curve, seed), work, label="Recalibrating")
