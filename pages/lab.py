"""Imbalance lab: why 0.5 is the wrong cut, on data whose truth is known."""

import streamlit as st

from thresholdlab.core.text import clinical_terms
from thresholdlab.ui.lab import sections
from thresholdlab.ui.lab.controls import (
    lesson_picker,
    main_controls,
    question,
    section,
    visitors_lab,
)
from thresholdlab.ui.lab.sections import handover, picture, row_picker
from thresholdlab.ui.memory import remember
from thresholdlab.ui.paths import STATIC
from thresholdlab.ui.widgets import notice, plainly


@st.fragment
@plainly
def imbalance_lab() -> None:
    with clinical_terms(False):  # The lessons teach precision and recall under those names.
        lesson()


def lesson() -> None:
    lab = visitors_lab()
    scene = lab.scene(keep=remember)
    setup = scene.experiment.setup

    with st.container(gap="xsmall", key="lab-screen"):
        # One container whatever it holds, so that the board below keeps its place.
        with st.container(gap="xsmall"):
            lesson_picker(lab)
            question(lab)
        main_controls(lab)
        with st.container(gap="xsmall"):
            picture(lab, scene)
        if answer := lab.answer(scene):
            notice(answer)

    if scene.has_model:
        row_picker(lab, scene)
        with st.container():
            sections.before_and_after(scene)
        section(lab, "remedies", "Remedies side by side", lambda: sections.remedies(scene))
        section(lab, "repeat", "Repeat 100 times", lambda: sections.repeats(setup))
        section(lab, "imbalance", "Accuracy against imbalance", lambda: sections.imbalance(setup))
        section(lab, "validation", "Cross-validation", lambda: sections.validation(lab, scene))
    handover(lab, scene)


st.html(STATIC / "lab.css")
imbalance_lab()
