"""The tab whose page is being drawn: its workspace, and its address bar."""

from __future__ import annotations

import re
import secrets
import time
from dataclasses import dataclass, replace
from weakref import ReferenceType, ref

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from thresholdlab.ui.memory import forget
from thresholdlab.ui.workspace import samples
from thresholdlab.ui.workspace.address import arrive, link_of
from thresholdlab.ui.workspace.source import Source
from thresholdlab.ui.workspace.state import Workspace, first_choice
from thresholdlab.ui.workspace.store import Store

COOKIE = "thresholdlab"
STORE = Store(
    is_open=lambda tab: runtime.exists() and runtime.get_instance().is_active_session(tab)
)


@dataclass
class Tab:
    """One Streamlit session. It holds no data, so that the store alone decides what is kept."""

    id: str
    key: str
    has_cookie: bool
    """Without one, the key is known to this session only, and a reload loses the workspace."""
    seen: float = 0.0
    drawn: ReferenceType[Source] | None = None
    """The data as it was when the whole page was last drawn."""
    writes_address: bool = False


TABS: dict[str, Tab] = {}


def new_key() -> str:
    return secrets.token_hex(32)


def is_key(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch("[0-9a-f]{64}", text))


def this_tab() -> Tab:
    if "tab" not in st.session_state:
        context, cookie = get_script_run_ctx(), st.context.cookies.get(COOKIE, "")
        key = cookie if is_key(cookie) else new_key()
        tab = Tab(context.session_id if context else key, key, is_key(cookie), time.monotonic())
        st.session_state["tab"] = TABS[tab.id] = tab
    return st.session_state["tab"]


def workspace() -> Workspace:
    """The visitor's workspace. Ask afresh in each callback and fragment."""
    tab = this_tab()
    return STORE.get(tab.key, tab.id, _newcomer)


def begin_page(*, has_own_address: bool) -> Workspace:
    """The workspace, at the start of a whole page. A new tab first takes in its address."""
    tab, space = this_tab(), workspace()
    if tab.drawn is None:
        _read_file_again(space)
        if not has_own_address:
            arrive(space, st.query_params.to_dict())
    elif tab.drawn() is not space.source:
        forget()
        if space.last_drawn and space.last_drawn() is space.source:
            st.toast("The data was changed in another tab. This browser's tabs share their work.")
    tab.drawn = space.last_drawn = ref(space.source)
    tab.writes_address = not has_own_address
    return space


def keep_in_step() -> None:
    """Draw the whole page again if the data has changed under a fragment, as from another tab."""
    if (drawn := this_tab().drawn) and drawn() is not workspace().source:
        st.rerun()


def write_address() -> None:
    if this_tab().writes_address and (link := link_of(workspace())) != st.query_params.to_dict():
        st.query_params.from_dict(link)


def _newcomer() -> Workspace:
    opening = samples.opening()
    if opening.is_usable:
        return Workspace(opening, first_choice(opening))
    return Workspace(samples.SAMPLES["Card fraud"], draft=opening)


def _read_file_again(space: Workspace) -> None:
    """Follow the command's file if it has changed on disk since this workspace read it."""
    source, opening = space.source, samples.opening()
    if source.content is opening.content and source.version != opening.version:
        space.open(replace(source, version=opening.version))
