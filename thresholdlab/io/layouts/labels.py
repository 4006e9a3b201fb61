"""Where each label's truth and score are. Nothing here is guessed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from thresholdlab.core.classes import NO, YES, key
from thresholdlab.core.errors import InputError
from thresholdlab.core.text import quoted
from thresholdlab.io.formats.arrays import as_text, factorize, is_missing, is_number, take, to_arrow
from thresholdlab.io.formats.parsed import check_shape
from thresholdlab.io.formats.table import Table, unique_names
from thresholdlab.io.layouts.cells import read_classes, read_numbers
from thresholdlab.io.layouts.decoding import Decoding, find_named
from thresholdlab.io.layouts.truth import read_labels
from thresholdlab.io.roles import Roles

BLANK = -1
_SEPARATOR = re.compile(r"""[,;|]|(?<=['"])\s+(?=['"])""")
TRUE = "true "
"""Goes before a label's name in a column of truth that the file lacks or names otherwise."""


@dataclass(frozen=True, kw_only=True)
class LabelLayout:
    """How rows give a score, and a truth, for each label.

    >>> from thresholdlab.io.formats.table import read_table
    >>> layout = LabelLayout(labels=("a", "b"), scores=("p_a", "p_b"), truth=("a", "b"))
    >>> layout.read(read_table({"p_b": [0.2], "p_a": [0.9]})).tolist()
    [[0.9, 0.2]]
    """

    labels: tuple[str, ...]
    scores: tuple[str, ...]
    """A column for each label, or the one column of vectors or of long form."""
    form: Literal["columns", "vector", "named", "long"] = "columns"
    """How `scores` holds them. A vector is in the order of `labels`; "named" says its own."""
    names: str | None = None
    """The column that says which label a number is for: one a row in long form, or else a list."""
    fields: tuple[str, ...] = ()
    """Where a cell is a list of entries, their fields for the label and for its score."""
    truth: tuple[str, ...]
    """A column for each label, or one column. Deciding needs none of them."""
    truth_form: Literal["columns", "list", "vector"] = "columns"
    """A list names the labels that a case has, and a vector has a 0 or a 1 for each."""
    case: str | None = None
    """In long form, the column that says which rows are about one case."""
    lowest: float | None = None
    """The score that stands for -inf, as in a `Decoding`."""
    highest: float | None = None

    def read(self, table: Table, notes: list[str] | None = None) -> np.ndarray:
        """A row of scores for every row, NaN where one is missing. Not for long form."""
        return self.decoding(self.labels[0]).bounded(self._read(table, notes))

    def _read(self, table: Table, notes: list[str] | None) -> np.ndarray:
        columns = [find_named(table, name) for name in self.scores]
        if self.form == "columns":
            return np.array([read_numbers(table, name, notes=notes) for name in columns]).T
        if self.form == "vector":
            return self.decoding(self.labels[0]).matrix(table)
        if self.form == "long":
            raise InputError("In long form a row has one label, so it has no row of scores.")
        named = self.decoding(self.labels[0]).named_scores(table)
        values = np.column_stack([named.values, np.full(len(table), np.nan)])
        positions = {key(name): at for at, name in enumerate(named.classes)}
        return values[:, [positions.get(key(label), -1) for label in self.labels]]

    def decoding(self, label: str) -> Decoding:
        """How a row gives one label's score."""
        at = self.labels.index(label)
        column = self.scores[at if self.form == "columns" else 0]
        plain = Decoding(column=column, lowest=self.lowest, highest=self.highest)
        if self.form == "vector":
            return replace(plain, length=len(self.labels), element=at)
        if self.form != "named":
            return plain
        # It is among its own negatives, so that of two labels neither is the other's complement.
        return replace(
            plain,
            names=self.names,
            fields=self.fields,
            positive_labels=(label,),
            negative_labels=self.labels,
        )

    def read_truth(self, table: Table, roles: Roles) -> np.ndarray:
        """For every row and label, 1 or 0, or `BLANK` where it is not known."""
        columns = [find_named(table, name) for name in self.truth]
        if self.truth_form == "list":
            return _from_lists(table, columns[0], self.labels)
        if self.truth_form == "columns":
            marks = np.array([_marks(table, name, roles) for name in columns]).T
        else:
            marks = Decoding(column=columns[0], length=len(self.labels)).matrix(table)
            if (bad := ~(np.isin(marks, (-1, 0, 1)) | np.isnan(marks)).all(axis=1)).any():
                cell = table.describe_cell(columns[0], bad.argmax())
                raise InputError(f"{cell}, where a 0 or a 1 for each label belongs.")
        if not (marks == 0).any():  # beside zeros, -1 stands for "not judged"
            marks = np.maximum(marks, 0)
        return np.nan_to_num(marks, nan=BLANK).astype(np.int8)

    def widened(
        self, table: Table, split: str | None = None, *, is_labelled: bool = True
    ) -> tuple[Table, LabelLayout]:
        """Long form with a row for each case, and the layout of that. Others stay as they are."""
        if self.form != "long":
            return table, self
        labels = read_classes(table, find_named(table, str(self.names))).codes_among(self.labels)
        scores = read_numbers(table, find_named(table, self.scores[0]))
        cases = case_codes(table, find_named(table, str(self.case)), split)
        first = np.unique(cases, return_index=True)[1]
        check_shape(len(first), 2 * len(self.labels))
        known = np.flatnonzero(labels >= 0)
        places = np.full((len(self.labels), len(first)), -1)
        places[labels[known], cases[known]] = known
        if (again := known[places[labels[known], cases[known]] != known]).size:
            cell = table.describe_cell(str(self.names), again[0])
            raise InputError(f"{cell}, and so has another row with the same {quoted(self.case)}.")
        own = [name for name in self.truth if name in table.columns or is_labelled]
        truth = table.data[find_named(table, own[0])] if own else pa.nulls(len(table))
        shared = take(table.data.drop_columns([self.names, *own, *self.scores]), first)
        added = [truth.take(pa.array(rows, mask=rows < 0)) for rows in places]
        added += [to_arrow(np.where(rows < 0, np.nan, scores[rows])) for rows in places]
        headings = [form.format(name) for form in (TRUE + "{}", "{} score") for name in self.labels]
        own = unique_names(headings + shared.column_names)
        wide = Table(
            name=table.name,
            data=pa.table(added + shared.columns, names=own),
            first_row=0,
            positions=table.row_numbers(first),
            notes=(*table.notes, f"Rows with the same {quoted(self.case)} are one case."),
            decimal=table.decimal,
            reading=table.reading,
        )
        size = len(self.labels)
        truths, columns = tuple(own[:size]), tuple(own[size : 2 * size])
        return wide, replace(
            self, scores=columns, truth=truths, form="columns", names=None, case=None
        )

    def with_truth_column(self, table: Table, label: str, roles: Roles) -> tuple[Table, str]:
        """The table with a column of 1, 0 and blanks for this label, and that column's name."""
        at = self.labels.index(label)
        if self.truth_form == "columns":
            return table, find_named(table, self.truth[at])
        marks = self.read_truth(table, roles)[:, at]
        wider = table.with_columns({TRUE + label: np.ma.masked_equal(marks, BLANK)})
        return wider, wider.columns[-1]


def case_codes(table: Table, case: str, split: str | None) -> np.ndarray:
    """A code for each row's case. Each part of a split may number its cases afresh."""
    codes = factorize(table.data[case])[0].astype(np.int64)
    if not split or split not in table.columns:
        return codes
    parts = factorize(table.data[split])[0]
    return np.unique(codes * (parts.max() + 1) + parts, return_inverse=True)[1]


def listed_labels(cell: Any, known: Sequence[str] = ()) -> list[str]:
    """The labels in a cell. One that is `known` stays whole, though it holds a comma.

    >>> listed_labels("['spam', 'hate speech']"), listed_labels("a|b"), listed_labels("['a' 'b']")
    (['spam', 'hate speech'], ['a', 'b'], ['a', 'b'])
    >>> listed_labels('c("a", "b")'), listed_labels("Hate, Abuse;Sex", ["Hate, Abuse"])
    (['a', 'b'], ['hateabuse', 'Sex'])
    """
    if not isinstance(cell, list):
        text = str(cell or "").strip().removeprefix("character(0)")
        for label in filter(_SEPARATOR.search, known):
            text = text.replace(label, label_key(label))
        cell = _SEPARATOR.split(re.sub(r"^(?:c\(|[\[({])|[\])}]$", "", text))
    found = (str(item).strip().strip("'\"") for item in cell)
    return [label for label in found if not is_missing(label)]


def label_key(label: str) -> str:
    """The same for `Self-harm` and `self_harm`."""
    return re.sub(r"[\W_]+", "", label.casefold()) or label


def _from_lists(table: Table, column: str, labels: Sequence[str]) -> np.ndarray:
    cells = table.data[column]
    codes, distinct = factorize(as_text(cells))
    positions = {label_key(label): at for at, label in enumerate(labels)}
    marks = np.zeros((len(distinct), len(labels)), np.int8)
    written, odd = distinct.to_pylist(), [*filter(_SEPARATOR.search, labels)]
    has_empty_lists = pa.types.is_nested(cells.type) or "[]" in written
    for code, cell in enumerate(written):
        for label in listed_labels(cell, odd):
            for each in [label] if label_key(label) in positions else label.split():
                if label_key(each) in positions:
                    marks[code, positions[label_key(each)]] = 1
        if has_empty_lists and not cell:  # where [] would say "no labels"
            marks[code] = BLANK
    return marks[codes]


def _marks(table: Table, column: str, roles: Roles) -> np.ndarray:
    """1, 0, -1 or NaN for every row."""
    cells = table.data[column]
    is_as_written = not roles.ignore and roles.label_above is None
    if (is_number(cells.type) or pa.types.is_boolean(cells.type)) and is_as_written:
        values = read_numbers(table, column)
        if ((values == np.sign(values)) | np.isnan(values)).all():
            return values.astype(np.float32)
    classes = read_labels(
        table,
        Roles(label=column, ignore=roles.ignore, label_above=roles.label_above, multilabel=True),
    )
    keys = [key(name) for name in classes.names]
    if strays := [at for at, each in enumerate(keys) if each not in YES | NO]:
        cell = table.describe_cell(column, classes.first_row(strays[0]))
        raise InputError(f"{cell}, where a yes or a no, such as 1 or 0, belongs.")
    marks = [-1 if each == "-1" else each in YES for each in keys]
    return np.array([*marks, np.nan], np.float32)[classes.codes]
