"""The classes or groups in a column, with the spellings of each brought together."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.errors import InputError
from thresholdlab.io import limits, names
from thresholdlab.io.arrays import as_text, distinct, to_numpy
from thresholdlab.io.errors import quoted
from thresholdlab.io.spelling import MISSING, PLAIN, key, tidy
from thresholdlab.io.table import Table


@dataclass(frozen=True, eq=False)
class Classes:
    """`codes` index `names`, which are sorted; a missing value has the code -1."""

    codes: np.ndarray
    names: tuple[str, ...]
    sizes: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.names)


def read_classes(table: Table, column: str, *, missing: str = MISSING) -> Classes:
    cells = table.data[column]
    if (pair := _two_integers(cells)) is not None:
        return pair
    codes, values = distinct(cells)
    # Spellings outnumber classes, but not by this much.
    if len(values) > 10 * limits.MAX_CLASSES:
        raise _too_many(column, len(values))
    spellings = [_spelling(value) for value in _texts(values)]
    sizes = np.bincount(codes, minlength=len(spellings))
    keys = [None if re.fullmatch(missing, each) else each for each in map(key, spellings)]
    if "none" in keys and _is_yes_and_no(set(keys) - {None, "none"}) and missing == MISSING:
        keys = [None if each == "none" else each for each in keys]  # Python's None, not a class
    usual = sorted(zip(-sizes, spellings, keys, strict=True), key=lambda each: each[:2])
    named = {each: spelling for _, spelling, each in reversed(usual) if each is not None}
    if len(named) > limits.MAX_CLASSES and table is not table.sample:
        raise _too_many(column, len(named))
    ordered = sorted(named, key=lambda each: _sort_key(each, named[each]))
    place = {each: index for index, each in enumerate(ordered)}
    lookup = np.array([place.get(each, -1) for each in keys], np.int16)  # type: ignore[arg-type]
    totals = np.bincount(lookup + 1, sizes, len(ordered) + 1)[1:].astype(int)
    return Classes(lookup[codes], tuple(named[each] for each in ordered), tuple(totals.tolist()))


def _two_integers(cells: pa.ChunkedArray) -> Classes | None:
    """Labels of 0 and 1, the usual case, need no hashing."""
    if not pa.types.is_integer(cells.type) or cells.null_count:
        return None
    if pc.min_max(cells).as_py() != {"min": 0, "max": 1}:
        return None
    codes = to_numpy(cells.cast(pa.int8(), safe=False))
    ones = int(np.count_nonzero(codes))
    return Classes(codes, ("0", "1"), (len(codes) - ones, ones))


def _texts(values: pa.ChunkedArray) -> list[object]:
    return list((values if pa.types.is_boolean(values.type) else as_text(values)).to_pylist())


def _spelling(value: object) -> str:
    text = "" if value is None else tidy(str(value))
    return key(text) if re.fullmatch(r"[-+−]?\d+[.,]0+|[+−]\d+", text) else text


def _sort_key(each: str, name: str) -> tuple[float, str]:
    """Numbers by value and words by code point, which is scikit-learn's order of classes."""
    return (float(each), "") if re.fullmatch(PLAIN, each) else (np.inf, name)


def _is_yes_and_no(keys: set[str | None]) -> bool:
    return len(keys) == 2 and len(keys & names.YES) == 1 == len(keys & names.NO)


def _too_many(column: str, found: int) -> InputError:
    return InputError(
        f"The column {quoted(column)} has {found:,} different values, and the limit is "
        f"{limits.MAX_CLASSES:,} classes or groups. Choose another column."
    )


def class_keys(classes: Sequence[str]) -> dict[str, int]:
    """The keys that mean each class: its own, and for a yes and a no, any other yes or no."""
    keys = {key(name): index for index, name in enumerate(classes)}
    if not _is_yes_and_no(set(keys)):
        return keys
    yes = next(index for each, index in keys.items() if each in names.YES)
    return dict.fromkeys(names.YES, yes) | dict.fromkeys(names.NO, 1 - yes)


def find_class(classes: Sequence[str], value: object) -> int | None:
    return class_keys(classes).get(key(str(value)))


def recode(found: Classes, classes: Sequence[str]) -> np.ndarray:
    """Each row's position among other classes: -1 where it is missing, -2 where it is not there."""
    keys = class_keys(classes)
    return np.array([*(keys.get(key(name), -2) for name in found.names), -1], np.int16)[found.codes]
