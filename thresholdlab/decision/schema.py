"""The record's file formats. People keep these files, so a released version never changes.

A field has no default, so a value that goes missing is an error and not a silent loss. The newest
version refuses unknown fields, so a live field that it lacks is an error too.

The exception is what no decision depends on. Release 0.1.0 skips fields that it does not know, so
version 1 can hold that in optional fields, which are left out when they are empty.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

Number = float | None


class CellsV1(Struct):
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float


class EvidenceV1(Struct):
    counts: CellsV1
    metrics: dict[str, Number]
    intervals: dict[str, tuple[Number, Number]]
    expected: dict[str, Number]
    threshold_interval: tuple[Number, Number] | None


class CutV1(EvidenceV1):
    threshold: Number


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


class CommonV1(EvidenceV1, kw_only=True, omit_defaults=True):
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


class RecordV1(CommonV1, kw_only=True):
    threshold: Number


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


class EvidenceV2(EvidenceV1, forbid_unknown_fields=True):
    pass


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


class CommonV2(CommonV1, kw_only=True, forbid_unknown_fields=True):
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


class RecordV2(CommonV2, kw_only=True):
    threshold: Number


Names = Annotated[tuple[str, ...], Meta(min_length=1)]


class LayoutV2(Struct, forbid_unknown_fields=True):
    labels: Names
    scores: Names
    form: Literal["columns", "vector", "named", "long"]
    names: str | None
    fields: tuple[str, ...]
    truth: tuple[str, ...]
    truth_form: Literal["columns", "list", "vector"]
    case: str | None


class PartV2(EvidenceV2):
    positives: int
    negatives: int
    auc: Number
    auc_interval: tuple[Number, Number]
    held_out: dict[str, Number]
    unscored: int


class AlternativeV2(Struct, forbid_unknown_fields=True):
    value: Number
    is_met: bool
    expected: Number
    interval: tuple[Number, Number]
    held_out: Number


class PartsRecordV2(CommonV2, kw_only=True):
    """For labels or segments. It has no `threshold`, which a script might ship for all."""

    thresholds: Annotated[dict[str, Number], Meta(min_length=1)]
    shared_threshold: Number
    per: str | None
    spellings: dict[str, tuple[str, ...]]
    layout: LayoutV2 | None
    totals: dict[Literal["macro", "micro"], dict[str, Number]]
    alternatives: dict[Literal["each", "shared", "default"], AlternativeV2]
    difference: tuple[Number, Number]
    winner: Literal["each", "shared"] | None
    gap: Number
    parts: dict[str, PartV2]


class LayoutV3(LayoutV2, omit_defaults=True):
    lowest: Number = None
    highest: Number = None


class PartV3(PartV2, omit_defaults=True):
    review: EvidenceV2 | None = None
    distribution: tuple[QuantileV1, ...] = ()


class ConstraintResultV3(ConstraintResultV2, omit_defaults=True):
    missed_by: tuple[str, ...] = ()


class HeldOutV3(HeldOutV2):
    constraints: tuple[ConstraintResultV3, ...]


class DecodingV3(DecodingV2, omit_defaults=True):
    is_top_k: bool = False
    is_log: bool = False


class PlanV3(PlanV2, kw_only=True, omit_defaults=True):
    capacity: float | str | None  # type: ignore[assignment]
    expected_cost: bool = False


class OriginV3(OriginV2, omit_defaults=True):
    basis: str = ""


class ColumnsV3(ColumnsV2, kw_only=True, omit_defaults=True):
    only: tuple[str, ...] = ()
    missing_scores: str | None = None
    missing_labels: str | None = None


class RecordV3(CommonV2, kw_only=True):
    """What it adds is left out when empty, so that a record without it is one of version 2."""

    version: Literal[3]  # type: ignore[assignment]
    plan: PlanV3
    origin: OriginV3 | None
    held_out: HeldOutV3 | None
    decoding: DecodingV3 | None
    basis: str = ""

    columns: ColumnsV3
    threshold: Number | UnsetType = UNSET
    thresholds: Annotated[dict[str, Number], Meta(min_length=1)] | UnsetType = UNSET
    shared_threshold: Number | UnsetType = UNSET
    review_thresholds: dict[str, Number] = {}
    per: str | UnsetType | None = UNSET
    spellings: dict[str, tuple[str, ...]] | UnsetType = UNSET
    layout: LayoutV3 | UnsetType | None = UNSET
    totals: dict[Literal["macro", "micro"], dict[str, Number]] | UnsetType = UNSET
    alternatives: dict[Literal["each", "shared", "default"], AlternativeV2] | UnsetType = UNSET
    difference: tuple[Number, Number] | UnsetType = UNSET
    winner: Literal["each", "shared"] | UnsetType | None = UNSET
    gap: Number | UnsetType = UNSET
    parts: dict[str, PartV3] | UnsetType = UNSET


SCHEMAS: tuple[tuple[int, type[CommonV1]], ...] = (
    (1, RecordV1),
    (2, RecordV2),
    (2, PartsRecordV2),
    (3, RecordV3),
)
"""By version, the oldest first."""
