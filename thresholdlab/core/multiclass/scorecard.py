"""How well many classes are predicted, before and after an adjustment and at any strength of it.

At strength t, a probability is multiplied by (target prior / training prior) ** t. This is also
known as logit adjustment.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import (
    PROBABILITY_SLACK,
    Bools,
    Floats,
    Ints,
    as_vector,
    is_improbable,
    mean_of_defined,
    refuse_rows,
)
from thresholdlab.core.classes import class_positions
from thresholdlab.core.curve.curve import sweep_rows
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import Style, typed_number
from thresholdlab.core.text import following_terms

_ROUNDING_A_CLASS = 0.006


@following_terms("label", "meaning")
@dataclass(frozen=True)
class Measure:
    label: str
    meaning: str
    style: Style = "score"


# fmt: off
MEASURES = {
    "accuracy": Measure("Accuracy", "The share of rows given the right class.", "percent"),
    "balanced_accuracy": Measure(
        "Balanced accuracy", "The mean recall, with every class counting the same.", "percent"),
    "macro_f1": Measure("Macro F1", "The mean of the classes' F1."),
    "macro_precision": Measure(
        "Macro precision", "The mean precision of the classes that are ever predicted.", "percent"),
    "macro_auc": Measure("Macro AUC", "The mean ROC AUC of each class against the rest."),
    "log_loss": Measure(
        "Log loss", "The mean of −ln of the true class's probability. Lower is better."),
}
# fmt: on


@dataclass(frozen=True, eq=False)
class Scorecard:
    """How well the most probable class matches the truth. A tie goes to the earlier class.

    A class for which a rate is undefined has NaN there, and is left out of the mean.
    """

    labels: Ints
    """Each row's true class, as a column of `proba`."""
    proba: Floats
    weights: Floats | None = None

    @cached_property
    def predicted(self) -> Ints:
        return likeliest(self.proba)

    @cached_property
    def matrix(self) -> Ints:
        """The confusion matrix: a row for each true class, a column for each predicted one."""
        width = self.proba.shape[1]
        cells = self.labels.astype(np.intp, copy=False) * width + self.predicted
        return np.bincount(cells, self.weights, width**2).reshape(width, width)

    @cached_property
    def by_class(self) -> Counts:
        """Each class against the rest. Index it for any metric: `by_class["f2"]`."""
        tp, true, predicted = self.matrix.diagonal(), self.matrix.sum(1), self.matrix.sum(0)
        return Counts(tp, predicted - tp, true - tp, true.sum() - true - predicted + tp)

    @property
    def recall(self) -> Floats:
        return self.by_class["recall"]

    @cached_property
    def auc(self) -> Floats:
        """The AUC of each class against the rest."""
        columns = enumerate(self.proba.T)
        return np.array(
            [sweep_rows(self.labels == k, column.copy(), self.weights).auc for k, column in columns]
        )

    @property
    def accuracy(self) -> float:
        return float(self.matrix.trace() / self.matrix.sum())

    @property
    def balanced_accuracy(self) -> float:
        return self.macro("recall")

    @property
    def macro_f1(self) -> float:
        return self.macro("f1")

    @property
    def macro_precision(self) -> float:
        return self.macro("precision")

    @property
    def macro_auc(self) -> float:
        return mean_of_defined(self.auc)

    @cached_property
    def log_loss(self) -> float:
        """A probability of 0 counts as 2⁻⁵², as in scikit-learn, so the loss stays finite."""
        of_truth = self.proba[np.arange(len(self.labels)), self.labels]
        of_truth = of_truth / np.einsum("ij->i", self.proba)
        return 0.0 - float(
            np.average(np.log(of_truth.clip(np.finfo(np.float64).eps)), weights=self.weights)
        )

    def macro(self, key: str) -> float:
        """The mean of any metric over the classes."""
        return mean_of_defined(self.by_class[key])

    def metrics(self) -> dict[str, float]:
        return {key: getattr(self, key) for key in MEASURES}

    def __repr__(self) -> str:
        values = ", ".join(f"{key}={value:.4f}" for key, value in self.metrics().items())
        return f"Scorecard({values})"


