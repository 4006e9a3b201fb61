"""Several score columns under one plan. The Compare page and the command both come here."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from thresholdlab.core.comparison.models import Flips, check_model_count
from thresholdlab.core.comparison.validation import (
    FoldResults,
    HeldOut,
    by_fold,
    by_split,
    held_out,
    split_roles,
)
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.bootstrap import Progress
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.scores import Scores, align
from thresholdlab.io.table import Table, unique_names

if TYPE_CHECKING:
    import pandas as pd

Result = TypeVar("Result")

_BY_DEFAULT = 6


@dataclass(frozen=True)
class Validation:
    """Each model's threshold, tuned on one named set of rows and reported on another."""

    tuned_on: str
    reported_on: str
    models: dict[str, HeldOut]


@dataclass(frozen=True, eq=False)
class Lineup:
    """Models by score column, all on the same rows, and a plan for one threshold."""

    models: dict[str, Scores]
    plan: Plan

    @property
    def scores(self) -> Scores:
        """The first model, which also has the labels and columns that all share."""
        return next(iter(self.models.values()))

    @cached_property
    def curves(self) -> dict[str, Curve]:
        return {name: self.plan.apply(model.curve) for name, model in self.models.items()}

    def describe_dropped(self, scores: Scores) -> str:
        """The sentence about the rows of `scores` that were left out, or nothing."""
        dropped = len(scores) - len(self.scores)
        sentence = f"Rows left out because not every model scores them: {dropped:,}."
        return sentence if dropped > 0 else ""

    def read_again(self, table: Table) -> Lineup:
        """The same models in another table, read with the same roles."""
        scores = DataSet(table, self.scores.roles.essential()).scores
        return Lineup(align(scores, self.models), self.plan)

    def by_fold(self, column: str, progress: Progress | None = None) -> dict[str, FoldResults]:
        folds = self.scores.groups(column)
        return self._each(lambda name: by_fold(self.curves[name], folds, self.plan), progress)

    def by_split(
        self,
        column: str,
        tune_on: str | None,
        report_on: str | None,
        progress: Progress | None = None,
    ) -> Validation:
        codes, names = self.scores.groups(column)
        tune_on, report_on = split_roles(names, tune_on, report_on)

        def judge(name: str) -> HeldOut:
            curve = self.curves[name]
            return by_split(curve, (codes, names), self.plan, tune_on=tune_on, report_on=report_on)

        return Validation(tune_on, report_on, self._each(judge, progress))

    def held_out(self, later: Lineup, progress: Progress | None = None) -> Validation:
        def judge(name: str) -> HeldOut:
            return held_out(self.curves[name], later.curves[name], self.plan)

        return Validation(self.scores.name, later.scores.name, self._each(judge, progress))

    def flipped_rows(self, found: Flips, limit: int | None = None) -> pd.DataFrame:
        """The rows whose decision flips, with what the second rule does to each."""
        change = np.where(found.is_flagged[:limit], "now flagged", "now passed")
        return with_column(self.scores.rows(found.rows[:limit]), "change", change)

    def _each(self, judge: Callable[[str], Result], progress: Progress | None) -> dict[str, Result]:
        found = {}
        for name in self.models:
            found[name] = judge(name)
            if progress:
                progress(len(found) / len(self.models))
        return found


def usual_models(scores: Scores) -> list[str]:
    """The score in use, and then the first few columns that look like other models."""
    return list(dict.fromkeys([str(scores.roles.score), *scores.models]))[:_BY_DEFAULT]


def read_models(scores: Scores, columns: Iterable[str]) -> dict[str, Scores]:
    names = list(dict.fromkeys(map(scores.table.find, columns)))
    check_model_count(len(names))
    return align(scores, names)


def with_column(rows: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    """The rows with one more column in front, under a name that none of theirs has."""
    rows.insert(0, unique_names([*rows.columns, name])[-1], values)
    return rows
