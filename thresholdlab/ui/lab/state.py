"""One visitor's lab, and the link that carries all of it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import streamlit as st

from thresholdlab.board.choice import GOALS, Choice
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import read_threshold, threshold_text
from thresholdlab.core.selection.thresholds import PerThreshold
from thresholdlab.ui.lab.lessons import FREE_PLAY, LESSONS, Lesson
from thresholdlab.ui.lab.settings import DEFAULTS, SETTINGS, Values, within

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
        """Go to the beginning of a lesson."""
        self.lesson_key, self.ignored = lesson_key, ()
        self.values, self.choice = DEFAULTS | self.lesson.preset, Choice(placed=PerThreshold(0.5))
        self.choice.aim_at(self.lesson.goal)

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


def visitors_lab() -> Lab:
    """The visitor's lab, in step with the address bar.

    An address that differs while the lab stood still is a new link, or the browser's Back button.
    Coming from another page leaves the address bare, which keeps the lab as it was.
    """
    state, address = st.session_state, st.query_params.to_dict()
    lab = state.get("lab state")
    # Streamlit forgets a widget while its page is away, and so tells a return from Back.
    is_new = address != state.get("lab link") and (address or "lab-lesson" in state)
    if lab is None or (is_new and lab.link() == state["lab link"]):
        lab = state["lab state"] = Lab.opened(address)
    state["lab link"] = link = lab.link()
    if link != address:
        st.query_params.from_dict(link)
    return lab
