"""A score for every class, for adjusting priors."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.class_names import key
from thresholdlab.core.errors import AmbiguousInputError, InputError, Option
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import limits, names
from thresholdlab.io.columns.cells import read_numbers, read_vectors
from thresholdlab.io.columns.classes import UNKNOWN, Classes
from thresholdlab.io.columns.decode import Decoding, refuse_infinite
from thresholdlab.io.columns.guess.decoding import decoding_notes, decoding_of
from thresholdlab.io.columns.guess.extras import guess_count
from thresholdlab.io.columns.guess.labels import HINTED, label_ranks
from thresholdlab.io.columns.left_out import LeftOut, UsableRows
from thresholdlab.io.columns.resolve import Guesser
from thresholdlab.io.columns.roles import NONE
from thresholdlab.io.columns.survey import Column, columns_by_class, sum_to_one
from thresholdlab.io.counts import is_count_table
from thresholdlab.io.table import Table


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassScores(UsableRows):
    """`values` has a row a case and a column a class. They may be probabilities or logits."""

    values: np.ndarray
    classes: tuple[str, ...]
    labels: np.ndarray | None
    """Each row's true class as a position in `classes`, or -1, if the file has labels."""
    label: str | None
    columns: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Matrix:
    values: np.ndarray
    classes: tuple[str, ...]
    columns: tuple[str, ...]


def read_class_scores(guess: Guesser) -> ClassScores:
    guess = _without_stray_label(guess)
    table, truth = guess.table, guess.classes
    if is_count_table(table):
        raise InputError("This is a table of counts. Priors need a row for each case.")
    notes = list(table.notes)
    matrix = read_matrix(guess, notes)
    notes += _count_notes(guess, matrix.columns[0])
    codes = truth.codes_among(matrix.classes)
    if (unknown := codes == UNKNOWN).any():
        raise InputError(
            f"{table.describe_cell(str(guess.roles.label), unknown.argmax())}, but the scores are "
            f"for {listed(matrix.classes)}. Name each column of scores after its class."
        )
    left_out = LeftOut.of(np.isnan(matrix.values).any(axis=1), codes, matrix.classes)
    if len(left_out) == len(table):
        raise InputError(f"No row can be used. {left_out.sentence}")
    return ClassScores(
        table=table,
        values=left_out.dropped_from(matrix.values),
        classes=matrix.classes,
        labels=left_out.dropped_from(codes).astype(np.intp) if truth else None,
        label=guess.roles.label if truth else None,
        columns=matrix.columns,
        notes=tuple(notes),
        left_out=left_out,
    )


def _without_stray_label(guess: Guesser) -> Guesser:
    """A binary column such as `is_vip` is not the truth for the scores of more classes."""
    if guess.given.label is not None:
        return guess
    unlabelled = replace(guess, given=replace(guess.given, label=""))
    ranks = label_ranks(guess.columns.values())
    if not ranks or any(rank > HINTED or not c.is_binary for c, rank in ranks.items()):
        return guess
    columns = unlabelled.candidates.for_every_class()
    width = len(guess.score_columns) or sum(column.width for column in columns)
    is_one_model = guess.score_columns or len(columns) == 1 or sum_to_one(columns)
    is_logits = width > 2 and all(names.mentions(c.title, names.LOGIT) for c in columns)
    return unlabelled if width > 2 and (is_one_model or is_logits) else guess


def _count_notes(guess: Guesser, score: str) -> list[str]:
    try:
        count = guess_count(guess.columns.values(), replace(guess.roles, score=score))
    except AmbiguousInputError as doubt:
        return [f"Each row counts as one case, whatever {quoted(doubt.choices[0])} says."]
    if count:
        raise InputError(
            f"This is a table of counts ({quoted(count)}). Priors need a row for each case."
        )
    return []


