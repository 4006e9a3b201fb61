"""The report: one HTML file that needs no network and prints well."""

from __future__ import annotations

import base64
from html import escape
from importlib.resources import files
from string import Template

from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from thresholdlab.decision.record import Record
from thresholdlab.io.formats.write import csv_bytes, to_json
from thresholdlab.io.scores import Scores
from thresholdlab.report import code, summary
from thresholdlab.report.figures import Exhibit, exhibits
from thresholdlab.report.markup import html_table


def html_report(record: Record, scores: Scores) -> str:
    """The decision, its evidence and its method, for the scores that it was made on."""
    shown = exhibits(record, record.plan.apply(scores.curve))
    template = Template((files(__package__) / "report.html").read_text(encoding="utf-8"))
    return template.substitute(
        name=escape(record.data.name),
        rule=escape(str(record.rule)),
        sentence=escape(record.sentence),
        reason=escape(summary.reason(record)),
        matrix=html_table(summary.matrix(record)),
        results=html_table(summary.results(record, everything=True)),
        remarks="".join(f"<li>{escape(text)}</li>" for text in summary.remarks(record)),
        figures="".join(map(_figure, shown)),
        methods=escape(summary.methods(record)),
        command=escape(code.command(record)),
        digest=escape(record.data.digest),
        record=_link(
            "decision.json", "application/json", to_json(record.as_dict()), "decision record"
        ),
        plotly=get_plotlyjs(),
    )


def _figure(exhibit: Exhibit) -> str:
    table = _link(f"{exhibit.name}.csv", "text/csv", csv_bytes(exhibit.table()), "CSV")
    figure = escape(to_json_plotly(exhibit.figure))
    return (
        f'<figure><div id="{exhibit.name}" data-figure="{figure}"></div><figcaption>'
        f"Save as <button>PNG</button> <button>SVG</button> {table}</figcaption></figure>"
    )


def _link(name: str, mime: str, content: bytes, text: str) -> str:
    address = f"data:{mime};base64,{base64.b64encode(content).decode()}"
    return f'<a download="{name}" href="{address}">{text}</a>'
