"""Which columns hold scores, and what they are scores of."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholdlab.core.errors import InputError
from thresholdlab.io import names
from thresholdlab.io.cells import read_numbers
from thresholdlab.io.classes import read_classes, recode
from thresholdlab.io.errors import AmbiguousInputError, listed, quoted
from thresholdlab.io.guess_labels import hard_predictions
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.io.survey import Column, class_columns, sum_to_one
from thresholdlab.io.table import Table

NOT_SCORES = names.WEIGHT | names.AMOUNT | names.FOLD | names.COVARIATE | names.COUNT
NOT_SCORES |= names.SEGMENT | names.SPLIT | names.LABEL | names.TRUTH

# How much a column looks like a score.
UNLIKELY, NUMBER, SHARE, NAMED, NAMED_SHARE, PLAINLY = range(6)


def score_rank(column: Column) -> int | None:
    title = column.title
    named = names.suggests_score(title)
    if column.is_vector:
        return (NAMED_SHARE + names.mentions(title, names.PROBABILITY)) if named else NUMBER
    if not column.is_numeric:
        return None
    if column.is_whole and column.is_binary and len(column.keys) <= 2:
        return UNLIKELY if named else None
    if names.is_just(title, names.SCORE):
        return PLAINLY if column.is_share or not names.mentions(title, names.LABEL) else NAMED
    if named:
        return NAMED_SHARE if column.is_share else NAMED
    if column.is_id:
        return None
    if names.is_just(title, NOT_SCORES - {"value"}, names.FILLER | {"sample"}):
        return UNLIKELY if names.is_just(title, names.COVARIATE | names.AMOUNT) else None
    if names.mentions(title, names.WEIGHT | names.COVARIATE | names.AMOUNT - {"value"}):
        return UNLIKELY
    return SHARE if column.is_share else NUMBER


@dataclass(frozen=True, eq=False)
class Candidates:
    """The columns that could be scores for these classes."""

    table: Table
    columns: Collection[Column]
    classes: Sequence[str]
    roles: Roles

    @cached_property
    def predictions(self) -> list[Column]:
        return hard_predictions(self.columns, self.classes, self.roles.label or "")

    @cached_property
    def by_class(self) -> list[dict[int, Column]]:
        usable = (c for c in self._free if c not in self.predictions and not c.is_vector)
        return class_columns(usable, self.classes, self.roles.label or "")

    @cached_property
    def _free(self) -> list[Column]:
        taken = self.roles.columns() - {self.roles.score, self.roles.amount}
        return [column for column in self.columns if column.name not in taken]

    @cached_property
    def ranks(self) -> dict[Column, int]:
        ranks = {c: rank for c in self._free if (rank := score_rank(c)) is not None}
        ranks |= {
            c: UNLIKELY for c in self.predictions if c in ranks and len(c.keys) <= len(self.classes)
        }
        for model in self.by_class:
            is_whole_set = len(model) == len(self.classes)
            for column in model.values():
                ranks[column] = (
                    PLAINLY
                    if is_whole_set and column.is_share
                    else max(NAMED, ranks.get(column, 0))
                )
        return {column: ranks[column] for column in self._free if column in ranks}

    def class_of(self, column: Column) -> int | None:
        return next((i for model in self.by_class for i in model if model[i] is column), None)

    def for_class(self, positive: int) -> list[Column]:
        """The candidates, without those for other classes where this one has its own."""
        others = [
            c for m in self.by_class if positive in m for c in m.values() if c is not m[positive]
        ]
        return [column for column in self.ranks if column not in others]

    def best(self, positive: int) -> Column:
        usable = self.for_class(positive)
        if not usable:
            raise InputError(
                f"No column of {self.table.name} looks like scores. Name one of "
                f"{listed(self.table.columns, 'or')} with --score."
            )
        best = max(usable, key=self.ranks.__getitem__)
        peers = [c for c in usable if c is not best and self.ranks[c] == self.ranks[best]]
        if self.class_of(best) is None:
            rivals = [
                c
                for c in peers
                if sum_to_one([best, c]) or (self._alike(best, c) and best.opposes(c))
            ]
            if len(self.classes) > 2 and len(peers) > 1 and sum_to_one([best, *peers]):
                rivals = peers
            if rivals:
                question = (
                    f"Which column is the score for the class {quoted(self.classes[positive])}?"
                )
                raise AmbiguousInputError(question, "score", [c.name for c in (best, *rivals)])
        if self.ranks[best] == UNLIKELY and not names.suggests_score(best.title):
            question = "No column is named or shaped like a score. Which one is it?"
            raise AmbiguousInputError(question, "score", [column.name for column in usable])
        return best

    @staticmethod
    def _alike(one: Column, other: Column) -> bool:
        return names.words(one.title)[:-1] == names.words(other.title)[:-1] != ()

    def models(self, score: Column, positive: int) -> tuple[str, ...]:
        """The columns that look like other models' scores for the same class, and this one."""
        floor = SHARE if self.ranks.get(score, NUMBER) > NUMBER else NUMBER
        scored = (None, positive, self.class_of(score))
        found = [score]
        for column in self.for_class(positive):
            likely = self.ranks[column] >= floor and self.class_of(column) in scored
            if likely and column not in found and not column.is_vector:
                twins = [each for each in found[:8] if not each.is_vector]
                found += [] if any(sum_to_one([column, each]) for each in twins) else [column]
        return tuple(column.name for column in self.columns if column in found)

    def predicted(self, score: Column, positive: int | None) -> str | None:
        """The column of predicted labels in which this score is the confidence, if it is one."""
        usable = [column for column in self.predictions if column is not score]
        if not usable or score.is_vector or self.class_of(score) is not None:
            return None
        # With several models, a score goes with the prediction whose name is most like its own.
        own = set(names.words(score.title))
        predicted = max(usable, key=lambda column: len(own & set(names.words(column.title))))
        named = names.mentions(score.title, names.CONFIDENCE) or own == {"prediction", "score"}
        if positive is None:
            return predicted.name if named or score.is_share else None
        is_confidence = self._is_confidence(score, predicted, positive, named=named)
        if is_confidence is None:
            raise AmbiguousInputError(
                f"{quoted(score.name)} could be the score for {quoted(self.classes[positive])} or "
                "the confidence in a predicted label. Which column's labels is it the confidence "
                "in, if any?",
                "predicted",
                (predicted.name, NONE),
            )
        return predicted.name if is_confidence else None

    def _is_confidence(
        self, score: Column, predicted: Column, positive: int, *, named: bool
    ) -> bool | None:
        """A confidence is at least a half for either class; a score is low for one of them."""
        values = read_numbers(self.table, score.name)
        said = recode(read_classes(self.table, predicted.name), self.classes)
        known = ~np.isnan(values) & (said >= 0)
        values, flagged = values[known], said[known] == positive
        if not len(values) or values.min() < 0 or values.max() > 100:
            return False
        is_high = values.min() >= confidence_scale(values) / 2
        if flagged.all():
            return False  # both readings give the same scores
        is_cut = flagged.any() and values[flagged].min() >= values[~flagged].max()
        if is_cut or not flagged.any():
            return (
                (None if is_cut else True)
                if named and is_high
                else None
                if is_high and not is_cut
                else False
            )
        if is_high:
            return True if named or score.is_share else None
        # Under a threshold other than a half, a few confidences fall below it.
        looks_high = np.median(values[~flagged]) > confidence_scale(values) / 2
        return None if named or (looks_high and score.is_share) else False


def confidence_scale(values: np.ndarray) -> int:
    """1, or 100 where confidences are in per cent."""
    return 100 if np.any(values > 1.5) else 1
