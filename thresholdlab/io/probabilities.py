"""A score for every class: for adjusting priors, and for answering with the likeliest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.arrays import are_probabilities
from thresholdlab.core.classes import key, without_affixes
from thresholdlab.core.curve.vocabulary import ANSWERING
from thresholdlab.core.errors import AmbiguousInputError, InputError, Option
from thresholdlab.core.multiclass.scorecard import adds_up
from thresholdlab.core.text import counted, joined, listed, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import as_text
from thresholdlab.io.formats.parsed import MAX_CLASSES
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.extras import guess_count, with_extras
from thresholdlab.io.guess.labels import HINTED, no_label, stray_question
from thresholdlab.io.guess.resolve import CORRECTNESS, Guesser, TwoClasses
from thresholdlab.io.guess.scores import decoding_of
from thresholdlab.io.guess.survey import Column, columns_by_class
from thresholdlab.io.layouts.cells import ABSENT, UNKNOWN, Classes, read_classes
from thresholdlab.io.layouts.decoding import Decoding, decoding_notes, find_named, refuse_infinite
from thresholdlab.io.roles import NONE
from thresholdlab.io.rows import LeftOut, UsableRows, is_count_table, read_sizes


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassScores(UsableRows):
    """`values` has a row a case and a column a class. They may be probabilities or logits."""

    values: np.ndarray
    classes: tuple[str, ...]
    labels: np.ndarray | None
    """Each row's true class as a position in `classes`, or -1, if the file has labels."""
    label: str | None
    columns: tuple[str, ...]


def read_class_scores(guess: Guesser) -> ClassScores:
    guess = _without_stray_label(guess)
    table, truth = guess.table, guess.classes
    if is_count_table(table):
        raise InputError("This is a table of counts. Priors need a row for each case.")
    notes = list(table.notes)
    named = [guess.columns[table.find(column)] for column in guess.score_columns]
    columns = named or guess.candidates.for_every_class
    if layout := _layout(guess, columns, notes, are_named=bool(named)):
        values = _values(layout, table, notes)
    else:
        layout, values = _from_one_score(guess, columns[0].name if columns else None, notes)
    notes += _count_notes(guess, layout.column)
    codes = truth.codes_among(layout.classes)
    if (codes == UNKNOWN).any():
        raise stray_question(table, guess.roles, truth, layout.classes)
    left_out = LeftOut.of(np.isnan(values).any(axis=1), codes, layout.classes)
    if len(left_out) == len(table):
        raise InputError(f"No row can be used. {left_out.sentence}")
    return ClassScores(
        table=table,
        values=left_out.dropped_from(values),
        classes=layout.classes,
        labels=left_out.dropped_from(codes).astype(np.intp) if truth else None,
        label=guess.roles.label if truth else None,
        columns=(layout.column, *layout.other_columns),
        notes=tuple(notes),
        left_out=left_out,
    )


def _without_stray_label(guess: Guesser) -> Guesser:
    """A binary column such as `is_vip` is not the truth for the scores of more classes."""
    if not guess.truths or any(t.rank > HINTED or len(t.column.keys) > 2 for t in guess.truths):
        return guess
    unlabelled = replace(guess, given=replace(guess.given, label=""))
    columns = unlabelled.candidates.for_every_class
    width = len(guess.score_columns) or sum(column.width for column in columns)
    is_one_model = guess.score_columns or len(columns) == 1 or columns in unlabelled.candidates.sets
    return unlabelled if width > 2 and is_one_model else guess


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


def _layout(
    guess: Guesser, columns: list[Column], notes: list[str], *, are_named: bool
) -> Decoding | None:
    """Where each class's score is. None if there is one plain score, for one of two classes."""
    table, truth = guess.table, guess.classes
    if len(columns) > 1:
        if len(truth) == 2 and not (are_named or table.has_header or guess.candidates.by_class):
            raise InputError(
                f"Nothing says which of the columns {listed(c.name for c in columns)} is for "
                f"which class. Name the columns in the order {listed(truth.names)}."
            )
        first, *others = (column.name for column in columns)
        classes = _classes_of(guess, columns, notes)
        return Decoding(column=first, other_columns=tuple(others), classes=classes)
    if columns and (score := columns[0]).is_vector:
        if score.is_ranked and not are_named:
            raise InputError(
                f"In every cell of {quoted(score.name)} the numbers fall, so they may be "
                "sorted by rank. Add the classes' names beside them. If they are in the order of "
                "the classes, name the column of scores yourself."
            )
        if score.is_named:
            return replace(score.decoding, classes=score.decoding.named_scores(table).classes)
        places = guess.candidates.positions_in(score) if score.width > 1 else [0, 1]
        return replace(score.decoding, classes=_by_position(places, truth, notes))
    if len(truth) == 2 or (columns and len(truth) < 2):
        return None
    raise InputError(
        f"Cannot tell which columns of {table.name} hold a score for each class. Name them, from "
        f"{listed(table.columns)}."
    )


