"""The question that the reader asks instead of guessing, and how messages quote users' text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from thresholdlab.core.errors import InputError


class AmbiguousInputError(InputError):
    """The data has two plausible readings.

    Giving one of `choices` as `option`, a field of `Roles` or an argument of the function that
    asked, settles it.
    """

    def __init__(self, question: str, option: str, choices: Iterable[str]) -> None:
        self.question = question
        self.option = option
        self.choices = tuple(choices)
        super().__init__(f"{question} Say which with --{option}: {listed(self.choices, 'or')}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.question, self.option, self.choices)


def quoted(value: object) -> str:
    """A user's value, short and with its control characters spelt out."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def listed(values: Iterable[object], word: str = "and") -> str:
    """The first few values as a phrase.

    >>> listed("abc", "or")
    "'a', 'b' or 'c'"
    """
    items = [quoted(value) for value in values]
    if len(items) > 12:
        items[10:] = [f"{len(items) - 10:,} more"]
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
