"""Every command, from the shell's point of view: start-up, reading and writing included."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow.csv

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
    "adjust FILE --label label --train-prior 0=95,1=5 -o adjusted.csv",
    "summarize FILE --label label --score score -o counts.csv",
)


def run() -> Iterator[Result]:
    ratios = []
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
        for line in LINES:
            if line.startswith(("apply", "adjust")):
                ours, arrows = seconds[line][-1], _arrow_seconds(path, line.split()[-1])
                job_name = f"`{line.split()[0]}` on 10M rows, as a multiple of Arrow's time"
                detail = f"{duration(ours)}; Arrow reads and writes the same in {duration(arrows)}"
                ratios.append(Result(job_name, ours / arrows, "×", detail=detail))
    for line, (small, *larger) in seconds.items():
        detail = "; ".join(
            f"{name}: {duration(taken)}"
            for name, taken in zip(list(SIZES)[1:], larger, strict=True)
        )
        yield Result(f"`{line}`: 200 rows", small, "s", detail=detail)
    yield from ratios


def _arrow_seconds(source: Path, output: str) -> float:
    """To read a command's input, and to write the table that the command wrote."""
    written = pyarrow.csv.read_csv(source.with_name(output))

    def copy() -> None:
        pyarrow.csv.read_csv(source)
        pyarrow.csv.write_csv(written, source.with_name(output))

    return side_by_side(copy, repeats=1, warm_up=False)[0]


if __name__ == "__main__":
    show(run())
