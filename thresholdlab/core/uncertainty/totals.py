"""Intervals for totals over several curves, from the effect of each row on the total.

A row's effects through all its labels are added before they are squared, which is what allows for
labels that go together. This is the jackknife, with the curves' effects taken to add up.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.core.curve.curve import Curve, rows_of
from thresholdlab.core.curve.metrics import CELLS, Metric, as_metrics
from thresholdlab.core.curve.parts import Curves, Points, checked_average
from thresholdlab.core.curve.tally import ClassCosts, hashed
from thresholdlab.core.errors import InputError
from thresholdlab.core.uncertainty import corrections
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Estimate, Interval, estimates, share
from thresholdlab.core.uncertainty.sizes import critical_value, weight_sums


@dataclass(frozen=True, eq=False)
class Decided:
    """Some rows, and the threshold of each curve that decided them."""

    sample: Sample
    thresholds: Floats


def total_estimates(
    points: Points,
    keys: Iterable[str],
    *,
    confidence: float = 0.95,
    average: str | None = None,
    per: float | None = None,
) -> dict[str, Estimate]:
    """Totals with their intervals, at thresholds that were not chosen on these rows.

    Where each row is in one part, the summed counts get the intervals that one threshold's would.
    With `per`, counts and costs are for that many cases.
    """
    judged, whole = (
        replace(points, average=checked_average(average or points.average)),
        points.curves.whole,
    )
    if whole is not None and judged.average == "micro":
        curve, threshold = (
            (_decided(points), 0.5) if points.curves.noun else (whole, points.thresholds[0])
        )
        return estimates(curve, threshold, keys, confidence=confidence, per=per)
    parts, found = [Decided(Sample.of(points.curves), points.thresholds)], {}
    for each in as_metrics(keys):
        ends = Influence.of(judged, parts, each).interval(confidence)
        factor = per / points.summed.total if per and each.style == "amount" else 1
        found[each.key] = Estimate(ends.low, ends.high, judged[each.key]).times(factor)
    return found


def _decided(points: Points) -> Curve:
    """All the segments' rows as one curve, on which those that are flagged score 1."""
    whole, codes = points.curves.whole, points.curves.codes
    assert whole is not None and codes is not None
    keys, classes = whole.oriented(points.thresholds), []
    for costs, side in zip(whole.costs, (True, False), strict=True):
        is_flagged = costs.tally.keys >= keys[codes[rows_of(whole).order(positive=side)]]
        order = np.argsort(is_flagged, kind="stable")
        own = costs.take(order)
        classes.append(replace(own, tally=replace(own.tally, keys=is_flagged[order] * 1.0)))
    return whole.with_entries(*classes, lower_is_positive=False, bins=None)


