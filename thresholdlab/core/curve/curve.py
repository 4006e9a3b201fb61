"""From labels and scores to a table of counts by score, and the assumptions it is read under."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import (
    Bools,
    Floats,
    Ints,
    Numbers,
    as_counts,
    as_money,
    as_numbers,
    as_share,
    as_vector,
    as_weights,
    is_improbable,
)
from thresholdlab.core.classes import split_classes
from thresholdlab.core.curve.decimals import separates, shortest_between
from thresholdlab.core.curve.metrics import AMOUNTS, CELLS, Counts, Point, as_metrics
from thresholdlab.core.curve.sorting import both, in_blocks, sorted_members, sorted_with_order
from thresholdlab.core.curve.tally import (
    Bins,
    ClassCosts,
    ClassTotals,
    Ranking,
    Rows,
    Tally,
    count_groups,
    group_codes,
)
from thresholdlab.core.curve.vocabulary import Vocabulary, vocabulary_for
from thresholdlab.core.errors import InputError, require_among
from thresholdlab.core.numbers import threshold_text
from thresholdlab.core.text import Displayed

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Displayed):
    """What every threshold does. Made by `sweep`; the `with_` methods return cheap copies."""

    ranking: Ranking
    lower_is_positive: bool = False
    dtype: np.dtype[Any] = np.dtype(np.float64)  # noqa: RUF009
    rows: Rows | None = None
    positive: str = "1"
    negative: str = "0"
    abstains: bool = False
    """Whether it is of right against wrong predictions, of which the flagged are answered."""
    prevalence: float | None = None
    volume: float | None = None
    prior: float = 0.5
    given_costs: tuple[ClassCosts, ClassCosts] | None = None
    priced_as: Mapping[str, float | str] | None = None
    """The costs as a plan states them, so that it can record them and need not price again."""
    column: Callable[[str, Bools], Floats] | None = None
    """For a curve from a table: a named column's numbers, which the masked rows must have."""
    auc_error: float = 0.0
    """How far the AUC can be off, where the scores were binned."""
    bins: Bins | None = None
    """Those bins, as keys. A bin's entries all stand at its lowest key."""
    unfit: InputError | None = None
    """Why these rows can guarantee nothing, as when the model was trained on them."""
    is_isotonic: bool = False
    """Whether the scores are isotonic steps, which follow the luck of these rows' labels."""
    probabilities: Curve | None = None
    """Where the scores are expected savings: the curve that those were worked out from."""
    column_names: tuple[str, str] = ("label", "score")
    """What a record of it calls the columns of labels and of scores."""
    is_labelled: bool = True
    """Without labels, every row stands as a negative, and only the volume means anything."""

    @property
    def positives(self) -> Tally:
        """The positives' scores, in order."""
        return self.ranking.positives

    @property
    def negatives(self) -> Tally:
        """The negatives' scores, in order."""
        return self.ranking.negatives

    @property
    def auc(self) -> float:
        """The area under the ROC curve, with ties counting half."""
        return self.ranking.auc

    @cached_property
    def average_precision(self) -> float:
        """The mean precision over the steps in recall, without interpolation."""
        return self.ranking.average_precision(self.scale[1] / self.scale[0])

    @property
    def sample_prevalence(self) -> float:
        """The positives' share of these rows, by weight."""
        return self.positives.total / (self.positives.total + self.negatives.total)

    @property
    def is_weighted(self) -> bool:
        """Whether the rows have sampling weights."""
        return self.positives.weights is not None

    @property
    def is_rescaled(self) -> bool:
        """Whether its counts are at a prevalence or a volume in use."""
        return self.prevalence is not None or self.volume is not None

    @property
    def n_groups(self) -> int | None:
        """How many subjects the rows belong to. None if no two cases share one."""
        return self.ranking.n_groups

    @property
    def score_range(self) -> tuple[float, float]:
        """The lowest and the highest score."""
        ends = self.oriented(self.ranking.landmarks[[1, -1]])
        return float(ends.min()), float(ends.max())

    @property
    def is_probability(self) -> bool:
        """Whether the scores lie in 0 to 1, give or take a model's rounding."""
        return not any(map(is_improbable, self.score_range)) and self.probabilities is None

    @property
    def words(self) -> Vocabulary:
        """What its decisions and classes are called."""
        return vocabulary_for(abstains=self.abstains, is_labelled=self.is_labelled)

    @property
    def score_name(self) -> str:
        """What its thresholds are on."""
        return self.words.score if self.probabilities is None else "expected saving"

    @property
    def cases(self) -> int:
        """How many were observed, whatever their weights."""
        return self.positives.size + self.negatives.size

    @property
    def lacking(self) -> str:
        """Which class it has no case of, in words. Empty if it has both, or has no labels."""
        sides = (self.positives, self.words.positives), (self.negatives, self.words.negatives)
        return " and ".join(
            f"no {name}" for tally, name in sides[not self.is_labelled :] if not tally.size
        )

    @cached_property
    def scale(self) -> tuple[float, float]:
        """What the positives' and the negatives' counts are multiplied by to reflect use."""
        if not self.is_rescaled:
            return 1, 1
        volume = self.volume or self.positives.total + self.negatives.total
        share = self.prevalence or self.sample_prevalence
        return (
            volume * share / (self.positives.total or 1),
            volume * (1 - share) / (self.negatives.total or 1),
        )

    @cached_property
    def costs(self) -> tuple[ClassCosts, ClassCosts]:
        """The positives' and the negatives' costs."""
        return self.given_costs or (
            ClassCosts(self.positives, flagged=0.0, passed=1.0),
            ClassCosts(self.negatives, flagged=1.0, passed=0.0),
        )

    def with_classes(self, positive: str, negative: str) -> Curve:
        """Set the names of the positive and the negative class."""
        return replace(self, positive=positive, negative=negative)

    def with_prior(self, prior: float) -> Curve:
        """Set the positives' share at which prior-adjusted accuracy is taken."""
        return replace(self, prior=as_share(prior, "The prior"))

    def with_prevalence(self, prevalence: float | None, *, volume: float | None = None) -> Curve:
        """Rescale the counts to the positives' share in use, and to `volume` cases in all.

        The prevalence also becomes the prior.
        """
        if volume is not None and not 0 < volume <= 1e15:
            raise InputError(f"The volume must be above 0 and at most 1e15, but it is {volume}.")
        prior = self.prior if prevalence is None else as_share(prevalence, "The prevalence")
        return replace(self, prevalence=prevalence, volume=volume, prior=prior)

    def with_costs(
        self, *, tp: ArrayLike = 0, fp: ArrayLike = 1, fn: ArrayLike = 1, tn: ArrayLike = 0
    ) -> Curve:
        """Set each outcome's cost: a number, or a value for every row. A gain is negative."""
        positives = ClassCosts(self.positives, self._cost("tp", tp), self._cost("fn", fn))
        negatives = ClassCosts(self.negatives, self._cost("fp", fp), self._cost("tn", tn))
        given: dict[str, Any] = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
        said = {cell: f"cost_{cell}" if np.ndim(c) else float(c) for cell, c in given.items()}
        return replace(self, given_costs=(positives, negatives), priced_as=said)

    def with_keys(self, keys: Floats) -> Curve:
        """The same rows, weights and costs with other scores, of which higher is positive."""
        rows, classes, orders = rows_of(self), [], {}
        for side, costs in zip((True, False), self.costs, strict=True):
            order = rows.order(positive=side)
            ascending, places = sorted_with_order(keys[order])
            taken, orders[side] = costs.take(places), order[places]
            classes.append(replace(taken, tally=replace(taken.tally, keys=ascending)))
        found = self.with_entries(*classes, dtype=keys.dtype, lower_is_positive=False)
        return replace(found, rows=Rows(keys, rows.positives, rows.negatives, rows.groups, orders))

    def with_entries(self, positives: ClassCosts, negatives: ClassCosts, **changes: Any) -> Curve:
        """Other entries, each with its costs, under the same assumptions."""
        ranking = Ranking(positives.tally, negatives.tally)
        costs = self.given_costs and (positives, negatives)
        return replace(self, ranking=ranking, given_costs=costs, rows=None, **changes)

    def at(self, threshold: float | None) -> Point:
        """The `Point` at a threshold: its counts and, by index, any metric. None flags nothing.

        A threshold inside a bin, where the counts are unknown, is moved past it, with a note.
        """
        key = np.array([np.inf if threshold is None else self.oriented(_as_threshold(threshold))])
        below, above = self.ranking.neighbours(key)
        is_in_a_bin = key[0] <= self._bin_top(below)[0] > below[0]
        if not separates(key, self._bin_top(below), self.dtype)[0]:
            # In a bin, or narrowed to float32, it would flag more, so give one that cannot.
            key = self.shortest(below, above)
        used = self.oriented(key.item())
        return self._point(
            key[0], (_moved_note(_as_threshold(threshold), used),) if is_in_a_bin else ()
        )

    def table(self, metrics: Iterable[str] | str | None = None) -> pd.DataFrame:
        """One row a threshold, from "flag nothing" to "flag everything".

        `score` is the last score flagged, and `threshold` the shortest decimal that does the same.
        """
        import pandas as pd

        keys = np.append(self.ranking.keys, -np.inf)
        names = [each.key for each in as_metrics(self.words.keys if metrics is None else metrics)]

        def rows(block: slice) -> dict[str, Numbers]:
            above, below = keys[:-1][block], keys[1:][block]
            counts = self.counts(above[::-1])
            return {
                "threshold": self.oriented(self.shortest(below, above)),
                "score": self.oriented(above),
                **{cell: getattr(counts, cell)[::-1] for cell in CELLS},
                **{key: counts[key][::-1] for key in names if key not in CELLS},
            }

        return pd.DataFrame(in_blocks(rows, len(keys) - 1), copy=False)

    def rows_in(self, cell: str, threshold: float, *, limit: int = 1000) -> Ints:
        """Positions of up to `limit` rows in "tp", "fp", "fn" or "tn", from the threshold out."""
        require_among("The cell", cell, CELLS)
        positive, flagged = cell in ("tp", "fn"), cell in ("tp", "fp")
        tally = self.positives if positive else self.negatives
        keys, cut = tally.keys, int(tally.cuts(self.oriented(threshold)))
        nearest = keys[cut : cut + limit] if flagged else keys[max(0, cut - limit) : cut]
        if not len(nearest):
            return np.array([], dtype=int)
        found = rows_of(self, "list them").within(nearest[0], nearest[-1], positive=positive)
        return (found if flagged else found[::-1])[:limit]

    def oriented(self, values: Any) -> Any:
        """Scores as keys, in which higher always means more positive, or keys as scores."""
        return 0.0 - values if self.lower_is_positive else values + 0.0

    def thresholds(self, keys: Floats) -> Floats:
        """The shortest decimals, in the user's units, that flag the same rows as the keys."""
        return self.oriented(self.shortest(*self.ranking.neighbours(keys)))

    def keys_around(self, threshold: float) -> tuple[Floats, Floats]:
        """The highest key that a threshold passes, and the lowest that it flags."""
        return self.ranking.neighbours(np.array([self.oriented(threshold)]))

    def shortest(self, below: Floats, above: Floats) -> Floats:
        """The shortest decimals, as keys, that flag the keys `above` and pass those `below`."""
        return shortest_between(self._bin_top(below), above, self.dtype)

    def point(self, key: float) -> Point:
        """The point that a key stands for, under its shortest threshold."""
        return self._point(self.shortest(*self.ranking.neighbours(np.array([key], dtype=float)))[0])

    def counts(self, keys: Floats) -> Counts:
        """The counts at many thresholds, given as keys."""
        cuts = self.positives.cuts(keys), self.negatives.cuts(keys)
        flagged = self.positives.flagged(cuts[0]), self.negatives.flagged(cuts[1])
        return self._scaled(*flagged, self.costs[0].total(cuts[0]), self.costs[1].total(cuts[1]))

    def envelope(self, keys: Floats) -> Counts:
        """Four corners, shaped (2, 2, gaps), that bound every metric between descending keys."""
        cuts = self.positives.cuts(keys), self.negatives.cuts(keys)
        tp, fp = self.positives.flagged(cuts[0]), self.negatives.flagged(cuts[1])
        return self._scaled(
            np.stack([tp[:-1], tp[1:]])[:, None].repeat(2, axis=1),
            np.stack([fp[:-1], fp[1:]])[None, :].repeat(2, axis=0),
            self.costs[0].extremes(cuts[0])[:, None],
            self.costs[1].extremes(cuts[1])[None, :],
        )

    def class_totals(self, keys: Floats) -> list[ClassTotals]:
        """The positives' and the negatives' at each key, as in use."""
        found = []
        for costs, scale in zip(self.costs, map(float, self.scale), strict=True):
            flagged = costs.tally.flagged(cuts := costs.tally.cuts(keys))
            passed = costs.tally.total - flagged
            found.append(ClassTotals(scale * flagged, scale * passed, scale * costs.total(cuts)))
        return found

    def _point(self, key: Any, notes: tuple[str, ...] = ()) -> Point:
        counts = self.counts(key)
        values = {name: getattr(counts, name).item() for name in AMOUNTS}
        return Point(threshold=self.oriented(key.item()), prior=self.prior, notes=notes, **values)

    def _bin_top(self, keys: Floats) -> Floats:
        return keys if self.bins is None else self.bins.top(keys)

    def _scaled(self, tp: Numbers, fp: Numbers, *class_costs: Floats) -> Counts:
        up, down = self.scale
        fn, tn = self.positives.total - tp, self.negatives.total - fp
        if not self.is_rescaled:
            return Counts(tp, fp, fn, tn, class_costs[0] + class_costs[1], self.prior)
        cost = class_costs[0] * up + class_costs[1] * down
        return Counts(tp * up, fp * down, fn * up, tn * down, cost, self.prior)

    def _cost(self, cell: str, cost: Any) -> float | Floats:
        name = f"The cost of {cell}"
        if np.ndim(cost) == 0:
            return float(as_money([cost], name)[0])
        rows, positive = rows_of(self, "give each its own cost"), cell in ("tp", "fn")
        members = rows.positives if positive else rows.negatives
        # The other class never incurs this cost, so it may be blank there.
        values = as_money(np.where(members, as_vector(cost, name, len(members)), 0), name)
        return values[rows.order(positive=positive)]

    def __repr__(self) -> str:
        direction = ", lower is positive" if self.lower_is_positive else ""
        groups = "" if self.n_groups is None else f" in {self.n_groups:,} groups"
        return (
            f"Curve({self.positives.size:,} positives ({self.positive!r}), "
            f"{self.negatives.size:,} negatives ({self.negative!r}){groups}{direction}, "
            f"auc={self.auc:.4f}, average_precision={self.average_precision:.4f})"
        )


