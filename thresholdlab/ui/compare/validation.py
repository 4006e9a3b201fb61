"""Whether a tuned threshold holds on rows that had no part in the tuning."""

from __future__ import annotations

from functools import partial
from itertools import cycle
from typing import Any

import streamlit as st

from thresholdlab.charts.compare import folds
from thresholdlab.core.comparison.validation import FoldResults, split_roles
from thresholdlab.decision.compare import Lineup, Validation
from thresholdlab.io.table import read_table
from thresholdlab.report.comparison import folds_section, held_out_section
from thresholdlab.ui.compare.controls import conclude, group_column, menu, show, show_details
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.visitor import visitor
from thresholdlab.ui.widgets import chart, notice, offer_sample, results_table, say, uploader

_TUNING = "Tuning the thresholds"


def folds_tab(lineup: Lineup) -> None:
    if not (column := group_column(lineup.scores, "Fold column", lineup.scores.roles.fold)):
        offer_sample("This needs a column with each row's cross-validation fold.", "First names")
        return
    work = partial(lineup.by_fold, column)
    if found := in_background("folds", (lineup, column), work, label=_TUNING):
        section = folds_section(found)
        show(section)
        chart(folds(found), key="folds", table=partial(_every_fold, found))
        show_details("Fold by fold", section)


def held_out_tab(lineup: Lineup) -> None:
    second = visitor().second_file
    if found := _on_second_file(lineup, *second) if second else _on_split(lineup):
        section = held_out_section(found)
        conclude(section.sentences)
        places = st.columns(min(2, len(section.tables)), gap="large")
        for place, table in zip(cycle(places), section.tables):
            with place:
                results_table(table)


def _on_second_file(lineup: Lineup, name: str, content: bytes) -> Validation | None:
    st.button("Drop the second file", on_click=setattr, args=(visitor(), "second_file", None))
    reading = {key: lineup.scores.table.reading.get(key) for key in ("encoding", "decimal")}
    models = remember(
        "second models",
        (lineup.models, name, content),
        lambda: lineup.read_again(read_table(content, name=name, **reading)).models,
    )
    later = Lineup(models, lineup.plan)
    if left_out := later.scores.describe_left_out():
        notice(f"{name}: {left_out}", "warning")
    work = partial(lineup.held_out, later)
    return in_background("held out", (lineup, models), work, label=_TUNING)


def _on_split(lineup: Lineup) -> Validation | None:
    scores = lineup.scores
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if column := group_column(scores, "Split column", scores.roles.split):
            parts = remember("split parts", (scores, column), lambda: scores.groups(column)[1])
            tune_on = menu("Tune on", parts, split_roles(parts)[0], width=160)
            others = [part for part in parts if part != tune_on]
            report_on = menu("Report on", others, split_roles(parts, tune_on)[1], width=160)
        _second_file()
    if not column:
        reason = "This needs a column that splits the rows, such as into train and test, or a "
        offer_sample(f"{reason}second file with the same columns.", "Card fraud")
        return None
    work = partial(lineup.by_split, column, tune_on, report_on)
    return in_background("held out", (lineup, work.args), work, label=_TUNING)


def _second_file() -> None:
    def keep(content: bytes, name: str) -> None:
        visitor().second_file = name, content

    with st.popover("Use a second file"):
        say("The threshold is tuned on all of the loaded data and scored on this file.", "small")
        uploader("Second file", keep, key="second-file")


def _every_fold(found: dict[str, FoldResults]) -> Any:
    import pandas as pd

    tables = pd.concat({name: each.table() for name, each in found.items()}, names=["model"])
    return tables.reset_index("model").reset_index(drop=True)
