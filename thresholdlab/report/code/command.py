"""The command line that gives a record again."""

from __future__ import annotations

import math
import shlex
from typing import Any

from thresholdlab.core.numbers import threshold_text
from thresholdlab.decision.joint.rule import JointRule
from thresholdlab.decision.record import Record
from thresholdlab.io.roles import as_arguments


def command_line(record: Record) -> str:
    rule, plan, name = record.rule, record.plan.changes(), record.data.name
    file = "-" if name == "standard input" else f"./{name}" if name.startswith("-") else name
    if record.origin and rule.recalibration:  # Only the record holds a map fitted to other data.
        return shlex.join(["thresholdlab", "report", "decision.json", file])
    options: dict[str, Any] = rule.columns.as_options() | rule.reading | plan
    if record.held_out:
        options["held_out"] = record.held_out.file
    if rule.columns.abstain:
        options["positive"] = None  # It is always the right predictions.
    if record.review:
        del options["optimize"]
    if rule.recalibration:
        options["recalibrate"] = rule.recalibration.method
    if record.by_hand:
        texts = ("none" if math.isinf(value) else value for value in rule.thresholds)
        options.update(zip(("threshold", "review_from"), texts, strict=False))
    if isinstance(rule, JointRule):
        options |= _joint_options(rule, by_hand=record.by_hand)
    words = [
        word
        for option, value in options.items()
        if value is not None
        for word in as_arguments(
            option, threshold_text(value) if isinstance(value, float) else value
        )
    ]
    return shlex.join(["thresholdlab", "choose", file, *words])


def _joint_options(rule: JointRule, *, by_hand: bool) -> dict[str, Any]:
    options: dict[str, Any] = {"score": None} if rule.layout else {}
    if by_hand:
        options["threshold_for"] = [
            f"{name}={'none' if math.isinf(value) else threshold_text(value)}"
            for name, value in rule.each.items()
            if value != rule.thresholds.flag
        ]
    return options
