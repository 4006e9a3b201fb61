"""Rows among the data that are no case: empty ones, the header again, and notes at the foot."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from thresholdlab.core.text import counted, quoted
from thresholdlab.io.arrays import is_text, matches, to_arrow, to_mask
from thresholdlab.io.formats.parsed import Parsed

MAX_FOOTNOTES = 10


def without_clutter(parsed: Parsed) -> Parsed:
    data = parsed.data
    if any(not is_text(column.type) and not column.null_count for column in data.columns):
        return parsed  # every row has a number
    is_rest_empty = _empty(data.columns[1:], len(data))
    kept = ~(is_rest_empty & _empty(data.columns[:1], len(data)))
    notes = list(parsed.notes)
    if parsed.has_header and (repeats := _repeats_header(data)).any():
        kept &= ~repeats
        notes.append(f"Skipped {counted(int(repeats.sum()), 'row')} repeating the header.")
    for at in np.flatnonzero(kept)[::-1][:MAX_FOOTNOTES].tolist():
        if not (is_rest_empty[at] and _is_footnote(data, at)):
            break
        kept[at] = False
        notes.append(f"Skipped row {parsed.first_row + at:,}, {quoted(data[0][at].as_py())}.")
    if kept.all():
        return parsed
    data = data.filter(to_arrow(kept))
    return replace(parsed, data=data, positions=np.flatnonzero(kept), notes=tuple(notes))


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
