"""Taking the lab's data and scores elsewhere."""

from __future__ import annotations

from typing import Any

import numpy as np
import streamlit as st

from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.io.columns.roles import Roles
from thresholdlab.simulate.gaussians import Sample
from thresholdlab.simulate.models import MODELS, REMEDIES
from thresholdlab.simulate.trial import Trial
from thresholdlab.ui.lab.scene import Scene
from thresholdlab.ui.lab.settings import class_names
from thresholdlab.ui.shell import page_path
from thresholdlab.ui.source import Source
from thresholdlab.ui.visitor import visitor
from thresholdlab.ui.widgets import download_csv


def handover(scene: Scene) -> None:
    trial, remedy = scene.trial, scene.remedy
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Use these scores", type="primary", help="Open the test scores in Explore."):
            visitor().open(_source(scene))
            if scene.has_bar:
                visitor().choice.placed = scene.choice.thresholds(scene.curve)
                visitor().choice.origin = "hand"
            st.switch_page(page_path("explore"))
        download_csv("Data", "lab_data.csv", lambda: data_columns(trial))
        download_csv(
            "Test scores", "lab_scores.csv", lambda: score_columns(trial.scorecard(remedy))
        )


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
    columns = score_columns(scene.trial.scorecard(scene.remedy))
    roles = Roles(
        label="label", score=[*columns][-1], positive=scene.names[-1], rest=not scene.has_bar
    )
    about = f"{MODELS[scene.trial.setup.model]}; remedy: {REMEDIES[scene.remedy].lower()}."
    return Source(columns, "Imbalance lab", roles, about=about)
