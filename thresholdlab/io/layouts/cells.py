"""The numbers and the classes in a column, however they were typed."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.arrays import Ints
from thresholdlab.core.classes import (
    class_keys,
    is_yes_and_no,
    key,
    positive_index,
    tidy,
)
from thresholdlab.core.curve.sorting import both
from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.text import counted, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import (
    COMMA_DECIMAL,
    CURRENCY,
    EITHER_MARK,
    LIMIT,
    MISSING,
    NO_NUMBER,
    PLAIN,
    POINT_DECIMAL,
    THOUSANDS,
    TYPE_NAMES,
    VECTOR,
    as_text,
    factorize,
    is_missing,
    is_number,
    is_text,
    is_vector,
    matches,
    to_arrow,
    to_mask,
    to_numpy,
)
from thresholdlab.io.formats.parsed import (
    MAX_CLASSES,
    MAX_JSON_CELLS,
    check_shape,
    could_be_thousands,
)
from thresholdlab.io.formats.table import Table

# What surrounds a number without changing it, and what stands for its sign.
TRIMMINGS = (
    (r"^[\s\p{Z}\p{Cf}\x00']+|[\s\p{Z}\p{Cf}\x00]+$", ""),
    (rf"^([-+−(]?)\s*(?:{CURRENCY})[\s\p{{Z}}]*", r"\1"),
    (rf"[\s\p{{Z}}]*(?:{CURRENCY})(\)?)$", r"\1"),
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
            f"{table.describe_cell(column, matches(text, THOUSANDS).argmax())}, where "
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
    beyond = matches(text, rf"\s*{LIMIT}.*[0-9].*") & censored
    if not beyond.any():
        return _typed_numbers(table, column, text, notes, strict=strict)
    bare = pc.replace_substring_regex(text, rf"^\s*{LIMIT}(.*[0-9])", r"\1")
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
    if not matches(text.drop_null(), r"[-+0-9.,e]*%?|" + NO_NUMBER).all():
        text = pc.utf8_normalize(text, "NFKC")
        for pattern, replacement in TRIMMINGS:
            text = pc.replace_substring_regex(text, pattern, replacement)
    missing = matches(text, NO_NUMBER) | to_mask(text.is_null())
    percent = to_mask(pc.ends_with(text, "%")) & ~missing
    if percent.any():
        text = pc.utf8_rtrim(text, "% \xa0\u202f")
    text = _with_points(table, column, text, notes, strict=strict)
    good = matches(text, PLAIN) & ~missing & ~(percent & matches(text, ".*[en].*"))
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
    either = matches(text, EITHER_MARK)
    comma = matches(text, COMMA_DECIMAL) & ~either
    point = matches(text, POINT_DECIMAL) & ~either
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
    filled = [c.strip() for c in as_text(cells)[:100].to_pylist() if c and not is_missing(c)]
    return 2 * sum(map(is_vector, filled)) > len(filled)


def read_vectors(table: Table, column: str) -> np.ndarray:
    """One row of floats for each cell such as [0.4, 0.6], all NaN where it is missing."""
    lists = table.data[column]
    if not pa.types.is_nested(lists.type):
        lists = _split_vectors(table, column)
    lengths = to_numpy(pc.list_value_length(lists), missing=0)
    filled = lengths > 0
    width = int(np.median(lengths[filled]) + 0.5) if filled.any() else 1
    if width > MAX_CLASSES:
        raise InputError(
            f"The column {quoted(column)} has {width:,} numbers in a cell, "
            f"and the limit is {MAX_CLASSES:,} classes."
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
    text = pc.replace_substring_regex(text, TYPE_NAMES, r"\1")
    missing = matches(text, NO_NUMBER + r"|\[\s*\]") | to_mask(text.is_null())
    inner = pc.replace_substring_regex(text, rf"(?i)^{VECTOR}$", r"\1")
    inner = pc.utf8_trim_whitespace(pc.replace_substring(inner, ",", " "))
    number = f"(?:{PLAIN}|nan)"
    good = matches(text, VECTOR) & matches(inner, rf"{number}(?:\s+{number})*")
    if (bad := ~good & ~missing).any():
        raise InputError(
            f"{table.describe_cell(column, bad.argmax())}, where a list of numbers such as "
            "[0.4, 0.6] belongs. Correct it, or empty the cell to leave the row out."
        )
    nothing = pa.nulls(len(inner), inner.type)
    return pc.utf8_split_whitespace(pc.if_else(to_arrow(missing), nothing, inner))


ABSENT, UNKNOWN = -1, -2


@dataclass(frozen=True, eq=False)
class Classes:
    """`codes` index `names`, which are sorted. A row without a value has the code `ABSENT`."""

    codes: np.ndarray
    names: tuple[str, ...]
    sizes: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.names)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum of the rows' values for each class."""
        return np.bincount(self.codes + 1, values, len(self) + 1)[1:]

    def with_counts(self, cases: np.ndarray) -> Classes:
        """The same classes, where each row stands for so many cases."""
        return replace(self, sizes=tuple(map(int, self.totals(cases))))

    def positive(self, given: object = None) -> int:
        return positive_index(self.names, self.sizes, given)

    def negative_name(self, positive: int) -> str:
        return self.names[1 - positive] if len(self) == 2 else f"not {self.names[positive]}"

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def codes_among(self, classes: Sequence[str]) -> np.ndarray:
        """Each row's position among other classes, or `ABSENT`, or `UNKNOWN` if not among them."""
        keys = class_keys(classes)
        positions = [keys.get(key(name), UNKNOWN) for name in self.names]
        return np.array([*positions, ABSENT], np.int16)[self.codes]


