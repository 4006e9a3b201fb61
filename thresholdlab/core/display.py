"""Results that a notebook shows as tables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    """A result that `report.display` can lay out."""

    render: ClassVar[Callable[[Any], str]]
    """Set by the package's `__init__`, because results know nothing of the layers above them."""

    def _repr_html_(self) -> str:
        return Displayed.render(self)
