"""A recorded decision put to work on new rows."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.joint.curves import Curves
from thresholdlab.core.text import quoted
from thresholdlab.decision.frames import like
from thresholdlab.decision.record import Record
from thresholdlab.decision.storage import RecordSource, read_record
from thresholdlab.io.dataset import DataSet, as_scores, read_held_out
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.resolve import stacked
from thresholdlab.io.join import read_joined
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.scores import Scores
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
    source = source.source if isinstance(source, LabelScores) else source
    is_read = isinstance(source, Scores)
    read = source.table if is_read else read_as_recorded(record, source, every_row=True)
    columns = record.rule.columns
    table = read if columns.score in read.columns else stacked(read, columns)
    if not any_scale:
        record.rule.require_scale(table)
    notes += table.notes
    decided, added = record.rule.apply(table, notes), record.rule.added_columns
    return like(source, decided, has_same_rows=table is read, added=added)


def scores_as_recorded(record: Record, source: Any, held_out: Any = None) -> Scores:
    """Labels and scores to hold a record against, recalibrated as its own were.

    A file or frame is read and divided as the record's data was. The rows to judge it by are the
    result's `held_out`, if it has any.
    """
    rule = record.rule
    if not isinstance(source, Scores | Curve):
        table = stacked(read_as_recorded(record, source), rule.columns)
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
        roles = recorded_roles(record.roles, table)
        roles = replace(roles, predicted=decoding.predicted or roles.predicted)
        second = read_held_out(held_out, table)
        return DataSet(table, roles, rule.recalibration, decoding, second).scores
    scores = as_scores(source)
    if scores.roles.lower_is_positive != rule.columns.lower_is_positive:
        raise InputError("These scores were read in the other direction than the record's.")
    if scores.roles.abstain != rule.columns.abstain:
        kind = "abstains" if rule.columns.abstain else "does not abstain"
        raise InputError(f"The record {kind}, and these scores were read the other way.")
    is_ready = scores.recalibration == rule.recalibration
    return scores if is_ready else scores.recalibrated(rule.recalibration)


def read_as_recorded(record: Record, source: Any, labels: Any = None, **options: Any) -> Table:
    """Read new data with the options that the record's data needed, unless others are given.

    Its sheet is reused only for a file of the same name, and its file of labels never.
    """
    if isinstance(source, Curves | LabelScores):
        raise InputError("The record takes a table of rows or one curve, and these are several.")
    is_namesake = isinstance(source, str | Path) and Path(source).name == record.data.name
    is_kept = {"sheet": is_namesake, "id": labels is not None, "labels": False}
    kept = {name: value for name, value in record.rule.reading.items() if is_kept.get(name, True)}
    given = {name: value for name, value in options.items() if value is not None}
    return read_joined(source, labels, **kept | given)
