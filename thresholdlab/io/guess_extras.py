"""The optional columns: counts, weights, amounts, segments, folds and splits."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from thresholdlab.io import names
from thresholdlab.io.arrays import as_text
from thresholdlab.io.errors import AmbiguousInputError, quoted
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.io.survey import Column

SPLITS = frozenset(
    {"train", "training", "test", "testing", "val", "valid", "validation", "holdout"}
)


def with_extras(columns: Collection[Column], roles: Roles) -> Roles:
    """Fill in the roles that change no result, only what a page offers."""
    tests = {
        "split": lambda c: (
            len(c.keys) > 1
            and len(SPLITS & c.keys.keys()) >= len(c.keys) - 1
            and _is_grouping(c)
            and not SPLITS.isdisjoint(c.keys)
        ),
        "fold": lambda c: names.mentions(c.title, names.FOLD | {"cv"}) and _is_grouping(c),
        "segment": lambda c: names.mentions(c.title, names.SEGMENT) and _is_grouping(c),
        "amount": lambda c: (
            names.mentions(c.title, names.AMOUNT - {"value", "loss"}) and c.is_numeric
        ),
    }
    for role, test in tests.items():
        if getattr(roles, role) is None:
            free = (column for column in columns if column.name not in roles.columns())
            roles = replace(roles, **{role: next((c.name for c in free if test(c)), None)})  # type: ignore[arg-type]
    return roles


def _is_grouping(column: Column) -> bool:
    return column.is_categorical and 1 < len(column.keys) <= max(2, column.keys.total() / 2)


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
    """The column that says how many cases a row stands for. Where it might be one, it asks.

    In a table of counts no pair of score and label comes twice, while scores do recur.
    """
    keys = [c for c in columns if c.name in (roles.label, roles.score, roles.predicted)]
    others = [c for c in columns if c.name not in roles.columns()]
    possible = [c for c in others if c.is_whole and not c.is_id_run and _could_count(c)]
    if not possible:
        return None
    groups = [c for c in columns if c.name in (roles.segment, roles.fold, roles.split)]
    pairs = list(
        zip(*(as_text(c.table.sample.data[c.name]).to_pylist() for c in keys + groups), strict=True)
    )
    is_grouped = len(set(pairs)) == len(pairs)
    score = next(column for column in keys if column.name == roles.score)
    is_tally = is_grouped and len(score.keys) <= 0.7 * len(pairs)
    is_alone = all(
        c in possible[:1] or c.is_id_run or not c.keys or names.mentions(c.title, names.WEIGHT)
        for c in others
    )
    for column in possible:
        named = names.is_just(
            column.title,
            names.COUNT,
            frozenset({"of", "number", "star", "obs", "samples", "size", "case", "row", "1"}),
        )
        if (
            named
            and is_alone
            and (is_tally or (is_grouped and names.mentions(column.title, names.PLAIN_COUNT)))
        ):
            return column.name
        if named or column.title.casefold() == "size" or (is_alone and is_tally and len(pairs) > 5):
            raise AmbiguousInputError(
                f"Each row could be one case, or as many as {quoted(column.name)} says. "
                "Which column counts the cases, if any?",
                "count",
                (column.name, NONE),
            )
    return None


def _could_count(column: Column) -> bool:
    if names.suggests_score(column.title) or names.mentions(
        column.title, names.WEIGHT | names.COVARIATE
    ):
        return False
    values = column.values
    is_named = names.mentions(column.title, names.COUNT)
    return bool(np.all(values >= 0)) and (
        is_named or (not column.is_id and bool(np.any(values > 1)))
    )
