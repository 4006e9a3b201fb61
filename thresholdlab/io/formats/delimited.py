"""Text separated by commas, semicolons, tabs, pipes or spaces, and where the table is in it."""

from __future__ import annotations

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, zip_longest
from statistics import multimode

import numpy as np
import pyarrow as pa
import pyarrow.csv

from thresholdlab.core.errors import AmbiguousInputError, InputError, Option
from thresholdlab.core.text import counted, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import by_batch, decimal_mark, is_missing, is_numeric, is_vector
from thresholdlab.io.formats.parsed import (
    MAX_COLUMNS,
    Parsed,
    TypedCells,
    check_shape,
    with_clutter_blank,
    without_clutter,
)
from thresholdlab.io.formats.source import count_lines

ONE_COLUMN = "\x1f"
# Commas and spaces come late because they also occur inside numbers and words.
SEPARATORS = ("\t", ";", "|", ",", " ", ONE_COLUMN)
HEAD_BYTES = 2**20
HEAD_ROWS, HEAD_CELLS = 300, 30_000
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
    check_shape(1, max(map(len, rows), default=0))
    layout = find_layout(rows, header)
    names = header_names(rows, layout)
    first_case = layout.start
    if every_row:
        layout = replace(layout, start=first_row_of_table(rows, layout))
    sample = list(filter(has_content, rows[layout.start :]))
    if not sample:
        raise InputError("The file has no rows of data.")
    decimal = decimal or decimal_mark(cell for row in sample[:50] for cell in row)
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
    cells = TypedCells(parsed.data, read_body, partial(_lines, raw, offset, parsed.data))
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


def _lines(raw: bytes, offset: int, data: pa.Table, rows: np.ndarray) -> bytes | None:
    """The lines of some rows. Arrow makes a chunk of those that end in each block of the text."""
    chunks, found = data.column(0).chunks, []
    distinct, order = np.unique(rows, return_inverse=True)
    if len(chunks) != -((offset - len(raw)) // HEAD_BYTES):
        return None
    for at, own in by_batch(chunks, distinct):
        start = offset + at * HEAD_BYTES
        block = np.frombuffer(raw, np.uint8)[start : start + HEAD_BYTES]
        ends = start + np.flatnonzero(block == ord("\n"))
        if len(ends) != len(chunks[at]):
            return None
        found += [raw[raw.rfind(b"\n", offset, end) + 1 or offset : end + 1] for end in ends[own]]
    return b"".join(found[at] for at in order)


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


def _reader(
    lines: Iterable[str], separator: str, *, strict: bool = False, padded: bool = True
) -> Iterator[Row]:
    if separator == " ":  # a no-break space keeps a comment's mark with its first word
        lines = (re.sub(r"^#\s*", "#\xa0", line.replace("\t", " ").strip()) for line in lines)
    return csv.reader(
        lines, delimiter=separator, skipinitialspace=padded or separator == " ", strict=strict
    )


def _split(lines: list[bytes], separator: str) -> tuple[list[Row], list[int]]:
    """The first rows as stripped cells, and how many lines had been read after each."""
    reader = _reader((line.decode(errors="replace") for line in lines), separator)
    rows: list[Row] = []
    ends = []
    for row in islice(reader, HEAD_ROWS):
        if len(rows) > PROFILED_ROWS and len(rows) * len(row) > HEAD_CELLS:
            break
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)  # type: ignore[attr-defined]
    return rows, ends


def _plausibility(lines: list[bytes], separator: str) -> tuple[bool, ...]:
    """Whether splitting on this gives columns of numbers, and a header to match."""
    is_one_column = separator == ONE_COLUMN
    if not is_one_column and not any(separator.encode() in line for line in lines[:HEAD_ROWS]):
        return ()
    rows, _ = _split(lines, separator)
    layout = find_layout([row[:MAX_COLUMNS] for row in rows])
    if (layout.width > 1) == is_one_column or (separator == " " and not layout.has_numbers):
        return ()
    # Among tab-separated rows, a title's words would pass for a header split at spaces.
    is_tabbed = separator == " " and b"\t" in lines[len(rows) // 2]
    has_header = layout.header is not None and (layout.has_numbers or not is_one_column)
    return layout.has_numbers, has_header and not is_tabbed


def _conversions(sample: list[Row], width: int, decimal: str | None) -> pa.csv.ConvertOptions:
    """Arrow finds the columns of numbers. Dates, codes and words are kept as they were typed."""

    def is_words(j: int) -> bool:
        cells = {row[j] for row in sample if j < len(row) and not is_missing(row[j])}
        return not cells or any(CODE(cell) or not is_numeric(cell) for cell in cells)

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
    lines: bytes | None = None,
) -> pa.Table:
    """Arrow reads a regular file as it is. Any other is first made regular, row by row."""
    raw, offset = (raw, offset) if lines is None else (lines, 0)
    head = raw[offset : offset + HEAD_BYTES]
    padded = separator.encode() + b' "' in head or (separator == " " and b"  " in head)
    padded = padded or head.startswith(b' "')
    if not padded and not REMARK.search(head[:200]) and not REMARK.search(raw[-200:]):
        with contextlib.suppress(pa.ArrowInvalid):
            body = pa.py_buffer(raw)[offset:]
            data = _parse(body, separator, width, types, multiline=False)
            # A line break in a cell may be a stray quote that has swallowed the rows after it.
            if raw.find(b'"', offset) < 0 or len(data) == count_lines(body):
                return data
    return _parse(
        to_csv(_regular_rows(raw[offset:], separator, width, first_row, padded)), ",", width, types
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


def _regular_rows(
    body: bytes, separator: str, width: int, first_row: int, padded: bool
) -> Iterator[Row]:
    """Rows of one length, from a file with comments, padding or cells left off the ends."""
    lines = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="")
    number = first_row - 1
    try:
        for number, row in enumerate(
            _reader(lines, separator, strict=True, padded=padded), first_row
        ):
            if len(row) != width or separator == " " or number == first_row:
                check_shape(number, width)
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
        all(is_numeric(line[j].strip()) for line in lines) for j in range(width)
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


