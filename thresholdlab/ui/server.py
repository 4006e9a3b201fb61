"""What the web server needs beyond Streamlit: the app's files, who may ask, and tidying up."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import PurePosixPath

import pyarrow as pa
import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.runtime import get_instance
from streamlit.runtime.state import SessionState

from thresholdlab.ui.live import serve_frame
from thresholdlab.ui.paths import BOARD_STATIC, STATIC
from thresholdlab.ui.workspace.current import COOKIE, STORE, TABS, is_key, new_key

_SWEEP_SECONDS = 2
_RECONNECT_SECONDS = 60
_LONGEST_VISIT_SECONDS = 7 * 24 * 3600


def routes() -> list[BaseRoute]:
    """Our scripts, and Plotly from its Python package, so that no other host is asked."""
    plotly = str(files("plotly") / "package_data" / "plotly.min.js")
    base = PurePosixPath("/", st.get_option("server.baseUrlPath"), "thresholdlab")
    return [
        Route(f"{base}/plotly.min.js", lambda _: FileResponse(plotly)),
        Route(f"{base}/frames/{{token}}/{{key}}/{{step:int}}", serve_frame),
        Mount(f"{base}/board", StaticFiles(directory=BOARD_STATIC)),
        Mount(f"{base}/ui", StaticFiles(directory=STATIC)),
    ]


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    task = asyncio.create_task(_tidy_up())
    yield
    task.cancel()


async def _tidy_up() -> None:
    states: dict[str, SessionState] = {}
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        if STORE.expire() | _close_departed_tabs(states):
            gc.collect()
            pa.default_memory_pool().release_unused()


def _close_departed_tabs(states: dict[str, SessionState]) -> bool:
    """Streamlit holds on to a session, and to the results in it, until others come and go.

    A tab that returns later gets a new session, which finds the workspace by the cookie. One that
    has no cookie keeps its session for as long as the workspace lasts.
    """
    now, closed = time.monotonic(), False
    for tab in list(TABS.values()):
        if session := get_instance().get_app_session(tab.id):
            tab.seen, states[tab.id] = now, session.session_state
        elif tab.key not in STORE or (tab.has_cookie and now - tab.seen > _RECONNECT_SECONDS):
            get_instance().close_session(TABS.pop(tab.id).id)
            if (state := states.pop(tab.id, None)) is not None:
                # The last session stays referenced, and `clear` would leave its callbacks' data.
                SessionState.__init__(state)
            closed = True
    return closed


def middleware() -> list[Middleware]:
    """Streamlit checks the Host of WebSockets only; this applies the same list to every request."""
    return [Middleware(_known_hosts), Middleware(_browser_cookie), Middleware(_plain_downloads)]


def _known_hosts(app: ASGIApp) -> ASGIApp:
    """A load balancer asks for our health by address, and the answer gives nothing away."""
    guarded = TrustedHostMiddleware(app, st.get_option("server.allowedHosts") or ["*"])
    health = str(PurePosixPath("/", st.get_option("server.baseUrlPath"), "_stcore/health"))

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        await (app if scope.get("path") == health else guarded)(scope, receive, send)

    return handle


def _browser_cookie(app: ASGIApp) -> ASGIApp:
    """Give a browser, with its first page, the secret that its workspace is kept under."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                request = Request(scope)
                # A redirect from /decide/ would scope the cookie to that folder.
                is_page = "text/html" in request.headers.get("accept", "")
                if is_page and message["status"] in (200, 304):
                    MutableHeaders(scope=message).append("set-cookie", _cookie(request))
            await send(message)

        await app(scope, receive, send_with_cookie)

    return handle


def _cookie(request: Request) -> str:
    # With no Path, the browser takes the page's folder, which is right behind any proxy.
    is_secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
    key = known if is_key(known := request.cookies.get(COOKIE)) else new_key()
    # It must outlast the workspace, whose time only starts when the last tab closes.
    age = round(60 * STORE.minutes) + _LONGEST_VISIT_SECONDS
    return f"{COOKIE}={key}; Max-Age={age}; HttpOnly; SameSite=Lax{'; Secure' * is_secure}"


def _plain_downloads(app: ASGIApp) -> ASGIApp:
    """Compressing a large CSV takes ten times as long as making it, so downloads go as they are."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if "/media/" in scope.get("path", ""):
            scope["headers"] = [pair for pair in scope["headers"] if pair[0] != b"accept-encoding"]
        await app(scope, receive, send)

    return handle
