"""Users' values inside our sentences, the terms in use, and results that a notebook shows.

The switch is a context variable, so each thread, and so each visitor, has their own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, ClassVar, TypeVar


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


def capitalised(text: str) -> str:
    """With a first capital, and the others as they are."""
    return text[:1].upper() + text[1:]


Class = TypeVar("Class", bound=type)

_IS_CLINICAL = ContextVar("clinical_terms", default=False)
_TERMS = {
    False: {
        "recall": "recall",
        "Recall": "Recall",
        "precision": "precision",
        "Precision": "Precision",
    },
    True: {
        "recall": "sensitivity",
        "Recall": "Sensitivity",
        "precision": "PPV",
        "Precision": "PPV",
    },
}

CLINICAL_KEYS = ("recall", "specificity", "precision", "npv", "lr_plus", "lr_minus")
"""The metrics that a study of diagnostic accuracy reports."""


class clinical_terms:
    """Word results with sensitivity, specificity, PPV, NPV and likelihood ratios.

    It holds from here on in this thread or, in a `with` statement, for that block. Labels,
    sentences, charts and reports follow it. Numbers, metrics' keys and records' fields do not.

    Parameters
    ----------
    on : bool, default True
        False goes back to recall and precision.

    Examples
    --------
    >>> from thresholdlab import Plan
    >>> with clinical_terms():
    ...     Plan(optimize="precision", require=["recall>=0.9"]).describe()
    'highest PPV with sensitivity ≥ 90%'
    """

    def __init__(self, on: bool = True) -> None:
        self._token = _IS_CLINICAL.set(on)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        _IS_CLINICAL.reset(self._token)

    def __repr__(self) -> str:
        return f"Clinical terms are {'on' if is_clinical() else 'off'}."


def is_clinical() -> bool:
    return _IS_CLINICAL.get()


def in_terms(template: str) -> str:
    """Our own wording, with the term in use for each {recall} and {precision}."""
    return template.format_map(_TERMS[is_clinical()])


def following_terms(*fields: str) -> Callable[[Class], Class]:
    """Decorate a dataclass, so that these fields of text are read in the terms in use."""

    def field_of(name: str) -> property:
        return property(
            lambda self: in_terms(vars(self)[name]),
            lambda self, text: vars(self).update({name: text}),
        )

    def decorate(cls: Class) -> Class:
        for name in fields:
            setattr(cls, name, field_of(name))
        return cls

    return decorate


class Displayed:
    """A result that `report.display` can lay out."""

    render: ClassVar[Callable[[Any], str]]
    """Set by the package's `__init__`, because results know nothing of the layers above them."""

    def _repr_html_(self) -> str:
        return Displayed.render(self)
