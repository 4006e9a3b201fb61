"""Results by segment, in words."""

from __future__ import annotations

import math

from thresholdlab.core.comparison.parts import comparable_label
from thresholdlab.core.comparison.segments import FEWEST_CASES, SegmentResults
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.multiclass.abstaining import ACCURACY, COVERAGE
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.text import in_terms, joined
from thresholdlab.report.comparison.cells import (
    comparable_text,
    fields_of,
    label_in_prose,
    misses,
    p_text,
    threshold_of,
    unbroken,
    with_interval,
    without_empty_columns,
)
from thresholdlab.report.section import Section
from thresholdlab.report.summary import TextTable

_SIGNIFICANCE = 0.05


def segments_section(found: SegmentResults) -> Section:
    measure, at = found.plan.goal.metric, f"At threshold {threshold_text(found.overall.threshold)}"
    ranked = [s for s in found.segments if not s.mark and not math.isnan(s.values[measure.key])]
    ranked.sort(key=lambda each: each.values[measure.key], reverse=not measure.higher_is_better)
    label = label_in_prose(measure)
    if len(ranked) < 2:
        sentences = [f"{at}, fewer than two segments have the cases to be compared on {label}."]
    else:
        worst, best = (
            f"{number(each.values[measure.key], measure.style)} for {each.name}"
            for each in (ranked[0], ranked[-1])
        )
        sentences = [f"{at}, {label} runs from {worst}, the worst, to {best}."]
    if broken := [each for each in found.segments if each.missed]:
        worst_miss = f"{broken[0].name} {misses(broken[0].missed)}"
        caught = f"{number(broken[0].point.tp)} of {number(broken[0].point.positives)}"
        caught += " right predictions answered" if found.abstains else " caught"
        others = joined(each.name for each in broken[1:])
        sentences.insert(
            0,
            f"{at}, a constraint is broken in {len(broken)} of {len(found.segments)} segments: "
            f"{worst_miss}, with {caught}{others and f', followed by {others}'}.",
        )
    for key, gap in found.gaps.items():
        names = {"recall": in_terms("recall (TPR)"), "fpr": "FPR", "flagged": "the share flagged"}
        name = COVERAGE if found.abstains else names[key]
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
            f"Marked and left out of the gaps, for having fewer than {FEWEST_CASES} cases of a "
            f"class: {marked} of {len(found.segments)} segments."
        )
    segments = [fields_of(each, found.plan) for each in found.segments]
    data = fields_of(found, found.plan) | {"segments": segments}
    return Section(data, sentences, [_segment_table(found)])


def _segment_table(found: SegmentResults) -> TextTable:
    goal = found.plan.goal.metric
    rates: tuple[str, ...]
    rates, counts = ("recall", "fpr", "flagged"), ("Caught", "False alarms")
    if found.abstains:
        rates, counts = (COVERAGE, ACCURACY), ("Right, answered", "Wrong, answered")
    measures = [metric(key) for key in dict.fromkeys([goal.key, *rates])]
    own = ["Own best threshold", f"{comparable_label(goal)} there"]
    table = [["Segment", *counts, *map(comparable_label, measures), *own, "Note"]]
    for each in found.segments:
        point = each.point
        table.append(
            [each.name, unbroken(f"{number(point.tp)} of {number(point.positives)}")]
            + [unbroken(f"{number(point.fp)} of {number(point.negatives)}")]
            + [with_interval(each.values[m.key], each.intervals[m.key], m.style) for m in measures]
            + [threshold_of(each.best), comparable_text(goal, each.best)]
            + ["; ".join(filter(None, [each.mark, misses(each.missed)]))]
        )
    return without_empty_columns(table)
