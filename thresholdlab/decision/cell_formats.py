"""How a rule's columns were held before they were read, which code for other systems must know."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.classes import key
from thresholdlab.io.formats.arrays import (
    NO_NUMBER,
    PLAIN,
    TYPE_NAMES,
    is_number,
    is_text,
    matches,
    to_numpy,
)
from thresholdlab.io.formats.table import Table
from thresholdlab.io.layouts.cells import read_numbers
from thresholdlab.io.layouts.decoding import Decoding

Form = Literal[
    "plain", "boolean", "text", "comma text", "json", "printed", "spark", "by label", "other"
]
"""
plain: a number, a label or a list, as such. text: a number such as "59%" or "<10", and comma text:
one with a decimal comma. json, printed: a list as JSON, or as Python prints it. spark: a vector of
Spark ML. by label: one of a list of entries with a `label` and a `score`, named last in the path.
"""

_SPACING = [(" ", ""), ("<", ""), (">", ""), ("=", ""), ("%", "e-2")]
REPLACEMENTS: dict[Form, list[tuple[str, str]]] = {
    "text": [*_SPACING, (",", "")],
    "comma text": [*_SPACING, (".", ""), (",", ".")],
}
"""What turns such text into a plain number."""


@dataclass(frozen=True)
class CellFormat:
    path: tuple[str | int, ...]
    """The column, and then the fields or positions within its cells."""
    form: Form = "plain"


def spellings_of(labels: Iterable[str]) -> list[str]:
    """Each label as text, in the ways that a number or a Boolean may print, with ASCII lowered."""
    found: set[str] = set()
    for label in labels:
        found.add(label.strip().lower() if label.isascii() else label.strip())
        name = {"true": "1", "false": "0"}.get(key(label), key(label))
        if re.fullmatch(r"-?\d+", name):
            found |= {name, f"{name}.0", {"1": "true", "0": "false"}.get(name, name)}
    return sorted(found)


def sources_of(table: Table, decoding: Decoding) -> dict[str, CellFormat]:
    """The source of each column that is not simply what its name and the decoding say."""
    found = {name: _source(table, name, decoding) for name in decoding.columns}
    for name in table.joined:  # The model's own column was renamed to make room for the truth.
        if f"predicted {name}" in table.columns:
            found[f"predicted {name}"] = CellFormat((name,))
    return {name: source for name, source in found.items() if source != CellFormat((name,))}


def format_of_names(table: Table, column: str) -> CellFormat:
    """For the column that names each row's part. Systems print times and float32 each their way."""
    kind = table.data[column].type
    if pa.types.is_timestamp(kind) or (pa.types.is_floating(kind) and kind != pa.float64()):
        return CellFormat((column,), "other")
    return _source(table, column, Decoding(column="", answer=column))


def _source(table: Table, name: str, decoding: Decoding) -> CellFormat:
    cells = table.data[name]
    path: tuple[str | int, ...] = (name,)
    cell = None
    if "." in name or pa.types.is_nested(cells.type):
        first = max(0, pc.index(cells.is_valid(), True).as_py())
        if (found := _find(table.original([first]).to_pylist()[0], name)) is None:
            return CellFormat(path, "other")
        source, cell = found
        if source.form != "plain":
            return source
        path = source.path
    if name in (decoding.predicted, decoding.answer):
        return CellFormat(path)
    if isinstance(cell, dict):
        return CellFormat(path, "spark" if "indices" in cell else "other")
    is_list = decoding.length is not None or decoding.names or decoding.fields
    return CellFormat(
        path, _list_form(table, name, decoding) if is_list else _number_form(table, name)
    )


def _find(cell: Any, name: str) -> tuple[CellFormat, Any] | None:
    """The way to a column such as `result.score` within a row, and what is there."""
    if isinstance(cell, str):  # A JSON file's lists of objects are kept as text.
        with suppress(msgspec.DecodeError):
            cell = msgspec.json.decode(cell)
    if isinstance(cell, list) and all(isinstance(i, dict) and "label" in i for i in cell):
        if len(cell) == 1 and name in cell[0]:
            return CellFormat((0, name)), cell[0][name]
        return CellFormat((name,), "by label"), None
    if not isinstance(cell, dict):
        return None
    for field, inner in cell.items():
        if field.strip() == name:
            return CellFormat((field,)), inner
        if name.startswith(f"{field}.") and (found := _find(inner, name[len(field) + 1 :])):
            return CellFormat((field, *found[0].path), found[0].form), found[1]
    return None


def _list_form(table: Table, name: str, decoding: Decoding) -> Form:
    cells = table.sample.data[name]
    if not is_text(cells.type):
        return "other" if pa.types.is_map(cells.type) else "plain"
    texts = [text for text in cells.to_pylist() if text]
    if decoding.fields == ("key", "value") or re.search(TYPE_NAMES, " ".join(texts)):
        return "other"
    try:
        msgspec.json.decode(f"[{','.join(texts)}]", type=list[list[Any] | None])
    except msgspec.DecodeError:
        return "printed"
    return "json"


def _number_form(table: Table, name: str) -> Form:
    """For text, the form whose replacements give the very numbers that were read."""
    cells = table.data[name]
    if not is_text(cells.type):
        return "plain" if is_number(cells.type) else "boolean"
    cells = cells.unique().drop_null()
    distinct = Table(name=table.name, data=pa.table({name: cells}), decimal=table.decimal)
    numbers, written = read_numbers(distinct, name, strict=False), distinct.data[name]
    is_number_cell = ~matches(pc.utf8_trim_whitespace(written), NO_NUMBER)
    for form, replacements in REPLACEMENTS.items():
        text = written.filter(is_number_cell)
        for old, new in replacements:
            text = pc.replace_substring(text, old, new)
        if matches(text, PLAIN).all() and matches(text, ".*[0-9]").all():
            values = to_numpy(text.cast(pa.float64()))
            if np.allclose(values, numbers[is_number_cell], rtol=1e-15, atol=1e-300):
                return form
    return "other"
