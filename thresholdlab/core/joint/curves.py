"""Named curves that share one goal, and what a threshold for each does in all."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, Counts, metric
from thresholdlab.core.curve.point import Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.text import counted, listed

if TYPE_CHECKING:
    import pandas as pd

AVERAGES = ("macro", "micro")
AMOUNTS = (*CELLS, "cost")


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Mapping[str, Curve]):
    """A curve for each label or segment, by name and in order. Made by `sweep_labels`."""

    by_name: dict[str, Curve]
    noun: str = "label"

    def __getitem__(self, name: str) -> Curve:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def first(self) -> Curve:
        """For what all have in common: the direction, the scores' type and the prior."""
        return next(iter(self.values()))

    @cached_property
    def has_both_classes(self) -> Bools:
        """The others have no threshold of their own, and are left out of macro averages."""
        return np.array([each.positives.size > 0 < each.negatives.size for each in self.values()])

    def at(self, thresholds: float | Iterable[float] | None, *, average: str = "macro") -> Points:
        """The counts at one shared threshold, or at one for each curve, in order."""
        each: list[Any] = list(thresholds) if np.iterable(thresholds) else [thresholds] * len(self)
        if len(each) != len(self):
            raise InputError(
                f"There are {len(each):,} thresholds for {counted(len(self), self.noun)}."
            )
        points = [curve.at(threshold) for curve, threshold in zip(self.values(), each, strict=True)]
        found = np.array([point.threshold for point in points])
        return Points(self, found, stacked(points), checked_average(average))

    def __repr__(self) -> str:
        return f"Curves({counted(len(self), self.noun)}: {listed(self)})"


@dataclass(frozen=True, eq=False, repr=False)
class Points:
    """A threshold for each curve, with its counts. Index it for any total: `points["f1"]`."""

    curves: Curves
    thresholds: Floats
    """In the curves' order. Infinite for "flag nothing"."""
    counts: Counts
    """With an entry for each curve, so that `counts["recall"]` is every curve's recall."""
    average: str = "macro"
    gap: float = 0.0
    """After a search: the most by which any other thresholds could do better on these rows."""
    notes: tuple[str, ...] = ()

    def __getitem__(self, key: str) -> float:
        return self.total(key, self.average)

    @cached_property
    def summed(self) -> Counts:
        """One confusion matrix for all the curves."""
        amounts = {name: getattr(self.counts, name).sum().item() for name in AMOUNTS}
        return Counts(**amounts, prior=self.counts.prior)

    def total(self, key: str, average: str) -> float:
        """A metric of the summed counts ("micro"), or its mean where it is defined ("macro").

        Amounts, such as cost, are always summed.
        """
        if checked_average(average) == "micro" or metric(key).style == "amount":
            return float(self.summed[key])
        values = self.counts[key][self.curves.has_both_classes]
        defined = values[~np.isnan(values)]
        return float(defined.mean()) if len(defined) else math.nan

    def point(self, name: str) -> Point:
        """One curve's threshold and counts."""
        return self.curves[name].at(self.thresholds[list(self.curves).index(name)])

    def table(self, metrics: Iterable[str] = ("precision", "recall", "f1")) -> pd.DataFrame:
        """One row a curve: its threshold, counts and metrics."""
        import pandas as pd

        return pd.DataFrame(
            {self.curves.noun: list(self.curves), "threshold": self.thresholds}
            | {cell: getattr(self.counts, cell) for cell in CELLS}
            | {metric(name).key: self.counts[name] for name in metrics}
        )

    def __repr__(self) -> str:
        totals = ", ".join(f"{each} f1={self.total('f1', each):.3f}" for each in AVERAGES)
        return f"Points({counted(len(self.curves), self.curves.noun)}, {totals})"


def stacked(parts: list[Any]) -> Counts:
    """Several matrices, or arrays of them, as one array."""
    amounts = {name: np.hstack([getattr(part, name) for part in parts]) for name in AMOUNTS}
    return Counts(**amounts, prior=parts[0].prior)


def checked_average(average: str) -> str:
    if average not in AVERAGES:
        raise InputError(f"The average is 'macro' or 'micro', not {average!r}.")
    return average
