"""The tabs of the Calibration page."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from thresholdlab.charts.calibration import decision_curve, reliability
from thresholdlab.core.calibration.benefit import break_even, net_benefit
from thresholdlab.core.calibration.reliability import MOST_BINS, Calibration
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.decision.calibrate import CalibrationStudy, fit_each_method
from thresholdlab.report import calibration as words
from thresholdlab.ui.compare.controls import conclude, menu, show_details
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import chart, download_csv, results_table, say

_BINNINGS = {"uniform": "Equal width", "quantile": "Equal numbers"}
_REACHES = (0.001, 0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 1.0)


def choose_study(visitor: Visitor) -> CalibrationStudy:
    scores, curve, plan = visitor.scores, visitor.curve, visitor.choice.plan
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(scores.models) > 1:
            scores = scores.for_model(menu("Model", scores.models, scores.roles.score))
        bins = st.number_input(
            "Bins", 1, MOST_BINS, 10, key="bins", persist_state="session", width=130
        )
        binning = st.segmented_control(
            "Binning",
            _BINNINGS,
            default="uniform",
            required=True,
            key="binning",
            format_func=_BINNINGS.__getitem__,
            persist_state="session",
            help="Equal numbers of cases suit scores that are piled up, as for a rare class.",
        )
    if scores is not visitor.scores:
        curve = remember("subject", (scores, plan), lambda: plan.apply(scores.curve))
        if scores.left_out:
            say(scores.describe_left_out(), "small")
    subject = scores, curve, bins, binning
    return remember("study", subject, lambda: CalibrationStudy(*subject))


def reliability_tab(study: CalibrationStudy) -> None:
    section = words.reliability_section(study)
    found: Calibration = section.data
    conclude(section.sentences)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        figure = reliability({str(study.scores.roles.score): found})
        chart(figure, key="reliability", table=found.table)
    with right:
        results_table(section.tables[0])
        say(
            "Each dot is a bin of scores, larger with more cases, and its bar is a 95% interval. "
            "Below the diagonal the scores are too high, and above it too low.",
            "small",
        )
        say(
            "The Brier score is the mean squared error. Log loss punishes confident mistakes "
            "harder. Calibration error is the dots' mean distance from the diagonal.",
            "small",
        )
    show_details("Bin by bin", section)


def recalibration_tab(visitor: Visitor, subject: CalibrationStudy) -> None:
    if (study := _fitted(visitor, subject)) is None:
        return
    section, names = words.recalibration_section(study), words.METHOD_NAMES
    conclude(section.sentences)
    left, right = st.columns([3, 2], gap="medium")
    with right:
        results_table(section.tables[0])
        hint = "Platt fits an S-curve. Isotonic fits any rising curve, and needs more data."
        method = menu("Method", list(names), study.best_method, format_func=names.get, help=hint)
        _hand_over(visitor, study, method)
    with left:
        before = {words.AS_GIVEN: study.given} if study.given else {}
        after = study.recalibrated[method]
        figure = reliability(before | {f"{names[method]}, out of fold": after})
        chart(figure, key="recalibrated-reliability", table=after.table)


def _hand_over(visitor: Visitor, study: CalibrationStudy, method: str) -> None:
    fit, rows = study.fits[method], partial(study.rows, method)
    with st.container(horizontal=True):
        download_csv("Recalibrated scores", "recalibrated.csv", rows, type="primary")
        download_csv("Score-to-probability table", "mapping.csv", fit.table)
    about = f"Both come from the fit to all rows: {fit.formula}."
    threshold = visitor.choice.point(visitor.curve).threshold
    if study.scores is visitor.scores and np.isfinite(threshold):
        cut, probability = threshold_text(threshold), number(fit(threshold).item(), "percent")
        about += f" Your threshold of {cut} is a probability of {probability}."
    say(about, "small")


def decision_tab(visitor: Visitor, subject: CalibrationStudy) -> None:
    is_given = subject.curve.is_probability
    if (study := subject if is_given else _fitted(visitor, subject)) is None:
        return
    curve = study.probabilities
    name = f"{study.scores.roles.score}{'' if is_given else ' after Platt, out of fold'}"
    verdict, drawing = st.container(), st.container()
    whole = curve.at(None)
    usual = next(top for top in _REACHES if top >= min(1, 20 * whole.positives / whole.total))
    with st.container(horizontal=True):
        top = menu("Thresholds up to", _REACHES, usual, 160, format_func=lambda p: f"{100 * p:g}%")
        harm = st.number_input(
            "Harm of the test",
            min_value=0.0,
            max_value=1.0,
            format="%g",
            key="harm",
            width=160,
            persist_state="session",
            help="The cost of scoring a case, in true positives: 0.02 if 50 tests are worth one.",
        )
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


def _fitted(visitor: Visitor, study: CalibrationStudy) -> CalibrationStudy | None:
    work = partial(fit_each_method, study.curve, visitor.choice.plan.seed)
    if (fits := in_background("recalibration", work.args, work, label="Recalibrating")) is None:
        return None
    return remember("fitted study", (study, fits), lambda: replace(study, fits=fits))
