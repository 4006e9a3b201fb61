"""The errors that ThresholdLab raises on purpose. Their messages are written for users."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thresholdlab.core.point import Point


class InputError(ValueError):
    """The data or an option cannot be used. The message says what was found and what to do."""


class GoalNotMetError(ValueError):
    """No threshold meets the goal. `nearest` comes closest, where one does."""

    def __init__(self, message: str, nearest: Point | None = None) -> None:
        super().__init__(message)
        self.nearest = nearest
