"""Reading 10 million rows, with detection and checks, beside Arrow's parser alone."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import thresholdlab as tl
from benchmarks.timing import Result, duration, show, side_by_side
from thresholdlab.io.formats.write import csv_bytes

ROWS = 10_000_000


def run() -> list[Result]:
    rng = np.random.default_rng(0)
    label = (rng.random(ROWS) < 0.05).astype(np.int8)
    score = 1 / (1 + np.exp(2 - 2 * label - rng.normal(size=ROWS)))
    words = pa.array(["ok", "fraud"]).take(label)
    files = {
        "labels 0 and 1": {"label": label, "score": score},
        "ids and quoted labels": {"id": np.arange(ROWS), "label": words, "score": score},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "scores.csv"
        results = []
        for kind, columns in files.items():
            path.write_bytes(csv_bytes(columns))
            scores = tl.read_scores(path)
            if not (np.array_equal(scores.y, label) and np.array_equal(scores.score, score)):
                raise AssertionError(f"The file with {kind} was misread")
            del scores
            results.append(_beside_arrow(path, kind))
    return results


def _beside_arrow(path: Path, kind: str) -> Result:
    ours, arrow = side_by_side(lambda: tl.read_scores(path), lambda: pa.csv.read_csv(path))
    return Result(
        f"Read a 10M-row CSV, {kind}: time over pyarrow.csv's",
        ours / arrow,
        "×",
        detail=f"{duration(ours)} against {duration(arrow)}",
    )


if __name__ == "__main__":
    show(run())
