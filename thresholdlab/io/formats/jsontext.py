"""JSON Lines, and JSON documents that hold a table."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats.arrays import take
from thresholdlab.io.formats.parsed import AS_JSON, MAX_JSON_CELLS, MAX_NESTING, Parsed, check_shape
from thresholdlab.io.formats.source import count_lines
from thresholdlab.io.formats.typed import flattened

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
        raise too_deep() from None
    return Parsed(data=flattened(cells), read_nested=partial(take, cells))


def _read_regular(raw: bytes) -> pa.Table | None:
    """The table, if each line or item is one record and all have the types of the first ones."""
    try:
        if ARRAY.match(raw):
            items = msgspec.json.decode(raw.replace(b"\n", b" "), type=list[msgspec.Raw])
            raw = b"\n".join(items).replace(b"\r", b" ")
        head = [json.loads(line) for line in raw[:HEAD_BYTES].split(b"\n")[:-1] if line.strip()]
        is_lines = len(head) > 1 and all(isinstance(record, dict) for record in head)
        if not is_lines or (schema := regular_schema(head)) is None:
            return None
        lines = count_lines(raw.rstrip())
        check_shape(lines, len(schema), MAX_JSON_CELLS)
        cells = parse_lines(raw, schema)
        cells.validate(full=True)
    except InputError:
        raise
    except (ValueError, msgspec.DecodeError):
        return None
    return cells if len(cells) == lines else None


def _read_irregular(raw: bytes) -> Parsed:
    records, positions = _read_records(raw)
    names, columns = [], []
    for name, column in working_columns(records):
        names.append(name)
        columns.append(column)
        check_shape(len(records), len(columns), MAX_JSON_CELLS)
    data = pa.table(columns, names=names)
    return Parsed(data=data, positions=positions, read_nested=partial(_original, raw))


def _original(raw: bytes, indices: np.ndarray) -> pa.Table:
    """Parsed again when rows are written, as Python's objects take many times the file's size."""
    return take(original_table(_read_records(raw)[0]), indices)


def _read_records(raw: bytes) -> tuple[list[dict], np.ndarray | None]:
    """The records, and their lines if each has one."""
    lines = ["" if line.lstrip().startswith(REMARKS) else line for line in raw.decode().split("\n")]
    values = _top_level_values("\n".join(lines))
    is_line = len(lines) == 2 and not lines[1] and len(values) == 1 and _is_one_case(values[0])
    records = _as_objects(_records(values[0]) if len(values) == 1 and not is_line else values)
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
            check_shape(len(inner), len(document), MAX_JSON_CELLS)
            return [{"index": i} | {k: v.get(i) for k, v in document.items()} for i in inner]
        return [{"id": name} | value for name, value in document.items()]
    return [document]


def _is_one_case(value: Any) -> bool:
    """Whether its lists have an item for each class. Among many cases, a label would recur."""
    fields = value if isinstance(value, dict) and len(value) > 1 else {}
    tables = [own for own in fields.values() if isinstance(own, list) and dict in _types(own)]
    if not all(map(_are_class_scores, tables)):
        return False
    labels = [item["label"] for item in tables[0]] if tables else fields.get("labels")
    return isinstance(labels, list) and _types(labels) == {str} and len({*labels}) == len(labels)


def _as_objects(records: list[Any]) -> list[dict]:
    if set(map(type, records)) == {dict}:
        return records
    for number, record in enumerate(records, 1):
        if not isinstance(record, (dict, list)):
            raise InputError(f"Record {number:,} is {quoted(record)}, not an object with fields.")
    return [record if isinstance(record, dict) else dict(enumerate(record)) for record in records]


BLOCK_BYTES = 2**20
BATCH_ROWS = 2**16
PLAIN = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def parse_lines(lines: bytes, schema: pa.Schema, block: int = BLOCK_BYTES) -> pa.Table:
    """Given the schema, Arrow leaves times as text and stops at a record of any other shape."""
    return pa.json.read_json(
        pa.BufferReader(lines),
        pa.json.ReadOptions(block_size=block),
        pa.json.ParseOptions(schema, unexpected_field_behavior="error"),
    )


def regular_schema(records: list[dict]) -> pa.Schema | None:
    """The schema that holds these records exactly, if there is one."""
    fields = [(name, _exact_type(cells, 1)) for name, cells in _fields(records, 1)]
    return pa.schema(fields) if fields and all(kind is not None for _, kind in fields) else None


def working_columns(
    records: list[dict], prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """Each field's name and cells. Nested objects become columns such as `result.score`."""
    for name, cells in _fields(records, depth):
        if list in (kinds := _types(cells)):
            cells = _by_label(cells)
            kinds = _types(cells)
        if dict in kinds:
            objects = [cell if isinstance(cell, dict) else {} for cell in cells]
            yield from working_columns(objects, f"{prefix}{name}.", depth + 1)
            cells = [None if isinstance(cell, dict) else cell for cell in cells]
        if kinds != {dict}:
            if (kind := _exact_type(cells, depth)) is None:
                cells = [cell if isinstance(cell, str) else _to_json(cell) for cell in cells]
            yield prefix + name, _to_array(cells, pa.string() if kind is None else kind)


