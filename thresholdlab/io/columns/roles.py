"""What each column of a table is for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thresholdlab.io.table import Table

NONE = "none"
OPTIONAL = ("predicted", "weight", "count", "amount", "segment", "fold", "split")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Columns by name or by position from 0. None leaves a role to be guessed.

    An optional role is declined with "none", which reads back as the empty string. So
    `if roles.count:` tells whether there is such a column.
    """

    label: str | None = None
    score: str | None = None
    positive: str | None = None
    lower_is_positive: bool = False
    predicted: str | None = None
    """The predicted labels, when the score is the confidence in them."""
    weight: str | None = None
    """Sampling weights. Never guessed."""
    count: str | None = None
    """How many cases each row stands for."""
    amount: str | None = None
    segment: str | None = None
    fold: str | None = None
    split: str | None = None
    element: int | None = None
    """Which number, from 0, is the score in a cell that holds several."""
    rest: bool = False
    """Whether every class but the positive one counts as negative."""
    correctness: bool = False
    """Whether the two classes are "right" and "wrong", for the predicted label."""

    def located(
        self, table: Table, fields: tuple[str, ...] = ("label", "score", *OPTIONAL)
    ) -> Roles:
        """The same roles with these columns as the table spells them."""
        found = {}
        for field in fields:
            if (column := getattr(self, field)) is not None:
                declined = (
                    field in OPTIONAL and column in ("", NONE) and column not in table.columns
                )
                found[field] = "" if declined else table.find(column)
        return replace(self, **found)  # type: ignore[arg-type]

    def columns(self) -> set[str]:
        """The columns that have a role."""
        return {
            column for field in ("label", "score", *OPTIONAL) if (column := getattr(self, field))
        }
