"""The decision record: a rule, the plan that chose it, and the evidence.

These classes may change freely. What is stored is in `schema`, and `storage` converts.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from thresholdlab.core.curve import wording
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.display import Displayed
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.thresholds import PerThreshold
from thresholdlab.decision.rule import Rule

Number = float | None
"""None is undefined, or for a threshold or the end of an interval, infinite."""


@dataclass(frozen=True)
class Cells:
    tp: float
    fp: float
    fn: float
    tn: float


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What one threshold did."""

    counts: Cells
    metrics: dict[str, Number]
    intervals: dict[str, tuple[Number, Number]]
    """At 95%, for a threshold that is taken as given."""
    expected: dict[str, Number] = field(default_factory=dict)
    """On new rows, where the choice was repeated on resamples."""
    threshold_interval: tuple[Number, Number] | None = None

    @property
    def matrix(self) -> Counts:
        return Counts(**vars(self.counts))


@dataclass(frozen=True, kw_only=True)
class Data:
    """What the decision was made on. No rows are kept."""

    name: str
    positives: int
    negatives: int
    left_out: int
    digest: str
    unscored: tuple[int, int] | None = None
    """Where rows were left out: the positives and the negatives that had no score."""


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The earlier data on which thresholds were chosen."""

    name: str
    positives: int
    negatives: int
    by_hand: bool

    def __str__(self) -> str:
        cases = self.positives + self.negatives
        return f"{self.name} ({cases:,} cases, {self.positives:,} of them positive)"


@dataclass(frozen=True, kw_only=True, repr=False)
class Record(Evidence, Displayed):
    """A decision that can be saved, checked and applied.

    Its own `counts`, `metrics`, `intervals` and `expected` are those of the threshold that flags.
    """

    rule: Rule
    plan: Plan
    by_hand: bool
    """Whether the threshold was given, rather than found by the plan."""
    out_of_reach: bool = False
    """Whether it stands in for a goal that no threshold could meet."""
    data: Data
    origin: Origin | None = None
    """Where the threshold was chosen, if not on `data`."""
    review: Evidence | None = None
    """For a second threshold, from which rows are reviewed."""
    zones: dict[str, Any] | None = None
    auc: Number
    auc_interval: tuple[Number, Number]
    auc_error: float = 0.0
    average_precision: Number
    resamples: int = 0
    notes: tuple[str, ...] = ()

    @property
    def threshold(self) -> float:
        """Infinite for "flag nothing"."""
        return self.rule.thresholds.flag

    @property
    def evidence(self) -> PerThreshold[Evidence]:
        return PerThreshold(self, self.review)

    @property
    def sentence(self) -> str:
        setting = wording.setting(self.plan.prevalence, self.plan.volume)
        classes = self.rule.positive, self.rule.negative
        if self.review:
            return setting + wording.zones_sentence(self.matrix, self.review.matrix, *classes)
        return setting + wording.sentence(self.matrix, *classes)

    @property
    def provenance(self) -> str:
        """How and where the threshold was chosen."""
        goal, origin = self.plan.describe(), self.origin
        where = f" on {origin}" if origin else ""
        if self.out_of_reach:
            how = f"The goal was the {goal}. It was out of reach{where}, so this stands in for it."
        elif (origin or self).by_hand:
            how = f"This threshold was set{where}, not picked by the goal."
        else:
            how = f"Chosen{where} as the {goal}." if origin else f"The {goal}."
        return f"{how} It is applied unchanged to {self.data.name}." if origin else how

    def as_dict(self) -> dict[str, Any]:
        """The fields of the saved file."""
        from thresholdlab.decision.storage import stored_fields

        return stored_fields(self)

    def save(self, path: str | os.PathLike[str], *, inputs: Iterable[str | Path] = ()) -> None:
        """Write the record as JSON, whole or not at all, and never over one of `inputs`."""
        from thresholdlab.decision.storage import write_record

        write_record(self, Path(path), inputs)

    def __repr__(self) -> str:
        return f"{self.rule}. {self.sentence}"
