"""Which rows are about the same subject."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.io.formats.arrays import (
    NO_NUMBER,
    as_text,
    factorize,
    is_number,
    matches,
    to_arrow,
    to_mask,
    to_numpy,
)


def subject_codes(cells: pa.ChunkedArray, ties: Sequence[np.ndarray] = ()) -> np.ndarray | None:
    """A code from 0 for each row's subject, or None if no subject has two rows.

    A blank cell is a subject of its own. Codes follow the sorted names, and then `ties` among the
    blanks, so that the order of the rows changes nothing that is drawn at random.

    >>> subject_codes(pa.chunked_array([["b", None, "a", "b", ""]])).tolist()
    [1, 2, 0, 1, 3]
    """
    codes, values = factorize(_comparable(cells))
    is_blank = _are_blank(values)
    named = len(values) - int(is_blank.sum())
    blanks = np.flatnonzero(is_blank[codes])
    if named + len(blanks) == len(codes):
        return None
    order = to_numpy(pa.chunked_array([pc.sort_indices(values)]))
    ranks = np.zeros(len(values), np.intp)
    ranks[order[~is_blank[order]]] = np.arange(named)
    subjects = ranks[codes]
    if ties:
        blanks = blanks[np.lexsort([each[blanks] for each in ties])]
    subjects[blanks] = named + np.arange(len(blanks))
    return subjects


def repeats(cells: pa.ChunkedArray) -> bool:
    """Whether any subject has two rows."""
    if pa.types.is_integer(cells.type) and not cells.null_count:
        return not np.diff(np.sort(to_numpy(cells))).all()
    values, sizes = pc.value_counts(_comparable(cells)).flatten()
    recurring = values.filter(to_arrow(np.from_dlpack(sizes) > 1))
    return not _are_blank(pa.chunked_array([recurring])).all()


def count_shared(ours: pa.ChunkedArray, theirs: pa.ChunkedArray) -> int:
    """How many subjects are in both columns."""
    ours, theirs = (pa.chunked_array([_comparable(cells).unique()]) for cells in (ours, theirs))
    if ours.type != theirs.type:
        ours, theirs = (as_text(cells).cast(pa.large_string()) for cells in (ours, theirs))
    is_shared = to_mask(pc.is_in(ours, value_set=theirs.combine_chunks()))
    return int(np.count_nonzero(is_shared & ~_are_blank(ours)))


def _comparable(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells if is_number(cells.type) else pc.utf8_trim_whitespace(as_text(cells))


def _are_blank(values: pa.ChunkedArray) -> np.ndarray:
    is_null = to_mask(pc.is_null(values, nan_is_null=True))
    return is_null if is_number(values.type) else is_null | matches(values, NO_NUMBER)
