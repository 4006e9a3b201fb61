"""The guessed roles of the columns, shown with a preview and open to change."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from thresholdlab.io.columns.roles import ROLES, Role, Roles
from thresholdlab.ui.memory import remember
from thresholdlab.ui.source import Source
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import bound, details, table, uploader
from thresholdlab.ui.wording import CONTROLS

_DEPENDENTS = {"sheet": tuple(ROLES), "label": ("positive",), "score": ("element", "predicted")}
"""The roles that are guessed afresh when an option changes."""
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 3, 30


def column_controls(visitor: Visitor) -> None:
    source = visitor.draft or visitor.source
    is_upload = isinstance(source.content, bytes)
    # A new key opens the panel afresh for each upload, so that the guess is seen.
    key = f"columns-{id(source.content)}" if is_upload else "columns"
    if not (panel := details("Columns", key=key, expanded=is_upload)).open:
        return
    with panel, st.container(gap="xsmall"):
        if source.is_read:
            _preview(source)
            if len(source.table.sheets) > 1:
                _choose(visitor, "sheet", source.reading.get("sheet"), source.table.sheets)
            _roles(visitor, source, main=True)
        if (more := details("More options")).open:
            with more:
                _more(visitor, source)


def _preview(source: Source) -> None:
    first = source.table.data.slice(0, _PREVIEW_ROWS)
    first = first.select(range(min(first.num_columns, _PREVIEW_COLUMNS)))
    cells = (
        ["" if cell is None else str(cell)[:24] for cell in row.values()]
        for row in first.to_pylist()
    )
    with st.container(key="preview"):
        table(first.column_names, cells)


def _more(visitor: Visitor, source: Source) -> None:
    if source.is_read:
        _roles(visitor, source, main=False)
    if not isinstance(source.content, bytes):
        return
    _type(visitor, "encoding", source.reading.get("encoding"))

    def join(content: bytes, name: str) -> None:
        _set(visitor, labels=content, labels_name=name, id=None)

    uploader(CONTROLS["labels"], join, key="labels")
    if source.labels:
        _type(visitor, "id", source.id)


def _roles(visitor: Visitor, source: Source, *, main: bool) -> None:
    for role in ROLES.values():
        if role.is_offered and role.is_main == main:
            _control(visitor, source, role)


def _control(visitor: Visitor, source: Source, role: Role) -> None:
    key, scores = role.key, visitor.scores
    value = getattr(source.roles if visitor.draft else scores.roles, key)
    if role.is_column:
        _choose(visitor, key, value, source.table.columns, None if role.is_main else role.meaning)
    elif role.kind == "switch":
        bound(
            st.toggle, role.label, value, lambda on: _set(visitor, **{key: on}), key=f"role-{key}"
        )
    elif role.kind == "class" and not visitor.draft:
        names = sorted([scores.positive, scores.negative])
        if scores.negative == f"not {scores.positive}":
            names = remember("classes", scores, lambda: scores.groups(scores.roles.label or "")[1])
        _choose(visitor, key, scores.positive, names)
    elif role.kind == "class":
        _type(visitor, key, value)


def _set(visitor: Visitor, **options: object) -> None:
    afresh = {key: getattr(Roles(), key) for name in options for key in _DEPENDENTS.get(name, ())}
    visitor.open((visitor.draft or visitor.source).setting(**afresh | options))


def _choose(
    visitor: Visitor,
    option: str,
    value: str | None,
    choices: Sequence[str],
    meaning: str | None = None,
) -> None:
    """A menu for one option. An optional role, which shows its `meaning`, can be cleared."""
    bound(
        st.selectbox,
        CONTROLS[option],
        value if value in choices else None,
        lambda chosen: _set(visitor, **{option: chosen or ("" if meaning else None)}),
        key=f"role-{option}",
        options=choices,
        help=meaning,
        **({"placeholder": "None", "index": None} if meaning else {"placeholder": "Choose"}),
    )


def _type(visitor: Visitor, option: str, value: str | None) -> None:
    def store(text: str) -> None:
        _set(visitor, **{option: text or None})

    label = CONTROLS[option]
    bound(st.text_input, label, value or "", store, key=f"typed-{option}", placeholder="Guessed")
