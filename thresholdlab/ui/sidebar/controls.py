"""Getting data in, from the sidebar of any page that uses it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from thresholdlab.ui.sidebar.columns import column_controls
from thresholdlab.ui.widgets import bound, details, download, percent_of, say, share_of, uploader
from thresholdlab.ui.workspace import SAMPLES, Workspace, samples
from thresholdlab.ui.workspace.intake import receive


def sidebar(space: Workspace, *, has_prevalence: bool) -> None:
    with st.sidebar.container(gap="xsmall"):
        _upload(space)
        _samples(space)
        with st.container(gap="xsmall"):
            _loaded(space)
        _generator(space)
        column_controls(space)
        if has_prevalence and not space.source.problem and not space.scores.roles.abstain:
            _prevalence(space)
        bound(
            st.toggle,
            "Clinical terms",
            space.preferences.get("clinical", False),
            lambda is_on: space.preferences.update(clinical=is_on),
            key="clinical",
            help="Sensitivity, specificity, PPV, NPV and likelihood ratios, on every page and in "
            "what you export.",
        )


def _upload(space: Workspace) -> None:
    uploader(
        "Upload scores or a record",
        lambda content, name: receive(space, content, name),
        key="upload",
        help="Labels and scores in a text file, workbook, Parquet or JSON; a decision record; or a "
        "second file, with labels, another model or a cohort to hold out. It goes no further than "
        "the machine that runs this dashboard.",
    )
    template = (samples.DATA / "template.csv").read_bytes
    download("Template CSV", "template.csv", template, "text/csv", type="tertiary")


def _samples(space: Workspace) -> None:
    bound(
        st.selectbox,
        "Or try a sample",
        samples.sample_name(space.draft or space.source),
        lambda name: space.open(SAMPLES[name]) if name else None,
        key="sample",
        options=list(SAMPLES),
        placeholder="Choose a sample",
    )


def _loaded(space: Workspace) -> None:
    """What can be taken back: the last change of data, and a second cohort."""
    if space.history:
        before = space.history[-1].source
        is_other = before.content is not space.source.content
        text = f"Back to {before.name}" if is_other else "Back to the earlier reading and threshold"
        _beside("Undo", text, space.undo)
    if space.cohort:
        _beside("Remove", f"Second cohort: {space.cohort.name}", lambda: space.dismiss("cohort"))


def _beside(label: str, text: str, act: Callable[[], None]) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"):
        st.button(label, on_click=act, size="small")
        say(text, "small")


def _generator(space: Workspace) -> None:
    if not (panel := details("Or generate scores")).open:
        return
    loaded = space.source.link.get("generate")
    settings = (
        samples.Generator.read(loaded)
        if loaded
        else space.preferences.get("generator", samples.Generator())
    )

    def change(**changes: Any) -> None:
        changed = space.preferences["generator"] = replace(settings, **changes)
        # Generated scores follow the controls. Other data is replaced only by the button.
        if loaded and not space.source.is_own:
            space.open(changed.source(), space.choice, undo=False)

    def control(widget: Any, label: str, name: str, **options: Any) -> None:
        value, key = getattr(settings, name), f"generate-{name}"
        bound(widget, label, value, lambda new: change(**{name: new}), key=key, **options)

    least, most = samples.PERCENTS
    with panel:
        control(st.select_slider, "Rows", "size", options=samples.SIZES, format_func="{:,}".format)
        control(
            st.slider,
            "Positives",
            "percent",
            min_value=least,
            max_value=most,
            step=0.1,
            format="%.1f%%",
        )
        control(
            st.slider,
            "Separation",
            "separation",
            min_value=0.0,
            max_value=samples.MOST_SEPARATION,
            step=0.1,
            format="%.1f",
        )
        control(st.number_input, "Seed", "seed", min_value=0, max_value=samples.LAST_SEED)
        st.button(
            "Generate",
            on_click=lambda: space.open(settings.source()),
            type="primary",
            width="stretch",
        )


def _prevalence(space: Workspace) -> None:
    choice, plan = space.choice, space.choice.plan
    observed = space.scores.curve.sample_prevalence

    def switch(is_on: bool) -> None:
        if is_on:
            start = {"prevalence": min(0.999, float(f"{observed:.3g}"))}
            choice.revise(**space.settings.pop("prevalence", start))
        else:
            space.settings["prevalence"] = {"prevalence": plan.prevalence, "volume": plan.volume}
            choice.revise(prevalence=None, volume=None)

    is_on = (plan.prevalence, plan.volume) != (None, None)
    bound(
        st.toggle,
        "Prevalence in use",
        is_on,
        switch,
        key="has-prevalence",
        help="The positives' share where the model will run, if it differs from this data's. It "
        "rescales counts, predictive values, costs and the best threshold, and leaves the scores "
        "as they are. The board's **Assumed prior** weighs only the prior-adjusted accuracy. "
        "**Class priors** changes the probabilities themselves.",
    )
    if not is_on:
        return
    left, right = st.columns(2, gap="xsmall")
    with left:
        bound(
            st.number_input,
            "Positives, %",
            percent_of(plan.prevalence or observed),
            lambda percent: choice.revise(prevalence=share_of(percent)),
            key="prevalence",
            step=0.1,
            format="%g",
        )
    with right:
        bound(
            st.number_input,
            "Volume",
            plan.volume and int(plan.volume),
            lambda volume: choice.revise(volume=volume),
            key="volume",
            min_value=1,
            max_value=10**15,
            placeholder="cases",
            value=None,
        )
    say("Counts are rescaled to this share. The scores stay as they are.", "small")
