"""Excel workbooks (xlsx)."""

from __future__ import annotations

import io
import re
import zipfile
from dataclasses import replace
from itertools import chain, islice

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import limits
from thresholdlab.io.formats.delimited import HEAD_ROWS, read_delimited, to_csv
from thresholdlab.io.formats.layout import find_layout
from thresholdlab.io.formats.parsed import Parsed
from thresholdlab.io.formats.source import BLOCK

FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>/]*>""")


def read_workbook(
    raw: bytes, *, sheet: str | None, header: str | None, decimal: str | None, every_row: bool
) -> Parsed:
    try:
        _check_extent(zipfile.ZipFile(io.BytesIO(raw)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = tuple(s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet)
        name, cells = _guess_sheet(book) if sheet is None else _named_sheet(book, sheets, sheet)
        text = to_csv(map(_cell, row) for row in cells.to_python(skip_empty_area=False))
    except (InputError, MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        raise InputError(f"The workbook is damaged ({error}). Save it again.") from None
    parsed = read_delimited(
        text, separator=",", header=header, decimal=decimal, every_row=every_row
    )
    notes = (f"Read the sheet {quoted(name)}.",) if len(sheets) > 1 else ()
    return replace(parsed, sheets=sheets, notes=notes + parsed.notes)


def _check_extent(archive: zipfile.ZipFile) -> None:
    """calamine gives memory to every cell up to the furthest one, so find that first."""
    for member in archive.namelist():
        rows = columns = 0
        with archive.open(member) as xml:
            tail = b""
            while block := xml.read(BLOCK):
                if cells := FILLED_CELL.findall(tail + block):
                    letters, digits = zip(*cells, strict=True)
                    rows = max(rows, *map(int, digits))
                    columns = max(columns, *map(_column_number, set(letters)))
                    limits.check_shape(rows, columns, limits.MAX_SHEET_CELLS)
                tail = block[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).upper() if isinstance(value, bool) else str(value)


def _open(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _named_sheet(
    book: CalamineWorkbook, sheets: tuple[str, ...], sheet: str
) -> tuple[str, CalamineSheet]:
    by_name = (name for name in sheets if name.strip().casefold() == sheet.strip().casefold())
    by_position = (name for position, name in enumerate(sheets) if str(position) == sheet)
    name = next(chain(by_name, by_position), None)
    if name is None:
        raise InputError(f"There is no sheet {quoted(sheet)}. The sheets are {listed(sheets)}.")
    return name, _open(book, name)


def _guess_sheet(book: CalamineWorkbook) -> tuple[str, CalamineSheet]:
    """The one visible sheet that has a table of numbers."""
    shown = [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    if len(shown) > 1:
        shown = [name for name in shown if _has_table(_open(book, name))] or shown
    if len(shown) > 1:
        raise AmbiguousInputError("Which sheet of the workbook holds the data?", "sheet", shown)
    return shown[0], _open(book, shown[0])


def _has_table(sheet: CalamineSheet) -> bool:
    if sheet.height < 3:
        return False
    rows = [[_cell(value).strip() for value in row] for row in islice(sheet.iter_rows(), HEAD_ROWS)]
    return find_layout(rows).has_numbers
