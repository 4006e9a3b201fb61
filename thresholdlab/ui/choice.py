"""Moved to `board.choice`. This goes when its last importer has followed."""

from typing import Any

from thresholdlab.board import choice
from thresholdlab.board.choice import F_BETA
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.thresholds import PerThreshold

__all__ = ["F_BETA", "Choice"]


def Choice(plan: Any = None, *placed: float, **rest: Any) -> Any:
    return choice.Choice(plan or Plan(), PerThreshold(*placed) if placed else None, **rest)
