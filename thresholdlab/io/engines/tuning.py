"""The rows to tune on, within DuckDB. Only a column's distinct values are fetched."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import narwhals as nw
import pyarrow as pa

from thresholdlab.core.errors import Message, Option
from thresholdlab.core.text import quoted
from thresholdlab.io.columns.dates import end_of
from thresholdlab.io.columns.guess.dependence import guess_time
from thresholdlab.io.columns.guess.split import could_split, guess_split
from thresholdlab.io.columns.roles import NONE, Roles
from thresholdlab.io.columns.survey import Column
from thresholdlab.io.split import read_split
from thresholdlab.io.table import Table, read_table

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

FIRST_ROWS = 20_000


def tuning_rows(
    rows: DuckDBPyRelation, given: Roles, name: str
) -> tuple[DuckDBPyRelation, list[str]]:
    """The rows to tune on, and notes that say which they are."""
    head = read_table(pa.table(rows.limit(FIRST_ROWS)), name=name)
    roles = given.located(head)
    rows, notes = _in_part(rows, head, replace(roles, tune_until=None))
    if not roles.tune_until:
        return rows, notes
    if roles.time is None:
        roles = replace(roles, time=guess_time([Column(head, c) for c in head.columns], roles))
    note = f"Only the rows with {quoted(roles.time)} up to {roles.tune_until} are counted."
    return _up_to_date(rows, head, roles), [*notes, note]


def _in_part(
    rows: DuckDBPyRelation, head: Table, roles: Roles
) -> tuple[DuckDBPyRelation, list[str]]:
    free = [Column(head, each) for each in head.columns if each not in roles.columns()]
    if roles.split is None:
        guess_split(free, roles)  # which asks about a rare flag, as distinct values cannot
    likely = [column.name for column in free if could_split(column, roles)]
    likely = likely if roles.split is None else list(filter(None, [roles.split]))
    if not likely:
        read_split(head, roles)  # which refuses a part that is asked for without a split
        return rows, []
    spelt, frame = dict(zip(head.columns, rows.columns, strict=True)), nw.from_native(rows)
    distinct = frame.select([spelt[each] for each in likely]).unique().head(FIRST_ROWS)
    values = pa.table(distinct.to_native())
    table = replace(head, data=values.rename_columns(likely), positions=None)
    split = read_split(table, roles.without("time"))
    if split.tuning.rows is None:
        return rows, []
    column = spelt[str(split.roles.split)]
    own = values[column].take(split.tuning.rows).unique()
    is_own = nw.col(column).is_in(own.drop_null().to_pylist())
    note = Message(
        f"{quoted(split.roles.split)} splits the rows, and only {split.tuning.name} is counted (",
        Option("tune_on"),
        " picks another part, and ",
        Option("split", NONE),
        " pools all rows).",
    )
    part = frame.filter(is_own | nw.col(column).is_null() if own.null_count else is_own)
    return part.to_native(), [note]


def _up_to_date(rows: DuckDBPyRelation, head: Table, roles: Roles) -> DuckDBPyRelation:
    """Days are read as in any file. Times, which are too many to fetch, must be ISO or typed."""
    dated = Roles(split="", time=roles.time, tune_until=roles.tune_until, day_first=roles.day_first)
    if not roles.time:
        read_split(head, dated)  # which asks for the column
    position = head.columns.index(str(roles.time))
    column = f"#{position + 1}"
    values = pa.table(rows.project(f"{column} AS day").distinct().limit(FIRST_ROWS + 1))
    if len(values) > FIRST_ROWS:
        end = end_of(str(roles.tune_until), roles.day_first)
        return rows.filter(f"{column}::TIMESTAMPTZ <= '{end}Z'::TIMESTAMPTZ")
    days = read_table(values.rename_columns([roles.time]), name=head.name)
    own = values["day"].take(read_split(days, dated).tuning.rows)
    is_own = nw.col(rows.columns[position]).is_in(own.to_pylist())
    return nw.from_native(rows).filter(is_own).to_native()
