"""A file's class scores and typed priors in, adjusted predictions out."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.priors import adjust_priors, target_for, training_prior
from thresholdlab.core.multiclass.scorecard import Scorecard, are_probabilities, as_probabilities
from thresholdlab.core.numbers import read_threshold
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.arrays import to_arrow
from thresholdlab.io.columns.cells import holds_vectors, read_numbers
from thresholdlab.io.columns.classes import find_class
from thresholdlab.io.probabilities import ClassScores
from thresholdlab.io.table import unique_names

_SEPARATORS = (r"[;\n]", ",", r",\s+", r",?\s+", ":")
_ROUNDING_A_CLASS = 0.006


@dataclass(frozen=True, eq=False)
class Predictions:
    """The usable rows of a file as probabilities, with whatever is known of the truth."""

    scores: ClassScores
    proba: Floats
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.scores.classes

    @cached_property
    def predicted(self) -> Ints:
        card = self.card
        return card.predicted if card and card.proba is self.proba else self.proba.argmax(axis=1)

    @cached_property
    def sizes(self) -> Ints:
        """How often each class is predicted."""
        return np.bincount(self.predicted, minlength=len(self.classes))

    @cached_property
    def card(self) -> Scorecard | None:
        """The results on the rows that have a label."""
        labels = self.scores.labels
        if labels is None or labels.max() < 0:
            return None
        if labels.min() < 0:
            return Scorecard(labels[labels >= 0], self.proba[labels >= 0])
        return Scorecard(labels, self.proba)

    @cached_property
    def kept(self) -> Ints:
        """Each row's position in the table."""
        return self.scores.left_out.dropped_from(np.arange(len(self.scores.table)))

    @cached_property
    def row_numbers(self) -> Ints:
        return self.scores.table.row_numbers(self.kept)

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
class Adjustment:
    before: Predictions
    after: Predictions
    train: Floats
    target: Floats

    @property
    def classes(self) -> tuple[str, ...]:
        return self.before.classes

    @cached_property
    def changed(self) -> Bools:
        return self.before.predicted != self.after.predicted

    @property
    def example(self) -> int:
        """The file's number for a row worth showing: the first whose prediction changes."""
        return int(self.before.row_numbers[self.changed.argmax()])

    def arithmetic(self, row_number: int) -> dict[str, Floats]:
        """One row's steps from the model's output to the adjusted probabilities, by class."""
        row = self.before.position(row_number)
        ratio = self.before.proba[row] / self.train
        return {
            "output": self.before.proba[row],
            "ratio": ratio,
            "product": ratio * self.target,
            "adjusted": self.after.proba[row],
        }

    def rows(self) -> pa.Table:
        """Every row of the file with its adjusted probabilities, which are empty if left out."""
        table, classes = self.before.scores.table, pa.array(self.classes)
        added = {
            **{f"adjusted_{name}": self.after.proba[:, k] for k, name in enumerate(self.classes)},
            "predicted_before": classes.take(to_arrow(self.before.predicted)),
            "predicted_after": classes.take(to_arrow(self.after.predicted)),
        }
        places = np.full(len(table), -1)
        places[self.before.kept] = np.arange(len(self.changed))
        spread = pa.table(added).take(pa.array(places, mask=places < 0))
        names = unique_names([*table.columns, *added])
        return pa.table([*table.data.columns, *spread.columns], names=names)

    def one_against_rest(self, name: str) -> dict[str, Any]:
        """Columns of labels and of one class's scores, adjusted and as they were."""
        column, before, after = self.classes.index(name), self.before.card, self.after.card
        if not (before and after and 0 < before.matrix[column].sum() < len(before.labels)):
            raise InputError(f"A threshold needs rows of class {quoted(name)} and of another.")
        return {
            "label": pa.array(self.classes).take(to_arrow(before.labels)),
            "adjusted_score": after.proba[:, column],
            "original_score": before.proba[:, column],
        }


