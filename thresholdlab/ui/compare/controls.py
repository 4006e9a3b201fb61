"""The choice of models, and the pieces that the tabs share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from thresholdlab.core.comparison.models import MOST_MODELS, ModelComparison, compare_models
from thresholdlab.decision.compare import Lineup, read_models, usual_models
from thresholdlab.io.arrays import is_number
from thresholdlab.io.scores import Scores
from thresholdlab.report.section import Section
from thresholdlab.ui.memory import remember
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import bound, details, plainly, results_table, say


def choose_models(visitor: Visitor) -> Lineup:
    scores, plan, kept = visitor.scores, visitor.choice.plan.without_zones(), settings()

    def store(columns: list[str]) -> None:
        if columns:
            read_models(scores, columns)  # A column that cannot be used is refused under the menu.
        kept["models"] = columns

    chosen = kept.setdefault("models", usual_models(scores))
    look = {"max_selections": MOST_MODELS, "placeholder": "Choose score columns"}
    with st.container(gap="xsmall", width=480):
        options = _score_columns(scores)
        bound(st.multiselect, "Models", chosen, store, key="models", options=options, **look)
    columns = chosen or usual_models(scores)[:1]
    models = remember("models", (scores, columns), lambda: read_models(scores, columns))
    return remember("lineup", (models, plan), lambda: Lineup(models, plan))


def ranked(lineup: Lineup) -> ModelComparison:
    limit = settings().get("max_fpr", 0.1)
    return remember(
        "ranked", (lineup, limit), lambda: compare_models(lineup.curves, lineup.plan, max_fpr=limit)
    )


def settings() -> dict[str, Any]:
    """What the visitor has picked for this data. It outlasts a page switch, but not the data."""
    return remember("compare settings", None, dict)


def menu(label: str, options: Sequence[Any], default: Any, width: int = 220, **more: Any) -> Any:
    """A menu whose choice is kept in `settings`."""
    kept = settings()
    value = kept[label] if kept.get(label) in options else default
    store, key = partial(kept.__setitem__, label), f"menu {label}"
    bound(st.selectbox, label, value, store, key=key, options=options, width=width, **more)
    return value


def group_column(scores: Scores, label: str, guess: str | None) -> str | None:
    """A menu of the columns that could put rows into groups, if there are any."""
    roles = scores.roles
    taken = {roles.label, roles.weight, roles.count, *scores.models} - {guess}
    options = [column for column in scores.table.columns if column not in taken]
    return menu(label, options, guess or None, placeholder="Choose") if options else None


def tabs(key: str, draw: Mapping[str, Callable[[], None]]) -> None:
    """Tabs of which only the open one runs. If it refuses the data, it says so in place."""
    places = st.tabs(list(draw), key=key, on_change="rerun")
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


def _score_columns(scores: Scores) -> list[str]:
    roles = scores.roles
    taken = {roles.label, roles.weight, roles.count, roles.fold, roles.segment, roles.split}
    free = [f.name for f in scores.table.data.schema if is_number(f.type) and f.name not in taken]
    return list(dict.fromkeys([*usual_models(scores), *scores.models, *free]))
