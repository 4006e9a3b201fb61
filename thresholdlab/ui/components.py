"""Mounting the scripts in `static` as Streamlit components."""

from __future__ import annotations

from typing import Any

import streamlit as st

from thresholdlab.ui.server import STATIC_URL


def component(module: str, function: str) -> Any:
    """The component that a function exported by `static/<module>.js` draws."""
    # Declared on every run: a declaration lasts only as long as the runtime that received it.
    return st.components.v2.component(
        f"thresholdlab_{function}",
        js=f'const module = await import(location.origin + "{STATIC_URL}/{module}.js");\n'
        f"export default module.{function};",
        isolate_styles=False,
    )
