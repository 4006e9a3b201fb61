"""The board as a Streamlit component, and the rows behind a cell.

Its other half is `static/mount.js`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from thresholdlab.board.choice import F_BETA, Choice, Solver
from thresholdlab.board.messages import Board, Keep, keeper
from thresholdlab.board.panels import View
from thresholdlab.board.parts import PartsTable
from thresholdlab.core.curve.curve import Curve, rows_of
from thresholdlab.core.curve.metrics import CELLS, Point, metric
from thresholdlab.core.curve.parts import PerThreshold, Thresholds
from thresholdlab.core.curve.vocabulary import setting
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import clinical_terms, counted, is_clinical, quoted
from thresholdlab.ui.live import Frames, Slider
from thresholdlab.ui.memory import detached, remember
from thresholdlab.ui.widgets import bound, component, download_csv, say, table
from thresholdlab.ui.wording import for_page
from thresholdlab.ui.workspace import Workspace
from thresholdlab.ui.workspace.current import shows_other_data, workspace

Handler = Callable[[dict[str, Any]], None]
_WITH_TABLE = "joint"
"""`mount.js` gives the board of this key its table."""
_LONGEST_NAME = 24
_OF_A_PART = ("metrics", "precision_recall")


def board(
    curve: Curve,
    shown: Choice,
    bars: Thresholds,
    view: View,
    handle: Handler,
    *,
    key: str,
    frames: Frames | None = None,
) -> str:
    """Draw the board, which passes what it reports to `handle`. Returns its scene's version."""
    kept = remember(f"{key} board", key, lambda: Board(word=for_page))
    scene, cursor = kept.messages(curve, shown, bars, view).values()
    show(scene, cursor | {"live": frames and frames.message}, handle, key=key)
    return str(scene["version"])


def handler(part: str | None = None) -> Handler:
    """What makes a board's reports the visitor's changes. Its bars are that part's."""

    def handle(change: dict[str, Any]) -> None:
        if not shows_other_data():
            space = workspace()
            space.choose(space.solver.handle(space.choice, change | {"part": part}))

    return handle


@dataclass(frozen=True)
class Dial:
    """An assumption whose slider moves the board while it is held."""

    key: str
    label: str
    usual: tuple[float, ...]
    text: Callable[[float], str]
    now: Callable[[Plan], float | None]
    turned: Callable[[Choice, float], Choice]

    def values(self, plan: Plan) -> list[float]:
        return sorted({*self.usual, *filter(None, [self.now(plan)])})


def _cost_ratio(plan: Plan) -> float | None:
    miss, alarm = plan.cost_fn, plan.cost_fp
    is_plain = isinstance(miss, float) and isinstance(alarm, float) and min(miss, alarm) > 0
    return float(f"{float(miss) / float(alarm):.12g}") if is_plain else None


def _at_cost_ratio(choice: Choice, ratio: float) -> Choice:
    choice = choice.following(cost_fn=float(f"{ratio * float(choice.plan.cost_fp):.12g}"))
    return choice.aiming_at("cost") if choice.goal == F_BETA else choice


PREVALENCE = Dial(
    "prevalence-slider",
    "Positives in use",
    (1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9),
    lambda share: f"{100 * share:.4g}%",
    lambda plan: plan.prevalence,
    lambda choice, share: choice.revised(prevalence=share),
)
COST_RATIO = Dial(
    "cost-ratio",
    "False alarms that a miss is worth",
    (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 1000.0),
    "{:,.4g}".format,
    _cost_ratio,
    _at_cost_ratio,
)


def dial(space: Workspace, which: Dial, **options: Any) -> None:
    if (now := which.now(space.choice.plan)) is not None:
        bound(
            st.select_slider,
            which.label,
            now,
            lambda value: space.choose(which.turned(space.choice, value)),
            key=which.key,
            options=which.values(space.choice.plan),
            format_func=which.text,
            **options,
        )


class _Showing(NamedTuple):
    """What `Board` takes."""

    curve: Curve
    choice: Choice
    bars: Thresholds
    view: View


def _showing(
    solver: Solver, choice: Choice, view: View, keep: Keep, *, has_both_bars: bool
) -> tuple[_Showing, PartsTable | None]:
    """The picked part's board and, where there are several, their table."""
    curves, picked = solver.curves, solver.picked(choice)
    curve, bars = curves[picked], solver.bars(choice, picked)
    bars = bars if has_both_bars else PerThreshold(bars.flag)
    if not curves.noun:
        return _Showing(
            curve, solver.shown(choice, with_answer=view.has_goal_controls), bars, view
        ), None
    points, plan = solver.points(choice), choice.plan
    kept = curves, plan, picked, points.by_part | {picked: points.by_part[picked].review}
    parts = keep("parts table", kept, lambda: PartsTable(points, picked, plan))
    view = replace(
        view,
        panels=tuple(p for p in view.panels if p in _OF_A_PART and not curve.lacking),
        tiles=tuple(dict.fromkeys([choice.goal, *curve.words.rates, "flagged"])),
        has_goal_controls=False,
        own_columns=parts.columns,
        subject=quoted(picked) if len(picked) <= _LONGEST_NAME else f"this {curves.noun}",
    )
    return _Showing(curve, solver.shown(choice, picked, with_answer=False), bars, view), parts


