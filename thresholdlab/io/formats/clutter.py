"""Rows among the data that are no case: empty ones, the header again, and notes at the foot."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Bools
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.arrays import is_text, matches, to_arrow, to_mask
from thresholdlab.io.formats.parsed import Parsed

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
