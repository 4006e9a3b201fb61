"""JSON Lines, and JSON documents that hold a table."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import limits
from thresholdlab.io.formats.parsed import Parsed

START = re.compile(rb'\s*(?:(?://|```)[^\r\n]*\s+)*(?:\{\s*["\'}]|\[\s*[\[{]|\[\s*\]\s*$)')
REMARKS = ("//", "```")
NUMBERS = ({int}, {float}, {int, float})
NEXT_OBJECT = re.compile(r"\}(?=[ \t]*[\r\n]\s*\{)")
NEXT_ARRAY = re.compile(r"\](?=[ \t]*[\r\n]\s*\[)")


def is_json(raw: bytes) -> bool:
    return bool(START.match(raw[:4096]))


def read_json(raw: bytes) -> Parsed:
    lines = ["" if line.lstrip().startswith(REMARKS) else line for line in raw.decode().split("\n")]
    names, columns = [], []
    try:
        values = _top_level_values("\n".join(lines))
        records = _records(values[0]) if len(values) == 1 else values
        for name, column in _columns(_as_objects(records)):
            names.append(name)
            columns.append(column)
            limits.check_shape(len(records), len(columns), limits.MAX_JSON_CELLS)
    except RecursionError:
        raise _too_deep() from None
    filled = np.flatnonzero([bool(line.strip()) for line in lines])
    is_json_lines = len(filled) == len(values) > 1
    return Parsed(data=pa.table(columns, names=names), positions=filled if is_json_lines else None)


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


def _columns(
    records: list[dict], prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, pa.Array]]:
    """Each field's name and cells. Nested objects become columns such as `result.score`."""
    names = dict.fromkeys(chain.from_iterable(records))
    limits.check_shape(len(records), len(names), limits.MAX_JSON_CELLS)
    if depth > limits.MAX_NESTING:
        raise _too_deep()
    for name in names:
        cells = [record.get(name) for record in records]
        if list in (kinds := _types(cells)):
            cells = [_by_label(cell) if isinstance(cell, list) else cell for cell in cells]
            kinds = _types(cells)
        if dict in kinds:
            objects = [cell if isinstance(cell, dict) else {} for cell in cells]
            yield from _columns(objects, f"{prefix}{name}.", depth + 1)
            cells = [None if isinstance(cell, dict) else cell for cell in cells]
        if kinds != {dict}:
            yield f"{prefix}{name}", _to_array(cells, kinds - {dict})


def _types(cells: Iterable[Any]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _to_array(cells: list[Any], kinds: set[type]) -> pa.Array:
    """Cells in their own type, or as text where no one type holds them all exactly."""
    is_vectors = kinds == {list} and _types(chain(*filter(None, cells))) in NUMBERS
    if is_vectors or kinds in ({str}, {bool}, *NUMBERS):
        with contextlib.suppress(pa.ArrowInvalid, OverflowError, UnicodeError):
            return pa.array(cells)
    return pa.array([None if cell is None else _to_text(cell) for cell in cells], pa.string())


def _to_text(cell: Any) -> bytes:
    if _depth(cell) > limits.MAX_NESTING:
        raise _too_deep()
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    return text.encode(errors="replace")  # JavaScript can cut an emoji in half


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
