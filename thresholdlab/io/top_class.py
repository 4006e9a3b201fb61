"""For abstaining: each row's predicted class, the confidence in it, and whether it is right."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.multiclass.abstaining import REVIEW
from thresholdlab.core.multiclass.scorecard import adds_up, are_probabilities
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.io.arrays import as_text
from thresholdlab.io.columns.classes import ABSENT, UNKNOWN, Classes, read_classes
from thresholdlab.io.columns.decode import Decoding, find_named
from thresholdlab.io.columns.guess.extras import guess_count, with_extras
from thresholdlab.io.columns.guess.labels import no_label
from thresholdlab.io.columns.resolve import CORRECTNESS, Guesser, TwoClasses
from thresholdlab.io.columns.survey import Column
from thresholdlab.io.probabilities import read_matrix
from thresholdlab.io.table import Table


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
    if REVIEW in (*guess.classes.names, *decoding.classes):
        word = f"({REVIEW})"
        found.notes.append(
            f"A class is named {quoted(REVIEW)}, so unanswered rows get {quoted(word)}."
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
        if not found.predictions:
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
    usual = found.for_every_class()
    if named is None or named in usual:
        return usual
    model = next((m.values() for m in found.by_class if named in m.values()), ())
    is_complete = len(model) == len(guess.classes)
    return [c for c in found.columns if c in model] if is_complete else [named]


def _of_class_scores(guess: Guesser, columns: list[Column], notes: list[str]) -> Decoding:
    first, *others = columns
    matrix = read_matrix(replace(guess, score_columns=[c.name for c in columns]), notes)
    logits = guess.roles.logits
    decoding = Decoding(
        column=first.name,
        other_columns=tuple(column.name for column in others),
        classes=matrix.classes,
        logits=guess.candidates.are_logits(first) if logits is None else logits,
    )
    if first.is_named:
        decoding = replace(decoding, names=first.names_column, fields=first.fields)
    elif first.is_vector:
        decoding = replace(decoding, length=first.width)
    values = matrix.values[~np.isnan(matrix.values).any(axis=1)]
    if len(values) and not (decoding.logits or are_probabilities(values) or adds_up(values / 100)):
        raise _not_probabilities(first.name)
    return decoding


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
    if not (decoding.logits or are_probabilities(np.nan_to_num(scores))):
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
