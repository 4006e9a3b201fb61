"""Columns between Arrow, NumPy and text, and how numbers and missing values are spelt.

Arrow's `to_numpy` and `array` import pandas, which would add about a third to the time of a
command on a small file, so the conversions here do without them.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence, Sized

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def to_numpy(column: pa.ChunkedArray, *, missing: float = np.nan) -> np.ndarray:
    """A fresh copy of a column of numbers, with `missing` for its nulls."""
    chunks = [np.from_dlpack(chunk) for chunk in column.drop_null().chunks]
    present = np.concatenate(chunks or [np.empty(0, column.type.to_pandas_dtype())])
    if not column.null_count:
        return present
    values = np.full(len(column), missing, present.dtype)
    values[to_mask(column.is_valid())] = present
    return values


def to_mask(column: pa.ChunkedArray) -> np.ndarray:
    """A column of booleans, with False for its nulls."""
    return to_numpy(column.cast(pa.uint8()), missing=0).view(bool)


def to_arrow(values: np.ndarray) -> pa.Array:
    if values.dtype == bool:
        return to_arrow(values.view(np.uint8)).cast(pa.bool_())
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def from_texts(texts: list[str]) -> pa.Array:
    cells = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, cells)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(cells), pa.py_buffer(offsets), pa.py_buffer(b"".join(cells))
    )


def take(data: pa.Table, indices: np.ndarray) -> pa.Table:
    """These rows. All of them in their order need no copy."""
    if len(indices) == len(data) and (indices[1:] > indices[:-1]).all():
        return data
    if not 0 < 100 * len(indices) < len(data):
        return data.take(to_arrow(indices))
    batches = data.to_batches()  # Arrow would first copy them all into one.
    rows, order = np.unique(indices, return_inverse=True)
    taken = [batches[at].take(to_arrow(own)) for at, own in by_batch(batches, rows)]
    return pa.Table.from_batches(taken).take(to_arrow(order))


def by_batch(batches: Sequence[Sized], rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each batch that has some of these ascending rows, with their positions in it."""
    starts = np.cumsum([0, *map(len, batches)])
    pieces = enumerate(np.split(rows, rows.searchsorted(starts[1:-1])))
    return ((at, own - starts[at]) for at, own in pieces if len(own))


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if is_text(column.type):
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowException:  # lists, maps and raw bytes have no cast
        cells = [None if cell is None else str(cell) for cell in column.to_pylist()]
        return pa.chunked_array([cells], pa.string())


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Which cells the pattern describes in full, in any letter case."""
    return to_mask(pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True))


def first_bytes(text: pa.ChunkedArray) -> np.ndarray:
    """The first byte of each cell. An empty or missing cell gives any."""
    firsts = [np.empty(0, np.uint8)]
    for chunk in filter(len, text.chunks):
        _, offsets, content = chunk.buffers()
        starts: np.ndarray = np.frombuffer(
            offsets, np.int32 if text.type == pa.string() else np.int64
        )
        starts = starts[chunk.offset : chunk.offset + len(chunk)]
        firsts.append(np.frombuffer(content or b" ", np.uint8).take(starts, mode="clip"))
    return np.concatenate(firsts)


def factorize(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.ChunkedArray]:
    """Each row's position among the column's distinct values, and those values (null too)."""
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        column = as_text(column)
    encoded = column.dictionary_encode(null_encoding="encode")
    codes = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
    values = [chunk.dictionary for chunk in encoded.chunks[-1:]]
    return to_numpy(codes), pa.chunked_array(values, column.type)


# "None" is not here, because it can be the name of a class.
MISSING = r"|na|n/a|n\.a\.|#n/a|#na|<na>|-?nan|null|\\n|-+|–|—|\?|\.|#[a-z/0]+[!?]"
NO_NUMBER = MISSING + "|none|missing"

PLAIN = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
CURRENCY = r"(?:US|[RAC])?[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł"
TYPE_NAMES = r"np\.float\d+\(([^()]*)\)|,\s*(?:grad_fn|dtype|device)=[^,)]*"
"""What NumPy and PyTorch print among a vector's numbers. Its group is what to keep."""
VECTOR = r"(?:tensor|array|densevector|c)?\(?[\[({]([-+0-9.,;e\sinfa]*)[\])}]\)?"
LIMIT = "[<>≤≥]=? *"  # before a value that a test could not measure, as in <10

_LEAD = "[-+]?[1-9][0-9]{0,2}"
EITHER_MARK = _LEAD + "[.,][0-9]{3}"  # 1,234 and 1.234 each have two readings
THOUSANDS = _LEAD + r"\.[0-9]{3}"
POINT_DECIMAL = rf"(?:{_LEAD}(?:,[0-9]{{3}})+(?:\.[0-9]+)?|[-+]?[0-9]*\.[0-9]+(?:e[-+]?[0-9]+)?)"
COMMA_DECIMAL = rf"(?:{_LEAD}(?:\.[0-9]{{3}})+(?:,[0-9]+)?|[-+]?[0-9]*,[0-9]+(?:e[-+]?[0-9]+)?)"

_missing = re.compile(NO_NUMBER, re.I).fullmatch
_numeric = re.compile(rf"{PLAIN}|{POINT_DECIMAL}|{COMMA_DECIMAL}", re.I).fullmatch
_vector = re.compile(VECTOR, re.I).fullmatch
_units = re.compile(rf"^{LIMIT}|{CURRENCY}|%|^[('−]|\)$|(?<=\d)[\s'’](?=\d{{3}}\b)").sub


def is_missing(cell: str) -> bool:
    return bool(_missing(cell))


def is_vector(cell: str) -> bool:
    return bool(_vector(re.sub(TYPE_NAMES, r"\1", cell))) and not is_numeric(cell)


def is_numeric(cell: str) -> bool:
    """Whether a cell looks like a number in any country's style, with or without its unit."""
    return len(cell) < 400 and bool(_numeric(cell) or _numeric(_units("", cell).strip()))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """ "point" or "comma", where the cells that leave no doubt all agree."""
    bare = {_units("", cell).strip() for cell in cells if len(cell) < 40}
    clear = [cell for cell in bare if not re.fullmatch(EITHER_MARK, cell)]
    styles = {"point": POINT_DECIMAL, "comma": COMMA_DECIMAL}
    seen = [name for name, form in styles.items() if any(map(re.compile(form).fullmatch, clear))]
    return seen[0] if len(seen) == 1 else None
