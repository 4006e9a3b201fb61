"""Where the user has put each label's or segment's threshold, and by what plan."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from thresholdlab.board.choice import Aim, message_of
from thresholdlab.core.errors import InputError
from thresholdlab.core.joint.choose import pursue
from thresholdlab.core.joint.curves import Curves
from thresholdlab.core.numbers import read_threshold
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.selection.plan import Plan

Preset = Literal["default", "shared", "each"]
"""0.5 for all, the plan's one threshold for all, or the plan's threshold for each."""


@dataclass(frozen=True)
class Placement:
    each: dict[str, float] = field(default_factory=dict)
    shared: float | None = None
    """For those that `each` does not name. None leaves it to the plan."""

    def of(self, name: str) -> float:
        return self.each.get(name, 0.5 if self.shared is None else self.shared)


def place(curves: Curves, plan: Plan, preset: Preset) -> Placement | str:
    """A preset's thresholds, or why there are none. The curves are under the plan's assumptions."""
    if preset == "default":
        return Placement(shared=0.5)
    try:
        points = pursue(curves, plan, None)
    except (GoalNotMetError, InputError) as error:
        return message_of(error)
    if preset == "shared":
        return Placement(shared=float(points.shared.thresholds[0]))
    each = dict(zip(curves, points.thresholds.tolist(), strict=True))
    # New segments need the shared threshold. It is slow to find, and labels can do without.
    return Placement(each, float(points.shared.thresholds[0]) if plan.per else None)


@dataclass(eq=False)
class JointChoice(Aim):
    preset: Preset = "each"
    """What places the thresholds, unless their origin is "hand"."""
    placed: Placement = field(default_factory=Placement)
    by_hand: Placement | None = None
    """As they were last moved. Trying a preset does not lose them."""
    picked: str | None = None
    """The one on the board. None until a board is first drawn."""
    problem: str = ""
    """Why the preset could not place them, so that they stand as they last did."""

    @property
    def setting(self) -> Preset | Literal["hand"]:
        return "hand" if self.origin == "hand" else self.preset

    def picked_among(self, curves: Curves) -> str:
        """At first, the first that has both classes."""
        if self.picked is None or self.picked not in curves:
            self.picked = list(curves)[curves.is_tuned.argmax()]
        return self.picked

    def follow_plan(self, **changes: Any) -> None:
        super().follow_plan(**changes)
        self.preset, self.notes = "each", ()
        if self.plan.confidence:  # a guarantee is always for each
            bounds = self.plan.goal.constraints
            self.revise(require=tuple(str(replace(each, scope="each")) for each in bounds))

    def switch_to(self, setting: Preset | Literal["hand"]) -> None:
        if setting == "hand":
            self.put(self.by_hand or self.placed)
        else:
            self.origin, self.preset, self.notes = "plan", setting, ()

    def take(self, found: Placement | str) -> None:
        """Accept what `place` found."""
        self.placed, self.problem = (self.placed, found) if isinstance(found, str) else (found, "")

    def put(self, placement: Placement) -> None:
        self.placed = self.by_hand = placement
        self.origin, self.problem = "hand", ""

    def move(self, name: str, threshold: float, curves: Curves) -> None:
        """The rows with no segment are decided by the shared threshold, so it moves with them."""
        each = {other: self.placed.of(other) for other in curves} | {name: threshold}
        self.put(Placement(each, threshold if name in curves.untuned else self.placed.shared))

    def handle(self, change: dict[str, Any], curves: Curves) -> None:
        """Act on what the board reports. A threshold says whose it is, as a pick can pass it."""
        self.cell, self.notes = change.get("cell", self.cell), ()
        if change.get("pick") in curves:
            self.picked = change["pick"]
        for name, text in change.get("moves", []):
            try:
                if name in curves:
                    point = curves[name].at(read_threshold(text))
                    self.move(name, point.threshold, curves)
                    self.notes = point.notes
            except InputError as error:
                self.notes = (message_of(error),)
