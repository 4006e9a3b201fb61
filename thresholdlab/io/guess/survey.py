"""What a sample of rows shows about each column, for the guesses to work from."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholdlab.core.arrays import are_probabilities
from thresholdlab.core.classes import class_keys, key
from thresholdlab.core.errors import InputError
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import as_text, factorize, is_number, is_numeric
from thresholdlab.io.formats.table import Table
from thresholdlab.io.layouts.cells import (
    ABSENT,
    entry_fields,
    holds_vectors,
    lists_names,
    read_entries,
    read_numbers,
    read_vectors,
    without_missing,
)
from thresholdlab.io.layouts.decoding import Decoding

_FEWEST_RANKED_ROWS = 10
CLEAR_Z, CLEAR_GAP = 2.33, 0.05
"""An AUC is clearly off chance if it is this many standard errors from a half, and this far."""
ENOUGH_ROWS = 30
_ROWS_A_CLASS = 5000


@dataclass(frozen=True, eq=False)
class Column:
    table: Table
    name: str
    rows: Table | None = None
    """The rows to judge by, if not the table's usual sample."""

    @property
    def sample(self) -> Table:
        return self.rows or self.table.sample

    @cached_property
    def title(self) -> str:
        """The name, if somebody chose it, without the number that tells two alike apart."""
        return re.sub(r" \(\d+\)$", "", self.name) if self.table.has_header else ""

    @cached_property
    def cells(self) -> list[str | None]:
        return list(as_text(self.sample.data[self.name]).to_pylist())

    @cached_property
    def _coded(self) -> tuple[np.ndarray, list[str]]:
        codes, values = factorize(self.sample.data[self.name])
        keys = [key((cell or "")[:400]) for cell in as_text(values).to_pylist()]
        kept = {each: at for at, each in enumerate(sorted(without_missing(set(keys))))}
        return np.array([kept.get(each, ABSENT) for each in keys], int)[codes], list(kept)

    @property
    def codes(self) -> np.ndarray:
        """Each row's position among `keys`, or `ABSENT`."""
        return self._coded[0]

    @cached_property
    def keys(self) -> Counter[str]:
        """How often each value occurs."""
        codes, keys = self._coded
        return Counter(dict(zip(keys, np.bincount(codes + 1)[1:].tolist(), strict=True)))

    def codes_among(self, classes: Sequence[str]) -> np.ndarray:
        """Each row's position among these classes, or `ABSENT`."""
        known = class_keys(classes)
        return np.array([*(known.get(each, ABSENT) for each in self.keys), ABSENT])[self.codes]

    def holds(self, classes: Sequence[str]) -> bool:
        """Whether most of its values are among these classes."""
        if self.is_fractional or self.is_vector:
            return False
        return 2 * int(np.sum(self.codes_among(classes) >= 0)) > self.keys.total()

    @cached_property
    def is_vector(self) -> bool:
        """Whether a cell holds a list of numbers, with or without their classes' names."""
        if self.fields or not holds_vectors(self.table, self.name):
            return bool(self.fields)
        with suppress(InputError):  # Lists of uneven length are ids or tokens, unless so named.
            return bool(self.vectors.ndim)
        return names.suggests_score(self.title)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        is_plain = is_number(self.table.data[self.name].type)
        return () if is_plain else entry_fields(self.table, self.name)

    @cached_property
    def names_column(self) -> str | None:
        """The column that lists which class each number of a vector is for."""
        if self.fields or not self.is_vector:
            return None
        width = read_vectors(self.sample, self.name).shape[1]
        truth = names.TRUTH | {"y", "target", "label"}  # whose one-hot rows list 0 and 1 too
        others = (n for n in self.table.columns if n != self.name and not names.is_just(n, truth))
        return next((name for name in others if lists_names(self.table, name, width)), None)

    @property
    def is_named(self) -> bool:
        return bool(self.fields or self.names_column)

    @property
    def decoding(self) -> Decoding:
        """How its cells hold their numbers, with nothing done to those yet."""
        length = self.width if self.is_vector and not self.is_named else None
        return Decoding(
            column=self.name, length=length, names=self.names_column, fields=self.fields
        )

    @cached_property
    def vectors(self) -> np.ndarray:
        if self.fields:
            return read_entries(self.sample, self.name, *self.fields).values
        return read_vectors(self.sample, self.name)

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
        looks_so = is_number(self.table.data[self.name].type) or (
            2 * sum(n for each, n in self.keys.items() if is_numeric(each)) > self.keys.total()
        )
        return looks_so and len(self.values) > 0  # LABEL_2 has a number's key, but is none.

    @cached_property
    def numbers(self) -> np.ndarray:
        return read_numbers(self.sample, self.name, strict=False).astype(float)

    @cached_property
    def values(self) -> np.ndarray:
        return self.numbers[np.isfinite(self.numbers)]

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and bool(np.all(self.values == np.round(self.values)))

    @cached_property
    def levels(self) -> int:
        """How many different numbers it holds."""
        return len(np.unique(self.values))

    @property
    def is_flag(self) -> bool:
        return self.is_whole and bool(np.all(np.abs(self.values) <= 1))

    @cached_property
    def is_share(self) -> bool:
        """Whether the values lie from 0 to 1, give or take a softmax's rounding."""
        return self.is_numeric and are_probabilities(self.values)

    @property
    def is_fractional(self) -> bool:
        return self.is_numeric and not self.is_whole

    @property
    def is_graded(self) -> bool:
        return self.is_fractional and self.levels > 3

    @property
    def is_categorical(self) -> bool:
        return self.width == 1 and len(self.keys) <= 2 if self.is_vector else not self.is_graded

    @cached_property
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


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's, which is negative between the scores of two classes. 0 when unknown."""
    both = np.isfinite(first) & np.isfinite(second)
    # Importing scipy.stats for this would take longer than the rest of a command.
    ranks = [np.searchsorted(np.sort(values), values) for values in (first[both], second[both])]
    return float(np.corrcoef(ranks)[0, 1]) if all(each.any() for each in ranks) else 0.0


