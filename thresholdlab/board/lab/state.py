"""One visitor's lab: its link, its board, and its lesson as a page to hand out."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from thresholdlab.board.choice import F_BETA, GOALS, Choice
from thresholdlab.board.content import PRIOR_ADJUSTED
from thresholdlab.board.hosts.saved import Variant, page, variant_of
from thresholdlab.board.lab.cases import case_panels
from thresholdlab.board.lab.lessons import FREE_PLAY, LESSONS, Lesson
from thresholdlab.board.lab.scene import (
    DEFAULTS,
    MOST_SEED,
    SETTINGS,
    Keep,
    Scene,
    Values,
    keep_nothing,
    within,
)
from thresholdlab.board.panels import Plane, View
from thresholdlab.charts import lab as charts
from thresholdlab.core.curve.parts import PerThreshold, Placement
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import read_threshold, threshold_text
from thresholdlab.simulate.truth import shown_rows, terrain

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
        self.choice = _at(Choice().aiming_at(self.lesson.goal), self.lesson.threshold)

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


def _at(choice: Choice, threshold: float) -> Choice:
    return choice.placing(Placement(PerThreshold(threshold)))


def view_of(lesson: Lesson, scene: Scene) -> View:
    """The lesson's own parts, and those for any goal, β or cost that a link brings to it."""
    choice = scene.choice
    tiles, controls = list(lesson.tiles), list(lesson.board_controls)
    if choice.goal != lesson.goal:
        tiles.append(choice.goal)
        controls += ["goal", "best"]
    if scene.miss_cost != 1:
        tiles.append("cost")
    if choice.beta != 1:
        tiles.append(F_BETA)
        controls.append("beta")
    if choice.plan.prior != 0.5:
        tiles.append(PRIOR_ADJUSTED)
        controls.append("prior")
    view = View(
        panels=lesson.panels,
        tiles=tuple(dict.fromkeys(tiles)),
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
    """The lab as it stands, and at each value of the setting that its lesson asks you to change."""
    lesson, name = lab.lesson, lab.lesson.saved_setting
    now, others = lab.values[name], lesson.saved_values
    if name == "seed":
        others = tuple((now + step) % (MOST_SEED + 1) for step in others)
    values = sorted({now, *others})
    return page(
        lesson.question or "Imbalance lab",
        [_variant(replace(lab, values=lab.values | {name: value})) for value in values],
        first=values.index(now),
        task=lesson.task,
        setting=SETTINGS[name].label,
        next_label="New draw" if name == "seed" else "",
    )


def _variant(lab: Lab) -> Variant:
    lesson, scene = lab.lesson, lab.scene()
    if not scene.has_bar:
        raise InputError("A saved lesson needs a threshold, and so two classes.")
    answer = ""
    if lesson.answer:
        start = threshold_text(scene.point.threshold)
        answer = f"With the bar where it was saved ({start}): {lesson.answer(scene)}"
    name = SETTINGS[lesson.saved_setting].text(lab.values[lesson.saved_setting])
    return variant_of(scene.solver, scene.choice, view_of(lesson, scene), name=name, answer=answer)
