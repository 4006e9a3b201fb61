"""Text separated by commas, semicolons, tabs, pipes or spaces."""

from __future__ import annotations

import contextlib
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.text import counted, quoted
from thresholdlab.io import limits, spelling
from thresholdlab.io.formats.clutter import with_clutter_blank, without_clutter
from thresholdlab.io.formats.layout import (
    Layout,
    Row,
    find_layout,
    first_row_of_table,
    has_content,
    header_names,
    is_remark,
    is_rule,
)
from thresholdlab.io.formats.parsed import Parsed
from thresholdlab.io.formats.source import count_lines
from thresholdlab.io.formats.verbatim import TypedCells

ONE_COLUMN = "\x1f"
# Commas and spaces come late because they also occur inside numbers and words.
SEPARATORS = ("\t", ";", "|", ",", " ", ONE_COLUMN)
HEAD_BYTES = 2**20
HEAD_ROWS = 300
# Digits that would not come back as they were written: 007, and ids too long for a float.
CODE = re.compile(r"0\d+|\d{16,}").fullmatch

REMARK = re.compile(rb"^(?:# |```|\|? ?:?---)", re.M)

csv.field_size_limit(max(csv.field_size_limit(), 2**24))


def read_delimited(
    raw: bytes,
    *,
    separator: str | None = None,
    header: str | None = None,
    decimal: str | None = None,
    every_row: bool = False,
) -> Parsed:
    """The table in UTF-8 text. The first rows decide the layout, and Arrow reads the rest."""
    lines = _head(raw)
    if lines and (declared := re.fullmatch(rb'"?sep=([!#-~\t])"?[;,\s]*', lines[0], re.I)):
        separator = declared[1].decode()
        lines[0] = b" " * (len(lines[0]) - 1) + b"\n"
    separator = separator or max(SEPARATORS, key=lambda each: _plausibility(lines, each))
    rows, ends = _split(lines, separator)
    limits.check_shape(1, max(map(len, rows), default=0))
    layout = find_layout(rows, header)
    names = header_names(rows, layout)
    first_case = layout.start
    if every_row:
        layout = replace(layout, start=first_row_of_table(rows, layout))
    sample = list(filter(has_content, rows[layout.start :]))
    if not sample:
        raise InputError("The file has no rows of data.")
    decimal = decimal or spelling.decimal_mark(cell for row in sample[:50] for cell in row)
    offset = sum(map(len, lines[: ends[layout.start - 1]])) if layout.start else 0
    types = _conversions(sample, len(names), decimal)
    read_body = partial(_read_body, raw, offset, separator, len(names), layout.start + 1)
    parsed = Parsed(
        data=read_body(types).rename_columns(names),
        first_row=layout.start + 1,
        notes=tuple(_notes(rows, layout, decimal)),
        has_header=layout.header is not None,
        decimal=decimal,
    )
    cells = TypedCells(parsed.data, read_body)
    if decimal is None:
        parsed = replace(parsed, data=cells.with_doubtful_as_text())
    if every_row:
        find_gaps = partial(_gaps, raw, offset, separator, len(names))
        parsed = with_clutter_blank(parsed, above=first_case - layout.start, find_gaps=find_gaps)
    else:
        parsed = without_clutter(parsed)
    return replace(
        parsed,
        read_cells=partial(cells.take, parsed.positions),
        read_text=partial(cells.take, parsed.positions, as_text=True),
    )


def _gaps(raw: bytes, offset: int, separator: str, width: int) -> np.ndarray:
    """Which rows are comments or blank lines. In one column, a blank line is an empty cell."""
    rows = _reader(io.StringIO(raw[offset:].decode(), newline=""), separator)
    return np.array([is_remark(row) or (width > 1 and row in ([], [""])) for row in rows], bool)


def _head(raw: bytes) -> list[bytes]:
    if raw.count(0, 0, 1000) > min(len(raw), 1000) / 5:
        raise InputError(
            "The file has many zero bytes, as UTF-16 without a byte-order mark does. Name its "
            "encoding, such as ",
            Option("encoding", "utf-16-be" if raw[0] == 0 else "utf-16-le"),
            ".",
        )
    lines = raw[:HEAD_BYTES].splitlines(keepends=True)
    return lines[:-1] if len(raw) > HEAD_BYTES and len(lines) > 1 else lines


def to_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """Rows as plain CSV, so that Arrow finds their types as it does for any other file."""
    text = io.TextIOWrapper(io.BytesIO(), "utf-8", "replace", newline="")
    csv.writer(text).writerows(rows)
    return text.detach().getvalue()


