"""Text as HTML, for the report and the dashboard."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape


def html_table(table: Sequence[Sequence[str]]) -> str:
    """The first row is the header, and the first column names the rows."""
    header, *rows = table
    head = "".join(
        f'<th scope="col">{escape(name)}</th>' if name else "<td></td>" for name in header
    )
    body = "".join(_row(*row) for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _row(name: str, *cells: str) -> str:
    values = "".join(f"<td>{escape(cell)}</td>" for cell in cells)
    return f'<tr><th scope="row">{escape(name)}</th>{values}</tr>'
