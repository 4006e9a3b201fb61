"""The dashboard in real Chromium. The page's own clock times each action until it has settled."""

from __future__ import annotations

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.files import SIZES, write_scores
from benchmarks.timing import Result, show
from tests.browser.driver import Visit, chromium, serve

# From the last input, or the end of an upload, to the first frame after the page has been busy in
# which it is idle again and stays so for 100 ms. Work behind a progress bar does not count.
STOPWATCH = """() => {
    const isIdle = () => document.querySelector('[data-test-script-state="notRunning"]')
        && !document.querySelector('.tl-board:not([data-settled="true"])')
        && !document.querySelector('[data-testid="stSkeleton"], [data-drawn="false"]');
    const watch = (window.watch = {});
    const start = () =>
        Object.assign(watch, { from: performance.now(), wasBusy: false, taken: null });
    for (const type of ["pointerup", "keydown"])
        addEventListener(type, () => watch.wasBusy || start(), true);
    const send = XMLHttpRequest.prototype.send;
    XMLHttpRequest.prototype.send = function (body) {
        this.addEventListener("load", start);
        return send.call(this, body);
    };
    new MutationObserver(() => {
        const elapsed = () => performance.now() - watch.from;
        if (!watch.from || (watch.taken && elapsed() > watch.taken + 100)) return;
        if (!isIdle()) Object.assign(watch, { wasBusy: true, taken: null });
        else if (watch.wasBusy)
            requestAnimationFrame(() => isIdle() && (watch.taken ??= elapsed()));
    }).observe(document.body, { subtree: true, childList: true, attributes: true });
}"""
# Moves the held bar once a frame, across the axis and back, and gives each frame's length.
DRAG = """async () => {
    const area = document.querySelector(".tl-panel-scores .tl-area");
    const box = area.getBoundingClientRect();
    const frames = [], seen = new Set();
    let last = await new Promise(requestAnimationFrame);
    for (let step = 0; step < 240; step++) {
        const clientX = box.x + box.width * (0.5 + 0.4 * Math.sin(step / 20));
        const place = { pointerId: 1, clientX, clientY: box.y };
        area.dispatchEvent(new PointerEvent("pointermove", place));
        const now = await new Promise(requestAnimationFrame);
        frames.push(now - last);
        seen.add(document.querySelector(".tl-sentence").textContent);
        last = now;
    }
    if (seen.size < 20) throw new Error("the board did not follow the bar");
    return frames;
}"""


def timed(visit: Visit, action: Callable[[], object]) -> float:
    visit.page.evaluate("Object.assign(watch, { from: null, wasBusy: false, taken: null })")
    action()
    visit.page.wait_for_function("watch.taken", timeout=20_000)
    visit.settle()
    return visit.page.evaluate("watch.taken")


def explore_controls(visit: Visit) -> dict[str, Callable[[], object]]:
    page = visit.page
    return {
        "type a threshold": lambda: visit.type("Threshold, typed", 0.31),
        "go to best": lambda: visit.click("Go to best"),
        "beta": lambda: page.get_by_role("slider", name="Beta").press("ArrowRight"),
        "prior": lambda: page.get_by_role("slider", name="Prior").press("ArrowRight"),
        "goal": lambda: page.get_by_label("Goal").press("ArrowDown"),
        "list a cell's rows": lambda: page.locator("[data-cell=fp]").click(),
        "close the list": lambda: page.locator("[data-cell=fp]").click(),
        "score axis": lambda: visit.click("Quantile"),
        "all metrics": lambda: visit.click("All metrics, with formulas and intervals"),
        "prevalence on": lambda: visit.click("Prevalence in use"),
        "prevalence": lambda: visit.type("Positives, %", 1),
        "prevalence off": lambda: visit.click("Prevalence in use"),
    }


def decide_controls(visit: Visit) -> dict[str, Callable[[], object]]:
    return {
        "metric": lambda: visit.select("Optimise", "MCC"),
        "add a constraint": lambda: visit.click("Add a constraint"),
        "its bound": lambda: visit.type("Constraint 1 bound", "80%"),
        "stable": lambda: visit.click("Stable"),
        "guaranteed": lambda: visit.click("Guaranteed"),
        "exact": lambda: visit.click("Exact"),
        "cost": lambda: visit.select("Optimise", "Cost (money)"),
        "a constant cost": lambda: visit.type("A false alarm costs", 5),
        "a cost column": lambda: visit.type("A miss costs", "amount"),
        "two thresholds": lambda: visit.click("Two thresholds"),
        "by capacity": lambda: visit.click("Review capacity and costs"),
        "one threshold": lambda: visit.click("One threshold"),
        "if I am wrong": lambda: visit.click("If I am wrong about costs or prevalence"),
    }


