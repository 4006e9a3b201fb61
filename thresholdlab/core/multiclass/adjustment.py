"""Predictions before and after an adjustment of priors, and at every strength of it.

At strength t, a probability is multiplied by (target prior / training prior) ** t. This is also
known as logit adjustment.
"""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.errors import InputError, require_among
from thresholdlab.core.multiclass.scorecard import Scorecard, likeliest
from thresholdlab.core.numbers import typed_number


@dataclass(frozen=True, eq=False)
class Predictions:
    """A probability for every class, with whatever is known of the truth."""

    proba: Floats
    labels: Ints | None
    """Each row's true class, as a column of `proba`, or -1 where it is not known."""
    weights: Floats | None = field(default=None, kw_only=True)
    """What each row counts as in the results."""

    @cached_property
    def predicted(self) -> Ints:
        card = self.card
        return card.predicted if card and card.proba is self.proba else likeliest(self.proba)

    @cached_property
    def sizes(self) -> Ints:
        """How often each class is predicted."""
        return np.bincount(self.predicted, minlength=self.proba.shape[1])

    @cached_property
    def card(self) -> Scorecard | None:
        """The results on the rows that have a label."""
        if self.labels is None or not (known := self.labels >= 0).any():
            return None
        proba = self.proba if known.all() else self.proba[known]
        return Scorecard(
            self.labels[known], proba, None if self.weights is None else self.weights[known]
        )


@dataclass(frozen=True, eq=False)
class Adjustment:
    classes: tuple[str, ...]
    train: Floats
    target: Floats
    before: Predictions
    after: Predictions
    strength: float = 1.0

    @cached_property
    def changed(self) -> Bools:
        return self.before.predicted != self.after.predicted

    def arithmetic(self, row: int) -> dict[str, Floats]:
        """One row's steps from the model's output to the adjusted probabilities, by class."""
        ratio = self.before.proba[row] / self.train
        return {
            "output": self.before.proba[row],
            "ratio": ratio,
            "product": self.before.proba[row] * (self.target / self.train) ** self.strength,
            "adjusted": self.after.proba[row],
        }

    def by_class(self) -> dict[str, Any]:
        """Columns with each class's priors, predictions and, given labels, recall."""
        sides = {"before": self.before, "after": self.after}
        return {
            "class": list(self.classes),
            "train_prior": self.train,
            "target_prior": self.target,
            **{f"predicted_{when}": side.sizes for when, side in sides.items()},
            **{f"recall_{when}": side.card.recall for when, side in sides.items() if side.card},
        }


BEST = "best"
STRONGEST = 10
STEPS = np.arange(151) / 50
"""From 0 to 3. The slider stops at these, and the best strength is one of them."""
GOALS = ("balanced_accuracy", "accuracy")
_CELLS_A_BLOCK = 2**20


def as_strength(value: Any) -> float:
    try:
        strength = typed_number(value) if isinstance(value, str) else float(value)
    except TypeError:
        strength = None
    if strength is None or not 0 <= strength <= STRONGEST:
        raise InputError(
            f"The strength must be {BEST!r} or a number from 0 to {STRONGEST}, not {value!r}."
        )
    return strength


def class_weights(train: Floats, target: Floats, strength: float) -> Floats:
    """What each class's probability is multiplied by."""
    ratios = target / train
    if strength > 1:  # Only their proportions matter, and so they cannot overflow.
        ratios /= ratios.max()
    return ratios**strength


def weighted_top(proba: Floats, weights: Floats) -> Ints:
    return (proba * weights).argmax(axis=1)


