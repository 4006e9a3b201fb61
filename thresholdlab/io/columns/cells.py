"""The numbers in a column, however they were typed."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.text import counted, quoted
from thresholdlab.io import limits, spelling
from thresholdlab.io.arrays import as_text, is_number, matches, to_arrow, to_mask, to_numpy
from thresholdlab.io.formats.verbatim import could_be_thousands
from thresholdlab.io.table import Table

# What surrounds a number without changing it, and what stands for its sign.
TRIMMINGS = (
    (r"^[\s\p{Z}\p{Cf}\x00']+|[\s\p{Z}\p{Cf}\x00]+$", ""),
    (rf"^([-+−(]?)\s*(?:{spelling.CURRENCY})[\s\p{{Z}}]*", r"\1"),
    (rf"[\s\p{{Z}}]*(?:{spelling.CURRENCY})(\)?)$", r"\1"),
    (r"([0-9])[\p{Z}'’]([0-9]{3})\b", r"\1\2"),
    (r"([0-9])[\p{Z}'’]([0-9]{3})\b", r"\1\2"),  # again, as neighbouring groups overlap
    (r"^\(([0-9.,]+)\)$", r"-\1"),
    (r"[−–]([0-9.,])", r"-\1"),
)


def read_numbers(
    table: Table,
    column: str,
    *,
    notes: list[str] | None = None,
    strict: bool = True,
    censored: bool = True,
) -> np.ndarray:
    """A float for every row, NaN where it is missing. Only `strict` refuses other text.

    With `censored`, <10 is the float next below 10 and >90 the float next above 90, whatever the
    other rows hold. That suits what is ranked, and not what is added up.
    """
    cells = table.data[column]
    if pa.types.is_floating(cells.type):
        return to_numpy(cells)
    if is_number(cells.type) or pa.types.is_boolean(cells.type):
        return to_numpy(cells.cast(pa.float64(), safe=False))
    text = as_text(cells)
    if strict and table.decimal is None and could_be_thousands(text):
        raise AmbiguousInputError(
            f"{table.describe_cell(column, matches(text, spelling.THOUSANDS).argmax())}, where "
            "the point could mark decimals or thousands. Which is the decimal mark?",
            "decimal",
            ("comma", "point"),
        )
    if table.decimal != "comma":
        try:
            return to_numpy(text.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    notes = [] if notes is None else notes
    beyond = matches(text, rf"\s*{spelling.LIMIT}.*[0-9].*") & censored
    if not beyond.any():
        return _typed_numbers(table, column, text, notes, strict=strict)
    bare = pc.replace_substring_regex(text, rf"^\s*{spelling.LIMIT}(.*[0-9])", r"\1")
    values = _typed_numbers(table, column, bare, notes, strict=strict)
    away = np.where(matches(text, r"\s*[<≤].*"), -np.inf, np.inf)
    notes.append(
        f"{quoted(column)} has {counted(int(beyond.sum()), 'value')} beyond a limit, such as "
        f"{quoted(text[int(beyond.argmax())].as_py())}. Each is ranked just beyond its limit."
    )
    return np.where(beyond, np.nextafter(values, away), values)


def _typed_numbers(
    table: Table, column: str, text: pa.ChunkedArray, notes: list[str], *, strict: bool
) -> np.ndarray:
    if not matches(text.drop_null(), r"[-+0-9.,e]*%?|" + spelling.NO_NUMBER).all():
        text = pc.utf8_normalize(text, "NFKC")
        for pattern, replacement in TRIMMINGS:
            text = pc.replace_substring_regex(text, pattern, replacement)
    missing = matches(text, spelling.NO_NUMBER) | to_mask(text.is_null())
    percent = to_mask(pc.ends_with(text, "%")) & ~missing
    if percent.any():
        text = pc.utf8_rtrim(text, "% \xa0\u202f")
    text = _with_points(table, column, text, notes, strict=strict)
    good = matches(text, spelling.PLAIN) & ~missing & ~(percent & matches(text, ".*[en].*"))
    if strict and (bad := ~good & ~missing).any():
        raise InputError(
            f"{table.describe_cell(column, bad.argmax())}, where a number belongs. "
            "Correct it, or empty the cell to leave the row out."
        )
    if percent.any():  # dividing by 100 would round twice: 59.1 / 100 is not 0.591
        text = pc.if_else(to_arrow(percent), pc.utf8_replace_slice(text, 999, 999, "e-2"), text)
        notes.append(f"Percentages in {quoted(column)} are read as shares: 50% is 0.5.")
    values = np.full(len(text), np.nan)
    values[good] = to_numpy(text.filter(to_arrow(good)).cast(pa.float64()))
    if strict and percent.any() and (bare := ~percent & (np.abs(values) > 1)).any():
        raise InputError(
            f"{table.describe_cell(column, bare.argmax())}, among percentages. "
            "Write it with a % sign too."
        )
    return values


def _with_points(
    table: Table, column: str, text: pa.ChunkedArray, notes: list[str], *, strict: bool
) -> pa.ChunkedArray:
    """The cells with decimal points and no marks between thousands."""
    if table.decimal != "comma" and not to_mask(pc.match_substring(text, ",")).any():
        return text
    either = matches(text, spelling.EITHER_MARK)
    comma = matches(text, spelling.COMMA_DECIMAL) & ~either
    point = matches(text, spelling.POINT_DECIMAL) & ~either
    mark = table.decimal if comma.any() == point.any() else "comma" if comma.any() else "point"
    if mark is None and strict and (doubt := either & to_mask(pc.match_substring(text, ","))).any():
        raise AmbiguousInputError(
            f"{table.describe_cell(column, doubt.argmax())}, where the comma could mark decimals "
            "or thousands. Which is the decimal mark?",
            "decimal",
            ("comma", "point"),
        )
    if mark == "comma":
        comma |= either
    else:
        point |= either
    if comma.any() and table.decimal != "comma":
        notes.append(f"Commas in {quoted(column)} are read as decimal points.")
    swapped = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    text = pc.if_else(to_arrow(point), pc.replace_substring(text, ",", ""), text)
    return pc.if_else(to_arrow(comma), swapped, text)


def holds_vectors(table: Table, column: str) -> bool:
    cells = table.sample.data[column]
    if pa.types.is_nested(cells.type):
        return is_number(getattr(cells.type, "value_type", pa.null()))
    if is_number(cells.type):
        return False
    filled = [
        c.strip() for c in as_text(cells)[:100].to_pylist() if c and not spelling.is_missing(c)
    ]
    return 2 * sum(map(spelling.is_vector, filled)) > len(filled)


def read_vectors(table: Table, column: str) -> np.ndarray:
    """One row of floats for each cell such as [0.4, 0.6], all NaN where it is missing."""
    lists = table.data[column]
    if not pa.types.is_nested(lists.type):
        lists = _split_vectors(table, column)
    lengths = to_numpy(pc.list_value_length(lists), missing=0)
    filled = lengths > 0
    width = int(np.median(lengths[filled]) + 0.5) if filled.any() else 1
    if width > limits.MAX_CLASSES:
        raise InputError(
            f"The column {quoted(column)} has {width:,} numbers in a cell, "
            f"and the limit is {limits.MAX_CLASSES:,} classes."
        )
    if (odd := filled & (lengths != width)).any():
        raise InputError(
            f"{table.describe_cell(column, odd.argmax())}, where other rows have {width} numbers."
        )
    flat = pc.list_flatten(lists)
    flat = to_numpy(
        flat if pa.types.is_floating(flat.type) else flat.cast(pa.float64(), safe=False)
    )
    values = np.full((len(lists), width), np.nan, flat.dtype)
    values[filled] = flat.reshape(-1, width)
    return values


def _split_vectors(table: Table, column: str) -> pa.ChunkedArray:
    text = pc.utf8_trim_whitespace(as_text(table.data[column]))
    missing = matches(text, spelling.NO_NUMBER + r"|\[\s*\]") | to_mask(text.is_null())
    inner = pc.replace_substring_regex(text, rf"(?i)^{spelling.VECTOR}$", r"\1")
    inner = pc.utf8_trim_whitespace(pc.replace_substring(inner, ",", " "))
    number = f"(?:{spelling.PLAIN}|nan)"
    good = matches(text, spelling.VECTOR) & matches(inner, rf"{number}(?:\s+{number})*")
    if (bad := ~good & ~missing).any():
        raise InputError(
            f"{table.describe_cell(column, bad.argmax())}, where a list of numbers such as "
            "[0.4, 0.6] belongs. Correct it, or empty the cell to leave the row out."
        )
    nothing = pa.nulls(len(inner), inner.type)
    return pc.utf8_split_whitespace(pc.if_else(to_arrow(missing), nothing, inner))
