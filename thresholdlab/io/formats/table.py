"""Any supported file or frame as one table, with the row numbers that its owner sees."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.classes import key, tidy
from thresholdlab.core.errors import InputError, Message, Option, require_among
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats.arrays import is_text, take
from thresholdlab.io.formats.delimited import read_delimited
from thresholdlab.io.formats.jsontext import is_json, read_json
from thresholdlab.io.formats.parsed import Parsed, check_shape
from thresholdlab.io.formats.source import OLE, ZIP, read_bytes, read_stream, to_utf8, unpack
from thresholdlab.io.formats.typed import binary_format, flattened, read_frame

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

READING_OPTIONS = ("sheet", "encoding", "header", "decimal")
SAMPLE_RUNS = 20
SAMPLE_RUN = 50


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Table(Parsed):
    """A file's rows before any column has a role. `data` is an Arrow table with unique names."""

    name: str
    joined: tuple[str, ...] = ()  # the columns that came from a file of labels
    models: tuple[str, ...] = ()  # the columns of scores that came from other files
    conflicts: tuple[str, ...] = ()  # where those files contradict the true labels, in words
    reading: dict[str, str] = field(default_factory=dict)  # the options that it was read with

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        return f"<Table {self.name!r}: {len(self):,} rows of {listed(self.columns)}>"

    @cached_property
    def columns(self) -> list[str]:
        return list(self.data.column_names)

    def find(self, column: str | int) -> str:
        """The column with this name, in any letter case, or else at this position from 0."""
        columns = self.columns
        if str(column) in columns:
            return str(column)
        alike = [name for name in columns if key(name) == key(str(column))]
        # A Spark vector is one column, whose numbers Parquet calls its values.
        alike = alike or [name for name in columns if f"{name}.values" == str(column)]
        placed = [name for position, name in enumerate(columns) if str(position) == str(column)]
        if len(alike or placed) != 1:
            raise InputError(
                f"There is no column {quoted(column)} in {self.name}. "
                f"Its columns are {listed(columns)}."
            )
        return (alike or placed)[0]

    def row_numbers(self, indices: ArrayLike) -> np.ndarray:
        """What the user calls these rows: in a text file or sheet, titles and header count."""
        at = np.asarray(indices, dtype=np.int64)
        return self.first_row + (at if self.positions is None else self.positions[at])

    def describe_cell(self, column: str, index: int | np.integer) -> str:
        """The start of a message about one cell: its row, value and column."""
        value = self.data[column][int(index)].as_py()
        shown = "nothing" if value is None or value == "" else quoted(value)
        return f"Row {int(self.row_numbers(index)):,} has {shown} in the column {quoted(column)}"

    def original(self, indices: ArrayLike | slice = slice(None), *, flat: bool = False) -> pa.Table:
        """These rows with their cells as they came, for whatever is shown or written out.

        With `flat`, a struct is spread over columns, so that they are those of `data`.

        >>> table = read_table(b"phone,score\\n+4912345,0.9\\n+331,0.2\\n")
        >>> table.original([0]).to_pylist()
        [{'phone': '+4912345', 'score': 0.9}]
        """
        read_flat = self.read_cells or partial(take, self.data)
        read = read_flat if flat else self.read_nested or read_flat
        cells = read(pick(indices, len(self)))
        cells = flattened(cells) if flat else cells
        return _side_by_side([cells], self.columns if flat else unique_names(cells.column_names))

    def for_writing(self) -> Table:
        """The same, but with rows that are only fit to be written out, and far quicker to get.

        A text file's numbers stay text, which saves working out whether they print as typed.
        """
        return replace(self, read_cells=self.read_text or self.read_cells)

    def rows(self, indices: ArrayLike | slice) -> pd.DataFrame:
        """These rows as they came, indexed by the numbers that the user sees."""
        at = pick(indices, len(self))
        frame = self.original(at, flat=True).to_pandas(types_mapper=_exact_dtype)
        return frame.set_axis(self.row_numbers(at)).rename_axis("row")

    def subset(self, rows: np.ndarray) -> Table:
        """A table of only these rows, which keep their numbers."""

        def of_these(read: Any) -> Any:
            return read and partial(_among, read, rows)

        return replace(
            self,
            data=take(self.data, rows),
            first_row=0,
            positions=self.row_numbers(rows),
            read_cells=of_these(self.read_cells),
            read_nested=of_these(self.read_nested),
            read_text=of_these(self.read_text),
        )

    def without(self, columns: list[str]) -> Table:
        """The same rows, flat, with fewer columns."""

        def of_others(table: Table) -> Callable[[np.ndarray], pa.Table]:
            return lambda rows: table.original(rows, flat=True).drop_columns(columns)

        return replace(
            self,
            data=self.data.drop_columns(columns),
            read_cells=of_others(self),
            read_nested=None,
            read_text=self.read_text and of_others(self.for_writing()),
        )

    def with_columns(self, added: dict[str, Any]) -> Table:
        """With more columns, under names that it does not have yet. NaN or masked is empty."""
        data = pa.table({name: pa.array(each, from_pandas=True) for name, each in added.items()})
        return self.beside(Table(name=self.name, data=data), [*self.columns, *added])

    def beside(self, other: Table, names: list[str]) -> Table:
        """With the columns of a table that has as many rows. The `names` are for those of both."""
        names, both = unique_names(names), (self, other)
        as_text = partial(_cells_of, [each.for_writing() for each in both], names)
        return replace(
            self,
            data=_side_by_side([self.data, other.data], names),
            read_cells=partial(_cells_of, both, names),
            read_nested=None,
            read_text=as_text if self.read_text or other.read_text else None,
        )

    @cached_property
    def sampled_rows(self) -> np.ndarray:
        """Runs of rows from all through the table, to guess from."""
        if len(self) <= SAMPLE_RUNS * SAMPLE_RUN:
            return np.arange(len(self))
        starts = np.linspace(0, len(self) - SAMPLE_RUN, SAMPLE_RUNS).astype(int)
        return np.add.outer(starts, np.arange(SAMPLE_RUN)).ravel()

    @cached_property
    def sample(self) -> Table:
        return self if len(self) == len(self.sampled_rows) else self.subset(self.sampled_rows)


