"""Several score columns under one plan, for page and command."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from thresholdlab.core.calibration.recalibration import fit_probability_map
from thresholdlab.core.calibration.reliability import net_benefit, round_thresholds
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError
from thresholdlab.core.evaluation.models import Flips, check_model_count
from thresholdlab.core.evaluation.periods import History
from thresholdlab.core.evaluation.subsets import (
    FoldResults,
    HeldOut,
    as_plan,
    by_fold,
    tuned_and_reported,
)
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import listed, quoted
from thresholdlab.core.uncertainty.bootstrap import Progress
from thresholdlab.core.uncertainty.delong import AucComparison, compare_curves
from thresholdlab.decision.decide import as_needed
from thresholdlab.io.formats.table import unique_names
from thresholdlab.io.guess.verify import is_below_chance
from thresholdlab.io.scores import Scores, align

if TYPE_CHECKING:
    import pandas as pd

Found = TypeVar("Found")

DIRECTIONS = {"higher": False, "lower": True}
"""Which scores mean positive, and so whether `lower_is_positive`."""

_BY_DEFAULT = 6


@dataclass(frozen=True)
class Validation:
    """Each model's threshold, tuned on one named set of rows and reported on another."""

    tuned_on: str
    reported_on: str
    models: dict[str, HeldOut]
    tests: dict[str, AucComparison]
    """On the rows reported on: the first model's AUC against each other's."""
    benefits: dict[str, pd.DataFrame]
    """Each model's net benefit there, if it gives probabilities or can be made to."""
    absent: Sequence[str] = ()
    """The models that score none of the rows reported on."""


@dataclass(frozen=True, eq=False)
class Lineup:
    """Models by score column, all on the same rows, and a plan for one threshold."""

    models: dict[str, Scores]
    plan: Plan

    def __post_init__(self) -> None:
        models = {name: as_needed(model, self.plan) for name, model in self.models.items()}
        object.__setattr__(self, "models", models)

    @property
    def scores(self) -> Scores:
        """The first model, which also has the labels and columns that all share."""
        return next(iter(self.models.values()))

    @cached_property
    def curves(self) -> dict[str, Curve]:
        return {name: self.plan.apply(model.curve) for name, model in self.models.items()}

    def notes(self, scores: Scores) -> Iterator[str]:
        """What was done to compare them: to the rows of `scores`, and to the models."""
        if (dropped := len(scores) - len(self.scores)) > 0:
            yield f"Rows left out because not every model scores them: {dropped:,}."
        fits = {name: model.recalibration for name, model in self.models.items()}
        if fitted := [
            name for name, fit in fits.items() if fit not in (None, scores.recalibration)
        ]:
            yield f"An expected cost needs true probabilities. Recalibrated: {listed(fitted)}."

    def by_fold(
        self, column: str, kept: Mapping[str, float], progress: Progress | None = None
    ) -> dict[str, FoldResults]:
        """`kept` has, by model, the thresholds to check in place of tuning one."""
        folds = self.scores.groups(column)

        def judge(name: str) -> FoldResults:
            return by_fold(self.curves[name], folds, self.plan, threshold=kept.get(name))

        return self._each(judge, progress)

    def held_out(
        self, in_use: Scores, kept: Mapping[str, float], progress: Progress | None = None
    ) -> Validation:
        """Tuned on the tuning part alone, and reported on the rows held out.

        The score `in_use` keeps the rows that another model lacks, so that its threshold is the
        one that is shipped. A model that scores none of the held-out rows is left out.
        """
        if absent := [name for name, model in self.models.items() if not model.held_out]:
            present = {name: model for name, model in self.models.items() if name not in absent}
            rest = Lineup(present or {str(in_use.roles.score): in_use}, self.plan)
            if in_use.held_out:
                return replace(rest.held_out(in_use, kept, progress), absent=absent)

        def judge(name: str) -> HeldOut:
            model = in_use if name == in_use.roles.score else self.models[name]
            curves = {
                f"{'On' if name in kept else 'Tuned on'} {first}": model.curve,
                f"Reported on {second}": _held_out_rows(model).curve,
            }
            return tuned_and_reported(curves, as_plan(self.plan), threshold=kept.get(name))

        first, second = (rows.part_name or rows.name for rows in (in_use, _held_out_rows(in_use)))
        found = self._each(judge, progress)
        cut = {n: self.plan.price(_held_out_rows(m).curve) for n, m in self.models.items()}
        (_, leader), *others = cut.items()
        tests = {name: compare_curves(leader, curve) for name, curve in others}
        return Validation(first, second, found, tests, dict(self._held_out_benefits()))

    def _held_out_benefits(self) -> Iterator[tuple[str, pd.DataFrame]]:
        prevalence = self.plan.prevalence
        levels = round_thresholds(self.scores.curve.with_prevalence(prevalence))
        for name, model in () if self.scores.roles.abstain else self.models.items():
            with suppress(InputError):  # There are too few cases to recalibrate.
                tuning = model.curve.with_prevalence(prevalence)
                read = (
                    model
                    if tuning.is_probability
                    else model.recalibrated(fit_probability_map(tuning))
                )
                yield (
                    name,
                    net_benefit(_held_out_rows(read).curve.with_prevalence(prevalence), levels),
                )

    def flipped_rows(self, found: Flips, limit: int | None = None) -> pd.DataFrame:
        """The rows whose decision flips, with what the second rule does to each."""
        change = np.where(found.is_flagged[:limit], "now flagged", "now passed")
        return with_column(self.scores.rows(found.rows[:limit]), "change", change)

    def _each(self, judge: Callable[[str], Found], progress: Progress | None) -> dict[str, Found]:
        found = {}
        for name in self.models:
            found[name] = judge(name)
            if progress:
                progress(len(found) / len(self.models))
        return found


