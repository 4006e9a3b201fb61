"""Matching a class to its name however that is spelt, and telling which is the positive one."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thresholdlab.core.arrays import Bools, as_vector, refuse_rows
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.text import joined, listed, quoted

YES = frozenset(["1", "+", "true", "t", "yes", "y", "pos", "positive"])
YES |= {"wahr", "ja", "vrai", "oui", "verdadero", "si", "sí"}
NO = frozenset(["0", "-1", "-", "false", "f", "no", "n", "neg", "negative"])
NO |= {"falsch", "nein", "faux", "non", "falso"}
_NEGATION = r"(not?|non|kein)[ _-]?"
_USUAL = re.compile(r"ok|normal|good|legit\w*|genuine|benign|healthy|control|safe|ham|clean|pass")


def positive_index(
    classes: Sequence[Any],
    sizes: Sequence[float],
    given: Any = None,
) -> int:
    """The index of the given class, or else of the conventional one (1, true, yes) or the rarer.

    >>> positive_index(["ok", "fraud"], [2, 2]), positive_index([0, 1], [1, 9])
    (1, 1)
    """
    if given is None:
        return _default_positive(classes, sizes)
    index = classes.index(given) if given in classes else find_class([*map(str, classes)], given)
    if index is None:
        found = joined(quoted(each) if isinstance(each, str) else repr(each) for each in classes)
        raise InputError(
            f"The positive class {given!r} is not one of the labels, which are {found}."
        )
    return index


def _default_positive(classes: Sequence[Any], sizes: Sequence[float]) -> int:
    if list(classes) in ([0, 1], [1, 0]):
        return list(classes).index(1)
    names = [key(str(label)) for label in classes]
    # Beside a 2, a 1 is only the first of two codes.
    is_coded = "2" in names

    def is_negation(name: str) -> bool:
        return any(re.fullmatch(_NEGATION + re.escape(other), name) for other in names)

    def rank(index: int) -> tuple[Any, ...]:
        name = names[index]
        is_yes = name in YES and not is_coded
        # Alone, F and N may as well be female and north.
        is_no = name in NO - {"f", "n"} or is_negation(name)
        return is_yes, not is_no, -sizes[index], not _USUAL.fullmatch(name), name

    return max(range(len(names)), key=rank)


def split_classes(
    y_true: ArrayLike, pos_label: Any = None, count: NDArray[Any] | None = None, *, length: int
) -> tuple[Bools, str, str]:
    """Which rows are positive, and the names of the positive and the negative class."""
    found = _two_words(y_true, length)
    masks, classes = found or _two_classes(as_vector(y_true, "y_true", length))
    counted = masks if pos_label is None else []  # only a guess needs the sizes
    sizes = [int(np.count_nonzero(m) if count is None else count[m].sum()) for m in counted]
    index = positive_index(classes, sizes, pos_label)
    return masks[index], str(classes[index]), str(classes[1 - index])


def _two_words(labels: Any, length: int) -> tuple[list[Bools], list[Any]] | None:
    """A series compares far faster than its Python strings. None leaves faults to be found."""
    if not hasattr(labels, "__arrow_c_stream__") or isinstance(
        getattr(labels, "dtype", 0), np.dtype
    ):
        return None
    import narwhals as nw

    series = nw.from_native(labels, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series) or series.dtype not in (
        nw.String,
        nw.Categorical,
        nw.Enum,
    ):
        return None
    if len(series) != length or series.null_count():
        return None
    is_first = (series == series[0]).to_numpy().astype(bool, copy=False)
    classes = [series[0], series[int(is_first.argmin())]]
    seconds = (series == classes[1]).sum()
    is_whole = classes[0] != classes[1] and np.count_nonzero(is_first) + seconds == length
    return ([is_first, ~is_first], classes) if is_whole else None


def _two_classes(labels: NDArray[Any]) -> tuple[list[Bools], list[Any]]:
    """Two comparisons find both classes; sorting the labels would cost more than the sweep."""
    try:
        is_first = labels == labels[0]
        second = int(is_first.argmin())
        is_second = labels == labels[second]
    except (TypeError, ValueError):
        _refuse_missing(labels)
        raise InputError("y_true must hold one number, word or truth value a row.") from None
    classes = labels[[0, second]].tolist()
    found = np.count_nonzero(is_first) + np.count_nonzero(is_second)
    if second and found == len(labels) and None not in classes:
        return [is_first, is_second], classes
    _refuse_missing(labels)
    third = f"is a third label beside {classes[0]!r} and {classes[1]!r}"
    refuse_rows(~(is_first | is_second), labels, "y_true", third)
    raise InputError(
        f"There is only one class, {classes[0]!r}. A threshold needs rows of two classes."
    )


def _refuse_missing(labels: NDArray[Any]) -> None:
    import pandas as pd

    refuse_rows(pd.isna(labels), labels, "y_true", "is missing")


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


def require_positive(classes: tuple[str, str], found: str) -> None:
    """Refuse other data in which the second of these classes is the positive one."""
    if find_class(classes, found) == 1:
        raise InputError(
            f"The positive class was {quoted(classes[0])}, but is {quoted(found)} in the other "
            "data. Read both with ",
            Option("positive", classes[0]),
            ".",
        )


def without_affixes(columns: list[str]) -> list[str]:
    """The part of each name that differs.

    >>> without_affixes([".pred_cat", ".pred_cow"]), without_affixes(["p0", "p1"])
    (['cat', 'cow'], ['0', '1'])
    """
    parts = [re.findall(r"[^\W\d_]+|-?\d+(?:\.\d+)?|.", column) for column in columns]
    for end in (0, -1):
        while all(len(each) > 1 and each[end] == parts[0][end] for each in parts):
            parts = [each[1:] if end == 0 else each[:-1] for each in parts]
    short = ["".join(each) for each in parts]
    return short if len(set(map(key, short))) == len(columns) else list(columns)


def class_positions(labels: Sequence[object], classes: Sequence[str], subject: str) -> list[int]:
    """Each label's position among the classes. An exact name comes before another spelling."""
    exact = {name: index for index, name in enumerate(classes)}
    keys = class_keys(without_affixes(list(classes))) | class_keys(classes)
    found = [exact.get(name, keys.get(key(name), -1)) for name in map(str, labels)]
    if -1 in found:
        raise InputError(
            f"{subject} names the class {quoted(labels[found.index(-1)])}, but the scores are for "
            f"{listed(classes)}."
        )
    return found