def _values(layout: Decoding, table: Table, notes: list[str]) -> np.ndarray:
    values, columns = layout.matrix(table, notes), (layout.column, *layout.other_columns)
    if (is_infinite := values == np.inf).any():  # -inf is the logit of 0
        for column, own in zip(columns, np.hsplit(is_infinite, len(columns)), strict=True):
            refuse_infinite(table, column, own.max(axis=1))
    return _both_classes(values[:, 0], 1) if layout.is_lone else values


def _classes_of(guess: Guesser, columns: list[Column], notes: list[str]) -> tuple[str, ...]:
    table, truth = guess.table, guess.classes
    if len(columns) > MAX_CLASSES:
        raise InputError(f"There are {len(columns):,} classes; the limit is {MAX_CLASSES:,}.")
    headings = [column.name for column in columns]
    positions = [str(position) for position in range(len(columns))]
    classes = without_affixes(headings) if table.has_header else positions
    known = (m for m in guess.candidates.by_class if set(m.values()) <= set(columns))
    model = max([*columns_by_class(columns, truth.names), *known], key=len, default={})
    if len(model) == len(truth):
        if any(key(truth.names[code]) not in key(column.name) for code, column in model.items()):
            pairs = (f"{quoted(c.name)} for {quoted(truth.names[at])}" for at, c in model.items())
            notes.append(f"The scores are taken to be {joined(islice(pairs, 10))}.")
        for code, column in model.items():
            classes[columns.index(column)] = truth.names[code]
    elif classes == positions:
        classes = list(_by_position(range(len(columns)), truth, notes))
    return tuple(classes)


def _by_position(places: Sequence[int], truth: Classes, notes: list[str]) -> tuple[str, ...]:
    """The classes in the order of their numbers, from each one's place among those."""
    positions = tuple(map(str, range(len(places))))
    if len(truth) != len(places):
        return positions
    classes = tuple(truth.names[code] for code in np.argsort(places))
    if classes != positions:
        notes.append(f"The scores are taken to be for {listed(classes)}, in that order.")
    return classes


def _from_one_score(
    guess: Guesser, column: str | None, notes: list[str]
) -> tuple[Decoding, np.ndarray]:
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
    refuse_infinite(guess.table, decoding.column, score == np.inf)
    notes += decoding_notes(decoding, classes[positive])
    notes.append(
        f"{quoted(decoding.column)} is the score for the class {quoted(classes[positive])}."
    )
    return Decoding(column=decoding.column, classes=classes), _both_classes(score, positive)


def _both_classes(score: np.ndarray, positive: int) -> np.ndarray:
    """The other class gets the rest of a probability, or the 0 against which a logit is set."""
    other = np.maximum(1 - score, 0) if are_probabilities(score) else np.zeros_like(score)
    return np.column_stack([other, score] if positive else [score, other])


def answered(is_sure: pa.Array, decoding: Decoding, table: Table) -> pa.Array:
    """Each row's class, or the word for review. It is null without a prediction or a confidence."""
    classes = _predicted(decoding, table)
    return pc.if_else(classes.is_valid(), pc.if_else(is_sure, classes, decoding.unanswered), None)


def _predicted(decoding: Decoding, table: Table) -> pa.Array:
    """Each row's predicted class as text, or null."""
    if decoding.classes:
        codes = decoding.top_class(table).codes
        return pa.array(decoding.classes).take(pa.array(codes, mask=codes < 0))
    column = find_named(table, str(decoding.answer))
    cells = as_text(table.data[column]).combine_chunks()
    return pc.if_else(read_classes(table, column).codes >= 0, cells, None)


