"""Data whose columns already have types: data frames, Arrow tables and dicts of arrays."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.errors import InputError
from thresholdlab.io import limits
from thresholdlab.io.arrays import take, to_arrow, to_mask, to_numpy
from thresholdlab.io.formats.parsed import Parsed

SPARK_VECTOR = ["type", "size", "indices", "values"]


def read_frame(frame: Any) -> Parsed:
    """A pandas, Polars or Arrow table, a dict of columns, a list of records or a 2-D array."""
    if isinstance(frame, np.ndarray) and frame.ndim == 2:
        return _parsed(_from_columns(list(enumerate(frame.T))), first_row=0, has_header=False)
    return _parsed(to_table(frame), first_row=0)


def to_table(frame: Any) -> pa.Table:
    if isinstance(frame, pa.Table):  # `pa.table` would import pandas
        return _without_views(frame)
    if isinstance(frame, list) and frame and all(isinstance(row, Mapping) for row in frame):
        names = dict.fromkeys(name for row in frame for name in row)
        frame = {name: [row.get(name) for row in frame] for name in names}
    if hasattr(frame, "iloc") and frame.ndim == 2:
        index = [name for name in frame.index.names if name is not None and name not in frame]
        return _from_columns(list((frame.reset_index(index) if index else frame).items()))
    if isinstance(frame, Mapping):
        return _from_columns(list(frame.items()))
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        return _without_views(pa.table(frame))
    raise InputError(
        f"Cannot read a {type(frame).__name__}. Give a path, a file's bytes, a data frame "
        "or a dict of columns."
    )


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


def _without_views(data: pa.Table) -> pa.Table:
    """Arrow can neither pick nor search string views, which Polars gives for text."""

    def stored(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(stored(field.type)) for field in kind])
        if pa.types.is_large_list(kind):
            return pa.large_list(stored(kind.value_type))
        if pa.types.is_fixed_size_list(kind):
            return pa.list_(stored(kind.value_type), kind.list_size)
        if pa.types.is_binary_view(kind):
            return pa.large_binary()
        if pa.types.is_dictionary(kind):
            return pa.dictionary(kind.index_type, stored(kind.value_type), kind.ordered)
        return pa.large_string() if pa.types.is_string_view(kind) else kind

    schema = pa.schema([field.with_type(stored(field.type)) for field in data.schema])
    columns = map(pa.ChunkedArray.cast, data.columns, schema.types)
    return pa.table(list(columns), schema=schema)


def flattened(data: pa.Table) -> pa.Table:
    """The table with a column such as `result.score` for each field of a struct."""
    for j, field in reversed(list(enumerate(data.schema))):
        if pa.types.is_struct(field.type) and not _is_spark_vector(field.type):
            parts = flattened(data.select([j]).flatten())
            data = data.remove_column(j)
            for k, part in enumerate(parts.schema):
                data = data.add_column(j + k, part, parts[k])
    return data


def _is_spark_vector(kind: pa.DataType) -> bool:
    return bool(pa.types.is_struct(kind) and {field.name for field in kind} == set(SPARK_VECTOR))


def _dense(vectors: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spark ML's vectors as lists. Sparse ones too long to be scores are left as they are."""
    _, sizes, indices, values = (pc.struct_field(vectors, name) for name in SPARK_VECTOR)
    is_sparse = to_mask(sizes.is_valid())
    if not is_sparse.any():
        return values
    filled = to_numpy(pc.list_value_length(values), missing=0)
    lengths = np.where(is_sparse, to_numpy(sizes, missing=0), filled)
    if lengths.max() > limits.MAX_CLASSES or 8 * lengths.sum() > limits.MAX_UNPACKED:
        return vectors
    ends = np.cumsum(lengths)
    within = np.arange(filled.sum()) - np.repeat(np.cumsum(filled) - filled, filled)
    within[np.repeat(is_sparse, filled)] = to_numpy(pc.list_flatten(indices))
    dense = np.zeros(ends[-1])
    dense[np.repeat(ends - lengths, filled) + within] = to_numpy(pc.list_flatten(values))
    lists = pa.LargeListArray.from_arrays(to_arrow(np.append(0, ends)), to_arrow(dense))
    return pa.chunked_array([lists])


def _parsed(cells: pa.Table, **fields: Any) -> Parsed:
    flat = flattened(cells)
    data = pa.table([_working_view(column) for column in flat.columns], names=flat.column_names)
    return Parsed(data=data, read_cells=partial(take, cells), **fields)


def _working_view(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    if _is_spark_vector(column.type):
        return _dense(column)
    if pa.types.is_decimal(column.type):  # by way of text, which rounds correctly
        text = column.cast(pa.string())
        # Long whole numbers are ids, which floats would run together.
        is_id = column.type.scale == 0 and (pc.max(pc.binary_length(text)).as_py() or 0) > 15
        return text if is_id else text.cast(pa.float64())
    return column
