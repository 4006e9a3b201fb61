"""The Calibration page: which scores it studies, its tabs, and the use of their fit."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from thresholdlab.charts.calibration import decision_curve, reliability
from thresholdlab.core.calibration.recalibration import ProbabilityMap
from thresholdlab.core.calibration.reliability import MOST_BINS, Calibration, break_even
from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.decision.calibration import (
    AS_GIVEN,
    CalibrationStudy,
    fit_each_method,
    judged_curve,
)
from thresholdlab.decision.compare import usual_models
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.guess.verify import ask_if_percentages
from thresholdlab.io.scores import Scores
from thresholdlab.report import calibration as words
from thresholdlab.report.calibration import METHOD_NAMES
from thresholdlab.report.text import stacked_tables
from thresholdlab.ui.compare import (
    conclude,
    directions_settled,
    kept_widget,
    menu,
    read_directed,
    settings,
    show_details,
)
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.widgets import ask, chart, download_csv, notice, results_table, say
from thresholdlab.ui.workspace import Workspace, workspace

_BINNINGS = {"auto": "To suit the data", "uniform": "Equal width", "quantile": "Equal numbers"}


def choose_study(space: Workspace) -> CalibrationStudy | None:
    """Of the scores as they came, or None while a question about them is open."""
    raw, plan = space.scores.raw, space.plan
    name = str(raw.roles.score)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(names := list(dict.fromkeys([*usual_models(raw), *raw.models]))) > 1:
            name = menu("Model", names, name)
        bins = kept_widget(st.number_input, "Bins", 10, min_value=1, max_value=MOST_BINS, width=130)
        binning = kept_widget(
            st.segmented_control,
            "Binning",
            "auto",
            options=_BINNINGS,
            help="To suit the data: equal widths, but a bin that holds nearly every case is split.",
        )
    scores = raw if name == raw.roles.score else _other_model(raw, name)
    if not (directions_settled(raw, {name: scores}) and _scale_settled(scores)):
        return None
    if scores is not raw and scores.left_out:
        say(scores.describe_left_out(), "small")
    curve = remember("subject", (scores, plan), lambda: judged_curve(scores, plan))
    subject = scores, curve, bins, binning
    return remember("study", subject, lambda: CalibrationStudy(*subject))


def use_probabilities(scores: Scores, fit: ProbabilityMap) -> None:
    """Make these the scores in use, under that fit."""
    space = workspace()
    roles = {} if scores is space.scores.raw else vars(scores.roles)
    space.open(space.source.setting(**roles, recalibration=fit))


def show_recalibration_in_use(space: Workspace) -> None:
    if isinstance(fit := space.scores.recalibration, ProbabilityMap):
        with st.container(horizontal=True, vertical_alignment="center"):
            notice(
                f"The other pages use the {METHOD_NAMES[fit.method]} probabilities of "
                f"{space.scores.roles.score}, and what you export works on its raw scores."
            )
            st.button("Go back to the raw scores", on_click=lambda: workspace().recalibrate(None))


def _other_model(raw: Scores, name: str) -> Scores:
    model = read_directed(raw, [name], "subject model")[name]
    if (percent := settings().get(f"percent {name}")) is None:
        return model
    roles = replace(model.roles, percent=percent)
    return remember("subject scale", (model, roles), lambda: DataSet(model.table, roles).scores)


def _scale_settled(scores: Scores) -> bool:
    def accept(percent: bool) -> None:
        space = workspace()
        if scores is space.scores.raw:
            space.open(space.source.setting(percent=percent))
        else:
            space.set(f"percent {scores.roles.score}", percent)

    try:
        ask_if_percentages(scores)
    except AmbiguousInputError as question:
        ask(question, accept, key="percent")
        return False
    return True


_REACHES = (0.001, 0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 1.0)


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


def recalibration_tab(space: Workspace, subject: CalibrationStudy) -> None:
    if (study := _fitted(space, subject)) is None:
        return
    section = words.recalibration_section(study)
    conclude(section.sentences)
    left, right = st.columns([3, 2], gap="medium")
    with right:
        results_table(section.tables[0])
        method = _method(study)
        _hand_over(space, study, method)
    with left:
        before = {words.line_name(AS_GIVEN): study.given} if study.given else {}
        after = study.recalibrated[method]
        figure = reliability(before | {words.line_name(method): after})
        chart(figure, key="recalibrated-reliability", table=after.table)


def _method(study: CalibrationStudy) -> str:
    names = words.METHOD_NAMES
    hint = "Platt fits an S-curve. Isotonic fits any rising curve, and needs more data."
    return menu("Method", list(names), study.best_method, 160, format_func=names.get, help=hint)


def _hand_over(space: Workspace, study: CalibrationStudy, method: str) -> None:
    fit, rows = study.fits[method], partial(study.rows, method)
    with st.container(horizontal=True):
        st.button(
            "Use these probabilities",
            type="primary",
            on_click=use_probabilities,
            args=(study.scores, fit.probability_map),
            disabled=bool(space.focus) or space.scores.recalibration == fit.probability_map,
            help="Explore, Decide and Export then work on probabilities. You can take it back.",
        )
        download_csv("Recalibrated scores", "recalibrated.csv", rows)
        download_csv("Score-to-probability table", "mapping.csv", partial(study.mapping, method))
    if space.focus:
        say("To use them on the other pages, choose this “Label” under “Columns”.", "small")
    about = f"These come from the fit to {study.scores.part_name or 'all rows'}: "
    about += f"{study.formula(method)}."
    if study.scores is space.scores and not space.plan.expected_cost:
        threshold = space.bars.flag
        if np.isfinite(threshold):
            cut, probability = threshold_text(threshold), number(fit(threshold).item(), "percent")
            about += f" Your threshold of {cut} is a probability of {probability}."
    say(about, "small")


def decision_tab(space: Workspace, subject: CalibrationStudy) -> None:
    try:
        study = _fitted(space, subject)
    except InputError:  # There are too few cases to recalibrate.
        if subject.given is None:
            raise
        study = subject
    if study is None:
        return
    verdict, drawing = st.container(), st.container()
    whole = study.curve.at(None)
    usual = next(top for top in _REACHES if top >= min(1, 20 * whole.positives / whole.total))
    with st.container(horizontal=True):
        top = menu("Thresholds up to", _REACHES, usual, 160, format_func=lambda p: f"{100 * p:g}%")
        harm = kept_widget(
            st.number_input,
            "Harm of the test",
            0.0,
            min_value=0.0,
            max_value=1.0,
            format="%g",
            width=160,
            help="The cost of scoring a case, in true positives: 0.02 if 50 tests are worth one.",
        )
        method = _method(study) if study.fits else None
    drawn = study.net_benefits(np.round(top * np.arange(1, 100) / 100, 12), harm, method)
    section = words.benefit_section(study, drawn, harm)
    sentences = [
        *section.sentences,
        "Net benefit is the positives caught per case, less the false alarms weighed by the "
        "threshold's odds: acting from 20% means that four false alarms cancel one catch.",
    ]
    fair = break_even(study.curve) if space.plan.has_costs else np.nan
    if not np.isnan(fair):
        sentences.append(f"At your mean costs, acting pays from {number(fair, 'percent')}.")
    with verdict:
        conclude(sentences)
    left, right = drawing.columns([3, 2], gap="medium")
    with left:
        lines = {words.line_name(kind): table for kind, table in drawn.items()}
        chart(
            decision_curve(lines, fair, verb=words.policy_verb(study)),
            key="decision-curve",
            table=partial(stacked_tables, lines, "scores"),
        )
    with right:
        results_table(section.tables[0])


def _fitted(space: Workspace, study: CalibrationStudy) -> CalibrationStudy | None:
    work = partial(fit_each_method, study.curve, space.plan.seed)
    if (fits := in_background("recalibration", work.args, work, label="Recalibrating")) is None:
        return None
    return remember("fitted study", (study, fits), lambda: replace(study, fits=fits))
