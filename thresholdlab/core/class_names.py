"""Matching a class to its name, however that is spelt."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Sequence

from thresholdlab.core.errors import InputError
from thresholdlab.core.labels import NO, YES
from thresholdlab.core.text import listed, quoted


def tidy(text: str) -> str:
    """Text without the stray spaces and invisible marks that copying leaves."""
    return " ".join(re.sub("[\0\u200b\ufeff]", "", unicodedata.normalize("NFC", text)).split())


def key(text: str) -> str:
    """What two spellings of one value share.

    >>> key(" YES"), key("1.0"), key("+1,00"), key("−1")
    ('yes', '1', '1', '-1')
    """
    text = tidy(unicodedata.normalize("NFKC", text)).casefold().replace("−", "-")
    text = re.sub(r"^label_(?=[0-9]+$)", "", text)  # Hugging Face's name for a class number
    if re.fullmatch(r"[-+]?[0-9]{1,15}([.,][0-9]+)?(e[-+]?[0-9]+)?", text):
        return repr(float(text.replace(",", ".")) + 0.0).removesuffix(".0")
    return text


def is_yes_and_no(keys: Collection[str]) -> bool:
    return len(keys) == 2 and len(YES.intersection(keys)) == 1 == len(NO.intersection(keys))


def class_keys(classes: Sequence[str]) -> dict[str, int]:
    """The keys that mean each class: its own, and for a yes and a no, any other yes or no."""
    keys = {key(name): index for index, name in enumerate(classes)}
    if not is_yes_and_no(keys):
        return keys
    yes = next(index for each, index in keys.items() if each in YES)
    return dict.fromkeys(YES, yes) | dict.fromkeys(NO, 1 - yes)


def find_class(classes: Sequence[str], value: object) -> int | None:
    return class_keys(classes).get(key(str(value)))


def class_positions(labels: Sequence[object], classes: Sequence[str], subject: str) -> list[int]:
    """Each label's position among the classes. An exact name comes before another spelling."""
    exact, keys = {name: index for index, name in enumerate(classes)}, class_keys(classes)
    found = [exact.get(name, keys.get(key(name), -1)) for name in map(str, labels)]
    if -1 in found:
        raise InputError(
            f"{subject} names the class {quoted(labels[found.index(-1)])}, but the scores are for "
            f"{listed(classes)}."
        )
    return found