@dataclass(frozen=True, eq=False)
class StrengthPath:
    """The predictions at each of several strengths."""

    strengths: Floats
    predicted: Ints
    """How often each class is predicted, shaped (strengths, classes)."""
    changed: Ints
    """How many predictions differ from the model's own."""
    hits: Ints
    """Each class's right predictions, shaped (strengths, classes)."""
    sizes: Ints
    """Each class's labelled rows."""
    moves: Moves

    @cached_property
    def recall(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.hits / self.sizes

    @property
    def accuracy(self) -> Floats:
        return self.hits.sum(axis=1) / self.sizes.sum()

    @property
    def balanced_accuracy(self) -> Floats:
        return self.recall[:, self.sizes > 0].mean(axis=1)

    def matrices(self, shown: Ints) -> Ints:
        """The confusion matrix among these classes at each strength."""
        moves, size = self.moves, len(shown) + 1
        places = np.full(len(self.sizes) + 1, len(shown))  # the last is for the rest, and no label
        places[shown] = np.arange(len(shown))
        rows = places[moves.label] * size
        cells = moves.tally(
            rows + places[moves.old], rows + places[moves.new], size**2, weighted=True
        )
        return cells.reshape(-1, size, size)[:, :-1, :-1]

    def best(self, goal: str = GOALS[0]) -> float:
        """The strength with the highest value of a goal. Of equal ones, the nearest to 1."""
        require_among("The goal of the best strength", goal, GOALS)
        if not self.sizes.any():
            raise InputError("Finding the best strength needs the true labels.")
        values = getattr(self, goal)
        tied = self.strengths[values >= values.max() - 1e-12]
        return float(tied[np.abs(tied - 1).round(9).argmin()])


@dataclass(frozen=True, eq=False)
class Moves:
    """Every change of a row's prediction. At step 0 each row only arrives."""

    step: Ints
    label: Ints
    old: Ints
    new: Ints
    n_steps: int
    weight: Floats | None

    def tally(self, left: Ints, entered: Ints, size: int, *, weighted: bool = False) -> Ints:
        """How many rows each of `size` bins holds at every step, from the bins of each move."""
        offsets, cells = self.step * size, self.n_steps * size
        mass, is_later = self.weight if weighted else None, self.step > 0
        arrivals = np.bincount(offsets + entered, mass, cells)
        departures = np.bincount(
            (offsets + left)[is_later], None if mass is None else mass[is_later], cells
        )
        return (arrivals - departures).reshape(self.n_steps, size).cumsum(axis=0)


def strength_path(
    proba: Floats,
    labels: Ints | None,
    train: Floats,
    target: Floats,
    strengths: Floats = STEPS,
    mass: Floats | None = None,
) -> StrengthPath:
    """`strengths` rise from 0. A label of -1 is not known. `mass` weighs the results."""
    width = proba.shape[1]
    weights = np.array([class_weights(train, target, strength) for strength in strengths])
    labels = np.full(len(proba), -1) if labels is None else labels
    size = max(1, _CELLS_A_BLOCK // width)

    def block(start: int) -> Ints:
        return _moves(proba[start : start + size], start, weights)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = np.hstack(list(pool.map(block, range(0, len(proba), size))))
    step, row, own, old, new = found
    label, is_known = labels[row], labels >= 0
    moves = Moves(step, label, old, new, len(strengths), None if mass is None else mass[row])
    left, entered = (np.where((side == label) & (label >= 0), side, width) for side in (old, new))
    return StrengthPath(
        strengths=strengths,
        predicted=moves.tally(old, new, width),
        changed=moves.tally(old != own, new != own, 2)[:, 1],
        hits=moves.tally(left, entered, width + 1, weighted=True)[:, :-1],
        sizes=np.bincount(labels[is_known], None if mass is None else mass[is_known], width),
        moves=moves,
    )


def _moves(proba: Floats, first: int, weights: Floats) -> Ints:
    """A column for each move: its step, its row from `first`, and its class at 0, before and after.

    In logarithms each class is a straight line in the strength, so it leads over one stretch at
    most. A row thus stays put between two steps at which it has the same class, and only the
    others are looked at in between, by halving.
    """
    own, last = (weighted_top(proba, weights[end]) for end in (0, -1))
    found = [np.stack([np.zeros_like(own), first + np.arange(len(own)), own, own, own])]

    def search(low: int, high: int, rows: Ints, before: Ints, after: Ints) -> None:
        moving = before != after
        rows, before, after = rows[moving], before[moving], after[moving]
        if high - low == 1:
            found.append(
                np.stack([np.full(len(rows), high), first + rows, own[rows], before, after])
            )
        elif len(rows):
            middle = (low + high) // 2
            between = weighted_top(proba[rows], weights[middle])
            search(low, middle, rows, before, between)
            search(middle, high, rows, between, after)

    search(0, len(weights) - 1, np.arange(len(proba)), own, last)
    return np.hstack(found)
