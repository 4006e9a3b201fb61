"""What is always on show above a page that analyses scores: the data, and how it was read."""

from __future__ import annotations

import streamlit as st

from thresholdlab.core.numbers import number
from thresholdlab.core.text import counted
from thresholdlab.decision.record import title_of
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.scores import Scores
from thresholdlab.ui.widgets import details, notice, say
from thresholdlab.ui.wording import for_page
from thresholdlab.ui.workspace import Workspace

_MOST_ROWS_LISTED = 1000


def data_status(space: Workspace) -> None:
    scores = space.cases
    curve = scores.curves.first if isinstance(scores, LabelScores) else scores.curve
    kind = "Sample data, " if "sample" in space.source.link else "Showing " * bool(scores.part_name)
    size = (
        len(scores)
        if space.labels and not scores.roles.count
        else curve.positives.size + curve.negatives.size
    )
    group = f" ({scores.roles.group})" if scores.roles.group else ""
    subjects = f" from {counted(curve.n_groups, 'subject')}{group}" if curve.n_groups else ""
    facts = [
        f"{kind}{title_of(scores.name, scores.part_name)}: {number(size)} "
        f"{'cases' if scores.roles.count else 'rows'}{subjects}",
        *_reading(scores),
        *([f"weighted by {scores.roles.weight}"] if scores.roles.weight else []),
        *(["recalibrated"] if space.source.recalibration else []),
    ]
    notes = map(for_page, scores.notes)
    say(" ".join([" · ".join(facts) + ".", space.source.about, *notes]), "small")
    if scores.left_out:
        notice(scores.describe_left_out(), "warning")
        if (panel := details("Rows left out")).open:
            panel.dataframe(scores.table.rows(scores.left_out.rows[:_MOST_ROWS_LISTED]))
    if scores.held_out and scores.held_out.left_out:
        notice(f"Held out: {scores.held_out.describe_left_out()}", "warning")
    if not (space.labels or scores.roles.abstain) and curve.auc < 0.5:
        _offer_reversal(space)


def _reading(scores: Scores | LabelScores) -> list[str]:
    roles = scores.roles
    direction = f"{'lower' if roles.lower_is_positive else 'higher'} is positive"
    if isinstance(scores, LabelScores):
        return [direction]
    share = number(scores.curve.sample_prevalence, "percent")
    if roles.abstain:
        return [f"truth: {roles.label}", f"{share} of all predictions are right"]
    return [
        f"positive: {roles.label} = {scores.positive} ({share})",
        f"score: {roles.score}, {direction}",
    ]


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
