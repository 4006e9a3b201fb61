"""The record's file formats. People keep these files, so a released version never changes.

A field has no default, so a value that goes missing is an error and not a silent loss. The newest
version refuses unknown fields, so a live field that it lacks is an error too.

The exception is what no decision depends on. Release 0.1.0 skips fields that it does not know, so
version 1 can hold that in optional fields, which are left out when they are empty.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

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


class ColumnsV1(Struct, kw_only=True, omit_defaults=True):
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
    time: str | None = None
    day_first: bool | None = None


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


class QuantileV1(Struct):
    threshold: float
    share: float
    low: float
    high: float


class RecordV1(CutV1, kw_only=True, omit_defaults=True):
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
    distribution: tuple[QuantileV1, ...] = ()


class CutV2(CutV1, forbid_unknown_fields=True):
    pass


class PlanV2(PlanV1, forbid_unknown_fields=True):
    average: str | None
    per: str | None


class ColumnsV2(ColumnsV1, kw_only=True, forbid_unknown_fields=True):
    logits: bool | None
    model_positive: str | None
    percent: bool | None
    ignore: tuple[str, ...]
    label_above: float | None
    stacked: bool
    abstain: bool
    tune_on: str | None
    report_on: str | None
    group: str | None
    tune_until: str | None
    multilabel: bool


class DataV2(DataV1, forbid_unknown_fields=True):
    unscored: tuple[int, int] | None
    part: str
    subjects: int | None


class LongFormV2(Struct, forbid_unknown_fields=True):
    label: str
    names: str
    score: str
    truth: str


class DecodingV2(Struct, forbid_unknown_fields=True):
    column: str
    length: int | None
    element: int | None
    names: str | None
    fields: tuple[str, ...]
    logits: bool
    other_columns: tuple[str, ...]
    predicted: str | None
    scale: int
    positive_labels: tuple[str, ...]
    negative_labels: tuple[str, ...]
    percent: bool
    lowest: Number
    highest: Number
    classes: tuple[str, ...]
    answer: str | None
    unanswered: Literal["review", "(review)"] = "review"
    long_form: LongFormV2 | None = None


class SourceV2(Struct, forbid_unknown_fields=True):
    path: Annotated[tuple[str | int, ...], Meta(min_length=1)]
    form: str


class ScaleV2(Struct, forbid_unknown_fields=True):
    low: float
    high: float
    share_negative: float
    share_in_unit: float


class RecalibrationV2(Struct, forbid_unknown_fields=True):
    method: Literal["platt", "isotonic"]
    lower_is_positive: bool
    slope: float
    intercept: float
    floors: tuple[float, float] | None
    scores: tuple[float, ...]
    probabilities: tuple[float, ...]


class OriginV2(Struct, forbid_unknown_fields=True):
    name: str
    positives: int
    negatives: int
    by_hand: bool


class HeldOutDataV2(Struct, forbid_unknown_fields=True):
    name: str
    positives: int
    negatives: int
    left_out: int
    digest: str
    unscored: tuple[int, int] | None
    part: str
    subjects: int | None


class EvidenceV2(Struct, forbid_unknown_fields=True):
    counts: CellsV1
    metrics: dict[str, Number]
    intervals: dict[str, tuple[Number, Number]]
    expected: dict[str, Number]
    threshold_interval: tuple[Number, Number] | None


class ConstraintResultV2(Struct, forbid_unknown_fields=True):
    constraint: str
    metric: str
    value: Number
    held: bool
    fails: bool


class HeldOutV2(EvidenceV2):
    data: HeldOutDataV2
    review: EvidenceV2 | None
    zones: dict[str, Any] | None
    auc: Number
    auc_interval: tuple[Number, Number]
    auc_error: float
    average_precision: Number
    constraints: tuple[ConstraintResultV2, ...]


class RecordV2(RecordV1, kw_only=True, forbid_unknown_fields=True):
    version: Literal[2]  # type: ignore[assignment]
    review: CutV2 | None
    plan: PlanV2
    columns: ColumnsV2
    data: DataV2
    decoding: DecodingV2 | None
    sources: dict[str, SourceV2]
    scale: ScaleV2 | None
    fits_float32: bool
    recalibration: RecalibrationV2 | None
    origin: OriginV2 | None
    out_of_reach: bool
    held_out: HeldOutV2 | None
