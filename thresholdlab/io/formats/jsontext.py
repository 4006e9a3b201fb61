"""JSON Lines, and JSON documents that hold a table."""

from __future__ import annotations

import json
import re
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import limits
from thresholdlab.io.arrays import take
from thresholdlab.io.formats import jsoncells
from thresholdlab.io.formats.columnar import flattened
from thresholdlab.io.formats.parsed import Parsed
from thresholdlab.io.formats.source import count_lines

RECORD_FORMAT = "thresholdlab decision"
HEAD_BYTES = 2**18
START = re.compile(rb'\s*(?:(?://|```)[^\r\n]*\s+)*(?:\{\s*["\'}]|\[\s*[\[{]|\[\s*\]\s*$)')
ARRAY = re.compile(rb"\s*\[")
REMARKS = ("//", "```")
NEXT_OBJECT = re.compile(r"\}(?=[ \t]*[\r\n]\s*\{)")
NEXT_ARRAY = re.compile(r"\](?=[ \t]*[\r\n]\s*\[)")


class RecordGivenError(InputError):
    """A decision record was given where scores belong."""


def is_json(raw: bytes) -> bool:
    return bool(START.match(raw[:4096]))


def read_json(raw: bytes) -> Parsed:
    try:
        if (cells := _read_regular(raw)) is None:
            return _read_irregular(raw)
    except RecursionError:
        raise jsoncells.too_deep() from None
    return Parsed(data=flattened(cells), read_nested=partial(take, cells))


def _read_regular(raw: bytes) -> pa.Table | None:
    """The table, if each line or item is one record and all have the types of the first ones."""
    try:
        if ARRAY.match(raw):
            items = msgspec.json.decode(raw.replace(b"\n", b" "), type=list[msgspec.Raw])
            raw = b"\n".join(items).replace(b"\r", b" ")
        head = [json.loads(line) for line in raw[:HEAD_BYTES].split(b"\n")[:-1] if line.strip()]
        is_lines = len(head) > 1 and all(isinstance(record, dict) for record in head)
        if not is_lines or (schema := jsoncells.regular_schema(head)) is None:
            return None
        lines = count_lines(raw.rstrip())
        limits.check_shape(lines, len(schema), limits.MAX_JSON_CELLS)
        cells = jsoncells.parse_lines(raw, schema)
        cells.validate(full=True)
    except InputError:
        raise
    except (ValueError, msgspec.DecodeError):
        return None
    return cells if len(cells) == lines else None


def _read_irregular(raw: bytes) -> Parsed:
    records, positions = _read_records(raw)
    names, columns = [], []
    for name, column in jsoncells.working_columns(records):
        names.append(name)
        columns.append(column)
        limits.check_shape(len(records), len(columns), limits.MAX_JSON_CELLS)
    data = pa.table(columns, names=names)
    return Parsed(data=data, positions=positions, read_nested=partial(_original, raw))


def _original(raw: bytes, indices: np.ndarray) -> pa.Table:
    """Parsed again when rows are written, as Python's objects take many times the file's size."""
    return take(jsoncells.original_table(_read_records(raw)[0]), indices)


def _read_records(raw: bytes) -> tuple[list[dict], np.ndarray | None]:
    """The records, and their lines if each has one."""
    lines = ["" if line.lstrip().startswith(REMARKS) else line for line in raw.decode().split("\n")]
    values = _top_level_values("\n".join(lines))
    records = _as_objects(_records(values[0]) if len(values) == 1 else values)
    filled = np.flatnonzero([bool(line.strip()) for line in lines])
    return records, filled if len(filled) == len(values) > 1 else None


def _top_level_values(text: str) -> list[Any]:
    """With commas between them they are one array, which parses far faster than each alone."""
    text = NEXT_ARRAY.sub("],", NEXT_OBJECT.sub("},", text)).rstrip().removesuffix(",")
    try:
        return json.loads(f"[{text}]", strict=False)
    except json.JSONDecodeError as error:
        near = quoted(text[max(0, error.pos - 20) : error.pos + 20])
        problem = f"Line {error.lineno:,} is not valid JSON near {near}: {error.msg}."
        raise InputError(problem) from None
    except ValueError:
        raise InputError("The JSON holds a number with thousands of digits. Quote it.") from None


def _records(document: Any) -> list[Any]:
    """The records of a document: a list, an object of columns, or an object around either."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if document.get("format") == RECORD_FORMAT:
        raise RecordGivenError(
            "This is a decision record, not a file of scores. Give it before a file of scores to "
            "`thresholdlab apply`, `check` or `report`, or open it with `read_record` in Python."
        )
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


def _as_objects(records: list[Any]) -> list[dict]:
    if set(map(type, records)) == {dict}:
        return records
    for number, record in enumerate(records, 1):
        if not isinstance(record, (dict, list)):
            raise InputError(f"Record {number:,} is {quoted(record)}, not an object with fields.")
    return [record if isinstance(record, dict) else dict(enumerate(record)) for record in records]