@dataclass(frozen=True, eq=False)
class Influence:
    """A total, and how much it owes to each independent case or group."""

    value: float
    effects: Floats
    repeats: Floats
    """How many cases or groups have each effect."""
    bias: float
    added_variance: float
    """The variance that the pseudo-counts add."""
    bounds: tuple[float, float]

    @classmethod
    def of(cls, points: Points, parts: Sequence[Decided], measure: Metric) -> Influence:
        """For points whose counts are the sum of the parts'."""
        sizes = [
            [
                weight_sums(costs.tally).unit * scale
                for costs, scale in zip(c.costs, c.scale, strict=True)
            ]
            for c in points.curves.values()
        ]
        units = np.array(sizes, dtype=np.float64).T[[0, 1, 0, 1]]
        cells = np.array([getattr(points.counts, cell) for cell in CELLS], dtype=np.float64)
        removed = np.minimum(units, cells)
        slopes = -_changes(points, measure, -removed) / np.where(removed > 0, removed, 1)
        effects = np.concatenate([_effects(part, slopes, measure) for part in parts])
        masses, is_positive = np.hstack([part.sample.traits for part in parts])
        repeats = np.concatenate([part.sample.cases for part in parts]).astype(np.float64)

        # The rows' weight in all is given, and so is each class's under a stated prevalence.
        whole = points.curves.whole
        strata = (is_positive * (whole is not None and whole.prevalence is not None)).astype(int)
        mass = np.bincount(strata, masses * repeats)
        effects -= masses * (np.bincount(strata, effects * repeats) / mass.clip(1e-300))[strata]
        if (groups := parts[0].sample.groups) is not None:
            effects = np.bincount(np.tile(groups, len(parts)), effects * repeats)
            repeats = (np.bincount(np.tile(groups, len(parts)), repeats) > 0).astype(np.float64)

        is_amount = measure.style == "amount"
        is_macro = points.average == "macro" and not is_amount
        # The pseudo-counts go together as the real cases do, and such curves count as fewer.
        design_effect = max(
            1, (repeats * effects**2).sum() / ((cells * units * slopes**2).sum() or np.inf)
        )
        pseudo_count = corrections.pseudo_count(
            len(points.curves), design_effect, is_macro=is_macro
        )
        variance_a_case = float((_changes(points, measure, units) ** 2).sum())
        return cls(
            points[measure.key],
            effects,
            repeats,
            bias=0.0 if is_amount else float((slopes * cells).sum()),
            added_variance=pseudo_count * design_effect * variance_a_case,
            bounds=measure.bounds,
        )

    def __sub__(self, other: Influence) -> Influence:
        """The paired difference of two totals on the same rows, whose biases largely cancel."""
        added_variance = (self.added_variance + other.added_variance) / 2
        difference, effects = self.value - other.value, self.effects - other.effects
        return Influence(difference, effects, self.repeats, 0.0, added_variance, (-np.inf, np.inf))

    def interval(self, confidence: float) -> Interval:
        """Korn and Graubard's for a share, or else Student's, stretched to take in the bias."""
        size = self.repeats.sum()
        if np.isnan(self.value) or size < 2:
            return UNDEFINED
        variance = (self.repeats * self.effects**2).sum() * size / (size - 1) + self.added_variance
        margin = critical_value(confidence, size - 1) * np.sqrt(variance)
        ends = self.value + np.array([-margin, margin])
        if self.bounds == (0, 1) and margin:  # A share's limits are skewed near its ends.
            cases = max(self.value * (1 - self.value), margin) / variance
            own = share(cases * self.value, cases * (1 - self.value), confidence)
            ends = np.array([own.low, own.high])
        return Interval(*(ends + corrections.with_bias(self.bias)).clip(*self.bounds).tolist())


def _changes(points: Points, measure: Metric, steps: Floats) -> Floats:
    """How the total moves when one cell of one curve takes its step. A row a cell."""
    is_macro = points.average == "macro" and measure.style != "amount"
    base = points.counts if is_macro else points.summed
    moved = (
        replace(base, **{cell: getattr(base, cell) + step})
        for cell, step in zip(CELLS, steps, strict=True)
    )
    values = np.array([measure(each) + np.zeros(steps.shape[1]) for each in moved])
    changes = np.nan_to_num(values - measure(base))
    if not is_macro:
        return changes
    is_averaged = points.curves.is_tuned & ~np.isnan(measure(base))
    return changes * is_averaged / max(1, is_averaged.sum())


def _effects(part: Decided, slopes: Floats, measure: Metric) -> Floats:
    """What one case of each row does to the total."""
    curves, effects = part.sample.curves, np.zeros(len(part.sample.cases))
    keys = curves.first.oriented(part.thresholds)
    for at, (costs, rows, weights) in enumerate(part.sample.weighed):
        curve, side = divmod(at, 2)
        by_cell = slopes[side::2, curve]
        flagged, passed = (costs.flagged, costs.passed) if measure.key == "cost" else by_cell
        own = np.where(costs.tally.keys >= keys[curve], flagged * weights, passed * weights)
        np.add.at(effects, rows, own)
    return effects


