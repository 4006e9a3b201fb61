"""One visitor's lab: its link, its board, and its lesson as a page to hand out."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

from thresholdlab.board.choice import F_BETA, GOALS, Choice
from thresholdlab.board.content import PRIOR_ADJUSTED
from thresholdlab.board.hosts.saved import SavedSetting, Sheet, Variant, page, variant_of
from thresholdlab.board.lab.cases import case_panels
from thresholdlab.board.lab.lessons import FREE_PLAY, LESSONS, Lesson
from thresholdlab.board.lab.scene import (
    DEFAULTS,
    MOST_SEED,
    SECTIONS,
    SETTINGS,
    Scene,
    Values,
    within,
)
from thresholdlab.board.messages import Board, Keep, keeper
from thresholdlab.board.panels import Plane, View
from thresholdlab.charts import lab as charts
from thresholdlab.core.curve.parts import PerThreshold, Placement
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import read_threshold, threshold_text
from thresholdlab.simulate.truth import shown_rows, terrain

_BEST, _NOTHING = "best", "none"
_DRAWN = [name for name in SETTINGS if name not in ("answer", "large", "folds", *SECTIONS)]
LIVE = [
    name
    for name in _DRAWN
    if not isinstance(DEFAULTS[name], str) and name not in ("classes", "seed")
]
"""The settings whose sliders show their effect while they are held."""
_DRAWS = 7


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
        self.choice = _at(Choice().aiming_at(self.lesson.goal), self.lesson.threshold)

    def is_on(self, name: str) -> bool:
        return self.values[name] == "yes"

    def switch(self, name: str, is_on: bool) -> None:
        self.values[name] = "yes" if is_on else "no"

    def scene(self, keep: Keep | None = None) -> Scene:
        return Scene(self.values, self.choice, self.lesson.has_model, keep or keeper())

    def at(self, name: str, value: Any) -> Lab:
        """A copy with one setting changed."""
        return replace(self, values=self.values | {name: value})

    def frame(self, name: str, value: Any) -> dict[str, Any]:
        """The board as it would be with one setting changed, but with the same tiles."""
        other, tiles = self.at(name, value), tiles_of(self.lesson, self.scene())
        keep, board = _stage(self.lesson_key, tiles, *(other.values[each] for each in _DRAWN))
        solver, view = (scene := other.scene(keep)).solver, view_of(self.lesson, scene)
        shown, bars = solver.shown(scene.choice), solver.bars(scene.choice)
        return board.frame(scene.curve, shown, bars, replace(view, tiles=tiles))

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
        cut = choice.by_hand.shared.flag if choice.by_hand else 0.5
        threshold = _NOTHING if cut == math.inf else threshold_text(cut)
        return {name: str(value) for name, value in self.values.items()} | {
            "threshold": _BEST if choice.setting == "each" else threshold,
            "goal": choice.goal,
            "beta": threshold_text(choice.beta),
            "prior": threshold_text(choice.plan.prior),
        }

    def _read(self, name: str, text: str) -> None:
        choice = self.choice
        if name in SETTINGS:
            self.values[name] = SETTINGS[name].read(text)
        elif name == "threshold" and text == _BEST:
            self.choice = choice.following()
        elif name == "threshold":
            cut = read_threshold(text)
            self.choice = _at(choice, math.inf if cut is None else max(cut, -1e300))
        elif name == "beta":
            self.choice = choice.aiming_at(choice.goal, beta=within(text, 0.1, 10))
        elif name == "prior":
            self.choice = choice.revised(prior=within(text, 0.001, 0.99))
        elif name == "goal" and text in GOALS:
            self.choice = choice.aiming_at(text)
        elif name in ("goal", "lesson") and text != self.lesson_key:
            raise ValueError(text)


@lru_cache(maxsize=128)
def _stage(*_settings: object) -> tuple[Keep, Board]:
    """What a frame's charts are kept in. They follow from the settings, so a room shares them."""
    return keeper(), Board()


def _at(choice: Choice, threshold: float) -> Choice:
    return choice.placing(Placement(PerThreshold(threshold)))


