"""Whether a table has many labels, and how it lays them out."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.classes import NO, YES, key
from thresholdlab.io.formats import names
from thresholdlab.io.formats.arrays import factorize, is_text
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.survey import Column, Fit, sum_to_one
from thresholdlab.io.layouts.cells import read_classes
from thresholdlab.io.layouts.decoding import Decoding
from thresholdlab.io.layouts.labels import LabelLayout, case_codes, label_key, listed_labels
from thresholdlab.io.roles import Roles
from thresholdlab.io.split import guess_split

_OF_TRUTH = names.TRUTH | names.LABEL | names.FILLER | {"has"}
_LABEL_NAMES = names.LABEL | frozenset(
    {"tag", "tags", "classes", "category", "categories", "topic", "topics", "genre", "genres"}
)
_MOST_AFFIX_WORDS = 3

Affixes = tuple[tuple[str, ...], tuple[str, ...]]
Family = dict[str, tuple[str, Column]]
"""Columns that are named alike: by each label's key, its name and its column."""


def guess_layout(table: Table, roles: Roles) -> LabelLayout | None:
    """The layout of a table with many labels. With `multilabel`, rival readings do not count."""
    columns = [Column(table, name) for name in table.columns]
    taken = roles.without("label", "score").columns()
    free = [column for column in columns if column.name not in taken]
    return _pairs(free, roles) or _listed(free, roles) or _long(free, roles)


def _families(columns: Collection[Column]) -> dict[Affixes, Family]:
    """Every way to read the names as a label between a few words that they share."""
    found: dict[Affixes, Family] = defaultdict(dict)
    for column in columns:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "\0", column.title)
        words = list(re.finditer(r"\d+|[^\W\d_]+", spaced))
        plain = tuple(word[0].casefold() for word in words)
        for before, after in product(range(_MOST_AFFIX_WORDS + 1), repeat=2):
            if before + after <= _MOST_AFFIX_WORDS and (end := len(words) - after) > before:
                label = spaced[words[before].start() : words[end - 1].end()].replace("\0", "")
                label = label if before + after else column.title
                family = found[plain[:before], plain[end:]]
                family.setdefault(label_key(label), (label, column))
    return {affixes: family for affixes, family in found.items() if len(family) > 1}


def _score_families(columns: Collection[Column]) -> Iterator[Family]:
    """Those named as scores first, and then any of probabilities."""
    families = _families([column for column in columns if column.is_numeric and column.title])
    unnamed = []
    for (before, after), family in families.items():
        if not any(column.is_fractional for _, column in family.values()):
            continue
        if names.suggests_score(" ".join(before + after)):
            yield family
        else:
            unnamed.append(
                {k: v for k, v in family.items() if v[1].is_share and v[1].is_fractional}
            )
    yield from unnamed


def _is_yes_or_no(column: Column) -> bool:
    """But for a few strays, which are then reported and do not hide a label."""
    marks = sum(size for each, size in column.keys.items() if each in YES or each in NO)
    return not column.is_fractional and marks >= 0.9 * column.keys.total()


def _pairs(columns: Collection[Column], roles: Roles) -> LabelLayout | None:
    """`toxic` beside `toxic_score`."""
    if sum(column.is_numeric for column in columns) < 2 or len(columns) < 4:
        return None
    is_cut = roles.label_above is not None
    marked = [c for c in columns if (c.is_numeric if is_cut else _is_yes_or_no(c))]
    truths = [f for (a, b), f in _families(marked).items() if _OF_TRUTH.issuperset(a + b)]
    matches = (
        [(*truth[k], score[k][1]) for k in truth if k in score and truth[k][1] is not score[k][1]]
        for score in (_score_families(columns) if truths else ())
        for truth in truths
    )
    pairs = max(matches, key=len, default=[])
    if len(pairs) < 2:
        return None
    labels, truth, scores = zip(*pairs, strict=True)
    others = [column for column in columns if column not in {*truth, *scores}]
    if not roles.multilabel and _is_one_label(truth, scores, others):
        return None
    return LabelLayout(labels=labels, scores=_named(scores), truth=_named(truth))


