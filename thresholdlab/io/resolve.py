"""From the roles that the user gave to all of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.errors import InputError
from thresholdlab.core.labels import default_positive
from thresholdlab.io.cells import read_numbers, read_vectors
from thresholdlab.io.classes import Classes, find_class, read_classes, recode
from thresholdlab.io.errors import AmbiguousInputError, listed, quoted
from thresholdlab.io.guess_extras import guess_count, weight_notes, with_extras
from thresholdlab.io.guess_labels import guess_label, no_label
from thresholdlab.io.guess_scores import Candidates
from thresholdlab.io.roles import Roles
from thresholdlab.io.survey import Column, survey
from thresholdlab.io.table import Table

CORRECTNESS = ("wrong", "right")


@dataclass(frozen=True, eq=False)
class Resolved:
    roles: Roles
    classes: Classes
    positive: int
    models: tuple[str, ...]
    notes: list[str]


def resolve(table: Table, given: Roles) -> Resolved:
    """Guess from a sample of rows; the labels are then read from all of them."""
    columns = survey(table)
    roles = given.located(table)
    label = roles.label or guess_label(columns.values(), roles.columns())
    if label is None:
        raise no_label(table)
    if label == roles.score:
        raise InputError(f"The column {quoted(label)} cannot be both the label and the score.")
    roles = replace(roles, label=label)
    classes = read_classes(table, label)
    _require_two(label, classes)
    found = Candidates(table, columns.values(), classes.names, roles)
    named = columns.get(roles.score or "")
    notes: list[str] = []
    if len(classes) > 2 or roles.correctness:
        roles = _many_classes(found, classes, named, notes)
    if roles.correctness:
        classes = _correctness(table, classes, roles.predicted or "")
    positive = _positive(classes, roles)
    score = columns[roles.score] if roles.score else found.best(positive)
    if roles.count is None:
        roles = with_extras(columns.values(), replace(roles, score=score.name))
        roles = replace(roles, count=guess_count(columns.values(), roles))
    if roles.count:
        notes.append(f"Each row stands for as many cases as {quoted(roles.count)} says.")
        positive = _positive(classes, roles, read_numbers(table, roles.count))
        score = named or (score if roles.correctness else found.best(positive))
    if not roles.correctness:
        positive = _scored_class(found, score, positive, notes)
        if roles.predicted is None and len(classes) == 2:
            roles = replace(roles, predicted=found.predicted(score, positive))
    roles = replace(roles, score=score.name, positive=classes.names[positive])
    roles = with_extras(columns.values(), _with_element(score, classes, roles, notes))
    models = (score.name,) if roles.correctness else found.models(score, positive)
    if named is None and len(models) > 1:
        notes.append(
            f"The columns {listed(models)} all look like scores. Using {quoted(score.name)}; "
            "choose another as the score (--score)."
        )
    notes += weight_notes(columns.values(), roles)
    return Resolved(roles, classes, positive, models, notes)


def _require_two(label: str, classes: Classes) -> None:
    if len(classes) < 2:
        held = f"only one class, {quoted(classes.names[0])}" if classes.names else "no labels"
        raise InputError(
            f"The column {quoted(label)} has {held}. A threshold needs rows of two classes."
        )


def _positive(classes: Classes, roles: Roles, count: np.ndarray | None = None) -> int:
    if roles.positive is None:
        sizes = classes.sizes
        if count is not None:
            sizes = tuple(np.bincount(classes.codes + 1, np.nan_to_num(count), len(sizes) + 1)[1:])
        return 1 if roles.correctness else default_positive(classes.names, sizes)
    index = find_class(classes.names, roles.positive)
    if index is None:
        raise InputError(
            f"The positive class {quoted(roles.positive)} is not one of the labels in "
            f"{quoted(roles.label)}, which are {listed(classes.names)}."
        )
    return index


def _scored_class(found: Candidates, score: Column, positive: int, notes: list[str]) -> int:
    """The positive class, given that a column named after one class scores that class."""
    roles, scored = found.roles, found.class_of(score)
    if scored is None or (scored == positive) != roles.lower_is_positive:
        return positive
    about = f"{quoted(score.name)} is the score for {quoted(found.classes[scored])}"
    if roles.positive is None and not roles.lower_is_positive:
        notes.append(f"{about}, so that is the positive class.")
        return scored
    if not roles.lower_is_positive:
        notes.append(
            f"{about}, not for {quoted(found.classes[positive])}. You may want lower scores to "
            "mean positive (--lower-is-positive)."
        )
    return positive


def _many_classes(
    found: Candidates, classes: Classes, named: Column | None, notes: list[str]
) -> Roles:
    """Make two classes of many, where the file or the user shows that there are meant to be many."""
    roles, table = found.roles, found.table
    vectors = [c for c in ([named] if named else found.ranks) if c.is_vector]
    has_all = any(len(model) == len(classes) for model in found.by_class) or any(
        read_vectors(table.sample, column.name).shape[1] >= len(classes) for column in vectors
    )
    if not (roles.rest or (has_all and not roles.predicted)) or roles.correctness:
        score = named or max(found.ranks, key=found.ranks.__getitem__, default=None)
        predicted = roles.predicted
        if predicted is None and score is not None:
            predicted = found.predicted(score, None)
        if not predicted or score is None:
            raise _third_label(table, roles.label or "", classes)
        if not roles.correctness and len(read_classes(table, predicted)) <= 2:
            raise _third_label(table, roles.label or "", classes)
        notes.append(
            f"With {len(classes):,} classes and the confidence in one, the question is whether "
            f"{quoted(predicted)} is right or wrong."
        )
        return replace(roles, score=score.name, predicted=predicted, correctness=True)
    if roles.predicted:
        raise InputError(
            "The confidence in a predicted label says nothing of the other classes, so it cannot "
            "score one class against the rest. Drop --one-vs-rest or --predicted."
        )
    if roles.positive is None and named is not None and (own := found.class_of(named)) is not None:
        roles = replace(roles, positive=classes.names[own])
    if roles.positive is None:
        question = f"There are {len(classes):,} classes. Which one is to be told from the rest?"
        raise AmbiguousInputError(question, "positive", classes.names)
    notes.append(f"Every class other than {quoted(roles.positive)} counts as negative.")
    return replace(roles, rest=True)


def _third_label(table: Table, label: str, classes: Classes) -> InputError:
    order = np.argsort(np.negative(classes.sizes), kind="stable")
    if len(classes) < 3:
        return InputError("Name the column of predicted labels with --predicted.")
    row = int(np.isin(classes.codes, order[2:]).argmax())
    return InputError(
        f"{table.describe_cell(label, row)}, a third label beside "
        f"{listed(classes.names[i] for i in sorted(order[:2]))} ({len(classes):,} in all). Correct "
        "it, or tell one class from all the others with --positive and --one-vs-rest."
    )


def _correctness(table: Table, truth: Classes, predicted: str) -> Classes:
    said = recode(read_classes(table, predicted), truth.names)
    codes = np.where((said == -1) | (truth.codes == -1), -1, said == truth.codes)
    return Classes(codes, CORRECTNESS, (int(np.sum(codes == 0)), int(np.sum(codes == 1))))


def _with_element(score: Column, classes: Classes, roles: Roles, notes: list[str]) -> Roles:
    """Which number of a vector to take: classes come in sorted order, or are positions."""
    if not score.is_vector:
        return replace(roles, element=None)
    if roles.element is not None:
        return roles
    width = read_vectors(score.table.sample, score.name).shape[1]
    positive = roles.positive or ""
    if width == len(classes):
        element = classes.names.index(positive)
    elif width == 1:
        element = 0
    elif all(name.isdecimal() and int(name) < width for name in classes.names):
        element = int(positive)
    else:
        question = (
            f"{quoted(score.name)} has {width} numbers in a cell for {len(classes)} classes. "
            f"Which one, from 0, is the score for {quoted(positive)}?"
        )
        raise AmbiguousInputError(question, "element", map(str, range(width)))
    return replace(roles, element=element)
