"""JSON records as Arrow columns. Arrow parses every cell, once the cells are of one type."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.json

from thresholdlab.core.errors import InputError
from thresholdlab.io import limits
from thresholdlab.io.formats.parsed import AS_JSON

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
            cells = [_by_label(cell) if isinstance(cell, list) else cell for cell in cells]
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
    limits.check_shape(len(records), len(names), limits.MAX_JSON_CELLS)
    if depth > limits.MAX_NESTING:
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
    if _depth(cell) > limits.MAX_NESTING:
        raise too_deep()
    return None if cell is None else json.dumps(cell, ensure_ascii=False)


def _by_label(items: list[Any]) -> Any:
    """Hugging Face lists a label and a score for the top class, or for every class."""
    if not items or not all(isinstance(i, dict) and i.keys() == {"label", "score"} for i in items):
        return items
    return items[0] if len(items) == 1 else {str(item["label"]): item["score"] for item in items}


def _depth(value: Any) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def too_deep() -> InputError:
    return InputError(
        f"The JSON is nested more than {limits.MAX_NESTING} deep, which is the limit. "
        "Save one flat record for each case."
    )
