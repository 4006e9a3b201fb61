"""Users' values inside our sentences."""

from __future__ import annotations

from collections.abc import Iterable


def quoted(value: object) -> str:
    """A user's value, without the middle of a long one, and with control characters spelt out."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:40]}…{text[-20:]}")


def joined(texts: Iterable[str], word: str = "and") -> str:
    """The first few texts as a phrase."""
    items = list(texts)
    if len(items) > 12:
        items[10:] = [f"{len(items) - 10:,} more"]
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def listed(values: Iterable[object], word: str = "and") -> str:
    """The first few of a user's values as a phrase.

    >>> listed("abc", "or")
    "'a', 'b' or 'c'"
    """
    return joined(map(quoted, values), word)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
