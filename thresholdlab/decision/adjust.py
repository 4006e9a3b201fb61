"""A file's class scores and typed priors in, adjusted predictions out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Floats, Ints, are_probabilities, is_improbable
from thresholdlab.core.errors import AmbiguousInputError, InputError, Option
from thresholdlab.core.multiclass.adjustment import (
    BEST,
    GOALS,
    Adjustment,
    Predictions,
    StrengthPath,
    as_strength,
    class_weights,
    strength_path,
)
from thresholdlab.core.multiclass.priors import (
    in_class_order,
    reweighted,
    target_for,
    training_prior,
)
from thresholdlab.core.multiclass.scorecard import adds_up, as_probabilities
from thresholdlab.core.text import listed, quoted
from thresholdlab.decision.rule import appended
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.arrays import from_texts, to_arrow
from thresholdlab.io.formats.table import Table
from thresholdlab.io.layouts.cells import holds_vectors, read_numbers
from thresholdlab.io.probabilities import ClassScores
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.io.rows import read_sizes

_TRAINING_OPTIONS = {"label": "train_label", "count": "train_count"}
_ALL_ZERO = "gives every class a probability of 0."


@dataclass(frozen=True, eq=False)
class FilePredictions(Predictions):
    """The usable rows of a file as probabilities."""

    scores: ClassScores
    notes: tuple[str, ...] = ()

    @cached_property
    def row_numbers(self) -> Ints:
        return self.scores.table.row_numbers(self.scores.kept)

    def moved(self, factors: Floats) -> Predictions:
        return Predictions(reweighted(self.proba, factors), self.labels, weights=self.weights)

    def position(self, row_number: int) -> int:
        """Where a row of the file is in `proba`."""
        numbers = self.row_numbers
        if not (matches := numbers == row_number).any():
            raise InputError(
                f"Row {row_number:,} is not among the rows used, which run from {numbers.min():,} "
                f"to {numbers.max():,}."
            )
        return int(matches.argmax())


@dataclass(frozen=True, eq=False)
class FileAdjustment(Adjustment):
    before: FilePredictions
    tuned_for: str | None = None
    """The goal for which the strength is the best on these rows, if it was chosen so."""

    @cached_property
    def path(self) -> StrengthPath:
        """The results at every step of the strength."""
        before = self.before
        return strength_path(
            before.proba, before.labels, self.train, self.target, mass=before.weights
        )

    def at(self, strength: float | str, goal: str = GOALS[0]) -> FileAdjustment:
        """The same priors at another strength, or at the best one for a goal."""
        tuned_for = goal if strength == BEST else None
        strength = self.path.best(goal) if tuned_for else as_strength(strength)
        if strength == self.strength:
            return replace(self, tuned_for=tuned_for)
        weights = class_weights(self.train, self.target, strength)
        after = self.before.moved(weights)
        return replace(self, after=after, strength=strength, tuned_for=tuned_for)

    @property
    def example(self) -> int:
        """The file's number for a row worth showing: the first whose prediction changes."""
        return int(self.before.row_numbers[self.changed.argmax()])

    def rows(self) -> pa.Table:
        """Every row, to be written, with its adjusted probabilities or else empty cells."""
        scores, classes = self.before.scores, from_texts(list(self.classes))
        added = {
            **{
                f"adjusted_{name}": to_arrow(own)
                for name, own in zip(self.classes, self.after.proba.T, strict=True)
            },
            "predicted_before": classes.take(to_arrow(self.before.predicted)),
            "predicted_after": classes.take(to_arrow(self.after.predicted)),
        }
        if scores.left_out:
            places = np.full(len(scores.table), -1)
            places[scores.kept] = np.arange(len(self.changed))
            spread = pa.array(places, mask=places < 0)
            added = {name: cells.take(spread) for name, cells in added.items()}
        return appended(scores.table.for_writing().original(), added)

    def one_against_rest(self, name: str) -> dict[str, Any]:
        """Columns of labels and of one class's scores, adjusted and as they were."""
        column, before, after = self.classes.index(name), self.before.card, self.after.card
        if not (before and after and 0 < before.matrix[column].sum() < before.matrix.sum()):
            raise InputError(f"A threshold needs rows of class {quoted(name)} and of another.")
        return {
            "label": pa.array(self.classes).take(to_arrow(before.labels)),
            "adjusted_score": after.proba[:, column],
            "original_score": before.proba[:, column],
        } | ({} if before.weights is None else {"weight": before.weights})