def _is_one_label(
    truth: Collection[Column], scores: Collection[Column], others: Collection[Column]
) -> bool:
    """Whether the pairs are covariates, several models' decisions, or one label's classes."""
    binary = [column for column in others if column.is_binary and len(column.keys) > 1]
    if any(names.is_just(column.title, names.TRUTH | names.LABEL) for column in binary):
        return True
    marks = np.array([[key(cell or "") in YES for cell in column.cells] for column in truth])
    spare = [c for c in others if c.is_graded and names.suggests_score(c.title)]
    about = {word for column in truth for word in names.subject(column.title)}
    spare = [c for c in spare if about.isdisjoint(names.words(c.title))]  # not a second model's
    rivals = (column for column in binary if not names.suggests_score(column.title))
    if any(_is_own_task(rival, score, marks) for rival, score in product(rivals, spare)):
        return True
    if (marks.sum(axis=0) == 1).all() and (len(marks) == 2 or sum_to_one(list(scores))):
        return True
    is_cut = (
        np.nanmin(c.numbers[has], initial=np.inf) >= np.nanmax(c.numbers[~has], initial=-np.inf)
        for has, c in zip(marks, scores, strict=True)
    )
    return bool(binary) and all(is_cut)


def _is_own_task(truth: Column, score: Column, marks: np.ndarray) -> bool:
    """Whether the score predicts this column, which does not just sum up the labels."""
    value = next(iter(truth.keys))
    y = np.array([key(cell or "") == value for cell in truth.cells])
    if np.count_nonzero(y == marks.any(axis=0)) in (0, len(y)):
        return False
    return Fit(y, score.numbers).is_clear


def _listed(columns: Collection[Column], roles: Roles) -> LabelLayout | None:
    """A list of labels in a cell, beside a score for each label."""
    for truth in columns:
        is_named = names.mentions(truth.title, names.TRUTH | _LABEL_NAMES)
        is_truth = is_named and not names.suggests_score(truth.title)
        is_truth = is_truth or truth.name == roles.label
        if not (is_truth and _may_hold_lists(truth)) or truth.fields:
            continue
        others = [column for column in columns if column is not truth]
        lists = [listed_labels(cell) for cell in truth.cells]
        found = _beside_columns(truth, lists, others) or _beside_vectors(
            truth, lists, others, roles
        )
        if found and (roles.multilabel or _has_several(found, truth)):
            return found
    return None


def _may_hold_lists(column: Column) -> bool:
    kind = column.table.data[column.name].type
    return is_text(kind) or pa.types.is_nested(kind)


def _holds_lists(lists: list[list[str]], truth: Column) -> bool:
    return any(len(cell) > 1 for cell in lists) or "[]" in truth.cells


def _beside_columns(
    truth: Column, lists: list[list[str]], others: list[Column]
) -> LabelLayout | None:
    said = {label for cell in lists for label in cell}

    def is_scored(label: str, family: Family) -> bool:
        return label_key(label) in family or all(label_key(w) in family for w in label.split())

    def scored(family: Family) -> int:
        return sum(is_scored(label, family) for label in said)

    family = max(_score_families(others), key=scored, default={})
    if len(family) < 2 or 2 * scored(family) <= len(said):
        return None
    labels, scores = zip(*family.values(), strict=True)
    return LabelLayout(labels=labels, scores=_named(scores), truth=(truth.name,), truth_form="list")


