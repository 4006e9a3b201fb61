"""Open each layout as a user would, with no options, and judge what the command made of it."""

from __future__ import annotations

import argparse
import inspect
import io
import json
import runpy
import shlex
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

from benchmarks.layouts.kit import Draw, Layout, Reading
from benchmarks.timing import Result, show
from thresholdlab.cli.main import main as command

HERE = Path(__file__).parent
RIGHT, FAIR, NEEDLESS, WRONG = VERDICTS = (
    "read rightly",
    "one fair question",
    "a needless question or a refusal",
    "read wrongly",
)


def layouts(source: Path) -> Iterator[tuple[str, Layout]]:
    """What each function that returns a layout draws, in a module or a folder of them."""
    for module in sorted(source.glob("[!_]*.py")) if source.is_dir() else [source]:
        for name, maker in runpy.run_path(str(module)).items():
            if inspect.isfunction(maker) and maker.__annotations__.get("return") == "Layout":
                yield name, maker(Draw(name))


def choose(path: Path, *options: str) -> tuple[Reading | None, str]:
    """The reading, if the command gave a result, and what it said."""
    out, said = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(said):
        try:
            status = command(["choose", str(path), "--json", *options])
        except (Exception, SystemExit) as error:
            return None, f"{said.getvalue()}crashed: {error!r}"
    if status:
        return None, said.getvalue()
    out.seek(0)
    record = json.load(out)
    curves = [(p["counts"], p["auc"]) for p in (record.get("parts") or {"": record}).values()]
    reading = [(n["tp"] + n["fn"], n["fp"] + n["tn"], auc or 0) for n, auc in curves]
    roles = {role: record["columns"].get(role) for role in ("label", "score", "positive")}
    return reading, f"{said.getvalue()}took {roles}"


def is_right(reading: Reading | None, layout: Layout) -> bool:
    return reading is not None and any(
        len(right) == len(reading) and np.allclose(sorted(right), sorted(reading), 0, 2e-4)
        for right in layout.right
    )


def judge(layout: Layout, path: Path) -> tuple[str, str]:
    reading, said = choose(path)
    if reading is not None:
        detail = f"{said}\n(positives, negatives, AUC) {reading[:3]}, not {layout.right[0][:3]}"
        return RIGHT if is_right(reading, layout) else WRONG, detail
    offered = [line for line in said.splitlines() if line.lstrip().startswith("--")]
    for place, answer in enumerate(offered, 1):
        if is_right(choose(path, *shlex.split(answer, comments=True))[0], layout):
            return FAIR if layout.ask else NEEDLESS, f"{said}Answer {place} is right."
    return NEEDLESS, said + "No answer leads straight to a right reading." * bool(offered)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.layouts", description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, default=HERE, help="a module or a folder")
    parser.add_argument("--only", default="", metavar="TEXT", help="layouts with this in the name")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="only write the files there")
    args = parser.parse_args()
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for name, layout in layouts(args.source):
            if args.only not in name:
                continue
            path = layout.write((args.write or Path(scratch)) / name)
            if args.write:
                continue
            verdict, detail = judge(layout, path)
            tally[verdict] += 1
            if verdict in (NEEDLESS, WRONG):
                print(f"{path.name}: {verdict}", *detail.splitlines(), sep="\n    ", flush=True)
    total = tally.total()
    show(
        Result(f"Published layouts: {v}", 100 * tally[v] / total, "%", f"{tally[v]} of {total}")
        for v in VERDICTS
        if total
    )


if __name__ == "__main__":
    main()