def to_predictions(
    scores: ClassScores, *, logits: bool = False, sizes: Iterable[str | None] = ()
) -> FilePredictions:
    """Check the scores as probabilities or percentages. They are logits only if that is said.

    `sizes` names any columns of weights or counts.
    """
    if logits:
        values = _logits(scores)
        _refuse(scores, np.isinf(values).all(axis=1), _ALL_ZERO)
        notes = ["The scores are read as logits, and a softmax makes them probabilities."]
    else:
        values, notes = scores.values.astype(np.float64, copy=False), []
        if not are_probabilities(values):
            if not (are_probabilities(values / 100) and adds_up(values / 100)):
                outside = is_improbable(values).any(axis=1)
                problem = "has a score outside 0 to 1. If these are logits, say so with "
                _refuse(scores, outside, problem, Option("logits"), ".")
            values = values / 100
            notes.append("The scores add up to 100, so they are read as percentages.")
        _refuse(scores, (values <= 0).all(axis=1), _ALL_ZERO)
        if not adds_up(values):
            notes.append("Some rows do not add up to 1. The adjusted rows do.")
    proba = as_probabilities(values, logits=logits)
    columns = [scores.table.find(name) for name in sizes if name and name != NONE]
    masses = [read_sizes(scores.table, name, scores.left_out) for name in columns]
    notes += [f"The results are weighted by {listed(columns)}."] * bool(columns)
    weights = np.prod(masses, axis=0, dtype=np.float64) if masses else None
    return FilePredictions(proba, scores.labels, scores, tuple(notes), weights=weights)


def adjust(before: FilePredictions, train_prior: Any, target_prior: Any = None) -> FileAdjustment:
    """Priors are as `adjust_priors` takes them, or as people type them."""
    classes = before.scores.classes
    train = training_prior(train_prior, classes)
    target = target_for(target_prior, before.proba, train, classes)
    if not target.all():
        problem = "has probability only in classes whose target prior is 0."
        _refuse(before.scores, before.proba @ target == 0, problem)
    after = before.moved(target / train)
    return FileAdjustment(classes, train, target, before, after)


def training_counts(
    labels: Table, classes: tuple[str, ...], column: str | None = None, count: str | None = None
) -> list[float]:
    """Each class's size in a file of training labels, or in a table of counts or shares."""
    try:
        counts = DataSet(labels, Roles(label=column, count=count)).label_counts()
    except AmbiguousInputError as doubt:
        option = _TRAINING_OPTIONS.get(doubt.option, doubt.option)
        raise AmbiguousInputError(doubt.question, option, doubt.choices) from None
    except InputError as error:
        parts = (Option("train_label") if part == Option("label") else part for part in error.parts)
        raise InputError(*parts) from None
    return in_class_order(counts.items(), classes, "training prior", missing=0)


def _logits(scores: ClassScores) -> Floats:
    """A lone logit is set against 0, even if it lies in 0 to 1 and so was given a complement."""
    if len(scores.columns) > 1 or holds_vectors(scores.table, scores.columns[0]):
        return scores.values
    lone = scores.left_out.dropped_from(read_numbers(scores.table, scores.columns[0]))
    return np.where((scores.values == lone[:, None]).all(axis=0), scores.values, 0)


def _refuse(scores: ClassScores, bad: Any, *problem: str | Option) -> None:
    if bad.any():
        [row] = scores.rows([bad.argmax()]).index
        raise InputError(f"Row {row:,} of {scores.name} ", *problem)