def tiles_of(lesson: Lesson, scene: Scene) -> tuple[str, ...]:
    choice = scene.choice
    is_wanted = {
        "cost": scene.miss_cost != 1,
        F_BETA: choice.beta != 1,
        PRIOR_ADJUSTED: choice.plan.prior != 0.5,
    }
    aims = [choice.goal] * (choice.goal != lesson.goal)
    return tuple(dict.fromkeys([*lesson.tiles, *aims, *filter(is_wanted.get, is_wanted)]))


def view_of(lesson: Lesson, scene: Scene) -> View:
    """The lesson's own parts, and those for any goal, β or cost that a link brings to it."""
    choice, controls = scene.choice, list(lesson.board_controls)
    controls += ["goal", "best"] * (choice.goal != lesson.goal)
    controls += ["beta"] * (choice.beta != 1) + ["prior"] * (choice.plan.prior != 0.5)
    view = View(
        panels=lesson.panels,
        tiles=tiles_of(lesson, scene),
        controls=tuple(controls),
        scale="linear",
        arrangement="lesson" if lesson.answer else "plane",
    )
    if not scene.has_model:
        return replace(view, own_panels=case_panels)
    # Chosen by the setup and not by the draw, so that the axis holds still between draws.
    is_rare = scene.experiment.setup.prior_under(scene.remedy) < 0.03
    return replace(view, plane=plane_of(scene), scale="logit" if is_rare else "linear")


def plane_of(scene: Scene) -> Plane:
    return scene.keep("lab plane", scene.card, lambda: _plane(scene))


def _plane(scene: Scene) -> Plane:
    land, rows, shown = terrain(scene.experiment, scene.remedy), scene.rows, shown_rows(scene.rows)
    some = f"{len(shown):,} of " if len(shown) < len(rows.labels) else ""
    title = f"{some}{len(rows.labels):,} {scene.rows_name} rows"
    title += ", errors marked" if scene.has_bar else ""
    figure = charts.plane(land, rows.take(shown), scene.names, title)
    scores, is_positive = scene.card.proba[:, -1], rows.labels == len(scene.names) - 1
    return Plane(figure, land.axis, land.proba[..., -1], rows.points, scores, is_positive, shown)


def lesson_page(lab: Lab) -> str:
    """The lab as it stands, and at each value of each setting that its lesson has in view."""
    return page(lab.lesson.question or "Imbalance lab", [_sheet(lab)])


@cache
def workshop_page() -> str:
    """Every lesson from its beginning, and then free play."""
    keys = sorted(LESSONS, key=FREE_PLAY.__eq__)
    return page("Imbalance workshop", [_sheet(Lab.opened({"lesson": key})) for key in keys])


def _sheet(lab: Lab) -> Sheet:
    lesson, settings = lab.lesson, []
    for name in lesson.controls:
        about, now = SETTINGS[name], lab.values[name]
        seeds = [(lab.values["seed"] + step) % (MOST_SEED + 1) for step in range(_DRAWS + 1)]
        values = seeds if name == "seed" else list(about.options)
        settings.append(
            SavedSetting(
                label="New draw" if name == "seed" else about.label,
                control="button" if name == "seed" else "slider" if name in LIVE else "menu",
                names=list(map(about.text, values)),
                variants=[None if each == now else _variant(lab.at(name, each)) for each in values],
            )
        )
    shown = ("model", "remedy", "ratio", "size", "prevalence", "test_size") * lesson.has_model
    facts = (
        f"{SETTINGS[name].label}: {SETTINGS[name].text(lab.values[name])}."
        for name in _DRAWN
        if name in (*shown, "separation", "seed") or lab.values[name] != DEFAULTS[name]
    )
    return Sheet(
        name=lesson.title,
        title=lesson.question or "Imbalance lab",
        task=lesson.task,
        about=" ".join(facts),
        variant=_variant(lab),
        settings=settings,
    )


def _variant(lab: Lab) -> Variant:
    lesson, scene = lab.lesson, lab.scene()
    if not scene.has_bar:
        raise InputError("A saved lesson needs a threshold, and so two classes.")
    answer = ""
    if lesson.answer:
        start = threshold_text(scene.point.threshold)
        answer = f"With the bar where it was saved ({start}): {lesson.answer(scene)}"
    return variant_of(scene.solver, scene.choice, view_of(lesson, scene), answer=answer)
