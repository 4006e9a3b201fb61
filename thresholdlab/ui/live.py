"""Frames for the sliders that change a whole scene. Its other half is `static/live.js`.

Streamlit's slider reports nothing while it is held. So the browser fetches the board for each of
its steps beforehand, outside Streamlit's runs, and shows the one under the thumb.
"""

from __future__ import annotations

import asyncio
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.io.formats.write import to_json

_LONGEST_WAIT, _POLL_SECONDS = 100, 0.05


@dataclass(frozen=True)
class Slider:
    values: Sequence[Any]
    now: Any
    frame: Callable[[Any], dict[str, Any]]
    """What `Board.frame` gives at a value. It runs in a thread, so it must not call Streamlit."""


class Frames:
    """One board's sliders, by their widgets' keys. Only that board knows the token."""

    def __init__(self, sliders: Mapping[str, Slider]) -> None:
        self.sliders, self.context = sliders, copy_context()
        token = secrets.token_hex(16)
        _ON_SHOW[token] = self
        self.message = {
            "token": token,
            "sliders": {
                key: {"size": len(each.values), "now": each.values.index(each.now)}
                for key, each in sliders.items()
            },
        }


_ON_SHOW: WeakValueDictionary[str, Frames] = WeakValueDictionary()
_DRAWING: set[object] = set()
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def drawing() -> Iterator[None]:
    """While anyone's page is being drawn, frames that are only fetched ahead wait."""
    _DRAWING.add(run := object())
    try:
        yield
    finally:
        _DRAWING.discard(run)


async def serve_frame(request: Request) -> Response:
    asked, options = request.path_params, request.query_params
    for _ in range(_LONGEST_WAIT if "ahead" in options else 0):
        if _DRAWING or _ONE_AT_A_TIME.locked():
            await asyncio.sleep(_POLL_SECONDS)
    frames = _ON_SHOW.get(asked["token"])
    slider = frames and frames.sliders.get(asked["key"])
    if not (frames and slider and asked["step"] < len(slider.values)):
        return Response(status_code=204)

    def make() -> dict[str, Any]:
        with _ONE_AT_A_TIME:
            return frames.context.copy().run(slider.frame, slider.values[asked["step"]])

    try:
        frame = await run_in_threadpool(make)
    except (InputError, GoalNotMetError):  # Letting go there says why.
        return Response(status_code=204)
    # Moving the bar changes every frame's counts, but none of its charts.
    frame = frame | {"layout": None} if options.get("has") == frame["version"] else frame
    return Response(to_json(frame, compact=True), 200, {"cache-control": "no-store"})
