"""Where a visitor has put the threshold, and by what plan."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from thresholdlab.core.curve import Curve
from thresholdlab.core.errors import GoalNotMetError, InputError
from thresholdlab.core.metrics import f_beta
from thresholdlab.core.plan import Plan
from thresholdlab.core.point import Point
from thresholdlab.core.selection import best, gain_over_default
from thresholdlab.core.wording import number, read_threshold

F_BETA = "fbeta"
"""Stands, in menus, for the F-beta at whatever beta the slider is on."""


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
    is_met: bool = True
    """Whether the plan's goal could be met when it last placed the threshold."""
    _placed_for: tuple[Curve, Plan] | None = None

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
        self.origin, self.note, self._placed_for = "plan", "", None

    def point(self, curve: Curve) -> Point:
        """The current point. It starts at 0.5 for probabilities, and else at the best F-beta."""
        if self.origin == "plan" and self._placed_for != (curve, self.plan):
            self._place(curve)
        if self.threshold is None:
            start = 0.5 if curve.is_probability else best(curve, self.key_of(F_BETA)).threshold
            self.threshold = start
        return curve.at(self.threshold)

    def bars(self, curve: Curve) -> tuple[float, ...]:
        """The threshold and, with zones, the one for review, which never lies beyond it."""
        threshold = self.point(curve).threshold
        if not self.plan.has_zones:
            return (threshold,)
        review_from = threshold if self.review_from is None else self.review_from
        return threshold, min(threshold, review_from, key=curve.oriented)

    def handle(self, change: dict[str, Any], curve: Curve) -> None:
        """Act on what the board reports."""
        self.cell = change.get("cell", self.cell)
        if set(change) <= {"cell", "serial"}:
            return
        try:
            self.note = ""
            for bar in ("threshold", "review_from"):
                if bar in change:
                    setattr(self, bar, curve.at(read_threshold(change[bar])).threshold)
            self.origin = "hand"
            self.aim_at(change.get("goal", self.goal), beta=change.get("beta"))
            self.revise(prior=change.get("prior", self.plan.prior))
            if change.get("best"):
                self.plan = self.plan.without_zones()
                self.follow_plan()
        except InputError as error:
            self.note = str(error)

    def _place(self, curve: Curve) -> None:
        self._placed_for, self.is_met = (curve, self.plan), True
        try:
            point, *review = self.plan.choose(curve)
        except (GoalNotMetError, InputError) as error:
            self.note, self.is_met = str(error), False
            if nearest := getattr(error, "nearest", None):
                self.threshold = nearest.threshold
            return
        self.threshold = point.threshold
        self.review_from = review[0].threshold if review else None
        aim = self.plan.goal.metric
        found = f"The {self.plan.describe()}: {number(point[aim.key], aim.style)} on these rows."
        sentences = [found, gain_over_default(curve, point, self.plan.goal), *point.notes]
        self.note = "" if review else " ".join(filter(None, sentences))
