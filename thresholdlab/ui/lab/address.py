"""Keeping the lab and the address bar in step."""

from __future__ import annotations

import streamlit as st

from thresholdlab.board.lab.state import Lab
from thresholdlab.ui.widgets import was_drawn


def visitors_lab() -> Lab:
    """The visitor's lab, in step with the address bar.

    An address that differs while the lab stood still is a new link, or the browser's Back button.
    Coming from another page leaves the address bare, which keeps the lab as it was.
    """
    state, address = st.session_state, st.query_params.to_dict()
    lab = state.get("lab state")
    # Streamlit forgets a widget while its page is away, and so tells a return from Back.
    is_new = address != state.get("lab link") and (address or was_drawn("lab-lesson"))
    if lab is None or (is_new and lab.link() == state["lab link"]):
        lab = state["lab state"] = Lab.opened(address)
    state["lab link"] = link = lab.link()
    if link != address:
        st.query_params.from_dict(link)
    return lab
