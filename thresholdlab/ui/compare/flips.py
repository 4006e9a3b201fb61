"""The rows that two models, or two thresholds, decide differently."""

from __future__ import annotations

import streamlit as st

from thresholdlab.core.evaluation.models import flips
from thresholdlab.core.numbers import read_threshold, threshold_text
from thresholdlab.decision.compare import Lineup
from thresholdlab.report.comparison.models import flip_sentences
from thresholdlab.ui.compare.controls import conclude, menu, ranked, settings
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import bound, download_csv, say
from thresholdlab.ui.workspace import Workspace

_SHOWN = 1000


def flips_tab(space: Workspace, lineup: Lineup) -> None:
    names, scores = list(lineup.curves), lineup.scores
    with st.container(horizontal=True, vertical_alignment="top"):
        a = menu("First model", names, names[min(1, len(names) - 1)])
        place = st.container(width=170)
        b = menu("Second model", names, names[0])
        second = _threshold(lineup, "Second threshold", b, _best(lineup, b))
    # One model is set against itself at the shared threshold, and two each at their best.
    is_shared = a == b == space.scores.roles.score
    usual = space.choice.point(space.curve).threshold if is_shared else _best(lineup, a)
    with place:
        first = _threshold(lineup, "First threshold", a, usual)
    rules = lineup.curves[a], first, lineup.curves[b], second
    found = remember("flips", rules, lambda: flips(*rules))
    conclude(flip_sentences(found, scores))
    if not len(found.rows):
        return
    st.dataframe(lineup.flipped_rows(found, _SHOWN), alt="The rows whose decision flips")
    with st.container(horizontal=True, vertical_alignment="center"):
        download_csv("All of them as CSV", "flips.csv", lambda: lineup.flipped_rows(found))
        if len(found.rows) > _SHOWN:
            say(f"The first {_SHOWN:,} are listed.", "small")


def _best(lineup: Lineup, name: str) -> float | None:
    point = ranked(lineup).standings[name].point
    return point.threshold if point else None


def _threshold(lineup: Lineup, label: str, model: str, usual: float | None) -> float | None:
    kept, key = settings(), f"{label} {model}"

    def store(typed: str) -> None:
        if typed.strip():
            kept[key] = read_threshold(typed)
        else:
            kept.pop(key, None)

    threshold = lineup.curves[model].at(kept.get(key, usual)).threshold
    with st.container(width=170, gap="xsmall"):
        bound(st.text_input, label, threshold_text(threshold), store, key=label)
    return threshold
