"""Where the table is in the first rows of a text file or sheet: its titles, header and data."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.io import names
from thresholdlab.io.spelling import is_missing, is_numeric, is_vector

Row = list[str]

MAX_TITLE_ROWS = 100


@dataclass(frozen=True)
class Layout:
    header: int | None
    start: int
    width: int
    has_numbers: bool
    doubtful: bool = False  # the first row could be a header or a case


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


class _Columns:
    """What the lower rows, which are surely data, hold in each column."""

    def __init__(self, rows: list[Row]) -> None:
        lower = rows[len(rows) // 2 :][-40:]
        self.width = max(Counter(map(len, lower)).items(), key=lambda item: item[::-1])[0]
        filled = [
            [cell for cell in column if not is_missing(cell)]
            for column in zip_longest(*lower, fillvalue="")
        ]
        self.numeric = {
            j for j, cells in enumerate(filled) if 2 * sum(map(_is_value, cells)) > len(cells)
        }
        cases = [row for row in rows if not self.misfits(row)]
        self.classes: dict[int, set[str]] = {}
        for j, cells in enumerate(filled):
            if len(cells) >= 2 * len(set(cells)) > 0 or not self.numeric:
                seen = Counter(row[j] for row in cases if j < len(row) and row[j])
                recurring = [cell for cell, times in seen.items() if times > 1]
                known = recurring + cells if self.numeric else recurring
                self.classes[j] = {cell.casefold() for cell in known}
        self.decimal = {j for j in self.numeric if not any(c.isdigit() for c in filled[j])}

    def misfits(self, row: Row) -> int:
        """How many cells hold words where numbers belong."""
        cells = [row[j] for j in self.numeric if j < len(row)]
        return sum(not _is_value(cell) and not is_missing(cell) for cell in cells)

    def has_class(self, row: Row) -> bool:
        return any(cell.casefold() in self.classes.get(j, ()) for j, cell in enumerate(row))

    def has_number(self, row: Row) -> bool:
        return any(_is_value(row[j]) for j in self.numeric if j < len(row))

    def is_data(self, row: Row) -> bool:
        if not self.numeric:
            return self.has_class(row)
        complete = all(j < len(row) and _is_value(row[j]) for j in self.numeric)
        return complete and (self.has_class(row) or not self.classes)

    def is_words(self, row: Row) -> bool:
        return not self.has_number(row) and not self.has_class(row)

    def header_rank(self, row: Row) -> tuple[int, int] | None:
        """How much like a header a row is: its usual names, then its distinct ones."""
        usual = sum(map(names.is_heading, row))
        size = len(set(row) - {""})
        is_title = size == 1 and self.width > 1 and (row[0] or self.width > 2)
        is_words = (self.misfits(row) or not self.numeric) and not self.has_class(row)
        if is_title or 2 * size < len(self.numeric) or not (usual or is_words):
            return None
        return usual + size, size

    def numbering(self, row: Row) -> int:
        """Signs that a row of 0, 1, 2... numbers the columns, as pandas does. Two are enough."""
        places = [j for j, cell in enumerate(row) if _is_value(cell)]
        if len(places) < 2 or [row[j] for j in places] != [str(k) for k in range(len(places))]:
            return 0
        if self.has_class(["" if j in places else cell for j, cell in enumerate(row)]):
            return 0
        odd = [j for j in places if j in self.decimal or row[j] not in self.classes.get(j, row)]
        return len(odd) + 2 * (row[0] == "") + (len(places) > 2)


def find_layout(rows: list[Row], header: str | None = None) -> Layout:
    """The layout of `rows`, whose cells are stripped. `header` is "yes", "no" or None to guess."""
    used = [i for i, row in enumerate(rows) if any(row) and not is_remark(row)]
    if not used:
        return Layout(None, len(rows), 0, False)
    columns = _Columns([rows[i] for i in used])
    first = next((i for i in used[:MAX_TITLE_ROWS] if columns.is_data(rows[i])), used[-1])
    above = [i for i in range(min(first, MAX_TITLE_ROWS) + 1) if any(rows[i])]
    ranks = {
        i: rank
        for i in above
        if (rank := columns.header_rank(_uncommented(rows[i], columns.width)))
    }
    # Of comments, only one that names every column is a header, as NumPy writes it.
    ranks = {i: r for i, r in ranks.items() if i in used or r[1] == columns.width}
    at = max(reversed(ranks) if columns.numeric else ranks, key=ranks.__getitem__, default=None)
    if at is None or header == "no":
        start = next((i for i in used if not columns.is_words(rows[i])), used[0])
        start = start if columns.numeric else used[0]
        signs = columns.numbering(rows[start])
        if header == "no" or (header is None and signs < 2):
            doubtful = header is None and signs == 1
            return Layout(None, start, columns.width, bool(columns.numeric), doubtful)
        at = start
    start = at + 1
    below = next((i for i in used if i > at), None)
    if below is not None and columns.misfits(rows[below]) and columns.is_words(rows[below]):
        is_censored = any(re.fullmatch(r"[<>≤≥]=? ?[\d.,]+", cell) for cell in rows[below])
        start = start if is_censored else below + 1  # a row of units
    return Layout(at, start, columns.width, bool(columns.numeric))


def header_names(rows: list[Row], layout: Layout) -> Row:
    if layout.doubtful:
        raise AmbiguousInputError(
            f"Row {layout.start + 1} ({', '.join(rows[layout.start])}) could be a case or could "
            "number the columns. Is it a header?",
            "header",
            ("yes", "no"),
        )
    body = [row for row in rows[layout.start :] if any(row) and not is_remark(row)]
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
