"""Where the user has put the thresholds, and by what plan: for one part or for many."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, cast

from thresholdlab.core.curve.metrics import GOAL_KEYS, f_beta, metric
from thresholdlab.core.curve.parts import (
    ALL,
    Action,
    Curves,
    PerThreshold,
    Placement,
    Points,
    Thresholds,
)
from thresholdlab.core.errors import InputError, Message
from thresholdlab.core.numbers import number, read_threshold
from thresholdlab.core.selection.exact import gain_over_default
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.selection.parts import joint_goal, points_of_one, pursue, settled
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.totals import best_shared
from thresholdlab.core.text import is_clinical

if TYPE_CHECKING:
    from thresholdlab.decision.record import Record

F_BETA = "fbeta"
"""Stands, in menus, for the F-beta at whatever beta the slider is on."""
Way = Literal["one", "targets", "capacity"]
"""One threshold, or two that follow from rule-out and rule-in targets or from a review capacity."""
Placing = Literal["start", "opening", "each", "shared", "default", "hand"]
"""What places the thresholds: nothing yet, before and after they are first seen; the plan, with a
threshold for each part or one for all; 0.5 for all; or the user."""
_BLANK = {"optimize": "", "require": (), "method": "exact"} | dict.fromkeys(
    ("confidence", "rule_out", "rule_in", "capacity", "review_cost")
)
"""The fields of a plan that belong to one way."""
_FIRST_TRIES: dict[Way, dict[str, Any]] = {
    "one": {},
    "targets": {"rule_out": "recall>=0.95", "rule_in": "specificity>=0.95"},
    "capacity": {"capacity": 0.05, "review_cost": 0.0},
}


def also_known_as(key: str) -> str:
    """What follows a metric's label in menus, so that a search finds it by its synonyms.

    >>> also_known_as("cost"), also_known_as("lift")
    (' (money)', '')
    """
    about = metric(key)
    said = about.label
    others: list[str] = []
    for name in sorted({*about.synonyms, key}, key=lambda name: (-len(name), name)):
        is_acronym = len(name) == 3
        if (is_acronym or name != key) and _letters(name) not in _letters(said):
            said += name
            others.insert(0, name.upper() if is_acronym else name.replace("_", " "))
    return f" ({', '.join(others)})" if others else ""


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


GOALS = (F_BETA, *(key for key in GOAL_KEYS if key != "f1"))


def goal_labels() -> dict[str, str]:
    """The goals as a menu names them, in the terms in use."""
    named = {key: metric(key).label + also_known_as(key) for key in GOALS[1:]}
    return {F_BETA: "F-beta (F1)"} | named


@dataclass(frozen=True)
class Choice:
    """A plan, and what places the thresholds. A `Solver` says where they then stand."""

    plan: Plan = field(default_factory=Plan)
    setting: Placing = "start"
    by_hand: Placement | None = None
    """As they were last moved. Trying another setting does not lose them."""
    beta: float = 1.0
    picked: str | None = None
    """The label or segment on the board."""
    cell: str = ""
    """The cell of the matrix whose rows are listed."""
    notes: tuple[str, ...] = ()
    """On the last move."""
    adopted: Record | None = None
    """The record that was last opened or matched, whose origin its thresholds keep."""
    set_aside: Mapping[tuple[str | None, Way], Choice] = field(default_factory=dict)
    """By column of segments and way of choosing: the others as they were left, the latest last."""

    @classmethod
    def of(cls, plan: Plan, setting: Placing = "each", by_hand: Placement | None = None) -> Choice:
        """With the slider at the plan's own beta."""
        choice = cls(plan, setting, by_hand)
        return replace(choice, beta=float(plan.optimize[1:])) if choice.goal == F_BETA else choice

    @property
    def goal(self) -> str:
        """The plan's metric as menus name it."""
        return F_BETA if re.fullmatch(r"f[\d.]+", self.plan.optimize) else self.plan.optimize

    @property
    def way(self) -> Way:
        return "targets" if self.plan.rule_out else "capacity" if self.plan.has_zones else "one"

    @property
    def is_untouched(self) -> bool:
        return self.setting in ("start", "opening")

    @property
    def record(self) -> Record | None:
        """`adopted`, for as long as its goal and its thresholds are the ones in use."""
        record = self.adopted
        if record is None or record.plan.describe() != self.plan.describe():
            return None
        is_kept = self.setting == "hand" and self.by_hand == record.rule.placement
        return record if is_kept or (self.setting == "each" and self.plan == record.plan) else None

    def key_of(self, name: str) -> str:
        return f_beta(self.beta).key if name == F_BETA else name

    def revised(self, **changes: Any) -> Choice:
        return replace(self, plan=replace(self.plan, **changes))

    def aiming_at(self, goal: str, *, beta: float | None = None) -> Choice:
        choice = replace(self, beta=beta or self.beta)
        return choice.revised(optimize=choice.key_of(goal))

    def following(self, **changes: Any) -> Choice:
        """The plan places the thresholds, now and whenever the prevalence or the costs change."""
        return replace(self.revised(**changes), setting="each", notes=())

    def placing(self, placement: Placement) -> Choice:
        return replace(self, setting="hand", by_hand=placement)

    def in_way(self, way: Way | None) -> Choice:
        """Another way of choosing. None is two thresholds, found in the way that they last were."""
        if way is None:
            tried = (own for per, own in reversed(list(self.set_aside)) if per == self.plan.per)
            way = next((own for own in tried if own != "one"), "targets")
        # Several parts, whose plan has an average, cannot share a capacity.
        first = (
            {"review_cost": 0.1} if self.plan.average and way == "capacity" else _FIRST_TRIES[way]
        )
        return self._switched(self.plan.per, way, _BLANK | first)

    def divided_by(self, column: str | None) -> Choice:
        """With a threshold for each value of a column, or one for all. The goal comes along."""
        plan = self.plan if self.plan.capacity is None else self.plan.without_zones()
        plan = plan.for_one() if self.plan.per else plan
        first = {name: getattr(plan, name) for name in _BLANK}
        return self._switched(column, replace(self, plan=plan).way, first)

    def _switched(self, per: str | None, way: Way, first: dict[str, Any]) -> Choice:
        """Take up what was left there, or else `first`. What is here is set aside."""
        if (per, way) == (here := (self.plan.per, self.way)):
            return self
        aside = dict(self.set_aside)
        back = aside.pop((per, way), None)
        fields = {name: getattr(back.plan, name) for name in _BLANK} if back else first
        average = self.plan.average if per == self.plan.per else per and "micro"
        found = self.following(**fields, per=per, average=back.plan.average if back else average)
        found = found.aiming_at(found.goal) if not fields["optimize"] else found
        found = replace(found, set_aside=aside | {here: replace(self, set_aside={})})
        if back is None or back.is_untouched:
            return replace(found, by_hand=None)
        return replace(found, by_hand=back.by_hand, setting=back.setting)


