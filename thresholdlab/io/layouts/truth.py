"""A column of labels as classes, under the roles that say how. Nothing here is guessed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from thresholdlab.core.classes import YES, key
from thresholdlab.core.errors import InputError, OneClassError, Option
from thresholdlab.core.numbers import typed_number
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats.table import Table
from thresholdlab.io.layouts.cells import ABSENT, Classes, read_classes, read_numbers
from thresholdlab.io.roles import Roles


def read_labels(table: Table, roles: Roles) -> Classes:
    """The true classes, where a row with an ignored label has none."""
    if not roles.label:
        return Classes(np.full(len(table), ABSENT), (), ())
    if roles.label_above is None:
        classes = _without(read_classes(table, roles.label), roles.ignore)
        return _filled(classes, roles.positive) if roles.missing_labels == "negative" else classes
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
    blank = 0 if roles.missing_labels == "negative" else ABSENT
    codes = np.where(is_left, blank, values > values.dtype.type(cut)).astype(np.int16)
    sizes = np.bincount(codes + 1, minlength=3)[1:].tolist()
    if not (all(sizes) or roles.multilabel):  # One of many labels may have no positives.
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
    if roles.missing_labels == "negative":
        yield "Rows with no label count as negatives."
    if roles.label_above is not None:
        yield f"The class is '1' where {quoted(roles.label)} is above {roles.label_above}."


def _filled(classes: Classes, positive: str | None) -> Classes:
    """With the rows that have no label as negatives."""
    own, codes = classes.names, classes.codes
    if len(classes) > 2:
        raise InputError(
            Option("missing_labels", "negative"), f" needs two classes, not {listed(own)}."
        )
    if len(classes) == 1:
        own, codes = ("0" if key(own[0]) in YES else f"not {own[0]}", *own), codes + 1
    elif classes:
        codes = np.where(codes < 0, 1 - classes.positive(positive), codes).astype(np.int16)
    return Classes(codes, own, tuple(np.bincount(codes + 1)[1:].tolist()))


def _without(classes: Classes, ignored: Sequence[str]) -> Classes:
    keys = set(map(key, ignored))
    kept = [code for code, name in enumerate(classes.names) if key(name) not in keys]
    if len(kept) == len(classes):
        return classes
    codes = np.full(len(classes) + 1, ABSENT, np.int16)
    codes[kept] = range(len(kept))
    names = tuple(classes.names[code] for code in kept)
    return Classes(codes[classes.codes], names, tuple(classes.sizes[code] for code in kept))
