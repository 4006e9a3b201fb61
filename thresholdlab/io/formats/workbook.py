"""Workbooks: xlsx, xls and ods."""

from __future__ import annotations

import io
import re
import zipfile
from dataclasses import replace
from itertools import chain, islice
from typing import Any
from xml.parsers import expat

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import limits
from thresholdlab.io.formats.delimited import HEAD_ROWS, read_delimited, to_csv
from thresholdlab.io.formats.layout import find_layout
from thresholdlab.io.formats.parsed import Parsed
from thresholdlab.io.formats.source import BLOCK, ZIP

FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>/]*>""")


def read_workbook(
    raw: bytes, *, sheet: str | None, header: str | None, decimal: str | None, every_row: bool
) -> Parsed:
    try:
        if raw.startswith(ZIP):  # xls has fewer cells than the limit
            archive = zipfile.ZipFile(io.BytesIO(raw))
            (_check_ods if "content.xml" in archive.namelist() else _check_xlsx)(archive)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = tuple(s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet)
        name, cells = _guess_sheet(book) if sheet is None else _named_sheet(book, sheets, sheet)
        text = to_csv(map(_cell, row) for row in _unmerged(cells))
    except (InputError, MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        raise InputError(
            f"The workbook is damaged or has a password ({error}). Save it as plain xlsx."
        ) from None
    parsed = read_delimited(
        text, separator=",", header=header, decimal=decimal, every_row=every_row
    )
    notes = (f"Read the sheet {quoted(name)}.",) if len(sheets) > 1 else ()
    return replace(parsed, sheets=sheets, notes=notes + parsed.notes)


def _check_xlsx(archive: zipfile.ZipFile) -> None:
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


def _check_ods(archive: zipfile.ZipFile) -> None:
    """The same for ods, where one cell can say that it is repeated a million times."""
    row = column = width = 0

    def count(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, width
        if tag == "table:table":
            row = width = 0
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if any(name.startswith("office:") for name in attributes):
                width = max(width, column)
                limits.check_shape(row, width, limits.MAX_SHEET_CELLS)

    parser = expat.ParserCreate()
    parser.StartElementHandler = count
    with archive.open("content.xml") as xml:
        parser.ParseFile(xml)


def _unmerged(sheet: CalamineSheet) -> list[list[Any]]:
    """The rows, with a cell that is merged down several of them given to each."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).upper() if isinstance(value, bool) else str(value)


def _open(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=True)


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
