"""Where a visitor has put the threshold, and by what plan."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import f_beta
from thresholdlab.core.curve.point import Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import number, read_threshold
from thresholdlab.core.selection.exact import best, gain_over_default
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.thresholds import PerThreshold, Thresholds

F_BETA = "fbeta"
"""Stands, in menus, for the F-beta at whatever beta the slider is on."""
_ONE_THRESHOLD: dict[str, Any] = {
    "optimize": "",
    "require": (),
    "method": "exact",
    "confidence": None,
}


@dataclass(frozen=True, eq=False)
class Answer:
    curve: Curve
    plan: Plan
    points: PerThreshold[Point] | None
    """If there is a problem, the nearest point or none."""
    problem: str = ""

    @property
    def sentence(self) -> str:
        if self.points is None or self.points.review:
            return ""
        point, goal = self.points.flag, self.plan.goal
        value = number(point[goal.metric.key], goal.metric.style)
        found = f"The {self.plan.describe()}: {value} on these rows."
        return " ".join(
            filter(None, [found, gain_over_default(self.curve, point, goal), *point.notes])
        )


@dataclass
class Choice:
    plan: Plan = field(default_factory=Plan)
    threshold: float | None = None
    """None until the visitor moves it."""
    review_from: float | None = None
    """The second threshold, when the plan has zones."""
    beta: float = 1.0
    cell: str = ""
    """The cell of the matrix whose rows are listed."""
    note: str = ""
    origin: Literal["start", "hand", "plan"] = "start"
    _answer: Answer | None = None
    _set_aside: dict[str, Any] = field(default_factory=dict)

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

    def enter_zones(self, **targets: Any) -> None:
        """Use two thresholds. The goal for one is set aside until `leave_zones`."""
        if not self.plan.has_zones:
            self._set_aside = {name: getattr(self.plan, name) for name in _ONE_THRESHOLD}
        self.plan = replace(self.plan.without_zones(), **_ONE_THRESHOLD)
        self.follow_plan(**targets)

    def leave_zones(self) -> None:
        self.plan = replace(self.plan.without_zones(), **self._set_aside)
        self._set_aside = {}

    def point(self, curve: Curve) -> Point:
        """The current point. It starts at 0.5 for probabilities, and else at the best F-beta."""
        if self.origin == "plan":
            self._place(self.answer(curve))
        if self.threshold is None:
            start = 0.5 if curve.is_probability else best(curve, self.key_of(F_BETA)).threshold
            self.threshold = start
        return curve.at(self.threshold)

    def thresholds(self, curve: Curve) -> Thresholds:
        """The threshold and, with zones, the one for review, which never lies beyond it."""
        threshold = self.point(curve).threshold
        if not self.plan.has_zones:
            return PerThreshold(threshold)
        review_from = threshold if self.review_from is None else self.review_from
        return PerThreshold(threshold, min(threshold, review_from, key=curve.oriented))

    def handle(self, change: dict[str, Any], curve: Curve) -> None:
        """Act on what the board reports."""
        self.cell = change.get("cell", self.cell)
        if set(change) <= {"cell", "serial"}:
            return
        try:
            self.note = ""
            for bar in ("threshold", "review_from"):
                if bar in change:
                    point = curve.at(read_threshold(change[bar]))
                    setattr(self, bar, point.threshold)
                    self.note = " ".join(point.notes)
                    self.origin = "hand"
            if change.keys() & {"goal", "beta", "best"}:
                self.leave_zones()
            self.aim_at(change.get("goal", self.goal), beta=change.get("beta"))
            self.revise(prior=change.get("prior", self.plan.prior))
            if change.get("best"):
                self.follow_plan()
            elif self.origin == "plan":
                # Only "Go to best" moves the bar. It stays the plan's pick while it still is one.
                picked = self.answer(self.plan.apply(curve.with_prior(self.plan.prior))).points
                if picked is None or picked.flag.threshold != self.threshold:
                    self.origin = "hand"
        except InputError as error:
            self.origin, self.note = "hand", str(error)

    def answer(self, curve: Curve) -> Answer:
        """What the plan picks, wherever the threshold stands."""
        if self._answer is None or (self._answer.curve, self._answer.plan) != (curve, self.plan):
            try:
                self._answer = Answer(curve, self.plan, self.plan.choose(curve))
            except (GoalNotMetError, InputError) as error:
                nearest = None if self.plan.has_zones else getattr(error, "nearest", None)
                self._answer = Answer(
                    curve, self.plan, nearest and PerThreshold(nearest), str(error)
                )
        return self._answer

    def _place(self, answer: Answer) -> None:
        self.note = answer.problem or answer.sentence
        if answer.points:
            self.threshold, self.review_from = (
                answer.points.flag.threshold,
                answer.points.outer.threshold,
            )
