"""Results as a notebook shows them: a sentence, a table or two, and any notes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import singledispatch

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, Point, metric
from thresholdlab.core.curve.parts import AVERAGES, Curves, Points
from thresholdlab.core.curve.vocabulary import setting
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.selection.zones import Zones
from thresholdlab.core.text import counted
from thresholdlab.decision.check import Check
from thresholdlab.decision.record import Record
from thresholdlab.report import check, summary
from thresholdlab.report.text import TEMPLATES, TextTable

_MOST_ROWS = 30
_LEADING = (*CELLS, "precision", "recall", "f1")
_CURVE_COLUMNS = ["Positives", "Negatives", "Prevalence", "Scores", "AUC", "Average precision"]


@singledispatch
def as_html(result: object) -> str:
    """A result as HTML, in which users' text is escaped."""
    raise NotImplementedError(type(result))


@as_html.register
def _curve(curve: Curve) -> str:
    side = "Lower" if curve.lower_is_positive else "Higher"
    lead = f"{side} scores mean “{curve.positive}”, against “{curve.negative}”."
    rescaled = setting(curve.prevalence, curve.volume)
    notes = [f"{rescaled}counts at a threshold, and average precision, are rescaled."]
    return _html(lead, [[_CURVE_COLUMNS, _curve_cells(curve)]], notes if rescaled else [])


@as_html.register
def _curves(curves: Curves) -> str:
    rows = [[name, *_curve_cells(curves[name])] for name in list(curves)[:_MOST_ROWS]]
    table = [[curves.noun.capitalize(), *_CURVE_COLUMNS], *rows]
    return _html(f"{counted(len(curves), curves.noun)}.", [table], _cut_short(curves))


@as_html.register
def _point(point: Point) -> str:
    rows = [[metric(key).label, *_values(point, [key])] for key in STANDARD_KEYS]
    matrix = [
        ["", "Passed", "Flagged"],
        ["Positives", *_values(point, ["fn", "tp"])],
        ["Negatives", *_values(point, ["tn", "fp"])],
    ]
    lead = f"Threshold: {threshold_text(point.threshold)}"
    return _html(lead, [matrix, [["Metric", "Value"], *rows]], point.notes)


@as_html.register
def _points(points: Points) -> str:
    curves = points.curves
    headings = [key.upper() if key in CELLS else metric(key).label for key in _LEADING]
    table = [[curves.noun.capitalize(), "Threshold", *headings]]
    for name in list(curves)[:_MOST_ROWS]:
        point = points.point(name)
        table.append([name, threshold_text(point.threshold), *_values(point, _LEADING)])
    for average in AVERAGES:
        totals = [number(points.total(key, average), metric(key).style) for key in _LEADING]
        table.append([f"All, {average}", "", *totals])
    lead = f"Thresholds for {counted(len(curves), curves.noun)}."
    return _html(lead, [table], [*_cut_short(curves), *points.notes])


@as_html.register
def _zones(zones: Zones) -> str:
    table = [["Zone", "Positives", "Negatives", "Share", "Decided wrongly"]]
    for name, zone in zones.by_name.items():
        shares = (number(share, "percent") for share in (zone.share, zone.error_rate))
        table.append([name.capitalize(), number(zone.positives), number(zone.negatives), *shares])
    review, flag = map(threshold_text, (zones.review_from, zones.flag_from))
    return _html(f"Review from: {review}. Flag from: {flag}.", [table])


@as_html.register
def _record(record: Record) -> str:
    notes = [record.sentence, summary.reason(record), *summary.remarks(record)]
    (header, *rows), *others = summary.tables(record).values()
    if len(record.parts) > _MOST_ROWS:
        del rows[_MOST_ROWS : len(record.parts)]
        notes.append(f"The first {_MOST_ROWS} are shown.")
    return _html(str(record.rule), [[header, *rows], *others], notes)


@as_html.register
def _check(result: Check) -> str:
    *findings, conclusion = check.findings(result)
    return _html(conclusion, [check.table(result)], [*check.opening(result), *findings])


def _curve_cells(curve: Curve) -> list[str]:
    has_rows = curve.positives.size + curve.negatives.size > 0
    return [
        number(curve.positives.size),
        number(curve.negatives.size),
        number(curve.sample_prevalence, "percent") if has_rows else "",
        " to ".join(map(number, curve.score_range)) if has_rows else "",
        number(curve.auc, "score"),
        number(curve.average_precision, "score"),
    ]


def _values(point: Point, keys: Iterable[str]) -> list[str]:
    return [number(point[key], metric(key).style) for key in keys]


def _cut_short(curves: Curves) -> list[str]:
    return [f"The first {_MOST_ROWS} are shown."] if len(curves) > _MOST_ROWS else []


def _html(lead: str, tables: Sequence[TextTable], notes: Sequence[str] = ()) -> str:
    return TEMPLATES.get_template("display.html").render(lead=lead, tables=tables, notes=notes)
