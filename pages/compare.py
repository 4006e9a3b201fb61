"""Compare: models, folds, held-out data and segments, all under the current goal."""

import streamlit as st

from thresholdlab.ui.compare.controls import choose_models, tabs
from thresholdlab.ui.compare.flips import flips_tab
from thresholdlab.ui.compare.models import models_tab
from thresholdlab.ui.compare.segments import segments_tab
from thresholdlab.ui.compare.validation import folds_tab, held_out_tab
from thresholdlab.ui.goal import goal_controls
from thresholdlab.ui.samples import SAMPLES
from thresholdlab.ui.visitor import visitor
from thresholdlab.ui.widgets import notice, say

EXAMPLE = SAMPLES["First names"]


def open_example() -> None:
    visitor().open(EXAMPLE)
    st.session_state["compare"] = "Folds"


with st.container(horizontal=True, vertical_alignment="bottom"):
    lineup = choose_models(visitor())
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        if (panel := st.popover("Change the goal", key="goal", on_change="rerun")).open:
            with panel:
                goal_controls(visitor())
        say(f"The {lineup.plan.describe()}", "small")
    if visitor().source.content is not EXAMPLE.content:
        st.space("stretch")
        hint = "Load a sample in which two models guess a first name's gender, over ten folds."
        st.button("Worked example", on_click=open_example, help=hint)
if visitor().choice.plan.has_zones:
    notice("Decide has two thresholds. Models and segments are compared at one.")
if dropped := lineup.describe_dropped(visitor().scores):
    notice(dropped, "warning")

tabs(
    "compare",
    {
        "Models": lambda: models_tab(lineup),
        "Folds": lambda: folds_tab(lineup),
        "Held-out data": lambda: held_out_tab(lineup),
        "Segments": lambda: segments_tab(visitor(), lineup),
        "Flipped rows": lambda: flips_tab(visitor(), lineup),
    },
)