def right_or_wrong(guess: Guesser) -> TwoClasses:
    """Settle the roles, from a score for each class or from a label with its confidence."""
    if not guess.roles.label or not guess.classes:
        raise no_label(guess.table)
    if guess.roles.lower_is_positive or guess.roles.rest:
        other = Option("rest" if guess.roles.rest else "lower_is_positive")
        raise InputError("Abstaining takes each row's likeliest class. Drop ", other, ".")
    notes: list[str] = []
    decoding = guess.decoding or _decoding(guess, notes)
    if decoding.classes:
        found = _from_class_scores(guess, decoding, notes)
    else:
        roles = replace(guess.roles, correctness=True, positive=None)
        roles = replace(roles, predicted=decoding.answer, score=decoding.column or roles.score)
        found = replace(guess, given=roles).two_classes()
    if ANSWERING.passes in (*guess.classes.names, *decoding.classes):
        word = f"({ANSWERING.passes})"
        found.notes.append(
            f"A class is named {quoted(ANSWERING.passes)}, so unanswered rows get {quoted(word)}."
        )
        return replace(found, decoding=replace(found.decoding, unanswered=word))
    return found


def _decoding(guess: Guesser, notes: list[str]) -> Decoding:
    """Without `classes`, it holds as much as is known of a predicted label and its confidence."""
    roles, found = guess.roles, guess.candidates
    named = guess.columns.get(roles.score or "")
    if not roles.predicted:
        columns = _class_columns(guess, named)
        if sum(c.width for c in columns) > 1 or any(c.is_named for c in columns):
            return _of_class_scores(guess, columns, notes)
        if len(guess.classes) == 2:
            return _of_two_classes(guess, notes)
        if not found.top_class(named):
            raise InputError(
                "Abstaining needs a probability for each class, or the predicted label (",
                Option("predicted"),
                ") with its confidence (",
                Option("score"),
                ").",
            )
    return Decoding(column=roles.score or "", answer=roles.predicted or None)


def _class_columns(guess: Guesser, named: Column | None) -> list[Column]:
    """A column that the user names stands for its model's whole set."""
    found = guess.candidates
    usual = found.for_every_class
    if named is None or named in usual:
        return usual
    model = next((m.values() for m in found.by_class if named in m.values()), ())
    is_complete = len(model) == len(guess.classes)
    return [c for c in found.columns if c in model] if is_complete else [named]


def _of_class_scores(guess: Guesser, columns: list[Column], notes: list[str]) -> Decoding:
    layout = _layout(guess, columns, notes, are_named=True)
    assert layout
    values, logits = _values(layout, guess.table, notes), guess.roles.logits
    logits = guess.candidates.are_logits(columns[0]) if logits is None else logits
    if not (logits or are_probabilities(values) or adds_up(values / 100)):
        raise _not_probabilities(layout.column)
    is_blank = np.isnan(values)
    is_partial = is_blank.any(axis=1) & ~is_blank.all(axis=1)
    is_top_k = bool(layout.other_columns and is_partial.mean() >= 0.5)
    notes += ["Most rows score only some classes, taken to be their likeliest."] * is_top_k
    return replace(layout, logits=logits, is_top_k=is_top_k)


def _of_two_classes(guess: Guesser, notes: list[str]) -> Decoding:
    roles = guess.roles
    positive = roles.model_positive or roles.positive
    if positive == "right" and positive not in guess.classes.names:
        positive = None
    plain = replace(roles, abstain=False, correctness=False, logits=None, positive=positive)
    found = replace(guess, given=replace(plain, model_positive=None)).two_classes()
    column, names = found.decoding.column, found.classes.names
    if found.roles.predicted:
        return Decoding(column=column, answer=found.roles.predicted)
    notes += found.notes
    decoding = Decoding(
        column=column,
        length=found.decoding.length,
        classes=(names[1 - found.positive], names[found.positive]),
        logits=bool(roles.logits),
        scale=100 if roles.percent else 1,
    )
    scores = replace(decoding, classes=(), logits=False).read(guess.table) / decoding.scale
    if not (decoding.logits or are_probabilities(scores)):
        raise _not_probabilities(column)
    return decoding


def _not_probabilities(column: str) -> InputError:
    return InputError(
        f"Abstaining needs probabilities, and {quoted(column)} has scores outside 0 to 1. Say "
        "what they are with ",
        Option("logits"),
        " or ",
        Option("percent"),
        ".",
    )


