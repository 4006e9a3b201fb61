"""A recorded decision put to work on new rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.classes import require_positive
from thresholdlab.core.curve.curve import Curve, sweep
from thresholdlab.core.curve.labels import dimensions, sweep_labels
from thresholdlab.core.curve.parts import Curves
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.numbers import number
from thresholdlab.core.text import listed, quoted
from thresholdlab.decision.record import Record, RecordSource, read_record
from thresholdlab.io.dataset import DataSet, as_cases, read_held_out
from thresholdlab.io.formats.arrays import from_texts
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.resolve import stacked
from thresholdlab.io.join import read_joined
from thresholdlab.io.scores import Cases, Scores
from thresholdlab.io.split import recorded_roles


def apply(
    record: RecordSource, source: Any, *, any_scale: bool = False, notes: list[str] | None = None
) -> Any:
    """Give every row its decision. No labels are needed.

    Parameters
    ----------
    record : Record or path
        The decision.
    source : Scores, data frame or path
        Rows with the columns that the record's scores came from.
    any_scale : bool, default False
        Decide even if the scores seem to be on another scale than the recorded one.
    notes : list, optional
        What the reader skipped or decoded is added to it.

    Returns
    -------
    data frame or pyarrow.Table
        The rows with a last column, `decision`: pass, review or flag, or null with no score.
        For many labels there is one such column each, as in `toxic_decision`.
        A pandas or Polars frame comes back as one, with its index and types.

    Raises
    ------
    InputError
        If the scores cannot be on the recorded scale, or are laid out otherwise.

    Examples
    --------
    >>> from thresholdlab import decide
    >>> record = decide({"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]})
    >>> apply(record, {"score": [0.2, 0.9]})["decision"].to_pylist()
    ['pass', 'flag']
    """
    record, notes = read_record(record), [] if notes is None else notes
    rule, is_read = record.rule, isinstance(source, Cases)
    read = (
        getattr(source, "source", source.table)
        if is_read
        else read_as_recorded(record, source, every_row=True)
    )
    table = read if rule.columns.score in read.columns else stacked(read, rule.columns)
    if not any_scale:
        rule.require_scale(table)
    notes += table.notes
    rows = rule.apply(table, notes)
    notes += _cautions(record, rows)
    return like(source, rows, has_same_rows=table is read, added=rule.added_columns)


def _cautions(record: Record, rows: pa.Table) -> Iterator[str]:
    rule, names = record.rule, rows.column_names[-record.rule.added_columns :]
    added = dict(zip(rule.division.outputs, rows.columns[-len(names) :], strict=True))
    if only := rule.columns.only_among(rows.column_names):
        yield f"The record is for the rows with {listed(only)}, but every row is decided."
    if renamed := {old: new for old, new in zip(added, names, strict=True) if old != new}:
        yield (
            f"The rows already have {listed(renamed)}, which stays as it was. These decisions are "
            f"in {listed(renamed.values())}."
        )
    then = float(record.matrix["flagged"])
    word = rule.decoding.unanswered if rule.decoding and rule.columns.abstain else "flag"
    size = sum(len(cells) - cells.null_count for cells in added.values())
    [cell] = from_texts([word])  # Arrow would import pandas to convert a string.
    now = sum(pc.sum(pc.equal(cells, cell)).as_py() or 0 for cells in added.values()) / (size or 1)
    now = 1 - now if rule.columns.abstain else now
    # The arcsine makes a share's noise the same at every level.
    shift = abs(math.asin(math.sqrt(now)) - math.asin(math.sqrt(then)))
    is_clear = size and shift > 2 * math.sqrt(1 / size + 1 / max(1, record.data.cases))
    if is_clear and not then / 2 <= now <= then * 2:
        yield (
            f"This {rule.words.flags} {number(now, 'percent')}, against {number(then, 'percent')} "
            "as recorded. If the scores are another model's, its threshold must be chosen again."
        )


def swept_as_recorded(record: Record, y_true: Any, y_score: Any) -> Curve | Curves:
    """Arrays of labels and scores, with the record's positive class or labels and its direction."""
    rule = record.rule
    if rule.division.layout:
        names = None if hasattr(y_true, "columns") else rule.division.names
        lower = rule.columns.lower_is_positive
        return sweep_labels(y_true, y_score, names=names, lower_is_positive=lower)
    if rule.division.column or rule.saving:
        raise InputError("This record reads more than the score. Give a data frame of the rows.")
    return sweep(
        y_true, y_score, pos_label=rule.positive, lower_is_positive=rule.columns.lower_is_positive
    )


def cases_as_recorded(record: Record, source: Any, held_out: Any = None) -> Cases:
    """Labels and scores to hold a record against, recalibrated as its own were.

    A file or frame is read and divided as the record's data was. The rows to judge it by are the
    result's `held_out`, if it has any.
    """
    rule = record.rule
    if not isinstance(source, Cases | Curve | Curves):
        return _data_as_recorded(record, read_as_recorded(record, source), held_out).cases
    cases = as_cases(source)
    if cases.roles.lower_is_positive != rule.columns.lower_is_positive:
        raise InputError("These scores were read in the other direction than the record's.")
    if cases.roles.abstain != rule.columns.abstain:
        kind = "abstains" if rule.columns.abstain else "does not abstain"
        raise InputError(f"The record {kind}, and these scores were read the other way.")
    if not (cases.roles.multilabel or rule.division.layout):
        require_positive((rule.positive, rule.negative), cases.curves.first.positive)
    if isinstance(cases, Scores) and cases.recalibration != rule.recalibration:
        return cases.recalibrated(rule.recalibration)
    return cases


def _data_as_recorded(record: Record, table: Table, held_out: Any) -> DataSet:
    rule, table = record.rule, stacked(table, record.rule.columns)
    roles, second = recorded_roles(record.roles, table), read_held_out(held_out, table)
    if layout := rule.division.layout:
        # The record has settled what a fresh reading would ask about the labels' direction.
        roles = replace(roles, score=None, positive=roles.positive or "1")
        return DataSet(table, roles, held_out=second, layout=layout if layout.truth else None)
    if not table.joined and f"predicted {rule.columns.label}" in rule.sources:
        raise InputError(
            f"The record's labels came from a second file, and {quoted(rule.columns.label)} "
            "beside the scores was the model's own. Give the true labels with ",
            Option("labels"),
            ", or name their column with ",
            Option("label"),
            ".",
        )
    decoding = rule.decoding_for(table)
    roles = replace(roles, predicted=decoding.predicted or roles.predicted)
    return DataSet(table, roles, rule.recalibration, decoding, second)


def read_as_recorded(record: Record, source: Any, labels: Any = None, **options: Any) -> Table:
    """Read new data with the options that the record's data needed, unless others are given.

    Its sheet is reused only for a file of the same name, and its other files never.
    """
    if isinstance(source, Curve | Curves):
        raise InputError("This takes a table of rows, and a curve holds only their scores.")
    if dimensions(source) == 1:
        source = {record.rule.columns.score: source}
    source = record.rule.division.by_column(source)
    is_namesake = isinstance(source, str | Path) and Path(source).name == record.data.name
    is_kept = {"sheet": is_namesake, "id": labels is not None or "model_file" in options}
    is_kept |= {"labels": False, "model_file": False}
    kept = {name: value for name, value in record.rule.reading.items() if is_kept.get(name, True)}
    given = {name: value for name, value in options.items() if value is not None}
    return read_joined(source, labels, **kept | given)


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
