"""The middle of the lab's page: the board, or with more classes the plane and its matrix."""

from __future__ import annotations

import plotly.graph_objects as go
import streamlit as st

from thresholdlab.board.choice import F_BETA
from thresholdlab.board.content import PRIOR_ADJUSTED
from thresholdlab.board.panels import Plane
from thresholdlab.board.view import View
from thresholdlab.charts import lab as charts
from thresholdlab.core.numbers import number
from thresholdlab.core.text import joined
from thresholdlab.simulate.terrain import shown_rows, terrain
from thresholdlab.ui.lab.controls import control
from thresholdlab.ui.lab.handover import score_columns
from thresholdlab.ui.lab.scene import Scene
from thresholdlab.ui.lab.state import Lab
from thresholdlab.ui.memory import remember
from thresholdlab.ui.mount import board
from thresholdlab.ui.widgets import bound, chart, say, table

_TILES = ("accuracy", PRIOR_ADJUSTED, "precision", "recall", F_BETA)


def picture(lab: Lab, scene: Scene) -> None:
    plane = remember("lab plane", scene.card, lambda: _plane(scene))
    if scene.has_bar:
        # Chosen by the setup and not by the draw, so that the axis holds still between draws.
        scale = "logit" if scene.trial.setup.prior_under(scene.remedy) < 0.03 else "linear"
        view = View(plane=plane, panels=(lab.lesson.panel, "roc"), tiles=_tiles(scene), scale=scale)
        board(scene.curve, scene.choice, scene.choice.thresholds(scene.curve), view, key="lab")
    else:
        _many_classes(scene, plane.figure)


def row_picker(lab: Lab, scene: Scene) -> None:
    def listed(counts: tuple[int, ...]) -> str:
        return joined(f"{count:,} {name}" for count, name in zip(counts, scene.names, strict=True))

    setup = scene.trial.setup
    with st.container(horizontal=True, vertical_alignment="center"):
        control(
            lab, "rows", widget=st.segmented_control, required=True, label_visibility="collapsed"
        )
        say(f"Trained on {listed(setup.train_counts)} rows; tested on {listed(setup.test_counts)}.")


def _tiles(scene: Scene) -> tuple[str, ...]:
    extra = "balanced_accuracy" if scene.miss_cost == 1 else "cost"
    return tuple(dict.fromkeys([_TILES[0], extra, *_TILES, scene.choice.goal]))


def _plane(scene: Scene) -> Plane:
    land, rows, shown = terrain(scene.trial, scene.remedy), scene.rows, shown_rows(scene.rows)
    some = f"{len(shown):,} of " if len(shown) < len(rows.labels) else ""
    title = f"{some}{len(rows.labels):,} {scene.rows_name} rows"
    title += ", with the errors ringed" if scene.has_bar else ""
    figure = charts.plane(land, rows.take(shown), scene.names, title)
    scores, is_positive = scene.card.proba[:, -1], rows.labels == len(scene.names) - 1
    return Plane(figure, land.axis, land.proba[..., -1], rows.points, scores, is_positive, shown)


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
            st.select_slider, "β, for macro F-beta below", choice.beta,
            lambda beta: choice.aim_at(choice.goal, beta=beta), key="lab-beta",
            options=sorted({0.25, 0.5, 1.0, 2.0, 4.0, choice.beta}), format_func="{:g}".format,
        )  # fmt: skip
