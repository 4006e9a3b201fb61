"""Pick one item of each group for the greatest gain: the multiple-choice knapsack problem."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, run_starts

# The integer program gets this many items beyond one a group.
_CORE_ITEMS = 400
# Limited by nodes and not by time, so that every machine gives the same answer.
_SOLVER_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "mip_max_nodes": 200,
    "mip_rel_gap": 0.0,
    "mip_feasibility_tolerance": 1e-9,
    "presolve": "off",
}
# Makes the solver's fixed tolerances negligible.
_MAGNIFY = 1e4
_PRICE_ROUNDS, _HIGHEST_PRICE = 60, 1e6
_TOLERANCE = 1e-9


class Solution(NamedTuple):
    picks: Ints
    ceiling: float
    """No choice that meets the constraints gains more."""


@dataclass(frozen=True, eq=False)
class Knapsack:
    groups: Ints
    """Each item's group, ascending from 0."""
    margins: Floats
    """A row a constraint and a column an item. The picks' margins must add up to 0 or more."""

    @cached_property
    def starts(self) -> Ints:
        return run_starts(self.groups)

    def first_of(self, is_marked: np.ndarray) -> Ints:
        marked = np.flatnonzero(is_marked)
        return marked[run_starts(self.groups[marked])]

    def regrets(self, gains: Floats) -> Floats:
        """How far each item falls short of the best of its group."""
        return np.maximum.reduceat(gains, self.starts)[self.groups] - gains

    def solve(self, gains: Floats) -> Solution | None:
        """The best choice that is found, or None if none meets the constraints.

        A large problem is cut to its core: the items that lose least once the constraints are
        priced in (Lagrangian relaxation). What the others must lose bounds what was missed.
        """
        unit = self.regrets(gains).max() or 1.0
        gains, size = gains / unit, _CORE_ITEMS + len(self.starts)
        core, outside = np.arange(len(gains)), -np.inf
        if len(gains) > size:
            prices, tried = self._prices(gains)
            priced = gains + prices @ self._scaled_margins
            regrets = self.regrets(priced)
            order = np.argpartition(regrets, size)
            core = np.union1d(order[:size], tried)
            outside = np.maximum.reduceat(priced, self.starts).sum() - regrets[order[size]]
        found = self._integer_program(gains, core)
        return found and Solution(found.picks, unit * max(found.ceiling, outside))

    @cached_property
    def _scaled_margins(self) -> Floats:
        return self.margins / np.abs(self.margins).max(axis=1, keepdims=True).clip(1e-300)

    def _prices(self, gains: Floats) -> tuple[Floats, Ints]:
        """Lagrange multipliers by Kelley's cutting planes, and the last items picked on the way."""
        from scipy.optimize import linprog

        margins, width = self._scaled_margins, len(self.margins)
        prices, tried = np.zeros(width), []
        for _ in range(_PRICE_ROUNDS):
            tried.append(self.first_of(self.regrets(gains + prices @ margins) == 0))
            heights = np.array([gains[picks].sum() for picks in tried])
            slopes = np.array([margins[:, picks].sum(axis=1) for picks in tried])
            lowest = linprog(
                np.append(np.zeros(width), 1),
                np.column_stack([slopes, -np.ones(len(tried))]),
                -heights,
                bounds=[(0, _HIGHEST_PRICE)] * width + [(None, None)],
            )
            if lowest.x is None or heights[-1] + slopes[-1] @ prices - lowest.x[-1] < _TOLERANCE:
                break
            prices = lowest.x[:-1]
        return prices, np.concatenate(tried[-4 * (width + 1) :])

    def _integer_program(self, gains: Floats, core: Ints) -> Solution | None:
        # SciPy's own copy of this solver writes to standard output, which would spoil JSON there.
        import highspy
        from scipy.sparse import csr_array, vstack

        size, width = len(core), len(self.margins)
        one_each = csr_array((np.ones(size), (self.groups[core], np.arange(size))))
        rows = vstack([one_each, csr_array(_MAGNIFY * self._scaled_margins[:, core])]).tocsr()
        lowest = np.append(np.ones(len(self.starts)), np.zeros(width))
        highest = np.where(lowest, 1, np.inf)
        solver = highspy.Highs()
        for option, value in _SOLVER_OPTIONS.items():
            solver.setOptionValue(option, value)
        solver.addVars(size, np.zeros(size), np.ones(size))
        solver.changeColsCost(size, np.arange(size), (-_MAGNIFY * gains[core]).tolist())
        solver.changeColsIntegrality(size, np.arange(size), np.ones(size, np.uint8))
        solver.addRows(len(lowest), lowest, highest, rows.nnz, rows.indptr, rows.indices, rows.data)
        solver.run()
        if not (found := solver.getSolution()).value_valid:
            return None
        picks = core[np.array(found.col_value) > 0.5]
        return Solution(picks, -solver.getInfo().mip_dual_bound / _MAGNIFY)
