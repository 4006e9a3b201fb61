"""What must be settled before a file or a link can be used. An answer is one click."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from typing import Literal

import streamlit as st

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.ui.sidebar.columns import preview
from thresholdlab.ui.widgets import bound, notice, say
from thresholdlab.ui.wording import CONTROLS, for_page, literal
from thresholdlab.ui.workspace import Source, Workspace
from thresholdlab.ui.workspace.address import follow
from thresholdlab.ui.workspace.intake import Use, add_file, first_file, reread, uses_of_second_file

_MOST_BUTTONS, _MOST_PAIRS = 12, 400
_USES: dict[Use, str] = {
    "labels": "Its labels",
    "model": "Another model",
    "cohort": "Another cohort",
    "replace": "A replacement",
}


def questions(space: Workspace, *, with_draft: bool) -> None:
    if space.news:
        _dismissable(space, "news", space.news)
    if space.link:
        text = f"This address is for other data. {space.source.name} stays until you open it."
        _dismissable(space, "link", text)
        st.button("Open the address", on_click=follow, args=(space, space.link))
    if space.arrival:
        _ask_use(space, space.arrival)
    elif space.draft and with_draft:
        reading_problem(space, space.draft)


def reading_problem(space: Workspace, source: Source) -> None:
    """Why two classes and a score cannot be read from this data, and the ways forward."""
    problem = source.problem
    is_question = isinstance(problem, AmbiguousInputError)
    tone: Literal["warning", "error"] = "warning" if is_question else "error"
    if isinstance(problem, AmbiguousInputError):
        text = f"One question about {source.name}. {for_page(problem.question)}"
    else:
        text = f"{source.name} cannot be used yet. {for_page(problem or '')}"
    with st.container(border=True, gap="xsmall", key=f"question-{source is space.draft}"):
        if source is space.draft:
            _dismissable(space, "draft", text, tone)
        else:
            notice(text, tone)
        if isinstance(problem, AmbiguousInputError):
            answers(
                {
                    each.label: partial(_answer, space, source, each.options)
                    for each in problem.answers
                },
                key=str(id(source)),
            )
        if source.is_read:
            preview(source, key=f"preview-{id(source)}")
        say("“Columns”, in the sidebar, changes how it is read.", "small")


def answers(actions: Mapping[str, Callable[[], None]], *, key: str) -> None:
    """A button for each answer, or a menu where there are many."""
    if len(actions) > _MOST_BUTTONS:
        bound(
            st.selectbox,
            "Your answer",
            None,
            lambda label: actions[label]() if label else None,
            key=f"answer-{key}",
            options=list(actions),
            index=None,
            width=360,
        )
        return
    with st.container(horizontal=True, gap="xsmall"):
        for position, (label, act) in enumerate(actions.items()):
            st.button(literal(label), key=f"answer-{key}-{position}", on_click=act)


def _answer(space: Workspace, source: Source, options: Mapping[str, object]) -> None:
    reread(space, source.setting(**options))


def _ask_use(space: Workspace, file: Source) -> None:
    def put_to(use: Use) -> None:
        space.news = ""
        try:
            add_file(space, file, use, id=st.session_state.get(f"join-{id(file)}"))
        except InputError as error:
            space.news = f"{file.name} was not added. {for_page(error)}"

    with st.container(border=True, gap="xsmall", key="second-file-question"):
        text = f"You already have {first_file(space).name}. What is {file.name}?"
        _dismissable(space, "arrival", text, "info")
        answers({_USES[use]: partial(put_to, use) for use in uses_of_second_file(space)}, key="use")
        preview(file, key="preview-second")
        st.selectbox(
            CONTROLS["id"],
            key=f"join-{id(file)}",
            options=_id_choices(first_file(space), file),
            index=None,
            placeholder="Guessed",
            width=260,
        )


def _id_choices(first: Source, second: Source) -> list[str]:
    """The columns that both files have, and then pairs of those that only one has."""
    ours, theirs = first.table.columns, second.table.columns
    shared = [column for column in ours if column in theirs]
    pairs = (f"{a}={b}" for a in ours for b in theirs if a not in shared and b not in shared)
    return [*shared, *islice(pairs, _MOST_PAIRS)]


def _dismissable(
    space: Workspace, name: str, text: str, tone: Literal["info", "warning", "error"] = "warning"
) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        notice(text, tone)
        st.button(
            "Dismiss", key=f"dismiss-{name}", on_click=space.dismiss, args=(name,), type="tertiary"
        )
