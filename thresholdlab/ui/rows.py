"""The rows behind a cell of the matrix."""

from __future__ import annotations

import pandas as pd
import streamlit as st

from thresholdlab.core.curve.metrics import CELLS, metric
from thresholdlab.core.selection.thresholds import Thresholds
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import download_csv, say, table
from thresholdlab.ui.workspace import Workspace

_MOST_ROWS, _MOST_CELLS, _LONGEST_CELL = 200, 10_000, 600
_REVIEWED = {
    "review_positives": ("Positives to review", "tp"),
    "review_negatives": ("Negatives to review", "fp"),
}


def cell_rows(space: Workspace, bars: Thresholds) -> None:
    """List the chosen cell's rows, nearest its threshold first."""
    scores, cell = space.scores, space.choice.cell
    if cell not in CELLS and not (bars.review is not None and cell in _REVIEWED):
        return
    curve = scores.curve
    title, counted_as = _REVIEWED.get(cell) or (metric(cell).label, cell)

    def nearest(limit: int) -> pd.DataFrame:
        threshold = bars.flag if cell in ("tp", "fp") else bars.outer
        rows = curve.rows_in(counted_as, threshold, limit=limit)
        if cell in _REVIEWED:
            rows = rows[
                curve.oriented(scores.score[rows].astype(float)) < curve.oriented(bars.flag)
            ]
        return scores.rows(rows)

    limit = min(_MOST_ROWS, _MOST_CELLS // len(scores.table.columns))
    rows = remember("cell rows", (scores, cell, bars), lambda: nearest(limit))
    which = (
        f"The {limit} nearest the threshold."
        if len(rows) == limit
        else "Nearest the threshold first."
    )
    with st.container(key="cell-rows", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            say(f"{title}. {which}", "lead")
            download_csv("All of them as CSV", f"{cell}.csv", lambda: nearest(len(scores)))
        cells = rows.reset_index(names="Row", allow_duplicates=True).astype(object)
        texts = cells.where(cells.notna(), "").map(lambda value: str(value)[:_LONGEST_CELL])
        table(list(texts.columns), texts.to_numpy().tolist())
