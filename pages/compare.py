"""Compare: models, folds, held-out data, periods and segments, all under the current goal."""

import streamlit as st

from thresholdlab.core.curve.vocabulary import setting
from thresholdlab.core.text import capitalised
from thresholdlab.ui.compare import (
    add_model,
    choose_directions,
    choose_models,
    directions_settled,
    flips_tab,
    folds_tab,
    held_out_tab,
    models_tab,
    segments_tab,
    show_caveats,
    tabs,
    time_tab,
    worked_example,
)
from thresholdlab.ui.goal import goal_controls
from thresholdlab.ui.widgets import say
from thresholdlab.ui.workspace import workspace

space = workspace()
with st.container(horizontal=True, vertical_alignment="bottom"):
    lineup = choose_models(space)
    add_model()
    choose_directions(space, lineup)
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        if (panel := st.popover("Change the goal", key="goal", on_change="rerun")).open:
            with panel:
                goal_controls(space)
        use = setting(lineup.plan.prevalence, lineup.plan.volume)
        say(capitalised(f"{use}the {lineup.plan.describe()}"), "small")
    worked_example(space)
show_caveats(space, lineup)

if directions_settled(space.scores, lineup.models):
    tabs(
        "compare",
        {
            "Models": lambda: models_tab(lineup),
            "Folds": lambda: folds_tab(space, lineup),
            "Held-out data": lambda: held_out_tab(space, lineup),
            **({"Over time": lambda: time_tab(space)} if space.scores.has_dates else {}),
            "Segments": lambda: segments_tab(space, lineup),
            "Flipped rows": lambda: flips_tab(space, lineup),
        },
    )
