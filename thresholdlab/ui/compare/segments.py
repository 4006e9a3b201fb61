"""What the shared threshold does to each group of rows."""

from __future__ import annotations

import streamlit as st

from thresholdlab.charts.compare import segments
from thresholdlab.core.comparison.segments import GAPS, by_segment
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.vocabulary import setting
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.abstaining import usual_rates
from thresholdlab.decision.compare import Lineup
from thresholdlab.io.scores import Scores
from thresholdlab.report.comparison.segments import segments_section
from thresholdlab.ui.compare.controls import conclude, group_column, menu, ranked
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import chart, offer_sample, results_table, say
from thresholdlab.ui.workspace import Workspace


def segments_tab(space: Workspace, lineup: Lineup) -> None:
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        column = group_column(space.scores, "Segment column", space.scores.roles.segment)
    if not column:
        offer_sample("This needs a column of groups, such as regions or channels.", "Card fraud")
        return
    plan = lineup.plan
    keys = list(dict.fromkeys([plan.optimize, *usual_rates(space.curve, *GAPS, "precision")]))
    with controls:
        key = menu("Chart", keys, keys[0], format_func=lambda key: metric(key).label, width=160)
        scores, curve, threshold = _rule(space, lineup)
    with st.spinner("Working through the segments"):
        found = remember(
            "segments",
            (curve, column, threshold, plan),
            lambda: by_segment(curve, scores.groups(column), threshold, plan),
        )
    section = segments_section(found)
    conclude(section.sentences)
    chart(segments(found, key), key="segments", table=found.table)
    if scaled := setting(plan.prevalence, plan.volume):
        say(f"{scaled}each class is scaled alike in every segment.", "small")
    results_table(section.tables[0])
    say(
        "Brackets hold 95% intervals. A segment's own best threshold is tuned on its own rows, "
        "so its result is optimistic, most of all in a small segment.",
        "small",
    )


def _rule(space: Workspace, lineup: Lineup) -> tuple[Scores, Curve, float]:
    """The score in use at the threshold that the pages share, or another model at its best."""
    names = list(dict.fromkeys([str(space.scores.roles.score), *lineup.curves]))
    name = menu("Segments of", names, names[0]) if len(names) > 1 else names[0]
    if name == names[0]:
        choice, hint = space.choice, None if space.joint else "This moves it on every page."
        label, is_best = "Go to the best threshold", choice.origin == "plan"
        st.button(label, on_click=choice.follow_plan, disabled=is_best, help=hint)
        return space.scores, space.curve, space.choice.point(space.curve).threshold
    standing = ranked(lineup).standings[name]
    if standing.point is None:
        raise InputError(standing.problem)
    return lineup.models[name], lineup.curves[name], standing.point.threshold