def read_classes(table: Table, column: str, *, missing: str = MISSING) -> Classes:
    """Cells with the same `key` are one class, named by its most common spelling."""
    cells = _count_cells(table, column)
    keys = [key(spelling) for spelling in cells.names]
    rarest_first = sorted(zip(cells.sizes, cells.names, keys, strict=True))
    name_of = {class_key: spelling for _, spelling, class_key in rarest_first}
    present = without_missing(set(keys), missing)
    ordered = sorted(present, key=lambda class_key: _sort_order(class_key, name_of[class_key]))
    if len(ordered) > MAX_CLASSES:
        raise _too_many(column, len(ordered))
    code_of = {class_key: code for code, class_key in enumerate(ordered)}
    new_codes = np.array([code_of.get(class_key, ABSENT) for class_key in keys], np.int16)
    sizes = np.bincount(new_codes + 1, cells.sizes, len(ordered) + 1)[1:]
    if cells.codes.dtype == bool:  # arithmetic is quicker than looking up each row
        first, second = new_codes
        codes = first + cells.codes * (second - first)
    else:
        codes = new_codes[cells.codes]
    return Classes(codes, tuple(map(name_of.__getitem__, ordered)), tuple(map(int, sizes)))


def written_cells(table: Table, column: str) -> tuple[Ints, list[str]]:
    """Each row's code, and the different cells that the codes index, as text as it was written."""
    cells = table.data[column]
    if table.read_text and not is_text(cells.type):
        cells = table.for_writing().original(flat=True)[column]
    return cells_as_text(cells)


def cells_as_text(cells: pa.ChunkedArray) -> tuple[Ints, list[str]]:
    codes, values = factorize(cells)
    return codes, [text or "" for text in as_text(values).to_pylist()]


def _count_cells(table: Table, column: str) -> Classes:
    """Every different cell as a class of its own."""
    cells = table.data[column]
    _, seen = factorize(table.sample.data[column])
    if len(seen) == 2 and seen.type == cells.type:  # comparing twice is quicker than hashing
        is_first, is_second = both(
            lambda: pc.equal(cells, seen[0]), lambda: pc.equal(cells, seen[1]), size=len(cells)
        )
        sizes = tuple(pc.sum(mask).as_py() or 0 for mask in (is_first, is_second))
        if sum(sizes) == len(cells):
            return Classes(to_mask(is_second), _spellings(seen), sizes)
    codes, values = factorize(cells)
    if len(values) > 10 * MAX_CLASSES:  # spellings outnumber classes, but not by this much
        raise _too_many(column, len(values))
    return Classes(codes, _spellings(values), tuple(np.bincount(codes, minlength=len(values))))


def _spellings(values: pa.ChunkedArray) -> tuple[str, ...]:
    """The values as tidy text, with 1.0 and +1 written as 1."""
    texts = (tidy(value or "") for value in as_text(values).to_pylist())
    return tuple(key(t) if re.fullmatch(r"[-+−]?\d+[.,]0+|[+−]\d+", t) else t for t in texts)


def without_missing(keys: set[str], missing: str = MISSING) -> set[str]:
    present = {each for each in keys if not re.fullmatch(missing, each)}
    if "+" in keys:  # beside a plus, a minus is a class and not an empty cell
        present |= keys & {"-"}
    if missing == MISSING and is_yes_and_no(present - {"none"}):
        present.discard("none")  # beside True and False, it is Python's empty cell
    return present


