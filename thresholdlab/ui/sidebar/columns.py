"""The guessed roles of the columns, shown with a preview and open to change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import typed_number
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.roles import ROLES, Role, Roles
from thresholdlab.io.scores import Scores
from thresholdlab.io.split import parts_of
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import bound, details, table
from thresholdlab.ui.wording import CONTROLS
from thresholdlab.ui.workspace import Source, Workspace
from thresholdlab.ui.workspace.intake import reread

_DEPENDENTS = {
    "label": ("positive", "ignore", "label_above", "model_positive"),
    "score": ("element", "predicted", "logits", "percent", "model_positive"),
    "multilabel": ("label", "score", "positive"),
    "split": ("tune_on", "report_on"),
    "tune_on": ("report_on",),
    "time": ("tune_until", "day_first"),
}
"""The roles that are guessed afresh when another changes."""
_COLUMN_OF = {"tune_on": "split", "report_on": "split", "tune_until": "time", "day_first": "time"}
"""The settings that mean nothing without a column."""
_ON_SHOW_IN_USE = ("split", "tune_on", "report_on", "group", "time", "tune_until")
_FOR_LABELS = {"lower_is_positive", "weight", "count", "ignore", "day_first", *_ON_SHOW_IN_USE}
_READING_CHOICES = {"header": ("yes", "no"), "decimal": ("point", "comma")}
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 3, 30


def column_controls(space: Workspace) -> None:
    source = space.draft or space.source
    is_upload = isinstance(source.content, bytes)
    # A new key opens the panel afresh for each upload, so that the guess is seen.
    key = f"columns-{id(source.content)}" if is_upload else "columns"
    if not (panel := details("Columns", key=key, expanded=is_upload)).open:
        return
    with panel, st.container(gap="xsmall"):
        if source.is_read:
            preview(source, key="preview")
            if len(source.table.sheets) > 1:
                _choose(space, "sheet", source.table.sheet, source.table.sheets)
            _one_label(space, source)
            _roles(space, source, main=True)
        if (more := details("More options")).open:
            with more:
                _more(space, source)


def preview(source: Source, *, key: str) -> None:
    first = source.table.original(slice(_PREVIEW_ROWS), flat=True)
    first = first.select(range(min(first.num_columns, _PREVIEW_COLUMNS)))
    columns = (["" if cell is None else str(cell)[:24] for cell in c.to_pylist()] for c in first)
    with st.container(key=key):
        table(first.column_names, zip(*columns, strict=True))


def _one_label(space: Workspace, source: Source) -> None:
    """From many labels to one of them as two classes, and back."""
    if labels := source.label_scores:
        bound(
            st.selectbox,
            CONTROLS["label"],
            None,
            _setter(space, "label"),
            key="one-label-alone",
            options=labels.names,
            placeholder="All the labels",
            help="Work on one label alone, as for two thresholds or a recalibration.",
        )
    elif source.roles.label and remember(
        "has many labels", source.table, lambda: DataSet(source.table).has_many_labels
    ):
        st.button("Back to all the labels", on_click=_setter(space, "multilabel"), args=(True,))


def _more(space: Workspace, source: Source) -> None:
    if source.is_read:
        _roles(space, source, main=False)
    if source.labels:
        _type(space, "id", source.id)
    if isinstance(source.content, bytes):
        _type(space, "encoding", source.reading.get("encoding"))
        for option, choices in _READING_CHOICES.items():
            _choose(space, option, source.reading.get(option), choices)


def _roles(space: Workspace, source: Source, *, main: bool) -> None:
    cases = _cases(source)
    roles = (cases or source).roles
    for key, role in ROLES.items():
        has_column = bool(getattr(roles, _COLUMN_OF.get(key, key)))
        is_main = role.is_main or (key in _ON_SHOW_IN_USE and has_column)
        is_moot = key in _COLUMN_OF and not has_column and cases is not None
        is_moot |= bool(source.label_scores) and key not in _FOR_LABELS
        if role.is_offered and is_main == main and not is_moot:
            _control(space, source, role)


def _cases(source: Source) -> Scores | LabelScores | None:
    return source.label_scores or (None if source.problem else source.scores)


def _control(space: Workspace, source: Source, role: Role) -> None:
    key, scores = role.key, _cases(source)
    value = getattr(scores.roles if scores else source.roles, key)
    hint = None if role.is_main else role.meaning
    if source.roles.abstain and key in ("positive", "lower_is_positive"):
        return
    if role.is_column:
        _choose(space, key, value, (scores or source).table.columns, hint)
    elif role.kind in ("switch", "either"):
        bound(st.toggle, role.label, bool(value), _setter(space, key), key=f"role-{key}", help=hint)
    elif role.kind == "class" and isinstance(scores, Scores):
        names = sorted([scores.positive, scores.negative])
        if scores.negative == f"not {scores.positive}":
            names = remember("classes", scores, lambda: scores.groups(scores.roles.label or "")[1])
        _choose(space, key, scores.positive, names)
    elif role.kind == "part" and scores:
        parts = remember(
            "parts", scores, lambda: parts_of(scores.table, scores.roles.split or "")[1]
        )
        if key == "tune_on":
            _choose(space, key, value, parts)
        else:
            _choose(
                space, key, value, [part for part in parts if part != scores.roles.tune_on], hint
            )
    elif role.kind == "values":
        _type(space, key, ", ".join(value), _values, hint)
    elif role.kind in ("number", "position"):
        _type(space, key, value, _number if role.kind == "number" else _position, hint)
    else:
        _type(space, key, value, hint=hint)


def _setter(space: Workspace, option: str) -> Callable[[Any], None]:
    def store(value: Any) -> None:
        source = space.draft or space.source
        if option == "sheet" and value == source.table.sheet:
            return
        afresh = {key: getattr(Roles(), key) for key in _DEPENDENTS.get(option, ())}
        changed = source.setting(**afresh | {option: value})
        if option == "sheet" and changed.problem:  # the roles go only if this sheet lacks them
            changed = changed.setting(**vars(Roles()))
        if option in ROLES and not _changes_tuning_rows(option, source.roles):
            changed = changed.setting(recalibration=source.recalibration)
        reread(space, changed)

    return store


def _changes_tuning_rows(role: str, roles: Roles) -> bool:
    if role in ("time", "day_first"):
        return bool(roles.tune_until)
    return role != "group" and ROLES[role].changes_results


def _choose(
    space: Workspace,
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
        lambda chosen: _setter(space, option)(chosen or ("" if meaning else None)),
        key=f"role-{option}",
        options=choices,
        help=meaning,
        **({"placeholder": "None", "index": None} if meaning else {"placeholder": "Choose"}),
    )


def _type(
    space: Workspace,
    option: str,
    value: object,
    read: Callable[[str], Any] = str,
    hint: str | None = None,
) -> None:
    bound(
        st.text_input,
        CONTROLS[option],
        "" if value is None else str(value),
        lambda text: _setter(space, option)(read(text) if text.strip() else None),
        key=f"typed-{option}",
        help=hint,
    )


def _number(text: str) -> float:
    if (value := typed_number(text)) is None:
        raise InputError(f"{text!r} is not a number.")
    return value


def _position(text: str) -> int:
    if not text.strip().isdecimal():
        raise InputError(f"{text!r} is not a whole number from 0.")
    return int(text)


def _values(text: str) -> list[str]:
    return [value.strip() for value in text.split(",")]
