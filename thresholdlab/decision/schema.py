"""The record's file formats. People keep these files, so a released version never changes.

No field has a default, so a value that goes missing is an error and not a silent loss.
"""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

FORMAT = "thresholdlab decision"

Number = float | None


class CellsV1(Struct):
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float


class CutV1(Struct):
    threshold: Number
    counts: CellsV1
    metrics: dict[str, Number]
    intervals: dict[str, tuple[Number, Number]]
    expected: dict[str, Number]
    threshold_interval: tuple[Number, Number] | None


class PlanV1(Struct):
    optimize: str
    require: tuple[str, ...]
    method: str
    confidence: Number
    cost_tp: float | str
    cost_fp: float | str
    cost_fn: float | str
    cost_tn: float | str
    prevalence: Number
    volume: Number
    prior: float
    capacity: Number
    review_cost: Number
    rule_out: str | None
    rule_in: str | None
    seed: int


class ColumnsV1(Struct):
    label: str | None
    score: str
    positive: str | None
    lower_is_positive: bool
    predicted: str | None
    weight: str | None
    count: str | None
    amount: str | None
    segment: str | None
    fold: str | None
    split: str | None
    element: int | None
    rest: bool
    correctness: bool


class DataV1(Struct):
    name: str
    positives: int
    negatives: int
    left_out: int
    digest: str
    score_type: Literal["float16", "float32", "float64"]
    is_probability: bool
    is_decoded: bool
    reading: dict[str, str]


class RecordV1(CutV1):
    format: str
    version: Literal[1]
    lower_is_positive: bool
    positive: str
    negative: str
    review: CutV1 | None
    zones: dict[str, Any] | None
    auc: Number
    auc_interval: tuple[Number, Number]
    auc_error: float
    average_precision: Number
    by_hand: bool
    resamples: int
    plan: PlanV1
    columns: ColumnsV1
    data: DataV1
    notes: tuple[str, ...]
