"""A curve for each part of a rule, and a threshold for each.

The parts are labels or segments. Two classes are the case of one part.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, wraps
from itertools import compress
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import (
    Bools,
    Floats,
    Ints,
    Numbers,
    as_counts,
    as_numbers,
    as_vector,
    as_weights,
    mean_of_defined,
    refuse_rows,
)
from thresholdlab.core.classes import key
from thresholdlab.core.curve.curve import Curve, sweep, sweep_rows
from thresholdlab.core.curve.metrics import (
    CELLS,
    Counts,
    Point,
    as_metrics,
    metric,
    metric_attribute,
)
from thresholdlab.core.curve.sorting import both
from thresholdlab.core.curve.tally import ClassCosts, Ranking, Rows, Tally, group_codes
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.numbers import typed_number
from thresholdlab.core.text import Displayed, counted, listed, quoted

if TYPE_CHECKING:
    import pandas as pd

AVERAGES = ("macro", "micro")
ALL = "all"
"""The name of the one part that two classes are."""
BLANK_GROUP = "(missing)"
OTHERS = "(blank or new)"
"""What results call the rows that belong to no segment of a rule."""
MOST_GROUPS = 200
Grouping = ArrayLike | tuple[Ints, Sequence[str]]
"""Each row's group, or codes with the names that they index, as `Scores.groups` gives."""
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
    if average not in AVERAGES:
        raise InputError(f"The average is 'macro' or 'micro', not {average!r}.")
    return average


# A block of columns is turned into rows at once, a tile of it at a time to stay in the cache.
_BLOCK, _TILE = 128, 256


def sweep_labels(
    y_true: Any,
    y_score: Any,
    *,
    names: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    count: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    lower_is_positive: bool = False,
) -> Curves:
    """Count what every threshold would do, for each of several labels.

    Parameters
    ----------
    y_true : array, sparse matrix or data frame of shape (rows, labels)
        1 or True where a row has the label, and 0 or False where it has not.
    y_score : array or data frame of shape (rows, labels)
        The scores. Two frames are matched by name if the names are the same, or all have one
        prefix or suffix more, as `toxic_score` has. Anything else is matched by position.
    names : sequence of str, optional
        The labels' names. By default a frame's columns, or 0, 1, 2 and so on.
    sample_weight, count, groups : array of shape (rows,), optional
        As in `sweep`.
    lower_is_positive : bool, default False
        Flag where `score <= threshold`.

    Returns
    -------
    Curves
        A curve for each label, in the order of the columns of `y_true`. `best`, `recommend` and
        `guarantee` take it, and give a threshold for each.

    Examples
    --------
    >>> from thresholdlab import best
    >>> truth, scores = [[1, 0], [0, 1], [1, 1]], [[0.8, 0.1], [0.6, 0.3], [0.9, 0.2]]
    >>> best(sweep_labels(truth, scores), "f1", average="macro").thresholds.tolist()
    [0.8, 0.2]
    """
    (truth, true_names), (scores, score_names) = (
        _table(y_true, "y_true"),
        _table(y_score, "y_score"),
    )
    if truth.shape != scores.shape:
        raise InputError(f"y_true has the shape {truth.shape}, and y_score {scores.shape}.")
    if true_names and (matched := _matched(true_names, score_names)) != score_names:
        scores, score_names = scores[:, list(map(score_names.index, matched))], matched
    size, width = truth.shape
    labels = [*map(str, (true_names or score_names or range(width)) if names is None else names)]
    if not len(labels) == len(set(labels)) == width:
        raise InputError(f"Each of the {width:,} labels needs a name of its own: {listed(labels)}.")
    weights = None if sample_weight is None else as_weights(sample_weight, "sample_weight", size)
    cases = None if count is None else as_counts(count, "count", size)
    codes = None if groups is None else group_codes(groups, size)

    def sweep_block(start: int) -> list[Curve]:
        block = slice(start, start + _BLOCK)
        own = labels[block]
        has_label = _transposed(_as_marks(truth[:, block], own))
        values = _as_scores(scores[:, block], own)
        if weights is None and cases is None and codes is None:
            return _sweep_together(has_label, values, own, lower_is_positive)
        sweep_one = partial(sweep_rows, groups=codes, lower_is_positive=lower_is_positive)
        return [
            sweep_one(marks, column, weights, cases).with_classes(name, f"not {name}")
            for name, marks, column in zip(own, has_label, _transposed(values), strict=True)
        ]

    def sweep_blocks(starts: Numbers) -> list[Curve]:
        return [curve for start in starts for curve in sweep_block(start)]

    halves = np.array_split(np.arange(0, width, _BLOCK), 2)
    first, second = both(
        lambda: sweep_blocks(halves[0]),
        lambda: sweep_blocks(halves[1]),
        size=truth.size,
    )
    return Curves(dict(zip(labels, first + second, strict=True)), score_names=tuple(score_names))


