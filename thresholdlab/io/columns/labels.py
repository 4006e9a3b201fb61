"""Labels that are not plainly two classes: codes for "no label", shares and ratings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from thresholdlab.core.class_names import is_yes_and_no, key
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, OneClassError, Option
from thresholdlab.core.numbers import typed_number
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.columns.cells import read_numbers
from thresholdlab.io.columns.classes import ABSENT, Classes, read_classes
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.columns.survey import Column
from thresholdlab.io.table import Table

_MOST_CLASSES_OFFERED = 10


def read_labels(table: Table, roles: Roles) -> Classes:
    """The true classes, where a row with an ignored label has none."""
    if not roles.label:
        return Classes(np.full(len(table), ABSENT), (), ())
    if roles.label_above is None:
        return _without(read_classes(table, roles.label), roles.ignore)
    cut = typed_number(str(roles.label_above))
    if cut is None:
        raise InputError(Option("label_above"), f" is a number, not {quoted(roles.label_above)}.")
    ignored = [typed_number(value) for value in roles.ignore]
    is_left = np.zeros(len(table), bool)
    if None in ignored:  # a word such as "unsure" among the numbers
        cells = read_classes(table, roles.label)
        is_left = _without(cells, roles.ignore).codes == ABSENT
    values = read_numbers(table, roles.label, strict=not is_left.any())
    is_left |= np.isnan(values) | np.isin(values, np.array(ignored, values.dtype))
    codes = np.where(is_left, ABSENT, values > values.dtype.type(cut)).astype(np.int16)
    sizes = np.bincount(codes + 1, minlength=3)[1:].tolist()
    if not all(sizes):
        amount = "No" if sizes[0] else "Every"
        raise OneClassError(
            f"{amount} label in {quoted(roles.label)} is above {cut:g}, which leaves one class. "
            "Change ",
            Option("label_above"),
            ".",
        )
    return Classes(codes, ("0", "1"), tuple(sizes))


def label_notes(roles: Roles) -> Iterator[str]:
    if roles.ignore:
        yield f"Rows labelled {listed(roles.ignore, 'or')} count as having no label."
    if roles.label_above is not None:
        yield f"The class is '1' where {quoted(roles.label)} is above {roles.label_above}."


def graded_question(label: Column, rivals: Sequence[Column] = ()) -> AmbiguousInputError:
    """For labels such as the share of raters who said yes."""
    others = [Answer(f"The truth is in {quoted(c.name)}", {"label": c.name}) for c in rivals]
    named = {"label": label.name} if rivals else {}
    return AmbiguousInputError(
        f"{quoted(label.name)} holds numbers from {label.values.min():g} to "
        f"{label.values.max():g}, not two classes. Above which is a row positive?",
        "label_above",
        [*(Answer(each.label, {**named, **each.options}) for each in _cuts(label)), *others],
    )


def third_label_question(label: Column, classes: Classes, roles: Roles) -> InputError:
    strays = _strays(classes)
    others = [name for name in classes.names if name != strays[0]]
    cell = label.table.describe_cell(label.name, classes.first_row(classes.names.index(strays[0])))
    found = f"{cell}, {'a third' if len(others) == 2 else 'another'} label beside {listed(others)}."
    if len(classes) > _MOST_CLASSES_OFFERED and not label.is_numeric:
        how = Option("label"), ", or tell one class from the others with ", Option("positive")
        return InputError(found, " Name another column with ", *how, " and ", Option("rest"), ".")
    sets = [[name] for name in strays] if len(classes) == 3 else [strays[:-2]]
    answers = [
        Answer(f"Leave out the rows labelled {listed(names, 'or')}", {"ignore": _one_or_all(names)})
        for names in ([*roles.ignore, *each] for each in sets)
        if len(classes) <= _MOST_CLASSES_OFFERED and roles.positive not in names
    ]
    answers += _cuts(label) if label.is_numeric and roles.positive is None else []
    for name in classes.names[:_MOST_CLASSES_OFFERED] if not roles.positive else [roles.positive]:
        answers.append(Answer(f"{quoted(name)} against the rest", {"positive": name, "rest": True}))
    question = f"{found} If that is no mistake in the file, what are the two classes?"
    return AmbiguousInputError(question, next(iter(answers[0].options)), answers)


def _one_or_all(values: list[str]) -> str | tuple[str, ...]:
    return values[0] if len(values) == 1 else tuple(values)


def _strays(classes: Classes) -> list[str]:
    """The classes from the likeliest stray: a yes and a no come last, and else the commonest."""
    keys = [key(name) for name in classes.names]
    pairs = [{"0", "1"}] if {"0", "1"} <= set(keys) else []
    pairs += [{a, b} for a in keys[:20] for b in keys[:20] if is_yes_and_no({a, b})]
    usual = pairs[0] if pairs else set()

    def rank(code: int) -> tuple[bool, int, int]:
        return keys[code] in usual, classes.sizes[code], -classes.first_row(code)

    return [classes.names[code] for code in sorted(range(len(classes)), key=rank)]


def _cuts(label: Column) -> list[Answer]:
    """The usual cuts of a share, or else each step of a short scale, or else the quartiles."""
    levels = np.unique(label.values)
    if label.is_share:
        below = levels[levels < 0.5]
        cuts = [(below[-1] + 0.5) / 2] if 0.5 in levels and len(below) else []
        cuts += [0.5, 0.0]
    elif len(levels) <= _MOST_CLASSES_OFFERED:
        cuts = levels.tolist()
    else:
        cuts = np.quantile(label.values, [0.5, 0.75, 0.25], method="lower").tolist()
    cuts = [cut for cut in cuts if levels[0] <= cut < levels[-1]] or [np.mean(levels[[0, -1]])]
    short = dict.fromkeys(float(f"{cut:.6g}") for cut in cuts)
    return [Answer(f"Positive above {cut:g}", {"label_above": cut}) for cut in short]


def _without(classes: Classes, ignored: Sequence[str]) -> Classes:
    keys = set(map(key, ignored))
    kept = [code for code, name in enumerate(classes.names) if key(name) not in keys]
    if len(kept) == len(classes):
        return classes
    codes = np.full(len(classes) + 1, ABSENT, np.int16)
    codes[kept] = range(len(kept))
    names = tuple(classes.names[code] for code in kept)
    return Classes(codes[classes.codes], names, tuple(classes.sizes[code] for code in kept))