def _sort_order(class_key: str, name: str) -> tuple[float, str]:
    """Numbers by value and words by code point, which is scikit-learn's order of classes."""
    return (float(class_key), "") if re.fullmatch(PLAIN, class_key) else (np.inf, name)


def _too_many(column: str, found: int) -> InputError:
    return InputError(
        f"The column {quoted(column)} has {found:,} different values, and the limit is "
        f"{MAX_CLASSES:,} classes or groups. Choose another column."
    )


_MAX_LITERAL = 100_000


@dataclass(frozen=True, eq=False)
class NamedScores:
    """`values` has a column for each of the sorted `classes`, and NaN where a row omits one."""

    classes: tuple[str, ...]
    values: np.ndarray


def entry_fields(table: Table, column: str) -> tuple[str, ...]:
    """The fields for the name and the score, if cells are like [{"label": "a", "prob": 0.9}]."""
    first = next(filter(None, _lists(table.sample, column, 20)), [None])[0]
    if not isinstance(first, dict) or len(first) != 2:
        return ()
    name, score = sorted(first, key=lambda f: (names.suggests_score(str(f)), _is_float(first[f])))
    return (name, score) if _is_number(first[score]) else ()


def lists_names(table: Table, column: str, width: int) -> bool:
    """Whether each cell lists the same classes, as ["spam", "ham"] does, in whatever order."""
    cells = list(filter(None, _lists(table.sample, column, 20)))
    is_plain = all(isinstance(item, str | int) for cell in cells for item in cell)
    sets = {frozenset(cell) for cell in cells} if is_plain else set()
    return len(sets) == 1 and len(sets.pop()) == width > 1


def read_entries(table: Table, column: str, name: str, score: str) -> NamedScores:
    rows = []
    for index, cell in enumerate(_lists(table, column)):
        if cell is None or not all(_is_entry(entry, name, score) for entry in cell):
            raise InputError(
                f"{table.describe_cell(column, index)}, where a list of entries with "
                f"{quoted(name)} and {quoted(score)} belongs."
            )
        rows.append({str(entry[name]): entry[score] for entry in cell})
    return _by_name(rows, column)


def read_beside_names(table: Table, column: str, names_column: str) -> NamedScores:
    vectors, rows = read_vectors(table, column), []
    for index, cell in enumerate(_lists(table, names_column)):
        if cell is None or len(set(map(str, cell))) not in (0, vectors.shape[1]):
            raise InputError(
                f"{table.describe_cell(names_column, index)}, where the names of "
                f"{vectors.shape[1]} classes belong."
            )
        rows.append(dict(zip(map(str, cell), vectors[index].tolist(), strict=False)))
    return _by_name(rows, column)


def _by_name(rows: list[dict[str, Any]], column: str) -> NamedScores:
    classes = tuple(sorted(set().union(*rows)))
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The column {quoted(column)} scores {len(classes):,} classes, "
            f"and the limit is {MAX_CLASSES:,}."
        )
    check_shape(len(rows), len(classes), MAX_JSON_CELLS)
    return NamedScores(classes, np.array([list(map(row.get, classes)) for row in rows], float))


def _lists(table: Table, column: str, limit: int | None = None) -> list[list[Any] | None]:
    return [_as_list(cell) for cell in table.data[column][:limit].to_pylist()]


def _as_list(cell: Any) -> list[Any] | None:
    """A list as it is, or from JSON or Python's spelling. Empty if missing, and otherwise None."""
    if cell is None or (isinstance(cell, str) and is_missing(cell.strip())):
        return []
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            try:
                cell = msgspec.json.decode(cell)
            except msgspec.DecodeError:
                # NumPy prints no commas, and Python would join the names.
                cell = ast.literal_eval(re.sub(r"'\s+'", "', '", cell[:_MAX_LITERAL].strip()))
    if isinstance(cell, dict):
        cell = list(cell.items()) if all(map(_is_number, cell.values())) else [cell]
    if not isinstance(cell, list):
        return None
    return [_as_entry(item) if isinstance(item, tuple | list) else item for item in cell]


def _as_entry(pair: tuple[Any, ...] | list[Any]) -> Any:
    """A map's item, under Arrow's names for its parts."""
    return {"key": pair[0], "value": pair[1]} if len(pair) == 2 else pair


def _is_entry(entry: Any, name: str, score: str) -> bool:
    if not (isinstance(entry, dict) and name in entry and score in entry):
        return False
    return entry[score] is None or _is_number(entry[score])


def _is_float(value: Any) -> bool:
    return isinstance(value, float)


def _is_number(value: Any) -> bool:
    return _is_float(value) or (type(value) is int and abs(value) < 2**63)
