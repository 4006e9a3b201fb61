"""The rows that could not be used."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thresholdlab.io.errors import counted, quoted

NO_LABEL = "(no label)"


@dataclass(frozen=True, eq=False)
class LeftOut:
    """`rows` are positions in the table, for `Table.rows`. False when there are none."""

    rows: np.ndarray
    by_class: dict[str, int]

    @classmethod
    def of(cls, unusable: np.ndarray, codes: np.ndarray | None, classes: Sequence[str]) -> LeftOut:
        rows = np.flatnonzero(unusable)
        found = np.full(len(rows), -1) if codes is None else codes[rows].astype(int)
        sizes = np.bincount(found % (len(classes) + 1), minlength=len(classes) + 1).tolist()
        return cls(rows, {k: n for k, n in zip((*classes, NO_LABEL), sizes, strict=True) if n})

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def sentence(self) -> str:
        """What was left out, or nothing if every row was used."""
        if not self:
            return ""
        parts = [
            f"{size:,} with no label" if name == NO_LABEL else f"{size:,} of class {quoted(name)}"
            for name, size in self.by_class.items()
        ]
        return f"Left out {counted(len(self), 'row')} with a missing score or label: {', '.join(parts)}."

    def __str__(self) -> str:
        return self.sentence
