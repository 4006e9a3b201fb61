"""From the roles that the user gave to all of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from thresholdlab.core.classes import YES, find_class, is_yes_and_no, key
from thresholdlab.core.errors import (
    AmbiguousInputError,
    Answer,
    InputError,
    Message,
    NoLabelsError,
    OneClassError,
    Option,
)
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.extras import guess_count, weight_notes, with_extras
from thresholdlab.io.guess.labels import (
    FAINTLY,
    LABEL,
    Truth,
    graded_label,
    graded_question,
    is_ticked,
    label_question,
    label_rank,
    likeliest,
    no_label,
    stray_question,
    third_label_question,
)
from thresholdlab.io.guess.scores import (
    UNLIKELY,
    Candidates,
    Reading,
    decoding_of,
    no_score,
    ranked_question,
)
from thresholdlab.io.guess.survey import Column, class_sets, correlation, sum_to_one
from thresholdlab.io.layouts.cells import ABSENT, UNKNOWN, Classes, read_classes, read_numbers
from thresholdlab.io.layouts.decoding import Decoding, find_named
from thresholdlab.io.layouts.truth import label_notes, read_labels
from thresholdlab.io.roles import NONE, Roles, words_for
from thresholdlab.io.rows import rough_counts

CORRECTNESS = ("wrong", "right")
_MOST_TRIED, _MOST_RARE_LABELS, _ROWS_OF_A_RARE_CLASS = 40, 4, 100


class _NoLabelYetError(NoLabelsError, OneClassError):
    """The column of labels is blank, in all rows or in one part of a split."""


class _ColumnAClassError(AmbiguousInputError, NoLabelsError):
    """There are no labels, unless each column holds one class's scores."""


