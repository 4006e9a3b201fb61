"""Several score columns, or a second file, as curves that can be set side by side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from thresholdlab.core.comparison.models import Flips, check_model_count
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.selection.plan import Plan
from thresholdlab.io.scores import Scores, align, to_scores
from thresholdlab.io.table import Table, unique_names

if TYPE_CHECKING:
    import pandas as pd

Models = Mapping[str, Scores]
"""By score column, all on the same rows."""

_BY_DEFAULT = 6


def usual_models(scores: Scores) -> list[str]:
    """The score in use, and then the first few columns that look like other models."""
    return list(dict.fromkeys([str(scores.roles.score), *scores.models]))[:_BY_DEFAULT]


def read_models(scores: Scores, columns: Iterable[str]) -> Models:
    names = list(dict.fromkeys(map(scores.table.find, columns)))
    check_model_count(len(names))
    return align(scores, names)


def read_again(models: Models, table: Table) -> Models:
    """The same models in another table, read with the same roles."""
    roles = replace(shared(models).roles, amount="", segment="", fold="", split="")
    return align(to_scores(table, roles), models)


def shared(models: Models) -> Scores:
    """One of the models, for the labels and other columns that all have in common."""
    return next(iter(models.values()))


def curves_of(models: Models, plan: Plan) -> dict[str, Curve]:
    """Each model's curve under the plan's costs, prior and prevalence."""
    return {name: plan.apply(model.curve) for name, model in models.items()}


def flipped_rows(scores: Scores, found: Flips, limit: int | None = None) -> pd.DataFrame:
    """The rows whose decision flips, with what the second rule does to each."""
    change = np.where(found.is_flagged[:limit], "now flagged", "now passed")
    return with_column(scores.rows(found.rows[:limit]), "change", change)


def with_column(rows: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    """The rows with one more column in front, under a name that none of theirs has."""
    rows.insert(0, unique_names([*rows.columns, name])[-1], values)
    return rows
