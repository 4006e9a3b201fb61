"""Another model's scores from a second file, matched by id to the rows that are loaded."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.class_names import key
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.io import names
from thresholdlab.io.columns.cells import read_numbers
from thresholdlab.io.columns.classes import ABSENT, read_classes
from thresholdlab.io.columns.survey import Column
from thresholdlab.io.join import match_rows
from thresholdlab.io.scores import Scores
from thresholdlab.io.table import Table, unique_names


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class TableWithModels(Table):
    """A table with score columns from other files."""

    added: tuple[str, ...]
    conflicts: tuple[str, ...]
    """A sentence for each column of theirs that contradicts the true labels."""


def added_models(table: Table) -> tuple[str, ...]:
    return table.added if isinstance(table, TableWithModels) else ()


def label_conflicts(table: Table) -> tuple[str, ...]:
    return table.conflicts if isinstance(table, TableWithModels) else ()


def join_models(scores: Scores, other: Table, id: str | None = None) -> TableWithModels:
    """The scores' table with the score columns of `other`, and nothing else of it.

    The true labels stay as they are. A row that `other` lacks has no score from it.

    >>> from thresholdlab.io.dataset import read_scores
    >>> from thresholdlab.io.table import read_table
    >>> scores = read_scores(b"id,label,score\\na,1,0.9\\nb,0,0.2\\n")
    >>> joined = join_models(scores, read_table(b"id,score\\nb,0.3\\na,0.7\\n", name="new.csv"))
    >>> joined.added, joined.data["score (new)"].to_pylist()
    (('score (new)',), [0.7, 0.3])
    """
    table = scores.table
    ours, theirs, at = match_rows(table, other, id)
    if (unmatched := at < 0).all():
        raise InputError(
            f"No {quoted(ours)} of {table.name} is in {other.name}. If both have another column "
            "of ids, name it with ",
            Option("id"),
            ".",
        )
    found = {
        name: np.where(unmatched, np.nan, read_numbers(other, name)[at])
        for name in other.columns
        if name != theirs and _could_be_model(scores, Column(other, name))
    }
    found = {name: values for name, values in found.items() if not _is_copy(table, name, values)}
    if not found:
        raise InputError(f"{other.name} has no new column of scores among {listed(other.columns)}.")
    stem = PurePath(other.name).stem
    wanted = [f"{name} ({stem})" if name in table.columns else name for name in found]
    every = unique_names(table.columns + wanted)
    added = every[len(table.columns) :]
    columns = [pa.array(values, mask=np.isnan(values)) for values in found.values()]

    def read_cells(rows: np.ndarray) -> pa.Table:
        own = table.original(rows, flat=True).columns
        return pa.table(own + [column.take(rows) for column in columns], names=every)

    note = f"Added {listed(added)} from {other.name}, matched by {quoted(ours)}."
    if unmatched.any():
        note += f" It lacks {counted(int(unmatched.sum()), 'row')} of {table.name}."
    conflicts = _conflicts(scores, other, at)
    fields: dict[str, Any] = {name: getattr(table, name) for name in Table.__dataclass_fields__}
    fields |= {
        "data": pa.table(table.data.columns + columns, names=every),
        "notes": (*table.notes, note),
        "read_cells": read_cells,
        "added": (*added_models(table), *added),
        "conflicts": (*label_conflicts(table), *conflicts),
    }
    return TableWithModels(**fields)


def _could_be_model(scores: Scores, column: Column) -> bool:
    has_other_role = column.name in scores.roles.columns() - {scores.roles.score}
    if has_other_role or column.is_vector or not column.is_numeric:
        return False
    return column.is_fractional or not (column.is_id or column.is_binary)


def _is_copy(table: Table, name: str, values: np.ndarray) -> bool:
    if name not in table.columns or not Column(table, name).is_numeric:
        return False
    own = read_numbers(table, name, strict=False)
    return bool(np.all((own == values) | np.isnan(values)))


def _conflicts(scores: Scores, other: Table, at: np.ndarray) -> list[str]:
    """Where a column of `other` that is named like the truth differs from it."""
    table, label, sentences = scores.table, str(scores.roles.label), []
    for name in other.columns:
        is_truth = key(name) == key(label) or names.is_just(name, names.LABEL | names.TRUTH)
        if not (is_truth and Column(other, name).is_categorical):
            continue
        if len(rows := scores.kept[_contradicted(scores, other, name, at[scores.kept])]):
            sentences.append(
                f"{other.name} contradicts the true labels in {counted(len(rows), 'row')}. "
                f"{table.describe_cell(label, rows[0])} of {table.name}, where {quoted(name)} of "
                f"{other.name} has {quoted(other.data[name][int(at[rows[0]])].as_py())}. "
                f"The labels of {table.name} are used."
            )
    return sentences


def _contradicted(scores: Scores, other: Table, name: str, at: np.ndarray) -> np.ndarray:
    theirs = read_classes(other, name)
    codes = theirs.codes_among([scores.positive, scores.negative])[at]
    is_known = (at >= 0) & (codes != ABSENT)
    if (codes[is_known] >= 0).any():
        return is_known & ((codes == 0) != scores.y)
    # They have other names for the classes, such as 1 and 0. The likelier pairing is taken.
    pairings = (is_known & ((theirs.codes[at] == code) != scores.y) for code in (0, 1))
    return min(pairings, key=np.count_nonzero)
