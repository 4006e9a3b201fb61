"""The decision record: a small JSON file with what was decided, why, and how well it did.

People keep these files, so every later release must open them whole. Add fields only with
defaults; any other change needs a new version and a migration. See docs/ship.md.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from thresholdlab.core import wording
from thresholdlab.core.errors import InputError
from thresholdlab.core.metrics import Counts, metric
from thresholdlab.core.plan import Plan
from thresholdlab.io.roles import Roles

FORMAT = "thresholdlab decision"
VERSION = 1
LARGEST_RECORD = 1 << 20

Number = float | None
"""None is undefined, or for a threshold or the end of an interval, infinite."""


@dataclass(frozen=True)
class Cells:
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float


@dataclass(frozen=True, kw_only=True)
class Cut:
    """One threshold and its results."""

    threshold: Number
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
    score_type: Literal["float16", "float32", "float64"]
    is_probability: bool
    is_decoded: bool
    """Whether the score is worked out from its column, as from a vector or a percentage."""
    reading: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, repr=False)
class Record(Cut):
    format: str = FORMAT
    version: int = VERSION
    lower_is_positive: bool
    positive: str
    negative: str
    review: Cut | None = None
    """With zones: the threshold from which rows are reviewed."""
    zones: dict[str, Any] | None = None
    auc: Number
    auc_interval: tuple[Number, Number]
    auc_error: float = 0.0
    average_precision: Number
    by_hand: bool
    """Whether the threshold was given, rather than found by the plan."""
    resamples: int = 0
    plan: Plan
    columns: Roles
    data: Data
    notes: tuple[str, ...] = ()

    @property
    def cuts(self) -> tuple[Cut, ...]:
        return (self, self.review) if self.review else (self,)

    @property
    def thresholds(self) -> tuple[float, ...]:
        """To flag from and, with zones, to review from. Infinite for "flag nothing"."""
        nothing = -math.inf if self.lower_is_positive else math.inf
        return tuple(nothing if cut.threshold is None else cut.threshold for cut in self.cuts)

    @property
    def rule(self) -> str:
        score = "the score" if self.data.is_decoded else str(self.columns.score)
        flag, *review = (
            wording.rule_text(threshold, lower_is_positive=self.lower_is_positive, score=score)
            for threshold in dict.fromkeys(self.thresholds)
        )
        return "; otherwise ".join([flag, *(text.replace("Flag", "review", 1) for text in review)])

    @property
    def sentence(self) -> str:
        setting = wording.setting(self.plan.prevalence, self.plan.volume)
        classes = self.positive, self.negative
        if self.review:
            return setting + wording.zones_sentence(self.matrix, self.review.matrix, *classes)
        return setting + wording.sentence(self.matrix, *classes)

    def save(self, path: str | os.PathLike[str], *, inputs: Iterable[str | Path] = ()) -> None:
        from thresholdlab.io.write import write_file

        if Path(path).name in (self.data.name, Path(self.data.reading.get("labels", "")).name):
            raise InputError(f"{str(path)!r} is named like an input. Write to another file.")
        write_file(Path(path), to_json(self), inputs=inputs)

    def __repr__(self) -> str:
        return f"{self.rule}. {self.sentence}"


def read_record(source: bytes | str | os.PathLike[str]) -> Record:
    """Open a record from a path or its bytes."""
    try:
        if not isinstance(source, bytes):
            with Path(source).open("rb") as file:
                source = file.read(LARGEST_RECORD + 1)
        if len(source) > LARGEST_RECORD:
            raise InputError("This is no decision record: it is larger than 1 MB.")
        # The standard library also takes the byte-order marks and UTF-16 that editors leave.
        fields = json.loads(source)
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise InputError("This is no decision record. `thresholdlab choose --save` writes one.")
        if isinstance(version := fields.get("version"), int) and version > VERSION:
            raise InputError(
                f"This record has format version {version}, and this release reads "
                f"version {VERSION}. Upgrade ThresholdLab."
            )
        return _checked(msgspec.convert(fields, Record))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot open {error.filename}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is no decision record, or a damaged one: {error}.") from None


def to_json(value: Any) -> bytes:
    """Indented JSON in which whatever is undefined or infinite is null."""
    compact = msgspec.json.encode(value, enc_hook=lambda array: array.tolist())
    return msgspec.json.format(compact) + b"\n"


def _checked(record: Record) -> Record:
    wanted = {record.plan.optimize, *(each.metric.key for each in record.plan.goal.constraints)}
    for cut in record.cuts:
        if not (cut.matrix.flagged == 0 if cut.threshold is None else math.isfinite(cut.threshold)):
            raise InputError("This record is damaged: its threshold is missing.")
        if missing := (wanted | {metric(key).key for key in cut.metrics}) - set(
            cut.intervals
        ).intersection(cut.metrics):
            raise InputError(f"This record is damaged: it lacks results for {min(missing)}.")
    if not record.columns.score:
        raise InputError("This record is damaged: it names no score column.")
    if record.plan.has_zones != bool(record.review):
        raise InputError("This record is damaged: its plan and its thresholds disagree on zones.")
    return record
