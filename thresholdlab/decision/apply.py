"""A recorded decision put to work on new rows."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pyarrow as pa

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.decision.record import Record
from thresholdlab.decision.storage import RecordSource, read_record
from thresholdlab.io.dataset import DataSet, as_scores
from thresholdlab.io.join import read_joined
from thresholdlab.io.scores import Scores
from thresholdlab.io.table import Table


def apply(record: RecordSource, source: Any, *, notes: list[str] | None = None) -> pa.Table:
    """Give every row its decision. No labels are needed.

    Parameters
    ----------
    record : Record or path
        The decision.
    source : Scores, data frame or path
        Rows with the columns that the record's scores came from.
    notes : list, optional
        What the reader skipped or decoded is added to it.

    Returns
    -------
    pyarrow.Table
        The rows with a last column, `decision`: pass, review or flag, or null with no score.

    Examples
    --------
    >>> from thresholdlab import decide
    >>> record = decide({"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]})
    >>> apply(record, {"score": [0.2, 0.9]})["decision"].to_pylist()
    ['pass', 'flag']
    """
    record, notes = read_record(record), [] if notes is None else notes
    table = source.table if isinstance(source, Scores) else read_as_recorded(record, source)
    notes += table.notes
    return record.rule.apply(table, notes)


def scores_as_recorded(record: Record, source: Any) -> Scores:
    """Labels and scores to hold a record against. A file or frame is read as its data was."""
    if not isinstance(source, Scores | Curve):
        return DataSet(read_as_recorded(record, source), record.rule.roles).scores
    scores = as_scores(source)
    if scores.roles.lower_is_positive != record.rule.lower_is_positive:
        raise InputError("These scores were read in the other direction than the record's.")
    return scores


def read_as_recorded(record: Record, source: Any, labels: Any = None, **options: Any) -> Table:
    """Read new data with the options that the record's data needed, unless others are given.

    Its sheet and its file of labels are reused only for a file of the same name.
    """
    is_namesake = isinstance(source, str | Path) and Path(source).name == record.data.name
    kept = {
        name: value
        for name, value in record.rule.reading.items()
        if name in (("sheet", "id") if is_namesake else ()) + ("encoding", "header", "decimal")
    }
    given = {name: value for name, value in options.items() if value is not None}
    labels = record.rule.reading.get("labels") if labels is None and is_namesake else labels
    return read_joined(source, labels, **kept | given)
