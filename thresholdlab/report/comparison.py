"""Comparisons as sections of plain text, for the terminal and the page."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from thresholdlab.core.comparison.models import (
    Flips,
    ModelComparison,
    ModelResult,
    PairedComparison,
)
from thresholdlab.core.comparison.parts import comparable, comparable_label, per_cases
from thresholdlab.core.comparison.segments import FEWEST_CASES, SegmentResults
from thresholdlab.core.comparison.validation import FoldResults, HeldOut
from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, Counts, Metric, metric
from thresholdlab.core.curve.point import Point
from thresholdlab.core.curve.wording import in_prose, noun
from thresholdlab.core.numbers import DASH, Style, number, span, threshold_text
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import counted, joined
from thresholdlab.core.uncertainty.intervals import Interval
from thresholdlab.decision.compare import Validation
from thresholdlab.report.section import Section
from thresholdlab.report.summary import TextTable

_SIGNIFICANCE = 0.05
_IF_CHOSEN_HERE = "That is optimistic if the threshold was chosen by looking at these rows."


def models_section(found: ModelComparison, *pairs: PairedComparison) -> Section:
    sentences = [text for p in pairs for text in (*_goal_verdict(found, p), _auc_verdict(p))]
    if not pairs and len(found.standings) > 1:
        sentences = [_leader(found)]
    sentences += [f"{s.name}: {s.problem}" for s in found.standings.values() if s.problem]
    sentences.append(
        "Each threshold was tuned on these same rows, so every model's result is optimistic."
        if len(found.standings) > 1
        else "There is one model. Its result is optimistic, as it was tuned on these same rows."
    )
    if len(found.standings) > 2:
        sentences.append("A test is of one pair, and does not allow for picking it out of many.")
    standings = [_fields(each, found.plan) for each in found.standings.values()]
    data = {"max_fpr": found.max_fpr, "standings": standings, "duels": pairs}
    return Section(data, sentences, [_model_table(found)])


def _leader(found: ModelComparison) -> str:
    """What can be said before a paired comparison is ready."""
    first, measure = next(iter(found.standings.values())), found.plan.goal.metric
    if first.point is None:
        return "No model can meet the goal."
    value = _value(measure, first.point)
    return f"The best {in_prose(measure)} on these rows is {value}, for {first.name}."


def _goal_verdict(found: ModelComparison, pair: PairedComparison) -> list[str]:
    measure = found.plan.goal.metric
    for name in (pair.a, pair.b):
        if (each := found.standings[name]).runs_backwards:
            return [
                f"{name} ranks clearly worse than chance with {_flagging(each)} scores flagged, so "
                "the comparison is unfair to it if it runs the other way."
            ]
    if math.isnan(pair.difference):
        able = [name for name in (pair.a, pair.b) if found.standings[name].point]
        if able:
            return [f"Of {pair.a} and {pair.b}, only {able[0]} can meet the goal."]
        return [f"Neither {pair.a} nor {pair.b} can meet the goal."]
    is_a_ahead = (pair.difference > 0) == measure.higher_is_better
    names = (pair.a, pair.b) if is_a_ahead else (pair.b, pair.a)
    values = [_value(measure, found.standings[name].point) for name in names]
    if abs(pair.difference) < 1e-12:
        return [f"{pair.a} and {pair.b} tie on {in_prose(measure)}, at {values[0]}."]
    start = f"{names[0]} {'beats' if pair.is_clear else 'is ahead of'} {names[1]} on "
    start += f"{in_prose(measure)}, {values[0]} against {values[1]}"
    if math.isnan(pair.interval.low):
        return [f"{start}, but there are too few cases to tell that from noise."]
    return [
        f"{start}, {'and that is more than' if pair.is_clear else 'but that could be'} noise.",
        f"The lead's 95% interval is {_lead(pair.difference, pair.interval, measure.style)}.",
    ]


def _auc_verdict(pair: PairedComparison) -> str:
    test = pair.auc
    start = f"The AUC is {test.auc_a:.3f} for {pair.a} and {test.auc_b:.3f} for {pair.b}"
    if math.isnan(test.p_value):
        return f"{start}; a test needs two cases of each class."
    verdict = "could be noise" if 0 in test.interval else "is more than noise"
    lead = _lead(test.difference, test.interval, "score")
    return f"{start}. That gap {verdict} (95% interval {lead}; paired DeLong {_p(test.p_value)})."


def _model_table(found: ModelComparison) -> TextTable:
    measure, standings = found.plan.goal.metric, found.standings.values()
    rates = [metric(key) for key in ("precision", "recall", "fpr") if key != measure.key]
    table = [
        ["Model", "Flags", "Best threshold", measure.label, f"{measure.label} at 0.5"]
        + [each.label for each in rates]
        + ["AUC (95% interval)", "Average precision"]
        + [f"Partial AUC to {100 * found.max_fpr:g}% FPR (standardised)"]
    ]
    any_lower = any(each.lower_is_positive for each in standings)
    for each in standings:
        point, usual = each.point, _value(measure, each.default)
        if each.default and point and found.plan.goal.shortfall(each.default) != 0:
            usual += " (misses a constraint)"
        table.append(
            [each.name, f"{_flagging(each)} scores" if any_lower else ""]
            + [_threshold(point), _value(measure, point), usual]
            + [_value(rate, point) for rate in rates]
            + [_with_interval(each.auc, each.auc_interval, "score")]
            + [number(each.average_precision, "score")]
            + [f"{each.partial_auc:.3g}\N{NO-BREAK SPACE}({each.standardised_partial_auc:.3f})"]
        )
    return _without_empty_columns(table)


def _flagging(model: ModelResult) -> str:
    return "low" if model.lower_is_positive else "high"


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
        f"With the threshold for {name} kept at {_threshold(each.tuned)}, {in_prose(measure)} is "
        f"{_value(measure, each.pooled)} over all folds{_range_over_folds(each)}. {_IF_CHOSEN_HERE}"
        for name, each in found.items()
        if each.is_kept
    ]
    if values := [
        f"{_value(measure, each.pooled)} for {name} ({_value(measure, each.tuned)} in sample)"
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
        name: _fields(each, each.plan) | {"folds": [_fields(f, each.plan) for f in each.folds]}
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
        values = (_value(measure, counts) for counts in (each.tuned, unseen, each.default))
        table.append([name, auc, _threshold(each.tuned), "kept" if each.is_kept else ends, *values])
    return _without_empty_columns(table)


def _fold_table(found: FoldResults, model: str) -> TextTable:
    measure = found.plan.goal.metric
    head = [f"Fold of {model}", "Positives", "Negatives", "AUC"]
    head.append("Threshold kept" if found.is_kept else "Threshold from the others")
    table = [[*head, comparable_label(measure), "Note"]]
    for fold in found.folds:
        auc, value = number(fold.auc, "score"), number(fold.value, measure.style)
        sizes, note = (number(fold.positives), number(fold.negatives)), _misses(fold.missed)
        table.append([fold.name, *sizes, auc, _threshold(fold.point), value, fold.problem or note])
    means = number(found.mean_auc, "score"), "", number(found.mean_value, measure.style)
    return _without_empty_columns([*table, ["Mean", "", "", *means, ""]])


def held_out_section(found: Validation) -> Section:
    tuning, reporting, sentences = found.tuned_on, found.reported_on, []
    for name, each in found.models.items():
        measure = each.plan.goal.metric
        if each.reported is None:
            sentences.append(f"{name} gets no threshold on {tuning}. {each.problem}")
            continue
        before, after = (_share(measure, point) for point in (each.tuned, each.reported))
        label = _label_in_prose(measure)
        at = _threshold(each.reported)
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
            sentences.append(_IF_CHOSEN_HERE)
    models = {name: _fields(each, each.plan) for name, each in found.models.items()}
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
            + [_share(measure, point) for point in (found.tuned, found.reported)]
            + [span(ends.low * factor, ends.high * factor, measure.style)]
        )
    aucs = (number(auc, "score") for auc in (found.tuned_auc, found.reported_auc))
    return [*table, ["AUC", *aucs, span(found.auc_interval.low, found.auc_interval.high, "score")]]


def segments_section(found: SegmentResults) -> Section:
    measure, at = found.plan.goal.metric, f"At threshold {threshold_text(found.overall.threshold)}"
    ranked = [s for s in found.segments if not s.mark and not math.isnan(s.values[measure.key])]
    ranked.sort(key=lambda each: each.values[measure.key], reverse=not measure.higher_is_better)
    label = _label_in_prose(measure)
    if len(ranked) < 2:
        sentences = [f"{at}, fewer than two segments have the cases to be compared on {label}."]
    else:
        worst, best = (
            f"{number(each.values[measure.key], measure.style)} for {each.name}"
            for each in (ranked[0], ranked[-1])
        )
        sentences = [f"{at}, {label} runs from {worst}, the worst, to {best}."]
    if broken := [each for each in found.segments if each.missed]:
        worst_miss = f"{broken[0].name} {_misses(broken[0].missed)}"
        caught = f"{number(broken[0].point.tp)} of {number(broken[0].point.positives)}"
        others = joined(each.name for each in broken[1:])
        sentences.insert(
            0,
            f"{at}, a constraint is broken in {len(broken)} of {len(found.segments)} segments: "
            f"{worst_miss}, with {caught} caught{others and f', and then come {others}'}.",
        )
    for key, gap in found.gaps.items():
        name = {"recall": "recall (TPR)", "fpr": "FPR", "flagged": "the share flagged"}[key]
        size = number(gap.size, "percent").replace("%", " points")
        verdict = "more than noise" if gap.p_value < _SIGNIFICANCE else "which could be noise"
        sentences.append(
            f"The gap in {name} is {size}, from {gap.lowest} up to {gap.highest}, {verdict} "
            f"({_p(gap.p_value)})."
            if gap.size
            else f"There is no gap in {name}."
        )
    if marked := sum(bool(each.mark) for each in found.segments):
        sentences.append(
            f"Marked and left out of the gaps, for having fewer than {FEWEST_CASES} cases of a "
            f"class: {marked} of {len(found.segments)} segments."
        )
    segments = [_fields(each, found.plan) for each in found.segments]
    data = _fields(found, found.plan) | {"segments": segments}
    return Section(data, sentences, [_segment_table(found)])


def _segment_table(found: SegmentResults) -> TextTable:
    goal = found.plan.goal.metric
    measures = [metric(key) for key in dict.fromkeys([goal.key, "recall", "fpr", "flagged"])]
    own = ["Own best threshold", f"{comparable_label(goal)} there"]
    table = [["Segment", "Caught", "False alarms", *map(comparable_label, measures), *own, "Note"]]
    for each in found.segments:
        point = each.point
        table.append(
            [each.name, _unbroken(f"{number(point.tp)} of {number(point.positives)}")]
            + [_unbroken(f"{number(point.fp)} of {number(point.negatives)}")]
            + [_with_interval(each.values[m.key], each.intervals[m.key], m.style) for m in measures]
            + [_threshold(each.best), _share(goal, each.best)]
            + ["; ".join(filter(None, [each.mark, _misses(each.missed)]))]
        )
    return _without_empty_columns(table)


def flip_sentences(found: Flips, positive: str, negative: str) -> list[str]:
    if not (size := len(found.rows)):
        return ["Both rules decide every row alike."]
    cases = found.newly_caught + found.newly_missed
    cases += found.new_false_alarms + found.cleared_false_alarms
    standing_for = "" if cases == size else f", standing for {number(cases)} cases"
    return [
        f"{size:,} {'row is' if size == 1 else 'rows are'} decided differently{standing_for}.",
        f"The second rule catches {number(found.newly_caught)} {noun(positive)} that the first "
        f"misses, and misses {number(found.newly_missed)} that the first catches.",
        f"It wrongly flags {number(found.new_false_alarms)} {noun(negative)} that the first "
        f"passes, and clears {number(found.cleared_false_alarms)} that the first flags.",
    ]


def _fields(result: Any, plan: Plan) -> dict[str, Any]:
    """A result's fields but its plan, with counts in the shape that `evaluate --json` gives."""
    data = {name: value for name, value in vars(result).items() if name != "plan"}
    for name, value in data.items():
        if isinstance(value, Point):
            data[name] = value.as_dict([plan.optimize])
        elif isinstance(value, Counts):
            metrics = {key: float(value[key]) for key in (*STANDARD_KEYS, plan.optimize)}
            data[name] = {"counts": {c: getattr(value, c) for c in CELLS}, "metrics": metrics}
    return data


