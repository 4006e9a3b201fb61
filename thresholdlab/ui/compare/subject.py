"""Which scores the Calibration page studies, and whether the other pages use their fit."""

from __future__ import annotations

from dataclasses import replace

import streamlit as st

from thresholdlab.core.calibration.recalibration import ProbabilityMap
from thresholdlab.core.calibration.reliability import MOST_BINS
from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.decision.calibrate import CalibrationStudy
from thresholdlab.decision.compare import usual_models
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.guess.verify import ask_if_percentages
from thresholdlab.io.scores import Scores
from thresholdlab.report.calibration import METHOD_NAMES
from thresholdlab.ui.compare.controls import ask, menu, setting, settings
from thresholdlab.ui.compare.lineup import directions_settled, read_directed
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import notice, say
from thresholdlab.ui.workspace import Workspace, workspace

_BINNINGS = {"auto": "To suit the data", "uniform": "Equal width", "quantile": "Equal numbers"}


def choose_study(space: Workspace) -> CalibrationStudy | None:
    """Of the scores as they came, or None while a question about them is open."""
    raw, plan = space.scores.raw, space.choice.plan
    name = str(raw.roles.score)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(names := list(dict.fromkeys([*usual_models(raw), *raw.models]))) > 1:
            name = menu("Model", names, name)
        bins = setting(st.number_input, "Bins", 10, min_value=1, max_value=MOST_BINS, width=130)
        binning = setting(
            st.segmented_control,
            "Binning",
            "auto",
            options=list(_BINNINGS),
            required=True,
            format_func=_BINNINGS.get,
            help="To suit the data: equal widths, but a bin that holds nearly every case is split.",
        )
    scores = raw if name == raw.roles.score else _other_model(raw, name)
    if not (directions_settled(raw, {name: scores}) and _scale_settled(scores)):
        return None
    if scores is not raw and scores.left_out:
        say(scores.describe_left_out(), "small")
    curve = remember("subject", (scores, plan), lambda: plan.apply(scores.curve))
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
            settings()[f"percent {scores.roles.score}"] = percent

    try:
        ask_if_percentages(scores)
    except AmbiguousInputError as question:
        ask(question, accept)
        return False
    return True
