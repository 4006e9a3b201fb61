"""The workspace of the visitor whose page is being drawn."""

from __future__ import annotations

import streamlit as st

from thresholdlab.ui.workspace import samples
from thresholdlab.ui.workspace.state import Workspace


def workspace() -> Workspace:
    if "workspace" not in st.session_state:
        st.session_state["workspace"] = Workspace(samples.opening())
    return st.session_state["workspace"]
