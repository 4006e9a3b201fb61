"""Thresholds for labels or segments as they come in: with data, a record or a link."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace

from thresholdlab.board.joint.choice import JointChoice, Placement, place
from thresholdlab.core.joint.choose import assumed
from thresholdlab.core.joint.curves import Curves
from thresholdlab.core.selection.plan import Plan
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.joint.scores import JointScores
from thresholdlab.ui.workspace.source import Source

# Beyond this an address grows too long for some servers.
_MOST_IN_A_LINK = 50


def carried(before: JointChoice | None, source: Source, *, is_reread: bool) -> JointChoice | None:
    """The goal stays as far as it applies, and places the thresholds afresh."""
    per = before.plan.per if before else None
    if source.label_scores and (before is None or per):
        return JointChoice(Plan(average="macro"))
    if before and (source.label_scores or (is_reread and per and _can_divide(source, per))):
        is_untouched = before.origin == "start"
        return JointChoice(
            before.plan, origin="start" if is_untouched else "plan", picked=before.picked
        )
    return None


def _can_divide(source: Source, column: str) -> bool:
    if source.problem or source.roles.abstain:
        return False
    roles = source.scores.roles
    return column in source.table.columns and column not in (roles.label, roles.score)


def recorded(record: JointRecord, source: Source) -> JointChoice:
    """The plan takes over only if it lands on the recorded thresholds, so they never move."""
    curves = assumed(JointScores.under(record.rule, source.cases).curves, record.plan)
    joint, given = JointChoice(record.plan), Placement(record.thresholds, record.shared_threshold)
    found = "" if record.by_hand else place(curves, record.plan, "each")
    if isinstance(found, Placement) and all(found.of(name) == given.of(name) for name in curves):
        joint.placed, joint.origin = found, "plan"
    else:
        joint.put(given)
    return joint


def link_fields(joint: JointChoice) -> dict[str, object]:
    if joint.origin == "start":
        return {}
    fields: dict[str, object] = joint.plan.changes()
    if joint.origin == "plan":
        return fields | {"thresholds": joint.preset}
    placed = joint.placed
    if len(placed.each) <= _MOST_IN_A_LINK:
        fields["thresholds"] = json.dumps([placed.each, placed.shared], separators=(",", ":"))
    return fields


def linked(plan: Plan, link: Mapping[str, str], source: Source) -> JointChoice:
    """Raises ValueError for a link that is damaged, or that does not fit the data."""
    curves = assumed(JointScores.of(source.cases, plan.per).curves, plan)
    joint = JointChoice(replace(plan, average=plan.average or curves.default_average))
    text = link.get("thresholds")
    if text in ("default", "shared", "each"):
        joint.switch_to(text)  # type: ignore[arg-type]
    elif text:
        joint.put(_placement(text, curves))
    return joint


def _placement(text: str, curves: Curves) -> Placement:
    match json.loads(text):
        case [dict(each), int() | float() | None as shared] if all(
            name in curves and isinstance(value, int | float) for name, value in each.items()
        ):
            placement = Placement(each, shared)
            curves.at(map(placement.of, curves))  # refuses what is no threshold
            return placement
    raise ValueError(text)
