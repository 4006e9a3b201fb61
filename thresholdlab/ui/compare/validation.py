"""Whether a tuned threshold holds on rows that had no part in the tuning."""

from __future__ import annotations

from functools import partial
from itertools import cycle

import streamlit as st

from thresholdlab.charts.compare import folds
from thresholdlab.core.comparison.validation import split_roles
from thresholdlab.core.numbers import threshold_text
from thresholdlab.decision.compare import Lineup, Validation
from thresholdlab.report.comparison.folds import folds_section
from thresholdlab.report.comparison.held_out import held_out_section
from thresholdlab.ui.compare.controls import (
    conclude,
    group_column,
    menu,
    setting,
    show,
    show_details,
    stacked,
)
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.widgets import chart, notice, offer_sample, results_table, say, uploader
from thresholdlab.ui.workspace import Source, Workspace, workspace
from thresholdlab.ui.workspace.intake import add_file

_TUNING = "Tuning the thresholds"


def folds_tab(space: Workspace, lineup: Lineup) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = group_column(lineup.scores, "Fold column", lineup.scores.roles.fold)
        kept = _kept_threshold(space, lineup) if column else {}
    if not column:
        offer_sample("This needs a column with each row's cross-validation fold.", "First names")
        return
    work = partial(lineup.by_fold, column, kept)
    if found := in_background("folds", (lineup, work.args), work, label=_TUNING):
        section = folds_section(found)
        show(section)
        tables = {name: each.table() for name, each in found.items()}
        chart(folds(found), key="folds", table=partial(stacked, tables, "model"))
        show_details("Fold by fold", section)


def held_out_tab(space: Workspace, lineup: Lineup) -> None:
    if (
        found := _on_cohort(space, lineup, space.cohort)
        if space.cohort
        else _on_split(space, lineup)
    ):
        section = held_out_section(found)
        conclude(section.sentences)
        places = st.columns(min(2, len(section.tables)), gap="large")
        for place, table in zip(cycle(places), section.tables):
            with place:
                results_table(table)


def _kept_threshold(space: Workspace, lineup: Lineup) -> dict[str, float]:
    """The threshold that the pages share, by its model, if it is to be checked and not tuned."""
    name = str(space.scores.roles.score)
    if name not in lineup.models:
        return {}
    threshold = space.choice.point(space.curve).threshold
    is_kept = setting(
        st.segmented_control,
        "Threshold to check",
        space.choice.origin == "hand",
        options=[False, True],
        format_func={False: "Tune it", True: f"Keep {threshold_text(threshold)}"}.get,
        required=True,
        help="Keep the threshold that you set for the score in use. Other models are still tuned.",
    )
    return {name: threshold} if is_kept else {}


def _on_cohort(space: Workspace, lineup: Lineup, cohort: Source) -> Validation | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kept = _kept_threshold(space, lineup)
        st.button("Drop the second file", on_click=lambda: setattr(workspace(), "cohort", None))
    models = remember(
        "second models", (lineup.models, cohort), lambda: lineup.read_again(cohort.table).models
    )
    later = Lineup(models, lineup.plan)
    if left_out := later.scores.describe_left_out():
        notice(f"{cohort.name}: {left_out}", "warning")
    work = partial(lineup.held_out, later, kept)
    return in_background("held out", (lineup, models, kept), work, label=_TUNING)


def _on_split(space: Workspace, lineup: Lineup) -> Validation | None:
    scores = lineup.scores
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if column := group_column(scores, "Split column", scores.roles.split):
            parts = remember("split parts", (scores, column), lambda: scores.groups(column)[1])
            tune_on = menu("Tune on", parts, split_roles(parts)[0], width=160)
            others = [part for part in parts if part != tune_on]
            report_on = menu("Report on", others, split_roles(parts, tune_on)[1], width=160)
            kept = _kept_threshold(space, lineup)
        _second_file()
    if not column:
        reason = "This needs a column that splits the rows, such as into train and test, or a "
        offer_sample(f"{reason}second file with the same columns.", "Card fraud")
        return None
    work = partial(lineup.by_split, column, tune_on, report_on, kept)
    return in_background("held out", (lineup, work.args), work, label=_TUNING)


def _second_file() -> None:
    def keep(content: bytes, name: str) -> None:
        space = workspace()
        reading = {k: v for k, v in space.source.reading.items() if k in ("encoding", "decimal")}
        add_file(space, Source(content, name, reading=reading), "cohort")

    with st.popover("Use a second file"):
        say("The threshold is tuned on all of the loaded data and scored on this file.", "small")
        uploader("Second file", keep, key="second-file")
