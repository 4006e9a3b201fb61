"""What the parsers share: their result, its limits, rows that are no case, and typed numbers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from thresholdlab.core.arrays import Bools
from thresholdlab.core.errors import InputError
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.formats.arrays import (
    THOUSANDS,
    is_text,
    matches,
    take,
    to_arrow,
    to_mask,
    to_numpy,
)

GB = 2**30
MAX_UPLOAD = 1 * GB
MAX_FILE = 8 * GB
MAX_UNPACKED = 2 * GB
MAX_COLUMNS = 5_000
MAX_CELLS = 1_000_000_000
MAX_JSON_CELLS = 200_000_000
MAX_SHEET_CELLS = 20_000_000
MAX_CLASSES = 1_000
MAX_NESTING = 32


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} is over the limit of {limit / GB:g} GB. Keep only the columns that you need, "
            "or reduce it to a table of counts with `thresholdlab summarize`."
        )


def check_shape(rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    for size, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, max_cells, "cells"),
    ):
        if size > limit:
            raise InputError(
                f"The table has {size:,} {what} or more, and the limit is {limit:,}. "
                "Keep only the rows and columns that you need."
            )


# Marks on a column of text, which say what it stands for in a format that has types.
AS_JSON = {b"thresholdlab": b"json"}
AS_INTEGER = {b"thresholdlab": b"integer"}
AS_FLOAT = {b"thresholdlab": b"float"}
AS_TYPE = b"thresholdlab type"
"""The key of a mark that names the Arrow type to which the text converts exactly."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Parsed:
    data: pa.Table
    """The working view: flat columns of numbers and text, to compute from."""
    first_row: int = 1
    positions: np.ndarray | None = None  # of each row from the first, where some were dropped
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    sheet: str | None = None  # the one that was read
    has_header: bool = True
    decimal: str | None = None  # "point" or "comma", where the file shows it or the user says
    read_cells: Callable[[np.ndarray], pa.Table] | None = None
    """Gives the rows at these indices in `data` as they came, if `data` does not hold them so."""
    read_nested: Callable[[np.ndarray], pa.Table] | None = None
    """The same for JSON, whose nesting is not just that of the columns of `data`."""
    read_text: Callable[[np.ndarray], pa.Table] | None = None
    """The same for a text file, with every cell as text."""


MAX_FOOTNOTES = 10


def without_clutter(parsed: Parsed) -> Parsed:
    is_case, notes = _find_cases(parsed, "Skipped")
    return _only(replace(parsed, notes=parsed.notes + notes), is_case)


def with_clutter_blank(parsed: Parsed, *, above: int, find_gaps: Callable[[], Bools]) -> Parsed:
    """Every row, with nothing to compute from in those that are no case, as the first `above`.

    `find_gaps` says which were blank lines or comments, and so are no rows at all.
    """
    is_case, notes = _find_cases(parsed, "Kept, with no score,")
    is_case[:above] = False
    if is_case.all():
        return parsed
    data = parsed.data.take(pa.array(np.arange(len(is_case)), mask=~is_case))
    kept = is_case | ~find_gaps()
    if data.num_columns > 1:  # spreadsheets pad the end with empty rows
        kept &= ~np.logical_and.accumulate(_empty(parsed.data.columns, len(data))[::-1])[::-1]
    return _only(replace(parsed, data=data, notes=parsed.notes + notes), kept)


def _only(parsed: Parsed, kept: Bools) -> Parsed:
    if kept.all():
        return parsed
    return replace(parsed, data=parsed.data.filter(to_arrow(kept)), positions=np.flatnonzero(kept))


def _find_cases(parsed: Parsed, verb: str) -> tuple[Bools, tuple[str, ...]]:
    """Which rows are cases, and notes on the others that begin with `verb`."""
    data = parsed.data
    if any(not is_text(column.type) and not column.null_count for column in data.columns):
        return np.ones(len(data), bool), ()  # every row has a number
    is_rest_empty = _empty(data.columns[1:], len(data))
    kept = ~(is_rest_empty & _empty(data.columns[:1], len(data)))
    notes = []
    if parsed.has_header and (repeats := _repeats_header(data)).any():
        kept &= ~repeats
        notes.append(f"{verb} {counted(int(repeats.sum()), 'row')} repeating the header.")
    for at in np.flatnonzero(kept)[::-1][:MAX_FOOTNOTES].tolist():
        if not (is_rest_empty[at] and _is_footnote(data, at)):
            break
        kept[at] = False
        notes.append(f"{verb} row {parsed.first_row + at:,}, {quoted(data[0][at].as_py())}.")
    return kept, tuple(notes)


def _empty(columns: list[pa.ChunkedArray], size: int) -> np.ndarray:
    empty = np.ones(size, bool)
    for cells in sorted(columns, key=lambda column: is_text(column.type)):
        if empty.any():
            empty &= (
                matches(cells, r"[\s\x1a]*") if is_text(cells.type) else to_mask(cells.is_null())
            )
    return empty


