"""What a sample of rows shows about each column, for the guesses to work from."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholdlab.core.classes import class_keys, key
from thresholdlab.io.formats import names
from thresholdlab.io.formats.arrays import as_text, is_missing, is_number, is_numeric
from thresholdlab.io.formats.table import Table
from thresholdlab.io.layouts.cells import (
    entry_fields,
    holds_vectors,
    lists_names,
    read_entries,
    read_numbers,
    read_vectors,
)

_FEWEST_RANKED_ROWS = 10


@dataclass(frozen=True, eq=False)
class Column:
    table: Table
    name: str

    @cached_property
    def title(self) -> str:
        """The name, if somebody chose it, without the number that tells two alike apart."""
        return re.sub(r" \(\d+\)$", "", self.name) if self.table.has_header else ""

    @cached_property
    def cells(self) -> list[str | None]:
        return list(as_text(self.table.sample.data[self.name]).to_pylist())

    @cached_property
    def keys(self) -> Counter[str]:
        """How often each value occurs."""
        found: Counter[str] = Counter()
        for cell, size in Counter(self.cells).items():
            if cell and not is_missing(each := key(cell[:400])):
                found[each] += size
        return found

    @cached_property
    def is_vector(self) -> bool:
        """Whether a cell holds a list of numbers, with or without their classes' names."""
        return bool(self.fields) or holds_vectors(self.table, self.name)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return entry_fields(self.table, self.name)

    @cached_property
    def names_column(self) -> str | None:
        """The column that lists which class each number of a vector is for."""
        if self.fields or not self.is_vector:
            return None
        width = read_vectors(self.table.sample, self.name).shape[1]
        others = (name for name in self.table.columns if name != self.name)
        return next((name for name in others if lists_names(self.table, name, width)), None)

    @property
    def is_named(self) -> bool:
        return bool(self.fields or self.names_column)

    @cached_property
    def vectors(self) -> np.ndarray:
        if self.fields:
            return read_entries(self.table.sample, self.name, *self.fields).values
        return read_vectors(self.table.sample, self.name)

    @cached_property
    def is_ranked(self) -> bool:
        """Whether every cell's numbers fall, with no names to say which class each is for."""
        if self.width < 2 or self.is_named or np.any(np.diff(self.vectors) > 0):
            return False
        steps = np.diff(read_vectors(self.table, self.name))
        return not np.any(steps > 0) and int(np.sum(steps[:, 0] < 0)) >= _FEWEST_RANKED_ROWS

    @property
    def width(self) -> int:
        """How many numbers a cell holds."""
        return self.vectors.shape[1] if self.is_vector else 1

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most values are numbers. The others are reported if the column is used."""
        if is_number(self.table.data[self.name].type):
            return len(self.values) > 0
        return 2 * sum(n for each, n in self.keys.items() if is_numeric(each)) > self.keys.total()

    @cached_property
    def numbers(self) -> np.ndarray:
        return read_numbers(self.table.sample, self.name, strict=False).astype(float)

    @cached_property
    def values(self) -> np.ndarray:
        return self.numbers[np.isfinite(self.numbers)]

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and bool(np.all(self.values == np.round(self.values)))

    @cached_property
    def levels(self) -> int:
        """How many different numbers it holds."""
        return len(set(self.values.tolist()))

    @property
    def is_flag(self) -> bool:
        return self.is_whole and bool(np.all(np.abs(self.values) <= 1))

    @cached_property
    def is_share(self) -> bool:
        """Whether the values lie from 0 to 1, give or take a softmax's rounding."""
        return self.is_numeric and bool(np.all(np.abs(self.values - 0.5) < 0.501))

    @property
    def is_fractional(self) -> bool:
        return self.is_numeric and not self.is_whole

    @property
    def is_graded(self) -> bool:
        return self.is_fractional and self.levels > 3

    @property
    def is_categorical(self) -> bool:
        return not (self.is_vector or self.is_graded)

    @property
    def is_binary(self) -> bool:
        """Whether two values, not fractions, fill the column but for a few strays."""
        if self.is_vector or self.is_fractional:
            return False
        return 0 < 0.9 * self.keys.total() <= sum(size for _, size in self.keys.most_common(2))

    @property
    def is_id(self) -> bool:
        if self.is_fractional or self.is_vector:
            return False
        return names.is_id(self.title) or (self.is_id_run and not names.suggests_score(self.title))

    @property
    def is_id_run(self) -> bool:
        """Whether it numbers the rows."""
        is_count = names.mentions(self.title, names.PLAIN_COUNT)
        if is_count or not self.is_whole or len(self.values) < 4:
            return False
        return self.levels == len(self.values) and bool(np.median(np.diff(self.values)) == 1)

    def correlation(self, other: Column) -> float:
        """Spearman's, which is negative between the scores of two classes. 0 when unknown."""
        both = np.isfinite(self.numbers) & np.isfinite(other.numbers)
        pair = self.numbers[both], other.numbers[both]
        # Importing scipy.stats for this would take longer than the rest of a command.
        ranks = [np.searchsorted(np.sort(values), values) for values in pair]
        return float(np.corrcoef(ranks)[0, 1]) if all(each.any() for each in ranks) else 0.0


