"""The board's scripts and styles as text, for hosts that have no server to fetch them from."""

from __future__ import annotations

import gzip
from base64 import b64encode
from functools import cache
from pathlib import Path

from plotly.offline import get_plotlyjs

from thresholdlab.io.formats.write import to_json

STATIC = Path(__file__).with_name("static")
_BOARD = Path(__file__).parents[1]


def script(host: str) -> str:
    """One JavaScript module. It exports what the host's own script makes of Plotly."""
    sources = _read("*.js")
    parts = {"sources": sources, "entry": f"hosts/static/{host}.js", "plotly": _packed_plotly()}
    # No "<" is left that could end a page's script element.
    argument = to_json(parts, compact=True).decode().replace("<", r"\u003c")
    return f"{sources['hosts/static/start.js']}\nexport default await start({argument});\n"


def styles() -> str:
    return "\n".join(_read("*.css").values())


def _read(pattern: str) -> dict[str, str]:
    return {
        path.relative_to(_BOARD).as_posix(): path.read_text(encoding="utf-8")
        for folder in (_BOARD / "static", STATIC)
        for path in sorted(folder.rglob(pattern))
    }


@cache
def _packed_plotly() -> str:
    return b64encode(gzip.compress(get_plotlyjs().encode(), compresslevel=6, mtime=0)).decode()
