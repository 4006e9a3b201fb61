"""Where the user has put the threshold, and by what plan."""

from __future__ import annotations

import re
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import GOAL_KEYS, Point, f_beta, metric
from thresholdlab.core.errors import InputError, Message
from thresholdlab.core.numbers import number, read_threshold
from thresholdlab.core.selection.exact import best, gain_over_default
from thresholdlab.core.selection.goals import GoalNotMetError, PerThreshold, Thresholds
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import is_clinical

F_BETA = "fbeta"
"""Stands, in menus, for the F-beta at whatever beta the slider is on."""
Way = Literal["one", "targets", "capacity"]
"""One threshold, or two that follow from rule-out and rule-in targets or from a review capacity."""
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


@dataclass(frozen=True, eq=False)
class Answer:
    curve: Curve
    plan: Plan
    points: PerThreshold[Point] | None
    """If there is a problem, the nearest point or none."""
    problem: str = ""
    is_clinical: bool = field(default_factory=is_clinical)
    """The terms in which its problem and its points' notes are worded."""

    @property
    def thresholds(self) -> Thresholds | None:
        return self.points.map(lambda point: point.threshold) if self.points else None

    @property
    def notes(self) -> tuple[str, ...]:
        if self.problem:
            return (self.problem,)
        if self.points is None or self.points.review:
            return ()
        point, goal = self.points.flag, self.plan.goal
        value = number(point[goal.metric.key], goal.metric.style)
        found = f"The {self.plan.describe()}: {value} on these rows."
        gain = gain_over_default(self.curve, point, goal)
        return tuple(filter(None, [found, gain, *point.notes]))


@dataclass(eq=False)
class Aim:
    """The plan, and whether it or the user placed the thresholds."""

    plan: Plan = field(default_factory=Plan)
    _: KW_ONLY
    beta: float = 1.0
    cell: str = ""
    """The cell of the matrix whose rows are listed."""
    notes: tuple[str, ...] = ()
    origin: Literal["start", "hand", "plan"] = "start"

    @property
    def goal(self) -> str:
        """The plan's metric as menus name it."""
        return F_BETA if re.fullmatch(r"f[\d.]+", self.plan.optimize) else self.plan.optimize

    def key_of(self, name: str) -> str:
        return f_beta(self.beta).key if name == F_BETA else name

    def revise(self, **changes: Any) -> None:
        self.plan = replace(self.plan, **changes)

    def aim_at(self, goal: str, *, beta: float | None = None) -> None:
        self.beta = beta or self.beta
        self.revise(optimize=self.key_of(goal))

    def follow_plan(self, **changes: Any) -> None:
        """Let the plan place the threshold, now and whenever the prevalence or costs change."""
        self.revise(**changes)
        self.origin = "plan"


@dataclass
class Choice(Aim):
    placed: Thresholds | None = None
    """None until a board is first drawn. Read it through `thresholds`."""
    _answer: Answer | None = None
    set_aside: dict[Way, Choice] = field(default_factory=dict)
    """The other ways as they were left, the latest last."""

    @property
    def way(self) -> Way:
        return "targets" if self.plan.rule_out else "capacity" if self.plan.has_zones else "one"

    def switch_to(self, way: Way) -> None:
        """Take up another way as it was left. The goal and thresholds of this one are set aside."""
        if way == self.way:
            return
        back = self.set_aside.get(way)
        fields = {name: getattr(back.plan, name) for name in _BLANK} if back else _FIRST_TRIES[way]
        others = {each: kept for each, kept in self.set_aside.items() if each != way}
        self.set_aside = others | {self.way: Choice(self.plan, self.placed, origin=self.origin)}
        self.follow_plan(**_BLANK | fields)
        self.aim_at(self.goal)
        if back and back.origin == "hand":
            self.placed, self.origin, self.notes = back.placed, "hand", ()

    def switch_to_two(self) -> None:
        """Two thresholds, found in the way that they last were."""
        tried = (way for way in reversed(self.set_aside) if way != "one")
        self.switch_to(next(tried, "targets"))

    def thresholds(self, curve: Curve) -> Thresholds:
        """As many as the plan has. The one for review never lies beyond the one that flags.

        They start at 0.5 for probabilities, and else at the best F-beta.
        """
        if self.origin == "plan":
            answer = self.answer(curve)
            self.notes, self.placed = answer.notes, answer.thresholds or self.placed
        if self.placed is None:
            start = 0.5 if curve.is_probability else best(curve, self.key_of(F_BETA)).threshold
            self.placed = PerThreshold(start)
        flag, outer = curve.at(self.placed.flag).threshold, self.placed.outer
        review = min(flag, outer, key=curve.oriented) if self.plan.has_zones else None
        return PerThreshold(flag, review)

    def point(self, curve: Curve) -> Point:
        """What the threshold that flags does."""
        return curve.at(self.thresholds(curve).flag)

    def handle(self, change: dict[str, Any], curve: Curve) -> None:
        """Act on what the board reports."""
        self.cell = change.get("cell", self.cell)
        if set(change) <= {"cell", "serial"}:
            return
        try:
            self.notes = ()
            for action in sorted(change.keys() & {"flag", "review"}):
                point = curve.at(read_threshold(change[action]))
                placed = self.placed or self.thresholds(curve)
                self.placed = replace(placed, **{action: point.threshold})
                self.notes, self.origin = point.notes, "hand"
            if self.plan.has_zones and change.keys() & {"goal", "best"}:
                self._keep_flag_bar(curve)
            self.aim_at(change.get("goal", self.goal), beta=change.get("beta"))
            self.revise(prior=change.get("prior", self.plan.prior))
            if change.get("best"):
                self.follow_plan()
            elif self.origin == "plan":
                # Only "Go to best" moves the bar. It stays the plan's pick while it still is one.
                picked = self.answer(self.plan.apply(curve.with_prior(self.plan.prior))).thresholds
                if picked is None or picked != self.placed:
                    self.origin = "hand"
        except InputError as error:
            self.origin, self.notes = "hand", (message_of(error),)

    def _keep_flag_bar(self, curve: Curve) -> None:
        """Go to one threshold, without moving the bar that flags."""
        bar = PerThreshold(self.thresholds(curve).flag)
        self.switch_to("one")
        self.placed, self.origin = bar, "hand"
        self.notes = ("This is a goal for one threshold. Your two are kept on Decide.",)

    def answer(self, curve: Curve) -> Answer:
        """What the plan picks, wherever the threshold stands."""
        last = self._answer
        if last and (last.curve, last.plan, last.is_clinical) == (curve, self.plan, is_clinical()):
            return last
        try:
            self._answer = Answer(curve, self.plan, self.plan.choose(curve))
        except (GoalNotMetError, InputError) as error:
            nearest = None if self.plan.has_zones else getattr(error, "nearest", None)
            points = nearest and PerThreshold(nearest)
            self._answer = Answer(curve, self.plan, points, message_of(error))
        return self._answer


def message_of(error: Exception) -> Message:
    """An error's text, with its options still left for the host to word."""
    return Message(*getattr(error, "parts", [str(error)]))
