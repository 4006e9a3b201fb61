"""Pieces that several pages share.

Streamlit renders Markdown, images included, in alerts, captions and labels. So text that holds a
user's class or column names goes through `say`, `notice` or `table`, which keep it text.
"""

from __future__ import annotations

import html
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import copy_context
from functools import partial, wraps
from typing import Any, Literal

import plotly.graph_objects as go
import streamlit as st
from streamlit.runtime import get_instance
from streamlit.runtime.scriptrunner import get_script_run_ctx

from thresholdlab.charts.style import told_apart
from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.text import clinical_terms, is_clinical
from thresholdlab.io.formats.write import csv_bytes
from thresholdlab.io.scores import Scores
from thresholdlab.report.text import TEMPLATES
from thresholdlab.ui.live import drawing
from thresholdlab.ui.memory import forget
from thresholdlab.ui.wording import for_page, literal
from thresholdlab.ui.workspace import SAMPLES, keep_in_step, workspace
from thresholdlab.ui.workspace.current import end_run, is_overtaken

Tone = Literal["info", "warning", "error"]
_DELIVERY_SECONDS, _MOST_BUTTONS = 60, 12
_TEXT = TEMPLATES.from_string('<p class="tl-{{ style }}-text">{{ text }}</p>')
_NOTICE = TEMPLATES.from_string(
    '<p class="tl-notice tl-{{ tone }}" role="{{ "status" if tone == "info" else "alert" }}">'
    "{{ text }}</p>"
)
_TABLE = TEMPLATES.from_string(
    '{% from "table.html" import table %}<div class="tl-table" tabindex="0">{{ table(rows) }}</div>'
)


def plainly(draw: Callable[[], None]) -> Callable[[], None]:
    """`draw`, with our own errors shown as messages. A fragment needs this for itself."""

    @wraps(draw)
    def guarded() -> None:
        keep_in_step()
        try:
            with visitors_terms(), drawing():
                if st.session_state.setdefault("worded", is_clinical()) != is_clinical():
                    st.session_state["worded"] = is_clinical()
                    forget()  # Kept results hold sentences.
                draw()
        except (InputError, GoalNotMetError) as error:
            notice(error, "error")
        st.session_state.get("download", {}).setdefault("is_offered", False)
        end_run()

    return guarded


def visitors_terms() -> clinical_terms:
    return clinical_terms(workspace().preferences.get("clinical", False))


def share_of(percent: float, *, above: float = 0) -> float:
    if not above < percent < 100:
        raise InputError(f"Give a percentage above {above:g} and below 100.")
    return float(f"{percent / 100:.12g}")


def percent_of(share: float) -> float:
    return float(f"{100 * share:.12g}")


def say(text: str, style: Literal["lead", "body", "small"] = "body") -> None:
    st.html(_TEXT.render(text=for_page(text), style=style))


def remarks(sentences: Iterable[str]) -> None:
    """Small print. Each sentence is worded first, as joining them would lose their options."""
    say(" ".join(map(for_page, sentences)), "small")


def notice(text: str | Exception, tone: Tone = "info") -> None:
    st.html(_NOTICE.render(text=for_page(text), tone=tone))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A small table of ready text, with the first column as the rows' names."""
    results_table([header, *rows])


def results_table(rows: Sequence[Sequence[str]]) -> None:
    st.html(_TABLE.render(rows=rows))


def component(function: str) -> Any:
    """The component that one of `mount.js`'s functions draws."""
    # Declared on every run: a declaration lasts only as long as the runtime that received it.
    # The address is relative to the page's, so that it holds under any path prefix.
    return st.components.v2.component(
        f"thresholdlab_{function}",
        js='const mount = await import(new URL("thresholdlab/ui/mount.js", document.baseURI));\n'
        f"export default mount.{function};",
        isolate_styles=False,
    )


def chart(figure: go.Figure, *, key: str, table: Callable[[], Any] | None = None) -> None:
    """A chart that saves as PNG or SVG from its toolbar, and as CSV if it is given its `table`."""
    title = html.unescape(figure.layout.title.text or key)
    data = {"figure": figure.to_json(engine="json"), "name": key, "title": title}
    component("showChart")(data=data, key=key)
    if table:
        download_csv("This chart's table", f"{key}.csv", table, type="tertiary")


