"""How long the Compare page takes to draw, and how long Platt scaling takes.

Run it from the repository's root: python -m benchmarks.compare
"""

from __future__ import annotations

import statistics
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from sklearn.linear_model import LogisticRegression

import thresholdlab as tl
from benchmarks.timing import Result, duration, show, side_by_side
from tests.browser.driver import Visit, chromium, serve

ROWS, MODELS, SEGMENTS = 1_000_000, 5, 50
VISITS = 3
DRAWN = """([charts, marks, selector]) =>
    [...document.querySelectorAll('.tl-figure')]
        .filter((chart) => chart.querySelectorAll(selector).length >= marks).length >= charts"""


def run() -> Iterable[Result]:
    yield _platt()
    with tempfile.TemporaryDirectory() as folder, serve() as server, chromium() as browser:
        path = Path(folder) / "models.parquet"
        pa.parquet.write_table(_scores(), path)
        times = [_visit(browser, server.url, path) for _ in range(VISITS)]
    models, segments, weeks = map(statistics.median, zip(*times, strict=True))
    yield Result(
        f"Compare {MODELS} models and {SEGMENTS} segments of {ROWS:,} rows, click to drawn",
        statistics.median(sum(each[:2]) for each in times),
        "s",
        detail=f"models {duration(models)}, segments {duration(segments)}",
    )
    yield Result(f"Follow a threshold over 52 weeks of {ROWS:,} rows, click to drawn", weeks, "s")


def _platt() -> Result:
    table = _scores()
    y, score = table["label"].to_numpy(), table["score_0"].to_numpy()
    curve = tl.sweep(y, score)
    ours, theirs = side_by_side(
        lambda: tl.recalibrate(curve, "platt"), lambda: LogisticRegression().fit(score[:, None], y)
    )
    return Result(
        f"Platt scaling of {ROWS:,} rows with five folds, against one scikit-learn logistic fit",
        theirs / ours,
        "×",
        detail=f"{duration(ours)} against {duration(theirs)}",
    )


def _visit(browser: Any, url: str, path: Path) -> tuple[float, float, float]:
    """A new visitor uploads the file, so no result is left from the last."""
    visit = Visit(browser, url)
    visit.upload(path)
    page = visit.page

    def timed(control: Any, drawn: list[Any]) -> float:
        start = time.perf_counter()
        control.dispatch_event("click")
        page.wait_for_function(DRAWN, arg=drawn)
        taken = time.perf_counter() - start
        visit.settle()
        return taken

    models = timed(visit.sidebar.get_by_role("link", name="Compare"), [3, MODELS, ".js-line"])
    segments = timed(page.get_by_role("tab", name="Segments"), [1, SEGMENTS, ".errorbar"])
    visit.settle()
    start = time.perf_counter()
    page.get_by_role("tab", name="Over time").click()
    page.wait_for_selector(".tl-board[data-settled=true] .tl-timeline", state="attached")
    weeks = time.perf_counter() - start
    visit.context.close()
    return models, segments, weeks


def _scores() -> pa.Table:
    rng = np.random.default_rng(0)
    label, common = rng.random(ROWS) < 0.05, rng.normal(size=ROWS)
    columns = {"label": label.astype(np.int8)}
    for model in range(MODELS):
        log_odds = common + rng.normal(size=ROWS) + label * (3 - 0.2 * model) - 4
        columns[f"score_{model}"] = 1 / (1 + np.exp(-log_odds))
    columns["date"] = np.datetime64("2024-01-01") + rng.integers(364, size=ROWS).astype(
        "m8[D]"
    ).astype("m8[D]")
    names = pa.array([f"region {index}" for index in range(SEGMENTS)])
    return pa.table(columns | {"segment": names.take(rng.integers(SEGMENTS, size=ROWS))})


if __name__ == "__main__":
    show(run())
