"""What the shared threshold does to each group of rows."""

from __future__ import annotations

import streamlit as st

from thresholdlab.charts.compare import segments
from thresholdlab.core.metrics import metric
from thresholdlab.core.segments import GAPS, by_segment
from thresholdlab.report.comparison import segment_sentences, segment_table
from thresholdlab.ui.compare.lineup import conclude, group_column, menu
from thresholdlab.ui.memory import remember
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import chart, offer_sample, results_table, say


def segments_tab(visitor: Visitor) -> None:
    scores, curve, plan = visitor.scores, visitor.curve, visitor.choice.plan
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        column = group_column(scores, "Segment column", scores.roles.segment)
    if not column:
        offer_sample("This needs a column of groups, such as regions or channels.", "Card fraud")
        return
    keys = list(dict.fromkeys([plan.optimize, *GAPS, "precision"]))
    threshold = visitor.choice.point(curve).threshold
    with controls:
        key = menu("Chart", keys, keys[0], format_func=lambda key: metric(key).label)
        st.button(
            "Go to the best threshold", on_click=visitor.choice.follow_plan,
            disabled=visitor.choice.origin == "plan", help="This moves it on every page.",
        )  # fmt: skip
    with st.spinner("Working through the segments"):
        found = remember(
            "segments",
            (curve, column, threshold, plan),
            lambda: by_segment(curve, scores.groups(column), threshold, plan),
        )
    conclude(segment_sentences(found))
    chart(segments(found, key), key="segments", table=found.table)
    results_table(segment_table(found))
    say(
        f"The scores are {scores.roles.score}, and brackets hold 95% intervals. A segment's own "
        "best threshold is tuned on its own rows, which flatters it, and a small one most of all.",
        "small",
    )
