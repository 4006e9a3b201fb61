"""From an engine's totals for ranges of scores to a bounded table of counts, and to a curve."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, Numbers
from thresholdlab.core.curve.curve import Curve, sweep_rows
from thresholdlab.core.curve.tally import Bins

AUC_ERROR = 1e-4
MOST_EXACT_SCORES = 100_000
MARKS = 1000
"""No bin spans a multiple of 0.001 from 0 to 1, as people ask for round thresholds."""

_STEPS_A_LOGIT = 100
_ROWS_KEPT_APART = 50


@dataclass(frozen=True, eq=False)
class BinTotals:
    """A table in which each entry totals one class's rows with scores from `low` to `high`."""

    is_positive: Bools
    low: Floats
    high: Floats
    cases: Numbers
    mass: Floats
    """The sum of the cases' weights."""
    squares: Floats
    """The sum of their squares."""

    def __getitem__(self, chosen: Bools) -> BinTotals:
        return BinTotals(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def __add__(self, other: BinTotals) -> BinTotals:
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return BinTotals(*map(np.concatenate, pairs))

    @cached_property
    def _bins_and_places(self) -> tuple[Bins, Ints]:
        return Bins.covering(self.low, self.high)

    @property
    def may_stay_exact(self) -> bool:
        """Whether, for all that is known so far, every distinct score can be kept."""
        bins, _ = self._bins_and_places
        return bool(len(bins) + bins.is_wide.sum() <= MOST_EXACT_SCORES)

    @property
    def too_coarse(self) -> Bools:
        """The entries that must be split further."""
        bins, places = self._bins_and_places
        if self.may_stay_exact:
            return bins.is_wide[places]
        return (bins.is_wide & self._is_large)[places]

    def merged(self) -> BinTotals:
        """One entry for each class and bin, with neighbours joined if there are too many."""
        bins, places = self._bins_and_places
        is_first = np.ones(len(bins), dtype=bool)
        if not self.may_stay_exact:
            is_large = self._is_large
            is_new_step = np.diff(np.floor(self._edges_in_steps[:, :-1])).any(axis=0)
            is_first[1:] = is_new_step | is_large[1:] | is_large[:-1] | _spans_a_round_number(bins)
        low, high = bins.low[is_first], bins.high[np.roll(is_first, -1)]
        codes = 2 * (np.cumsum(is_first) - 1)[places] + self.is_positive
        found, entry = np.unique(codes, return_inverse=True)
        totals: list[Any] = [np.bincount(entry, v) for v in (self.cases, self.mass, self.squares)]
        return BinTotals(found % 2 == 1, low[found // 2], high[found // 2], *totals)

    def with_weights(self) -> tuple[BinTotals, Floats]:
        """The same cases with one weight an entry.

        Where weights vary, an entry becomes a heavier and a lighter one with the same sum and sum
        of squares. The mean alone would hide their spread and make intervals too narrow.
        """
        mean = self.mass / self.cases
        spread = np.sqrt(np.maximum(0, self.squares / self.cases - mean**2))
        is_even = (spread <= 1e-6 * mean) | (self.cases == 1)
        uneven, centre, spread = self[~is_even], mean[~is_even], spread[~is_even]
        heavy = np.maximum(1, np.floor(uneven.mass**2 / uneven.squares / 2))
        light = uneven.cases - heavy
        lighter = np.maximum(centre - spread * np.sqrt(heavy / light), 1e-12 * centre)
        heavier = (uneven.mass - light * lighter) / heavy
        split = self[is_even] + replace(uneven, cases=heavy) + replace(uneven, cases=light)
        return split, np.concatenate([mean[is_even], heavier, lighter])

    @property
    def _is_large(self) -> Bools:
        """Which bins hold more than one step of either class."""
        return np.diff(self._edges_in_steps).max(axis=0) > 1

    @cached_property
    def _edges_in_steps(self) -> Floats:
        """For each class, where the bins' edges lie on a scale of allowed bin sizes.

        A step is at most `AUC_ERROR` of the class, and 1% of whichever tail is smaller. A merged
        bin spans under two steps, which bounds the AUC's error by half of twice `AUC_ERROR`.
        """
        bins, places = self._bins_and_places
        scales = []
        for members in (self.is_positive, ~self.is_positive):
            below = np.append(0, bins.totals(places[members], self.mass[members]).cumsum())
            share, edge = below / below[-1], _ROWS_KEPT_APART / self.cases[members].sum()
            logit = np.log((share + edge) / (1 - share + edge))
            scales.append(share / AUC_ERROR + _STEPS_A_LOGIT * logit)
        return np.array(scales)


def sweep_bins(
    is_positive: Bools,
    low: Floats,
    high: Floats,
    cases: Ints | None,
    weights: Floats | None = None,
    *,
    lower_is_positive: bool = False,
    dtype: Any = np.float64,
) -> Curve:
    """The curve of entries whose scores lie from `low` to `high`. Ranges that overlap are joined.

    An entry stands at the end of its bin that is flagged last, so that is a threshold too.
    """
    bins, places = Bins.covering(*((-high, -low) if lower_is_positive else (low, high)))
    curve = sweep_rows(is_positive, bins.low[places], weights, cases)
    curve = replace(curve, lower_is_positive=lower_is_positive, dtype=np.dtype(dtype))
    if not bins.is_wide.any():
        return curve
    mass = np.ones(len(low)) * (1 if cases is None else cases) * (1 if weights is None else weights)
    error = bins.auc_error(
        *(bins.totals(places, mass * side) for side in (is_positive, ~is_positive))
    )
    return replace(curve, bins=bins, auc_error=error)


def _spans_a_round_number(bins: Bins) -> Bools:
    """Whether a round number lies in, or between, each bin and the next."""
    marks = np.arange(MARKS + 1) / MARKS
    return marks.searchsorted(bins.low[:-1]) < marks.searchsorted(bins.high[1:], side="right")