class Fit:
    """How well scores tell the rows where `y` is 1 from those where it is 0."""

    def __init__(self, y: np.ndarray, score: np.ndarray) -> None:
        sides = (score[(y == side) & ~np.isnan(score)] for side in (0, 1))
        self.low, self.high = (np.sort(s[:: len(s) // _ROWS_A_CLASS + 1]) for s in sides)
        m, n = len(self.low), len(self.high)
        wins = sum(self.low.searchsorted(self.high, side).sum() for side in ("left", "right"))
        self.auc = float(wins / (2 * m * n)) if m and n else 0.5
        self.noise = math.sqrt((m + n + 1) / (12 * m * n)) if m and n else math.inf
        """The AUC's standard error for scores that say nothing."""
        self.lift = abs(self.auc - 0.5)
        self.is_clear = self.lift > max(CLEAR_GAP, CLEAR_Z * self.noise)
        """Whether it is off chance, either way round."""

    def beats(self, other: Fit, by: float) -> bool:
        return self.is_clear and self.lift > other.lift + by

    @property
    def is_cut(self) -> bool:
        """Whether a threshold parts the classes, with next to no room as a perfect model leaves.

        Scores that were rounded after the cut can tie across it.
        """
        if not self.is_clear:
            return False
        lower, upper = (self.low, self.high) if self.auc > 0.5 else (self.high, self.low)
        levels = len(np.unique(lower)) + len(np.unique(upper))  # on a scale, a step is no room
        room = 0.1 if levels < 5 else max(0.1, 1.5 / levels)
        room = room if len(lower) + len(upper) >= ENOUGH_ROWS else 1
        with np.errstate(all="ignore"):
            ends = np.array([lower[0], lower[-1], upper[0], upper[-1]], float)
            scales = (ends, np.log(ends)) if ends[0] > 0 else (ends,)  # a long tail hides a gap
            return all(0 <= c - b < room * (d - a) for a, b, c, d in scales)


def is_fixed(values: np.ndarray, by: np.ndarray) -> bool:
    """Whether rows with the same code have the same value."""
    last = np.zeros(by.max() + 2, values.dtype)
    last[by] = values
    return bool(np.array_equal(last[by], values))


def determines(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the first codes settle the second, in the rows that have both."""
    both = (first >= 0) & (second >= 0)
    first, second = first[both].astype(int), second[both]
    return bool(len(first) and np.ptp(first)) and is_fixed(second, first)


def sum_to_one(columns: Sequence[Column]) -> bool:
    """Whether the rows add up to 1 or to 100, as far as rounded figures can."""
    with np.errstate(all="ignore"):
        totals = np.sum([column.numbers for column in columns], axis=0)
    totals = totals[np.isfinite(totals)]
    # Where positives are rare, the true class's probability is nearly always the complement.
    slack, most = 0.006 * len(columns), 0.9 if len(columns) > 2 else 0.995
    return len(totals) > 0 and any(np.mean(abs(totals / t - 1) < slack) > most for t in (1, 100))


def class_sets(columns: Sequence[Column]) -> list[list[Column]]:
    """Each model's columns, where it has one a class: they add up to 1, or are logits or top k."""
    plain = [c for c in columns if c.is_fractional]
    shares = [c for c in plain if c.values.min() >= 0 and c.values.max() <= 100.1]
    alike: dict[tuple[int, tuple[str, ...]], list[Column]] = defaultdict(list)
    for column in plain:
        words = name_words(column.title)
        for kind, stem in enumerate((words[:-1], words[1:], words[:1], words[-1:])):
            alike[kind, stem] += [column] * (len(words) > 1)
    # Means add up as the rows do, which spares trying every run and every pair on the rows.
    means = np.array([column.values.mean() for column in shares])
    sums = np.r_[0, means.cumsum()]
    runs, pairs = (
        np.argwhere(np.triu((abs(totals - 1) < 0.02) | (abs(totals - 100) < 2), 1)).tolist()
        for totals in (sums - sums[:, None], means + means[:, None])
    )
    runs.sort(key=lambda run: round(abs(math.remainder(sums[run[1]] - sums[run[0]] - 1, 99)), 9))
    groups = [*alike.values(), *(shares[a:b] for a, b in runs[:200])]
    groups += [[shares[a], shares[b]] for a, b in pairs[:200]]
    logits = [g for (_, stem), g in alike.items() if not names.LOGIT.isdisjoint(stem)]
    found = _top_k_sets(columns)
    taken = {column for group in found for column in group}
    for group in groups:
        if len(group) > 1 and taken.isdisjoint(group) and (group in logits or sum_to_one(group)):
            found.append(group)
            taken.update(group)
    return found


def _top_k_sets(columns: Iterable[Column]) -> list[list[Column]]:
    """Columns that begin alike, of which most rows fill the same few with probabilities."""
    alike: dict[tuple[str, ...], list[Column]] = defaultdict(list)
    for column in columns:
        # A rare class may be listed in no row of the sample.
        if column.is_share or column.sample.data[column.name].null_count == len(column.sample):
            alike[name_words(column.title)[:1]].append(column)

    def is_top_k(group: list[Column]) -> bool:
        values = np.column_stack([column.numbers for column in group])
        filled, totals = np.isfinite(values).sum(axis=1), np.nansum(values, axis=1)
        return bool(1 < np.median(filled) == filled.max() < len(group) and totals.max() < 1.02)

    return [group for group in alike.values() if len(group) > 2 and is_top_k(group)]


def look_like_logits(values: np.ndarray) -> bool:
    """Whether rows of class scores mean something only beside each other.

    Not so for probabilities, their logarithms, votes, or a margin beside its negative.
    """
    values = values[np.isfinite(values).all(axis=1)]
    if values.shape[1] < 2 or are_probabilities(values):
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
    top_k = _top_k_sets(columns) if models else []
    return [
        dict(sorted(model.items()))
        for stem, model in models.items()
        if _is_by_class(stem, list(model.values()), len(classes), columns, top_k)
    ]


def name_words(name: str) -> tuple[str, ...]:
    return names.words(re.sub(r"(?<=\d)\.0+\b", "", name))


def _class_spellings(classes: Sequence[str], label: str) -> dict[tuple[str, ...], int]:
    keys = class_keys(classes)
    spellings: dict[tuple[str, ...], int] = {
        (each,): index for each, index in keys.items() if len(each) > 2 or each.isdigit()
    }
    event = tuple(word for word in names.words(label) if word not in names.FILLER | names.TRUTH)
    spellings |= {name_words(name): index for index, name in enumerate(classes)}
    spellings = {words: spellings[words] for words in sorted(spellings, key=len)[::-1] if words}
    if "yes" in keys and event and not names.mentions(label, names.LABEL):
        spellings.setdefault(event, keys["yes"])  # is_fraud goes with prob_fraud
    return spellings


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
    stem: tuple[str, ...],
    model: list[Column],
    classes: int,
    columns: list[Column],
    top_k: list[list[Column]],
) -> bool:
    """Names alone mislead: score_1 and score_2 may be two models, not two classes."""
    is_scored = stem in ((), ("class",)) or names.suggests_score(" ".join(stem))
    is_scored = is_scored or any({*model} <= {*group} for group in top_k)
    own = set(model)
    family = [c for c in columns if c in own or name_words(c.name)[:-1] == stem]
    if len(model) == classes:
        is_opposed = (
            correlation(model[0].numbers, model[1].numbers) < 0 if classes == 2 else is_scored
        )
        # Two classes' logits can rise together.
        is_plain = not names.LOGIT.isdisjoint(stem) or not (stem or model[0].name.isdigit())
        return is_plain or is_opposed or sum_to_one(model) or sum_to_one(family)
    if not any(word.isdigit() for c in model for word in set(name_words(c.name)) - set(stem)):
        return is_scored
    # A lone p1 is for class 1, but beside p0 it is only the second of the classes 1 and 2.
    is_alone = all(c in model or not c.name[-1].isdigit() for c in family)
    if len(model) > max(2, classes / 2):  # A class's column is missing.
        return is_alone and is_scored and not np.any(sum(c.numbers for c in model) > 1.02)
    is_last = model[0].name[-1].isdigit() or set(stem) <= names.SCORE | {"class"}  # not top1_prob
    return (
        is_alone
        and is_last
        and classes == 2
        and not (names.PROBABILITY | {"class"}).isdisjoint(stem)
    )
