"""A model's predictions before and after its priors are adjusted."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.multiclass.scorecard import Scorecard, likeliest


@dataclass(frozen=True, eq=False)
class Predictions:
    """A probability for every class, with whatever is known of the truth."""

    proba: Floats
    labels: Ints | None
    """Each row's true class, as a column of `proba`, or -1 where it is not known."""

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
        return Scorecard(self.labels[known], self.proba if known.all() else self.proba[known])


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
