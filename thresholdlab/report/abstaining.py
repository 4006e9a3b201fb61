"""A record of abstaining in sentences."""

from __future__ import annotations

from thresholdlab.core.numbers import number
from thresholdlab.decision.record import Record
from thresholdlab.report import parts


def about(record: Record) -> str:
    """The data, and how the model does without abstaining."""
    data, counts = record.data, record.matrix
    return (
        f"{data.title}: {parts.size(data)} with their true class in "
        f"{record.rule.columns.label}. Answering them all gives "
        f"{number(counts.positives / counts.total, 'percent')} accuracy."
    )


def setup(record: Record) -> str:
    """For the methods paragraph: what was answered, and by what confidence."""
    decoding = record.rule.decoding
    assert decoding
    what = f"the label in “{decoding.answer}”, with its confidence in “{decoding.column}”"
    if decoding.classes:
        what = f"the likeliest of {len(decoding.classes):,} classes, and its confidence was "
        what += "its softmax probability" if decoding.logits else "its probability"
    return (
        f"{about(record)} The prediction was {what}. A case was answered when its confidence "
        "was at or above the threshold, and otherwise sent to review."
    )
