"""Messages for users, and the errors that carry them.

A message holds the options that it mentions as data. The library words them as keywords, the
command as flags and the page as controls.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from thresholdlab.core.text import listed


@dataclass(frozen=True)
class Option:
    """Something that the user can set, by its keyword in Python, and perhaps a value for it."""

    name: str
    value: str | None = None

    def __str__(self) -> str:
        return f"`{self.name}`" if self.value is None else f"`{self.name}={self.value!r}`"


class Message(str):
    """Text in which each interface can word the options its own way.

    >>> message = Message("Name it with ", Option("score"), ".")
    >>> message, worded(message, lambda option: f"--{option.name}")
    ('Name it with `score`.', 'Name it with --score.')
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Message:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message


def worded(text: str | Exception, name: Callable[[Option], str]) -> str:
    """A note or an error, with each option in it as `name` calls it."""
    parts = getattr(text, "parts", None)
    if parts is None:
        return str(text)
    return "".join(name(part) if isinstance(part, Option) else worded(part, name) for part in parts)


class InputError(ValueError):
    """The data or an option cannot be used. The message says what was found and what to do."""

    def __init__(self, *parts: str | Option) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts


class AmbiguousInputError(InputError):
    """The data has two plausible readings. Giving one of `choices` as `option` settles it."""

    def __init__(self, question: str, option: str, choices: Iterable[str]) -> None:
        self.question, self.option, self.choices = question, option, tuple(choices)
        super().__init__(
            question, " Say which with ", Option(option), f": {listed(self.choices, 'or')}."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.question, self.option, self.choices)
