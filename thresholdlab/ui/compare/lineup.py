"""Which models are compared, which way each runs, and where more come from."""

from __future__ import annotations

from functools import partial

import streamlit as st

from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.core.evaluation.models import MOST_MODELS
from thresholdlab.decision.compare import (
    Lineup,
    ask_directions,
    read_direction,
    read_models,
    usual_models,
)
from thresholdlab.io.formats.arrays import is_number
from thresholdlab.io.join import added_models, label_conflicts
from thresholdlab.io.scores import Scores
from thresholdlab.ui.compare.controls import ask, setting, settings
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import bound, notice, say, uploader
from thresholdlab.ui.workspace import SAMPLES, Source, Workspace, workspace
from thresholdlab.ui.workspace.intake import add_file

_EXAMPLE = SAMPLES["First names"]


def choose_models(space: Workspace) -> Lineup:
    scores, plan, kept = space.scores, space.choice.plan.without_zones(), settings()
    options = _score_columns(scores)

    def store(columns: list[str]) -> None:
        if columns:
            read_models(scores, columns)  # A column that cannot be used is refused under the menu.
        kept["models"] = columns

    if kept.get("added") != (added := added_models(scores.table)):
        kept["added"] = added
        kept.pop("models", None)  # A model that has just been added is shown.
    chosen = [name for name in kept.get("models", usual_models(scores)) if name in options]
    with st.container(gap="xsmall", width=440):
        bound(
            st.multiselect,
            "Models",
            chosen,
            store,
            key="models",
            options=options,
            max_selections=MOST_MODELS,
            placeholder="Choose score columns",
        )
    # The score in use leads, as a second cohort is decoded and recalibrated as the first model is.
    columns = sorted(chosen, key=lambda name: name != scores.roles.score)
    models = read_directed(scores, columns or usual_models(scores)[:1])
    return remember("lineup", (models, plan), lambda: Lineup(models, plan))


def read_directed(scores: Scores, columns: list[str], name: str = "models") -> dict[str, Scores]:
    """The models, each in the direction that the visitor gave. The sidebar has the first's."""
    others = set(columns) - {scores.roles.score}
    given = {column: lower for column, lower in given_directions().items() if column in others}
    return remember(name, (scores, columns, given), lambda: read_models(scores, columns, given))


def directions_settled(scores: Scores, models: dict[str, Scores]) -> bool:
    """Whether every model's direction is known. If not, this asks."""

    def accept(model_direction: str) -> None:
        given_directions().update([read_direction(model_direction)])

    try:
        ask_directions(models, settled=[str(scores.roles.score), *given_directions()])
    except AmbiguousInputError as question:
        ask(question, accept)
        return False
    return True


def add_model() -> None:
    if (panel := st.popover("Add a model", key="add-model", on_change="rerun")).open:
        with panel:
            say("Its scores are matched to these rows by id. Your labels stay the truth.", "small")
            id = setting(st.text_input, "Join on the column", "", placeholder="The shared ids")
            receive = partial(_add_model, id.strip() or None)
            uploader("Another model's file", receive, key="model-file")


def choose_directions(space: Workspace, lineup: Lineup) -> None:
    if others := [name for name in lineup.models if name != space.scores.roles.score]:
        with st.popover("Directions"):
            bound(
                st.multiselect,
                "Lower is positive for",
                [name for name in others if lineup.models[name].roles.lower_is_positive],
                lambda lower: given_directions().update({name: name in lower for name in others}),
                key="lower-models",
                options=others,
                placeholder="None of them",
                help="For a model such as a credit score. The sidebar sets the score in use.",
            )


def worked_example(space: Workspace) -> None:
    if space.source.content is _EXAMPLE.content:
        return
    st.space("stretch")
    about = "A sample in which two models guess a first name's gender, over ten folds."
    if not space.source.is_own:
        st.button("Worked example", on_click=_open_example, help=about)
        return
    with st.popover("Worked example"):
        say(f"{about} It takes the place of {space.source.name}, which Undo brings back.", "small")
        st.button("Open the example", on_click=_open_example)


def show_caveats(space: Workspace, lineup: Lineup) -> None:
    scores = space.scores
    if space.choice.plan.has_zones:
        notice("Decide has two thresholds. Models and segments are compared at one.")
    if scores.recalibration and scores.roles.score in lineup.models:
        notice(f"{scores.roles.score} is compared as the probabilities fitted on Calibration.")
    for warning in (*label_conflicts(scores.table), lineup.describe_dropped(scores)):
        if warning and warning not in space.news:
            notice(warning, "warning")


def given_directions() -> dict[str, bool]:
    """By model, whether the visitor has said that lower is positive."""
    return settings().setdefault("directions", {})


def _add_model(id: str | None, content: bytes, name: str) -> None:
    add_file(workspace(), Source(content, name), "model", id=id)


def _open_example() -> None:
    workspace().open(_EXAMPLE)
    workspace().preferences["compare"] = "Folds"


def _score_columns(scores: Scores) -> list[str]:
    roles = scores.roles
    taken = {roles.label, roles.weight, roles.count, roles.fold, roles.segment, roles.split}
    free = [f.name for f in scores.table.data.schema if is_number(f.type) and f.name not in taken]
    return list(dict.fromkeys([*usual_models(scores), *scores.models, *free]))
