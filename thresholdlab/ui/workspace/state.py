"""One visitor's data and choices, which every page shares and nobody else can reach."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, cast
from weakref import ReferenceType

import numpy as np

from thresholdlab.board.choice import Choice, Pick, Solver
from thresholdlab.board.messages import Keep
from thresholdlab.charts.stops import scales_for
from thresholdlab.core.calibration.recalibration import ProbabilityMap, fit_probability_map
from thresholdlab.core.curve.costs import cost_columns
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.parts import ALL, Placement, Points, Thresholds
from thresholdlab.core.curve.vocabulary import FLAGGING, UNLABELLED, Vocabulary
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import describe_all
from thresholdlab.core.selection.parts import assumed
from thresholdlab.core.selection.plan import Plan, first_plan, unlabelled_plan
from thresholdlab.core.text import quoted
from thresholdlab.decision.budgets import dated
from thresholdlab.decision.decide import as_needed
from thresholdlab.decision.parts import Division
from thresholdlab.decision.record import Record
from thresholdlab.decision.results import Study
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.scores import Cases, Scores
from thresholdlab.ui.memory import remember
from thresholdlab.ui.workspace.source import Source

MOST_STEPS, MOST_DATA_SETS = 100, 5
"""That Undo can go back through."""

_ALL_LABELS, _FOR_COSTS = "choice for all labels", "recalibrated for an expected cost"
_SET_ASIDE = "The thresholds that you set were for other scores. Undo brings them back."


@dataclass(frozen=True)
class Work:
    """All that a visitor has loaded and set. Only `Workspace.change` replaces it."""

    source: Source
    choice: Choice = field(default_factory=Choice)
    cohort: Source | None = None
    """Other cases with the same columns, which are held out."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What pages have been told about this data, as values that never change."""

    @property
    def cases(self) -> Cases:
        """The rows to tune on. A second cohort is their held-out part."""
        plan = self.choice.plan
        needed = filter(None, (*cost_columns(plan.costs), plan.per))
        return self.source.beside(self.cohort, needed) if self.cohort else self.source.cases

    def study(self, plan: Plan, keep: Keep) -> Study:
        """The cases in their parts, under a plan. Each step is kept while its inputs are."""
        cases, costs = self.cases, plan.pricing
        division = keep("division", (cases, plan.per), lambda: Division.of(cases, plan.per))
        plain = keep("parts", (cases, plan.per), lambda: division.curves(cases))
        priced = keep("priced", (plain, costs), lambda: assumed(plain, Plan(**costs)))
        use = priced, plan.prior, plan.prevalence, plan.volume
        return Study.on(cases, division, plan, keep("curves", use, lambda: assumed(priced, plan)))

    def changed(self, dropped: list[str], **fields: Any) -> Work:
        """With these fields, and all that depends on them refitted. `dropped` gets what had to go.

        Without a `choice`, the one in use is carried to other data as far as it applies.
        """
        after, source = replace(self, **fields), fields.get("source")
        if source and source.original.content is not self.source.original.content:
            after = replace(after, cohort=None, settings={})
        after = replace(after, source=_refitted(self, after, dropped))
        if source and "choice" not in fields:
            after = _with_choice(self, after, dropped)
        if (choice := after.choice).plan.expected_cost != self.choice.plan.expected_cost:
            after = replace(after, choice=_on_another_scale(self.choice, choice, dropped))
        if _loses_own_thresholds(self, after):
            dropped.append(
                "These take the place of the thresholds that you set before. Undo brings "
                "those back."
            )
        if (plan := after.choice.plan).rates and not after.source.problem:
            after = replace(after, choice=replace(after.choice, plan=dated(plan, after.cases)))
        return after


