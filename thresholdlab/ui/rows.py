"""The rows behind a cell of the matrix."""

from __future__ import annotations

import streamlit as st

from thresholdlab.core.metrics import CELLS, metric
from thresholdlab.ui.memory import remember
from thresholdlab.ui.visitor import Visitor
from thresholdlab.ui.widgets import download_csv, say, table

_MOST_ROWS, _MOST_CELLS, _LONGEST_CELL = 200, 10_000, 600


def cell_rows(visitor: Visitor) -> None:
    """List the chosen cell's rows, nearest the threshold first."""
    scores, cell, threshold = visitor.scores, visitor.choice.cell, visitor.choice.threshold
    if cell not in CELLS or threshold is None:
        return
    curve = scores.curve
    limit = min(_MOST_ROWS, _MOST_CELLS // len(scores.table.columns))
    rows = remember(
        "cell rows",
        (scores, cell, threshold),
        lambda: scores.rows(curve.rows_in(cell, threshold, limit=limit)),
    )
    which = (
        f"The {limit} nearest the threshold."
        if len(rows) == limit
        else "Nearest the threshold first."
    )
    with st.container(key="cell-rows", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            say(f"{metric(cell).label}. {which}", "lead")
            download_csv(
                "All of them as CSV",
                f"{cell}.csv",
                lambda: scores.rows(curve.rows_in(cell, threshold, limit=len(scores))),
            )
        cells = rows.reset_index(names="Row", allow_duplicates=True).astype(object)
        texts = cells.where(cells.notna(), "").map(lambda value: str(value)[:_LONGEST_CELL])
        table(list(texts.columns), texts.to_numpy().tolist())
