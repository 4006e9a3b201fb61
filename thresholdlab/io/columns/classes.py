"""The classes or groups in a column, with the spellings of each brought together."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.curve.sorting import both
from thresholdlab.core.errors import InputError
from thresholdlab.core.labels import NO, YES
from thresholdlab.core.text import quoted
from thresholdlab.io import limits
from thresholdlab.io.arrays import as_text, factorize, to_mask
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
    codes, values, sizes = _tally(table, column)
    if len(values) > 10 * limits.MAX_CLASSES:  # spellings outnumber classes, but not by this much
        raise _too_many(column, len(values))
    spellings = [_spelling(value) for value in as_text(values).to_pylist()]
    keys = [key(spelling) for spelling in spellings]
    # The commonest spelling of each class comes last, and so names it.
    named = {each: name for _, name, each in sorted(zip(sizes, spellings, keys, strict=True))}
    ordered = sorted(_present(set(keys), missing), key=lambda each: _sort_key(each, named[each]))
    if len(ordered) > limits.MAX_CLASSES:
        raise _too_many(column, len(ordered))
    place = {each: index for index, each in enumerate(ordered)}
    lookup = np.array([place.get(each, -1) for each in keys], np.int16)
    totals = np.bincount(lookup + 1, sizes, len(ordered) + 1)[1:].astype(int)
    codes = lookup[0] + codes * (lookup[1] - lookup[0]) if codes.dtype == bool else lookup[codes]
    return Classes(codes, tuple(named[each] for each in ordered), tuple(totals.tolist()))


def _present(keys: set[str], missing: str) -> set[str]:
    """A minus is a class beside a plus, and None is one except beside a yes and a no."""
    present = {each for each in keys if not re.fullmatch(missing, each)}
    if "+" in keys:
        present |= keys & {"-"}
    is_pythons = missing == MISSING and _is_yes_and_no(present - {"none"})
    return present - {"none"} if is_pythons else present


def _tally(table: Table, column: str) -> tuple[np.ndarray, pa.ChunkedArray, np.ndarray]:
    """Each row's code, the values that the codes index, and how many rows have each."""
    cells = table.data[column]
    _, seen = factorize(table.sample.data[column])
    if len(seen) == 2 and seen.type == cells.type:  # comparing twice is quicker than hashing
        first, second = both(
            lambda: pc.equal(cells, seen[0]), lambda: pc.equal(cells, seen[1]), size=len(cells)
        )
        sizes = [pc.sum(mask).as_py() or 0 for mask in (first, second)]
        if sum(sizes) == len(cells):
            return to_mask(second), seen, np.array(sizes)
    codes, values = factorize(cells)
    return codes, values, np.bincount(codes, minlength=len(values))


def _spelling(value: object) -> str:
    text = "" if value is None else tidy(str(value))
    return key(text) if re.fullmatch(r"[-+−]?\d+[.,]0+|[+−]\d+", text) else text


def _sort_key(each: str, name: str) -> tuple[float, str]:
    """Numbers by value and words by code point, which is scikit-learn's order of classes."""
    return (float(each), "") if re.fullmatch(PLAIN, each) else (np.inf, name)


def _is_yes_and_no(keys: set[str]) -> bool:
    return len(keys) == 2 and len(keys & YES) == 1 == len(keys & NO)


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
    yes = next(index for each, index in keys.items() if each in YES)
    return dict.fromkeys(YES, yes) | dict.fromkeys(NO, 1 - yes)


def find_class(classes: Sequence[str], value: object) -> int | None:
    return class_keys(classes).get(key(str(value)))


def recode(found: Classes, classes: Sequence[str]) -> np.ndarray:
    """Each row's position among other classes: -1 where it is missing, -2 where it is not there."""
    keys = class_keys(classes)
    return np.array([*(keys.get(key(name), -2) for name in found.names), -1], np.int16)[found.codes]
