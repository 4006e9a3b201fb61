"""A lesson as one page, to hand out with no server."""

from __future__ import annotations

from dataclasses import replace

from thresholdlab.board.hosts.saved import Variant, page, variant_of
from thresholdlab.board.lab.settings import MOST_SEED, SETTINGS
from thresholdlab.board.lab.state import Lab
from thresholdlab.board.lab.view import view_of
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import threshold_text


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
    lesson, scene = lab.lesson, replace(lab, choice=replace(lab.choice)).scene()
    if not scene.has_bar:
        raise InputError("A saved lesson needs a threshold, and so two classes.")
    answer = ""
    if lesson.answer:
        start = threshold_text(scene.point.threshold)
        answer = f"With the bar where it was saved ({start}): {lesson.answer(scene)}"
    name = SETTINGS[lesson.saved_setting].text(lab.values[lesson.saved_setting])
    return variant_of(scene.curve, scene.choice, view_of(lesson, scene), name=name, answer=answer)