def _label_in_prose(measure: Metric) -> str:
    return in_prose(measure) + comparable_label(measure).removeprefix(measure.label)


def _value(measure: Metric, counts: Counts | None) -> str:
    return DASH if counts is None else number(float(measure(counts)), measure.style)


def _share(measure: Metric, counts: Counts | None) -> str:
    return number(comparable(measure, counts), measure.style)


def _threshold(point: Point | None) -> str:
    return DASH if point is None else threshold_text(point.threshold)


def _with_interval(value: float, ends: Interval, style: Style) -> str:
    if math.isnan(ends.low):
        return number(value, style)
    return f"{number(value, style)} ({_unbroken(span(ends.low, ends.high, style))})"


def _unbroken(text: str) -> str:
    """Text that a narrow column does not wrap."""
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def _lead(difference: float, ends: Interval, style: Style) -> str:
    """A difference's interval, seen from the side that is ahead."""
    low, high = (ends.low, ends.high) if difference >= 0 else (-ends.high, -ends.low)
    unit = " points" if style == "percent" else ""
    return span(low, high, style).replace("%", "").replace("-", "−") + unit


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.{3 if value < 0.1 else 2}f}"


def _misses(constraints: tuple[str, ...]) -> str:
    return f"misses {joined(constraints)}" if constraints else ""


def _without_empty_columns(table: TextTable) -> TextTable:
    kept = [i for i, cells in enumerate(zip(*table[1:], strict=True)) if {*cells} - {"", DASH}]
    return [[row[i] for i in dict.fromkeys([0, *kept])] for row in table]
