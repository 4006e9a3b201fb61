"""From the roles that the user gave to all of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from thresholdlab.core.classes import YES, find_class, key
from thresholdlab.core.errors import (
    AmbiguousInputError,
    Answer,
    InputError,
    Message,
    OneClassError,
    Option,
)
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats import names
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.extras import guess_count, weight_notes, with_extras
from thresholdlab.io.guess.labels import (
    LABEL,
    graded_label,
    graded_question,
    guess_label,
    holds_classes,
    label_notes,
    label_ranks,
    no_label,
    read_labels,
    third_label_question,
)
from thresholdlab.io.guess.scores import (
    Candidates,
    confidence_question,
    decoding_of,
    guess_predicted,
    ranked_question,
)
from thresholdlab.io.guess.survey import Column, sum_to_one
from thresholdlab.io.layouts.cells import ABSENT, Classes, read_classes, read_numbers
from thresholdlab.io.layouts.decoding import Decoding, find_named
from thresholdlab.io.roles import NONE, Roles, words_for

CORRECTNESS = ("wrong", "right")


@dataclass(frozen=True, eq=False)
class TwoClasses:
    """Every role settled, for telling the class `positive` from the other or the rest."""

    roles: Roles
    classes: Classes
    positive: int
    models: tuple[str, ...]
    decoding: Decoding
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Guesser:
    """Guesses from a sample of rows, for any number of classes. Labels are read from all rows."""

    table: Table
    given: Roles
    score_columns: Sequence[str] = ()
    """Each class's scores, where the user names them."""
    decoding: Decoding | None = None
    """A recorded one, which leaves nothing about the scores to guess."""

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {name: Column(self.table, name) for name in self.table.columns}

    @cached_property
    def roles(self) -> Roles:
        """The given roles, and the label if there is one."""
        for name in self.given.columns() if self.decoding else ():
            if name != NONE:
                find_named(self.table, name)
        roles = self.given.located(self.table)
        if roles.label is not None:
            return roles
        taken = roles.columns() | set(map(self.table.find, self.score_columns))
        graded = None if roles.label_above is None else graded_label(self.columns.values(), taken)
        label = graded.name if graded else guess_label(self.columns.values(), taken)
        return replace(roles, label=label)

    @cached_property
    def classes(self) -> Classes:
        """Empty where there are no labels."""
        return read_labels(self.table, self.roles)

    @cached_property
    def candidates(self) -> Candidates:
        columns, is_guessed = self.columns.values(), self.given.label is None
        return Candidates(self.table, columns, self.classes.names, self.roles, is_guessed)

    def two_classes(self) -> TwoClasses:
        self._require_two_classes()
        roles, classes, found = self.roles, self.classes, self.candidates
        named = self.columns.get(roles.score or "")
        notes = list(label_notes(roles))
        if len(classes) > 2 or roles.correctness:
            roles = _reduce_to_two(found, classes, named, notes)
        if roles.correctness:
            classes = _correctness(self.table, classes, roles.predicted or "")
        chosen = self.columns.get(roles.score or "")
        if roles.count is None:  # the counts decide which class is rarer, so they come first
            likely = chosen or found.best(self._positive(classes, roles))
            trial = with_extras(found.columns, replace(roles, score=likely.name))
            roles = replace(roles, count=guess_count(found.columns, trial))
        positive = self._positive(classes, roles)
        score = chosen or found.best(positive)
        if not roles.correctness:
            positive = _scored_class(found, score, positive, notes)
            if roles.predicted is None and len(classes) == 2:
                roles = replace(roles, predicted=guess_predicted(found, score, positive))
        if roles.element is None and not self.decoding and score.is_ranked:
            raise ranked_question(found, score, _element(score, classes, roles, positive))
        # A column or an element that the user picked is used alone, unless they say otherwise.
        is_open = roles.element is None if score.is_vector else not named
        is_by_class = score.is_vector or found.class_of(score) is not None
        if roles.logits is None and is_open and is_by_class and not self.decoding:
            roles = replace(roles, logits=found.are_logits(score) or None)
        roles = replace(roles, score=score.name, positive=classes.names[positive])
        roles = with_extras(
            found.columns, replace(roles, element=_element(score, classes, roles, positive))
        )
        models = (score.name,) if roles.correctness else found.models(score, positive)
        notes += _notes(roles, () if named else models, score in found.predictions)
        notes += weight_notes(found.columns, roles)
        is_implied = roles.correctness or found.class_of(score) is not None
        if self.given.positive is None and not is_implied and key(str(roles.positive)) not in YES:
            notes.append(_positive_note(classes, positive))
        others = [c.name for c in found.siblings(score) if roles.logits and not score.is_vector]
        decoding = self.decoding or decoding_of(self.table, roles, classes.names, others)
        return TwoClasses(roles, classes, positive, models, decoding, notes)

    def _require_two_classes(self) -> None:
        label = self.roles.label
        if self.roles.label_above is None:
            self._rule_out_graded()
        if not label:
            raise no_label(self.table)
        if label == self.roles.score:
            raise InputError(f"The column {quoted(label)} cannot be both the label and the score.")
        positive = self.roles.positive if self.roles.rest and self.decoding else None
        if positive is not None and find_class(self.classes.names, positive) is None:
            raise OneClassError(f"The column {quoted(label)} has no {quoted(positive)}.")
        if len(self.classes) < 2:
            held = f"only one class, {listed(self.classes.names)}" if self.classes else "no labels"
            raise OneClassError(
                f"The column {quoted(label)} has {held}. A threshold needs rows of two classes."
            )

    def _rule_out_graded(self) -> None:
        columns, taken = self.columns.values(), self.given.located(self.table).columns()
        if self.given.label is not None:
            named = self.columns.get(self.roles.label or "")
            if named and named.is_graded and named.name != self.roles.score and not self.roles.rest:
                raise graded_question(named)
        elif graded := graded_label(columns, taken):
            rivals = label_ranks(columns, taken)
            is_likely = graded.is_share and max(rivals.values(), default=0) < LABEL
            if is_likely or not self.roles.label:
                raise graded_question(graded, list(rivals))

    def restacked(self) -> Guesser:
        """For a table with a column a class, the same roles over a row for each score."""
        given, columns = self.given, self.columns.values()
        is_unlabelled = not given.stacked and given.label is None and not self.roles.label
        if is_unlabelled and not graded_label(columns) and means_stacking(columns, given):
            given = replace(given, stacked=True)
        if not given.stacked:
            return self
        given = replace(given, label=STACKED_LABEL, score=SCORE, count="")
        return replace(self, table=stacked(self.table, given), given=given)

    def _positive(self, classes: Classes, roles: Roles) -> int:
        if roles.positive is None and roles.correctness:
            return CORRECTNESS.index("right")
        if roles.positive is None and roles.count:
            cases = np.nan_to_num(read_numbers(self.table, roles.count), posinf=0, neginf=0)
            classes = classes.with_counts(cases.clip(0, 2**53))
        return classes.positive(roles.positive)


