"""Rows go back as the kind of frame that they came in."""

from __future__ import annotations

from typing import Any

import narwhals as nw
import pyarrow as pa


def like(source: Any, decided: pa.Table, *, has_same_rows: bool) -> Any:
    """Decided rows as a pandas or Polars frame if the source is one, and otherwise as they are.

    Where the rows are the source's own, only the last column is new: its index and types stay.
    """
    frame = nw.from_native(source, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or frame.implementation.is_pyarrow():
        return decided
    if not has_same_rows:
        return nw.from_arrow(decided, backend=frame.implementation).to_native()
    name = decided.column_names[-1]
    decisions = nw.from_arrow(decided.select([name]), backend=frame.implementation)[name]
    return frame.with_columns(decisions).to_native()
