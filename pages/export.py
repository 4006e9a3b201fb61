"""Export: leave with something to deploy, something to show, and a way to check it later."""

from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from thresholdlab.board.hosts.saved import board_page
from thresholdlab.charts.stops import stops_of
from thresholdlab.charts.tradeoffs import PR_MEANING, ROC_MEANING
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import read_threshold, threshold_text
from thresholdlab.core.text import in_terms
from thresholdlab.decision.apply import apply
from thresholdlab.decision.record import Record
from thresholdlab.io.formats.write import to_json
from thresholdlab.report import summary
from thresholdlab.report.code import DIALECTS, snippet
from thresholdlab.report.code.recipe import NotOfferedError
from thresholdlab.report.page import exhibits, paper_exhibit, report_of
from thresholdlab.report.paper import Markers, is_marker
from thresholdlab.report.text import TEMPLATES
from thresholdlab.ui.compare import (
    chosen_models,
    directions_settled,
    given_directions,
    read_directed,
)
from thresholdlab.ui.memory import remember
from thresholdlab.ui.records import record_remarks, record_to_export
from thresholdlab.ui.widgets import (
    bound,
    chart,
    details,
    download,
    download_csv,
    notice,
    results_table,
    say,
)
from thresholdlab.ui.wording import literal
from thresholdlab.ui.workspace import workspace

# Beyond this the full table runs to gigabytes.
MOST_ROWS_FOR_EVERY_THRESHOLD = 1_000_000
MEANINGS = {"roc": ROC_MEANING, "precision-recall": PR_MEANING}
SQL_DIALECTS = {"": "Standard SQL", **DIALECTS}
LANGUAGES = {
    "python": ("Python", "python"),
    "sql": ("SQL", "sql"),
    "sklearn": ("scikit-learn", "python"),
    "command": ("Command line", "bash"),
}


def export() -> None:
    left, right = st.columns([5, 2], gap="medium")
    with left, st.container(gap="small"):
        with st.container(gap="xsmall"):
            record = record_to_export(workspace())
        with st.container(border=True, gap="xsmall", key="decision"):
            describe(record)
        code(record)
    # An opened record that was made on other rows has no report, rows or charts here.
    has_its_data = record is not workspace().record
    with right, st.container(gap="xsmall"):
        downloads(record, has_its_data=has_its_data)
    if not has_its_data:
        return
    if (panel := details("Charts and their tables")).open:
        with panel:
            charts(record)
    if is_marker(record) and (panel := details("For a paper")).open:
        with panel:
            paper(record)


def describe(record: Record) -> None:
    if record.out_of_reach:
        notice("The goal is out of reach, so what follows does not meet it.", "warning")
    say(str(record.rule), "lead")
    say(f"{record.sentence} {summary.reason(record)}")
    with st.container(key="part-table"):
        results_table(summary.part_table(record) if record.parts else summary.results(record))
    record_remarks(record)


def code(record: Record) -> None:
    st.subheader("Code to copy", anchor=False)
    kept = workspace().preferences
    tabs = st.tabs([title for title, _ in LANGUAGES.values()], key="language", on_change="rerun")
    for tab, (name, (_, syntax)) in zip(tabs, LANGUAGES.items(), strict=True):
        if not tab.open:
            continue
        with tab:
            if name == "sql":
                bound(
                    st.selectbox,
                    "Dialect",
                    kept.get("dialect", ""),
                    lambda dialect: kept.update(dialect=dialect),
                    key="dialect",
                    options=SQL_DIALECTS,
                    width=260,
                )
            try:
                st.code(snippet(record, name, kept.get("dialect") or None), syntax, wrap_lines=True)
            except NotOfferedError as reason:
                notice(reason)