def _notes(roles: Roles, models: tuple[str, ...], is_hard: bool) -> Iterator[str]:
    if len(models) > 1:
        yield Message(
            f"The columns {listed(models)} look like scores. Using {quoted(roles.score)}; "
            "another can be chosen as the score (",
            Option("score"),
            ").",
        )
    if is_hard:
        yield f"{quoted(roles.score)} holds predicted labels, which leave little to threshold."
    if roles.count:
        yield f"Each row stands for as many cases as {quoted(roles.count)} says."


def _positive_note(classes: Classes, positive: int) -> Message:
    reason = ", as it is the rarer" if classes.sizes[positive] < max(classes.sizes) else ""
    taken = f"{quoted(classes.names[positive])} is taken as the positive class{reason} ("
    return Message(taken, Option("positive"), " changes that).")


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
        about += f", not for {quoted(found.classes[positive])}."
        notes.append(Message(about, " You may want ", Option("lower_is_positive"), "."))
    return positive


def _reduce_to_two(
    found: Candidates, classes: Classes, named: Column | None, notes: list[str]
) -> Roles:
    """Make two classes of many, where the file or the user shows that many are meant."""
    roles, table = found.roles, found.table
    has_all = found.scores_every_class(named)
    score = named or max(found.ranks, key=found.ranks.__getitem__, default=None)
    predicted = roles.predicted
    if predicted is None and score and (named or not has_all):
        predicted = guess_predicted(found, score, None)
    if predicted and score and (roles.correctness or len(read_classes(table, predicted)) > 2):
        if roles.rest:
            raise InputError(
                f"{quoted(score.name)} is the confidence in {quoted(predicted)}, which cannot "
                "score one class against the rest. Drop ",
                Option("rest"),
                ", or give ",
                Option("predicted", NONE),
                ".",
            )
        notes.append(
            f"With {len(classes):,} classes and the confidence in one, the question is whether "
            f"{quoted(predicted)} is right or wrong."
        )
        # A record of version 1 states `correctness` alone, and goes on flagging.
        is_for_flags = roles.correctness or roles.lower_is_positive or roles.positive == "wrong"
        roles = replace(roles, abstain=roles.abstain or not is_for_flags)
        return replace(roles, score=score.name, predicted=predicted, correctness=True)
    if roles.correctness:
        needed = Option("predicted"), ", and their confidence with ", Option("score")
        raise InputError("Name the predicted labels with ", *needed, ".")
    if not (roles.rest or has_all):
        free = [c for c in found.columns if c.name not in roles.columns() and c.is_categorical]
        alike = [c for c in free if len(c.keys) > 2 and holds_classes(c, classes.names)]
        if alike and score and score.is_share and predicted is None:
            raise confidence_question(found, score, alike)
        raise third_label_question(Column(table, roles.label or ""), classes, roles)
    if roles.positive is None and named and (own := found.class_of(named)) is not None:
        roles = replace(roles, positive=classes.names[own])
    if roles.positive is None:
        question = f"There are {len(classes):,} classes. Which one is to be told from the rest?"
        raise AmbiguousInputError(question, "positive", classes.names)
    notes.append(f"Every class other than {quoted(roles.positive)} counts as negative.")
    return replace(roles, rest=True)


