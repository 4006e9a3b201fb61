"""What is always on show above a page that analyses scores: the data, and how it was read."""

from __future__ import annotations

import streamlit as st

from thresholdlab.core.numbers import number
from thresholdlab.core.text import counted
from thresholdlab.decision.record import title_of
from thresholdlab.ui.widgets import details, notice, say
from thresholdlab.ui.wording import for_page
from thresholdlab.ui.workspace import Workspace

_MOST_ROWS_LISTED = 1000


def data_status(space: Workspace) -> None:
    scores, roles, curve = space.scores, space.scores.roles, space.scores.curve
    direction = "lower" if roles.lower_is_positive else "higher"
    share = number(curve.sample_prevalence, "percent")
    kind = "Sample data, " if "sample" in space.source.link else ""
    rows = title_of(scores.name, scores.part_name)
    kind = kind or "Showing " * bool(scores.part_name)
    subjects = f" from {counted(curve.n_groups, 'subject')}" if curve.n_groups else ""
    facts = [
        f"{kind}{rows}: {number(curve.positives.size + curve.negatives.size)} "
        f"{'cases' if roles.count else 'rows'}{subjects}",
        f"positive: {roles.label} = {scores.positive} ({share})",
        f"score: {roles.score}, {direction} is positive",
        *([f"weighted by {roles.weight}"] if roles.weight else []),
        *(["recalibrated"] if scores.recalibration else []),
    ]
    if roles.abstain:
        facts[1:3] = [f"truth: {roles.label}", f"{share} of all predictions are right"]
    notes = map(for_page, scores.notes)
    say(" ".join([" · ".join(facts) + ".", space.source.about, *notes]), "small")
    if scores.left_out:
        notice(scores.describe_left_out(), "warning")
        if (panel := details("Rows left out")).open:
            panel.dataframe(scores.table.rows(scores.left_out.rows[:_MOST_ROWS_LISTED]))
    if scores.held_out and scores.held_out.left_out:
        notice(f"Held out: {scores.held_out.describe_left_out()}", "warning")
    if curve.auc < 0.5 and not roles.abstain:
        _offer_reversal(space)


def _offer_reversal(space: Workspace) -> None:
    reversed_source = space.source.setting(
        lower_is_positive=not space.scores.roles.lower_is_positive
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(
            f"The AUC is {space.scores.curve.auc:.3f}, below chance. The scores may run the "
            "other way, or belong to the other class.",
            "warning",
        )
        st.button("Reverse the direction", on_click=space.open, args=(reversed_source,))
