"""The tab whose page is being drawn: its workspace, and the work as its address."""

from __future__ import annotations

import json
import math
import re
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, cast
from weakref import ReferenceType, ref

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from thresholdlab.board.choice import Choice, Placing
from thresholdlab.core.curve.parts import PerThreshold, Placement, Thresholds
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import threshold_text
from thresholdlab.core.selection.plan import Plan
from thresholdlab.decision.results import Study
from thresholdlab.io.roles import NONE, ROLES, Roles
from thresholdlab.ui.memory import forget
from thresholdlab.ui.workspace import samples
from thresholdlab.ui.workspace.source import Source
from thresholdlab.ui.workspace.state import Work, Workspace, first_choice
from thresholdlab.ui.workspace.store import Store

COOKIE = "thresholdlab"
STORE = Store(
    is_open=lambda tab: runtime.exists() and runtime.get_instance().is_active_session(tab)
)


@dataclass
class Tab:
    """One Streamlit session. It holds no data, so that the store alone decides what is kept."""

    id: str
    key: str
    has_cookie: bool
    """Without one, the key is known to this session only, and a reload loses the workspace."""
    seen: float = 0.0
    drawn: ReferenceType[Source] | None = None
    """The data as it was when the whole page was last drawn."""
    work: ReferenceType[Work] | None = None
    """What is on its screen."""
    steps: tuple[bool, ...] = ()
    """What the sidebar then said of Undo and Redo."""
    writes_address: bool = False


TABS: dict[str, Tab] = {}


def new_key() -> str:
    return secrets.token_hex(32)


def is_key(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch("[0-9a-f]{64}", text))


def this_tab() -> Tab:
    if "tab" not in st.session_state:
        context, cookie = get_script_run_ctx(), st.context.cookies.get(COOKIE, "")
        key = cookie if is_key(cookie) else new_key()
        tab = Tab(context.session_id if context else key, key, is_key(cookie), time.monotonic())
        st.session_state["tab"] = TABS[tab.id] = tab
    return st.session_state["tab"]


def workspace() -> Workspace:
    """The visitor's workspace. Ask afresh in each callback and fragment."""
    tab = this_tab()
    return STORE.get(tab.key, tab.id, _newcomer)


def begin_page(*, has_own_address: bool) -> Workspace:
    """The workspace, at the start of a whole page. A new tab first takes in its address."""
    tab, space = this_tab(), workspace()
    if tab.drawn is None:
        _read_file_again(space)
        if not has_own_address:
            arrive(space, st.query_params.to_dict())
    elif tab.drawn() is not space.source:
        forget()
        if is_overtaken():
            st.toast("The data was changed in another tab. This browser's tabs share their work.")
    tab.drawn = ref(space.source)
    tab.steps, tab.writes_address = _steps(space), not has_own_address
    return space


def keep_in_step() -> None:
    """Draw the whole page again if what lies around a fragment is out of date."""
    if this_tab().drawn and (shows_other_data() or this_tab().steps != _steps(workspace())):
        st.rerun()


def end_run() -> None:
    this_tab().work = workspace().last_drawn = ref(workspace().work)
    write_address()


def is_overtaken() -> bool:
    """Whether another tab has changed the work since this one drew it."""
    ours, latest = this_tab().work, workspace().last_drawn
    return bool(ours and latest and ours() is not latest())


def shows_other_data() -> bool:
    """Whether the data has changed since this tab drew it, as from another tab."""
    return (drawn := this_tab().drawn) is not None and drawn() is not workspace().source


def _steps(space: Workspace) -> tuple[bool, ...]:
    before = space.past[-1].source if space.past else space.source
    return bool(space.past), bool(space.future), before.content is space.source.content


def write_address() -> None:
    if this_tab().writes_address and (link := link_of(workspace())) != st.query_params.to_dict():
        st.query_params.from_dict(link)


def _newcomer() -> Workspace:
    opening = samples.opening()
    if opening.is_usable:
        return Workspace.on(opening)
    return Workspace.on(samples.SAMPLES["Card fraud"], draft=opening)


def _read_file_again(space: Workspace) -> None:
    """Follow the command's file if it has changed on disk since this workspace read it."""
    source, opening = space.source, samples.opening()
    if source.content is opening.content and source.version != opening.version:
        space.open(replace(source, version=opening.version))


OWN_DATA = {"data": "own"}
_BEST, _YES = "best", "yes"
# Beyond this an address grows too long for some servers.
_MOST_IN_A_LINK = 50
_READERS: dict[str, Callable[[str], Any]] = {
    "switch": _YES.__eq__,
    "either": _YES.__eq__,
    "position": int,
    "number": float,
    "values": lambda text: text.split(";"),
}
_NOT_HERE = (
    "This address was for uploaded data, which stays with the browser that uploaded it, until it "
    "expires or the server restarts. Upload the file in the sidebar to carry on."
)


