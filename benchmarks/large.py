"""`thresholdlab summarize` on 200 million rows, in a process that may not pass 2 GB.

The rows are drawn twice from the same seeds: to write them, and to check the counts against them.
`python -m benchmarks.large 20_000_000` tries fewer.
"""

from __future__ import annotations

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit

import thresholdlab as tl
from benchmarks.timing import Result, show

ROWS, ROWS_A_FILE, CAP = 200_000_000, 5_000_000, 2e9


def run(rows: int = ROWS) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        for number, (label, score) in enumerate(_parts(rows)):
            table = pa.table({"label": label.view(np.int8), "score": score})
            pq.write_table(table, f"{folder}/{number}.parquet", use_dictionary=["label"])
        counts = Path(folder) / "counts.csv"
        seconds, peak = _capped("summarize", f"{folder}/*.parquet", "-o", str(counts))
        curve, size = tl.read_scores(counts).curve, counts.stat().st_size
    thresholds = _check(curve, rows)
    job = f"Summarize {rows // 10**6}M rows of Parquet"
    about = f"{size / 1e6:.1f} MB of counts, exact on the rows at all {thresholds:,} thresholds"
    return [
        Result(f"{job}: time", seconds, "s", detail=about),
        Result(f"{job}: peak memory", peak / 1e9, "GB"),
        Result(f"{job}: AUC's bound", curve.auc_error * 1e6, "millionths"),
    ]


def _parts(rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for seed in range(rows // ROWS_A_FILE):
        rng = np.random.default_rng(seed)
        label = rng.random(ROWS_A_FILE) < 0.05
        yield label, expit(2 * rng.normal(size=ROWS_A_FILE) + 4 * label - 5)


def _capped(*words: str) -> tuple[float, int]:
    """A command's seconds and peak resident bytes. It is ended if it passes the cap."""
    start, peak = time.perf_counter(), 0
    command = psutil.Popen([sys.executable, "-m", "thresholdlab", *words], stderr=subprocess.PIPE)
    while command.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, command.memory_info().rss)
        if peak > CAP:
            command.kill()
        time.sleep(0.01)
    _, notes = command.communicate()
    if command.returncode:
        raise AssertionError(f"The command failed at {peak / 1e9:.2f} GB. {notes.decode()}")
    return time.perf_counter() - start, peak


def _check(curve: tl.Curve, rows: int) -> int:
    """Count the rows at every threshold offered. Returns how many those are."""
    table = curve.table(())
    flagged = np.zeros((2, len(table)), dtype=np.int64)
    for label, score in _parts(rows):
        for total, members in zip(flagged, (score[label], score[~label]), strict=True):
            total += len(members) - np.sort(members).searchsorted(table["threshold"])
    np.testing.assert_array_equal(table[["tp", "fp"]].T, flagged)
    return len(table)


if __name__ == "__main__":
    show(run(*map(int, sys.argv[1:])))