def _correctness(table: Table, truth: Classes, predicted: str) -> Classes:
    said = read_classes(table, predicted).codes_among(truth.names)
    codes = np.where((said == ABSENT) | (truth.codes == ABSENT), ABSENT, said == truth.codes)
    return Classes(codes, CORRECTNESS, (int(np.sum(codes == 0)), int(np.sum(codes == 1))))


def _element(score: Column, classes: Classes, roles: Roles, code: int) -> int | None:
    """Which number of a vector to take: classes come in sorted order, or are positions."""
    if not score.is_vector or roles.element is not None:
        return roles.element if score.is_vector else None
    if score.is_named:
        return None
    width, positive = score.width, classes.names[code]
    if width == len(classes):
        return code
    if width == 1:
        return 0
    if all(name.isdecimal() and int(name) < width for name in classes.names):
        return int(positive)
    question = (
        f"{quoted(score.name)} has {width} numbers in a cell for {len(classes)} classes. "
        f"Which one, from 0, is the score for {quoted(positive)}?"
    )
    raise AmbiguousInputError(question, "element", map(str, range(width)))


STACKED_LABEL, SCORE = "class", "score"


def stacked(table: Table, roles: Roles) -> Table:
    """A row for each filled cell if the roles ask for that, and otherwise the table as it is."""
    if not roles.stacked or {STACKED_LABEL, SCORE} <= set(table.columns):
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
        data=pa.table({STACKED_LABEL: pa.array(classes).take(codes), SCORE: scores[filled]}),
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
