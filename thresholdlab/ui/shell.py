"""The frame around every page: navigation, its title, the sidebar, and errors in plain words."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import streamlit as st

from thresholdlab.core.text import counted, quoted
from thresholdlab.report.text import TEMPLATES
from thresholdlab.ui.mount import page_script
from thresholdlab.ui.paths import BOARD_STATIC, STATIC, page_path
from thresholdlab.ui.sidebar import data_status, questions, reading_problem, sidebar
from thresholdlab.ui.widgets import bound, notice, offer_sample, plainly, say
from thresholdlab.ui.workspace import Workspace
from thresholdlab.ui.workspace.current import begin_page

_TITLE = TEMPLATES.from_string(
    '<div class="tl-page-title"><h1>{{ page.title }}</h1> <p>{{ page.purpose }}</p></div>'
)


@dataclass(frozen=True)
class Page:
    name: str
    """Of its file and its address."""
    title: str
    icon: str
    purpose: str
    uses: Literal["two classes", "class scores", "nothing"] = "two classes"
    """What it needs of the workspace's data."""
    needs_one_threshold: bool = False


_GROUPS = {
    "Your scores": (
        Page(
            "explore",
            "Explore",
            "tune",
            "ThresholdLab helps you choose where to cut a classifier's scores. Drag the bar to see "
            "what each threshold does.",
        ),
        Page(
            "decide",
            "Decide",
            "flag",
            "State a goal, get its threshold, and see how far to trust it.",
        ),
        Page(
            "compare",
            "Compare",
            "compare_arrows",
            "See which model is better, and whether that holds across folds, cohorts, time and "
            "segments.",
            needs_one_threshold=True,
        ),
        Page(
            "calibration",
            "Calibration",
            "straighten",
            "Check whether the scores can be read as probabilities, and correct them.",
            needs_one_threshold=True,
        ),
        Page(
            "priors",
            "Class priors",
            "balance",
            "Correct a model's probabilities when it was trained on other class shares.",
            "class scores",
        ),
        Page(
            "export", "Export", "ios_share", "Take the decision away as a record, a report or code."
        ),
    ),
    "Learning": (
        Page(
            "lab",
            "Imbalance lab",
            "science",
            "Learn on generated data why 0.5 is the wrong cut for a rare class.",
            "nothing",
        ),
    ),
}


def main() -> None:
    st.set_page_config(page_icon=str(STATIC / "icon.svg"), layout="wide", initial_sidebar_state=270)
    st.logo(str(STATIC / "logo.svg"), icon_image=str(STATIC / "icon.svg"))
    st.html(STATIC / "shell.css")
    st.html(STATIC / "parts.css")
    st.html(BOARD_STATIC / "board.css")
    page, script = _navigation()
    st.set_page_config(page_title=f"{script.title} · ThresholdLab")
    space = begin_page(has_own_address=page is not None and page.uses == "nothing")
    if page is None:
        script.run()
        return

    @plainly
    def draw() -> None:
        # One container whatever it holds, so that the page below keeps its place and its state.
        with st.container(gap="xsmall"):
            with st.container(key="page-title"):
                st.html(_TITLE.render(page=page))
            page_script()
            can_run = page.uses == "nothing" or _frame(space, page)
        if can_run:
            script.run()

    draw()


def _navigation() -> tuple[Page | None, st.Page]:
    scripts = {
        group: [
            st.Page(
                page_path(page.name),
                title=page.title,
                icon=f":material/{page.icon}:",
                url_path="home" if page.name == "explore" else page.name,
            )
            for page in pages
        ]
        for group, pages in _GROUPS.items()
    }
    # The first page answers only at the root, but people will guess its name from the others'.
    scripts["Your scores"].append(
        st.Page(
            lambda: st.switch_page(page_path("explore")),
            title="Opening",
            url_path="explore",
            visibility="hidden",
        )
    )
    script = st.navigation(scripts, expanded=True)
    pages = {page.title: page for group in _GROUPS.values() for page in group}
    return pages.get(script.title), script


def _frame(space: Workspace, page: Page) -> bool:
    """Draw the sidebar, any question and the data's facts. Tells whether the page can apply."""
    is_for_two = page.uses == "two classes"
    sidebar(space, has_prevalence=is_for_two)
    _lead_to_record(space, page)
    has_class_scores = bool(space.draft and space.draft.class_scores)
    questions(space, with_draft=is_for_two or not has_class_scores)
    if not is_for_two:
        if has_labels := bool(space.source.label_scores):
            offer_sample("A case here can have several labels. This page needs one each.", "Digits")
        return not has_labels
    if not space.source.problem:
        data_status(space)
        _arrive_at(space, page)
        if page.needs_one_threshold and not space.cases.curves.first.is_labelled:
            offer_sample("This page needs labels, and these rows have none.", "Card fraud")
            return False
        return not page.needs_one_threshold or _narrow_to_one(space)
    _offer_for_many_classes(space)
    return False


def _arrive_at(space: Workspace, page: Page) -> None:
    """Untouched thresholds go to the goal's pick on Decide, and on Export if nobody saw them."""
    choice = space.choice
    if choice.is_untouched:
        is_picked = page.name == "decide" or (page.name, choice.setting) == ("export", "start")
        space.change(
            choice=replace(choice, setting="each" if is_picked else "opening"), is_step=False
        )


def _narrow_to_one(space: Workspace) -> bool:
    """Say what a page with one threshold works on. Tells whether it can."""
    curves, name = space.solver.curves, space.focus
    if name is None:
        if curves.noun:
            notice(
                f"Decide has a threshold for each {curves.noun}. This page works on all the rows, "
                "with the shared one."
            )
        return True
    with st.container(horizontal=True, vertical_alignment="center", key="one-label"):
        bound(
            st.selectbox,
            f"{curves.noun.capitalize()} on this page",
            name,
            lambda chosen: space.choose(replace(space.choice, picked=chosen)),
            key="picked-label",
            options=list(curves),
            label_visibility="collapsed",
            width=220,
        )
        if curves[name].lacking:
            notice(
                f"This page needs rows with and without {quoted(name)}. Pick another.", "warning"
            )
        else:
            notice(
                f"This page works on {quoted(name)} alone, of {counted(len(curves), curves.noun)}."
            )
    return not curves[name].lacking


def _offer_for_many_classes(space: Workspace) -> None:
    say(f"{space.source.name} has a score for each class, and this page needs two classes.", "lead")
    say(
        "You can have the model answer only when it is confident, correct it for other class "
        "shares, or tell one class from the rest."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Abstain when unsure",
            on_click=lambda: space.open(space.source.setting(abstain=True)),
            help="Answer with the likeliest class where the model is confident, and review the "
            "rest.",
        )
        st.page_link(
            page_path("priors"), label="Open it in Class priors", icon=":material/balance:"
        )
    if not space.draft:
        reading_problem(space, space.source)
    offer_sample("Or see this page on data that fits it.", "Card fraud")


def _lead_to_record(space: Workspace, page: Page) -> None:
    """Go to Export when a record has just been opened, and link to it while it stays open."""
    is_new = space.record is not space.preferences.get("record shown")
    space.preferences["record shown"] = space.record
    if space.record and page.name != "export":
        if is_new:
            st.switch_page(page_path("export"))
        label = "A decision record is open on Export"
        st.page_link(page_path("export"), label=label, icon=":material/ios_share:")
