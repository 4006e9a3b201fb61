"""Usable rows with settled roles: their part of the split, their subjects and their times."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from thresholdlab.core.errors import Message, Option
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.arrays import take
from thresholdlab.io.columns.classes import read_classes
from thresholdlab.io.columns.dates import read_times
from thresholdlab.io.columns.guess.dependence import guess_group
from thresholdlab.io.columns.left_out import UsableRows
from thresholdlab.io.columns.roles import NONE, Roles
from thresholdlab.io.columns.subjects import count_shared, subject_codes
from thresholdlab.io.columns.survey import Column
from thresholdlab.io.split import Part, Split
from thresholdlab.io.table import Table

NO_GROUP = "(missing)"


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Cases(UsableRows):
    """What the views with labels share. Where the data is split, these are the rows to tune on."""

    roles: Roles
    weight: np.ndarray | None
    count: np.ndarray | None
    part_name: str = ""
    """Which rows these are, to follow "tuned on" or "reported on". Empty for undivided data."""
    held_out: Self | None = None
    """The rows to report on, read in the same way."""
    split: Split | None = None

    @property
    def part(self) -> Part:
        return Part(self.table, self.left_out.among, self.part_name)

    @cached_property
    def whole(self) -> Self:
        """Every usable row of the table, whatever its part."""
        return self if self.left_out.among is None else self.read_part(Part(self.table))

    @cached_property
    def out_of_sample(self) -> Self:
        """Every usable row of the table that the model was not trained on, as for a history."""
        if self.split is None or self.split.out_of_sample.rows is None:
            return self.whole
        return self.read_part(self.split.out_of_sample)

    @cached_property
    def subjects(self) -> np.ndarray | None:
        """A code from 0 for each row's subject. None if no subject has two of these rows."""
        return subject_codes(self._subject_cells(), self._ties()) if self.roles.group else None

    @cached_property
    def times(self) -> np.ndarray | None:
        """Each row's datetime64, NaT where it has none. Reading them may raise a question."""
        if not self.roles.time:
            return None
        times = read_times(self.table, self.roles.time, self.roles.day_first)
        return self.left_out.dropped_from(times)

    def groups(self, column: str, *, blanks: bool = True) -> tuple[np.ndarray, list[str]]:
        """Each row's code, and the names that the codes index.

        Empty cells are a group too, or without `blanks` have the code -1.
        """
        # Only an empty cell is missing here: NA can be North America.
        found = read_classes(self.table, self.table.find(column), missing="|nan")
        names = [*found.names, NO_GROUP]
        codes = self.left_out.dropped_from(found.codes).astype(np.intp) % len(names)
        present = np.bincount(codes, minlength=len(names)) > 0
        present[-1] &= blanks
        renumbered = np.where(present, np.cumsum(present) - 1, -1)
        return renumbered[codes], [names[i] for i in np.flatnonzero(present)]

    def read_part(self, part: Part) -> Self:
        """Other rows, of this table or another, read as these were."""
        raise NotImplementedError

    def roles_for(self, table: Table) -> Roles:
        """These roles, with nothing left to guess, for other rows that are not divided."""
        roles = self.roles.undivided()
        optional = ("group", "time", "amount", "segment", "fold")
        absent = [key for key in optional if getattr(roles, key) not in table.columns]
        return roles.without(*absent, *(k for k in ("count", "predicted") if not getattr(roles, k)))

    def placed_in(self, part: Part) -> Self:
        """Rows that were read from a part alone, as rows of its whole table."""
        left_out = self.left_out.placed_among(part.rows)
        return replace(self, table=part.table, left_out=left_out, part_name=part.name)

    def with_split(self, split: Split) -> Self:
        """The tuning rows, with their subjects found and the held-out rows beside them."""
        table, roles = self.table, self.roles
        if roles.group is None:
            columns = [Column(table, name) for name in table.columns]
            roles = replace(roles, group=guess_group(columns, roles))
        own = replace(self, roles=roles, split=split).with_held_out(split.held_out)
        subjects = own._subject_notes(is_guessed=self.roles.group is None)
        return replace(own, notes=(*split.notes, *own.notes, *subjects))

    def with_held_out(self, part: Part | None) -> Self:
        return self if part is None else replace(self, held_out=self.read_part(part))

    def _ties(self) -> Sequence[np.ndarray]:
        """What tells apart the rows that have no subject."""
        return ()

    def _subject_cells(self) -> pa.ChunkedArray:
        cells = self.table.data.select([self.roles.group])
        return (cells if len(self) == len(cells) else take(cells, self.kept)).column(0)

    def _subject_notes(self, *, is_guessed: bool) -> list[str]:
        if not self.roles.group:
            return []
        column, other = quoted(self.roles.group), self.held_out
        counting = f"Rows with the same {column} count as one subject in intervals and guarantees ("
        notes: list[str] = []
        if is_guessed:
            notes.append(Message(counting, Option("group", NONE), " turns that off)."))
        if other is not None and other.roles.group:
            shared = count_shared(self._subject_cells(), other._subject_cells())
            both = (
                f"The tuning and the held-out rows share {counted(shared, 'subject')} in {column}, "
                "so the held-out result may be better than it would be for new subjects."
            )
            notes += [both] * (shared > 0)
        return notes
