"""The frame around every page: navigation, the sidebar, and errors in plain words."""

from __future__ import annotations

from pathlib import Path

import streamlit as st

from thresholdlab.ui.server import APP_ROOT, BOARD_STATIC, STATIC
from thresholdlab.ui.sidebar import sidebar
from thresholdlab.ui.status import data_status, upload_problem
from thresholdlab.ui.visitor import visitor
from thresholdlab.ui.widgets import plainly

# File and address, title, icon, and whether the page analyses the loaded scores.
_PAGES = (
    ("explore", "Explore", "tune", True),
    ("decide", "Decide", "flag", True),
    ("compare", "Compare", "compare_arrows", True),
    ("calibration", "Calibration", "straighten", True),
    ("lab", "Imbalance lab", "science", False),
    ("priors", "Class priors", "balance", False),
    ("export", "Export", "ios_share", True),
)


def page_path(name: str) -> Path:
    """For `st.switch_page` and `st.page_link`, which need it absolute."""
    return APP_ROOT / "pages" / f"{name}.py"


def main() -> None:
    st.set_page_config(page_icon=str(STATIC / "icon.svg"), layout="wide", initial_sidebar_state=270)
    st.logo(str(STATIC / "logo.svg"), icon_image=str(STATIC / "icon.svg"))
    st.html(STATIC / "shell.css")
    st.html(BOARD_STATIC / "board.css")
    pages = [
        st.Page(
            page_path(name),
            title=title,
            icon=f":material/{icon}:",
            url_path="home" if name == "explore" else name,
        )
        for name, title, icon, _ in _PAGES
    ]
    # The first page answers only at the root, but people will guess its name from the others'.
    alias = st.Page(
        lambda: st.switch_page(pages[0]), title="Opening", url_path="explore", visibility="hidden"
    )
    page = st.navigation([*pages, alias])
    st.set_page_config(page_title=f"{page.title} · ThresholdLab")

    @plainly
    def draw() -> None:
        sidebar(visitor())
        # One container whatever it holds, so that the page below keeps its place and its state.
        with st.container(gap="xsmall"):
            upload_problem(visitor(), page, next(p for p in pages if p.url_path == "priors"))
            if any(uses_scores for _, title, _, uses_scores in _PAGES if title == page.title):
                data_status(visitor())
        page.run()

    draw()