_SWEEP_OPTIONS = ("pos_label", "sample_weight", "count", "groups", "lower_is_positive", "names")


def takes_arrays(function: Callable[..., Value]) -> Callable[..., Value]:
    """A function of some data, which may then be `y_true, y_score` with the options of `sweep`."""

    @wraps(function)
    def public(*given: Any, **options: Any) -> Value:
        given = (*given, *(options.pop(name) for name in ("y_true", "y_score") if name in options))
        first, second = (*map(dimensions, given[:2]), 0, 0)[:2]
        is_grouping = first == 2 and isinstance(given[:2][-1], tuple)  # Codes and names.
        if first and first == second and not is_grouping:
            own = {name: options.pop(name) for name in _SWEEP_OPTIONS if name in options}
            given = ((sweep if first == 1 else sweep_labels)(*given[:2], **own), *given[2:])
        elif first == 1 and second == 2:
            raise InputError(
                "The scores have several columns. Give the positive class's, as in `proba[:, 1]`."
            )
        elif first == 1:
            raise InputError("These look like labels alone. Give ", Option("y_score"), " too.")
        return function(*given, **options)

    return public


def dimensions(values: Any) -> int:
    """Of an array, a column, a data frame or nested lists. 0 for anything else."""
    if isinstance(values, list | tuple | range):
        return (
            0 if values and isinstance(values[0], Mapping) else 1 + dimensions((*values[:1], 0)[0])
        )
    return len(getattr(values, "shape", ())) or int(hasattr(values, "to_pylist"))


def _matched(labels: list[str], columns: list[str]) -> list[str]:
    """The columns of scores in the labels' order if their names say which is which."""
    longest = max(labels, key=len)
    for column in columns:
        if (start := column.find(longest)) >= 0:
            named = [column[:start] + label + column[start + len(longest) :] for label in labels]
            if set(named) == set(columns):
                return named
    if set(labels) & set(columns) and (unmatched := set(labels) - set(columns)):
        raise InputError(f"y_score has no column for {listed(sorted(unmatched))}.")
    return columns


def _sweep_together(
    has_label: Bools, scores: Floats, names: list[str], lower_is_positive: bool
) -> list[Curve]:
    """`sweep_rows` for each column of unweighted scores, with all the negatives in one sort."""
    keys = -scores if lower_is_positive else scores
    ordered, places = _transposed(keys), np.flatnonzero(has_label)
    positives = ordered.take(places).astype(np.float64)
    ordered.put(places, np.inf)
    ordered.sort()
    ordered, lacks_label = ordered.astype(np.float64, copy=False), ~has_label
    size, curves = len(keys), []
    ends = places.searchsorted(size * np.arange(len(names) + 1)).tolist()
    for at, name in enumerate(names):
        own = positives[ends[at] : ends[at + 1]]
        own.sort()
        ranking = Ranking(Tally(own), Tally(ordered[at, : size - len(own)]))
        rows = Rows(keys[:, at], has_label[at], lacks_label[at])
        curves.append(Curve(ranking, lower_is_positive, scores.dtype, rows, name, f"not {name}"))
    return curves


