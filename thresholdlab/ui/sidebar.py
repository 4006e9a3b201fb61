"""Getting data in, from the sidebar of any page."""

from __future__ import annotations

from typing import Any

import streamlit as st

from thresholdlab.simulate.scores import MOST_ROWS, gaussian_scores
from thresholdlab.ui.columns import column_controls
from thresholdlab.ui.records import restore
from thresholdlab.ui.samples import DATA, SAMPLES
from thresholdlab.ui.source import Source
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import bound, details, download, share_of, uploader

_SIZES = (100, 200, 500, 1_000, 2_000, 5_000, 10_000, 100_000, 1_000_000, MOST_ROWS)


def sidebar(visitor: Visitor) -> None:
    with st.sidebar.container(gap="xsmall"):
        _upload(visitor)
        _samples(visitor)
        _generator(visitor)
        column_controls(visitor)
        _prevalence(visitor)


def _upload(visitor: Visitor) -> None:
    def receive(content: bytes, name: str) -> None:
        source = Source(content, name)
        if not (visitor.record and restore(visitor, visitor.record, [source])):
            visitor.open(source)

    uploader(
        "Upload scores",
        receive,
        key="upload",
        help="A true label and a score in each row: CSV or other delimited text, xlsx, Parquet or "
        "JSON. The file goes no further than the machine that runs this dashboard.",
    )
    template = (DATA / "template.csv").read_bytes
    download("Template CSV", "template.csv", template, "text/csv", type="tertiary")


def _samples(visitor: Visitor) -> None:
    content = visitor.source.content
    loaded = next((name for name, sample in SAMPLES.items() if sample.content is content), None)
    bound(
        st.selectbox, "Or try a sample", loaded, lambda name: visitor.open(SAMPLES[name]),
        key="sample", options=list(SAMPLES), placeholder="Choose a sample",
    )  # fmt: skip


def _generator(visitor: Visitor) -> None:
    def generate() -> None:
        size, percent, separation, seed = (st.session_state[f"generate-{n}"] for n in range(4))
        columns = gaussian_scores(size, prevalence=percent / 100, separation=separation, seed=seed)
        about = f"Two unit normals {separation:g} apart; the score is the true probability."
        visitor.open(Source(columns, "gaussian_scores.csv", about=about))

    if not (panel := details("Or generate scores")).open:
        return
    live: dict[str, Any] = {"on_change": generate, "persist_state": "session"}
    with panel:
        st.select_slider("Rows", _SIZES, 10_000, "{:,}".format, key="generate-0", **live)
        st.slider("Prevalence", 0.1, 50.0, 5.0, 0.1, "%.1f%%", key="generate-1", **live)
        st.slider("Separation", 0.0, 6.0, 2.0, 0.1, "%.1f", key="generate-2", **live)
        st.number_input("Seed", 0, 10**9, 0, key="generate-3", **live)
        st.button("Generate", on_click=generate, type="primary", width="stretch")


def _prevalence(visitor: Visitor) -> None:
    choice, plan = visitor.choice, visitor.choice.plan

    def switch(is_on: bool) -> None:
        observed = min(0.999, float(f"{visitor.scores.curve.sample_prevalence:.3g}"))
        choice.revise(prevalence=observed if is_on else None, volume=None)

    is_on = (plan.prevalence, plan.volume) != (None, None)
    bound(
        st.toggle, "Prevalence in use", is_on, switch, key="has-prevalence",
        help="Positives may be rarer in use than in this data. This rescales every count, "
        "predictive value, cost and best threshold, on every page that uses this data.",
    )  # fmt: skip
    if not is_on:
        return
    prevalence = plan.prevalence or visitor.scores.curve.sample_prevalence
    left, right = st.columns(2, gap="xsmall")
    with left:
        bound(
            st.number_input, "Positives, %", 100 * prevalence,
            lambda percent: choice.revise(prevalence=share_of(percent)),
            key="prevalence", step=0.1, format="%g",
        )  # fmt: skip
    with right:
        bound(
            st.number_input, "Volume", plan.volume and int(plan.volume),
            lambda volume: choice.revise(volume=volume),
            key="volume", min_value=1, max_value=10**15, placeholder="cases", value=None,
        )  # fmt: skip
