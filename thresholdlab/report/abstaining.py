"""A record of abstaining in sentences."""

from __future__ import annotations

from thresholdlab.decision.record import Record
from thresholdlab.report import parts


def setup(record: Record) -> str:
    """For the methods paragraph: what was answered, and by what confidence."""
    decoding = record.rule.decoding
    assert decoding
    what = f"the label in “{decoding.answer}”, with its confidence in “{decoding.column}”"
    if decoding.classes:
        what = f"the likeliest of {len(decoding.classes):,} classes, and its confidence was "
        what += "its softmax probability" if decoding.logits else "its probability"
    return (
        f"{parts.about(record)} The prediction was {what}. A case was answered when its confidence "
        "was at or above the threshold, and otherwise sent to review."
    )