@dataclass(eq=False)
class Workspace:
    """The work, the steps that led to it, and what waits for the visitor's word."""

    work: Work
    past: list[Work] = field(default_factory=list)
    future: list[Work] = field(default_factory=list)
    preferences: dict[str, Any] = field(default_factory=dict)
    """What pages have been told that holds for any data."""
    record: Record | None = None
    """An opened record, held against data that it was not made on."""
    draft: Source | None = None
    """Data that could not be loaded as it stands, kept so that its columns can be put right."""
    arrival: Source | None = None
    """A second file that waits to be told what it is."""
    link: dict[str, str] | None = None
    """An opened address that would replace the visitor's own data, and waits for their word."""
    news: str = ""
    """What happened to the work that the visitor could not otherwise see."""
    last_drawn: ReferenceType[Work] | None = None
    """What any of the browser's tabs drew last."""
    admit: Callable[[Source], None] = lambda _source: None
    """Finds room on the server for more data, or raises InputError."""

    @classmethod
    def on(cls, source: Source, **more: Any) -> Workspace:
        return cls(Work(source, first_choice(source)), **more)

    @property
    def source(self) -> Source:
        return self.work.source

    @property
    def choice(self) -> Choice:
        return self.work.choice

    @property
    def cohort(self) -> Source | None:
        return self.work.cohort

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.work.settings

    @property
    def cases(self) -> Cases:
        return self.work.cases

    @property
    def study(self) -> Study:
        return self.study_of(self.choice.plan)

    def study_of(self, plan: Plan) -> Study:
        return self.work.study(plan, remember)

    @property
    def solver(self) -> Solver:
        curves = self.study.curves
        return remember("solver", curves, lambda: Solver(curves))

    @property
    def answer(self) -> Pick:
        """What the plan picks, wherever the thresholds stand."""
        return self.solver.answer(self.choice.plan)

    @property
    def points(self) -> Points:
        """Where the thresholds stand."""
        return self.solver.points(self.choice)

    @property
    def focus(self) -> str | None:
        """What a tool for one threshold works on: the picked label, or else None for all rows."""
        return None if self.solver.curves.whole else self.solver.picked(self.choice)

    @property
    def scores(self) -> Scores:
        return self.cases.for_part(self.focus or ALL)

    @property
    def curve(self) -> Curve:
        """Of `scores`, under the plan's costs, prior and prevalence."""
        curves = self.solver.curves
        return curves.whole or curves[str(self.focus)]

    @property
    def plan(self) -> Plan:
        """For `curve` alone."""
        return self.choice.plan.for_one(self.focus)

    @property
    def bars(self) -> Thresholds:
        """On `curve`."""
        return self.solver.bars(self.choice, self.focus)

    def set(self, name: str, value: Any, **fields: Any) -> None:
        """Change one of the pages' settings."""
        self.change(settings={**self.settings, name: value}, **fields)

    def scale_for(self, curve: Curve) -> str:
        """The score axis that the visitor picked, or the nearest that these scores allow."""
        scale = self.preferences.get("scale", "auto")
        return scale if scale in scales_for(curve) else "quantile"

    def change(self, *, is_step: bool = True, **fields: Any) -> None:
        """Make the visitor's change, as one step for Undo, and say what had to go with it.

        Data that cannot be read becomes the draft.
        """
        before, dropped = self.work, list[str]()
        if source := fields.get("source"):
            is_usable = source.is_usable
            try:
                self.admit(source)
            except InputError as error:
                self.news = str(error)
                return
            if not is_usable:
                self.draft = source
                return
            self.draft, self.news = None, ""
        after = before.changed(dropped, **fields)
        self.news = " ".join(dropped) or self.news
        if after != before:
            self.work = after
            if is_step:
                self.future.clear()
                self._remember(before)

    def choose(self, choice: Choice, *, settings: Mapping[str, Any] | None = None) -> None:
        """Take another choice. A plan that does not fit the data is refused, with InputError."""
        plan, settings = choice.plan, self.settings if settings is None else settings
        cases = as_needed(self.cases, plan)
        is_fitted = cases is not self.cases
        if is_fitted or (
            settings.get(_FOR_COSTS) and self.choice.plan.expected_cost > plan.expected_cost
        ):
            fit = cases.for_part(ALL).recalibration if is_fitted else None
            source = self.source.setting(recalibration=fit)
            Study.of(source.cases, plan)
            self.change(source=source, choice=choice, settings={**settings, _FOR_COSTS: is_fitted})
            fitted = "An expected cost needs true probabilities, so the scores are recalibrated. "
            self.news = (fitted * is_fitted + self.news).strip()
            return
        self.study_of(plan)
        is_a_look = replace(choice, cell=self.choice.cell, picked=self.choice.picked) == self.choice
        self.change(choice=choice, settings=settings, is_step=not is_a_look)

    def follow_plan(self, **changes: Any) -> None:
        self.choose(self.choice.following(**changes))

    def open(self, source: Source) -> None:
        self.change(source=source)

    def recalibrate(self, recalibration: ProbabilityMap | None) -> None:
        """Let every page work on recalibrated scores, or with None on the scores as they came."""
        self.keep_scores(self.source.setting(recalibration=recalibration))

    def keep_scores(self, source: Source, **fields: Any) -> None:
        """Use these scores. Giving up an expected cost will not take back their recalibration."""
        settings = {name: value for name, value in self.settings.items() if name != _FOR_COSTS}
        self.change(source=source, settings=settings, **fields)

    def undo(self) -> None:
        self._travel(self.past, self.future)

    def redo(self) -> None:
        self._travel(self.future, self.past)

    def dismiss(self, name: str) -> None:
        """Let go of the draft, arrival, record, link or news."""
        setattr(self, name, "" if name == "news" else None)

    def held(self) -> dict[int, int]:
        """About how many bytes each part of the data takes, by its identity."""
        works = self.work, *self.past, *self.future
        sources = {
            self.draft,
            self.arrival,
            *(each for work in works for each in (work.source, work.cohort)),
        }
        return {part: size for each in sources if each for part, size in each.held().items()}

    def _travel(self, origin: list[Work], other: list[Work]) -> None:
        if origin:
            other.append(self.work)
            self.work, self.draft, self.news = origin.pop(), None, ""

    def _remember(self, work: Work) -> None:
        """Looking through the samples, or many small steps, must not push an upload out."""
        self.past.append(work)
        sources = list(dict.fromkeys(each.source for each in self.past))
        if len(sources) > MOST_DATA_SETS:
            gone = min(sources[:-1], key=lambda source: source.is_own)
            self.past[:] = [each for each in self.past if each.source is not gone]
        if len(self.past) > MOST_STEPS:
            small = (at for at, (a, b) in enumerate(pairwise(self.past)) if a.source is b.source)
            del self.past[next(small, 0)]


