"""A curve's rows in named groups: segments, folds, periods or the parts of a split."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Bools, Ints, as_vector
from thresholdlab.core.curve.curve import Curve, rows_of
from thresholdlab.core.curve.parts import OTHERS, Curves
from thresholdlab.core.curve.tally import ClassCosts, Ranking
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import typed_number

BLANK_GROUP = "(missing)"
MOST_GROUPS = 200
Grouping = ArrayLike | tuple[Ints, Sequence[str]]
"""Each row's group, or codes with the names that they index, as `Scores.groups` gives."""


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
