"""The classes or groups in a column, with the spellings of each brought together."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.class_names import class_keys, find_class, is_yes_and_no, key, tidy
from thresholdlab.core.curve.sorting import both
from thresholdlab.core.errors import InputError
from thresholdlab.core.labels import positive_index
from thresholdlab.core.text import quoted
from thresholdlab.io import limits
from thresholdlab.io.arrays import as_text, factorize, to_mask
from thresholdlab.io.spelling import MISSING, PLAIN
from thresholdlab.io.table import Table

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
        return positive_index(self.names, self.sizes, given, find=find_class)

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
    present = _without_missing(set(keys), missing)
    ordered = sorted(present, key=lambda class_key: _sort_order(class_key, name_of[class_key]))
    if len(ordered) > limits.MAX_CLASSES:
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
    if len(values) > 10 * limits.MAX_CLASSES:  # spellings outnumber classes, but not by this much
        raise _too_many(column, len(values))
    return Classes(codes, _spellings(values), tuple(np.bincount(codes, minlength=len(values))))


def _spellings(values: pa.ChunkedArray) -> tuple[str, ...]:
    """The values as tidy text, with 1.0 and +1 written as 1."""
    texts = (tidy(value or "") for value in as_text(values).to_pylist())
    return tuple(key(t) if re.fullmatch(r"[-+−]?\d+[.,]0+|[+−]\d+", t) else t for t in texts)


def _without_missing(keys: set[str], missing: str) -> set[str]:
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
        f"{limits.MAX_CLASSES:,} classes or groups. Choose another column."
    )