def dragging(visit: Visit) -> dict[str, float]:
    visit.hold()
    visit.drag_to(0.5)
    frame = statistics.median(visit.page.evaluate(DRAG))
    visit.release()
    releases = []
    for share in (0.3, 0.6, 0.4, 0.7, 0.5, 0.35, 0.65):
        visit.hold()
        visit.drag_to(share)
        releases.append(timed(visit, visit.page.mouse.up))
    return {"frame": frame, "release": statistics.median(releases)}


def many_labels(visit: Visit, folder: Path, labels: int = 1000, rows: int = 10_000) -> Result:
    random = np.random.default_rng(0)
    y = random.random((rows, labels)) < np.geomspace(0.2, 0.002, labels)
    score = (1 / (1 + np.exp(2 - 3 * y - random.normal(size=y.shape)))).round(4)
    names = pd.Index([f"topic{at}" for at in range(labels)])
    parts = pd.DataFrame(y, columns=names), pd.DataFrame(score, columns=names + "_score")
    pd.concat(parts, axis=1).to_parquet(folder / "labels.parquet")
    visit.page.set_default_timeout(180_000)
    visit.upload(folder / "labels.parquet")
    visit.page.evaluate(STOPWATCH)
    found = dragging(visit)
    pick = timed(visit, visit.page.get_by_role("rowheader", name="topic3", exact=True).click)
    others = {"release": found["release"], "picking a label": pick}
    others |= {page: timed(visit, partial(visit.go, page)) for page in ("Decide", "Export")}
    detail = "; ".join(f"{name}: {taken:,.0f}" for name, taken in others.items())
    title = f"Median frame while dragging: {labels:,} labels of {rows:,} rows"
    return Result(title, found["frame"], "ms", detail=detail)


def measure(visit: Visit, path: Path) -> dict[str, float | dict[str, float]]:
    found: dict = {"upload": timed(visit, lambda: visit.upload(path))} | dragging(visit)
    found["Explore"] = {name: timed(visit, act) for name, act in explore_controls(visit).items()}
    found["list a cell's rows"] = found["Explore"]["list a cell's rows"]
    found["open Decide"] = timed(visit, lambda: visit.go("Decide"))
    found["Decide"] = {name: timed(visit, act) for name, act in decide_controls(visit).items()}
    for title in ("Compare", "Calibration", "Export"):
        found[f"open {title}"] = timed(visit, lambda title=title: visit.go(title))
    for name in ("Decision record", "Report", "Rows with their decisions"):
        start = time.perf_counter()
        visit.download(name)
        found[f"download {name.lower()}"] = 1000 * (time.perf_counter() - start)
    return found


def payload(visit: Visit, path: Path) -> float:
    """Kilobytes that the server sends to put a file on the board."""
    sizes: list[int] = []
    visit.page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda data: sizes.append(len(data)))
    )
    visit.page.reload()
    visit.settle()
    sizes.clear()
    visit.upload(path)
    return sum(sizes) / 1000


def run() -> Iterator[Result]:
    found: dict = defaultdict(dict)
    with tempfile.TemporaryDirectory() as folder, serve() as server, chromium() as browser:
        # The first pass is thrown away: it loads the modules and scripts that a server loads once.
        for name, size in (("200", 200), *SIZES.items()):
            path, visit = write_scores(Path(folder), size), Visit(browser, server.url)
            visit.page.set_default_timeout(180_000)
            sent = payload(visit, path)
            visit.page.reload()
            visit.settle()
            visit.page.evaluate(STOPWATCH)
            for job, value in (measure(visit, path) | {"payload": sent}).items():
                found[job][name] = value
            visit.context.close()
        labels = many_labels(Visit(browser, server.url), Path(folder))

    def line(job: str, title: str, size: str, unit: str = "ms") -> Result:
        values = found.pop(job)
        others = "; ".join(
            f"{name}: {value:,.0f}" for name, value in values.items() if name != size
        )
        return Result(f"{title}: {size} rows", values[size], unit, detail=others)

    yield line("frame", "Median frame while dragging", "1M")
    yield labels
    yield line("release", "From release to a settled page", "1M")
    yield line("upload", "From a finished upload to the board", "10M")
    yield line("payload", "Sent to the browser for the board", "10M", "kB")
    for page in ("Explore", "Decide"):
        for size, controls in found.pop(page).items():
            slowest = sorted(controls, key=controls.get, reverse=True)
            listed = ", ".join(f"{name} {controls[name]:,.0f}" for name in slowest[:4])
            median = statistics.median(controls.values())
            detail = f"median of {len(controls)}: {median:.0f}; slowest: {listed}"
            yield Result(
                f"Slowest control on {page}: {size} rows",
                controls[slowest[0]],
                "ms",
                detail=detail,
            )
    for job in list(found):
        yield line(job, job[0].upper() + job[1:], "10M")


if __name__ == "__main__":
    show(run())
