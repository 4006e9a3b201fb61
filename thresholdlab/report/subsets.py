"""Results by fold, held-out rows, segment and period, in words and in one kind of table."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, cast

from thresholdlab.core.curve.metrics import Counts, Point, metric
from thresholdlab.core.curve.vocabulary import FLAGGING, in_prose
from thresholdlab.core.evaluation.drift import Change
from thresholdlab.core.evaluation.periods import PeriodResults
from thresholdlab.core.evaluation.subsets import (
    FEWEST_IN_A_CLASS,
    Evaluation,
    FoldResults,
    SegmentResults,
    comparable_label,
)
from thresholdlab.core.numbers import DASH, number, span, threshold_text
from thresholdlab.core.text import capitalised, counted, in_terms, joined
from thresholdlab.decision.compare import Validation
from thresholdlab.report.calibration import benefit_table
from thresholdlab.report.models import auc_verdict
from thresholdlab.report.text import (
    IF_CHOSEN_HERE,
    Section,
    TextTable,
    comparable_text,
    fields_of,
    label_in_prose,
    misses,
    p_text,
    threshold_of,
    unbroken,
    value_text,
    with_interval,
    without_empty_columns,
)


def subset_table(found: Evaluation, title: str) -> TextTable:
    """A row a subset, without the columns that say nothing about these."""
    words, goal, subsets = found.words, found.plan.goal.metric, found.subsets
    measures = [metric(key) for key in subsets[0].estimates]
    is_one_cut = len({threshold_of(each.point) for each in subsets}) == 1
    head = [
        words.cells["tp"],
        words.cells["fp"],
        "AUC",
        "threshold",
        *map(comparable_label, measures),
    ]
    head += [
        f"cases {words.flagged}",
        f"{found.best_is} threshold",
        f"{comparable_label(goal)} there",
        "note",
    ]
    table = [[title, *map(capitalised, head)]]
    for at, each in enumerate(subsets):
        point = each.point
        sizes = ((point.tp, point.positives), (point.fp, point.negatives)) if point else ()
        counts = [unbroken(f"{number(some)} of {number(whole)}") for some, whole in sizes]
        is_tuned_on = at < getattr(found, "tuning_periods", 0)
        table.append(
            [
                each.name,
                *(counts or [DASH] * 2),
                number(each.auc, "score"),
                "" if is_one_cut else threshold_of(point),
                *(
                    with_interval(each.estimates[m.key].value, each.estimates[m.key], m.style)
                    for m in measures
                ),
                with_interval(each.flagged.value, each.flagged, "amount")
                * (found.kind == "period"),
                threshold_of(each.best),
                comparable_text(goal, each.best),
                "; ".join(filter(None, ["tuned on" * is_tuned_on, each.mark, misses(each.missed)])),
            ]
        )
    return without_empty_columns(table)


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
            sentences.append(f"{name} gets no threshold for fold {fold.name}. {fold.mark}")
        if broken := sum(bool(fold.missed) for fold in each.folds):
            sentences.append(f"{name} misses a constraint in {broken} of {len(folds)} folds.")
    data = {name: fields_of(each, each.plan) for name, each in found.items()}
    details = [subset_table(each, f"Fold of {name}") for name, each in found.items()]
    return Section(data, sentences, [_fold_summary(found)], details)


def _range_over_folds(found: FoldResults) -> str:
    measure = found.plan.goal.metric
    values = [fold.estimates[measure.key].value for fold in found.folds if not fold.mark]
    if not (values := [value for value in values if not math.isnan(value)]):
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


def held_out_section(found: Validation) -> Section:
    tuning, reporting, sentences = found.tuned_on, found.reported_on, []
    for name, each in found.models.items():
        measure = each.plan.goal.metric
        if each.tuned is None:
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
        ends = span(each.auc_interval.low, each.auc_interval.high, "score")
        sentences.append(
            f"Its AUC on {reporting} is {number(each.reported_auc, 'score')} ({ends})."
        )
    first = next(iter(found.models))
    sentences += [
        f"On {reporting}: {auc_verdict(first, name, test)}" for name, test in found.tests.items()
    ]
    sentences += [f"{name} scores none of {reporting}." for name in found.absent]
    models = {name: fields_of(each, each.plan) for name, each in found.models.items()}
    tables = [subset_table(each, name) for name, each in found.models.items()]
    if found.benefits:
        tables.append(benefit_table(found.benefits, "Treat"))
        sentences.append(
            f"Net benefit is on {reporting}. Scores that are no probabilities were first "
            f"recalibrated on {tuning}."
        )
    benefits = {name: each.to_dict("records") for name, each in found.benefits.items()}
    return Section(vars(found) | {"models": models, "benefits": benefits}, sentences, tables)


_SIGNIFICANCE = 0.05


def segments_section(found: SegmentResults) -> Section:
    measure, at = found.plan.goal.metric, f"At threshold {threshold_text(found.overall.threshold)}"
    ranked = [
        s for s in found.segments if not s.mark and not math.isnan(s.estimates[measure.key].value)
    ]
    ranked.sort(
        key=lambda each: each.estimates[measure.key].value, reverse=not measure.higher_is_better
    )
    label = label_in_prose(measure)
    if len(ranked) < 2:
        sentences = [f"{at}, fewer than two segments have the cases to be compared on {label}."]
    else:
        worst, best = (
            f"{number(each.estimates[measure.key].value, measure.style)} for {each.name}"
            for each in (ranked[0], ranked[-1])
        )
        sentences = [f"{at}, {label} runs from {worst}, the worst, to {best}."]
    if broken := [each for each in found.segments if each.missed]:
        worst_miss = f"{broken[0].name} {misses(broken[0].missed)}"
        point = cast(Point, broken[0].point)
        caught = f"{number(point.tp)} of {number(point.positives)} {found.words.cells['tp']}"
        others = joined(each.name for each in broken[1:])
        sentences.insert(
            0,
            f"{at}, a constraint is broken in {len(broken)} of {len(found.segments)} segments: "
            f"{worst_miss}, with {caught}{others and f', followed by {others}'}.",
        )
    if broken and any(bound.metric.style == "amount" for bound in found.plan.goal.constraints):
        sentences.insert(1, "A limit for all the rows is shared among the segments by their size.")
    for key, gap in found.gaps.items():
        name = "the share flagged" if key == "flagged" else in_prose(metric(key))
        size = number(gap.size, "percent").replace("%", " points")
        verdict = "more than noise" if gap.p_value < _SIGNIFICANCE else "which could be noise"
        sentences.append(
            f"The gap in {name} is {size}, from {gap.lowest} up to {gap.highest}, {verdict} "
            f"({p_text(gap.p_value)})."
            if gap.size
            else f"There is no gap in {name}."
        )
    if marked := sum(bool(each.mark) for each in found.segments):
        sentences.append(
            f"Marked and left out of the gaps, for having fewer than {FEWEST_IN_A_CLASS} "
            f"cases of a class: {marked} of {len(found.segments)} segments."
        )
    return Section(fields_of(found, found.plan), sentences, [subset_table(found, "Segment")])


_RETUNING = {
    "better": "would have done better, beyond noise",
    "worse": "would have done worse, beyond noise",
    "no clear difference": "would have made no clear difference",
}


def periods_section(found: PeriodResults) -> Section:
    sentences = [*history_sentences(found), *retuning_sentences(found), *caveats(found)]
    return Section(
        periods_data(found), sentences, details=[subset_table(found, found.every.capitalize())]
    )


def history_sentences(found: PeriodResults) -> list[str]:
    """Whether the threshold held, and what moved."""
    at = (
        "The rule"
        if math.isnan(found.threshold)
        else f"Threshold {threshold_text(found.threshold)}"
    )
    size = counted(len(found.periods), found.every)
    sentences = []
    if found.never_met:
        sentences.append(f"{at} {misses(found.never_met)} from the start.")
    if change := found.stopped:
        measure = metric(change.subject)
        verb = "got worse still" if found.never_met else "stopped holding"
        breach = f", which misses {change.constraint}" if change.constraint else ""
        sentences.append(
            f"{at} {verb} {_when(found, change.periods.start)}: "
            f"{label_in_prose(measure)} went from {number(change.before, measure.style)} to "
            f"{number(change.after, measure.style)}{breach}."
        )
        if change.periods.stop < len(found.periods):
            # Later periods may have recovered, or merely be too small to tell.
            sentences.append(f"That is last clear {_when(found, change.periods.stop - 1)}.")
    elif found.never_met:
        sentences.append(f"Over {size} it gets no worse than noise explains.")
    else:
        sentences.append(f"{at} shows no sign of having stopped holding in {size}.")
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
    words, base_rate = found.words, found.words.base_rate

    def move(change: Change) -> str:
        before, after = (number(share, "percent") for share in (change.before, change.after))
        when = "" if found.stopped else f" {_when(found, change.periods.start)}"
        if change.subject == "prevalence":
            return f"{base_rate} moved from {before} to {after}{when}"
        side = change.subject == "fpr"
        whose, rate = (words.positives, words.negatives)[side], in_terms(words.class_rates[side])
        return f"the {whose}' {words.scores} moved, taking {rate} from {before} to {after}{when}"

    if not found.moved:
        return [f"Neither {base_rate} nor the scores moved by more than noise."]
    subjects = {change.subject for change in found.moved}
    sentences = [f"{capitalised(text)}." for text in map(move, found.moved)]
    if words is FLAGGING and any(_looks_like_late_labels(found, each) for each in found.moved):
        sentences.append(
            "The latest labels may be late: positives that are not yet known count as negatives, "
            "and would look just like this."
        )
    if subjects == {"prevalence"}:
        sentences.append("The scores show no clear move.")
    elif "prevalence" not in subjects:
        sentences.append(f"{base_rate.capitalize()} shows no clear move.")
    return sentences


def _looks_like_late_labels(found: PeriodResults, change: Change) -> bool:
    """Whether positives have grown rarer up to the end, if only in step with more false alarms."""
    points = [period.point for period in found.periods[change.periods.start :] if period.point]
    earlier = [period.point for period in found.periods[: change.periods.start] if period.point]
    now, then = (Counts.stacked(each).summed() for each in (points, earlier))
    is_rarer = now.positives / now.total < 0.8 * then.positives / then.total
    return change.periods.stop == len(found.periods) and change.subject != "recall" and is_rarer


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
        yield "If the kept threshold was chosen on these periods, its result here is optimistic."


def caveats(found: PeriodResults) -> Iterator[str]:
    if empty := sum(each.mark == "empty" for each in found.periods):
        yield f"There are no rows in {counted(empty, found.every)}."
    if found.undated:
        yield f"Left out for having no date: {counted(found.undated, 'case')}."


def periods_data(found: PeriodResults) -> dict[str, Any]:
    names = [each.name for each in found.periods]
    return fields_of(found, found.plan) | {
        "stopped": found.stopped and change_data(found.stopped, names),
        "moved": [change_data(change, names) for change in found.moved],
    }


def change_data(change: Change, names: list[str]) -> dict[str, Any]:
    data = {name: value for name, value in vars(change).items() if name != "periods"}
    return data | {"from": names[change.periods.start], "to": names[change.periods[-1]]}