def _notes(rows: list[Row], layout: Sections, decimal: str | None) -> Iterator[str]:
    top = layout.start if layout.header is None else layout.header
    if titles := sum(map(any, rows[:top])):
        yield f"Skipped {counted(titles, 'row')} above the table."
    if layout.header is None:
        yield "There is no header, so the columns are numbered from 0."
    elif layout.start > layout.header + 1:
        yield f"Skipped row {layout.start}, which has words under the header and no numbers."
    if decimal == "comma":
        yield "Commas in numbers are read as decimal points."


Row = list[str]

MAX_TITLE_ROWS = 100
PROFILED_ROWS = 40


@dataclass(frozen=True)
class Sections:
    header: int | None
    """The row of column names, if there is one."""
    start: int
    """The first row of data."""
    width: int
    has_numbers: bool
    is_ambiguous: bool = False
    """Whether the first row could as well be a header as a case."""


def _is_value(cell: str) -> bool:
    return is_numeric(cell) or is_vector(cell)


def is_rule(row: Row) -> bool:
    """The line under the header of a Markdown or psql table."""
    text = "".join(row)
    return "---" in text and not text.strip("-:+| ")


def is_remark(row: Row) -> bool:
    """A comment, a code fence or a rule. Text that begins with # beside a number is a case."""
    text = "".join(row)
    is_comment = text.startswith(("# ", "```")) and not any(map(_is_value, row[1:]))
    return is_comment or text.startswith("#\xa0") or is_rule(row)


def has_content(row: Row) -> bool:
    return any(row) and not is_remark(row)


