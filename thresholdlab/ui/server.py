"""What the web server needs beyond Streamlit: where the app's files are, and who may ask."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries a copy of the top level's app.py, pages and samples; a checkout has them beside it.
APP_ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
STATIC = _PACKAGE / "ui" / "board" / "static"
STATIC_URL = "/thresholdlab/board"


def routes() -> list[BaseRoute]:
    """The board's scripts, and Plotly from its Python package, so that no other host is asked."""
    plotly = str(files("plotly") / "package_data" / "plotly.min.js")
    return [
        Route("/thresholdlab/plotly.min.js", lambda _: FileResponse(plotly)),
        Mount(STATIC_URL, StaticFiles(directory=STATIC)),
    ]


def middleware() -> list[Middleware]:
    """Streamlit checks the Host of WebSockets only; this applies the same list to every request."""
    hosts = st.get_option("server.allowedHosts") or ["*"]
    return [Middleware(TrustedHostMiddleware, allowed_hosts=hosts)]
