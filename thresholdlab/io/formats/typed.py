"""Data whose columns have types: frames, Arrow, Parquet, NumPy, Stata and SPSS."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats.arrays import take, to_arrow, to_mask, to_numpy
from thresholdlab.io.formats.parsed import (
    MAX_CLASSES,
    MAX_UNPACKED,
    Parsed,
    check_shape,
    check_size,
)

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
    if lengths.max() > MAX_CLASSES or 8 * lengths.sum() > MAX_UNPACKED:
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


LZ4_AND_ZSTD = (0x184D2204, 0xFD2FB528)  # how their frames begin


@dataclass(frozen=True)
class Format:
    name: str
    start: bytes
    """A pattern for the file's first bytes."""
    parse: Callable[[bytes], Parsed]

    def read(self, raw: bytes) -> Parsed:
        try:
            parsed = self.parse(raw)
            parsed.data.validate(full=True)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each library has its own kinds
            problem = f"The {self.name} file is damaged or cut short ({quoted(error)})."
            raise InputError(problem) from None
        return replace(parsed, first_row=1)


def binary_format(raw: bytes) -> Format | None:
    return next((each for each in FORMATS if re.match(each.start, raw, re.S)), None)


def _check_unpacked(size: int) -> None:
    check_size(size, MAX_UNPACKED, "Unpacked, the file")


def _parquet(raw: bytes) -> Parsed:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(raw))
    about = file.metadata
    check_shape(about.num_rows, about.num_columns)
    groups = [about.row_group(i) for i in range(about.num_row_groups)]
    # A constant column packs into almost nothing, but each value takes its bytes when read.
    values = sum(g.column(j).num_values for g in groups for j in range(g.num_columns))
    _check_unpacked(max(sum(group.total_byte_size for group in groups), 8 * values))
    return read_frame(file.read())


def _arrow(raw: bytes) -> Parsed:
    # Arrow tells no sizes before it unpacks, but each packed buffer's size stands before it.
    words = np.frombuffer(raw, "<i8", len(raw) // 8)
    halves = words[1:].view("<u4")
    sizes = words[:-1][np.isin(halves[::2], LZ4_AND_ZSTD) & (halves[1::2] > 0)]
    _check_unpacked(sum(sizes[(sizes > 0) & (sizes < 2**48)].tolist()))
    data = (pa.ipc.open_file if raw.startswith(b"ARROW1") else pa.ipc.open_stream)(raw).read_all()
    data.validate(full=True)  # these bytes become memory with no other check
    return read_frame(data)


def _numpy(raw: bytes) -> Parsed:
    try:
        saved = np.load(io.BytesIO(raw), allow_pickle=False)
        arrays = {"": saved} if isinstance(saved, np.ndarray) else dict(saved)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            "The file holds Python objects, which could run code if they were opened. "
            "Save arrays of numbers or of text, as with astype(str)."
        ) from None
    rows = max((len(array) for array in arrays.values() if array.ndim), default=0)
    # Beside the columns there may be a setting, or the names of the classes.
    widths = {array.shape[1] for array in arrays.values() if array.ndim == 2} | {2}
    aside = [
        name
        for name, array in arrays.items()
        if array.ndim not in (1, 2) or rows > len(array) in widths
    ]
    columns: dict[str, np.ndarray] = {}
    for name in (name for name in arrays if name not in aside):
        array = arrays[name]
        if array.dtype.names:
            columns |= {field: array[field] for field in array.dtype.names}
        elif len(arrays) == 1 and array.ndim == 2:
            return read_frame(array)
        else:
            columns[name] = array[:, 0] if array.shape[1:] == (1,) else array
    text = {name: cells.astype(str) for name, cells in columns.items() if cells.dtype.kind == "S"}
    notes = [f"Skipped {listed(aside)}, with no value for each row."] if aside else []
    return replace(read_frame(columns | text), notes=tuple(notes))


def _stata(raw: bytes) -> Parsed:
    import pandas as pd

    with warnings.catch_warnings(action="ignore", category=UnicodeWarning):
        return read_frame(pd.read_stata(io.BytesIO(raw), convert_categoricals=False))


def _spss(raw: bytes) -> Parsed:
    try:
        import pyreadstat
    except ImportError:
        raise InputError("SPSS files need pyreadstat: pip install 'thresholdlab[spss]'") from None
    _, about = pyreadstat.read_sav(io.BytesIO(raw), metadataonly=True)
    _check_unpacked((about.number_rows or 0) * sum(about.variable_storage_width.values()))
    return read_frame(pyreadstat.read_sav(io.BytesIO(raw))[0])


FORMATS = (
    Format("Parquet", rb"PAR1(?:\x15|.*PAR1\Z)", _parquet),
    Format("Arrow", rb"ARROW1\0|\xff{4}", _arrow),
    Format("NumPy", rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,200}?\.npy", _numpy),
    Format("Stata", rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0", _stata),
    Format("SPSS", rb"\$FL[23]@", _spss),
)
