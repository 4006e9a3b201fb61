"""A record for labels or segments as tables and paragraphs of plain text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.joint.curves import AVERAGES
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.text import counted
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.joint.results import shown_keys
from thresholdlab.decision.joint.verdicts import scoped_bounds
from thresholdlab.decision.record import Evidence, Number
from thresholdlab.report import parts, summary
from thresholdlab.report.summary import TextTable, shown, shown_span

_VERBS = {"each": "beats", "shared": "does worse than", None: "is not clearly better than"}


def tables(record: JointRecord) -> dict[str, TextTable]:
    """The parts, their totals and, for thresholds that were chosen, the alternatives. By title."""
    found = {f"{record.rule.noun.capitalize()}s": part_table(record), "Totals": totals(record)}
    return found | ({"Against one threshold": alternatives(record)} if record.alternatives else {})


def part_table(record: JointRecord) -> TextTable:
    """A row a label or segment, and then their totals."""
    keys, goal, held_out = shown_keys(record.plan), record.plan.goal.metric, record.held_out

    def row(name: str, cut: str, own: Evidence, values: Mapping[str, Number]) -> list[str]:
        sizes = (own.matrix.positives, own.counts.tp, own.counts.fp)
        return [name, cut, *map(number, sizes), *(shown(values[k], metric(k).style) for k in keys)]

    def outlook(expected: Mapping[str, Number], later: Mapping[str, Number]) -> list[str]:
        sources = [expected] * bool(record.expected) + [later] * bool(held_out)
        return [shown(each.get(goal.key), goal.style) for each in sources]

    header = [record.rule.noun.capitalize(), "Threshold", "Positives", "Caught", "False alarms"]
    header += [metric(key).label for key in keys]
    header += [f"{goal.label}, new rows"] * bool(record.expected)
    table = [header + [f"{goal.label}, held out"] * bool(held_out)]
    for name, part in record.parts.items():
        cut = threshold_text(record.rule.each.get(name, record.shared_threshold))
        table.append(row(name, cut, part, part.metrics) + outlook(part.expected, part.held_out))
    for name, average in total_rows(record).items():
        cells = outlook(record.expected, held_out.metrics if held_out else {})
        cells = cells if average == record.plan.average else [""] * len(cells)
        table.append(row(name, "", record, record.totals[average]) + cells)
    return table


def total_rows(record: JointRecord) -> dict[str, str]:
    """The averages to show, by title. Segments are just summed unless the plan says otherwise."""
    used = {record.plan.average, *(bound.scope for bound in scoped_bounds(record.plan))}
    if record.rule.layout or "macro" in used:
        return {f"All, {average}": average for average in AVERAGES}
    return {"All": "micro"}


def totals(record: JointRecord) -> TextTable:
    """The totals under the plan's average, with intervals and what to expect on new rows."""
    header, *rows = summary.results(record)
    is_plain = record.plan.per and record.plan.average == "micro"
    return [
        ["In all" if is_plain else f"{record.plan.average} average".capitalize(), *header[1:]],
        *rows,
    ]


def alternatives(record: JointRecord) -> TextTable:
    """The goal's total with a threshold each, with one shared threshold and with 0.5."""
    plan, found = record.plan, record.alternatives.values()
    style, name = plan.goal.metric.style, plan.total_name()
    titles = {
        "each": f"A threshold for each {record.rule.noun}",
        "shared": f"One shared threshold: {threshold_text(record.shared_threshold)}",
        "default": "0.5 for all",
    }
    columns = {
        name[0].upper() + name[1:]: [titles[each] for each in record.alternatives],
        "On these rows": [shown(each.value, style) for each in found],
    }
    if record.expected:
        columns["Expected on new rows"] = [shown(each.expected, style) for each in found]
        columns["95% interval"] = [shown_span(each.interval, style) for each in found]
    if record.held_out:
        columns["Held out"] = [shown(each.held_out, style) for each in found]
    if plan.require:
        columns["Constraints"] = ["met" if each.is_met else "missed" for each in found]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def verdict(record: JointRecord) -> str:
    """Whether a threshold each beats one on new rows. Empty where that was not estimated."""
    if not record.expected:
        return ""
    plan, each, shared = record.plan, record.alternatives["each"], record.alternatives["shared"]
    style = plan.goal.metric.style
    found = (
        f"{plan.total_name()} {shown(each.expected, style)} against {shown(shared.expected, style)}"
    )
    if not shared.is_met:
        return (
            f"No one threshold meets the constraints, and a threshold for each {record.rule.noun} "
            f"does. On new rows, expect {found} with the nearest."
        )
    difference = shown_span(record.difference, style).replace("%", "")
    return (
        f"On new rows, a threshold for each {record.rule.noun} {_VERBS[record.winner]} one shared "
        f"threshold: {found} (95% interval of the difference: {difference}"
        f"{' points' * (style == 'percent')})."
    )


