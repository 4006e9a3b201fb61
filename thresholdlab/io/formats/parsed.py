"""What every format's parser hands back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

# Marks on a column of text, which say what it stands for in a format that has types.
AS_JSON = {b"thresholdlab": b"json"}
AS_INTEGER = {b"thresholdlab": b"integer"}
AS_FLOAT = {b"thresholdlab": b"float"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Parsed:
    data: pa.Table
    """The working view: flat columns of numbers and text, to compute from."""
    first_row: int = 1
    positions: np.ndarray | None = None  # of each row from the first, where some were dropped
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    sheet: str | None = None  # the one that was read
    has_header: bool = True
    decimal: str | None = None  # "point" or "comma", where the file shows it or the user says
    read_cells: Callable[[np.ndarray], pa.Table] | None = None
    """Gives the rows at these indices in `data` as they came, if `data` does not hold them so."""
    read_nested: Callable[[np.ndarray], pa.Table] | None = None
    """The same for JSON, whose nesting is not just that of the columns of `data`."""
    read_text: Callable[[np.ndarray], pa.Table] | None = None
    """The same for a text file, with every cell as text."""