def downloads(record: Record, *, has_its_data: bool) -> None:
    wide = {"width": "stretch"}
    whole = partial(workspace().study.detailed, record) if has_its_data else lambda: record
    st.subheader("Take it with you", anchor=False)
    download(
        "Decision record",
        "decision.json",
        lambda: to_json(whole().as_dict()),
        "application/json",
        type="primary",
        **wide,
    )
    st.caption(
        "The decision and its evidence, with no rows. In CI, `thresholdlab check decision.json "
        "new.csv` tells when it stops working. Upload it in the sidebar to come back to it."
    )
    if not has_its_data:
        st.caption("For a report, rows and charts, load this record's data or apply it to yours.")
        return
    cases, table = workspace().cases, workspace().source.table
    chosen = chosen_markers() if is_marker(record) else {}
    download(
        "Report", "report.html", lambda: report_of(whole(), cases, **chosen), "text/html", **wide
    )
    st.caption("One file that works offline and prints well, with a methods paragraph.")
    download_csv(
        "Rows with their decisions",
        "decisions.csv",
        lambda: apply(record, table.for_writing()),
        **wide,
    )
    if not record.parts:
        one_threshold_downloads(**wide)
    if not isinstance(workspace().source.content, bytes | str):
        download_csv("The data itself", cases.name, lambda: table.data, **wide)


def one_threshold_downloads(**wide: str) -> None:
    space = workspace()
    scores, curve, solver, choice = space.scores, space.curve, space.solver, space.choice
    download("Live board", "board.html", lambda: board_page(solver, choice), "text/html", **wide)
    st.caption("One page whose threshold drags offline. It holds counts, and no rows.")
    if len(scores) <= MOST_ROWS_FOR_EVERY_THRESHOLD:
        download_csv("Metrics at every threshold", "thresholds.csv", curve.table, **wide)
    else:
        label = "Metrics at the board's thresholds"
        download_csv(
            label, "thresholds.csv", lambda: stops_of(curve).table(*curve.words.keys), **wide
        )


def charts(record: Record) -> None:
    shown = exhibits(record, workspace().solver.curves)
    say("Point at a chart to save it as PNG or SVG." if shown else "These need labels.", "small")
    for place, exhibit in zip([*st.columns(2), *st.columns(2)], shown, strict=False):
        with place:
            chart(exhibit.figure, key=exhibit.name, table=exhibit.table)
            if exhibit.name in MEANINGS:
                say(in_terms(MEANINGS[exhibit.name]), "small")


def chosen_markers() -> dict[str, Any]:
    """The other models that are picked on Compare, with any cut-offs and directions given."""
    space = workspace()
    others = [name for name in chosen_models(space.scores) if name != space.scores.roles.score]
    cut_offs = {name: space.settings.get(f"cut-off {name}") for name in others}
    return {"cut_offs": cut_offs, "directions": given_directions()}


def set_cut_off(name: str, typed: str) -> None:
    workspace().set(f"cut-off {name}", read_threshold(typed) if typed.strip() else None)


def paper(record: Record) -> None:
    scores, chosen = workspace().scores, chosen_markers()
    with st.container(horizontal=True):
        for name, cut in chosen["cut_offs"].items():
            bound(
                st.text_input,
                f"Cut-off for {literal(name)}",
                "" if cut is None else threshold_text(cut),
                partial(set_cut_off, name),
                key=f"cut-off {name}",
                placeholder="By the same goal",
                width=200,
            )
    with suppress(InputError):  # The table's notes say why a column cannot be used.
        directions_settled(scores, read_directed(scores, list(chosen["cut_offs"]), "markers"))
    markers, roc = remember(
        "paper",
        (record.rule, record.plan, record.provenance, scores, chosen),
        lambda: ((found := Markers.of(record, scores, **chosen)).table, paper_exhibit(found)),
    )
    left, right = st.columns([1, 1], gap="medium")
    with left:
        copyable = TEMPLATES.get_template("copyable.html").render(markers=markers)
        st.html(copyable, unsafe_allow_javascript=True)
        download("Table", "table.html", lambda: markers.html, "text/html", type="tertiary")
    with right, st.container(width=roc.figure.layout.width):
        chart(roc.figure, key="roc-figure", table=roc.table)
        say("The bands are pointwise, at 95%. Point at the figure to save it as SVG.", "small")


export()
