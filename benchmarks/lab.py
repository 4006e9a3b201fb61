"""The imbalance lab: how fast it redraws, and how it bears a classroom."""

from __future__ import annotations

import asyncio
import json
import statistics
import time
from collections.abc import Iterable
from typing import Any

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import connect

from benchmarks.timing import Result, show
from tests.browser.driver import Visit, chromium, serve

VISITORS = 30
PAUSE_SECONDS = 5
ROUNDS = 8
_REDRAWS = 15
_PATIENCE_SECONDS = 30
# From the click until the board has been rebuilt, and a frame has shown all of its charts.
_TIME_A_REDRAW = """async () => {
    const plane = () => document.querySelector('.tl-panel-plane');
    const [old, start] = [plane(), performance.now()];
    [...document.querySelectorAll('button')].find((b) => b.innerText.includes('New draw')).click();
    do await new Promise(requestAnimationFrame);
    while (plane() === old || !document.querySelector('.tl-board[data-settled="true"]'));
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def run() -> Iterable[Result]:
    with serve() as server, chromium() as browser:
        visit, times = Visit(browser, f"{server.url}/lab"), []
        for _ in range(_REDRAWS):
            times.append(visit.page.evaluate(_TIME_A_REDRAW))
            visit.settle()
    detail = f"median of {_REDRAWS} new draws in Chromium; slowest {max(times):.0f} ms"
    yield Result("Lab: new data to a redrawn board", statistics.median(times), "ms", detail=detail)

    with serve() as server:
        waits, errors = asyncio.run(_classroom(server.url.replace("http", "ws", 1)))
        errors += server.log().count("Traceback")
        busy = sum(psutil.Process(server.pid).cpu_times()[:2])
    job = f"Lab: {VISITORS} visitors acting every {PAUSE_SECONDS} s"
    median = 1000 * statistics.median(waits)
    detail = f"{len(waits)} actions; median {median:.0f} ms; {busy:.0f} s of CPU"
    yield Result(f"{job}, 95th percentile", 1000 * np.quantile(waits, 0.95), "ms", detail=detail)
    yield Result(f"{job}, errors", errors, "errors")


async def _classroom(url: str) -> tuple[list[float], int]:
    """The teacher opens the lab. Then the room joins, each on a seed that nobody shares."""
    await _attend(url, VISITORS, rounds=0)
    found = await asyncio.gather(*(_attend(url, number, ROUNDS) for number in range(VISITORS)))
    return [wait for each in found for wait in each.waits], sum(each.errors for each in found)


async def _attend(url: str, number: int, rounds: int) -> _Visitor:
    rng = np.random.default_rng(number)
    await asyncio.sleep(rng.uniform(0, PAUSE_SECONDS))
    async with connect(f"{url}/_stcore/stream", max_size=None, proxy=None) as socket:
        visitor = _Visitor(socket, f"seed={1000 * number}")
        start = time.perf_counter()
        await visitor.rerun()
        for turn in range(1, rounds + 1):
            await asyncio.sleep(start + turn * PAUSE_SECONDS - time.perf_counter())
            await visitor.act(rng)
    return visitor


class _Visitor:
    """Speaks Streamlit's protocol as the browser does, and draws nothing."""

    def __init__(self, socket: Any, link: str) -> None:
        self.socket, self.link = socket, link
        self.widgets: dict[str, Any] = {}
        self.picked = {"Model": "Neural network", "Remedy": "None", "Training imbalance": "1:9"}
        self.page = self.fragment = ""
        self.held: set[str] = set()
        self.waits: list[float] = []
        self.errors = 0

    async def act(self, rng: np.random.Generator) -> None:
        """Change one thing at random, which the link that comes back must show."""
        name = rng.choice(["New draw", "board", *self.picked])
        widget, before = self.widgets[name], self.link
        state = WidgetState(id=widget.id)
        if name == "New draw":
            state.trigger_value = True
        elif name == "board":
            change = {"flag": f"{rng.random():.6f}", "serial": len(self.waits) + 1}
            state.id = f"$$STREAMLIT_INTERNAL_KEY_{widget.id}__events"
            state.json_trigger_value = json.dumps([{"event": "change", "value": change}])
        else:
            now = self.picked[name]
            self.picked[name] = rng.choice([option for option in widget.options if option != now])
            if name == "Training imbalance":
                state.string_array_value.data.append(self.picked[name])
            else:
                state.string_value = self.picked[name]
        start = time.perf_counter()
        await self.rerun(state)
        self.waits.append(time.perf_counter() - start)
        self.errors += self.link == before

    async def rerun(self, *states: WidgetState) -> None:
        message = BackMsg()
        request = message.rerun_script
        request.page_name, request.query_string = "lab", self.link
        request.page_script_hash, request.fragment_id = self.page, self.fragment
        request.cached_message_hashes.extend(self.held)
        request.widget_states.widgets.extend(states)
        await self.socket.send(message.SerializeToString())
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while self._read(ForwardMsg.FromString(await self.socket.recv())):
                pass

    def _read(self, message: ForwardMsg) -> bool:
        """Take in a message, and say whether more will follow."""
        if message.metadata.cacheable:
            self.held.add(message.hash)
        if message.HasField("page_info_changed"):
            self.link = message.page_info_changed.query_string
        if message.HasField("navigation"):
            self.page = message.navigation.page_script_hash
        element = message.delta.new_element
        kind = element.WhichOneof("type")
        if kind == "exception" or (kind == "html" and "tl-notice tl-error" in element.html.body):
            self.errors += 1
        elif kind in ("button", "selectbox", "slider"):
            widget = getattr(element, kind)
            self.widgets[widget.label] = widget
        elif kind == "bidi_component" and element.bidi_component.id.endswith("-lab"):
            self.widgets["board"], self.fragment = element.bidi_component, message.delta.fragment_id
        return not message.HasField("script_finished")


if __name__ == "__main__":
    show(run())
