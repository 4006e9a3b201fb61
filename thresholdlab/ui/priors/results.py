"""What adjusting the priors did."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import streamlit as st

from thresholdlab.board.priors import priors_scene
from thresholdlab.charts.priors import confusion, paired_shares
from thresholdlab.core.arrays import Floats
from thresholdlab.core.multiclass.scorecard import MEASURES, Scorecard
from thresholdlab.decision.adjust import FileAdjustment
from thresholdlab.io.columns.roles import Roles
from thresholdlab.report import priors as report
from thresholdlab.ui.memory import remember
from thresholdlab.ui.mount import show
from thresholdlab.ui.paths import BOARD_STATIC, page_path
from thresholdlab.ui.priors.state import Priors
from thresholdlab.ui.widgets import bound, chart, details, download_csv, results_table, say
from thresholdlab.ui.workspace import Source, workspace


def live_board(state: Priors, adjustment: FileAdjustment) -> None:
    plain = state.plain
    scene = remember("priors scene", plain, lambda: priors_scene(plain))
    cursor = {
        "version": scene["version"],
        "step": int(plain.path.strengths.searchsorted(adjustment.strength)),
        "goal": state.goal,
        "note": report.tuning_note(adjustment),
    }
    st.html(BOARD_STATIC / "priors.css")
    show(scene, cursor, state.handle, key="priors")


def before_and_after(adjustment: FileAdjustment, before: Scorecard, after: Scorecard) -> None:
    if (panel := details("Before and after: all metrics, and both matrices")).open:
        with panel, st.container(gap="xsmall"):
            results_table(report.results(before, after))
            for measure in MEASURES.values():
                say(f"{measure.label}: {measure.meaning}", "small")
            left, right = st.columns(2, gap="medium")
            with left:
                matrix(adjustment, before, "Confusion matrix before")
            with right:
                matrix(adjustment, after, "Confusion matrix after")


def shares(adjustment: FileAdjustment, title: str, series: Mapping[str, Floats]) -> None:
    shown = report.shown_classes(adjustment)
    names = [adjustment.classes[k] for k in shown]
    figure = paired_shares(names, {name: each[shown] for name, each in series.items()}, title=title)
    with st.container(gap=None):
        chart(figure, key=_key(title), table=adjustment.by_class)


def matrix(adjustment: FileAdjustment, card: Scorecard, title: str) -> None:
    classes, shown = adjustment.classes, report.shown_classes(adjustment)
    counts, totals = card.matrix[np.ix_(shown, shown)], card.matrix.sum(axis=1)[shown]

    def table() -> dict[str, Any]:
        predicted = zip(classes, card.matrix.T, strict=True)
        return {"true class": list(classes)} | {f"predicted {name}": n for name, n in predicted}

    figure = confusion([classes[k] for k in shown], counts, totals, title=title)
    with st.container(gap=None):
        chart(figure, key=_key(title), table=table)


def arithmetic(state: Priors, adjustment: FileAdjustment) -> None:
    def choose(row: int) -> None:
        adjustment.before.position(row)
        state.row = row

    row = state.row
    if row is None or row not in adjustment.before.row_numbers:
        row = adjustment.example
    with st.container(gap="xsmall"):
        bound(st.number_input, "Row of the file", row, choose, key="row", step=1, width=160)
        say(report.row_sentence(adjustment, row))
        results_table(report.arithmetic(adjustment, row))
        say("Each adjusted probability is its product divided by the sum of the products.", "small")


def download(adjustment: FileAdjustment) -> None:
    name = f"{PurePath(adjustment.before.scores.name).stem}_adjusted.csv"
    download_csv("Adjusted predictions", name, adjustment.rows, type="primary")
    download_csv("Results by class", "classes.csv", adjustment.by_class)


def send_to_explore(adjustment: FileAdjustment) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        name = st.selectbox(
            "One class against the rest",
            adjustment.classes,
            int(adjustment.train.argmin()),
            width=220,
        )
        is_asked = st.button("Open in Explore")
    if is_asked:
        roles = Roles(label="label", score="adjusted_score", positive=name, rest=True)
        title = f"{adjustment.before.scores.name}, adjusted"
        workspace().open(Source(adjustment.one_against_rest(name), title, roles))
        st.switch_page(page_path("explore"))


def _key(title: str) -> str:
    return title.lower().replace(" ", "_")
