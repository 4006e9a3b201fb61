"""Many or huge files as a table of counts, on a DuckDB that runs inside this process."""

from __future__ import annotations

import glob
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from thresholdlab.core.errors import AmbiguousInputError, InputError, Message, Option
from thresholdlab.core.numbers import typed_number
from thresholdlab.core.text import quoted
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.engines.frames import InfiniteScoreError, count_frame
from thresholdlab.io.formats.table import Table, read_table
from thresholdlab.io.guess.copies import one_copy
from thresholdlab.io.guess.extras import guess_group, guess_times, time_question
from thresholdlab.io.guess.labels import no_label
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.guess.verify import direction_question, is_below_chance
from thresholdlab.io.layouts.dates import end_of
from thresholdlab.io.layouts.decoding import Decoding, decoding_notes, with_ends
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.io.rows import CountTable, is_count_table
from thresholdlab.io.split import could_split, guess_split, read_split

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_OTHER_ROWS = 1_000
_EMPTY = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "\\N", "?", "#DIV/0!"]


@dataclass(frozen=True)
class Counted:
    counts: CountTable
    roles: Roles
    """As they were guessed."""
    notes: list[str]


def find_files(patterns: Iterable[str]) -> list[Path]:
    """The files that names, patterns with * or **, and folders of Parquet stand for, each once."""
    found: dict[Path, None] = {}
    for pattern in patterns:
        path = Path(pattern).expanduser()
        if path.is_dir():
            matches = list(path.rglob("*.parquet"))
        else:
            names = [path] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
            matches = [Path(name) for name in names]
        if not (files := sorted(match.resolve() for match in matches if match.is_file())):
            raise InputError(f"No file on this machine matches {pattern!r}.")
        found |= dict.fromkeys(files)
    return list(found)


def count_files(files: list[Path], given: Roles, *, memory: str) -> Counted:
    """Count the rows, or those to tune on where they are split. DuckDB keeps within `memory`."""
    try:
        import duckdb
    except ImportError:
        raise InputError("Summarizing needs DuckDB. Install it with: pip install duckdb") from None
    with tempfile.TemporaryDirectory() as scratch:
        config: dict[str, Any] = {
            "memory_limit": memory,
            "temp_directory": scratch,
            "autoinstall_known_extensions": False,
        }
        try:
            with duckdb.connect(config=config) as engine:
                engine.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
                return _count(_flat(_relation(engine, files)), given, files[0].name)
        except duckdb.OutOfMemoryException:
            advice = "Allow more with ", Option("memory"), "."
            raise InputError(f"{memory} of memory is not enough. ", *advice) from None
        except duckdb.Error as error:
            cause = " ".join(str(error).split("\n\n")[0].split())[:400]
            raise InputError(f"DuckDB cannot read the files. {cause}") from None


def _relation(engine: DuckDBPyConnection, files: list[Path]) -> DuckDBPyRelation:
    """Files are matched by column name, so that their order and types may differ."""
    names: Any = [glob.escape(str(file)) for file in files]
    with files[0].open("rb") as first:
        is_parquet = first.read(4) == b"PAR1"
    if is_parquet:
        return engine.read_parquet(names, union_by_name=True)
    if {".json", ".jsonl", ".ndjson"} & set(files[0].suffixes):
        return engine.read_json(names, union_by_name=True, sample_size=-1)
    # A column that begins with whole numbers would otherwise have its later fractions rounded.
    kinds = ["DOUBLE", "VARCHAR"]
    # Left to guess, DuckDB takes ' for a quote and # for a comment, and so drops rows.
    dialect: dict[str, Any] = {"quotechar": '"', "escapechar": '"', "comment": ""}
    return engine.read_csv(
        names, union_by_name=True, na_values=_EMPTY, auto_type_candidates=kinds, **dialect
    )


