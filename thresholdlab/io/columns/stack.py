"""A table with a column of scores for each class, as Prism and many spreadsheets lay it out."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from thresholdlab.core.class_names import find_class
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Option
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import names
from thresholdlab.io.columns.cells import read_numbers
from thresholdlab.io.columns.roles import Roles, words_for
from thresholdlab.io.columns.survey import Column, sum_to_one
from thresholdlab.io.table import Table

LABEL, SCORE = "class", "score"


def stacked(table: Table, roles: Roles) -> Table:
    """A row for each filled cell if the roles ask for that, and otherwise the table as it is."""
    if not roles.stacked or {LABEL, SCORE} <= set(table.columns):
        return table
    classes = [c.name for c in _class_columns(Column(table, name) for name in table.columns)]
    if len(classes) < 2:
        raise InputError(
            Option("stacked"), f" needs two columns of numbers, but {table.name} has fewer."
        )
    notes = [*table.notes, f"The columns {listed(classes)} are read as a class each."]
    scores = np.concatenate([read_numbers(table, name, notes=notes) for name in classes])
    filled = np.flatnonzero(~np.isnan(scores))
    codes, rows = np.divmod(filled, len(table))
    return Table(
        name=table.name,
        data=pa.table({LABEL: pa.array(classes).take(codes), SCORE: scores[filled]}),
        first_row=0,
        positions=table.row_numbers(rows),
        notes=tuple(notes),
        reading=table.reading,
    )


def means_stacking(columns: Iterable[Column], roles: Roles) -> bool:
    """Whether a table without labels is to be stacked: so if the positive class names a column."""
    found = _class_columns(columns)
    classes = [column.name for column in found]
    if len(found) < 2 or roles.score or not found[0].title or sum_to_one(found):
        return False
    if roles.positive is not None:
        return find_class(classes, roles.positive) is not None
    is_ragged = len({len(column.values) for column in found}) > 1
    others = words_for("scores", "amounts") | names.WEIGHT | names.PLAIN_COUNT | names.COVARIATE
    if not is_ragged and any(names.is_just(name, others) for name in classes):
        return False
    rest = {"rest": True} if len(classes) > 2 else {}
    raise AmbiguousInputError(
        "No column looks like the true labels. If each column holds the scores of one class, "
        "which class is positive?",
        "positive",
        [Answer(f"{quoted(name)} is positive", {"positive": name} | rest) for name in classes],
    )


def _class_columns(columns: Iterable[Column]) -> list[Column]:
    """A column `Patient` may well be a class, but not if it counts the rows."""
    return [
        column
        for column in columns
        if column.is_numeric and not column.is_id_run
        if not (column.is_id and names.mentions(column.title, frozenset({"id", "unnamed"})))
    ]
