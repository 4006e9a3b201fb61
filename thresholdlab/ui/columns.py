"""The guessed roles of the columns, shown with a preview and open to change."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from thresholdlab.io.columns.roles import Roles
from thresholdlab.ui.memory import remember
from thresholdlab.ui.source import Source
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import bound, details, table, uploader

_OPTIONAL = {
    "weight": ("Weight", "Sampling weights, such as for downsampled negatives."),
    "count": ("Count", "How many cases each row stands for."),
    "predicted": ("Predicted label", "Only if the score is the confidence in this label."),
    "amount": ("Amount", "Offered as the cost of a miss."),
    "segment": ("Segment", "Groups to compare."),
    "fold": ("Fold", "Cross-validation folds."),
    "split": ("Split", "Which rows to tune on, and which to report on."),
}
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
            _main_roles(visitor, source)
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


def _main_roles(visitor: Visitor, source: Source) -> None:
    columns, sheets, roles = source.table.columns, source.table.sheets, _roles(visitor)
    if len(sheets) > 1:
        _choose(visitor, "Sheet", "sheet", source.reading.get("sheet"), sheets, reset=True)
    _choose(visitor, "Label", "label", roles.label, columns, positive=None)
    _choose(visitor, "Score", "score", roles.score, columns, element=None, predicted=None)
    if not visitor.draft:
        scores = visitor.scores
        names = sorted([scores.positive, scores.negative])
        if roles.label and scores.negative == f"not {scores.positive}":
            names = remember("classes", scores, lambda: scores.groups(roles.label or "")[1])
        _choose(visitor, "Positive class", "positive", scores.positive, names)
    _switch(visitor, "Lower is positive", "lower_is_positive", roles.lower_is_positive)


def _more(visitor: Visitor, source: Source) -> None:
    if source.is_read:
        roles = _roles(visitor)
        for role, (label, meaning) in _OPTIONAL.items():
            _choose(
                visitor, label, role, getattr(roles, role), source.table.columns, meaning=meaning
            )
        _switch(visitor, "One class against the rest", "rest", roles.rest)
        if visitor.draft:
            _type(visitor, "Positive class", "positive", roles.positive)
    if not isinstance(source.content, bytes):
        return
    _type(visitor, "Text encoding", "encoding", source.reading.get("encoding"))

    def join(content: bytes, name: str) -> None:
        _set(visitor, labels=content, labels_name=name, id=None)

    uploader("Labels in a second file", join, key="labels")
    if source.labels:
        _type(visitor, "Join on the column", "id", source.id)


def _roles(visitor: Visitor) -> Roles:
    return visitor.draft.roles if visitor.draft else visitor.scores.roles


def _set(visitor: Visitor, **options: object) -> None:
    visitor.open((visitor.draft or visitor.source).setting(**options))


def _choose(
    visitor: Visitor,
    label: str,
    option: str,
    value: str | None,
    choices: Sequence[str],
    *,
    meaning: str | None = None,
    reset: bool = False,
    **guess_again: None,
) -> None:
    """A menu for one option. An optional role, which has a `meaning`, can be cleared."""
    cleared = vars(Roles()) if reset else guess_again
    bound(
        st.selectbox, label, value if value in choices else None,
        lambda chosen: _set(visitor, **cleared | {option: chosen or ("" if meaning else None)}),
        key=f"role-{option}", options=choices, help=meaning,
        **({"placeholder": "None", "index": None} if meaning else {"placeholder": "Choose"}),
    )  # fmt: skip


def _switch(visitor: Visitor, label: str, option: str, value: bool) -> None:
    bound(st.toggle, label, value, lambda on: _set(visitor, **{option: on}), key=f"role-{option}")


def _type(visitor: Visitor, label: str, option: str, value: str | None) -> None:
    bound(
        st.text_input, label, value or "", lambda text: _set(visitor, **{option: text or None}),
        key=f"typed-{option}", placeholder="Guessed",
    )  # fmt: skip
