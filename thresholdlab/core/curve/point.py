"""One threshold and what it does."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, Counts, metric
from thresholdlab.core.display import Displayed
from thresholdlab.core.numbers import number, threshold_text


@dataclass(frozen=True, kw_only=True, repr=False)
class Point(Counts, Displayed):
    """A threshold with its counts. Index it for any metric: `point["f1"]`."""

    threshold: float
    """Infinite for "flag nothing"."""
    tied_until: float | None = None
    """After a search: the equally good threshold that flags the most, if there is another."""
    notes: tuple[str, ...] = ()
    """What else the search has to say, in sentences."""

    def __getitem__(self, key: str) -> float:
        return float(metric(key)(self))

    def metrics(self, extra: Iterable[str] = ()) -> dict[str, float]:
        """The standard metrics, and any others named, by key."""
        return {metric(key).key: self[key] for key in (*STANDARD_KEYS, *extra)}

    def as_dict(self, extra: Iterable[str] = ()) -> dict[str, Any]:
        return {
            "threshold": None if math.isinf(self.threshold) else self.threshold,
            "counts": {cell: getattr(self, cell) for cell in CELLS},
            "metrics": self.metrics(extra),
        }

    def __repr__(self) -> str:
        cells = ", ".join(f"{cell}={number(getattr(self, cell))}" for cell in CELLS)
        rates = ", ".join(f"{key}={self[key]:.3f}" for key in ("precision", "recall", "f1"))
        return f"Point(threshold={threshold_text(self.threshold)}, {cells}, {rates})"