def _equals(cells: pa.ChunkedArray, text: str) -> np.ndarray:
    literal = "".join(rf"\x{{{ord(char):x}}}" for char in text[:200])
    return matches(cells, rf"[\s\x{{feff}}#]*{literal}\s*")


def _repeats_header(data: pa.Table) -> np.ndarray:
    """Joining files end to end leaves these, and they turn every named column into text."""
    named = [j for j, name in enumerate(data.column_names) if name and not name.isdigit()]
    if not named or not all(is_text(data[j].type) for j in named):
        return np.zeros(len(data), bool)
    return np.all([_equals(data[j], data.column_names[j]) for j in named[:3]], axis=0)


def _is_footnote(data: pa.Table, at: int) -> bool:
    text = data[0][at].as_py()
    is_phrase = data.num_columns > 1 and isinstance(text, str) and " " in text.strip()
    # Where the first case begins with a phrase too, as with names, this is one more case.
    return is_phrase and not matches(data[0][: min(at, 20)], r"(?s).*\S \S.*").any()


FIRST_CELLS = 100
UNPADDED = r"-?(?:inf|(?:0|[1-9][0-9]{0,14}|(?:0|[1-9][0-9]*)?\.[0-9]+)(?:e[-+]?[0-9]+)?)"


@dataclass
class TypedCells:
    """A text file's cells. It is parsed for their spelling when that is first needed."""

    data: pa.Table
    read_body: Callable[[pa.csv.ConvertOptions, bytes | None], pa.Table]
    lines: Callable[[np.ndarray], bytes | None]
    """The text of a few rows, if that can be had without parsing the others."""

    @cached_property
    def text(self) -> pa.Table:
        return self._parsed()

    def _parsed(self, lines: bytes | None = None) -> pa.Table:
        numeric = [str(j) for j, kind in enumerate(self.data.schema.types) if not is_text(kind)]
        types = dict.fromkeys(numeric, pa.string())
        return self.read_body(
            pa.csv.ConvertOptions(column_types=types, include_columns=numeric), lines
        )

    def take(
        self, positions: np.ndarray | None, indices: np.ndarray, *, as_text: bool = False
    ) -> pa.Table:
        """Numbers stay numbers where they print as they were typed, unlike +4912345 or 1.10."""
        rows = indices if positions is None else positions[indices]
        data = take(self.data, rows)
        is_few = 0 < 1000 * len(rows) < len(self.data) and "text" not in vars(self)
        few = self._parsed(lines) if is_few and (lines := self.lines(rows)) else None
        for j, field in enumerate(data.schema):
            if not is_text(field.type):
                text = take(self.text.select([str(j)]), rows)[0] if few is None else few[str(j)]
                if as_text or not data[j].cast(pa.string()).fill_null("").equals(text):
                    mark = AS_INTEGER if pa.types.is_integer(field.type) else AS_FLOAT
                    data = data.set_column(j, pa.field(field.name, text.type, metadata=mark), text)
        return data

    def with_doubtful_as_text(self) -> pa.Table:
        """The table with 2.364 left unread where it could be 2,364, to be asked about if used."""
        data = self.data
        for j, field in enumerate(data.schema):
            if pa.types.is_floating(field.type) and could_be_thousands(self.text[str(j)]):
                data = data.set_column(j, field.name, self.text[str(j)])
        return data


def could_be_thousands(text: pa.ChunkedArray) -> bool:
    """Whether cells such as 2.364 stand beside ones such as 644, and none settles it."""
    either = rf"[^0-9]*(?:(?:{THOUSANDS}|[0-9]{{1,3}})[^0-9]*)?"
    return bool(
        all(matches(cells.drop_null(), either).all() for cells in (text[:FIRST_CELLS], text))
        and matches(text, r".*[0-9]\.[0-9].*").any()
        and matches(text, r"[^0-9]*[0-9]{2,3}[^0-9]*").any()
    )


def with_types(data: pa.Table) -> pa.Table:
    """For a format with types: values that were kept as text, unless their spelling matters."""
    for j, field in enumerate(data.schema):
        if alias := (field.metadata or {}).get(AS_TYPE):
            filled = pc.if_else(pc.equal(data[j], ""), None, data[j])
            data = data.set_column(j, field.name, filled.cast(alias.decode()))
        elif field.metadata in (AS_INTEGER, AS_FLOAT):
            is_missing = pc.is_in(data[j], pa.array(pa.csv.ConvertOptions().null_values))
            text = pc.if_else(is_missing, None, pc.replace_substring(data[j], ",", "."))
            if _are_measurements(text.drop_null()):
                kind = pa.int64() if field.metadata == AS_INTEGER else pa.float64()
                data = data.set_column(j, field.name, text.cast(kind))
    return data


def _are_measurements(text: pa.ChunkedArray) -> bool:
    """Whether their values say it all, as for 1.0 and 1e-05, or 0.590 among three decimals."""
    if not matches(text, UNPADDED).all():
        return False
    if not matches(text.filter(pc.ends_with(text, "0")), r".*\.[0-9]+0").any():
        return True
    decimals = pc.subtract(pc.binary_length(text), pc.find_substring(text, "."))
    return bool(np.ptp(to_numpy(decimals)) == 0)