def _count(rows: DuckDBPyRelation, given: Roles, name: str) -> Counted:
    rows, notes = tuning_rows(rows, given, name)
    given = given.undivided()
    sample = _sample(rows, given, name)
    if group := guess_group(sample.guesser().columns.values(), sample.roles):
        notes.append(
            f"{quoted(group)} repeats, but counts keep no subjects: intervals and guarantees from "
            "them take every row as independent."
        )
    if is_count_table(sample.table):
        raise InputError(f"{name} is a table of counts already. Open it as it is.")
    one_copy(sample.table, given, asks=True)
    guess = sample.guesser()
    found = guess.two_classes()
    roles = found.roles
    if found.decoding != Decoding(column=found.decoding.column) or roles.predicted:
        plain = (", or if this one is, add ", Option("predicted", NONE)) * bool(roles.predicted)
        raise InputError(
            f"{quoted(roles.score)} is not plainly the positive class's score. Name a column that "
            "is with ",
            Option("score"),
            *plain,
            ".",
        )
    _verify_columns(DataSet(sample.table, replace(given, positive=roles.positive)))
    # Which class is the rarer one is left to the full count, as the sample cannot tell.
    scored_class = guess.candidates.class_of(guess.columns[roles.score or ""])
    is_settled = given.positive or scored_class is not None
    spelt = dict(zip(sample.table.columns, rows.columns, strict=True))
    if roles.label_above is not None:
        rows = _with_label_cut(rows, spelt[roles.label or ""], roles.label_above, roles.ignore)
    count = partial(
        count_frame,
        label=spelt[roles.label or ""],
        score=spelt[roles.score or ""],
        positive=roles.positive if is_settled else None,
        weight=spelt.get(roles.weight or ""),
        count=spelt.get(roles.count or ""),
        rest=roles.rest,
        ignore=roles.ignore if roles.label_above is None else (),
        leave_out=True,
    )
    try:
        counts = count(rows)
    except InfiniteScoreError:  # Finding the ends takes a pass that other files are spared.
        rows, ends = _with_finite_ends(rows, spelt[roles.score or ""])
        counts = count(rows)
        notes += decoding_notes(ends, counts.positive)
    if not given.is_oriented and is_below_chance(curve := counts.curve()):
        can_swap = not roles.rest and scored_class is None
        raise direction_question(curve, found.decoding.column, can_swap=can_swap)
    return Counted(counts, roles, notes)


def _with_finite_ends(rows: DuckDBPyRelation, column: str) -> tuple[DuckDBPyRelation, Decoding]:
    frame, score = nw.from_native(rows), nw.col(column)
    finite = nw.when(score.is_finite()).then(score)
    known = nw.when(~score.is_nan()).then(score)
    extremes = frame.select(a=known.min(), b=finite.min(), c=finite.max(), d=known.max())
    ends = with_ends(Decoding(column=column), np.array(extremes.to_native().fetchall()[0], float))
    kind = frame.collect_schema()[column]
    for infinity, end in (-np.inf, ends.lowest), (np.inf, ends.highest):
        if end is not None:
            bounded = nw.when(score == infinity).then(end).otherwise(score)
            frame = frame.with_columns(bounded.cast(kind).alias(column))
    return frame.to_native(), ends


def _verify_columns(sample: DataSet) -> None:
    """Raise the sample's questions. Its faults are left to the full count, which sees them all."""
    try:
        _ = sample.scores
    except InputError as error:
        if isinstance(error, AmbiguousInputError):
            raise


def _with_label_cut(
    rows: DuckDBPyRelation, column: str, cut: float, ignore: Iterable[str]
) -> DuckDBPyRelation:
    frame = nw.from_native(rows)
    kind = nw.Float32 if frame.collect_schema()[column] == nw.Float32 else nw.Float64
    label = nw.col(column).cast(kind)
    codes = [code for code in map(typed_number, ignore) if code is not None]
    is_known = ~(label.is_nan() | label.is_in(codes)) if codes else ~label.is_nan()
    classes = nw.when(is_known).then((label > nw.lit(cut).cast(kind)).cast(nw.Int8))
    return frame.with_columns(classes.alias(column)).to_native()


def _sample(rows: DuckDBPyRelation, given: Roles, name: str) -> DataSet:
    """The first rows, and their column of labels. Sorted files get rows of other classes too."""
    first = pa.table(rows.limit(FIRST_ROWS))
    head = DataSet(read_table(first, name=name), given).guesser()
    if not (label := head.roles.label):
        raise no_label(head.table, can_join=False)
    head.classes  # noqa: B018  A column of too many values is refused before all rows are read.
    column = rows.columns[head.table.columns.index(label)]
    seen = nw.col(column).is_in(first[column].drop_null().unique().to_pylist())
    others = nw.from_native(rows).filter(~seen).head(_OTHER_ROWS).to_native()
    table = read_table(pa.concat_tables([first, pa.table(others)]), name=name)
    return DataSet(table, replace(given, label=label))


def _flat(rows: DuckDBPyRelation) -> DuckDBPyRelation:
    """Nested fields as columns named like `model.score`, as the reader names them."""
    schema = nw.from_native(rows).collect_schema()
    columns = []
    for name, kind in schema.items():
        if isinstance(kind, nw.Struct):
            fields = (field.name for field in kind.fields)
            columns += [nw.col(name).struct.field(f).alias(f"{name}.{f}") for f in fields]
        else:
            columns.append(nw.col(name))
    is_flat = nw.Struct not in schema.dtypes()
    return rows if is_flat else _flat(nw.from_native(rows).select(columns).to_native())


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
        times = guess_times([Column(head, c) for c in head.columns], roles)
        if len(times) > 1:
            raise time_question(times)
        roles = replace(roles, time=next(iter(times), None))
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
