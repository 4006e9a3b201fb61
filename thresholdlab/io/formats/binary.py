"""Files whose columns have types: Parquet, Arrow, NumPy, Stata and SPSS."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import limits
from thresholdlab.io.formats.columnar import read_frame
from thresholdlab.io.formats.parsed import Parsed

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
    limits.check_size(size, limits.MAX_UNPACKED, "Unpacked, the file")


def _parquet(raw: bytes) -> Parsed:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(raw))
    about = file.metadata
    limits.check_shape(about.num_rows, about.num_columns)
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
