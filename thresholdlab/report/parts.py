"""In words: which rows a record counts, which were held out, and how it did on those."""

from __future__ import annotations

import math

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.text import counted
from thresholdlab.decision.joint.rule import JointRule
from thresholdlab.decision.record import ConstraintResult, Data, Record


def size(data: Data) -> str:
    """Such as `600 cases from 120 subjects`."""
    subjects = f" from {counted(data.subjects, 'subject')}" if data.subjects else ""
    return counted(data.cases, "case") + subjects


def about(record: Record) -> str:
    """The rows that a record counts, and what their truth is."""
    data, rule, counts = record.data, record.rule, record.matrix
    title = f"T{data.title[1:]}" if data.part.startswith("the rows") else data.title
    start = f"{title}: {size(data)}"
    if rule.columns.abstain:
        return (
            f"{start} with their true class in {rule.columns.label}. Answering them all gives "
            f"{number(counts.positives / counts.total, 'percent')} accuracy."
        )
    if isinstance(rule, JointRule) and rule.layout:
        return f"{start}, {data.positives:,} of them with some label."
    return f"{start}; positive: {rule.columns.label} = {rule.positive} ({data.positives:,})."


def abstaining_methods(record: Record) -> str:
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


def cohort_name(name: str, part: str) -> str:
    """For a column's heading or a legend, where a part needs no quotation marks."""
    return part[1:-1] if part[:1] == part[-1:] == "'" else part or name


def rows_counted(record: Record) -> str:
    """For divided data, a sentence on the parts. Otherwise nothing."""
    data, held_out = record.data, record.held_out
    if not (data.part or held_out):
        return ""
    start = "Counted on" if record.by_hand else "Tuned on"
    own = f"{start} {data.part or data.name} ({size(data)})"
    if held_out is None:
        return f"{own}." if record.origin else f"{own}, with nothing held out."
    return f"{own}, with {held_out.data.part} held out ({size(held_out.data)})."


def held_out_remarks(record: Record) -> list[str]:
    """Whether each constraint held, and a caution where the goal is a total."""
    if record.held_out is None:
        return []
    sentences = [_constraint(each) for each in record.held_out.constraints]
    is_same_size = math.isclose(record.matrix.total, record.held_out.matrix.total)
    if record.plan.goal.metric.style == "amount" and not is_same_size:
        sentences.append(
            "Counts and costs are each part's own totals, and the parts differ in size."
        )
    return sentences


def broken_constraints(record: Record) -> list[str]:
    """Those of the remarks that say a constraint clearly failed on the held-out rows."""
    results = record.held_out.constraints if record.held_out else ()
    return [_constraint(each) for each in results if each.fails]


def methods(record: Record) -> list[str]:
    """The methods paragraph's sentences on the parts and the subjects."""
    data, columns, held_out = record.data, record.rule.columns, record.held_out
    sentences = []
    if data.part:
        by = [f"“{name}”" for name in (columns.split, columns.tune_until and columns.time) if name]
        how = f", as divided by {' and '.join(by)}" if by else ""
        sentences.append(f"These were {data.part}{how}.")
        if not record.by_hand:
            sentences.append("No other rows were used to choose.")
    if held_out:
        other = held_out.data
        sentences.append(
            f"Another {size(other)} ({other.part}), {other.positives:,} of them positive, were "
            + ("counted apart, at the same threshold." if record.by_hand else _UNSEEN)
        )
        sentences += map(_constraint, held_out.constraints)
        if other.left_out:
            sentences.append(
                f"Held-out rows without a score or label ({other.left_out:,}) were left out."
            )
    if data.subjects or (held_out and held_out.data.subjects):
        sentences.append(
            f"Rows with the same “{columns.group}” were taken to be of one subject, and intervals, "
            "resamples and any guarantee treat subjects, not rows, as independent. Sample sizes "
            "were divided by a design effect (Korn and Graubard), and resamples drew subjects."
        )
    return sentences


_UNSEEN = "held out: they had no part in the choice, and the result was applied to them unchanged."


def _constraint(result: ConstraintResult) -> str:
    value = math.nan if result.value is None else result.value
    if result.metric == "reviewed":
        name, found = "the review capacity", f"{number(value, 'percent')} reviewed"
    else:
        style = metric(result.metric).style
        name = Constraint.parse(result.constraint).describe()
        found = number(value, style) + " at the size of the tuning rows" * (style == "amount")
    if result.value is None:
        return f"On the held-out rows, {name} cannot be judged, as its metric is undefined."
    noise = "by more than sampling noise" if result.fails else "within sampling noise"
    outcome = "held" if result.held else f"was missed, {noise}"
    return f"On the held-out rows, {name} {outcome}: {found}."
