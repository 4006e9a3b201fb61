"""What is always on show above a page that analyses scores: the data, and how it was read."""

from __future__ import annotations

from typing import Literal

import streamlit as st

from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.core.numbers import number
from thresholdlab.ui.priors.state import class_scores, has_class_scores
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import details, notice, say
from thresholdlab.ui.wording import for_page

_MOST_ROWS_LISTED = 1000


def upload_problem(visitor: Visitor, page: st.Page, priors_page: st.Page) -> None:
    """Why the last file did not load, or the question that stands in its way."""
    draft, problem = visitor.draft, visitor.problem
    if draft is None:
        return
    if has_class_scores(draft):
        if page.title == priors_page.title:
            return
        if len(class_scores(draft).columns) > 1 or len(class_scores(draft).classes) > 2:
            label = "This file has a score for each class: open it in Class priors"
            st.page_link(priors_page, label=label)
    if not isinstance(problem, AmbiguousInputError):
        advice = "Columns, in the sidebar, changes how it is read."
        kept = f"{visitor.source.name} is still loaded."
        reason = for_page(problem or "")
        _dismissable(visitor, f"{draft.name} was not loaded. {reason} {advice} {kept}", "error")
        return

    def answer() -> None:
        visitor.open(draft.setting(**{problem.option: st.session_state[key]}))

    key = f"answer-{id(draft)}"
    _dismissable(visitor, f"One question about {draft.name}. {problem.question}", "warning")
    st.selectbox("Your answer", problem.choices, index=None, key=key, on_change=answer, width=360)


def data_status(visitor: Visitor) -> None:
    scores, roles, curve = visitor.scores, visitor.scores.roles, visitor.scores.curve
    direction = "lower" if roles.lower_is_positive else "higher"
    share = number(curve.sample_prevalence, "percent")
    facts = [
        f"{scores.name}: {number(curve.positives.size + curve.negatives.size)} "
        f"{'cases' if roles.count else 'rows'}",
        f"positive: {roles.label} = {scores.positive} ({share})",
        f"score: {roles.score}, {direction} is positive",
        *([f"weighted by {roles.weight}"] if roles.weight else []),
    ]
    notes = map(for_page, scores.notes)
    say(" ".join([" · ".join(facts) + ".", visitor.source.about, *notes]), "small")
    if scores.left_out:
        notice(scores.describe_left_out(), "warning")
        if (panel := details("Rows left out")).open:
            panel.dataframe(scores.table.rows(scores.left_out.rows[:_MOST_ROWS_LISTED]))
    if curve.auc < 0.5:
        _offer_reversal(visitor)


def _dismissable(visitor: Visitor, text: str, tone: Literal["warning", "error"]) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        notice(text, tone)
        st.button("Dismiss", on_click=visitor.dismiss, type="tertiary")


def _offer_reversal(visitor: Visitor) -> None:
    reversed_source = visitor.source.setting(
        lower_is_positive=not visitor.scores.roles.lower_is_positive
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(
            f"The AUC is {visitor.scores.curve.auc:.3f}, below chance. The scores may run the "
            "other way, or belong to the other class.",
            "warning",
        )
        st.button("Reverse the direction", on_click=visitor.open, args=(reversed_source,))
