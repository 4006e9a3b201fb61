"""The work as the parameters of an address, and back. An upload is never in one."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from thresholdlab.board.choice import Choice
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import threshold_text
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.selection.plan import Plan
from thresholdlab.io.roles import NONE, ROLES, Roles
from thresholdlab.ui.workspace import samples
from thresholdlab.ui.workspace.joint import link_fields, linked
from thresholdlab.ui.workspace.restore import choice_of
from thresholdlab.ui.workspace.source import Source
from thresholdlab.ui.workspace.state import Workspace

OWN_DATA = {"data": "own"}
_BEST, _YES = "best", "yes"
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
        single = space.choice.plan.changes() | _bars(space.choice)
        changes |= link_fields(space.joint) if space.joint else single
    if not changes and source.link == samples.opening().link:
        return {}
    return source.link | {name: _text(value) for name, value in changes.items()}


def arrive(space: Workspace, link: Mapping[str, str]) -> None:
    """Take in the address that a tab was opened at. It never replaces an upload unasked."""
    if link == OWN_DATA:
        if not (space.source.is_own or space.history or space.news):
            space.news = _NOT_HERE
    elif link.keys() & {"sample", "generate", "file"} and link != link_of(space):
        if space.source.is_own:
            space.link = dict(link)
        else:
            follow(space, link)


def follow(space: Workspace, link: Mapping[str, str]) -> None:
    """Open what a link describes, or say that it makes no sense and change nothing."""
    space.link = None
    try:
        is_loaded = space.source.link.items() <= link.items() and "generate" in space.source.link
        start = space.source if is_loaded else _named(link)
        source = start.setting(**_roles(link)) if link.keys() & ROLES else start
        single = _choice(link)
        if source.problem and not source.is_usable:
            raise source.problem
        is_joint = source.label_scores or single.plan.per
        choice = linked(single.plan, link, source) if is_joint else single
        if not (source.problem or is_joint):
            choice.plan.apply(source.scores.curve)
    except ValueError as error:
        reason = error if isinstance(error, InputError) else "Part of it is damaged."
        space.news = f"This address could not be opened. {reason}"
        return
    space.open(source, choice, undo=bool(link_of(space)))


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
    given["seed"] = int(link.get("seed", 0))
    plan, threshold = Plan(**given), link.get("threshold")
    if threshold in (None, _BEST):
        return choice_of(plan, origin="plan" if threshold else "start")
    review = _threshold(link["review"]) if "review" in link else None
    return choice_of(plan, PerThreshold(_threshold(link["threshold"]), review), origin="hand")


def _threshold(text: str) -> float:
    if math.isnan(threshold := float(text)):
        raise ValueError(text)
    return threshold


def _bars(choice: Choice) -> dict[str, Any]:
    if choice.origin == "plan":
        return {"threshold": _BEST}
    if choice.origin == "start" or choice.placed is None:
        return {}
    bars = {"threshold": choice.placed.flag, "review": choice.placed.review}
    return {name: value for name, value in bars.items() if value is not None}


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return _YES if value else "no"
    if isinstance(value, float):
        return threshold_text(value) if math.isfinite(value) else str(value)
    if isinstance(value, tuple):
        return ";".join(value)
    return "" if value is None else str(value) or NONE