def _from_class_scores(guess: Guesser, decoding: Decoding, notes: list[str]) -> TwoClasses:
    truth = guess.classes.codes_among(decoding.classes)
    unknown = int(np.sum(truth == UNKNOWN))
    if unknown > np.count_nonzero(truth >= 0):
        raise InputError(
            f"The labels are {listed(guess.classes.names)}, but the scores are for "
            f"{listed(decoding.classes)}. Name each column of scores after its class."
        )
    if unknown:
        notes.append(
            f"Any answer is wrong for {counted(unknown, 'row')} of a class that has no score."
        )
    said = decoding.top_class(guess.table).codes
    codes = np.where(truth == ABSENT, ABSENT, said == truth)
    sizes = int(np.sum(codes == 0)), int(np.sum(codes == 1))
    roles = replace(
        guess.roles,
        score=decoding.column,
        positive="right",
        model_positive=decoding.classes[1] if decoding.is_lone else None,
        predicted="",
        logits=decoding.logits or None,
        correctness=True,
    )
    if roles.count is None:
        columns = [c for c in guess.columns.values() if c.name not in decoding.other_columns]
        roles = replace(roles, count=guess_count(columns, with_extras(columns, roles)))
    if decoding.is_lone:
        notes.append(f"{quoted(decoding.column)} is the score for {quoted(decoding.classes[1])}.")
    softmax = ", after a softmax" * decoding.logits
    notes.append(
        f"The answer is the likeliest of {len(decoding.classes):,} classes, and the confidence is "
        f"its probability{softmax}."
    )
    return TwoClasses(
        roles=with_extras(guess.columns.values(), roles),
        classes=Classes(codes, CORRECTNESS, sizes),
        positive=CORRECTNESS.index("right"),
        models=(decoding.column,),
        decoding=decoding,
        notes=notes,
    )


def count_cases(guess: Guesser) -> dict[str, float]:
    table, given = guess.table, guess.given.located(guess.table)
    columns = list(guess.columns.values())
    counts = [c for c in columns if c.is_whole and names.is_just(c.title, names.COUNT)]
    others = [c for c in columns if c not in counts and c.name != given.count]
    words = [column for column in others if not column.is_numeric]
    if given.label is None and (len(others) == 1 or _is_by_class(words, table)):
        guess = Guesser(table, replace(given, label=(words or others)[0].name))
    if not (label := guess.roles.label):
        raise no_label(table, can_join=False)
    if not (classes := guess.classes):
        raise InputError(f"The column {quoted(label)} has no labels.")
    sizes = given.count
    if sizes is None and max(classes.sizes) == 1:
        sizes = _sizes_column([column for column in columns if column.name != label])
    elif sizes is None and len(columns) <= 3:
        sizes = next((c.name for c in counts if names.mentions(c.name, names.PLAIN_COUNT)), None)
    if not sizes:
        return dict(zip(classes.names, classes.sizes, strict=True))
    unlabelled = LeftOut.of(classes.codes == ABSENT, classes.codes, classes.names)
    labelled = replace(classes, codes=unlabelled.dropped_from(classes.codes))
    totals = labelled.totals(read_sizes(table, sizes, unlabelled)).tolist()
    return {k: int(n) if n.is_integer() else n for k, n in zip(classes.names, totals, strict=True)}


def _is_by_class(words: list[Column], table: Table) -> bool:
    """Whether the table has one column of words, with a row for each."""
    return len(words) == 1 and not words[0].is_id and len(words[0].keys) == len(table)


def _sizes_column(columns: list[Column]) -> str | None:
    """Beside classes that each occur once, the column of their counts or shares."""
    numbers = [c for c in columns if c.is_numeric and not (c.is_id and c.is_whole)]
    named = [c for c in numbers if c.is_whole and names.is_just(c.title, names.COUNT)]
    shares = [c for c in numbers if any(abs(c.values.sum() / t - 1) < 0.02 for t in (1, 100))]
    is_lone = len(numbers) == 1 and numbers[0].is_whole and numbers[0].values.min() > 1
    for found in named[:1], shares, numbers if is_lone else []:
        if len(found) == 1 and not names.mentions(found[0].title, names.WEIGHT):
            return found[0].name
    if numbers:
        question = "Each class has one row. Which column holds its count or share, if any?"
        raise AmbiguousInputError(question, "count", [*(c.name for c in numbers), NONE])
    return None
