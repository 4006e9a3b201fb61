"""Data whose columns already have types: Parquet files, data frames and dicts of arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.errors import InputError
from thresholdlab.io import limits
from thresholdlab.io.formats.parsed import Parsed
from thresholdlab.io.formats.source import Raw


def read_parquet(raw: Raw) -> Parsed:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(pa.py_buffer(raw)))
        about = file.metadata
        limits.check_shape(about.num_rows, about.num_columns)
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        # A constant column packs into almost nothing, but each value takes its bytes when read.
        values = sum(g.column(j).num_values for g in groups for j in range(g.num_columns))
        size = max(sum(group.total_byte_size for group in groups), 8 * values)
        limits.check_size(size, limits.MAX_UNPACKED, "Unpacked, the file")
        data = file.read()
        data.validate(full=True)
    except (InputError, MemoryError):
        raise
    except (OSError, ValueError, pa.ArrowException) as error:
        raise InputError(f"The Parquet file is damaged or cut short ({error}).") from None
    return Parsed(data=data)


def read_frame(frame: Any) -> Parsed:
    """A pandas, Polars or Arrow table, a dict of columns, a list of records or a 2-D array."""
    if isinstance(frame, np.ndarray) and frame.ndim == 2:
        data = _from_columns(list(enumerate(frame.T)))
        return Parsed(data=data, first_row=0, has_header=False)
    if isinstance(frame, list) and frame and all(isinstance(row, Mapping) for row in frame):
        names = dict.fromkeys(name for row in frame for name in row)
        frame = {name: [row.get(name) for row in frame] for name in names}
    if hasattr(frame, "iloc") and frame.ndim == 2:
        index = [name for name in frame.index.names if name is not None and name not in frame]
        data = _from_columns(list((frame.reset_index(index) if index else frame).items()))
    elif isinstance(frame, Mapping):
        data = _from_columns(list(frame.items()))
    elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        data = pa.table(frame)
    else:
        raise InputError(
            f"Cannot read a {type(frame).__name__}. Give a path, a file's bytes, a data frame "
            "or a dict of columns."
        )
    return Parsed(data=data, first_row=0)


def _from_columns(items: list[tuple[Any, Any]]) -> pa.Table:
    columns = [_column(values) for _, values in items]
    if len(set(map(len, columns))) > 1:
        sizes = ", ".join(f"{k} has {len(c):,}" for (k, _), c in zip(items, columns, strict=True))
        raise InputError(f"The columns differ in length: {sizes}.")
    return pa.table(columns, names=[str(name) for name, _ in items])


def _column(values: Any) -> pa.Array:
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
    if not hasattr(values, "__len__") or isinstance(values, str):
        raise InputError(f"A column must be a list or an array, not {type(values).__name__}.")
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and words in one column
        return pa.array([None if value is None else str(value) for value in values])


def plain_columns(data: pa.Table) -> pa.Table:
    """The table in the few types that the rest of the reader knows."""
    while any(pa.types.is_struct(kind) for kind in data.schema.types):
        data = data.flatten()
    return pa.table([_plain(column) for column in data.columns], names=data.column_names)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        parts = [_plain(pa.chunked_array([c.dictionary])).take(c.indices) for c in column.chunks]
        return pa.chunked_array([c for part in parts for c in part.chunks]) if parts else column
    if pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if pa.types.is_decimal(kind):  # by way of text, which rounds correctly
        return column.cast(pa.string()).cast(pa.float64())
    return column
