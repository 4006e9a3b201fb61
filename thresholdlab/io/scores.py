"""Labels and scores from a table, checked and ready to sweep."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from thresholdlab.core.curve.summary import sweep_bins
from thresholdlab.core.curve.sweep import sweep
from thresholdlab.core.errors import InputError
from thresholdlab.core.text import counted, quoted
from thresholdlab.io import counts
from thresholdlab.io.columns.classes import read_classes
from thresholdlab.io.columns.decode import decode_scores
from thresholdlab.io.columns.left_out import LeftOut, read_amounts, read_sizes
from thresholdlab.io.columns.resolve import resolve
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.join import read_joined
from thresholdlab.io.table import Table, pick

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from thresholdlab.core.curve.curve import Curve

NO_GROUP = "(missing)"
GUESS = Roles()


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Scores:
    """The usable rows of a table. Every array, and every method's result, lines up with `y`."""

    table: Table
    roles: Roles
    y: np.ndarray
    score: np.ndarray
    weight: np.ndarray | None
    count: np.ndarray | None
    positive: str
    negative: str
    notes: tuple[str, ...]
    left_out: LeftOut
    models: tuple[str, ...]
    up_to: np.ndarray | None = None
    """In a table from `summarize`, the highest score of each row's bin."""
    _others: dict[str, Scores] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return (
            f"<Scores {self.name!r}: {counted(len(self), 'row')}, {self.roles.score!r} for "
            f"{self.positive!r} against {self.negative!r} in {self.roles.label!r}>"
        )

    @property
    def name(self) -> str:
        return self.table.name

    @cached_property
    def curve(self) -> Curve:
        if self.up_to is not None:
            return sweep_bins(
                self.y, self.score, self.up_to, self.count, self.weight,
                lower_is_positive=self.roles.lower_is_positive, dtype=self.up_to.dtype,
            ).with_classes(self.positive, self.negative)  # fmt: skip
        curve = sweep(
            self.y,
            self.score,
            pos_label=True,
            sample_weight=self.weight,
            count=self.count,
            lower_is_positive=self.roles.lower_is_positive,
        )
        column = partial(read_amounts, self.table, left_out=self.left_out)
        return replace(curve, positive=self.positive, negative=self.negative, column=column)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the labels, scores, weights and counts, whatever format they came in."""
        digest = hashlib.sha256()
        for values in (self.y, self.score, self.weight, self.count):
            digest.update(b"none" if values is None else f"{values.dtype} {len(values)}".encode())
            digest.update(b"" if values is None else np.ascontiguousarray(values).data)
        return digest.hexdigest()

    @cached_property
    def kept(self) -> np.ndarray:
        """Each row's position in the table."""
        return self.left_out.dropped_from(np.arange(len(self.table)))

    def describe_left_out(self) -> str:
        """The sentence about rows left out with the first few row numbers, or nothing."""
        numbers = [str(number) for number in self.table.row_numbers(self.left_out.rows[:5])]
        more = " and others" if len(self.left_out) > len(numbers) else ""
        where = f" See row{'s' * (len(numbers) > 1)} {', '.join(numbers)}{more}."
        return self.left_out.sentence + where if numbers else ""

    def for_model(self, column: str) -> Scores:
        """The same labels with another column's scores."""
        column = self.table.find(column)
        if column != self.roles.score and column not in self._others:
            self._others[column] = _build(self.table, self._roles_for(column))
        return self._others.get(column, self)

    def _roles_for(self, column: str) -> Roles:
        predicted = "" if self.roles.predicted == "" else None
        count = self.roles.count or ""
        return replace(self.roles, score=column, predicted=predicted, count=count, element=None)

    def numbers(self, column: str) -> np.ndarray:
        """A column of amounts. Every row must have one."""
        return read_amounts(self.table, column, self.left_out)

    def groups(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Each row's code, and the names that the codes index. Empty cells are a group too."""
        # Only an empty cell is missing here: NA can be North America.
        found = read_classes(self.table, self.table.find(column), missing="|nan")
        names = [*found.names, NO_GROUP]
        codes = self.left_out.dropped_from(found.codes).astype(np.intp) % len(names)
        present = np.bincount(codes, minlength=len(names)) > 0
        return (np.cumsum(present) - 1)[codes], [names[i] for i in np.flatnonzero(present)]

    def rows(self, indices: ArrayLike | slice) -> pd.DataFrame:
        """The rows at these positions in `y`, with all their columns."""
        at = pick(indices, len(self))
        return self.table.rows(self.kept[at] if self.left_out else at)


def to_scores(table: Table, roles: Roles = GUESS) -> Scores:
    """Guess the roles that are not given, and check every row."""
    if not counts.is_count_table(table):
        return _build(table, roles)
    scores = _build(table, counts.count_table_roles(table, roles))
    if scores.roles.score != counts.SCORE:
        return scores
    up_to = counts.read_bin_ends(table, scores.score, scores.left_out)
    binned = replace(scores, up_to=up_to, models=(counts.SCORE,))
    note = counts.binning_note(binned.curve)
    return replace(binned, notes=(*scores.notes, note)) if note else binned


def as_scores(source: Any) -> Scores:
    """Scores as they are, or else read with their roles guessed."""
    return source if isinstance(source, Scores) else read_scores(source)


def read_scores(
    source: Any,
    *,
    labels: Any = None,
    id: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: str | None = None,
    decimal: str | None = None,
    **roles: Any,
) -> Scores:
    """Read labels and scores from a path, a file's bytes or a data frame.

    `labels` is a second source with the truth, joined by the column `id`. The other keywords are
    the fields of `Roles`, such as `label`, `score`, `positive` and `weight`.

    >>> scores = read_scores(b"truth;risk\\nfraud;0,9\\nok;0,2\\nok;0,4\\n")
    >>> scores.positive, scores.roles.score, scores.curve.auc
    ('fraud', 'risk', 1.0)
    """
    reading = {"sheet": sheet, "encoding": encoding, "header": header, "decimal": decimal}
    table = read_joined(source, labels, id=id, **reading)
    return to_scores(table, Roles(**roles))


def align(scores: Scores, columns: Iterable[str]) -> dict[str, Scores]:
    """Several models on the rows that all of them can use, so that they can be paired."""
    models = {column: scores.for_model(column) for column in columns}
    unusable = np.zeros(len(scores.table), bool)
    for model in models.values():
        unusable[model.left_out.rows] = True
    total = np.count_nonzero(unusable)
    return {
        column: model
        if len(model.left_out) == total
        else _build(model.table, model.roles, unusable)
        for column, model in models.items()
    }


def _build(table: Table, given: Roles, unusable: np.ndarray | None = None) -> Scores:
    found = resolve(table, given)
    roles, classes, notes = found.roles, found.classes, list(table.notes)
    score = decode_scores(table, roles, notes=notes)
    missing = np.isnan(score)
    if sum(classes.sizes) < len(table):
        missing |= classes.codes < 0
    left_out = LeftOut.of(
        missing if unusable is None else missing | unusable, classes.codes, classes.names
    )
    y = left_out.dropped_from(classes.codes == found.positive)
    positive = classes.names[found.positive]
    negative = classes.names[1 - found.positive] if len(classes) == 2 else f"not {positive}"
    weight = read_sizes(table, roles.weight, left_out) if roles.weight else None
    count = read_sizes(table, roles.count, left_out, whole=True) if roles.count else None
    _require_both(y, [weight, count], (positive, negative), left_out)
    return Scores(
        table=table,
        roles=roles,
        y=y,
        score=left_out.dropped_from(score),
        weight=weight,
        count=count,
        positive=positive,
        negative=negative,
        notes=(*notes, *found.notes),
        left_out=left_out,
        models=found.models,
    )


def _require_both(
    y: np.ndarray, masses: list[np.ndarray | None], names: tuple[str, str], left_out: LeftOut
) -> None:
    if present := [mass > 0 for mass in masses if mass is not None]:
        y = y[np.logical_and.reduce(present)]
    for name, is_absent in zip(names, (not y.any(), y.all()), strict=True):
        if is_absent:
            raise InputError(
                f"No row of class {quoted(name)} can be used, and a threshold needs two classes. "
                + (left_out.sentence or "Its rows have no weight, or there are none.")
            )
