"""Messages for users, and the errors that carry them.

A message holds the options that it mentions as data. The library words them as keywords, the
command as flags and the page as controls.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from thresholdlab.core.text import listed, quoted


@dataclass(frozen=True)
class Option:
    """Something that the user can set, by its keyword in Python, and perhaps a value for it."""

    name: str
    value: Any = None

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


def require_among(name: str | Option, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is none of the choices, as in "The method is 'a' or 'b', not 'c'"."""
    if value not in (known := list(choices)):
        raise InputError(name, f" is {listed(known, 'or')}, not {quoted(value)}.")


class OneClassError(InputError):
    """The rows lack one of the two classes."""


class NoLabelsError(InputError):
    """The table has scores, and no column that could be their truth."""


@dataclass(frozen=True)
class Answer:
    """One way to settle a question: what it means in plain words, and the options that say so."""

    label: str
    options: Mapping[str, Any]

    @property
    def parts(self) -> tuple[str | Option, ...]:
        """Its options, as the parts of a message."""
        parts: list[str | Option] = []
        for name, value in self.options.items():
            parts += [" ", Option(name, None if value is True else value)]
        return tuple(parts[1:])


class AmbiguousInputError(InputError):
    """The data has two plausible readings. Giving one of `choices` as `option` settles it.

    `answers` lists every way to settle it, among them those that set other or several options.

    >>> AmbiguousInputError("Which sheet?", "sheet", ["A", "B"]).answers[1]
    Answer(label='B', options={'sheet': 'B'})
    """

    def __init__(self, question: str, option: str, choices: Iterable[str | Answer]) -> None:
        self.question, self.option = question, option
        self.answers = tuple(
            each if isinstance(each, Answer) else Answer(each, {option: each}) for each in choices
        )
        values = (answer.options[option] for answer in self.answers if option in answer.options)
        self.choices = tuple(dict.fromkeys(values))
        if all(answer.options == {option: answer.label} for answer in self.answers):
            how = " Say which with ", Option(option), f": {listed(self.choices, 'or')}."
            super().__init__(question, *how)
        else:
            ways = (Message(f" {each.label}: ", *each.parts, ".") for each in self.answers)
            super().__init__(question, *(part for way in ways for part in way.parts))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.question, self.option, self.answers)
