"""Which column holds the truth, and which holds a model's hard predictions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from thresholdlab.core.class_names import class_keys
from thresholdlab.core.errors import AmbiguousInputError, InputError, Option
from thresholdlab.core.labels import NO
from thresholdlab.core.text import listed
from thresholdlab.io import names
from thresholdlab.io.columns.roles import words_for
from thresholdlab.io.columns.survey import Column, columns_by_class
from thresholdlab.io.table import Table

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
