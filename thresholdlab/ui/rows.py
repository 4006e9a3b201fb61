"""The rows behind a cell of the matrix."""

from __future__ import annotations

import numpy as np
import pandas as pd
import streamlit as st

from thresholdlab.board.content import is_rescaled
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, metric
from thresholdlab.core.curve.vocabulary import setting
from thresholdlab.core.joint.curves import Curves
from thresholdlab.core.multiclass.abstaining import CELL_NAMES
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.goals import Thresholds
from thresholdlab.core.text import counted
from thresholdlab.ui.memory import remember
from thresholdlab.ui.widgets import download_csv, say, table
from thresholdlab.ui.workspace import Workspace

_MOST_ROWS, _MOST_CELLS, _LONGEST_CELL = 200, 10_000, 600
_REVIEWED = {
    "review_positives": ("Positives to review", "tp"),
    "review_negatives": ("Negatives to review", "fp"),
}


def cell_rows(
    space: Workspace, bars: Thresholds, *, segment: tuple[Curves, str] | None = None
) -> None:
    """List the chosen cell's rows, nearest its threshold first.

    With a `segment`, which is the curves and one's name, only its rows are listed.
    """
    cell = (space.joint or space.choice).cell
    if cell not in CELLS and not (bars.review is not None and cell in _REVIEWED):
        return
    scores = space.scores
    curve = scores.curve
    title, counted_as = _REVIEWED.get(cell) or (metric(cell).label, cell)
    title = CELL_NAMES[cell].capitalize() if curve.abstains else title

    def nearest(limit: int) -> pd.DataFrame:
        threshold = bars.flag if cell in ("tp", "fp") else bars.outer
        rows = curve.rows_in(counted_as, threshold, limit=len(scores) if segment else limit)
        if segment:
            curves, name = segment
            rows = rows[np.asarray(curves.codes)[rows] == list(curves).index(name)][:limit]
        if cell in _REVIEWED:
            rows = rows[
                curve.oriented(scores.score[rows].astype(float)) < curve.oriented(bars.flag)
            ]
        return scores.rows(rows)

    limit = max(1, min(_MOST_ROWS, _MOST_CELLS // len(scores.table.columns)))
    rows = remember("cell rows", (scores, cell, bars, segment), lambda: nearest(limit))
    which = (
        f"The {limit} rows nearest the threshold."
        if len(rows) == limit
        else f"{counted(len(rows), 'row')}, nearest the threshold first."
    )
    with st.container(key="cell-rows", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            say(f"{title}. {which}", "lead")
            download_csv("All of them as CSV", f"{cell}.csv", lambda: nearest(len(scores)))
        if remark := _why_counts_differ(space, cell, bars):
            say(remark, "small")
        cells = rows.reset_index(names="Row", allow_duplicates=True).astype(object)
        texts = cells.where(cells.notna(), "").map(lambda value: str(value)[:_LONGEST_CELL])
        table(list(texts.columns), texts.to_numpy().tolist())


def _why_counts_differ(space: Workspace, cell: str, bars: Thresholds) -> str:
    """How the rows of the data come to the board's count, if that is not their number."""

    def count(curve: Curve) -> str:
        upper, lower = curve.at(bars.flag), curve.at(bars.outer)
        if cell in _REVIEWED:
            _, counted_as = _REVIEWED[cell]
            return number(lower[counted_as] - upper[counted_as])
        return number((upper if cell in ("tp", "fp") else lower)[cell])

    roles, real, shown = space.scores.roles, space.scores.curve, space.curve
    column = roles.weight or roles.count
    sentences = [f"Each row counts as its {column}."] if column else []
    if is_rescaled(shown) and space.joint:
        sentences += ["The board rescales their number to the prevalence in use."]
    elif is_rescaled(shown):
        use = setting(shown.prevalence, shown.volume).lower().removesuffix(": ")
        sentences += [
            f"The data has {count(real)}, which the board rescales to {count(shown)} {use}."
        ]
    return " ".join(sentences)
