"""One threshold that flags, and perhaps a second that sends rows to review."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

Action = Literal["flag", "review"]
Value = TypeVar("Value")
Other = TypeVar("Other")


@dataclass(frozen=True)
class PerThreshold(Generic[Value]):
    """Something for each threshold of a decision: its number, its point or its evidence."""

    flag: Value
    review: Value | None = None

    @property
    def outer(self) -> Value:
        """For the threshold short of which rows pass."""
        return self.flag if self.review is None else self.review

    def items(self) -> list[tuple[Action, Value]]:
        """In the order in which a row is tested."""
        if self.review is None:
            return [("flag", self.flag)]
        return [("flag", self.flag), ("review", self.review)]

    def map(self, convert: Callable[[Value], Other]) -> PerThreshold[Other]:
        return PerThreshold(*map(convert, self))

    def __getitem__(self, action: Action) -> Value:
        return self.flag if action == "flag" else self.outer

    def __iter__(self) -> Iterator[Value]:
        return (value for _, value in self.items())


Thresholds = PerThreshold[float]
