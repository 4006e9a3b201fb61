"""Every command, from the shell's point of view: start-up, reading and writing included."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.files import SIZES, write_scores
from benchmarks.timing import Result, duration, show, side_by_side

LINES = (
    "evaluate FILE --threshold 0.5",
    "choose FILE --require recall>=0.8 --save decision.json",
    "choose FILE --method stable",
    "choose FILE --require fpr<=0.05 --confidence 0.95",
    "choose FILE --cost-fn amount --capacity 0.02",
    "check decision.json FILE",
    "apply decision.json FILE -o decided.csv",
    "report decision.json FILE",
    "compare FILE",
    "adjust FILE --label label --train-prior 0=95,1=5",
    "summarize FILE --label label --score score -o counts.csv",
)


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        seconds: dict[str, list[float]] = {line: [] for line in LINES}
        for size in SIZES.values():
            path = write_scores(Path(folder), size)
            for line in LINES:
                words = [
                    sys.executable,
                    "-m",
                    "thresholdlab",
                    *line.replace("FILE", path.name).split(),
                ]
                job = partial(subprocess.run, words, cwd=folder, check=True, capture_output=True)
                # The small file's runs warm up the imports, and a file just written is cached.
                is_small = size < 1000
                seconds[line] += side_by_side(job, repeats=3 if is_small else 1, warm_up=is_small)
    for line, (small, *larger) in seconds.items():
        detail = "; ".join(
            f"{name}: {duration(taken)}"
            for name, taken in zip(list(SIZES)[1:], larger, strict=True)
        )
        yield Result(f"`{line}`: 200 rows", small, "s", detail=detail)


if __name__ == "__main__":
    show(run())