def to_predictions(scores: ClassScores, *, logits: bool = False) -> Predictions:
    """Check the scores as probabilities or percentages. They are logits only if that is said."""
    if logits:
        values = _logits(scores)
        _refuse(scores, np.isinf(values).all(axis=1), "gives no class a chance.")
        note = "The scores are read as logits, and a softmax makes them probabilities."
        return Predictions(scores, as_probabilities(values, logits=True), (note,))
    values, notes = scores.values.astype(np.float64, copy=False), []
    if not are_probabilities(values):
        if not (are_probabilities(values / 100) and _add_up(values / 100)):
            outside = ((values < 0) | (values > 1)).any(axis=1)
            _refuse(scores, outside, "has a score outside 0 to 1. For logits, say so (--logits).")
        values = values / 100
        notes.append("The scores add up to 100, so they are read as percentages.")
    _refuse(scores, (values <= 0).all(axis=1), "gives no class a chance.")
    if not _add_up(values):
        notes.append("Some rows do not add up to 1. The adjusted rows do.")
    return Predictions(scores, as_probabilities(values), tuple(notes))


def adjust(before: Predictions, train_prior: Any, target_prior: Any = None) -> Adjustment:
    """Priors are as `adjust_priors` takes them."""
    train = training_prior(train_prior, before.classes)
    target = target_for(target_prior, before.proba, train, before.classes)
    if not target.all():
        problem = "gives a chance only to classes whose target prior is 0."
        _refuse(before.scores, before.proba @ target == 0, problem)
    after = Predictions(before.scores, adjust_priors(before.proba, train, target))
    return Adjustment(before, after, train, target)


def read_priors(text: str, classes: Sequence[str]) -> list[float]:
    """Counts or shares as people type them: in the order of the classes, or by name.

    >>> read_priors("10%, 90%", ["cat", "dog"]), read_priors("dog=9 Cat=1", ["cat", "dog"])
    ([0.1, 0.9], [1.0, 9.0])
    """
    splits = [
        [part.strip() for part in re.split(separator, text.strip(" []()")) if part.strip()]
        for separator in _SEPARATORS
    ]
    parts = next((each for each in splits if len(each) == len(classes)), None)
    if parts is None:
        raise InputError(
            f"Give {len(classes):,} counts or shares with commas between them, one each for "
            f"{listed(classes)}, in that order or as name=number."
        )
    if not all("=" in part for part in parts):
        return [_size(part) for part in parts]
    pairs = [part.rpartition("=") for part in parts]
    return in_class_order([(name.strip(), _size(size)) for name, _, size in pairs], classes)


def in_class_order(sizes: Iterable[tuple[str, float]], classes: Sequence[str]) -> list[float]:
    """Sizes by class name, however it is spelt. A class that is not named gets 0."""
    found: dict[int, float] = {}
    for name, size in sizes:
        position = classes.index(name) if name in classes else find_class(classes, name)
        if position is None:
            raise InputError(
                f"There is a prior for {quoted(name)}, but the scores are for {listed(classes)}."
            )
        if position in found:
            raise InputError(f"There are two priors for the class {quoted(name)}.")
        found[position] = size
    return [found.get(position, 0) for position in range(len(classes))]


def _size(text: str) -> float:
    try:
        size = read_threshold(text)
    except InputError:
        size = None
    if size is None or not 0 <= size < math.inf:
        raise InputError(f"{quoted(text)} is not a count or a share, such as 1200, 0.4 or 40%.")
    return size


def _logits(scores: ClassScores) -> Floats:
    """A lone logit is set against 0, even if it lies in 0 to 1 and so was given a complement."""
    if len(scores.columns) > 1 or holds_vectors(scores.table, scores.columns[0]):
        return scores.values
    lone = scores.left_out.dropped_from(read_numbers(scores.table, scores.columns[0]))
    return np.where((scores.values == lone[:, None]).all(axis=0), scores.values, 0)


def _add_up(values: Floats) -> bool:
    slack = min(0.1, _ROUNDING_A_CLASS * values.shape[1])
    return bool(np.abs(np.einsum("ij->i", values) - 1).max() <= slack)


def _refuse(scores: ClassScores, bad: Any, problem: str) -> None:
    if bad.any():
        [row] = scores.rows([bad.argmax()]).index
        raise InputError(f"Row {row:,} of {scores.name} {problem}")
