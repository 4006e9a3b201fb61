"""A result in the three forms that the terminal, the page and JSON need."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from thresholdlab.report.summary import TextTable


@dataclass(frozen=True)
class Section:
    data: Any
    """Ready for `to_json`."""
    sentences: Sequence[str]
    """The first is the result, and the rest qualify it."""
    tables: Sequence[TextTable] = ()
    details: Sequence[TextTable] = ()
    """Tables that a page keeps behind an expander."""
