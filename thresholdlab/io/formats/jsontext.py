"""JSON Lines, and JSON documents that hold a table."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import limits
from thresholdlab.io.formats.delimited import HEAD_BYTES, read_rows
from thresholdlab.io.formats.parsed import Parsed
from thresholdlab.io.formats.source import Raw

START = re.compile(rb'\s*(?:(?://|```)[^\r\n]*\s+)*(?:\{\s*["\'}]|\[\s*[\[{]|\[\s*\]\s*$)')
REMARK = re.compile(r"^[ \t]*(?://|```).*", re.M)
BETWEEN = re.compile(r"[\s,]*")


def is_json(raw: Raw) -> bool:
    return bool(START.match(raw[:4096]))


def read_json(raw: Raw, *, decimal: str | None) -> Parsed:
    try:
        if len(raw) > HEAD_BYTES and (data := _read_uniform(raw)) is not None:
            return Parsed(data=data, decimal=decimal)
        found = list(_values(str(raw, "utf-8")))
        lines, values = [line for line, _ in found], [value for _, value in found]
        records = _records(values[0]) if len(values) == 1 else values
        cells = [dict(_cells(record, number)) for number, record in enumerate(records, 1)]
    except RecursionError:
        raise _too_deep() from None
    names = list(dict.fromkeys(name for record in cells for name in record))
    limits.check_shape(len(cells), len(names), limits.MAX_JSON_CELLS)
    if not names:
        raise InputError("The file has no rows of data.")
    data = read_rows([[record.get(name, "") for name in names] for record in cells], decimal)
    positions = np.array(lines) if len(lines) > 1 else None
    return Parsed(data=data.rename_columns(names), positions=positions, decimal=decimal)


def _read_uniform(raw: Raw) -> pa.Table | None:
    """Arrow's reading, which is much faster, if every record has the shape of the first few.

    Given that shape in advance, Arrow stops at any other, however wide or deep.
    """
    head = raw[:HEAD_BYTES].decode(errors="ignore").lstrip()
    try:
        records = [value for _, value in islice(_values(head.removeprefix("[")), 20)]
        record = pa.struct(_fields(records))
        if not head.startswith("["):
            data = _arrow(pa.py_buffer(raw), pa.schema(record), HEAD_BYTES)
            return data if len(data) == _line_count(raw) else None  # else rows are misnumbered
        whole = b"".join([b'{"rows":', raw, b"}"])
        data = _arrow(whole, pa.schema({"rows": pa.list_(record)}), len(whole) + 1)
        return pa.Table.from_struct_array(data["rows"].chunk(0).flatten())
    except (ValueError, OverflowError, pa.ArrowException):
        return None


def _fields(records: list[Any]) -> list[pa.Field]:
    limits.check_shape(1, len({name for record in records for name, _ in _cells(record, 1)}))
    schema = pa.json.read_json(pa.BufferReader("\n".join(map(json.dumps, records)).encode())).schema
    if "item: struct" in str(pa.struct(schema)):
        raise ValueError("lists of objects are spread into columns")
    return [f.with_type(pa.string()) if pa.types.is_temporal(f.type) else f for f in schema]


def _arrow(text: bytes | pa.Buffer, schema: pa.Schema, block: int) -> pa.Table:
    options = pa.json.ParseOptions(schema, block > HEAD_BYTES, unexpected_field_behavior="error")
    return pa.json.read_json(pa.BufferReader(text), pa.json.ReadOptions(block_size=block), options)


def _line_count(raw: Raw) -> int:
    breaks = sum(raw[at : at + HEAD_BYTES].count(b"\n") for at in range(0, len(raw), HEAD_BYTES))
    end = raw[-4096:]
    return breaks - end[len(end.rstrip()) :].count(b"\n") + 1


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value, after its line from 0."""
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
        yield line, value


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
            limits.check_shape(len(inner), len(document), limits.MAX_JSON_CELLS)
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
    for name, given in record.items():
        value = _by_label(given) if isinstance(given, list) else given
        if isinstance(value, dict):
            yield from _cells(value, number, f"{prefix}{name}.", depth + 1)
        elif isinstance(value, list) and depth + _depth(value) > limits.MAX_NESTING:
            raise _too_deep()
        elif isinstance(value, list | bool):
            yield f"{prefix}{name}", json.dumps(value, ensure_ascii=False)
        else:
            yield f"{prefix}{name}", "" if value is None else str(value)


def _by_label(items: list[Any]) -> Any:
    """Hugging Face lists a label and a score for the top class, or for every class."""
    if not items or not all(isinstance(i, dict) and i.keys() == {"label", "score"} for i in items):
        return items
    return items[0] if len(items) == 1 else {str(item["label"]): item["score"] for item in items}


def _depth(value: Any) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _too_deep() -> InputError:
    return InputError(
        f"The JSON is nested more than {limits.MAX_NESTING} deep, which is the limit. "
        "Save one flat record for each case."
    )
