"""Which columns hold scores, and what they are scores of."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby

import numpy as np

from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Option
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import names
from thresholdlab.io.columns.guess.labels import hard_predictions, label_ranks
from thresholdlab.io.columns.roles import Roles, words_for
from thresholdlab.io.columns.survey import Column, columns_by_class, look_like_logits, sum_to_one
from thresholdlab.io.table import Table

NOT_SCORES = words_for("labels", "groups", "sizes") | {"sample"}
MAX_UNNAMED_MODELS = 20

# How much a column looks like a score.
UNLIKELY, NUMBER, SHARE, NAMED, NAMED_SHARE, PLAINLY = range(6)


def score_rank(column: Column) -> int | None:
    title = column.title
    named = names.suggests_score(title)
    if column.is_vector:
        return (NAMED_SHARE + names.mentions(title, names.PROBABILITY)) if named else NUMBER
    if not column.is_numeric:
        # Better to report the text in `score` than to pass on to some other column.
        return NAMED if names.is_just(title, names.PROBABILITY | {"score"}) else None
    is_plain = names.is_just(title, names.SCORE)
    if column.is_flag:
        is_hard = names.mentions(title, names.PREDICTED | names.LABEL)
        return None if not named else UNLIKELY if is_hard else NAMED
    if not is_plain and (column.is_id or names.is_just(title, NOT_SCORES, names.FILLER)):
        return None
    if names.mentions(title, names.BOOKKEEPING) and not (named and title[-1].isdigit()):
        return UNLIKELY
    if named:
        return NAMED + column.is_share + is_plain
    if names.mentions(title, names.WEIGHT | names.COVARIATE | names.AMOUNT) or column.levels == 1:
        return UNLIKELY
    return SHARE if column.is_share else NUMBER


@dataclass(frozen=True, eq=False)
class Candidates:
    """The columns that could be scores for these classes."""

    table: Table
    columns: Collection[Column]
    classes: Sequence[str]
    roles: Roles
    is_label_guessed: bool = False

    @cached_property
    def predictions(self) -> list[Column]:
        return hard_predictions(self.columns, self.classes, self.roles.label or "")

    @cached_property
    def by_class(self) -> list[dict[int, Column]]:
        usable = (c for c in self.free if c not in self.predictions and not c.is_vector)
        return columns_by_class(usable, self.classes, self.roles.label or "")

    @cached_property
    def free(self) -> list[Column]:
        taken = self.roles.columns() - {self.roles.score, self.roles.amount}
        return [column for column in self.columns if column.name not in taken]

    @cached_property
    def ranks(self) -> dict[Column, int]:
        ranks = {column: score_rank(column) for column in self.free}
        for column in self.predictions:
            if ranks.get(column) is not None and len(column.keys) <= len(self.classes):
                ranks[column] = UNLIKELY
        for model in self.by_class:
            for column in model.values():
                is_plain = len(model) == len(self.classes) and column.is_share
                ranks[column] = PLAINLY if is_plain else max(NAMED, ranks[column] or 0)
        return {column: rank for column, rank in ranks.items() if rank is not None}

    def class_of(self, column: Column) -> int | None:
        return next((i for model in self.by_class for i in model if model[i] is column), None)

    def scores_every_class(self, named: Column | None) -> bool:
        scores = [named] if named else [c for c, rank in self.ranks.items() if rank >= NUMBER]
        return any(len(model) == len(self.classes) for model in self.by_class) or any(
            column.width >= len(self.classes) for column in scores
        )

    def for_class(self, positive: int) -> list[Column]:
        """The candidates, without those for other classes where this one has its own."""
        others = set()
        for model in self.by_class:
            if own := model.get(positive):
                loose = [c for c in self.ranks if c.is_share and len(model) == 1]
                complements = [column for column in loose if sum_to_one([column, own])]
                others |= {*model.values(), *complements} - {own}
        return [column for column in self.ranks if column not in others]

    def best(self, positive: int) -> Column:
        usable = self.for_class(positive)
        if not usable:
            raise InputError(
                f"No column of {self.table.name} looks like scores. Its columns are "
                f"{listed(self.table.columns)}: name one with ",
                Option("score"),
                ".",
            )
        best = max(usable, key=self._preference)
        if self.class_of(best) is None and (rivals := self._other_classes(best, usable)):
            question = f"Which column is the score for the class {quoted(self.classes[positive])}?"
            logits = {"logits": True} if self.are_logits(best) else {}
            answers = [Answer(c.name, {"score": c.name} | logits) for c in (best, *rivals)]
            raise AmbiguousInputError(question, "score", answers)
        finer = [c.name for c in usable if self.ranks[c] >= NUMBER and not c.is_categorical]
        if best.is_flag and finer:
            question = f"{quoted(best.name)} holds only decisions. Which column is the score?"
            raise AmbiguousInputError(question, "score", [*finer, best.name])
        if self._is_for_another_label(best):
            question = f"No column is named as the score for {quoted(self.roles.label)}. Which is?"
            raise AmbiguousInputError(question, "score", [column.name for column in usable])
        if self.ranks[best] == UNLIKELY and (len(usable) > 1 or best not in self.predictions):
            question = "No column is named or shaped like a score. Which one is it?"
            raise AmbiguousInputError(question, "score", [column.name for column in usable])
        return best

    def _preference(self, column: Column) -> tuple[int, bool, bool]:
        """Of scores that look alike, the one named after the label: `fear_score` for `fear`."""
        rank, subject = self.ranks[column], names.subject(self.roles.label or "")
        own = names.subject(column.title)
        if self._is_for_another_label(column):
            return min(rank, NUMBER), False, False
        if subject and subject <= own:
            return max(rank, NAMED_SHARE) if rank >= NAMED else rank, subject == own, True
        return rank, False, False

    def _is_for_another_label(self, column: Column) -> bool:
        own = names.subject(column.title)
        if not own or own == names.subject(self.roles.label or "") or column.is_flag:
            return False
        return own in self._other_subjects and self.class_of(column) is None

    @cached_property
    def _other_subjects(self) -> set[frozenset[str]]:
        """What the file's other labels are about, if its label is one of several such."""
        if not names.subject(self.roles.label or ""):
            return set()
        return {names.subject(c.title) for c in label_ranks(self.columns, self.roles.columns())}

    def siblings(self, score: Column) -> list[Column]:
        """The same model's columns for other classes, or else those named like this one."""
        for model in self.by_class:
            if score in model.values() and len(model) > 1:
                return [column for column in model.values() if column is not score]
        own = names.words(score.title)
        return [
            column
            for column in self.ranks
            if column is not score and column.is_numeric and len(own) > 1
            if len(words := names.words(column.title)) == len(own)
            if words[:-1] == own[:-1] or words[1:] == own[1:]
        ]

    def are_logits(self, score: Column) -> bool:
        """Whether the score and the other classes' beside it look like logits."""
        if score.is_vector:
            values = score.vectors
        elif score.is_numeric:
            values = np.column_stack([c.numbers for c in (score, *self.siblings(score))])
        else:
            return False
        is_signed = names.mentions(score.title, names.LOGIT) or bool(np.any(values < 0))
        return is_signed and look_like_logits(values)

    @property
    def has_many_classes(self) -> bool:
        """Whether some columns are probabilities for more than two classes."""
        shares = [column for column in self.ranks if column.is_share and column.is_fractional]
        return len(shares) > 2 and len(self._complete_set(shares)) > 2

    def for_every_class(self) -> list[Column]:
        """A column for each class, or one of vectors or of a lone score. Empty if unclear."""
        ranks = {c: rank for c, rank in self.ranks.items() if c.is_vector or not c.is_whole}
        plain = [column for column in ranks if not column.is_vector]
        if complete := self._complete_set(plain):
            return complete
        best = max(ranks, key=ranks.__getitem__, default=None)
        if best and best.is_vector:
            return [best]
        if best is None or len(self.classes) == 2:
            return []
        logits = [c for c in plain if ranks[best] < SHARE or _first_word(c) == _first_word(best)]
        if len(logits) > 1 and not all(column.is_share for column in logits):
            return logits
        return [] if self.classes or list(ranks.values()).count(ranks[best]) > 1 else [best]

    def _complete_set(self, plain: list[Column]) -> list[Column]:
        """Columns that add up to 1, perhaps with a class that has no rows, or one a class."""
        by_name = [
            [column for column in self.columns if column in model.values()]
            for model in self.by_class
            if len(model) == len(self.classes) > 1
        ]
        families = [
            list(group) for _, group in groupby(sorted(plain, key=_first_word), _first_word)
        ]
        shares = [column for column in plain if self.ranks[column] >= SHARE]
        for group in chain(by_name, families, _trimmed(shares)):
            if len(group) > 1 and sum_to_one(group):
                return group
        named = next(iter(by_name), [])
        # Logits add up to nothing, so only its name can show a class that has no rows.
        stems = {names.words(column.title)[:-1] for column in named}
        is_logits = len(stems) == 1 and not names.LOGIT.isdisjoint(*stems)
        alike = [column for column in plain if names.words(column.title)[:-1] in stems]
        return alike if is_logits and len(alike) > len(named) else named

    def _other_classes(self, score: Column, usable: list[Column]) -> list[Column]:
        """The columns that look like the same model's scores for other classes."""
        others = [c for c in usable if c is not score and c.is_numeric and score.is_numeric]
        peers = [c for c in others if self.ranks[c] == self.ranks[score]]
        stem = names.words(score.title)[:-1]
        family = [c for c in others if stem and names.words(c.title)[:-1] == stem]
        for group in (*([column] for column in peers), family, peers):
            if group and sum_to_one([score, *group]):
                return group
        return [column for column in family if score.correlation(column) < -0.5]

    def models(self, score: Column, positive: int) -> tuple[str, ...]:
        """This column and those that look like other models' scores for the same class."""
        floor = SHARE if self.ranks.get(score, NUMBER) > NUMBER else NUMBER
        unnamed = sum(rank == SHARE for rank in self.ranks.values())
        floor = NAMED if unnamed > MAX_UNNAMED_MODELS else floor  # so many are features
        found = [score]
        for column in self.for_class(positive):
            is_like = column.is_numeric and self.ranks[column] >= floor and column is not score
            is_like = is_like and not self._is_for_another_label(column)
            if is_like and self.class_of(column) in (None, positive):
                neighbours = [each for each in (score, found[-1]) if each.is_numeric]
                if not any(sum_to_one([column, each]) for each in neighbours):
                    found.append(column)
        return tuple(column.name for column in self.columns if column in found)


def _trimmed(columns: list[Column]) -> Iterator[list[Column]]:
    """All the columns, then ever fewer: the classes' stand together, between a few others."""
    for dropped in range(min(len(columns), 6)):
        for start in range(dropped + 1):
            yield columns[start : start + len(columns) - dropped]
    yield [column for column in columns if not names.is_just(column.title, names.SCORE)]


def _first_word(column: Column) -> tuple[str, ...]:
    return names.words(column.title)[:1]
