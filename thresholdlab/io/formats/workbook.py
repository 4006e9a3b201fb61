"""Workbooks: xlsx, xls and ods."""

from __future__ import annotations

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from itertools import chain, islice
from typing import Any
from xml.parsers import expat

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import is_text
from thresholdlab.io.formats.delimited import HEAD_ROWS, find_layout, read_delimited, to_csv
from thresholdlab.io.formats.parsed import AS_TYPE, MAX_SHEET_CELLS, Parsed, check_shape
from thresholdlab.io.formats.source import BLOCK, ZIP

Merge = tuple[tuple[int, int], tuple[int, int]]  # the first and last row and column, as in calamine

_TYPES: dict[type, str] = {bool: "bool", date: "date32", datetime: "timestamp[s]"}
FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>/]*>""")


def read_workbook(
    raw: bytes, *, sheet: str | None, header: str | None, decimal: str | None, every_row: bool
) -> Parsed:
    try:
        ods_merges = _check_extent(raw)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = tuple(s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet)
        name = _guess_sheet(book) if sheet is None else _named_sheet(sheets, sheet)
        cells = book.get_sheet_by_name(name, load_merged_cells=ods_merges is None)
        merges = cells.merged_cell_ranges if ods_merges is None else ods_merges[name]
        rows = _unmerged(cells, merges or [])
        if ods_merges is None and raw.startswith(ZIP):
            _show_as_excel_would(raw, name, rows)
        text = to_csv(map(_cell, row) for row in rows)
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
    marks = _marks(parsed.data, rows)
    return replace(
        parsed,
        sheets=sheets,
        sheet=name,
        notes=notes + parsed.notes,
        read_cells=partial(_marked, parsed.read_cells, marks),
        read_text=partial(_marked, parsed.read_text, marks),
    )


def _marks(data: pa.Table, rows: list[list[Any]]) -> dict[int, str]:
    """The columns of dates or of truth values, which are read as text, each with its type."""
    if _TYPES.keys().isdisjoint(type(cell) for row in rows[:HEAD_ROWS] for cell in row):
        return {}
    typed = (cell for row in rows for cell in row if type(cell) in _TYPES)
    kinds = {
        _cell(cell): _TYPES[type(cell)] for cell in typed if not getattr(cell, "microsecond", 0)
    }
    marks = {}
    for j, cells in enumerate(data.columns):
        texts = filter(None, cells.unique().to_pylist()) if is_text(cells.type) else ()
        found = {kinds.get(text, "") for text in texts}
        if found == {"bool"} or (found and found <= {"date32", "timestamp[s]"}):
            marks[j] = max(found)  # A time at midnight comes as a date.
    return marks


def _marked(read: Any, marks: dict[int, str], rows: np.ndarray) -> pa.Table:
    cells = read(rows)
    for j, alias in marks.items():
        cells = cells.set_column(j, cells.field(j).with_metadata({AS_TYPE: alias}), cells[j])
    return cells


def _show_as_excel_would(raw: bytes, sheet: str, rows: list[list[Any]]) -> None:
    """Pad ids that are formatted 00000, and mark formulas that have no value yet.

    calamine sees neither, so the slower openpyxl reads the few files that may have them.
    """
    archive = zipfile.ZipFile(io.BytesIO(raw))
    parts = archive.namelist()
    is_padded = "xl/styles.xml" in parts and re.search(
        rb'Code="00+"', archive.read("xl/styles.xml")
    )
    is_stale = re.search(rb'fullCalcOnLoad="[1t]', archive.read("xl/workbook.xml")) and any(
        re.search(rb"<f[ >]", archive.read(part)) for part in parts if "worksheets/" in part
    )
    if not (is_padded or is_stale):
        return
    from openpyxl import load_workbook

    formulas: dict[int, list[list[Any]]] = defaultdict(list)
    cells = load_workbook(io.BytesIO(raw), read_only=True)[sheet].iter_rows(min_row=1, min_col=1)
    for row, styled in zip(rows, cells, strict=False):
        row += [""] * (len(styled) - len(row))
        for at, cell in enumerate(styled):
            if is_stale and cell.data_type == "f":
                formulas[at].append(row)
            elif re.fullmatch("00+", cell.number_format or "") and _cell(row[at]).isdigit():
                row[at] = _cell(row[at]).zfill(len(cell.number_format))
    for at, own in formulas.items():
        if any(row[at] for row in own):
            continue
        heading = next((row[at] for row in rows if row[at] and isinstance(row[at], str)), "")
        is_needed = names.suggests_score(heading) or names.mentions(
            heading, names.LABEL | names.TRUTH
        )
        if is_needed and len(own) > 1:
            raise InputError(
                f"The column {quoted(heading)} has {counted(len(own), 'formula')} that were never "
                "calculated. Open the workbook in a spreadsheet program and save it again."
            )
        for row in own:
            row[at] = "a formula that was never calculated"


def _check_extent(raw: bytes) -> dict[str, list[Merge]] | None:
    """Refuse a sheet past the limit, which xls cannot reach. For ods, return its merged cells."""
    if raw.startswith(ZIP):
        archive = zipfile.ZipFile(io.BytesIO(raw))
        if "content.xml" in archive.namelist():
            return _scan_ods(archive)
        _check_xlsx(archive)
    return None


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
                    check_shape(rows, columns, MAX_SHEET_CELLS)
                tail = block[-200:]


def _scan_ods(archive: zipfile.ZipFile) -> dict[str, list[Merge]]:
    """One cell can say that it is repeated a million times. calamine reads no merges from ods."""
    merges: dict[str, list[Merge]] = {}
    rows = columns = width = 0

    def visit(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows, columns, width
        if tag == "table:table":
            merges[attributes["table:name"]] = []
            rows = width = 0
        elif tag == "table:table-row":
            rows, columns = rows + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag.endswith("table-cell"):
            if (below := int(attributes.get("table:number-rows-spanned", 1)) - 1) > 0:
                merge = (rows - 1, columns), (rows - 1 + below, columns)
                merges[next(reversed(merges))].append(merge)
            columns += int(attributes.get("table:number-columns-repeated", 1))
            if any(name.startswith("office:") for name in attributes):
                width = max(width, columns)
                check_shape(rows, width, MAX_SHEET_CELLS)

    parser = expat.ParserCreate()
    parser.StartElementHandler = visit
    with archive.open("content.xml") as xml:
        parser.ParseFile(xml)
    return merges


def _unmerged(sheet: CalamineSheet, merges: list[Merge]) -> list[list[Any]]:
    """The rows, with a cell that is merged down several of them given to each."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            if row[left : left + 1] != [""]:  # pandas overstates the span in ods
                break
            row[left] = rows[top][left]
    return rows


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).upper() if isinstance(value, bool) else str(value)


def _named_sheet(sheets: tuple[str, ...], sheet: str) -> str:
    if sheet in sheets:
        return sheet
    by_name = (name for name in sheets if name.strip().casefold() == sheet.strip().casefold())
    by_position = (name for position, name in enumerate(sheets) if str(position) == sheet)
    name = next(chain(by_name, by_position), None)
    if name is None:
        raise InputError(f"There is no sheet {quoted(sheet)}. The sheets are {listed(sheets)}.")
    return name


def _guess_sheet(book: CalamineWorkbook) -> str:
    """The one visible sheet that has a table of numbers."""
    shown = [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    if len(shown) > 1:
        shown = [name for name in shown if _has_table(book, name)] or shown
    if len(shown) > 1:
        raise AmbiguousInputError("Which sheet of the workbook holds the data?", "sheet", shown)
    return shown[0]


def _has_table(book: CalamineWorkbook, name: str) -> bool:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.height < 3:
        return False
    rows = [[_cell(value).strip() for value in row] for row in islice(sheet.iter_rows(), HEAD_ROWS)]
    return find_layout(rows).has_numbers
