"""The top of the lab's page: the lesson, and the settings."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from thresholdlab.ui.lab.lessons import LESSONS
from thresholdlab.ui.lab.scene import Scene
from thresholdlab.ui.lab.settings import MOST_SEED, SETTINGS, class_names
from thresholdlab.ui.lab.state import Lab
from thresholdlab.ui.widgets import bound, notice, say

_MORE = (
    "classes", "size", "test_size", "ratio", "prevalence", "separation", "noise", "miss_cost",
    "target", "seed",
)  # fmt: skip


def lesson_picker(lab: Lab) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        bound(
            st.pills, "Lesson", lab.lesson_key, lab.start, key="lab-lesson", options=list(LESSONS),
            format_func=lambda key: LESSONS[key].title, required=True, label_visibility="collapsed",
        )  # fmt: skip
        st.button(
            "Reset", on_click=lab.start, args=(lab.lesson_key,), type="tertiary",
            icon=":material/restart_alt:",
        )  # fmt: skip
    if lab.ignored:
        notice(f"Left out of the link, as they could not be read: {', '.join(lab.ignored)}.")
        lab.ignored = ()


def lesson_card(lab: Lab, scene: Scene) -> None:
    lesson = lab.lesson
    if lesson.answer is None:
        return
    if lesson.needs_bar and not scene.has_bar:
        notice("This lesson needs a threshold, and so two classes. Reset brings them back.")
        return
    left, right = st.columns([4, 1], vertical_alignment="center")
    with left.container(gap=None):
        say(lesson.question, "lead")
        say(lesson.task)
    with right.container(horizontal_alignment="right"):
        is_shown = lab.values["answer"] == "yes"
        store = partial(_switch, lab, "answer")
        bound(st.toggle, SETTINGS["answer"].label, is_shown, store, key="lab-answer")
    if is_shown:
        notice(lesson.answer(scene))


def main_controls(lab: Lab) -> None:
    def draw_again() -> None:
        lab.values["seed"] = (lab.values["seed"] + 1) % (MOST_SEED + 1)

    with st.container(horizontal=True, vertical_alignment="center"):
        for name in lab.lesson.controls:
            control(lab, name)
        st.button("New draw", on_click=draw_again, icon=":material/casino:")
        if (more := st.popover("More", key="lab-more", on_change="rerun")).open:
            with more, st.container(width=520, gap="xsmall"):
                _more_controls(lab)


def control(lab: Lab, name: str, label: str = "", widget: Any = None, **options: Any) -> None:
    setting = SETTINGS[name]
    if name == "seed":
        widget, options = st.number_input, {"min_value": 0, "max_value": MOST_SEED}
    else:
        widget = widget or (st.selectbox if isinstance(setting.default, str) else st.select_slider)
        options |= {"options": setting.options, "format_func": setting.text}
    store = partial(lab.values.__setitem__, name)
    label = label or setting.label
    bound(widget, label, lab.values[name], store, key=f"lab-{name}", help=setting.help, **options)


def section(lab: Lab, name: str, label: str, draw: Callable[[], None]) -> None:
    """A part that is worked out only while it is open. The link remembers which are."""
    is_open = lab.values[name] == "yes"

    def expander(label: str, **options: Any) -> None:
        with st.expander(label, **options):
            if is_open:
                draw()

    bound(expander, label, is_open, partial(_switch, lab, name), key=f"lab-{name}")


def _more_controls(lab: Lab) -> None:
    hidden = {*lab.lesson.controls, *(["miss_cost"] if lab.values["classes"] > 2 else [])}
    names = [name for name in _MORE if name not in hidden]
    for start in range(0, len(names), 2):
        for column, name in zip(st.columns(2), names[start : start + 2], strict=False):
            with column:
                control(lab, name)
    for label, title in enumerate(class_names(lab.values["classes"])):
        for column, shape in zip(st.columns(2), ("spread", "correlation"), strict=True):
            with column:
                control(lab, f"{shape}{label}", f"{shape.capitalize()}, {title}")


def _switch(lab: Lab, name: str, is_on: bool) -> None:
    lab.values[name] = "yes" if is_on else "no"
