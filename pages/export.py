"""Export: leave with something to deploy, something to show, and a way to check it later."""

import streamlit as st

from thresholdlab.charts.stops import stops_of
from thresholdlab.core.curve.metrics import STANDARD_KEYS
from thresholdlab.core.errors import InputError
from thresholdlab.decision.apply import apply
from thresholdlab.decision.record import Record
from thresholdlab.decision.storage import read_record
from thresholdlab.io.formats.write import to_json
from thresholdlab.report import summary
from thresholdlab.report.code import snippets
from thresholdlab.report.figures import exhibits
from thresholdlab.report.page import html_report
from thresholdlab.ui.records import apply_to_loaded, current_record, goal_problem, restore
from thresholdlab.ui.widgets import (
    chart,
    details,
    download,
    download_csv,
    notice,
    results_table,
    say,
    uploader,
)
from thresholdlab.ui.workspace import SAMPLES, workspace

# Beyond this the full table runs to gigabytes.
MOST_ROWS_FOR_EVERY_THRESHOLD = 1_000_000
LANGUAGES = {
    "python": ("Python", "python"),
    "sql": ("SQL", "sql"),
    "sklearn": ("scikit-learn", "python"),
    "command": ("Command line", "bash"),
}


def export() -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left, st.container(gap="small"):
        waiting_record()
        if problem := goal_problem(workspace()):
            notice(
                f"The goal is out of reach, so what follows does not meet it. {problem}", "warning"
            )
        with st.container(border=True, gap="xsmall", key="decision"):
            body = st.container(gap="xsmall")
            record = current_record(workspace())
            with body:
                describe(record)
        code(record)
    with right, st.container(gap="xsmall"):
        downloads(record)
        open_record()
    if (panel := details("Charts and their tables")).open:
        with panel:
            charts(record)


def describe(record: Record) -> None:
    say(str(record.rule), "lead")
    say(f"{record.sentence} {summary.reason(record)}")
    results_table(summary.results(record))
    say(" ".join(summary.remarks(record)), "small")


def code(record: Record) -> None:
    st.subheader("Code to copy", anchor=False)
    tabs = st.tabs([title for title, _ in LANGUAGES.values()])
    for tab, (name, text) in zip(tabs, snippets(record).items(), strict=True):
        tab.code(text, LANGUAGES[name][1], wrap_lines=True)


def downloads(record: Record) -> None:
    scores, curve = workspace().scores, workspace().curve
    wide = {"width": "stretch"}
    st.subheader("Take it with you", anchor=False)
    download(
        "Decision record",
        "decision.json",
        lambda: to_json(record.as_dict()),
        "application/json",
        type="primary",
        **wide,
    )
    st.caption(
        "The decision and its evidence, with no rows. In CI, `thresholdlab check decision.json "
        "new.csv` tells when it stops working."
    )
    download("Report", "report.html", lambda: html_report(record, scores), "text/html", **wide)
    st.caption("One file that works offline and prints well, with a methods paragraph.")
    download_csv(
        "Rows with their decisions", "decisions.csv", lambda: apply(record, scores.table), **wide
    )
    if len(scores) <= MOST_ROWS_FOR_EVERY_THRESHOLD:
        download_csv("Metrics at every threshold", "thresholds.csv", curve.table, **wide)
    else:
        label = "Metrics at the board's thresholds"
        download_csv(label, "thresholds.csv", lambda: stops_of(curve).table(*STANDARD_KEYS), **wide)
    if not isinstance(workspace().source.content, bytes | str):
        download_csv("The data itself", scores.name, lambda: scores.table.data, **wide)


def open_record() -> None:
    def receive(content: bytes, _name: str) -> None:
        record = read_record(content)
        samples = [sample for sample in SAMPLES.values() if sample.name == record.data.name]
        if not restore(workspace(), record, [workspace().source, *samples]):
            workspace().record = record

    st.subheader("Come back to one", anchor=False)
    uploader("Open a decision record", receive, key="record", max_upload_size=1)


def waiting_record() -> None:
    """An opened record whose data is not here."""
    if not (record := workspace().record):
        return
    with st.container(border=True, gap="xsmall", key="opened-record"):
        notice(
            f"This record was made on {record.data.name}, and holds no rows. Upload that file in "
            "the sidebar to carry on from it, or try its thresholds on the loaded data."
        )
        describe(record)
        row = st.container(horizontal=True)
        if row.button("Apply it to the loaded data"):
            try:
                apply_to_loaded(workspace(), record)
                st.rerun()
            except InputError as error:
                notice(str(error), "error")
        row.button("Dismiss", on_click=setattr, args=(workspace(), "record", None), type="tertiary")


def charts(record: Record) -> None:
    say("Point at a chart to save it as PNG or SVG.", "small")
    places = [*st.columns(2), *st.columns(2)]
    for place, exhibit in zip(places, exhibits(record, workspace().curve), strict=True):
        with place:
            chart(exhibit.figure, key=exhibit.name, table=exhibit.table)


export()