def remarks(record: JointRecord) -> list[str]:
    """The verdict, what is proven, how the constraints fare elsewhere, and any cautions."""
    sentences = [verdict(record)]
    if record.gap == 0:
        sentences.append("No other thresholds do better on these rows.")
    if record.rule.per:
        shared = threshold_text(record.shared_threshold)
        sentences.append(
            f"A blank or unseen {record.rule.noun} gets the shared threshold: {shared}."
        )
    sentences += [*_expected_misses(record), *parts.held_out_remarks(record), *record.notes]
    return [sentence for sentence in sentences if sentence]


def methods(record: JointRecord) -> str:
    """A paragraph, fit for a paper, that says what was done and nothing else."""
    plan, rule, data = record.plan, record.rule, record.data
    sign = "at or below" if rule.lower_is_positive else "at or above"
    divided = "" if rule.layout else f" of “{rule.per}”"
    sentences = [
        f"Scores for {counted(len(rule.each), rule.noun)}{divided} were analysed on "
        f"{parts.size(data)}.",
        *parts.methods(record),
        rule.columns.weight and f"Cases were weighted by “{rule.columns.weight}”.",
        rule.recalibration and f"Scores were recalibrated ({rule.recalibration.formula}).",
        f"A case was flagged when its score was {sign} its {rule.noun}'s threshold.",
        plan.prevalence
        and f"Counts were rescaled to a prevalence of {number(plan.prevalence, 'percent')}.",
        plan.volume and f"Counts are given per {number(plan.volume)} cases.",
        plan.has_costs and summary.costs_sentence(record),
        record.provenance if record.by_hand else f"The choice was the {plan.describe()}.",
        plan.confidence
        and not record.by_hand
        and f"The guarantee's risk was divided equally among the {rule.noun}s (Bonferroni).",
        f"A macro average is the mean over the {rule.noun}s with both classes where the metric is "
        "defined, and a micro average is the metric of the summed counts. Their 95% intervals are "
        "jackknife intervals that treat the thresholds as fixed.",
        record.expected
        and (
            f"Performance on new rows was estimated by repeating the whole choice in "
            f"{record.resamples}-fold cross-validation (seed {plan.seed}), with the folds' "
            "counts pooled."
        ),
    ]
    return " ".join(text for text in sentences if isinstance(text, str) and text)


def _expected_misses(record: JointRecord) -> Iterator[str]:
    """Tuned thresholds sit on their bounds, so new rows often fall short of them."""
    if not record.expected or record.plan.confidence:
        return
    for bound in scoped_bounds(record.plan):
        key, plain = bound.metric.key, replace(bound, scope="").describe()
        each = (record.parts[name].expected[key] for name in record.rule.each)
        if bound.scope == "each" and (missed := sum(_misses(value, bound) for value in each)):
            parts = counted(len(record.rule.each), record.rule.noun)
            yield (
                f"In cross-validation, {missed:,} of {parts} missed {plain} on new rows. Only a "
                "guarantee allows for that."
            )
        elif bound.scope == record.plan.average and _misses(record.expected[key], bound):
            expected = shown(record.expected[key], bound.metric.style)
            wanted = bound.describe() if record.rule.layout else plain
            yield f"On new rows, expect {expected}, which misses {wanted}. Leave a margin."


def _misses(value: Number, bound: Constraint) -> bool:
    return value is not None and bool(bound.shortfall(value) > 0)
