"""Results by fold, in words."""

from __future__ import annotations

import math
from collections.abc import Mapping

from thresholdlab.core.comparison.folds import FoldResults
from thresholdlab.core.comparison.parts import comparable_label
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.numbers import DASH, number, span, threshold_text
from thresholdlab.core.text import counted, joined
from thresholdlab.report.comparison.cells import (
    IF_CHOSEN_HERE,
    fields_of,
    misses,
    threshold_of,
    value_text,
    without_empty_columns,
)
from thresholdlab.report.section import Section
from thresholdlab.report.summary import TextTable


def folds_section(found: Mapping[str, FoldResults]) -> Section:
    first = next(iter(found.values()))
    measure, folds = first.plan.goal.metric, first.folds
    aucs = joined([f"{number(f.mean_auc, 'score')} for {name}" for name, f in found.items()])
    sentences = [f"Over {len(folds)} folds, the mean AUC is {aucs}."]
    if math.isnan(first.mean_auc):
        sentences = [f"None of the {len(folds)} folds has both classes, so none has an AUC."]
    elif lacking := [fold.name for fold in folds if math.isnan(fold.auc)]:
        sentences.append(f"Left out of the means, for having one class: fold {joined(lacking)}.")
    if first.without_fold:
        sentences.append(f"Left out for having no fold: {counted(first.without_fold, 'case')}.")
    sentences += [
        f"With the threshold for {name} kept at {threshold_of(each.tuned)}, {in_prose(measure)} is "
        f"{value_text(measure, each.pooled)} over all folds{_range_over_folds(each)}. "
        f"{IF_CHOSEN_HERE}"
        for name, each in found.items()
        if each.is_kept
    ]
    if values := [
        f"{value_text(measure, each.pooled)} for {name} "
        f"({value_text(measure, each.tuned)} in sample)"
        for name, each in found.items()
        if each.pooled and not each.is_kept
    ]:
        how = "With each fold's threshold tuned on the other folds"
        sentences.append(f"{how}, {in_prose(measure)} is {joined(values)}.")
    for name, each in found.items():
        if fold := next((fold for fold in each.folds if fold.point is None), None):
            sentences.append(f"{name} gets no threshold for fold {fold.name}. {fold.problem}")
        if broken := sum(bool(fold.missed) for fold in each.folds):
            sentences.append(f"{name} misses a constraint in {broken} of {len(folds)} folds.")
    data = {
        name: fields_of(each, each.plan) | {"folds": [fields_of(f, each.plan) for f in each.folds]}
        for name, each in found.items()
    }
    details = [_fold_table(each, name) for name, each in found.items()]
    return Section(data, sentences, [_fold_summary(found)], details)


def _range_over_folds(found: FoldResults) -> str:
    measure = found.plan.goal.metric
    if not (values := [fold.value for fold in found.folds if not math.isnan(fold.value)]):
        return ""
    unit = comparable_label(measure).removeprefix(measure.label)
    return f", and {span(min(values), max(values), measure.style)}{unit} by fold"


def _fold_summary(found: Mapping[str, FoldResults]) -> TextTable:
    measure = next(iter(found.values())).plan.goal.metric
    table = [
        ["Model", "Mean AUC ± SD", "Threshold", "Range over folds"]
        + [f"{measure.label} {how}" for how in ("on the same rows", "out of fold", "at 0.5")]
    ]
    for name, each in found.items():
        picks = sorted(fold.point.threshold for fold in each.folds if fold.point)
        ends = " to ".join(dict.fromkeys(map(threshold_text, picks[:1] + picks[-1:]))) or DASH
        auc = f"{number(each.mean_auc, 'score')} ± {number(each.auc_deviation, 'score')}"
        unseen = None if each.is_kept else each.pooled
        values = (value_text(measure, counts) for counts in (each.tuned, unseen, each.default))
        table.append(
            [name, auc, threshold_of(each.tuned), "kept" if each.is_kept else ends, *values]
        )
    return without_empty_columns(table)


def _fold_table(found: FoldResults, model: str) -> TextTable:
    measure = found.plan.goal.metric
    head = [f"Fold of {model}", "Positives", "Negatives", "AUC"]
    head.append("Threshold kept" if found.is_kept else "Threshold from the others")
    table = [[*head, comparable_label(measure), "Note"]]
    for fold in found.folds:
        auc, value = number(fold.auc, "score"), number(fold.value, measure.style)
        sizes, note = (number(fold.positives), number(fold.negatives)), misses(fold.missed)
        table.append(
            [fold.name, *sizes, auc, threshold_of(fold.point), value, fold.problem or note]
        )
    means = number(found.mean_auc, "score"), "", number(found.mean_value, measure.style)
    return without_empty_columns([*table, ["Mean", "", "", *means, ""]])
