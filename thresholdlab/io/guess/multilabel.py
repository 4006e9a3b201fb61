"""Whether a table has many labels, and how it lays them out."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.classes import NO, YES
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import factorize, is_text
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.survey import ENOUGH_ROWS, Column, Fit, determines
from thresholdlab.io.layouts.cells import read_classes
from thresholdlab.io.layouts.labels import LabelLayout, case_codes, label_key, listed_labels
from thresholdlab.io.roles import Roles
from thresholdlab.io.split import guess_split

_OF_TRUTH = names.TRUTH | names.LABEL | names.FILLER | {"has"}
_LABEL_NAMES = names.LABEL | names.TASK
_MOST_AFFIX_WORDS, _MOST_TRIED = 3, 30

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


def _score_families(columns: Collection[Column], roles: Roles) -> list[Family]:
    """Those named as scores first, and then any of probabilities.

    Whole numbers are as often counts or ranks, so they serve only as a last resort, when asked.
    """
    fractional = {column.title for column in columns if column.is_fractional}
    numeric = [
        c for c in columns if c.is_numeric and (c.is_fractional or c.title not in fractional)
    ]
    families = _families([column for column in numeric if column.title])
    named, unnamed, whole = [], [], []
    for (before, after), family in families.items():
        is_named = names.suggests_score(" ".join(before + after))
        if not any(column.is_fractional for _, column in family.values()):
            whole += [family] if is_named and roles.multilabel else []
        elif is_named:
            named.append(family)
        else:
            unnamed.append(
                {k: v for k, v in family.items() if v[1].is_share and v[1].is_fractional}
            )
    return [*named, *filter(None, unnamed)] or whole


def _is_yes_or_no(column: Column) -> bool:
    """But for a few strays, which are then reported and do not hide a label."""
    if column.is_fractional:
        return False
    return int(np.sum(column.codes_among(("0", "1")) >= 0)) >= 0.9 * column.keys.total()


def _pairs(columns: Collection[Column], roles: Roles) -> LabelLayout | None:
    """`toxic` beside `toxic_score`."""
    if sum(column.is_numeric for column in columns) < 2 or len(columns) < 4:
        return None
    is_cut = roles.label_above is not None
    marked = [c for c in columns if (c.is_numeric if is_cut else _is_yes_or_no(c))]
    truths = {
        before + after: family
        for (before, after), family in _families(marked).items()
        if not (names.SCORE | names.OF_ERRORS).intersection(before + after)
    }
    matches = [
        (len(truth.keys() & score.keys()), _OF_TRUTH.issuperset(words), truth, score)
        for score in (_score_families(columns, roles) if truths else ())
        for words, truth in truths.items()
        if not truth.keys().isdisjoint(score)
    ]
    for _, is_named, truth, score in sorted(matches, key=lambda m: m[:2], reverse=True)[:10]:
        pairs = [pair for pair in _paired(truth, score) if pair[1] is not pair[2]]
        if len(pairs) < 2:
            continue
        labels, marks, scores = zip(*pairs, strict=True)
        fits = [] if is_cut else [_fit(*pair[1:]) for pair in pairs[:_MOST_TRIED]]
        if not is_named and 2 * sum(fit.is_clear and not fit.is_cut for fit in fits) <= len(fits):
            continue
        paired = {*marks, *scores}
        others = [column for column in columns if column not in paired]
        if not roles.multilabel and _is_one_label(marks, fits, others):
            return None
        return LabelLayout(labels=labels, scores=_named(scores), truth=_named(marks))
    return None


def _paired(truth: Family, score: Family) -> Iterator[tuple[str, Column, Column]]:
    """By name, or by a name much like it where the rows agree: `refund` and `refunds_score`."""
    spare = [each for each in score if each not in truth][:_MOST_TRIED]
    for each, (label, column) in truth.items():
        if each in score:
            yield label, column, score[each][1]
        elif not each.isdigit():
            for near in get_close_matches(each, spare, 1, 0.75):
                if _fit(column, score[near][1]).is_clear:
                    spare.remove(near)
                    yield label, column, score[near][1]


def _has_mark(column: Column) -> np.ndarray:
    return column.codes_among(("0", "1")) == 1


def _fit(truth: Column, score: Column) -> Fit:
    return Fit(truth.codes_among(("0", "1")), score.numbers)


def _is_one_label(truth: Sequence[Column], fits: list[Fit], others: list[Column]) -> bool:
    """Whether the pairs are covariates, several models' decisions, or one label's classes."""
    marks = np.array([_has_mark(column) for column in truth])
    is_one_hot = (marks.sum(axis=0) == 1).all()
    # A column that only says whether a case has any label is no rival.
    has_any = marks.max(axis=0)
    others = [c for c in others if not (c.is_binary and determines(has_any, c.codes))]
    named = [c for c in others if names.is_just(c.title, names.TRUTH | names.LABEL)]
    if any(c.is_categorical and len(c.keys) > 1 and (is_one_hot or c.is_binary) for c in named):
        return True
    binary = [column for column in others if column.is_binary and len(column.keys) > 1]
    spare = [c for c in others if c.is_graded and names.suggests_score(c.title)]
    about = {word for column in truth for word in names.subject(column.title)}
    spare = [c for c in spare if about.isdisjoint(names.words(c.title))]  # not a second model's
    rivals = [c for c in binary if not names.suggests_score(c.title)]
    if any(Fit(rival.codes, score.numbers).is_clear for rival, score in product(rivals, spare)):
        return True
    is_cut = bool(binary and fits) and all(fit.auc == 1 or fit.is_cut for fit in fits)
    is_repeated = marks.shape[1] >= ENOUGH_ROWS and marks.any() and (marks == marks[0]).all()
    return bool(is_cut or is_repeated or (is_one_hot and len(marks) == 2))


def _listed(columns: Collection[Column], roles: Roles) -> LabelLayout | None:
    """A list of labels in a cell, beside a score for each label."""
    for truth in columns:
        is_named = names.mentions(truth.title, names.TRUTH | _LABEL_NAMES)
        is_truth = is_named and not names.suggests_score(truth.title)
        is_truth = is_truth or truth.name == roles.label
        if not (is_truth and _may_hold_lists(truth)) or truth.fields:
            continue
        others = [column for column in columns if column is not truth]
        odd = [column.title for column in others if "," in column.title]
        lists = [listed_labels(cell, odd) for cell in truth.cells]
        found = _beside_columns(truth, lists, others, roles) or _beside_vectors(
            truth, lists, others, roles
        )
        if found and (roles.multilabel or _has_several(found, truth)):
            return found
    return None


def _may_hold_lists(column: Column) -> bool:
    kind = column.table.data[column.name].type
    return is_text(kind) or pa.types.is_nested(kind)


def _beside_columns(
    truth: Column, lists: list[list[str]], others: list[Column], roles: Roles
) -> LabelLayout | None:
    said = {label for cell in lists for label in cell}

    def is_scored(label: str, family: Family) -> bool:
        return label_key(label) in family or all(label_key(w) in family for w in label.split())

    def scored(family: Family) -> int:
        return sum(is_scored(label, family) for label in said)

    family = max(_score_families(others, roles), key=scored, default={})
    if len(family) < 2 or 2 * scored(family) <= len(said):
        return None
    labels, scores = zip(*family.values(), strict=True)
    return LabelLayout(labels=labels, scores=_named(scores), truth=(truth.name,), truth_form="list")


def _beside_vectors(
    truth: Column, lists: list[list[str]], others: list[Column], roles: Roles
) -> LabelLayout | None:
    named = (c for c in others if _may_hold_lists(c) and names.suggests_score(c.title))
    score = next((column for column in named if column.is_vector), None)
    if score is None or score.width < 2 or score.names_column == truth.name:
        return None
    is_marks = truth.is_vector and {len(" ".join(c).split()) for c in lists} <= {0, score.width}
    if not (is_marks or any(len(cell) > 1 for cell in lists) or "[]" in truth.cells):
        return None
    if score.is_ranked and not roles.multilabel:
        return None
    said = {label_key(label) for cell in lists for label in cell}
    labels = tuple(map(str, range(score.width)))
    if score.is_named:
        labels = score.decoding.named_scores(score.table).classes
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
    is_empty = "[]" in truth.cells or layout.truth_form == "vector"
    return bool(held.max() > 1 or (held.max() == 1 and is_empty))


def _long(columns: Collection[Column], roles: Roles) -> LabelLayout | None:
    """A row for each case and label: id, label, truth, score."""
    named = [c for c in columns if names.is_just(c.title, _LABEL_NAMES, frozenset({"name", "id"}))]
    if roles.multilabel:
        named += [c for c in columns if not (c.is_numeric or c.is_id or c in named)]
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
    ids = [c for c in columns if c not in (truth, score) and _could_name_case(c, roles)]
    for label, case in product(named, sorted(ids, key=lambda column: not column.is_id)):
        if case is not label and _is_long(
            case, label, truth, guess_split(columns, roles) or roles.split
        ):
            return LabelLayout(
                labels=read_classes(label.table, label.name).names,
                scores=(score.name,),
                form="long",
                names=label.name,
                truth=(truth.name,),
                case=case.name,
            )
    return None


def _could_name_case(column: Column, roles: Roles) -> bool:
    words = names.CASE | {"text", "image", "file", "filename", "path", "item", "doc", "document"}
    if pa.types.is_nested(column.table.data[column.name].type) or not column.keys:
        return False
    if not (column.is_id or names.is_just(column.title, words) or roles.multilabel):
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
