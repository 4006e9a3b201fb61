"""How a row's cells give its score. Nothing here is guessed, or depends on another row."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.arrays import is_improbable
from thresholdlab.core.classes import class_positions, key
from thresholdlab.core.curve.sorting import remembered
from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats.table import Table
from thresholdlab.io.layouts.cells import (
    NamedScores,
    holds_vectors,
    read_beside_names,
    read_classes,
    read_entries,
    read_numbers,
    read_vectors,
)

DECIMALS = 12


@dataclass(frozen=True, eq=False)
class TopClass:
    codes: np.ndarray
    """Positions among the classes, or -1 where a row has no scores."""
    confidence: np.ndarray


@dataclass(frozen=True, kw_only=True)
class LongForm:
    """One label of a file that has a row for each case and label."""

    label: str
    names: str
    """The column that says which label a row is for."""
    score: str
    truth: str

    def has_label(self, table: Table) -> np.ndarray:
        """Whether each row is for this label."""
        return read_classes(table, find_named(table, self.names)).codes_among([self.label]) == 0

    def read(self, table: Table, notes: list[str] | None = None) -> np.ndarray:
        """A score for every row, NaN in the rows of other labels."""
        scores = read_numbers(table, find_named(table, self.score), notes=notes)
        return np.where(self.has_label(table), scores, np.nan)


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """The steps from a row to its score, in the order of these fields.

    >>> from thresholdlab.io.formats.table import read_table
    >>> decoding = Decoding(column="out", length=2, element=1, logits=True)
    >>> decoding.read(read_table({"out": [[0.5, 2.0], [1.0, -1.0]]})).tolist()
    [1.5, -2.0]
    """

    column: str
    length: int | None = None
    """How many numbers a cell holds, if it is a vector."""
    element: int | None = None
    """The score's position in the vector."""
    names: str | None = None
    """Or else the column that lists, in each row, the classes of the vector's numbers."""
    fields: tuple[str, ...] = ()
    """Where a cell is a list of entries, their fields for the class and for its score."""
    logits: bool = False
    """Whether to subtract the other classes' logit, or of several, their log-sum-exp."""
    other_columns: tuple[str, ...] = ()
    """Those logits, if they are not in the same cell."""
    is_log: bool = False
    """Whether the number is the logarithm of a confidence."""
    predicted: str | None = None
    """The column of labels in which the number is the confidence."""
    scale: int = 1
    """A confidence in a negative label is taken from this, and rounded to `DECIMALS`."""
    positive_labels: tuple[str, ...] = ()
    """What the model calls the positive class, in `predicted`, `names` or `fields`."""
    negative_labels: tuple[str, ...] = ()
    percent: bool = False
    """Whether to divide by 100, and round to `DECIMALS`."""
    lowest: float | None = None
    """The score that stands for -inf, which without one stays as it is."""
    highest: float | None = None
    classes: tuple[str, ...] = ()
    """For abstaining, each number's class. The score is then the likeliest one's probability."""
    is_top_k: bool = False
    """Whether those classes' columns are filled only for each row's likeliest."""
    answer: str | None = None
    """Without `classes`, the column of predicted labels, in which the score is the confidence."""
    unanswered: str = "review"
    """What a row gets in place of a class. No class has this name."""
    long_form: LongForm | None = None
    """Where the scores are in a table that has not been widened to give `column`."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        named = self.column, self.names, self.predicted, self.answer, *self.other_columns
        return tuple(filter(None, named))

    @property
    def is_lone(self) -> bool:
        """Whether a row has just one number, which of two `classes` is for the second."""
        return not (self.names or self.fields or self.other_columns) and self.length in (None, 1)

    @property
    def lists_classes(self) -> bool:
        """Whether a row may list only its likeliest classes."""
        return bool(self.names or self.fields or self.is_top_k)

    def read(self, table: Table, notes: list[str] | None = None) -> np.ndarray:
        """A score for every row, NaN where it is missing. Columns are found by name only."""
        if self.classes:
            return self.top_class(table).confidence
        if long_form := self.long_form_of(table):
            return long_form.read(table, notes)
        column = find_named(table, self.column)
        if self.names or self.fields:
            scores = self._from_named(self.named_scores(table), column)
        elif self.length is not None or self.other_columns:
            scores = self._pick(self.matrix(table), self.element or 0)
        else:
            scores = read_numbers(table, column, notes=notes)
        if self.predicted:
            with np.errstate(over="ignore"):
                scores = np.exp(scores) if self.is_log else scores
            scores = self._from_confidence(table, find_named(table, self.predicted), scores)
        if self.percent:
            _require_within(table, column, scores, 100, "a percentage")
            scores = _rounded(scores / 100, scores)
        return self.bounded(scores)

    def long_form_of(self, table: Table) -> LongForm | None:
        """`long_form`, if this table is in that form."""
        return None if self.column in table.columns else self.long_form

    def matrix(self, table: Table, notes: list[str] | None = None) -> np.ndarray:
        """Every number of each row, NaN where it is missing. Named ones follow `classes`."""
        if self.names or self.fields:
            named = self.named_scores(table)
            values = np.full((len(table), len(self.classes)), np.nan)
            values[:, class_positions(named.classes, self.classes, "A cell")] = named.values
            return values
        if self.length is not None:
            return self._vectors(table, find_named(table, self.column))
        columns = (self.column, *self.other_columns)
        # Nested scores give no column for a class that none of these rows lists.
        may_lack = self.is_top_k and any(name in table.columns for name in columns)
        return np.column_stack(
            [
                np.full(len(table), np.nan)
                if may_lack and not _is_named(table, name)
                else read_numbers(table, find_named(table, name), notes=notes)
                for name in columns
            ]
        )

    def top_class(self, table: Table) -> TopClass:
        """Each row's likeliest of `classes`. A tie goes to the earlier one."""
        values = self._class_scores(table)
        codes = values.argmax(axis=1)
        top = values[np.arange(len(values)), codes]
        if self.logits:
            with np.errstate(invalid="ignore"):
                top = 1 / np.exp(values - top[:, None].astype(np.float64)).sum(axis=1)
        return TopClass(np.where(np.isnan(top), -1, codes), top)

    def _class_scores(self, table: Table) -> np.ndarray:
        values = self.matrix(table)
        if self.lists_classes:
            is_listed = ~np.isnan(values)
            return np.where(~is_listed & is_listed.any(axis=1, keepdims=True), -np.inf, values)
        if not self.is_lone:
            return values
        rest = np.zeros_like(values) if self.logits else _rounded(self.scale - values, values)
        return np.hstack([rest, values])

    def bounded(self, scores: np.ndarray) -> np.ndarray:
        """The scores with `lowest` and `highest` for the infinities."""
        for infinity, end in (-np.inf, self.lowest), (np.inf, self.highest):
            if end is not None:
                scores = np.where(scores == infinity, end, scores)
        return scores

    def named_scores(self, table: Table) -> NamedScores:
        return _named_scores(table, find_named(table, self.column), self.names, self.fields)

    def _vectors(self, table: Table, column: str) -> np.ndarray:
        if not holds_vectors(table, column) and np.isnan(read_numbers(table, column)).all():
            return np.full((len(table), self.length or 1), np.nan)
        vectors = read_vectors(table, column) if holds_vectors(table, column) else None
        if vectors is None or vectors.shape[1] != self.length:
            found = "one number" if vectors is None else f"{vectors.shape[1]} numbers"
            raise InputError(
                f"The column {quoted(column)} has {found} in a cell, where a list of "
                f"{self.length} is expected."
            )
        return vectors

    def _pick(self, values: np.ndarray, position: int) -> np.ndarray:
        if not self.logits:
            return np.ascontiguousarray(values[:, position])
        values = values.astype(np.float64, copy=False)
        with np.errstate(invalid="ignore"):
            return values[:, position] - np.logaddexp.reduce(np.delete(values, position, 1), 1)

    def _from_named(self, named: NamedScores, column: str) -> np.ndarray:
        sides = [self._side(name) for name in named.classes]
        if None in sides:
            raise InputError(
                f"The column {quoted(column)} has scores for {listed(named.classes)}, "
                f"but {self._known} are expected."
            )
        is_positive, none = np.array(sides, bool), np.full((len(named.values), 1), np.nan)
        own = np.fmax.reduce(np.hstack([none, named.values[:, is_positive]]), axis=1)
        others = named.values[:, ~is_positive] if not is_positive.all() else none
        if self.logits:
            return self._pick(np.column_stack([own, others]), 0)
        if len(self.negative_labels) == 1:  # a row may list only the likelier of two classes
            return np.where(np.isnan(own), _rounded(1 - others[:, 0], others[:, 0]), own)
        return own

    def _from_confidence(self, table: Table, predicted: str, values: np.ndarray) -> np.ndarray:
        _require_within(table, find_named(table, self.column), values, self.scale, "a confidence")
        said = read_classes(table, predicted)
        sides = [self._side(name) for name in said.names]
        if None in sides:
            stray = table.describe_cell(predicted, said.first_row(sides.index(None)))
            raise InputError(f"{stray}, but the predictions are expected to be {self._known}.")
        is_positive = np.array([*sides, False])[said.codes]
        scores = np.where(is_positive, values, _rounded(self.scale - values, values))
        scores[said.codes < 0] = np.nan
        return scores

    def _side(self, label: str) -> bool | None:
        """Whether the model's label means the positive class. None if it is not known."""
        if key(label) in map(key, self.positive_labels):
            return True
        return False if key(label) in map(key, self.negative_labels) else None

    @property
    def _known(self) -> str:
        return listed(dict.fromkeys((*self.positive_labels, *self.negative_labels)))


