"""The decision record: a rule, the plan that chose it, and the evidence.

These classes may change freely. What is stored is in `schema`, and `storage` converts.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from thresholdlab.core.curve import vocabulary
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.multiclass import abstaining
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import Displayed
from thresholdlab.decision.checking.distribution import Quantile
from thresholdlab.decision.rule import Rule
from thresholdlab.io.roles import Roles

Number = float | None
"""None is undefined, or for a threshold or the end of an interval, infinite."""


def title_of(name: str, part: str) -> str:
    """What to call some rows: `scores.csv`, or `'valid' in scores.csv`."""
    return name if part in ("", name) else f"{part} in {name}"


@dataclass(frozen=True)
class Cells:
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float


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
    """The rows that were counted. None of them is kept."""

    name: str
    positives: int
    negatives: int
    left_out: int
    digest: str
    unscored: tuple[int, int] | None = None
    """Where rows were left out: the positives and the negatives that had no score."""
    part: str = ""
    """Which rows of divided data these are, to follow "tuned on" or "reported on"."""
    subjects: int | None = None
    """How many there are, if some have several rows."""

    @property
    def cases(self) -> int:
        return self.positives + self.negatives

    @property
    def title(self) -> str:
        return title_of(self.name, self.part)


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


@dataclass(frozen=True, kw_only=True)
class Result(Evidence):
    """What a rule did on some rows. Its own evidence is that of the threshold that flags."""

    data: Data
    review: Evidence | None = None
    """For a second threshold, from which rows are reviewed."""
    zones: dict[str, Any] | None = None
    auc: Number
    auc_interval: tuple[Number, Number]
    auc_error: float = 0.0
    average_precision: Number

    @property
    def evidence(self) -> PerThreshold[Evidence]:
        return PerThreshold(self, self.review)


@dataclass(frozen=True, kw_only=True)
class ConstraintResult:
    """How a constraint, a target or the review capacity fared on the held-out rows."""

    constraint: str
    metric: str
    """A metric's key, or "reviewed" for the capacity."""
    value: Number
    """A count or a cost is rescaled to the size of the tuning rows, as its bound is for those."""
    held: bool
    fails: bool
    """Whether it was missed by more than sampling noise."""


@dataclass(frozen=True, kw_only=True)
class HeldOutResult(Result):
    """The result on rows that had no part in choosing the thresholds."""

    constraints: tuple[ConstraintResult, ...] = ()

    @property
    def file(self) -> str | None:
        """The name of the second file, if the rows came in one."""
        return self.data.name if self.data.part == self.data.name else None


@dataclass(frozen=True, kw_only=True, repr=False)
class Record(Result, Displayed):
    """A decision that can be saved, checked and applied.

    Its own `counts`, `metrics`, `intervals` and `expected` are those of the threshold that flags,
    on the rows that it was tuned on. Where rows were held out, `held_out` has their result.
    """

    rule: Rule
    plan: Plan
    by_hand: bool
    """Whether the threshold was given, rather than found by the plan."""
    out_of_reach: bool = False
    """Whether it stands in for a goal that no threshold could meet."""
    origin: Origin | None = None
    """Where the threshold was chosen, if not on `data`."""
    held_out: HeldOutResult | None = None
    resamples: int = 0
    distribution: tuple[Quantile, ...] = ()
    """Of the scores, for checking rows that have no labels. Release 0.1.0 recorded none."""
    notes: tuple[str, ...] = ()

    @property
    def threshold(self) -> float:
        """Infinite for "flag nothing"."""
        return self.rule.thresholds.flag

    @property
    def roles(self) -> Roles:
        """The roles that give its rows again. Release 0.1.0 pooled the parts of a split."""
        columns = self.rule.columns
        knows_parts = self.distribution or columns.tune_on or columns.tune_until
        return columns if knows_parts else columns.undivided()

    @property
    def as_origin(self) -> Origin:
        """Where its thresholds were first chosen, for a record of them on other data."""
        data = self.data
        return self.origin or Origin(
            name=data.title,
            positives=data.positives,
            negatives=data.negatives,
            by_hand=self.by_hand,
        )

    def has_same_results(self, other: Record) -> bool:
        """Whether both count the very same rows, and count them alike."""
        return (self.data.digest, self.counts) == (other.data.digest, other.counts)

    @property
    def sentence(self) -> str:
        setting = vocabulary.setting(self.plan.prevalence, self.plan.volume)
        if self.rule.columns.abstain:
            return setting + abstaining.sentence(self.matrix)
        classes = self.rule.positive, self.rule.negative
        if self.review:
            return setting + vocabulary.zones_sentence(self.matrix, self.review.matrix, *classes)
        return setting + vocabulary.sentence(self.matrix, *classes)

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
        return f"{how} It is applied unchanged to {self.data.title}." if origin else how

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