def first_choice(source: Source) -> Choice:
    if _kind(source) is UNLABELLED:
        return Choice(unlabelled_plan(Plan(require=("flagged<=0.05",))), "each")
    if _kind(source) is FLAGGING:
        curves = None if source.problem else source.cases.curves
        return Choice(Plan(average=curves.default_average if curves and curves.noun else None))
    return Choice(first_plan(source.scores.curve.at(None)), "each")


def _refitted(before: Work, after: Work, dropped: list[str]) -> Source:
    """A recalibration follows the rows that it is fitted to, and the prevalence in use."""
    source, fitted, plan = after.source, after.source.recalibration, after.choice.plan
    is_inherited = fitted is not None and fitted is before.source.recalibration
    if not is_inherited or (
        source is before.source and plan.prevalence == before.choice.plan.prevalence
    ):
        return source
    assert fitted
    with suppress(InputError):
        raw, old = source.scores.raw, before.source.scores.raw
        if _scale(raw) == _scale(old):
            if (raw.digest, plan.prevalence) == (old.digest, before.choice.plan.prevalence):
                return source
            curve = raw.curve.with_prevalence(plan.prevalence)
            return source.setting(recalibration=fit_probability_map(curve, fitted.method))
    dropped.append("The recalibration was for other scores, and is switched off.")
    return source.setting(recalibration=None)


def _with_choice(before: Work, after: Work, dropped: list[str]) -> Work:
    """A look at one label sets the choice for all of them aside, until they come back."""
    old, new = before.source, after.source
    if new.content is old.content and old.label_scores and not new.label_scores:
        settings = {**after.settings, _ALL_LABELS: (_scale(old.cases), before.choice)}
        return replace(after, choice=_carried(before, new, []), settings=settings)
    scale, choice = after.settings.get(_ALL_LABELS, (None, None))
    if new.label_scores and not old.label_scores and scale == _scale(new.cases):
        return replace(
            after, choice=replace(choice, plan=_fitting(choice.plan, new.cases, dropped))
        )
    return replace(after, choice=_carried(before, new, dropped))


def _carried(before: Work, source: Source, dropped: list[str]) -> Choice:
    """The choice for other data, or for another reading of it."""
    choice, old, plan = before.choice, before.source, before.choice.plan
    if source.problem:
        return choice
    if _kind(source) is not _kind(old):  # Neither's goals mean much to the other.
        return first_choice(source)
    cases, is_reread = source.cases, source.content is old.content
    had = None if old.problem else old.cases
    if (plan.prevalence or plan.volume) and (had is None or _classes(cases) != _classes(had)):
        plan = replace(plan, prevalence=None, volume=None)
        dropped.append("The prevalence in use was for other classes, and is switched off.")
    plan = _fitting(plan, cases, dropped)
    if (
        had
        and _scale(had) == _scale(cases)
        and old.table.sheet == source.table.sheet
        and plan.per == choice.plan.per
        and (is_reread or old.table.columns == source.table.columns or _share_parts(had, cases))
    ):
        return replace(choice, plan=plan)
    if choice.setting == "hand" and choice.by_hand:
        if (
            is_reread
            and not plan.expected_cost
            and (same := _same_cuts(choice.by_hand, had, cases))
        ):
            return replace(choice, plan=plan, by_hand=same, set_aside={})
        if is_reread or (old.is_own and source.is_own):
            dropped.append(_SET_ASIDE)
    has_goal = choice.setting == "each" or replace(plan, average=None) != Plan()
    return Choice(
        plan, "each" if is_reread or has_goal else "start", beta=choice.beta, picked=choice.picked
    )


