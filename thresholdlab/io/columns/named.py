"""Cells that hold several classes' scores together with those classes' names."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import quoted
from thresholdlab.io import limits, names
from thresholdlab.io.columns.cells import read_vectors
from thresholdlab.io.spelling import is_missing
from thresholdlab.io.table import Table

_MAX_LITERAL = 100_000


@dataclass(frozen=True, eq=False)
class NamedScores:
    """`values` has a column for each of the sorted `classes`, and NaN where a row omits one."""

    classes: tuple[str, ...]
    values: np.ndarray


def entry_fields(table: Table, column: str) -> tuple[str, ...]:
    """The fields for the name and the score, if cells are like [{"label": "a", "prob": 0.9}]."""
    first = next(filter(None, _lists(table.sample, column, 20)), [None])[0]
    if not isinstance(first, dict) or len(first) != 2:
        return ()
    name, score = sorted(first, key=lambda f: (names.suggests_score(str(f)), _is_float(first[f])))
    return (name, score) if _is_number(first[score]) else ()


def lists_names(table: Table, column: str, width: int) -> bool:
    """Whether each cell lists the same classes, as ["spam", "ham"] does, in whatever order."""
    cells = list(filter(None, _lists(table.sample, column, 20)))
    is_plain = all(isinstance(item, str | int) for cell in cells for item in cell)
    sets = {frozenset(cell) for cell in cells} if is_plain else set()
    return len(sets) == 1 and len(sets.pop()) == width > 1


def read_entries(table: Table, column: str, name: str, score: str) -> NamedScores:
    rows = []
    for index, cell in enumerate(_lists(table, column)):
        if cell is None or not all(_is_entry(entry, name, score) for entry in cell):
            raise InputError(
                f"{table.describe_cell(column, index)}, where a list of entries with "
                f"{quoted(name)} and {quoted(score)} belongs."
            )
        rows.append({str(entry[name]): entry[score] for entry in cell})
    return _by_name(rows, column)


def read_beside_names(table: Table, column: str, names_column: str) -> NamedScores:
    vectors, rows = read_vectors(table, column), []
    for index, cell in enumerate(_lists(table, names_column)):
        if cell is None or len(set(map(str, cell))) not in (0, vectors.shape[1]):
            raise InputError(
                f"{table.describe_cell(names_column, index)}, where the names of "
                f"{vectors.shape[1]} classes belong."
            )
        rows.append(dict(zip(map(str, cell), vectors[index].tolist(), strict=False)))
    return _by_name(rows, column)


def _by_name(rows: list[dict[str, Any]], column: str) -> NamedScores:
    classes = tuple(sorted(set().union(*rows)))
    if len(classes) > limits.MAX_CLASSES:
        raise InputError(
            f"The column {quoted(column)} scores {len(classes):,} classes, "
            f"and the limit is {limits.MAX_CLASSES:,}."
        )
    limits.check_shape(len(rows), len(classes), limits.MAX_JSON_CELLS)
    return NamedScores(classes, np.array([list(map(row.get, classes)) for row in rows], float))


def _lists(table: Table, column: str, limit: int | None = None) -> list[list[Any] | None]:
    return [_as_list(cell) for cell in table.data[column][:limit].to_pylist()]


def _as_list(cell: Any) -> list[Any] | None:
    """A list as it is, or from JSON or Python's spelling. Empty if missing, and otherwise None."""
    if cell is None or (isinstance(cell, str) and is_missing(cell.strip())):
        return []
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            try:
                cell = msgspec.json.decode(cell)
            except msgspec.DecodeError:
                # NumPy prints no commas, and Python would join the names.
                cell = ast.literal_eval(re.sub(r"'\s+'", "', '", cell[:_MAX_LITERAL].strip()))
    if isinstance(cell, dict):
        cell = list(cell.items()) if all(map(_is_number, cell.values())) else [cell]
    if not isinstance(cell, list):
        return None
    return [_as_entry(item) if isinstance(item, tuple | list) else item for item in cell]


def _as_entry(pair: tuple[Any, ...] | list[Any]) -> Any:
    """A map's item, under Arrow's names for its parts."""
    return {"key": pair[0], "value": pair[1]} if len(pair) == 2 else pair


def _is_entry(entry: Any, name: str, score: str) -> bool:
    if not (isinstance(entry, dict) and name in entry and score in entry):
        return False
    return entry[score] is None or _is_number(entry[score])


def _is_float(value: Any) -> bool:
    return isinstance(value, float)


def _is_number(value: Any) -> bool:
    return _is_float(value) or (type(value) is int and abs(value) < 2**63)