@dataclass(frozen=True, eq=False)
class Sample:
    """Curves that know which row each of their entries came from."""

    curves: Curves
    rows: list[Ints]
    """The row of each entry: for a curve's positives, then its negatives, then the next curve's."""
    cases: Ints
    """How many cases each row stands for."""
    groups: Ints | None = None
    """Each row's group, where rows of a group depend on each other."""

    @classmethod
    def of(cls, curves: Curves) -> Sample:
        if curves.whole is None or curves.codes is None:
            sources = [rows_of(curve) for curve in curves.values()]
            rows = [each.order(positive=side) for each in sources for side in (True, False)]
        else:
            sources = [rows_of(curves.whole)]
            orders = [sources[0].order(positive=side) for side in (True, False)]
            sides = [(order, curves.codes[order]) for order in orders]
            rows = [order[codes == at] for at in range(len(curves)) for order, codes in sides]
        sample = cls(curves, rows, np.zeros(len(sources[0].keys), np.int64), sources[0].groups)
        for costs, entries in sample.classes():
            sample.cases[entries] = 1 if costs.tally.cases is None else costs.tally.cases
        return sample

    def classes(self) -> Iterator[tuple[ClassCosts, Ints]]:
        """Each class of each curve, with its entries' rows."""
        costs = (side for curve in self.curves.values() for side in curve.costs)
        return zip(costs, self.rows, strict=True)

    @cached_property
    def weighed(self) -> list[tuple[ClassCosts, Ints, Floats | float]]:
        """The same, with what one case of each entry weighs in use."""
        scales = (scale for curve in self.curves.values() for scale in curve.scale)
        return [
            (costs, rows, scale if costs.tally.weights is None else scale * costs.tally.weights)
            for (costs, rows), scale in zip(self.classes(), scales, strict=True)
        ]

    @cached_property
    def traits(self) -> Floats:
        """For one case of each row: its weight, and whether it is positive."""
        masses, is_positive = found = np.zeros((2, len(self.cases)))
        for at, (_, rows, weights) in enumerate(self.weighed):
            masses[rows], is_positive[rows] = weights, at % 2 == 0
        return found

    def taking(self, cases: Ints) -> Sample:
        """The sample with only so many of each row's cases."""
        taken, rows, is_counted = [], [], cases.max() > 1
        for costs, entries in self.classes():
            kept = np.flatnonzero(cases[entries])
            rows.append(entries[kept])
            part = costs.take(kept)
            tally = replace(part.tally, cases=cases[rows[-1]] if is_counted else None)
            taken.append(replace(part, tally=tally))
        share = cases.sum() / self.cases.sum()
        by_name = {
            name: curve.with_entries(up, down, volume=curve.volume and curve.volume * share)
            for (name, curve), up, down in zip(
                self.curves.items(), taken[::2], taken[1::2], strict=True
            )
        }
        return Sample(replace(self.curves, by_name=by_name), rows, cases, self.groups)

    def deal(self, folds: int, seed: int) -> list[Ints]:
        """For each fold, how many of each row's cases it has.

        Rows are dealt in turn, by their rarest class, so that every fold gets its share of each.
        They are shuffled by what they hold and not by where they stand, so their order has no say.
        """
        shuffle = np.full(len(self.cases), seed % 2**64, dtype=np.uint64)
        stratum = np.zeros(len(self.cases), dtype=np.int64)
        for at, (costs, rows) in enumerate(self.classes()):
            traits = costs.tally.keys + at, costs.tally.mass, costs.passed - costs.flagged
            shuffle[rows] = hashed(shuffle[rows], *(t for t in traits if isinstance(t, np.ndarray)))
        for rank, at in enumerate(np.argsort([-len(rows) for rows in self.rows], kind="stable")):
            stratum[self.rows[at]] = rank
        units = np.arange(len(self.cases)) if self.groups is None else self.groups
        sizes = self.cases if self.groups is None else np.bincount(units, self.cases) > 0
        if sizes.sum() < folds:
            kind = "cases" if self.groups is None else "groups"
            raise InputError(f"{sizes.sum():,} {kind} are too few for {folds} folds.")
        by_unit = np.zeros((2, len(sizes)), dtype=np.uint64)
        np.add.at(by_unit[0], units, shuffle)
        np.maximum.at(by_unit[1], units, stratum.astype(np.uint64))
        order, ends = np.lexsort(by_unit), np.empty(len(sizes), dtype=np.int64)
        ends[order] = sizes[order].cumsum()
        dealt = ((ends + fold) // folds - (ends - sizes + fold) // folds for fold in range(folds))
        return [each if self.groups is None else each[units] * self.cases for each in dealt]
