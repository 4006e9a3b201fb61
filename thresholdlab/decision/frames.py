"""Rows go back with columns added, as the kind of frame that they came in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from thresholdlab.io.formats.table import Table, unique_names


def appended(rows: pa.Table, added: Mapping[str, Any]) -> pa.Table:
    """With more columns at the end, under names that the rows do not have yet."""
    names = unique_names([*rows.column_names, *added])[rows.num_columns :]
    fields = (pa.field(name, cells.type) for name, cells in zip(names, added.values(), strict=True))
    schema = pa.schema([*rows.schema, *fields], rows.schema.metadata)
    return pa.table([*rows.columns, *added.values()], schema=schema)


def like(source: Any, decided: pa.Table, *, has_same_rows: bool, added: int = 1) -> Any:
    """Decided rows as a pandas or Polars frame if the source is one, and otherwise as they are.

    Where the rows are the source's own, only the `added` columns are new: its index and types stay.
    """
    if isinstance(source, Table):  # As from a command, which is spared the import.
        return decided
    from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe

    names = decided.column_names[-added:]
    if is_pandas_dataframe(source):
        if not has_same_rows:
            return decided.to_pandas()
        return source.assign(**{name: decided[name].to_pandas().array for name in names})
    if is_polars_dataframe(source):
        import polars as pl

        if not has_same_rows:
            return pl.DataFrame(decided)
        return source.with_columns(pl.Series(name, decided[name]) for name in names)
    return decided
