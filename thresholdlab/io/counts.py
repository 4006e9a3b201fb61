"""The table of counts that `thresholdlab summarize` writes, and how the reader knows it again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.summary import sweep_bins
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import bound_text
from thresholdlab.io.columns.cells import read_numbers
from thresholdlab.io.columns.classes import read_classes
from thresholdlab.io.columns.left_out import UsableRows
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.table import Table

HEADER = SCORE, LABEL, COUNT, UP_TO, IS_POSITIVE = "score", "label", "count", "up_to", "is_positive"
WEIGHT = "weight"
# Columns of ones, there only if the counts were made that way.
IS_WEIGHTED, IS_LOWER = "is_weighted", "lower_is_positive"


@dataclass(frozen=True, eq=False, kw_only=True)
class CountTable:
    """Each entry is `count` cases of one class, with scores from `score` to `up_to`."""

    is_positive: Bools
    score: Floats
    up_to: Floats
    count: Ints
    weight: Floats | None
    dtype: type[np.floating[Any]]
    positive: str
    negative: str
    left_out: dict[str, int]
    """The rows without a score or label, by class."""

    def curve(self, *, lower_is_positive: bool = False) -> Curve:
        entries = self.is_positive, self.score, self.up_to, self.count, self.weight
        curve = sweep_bins(*entries, lower_is_positive=lower_is_positive, dtype=self.dtype)
        return replace(curve, rows=None).with_classes(self.positive, self.negative)

    def columns(self, *, lower_is_positive: bool = False) -> dict[str, Any]:
        labels = np.array([self.negative, self.positive], dtype=object)
        sides = self.is_positive.astype(np.int8)
        values = self.score, labels[sides], self.count, self.up_to, sides
        columns = dict(zip(HEADER, values, strict=True))
        if self.weight is not None:
            columns |= {WEIGHT: self.weight, IS_WEIGHTED: np.ones_like(sides)}
        if lower_is_positive:
            columns[IS_LOWER] = np.ones_like(sides)
        order = np.lexsort([sides, self.score])
        return {name: column[order] for name, column in columns.items()}


def is_count_table(table: Table) -> bool:
    return set(HEADER) <= set(table.columns)


def count_table_roles(table: Table, given: Roles) -> Roles:
    """The roles that the file records, where the user gives no others."""
    given = given.located(table)
    if given.score == UP_TO:
        raise InputError(f"{UP_TO!r} only says where each bin ends. The scores are in {SCORE!r}.")
    if given.score not in (None, SCORE):
        return given
    label, positive = given.label or LABEL, given.positive
    if positive is None and label == LABEL:
        classes = read_classes(table, LABEL)
        marked = set(classes.codes[read_numbers(table, IS_POSITIVE) == 1].tolist()) - {-1}
        positive = classes.names[marked.pop()] if len(marked) == 1 else None
    if given.weight is None and _is_marked(table, IS_WEIGHTED):
        given = replace(given, weight=WEIGHT)
    if _is_marked(table, IS_LOWER):
        given = replace(given, lower_is_positive=True)
    count = COUNT if given.count is None else given.count
    return replace(given, label=label, score=SCORE, count=count, positive=positive, predicted="")


def _is_marked(table: Table, column: str) -> bool:
    return column in table.columns and bool((read_numbers(table, column) == 1).all())


def read_bin_ends(rows: UsableRows, score: Floats) -> Floats:
    """Each bin's highest score. It is float32 if the scores may have been, for safe thresholds."""
    up_to = rows.numbers(UP_TO)
    if (is_backwards := up_to < score).any():
        row = rows.kept[is_backwards.argmax()]
        raise InputError(f"{rows.table.describe_cell(UP_TO, row)}, which is below its score.")
    with np.errstate(over="ignore"):
        is_narrow = all((ends.astype(np.float32) == ends).all() for ends in (score, up_to))
    return up_to.astype(np.float32) if is_narrow else up_to


def binning_note(curve: Curve) -> str:
    if curve.bins is None:
        return ""
    auc = f"the AUC is within {bound_text(curve.auc_error)}" if curve.auc_error else "so is the AUC"
    return (
        f"The scores are grouped into {len(curve.bins):,} bins. Counts are exact at every "
        f"threshold offered, and {auc}."
    )