@dataclass(frozen=True, eq=False)
class Pick:
    """What a plan picks."""

    plan: Plan
    points: Points | None
    """If there is a problem, the nearest thresholds or none."""
    problem: str = ""

    @property
    def notes(self) -> tuple[str, ...]:
        points, goal = self.points, self.plan.goal
        if self.problem or points is None or points.review or points.curves.noun:
            return tuple(filter(None, [self.problem]))
        found = (
            f"The {self.plan.describe()}: {number(points[goal.metric.key], goal.metric.style)} "
            "on these rows."
        )
        gain = gain_over_default(points.curves.first, points.point(ALL), goal)
        return tuple(filter(None, [found, gain, *points.notes]))


class Solver:
    """Some curves under a plan's assumptions, and where a choice puts their thresholds."""

    def __init__(self, curves: Curves) -> None:
        self.curves = curves
        self._answers: dict[tuple[Plan, bool], Pick] = {}
        self._placed: tuple[Placement, str | None, Points] | None = None

    def answer(self, plan: Plan) -> Pick:
        """What the plan picks, wherever the thresholds stand."""
        key = plan, is_clinical()  # Its notes are worded in the terms in use.
        if key not in self._answers:
            self._answers = dict(list(self._answers.items())[-3:]) | {key: self._solve(plan)}
        return self._answers[key]

    def at_prior(self, prior: float) -> Solver:
        """For one curve. A prevalence in use is its prior, and stays so."""
        curve = self.curves.first
        return Solver(Curves.of(curve if curve.prevalence else curve.with_prior(prior)))

    def points(self, choice: Choice) -> Points:
        """As many for each part as the plan has."""
        plan, found = choice.plan, cast("Points | None", None)
        if choice.setting in ("each", "shared") and (found := self.answer(plan).points):
            return found.shared if choice.setting == "shared" else found
        by_hand = None if choice.is_untouched or choice.setting == "default" else choice.by_hand
        if by_hand is None and not self.curves.are_probabilities:
            found = self.answer(Plan(average=plan.average)).points
        placement = by_hand or (found.placement if found else Placement(PerThreshold(0.5)))
        placement = placement.map(partial(self._fitted, has_zones=plan.has_zones))
        if self._placed is None or self._placed[:2] != (placement, plan.average):
            self._placed = placement, plan.average, placement.on(self.curves, plan.average)
        return self._placed[2]

    def placed_by(self, choice: Choice) -> Placing:
        """What has put the thresholds where they stand. A goal with no answer has not."""
        is_sought = choice.setting in ("each", "shared")
        if not (choice.is_untouched or (is_sought and not self.answer(choice.plan).points)):
            return choice.setting
        if is_sought and choice.by_hand:
            return "hand"
        return "default" if self.curves.are_probabilities else "each"

    def picked(self, choice: Choice) -> str:
        """The part on the board: at first, the first that has both classes."""
        if choice.picked is not None and choice.picked in self.curves:
            return choice.picked
        return list(self.curves)[self.curves.is_tuned.argmax()]

    def bars(self, choice: Choice, part: str | None = None) -> Thresholds:
        """One part's thresholds, or without one the shared ones."""
        points = self.points(choice)
        return points.placement.shared if part is None else points.by_part[part]

    def shown(self, choice: Choice, part: str | None = None, *, with_answer: bool = True) -> Choice:
        """The choice as a board for one part shows it, with any notes on the plan's pick."""
        notes = choice.notes
        if choice.setting == "each" and not notes:
            notes = self.answer(choice.plan).notes if with_answer else ()
        return replace(choice, plan=choice.plan.for_one(part), notes=notes)

    def handle(self, choice: Choice, change: dict[str, Any]) -> Choice:
        """The choice after what a board reports. A move in a table of parts says whose it is."""
        picked = change["pick"] if change.get("pick") in self.curves else choice.picked
        choice = replace(choice, cell=change.get("cell", choice.cell), picked=picked)
        if change.keys() <= {"cell", "pick", "serial"}:
            return choice
        own = [
            (change.get("part"), action, change[action])
            for action in ("flag", "review")
            if action in change
        ]
        choice = replace(choice, notes=())
        try:
            for part, action, text in change.get("moves", own):
                choice = self.moved(choice, part, action, read_threshold(text))
            return self._aimed(choice, change)
        except InputError as error:
            return replace(choice, notes=(message_of(error),))

    def moved(
        self, choice: Choice, part: str | None, action: Action, threshold: float | None
    ) -> Choice:
        """With one bar moved by hand. Rows of no segment go by the shared bars, and move those."""
        now = self.points(choice).placement
        point = self.curves.get(part or "", self.curves.whole or self.curves.first).at(threshold)
        own = replace(now[part], **{action: point.threshold})
        placement = (
            replace(now, each={**now.each, part: own})
            if part and part in now.each
            else replace(now, shared=own)
        )
        return replace(choice.placing(placement), notes=point.notes)

    def _aimed(self, choice: Choice, change: dict[str, Any]) -> Choice:
        """Only "Go to best" moves the bar. It stays the plan's pick while it still is one."""
        if not change.keys() & {"goal", "beta", "prior", "best"}:
            return choice
        before = self.points(choice).placement
        if choice.plan.has_zones and change.keys() & {"goal", "best"}:
            choice = choice.in_way("one").placing(Placement(PerThreshold(before.shared.flag)))
            choice = replace(
                choice, notes=("This is a goal for one threshold. Your two are kept on Decide.",)
            )
        choice = choice.aiming_at(change.get("goal", choice.goal), beta=change.get("beta"))
        choice = choice.revised(prior=change.get("prior", choice.plan.prior))
        if change.get("best"):
            return choice.following()
        if choice.setting != "each":
            return choice
        found = self.at_prior(choice.plan.prior).answer(choice.plan).points
        return choice if found and found.placement == before else choice.placing(before)

    def _solve(self, plan: Plan) -> Pick:
        curves = self.curves
        try:
            plan = settled(plan, curves)
            return Pick(plan, pursue(curves, plan))
        except InputError as error:
            return Pick(plan, None, message_of(error))
        except GoalNotMetError as error:
            nearest = None
            if plan.has_zones and plan.confidence:
                nearest = self._solve(replace(plan, confidence=None)).points
            elif curves.noun and not plan.has_zones:
                shared = best_shared(joint_goal(curves, plan)).by_part[next(iter(curves))]
                nearest = Placement(shared).on(curves, plan.average)
            elif error.nearest and not plan.has_zones:
                nearest = points_of_one(curves, PerThreshold(error.nearest))
            return Pick(plan, nearest, message_of(error))

    def _fitted(self, cuts: Thresholds, *, has_zones: bool) -> Thresholds:
        """The one for review never lies beyond the one that flags."""
        review = min(cuts.flag, cuts.outer, key=self.curves.first.oriented)
        return PerThreshold(cuts.flag, review if has_zones else None)


def message_of(error: Exception) -> Message:
    """An error's text, with its options still left for the host to word."""
    return Message(*getattr(error, "parts", [str(error)]))
