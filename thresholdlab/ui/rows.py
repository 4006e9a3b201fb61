"""The rows behind a cell of the matrix."""

from __future__ import annotations

import streamlit as st

from thresholdlab.core.metrics import CELLS, metric
from thresholdlab.ui.memory import remember
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import download_csv, say

_SHOWN = 1000


def cell_rows(visitor: Visitor) -> None:
    """List the chosen cell's rows, nearest the threshold first."""
    scores, cell, threshold = visitor.scores, visitor.choice.cell, visitor.choice.threshold
    if cell not in CELLS or threshold is None:
        return
    curve = scores.curve
    rows = remember(
        "cell rows",
        (scores, cell, threshold),
        lambda: scores.rows(curve.rows_in(cell, threshold, limit=_SHOWN)),
    )
    which = f"The {_SHOWN:,} nearest" if len(rows) == _SHOWN else f"All {len(rows):,}, nearest"
    with st.container(key="cell-rows", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            say(f"{metric(cell).label}. {which} the threshold first.", "lead")
            download_csv(
                "All of them as CSV",
                f"{cell}.csv",
                lambda: scores.rows(curve.rows_in(cell, threshold, limit=len(scores))),
            )
        st.dataframe(rows, alt=metric(cell).label)
