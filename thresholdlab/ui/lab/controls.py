"""The top of the lab's page: the lesson, the settings, and their place in the address bar."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from thresholdlab.board.lab.lessons import LESSONS
from thresholdlab.board.lab.scene import MOST_SEED, SETTINGS, class_names
from thresholdlab.board.lab.state import Lab
from thresholdlab.ui.widgets import bound, notice, say, was_drawn


def visitors_lab() -> Lab:
    """The visitor's lab, in step with the address bar.

    An address that differs while the lab stood still is a new link, or the browser's Back button.
    Coming from another page leaves the address bare, which keeps the lab as it was.
    """
    state, address = st.session_state, st.query_params.to_dict()
    lab = state.get("lab state")
    # Streamlit forgets a widget while its page is away, and so tells a return from Back.
    is_new = address != state.get("lab link") and (address or was_drawn("lab-lesson"))
    if lab is None or (is_new and lab.link() == state["lab link"]):
        lab = state["lab state"] = Lab.opened(address)
    state["lab link"] = link = lab.link()
    if link != address:
        st.query_params.from_dict(link)
    return lab


_MORE = (
    "model",
    "remedy",
    "classes",
    "size",
    "test_size",
    "ratio",
    "prevalence",
    "separation",
    "noise",
    "miss_cost",
    "target",
)


def lesson_picker(lab: Lab) -> None:
    bound(
        st.pills,
        "Lesson",
        lab.lesson_key,
        lab.start,
        key="lab-lesson",
        options=list(LESSONS),
        format_func=lambda key: LESSONS[key].title,
        label_visibility="collapsed",
    )
    if lab.ignored:
        notice(f"Left out of the link, as they could not be read: {', '.join(lab.ignored)}.")
        lab.ignored = ()


def question(lab: Lab) -> None:
    if lab.lesson.question:
        with st.container(gap=None):
            say(lab.lesson.question, "lead")
            say(lab.lesson.task)


def main_controls(lab: Lab) -> None:
    def draw_again() -> None:
        lab.values["seed"] = (lab.values["seed"] + 1) % (MOST_SEED + 1)

    lesson = lab.lesson
    with st.container(horizontal=True, vertical_alignment="center", key="lab-controls"):
        for name in lesson.controls:
            if name == "seed":
                st.button("New draw", on_click=draw_again, icon=":material/casino:")
            else:
                control(lab, name)
        if lesson.answer:
            _toggle(lab, "answer")
        more = st.popover("More", key="lab-more", on_change="rerun") if lesson.has_model else None
        if more and more.open:
            with more, st.container(width=520, gap="xsmall"):
                _more_controls(lab)
        st.button(
            "Reset",
            on_click=lab.start,
            args=(lab.lesson_key,),
            type="tertiary",
            icon=":material/restart_alt:",
        )
        _toggle(lab, "large")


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

    def expander(label: str, **options: Any) -> None:
        with st.expander(label, **options):
            if lab.is_on(name):
                draw()

    bound(expander, label, lab.is_on(name), partial(lab.switch, name), key=f"lab-{name}")


def _toggle(lab: Lab, name: str) -> None:
    store = partial(lab.switch, name)
    bound(st.toggle, SETTINGS[name].label, lab.is_on(name), store, key=f"lab-{name}")


def _more_controls(lab: Lab) -> None:
    hidden = {*lab.lesson.controls, *(["miss_cost"] if lab.values["classes"] > 2 else [])}
    names = [*(name for name in _MORE if name not in hidden), "seed"]
    for start in range(0, len(names), 2):
        for column, name in zip(st.columns(2), names[start : start + 2], strict=False):
            with column:
                control(lab, name)
    for label, title in enumerate(class_names(lab.values["classes"])):
        for column, shape in zip(st.columns(2), ("spread", "correlation"), strict=True):
            with column:
                control(lab, f"{shape}{label}", f"{shape.capitalize()}, {title}")