def _reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[Row]:
    if separator == " ":  # a no-break space keeps a comment's mark with its first word
        lines = (re.sub(r"^#\s*", "#\xa0", line.replace("\t", " ").strip()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(lines: list[bytes], separator: str) -> tuple[list[Row], list[int]]:
    """The first rows as stripped cells, and how many lines had been read after each."""
    reader = _reader((line.decode(errors="replace") for line in lines), separator)
    rows, ends = [], []
    for row in islice(reader, HEAD_ROWS):
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)  # type: ignore[attr-defined]
    return rows, ends


def _plausibility(lines: list[bytes], separator: str) -> tuple[bool, ...]:
    """Whether splitting on this gives columns of numbers, and a header to match."""
    is_one_column = separator == ONE_COLUMN
    if not is_one_column and not any(separator.encode() in line for line in lines[:HEAD_ROWS]):
        return ()
    rows, _ = _split(lines, separator)
    layout = find_layout([row[: limits.MAX_COLUMNS] for row in rows])
    if (layout.width > 1) == is_one_column or (separator == " " and not layout.has_numbers):
        return ()
    # Among tab-separated rows, a title's words would pass for a header split at spaces.
    is_tabbed = separator == " " and b"\t" in lines[len(rows) // 2]
    has_header = layout.header is not None and (layout.has_numbers or not is_one_column)
    return layout.has_numbers, has_header and not is_tabbed


def _conversions(sample: list[Row], width: int, decimal: str | None) -> pa.csv.ConvertOptions:
    """Arrow finds the columns of numbers. Dates, codes and words are kept as they were typed."""

    def is_words(j: int) -> bool:
        cells = {row[j] for row in sample if j < len(row) and not spelling.is_missing(row[j])}
        return not cells or any(CODE(cell) or not spelling.is_numeric(cell) for cell in cells)

    return pa.csv.ConvertOptions(
        column_types={str(j): pa.string() for j in range(width) if is_words(j)},
        decimal_point="," if decimal == "comma" else ".",
        true_values=[],
        false_values=[],
    )


def _read_body(
    raw: bytes,
    offset: int,
    separator: str,
    width: int,
    first_row: int,
    types: pa.csv.ConvertOptions,
) -> pa.Table:
    """Arrow reads a regular file as it is. Any other is first made regular, row by row."""
    head = raw[offset : offset + HEAD_BYTES]
    padded = separator.encode() + b' "' in head or (separator == " " and b"  " in head)
    if not padded and not REMARK.search(head[:200]) and not REMARK.search(raw[-200:]):
        with contextlib.suppress(pa.ArrowInvalid):
            body = pa.py_buffer(raw)[offset:]
            data = _parse(body, separator, width, types, multiline=False)
            # A line break in a cell may be a stray quote that has swallowed the rows after it.
            if raw.find(b'"', offset) < 0 or len(data) == count_lines(body):
                return data
    return _parse(
        to_csv(_regular_rows(raw[offset:], separator, width, first_row)), ",", width, types
    )


def _parse(
    body: bytes | pa.Buffer,
    separator: str,
    width: int,
    types: pa.csv.ConvertOptions,
    multiline: bool = True,
) -> pa.Table:
    longest_row = 32 * HEAD_BYTES if multiline else HEAD_BYTES
    # Unless told to expect them, Arrow loses a row whose quoted line break ends a block.
    return pa.csv.read_csv(
        pa.BufferReader(body),
        pa.csv.ReadOptions(column_names=[str(j) for j in range(width)], block_size=longest_row),
        pa.csv.ParseOptions(
            delimiter=separator, newlines_in_values=multiline, ignore_empty_lines=False
        ),
        types,
    )


def _regular_rows(body: bytes, separator: str, width: int, first_row: int) -> Iterator[Row]:
    """Rows of one length, from a file with comments, padding or cells left off the ends."""
    lines = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="")
    number = first_row - 1
    try:
        for number, row in enumerate(_reader(lines, separator, strict=True), first_row):
            if len(row) != width or separator == " " or number == first_row:
                limits.check_shape(number, width)
                row = _fit_to_width(row, number, separator, width)
            _refuse_swallowed_rows(row, number, separator)
            yield row
    except csv.Error as error:
        raise InputError(
            f"Row {number + 1:,} has a quotation mark that does not close its cell ({error}). "
            'Remove it, or write it as "" inside a quoted cell.'
        ) from None


def _refuse_swallowed_rows(row: Row, number: int, separator: str) -> None:
    """Two stray quotes make one cell of all the rows between them."""
    if "\n" in (text := separator.join(row)):
        lines = [line.split(separator) for line in text.split("\n")]
        # Quoting is usual in CSV, so there two lines alone are given the benefit of the doubt.
        if len(lines) > 1 + (separator != "\t") and _are_alike(lines, len(row)):
            raise InputError(
                f"Row {number:,} has a quotation mark that seems to take the next "
                f"{counted(len(lines) - 1, 'row')} into its cell. Remove it, or write it as "
                '"" inside a quoted cell.'
            )


def _are_alike(lines: list[Row], width: int) -> bool:
    """Whether each is a full row, with a number in the same column."""
    return all(len(line) >= width for line in lines) and any(
        all(spelling.is_numeric(line[j].strip()) for line in lines) for j in range(width)
    )


def _fit_to_width(row: Row, number: int, separator: str, width: int) -> Row:
    if is_rule(row) or (is_remark(row) and (len(row) != width or separator == " ")):
        row = []
    # Between spaces, nothing shows which cell a short row lacks.
    if "".join(row[width:]).strip() or (separator == " " and 0 < len(row) < width):
        raise InputError(
            f"Row {number:,} has {counted(len(row), 'cell')} where the table has {width}: "
            f"{quoted(separator.join(row))}. Give it one cell a column, with quotes around any "
            "that holds the separator."
        )
    return row[:width] + [""] * (width - len(row))


def _notes(rows: list[Row], layout: Layout, decimal: str | None) -> Iterator[str]:
    top = layout.start if layout.header is None else layout.header
    if titles := sum(map(any, rows[:top])):
        yield f"Skipped {counted(titles, 'row')} above the table."
    if layout.header is None:
        yield "There is no header, so the columns are numbered from 0."
    elif layout.start > layout.header + 1:
        yield f"Skipped row {layout.start}, which has words under the header and no numbers."
    if decimal == "comma":
        yield "Commas in numbers are read as decimal points."