def scorecard(
    y_true: ArrayLike,
    proba: ArrayLike,
    *,
    classes: Sequence[Any] | None = None,
    logits: bool = False,
) -> Scorecard:
    """Score a probability for every class against the true labels.

    Parameters
    ----------
    y_true : array-like
        Each row's true class. Labels are matched to the columns by name.
    proba : array-like or data frame
        A row a case and a column a class.
    classes : sequence, optional
        The columns' classes. By default a frame's column names, or 0, 1, 2 and so on.
    logits : bool, default False
        Whether `proba` holds logits, which a softmax then makes probabilities.

    Returns
    -------
    Scorecard
        `matrix`, and `recall` and `auc` by class; `accuracy`, `balanced_accuracy`, `macro_f1`,
        `macro_precision`, `macro_auc` and `log_loss`.

    Examples
    --------
    >>> card = scorecard(["low", "high"], [[0.9, 0.1], [0.2, 0.8]], classes=["low", "high"])
    >>> card.accuracy, round(card.log_loss, 3)
    (1.0, 0.164)
    """
    values = as_probabilities(proba, logits=logits)
    names = class_names(proba, values.shape[1], classes)
    return Scorecard(label_positions(y_true, names, len(values)), values)


def label_positions(y_true: ArrayLike, classes: Sequence[str], rows: int) -> Ints:
    labels, found = _factorized(as_vector(y_true, "y_true", rows))
    return np.array(class_positions(found, classes, "A label"))[labels]


def as_probabilities(
    proba: ArrayLike, *, logits: bool = False, row_of: int | None = None
) -> Floats:
    """A checked matrix with a column a class. Its rows need not sum to 1.

    A vector is the second of two classes, unless it reads as one row of `row_of` classes.
    """
    if np.ma.is_masked(proba):
        raise InputError("proba has masked values. Leave those rows out first.")
    try:
        values = np.asarray(proba, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"proba must be numbers, with a column a class: {error}") from None
    is_row = values.shape == (row_of,) and (
        row_of != 2 or abs(values.sum() - 1) <= PROBABILITY_SLACK
    )
    if is_row:
        values = values[None, :]
    elif values.ndim == 1:
        values = np.column_stack([np.zeros_like(values) if logits else 1 - values, values])
    if values.ndim != 2 or values.shape[1] < 2 or not len(values):
        raise InputError(
            "proba must have a row a case and a column for each of two or more classes, but its "
            f"shape is {values.shape}."
        )
    return _softmax(values) if logits else _checked(values)


def adds_up(values: Floats) -> bool:
    """Whether every row sums to 1, as far as probabilities rounded to two decimals can."""
    slack = min(0.1, _ROUNDING_A_CLASS * values.shape[1])
    return not (np.abs(np.einsum("ij->i", values) - 1) > slack).any()


def class_names(proba: Any, width: int, classes: Sequence[Any] | None) -> tuple[str, ...]:
    given = getattr(proba, "columns", range(width)) if classes is None else classes
    names = tuple(map(str, given))
    if len(names) != width or len(set(names)) != width:
        raise InputError(f"Each of the {width} columns needs a class of its own, not {names}.")
    return names


def _factorized(labels: Any) -> tuple[Ints, list[Any]]:
    if labels.dtype.kind in "biu":
        found = np.unique(labels)
        return found.searchsorted(labels), found.tolist()
    import pandas as pd

    codes, found = pd.factorize(labels)
    refuse_rows(codes < 0, labels, "y_true", "is missing")
    return codes, found.tolist()


def _checked(values: Floats) -> Floats:
    totals = np.einsum("ij->i", values)
    refuse_rows(np.isnan(totals), values, "proba", "has a missing value")
    if values.min() < 0 or values.max() > 1:
        outside = is_improbable(values).any(axis=1)
        refuse_rows(outside, values, "proba", "is outside 0 to 1 (for logits, pass logits=True)")
        values = values.clip(0)
    refuse_rows(totals <= 0, values, "proba", "is 0 for every class")
    return values


def _softmax(logits: Floats) -> Floats:
    from scipy.special import softmax

    with np.errstate(invalid="ignore"):
        values = softmax(logits, axis=1)
    refuse_rows(np.isnan(values[:, 0]), logits, "proba", "has a missing or infinite logit")
    return values


def likeliest(proba: Floats) -> Ints:
    """Each row's most probable column, and of tied ones the first."""
    if proba.shape[1] == 2:  # Several times as fast as `argmax` on such short rows.
        return (proba[:, 1] > proba[:, 0]).astype(np.intp)
    return proba.argmax(axis=1)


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
