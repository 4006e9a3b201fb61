"""A table and its columns' roles: the one route from data to labels and scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.probabilities import ClassScores, count_labels, to_probabilities
from thresholdlab.io.scores import (
    Scores,
    as_scores as as_scores,
    read_scores as read_scores,
    to_scores,
)
from thresholdlab.io.table import Table


@dataclass(frozen=True, eq=False)
class DataSet:
    table: Table
    roles: Roles = field(default_factory=Roles)

    @cached_property
    def scores(self) -> Scores:
        return to_scores(self.table, self.roles)

    def class_scores(self, columns: Sequence[str] | None = None) -> ClassScores:
        return to_probabilities(self.table, label=self.roles.label, columns=columns)

    def label_counts(self) -> dict[str, int]:
        return count_labels(self.table, label=self.roles.label)
