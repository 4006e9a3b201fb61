"""What the web server needs beyond Streamlit: the app's files, who may ask, and tidying up."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path, PurePosixPath

import pyarrow as pa
import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.runtime import get_instance
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.state import SessionState

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries a copy of app.py, the pages and the samples; a checkout has them at its top.
APP_ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
STATIC = _PACKAGE / "ui" / "static"
BOARD_STATIC = _PACKAGE / "board" / "static"


def routes() -> list[BaseRoute]:
    """Our scripts, and Plotly from its Python package, so that no other host is asked."""
    plotly = str(files("plotly") / "package_data" / "plotly.min.js")
    base = PurePosixPath("/", st.get_option("server.baseUrlPath"), "thresholdlab")
    return [
        Route(f"{base}/plotly.min.js", lambda _: FileResponse(plotly)),
        Mount(f"{base}/board", StaticFiles(directory=BOARD_STATIC)),
        Mount(f"{base}/ui", StaticFiles(directory=STATIC)),
    ]


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    task = asyncio.create_task(_release_departed_visitors())
    yield
    task.cancel()


async def _release_departed_visitors() -> None:
    """Streamlit holds on to an expired session until others come and go, so empty it here.

    Its sessions have no public name; a browser test covers this.
    """
    known: dict[str, AppSession] = {}
    while True:
        await asyncio.sleep(min(15, max(1, st.get_option("server.disconnectedSessionTTL"))))
        before = known
        known = {
            each.session.id: each.session for each in get_instance()._session_mgr.list_sessions()
        }
        for departed in (gone := before.keys() - known.keys()):
            before[departed].shutdown()
            before[departed]._session_state = SessionState()
            before[departed]._fragment_storage.clear()
        if gone:
            gc.collect()
            pa.default_memory_pool().release_unused()


def middleware() -> list[Middleware]:
    """Streamlit checks the Host of WebSockets only; this applies the same list to every request."""
    hosts = st.get_option("server.allowedHosts") or ["*"]
    return [Middleware(TrustedHostMiddleware, allowed_hosts=hosts), Middleware(_plain_downloads)]


def _plain_downloads(app: ASGIApp) -> ASGIApp:
    """Compressing a large CSV takes ten times as long as making it, so downloads go as they are."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if "/media/" in scope.get("path", ""):
            scope["headers"] = [pair for pair in scope["headers"] if pair[0] != b"accept-encoding"]
        await app(scope, receive, send)

    return handle