def original_table(records: list[dict], depth: int = 1) -> pa.Table:
    """The records with their nesting. A field that no one type holds stays JSON, marked as such."""
    fields, columns = [], []
    for name, cells in _fields(records, depth):
        mark = None
        if (kind := _exact_type(cells, depth)) is not None:
            column = _to_array(cells, kind)
        elif _types(cells) == {dict} and all(cells):
            column = original_table(cells, depth + 1).to_struct_array()
        else:
            column, mark = _to_array(list(map(_to_json, cells)), pa.string()), AS_JSON
        fields.append(pa.field(name, column.type, metadata=mark))
        columns.append(column)
    return pa.table(columns, schema=pa.schema(fields))


def _fields(records: list[dict], depth: int) -> Iterator[tuple[str, list[Any]]]:
    names = dict.fromkeys(chain.from_iterable(records))
    check_shape(len(records), len(names), MAX_JSON_CELLS)
    if depth > MAX_NESTING:
        raise too_deep()
    for name in names:
        yield str(name), [record.get(name) for record in records]


def _exact_type(cells: list[Any], depth: int) -> pa.DataType | None:
    kinds = _types(cells)
    if kinds == {dict}:
        objects = _fields([cell for cell in cells if cell], depth + 1)
        fields = [(name, _exact_type(values, depth + 1)) for name, values in objects]
        return pa.struct(fields) if fields and all(k is not None for _, k in fields) else None
    if kinds == {list}:
        items = list(chain.from_iterable(filter(None, cells)))
        kind = (
            _exact_type(items, depth) if _types(items) in ({int}, {float}, {int, float}) else None
        )
        return None if kind is None else pa.list_(kind)
    if int in kinds and kinds <= {int, float}:
        largest = max(abs(cell) for cell in cells if type(cell) is int)
        if float in kinds:
            return pa.float64() if largest <= 2**53 else None
        return pa.int64() if largest < 2**63 else None
    return PLAIN.get(kinds.pop() if kinds else str) if len(kinds) < 2 else None


def _types(cells: Iterable[Any]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _to_array(cells: list[Any], kind: pa.DataType) -> pa.ChunkedArray:
    """By way of JSON again, because `pa.array` would import pandas."""
    batches = ({"": cells[at : at + BATCH_ROWS]} for at in range(0, len(cells), BATCH_ROWS))
    # JavaScript can cut an emoji in half.
    lines = [json.dumps(each, ensure_ascii=False).encode(errors="replace") for each in batches]
    schema = pa.schema({"": pa.list_(kind)})
    parsed = [parse_lines(line, schema, len(line) + 1)[0].chunk(0) for line in lines]
    return pa.chunked_array([batch.flatten() for batch in parsed], kind)


def _to_json(cell: Any) -> str | None:
    if _depth(cell) > MAX_NESTING:
        raise too_deep()
    return None if cell is None else json.dumps(cell, ensure_ascii=False)


def _by_label(cells: list[Any]) -> list[Any]:
    """Hugging Face lists a label and a score for the top class, or for several classes.

    A moderation API wraps its one result in a list.
    """
    lists = [cell for cell in cells if cell and isinstance(cell, list)]
    if lists and all(len(cell) == 1 and _is_result(cell[0]) for cell in lists):
        return [next(iter(cell), None) if isinstance(cell, list) else cell for cell in cells]
    is_top = all(len(cell) == 1 for cell in lists if _are_class_scores(cell))

    def as_object(items: list[Any]) -> Any:
        return items[0] if is_top else {str(item["label"]): item["score"] for item in items}

    return [as_object(cell) if _are_class_scores(cell) else cell for cell in cells]


def _is_result(item: Any) -> bool:
    return isinstance(item, dict) and dict in _types(item.values())


def _are_class_scores(cell: Any) -> bool:
    entries = cell if isinstance(cell, list) else []
    return bool(entries) and all(
        isinstance(e, dict) and e.keys() == {"label", "score"} for e in entries
    )


def _depth(value: Any) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def too_deep() -> InputError:
    return InputError(
        f"The JSON is nested more than {MAX_NESTING} deep, which is the limit. "
        "Save one flat record for each case."
    )
