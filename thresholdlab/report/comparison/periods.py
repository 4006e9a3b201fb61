"""Results by period, in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from thresholdlab.core.comparison.drift import Change
from thresholdlab.core.comparison.parts import comparable_label
from thresholdlab.core.comparison.periods import PeriodResults
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.text import counted, in_terms, joined
from thresholdlab.report.comparison.cells import (
    fields_of,
    label_in_prose,
    misses,
    with_interval,
    without_empty_columns,
)
from thresholdlab.report.section import Section
from thresholdlab.report.summary import TextTable

_CAUSES = {
    "prevalence": "prevalence moved",
    "recall": "the positives' scores moved, taking recall",
    "fpr": "the negatives' scores moved, taking FPR",
}
_ANSWERING = ("Right", "Wrong", "Cases answered")
_CAUSES_OF_ANSWERS = {
    "prevalence": "the accuracy of all predictions moved",
    "recall": "the right predictions' confidence moved, taking their share answered",
    "fpr": "the wrong predictions' confidence moved, taking their share answered",
}
_RETUNING = {
    "better": "would have done better, beyond noise",
    "worse": "would have done worse, beyond noise",
    "no clear difference": "would have made no clear difference",
}


def periods_section(found: PeriodResults) -> Section:
    sentences = [*history_sentences(found), *retuning_sentences(found), *caveats(found)]
    return Section(periods_data(found), sentences, details=[period_table(found)])


def history_sentences(found: PeriodResults) -> list[str]:
    """Whether the threshold held, and what moved."""
    at, size = threshold_text(found.threshold), counted(len(found.periods), found.every)
    sentences = []
    if found.never_met:
        sentences.append(f"Threshold {at} {misses(found.never_met)} from the start.")
    if change := found.stopped:
        measure = metric(change.subject)
        verb = "got worse still" if found.never_met else "stopped holding"
        breach = f", which misses {change.constraint}" if change.constraint else ""
        sentences.append(
            f"Threshold {at} {verb} {_when(found, change.periods.start)}: "
            f"{label_in_prose(measure)} went from {number(change.before, measure.style)} to "
            f"{number(change.after, measure.style)}{breach}."
        )
        if change.periods.stop < len(found.periods):
            # Later periods may have recovered, or merely be too small to tell.
            sentences.append(f"That is last clear {_when(found, change.periods.stop - 1)}.")
    elif found.never_met:
        sentences.append(f"Over {size} it gets no worse than noise explains.")
    else:
        sentences.append(f"Threshold {at} shows no sign of having stopped holding in {size}.")
        if missed := sum(bool(each.missed) for each in found.periods):
            sentences.append(
                f"A constraint's whole interval misses its bound in {missed} of them. At the "
                "bound, up to one in 40 does so by chance."
            )
    return sentences + _moves(found)


def in_period(every: str, name: str) -> str:
    """When something happened.

    >>> in_period("week", "2026-09-28"), in_period("day", "2026-09-28")
    ('in the week of 2026-09-28', 'on 2026-09-28')
    """
    preposition = {"day": "on", "week": "in the week of"}.get(every, "in")
    return f"{preposition} {name}"


def _when(found: PeriodResults, index: int) -> str:
    return in_period(found.every, found.periods[index].name)


def _moves(found: PeriodResults) -> list[str]:
    def move(change: Change) -> str:
        before, after = (number(share, "percent") for share in (change.before, change.after))
        when = "" if found.stopped else f" {_when(found, change.periods.start)}"
        causes = _CAUSES_OF_ANSWERS if found.abstains else _CAUSES
        return f"{in_terms(causes[change.subject])} from {before} to {after}{when}"

    base_rate = "the accuracy of all predictions" if found.abstains else "prevalence"
    if not found.moved:
        return [f"Neither {base_rate} nor the scores moved by more than noise."]
    subjects = {change.subject for change in found.moved}
    sentences = [f"{text[0].upper()}{text[1:]}." for text in map(move, found.moved)]
    if subjects == {"prevalence"}:
        sentences.append("The scores show no clear move.")
    elif "prevalence" not in subjects:
        sentences.append(f"{base_rate.capitalize()} shows no clear move.")
    return sentences


def retuning_sentences(found: PeriodResults) -> Iterator[str]:
    if not (retuning := found.retuning):
        return
    results = [
        f"{label_in_prose(each)} {number(retuning.retuned[each.key], each.style)} against "
        f"{number(retuning.kept[each.key], each.style)}"
        for each in map(metric, retuning.kept)
    ]
    size = counted(sum(each is not None for each in retuning.thresholds), found.every)
    yield (
        f"Tuning again each {found.every}, on the past only, {_RETUNING[retuning.verdict]}: "
        f"{joined(results)}, over the last {size}."
    )
    if not found.tuning_periods:
        yield "That favours the kept threshold if it was chosen by looking at these periods."


def caveats(found: PeriodResults) -> Iterator[str]:
    if empty := sum(each.mark == "empty" for each in found.periods):
        yield f"There are no rows in {counted(empty, found.every)}."
    if found.undated:
        yield f"Left out for having no date: {counted(found.undated, 'case')}."


def period_table(found: PeriodResults) -> TextTable:
    measures = [metric(key) for key in found.periods[0].estimates]
    retuned = found.retuning.thresholds if found.retuning else [None] * len(found.periods)
    *classes, flagged = (
        _ANSWERING if found.abstains else ("Positives", "Negatives", "Cases flagged")
    )
    head = [found.every.capitalize(), *classes, *map(comparable_label, measures)]
    table = [[*head, flagged, "Retuned threshold", "Note"]]
    for index, (each, threshold) in enumerate(zip(found.periods, retuned, strict=True)):
        estimates = [(each.estimates[measure.key], measure.style) for measure in measures]
        notes = ["tuned on" * (index < found.tuning_periods), each.mark, misses(each.missed)]
        table.append(
            [each.name, number(each.positives), number(each.negatives)]
            + [with_interval(estimate.value, estimate, style) for estimate, style in estimates]
            + [with_interval(each.flagged.value, each.flagged, "amount")]
            + ["" if threshold is None else threshold_text(threshold)]
            + ["; ".join(filter(None, notes))]
        )
    return without_empty_columns(table)


def periods_data(found: PeriodResults) -> dict[str, Any]:
    names = [each.name for each in found.periods]
    return fields_of(found, found.plan) | {
        "periods": [fields_of(each, found.plan) for each in found.periods],
        "stopped": found.stopped and change_data(found.stopped, names),
        "moved": [change_data(change, names) for change in found.moved],
    }


def change_data(change: Change, names: list[str]) -> dict[str, Any]:
    data = {name: value for name, value in vars(change).items() if name != "periods"}
    return data | {"from": names[change.periods.start], "to": names[change.periods[-1]]}