def read_matrix(guess: Guesser, notes: list[str]) -> _Matrix:
    table, truth = guess.table, guess.classes
    named = [guess.columns[table.find(column)] for column in guess.score_columns]
    columns = named or guess.candidates.for_every_class()
    if len(columns) > 1:
        if len(truth) == 2 and not (named or table.has_header):
            raise InputError(
                f"Nothing says which of the columns {listed(c.name for c in columns)} is for "
                f"which class. Name the columns in the order {listed(truth.names)}."
            )
        return _from_columns(table, columns, truth, notes)
    if columns and columns[0].is_named:
        score = columns[0]
        layout = Decoding(column=score.name, names=score.names_column, fields=score.fields)
        found = layout.named_scores(table)
        return _Matrix(found.values, found.classes, (score.name,))
    if columns and columns[0].is_vector:
        if columns[0].is_ranked and not named:
            raise InputError(
                f"In every cell of {quoted(columns[0].name)} the numbers fall, so they may be "
                "sorted by rank. Add the classes' names beside them. If they are in the order of "
                "the classes, name the column of scores yourself."
            )
        return _from_vectors(table, columns[0].name, truth, notes)
    if len(truth) == 2 or (columns and len(truth) < 2):
        return _from_one_score(guess, columns[0].name if columns else None, notes)
    raise InputError(
        f"Cannot tell which columns of {table.name} hold a score for each class. Name them, from "
        f"{listed(table.columns)}."
    )


def _from_columns(table: Table, columns: list[Column], truth: Classes, notes: list[str]) -> _Matrix:
    if len(columns) > limits.MAX_CLASSES:
        raise InputError(
            f"There are {len(columns):,} classes; the limit is {limits.MAX_CLASSES:,}."
        )
    headings = [column.name for column in columns]
    positions = [str(position) for position in range(len(columns))]
    classes = _without_affixes(headings) if table.has_header else positions
    model = max(columns_by_class(columns, truth.names), key=len, default={})
    if len(model) == len(truth):
        for code, column in model.items():
            classes[columns.index(column)] = truth.names[code]
    elif classes == positions:
        classes = list(_by_position(len(columns), truth, notes))
    parts = [read_numbers(table, heading, notes=notes) for heading in headings]
    for heading, part in zip(headings, parts, strict=True):
        refuse_infinite(table, heading, np.maximum(part, 0))  # -inf is the logit of 0
    return _Matrix(np.column_stack(parts), tuple(classes), tuple(headings))


def _without_affixes(columns: list[str]) -> list[str]:
    """The part of each name that differs.

    >>> _without_affixes([".pred_cat", ".pred_cow"]), _without_affixes(["p0", "p1"])
    (['cat', 'cow'], ['0', '1'])
    """
    parts = [re.findall(r"[^\W\d_]+|-?\d+(?:\.\d+)?|.", column) for column in columns]
    for end in (0, -1):
        while all(len(each) > 1 and each[end] == parts[0][end] for each in parts):
            parts = [each[1:] if end == 0 else each[:-1] for each in parts]
    short = ["".join(each) for each in parts]
    return short if len(set(map(key, short))) == len(columns) else list(columns)


def _by_position(width: int, truth: Classes, notes: list[str]) -> tuple[str, ...]:
    positions = tuple(map(str, range(width)))
    if len(truth) != width or truth.names == positions:
        return positions
    notes.append(f"The scores are taken to be for {listed(truth.names)}, in that order.")
    return truth.names


def _from_vectors(table: Table, column: str, truth: Classes, notes: list[str]) -> _Matrix:
    values = read_vectors(table, column)
    refuse_infinite(table, column, np.fmax(values, 0).max(axis=1))
    if values.shape[1] == 1:
        values = _both_classes(values[:, 0], 1)
    return _Matrix(values, _by_position(values.shape[1], truth, notes), (column,))


def _from_one_score(guess: Guesser, column: str | None, notes: list[str]) -> _Matrix:
    roles, positive = replace(guess.roles, score=column, count=NONE), 1
    if roles.lower_is_positive:
        raise InputError(
            "Priors need a class's probability, which rises with that class. Drop ",
            Option("lower_is_positive"),
            ", and make the other class the positive one.",
        )
    classes: tuple[str, ...] = ("0", "1")
    if len(guess.classes) == 2:
        found = Guesser(guess.table, roles).two_classes()
        classes, positive, decoding = found.classes.names, found.positive, found.decoding
    else:
        decoding = decoding_of(guess.table, roles)
    score = decoding.read(guess.table, notes)
    refuse_infinite(guess.table, decoding.column, np.fmax(score, 0))
    notes += decoding_notes(decoding, classes[positive])
    notes.append(
        f"{quoted(decoding.column)} is the score for the class {quoted(classes[positive])}."
    )
    return _Matrix(_both_classes(score, positive), classes, (decoding.column,))


def _both_classes(score: np.ndarray, positive: int) -> np.ndarray:
    """The other class gets the rest of a probability, or the 0 against which a logit is set."""
    is_logit = np.any((score < -0.001) | (score > 1.001))
    other = np.zeros_like(score) if is_logit else np.maximum(1 - score, 0)
    return np.column_stack([other, score] if positive else [score, other])
