"""The middle of the lab's page: the board, or with more classes the plane and its matrix."""

from __future__ import annotations

import plotly.graph_objects as go
import streamlit as st

from thresholdlab.board.lab.scene import Scene
from thresholdlab.board.lab.state import Lab
from thresholdlab.board.lab.view import plane_of, view_of
from thresholdlab.core.numbers import number
from thresholdlab.core.text import joined
from thresholdlab.ui.lab.controls import control
from thresholdlab.ui.lab.handover import score_columns
from thresholdlab.ui.mount import board
from thresholdlab.ui.widgets import bound, chart, say, table


def picture(lab: Lab, scene: Scene) -> None:
    if scene.has_bar:
        bars = scene.choice.thresholds(scene.curve)
        board(scene.curve, scene.choice, bars, view_of(lab.lesson, scene), key="lab")
    else:
        _many_classes(scene, plane_of(scene).figure)


def row_picker(lab: Lab, scene: Scene) -> None:
    def listed(counts: tuple[int, ...]) -> str:
        return joined(f"{count:,} {name}" for count, name in zip(counts, scene.names, strict=True))

    setup = scene.trial.setup
    with st.container(horizontal=True, vertical_alignment="center"):
        control(
            lab, "rows", widget=st.segmented_control, required=True, label_visibility="collapsed"
        )
        say(f"Trained on {listed(setup.train_counts)} rows; tested on {listed(setup.test_counts)}.")


def _many_classes(scene: Scene, figure: go.Figure) -> None:
    card, names = scene.card, scene.names
    say(
        f"Gets {number(card.accuracy, 'percent')} of the rows right, and "
        f"{number(card.recall[-1], 'percent')} of class {names[-1]}.",
        "lead",
    )
    left, right = st.columns([3, 2])
    with left:
        figure.update_xaxes(constrain="domain").update_yaxes(constrain="domain", scaleanchor="x")
        chart(figure, key="lab-plane", table=lambda: score_columns(card, scene.rows))
    with right:
        st.subheader("Confusion matrix", anchor=False)
        table(
            ["True class", *(f"Says {name}" for name in names), "Recall"],
            (
                [name, *map(number, counts.tolist()), number(recall, "percent")]
                for name, counts, recall in zip(names, card.matrix, card.recall, strict=True)
            ),
        )
        say(
            "With more than two classes there is no single threshold: each row gets its most "
            "probable class. Try each remedy and watch the rare classes' recall.",
            "small",
        )
        choice = scene.choice
        bound(
            st.select_slider,
            "β, for macro F-beta below",
            choice.beta,
            lambda beta: choice.aim_at(choice.goal, beta=beta),
            key="lab-beta",
            options=sorted({0.25, 0.5, 1.0, 2.0, 4.0, choice.beta}),
            format_func="{:g}".format,
        )
