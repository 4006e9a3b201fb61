"""The board and the charts as Streamlit components. Their other half is `static/mount.js`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import streamlit as st

from thresholdlab.board.choice import Choice
from thresholdlab.board.messages import Board
from thresholdlab.board.panels import View
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.selection.goals import Thresholds
from thresholdlab.core.text import clinical_terms, is_clinical
from thresholdlab.ui.memory import remember
from thresholdlab.ui.wording import for_page


def board(curve: Curve, choice: Choice, bars: Thresholds, view: View, *, key: str) -> None:
    """Draw the board, and keep `choice` up to date with it."""
    kept = remember(f"{key} board", key, lambda: Board(word=for_page))
    messages = kept.messages(curve, choice, bars, view)
    show(**messages, handle=lambda change: choice.handle(change, curve), key=key)


def show(
    scene: dict[str, Any],
    cursor: dict[str, Any],
    handle: Callable[[dict[str, Any]], None],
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


def component(function: str) -> Any:
    """The component that one of `mount.js`'s functions draws."""
    # Declared on every run: a declaration lasts only as long as the runtime that received it.
    # The address is relative to the page's, so that it holds under any path prefix.
    return st.components.v2.component(
        f"thresholdlab_{function}",
        js='const mount = await import(new URL("thresholdlab/ui/mount.js", document.baseURI));\n'
        f"export default mount.{function};",
        isolate_styles=False,
    )
