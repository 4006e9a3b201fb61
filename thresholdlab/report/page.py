"""The report: one HTML file that needs no network and prints well."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import replace
from typing import Any

from plotly.offline import get_plotlyjs

from thresholdlab.decision.apply import scores_as_recorded
from thresholdlab.decision.decide import carried_over
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.record import Record
from thresholdlab.decision.storage import RecordSource, read_record
from thresholdlab.io.formats.write import csv_bytes, to_json
from thresholdlab.io.scores import Scores
from thresholdlab.report import summary
from thresholdlab.report.code.command import command_line
from thresholdlab.report.figures import Exhibit, exhibits, paper_exhibit
from thresholdlab.report.joint import summary as joint
from thresholdlab.report.joint.page import described
from thresholdlab.report.markup import TEMPLATES
from thresholdlab.report.paper import leading_and_rest, markers_of


def html_report(record: RecordSource, scores: Any) -> str:
    """Write up a decision, its evidence and its method as one page.

    Parameters
    ----------
    record : Record or path
        The decision.
    scores : Scores, Curve, data frame or path
        The data that it was made on, or a second cohort to show its thresholds on. A file or frame
        is read as the record's data was.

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
    if isinstance(record, JointRecord):
        return _page("joint_report.html", *described(record, scores), joint=joint, rest=None)
    record, scores = _describing(record, scores_as_recorded(record, scores))
    shown, markers = exhibits(record, record.plan.apply(scores.curve)), None
    if not scores.curve.abstains:
        shown = [paper_exhibit(record, scores) if each.name == "roc" else each for each in shown]
        markers = markers_of(record, scores)
    leading, rest = leading_and_rest(record)
    return _page("report.html", record, shown, leading=leading, rest=rest, markers=markers)


def _page(template: str, record: Record, shown: list[Exhibit], **more: Any) -> str:
    return TEMPLATES.get_template(template).render(
        **more,
        record=record,
        summary=summary,
        command=command_line(record),
        exhibits=shown,
        csv_links={each.name: _data_url("text/csv", csv_bytes(each.table())) for each in shown},
        record_link=_data_url("application/json", to_json(record.as_dict())),
        plotly=get_plotlyjs(),
    )


def _describing(record: Record, scores: Scores) -> tuple[Record, Scores]:
    """The record if these are its own data, and otherwise its thresholds carried over to them.

    The scores that go with it are the rows that it counts.
    """
    if scores.digest != record.data.digest:
        judged = scores.held_out or scores
        return carried_over(record, judged), judged
    now = carried_over(record, scores)
    counts, counts_now = ([cut.counts for cut in each.evidence] for each in (record, now))
    if counts != counts_now:  # The record's threshold was edited.
        return replace(now, origin=None, out_of_reach=False), scores
    if now.data.subjects == record.data.subjects:
        # The methods paragraph names today's interval, which an older record may not hold.
        record = replace(record, auc_interval=now.auc_interval)
    return replace(record, held_out=now.held_out or record.held_out), scores


def _data_url(mime: str, content: bytes) -> str:
    return f"data:{mime};base64,{b64encode(content).decode()}"