def link_of(space: Workspace) -> dict[str, str]:
    """The data, and whatever differs from how it opens. The first view has a bare address."""
    source = space.source
    if source.is_own:
        return OWN_DATA
    start = Roles() if "generate" in source.link else _named(source.link).roles
    changes: dict[str, Any] = {
        key: value for key in ROLES if (value := getattr(source.roles, key)) != getattr(start, key)
    }
    if source.recalibration is None:  # or else the threshold is on a scale that no link gives
        changes |= _choice_fields(space.choice, source)
    if not changes and source.link == samples.opening().link:
        return {}
    return source.link | {name: _text(value) for name, value in changes.items()}


def arrive(space: Workspace, link: Mapping[str, str]) -> None:
    """Take in the address that a tab was opened at. It never replaces an upload unasked."""
    if link == OWN_DATA:
        if not (space.source.is_own or space.past or space.news):
            space.news = _NOT_HERE
    elif link.keys() & {"sample", "generate", "file"} and link != link_of(space):
        if space.source.is_own:
            space.link = dict(link)
        else:
            follow_link(space, link)


def follow_link(space: Workspace, link: Mapping[str, str]) -> None:
    """Open what a link describes, or say that it makes no sense and change nothing."""
    space.link = None
    try:
        is_loaded = space.source.link.items() <= link.items() and "generate" in space.source.link
        start = space.source if is_loaded else _named(link)
        source = start.setting(**_roles(link)) if link.keys() & ROLES else start
        choice = (
            _choice(link)
            if link.keys() - source.link.keys() - ROLES.keys()
            else first_choice(source)
        )
        if source.problem and (choice.plan.per or not source.is_usable):
            raise source.problem
        if not source.problem:
            study = Study.of(source.cases, choice.plan)
            choice = choice.revised(average=study.plan.average)
            if choice.by_hand and not choice.by_hand.each.keys() <= {*study.curves}:
                raise ValueError(link)
    except ValueError as error:
        reason = error if isinstance(error, InputError) else "Part of it is damaged."
        space.news = f"This address could not be opened. {reason}"
        return
    space.change(source=source, choice=choice, is_step=bool(link_of(space)))


def _named(link: Mapping[str, str]) -> Source:
    if "generate" in link:
        return samples.Generator.read(link["generate"]).source()
    for source in (*samples.SAMPLES.values(), samples.opening()):
        if source.link.items() <= link.items():
            return source
    raise InputError("It names data that this dashboard does not have.")


def _roles(link: Mapping[str, str]) -> dict[str, Any]:
    return {
        key: _READERS.get(ROLES[key].kind, str)(link[key]) if link[key] else None
        for key in link.keys() & ROLES
    }


def _choice(link: Mapping[str, str]) -> Choice:
    given: dict[str, Any] = {
        field.name: link[field.name] for field in fields(Plan) if field.name in link
    }
    given["require"] = tuple(filter(None, link.get("require", "").split(";")))
    given["seed"], given["expected_cost"] = (
        int(link.get("seed", 0)),
        link.get("expected_cost") == _YES,
    )
    plan, text = Plan(**given), link.get("thresholds", link.get("threshold"))
    if text in (None, _BEST, "each", "shared", "default"):
        return Choice.of(plan, cast(Placing, {None: "start", _BEST: "each"}.get(text, text)))
    match (
        json.loads(link["thresholds"]) if "thresholds" in link else [{}, [text, link.get("review")]]
    ):
        case [dict(each), shared]:
            own = {name: _cuts(value) for name, value in each.items()}
            return Choice.of(plan, "hand", Placement(_cuts(0.5 if shared is None else shared), own))
    raise ValueError(text)


def _choice_fields(choice: Choice, source: Source) -> dict[str, Any]:
    plan, placed = choice.plan, choice.by_hand
    fields = {} if choice.is_untouched and plan == first_choice(source).plan else plan.changes()
    if choice.is_untouched:
        return fields
    if choice.setting != "hand" or placed is None:
        return fields | (
            {"threshold": _BEST} if choice.setting == "each" else {"thresholds": choice.setting}
        )
    if not placed.each:
        return fields | dict(zip(("threshold", "review"), placed.shared, strict=False))
    own = {name: [*cuts] for name, cuts in placed.each.items()}
    text = json.dumps([own, [*placed.shared]], separators=(",", ":"))
    return fields | ({"thresholds": text} if len(own) <= _MOST_IN_A_LINK else {})


def _cuts(value: Any) -> Thresholds:
    values = value[:2] if isinstance(value, list) and value else [value]
    return PerThreshold(
        _threshold(str(values[0])), *(_threshold(str(v)) for v in values[1:] if v is not None)
    )


def _threshold(text: str) -> float:
    if math.isnan(threshold := float(text)):
        raise ValueError(text)
    return threshold


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return _YES if value else "no"
    if isinstance(value, float):
        return threshold_text(value) if math.isfinite(value) else str(value)
    if isinstance(value, tuple):
        return ";".join(value)
    return "" if value is None else str(value) or NONE