def sum_to_one(columns: Sequence[Column]) -> bool:
    """Whether the rows add up to 1 or to 100, as far as rounded figures can."""
    with np.errstate(all="ignore"):
        totals = np.sum([column.numbers for column in columns], axis=0)
    totals = totals[np.isfinite(totals)]
    slack = 0.006 * len(columns)
    return len(totals) > 0 and any(np.mean(abs(totals / t - 1) < slack) > 0.9 for t in (1, 100))


def look_like_logits(values: np.ndarray) -> bool:
    """Whether rows of class scores mean something only beside each other.

    Not so for probabilities, their logarithms, votes, or a margin beside its negative.
    """
    values = values[np.isfinite(values).all(axis=1)]
    if values.shape[1] < 2 or not len(values) or not np.any(np.abs(values - 0.5) > 0.501):
        return False
    totals = values.sum(axis=1)
    is_constant = np.ptp(totals) <= 0.02 * np.abs(values).max()
    is_log = np.abs(np.logaddexp.reduce(values, axis=1)).max() < 0.01
    return bool(not is_log and not (is_constant and (values.shape[1] == 2 or values.min() >= 0)))


def columns_by_class(
    columns: Iterable[Column], classes: Sequence[str], label: str = ""
) -> list[dict[int, Column]]:
    """For each model, the columns whose names say which class they score, by that class."""
    columns = [column for column in columns if column.title and column.is_numeric]
    spellings = _class_spellings(classes, label)
    exact = {key(name): index for index, name in enumerate(classes)}
    models: dict[tuple[str, ...], dict[int, Column]] = defaultdict(dict)
    for column in columns:
        if key(column.name) in exact:
            models[()].setdefault(exact[key(column.name)], column)
        elif match := _named_class(name_words(column.name), spellings, len(classes)):
            stem, index = match
            models[stem].setdefault(index, column)
    return [
        dict(sorted(model.items()))
        for stem, model in models.items()
        if _is_by_class(stem, list(model.values()), len(classes), columns)
    ]


def name_words(name: str) -> tuple[str, ...]:
    return names.words(re.sub(r"(?<=\d)\.0+\b", "", name))


def _class_spellings(classes: Sequence[str], label: str) -> dict[tuple[str, ...], int]:
    keys = class_keys(classes)
    spellings: dict[tuple[str, ...], int] = {
        (each,): index for each, index in keys.items() if len(each) > 2 or each.isdigit()
    }
    event = tuple(word for word in names.words(label) if word not in names.FILLER | names.TRUTH)
    if "yes" in keys and event and not names.mentions(label, names.LABEL):
        spellings[event] = keys["yes"]  # is_fraud goes with prob_fraud
    spellings |= {name_words(name): index for index, name in enumerate(classes)}
    return {words: spellings[words] for words in sorted(spellings, key=len, reverse=True) if words}


def _named_class(
    words: tuple[str, ...], spellings: dict[tuple[str, ...], int], classes: int
) -> tuple[tuple[str, ...], int] | None:
    """The rest of the name, and the class that it ends or begins with or has inside."""
    for spelling in filter(lambda each: each[0] in words, spellings):
        index = spellings[spelling]
        last = len(words) - len(spelling)
        for at in range(last, -1, -1):
            # In true_probability, "true" is no class.
            if words[at : at + len(spelling)] == spelling and (at or spelling != ("true",)):
                before, after = words[:at], words[at + len(spelling) :]
                if _is_incidental(before, spelling, after):
                    continue
                if before[-1:] not in (("not",), ("non",), ("no",)):
                    return before + after, index
                return (before[:-1] + after, 1 - index) if classes == 2 else None
    return None


def _is_incidental(before: tuple[str, ...], found: tuple[str, ...], after: tuple[str, ...]) -> bool:
    """The 0 in prob_fold_0 and the no in prob_no_smote name no class."""
    if found[0].isdigit():
        return bool(before) and before[-1] in names.NUMBERED
    return found in (("no",), ("non",), ("false",)) and not names.SCORE.issuperset(after)


def _is_by_class(
    stem: tuple[str, ...], model: list[Column], classes: int, columns: list[Column]
) -> bool:
    """Names alone mislead: score_1 and score_2 may be two models, not two classes."""
    is_scored = stem in ((), ("class",)) or names.suggests_score(" ".join(stem))
    own = set(model)
    family = [c for c in columns if c in own or name_words(c.name)[:-1] == stem]
    if len(model) == classes:
        is_opposed = model[0].correlation(model[1]) < 0 if classes == 2 else is_scored
        # Two classes' logits can rise together.
        is_plain = not names.LOGIT.isdisjoint(stem) or not (stem or model[0].name.isdigit())
        return is_plain or is_opposed or sum_to_one(model) or sum_to_one(family)
    if not any(word.isdigit() for c in model for word in set(name_words(c.name)) - set(stem)):
        return is_scored
    # A lone p1 is for class 1, but beside p0 it is only the second of the classes 1 and 2.
    is_alone = all(c in model or not c.name[-1].isdigit() for c in family)
    is_last = model[0].name[-1].isdigit() or set(stem) <= names.SCORE | {"class"}  # not top1_prob
    return (
        is_alone
        and is_last
        and classes == 2
        and not (names.PROBABILITY | {"class"}).isdisjoint(stem)
    )