class _Profile:
    """What each column holds in the last rows, which are surely data, to compare others with."""

    def __init__(self, rows: list[Row]) -> None:
        last_rows = rows[len(rows) // 2 :][-PROFILED_ROWS:]
        self.width = max(multimode(map(len, last_rows)))
        columns = [
            [cell for cell in column if not is_missing(cell)]
            for column in zip_longest(*last_rows, fillvalue="")
        ]
        self.numeric = {
            j for j, cells in enumerate(columns) if sum(map(_is_value, cells)) > len(cells) / 2
        }
        self.fractional = {j for j in self.numeric if not any(map(str.isdigit, columns[j]))}
        self.categories: dict[int, set[str]] = {}
        cases = [row for row in rows if not self.has_text_for_number(row)]
        for j, cells in enumerate(columns):
            has_few_values = 0 < len(set(cells)) <= len(cells) / 2
            if has_few_values or not self.numeric:
                counts = Counter(row[j] for row in cases if j < len(row) and row[j])
                repeated = [cell for cell, count in counts.items() if count > 1]
                # With no numbers to tell them apart, a value seen once may be the header.
                values = repeated + cells if self.numeric else repeated
                self.categories[j] = {value.casefold() for value in values}

    def numeric_cells(self, row: Row) -> Row:
        return [row[j] if j < len(row) else "" for j in self.numeric]

    def has_text_for_number(self, row: Row) -> bool:
        return any(not _is_value(cell) and not is_missing(cell) for cell in self.numeric_cells(row))

    def has_category(self, row: Row) -> bool:
        return any(cell.casefold() in self.categories.get(j, ()) for j, cell in enumerate(row))

    def is_surely_data(self, row: Row) -> bool:
        if not self.numeric:
            return self.has_category(row)
        has_every_number = all(map(_is_value, self.numeric_cells(row)))
        return has_every_number and (self.has_category(row) or not self.categories)

    def could_be_data(self, row: Row) -> bool:
        return any(map(_is_value, self.numeric_cells(row))) or self.has_category(row)

    def could_be_header(self, row: Row) -> bool:
        n_names = _count_names(row)
        is_title = n_names == 1 and self.width > 1 and (row[0] or self.width > 2)
        if is_title or n_names < len(self.numeric) / 2:
            return False
        is_text = self.has_text_for_number(row) or not self.numeric
        return any(map(names.is_heading, row)) or (is_text and not self.has_category(row))

    def is_units(self, row: Row) -> bool:
        """Words under the header, such as mg/l."""
        return self.has_text_for_number(row) and not self.could_be_data(row)

    def numbers_the_columns(self, row: Row) -> bool | None:
        """Whether a row is 0, 1, 2... as pandas heads unnamed columns. None if it is unclear."""
        numbers = {j: cell for j, cell in enumerate(row) if _is_value(cell)}
        is_counting = list(numbers.values()) == [str(k) for k in range(len(numbers))]
        other_cells = ["" if j in numbers else cell for j, cell in enumerate(row)]
        if len(numbers) < 2 or not is_counting or self.has_category(other_cells):
            return False
        if row[0] == "":  # pandas leaves its index unnamed
            return True
        unlike_their_column = sum(
            j in self.fractional or (j in self.categories and cell not in self.categories[j])
            for j, cell in numbers.items()
        )
        evidence = unlike_their_column + (len(numbers) > 2)
        return None if evidence == 1 else evidence > 1


def find_layout(rows: list[Row], header: str | None = None) -> Sections:
    """The layout of `rows`, whose cells are stripped. `header` is "yes", "no" or None to guess."""
    content = {i: row for i, row in enumerate(rows) if has_content(row)}
    if not content:
        return Sections(header=None, start=len(rows), width=0, has_numbers=False)
    profile = _Profile(list(content.values()))
    layout = partial(Sections, width=profile.width, has_numbers=bool(profile.numeric))
    header_row = None if header == "no" else _find_header(rows, list(content), profile)
    if header_row is None:
        cases = (i for i in content if profile.numeric and profile.could_be_data(rows[i]))
        first = next(cases, min(content))
        is_header = header == "yes" if header else profile.numbers_the_columns(rows[first])
        if not is_header:
            return layout(header=None, start=first, is_ambiguous=is_header is None)
        header_row = first
    below = next((i for i in content if i > header_row), None)
    if below is not None and profile.is_units(rows[below]):
        return layout(header=header_row, start=below + 1)
    return layout(header=header_row, start=header_row + 1)


def first_row_of_table(rows: list[Row], layout: Sections) -> int:
    """Where the rows begin, if those that do not look like cases count too."""
    if layout.header is not None:
        return layout.header + 1
    start = layout.start
    while start and max(len(rows[start - 1]), 1) == layout.width and not is_remark(rows[start - 1]):
        start -= 1
    return start


def _find_header(rows: list[Row], content: list[int], profile: _Profile) -> int | None:
    """Of the rows down to the first sure case, the one with the most names, usual ones double."""
    sure_cases = (i for i in content[:MAX_TITLE_ROWS] if profile.is_surely_data(rows[i]))
    last = min(next(sure_cases, content[-1]), MAX_TITLE_ROWS)
    ranks = {}
    for i in range(last + 1):
        if not any(rows[i]):
            continue
        row = _uncommented(rows[i], profile.width)
        n_names = _count_names(row)
        # A comment is a header only if it names every column, as NumPy writes it.
        if profile.could_be_header(row) and (i in content or n_names == profile.width):
            ranks[i] = (n_names + sum(map(names.is_heading, row)), n_names)
    # A tie goes to the row nearest the numbers. With no numbers, later rows may be cases.
    return max(reversed(ranks) if profile.numeric else ranks, key=ranks.__getitem__, default=None)


def _count_names(row: Row) -> int:
    return len(set(row) - {""})


def header_names(rows: list[Row], layout: Sections) -> Row:
    if layout.is_ambiguous:
        raise AmbiguousInputError(
            f"Row {layout.start + 1} ({', '.join(rows[layout.start])}) could be a case or could "
            "number the columns. Is it a header?",
            "header",
            ("yes", "no"),
        )
    body = list(filter(has_content, rows[layout.start :]))
    if layout.header is None:
        return [str(j) for j in range(layout.width)]
    found = _uncommented(rows[layout.header], layout.width)
    if len(found) == layout.width - 1 and any(len(row) > len(found) and row[-1] for row in body):
        firsts = [row[0] for row in body]
        if len(set(firsts)) == len(firsts):
            return ["", *found]  # R gives its row names no heading
    if any(any(row[len(found) :]) for row in body):
        return found  # so that the row with too many cells is reported
    return found + [""] * (layout.width - len(found))


def _uncommented(row: Row, width: int) -> Row:
    """NumPy writes a header as a comment, with whatever separator its user typed."""
    if not row[0].startswith("#") or (row[0] == "#" and len(row) > 1):
        return row
    row = [row[0][1:].strip(), *row[1:]]
    parts = re.split(r"[\s,;]+", " ".join(row))
    return parts if len(row) != width == len(parts) else row
