"""Whether a tuned threshold holds on rows that had no part in the tuning."""

from __future__ import annotations

from collections.abc import Callable
from itertools import cycle
from typing import TYPE_CHECKING, TypeVar

import streamlit as st

from thresholdlab.charts.compare import folds
from thresholdlab.core.comparison.parts import Grouping
from thresholdlab.core.comparison.validation import (
    FoldResults,
    by_fold,
    by_split,
    held_out,
    split_roles,
)
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.uncertainty.bootstrap import Progress
from thresholdlab.decision.compare import curves_of, read_again, shared
from thresholdlab.io.table import read_table
from thresholdlab.report import comparison as words
from thresholdlab.ui.compare.lineup import Lineup, conclude, group_column, menu
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.visitor import visitor
from thresholdlab.ui.widgets import (
    chart,
    details,
    notice,
    offer_sample,
    results_table,
    say,
    uploader,
)

if TYPE_CHECKING:
    import pandas as pd

Result = TypeVar("Result")


def folds_tab(lineup: Lineup) -> None:
    scores = lineup.scores
    if not (column := group_column(scores, "Fold column", scores.roles.fold)):
        offer_sample("This needs a column with each row's cross-validation fold.", "First names")
        return
    groups = remember("fold codes", (scores, column), lambda: scores.groups(column))
    found = _for_each(lineup, "folds", column, lambda _, curve: by_fold(curve, groups, lineup.plan))
    if found is None:
        return
    conclude(words.fold_sentences(found))
    results_table(words.fold_summary(found))
    chart(folds(found), key="folds", table=lambda: _every_fold(found))
    if (panel := details("Fold by fold")).open:
        with panel:
            for name, each in found.items():
                results_table(words.fold_table(each, name))


def held_out_tab(lineup: Lineup) -> None:
    scores, plan = lineup.scores, lineup.plan
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    if second := visitor().second_file:
        controls.button(
            "Drop the second file", on_click=setattr, args=(visitor(), "second_file", None)
        )
        names = scores.name, second[0]
        reading = {name: scores.table.reading.get(name) for name in ("encoding", "decimal")}
        later = remember(
            "second models",
            (lineup.models, second),
            lambda: read_again(lineup.models, read_table(second[1], name=second[0], **reading)),
        )
        if left_out := shared(later).describe_left_out():
            notice(f"{second[0]}: {left_out}", "warning")
        curves = remember("second curves", (later, plan), lambda: curves_of(later, plan))
        found = _for_each(lineup, "held out", later, lambda n, c: held_out(c, curves[n], plan))
    else:
        with controls:
            split = _split(lineup)
            _second_file()
        if split is None:
            reason = "This needs a column that splits the rows, such as into train and test, or a "
            offer_sample(f"{reason}second file with the same columns.", "Card fraud")
            return
        column, groups, names = split
        found = _for_each(
            lineup, "held out", (column, names),
            lambda _, curve: by_split(curve, groups, plan, tune_on=names[0], report_on=names[1]),
        )  # fmt: skip
    if found is not None:
        conclude(words.held_out_sentences(found, *names))
        places = st.columns(min(2, len(found)), gap="large")
        for place, (name, each) in zip(cycle(places), found.items()):
            with place:
                results_table(words.held_out_table(each, name, *names))


def _split(lineup: Lineup) -> tuple[str, Grouping, tuple[str, str]] | None:
    scores = lineup.scores
    if not (column := group_column(scores, "Split column", scores.roles.split)):
        return None
    groups = remember("split codes", (scores, column), lambda: scores.groups(column))
    parts = groups[1]
    tune_on = menu("Tune on", parts, split_roles(parts)[0], width=160)
    others = [part for part in parts if part != tune_on]
    report_on = menu("Report on", others, split_roles(parts, tune_on)[1], width=160)
    return column, groups, (tune_on, report_on)


def _second_file() -> None:
    def keep(content: bytes, name: str) -> None:
        visitor().second_file = name, content

    with st.popover("Use a second file"):
        say("The threshold is tuned on all of the loaded data and scored on this file.", "small")
        uploader("Second file", keep, key="second-file")


def _for_each(
    lineup: Lineup, name: str, key: object, judge: Callable[[str, Curve], Result]
) -> dict[str, Result] | None:
    def work(progress: Progress) -> dict[str, Result]:
        found = {}
        for model, curve in lineup.curves.items():
            found[model] = judge(model, curve)
            progress(len(found) / len(lineup.curves))
        return found

    return in_background(name, (lineup, key), work, label="Tuning the thresholds")


def _every_fold(found: dict[str, FoldResults]) -> pd.DataFrame:
    import pandas as pd

    tables = pd.concat({name: each.table() for name, each in found.items()}, names=["model"])
    return tables.reset_index("model").reset_index(drop=True)