def uploader(
    label: str, receive: Callable[[bytes, str], object], *, key: str, **options: Any
) -> None:
    """A place to drop a file, which hands its bytes and name to `receive` and is then empty again.

    Streamlit would copy a file that stayed in the widget on every run, and never let go of it.
    If `receive` refuses the file, the reason shows under the widget.
    """
    turn = st.session_state.get(f"{key} turn", 0)
    with st.container(key=key, gap="xsmall"):
        upload = st.file_uploader(label, key=f"{key}-{turn}", **options)
        _show_refusal(key)
    # Not in a callback: a fragment's run can set that off, and would not empty the widget.
    if upload is None:
        return
    try:
        _attempt(key, lambda: receive(upload.getvalue(), upload.name))
    finally:
        st.session_state[f"{key} turn"] = turn + 1
        _release(upload.file_id)
    st.rerun()


def _release(file_id: str) -> None:
    """Streamlit has no documented way to let go of an upload before its session ends."""
    files: Any = get_instance().uploaded_file_mgr
    if context := get_script_run_ctx():
        files.remove_file(context.session_id, file_id)


def download_csv(label: str, name: str, make: Callable[[], Any], **options: Any) -> None:
    """A button for a table that is built only on a click. `make` cannot see session state."""
    download(label, name, lambda: csv_bytes(make()), "text/csv", **options)


def download(
    label: str, name: str, make: Callable[[], bytes | str], mime: str, **options: Any
) -> None:
    """A button for a file that is made from what is on screen when it is clicked.

    Streamlit's own hands over the file of the last run, which lacks whatever was typed since. This
    one asks for another run, whose file is then fetched through a hidden button.
    """
    key = f"download {name}"

    def ask() -> None:
        st.session_state["download"] = {"key": key, "at": time.monotonic_ns()}
        if is_overtaken():  # The next run shows the other tab's work, which was not asked for.
            st.session_state["download"]["make"] = make
            st.toast("That file is of what was on screen. Another tab has changed the work since.")

    st.button(label, key, on_click=ask, icon=":material/download:", **options)
    asked = st.session_state.get("download", {})
    is_wanted = asked.get("key") == key and asked.setdefault("is_offered", True)
    if is_wanted and time.monotonic_ns() - asked["at"] < _DELIVERY_SECONDS * 1e9:
        # The file is made in another thread, which must word it as this one would.
        delivery, context = f"delivery-{asked['at']}", copy_context()
        with st.container(key=delivery, gap=None):
            st.download_button(
                "Making the file",
                lambda: context.copy().run(asked.get("make", make)),
                name,
                mime,
                on_click="ignore",
                type="tertiary",
            )
            component("deliver")(data={"key": delivery})


def details(label: str, *, key: str | None = None, expanded: bool = False) -> Any:
    """An expander that reports `.open`, so that a closed one costs nothing."""
    key = key or re.sub(r"\W+", "-", label.lower())
    return st.expander(label, expanded, key=key, on_change="rerun")


def bound(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    store: Callable[[Any], object],
    /,
    *,
    key: str,
    **options: Any,
) -> None:
    """A widget that shows `value` and hands changes to `store`.

    The value lives elsewhere, so it outlasts a page switch and can be set by an opened record.
    If `store` refuses a change, the reason shows under the widget until the next change. Its
    `options` may be a mapping to their labels.
    """
    state = st.session_state
    if isinstance(names := options.get("options"), Mapping):
        options.setdefault("format_func", lambda item: names.get(item, ""))
    if widget in (st.pills, st.segmented_control):
        options.setdefault("required", True)
    is_menu = widget in (st.selectbox, st.multiselect)
    identity, shown = _identity(key, value, is_menu and is_clinical()), value

    def on_change() -> None:
        # Streamlit also calls this for a widget that it has dropped and the browser still reports.
        nonlocal shown
        # A menu reports None on Escape and when its script is late, and nobody can choose that.
        if state[identity] != shown and not (widget is st.selectbox and state[identity] is None):
            shown, state[f"{key} edited"] = state[identity], True
            _attempt(key, lambda: store(shown))

    if is_menu:
        items = list(options["options"])
        labels = told_apart([str(options.get("format_func", str)(item)) for item in items])
        options["format_func"] = lambda item: labels[items.index(item)] if item in items else ""
        # Fuzzy search would offer half the metrics for "ppv".
        options.setdefault("filter_mode", "contains")
    if is_new := identity not in state or state[identity] != value:
        state[identity] = value
    if not is_new or value is None:
        # Streamlit sends a value that was set only once. If a second run overtook that one, the
        # widget would show its default, and later report that as a change. An empty one falls
        # back on its default whenever it moves on the page.
        options = _as_default(widget, value, options) | options
    widget(label, key=identity, on_change=on_change, **options)
    _show_refusal(key)


