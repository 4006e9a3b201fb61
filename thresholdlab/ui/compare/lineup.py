"""The models that are being compared, and the controls that the tabs share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import streamlit as st

from thresholdlab.core.comparison.models import MOST_MODELS
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.plan import Plan
from thresholdlab.decision.compare import Models, curves_of, read_models, shared, usual_models
from thresholdlab.io.scores import Scores
from thresholdlab.ui.memory import remember
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import bound, notice, say


@dataclass(frozen=True, eq=False)
class Lineup:
    models: Models
    curves: dict[str, Curve]
    plan: Plan

    @property
    def scores(self) -> Scores:
        return shared(self.models)


def choose_models(visitor: Visitor) -> Lineup:
    scores, plan = visitor.scores, visitor.choice.plan
    options = _score_columns(scores)
    kept = settings()

    def store(columns: list[str]) -> None:
        if columns:
            read_models(scores, columns)  # A column that cannot be used is refused under the menu.
        kept["models"] = columns

    chosen = kept.setdefault("models", usual_models(scores))
    with st.container(gap="xsmall", width=480):
        bound(
            st.multiselect, "Models", chosen, store, key="models", options=options,
            max_selections=MOST_MODELS, placeholder="Choose score columns",
        )  # fmt: skip
    columns = chosen or usual_models(scores)[:1]
    models = remember("models", (scores, columns), lambda: read_models(scores, columns))
    return remember(
        "lineup",
        (models, plan),
        lambda: Lineup(models, curves_of(models, plan), plan.without_zones()),
    )


def settings() -> dict[str, Any]:
    """What the visitor has picked for this data. It outlasts a page switch, but not the data."""
    return remember("compare settings", None, dict)


def menu(label: str, options: Sequence[Any], default: Any, **more: Any) -> Any:
    """A menu whose choice is kept in `settings`."""
    kept = settings()
    value = kept[label] if kept.get(label) in options else default
    bound(
        st.selectbox, label, value, lambda chosen: kept.update({label: chosen}),
        key=f"menu {label}", options=options, **{"width": 220} | more,
    )  # fmt: skip
    return value


def group_column(scores: Scores, label: str, guess: str | None) -> str | None:
    """A menu of the columns that could put rows into groups, if there are any."""
    roles = scores.roles
    taken = {roles.label, roles.weight, roles.count, *scores.models} - {guess}
    options = [column for column in scores.table.columns if column not in taken]
    return menu(label, options, guess or None, placeholder="Choose") if options else None


def tabs(key: str, draw: Mapping[str, Callable[[], None]]) -> None:
    """Tabs of which only the open one runs. If it refuses the data, it says so in place."""
    for tab, content in zip(
        st.tabs(list(draw), key=key, on_change="rerun"), draw.values(), strict=True
    ):
        if tab.open:
            with tab:
                try:
                    content()
                except InputError as error:
                    notice(str(error), "error")


def conclude(sentences: Sequence[str]) -> None:
    """The result, and under it what qualifies it."""
    with st.container(gap="xsmall"):
        say(sentences[0], "lead")
        if sentences[1:]:
            say(" ".join(sentences[1:]))


def _score_columns(scores: Scores) -> list[str]:
    roles = scores.roles
    taken = {roles.label, roles.weight, roles.count, roles.fold, roles.segment, roles.split}
    numeric = [
        field.name
        for field in scores.table.data.schema
        if pa.types.is_floating(field.type) or pa.types.is_integer(field.type)
    ]
    return list(
        dict.fromkeys(
            [*usual_models(scores), *scores.models, *(n for n in numeric if n not in taken)]
        )
    )