@remembered
def _named_scores(
    table: Table, column: str, names: str | None, fields: Sequence[str]
) -> NamedScores:
    if names:
        return read_beside_names(table, column, find_named(table, names))
    return read_entries(table, column, *fields)


def _beyond(scores: np.ndarray, *, highest: bool) -> float:
    """A round number just above or below the finite scores."""
    finite = scores[np.isfinite(scores)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    step = 10.0 ** math.floor(math.log10(max(high / 2 - low / 2, abs(low) / 1e3) or 1))
    steps = math.ceil(high / step) + 1 if highest else math.floor(low / step) - 1
    return float(f"{steps * step:.9g}")


def with_ends(decoding: Decoding, scores: np.ndarray) -> Decoding:
    """With stand-ins for any infinities among the scores."""
    if np.isneginf(scores).any():
        decoding = replace(decoding, lowest=_beyond(scores, highest=False))
    if np.isposinf(scores).any():
        decoding = replace(decoding, highest=_beyond(scores, highest=True))
    return decoding


def decoding_notes(decoding: Decoding, positive: str) -> Iterator[str]:
    column, about = quoted(decoding.column), f"The score for {quoted(positive)} is"
    if decoding.classes:
        return
    if decoding.length is not None:
        yield f"{about} element {decoding.element}, counting from 0, of each cell of {column}."
    if decoding.names or decoding.fields:
        yield f"{about} the number in {column} that goes with {listed(decoding.positive_labels)}."
    if decoding.logits:
        others = listed(decoding.other_columns) or "the rest"
        yield f"{column} holds logits, so the score is the log-odds against {others}."
    if decoding.predicted:
        what = "log of the confidence" if decoding.is_log else "confidence"
        yield (
            f"{column} is the {what} in {quoted(decoding.predicted)}, so its complement is "
            f"the score where that is not {quoted(decoding.positive_labels[0])}."
        )
    if decoding.percent:
        yield f"{column} holds percentages, which are read as probabilities: 50 is 0.5."
    for name, end in ("-inf", decoding.lowest), ("inf", decoding.highest):
        if end is not None:
            yield f"In {column}, {name} ranks beyond every other score, and is shown as {end:g}."


def _is_named(table: Table, column: str) -> bool:
    return column in table.columns or key(column) in map(key, table.columns)


def find_named(table: Table, column: str) -> str:
    """The column of this name. Unlike `Table.find`, it never takes "1" for a position."""
    if not _is_named(table, column):
        raise InputError(
            f"There is no column named {quoted(column)} in {table.name}. "
            f"Its columns are {listed(table.columns)}."
        )
    return table.find(column)


def refuse_infinite(table: Table, column: str, is_infinite: np.ndarray) -> None:
    if is_infinite.any():
        raise InputError(
            f"{table.describe_cell(column, is_infinite.argmax())}, which is not a finite number. "
            "Correct it, or empty the cell to leave the row out."
        )


def _require_within(table: Table, column: str, values: np.ndarray, top: int, what: str) -> None:
    if (outside := is_improbable(values / top)).any():
        raise InputError(
            f"{table.describe_cell(column, outside.argmax())}, which is not {what} from 0 to {top}."
        )


def _rounded(results: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Results from short decimals as short decimals: 1 - 0.573 must equal another row's 0.427."""
    if results.dtype != np.float64:
        return results
    return np.where(cells == cells.round(DECIMALS), results.round(DECIMALS), results)