class ManyClassesError(AmbiguousInputError):
    """The table is read, as many classes, and what was asked for takes two."""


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
    def rows(self) -> np.ndarray:
        """The usual sample, with more rows of a rare class where the truth may have one."""
        table, rows = self.table, self.table.sampled_rows
        if len(rows) == len(table) or len(table.columns) < 3 or self.decoding:
            return rows
        label = self._stated.label
        columns = [Column(table, name) for name in ([label] if label else table.columns)]
        likely = [c for c in columns if c.is_binary and (label or label_rank(c))]
        for column in sorted(likely, key=lambda c: -(label_rank(c) or 0))[:_MOST_RARE_LABELS]:
            if column.keys.total() - max(column.keys.values()) < _ROWS_OF_A_RARE_CLASS:
                with suppress(InputError):
                    classes = read_classes(table, column.name)
                    is_rare = (classes.codes != np.argmax(classes.sizes)) & (classes.codes >= 0)
                    rare = np.flatnonzero(is_rare)
                    rows = np.union1d(rows, rare[:: len(rare) // _ROWS_OF_A_RARE_CLASS or 1])
        return rows

    @cached_property
    def columns(self) -> dict[str, Column]:
        table, rows = self.table, self.rows
        sample = table.sample if rows is table.sampled_rows else table.subset(rows)
        return {name: Column(table, name, sample) for name in table.columns}

    @cached_property
    def _sets(self) -> list[list[Column]]:
        return [] if self.decoding else class_sets(list(self.columns.values()))

    @cached_property
    def _stated(self) -> Roles:
        for name in self.given.columns() if self.decoding else ():
            if name != NONE:
                find_named(self.table, name)
        return self.given.located(self.table)

    @cached_property
    def trials(self) -> list[Truth]:
        """Each column that could be the truth, with the scores that would go with it."""
        stated = self._stated
        taken = stated.columns() | set(map(self.table.find, self.score_columns))
        free = (column for name, column in self.columns.items() if name not in taken)
        ranks = {column: rank for column in free if (rank := label_rank(column)) is not None}
        found = []
        for column in sorted(ranks, key=ranks.__getitem__, reverse=True)[:_MOST_TRIED]:
            blanks = "negative" if is_ticked(column) else None
            roles = replace(stated, label=column.name, label_above=None, missing_labels=blanks)
            with suppress(InputError):
                truth = read_labels(column.sample, roles)
                found.append(Truth(column, self._candidates(truth, roles)))
        return found

    @cached_property
    def truths(self) -> list[Truth]:
        return likeliest(self.trials) if self.given.label is None else []

    @cached_property
    def trial(self) -> Truth | None:
        """Of the given truth, or else of the likeliest."""
        if self.given.label is None:
            return next(iter(self.truths), None)
        return Truth(self.columns[self.roles.label], self.candidates) if self.roles.label else None

    @cached_property
    def roles(self) -> Roles:
        """The given roles, and the label if there is one."""
        roles = self._stated
        if roles.label is not None:
            return roles
        graded = graded_label(self.columns.values(), roles.columns())
        if graded and roles.label_above is not None:
            return replace(roles, label=graded.name)
        if len(self.truths) > 1:
            raise label_question(self.truths) or no_label(self.table)
        return replace(roles, label=self.truths[0].column.name if self.truths else None)

    @cached_property
    def classes(self) -> Classes:
        """Empty where there are no labels."""
        return read_labels(self.table, self.roles)

    @cached_property
    def candidates(self) -> Candidates:
        sampled = replace(self.classes, codes=self.classes.codes[self.rows])
        return self._candidates(sampled, self.roles)

    def _candidates(self, truth: Classes, roles: Roles) -> Candidates:
        return Candidates(self.table, list(self.columns.values()), self._sets, truth, roles)

    def two_classes(self) -> TwoClasses:
        self._require_two_classes()
        roles, classes, found = self.roles, self.classes, self.candidates
        named = self.columns.get(roles.score or "")
        notes = list(label_notes(roles))
        if len(classes) > 2 or roles.correctness:
            roles = _reduce_to_two(found, classes, named, notes)
        if roles.correctness:
            classes = _correctness(self.table, classes, roles.predicted or "", notes)
        if roles.count is None:  # the counts decide which class is rarer, so they come first
            likely = roles.score or self._reading(None, self._positive(classes, roles)).score.name
            trial = with_extras(found.columns, replace(roles, score=likely))
            roles = replace(roles, count=guess_count(found.columns, trial))
        positive = self._positive(classes, roles)
        score = self.columns.get(roles.score or "")
        if not (score and (roles.correctness or self.decoding)):
            reading = self._reading(score, positive)
            unsaid = {k: v for k, v in reading.options.items() if getattr(roles, k) is None}
            score, roles = reading.score, replace(roles, **unsaid)
        if not roles.correctness:
            positive = _scored_class(found, score, positive, notes)
        if roles.element is None and not self.decoding and score.is_ranked:
            raise ranked_question(found, score, _element(found, score, roles, positive))
        # A column or an element that the user picked is used alone, unless they say otherwise.
        is_open = roles.element is None if score.is_vector else not named
        is_by_class = score.is_vector or found.class_of(score) is not None
        if roles.logits is None and is_open and is_by_class and not self.decoding:
            roles = replace(roles, logits=found.are_logits(score) or None)
        roles = replace(roles, score=score.name, positive=classes.names[positive])
        roles = with_extras(
            found.columns, replace(roles, element=_element(found, score, roles, positive))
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

    def unlabelled(self) -> TwoClasses:
        """For scores with no truth, where every row stands as a negative."""
        roles, found = self.roles, self.candidates
        usable = {c: rank for c, rank in found.ranks.items() if c.is_numeric and rank > UNLIKELY}
        best = [c.name for c, rank in usable.items() if rank == max(usable.values())]
        if not (roles.score or best):
            raise no_score(self.table)
        if not roles.score and len(best) > 1:
            raise AmbiguousInputError("Which column is the score?", "score", best)
        score = roles.score or best[0]
        roles = replace(roles, score=score, positive=roles.positive or "positive")
        if roles.count is None:
            roles = replace(roles, count=guess_count(found.columns, roles))
        size, own = len(self.table), ("negative", str(roles.positive))
        classes = Classes(np.zeros(size, np.int16), own, (size, 0))
        decoding = self.decoding or decoding_of(self.table, roles)
        return TwoClasses(with_extras(found.columns, roles), classes, 1, (score,), decoding, [])

    def _reading(self, named: Column | None, positive: int) -> Reading:
        found = self.candidates
        ways = found.readings(positive, named)
        if not ways:
            raise no_score(self.table)
        first = ways[0].score
        is_likely = found.ranks.get(first) or ways[0].fit.is_clear or first in found.predictions
        if len(ways) == 1 and (named or (is_likely and not found.is_for_another_label(first))):
            return ways[0]
        if all(each.score is first for each in ways[1:]) and "predicted" in ways[0].options:
            question = f"Is {quoted(first.name)} the confidence in a predicted label, or the score?"
            raise AmbiguousInputError(question, "predicted", [Answer("", w.options) for w in ways])
        answers = [
            Answer(each.score.name, {"score": each.score.name} | each.options) for each in ways
        ]
        question = f"Which column is the score for the class {quoted(found.classes[positive])}?"
        raise AmbiguousInputError(question, "score", answers)

    def _require_two_classes(self) -> None:
        if self.given.label_above is None:
            self._rule_out_graded()
        if not (label := self.roles.label):
            raise no_label(self.table)
        is_marks = len(self.classes) == 1 and is_ticked(self.columns[label])
        doubted = [Truth(self.columns[label], self.candidates)] if is_marks else self.truths
        if doubted and self.given.label_above is None and (doubt := label_question(doubted)):
            raise doubt
        if label == self.roles.score:
            raise InputError(f"The column {quoted(label)} cannot be both the label and the score.")
        positive = self.roles.positive if self.roles.rest and self.decoding else None
        if positive is not None and find_class(self.classes.names, positive) is None:
            raise OneClassError(f"The column {quoted(label)} has no {quoted(positive)}.")
        if not self.classes:
            raise _NoLabelYetError(f"The column {quoted(label)} has no labels.")
        if len(self.classes) < 2:
            held = f"only one class, {listed(self.classes.names)}"
            raise OneClassError(
                f"The column {quoted(label)} has {held}. A threshold needs rows of two classes."
            )

    def _rule_out_graded(self) -> None:
        columns, taken = self.columns.values(), self._stated.columns()
        if self.given.label is not None:
            named = self.columns.get(self.roles.label or "")
            if named and named.is_graded and named.name != self.roles.score and not self.roles.rest:
                raise graded_question(named)
        elif graded := graded_label(columns, taken):
            rivals = [each for each in self.truths if each.rank > FAINTLY]
            fitted = (each.reading.values for each in rivals if each.reading and each.is_sound)
            is_likely = graded.is_share and all(
                correlation(graded.numbers, s) > 0.2 for s in fitted
            )
            if not rivals or (is_likely and all(each.rank < LABEL for each in rivals)):
                raise graded_question(graded, [each.column for each in rivals])

    def restacked(self) -> Guesser:
        """For a table with a column a class, the same roles over a row for each score."""
        given, columns = self.given, self.columns.values()
        is_unlabelled = not given.stacked and given.label is None and not self.truths
        if is_unlabelled and not graded_label(columns) and means_stacking(columns, given):
            given = replace(given, stacked=True)
        if not given.stacked:
            return self
        given = replace(given, label=STACKED_LABEL, score=SCORE, count="")
        return replace(self, table=stacked(self.table, given), given=given)

    @cached_property
    def _marked_class(self) -> int | None:
        """Of two classes by name, the one that is 1 where the file has the truth as a code too."""
        if len(self.classes) != 2 or is_yes_and_no(set(map(key, self.classes.names))):
            return None
        for twin in (each for top in self.truths for each in self.trials if each.is_twin_of(top)):
            if is_yes_and_no(twin.column.keys):
                marked = twin.found.truth.codes == twin.found.truth.positive()
                return int(self.candidates.truth.codes[marked].max())
        return None

    def _positive(self, classes: Classes, roles: Roles) -> int:
        if roles.positive is None and roles.correctness:
            return CORRECTNESS.index("right")
        if roles.positive is None and (code := self._marked_class) is not None:
            return code
        if roles.positive is None and (cases := rough_counts(self.table, roles)) is not None:
            classes = classes.with_counts(cases)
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
    has_all = bool(found.scored) or bool(named and named.width >= len(classes))
    is_top = (
        roles.correctness or roles.predicted or not has_all or (named and not found.model_of(named))
    )
    if is_top and (top := found.top_class(named)):
        score, predicted = top.score, top.options["predicted"]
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
    own = [(c, at) for model in found.by_class for at, c in model.items() if named in (None, c)]
    is_common = min(classes.sizes) > 0.05 * sum(classes.sizes)  # so none is a typing error
    if len(own) == 1 and is_common and roles.positive is None and not own[0][0].name[-1].isdigit():
        roles = replace(roles, score=own[0][0].name, positive=classes.names[own[0][1]], rest=True)
    if not (roles.rest or has_all):
        raise third_label_question(Column(table, roles.label or ""), classes, roles)
    if roles.positive is None and named and own:
        roles = replace(roles, positive=classes.names[own[0][1]])
    if roles.positive is None:
        if 0 < len(found.scored) < len(classes):
            raise stray_question(table, roles, classes, [classes.names[at] for at in found.scored])
        question = f"There are {len(classes):,} classes. Which one is to be told from the rest?"
        abstain = Answer(
            "None: answer with the likeliest class, and review the unsure", {"abstain": True}
        )
        raise ManyClassesError(question, "positive", [*[abstain] * has_all, *classes.names])
    notes.append(f"Every class other than {quoted(roles.positive)} counts as negative.")
    return replace(roles, rest=True)


def _correctness(table: Table, truth: Classes, predicted: str, notes: list[str]) -> Classes:
    own = read_classes(table, predicted)
    said = own.codes_among(truth.names)
    if own and not np.any(said >= 0):
        raise InputError(
            f"The predictions are {listed(own.names)}, but the labels are {listed(truth.names)}. "
            "Give each class the same name in both columns."
        )
    if strays := [name for name in own.names if find_class(truth.names, name) is None]:
        size = counted(int(np.sum(said == UNKNOWN)), "prediction")
        notes.append(f"No label is {listed(strays, 'or')}, which makes {size} wrong.")
    codes = np.where((said == ABSENT) | (truth.codes == ABSENT), ABSENT, said == truth.codes)
    return Classes(codes, CORRECTNESS, (int(np.sum(codes == 0)), int(np.sum(codes == 1))))


def _element(found: Candidates, score: Column, roles: Roles, code: int) -> int | None:
    """Which number of a vector to take: classes come in sorted order, or are positions."""
    if not score.is_vector or roles.element is not None:
        return roles.element if score.is_vector else None
    if score.is_named:
        return None
    classes = CORRECTNESS if roles.correctness else found.classes
    width, positive = score.width, classes[code]
    if width == len(classes):
        return found.positions_in(score)[code]
    if width == 1:
        return 0
    if all(name.isdecimal() and int(name) < width for name in classes):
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
    raise _ColumnAClassError(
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
