"""Where the table is in the first rows of a text file or sheet: its titles, header and data."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from statistics import multimode

from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.io import names
from thresholdlab.io.spelling import is_missing, is_numeric, is_vector

Row = list[str]

MAX_TITLE_ROWS = 100
PROFILED_ROWS = 40


@dataclass(frozen=True)
class Layout:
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


def find_layout(rows: list[Row], header: str | None = None) -> Layout:
    """The layout of `rows`, whose cells are stripped. `header` is "yes", "no" or None to guess."""
    content = {i: row for i, row in enumerate(rows) if has_content(row)}
    if not content:
        return Layout(header=None, start=len(rows), width=0, has_numbers=False)
    profile = _Profile(list(content.values()))
    layout = partial(Layout, width=profile.width, has_numbers=bool(profile.numeric))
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


def first_row_of_table(rows: list[Row], layout: Layout) -> int:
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


def header_names(rows: list[Row], layout: Layout) -> Row:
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
