"""Between a record and its file."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from thresholdlab.core.calibration.recalibration import ProbabilityMap
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.selection.plan import Plan
from thresholdlab.decision.checking.distribution import Quantile
from thresholdlab.decision.record import Cells, Data, Evidence, HeldOutResult, Origin, Record
from thresholdlab.decision.rule import Rule
from thresholdlab.decision.scale import Scale
from thresholdlab.decision.schema import CutV1, RecordV1, RecordV2
from thresholdlab.decision.sources import CellFormat
from thresholdlab.io.formats.jsontext import RECORD_FORMAT
from thresholdlab.io.formats.table import READING_OPTIONS
from thresholdlab.io.formats.write import to_json, write_file
from thresholdlab.io.layouts.decoding import Decoding
from thresholdlab.io.roles import Roles

SCHEMAS: dict[int, type[RecordV1]] = {1: RecordV1, 2: RecordV2}
NEWEST_VERSION = max(SCHEMAS)
LARGEST_RECORD = 16 << 20
"""A record takes about 1 kB for each label."""

# The file keeps these of the rule's fields in `data`, and the others at its top level.
_IN_DATA = ("score_type", "is_probability", "is_decoded", "reading")
_PARTS: dict[str, Any] = {
    "columns": Roles,
    "decoding": Decoding,
    "sources": dict[str, CellFormat],
    "scale": Scale,
    "origin": Origin,
    "held_out": HeldOutResult,
    "distribution": tuple[Quantile, ...],
    "recalibration": ProbabilityMap,
}

RecordSource = Record | bytes | str | os.PathLike[str]


def read_record(source: RecordSource) -> Record:
    """Open a decision record that this or an earlier release saved.

    Parameters
    ----------
    source : path, bytes or Record
        The file, or its content. A record comes back as it is.

    Returns
    -------
    Record

    Raises
    ------
    InputError
        If the file is no record, is damaged or is from a later release.

    Examples
    --------
    >>> import json
    >>> from thresholdlab import decide
    >>> record = decide({"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]})
    >>> read_record(json.dumps(record.as_dict()).encode()) == record
    True
    """
    if isinstance(source, Record):
        return source
    try:
        if not isinstance(source, bytes):
            with Path(source).open("rb") as file:
                source = file.read(LARGEST_RECORD + 1)
        if len(source) > LARGEST_RECORD:
            raise InputError("This is no decision record: it is larger than 16 MB.")
        # The standard library also takes the byte-order marks and UTF-16 that editors leave.
        stored = json.loads(source)
        if not isinstance(stored, dict) or stored.get("format") != RECORD_FORMAT:
            raise InputError("This is no decision record. `thresholdlab choose --save` writes one.")
        version = msgspec.convert(stored.get("version"), int)
        if version > NEWEST_VERSION:
            raise InputError(
                f"This record has format version {version}, and this release reads up to "
                f"version {NEWEST_VERSION}. Upgrade ThresholdLab."
            )
        if "thresholds" not in stored:
            return record_from_fields(stored)
        from thresholdlab.decision.joint.storage import joint_record_from

        return joint_record_from(stored)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot open {error.filename}: {error.strerror}.") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"This is no decision record, or a damaged one: {error}.") from None


def record_from_fields(stored: dict[str, Any]) -> Record:
    """The inverse of `stored_fields`."""
    return _checked(_record_from(msgspec.convert(stored, SCHEMAS.get(stored["version"], RecordV1))))


def write_record(record: Record, path: Path, inputs: Iterable[str | Path]) -> None:
    second = record.held_out.file if record.held_out else None
    refuse_namesake(path, record.data.name, record.rule.reading.get("labels"), second)
    write_file(path, to_json(record.as_dict()), inputs=inputs)


def refuse_namesake(path: str | Path, *inputs: str | None) -> None:
    """A record knows its inputs by name alone, so nothing is written to a file of such a name."""
    if Path(path).name in (Path(name).name for name in inputs if name):
        raise InputError(f"{str(path)!r} is named like an input. Write to another file.")


def stored_fields(record: Record) -> dict[str, Any]:
    """The record in the oldest version that holds all of it, which the most releases can open."""
    whole = _flattened(record)
    versions = [
        msgspec.json.decode(to_json(whole | {"version": version}, compact=True), type=schema)
        for version, schema in SCHEMAS.items()
    ]
    newest = _record_from(versions[-1])
    return msgspec.to_builtins(next(each for each in versions if _record_from(each) == newest))


def _flattened(record: Record) -> dict[str, Any]:
    """Every field of the live classes, where the file keeps it."""
    own, rule = _fields(record), _fields(record.rule)
    del own["rule"]
    thresholds = rule.pop("thresholds")
    data = _fields(record.data) | {name: rule.pop(name) for name in _IN_DATA}
    return {
        **own,
        **rule,
        "format": RECORD_FORMAT,
        "notes": [str(note) for note in record.notes],
        "threshold": thresholds.flag,
        "lower_is_positive": record.rule.lower_is_positive,
        "review": record.review and _fields(record.review) | {"threshold": thresholds.outer},
        "data": data,
    }


def _record_from(stored: RecordV1) -> Record:
    """What an older version lacks takes the live classes' defaults."""
    own, data = asdict(stored), asdict(stored.data)
    for name in ("format", "version", "threshold", "lower_is_positive"):
        del own[name]
    for name, kind in _PARTS.items():
        if own.get(name) is not None:
            own[name] = msgspec.convert(msgspec.to_builtins(own[name]), kind)
    if not own.get("recalibration"):
        own["columns"] = replace(own["columns"], lower_is_positive=stored.lower_is_positive)
    cuts: PerThreshold[CutV1] = PerThreshold(stored, stored.review)
    rule = Rule(
        thresholds=cuts.map(lambda cut: _threshold(cut, stored.lower_is_positive)),
        **{each.name: own.pop(each.name) for each in fields(Rule) if each.name in own},
        **{name: data.pop(name) for name in _IN_DATA},
    )
    evidence = cuts.map(_evidence)
    own |= _fields(evidence.flag)
    own |= {"plan": Plan(**asdict(stored.plan)), "data": Data(**data), "review": evidence.review}
    return Record(rule=rule, **own)


def _fields(instance: Any) -> dict[str, Any]:
    return {each.name: getattr(instance, each.name) for each in fields(instance)}


def _threshold(cut: CutV1, lower_is_positive: bool) -> float:
    if cut.threshold is None and not cut.counts.tp + cut.counts.fp:
        return -math.inf if lower_is_positive else math.inf
    if cut.threshold is None or not math.isfinite(cut.threshold):
        raise InputError("This record is damaged: its threshold is missing.")
    return cut.threshold


def _evidence(cut: CutV1) -> Evidence:
    stored: dict[str, Any] = asdict(cut) | {"counts": Cells(**asdict(cut.counts))}
    return Evidence(
        **{each.name: stored[each.name] for each in fields(Evidence) if each.name in stored}
    )


def _checked(record: Record) -> Record:
    wanted = {record.plan.optimize, *(each.metric.key for each in record.plan.goal.constraints)}
    held_out = record.held_out
    if held_out and bool(held_out.review) != bool(record.review):
        raise InputError("This record is damaged: its held-out result has other thresholds.")
    for evidence in (*record.evidence, *(held_out.evidence if held_out else ())):
        named = wanted | {metric(key).key for key in evidence.metrics}
        if missing := named - (evidence.metrics.keys() & evidence.intervals.keys()):
            raise InputError(f"This record is damaged: it lacks results for {min(missing)}.")
    if not record.rule.columns.score:
        raise InputError("This record is damaged: it names no score column.")
    if fitted := record.rule.recalibration:
        fitted(0.0)  # Points that do not pair up raise here.
    if (decoding := record.rule.decoding) and not 0 <= (decoding.element or 0) < (
        decoding.length or 1
    ):
        raise InputError("This record is damaged: its element lies outside its vectors.")
    if unknown := record.rule.reading.keys() - {*READING_OPTIONS, "labels", "id"}:
        raise InputError(f"This record is damaged: {min(unknown)!r} is no way of reading a file.")
    if record.plan.has_zones != bool(record.review):
        raise InputError("This record is damaged: its plan and its thresholds disagree on zones.")
    return record