def _as_marks(block: Numbers, names: list[str]) -> Bools:
    if block.dtype == bool:
        return block
    if block.dtype.kind not in "fiu":
        block = _as_columns(block, [f"The label {quoted(name)}" for name in names])
    marks = block == 1
    if np.count_nonzero(marks) != np.count_nonzero(block):
        for name, column, is_one in zip(names, block.T, marks.T, strict=True):
            refuse_rows(column != is_one, column, f"The label {quoted(name)}", "is not 0 or 1")
    return marks


def _as_scores(block: Numbers, names: list[str]) -> Floats:
    if block.dtype.kind == "f" and block.dtype.itemsize <= 8 and np.isfinite(block).all():
        return block
    return _as_columns(block, [f"The score for {quoted(name)}" for name in names])


def _as_columns(block: Numbers, names: list[str]) -> Floats:
    """Finite floats, checked a column at a time so that an error can name its column."""
    return np.array(list(map(as_numbers, block.T, names))).T


def _transposed(block: Numbers) -> Numbers:
    """A copy with a row for each column."""
    rows = np.empty(block.shape[::-1], block.dtype)
    for start in range(0, len(block), _TILE):
        rows[:, start : start + _TILE] = block[start : start + _TILE].T
    return rows


def _table(values: Any, name: str) -> tuple[Numbers, list[str]]:
    """The values with a column a label, and the columns' names if they have any."""
    try:
        table = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    except ValueError as error:
        raise InputError(f"{name} must have a column for each label: {error}") from None
    if table.ndim != 2 or not table.size:
        raise InputError(
            f"{name} must have a row a case and a column a label, but its shape is {table.shape}."
        )
    return table, [str(column) for column in getattr(values, "columns", ())]


def sweep_segments(curve: Curve, segments: Grouping, *, untuned: Collection[str] = ()) -> Curves:
    """Split a curve by segment, so that each can have a threshold of its own under one goal.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores. Its weights, costs and prevalence carry over.
    segments : array-like
        Each row's segment, such as its market.
    untuned : list of str, optional
        Segments that keep the shared threshold, such as that of the rows with none. They count in
        the summed counts, but not in macro averages, and no bound on each segment binds them.

    Returns
    -------
    Curves
        A curve for each segment, in sorted order, whose counts add up to the whole's. `best`,
        `recommend` and `guarantee` take it, and judge the summed counts by default.

    Examples
    --------
    >>> from thresholdlab import best, sweep
    >>> curve = sweep([0, 1, 1, 0, 0, 1], [1, 2, 3, 4, 5, 6])
    >>> found = best(sweep_segments(curve, ["EU"] * 3 + ["US"] * 3), "cost")
    >>> found.thresholds.tolist(), found["cost"], found.shared["cost"]
    ([2.0, 6.0], 0.0, 2.0)
    """
    parts = Partition(curve, segments, "segments", MOST_GROUPS + 1)
    names = [OTHERS if name == BLANK_GROUP else name for name in parts.names]
    by_name = dict(zip(names, parts.shares(), strict=True))
    shared = tuple(name for name in names if name in {OTHERS, *untuned})
    return Curves(by_name, curve, parts.codes, shared, noun="segment")


