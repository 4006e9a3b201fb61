"""The file of a record for labels or segments: version 2, with fields of its own added.

It has `thresholds` and `shared_threshold` but no `threshold`, which a script might ship for all.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Annotated, Any, Literal, get_type_hints

import msgspec
from msgspec import Meta, Struct

from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.text import quoted
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.joint.results import shown_keys
from thresholdlab.decision.joint.rule import OTHERS, JointRule
from thresholdlab.decision.record import Record
from thresholdlab.decision.schema import EvidenceV2, Number
from thresholdlab.decision.storage import record_from_fields, stored_fields
from thresholdlab.io.formats.write import as_stored
from thresholdlab.io.layouts.labels import LabelLayout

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


class JointFieldsV2(Struct, forbid_unknown_fields=True):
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


_SINGLE = [each.name for each in fields(Record)]
_OWN = [each.name for each in fields(JointRecord) if each.name not in _SINGLE]
# Stands where a single record has its threshold, while the common fields are converted.
_ANY_THRESHOLD = 0.0


def joint_fields(record: JointRecord) -> dict[str, Any]:
    rule = record.rule
    single = {name: getattr(record, name) for name in _SINGLE}
    single["rule"] = replace(rule.shared, thresholds=PerThreshold(_ANY_THRESHOLD))
    common = stored_fields(Record(**single))
    del common["threshold"]
    own = {name: getattr(record, name) for name in _OWN} | {
        "thresholds": rule.each,
        "shared_threshold": rule.thresholds.flag,
        "per": rule.per,
        "spellings": rule.spellings,
        "layout": rule.layout,
    }
    stored = msgspec.to_builtins(msgspec.convert(as_stored(own), JointFieldsV2))
    first = {name: common[name] for name in ("format", "version")}
    return (
        first
        | {name: stored[name] for name in ("thresholds", "shared_threshold")}
        | common
        | stored
    )


def joint_record_from(stored: dict[str, Any]) -> JointRecord:
    names = JointFieldsV2.__struct_fields__
    own = msgspec.convert({name: stored[name] for name in names if name in stored}, JointFieldsV2)
    common = {name: value for name, value in stored.items() if name not in names}
    single = record_from_fields(common | {"threshold": _ANY_THRESHOLD})
    nothing = -math.inf if single.rule.lower_is_positive else math.inf

    def threshold(value: Number) -> float:
        if value is not None and not math.isfinite(value):
            raise InputError("This record is damaged: a threshold is no number.")
        return nothing if value is None else value

    rule = JointRule.over(
        replace(single.rule, thresholds=PerThreshold(threshold(own.shared_threshold))),
        each={name: threshold(value) for name, value in own.thresholds.items()},
        per=own.per,
        spellings=own.spellings,
        layout=own.layout and msgspec.convert(msgspec.to_builtins(own.layout), LabelLayout),
    )
    types = get_type_hints(JointRecord)
    added = {n: msgspec.convert(msgspec.to_builtins(getattr(own, n)), types[n]) for n in _OWN}
    kept: dict[str, Any] = {name: getattr(single, name) for name in _SINGLE} | {"rule": rule}
    record = JointRecord(**kept, **added)
    if fault := next(_faults(record), None):
        raise InputError(f"This record is damaged: {fault}.")
    return record


def _faults(record: JointRecord) -> Iterator[str]:
    rule, layout, parts = record.rule, record.rule.layout, record.parts
    if not rule.each.keys() <= parts.keys() <= {*rule.each, OTHERS}:
        yield "its thresholds and its results name different parts"
    if bool(rule.per) != (layout is None or layout.form == "long"):
        yield "it does not say how to tell its parts apart"
    if layout:
        width = len(rule.each) if layout.form == "columns" else 1
        if (layout.labels, len(layout.scores)) != (tuple(rule.each), width):
            yield "its thresholds and its columns do not pair up"
    if not record.plan.average or len(record.totals) < 2:
        yield "it lacks its totals"
    results: list[dict[str, Any]] = [*record.totals.values()]
    for name, part in parts.items():
        results += [part.metrics, part.intervals, *[part.expected] * bool(record.expected)]
        if math.isinf(rule.each.get(name, rule.thresholds.flag)) and part.matrix.flagged:
            yield f"the threshold for {quoted(name)} is missing"
    for key in shown_keys(record.plan):
        if any(key not in each for each in results):
            yield f"it lacks results for {key}"
