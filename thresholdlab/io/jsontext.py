"""JSON Lines, and JSON documents that hold a table."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from thresholdlab.core.errors import InputError
from thresholdlab.io import limits
from thresholdlab.io.delimited import HEAD_BYTES, read_rows
from thresholdlab.io.errors import listed, quoted
from thresholdlab.io.parsed import Parsed
from thresholdlab.io.source import Raw

START = re.compile(rb'\s*(?:(?://|```)[^\r\n]*\s+)*(?:\{\s*["\'}]|\[\s*[\[{]|\[\s*\]\s*$)')
REMARK = re.compile(r"^[ \t]*(?://|```).*", re.M)
BETWEEN = re.compile(r"[\s,]*")


def is_json(raw: Raw) -> bool:
    return bool(START.match(raw[:4096]))


def read_json(raw: Raw, *, decimal: str | None) -> Parsed:
    try:
        if len(raw) > HEAD_BYTES and (data := _uniform_lines(raw)) is not None:
            return Parsed(data=data, decimal=decimal)
        found = dict(_values(str(raw, "utf-8")))
        values = list(found.values())
        records = _records(values[0]) if len(values) == 1 else values
        cells = [dict(_cells(record, number)) for number, record in enumerate(records, 1)]
    except RecursionError:
        raise _too_deep() from None
    names = list(dict.fromkeys(name for record in cells for name in record))
    limits.check_shape(len(cells), len(names), limits.MAX_CELLS // 5)
    if not names:
        raise InputError("The file has no rows of data.")
    data = read_rows([[record.get(name, "") for name in names] for record in cells], decimal)
    lines = np.array([position[0] for position in found])
    parsed = Parsed(data=data.rename_columns(names), decimal=decimal)
    return replace(parsed, positions=lines) if len(values) > 1 else parsed


def _uniform_lines(raw: Raw) -> pa.Table | None:
    """Arrow's reading, which is much faster, if every line has the shape of the first few."""
    head = raw[: raw.rfind(b"\n", 0, HEAD_BYTES // 16) + 1]
    try:
        records = [json.loads(line) for line in head.splitlines()]
        names = {name for record in records for name, _ in _cells(record, 1)}
        limits.check_shape(1, len(names))
        inferred = pa.json.read_json(pa.BufferReader(head)).schema
        fields = [f.with_type(pa.string()) if pa.types.is_temporal(f.type) else f for f in inferred]
        options = pa.json.ParseOptions(
            explicit_schema=pa.schema(fields), unexpected_field_behavior="error"
        )
        data = pa.json.read_json(pa.BufferReader(pa.py_buffer(raw)), parse_options=options)
    except (ValueError, pa.ArrowException):
        return None
    blocks = range(0, len(raw) - 1, HEAD_BYTES)
    breaks = sum(raw[at : min(at + HEAD_BYTES, len(raw) - 1)].count(b"\n") for at in blocks)
    trailing = raw[-4096:-1][len(raw[-4096:-1].rstrip()) :].count(b"\n")
    return data if len(data) == breaks - trailing + 1 else None  # else rows are misnumbered


def _values(text: str) -> Iterator[tuple[tuple[int, int], Any]]:
    """Each top-level value, after its line (from 0) and offset."""
    text = REMARK.sub("", text)
    decode = json.JSONDecoder(strict=False).raw_decode
    line = start = end = 0
    while (at := BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, at), at
        try:
            value, end = decode(text, at)
        except ValueError as error:
            where = getattr(error, "pos", at)
            raise InputError(
                f"Line {text.count(chr(10), 0, where) + 1:,} is not valid JSON near "
                f"{quoted(text[max(at, where - 20) : where + 20])}: {getattr(error, 'msg', error)}."
            ) from None
        yield (line, at), value


def _records(document: Any) -> list[Any]:
    """The records of a document: a list, an object of columns, or an object around either."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        columns = [str(name) for name in document["columns"]]
        rows = document["data"]
        return [dict(zip(columns, r, strict=False)) if isinstance(r, list) else r for r in rows]
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    tables = [name for name, value in lists.items() if isinstance(value[0], dict)]
    if len(tables) > 1:
        raise InputError(f"The file has several lists of records: {listed(tables)}. Keep one.")
    if tables:
        return list(lists[tables[0]])
    if len(lists) > 1:
        if len(set(map(len, lists.values()))) > 1:
            raise InputError(f"The lists {listed(lists)} differ in length, so are not a table.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if document and all(isinstance(value, dict) for value in document.values()):
        inner = list(dict.fromkeys(name for value in document.values() for name in value))
        if len(inner) > len(document):  # pandas' default: each column maps the index to values
            limits.check_shape(len(inner), len(document), limits.MAX_CELLS // 5)
            return [{"index": i} | {k: v.get(i) for k, v in document.items()} for i in inner]
        return [{"id": name} | value for name, value in document.items()]
    return [document]


def _cells(record: Any, number: int, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    """A record's values as text. Nested objects become columns such as `result.score`."""
    if isinstance(record, list) and depth == 1:
        record = dict(enumerate(record))
    if not isinstance(record, dict):
        raise InputError(f"Record {number:,} is {quoted(record)}, not an object with fields.")
    if depth > limits.MAX_NESTING:
        raise _too_deep()
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, number, f"{prefix}{name}.", depth + 1)
        elif isinstance(value, list) and depth + _depth(value) > limits.MAX_NESTING:
            raise _too_deep()
        elif isinstance(value, list | bool):
            yield f"{prefix}{name}", json.dumps(value, ensure_ascii=False)
        else:
            yield f"{prefix}{name}", "" if value is None else str(value)


def _depth(value: Any) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _too_deep() -> InputError:
    return InputError(
        f"The JSON is nested more than {limits.MAX_NESTING} deep, which is the limit. "
        "Save one flat record for each case."
    )