class Partition:
    """A curve's rows in named groups, which keep their order, their weights and their costs."""

    def __init__(self, curve: Curve, groups: Grouping, what: str, most: int = MOST_GROUPS) -> None:
        rows = rows_of(curve)
        codes, self.names = grouping(groups, len(rows.keys), what)
        if len(self.names) > most:
            raise InputError(
                f"That makes {len(self.names):,} {what}, and the limit is {most}. Choose a column "
                "whose values are groups, not one that tells rows apart."
            )
        if len(self.names) < 2:
            raise InputError(f"Every row has the same value, so there are no {what} to compare.")
        # Narrow codes are sorted by radix, in one pass.
        self.curve, self.codes = curve, codes.astype(np.min_scalar_type(len(self.names)))
        self._codes = [self.codes[rows.order(positive=positive)] for positive in (True, False)]

    def shares(self) -> list[Curve]:
        """Each group as its share of the whole, so that their counts add up to the whole's.

        A prevalence in use scales each class as in the whole: groups keep their differences.
        """
        classes = []
        for costs, codes, scale in zip(
            self.curve.costs, self._codes, self.curve.scale, strict=True
        ):
            ends = np.bincount(codes, minlength=len(self.names)).cumsum()
            members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
            classes.append([_taken(costs, entries, scale) for entries in members])
        unscaled = replace(self.curve, prevalence=None, volume=None)
        return [_curve(unscaled, *pair) for pair in zip(*classes, strict=True)]

    def share(self, chosen: Bools) -> Curve:
        """The chosen groups together, scaled as in `shares`."""
        unscaled = replace(self.curve, prevalence=None, volume=None)
        return _curve(unscaled, *self._classes(chosen, self.curve.scale))

    def sample(self, chosen: Bools) -> Curve:
        """The chosen groups as a sample of the same population, at the prevalence in use."""
        return _curve(self.curve, *self._classes(chosen, (1, 1)))

    def _classes(self, chosen: Bools, scales: Sequence[float]) -> list[ClassCosts]:
        return [
            _taken(costs, np.flatnonzero(chosen[codes]), scale)
            for costs, codes, scale in zip(self.curve.costs, self._codes, scales, strict=True)
        ]


def rows_of(curve: Curve) -> Rows:
    if curve.rows is None:
        raise InputError(
            "This curve holds counts and no rows, so they cannot be paired or grouped."
        )
    return curve.rows


def named_groups(codes: Ints, texts: Sequence[str]) -> tuple[Ints, list[str]]:
    """Codes that index some texts, as codes that index the names of the groups among them.

    Names that differ as text stay apart, but for spaces around them. Blank cells come last.

    >>> named_groups(np.array([0, 1, 2, 3]), ["2.10", " 2.1", "", "2.1"])
    (array([1, 0, 2, 0]), ['2.1', '2.10', '(missing)'])
    """
    own = [BLANK_GROUP if text.strip().lower() in ("", "nan") else text.strip() for text in texts]

    def rank(name: str) -> tuple[Any, ...]:
        value = typed_number(name)
        return name == BLANK_GROUP, value is None, value or 0, name.casefold(), name

    names = sorted(set(compress(own, np.bincount(codes, minlength=len(own)))), key=rank)
    places = {name: place for place, name in enumerate(names)}
    return np.array([places.get(name, 0) for name in own])[codes], names


def grouping(groups: Any, length: int, what: str) -> tuple[Ints, list[str]]:
    """Each row's code, and the names that the codes index."""
    if isinstance(groups, tuple) and len(groups) == 2 and isinstance(groups[0], np.ndarray):
        return as_vector(groups[0], f"The {what}", length), [*map(str, groups[1])]
    import pandas as pd

    codes, values = pd.factorize(as_vector(groups, f"The {what}", length), use_na_sentinel=False)
    texts = [str(each).removesuffix(".0" * isinstance(each, float)) for each in values]
    return named_groups(codes, np.where(pd.isna(values), "", texts).tolist())


def _taken(costs: ClassCosts, entries: Ints, scale: float) -> ClassCosts:
    part = costs.take(entries)
    if scale == 1:
        return part
    weights = np.ones(len(entries)) if part.tally.weights is None else part.tally.weights
    return replace(part, tally=replace(part.tally, weights=scale * weights))


def _curve(like: Curve, positives: ClassCosts, negatives: ClassCosts) -> Curve:
    ranking = Ranking(positives.tally, negatives.tally).renumbered()
    return like.with_entries(
        replace(positives, tally=ranking.positives), replace(negatives, tally=ranking.negatives)
    )