def history_of(scores: Scores, plan: Plan, every: str | None = None) -> History:
    """Of every row that the model was not trained on, whichever part of a split it is in."""
    rows, volume = scores.out_of_sample, plan.volume or scores.curve.at(None).total
    return History(
        rows.curve, rows.dated(), as_plan(plan), every, volume=volume, tuned_until=scores.last_tuned
    )


def _held_out_rows(model: Scores) -> Scores:
    if model.held_out is None:
        raise InputError(f"No held-out rows of both classes have a {quoted(model.roles.score)}.")
    return model.held_out


def usual_models(scores: Scores) -> list[str]:
    """The score in use, any from a second file, and then the first few that look like models."""
    added = scores.table.models
    likely = [name for name in added if name in scores.models] or added
    return list(dict.fromkeys([str(scores.roles.score), *likely, *scores.models]))[:_BY_DEFAULT]


def read_models(
    scores: Scores, columns: Iterable[str], directions: Mapping[str, bool] | None = None
) -> dict[str, Scores]:
    """`directions` says, by model, whether lower is positive. By default it is as in `scores`."""
    names = list(dict.fromkeys(map(scores.table.find, columns)))
    check_model_count(len(names))
    given = {scores.table.find(name): lower for name, lower in (directions or {}).items()}
    return {name: _directed(model, given.get(name)) for name, model in align(scores, names).items()}


def _directed(model: Scores, lower_is_positive: bool | None) -> Scores:
    if model.recalibration or lower_is_positive in (None, model.roles.lower_is_positive):
        return model
    roles = replace(model.roles, lower_is_positive=bool(lower_is_positive))
    later = model.held_out and _directed(model.held_out, lower_is_positive)
    return replace(model, roles=roles, held_out=later)


def ask_directions(models: Mapping[str, Scores], settled: Container[str]) -> None:
    """Ask about the first model that ranks clearly worse than chance, unless it is `settled`."""
    for name, model in models.items():
        curve = model.curve
        if name not in settled and is_below_chance(curve):
            ways = sorted(DIRECTIONS, key=lambda way: DIRECTIONS[way] == curve.lower_is_positive)
            raise AmbiguousInputError(
                f"The AUC of {quoted(name)} is {curve.auc:.3f} if {ways[1]} scores mean "
                f"{quoted(model.positive)}, and {1 - curve.auc:.3f} if {ways[0]} ones do. Which "
                "way does it run?",
                "model_direction",
                [
                    Answer(f"{way.title()} is positive", {"model_direction": f"{name}={way}"})
                    for way in ways
                ],
            )


def read_direction(text: str) -> tuple[str, bool]:
    """A model and whether its lower scores mean positive.

    >>> read_direction("credit=lower")
    ('credit', True)
    """
    name, _, way = text.rpartition("=")
    if not name or way not in DIRECTIONS:
        raise InputError(f"Give a direction as MODEL=lower or MODEL=higher, not {quoted(text)}.")
    return name, DIRECTIONS[way]


def with_column(rows: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    """The rows with one more column in front, under a name that none of theirs has."""
    rows.insert(0, unique_names([*rows.columns, name])[-1], values)
    return rows
