"""Taking the lab's data and scores elsewhere."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import streamlit as st

from thresholdlab.board.choice import Choice
from thresholdlab.board.lab.handout import lesson_page
from thresholdlab.board.lab.scene import Scene
from thresholdlab.board.lab.settings import class_names
from thresholdlab.board.lab.state import Lab
from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.io.columns.roles import Roles
from thresholdlab.simulate.gaussians import Sample
from thresholdlab.simulate.models import MODELS, REMEDIES
from thresholdlab.simulate.trial import Trial
from thresholdlab.ui.paths import page_path
from thresholdlab.ui.widgets import download, download_csv, say
from thresholdlab.ui.workspace import Source, workspace


def handover(lab: Lab, scene: Scene) -> None:
    trial, remedy, card = scene.trial, scene.remedy, scene.card
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Use these scores", type="primary", help="Open the rows on show in Explore."):
            workspace().open(_source(scene), _choice(scene))
            st.switch_page(page_path("explore"))
        if scene.has_model:
            download_csv("Data", "lab_data.csv", lambda: data_columns(trial))
            download_csv(
                "Test scores", "lab_scores.csv", lambda: score_columns(trial.scorecard(remedy))
            )
        else:
            download_csv("Scores", "lab_scores.csv", lambda: score_columns(card))
        download(
            "Save as a page",
            f"lesson-{lab.lesson_key}.html",
            lambda: lesson_page(lab),
            "text/html",
            disabled=not scene.has_bar,
            help="One file to hand out, which drags with no server. It needs two classes.",
        )
    if not scene.has_bar:
        say(_why_counts_differ(scene), "small")


def data_columns(trial: Trial) -> dict[str, Any]:
    train, test = trial.train, trial.test
    points, labels = np.vstack([train.points, test.points]), np.append(train.labels, test.labels)
    return {
        "split": np.repeat(["train", "test"], [len(train.labels), len(test.labels)]),
        "feature_1": points[:, 0],
        "feature_2": points[:, 1],
        "label": np.array(class_names(trial.setup.classes))[labels],
    }


def score_columns(card: Scorecard, rows: Sample | None = None) -> dict[str, Any]:
    """The labels and the probabilities, and the features of `rows` if they are given."""
    names = class_names(card.proba.shape[1])
    columns = {"label": np.array(names)[card.labels]}
    if rows:
        columns |= {"feature_1": rows.points[:, 0], "feature_2": rows.points[:, 1]}
    if len(names) == 2:
        return columns | {"score": card.proba[:, 1]}
    return columns | {f"p_{name}": card.proba[:, k] for k, name in enumerate(names)}


def _source(scene: Scene) -> Source:
    columns = score_columns(scene.card)
    roles = Roles(
        label="label", score=[*columns][-1], positive=scene.names[-1], rest=not scene.has_bar
    )
    return Source(columns, "Imbalance lab", roles, about=_about(scene))


def _choice(scene: Scene) -> Choice:
    """The lab's goal, costs and threshold. A bar that follows the goal goes on doing so."""
    choice = scene.choice
    origin: Literal["plan", "hand"] = "plan" if choice.origin == "plan" else "hand"
    return Choice(scene.plan, choice.thresholds(scene.curve), beta=choice.beta, origin=origin)


def _about(scene: Scene) -> str:
    if not scene.has_model:
        return "The ten cases of the first lesson."
    model, remedy = MODELS[scene.trial.setup.model], REMEDIES[scene.remedy].lower()
    about = f"{model}, on its {scene.rows_name} rows; remedy: {remedy}."
    return about if scene.has_bar else f"{about} {_why_counts_differ(scene)}"


def _why_counts_differ(scene: Scene) -> str:
    return (
        f"Explore cuts class {scene.names[-1]}'s probability against the rest, whereas the lab "
        "gives each row its most probable class, so their counts can differ."
    )
