"""How large each class is, from a file of labels or from a table of counts or shares."""

from __future__ import annotations

from dataclasses import replace

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.text import quoted
from thresholdlab.io import names
from thresholdlab.io.columns.classes import ABSENT
from thresholdlab.io.columns.guess.labels import no_label
from thresholdlab.io.columns.left_out import LeftOut, read_sizes
from thresholdlab.io.columns.resolve import Guesser
from thresholdlab.io.columns.roles import NONE
from thresholdlab.io.columns.survey import Column
from thresholdlab.io.table import Table


def count_cases(guess: Guesser) -> dict[str, float]:
    table, given = guess.table, guess.given.located(guess.table)
    columns = list(guess.columns.values())
    counts = [c for c in columns if c.is_whole and names.is_just(c.title, names.COUNT)]
    others = [c for c in columns if c not in counts and c.name != given.count]
    words = [column for column in others if not column.is_numeric]
    if given.label is None and (len(others) == 1 or _is_by_class(words, table)):
        guess = Guesser(table, replace(given, label=(words or others)[0].name))
    if not (label := guess.roles.label):
        raise no_label(table, can_join=False)
    if not (classes := guess.classes):
        raise InputError(f"The column {quoted(label)} has no labels.")
    sizes = given.count
    if sizes is None and max(classes.sizes) == 1:
        sizes = _sizes_column([column for column in columns if column.name != label])
    elif sizes is None and len(columns) <= 3:
        sizes = next((c.name for c in counts if names.mentions(c.name, names.PLAIN_COUNT)), None)
    if not sizes:
        return dict(zip(classes.names, classes.sizes, strict=True))
    unlabelled = LeftOut.of(classes.codes == ABSENT, classes.codes, classes.names)
    labelled = replace(classes, codes=unlabelled.dropped_from(classes.codes))
    totals = labelled.totals(read_sizes(table, sizes, unlabelled)).tolist()
    return {k: int(n) if n.is_integer() else n for k, n in zip(classes.names, totals, strict=True)}


def _is_by_class(words: list[Column], table: Table) -> bool:
    """Whether the table has one column of words, with a row for each."""
    return len(words) == 1 and not words[0].is_id and len(words[0].keys) == len(table)


def _sizes_column(columns: list[Column]) -> str | None:
    """Beside classes that each occur once, the column of their counts or shares."""
    numbers = [c for c in columns if c.is_numeric and not (c.is_id and c.is_whole)]
    named = [c for c in numbers if c.is_whole and names.is_just(c.title, names.COUNT)]
    shares = [c for c in numbers if any(abs(c.values.sum() / t - 1) < 0.02 for t in (1, 100))]
    is_lone = len(numbers) == 1 and numbers[0].is_whole and numbers[0].values.min() > 1
    for found in named[:1], shares, numbers if is_lone else []:
        if len(found) == 1 and not names.mentions(found[0].title, names.WEIGHT):
            return found[0].name
    if numbers:
        question = "Each class has one row. Which column holds its count or share, if any?"
        raise AmbiguousInputError(question, "count", [*(c.name for c in numbers), NONE])
    return None
