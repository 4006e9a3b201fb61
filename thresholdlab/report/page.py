"""The report, one HTML file that needs no network and prints well, and the charts in it."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from thresholdlab.charts import curves as charts, precision_recall, roc
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.charts.tradeoffs import operating_points, risk_coverage, roc_figure
from thresholdlab.core.curve.parts import ALL, Curves, Thresholds
from thresholdlab.core.curve.vocabulary import UNLABELLED
from thresholdlab.core.selection.plan import COVERAGE, RISK
from thresholdlab.core.uncertainty.delong import auc_interval, roc_band
from thresholdlab.decision.apply import cases_as_recorded, swept_as_recorded
from thresholdlab.decision.record import Record, RecordSource, read_record
from thresholdlab.decision.results import (
    Study,
    carried_over,
    is_made_on,
    stored_ends,
    with_held_out,
)
from thresholdlab.io.formats.write import csv_bytes, to_json
from thresholdlab.io.scores import Cases
from thresholdlab.report import summary
from thresholdlab.report.code import command_line
from thresholdlab.report.methods import methods
from thresholdlab.report.paper import Markers, is_marker, leading_and_rest
from thresholdlab.report.text import TEMPLATES, TextTable, stacked_tables


def html_report(record: RecordSource, scores: Any, y_score: Any = None) -> str:
    """Write up a decision, its evidence and its method as one page.

    Parameters
    ----------
    record : Record or path
        The decision.
    scores : Scores, Curve, data frame or path
        The data that it was made on, or a second cohort to show its thresholds on. A file or frame
        is read as the record's data was.
    y_score : array-like, optional
        Each row's score, where `scores` is each row's label.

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
    scores = scores if y_score is None else swept_as_recorded(record, scores, y_score)
    return report_of(record, cases_as_recorded(record, scores))


def report_of(record: Record, cases: Cases, **chosen: Any) -> str:
    """Of cases that were read as recorded. The options are those of `Markers.of`."""
    record, study = _describing(record, cases)
    shown, tables, markers, rest = (
        exhibits(record, study.curves),
        summary.tables(record),
        None,
        TextTable(),
    )
    if not record.parts and record.rule.words is not UNLABELLED:
        tables["Metrics"], rest = leading_and_rest(record)
    if is_marker(record):
        found = Markers.of(record, study.cases.for_part(ALL), **chosen)
        shown = [paper_exhibit(found) if each.name == "roc" else each for each in shown]
        markers = found.table
    return TEMPLATES.get_template("report.html").render(
        record=record,
        summary=summary,
        methods=methods(record),
        tables=tables,
        rest=rest,
        markers=markers,
        command=command_line(record),
        exhibits=shown,
        csv_links={each.name: _data_url("text/csv", csv_bytes(each.table())) for each in shown},
        record_link=_data_url("application/json", to_json(record.as_dict())),
        plotly=get_plotlyjs(),
    )


def _describing(record: Record, cases: Cases) -> tuple[Record, Study]:
    """The record if these are its own data, and otherwise its thresholds carried over to them.

    With it go the rows that it counts.
    """
    is_own = is_made_on(record, cases)
    study = Study.under(record, cases if is_own else cases.held_out or cases)
    if not is_own:
        return carried_over(record, study), study
    points, counted = study.at(record.rule.placement), record.by_part
    now = [each.counts.tp.tolist() + each.counts.fp.tolist() for each in points.cuts]
    cuts = zip(*(filter(None, (own, own.review)) for own in counted.values()), strict=True)
    if now != [[own.counts.tp for own in cut] + [own.counts.fp for own in cut] for cut in cuts]:
        edited = replace(carried_over(record, study), origin=None, out_of_reach=False)
        return with_held_out(edited, cases.held_out) if cases.held_out else edited, study
    if (whole := study.curves.whole) and whole.n_groups == record.data.subjects:
        # The methods paragraph names today's interval, which an older record may not hold.
        record = replace(record, auc_interval=stored_ends(auc_interval(whole)))
    return with_held_out(record, cases.held_out) if cases.held_out else record, study


def _data_url(mime: str, content: bytes) -> str:
    return f"data:{mime};base64,{b64encode(content).decode()}"


@dataclass(frozen=True)
class Exhibit:
    name: str
    figure: go.Figure
    table: Callable[[], Any]


def exhibits(record: Record, curves: Curves) -> list[Exhibit]:
    """The curves must be under the record's plan."""
    plan, bars = record.plan, record.rule.thresholds
    if record.parts:
        if record.rule.words is UNLABELLED:
            return []
        points = record.rule.placement.on(curves, plan.average)
        chart = operating_points(points, points.shared)
        return [
            Exhibit("precision-recall", chart, lambda: points.table(summary.shown_keys(record)))
        ]
    stops, words = stops_of(curves.first), record.rule.words
    is_of_goal = bars.review is None and "roc" in words.charts
    keys = (
        plan.named_keys
        if is_of_goal
        else ["recall", "specificity"]
        if record.review
        else words.rates[::-1]
    )

    def by_threshold(stops: Stops, bars: Thresholds) -> go.Figure:
        if is_of_goal:
            return charts.goal(stops, bars, plan.optimize, require=plan.require)
        return charts.metrics(stops, bars, keys)

    drawn: dict[str, tuple[Callable[..., go.Figure], Callable[[], Any]]] = {
        "scores": (charts.distribution, lambda: _histogram(stops)),
        "metrics": (by_threshold, lambda: stops.table(*keys)),
        "roc": (roc, lambda: stops.table("fpr", "recall")),
        "precision-recall": (precision_recall, lambda: stops.table("recall", "precision")),
        "risk-coverage": (
            lambda stops, bars: risk_coverage(stops, bars.flag),
            lambda: stops.table(COVERAGE, RISK),
        ),
    }
    return [Exhibit(name, drawn[name][0](stops, bars), drawn[name][1]) for name in words.charts]


def paper_exhibit(markers: Markers) -> Exhibit:
    """The square ROC figure of each marker, on the rows that it counts and on any held out."""
    curves = {name: curve for name, (curve, _) in markers.curves.items()}

    def table() -> pd.DataFrame:
        bands = {name: pd.DataFrame(vars(roc_band(curve))) for name, curve in curves.items()}
        return stacked_tables(bands, "rows")

    cuts = {name: own for name, (_, own) in markers.curves.items()}
    return Exhibit("roc", roc_figure(curves, cuts), table)


def _histogram(stops: Stops) -> pd.DataFrame:
    edges, (positives, negatives) = charts.histogram(stops)
    return pd.DataFrame(
        {
            "from": edges[:-1],
            "to": edges[1:],
            "share_of_positives": positives,
            "share_of_negatives": negatives,
        }
    )
