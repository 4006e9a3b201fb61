"""One visitor's lab, and the link that carries all of it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from thresholdlab.board.choice import GOALS, Choice
from thresholdlab.board.lab.lessons import FREE_PLAY, LESSONS, Lesson
from thresholdlab.board.lab.scene import Keep, Scene, keep_nothing
from thresholdlab.board.lab.settings import DEFAULTS, SETTINGS, Values, within
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import read_threshold, threshold_text
from thresholdlab.core.selection.thresholds import PerThreshold

_BEST, _NOTHING = "best", "none"


@dataclass
class Lab:
    lesson_key: str = FREE_PLAY
    values: Values = field(default_factory=DEFAULTS.copy)
    choice: Choice = field(default_factory=Choice)
    ignored: tuple[str, ...] = ()
    """The parts of the opened link that made no sense."""

    @property
    def lesson(self) -> Lesson:
        return LESSONS[self.lesson_key]

    def start(self, lesson_key: str) -> None:
        """Go to the beginning of a lesson. The size of type belongs to the room, and stays."""
        self.lesson_key, self.ignored = lesson_key, ()
        self.values = DEFAULTS | self.lesson.preset | {"large": self.values["large"]}
        self.choice = Choice(placed=PerThreshold(self.lesson.threshold))
        self.choice.aim_at(self.lesson.goal)

    def is_on(self, name: str) -> bool:
        return self.values[name] == "yes"

    def switch(self, name: str, is_on: bool) -> None:
        self.values[name] = "yes" if is_on else "no"

    def scene(self, keep: Keep = keep_nothing) -> Scene:
        return Scene(self.values, self.choice, self.lesson.has_model, keep)

    def answer(self, scene: Scene) -> str:
        """The lesson's answer once it is asked for, or why there can be none."""
        if self.lesson.needs_bar and not scene.has_bar:
            return "This lesson needs a threshold, and so two classes. Reset brings them back."
        return self.lesson.answer(scene) if self.lesson.answer and self.is_on("answer") else ""

    def link(self) -> dict[str, str]:
        """The lesson, and whatever differs from its beginning."""
        start = Lab.opened({"lesson": self.lesson_key})._texts()
        changes = {name: text for name, text in self._texts().items() if text != start[name]}
        return ({} if self.lesson_key == FREE_PLAY else {"lesson": self.lesson_key}) | changes

    @classmethod
    def opened(cls, link: Mapping[str, str]) -> Lab:
        """The lab that a link describes. Numbers move to the nearest on offer."""
        lab = cls()
        lab.start(link["lesson"] if link.get("lesson") in LESSONS else FREE_PLAY)
        for name, text in link.items():
            try:
                lab._read(name, text)
            except (ValueError, InputError):
                lab.ignored += (name,)
        return lab

    def _texts(self) -> dict[str, str]:
        choice = self.choice
        cut = choice.placed.flag if choice.placed else 0.5
        threshold = _NOTHING if cut == math.inf else threshold_text(cut)
        return {name: str(value) for name, value in self.values.items()} | {
            "threshold": _BEST if choice.origin == "plan" else threshold,
            "goal": choice.goal,
            "beta": threshold_text(choice.beta),
            "prior": threshold_text(choice.plan.prior),
        }

    def _read(self, name: str, text: str) -> None:
        choice = self.choice
        if name in SETTINGS:
            self.values[name] = SETTINGS[name].read(text)
        elif name == "threshold" and text == _BEST:
            choice.follow_plan()
        elif name == "threshold":
            cut = read_threshold(text)
            choice.placed = PerThreshold(math.inf if cut is None else max(cut, -1e300))
        elif name == "beta":
            choice.aim_at(choice.goal, beta=within(text, 0.1, 10))
        elif name == "prior":
            choice.revise(prior=within(text, 0.001, 0.99))
        elif name == "goal" and text in GOALS:
            choice.aim_at(text)
        elif name in ("goal", "lesson") and text != self.lesson_key:
            raise ValueError(text)
