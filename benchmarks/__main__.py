"""Run the benchmarks, or those named, and write their tables into docs/benchmarks.md."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "benchmarks.md"
HEADER = "| Job | Measured | Detail |\n|---|---|---|\n"
TABLE = re.compile(r"<!-- (\w+) -->\n(?:\|.*\n)*")


def measure(name: str) -> str:
    """A module's rows, from a process of its own so that none inherits another's memory."""
    print(f"\n{name}\n{HEADER}", end="", flush=True)
    words, rows = [sys.executable, "-m", f"benchmarks.{name}"], []
    with subprocess.Popen(words, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        for row in process.stdout or ():
            print(row, end="", flush=True)
            rows += [row] * row.startswith("|")
    if process.returncode:
        raise SystemExit(f"The {name} benchmark failed.")
    return "".join(rows)


def main(names: list[str]) -> None:
    known = TABLE.findall(PAGE.read_text(encoding="utf-8"))
    if unknown := set(names) - set(known):
        raise SystemExit(f"There is no benchmark {min(unknown)!r}. Choose from {', '.join(known)}.")
    for name in names or known:
        table = f"<!-- {name} -->\n{HEADER}{measure(name)}"
        page = PAGE.read_text(encoding="utf-8")
        [old] = (found[0] for found in TABLE.finditer(page) if found[1] == name)
        PAGE.write_text(page.replace(old, table), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