def rows_of(curve: Curve, purpose: str = "pair or group them") -> Rows:
    if curve.rows is None:
        raise InputError(f"This curve holds counts and no rows, so it cannot {purpose}.")
    return curve.rows


def _moved_note(asked: float, used: float) -> str:
    return (
        f"The scores were grouped into bins, and {threshold_text(asked)} lies inside one. These "
        f"are the exact counts for the next threshold, {threshold_text(used)}."
    )


def _as_threshold(value: Any) -> float:
    try:
        threshold = float(value)
    except (TypeError, ValueError):
        threshold = math.nan
    if math.isnan(threshold):
        raise InputError(f"The threshold must be a number, but it is {value!r}.")
    return threshold


def sweep(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    count: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    lower_is_positive: bool = False,
) -> Curve:
    """Count what every threshold would do. A row is flagged when `score >= threshold`.

    Parameters
    ----------
    y_true : array-like
        Each row's label, of two classes.
    y_score : array-like
        Each row's score, in any units.
    pos_label : optional
        The positive class. By default the conventional one (1, true, yes), or else the rarer.
    sample_weight : array-like, optional
        Sampling weights. They change the counts, but do not make the sample larger.
    count : array-like, optional
        How many cases each row stands for, which does make the sample larger.
    groups : array-like, optional
        Each row's subject, such as a patient or a customer, where several rows share one.
        The counts stay the same, but intervals, resamples and guarantees count subjects.
    lower_is_positive : bool, default False
        Whether to flag when `score <= threshold`.

    Returns
    -------
    Curve
        The counts at every distinct score, with `auc`, `average_precision`, `at` and `table`.

    Examples
    --------
    >>> curve = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> curve.auc, curve.at(0.35).tp
    (0.75, 2)
    """
    models = [as_numbers(y_score, "y_score")]
    [curve] = sweep_models(
        y_true, models, pos_label, sample_weight, count, groups, lower_is_positive
    )
    return curve


