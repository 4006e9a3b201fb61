"""Which column holds the truth, and which holds a model's hard predictions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from thresholdlab.core.errors import InputError
from thresholdlab.io import names
from thresholdlab.io.classes import class_keys
from thresholdlab.io.errors import AmbiguousInputError, listed
from thresholdlab.io.survey import Column, class_columns
from thresholdlab.io.table import Table

OTHER_ROLES = names.FOLD | names.SPLIT | names.SEGMENT | names.COVARIATE | names.WEIGHT


def guess_label(columns: Collection[Column], taken: Collection[str] = ()) -> str | None:
    """The likeliest column of true labels. Of two that are equally likely, it asks."""
    free = [c for c in columns if c.name not in taken and c.name in (c.table.joined or [c.name])]
    ranks = {column.name: rank for column in free if (rank := _label_rank(column, columns))}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        raise AmbiguousInputError("Which column holds the true labels?", "label", best)
    return best[0] if best else None


def no_label(table: Table) -> InputError:
    return InputError(
        f"No column of {table.name} looks like the true labels. Name one of "
        f"{listed(table.columns, 'or')} with --label, or give a file of labels with --labels."
    )


def _label_rank(column: Column, columns: Collection[Column]) -> tuple[int, bool] | None:
    title = column.title
    if names.suggests_score(title) and not names.mentions(title, names.TRUTH):
        return None
    if names.is_just(title, names.TRUTH, names.LABEL | names.FILLER):
        return (6, True) if column.is_categorical else None
    if names.is_just(title, names.LABEL):
        # Beside a column of two values, Titanic's `class` of three is not the label.
        return (5, column.is_binary) if column.is_categorical else None
    if not column.is_categorical or not column.keys or column.is_id:
        return None
    varies = len(column.keys) > 1
    if names.mentions(title, names.TRUTH | names.LABEL) and len(column.keys) < column.keys.total():
        return 4 if column.is_binary or _names_columns(column, columns) else 1, varies
    if _names_columns(column, columns):
        return 3, varies
    if not column.is_binary or names.is_just(title, OTHER_ROLES | names.COUNT, frozenset()):
        return None
    if not varies and (
        len(column.table.sample) == len(column.table) or column.keys.keys() - names.NO
    ):
        return None  # constant, unless the sample missed a few rare positives
    return 3 if names.mentions(title, names.EVENT) or _is_echoed(column, columns) else 2, True


def _names_columns(column: Column, columns: Iterable[Column]) -> bool:
    """Whether its values name columns of scores, as `fraud` does `.pred_fraud`."""
    if column.is_numeric or not 2 <= len(column.keys) <= 100:
        return False
    return bool(class_columns((c for c in columns if c.is_fractional), list(column.keys)))


def _is_echoed(column: Column, columns: Iterable[Column]) -> bool:
    """Whether a score is named after it, as `cancer_risk` is after `cancer`."""
    own = [word for word in names.words(column.title) if len(word) > 3]
    scores = [c.name.casefold() for c in columns if names.suggests_score(c.title)]
    return any(word in score for word in own for score in scores)


def hard_predictions(columns: Iterable[Column], classes: Sequence[str], label: str) -> list[Column]:
    """The columns, other than the truth, that are named as labels and hold these classes."""
    known = class_keys(classes)

    def holds_classes(column: Column) -> bool:
        inside = sum(size for each, size in column.keys.items() if each in known)
        return not column.is_fractional and 2 * inside > column.keys.total()

    named = [
        column
        for column in columns
        if column.name != label and not names.mentions(column.title, names.TRUTH)
        if names.suggests_score(column.title) or names.mentions(column.title, names.LABEL)
    ]
    return list(filter(holds_classes, named))
