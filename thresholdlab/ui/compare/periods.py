"""What the shared threshold does period after period, while its bar is dragged."""

from __future__ import annotations

from functools import partial

import streamlit as st

from thresholdlab.board.periods import PeriodPanels
from thresholdlab.core.comparison.periods import with_retuning
from thresholdlab.core.comparison.retuning import retuned_thresholds
from thresholdlab.core.comparison.timeline import UNITS
from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.decision.checking.history import history_of
from thresholdlab.report.comparison.periods import (
    caveats,
    history_sentences,
    periods_section,
    retuning_sentences,
)
from thresholdlab.ui.compare.controls import ask, conclude, menu, reread, show_details, tune_until
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.mount import board
from thresholdlab.ui.widgets import download_csv, say
from thresholdlab.ui.workspace import Workspace

_SUITED = "To suit the dates"


def time_tab(space: Workspace) -> None:
    scores, choice = space.scores, space.choice
    try:
        scores.times  # noqa: B018
    except AmbiguousInputError as question:
        return ask(question, reread)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        every = menu("Period", [_SUITED, *UNITS], _SUITED, 190, format_func=str.capitalize)
        tune_until(scores)
    subject = scores, choice.plan, None if every == _SUITED else every
    panels = remember("period panels", subject, lambda: PeriodPanels(history_of(*subject)))
    history, threshold = panels.history, choice.thresholds(space.curve).flag
    found = panels.results(threshold)

    conclude(history_sentences(found))
    board(space.curve, choice, PerThreshold(threshold), panels.view(), key="periods")
    work = partial(retuned_thresholds, history)
    if retuned := in_background("retuning", history, work, label="Tuning again on the past"):
        found = with_retuning(found, history, retuned)
    if remarks := [*retuning_sentences(found), *caveats(found)]:
        say(" ".join(remarks))
    counted_on = f" The counts are of {scores.part_name}." if scores.part_name else ""
    say(
        "Bars are 95% intervals, which are approximate and fainter while you drag. A hollow dot "
        f"is a partial period.{counted_on}",
        "small",
    )
    show_details("Period by period", periods_section(found))
    download_csv("Download the periods", "periods.csv", found.table)
