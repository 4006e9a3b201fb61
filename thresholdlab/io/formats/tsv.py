"""Labels and scores from headerless tab-separated text, where nothing is guessed or quoted."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from thresholdlab.core.arrays import Bools
from thresholdlab.core.classes import key
from thresholdlab.core.errors import InputError
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.formats.arrays import factorize, to_arrow, to_mask, to_numpy
from thresholdlab.io.formats.delimited import HEAD_BYTES, ONE_COLUMN
from thresholdlab.io.formats.source import read_bytes, to_utf8, unpack
from thresholdlab.io.formats.table import Table
from thresholdlab.io.layouts.cells import read_numbers
from thresholdlab.io.layouts.decoding import refuse_infinite


def read_columns(source: str, positions: list[int]) -> Table:
    """These columns as text, each named by its position. Blank lines are skipped."""
    text, _ = to_utf8(unpack(read_bytes(source)), None)
    try:
        [lines] = pa.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text or b"\n")),
            pa.csv.ReadOptions(column_names=["line"], block_size=8 * HEAD_BYTES),
            pa.csv.ParseOptions(delimiter=ONE_COLUMN, quote_char=False, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types={"line": pa.string()}),
        ).columns
    except pa.ArrowInvalid as error:
        raise InputError(f"The input is not tab-separated text: {quoted(error)}.") from None
    is_filled = to_mask(pc.match_substring_regex(lines, r"\S"))
    if not is_filled.any():
        raise InputError("The input has no rows of data.")
    rows, filled = pc.split_pattern(lines.filter(to_arrow(is_filled)), "\t"), is_filled.nonzero()[0]
    widths = to_numpy(pc.list_value_length(rows))
    if (is_short := widths <= max(positions)).any():
        at = is_short.argmax()
        raise InputError(
            f"Row {filled[at] + 1:,} has {counted(widths[at], 'tab-separated cell')}, and so no "
            f"column {max(positions)}. Columns are counted from 0."
        )
    cells = {str(at): pc.list_flatten(pc.list_slice(rows, at, at + 1)) for at in positions}
    # Quotes bind nothing here, as names may hold stray ones, but some tools put them round cells.
    cells = {name: pc.utf8_trim(column, '"') for name, column in cells.items()}
    return Table(name=source, data=pa.table(cells), first_row=1, positions=filled)


def has_label(table: Table, column: str, label: str) -> Bools:
    """Which rows have this label, however it is spelt."""
    codes, values = factorize(table.data[column])
    return np.array([key(value) == key(label) for value in values.to_pylist()])[codes]


def numbers_in(table: Table, column: str, rows: Bools) -> np.ndarray:
    """The numbers in these rows, NaN where one is missing. Other rows may hold anything."""
    positions = table.row_numbers(rows.nonzero()[0]) - table.first_row
    chosen = replace(table, data=table.data.filter(to_arrow(rows)), positions=positions)
    values = read_numbers(chosen, column, censored=False)
    refuse_infinite(chosen, column, np.isinf(values))
    return values
