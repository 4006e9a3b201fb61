"""The report: one HTML file that needs no network and prints well."""

from __future__ import annotations

from base64 import b64encode
from typing import Any

from plotly.offline import get_plotlyjs

from thresholdlab.decision.apply import scores_as_recorded
from thresholdlab.decision.storage import RecordSource, read_record
from thresholdlab.io.formats.write import csv_bytes, to_json
from thresholdlab.report import code, summary
from thresholdlab.report.figures import exhibits
from thresholdlab.report.markup import TEMPLATES


def html_report(record: RecordSource, scores: Any) -> str:
    """Write up a decision, its evidence and its method as one page.

    Parameters
    ----------
    record : Record or path
        The decision.
    scores : Scores, Curve, data frame or path
        The data that it was made on, for the charts. A file or frame is read as it was then.

    Returns
    -------
    str
        HTML that works offline. The record and each chart's table can be saved from it.

    Examples
    --------
    >>> from thresholdlab import decide
    >>> rows = {"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]}
    >>> "<h1>Flag when score ≥ 0.3</h1>" in html_report(decide(rows), rows)
    True
    """
    record = read_record(record)
    shown = exhibits(record, record.plan.apply(scores_as_recorded(record, scores).curve))
    return TEMPLATES.get_template("report.html").render(
        record=record,
        summary=summary,
        command=code.command(record),
        exhibits=shown,
        csv_links={each.name: _data_url("text/csv", csv_bytes(each.table())) for each in shown},
        record_link=_data_url("application/json", to_json(record.as_dict())),
        plotly=get_plotlyjs(),
    )


def _data_url(mime: str, content: bytes) -> str:
    return f"data:{mime};base64,{b64encode(content).decode()}"