def sweep_models(
    y_true: ArrayLike,
    models: Sequence[Floats],
    pos_label: Any,
    sample_weight: ArrayLike | None,
    count: ArrayLike | None,
    groups: ArrayLike | None,
    lower_is_positive: bool,
) -> list[Curve]:
    """A curve for each of one or two models' checked scores. Two are made ready to be paired."""
    size = len(models[0])
    weights = None if sample_weight is None else as_weights(sample_weight, "sample_weight", size)
    cases = None if count is None else as_counts(count, "count", size)
    is_positive, *classes = split_classes(y_true, pos_label, cases, length=size)
    sweep_one = partial(
        sweep_rows,
        is_positive,
        weights=weights,
        cases=cases,
        groups=None if groups is None else group_codes(groups, size),
        lower_is_positive=lower_is_positive,
    )
    if len(models) == 1:
        curves = [sweep_one(models[0])]
    else:
        first, second = (partial(sweep_one, scores, with_order=True) for scores in models)
        curves = list(both(first, second, size=size))
    for name, tally in zip(classes, (curves[0].positives, curves[0].negatives), strict=True):
        if not tally.size:
            raise InputError(f"Every row of class {name!r} weighs nothing, which leaves one class.")
    return [curve.with_classes(*classes) for curve in curves]


