"""The rows behind several curves, and dealing them into folds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.arrays import Ints
from thresholdlab.core.comparison.parts import rows_of
from thresholdlab.core.curve.tally import ClassCosts, Ranking, hashed
from thresholdlab.core.errors import InputError
from thresholdlab.core.joint.curves import Curves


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

    def taking(self, cases: Ints) -> Sample:
        """The sample with only so many of each row's cases."""
        taken, rows, is_counted = [], [], cases.max() > 1
        for costs, entries in self.classes():
            kept = np.flatnonzero(cases[entries])
            rows.append(entries[kept])
            part = costs.take(kept)
            tally = replace(part.tally, cases=cases[rows[-1]] if is_counted else None)
            taken.append(replace(part, tally=tally))
        by_name = {
            name: replace(
                curve,
                ranking=Ranking(up.tally, down.tally),
                rows=None,
                volume=curve.volume and curve.volume * cases.sum() / self.cases.sum(),
                given_costs=(up, down),
            )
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
