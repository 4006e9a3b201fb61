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

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.thresholds import PerThreshold
from thresholdlab.decision.record import Cells, Data, Evidence, Record
from thresholdlab.decision.rule import Rule
from thresholdlab.decision.schema import FORMAT, CutV1, RecordV1
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.formats.write import to_json, write_file

NEWEST_VERSION = 1
LARGEST_RECORD = 1 << 20

# What version 1 keeps at its top level, and what it keeps of the rule in `data`.
_SAME = ("zones", "auc", "auc_interval", "auc_error", "average_precision", "by_hand", "resamples")
_INPUTS = ("score_type", "is_probability", "is_decoded", "reading")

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
            raise InputError("This is no decision record: it is larger than 1 MB.")
        # The standard library also takes the byte-order marks and UTF-16 that editors leave.
        stored = json.loads(source)
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError("This is no decision record. `thresholdlab choose --save` writes one.")
        if isinstance(version := stored.get("version"), int) and version > NEWEST_VERSION:
            raise InputError(
                f"This record has format version {version}, and this release reads up to "
                f"version {NEWEST_VERSION}. Upgrade ThresholdLab."
            )
        return _checked(_from_version_1(msgspec.convert(stored, RecordV1)))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot open {error.filename}: {error.strerror}.") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"This is no decision record, or a damaged one: {error}.") from None


def write_record(record: Record, path: Path, inputs: Iterable[str | Path]) -> None:
    if path.name in (record.data.name, Path(record.rule.reading.get("labels", "")).name):
        raise InputError(f"{str(path)!r} is named like an input. Write to another file.")
    write_file(path, to_json(record.as_dict()), inputs=inputs)


def stored_fields(record: Record) -> dict[str, Any]:
    rule = record.rule
    stored = {
        **_cut_fields(record, rule.thresholds.flag),
        **{name: getattr(record, name) for name in (*_SAME, "notes")},
        **{name: getattr(rule, name) for name in ("lower_is_positive", "positive", "negative")},
        "format": FORMAT,
        "version": 1,
        "review": record.review and _cut_fields(record.review, rule.thresholds.outer),
        "plan": record.plan,
        "columns": rule.columns,
        "data": vars(record.data) | {name: getattr(rule, name) for name in _INPUTS},
    }
    return msgspec.to_builtins(msgspec.json.decode(to_json(stored), type=RecordV1))


def _cut_fields(evidence: Evidence, threshold: float) -> dict[str, Any]:
    results = {each.name: getattr(evidence, each.name) for each in fields(Evidence)}
    return {"threshold": threshold, **results}


def _from_version_1(stored: RecordV1) -> Record:
    data = asdict(stored.data)
    cuts: PerThreshold[CutV1] = PerThreshold(stored, stored.review)
    columns = Roles(**asdict(stored.columns))
    rule = Rule(
        thresholds=cuts.map(lambda cut: _threshold(cut, stored.lower_is_positive)),
        columns=replace(columns, lower_is_positive=stored.lower_is_positive),
        positive=stored.positive,
        negative=stored.negative,
        **{name: data.pop(name) for name in _INPUTS},
    )
    evidence = cuts.map(_evidence)
    return Record(
        **vars(evidence.flag),
        **{name: getattr(stored, name) for name in (*_SAME, "notes")},
        rule=rule,
        plan=Plan(**asdict(stored.plan)),
        data=Data(**data),
        review=evidence.review,
    )


def _threshold(cut: CutV1, lower_is_positive: bool) -> float:
    if cut.threshold is None and not cut.counts.tp + cut.counts.fp:
        return -math.inf if lower_is_positive else math.inf
    if cut.threshold is None or not math.isfinite(cut.threshold):
        raise InputError("This record is damaged: its threshold is missing.")
    return cut.threshold


def _evidence(cut: CutV1) -> Evidence:
    return Evidence(
        counts=Cells(**asdict(cut.counts)),
        metrics=cut.metrics,
        intervals=cut.intervals,
        expected=cut.expected,
        threshold_interval=cut.threshold_interval,
    )


def _checked(record: Record) -> Record:
    wanted = {record.plan.optimize, *(each.metric.key for each in record.plan.goal.constraints)}
    for evidence in record.evidence:
        named = wanted | {metric(key).key for key in evidence.metrics}
        if missing := named - (evidence.metrics.keys() & evidence.intervals.keys()):
            raise InputError(f"This record is damaged: it lacks results for {min(missing)}.")
    if not record.rule.columns.score:
        raise InputError("This record is damaged: it names no score column.")
    if record.plan.has_zones != bool(record.review):
        raise InputError("This record is damaged: its plan and its thresholds disagree on zones.")
    return record
