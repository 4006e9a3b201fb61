"""The optional columns: counts, weights, amounts, segments and folds."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from thresholdlab.core.errors import AmbiguousInputError, Message, Option
from thresholdlab.core.text import quoted
from thresholdlab.io import names
from thresholdlab.io.columns.roles import NONE, ROLES, Role, Roles
from thresholdlab.io.columns.survey import Column

COUNT_FILLER = frozenset({"of", "number", "star", "obs", "samples", "case", "row", "label", "1"})


def with_extras(columns: Collection[Column], roles: Roles) -> Roles:
    """Fill in the roles that change no result, only what a page offers."""
    for role in ROLES.values():
        if not role.changes_results and getattr(roles, role.key) is None:
            free = (column for column in columns if column.name not in roles.columns())
            found: dict[str, Any] = {
                role.key: next((c.name for c in free if _suits(c, role)), None)
            }
            roles = replace(roles, **found)
    return roles


def _suits(column: Column, role: Role) -> bool:
    is_named = names.mentions(column.title, role.words)
    if role.kind != "groups":
        return is_named and column.is_numeric
    if not (is_named and column.is_categorical):
        return False
    return 1 < len(set(column.cells)) <= max(2, len(column.cells) / 2)


def weight_notes(columns: Collection[Column], roles: Roles) -> Iterator[str]:
    for column in columns if roles.weight is None else ():
        if column.name not in roles.columns() and _suits(column, ROLES["weight"]):
            yield Message(
                f"The column {quoted(column.name)} is not applied. If it holds sampling "
                "weights, choose it with ",
                Option("weight"),
                ".",
            )


def guess_count(columns: Collection[Column], roles: Roles) -> str | None:
    """The column that says how many cases a row stands for. Where it might be one, it asks."""
    taken = roles.columns() - {roles.time}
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
    cells = {column.name: column.cells for column in columns if column.name in taken}
    scores = cells[roles.score or ""]
    size = len(scores)
    is_grouped = len(spare) == 1 and len(set(zip(*cells.values(), strict=True))) == size
    is_tally = is_grouped and len(set(scores)) <= 0.7 * size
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
