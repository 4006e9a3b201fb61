"""A curve for each part of a rule, and a threshold for each.

The parts are labels or segments. Two classes are the case of one part.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, ValuesView
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, mean_of_defined
from thresholdlab.core.classes import key
from thresholdlab.core.curve.curve import Curve, rows_of
from thresholdlab.core.curve.metrics import (
    CELLS,
    Counts,
    Point,
    as_metrics,
    metric,
    metric_attribute,
)
from thresholdlab.core.curve.tally import Rows
from thresholdlab.core.errors import InputError, require_among
from thresholdlab.core.text import Displayed, counted, listed, quoted

if TYPE_CHECKING:
    import pandas as pd

AVERAGES = ("macro", "micro")
ALL = "all"
"""The name of the one part that two classes are."""
OTHERS = "(blank or new)"
"""What results call the rows that belong to no segment of a rule."""
Action = Literal["flag", "review"]
Value = TypeVar("Value")
Other = TypeVar("Other")


@dataclass(frozen=True)
class PerThreshold(Generic[Value]):
    """Something for each threshold of a decision: its number, its point or its evidence."""

    flag: Value
    review: Value | None = None

    @property
    def outer(self) -> Value:
        """For the threshold short of which rows pass."""
        return self.flag if self.review is None else self.review

    def items(self) -> list[tuple[Action, Value]]:
        """In the order in which a row is tested."""
        if self.review is None:
            return [("flag", self.flag)]
        return [("flag", self.flag), ("review", self.review)]

    def map(self, convert: Callable[[Value], Other]) -> PerThreshold[Other]:
        return PerThreshold(*map(convert, self))

    def __getitem__(self, action: Action) -> Value:
        return self.flag if action == "flag" else self.outer

    def __iter__(self) -> Iterator[Value]:
        return (value for _, value in self.items())


Thresholds = PerThreshold[float]


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Mapping[str, Curve], Displayed):
    """A curve for each label or segment, by name and in order.

    Made by `sweep_labels` and `sweep_segments`.
    """

    by_name: dict[str, Curve]
    whole: Curve | None = None
    """Where each row is in one part: the curve of them all."""
    codes: Ints | None = None
    """For segments: each row's segment, as its place in the order."""
    untuned: tuple[str, ...] = ()
    """Those that keep the shared threshold, free of bounds on each, as rows with no segment do."""
    score_names: tuple[str, ...] = ()
    """For labels from a data frame: each one's column of scores."""
    noun: str = "label"
    """What a part is. Empty where there is only one."""

    @classmethod
    def of(cls, curve: Curve) -> Curves:
        """Two classes, as the case of one part."""
        return cls({ALL: curve}, curve, noun="")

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
    def are_probabilities(self) -> bool:
        return all(curve.is_probability for curve in self.values() if curve.cases)

    @property
    def total(self) -> float:
        """How many cases they count in all, as in use."""
        return sum(
            c.positives.total * c.scale[0] + c.negatives.total * c.scale[1] for c in self.values()
        )

    @cached_property
    def has_both_classes(self) -> Bools:
        """Which have both positives and negatives."""
        return np.array(
            [
                (c.positives.size > 0 or not c.is_labelled) and c.negatives.size > 0
                for c in self.values()
            ]
        )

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

    def named(self, name: object) -> str:
        """A part's own name, from that or from the only one that is spelt like it."""
        alike = [each for each in self if key(each) == key(str(name))]
        if str(name) not in self and len(alike) != 1:
            raise InputError(f"There is no {self.noun} {quoted(name)}. There are {listed(self)}.")
        return str(name) if str(name) in self else alike[0]

    def with_rows(self, name: str) -> Curve:
        """One part's curve, knowing which of all the rows are its own."""
        if self.whole is None or self.codes is None:
            return self[name]
        rows, is_own = rows_of(self.whole), self.codes == list(self).index(name)
        orders = {
            side: (order := rows.order(positive=side))[is_own[order]] for side in (True, False)
        }
        own = Rows(rows.keys, rows.positives & is_own, rows.negatives & is_own, rows.groups, orders)
        return replace(self[name], rows=own)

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
        average = checked_average(average or self.default_average)
        notes = tuple(dict.fromkeys(note for point in points for note in point.notes))
        return Points(self, found, Counts.stacked(points), average, notes=notes)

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
    """A threshold for each curve, with its counts. Any total is `points.f1` or `points["f1"]`."""

    curves: Curves
    thresholds: Floats
    """In the curves' order. Infinite for "flag nothing"."""
    counts: Counts
    """With an entry for each curve, so that `counts["recall"]` is every curve's recall."""
    average: str = "macro"
    gap: float = 0.0
    """After a search: the most by which any other thresholds could do better on these rows.

    NaN where that is not known, as for stable thresholds, which do not aim at these rows.
    """
    notes: tuple[str, ...] = ()
    review: Points | None = None
    """For a second threshold for each curve, from which rows are reviewed."""
    find_shared: Callable[[], Points] | None = None

    @cached_property
    def shared(self) -> Points:
        """After a search: the best single threshold for all, which an unseen segment gets.

        Where none meets the constraints, it is the nearest.
        """
        if self.find_shared is None and len({*self.by_part.values()}) == 1:
            return self
        if self.find_shared is None:
            raise InputError(
                "These thresholds were given, so there is no goal to find one for all."
            )
        return self.find_shared()

    @property
    def cuts(self) -> PerThreshold[Points]:
        """These, and those to review from."""
        return PerThreshold(self, self.review)

    @cached_property
    def by_part(self) -> dict[str, Thresholds]:
        """Each curve's one or two thresholds."""
        pairs = zip(*(each.thresholds.tolist() for each in self.cuts), strict=True)
        return {name: PerThreshold(*own) for name, own in zip(self.curves, pairs, strict=True)}

    @property
    def placement(self) -> Placement:
        """The thresholds without their counts, to put on other rows."""
        if not self.curves.noun:
            return Placement(self.by_part[ALL])
        each = {name: own for name, own in self.by_part.items() if name not in self.curves.untuned}
        return Placement(next(iter(self.shared.by_part.values())), each)

    def __getitem__(self, key: str) -> float:
        return self.total(key, self.average)

    def __getattr__(self, key: str) -> Any:
        return metric_attribute(self, key)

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

    def decided(self) -> Curve:
        """The rows of all segments, scoring 2 where flagged, 1 where reviewed and otherwise 0."""
        whole, codes = self.curves.whole, self.curves.codes
        assert whole
        cuts = (whole.oriented(own.thresholds)[codes] for own in (self, self.cuts.outer))
        return whole.with_keys(np.sum([rows_of(whole).keys >= own for own in cuts], 0, np.float64))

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


@dataclass(frozen=True)
class Placement:
    """Thresholds by part. One part has only the `shared` ones."""

    shared: Thresholds
    """For any part that `each` does not name, such as a segment that is new."""
    each: Mapping[str, Thresholds] = field(default_factory=dict)

    def __getitem__(self, name: str | None) -> Thresholds:
        return self.each.get(name or "", self.shared)

    def map(self, convert: Callable[[Thresholds], Thresholds]) -> Placement:
        return Placement(convert(self.shared), {n: convert(own) for n, own in self.each.items()})

    def on(self, curves: Curves, average: str | None = None) -> Points:
        """What they do on these curves."""

        def at(action: Action) -> Points:
            return curves.at([self[name][action] for name in curves], average=average)

        review = None if self.shared.review is None else at("review")
        return replace(
            at("flag"),
            review=review,
            find_shared=partial(Placement(self.shared).on, curves, average),
        )


def checked_average(average: str) -> str:
    require_among("The average", average, AVERAGES)
    return average
