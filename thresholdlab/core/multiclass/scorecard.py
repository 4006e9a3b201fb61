"""How well many classes are predicted from a probability for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import (
    PROBABILITY_SLACK,
    Floats,
    Ints,
    as_vector,
    is_improbable,
    mean_of_defined,
    refuse_rows,
)
from thresholdlab.core.classes import class_positions
from thresholdlab.core.curve.curve import sweep_rows
from thresholdlab.core.curve.labels import column_names
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import Style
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
    given = (column_names(proba) or range(width)) if classes is None else classes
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
