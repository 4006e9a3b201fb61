"""Whether a tuned threshold holds on rows that had no part in the tuning."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import cycle

import streamlit as st

from thresholdlab.charts.compare import folds
from thresholdlab.core.comparison.parts import filled
from thresholdlab.core.numbers import threshold_text
from thresholdlab.decision.compare import Lineup
from thresholdlab.io.scores import Scores
from thresholdlab.report.comparison.folds import folds_section
from thresholdlab.report.comparison.held_out import held_out_section
from thresholdlab.ui.compare.controls import (
    conclude,
    free_columns,
    group_column,
    reread,
    setting,
    show,
    show_details,
    stacked,
    tune_until,
)
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.widgets import bound, chart, notice, offer_sample, results_table, say, uploader
from thresholdlab.ui.workspace import SAMPLES, Source, Workspace, workspace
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
    scores = space.scores
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not space.cohort:
            _split_menus(scores)
            tune_until(scores)
        kept = _kept_threshold(space, lineup) if scores.held_out else {}
        _second_file(space)
    if scores.held_out is None:
        notice(
            "This needs rows to report on: a part such as 'test', the rows after a date, or a "
            "second file with the same columns."
        )
        st.button(
            "Try the card fraud sample, tuned up to September",
            on_click=lambda: workspace().open(SAMPLES["Card fraud"].setting(tune_until="2026-09")),
        )
        return
    if left_out := scores.held_out.describe_left_out():
        notice(f"{scores.held_out.part_name}: {left_out}", "warning")
    work = partial(lineup.held_out, scores, kept)
    if found := in_background("held out", (lineup, work.args), work, label=_TUNING):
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
        space.choice.origin == "hand" or space.choice.plan.has_zones,
        options=[False, True],
        format_func={False: "Tune it", True: f"Keep {threshold_text(threshold)}"}.get,
        required=True,
        help="Keep the threshold that you set for the score in use. Other models are still tuned.",
    )
    return {name: threshold} if is_kept else {}


def _split_menus(scores: Scores) -> None:
    """They set the roles, so that every page divides the rows alike."""
    roles = scores.roles

    def role_menu(
        label: str, value: str | None, options: list[str], store: Callable[[str], None]
    ) -> None:
        options = list(dict.fromkeys([*options, *filter(None, [value])]))
        key = f"compare {label}"
        bound(st.selectbox, label, value or None, store, key=key, options=options, width=170)

    afresh = partial(reread, tune_on=None, report_on=None)
    if columns := free_columns(scores, roles.split):
        role_menu("Split column", roles.split, columns, lambda column: afresh(split=column))
    if column := roles.split:
        parts = remember("split parts", scores, lambda: filled(scores.whole.groups(column)[1]))
        others = [part for part in parts if part != roles.tune_on]
        role_menu("Tune on", roles.tune_on, parts, lambda part: afresh(tune_on=part))
        role_menu("Report on", roles.report_on, others, lambda part: reread(report_on=part))


def _second_file(space: Workspace) -> None:
    def keep(content: bytes, name: str) -> None:
        space = workspace()
        reading = {k: v for k, v in space.source.reading.items() if k in ("encoding", "decimal")}
        add_file(space, Source(content, name, reading=reading), "cohort")

    if space.cohort:
        st.button("Drop the second file", on_click=lambda: workspace().dismiss("cohort"))
        return
    with st.popover("Use a second file"):
        say("The threshold is tuned on the loaded data and scored on this file.", "small")
        uploader("Second file", keep, key="second-file")
