"""The optional columns: counts, weights, amounts, segments, folds and splits."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.core.text import quoted
from thresholdlab.io import names
from thresholdlab.io.arrays import as_text
from thresholdlab.io.columns.roles import NONE, Roles
from thresholdlab.io.columns.survey import Column

SPLITS = frozenset(
    {"train", "training", "test", "testing", "val", "valid", "validation", "holdout"}
)
COUNT_FILLER = frozenset({"of", "number", "star", "obs", "samples", "case", "row", "label", "1"})


def with_extras(columns: Collection[Column], roles: Roles) -> Roles:
    """Fill in the roles that change no result, only what a page offers."""
    for role in ("split", "fold", "segment", "amount"):
        if getattr(roles, role) is None:
            taken = roles.columns()
            name = next((c.name for c in columns if c.name not in taken and _suits(c, role)), None)
            roles = replace(roles, **{role: name})  # type: ignore[arg-type]
    return roles


def _suits(column: Column, role: str) -> bool:
    if role == "amount":
        return names.mentions(column.title, names.AMOUNT) and column.is_numeric
    if role == "split":
        values = set() if column.is_numeric else set(column.keys)
        is_named = bool(values & SPLITS) and len(values - SPLITS) <= 1
    else:
        is_named = names.mentions(column.title, names.FOLD if role == "fold" else names.SEGMENT)
    return is_named and column.is_categorical and _recurs(column)


def _recurs(column: Column) -> bool:
    cells = as_text(column.table.sample.data[column.name]).to_pylist()
    return 1 < len(set(cells)) <= max(2, len(cells) / 2)


def weight_notes(columns: Collection[Column], roles: Roles) -> Iterator[str]:
    if roles.weight is None:
        for column in columns:
            named = names.mentions(column.title, names.WEIGHT)
            if named and column.name not in roles.columns() and column.is_numeric:
                yield (
                    f"The column {quoted(column.name)} is not applied. If it holds sampling "
                    "weights, choose it as the weight (--weight)."
                )


def guess_count(columns: Collection[Column], roles: Roles) -> str | None:
    """The column that says how many cases a row stands for. Where it might be one, it asks."""
    taken = roles.columns()
    others = [column for column in columns if column.name not in taken]
    possible = list(filter(_could_count, others))
    if not possible:
        return None
    # A table of counts has no other columns and no row twice, though its scores may recur.
    spare = [
        c
        for c in others
        if c.keys and not c.is_id_run and not names.mentions(c.title, names.WEIGHT)
    ]
    keys = {
        c.name: as_text(c.table.sample.data[c.name]).to_pylist() for c in columns if c.name in taken
    }
    size = len(keys[roles.score or ""])
    is_grouped = len(spare) == 1 and len(set(zip(*keys.values(), strict=True))) == size
    is_tally = is_grouped and len(set(keys[roles.score or ""])) <= 0.7 * size
    for column in possible:
        is_named = names.is_just(column.title, names.COUNT, COUNT_FILLER)
        if is_named and (
            is_tally or (is_grouped and names.mentions(column.title, names.PLAIN_COUNT))
        ):
            return column.name
        if is_named or (is_tally and size > 5):
            raise AmbiguousInputError(
                f"Each row could be one case, or as many as {quoted(column.name)} says. "
                "Which column counts the cases, if any?",
                "count",
                (column.name, NONE),
            )
    return None


def _could_count(column: Column) -> bool:
    title = column.title
    if names.suggests_score(title) or names.mentions(title, names.WEIGHT | names.COVARIATE):
        return False
    if names.is_just(title, names.PLAIN_COUNT):
        return column.is_numeric  # a bad count is then reported, not overlooked
    if not column.is_whole or column.is_id_run or np.any(column.values < 0):
        return False
    return names.mentions(title, names.COUNT) or (
        not column.is_id and column.values.max(initial=0) > 1
    )
