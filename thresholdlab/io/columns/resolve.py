"""From the roles that the user gave to all of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.labels import default_positive
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.columns.cells import read_numbers
from thresholdlab.io.columns.classes import Classes, find_class, read_classes, recode
from thresholdlab.io.columns.guess_extras import guess_count, weight_notes, with_extras
from thresholdlab.io.columns.guess_labels import guess_label, no_label
from thresholdlab.io.columns.guess_scores import Candidates
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.columns.survey import Column, survey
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
    roles, classes = _with_label(table, columns.values(), given.located(table))
    found = Candidates(table, columns.values(), classes.names, roles)
    named = columns.get(roles.score or "")
    notes: list[str] = []
    if len(classes) > 2 or roles.correctness:
        roles = _many_classes(found, classes, named, notes)
    if roles.correctness:
        classes = _correctness(table, classes, roles.predicted or "")
    chosen = columns.get(roles.score or "")
    if roles.count is None:  # the counts decide which class is rarer, so they come first
        likely = chosen or found.best(_positive(table, classes, roles))
        trial = with_extras(columns.values(), replace(roles, score=likely.name))
        roles = replace(roles, count=guess_count(columns.values(), trial))
    positive = _positive(table, classes, roles)
    score = chosen or found.best(positive)
    if not roles.correctness:
        positive = _scored_class(found, score, positive, notes)
        if roles.predicted is None and len(classes) == 2:
            roles = replace(roles, predicted=found.predicted(score, positive))
    roles = replace(roles, score=score.name, positive=classes.names[positive])
    roles = with_extras(columns.values(), replace(roles, element=_element(score, classes, roles)))
    models = (score.name,) if roles.correctness else found.models(score, positive)
    notes += _choices(roles, () if named else models, score in found.predictions)
    notes += weight_notes(columns.values(), roles)
    return Resolved(roles, classes, positive, models, notes)


def _choices(roles: Roles, models: tuple[str, ...], is_hard: bool) -> Iterator[str]:
    if len(models) > 1:
        yield (
            f"The columns {listed(models)} look like scores. Using {quoted(roles.score)}; "
            "another can be chosen as the score (--score)."
        )
    if is_hard:
        yield f"{quoted(roles.score)} holds predicted labels, which leave little to threshold."
    if roles.count:
        yield f"Each row stands for as many cases as {quoted(roles.count)} says."


def _with_label(table: Table, columns: Collection[Column], roles: Roles) -> tuple[Roles, Classes]:
    label = roles.label or guess_label(columns, roles.columns())
    if label is None:
        raise no_label(table)
    if label == roles.score:
        raise InputError(f"The column {quoted(label)} cannot be both the label and the score.")
    classes = read_classes(table, label)
    if len(classes) < 2:
        held = f"only one class, {quoted(classes.names[0])}" if classes.names else "no labels"
        raise InputError(
            f"The column {quoted(label)} has {held}. A threshold needs rows of two classes."
        )
    return replace(roles, label=label), classes


def _positive(table: Table, classes: Classes, roles: Roles) -> int:
    if roles.positive is None:
        sizes = list(classes.sizes)
        if roles.count:
            count = np.nan_to_num(read_numbers(table, roles.count), posinf=0, neginf=0)
            sizes = np.bincount(classes.codes + 1, count, len(sizes) + 1)[1:].tolist()
        return 1 if roles.correctness else default_positive(classes.names, sizes)
    index = find_class(classes.names, roles.positive)
    if index is None:
        raise InputError(
            f"The positive class {quoted(roles.positive)} is not one of the classes from "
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
    """Make two classes of many, where the file or the user shows that many are meant."""
    roles, table = found.roles, found.table
    has_all = found.scores_every_class(named)
    score = named or max(found.ranks, key=found.ranks.__getitem__, default=None)
    predicted = roles.predicted
    if predicted is None and score and (named or not has_all):
        predicted = found.predicted(score, None)
    if predicted and score and (roles.correctness or len(read_classes(table, predicted)) > 2):
        if roles.rest:
            raise InputError(
                f"{quoted(score.name)} is the confidence in {quoted(predicted)}, which cannot "
                "score one class against the rest. Drop --one-vs-rest, or give --predicted none."
            )
        notes.append(
            f"With {len(classes):,} classes and the confidence in one, the question is whether "
            f"{quoted(predicted)} is right or wrong."
        )
        return replace(roles, score=score.name, predicted=predicted, correctness=True)
    if roles.correctness:
        raise InputError(
            "Name the predicted labels with --predicted, and their confidence with --score."
        )
    if not (roles.rest or has_all):
        raise _third_label(table, roles.label or "", classes)
    if roles.positive is None and named and (own := found.class_of(named)) is not None:
        roles = replace(roles, positive=classes.names[own])
    if roles.positive is None:
        question = f"There are {len(classes):,} classes. Which one is to be told from the rest?"
        raise AmbiguousInputError(question, "positive", classes.names)
    notes.append(f"Every class other than {quoted(roles.positive)} counts as negative.")
    return replace(roles, rest=True)


def _third_label(table: Table, label: str, classes: Classes) -> InputError:
    """The stray is the rarest label, and of those the last to appear."""
    rarest = np.flatnonzero(np.equal(classes.sizes, min(classes.sizes)))
    stray = max(rarest, key=lambda code: int(np.argmax(classes.codes == code)))
    others = [name for code, name in enumerate(classes.names) if code != stray]
    return InputError(
        f"{table.describe_cell(label, np.argmax(classes.codes == stray))}, "
        f"{'a third' if len(others) == 2 else 'another'} label beside {listed(others)}. "
        "Correct it, name another column with --label, or tell one class from the others "
        "with --positive and --one-vs-rest."
    )


def _correctness(table: Table, truth: Classes, predicted: str) -> Classes:
    said = recode(read_classes(table, predicted), truth.names)
    codes = np.where((said == -1) | (truth.codes == -1), -1, said == truth.codes)
    return Classes(codes, CORRECTNESS, (int(np.sum(codes == 0)), int(np.sum(codes == 1))))


def _element(score: Column, classes: Classes, roles: Roles) -> int | None:
    """Which number of a vector to take: classes come in sorted order, or are positions."""
    if not score.is_vector or roles.element is not None:
        return roles.element if score.is_vector else None
    width, positive = score.width, roles.positive or ""
    if width == len(classes):
        return classes.names.index(positive)
    if width == 1:
        return 0
    if all(name.isdecimal() and int(name) < width for name in classes.names):
        return int(positive)
    question = (
        f"{quoted(score.name)} has {width} numbers in a cell for {len(classes)} classes. "
        f"Which one, from 0, is the score for {quoted(positive)}?"
    )
    raise AmbiguousInputError(question, "element", map(str, range(width)))
