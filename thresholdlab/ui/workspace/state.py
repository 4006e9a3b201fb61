"""One visitor's data and choices, which every page shares and nobody else can reach."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast
from weakref import ReferenceType

from thresholdlab.board.choice import Choice
from thresholdlab.board.joint.choice import JointChoice
from thresholdlab.charts.stops import scales_for
from thresholdlab.core.calibration.recalibration import ProbabilityMap
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.abstaining import first_plan
from thresholdlab.core.selection.plan import Plan
from thresholdlab.decision.record import Record
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.scores import Scores
from thresholdlab.ui.memory import remember
from thresholdlab.ui.workspace.joint import carried
from thresholdlab.ui.workspace.source import Source

Kept = TypeVar("Kept")

MOST_UNDOS = 5


@dataclass(eq=False)
class Work:
    """A data set and all that goes with it. This is what Undo brings back."""

    source: Source
    choice: Choice = field(default_factory=Choice)
    """The plan and the threshold."""
    cohort: Source | None = None
    """Other cases with the same columns, which are held out."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What pages have been told about this data."""
    joint: JointChoice | None = None
    """The plan and a threshold for each label or segment. It takes the place of `choice`."""


@dataclass(eq=False)
class Workspace(Work):
    """Pages read these fields, and change the data only through the methods."""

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
    history: list[Work] = field(default_factory=list)
    last_drawn: ReferenceType[Source] | None = None
    """The data that any of the browser's tabs drew last."""
    admit: Callable[[Source], None] = lambda _source: None
    """Finds room on the server for more data, or raises InputError."""

    def __post_init__(self) -> None:
        self.joint = self.joint or carried(None, self.source, is_reread=False)

    @property
    def cases(self) -> Scores | LabelScores:
        """The rows to tune on. A second cohort is their held-out part."""
        return self.source.beside(self.cohort) if self.cohort else self.source.cases

    @property
    def labels(self) -> LabelScores | None:
        return cast(LabelScores, self.cases) if self.source.label_scores else None

    @property
    def scores(self) -> Scores:
        """The cases as two classes: of many labels, the one that is picked."""
        cases = self.cases
        return cases.for_label(self.picked_label) if isinstance(cases, LabelScores) else cases

    @property
    def picked_label(self) -> str:
        assert self.joint and self.labels
        return self.joint.picked_among(self.labels.curves)

    @property
    def curve(self) -> Curve:
        """The data's curve under the plan's costs, prior and prevalence."""
        plan = self.choice.plan
        priced = self.priced(plan)
        use = priced, plan.prior, plan.prevalence, plan.volume
        return remember("curve", use, lambda: plan.apply(priced))

    def priced(self, plan: Plan) -> Curve:
        scores = self.scores
        return remember("priced", (scores, plan.costs), lambda: plan.price(scores.curve))

    def keep(self, name: str, make: Callable[[], Kept]) -> Kept:
        """A page's own settings for this data, made when first asked for."""
        if name not in self.settings:
            self.settings[name] = make()
        return self.settings[name]

    def open(
        self, source: Source, choice: Choice | JointChoice | None = None, *, undo: bool = True
    ) -> None:
        """Switch to other data, or to another reading of it. What cannot be read is a draft.

        Without a `choice`, the goal stays as far as it applies, and places the threshold afresh
        if the scores have changed.
        """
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
        is_other = source.content is not self.source.content
        if choice or is_other or not _is_same_scale(self.source, source):
            if undo:
                self._note_for_undo()
            if isinstance(choice, JointChoice):
                self.choice, self.joint = Choice(choice.plan.for_one(), origin="plan"), choice
            else:
                joint = carried(None if choice else self.joint, source, is_reread=not is_other)
                self.choice, self.joint = choice or self._carried_to(source), joint
        if is_other:
            self.cohort, self.settings = None, {}
        self.source = source

    def scale_for(self, curve: Curve) -> str:
        """The score axis that the visitor picked, or the nearest that these scores allow."""
        scale = self.preferences.get("scale", "auto")
        return scale if scale in scales_for(curve) else "quantile"

    def recalibrate(self, recalibration: ProbabilityMap | None) -> None:
        """Let every page work on recalibrated scores, or with None on the scores as they came."""
        self.open(self.source.setting(recalibration=recalibration))

    def undo(self) -> None:
        if self.history:
            vars(self).update(vars(self.history.pop()), draft=None, news="")

    def dismiss(self, name: str) -> None:
        """Let go of the draft, arrival, cohort, record, link or news."""
        setattr(self, name, "" if name == "news" else None)

    def held(self) -> dict[int, int]:
        """About how many bytes each part of the data takes, by its identity."""
        sources = [self.draft, self.arrival]
        sources += [each for work in (self, *self.history) for each in (work.source, work.cohort)]
        return {part: size for each in sources if each for part, size in each.held().items()}

    def _note_for_undo(self) -> None:
        self.history.append(
            Work(self.source, self.choice, self.cohort, dict(self.settings), self.joint)
        )
        if len(self.history) > MOST_UNDOS:
            # Looking through the samples must not push an upload out.
            self.history.remove(min(self.history[:-1], key=lambda work: work.source.is_own))

    def _carried_to(self, source: Source) -> Choice:
        before, plan = self.choice, self.choice.plan
        if _abstains(source) != _abstains(self.source):  # neither's goals mean much to the other
            return first_choice(source)
        dropped = []
        if (plan.prevalence or plan.volume) and _classes(source) != _classes(self.source):
            plan = replace(plan, prevalence=None, volume=None)
            dropped.append("The prevalence in use was for other classes, and is switched off.")
        if not source.problem:
            try:
                plan.price(source.scores.curve)
            except InputError:
                plan = plan.without_cost_columns()
                dropped.append("The costs needed a column that this data lacks, and are reset.")
        self.news = " ".join(dropped)
        is_reread = source.content is self.source.content
        has_goal = before.origin == "plan" or plan != Plan()
        return Choice(plan, beta=before.beta, origin="plan" if is_reread or has_goal else "start")


def first_choice(source: Source) -> Choice:
    if not _abstains(source):
        return Choice()
    return Choice(first_plan(source.scores.curve.at(None)), origin="plan")


def _abstains(source: Source) -> bool:
    return not source.problem and source.scores.roles.abstain


def _classes(source: Source) -> tuple[str, str] | None:
    return None if source.problem else (source.scores.positive, source.scores.negative)


def _is_same_scale(one: Source, other: Source) -> bool:
    """Whether a threshold on the first reading means the same on the second."""
    if one.label_scores or other.label_scores:
        first, second = (
            (each.layout, each.roles.lower_is_positive, each.table.sheet) if each else None
            for each in (one.label_scores, other.label_scores)
        )
        return first == second
    if one.problem or other.problem:
        return bool(one.problem and other.problem)

    def scale(source: Source) -> tuple[object, ...]:
        scores = source.scores
        direction, sheet = scores.roles.lower_is_positive, source.table.sheet
        return scores.decoding, direction, scores.positive, scores.recalibration, sheet

    return scale(one) == scale(other)
