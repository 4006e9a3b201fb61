"""The pieces that the tabs of Compare and Calibration share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.core.evaluation.models import ModelComparison, compare_models
from thresholdlab.decision.compare import Lineup
from thresholdlab.io.scores import Scores
from thresholdlab.report.section import Section
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import bound, details, notice, plainly, results_table, say
from thresholdlab.ui.workspace import workspace


def ranked(lineup: Lineup) -> ModelComparison:
    limit = settings().get("max_fpr", 0.1)
    return remember(
        "ranked", (lineup, limit), lambda: compare_models(lineup.curves, lineup.plan, max_fpr=limit)
    )


def settings() -> dict[str, Any]:
    """What the visitor has picked for this data. It outlasts a reload, and returns on Undo."""
    return workspace().keep("compare", dict)


def setting(widget: Callable[..., Any], label: str, default: Any, **options: Any) -> Any:
    """A widget whose value is kept in `settings`, under its label."""
    kept = settings()
    value = kept.get(label, default)
    if "options" in options and value not in options["options"]:
        value = default
    bound(widget, label, value, partial(kept.__setitem__, label), key=f"compare {label}", **options)
    return value


def menu(label: str, options: Sequence[Any], default: Any, width: int = 220, **more: Any) -> Any:
    return setting(st.selectbox, label, default, options=options, width=width, **more)


def ask(question: AmbiguousInputError, accept: Callable[..., None]) -> None:
    """A question with a button for each answer, whose options go to `accept`."""
    notice(question.question, "warning")
    with st.container(horizontal=True):
        for answer in question.answers:
            st.button(answer.label, on_click=accept, kwargs=dict(answer.options))


def free_columns(scores: Scores, current: str | None) -> list[str]:
    """The columns that could put rows into groups."""
    roles = scores.roles
    taken = {roles.label, roles.weight, roles.count, *scores.models} - {current}
    return [column for column in scores.table.columns if column not in taken]


def group_column(scores: Scores, label: str, guess: str | None) -> str | None:
    """A menu of the free columns, if there are any."""
    options = free_columns(scores, guess)
    return menu(label, options, guess or None, placeholder="Choose") if options else None


def reread(**roles: Any) -> None:
    """Change roles for every page. What cannot be read so is refused, unless it is a question."""
    space = workspace()
    source = space.source.setting(**roles)
    if source.problem and not isinstance(source.problem, AmbiguousInputError):
        raise source.problem
    space.open(source)


def tune_until(scores: Scores) -> None:
    """A field for the last date to tune on, if the data has dates."""

    def store(date: str) -> None:
        reread(tune_until=date.strip() or None)
        workspace().choice.follow_plan()

    if scores.roles.time:
        bound(
            st.text_input,
            "Tune up to",
            scores.roles.tune_until or "",
            store,
            key="compare tune until",
            placeholder="A date or a month",
            width=170,
            help="Every page then tunes on the rows up to this date, and reports on later ones.",
        )


def tabs(key: str, draw: Mapping[str, Callable[[], None]]) -> None:
    """Tabs of which only the open one runs. If it refuses the data, it says so in place."""
    kept = workspace().preferences
    places: list[Any] = []
    bound(
        lambda _label, **options: places.extend(st.tabs(list(draw), **options)),
        key,
        kept[key] if kept.get(key) in draw else next(iter(draw)),
        lambda title: kept.update({key: title}),
        key=" ".join([key, *draw]),  # Other tabs are another widget to Streamlit.
    )
    for tab, content in zip(places, draw.values(), strict=True):
        if tab.open:
            with tab:
                plainly(content)()


def conclude(sentences: Sequence[str]) -> None:
    """The result, and under it what qualifies it."""
    with st.container(gap="xsmall"):
        say(sentences[0], "lead")
        if sentences[1:]:
            say(" ".join(sentences[1:]))


def show(section: Section) -> None:
    conclude(section.sentences)
    for table in section.tables:
        results_table(table)


def show_details(label: str, section: Section) -> None:
    if (panel := details(label)).open:
        with panel:
            for table in section.details:
                results_table(table)


def stacked(tables: Mapping[str, Any], heading: str) -> Any:
    """Data frames by name as one, with the names in a first column."""
    import pandas as pd

    return pd.concat(tables, names=[heading]).reset_index(heading).reset_index(drop=True)