def _same_cuts(placement: Placement, old: Cases | None, new: Cases) -> Placement | None:
    """Where the scores were only recalibrated, or taken back: thresholds that flag the same."""
    if not (isinstance(old, Scores) and isinstance(new, Scores)):
        return None
    if (_scale(old.raw), old.raw.digest) != (_scale(new.raw), new.raw.digest):
        return None
    before, after = (each.curve.oriented(each.score) for each in (old, new))

    def moved(threshold: float) -> float:
        flagged = after[before >= old.curve.oriented(threshold)]
        return new.curve.point(float(flagged.min(initial=np.inf))).threshold

    return placement.map(lambda own: own.map(moved))


def _fitting(plan: Plan, cases: Cases, dropped: list[str]) -> Plan:
    """The plan without what these cases have no columns, labels or segments for."""
    try:
        division = Division.of(cases, plan.per)
    except InputError:
        dropped.append(
            f"There are no segments in {quoted(plan.per)} here, so that is switched off."
        )
        division, plan = Division.of(cases), replace(plan, per=None, average=None)
    bounds = [c for c in plan.goal.constraints if not c.part or c.part in division.names]
    if lost := [c for c in plan.goal.constraints if c not in bounds]:
        dropped.append(f"This data has no part for {describe_all(lost)}, so that is dropped.")
    plan = replace(
        plan,
        require=tuple(map(str, bounds)),
        confidence=plan.confidence if bounds or plan.rule_out else None,
    )
    if not division.noun:
        plan = plan.for_one()
    elif plan.capacity is not None:
        dropped.append(
            f"A review capacity cannot be shared among {division.noun}s, and is dropped."
        )
        plan = plan.without_zones()
    if plan.rates and not cases.roles.time:
        dropped.append("This data has no dates, so it is taken to span as many days as the last.")
    try:
        plan.price(cases.curves.first)
    except InputError:
        plan = plan.without_cost_columns()
        dropped.append("The costs by row do not fit this data, and are reset.")
    return (
        replace(plan, average=plan.average or cases.curves.default_average)
        if division.noun
        else plan
    )


def _on_another_scale(before: Choice, after: Choice, dropped: list[str]) -> Choice:
    """Thresholds on a score mean nothing on an expected saving, nor the other way round."""
    if after.by_hand is not before.by_hand:
        return after
    if after.by_hand:
        dropped.append(_SET_ASIDE)
    setting = "each" if after.setting == "hand" else after.setting
    aside = {key: replace(own.following(), by_hand=None) for key, own in after.set_aside.items()}
    return replace(after, setting=setting, by_hand=None, set_aside=aside)


def _loses_own_thresholds(before: Work, after: Work) -> bool:
    old, new = before.choice, after.choice
    is_replaced = old.by_hand and new.by_hand and new.by_hand != old.by_hand and old.by_hand.each
    return (
        bool(is_replaced)
        and old.setting != "hand"
        and new.setting == "hand"
        and old.set_aside is new.set_aside
    )


def _share_parts(old: Cases, new: Cases) -> bool:
    """Whether most of their labels are the same, with their scores in the same columns."""
    ours, theirs = (
        {(name, cases.layout.decoding(name).column) for name in cases.names}
        if isinstance(cases, LabelScores)
        else set()
        for cases in (old, new)
    )
    return 2 * len(ours & theirs) > len(ours | theirs)


def _kind(source: Source) -> Vocabulary:
    return FLAGGING if source.problem else source.cases.curves.first.words


def _classes(cases: Cases) -> list[tuple[str, str]]:
    return [(curve.positive, curve.negative) for curve in cases.curves.values()]


def _scale(cases: Cases) -> tuple[object, ...]:
    """What must be alike for a threshold on one reading to mean the same on another."""
    if not isinstance(cases, Scores):
        return cast(LabelScores, cases).layout.form, cases.roles.lower_is_positive
    return (
        cases.decoding,
        cases.roles.lower_is_positive,
        cases.positive,
        cases.recalibration is None,
    )