def was_drawn(key: str) -> bool:
    """Whether the last run drew this `bound` widget."""
    return st.session_state.get(f"{key} identity", key) in st.session_state


def _identity(key: str, value: Any, is_reworded: bool) -> str:
    """The widget's key, which changes whenever its value was changed from elsewhere.

    The browser sends every widget's value with every request, even a progress bar's. Until it has
    seen a new value it sends the old one, which would pass for the user changing it back. A menu's
    value is sent as its label, so other terms need another key too.
    """
    state = st.session_state
    identity, was_edited = state.get(f"{key} identity", key), state.pop(f"{key} edited", False)
    has_other_terms = state.get(f"{key} reworded", is_reworded) != is_reworded
    state[f"{key} reworded"] = is_reworded
    if has_other_terms or (identity in state and state[identity] != value and not was_edited):
        # A trailing space makes a new widget with the same CSS class.
        identity = state[f"{key} identity"] = identity + " "
    return identity


def _attempt(key: str, change: Callable[[], object]) -> None:
    st.session_state.pop("refusal", None)
    try:
        with visitors_terms():
            change()
    except InputError as error:
        st.session_state["refusal"] = {key: for_page(error)}


def _show_refusal(key: str) -> None:
    if refusal := st.session_state.get("refusal", {}).get(key):
        st.html(_NOTICE.render(text=refusal, tone="error tl-refusal"))


def _as_default(widget: Any, value: Any, options: dict[str, Any]) -> dict[str, Any]:
    if widget in (st.selectbox, st.radio):
        return {"index": None if value is None else list(options["options"]).index(value)}
    if widget in (st.pills, st.segmented_control, st.multiselect):
        return {"default": value}
    inputs = (st.select_slider, st.slider, st.number_input, st.text_input, st.toggle, st.checkbox)
    return {"value": value} if widget in inputs else {}


def offer_sample(reason: str, name: str) -> None:
    """Say why a page or section cannot apply to the loaded data, and offer a sample that fits."""
    notice(reason)
    st.button(
        f"Try the {name.lower()} sample",
        key=f"offer {reason}",
        on_click=workspace().open,
        args=(SAMPLES[name],),
    )


def answers(actions: Mapping[str, Callable[[], None]], *, key: str) -> None:
    """A button for each answer, or a menu where there are many."""
    if len(actions) > _MOST_BUTTONS:
        bound(
            st.selectbox,
            "Your answer",
            None,
            lambda label: actions[label]() if label else None,
            key=f"answer-{key}",
            options=list(actions),
            index=None,
            width=360,
        )
        return
    with st.container(horizontal=True, gap="xsmall"):
        for position, (label, act) in enumerate(actions.items()):
            st.button(literal(label), key=f"answer-{key}-{position}", on_click=act)


def ask(
    question: AmbiguousInputError, accept: Callable[..., None], *, key: str, about: str = ""
) -> None:
    """A question and its answers. The options of the one that is picked go to `accept`."""
    notice(about + for_page(question.question), "warning")
    offer_answers(question, accept, key=key)


def offer_answers(question: AmbiguousInputError, accept: Callable[..., None], *, key: str) -> None:
    answers({each.label: partial(accept, **each.options) for each in question.answers}, key=key)


def free_columns(scores: Scores, current: str | None) -> list[str]:
    """The columns that could put rows into groups."""
    roles = scores.roles
    taken = {roles.label, roles.weight, roles.count, *scores.models} - {current}
    return [column for column in scores.table.columns if column not in taken]
