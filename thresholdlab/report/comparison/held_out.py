"""Results on held-out rows, in words."""

from __future__ import annotations

from thresholdlab.core.comparison.parts import comparable_label, per_cases
from thresholdlab.core.comparison.validation import HeldOut
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.numbers import number, span
from thresholdlab.core.text import joined
from thresholdlab.decision.compare import Validation
from thresholdlab.report.comparison.cells import (
    IF_CHOSEN_HERE,
    comparable_text,
    fields_of,
    label_in_prose,
    threshold_of,
)
from thresholdlab.report.section import Section
from thresholdlab.report.summary import TextTable


def held_out_section(found: Validation) -> Section:
    tuning, reporting, sentences = found.tuned_on, found.reported_on, []
    for name, each in found.models.items():
        measure = each.plan.goal.metric
        if each.reported is None:
            sentences.append(f"{name} gets no threshold on {tuning}. {each.problem}")
            continue
        before, after = (comparable_text(measure, point) for point in (each.tuned, each.reported))
        label = label_in_prose(measure)
        at = threshold_of(each.reported)
        if each.is_kept:
            start, there = f"The threshold for {name} is kept at {at}", f"on {tuning}"
        else:
            start = f"Tuned on {tuning}, the threshold for {name} is {at}"
            there = "where it was tuned"
        sentences.append(
            f"{start}. On {reporting} it gives {label} {after}, against {before} {there}."
            + (f" It misses {joined(each.missed)} there." if each.missed else "")
        )
        if each.is_kept:
            sentences.append(IF_CHOSEN_HERE)
    models = {name: fields_of(each, each.plan) for name, each in found.models.items()}
    tables = [_held_out_table(each, name, tuning, reporting) for name, each in found.models.items()]
    return Section(vars(found) | {"models": models}, sentences, tables)


def _held_out_table(found: HeldOut, model: str, tuning: str, reporting: str) -> TextTable:
    first = f"{'On' if found.is_kept else 'Tuned on'} {tuning}"
    table = [[model, first, f"Reported on {reporting}", "95% interval"]]
    for key, ends in found.intervals.items():
        measure = metric(key)
        factor = per_cases(measure, found.reported) if found.reported else 1
        table.append(
            [comparable_label(measure)]
            + [comparable_text(measure, point) for point in (found.tuned, found.reported)]
            + [span(ends.low * factor, ends.high * factor, measure.style)]
        )
    aucs = (number(auc, "score") for auc in (found.tuned_auc, found.reported_auc))
    return [*table, ["AUC", *aucs, span(found.auc_interval.low, found.auc_interval.high, "score")]]