def _beside_vectors(
    truth: Column, lists: list[list[str]], others: list[Column], roles: Roles
) -> LabelLayout | None:
    named = (c for c in others if _may_hold_lists(c) and names.suggests_score(c.title))
    score = next((column for column in named if column.is_vector), None)
    if score is None or not _holds_lists(lists, truth) or score.names_column == truth.name:
        return None
    if score.is_ranked and not roles.multilabel:
        return None
    said = {label_key(label) for cell in lists for label in cell}
    labels = tuple(map(str, range(score.width)))
    if score.is_named:
        cells = Decoding(column=score.name, names=score.names_column, fields=score.fields)
        labels = cells.named_scores(score.table).classes
    is_marks = truth.is_vector and all(len(cell) in (0, score.width) for cell in lists)
    if (is_marks and score.is_named) or not (is_marks or said <= set(map(label_key, labels))):
        return None
    return LabelLayout(
        labels=labels,
        scores=(score.name,),
        form="named" if score.is_named else "vector",
        names=score.names_column,
        fields=score.fields,
        truth=(truth.name,),
        truth_form="vector" if is_marks else "list",
    )


def _has_several(layout: LabelLayout, truth: Column) -> bool:
    """Whether a case can have two labels, or none in a list. Otherwise they are classes."""
    held = (layout.read_truth(truth.table.sample, Roles()) == 1).sum(axis=1)
    return bool(held.max() > 1 or (held.max() == 1 and "[]" in truth.cells))


def _long(columns: Collection[Column], roles: Roles) -> LabelLayout | None:
    """A row for each case and label: id, label, truth, score."""
    named = [c for c in columns if names.is_just(c.title, _LABEL_NAMES, frozenset({"name", "id"}))]
    named = [c for c in named if c.is_categorical and not c.keys.keys() <= YES | NO]
    if not named:
        return None
    marked = [
        c for c in columns if c.keys and _is_yes_or_no(c) and not names.suggests_score(c.title)
    ]
    truth = next((c for c in marked if names.mentions(c.title, names.TRUTH | names.LABEL)), None)
    truth = truth or (marked[0] if len(marked) == 1 else None)
    scores = [
        c for c in columns if c.is_fractional and (names.suggests_score(c.title) or c.is_share)
    ]
    score = max(
        scores, key=lambda c: (c.name == roles.score, names.suggests_score(c.title)), default=None
    )
    if truth is None or score is None:
        return None
    ids = [c for c in columns if c not in (*named, truth) and _could_name_case(c)]
    for label, case in product(named, sorted(ids, key=lambda column: not column.is_id)):
        if _is_long(case, label, truth, guess_split(columns, roles) or roles.split):
            return LabelLayout(
                labels=read_classes(label.table, label.name).names,
                scores=(score.name,),
                form="long",
                names=label.name,
                truth=(truth.name,),
                case=case.name,
            )
    return None


def _could_name_case(column: Column) -> bool:
    words = names.CASE | {"text", "image", "file", "filename", "path", "item", "doc", "document"}
    if pa.types.is_nested(column.table.data[column.name].type) or not column.keys:
        return False
    if not (column.is_id or names.is_just(column.title, words)):
        return False
    # Looking up a few ids spares an ordinary file the cost of hashing them all.
    cells = column.table.data[column.name]
    probes = (cells[int(at)] for at in np.linspace(0, len(cells) - 1, 3))
    return any((pc.sum(pc.equal(cells, p)).as_py() or 0) > 1 for p in probes)


def _is_long(case: Column, label: Column, truth: Column, split: str | None) -> bool:
    """Whether most cases have most labels, each once, and not all with the same truth."""
    data = case.table.data
    cases = case_codes(case.table, case.name, split)
    labels, distinct = factorize(data[label.name])
    size = cases.max() + 1
    if len(distinct) < 2 or len(cases) < size * max(1.5, len(distinct) / 2):
        return False
    if len(np.unique(cases * len(distinct) + labels)) < len(cases):
        return False
    marks = factorize(data[truth.name])[0]
    return len(np.unique(cases * (marks.max() + 1) + marks)) > size


def _named(columns: Collection[Column]) -> tuple[str, ...]:
    return tuple(column.name for column in columns)
