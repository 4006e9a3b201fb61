"""Which column holds the truth, and how it reads as two classes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from thresholdlab.core.classes import NO, class_keys, is_yes_and_no, key
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, OneClassError, Option
from thresholdlab.core.numbers import typed_number
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats import names
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.survey import Column, columns_by_class
from thresholdlab.io.layouts.cells import ABSENT, Classes, read_classes, read_numbers
from thresholdlab.io.roles import Roles, words_for

OTHER_ROLES = words_for("groups", "sizes") | names.COVARIATE | {"positives", "negatives"}
BESIDE_SCORES = "predicted "
"""Goes before the name of a column of labels when a second file has one of that name."""

# How much a column looks like the true labels.
FAINTLY, BINARY, HINTED, PARTLY_NAMED, NAMED_IN_SCORES, LABEL, TRUTH = range(7)


def guess_label(columns: Collection[Column], taken: Collection[str] = ()) -> str | None:
    """The likeliest column of true labels. Of two that are equally likely, it asks."""
    free = [c for c in columns if c.name not in taken and c.name in (c.table.joined or [c.name])]
    ranks = {column.name: rank for column in free if (rank := _label_rank(column, columns))}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    subjects = [names.subject(name) for name in taken if names.suggests_score(name)]
    best = [name for name in best if names.subject(name) in filter(None, subjects)] or best
    if len(best) > 1:
        # Beside `lr_score` and `rf_score`, `lr_label` and `rf_label` may be the models' own.
        scored = [names.subject(c.title) for c in columns if names.suggests_score(c.title)]
        if all(any(names.subject(name) & each for each in scored) for name in best):
            best += [name for name in ranks if name not in best and ranks[name][0] > FAINTLY]
        raise AmbiguousInputError("Which column holds the true labels?", "label", best)
    return best[0] if best else None


def label_ranks(columns: Collection[Column], taken: Collection[str] = ()) -> dict[Column, int]:
    """Every column that could be the truth, in either file, and how much it looks like it."""
    ranks = {c: _label_rank(c, columns) for c in columns if c.name not in taken}
    for column in ranks:
        if column.name in (BESIDE_SCORES + name for name in column.table.joined):
            ranks[column] = LABEL, True
    return {column: rank[0] for column, rank in ranks.items() if rank and rank[0] > FAINTLY}


def graded_label(columns: Iterable[Column], taken: Collection[str] = ()) -> Column | None:
    """A column that is named as the truth but holds fractions, such as the raters' share."""
    found = (
        column
        for column in columns
        if column.name not in taken and column.name in (column.table.joined or [column.name])
        if column.is_graded and not names.suggests_score(column.title)
        if names.mentions(column.title, names.TRUTH | names.LABEL)
    )
    return max(found, key=lambda c: names.is_just(c.title, names.TRUTH | names.LABEL), default=None)


def no_label(table: Table, *, can_join: bool = True) -> InputError:
    join = (", or give a file of labels with ", Option("labels")) if can_join else ()
    return InputError(
        f"No column of {table.name} looks like the true labels. Name one of "
        f"{listed(table.columns, 'or')} with ",
        Option("label"),
        *join,
        ".",
    )


def _label_rank(column: Column, columns: Collection[Column]) -> tuple[int, bool] | None:
    """Its name counts first and its values next. None rules it out."""
    title = column.title
    is_prediction = names.suggests_score(title) and not names.mentions(title, names.TRUTH)
    if is_prediction or not column.is_categorical:
        return None
    keys = column.keys
    recurs = column.is_binary or 2 * len(keys) <= keys.total()
    if names.is_just(title, names.TRUTH | names.LABEL):
        if not recurs:  # a `reference` can be an id
            return FAINTLY, False
        return TRUTH if names.mentions(title, names.TRUTH) else LABEL, column.is_binary
    if not keys or column.is_id:
        return None
    has_columns = _names_columns(column, columns)
    if names.mentions(title, names.TRUTH | names.LABEL) and recurs:
        if not has_columns:
            return PARTLY_NAMED if column.is_binary else FAINTLY, len(keys) > 1
        return NAMED_IN_SCORES, True
    if has_columns:
        return NAMED_IN_SCORES, False
    if not title and not column.is_binary and len(keys) < keys.total():
        return FAINTLY, False
    if not column.is_binary or names.is_just(title, OTHER_ROLES, frozenset()):
        return None
    if len(keys) == 1:  # a sample can miss a few rare positives
        is_sampled = column.table.sample is not column.table
        return (FAINTLY, False) if is_sampled and keys.keys() <= NO else None
    if _is_echoed(column, columns):
        return NAMED_IN_SCORES, False
    return HINTED if names.mentions(title, names.EVENT) else BINARY, True


def _names_columns(column: Column, columns: Iterable[Column]) -> bool:
    """Whether its values name columns of scores, as `fraud` does `.pred_fraud`."""
    if column.is_numeric or not 2 <= len(column.keys) <= 100:
        return False
    return bool(columns_by_class((c for c in columns if c.is_fractional), list(column.keys)))


def _is_echoed(column: Column, columns: Iterable[Column]) -> bool:
    """Whether a score is named after it, as `cancer_risk` is after `cancer`."""
    own = [word for word in names.words(column.title) if len(word) > 3]
    scores = [c.name.casefold() for c in columns if names.suggests_score(c.title)]
    return any(word in score for word in own for score in scores)


def hard_predictions(columns: Iterable[Column], classes: Sequence[str], label: str) -> list[Column]:
    """The columns, other than the truth, that are named as labels and hold these classes."""
    return [
        column
        for column in columns
        if column.name != label and not names.mentions(column.title, names.TRUTH)
        if names.mentions(column.title, names.PREDICTED | names.LABEL)
        if holds_classes(column, classes)
    ]


def holds_classes(column: Column, classes: Sequence[str]) -> bool:
    if column.is_fractional:
        return False
    known = class_keys(classes)
    return 2 * sum(n for each, n in column.keys.items() if each in known) > column.keys.total()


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