def sweep_rows(
    is_positive: Bools,
    scores: Floats,
    weights: Floats | None = None,
    cases: Ints | None = None,
    *,
    groups: ArrayLike | None = None,
    lower_is_positive: bool = False,
    with_order: bool = False,
    has_misses: bool = False,
) -> Curve:
    """The sweep of arrays that are already checked. A class may be empty, as in a segment.

    With `has_misses`, a NaN is a case that no threshold flags.
    """
    keys = -scores if lower_is_positive else scores
    keys = np.fmax(keys, -np.inf) if has_misses else keys
    members = [is_positive, ~is_positive]
    for mass in (weights, cases):
        if mass is not None and not mass.all():
            members = [member & (mass > 0) for member in members]
    codes = None if groups is None else _shared(groups, members[0] | members[1], cases)
    rows = Rows(keys, members[0], members[1], codes)

    def tally(positive: bool) -> Tally:
        if weights is None and cases is None and codes is None and not with_order:
            # Sorting bare values is several times as fast as finding their order.
            keys = sorted_members(rows.keys, rows.positives if positive else rows.negatives)
            return Tally(keys.astype(np.float64, copy=False))
        keys, order = rows.sort(positive=positive), rows.order(positive=positive)
        return Tally(
            keys,
            None if cases is None else cases[order],
            None if weights is None else weights[order],
            None if codes is None else codes[order],
        )

    tallies = both(lambda: tally(True), lambda: tally(False), size=len(scores))
    return Curve(Ranking(*tallies), lower_is_positive, scores.dtype, rows)


def _shared(groups: ArrayLike, is_counted: Bools, cases: Ints | None) -> Ints | None:
    """Each row's group as a code, unless every case is a group of its own."""
    if not is_counted.any():
        return None
    codes = group_codes(groups, len(is_counted))
    size = np.count_nonzero(is_counted) if cases is None else cases[is_counted].sum()
    return codes if count_groups(codes[is_counted]) < size else None
