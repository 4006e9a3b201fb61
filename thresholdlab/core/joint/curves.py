"""Named curves that share one goal, and what a threshold for each does in all."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, ValuesView
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, mean_of_defined
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, Counts, Point, as_metrics, metric
from thresholdlab.core.errors import InputError
from thresholdlab.core.text import Displayed, counted, listed

if TYPE_CHECKING:
    import pandas as pd

AVERAGES = ("macro", "micro")


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Mapping[str, Curve], Displayed):
    """A curve for each label or segment, by name and in order.

    Made by `sweep_labels` and `sweep_segments`.
    """

    by_name: dict[str, Curve]
    whole: Curve | None = None
    """For segments: the curve that they were split from."""
    codes: Ints | None = None
    """For segments: each row's segment, as its place in the order."""
    untuned: tuple[str, ...] = ()
    """Those that keep the shared threshold, free of bounds on each, as rows with no segment do."""
    score_names: tuple[str, ...] = ()
    """For labels from a data frame: each one's column of scores."""

    @property
    def noun(self) -> str:
        return "label" if self.whole is None else "segment"

    @property
    def default_average(self) -> str:
        return "macro" if self.whole is None else "micro"

    def __getitem__(self, name: str) -> Curve:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def values(self) -> ValuesView[Curve]:
        return self.by_name.values()

    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def first(self) -> Curve:
        """For what all have in common: the direction, the scores' type and the prior."""
        return next(iter(self.values()))

    @cached_property
    def has_both_classes(self) -> Bools:
        """Which have both positives and negatives."""
        return np.array([each.positives.size > 0 < each.negatives.size for each in self.values()])

    @cached_property
    def is_exempt(self) -> Bools:
        """Which are named as `untuned`."""
        return np.array([name in self.untuned for name in self])

    @cached_property
    def is_tuned(self) -> Bools:
        """The others have no threshold of their own, and are left out of macro averages."""
        return self.has_both_classes & ~self.is_exempt

    @property
    def with_one_class(self) -> list[str]:
        """The names of the curves that would be tuned if they had both classes."""
        return list(compress(self, ~self.has_both_classes & ~self.is_exempt))

    def at(
        self, thresholds: float | Iterable[float] | None, *, average: str | None = None
    ) -> Points:
        """The counts at one shared threshold, or at one for each curve, in order."""
        each: list[Any] = list(thresholds) if np.iterable(thresholds) else [thresholds] * len(self)
        if len(each) != len(self):
            raise InputError(
                f"There are {len(each):,} thresholds for {counted(len(self), self.noun)}."
            )
        points = [curve.at(threshold) for curve, threshold in zip(self.values(), each, strict=True)]
        found = np.array([point.threshold for point in points])
        return Points(
            self, found, Counts.stacked(points), checked_average(average or self.default_average)
        )

    def counts(self, keys: list[Floats]) -> Counts:
        """Each curve's counts at its own keys, end to end."""
        pairs = list(zip(self.values(), keys, strict=True))
        if any(each.given_costs or each.scale != (1, 1) for each in self.values()):
            return Counts.stacked([curve.counts(own) for curve, own in pairs])
        # With many small curves, the time goes on calls, so all that can be is done at once.
        tp = np.concatenate([c.positives.flagged(c.positives.cuts(own)) for c, own in pairs])
        fp = np.concatenate([c.negatives.flagged(c.negatives.cuts(own)) for c, own in pairs])
        lengths = list(map(len, keys))
        fn = np.repeat([curve.positives.total for curve in self.values()], lengths) - tp
        tn = np.repeat([curve.negatives.total for curve in self.values()], lengths) - fp
        return Counts(tp, fp, fn, tn, np.add(fp, fn, dtype=np.float64), self.first.prior)

    def __repr__(self) -> str:
        return f"Curves({counted(len(self), self.noun)}: {listed(self)})"


@dataclass(frozen=True, eq=False, repr=False)
class Points(Displayed):
    """A threshold for each curve, with its counts. Index it for any total: `points["f1"]`."""

    curves: Curves
    thresholds: Floats
    """In the curves' order. Infinite for "flag nothing"."""
    counts: Counts
    """With an entry for each curve, so that `counts["recall"]` is every curve's recall."""
    average: str = "macro"
    gap: float = 0.0
    """After a search: the most by which any other thresholds could do better on these rows.

    NaN for stable thresholds, which do not aim at these rows.
    """
    notes: tuple[str, ...] = ()
    find_shared: Callable[[], Points] | None = None

    @cached_property
    def shared(self) -> Points:
        """After a search: the best single threshold for all, which an unseen segment gets.

        Where none meets the constraints, it is the nearest.
        """
        if self.find_shared is None:
            raise InputError(
                "These thresholds were given, so there is no goal to find one for all."
            )
        return self.find_shared()

    def __getitem__(self, key: str) -> float:
        return self.total(key, self.average)

    @cached_property
    def summed(self) -> Counts:
        """One confusion matrix for all the curves."""
        return self.counts.summed()

    def total(self, key: str, average: str) -> float:
        """A metric of the summed counts ("micro"), or its mean where it is defined ("macro").

        Amounts, such as cost, are always summed.
        """
        if checked_average(average) == "micro" or metric(key).style == "amount":
            return float(self.summed[key])
        return mean_of_defined(self.counts[key][self.curves.is_tuned])

    def point(self, name: str) -> Point:
        """One curve's threshold and counts."""
        return self.curves[name].at(self.thresholds[list(self.curves).index(name)])

    def table(self, metrics: Iterable[str] | str = ("precision", "recall", "f1")) -> pd.DataFrame:
        """One row a curve: its threshold, counts and metrics."""
        import pandas as pd

        return pd.DataFrame(
            {self.curves.noun: list(self.curves), "threshold": self.thresholds}
            | {cell: getattr(self.counts, cell) for cell in CELLS}
            | {each.key: each(self.counts) for each in as_metrics(metrics)}
        )

    def __repr__(self) -> str:
        totals = ", ".join(f"{each} f1={self.total('f1', each):.3f}" for each in AVERAGES)
        return f"Points({counted(len(self.curves), self.curves.noun)}, {totals})"


def checked_average(average: str) -> str:
    if average not in AVERAGES:
        raise InputError(f"The average is 'macro' or 'micro', not {average!r}.")
    return average