def live_board(
    space: Workspace,
    view: View,
    *,
    key: str,
    has_both_bars: bool = True,
    widths: Sequence[int] = (9, 11),
) -> tuple[Curve, Point]:
    """The workspace's board and, for several parts, the table that picks whose it is.

    Returns the curve on show, and what its threshold does.
    """
    solver, work, plan = space.solver, space.work, space.choice.plan
    picked, keep = solver.picked(work.choice), detached()
    view = replace(view, scale=space.scale_for(solver.curves[picked]), lists_rows=True)
    showing = partial(_showing, view=view, has_both_bars=has_both_bars)
    shown, parts = showing(solver, work.choice, keep=remember)

    def frame(which: Dial, value: float) -> dict[str, Any]:
        after = work.changed([], choice=which.turned(work.choice, value))
        curves = after.study(after.choice.plan, keep).curves
        then, table = showing(Solver(curves), after.choice, keep=keeper())
        then = then._replace(view=replace(then.view, tiles=shown.view.tiles))
        return Board(word=for_page).frame(*then) | {"parts": table and table.message}

    sliders = {
        each.key: Slider(each.values(plan), each.now(plan), partial(frame, each))
        for each in (PREVALENCE, COST_RATIO)
        if each.now(plan) is not None
    }
    frames = remember("frames", (work, key, view), lambda: Frames(sliders))
    if parts is None:
        board(*shown, handler(), key=key, frames=frames)
    else:
        left, right = st.columns(widths)
        with right, st.container(key="joint-board"):
            version = board(*shown, handler(picked), key=_WITH_TABLE, frames=frames)
        with left:
            component("showParts")(
                data={"key": _WITH_TABLE, "table": parts.message, "version": version}, key="parts"
            )
    cell_rows(space, shown.bars)
    return shown.curve, shown.curve.at(shown.bars.flag)


def setting_control(space: Workspace) -> None:
    """A switch among the ways of placing every threshold at once, and back to the visitor's own."""
    choice, is_probability = space.choice, space.solver.curves.are_probabilities
    now = space.solver.placed_by(choice)
    names = {"default": "0.5 for all"} if is_probability or now == "default" else {}
    names |= {"shared": "Best shared", "each": "Best for each"}
    names |= {"hand": "Your own"} if choice.by_hand else {}
    bound(
        st.segmented_control,
        "Thresholds in use",
        now,
        lambda setting: space.choose(replace(space.choice, setting=setting, notes=())),
        key="joint-setting",
        options=names,
        label_visibility="collapsed",
    )


def show(
    scene: dict[str, Any],
    cursor: dict[str, Any],
    handle: Handler,
    *,
    key: str,
) -> None:
    """Pass a board its two messages, and `handle` what it reports."""
    was_clinical = is_clinical()

    def on_change() -> None:
        change = st.session_state[key].change
        # The board sends a change again if the answer is slow to come.
        if change and change["serial"] > st.session_state.get(f"{key} serial", 0):
            with clinical_terms(was_clinical):
                handle(change)
            st.session_state[f"{key} serial"] = change["serial"]

    cursor = cursor | {"key": key, "serial": st.session_state.get(f"{key} serial", 0)}
    # Two components, because Streamlit does not send one again that has stayed the same.
    with st.container(gap=None):
        component("showScene")(data=scene | {"key": key}, key=key, on_change_change=on_change)
        component("showCursor")(data=cursor, key=f"{key}-cursor")


def page_script() -> None:
    """Load `static/page.js`. Outside any fragment, so that it can have the whole page run again."""
    component("watchPage")(key="page-script", on_reconnected_change=lambda: None)


_MOST_ROWS, _MOST_CELLS, _LONGEST_CELL = 200, 10_000, 600
_REVIEWED = {
    "review_positives": ("Positives to review", "tp"),
    "review_negatives": ("Negatives to review", "fp"),
}


def cell_rows(space: Workspace, bars: Thresholds) -> None:
    """List the chosen cell's rows in the part that is on the board, nearest its threshold first."""
    cell, curves, picked = space.choice.cell, space.solver.curves, space.solver.picked(space.choice)
    if cell not in CELLS and not (bars.review is not None and cell in _REVIEWED):
        return
    scores, words = space.scores, curves.first.words
    title, counted_as = _REVIEWED.get(cell) or (metric(cell).label, cell)
    title = words.cells[cell].capitalize() if cell in words.cell_meanings else title

    def nearest(limit: int) -> pd.DataFrame:
        curve = curves.with_rows(picked) if curves.whole else scores.curve
        rows = curve.rows_in(
            counted_as, bars.flag if cell in ("tp", "fp") else bars.outer, limit=limit
        )
        if cell in _REVIEWED:
            rows = rows[rows_of(curve).keys[rows].astype(float) < curve.oriented(bars.flag)]
        return scores.rows(rows)

    limit = max(1, min(_MOST_ROWS, _MOST_CELLS // len(scores.table.columns)))
    rows = remember("cell rows", (scores, cell, bars, curves, picked), lambda: nearest(limit))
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

    roles, shown = space.scores.roles, space.curve
    real = shown.with_prevalence(None)
    column = roles.weight or roles.count
    sentences = [f"Each row counts as its {column}."] if column else []
    if shown.is_rescaled and space.solver.curves.noun:
        sentences += ["The board rescales their number to the prevalence in use."]
    elif shown.is_rescaled:
        use = setting(shown.prevalence, shown.volume).lower().removesuffix(": ")
        sentences += [
            f"The data has {count(real)}, which the board rescales to {count(shown)} {use}."
        ]
    return " ".join(sentences)
