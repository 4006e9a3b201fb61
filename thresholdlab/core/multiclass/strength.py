"""The strength of a correction for priors, and what each strength does.

At strength t, a probability is multiplied by (target prior / training prior) ** t. This is also
known as logit adjustment.
"""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import typed_number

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
        cells = moves.tally(rows + places[moves.old], rows + places[moves.new], size**2)
        return cells.reshape(-1, size, size)[:, :-1, :-1]

    def best(self, goal: str = GOALS[0]) -> float:
        """The strength with the highest value of a goal. Of equal ones, the nearest to 1."""
        if goal not in GOALS:
            raise InputError(f"The best strength is for {' or '.join(GOALS)}, not {goal!r}.")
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

    def tally(self, left: Ints, entered: Ints, size: int) -> Ints:
        """How many rows each of `size` bins holds at every step, from the bins of each move."""
        offsets, cells = self.step * size, self.n_steps * size
        arrivals = np.bincount(offsets + entered, minlength=cells)
        departures = np.bincount((offsets + left)[self.step > 0], minlength=cells)
        return (arrivals - departures).reshape(self.n_steps, size).cumsum(axis=0)


def strength_path(
    proba: Floats, labels: Ints | None, train: Floats, target: Floats, strengths: Floats = STEPS
) -> StrengthPath:
    """`strengths` rise from 0. A label of -1 is not known."""
    width = proba.shape[1]
    weights = np.array([class_weights(train, target, strength) for strength in strengths])
    labels = np.full(len(proba), -1) if labels is None else labels
    size = max(1, _CELLS_A_BLOCK // width)

    def block(start: int) -> Ints:
        return _moves(proba[start : start + size], labels[start : start + size], weights)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = np.hstack(list(pool.map(block, range(0, len(proba), size))))
    step, label, own, old, new = found
    moves = Moves(step, label, old, new, len(strengths))
    left, entered = (np.where((side == label) & (label >= 0), side, width) for side in (old, new))
    return StrengthPath(
        strengths=strengths,
        predicted=moves.tally(old, new, width),
        changed=moves.tally(old != own, new != own, 2)[:, 1],
        hits=moves.tally(left, entered, width + 1)[:, :-1],
        sizes=np.bincount(labels[labels >= 0], minlength=width),
        moves=moves,
    )


def _moves(proba: Floats, labels: Ints, weights: Floats) -> Ints:
    """A column for each move: its step, the row's label, and its class at 0, before and after.

    In logarithms each class is a straight line in the strength, so it leads over one stretch at
    most. A row thus stays put between two steps at which it has the same class, and only the
    others are looked at in between, by halving.
    """
    own, last = (weighted_top(proba, weights[end]) for end in (0, -1))
    found = [np.stack([np.zeros_like(own), labels, own, own, own])]

    def search(low: int, high: int, rows: Ints, before: Ints, after: Ints) -> None:
        moving = before != after
        rows, before, after = rows[moving], before[moving], after[moving]
        if high - low == 1:
            found.append(
                np.stack([np.full(len(rows), high), labels[rows], own[rows], before, after])
            )
        elif len(rows):
            middle = (low + high) // 2
            between = weighted_top(proba[rows], weights[middle])
            search(low, middle, rows, before, between)
            search(middle, high, rows, between, after)

    search(0, len(weights) - 1, np.arange(len(proba)), own, last)
    return np.hstack(found)