def _among(read: Callable[[np.ndarray], pa.Table], rows: np.ndarray, at: np.ndarray) -> pa.Table:
    return read(rows[at])


def _cells_of(tables: Sequence[Table], names: list[str], rows: np.ndarray) -> pa.Table:
    return _side_by_side([each.original(rows, flat=True) for each in tables], names)


def _side_by_side(tables: Sequence[pa.Table], names: list[str]) -> pa.Table:
    """Under other names, and with the fields' marks."""
    fields = map(pa.Field.with_name, (own for each in tables for own in each.schema), names)
    return pa.table([own for each in tables for own in each.columns], schema=pa.schema(fields))


def _exact_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """By default pandas makes floats of integers that have gaps, and rounds some times."""
    import pandas as pd

    is_usual = is_text(kind) or pa.types.is_floating(kind)
    return None if is_usual else pd.ArrowDtype(kind)


def pick(indices: ArrayLike | slice, size: int) -> np.ndarray:
    """Positions among `size` rows, from positions, a mask or a slice."""
    if isinstance(indices, slice):
        return np.arange(*indices.indices(size))
    at = np.atleast_1d(indices)
    return np.flatnonzero(at) if at.dtype == bool else np.where(at < 0, at + size, at).astype(int)


def read_table(
    source: Any,
    *,
    name: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: str | None = None,
    decimal: str | None = None,
    every_row: bool = False,
) -> Table:
    """Read a path, "-" for standard input, an upload's bytes, an open file or a data frame.

    The format comes from the content. `header` ("yes" or "no") and `decimal` ("point" or "comma")
    are needed only when the file leaves them in doubt, and then the error asks for them.
    With `every_row`, empty rows, units and footnotes stay, as rows with nothing to compute from.

    >>> read_table(b"label;score\\nyes;0,9\\nno;0,2\\n", name="upload")
    <Table 'upload': 2 rows of 'label' and 'score'>
    """
    if isinstance(source, Table):
        return source
    require_among(Option("header"), "yes" if header is None else header, ("yes", "no"))
    require_among(Option("decimal"), "point" if decimal is None else decimal, ("point", "comma"))
    try:
        if isinstance(source, bytearray | memoryview):
            source = bytes(source)
        elif isinstance(source, os.PathLike):
            source = Path(source)
        elif isinstance(source, io.IOBase):
            source = read_stream(source)
        if isinstance(source, str | Path):
            name = name or ("standard input" if source == "-" else Path(source).name)
        if isinstance(source, str | Path | bytes):
            parsed = _parse(unpack(read_bytes(source)), sheet, encoding, header, decimal, every_row)
        else:
            parsed = read_frame(source)
        check_shape(*parsed.data.shape)
    except MemoryError:
        raise InputError(
            "There is not enough memory to read this file. Keep only the columns that you need, "
            "or reduce it to a table of counts with `thresholdlab summarize`."
        ) from None
    except (pa.ArrowException, csv.Error, UnicodeError) as error:
        raise InputError(f"The file cannot be read as a table: {quoted(error)}.") from None
    if 0 in parsed.data.shape:
        raise InputError("The file has no rows of data.")
    data = parsed.data.rename_columns(unique_names(parsed.data.column_names))
    fields: dict[str, Any] = vars(parsed) | {"data": data, "decimal": decimal or parsed.decimal}
    given = zip(READING_OPTIONS, (sheet, encoding, header, decimal), strict=True)
    reading = {option: str(value) for option, value in given if value is not None}
    return Table(
        name=(name or "the data").encode(errors="replace").decode(), reading=reading, **fields
    )


def _parse(
    raw: bytes,
    sheet: str | None,
    encoding: str | None,
    header: str | None,
    decimal: str | None,
    every_row: bool,
) -> Parsed:
    binary = binary_format(raw)
    if raw[:4] in (ZIP, OLE) and not binary:
        from thresholdlab.io.formats.workbook import read_workbook

        sheet = None if sheet is None else str(sheet)
        return read_workbook(raw, sheet=sheet, header=header, decimal=decimal, every_row=every_row)
    if sheet is not None:
        raise InputError(
            "Only a workbook has sheets, and this is not one: drop ", Option("sheet"), "."
        )
    if binary:
        return binary.read(raw)
    text, used = to_utf8(raw, encoding)
    parsed = (
        read_json(text)
        if is_json(text)
        else read_delimited(text, header=header, decimal=decimal, every_row=every_row)
    )
    if encoding is None and used == "cp1252":
        guess = "Read as Western European text (cp1252). If letters look wrong, set "
        note = Message(guess, Option("encoding"), ".")
        return replace(parsed, notes=(note, *parsed.notes))
    return parsed


def unique_names(names: list[str]) -> list[str]:
    """Names without stray spaces, a name for each column that has none, and no name twice."""
    unique: dict[str, None] = {}
    for position, name in enumerate(names):
        base = name = tidy(name) or f"Unnamed: {position}"
        copy = 1
        while name in unique:
            copy += 1
            name = f"{base} ({copy})"
        unique[name] = None
    return list(unique)
