"""A record as tables and paragraphs of plain text, for the terminal, the page and the report."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from thresholdlab.core.curve.metrics import VOLUME, Counts, metric
from thresholdlab.core.curve.parts import AVERAGES, PerThreshold, Thresholds
from thresholdlab.core.curve.vocabulary import FLAGGING, UNLABELLED, Vocabulary, in_prose, setting
from thresholdlab.core.evaluation.rules import verdict_of
from thresholdlab.core.numbers import Rate, Style, bound_text, number, threshold_text
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import CLINICAL_KEYS, capitalised, counted, is_clinical, listed, quoted
from thresholdlab.decision.record import (
    ConstraintResult,
    Data,
    Ends,
    Evidence,
    Number,
    PartResult,
    Record,
    Result,
)
from thresholdlab.decision.verdicts import OF_REVIEWS
from thresholdlab.report.text import TextTable, shown, shown_change, shown_span


def reason(record: Record) -> str:
    """How the threshold was chosen, and on which rows."""
    return f"{record.provenance} {rows_counted(record)}".strip()


def tables(record: Record, *, everything: bool = False) -> dict[str, TextTable]:
    """A record's results, by title."""
    if not record.parts:
        return {"Counts": matrix(record), "Metrics": results(record, everything=everything)}
    found = {
        f"{record.rule.division.noun.capitalize()}s": part_table(record),
        "Totals": results(record),
    }
    return found | ({"Against one threshold": alternatives(record)} if record.alternatives else {})


def _setting(record: Record) -> str:
    """A heading for figures that were rescaled to use, or nothing."""
    return setting(record.plan.prevalence, record.plan.volume).removesuffix(": ")


def _own_heading(record: Record) -> str:
    """For the column of results on the rows that a record counts."""
    if record.by_hand and record.data.part:
        return _setting(record) or f"On {record.data.part}"
    is_tuned = record.held_out and not record.by_hand
    return _setting(record) or ("Tuning rows" if is_tuned else "On these rows")


def matrix(record: Record) -> TextTable:
    rows: list[tuple[str, float, float, float]] = []
    for result, suffix in ((record, ""), (record.held_out, " (held out)")):
        if result:
            upper, lower = result.counts, result.evidence.outer.counts
            rows += [
                (record.rule.positive + suffix, upper.tp, lower.tp - upper.tp, lower.fn),
                (record.rule.negative + suffix, upper.fp, lower.fp - upper.fp, lower.tn),
            ]
    if (words := record.rule.words) is UNLABELLED:
        rows = [("All cases", *rows[1][1:])]
    table = [
        [_setting(record), words.flagged.capitalize(), "Reviewed", words.passed.capitalize()],
        *([name, *map(number, sizes)] for name, *sizes in rows),
    ]
    # From low scores to high, as on the board.
    order = [1, *[2] * bool(record.review), 3][:: 1 if record.rule.lower_is_positive else -1]
    return [[row[at] for at in (0, *order)] for row in table]


def results(record: Record, *, everything: bool = False) -> TextTable:
    """Metrics with intervals and, where they were estimated, their values on new rows."""
    plan, words = record.plan, record.rule.words
    totals = "In all" if record.is_summed else f"{plan.average} average".capitalize()
    table = [
        [
            totals * bool(record.parts),
            _own_heading(record),
            "95% interval",
            "Expected on new rows",
        ]
    ]
    for cut, key, suffix in key_results(record, everything=everything):
        about, value = metric(key), cut.metrics.get(key)
        interval = shown_span(cut.intervals.get(key, (None, None)), about.style)
        remark = words.why_undefined(cut.matrix) if value is None else interval
        expected = shown(cut.expected.get(key), about.style)
        table.append([about.label + suffix, shown(value, about.style), remark, expected])
    table = table if record.expected else [row[:-1] for row in table]
    if record.parts and not record.by_hand:  # Many tuned thresholds flatter beyond their interval.
        table = [[*row[:2], *row[3:]] for row in table]
    if record.held_out:
        found = key_results(record, record.held_out, everything=everything)
        cells = ["Held out (95% interval)"]
        cells += [estimate(at_size_of(record, cut), key, words) for cut, key, _ in found]
        table = [[*row, cell] for row, cell in zip(table, cells, strict=True)]
    return table


def at_size_of(record: Record, cut: Evidence) -> Evidence:
    """Results on other rows, with counts and costs for as many cases as the record has."""
    scaled = partial(_rescaled, record, cut)
    return replace(
        cut,
        metrics={key: scaled(key, value) for key, value in cut.metrics.items()},
        intervals={
            k: (scaled(k, low), scaled(k, high)) for k, (low, high) in cut.intervals.items()
        },
    )


def _rescaled(record: Record, other: Evidence, key: str, value: Number) -> Number:
    is_amount = metric(key).style == "amount"
    return value * record.matrix.total / other.matrix.total if value and is_amount else value


def estimate(cut: Evidence, key: str, words: Vocabulary = FLAGGING) -> str:
    """A metric's value with its interval, or a dash with the reason."""
    value, style = cut.metrics.get(key), metric(key).style
    interval = shown_span(cut.intervals.get(key, (None, None)), style)
    return (
        f"{shown(value, style)} ({words.why_undefined(cut.matrix) if value is None else interval})"
    )


def cut_names(plan: Plan) -> PerThreshold[str]:
    """What tells two thresholds apart in a table."""
    if plan.rule_out:
        return PerThreshold("rule-in", "rule-out")
    return PerThreshold("flagged", "reviewed or flagged")


def key_results(
    record: Record, result: Result | None = None, *, everything: bool = False
) -> list[tuple[Evidence, str, str]]:
    """The metrics that matter to this decision: each with its cut, and what to add to its label.

    The cuts are those of `result`, by default the record's own.
    """
    plan, result = record.plan, result or record
    if result.review:
        names = cut_names(plan)
        sides = (
            (result.review, plan.rule_out, ("recall", "npv"), names.outer),
            (result, plan.rule_in, ("specificity", "precision"), names.flag),
        )
        own = () if record.rule.words is FLAGGING else record.rule.words.keys
        more = [key for key in CLINICAL_KEYS * everything if key in result.metrics]
        return [
            (cut, key, f" ({name})")
            for cut, target, usual, name in sides
            for key in dict.fromkeys([*_keys(filter(None, [target])), *(own or usual), *more])
        ]
    words = record.rule.words
    usual = [*words.rates, *["npv"] * bool(plan.prevalence)] if words is FLAGGING else [*words.keys]
    if words is FLAGGING and (everything or is_clinical()):
        usual = _informative(record) if everything else [*CLINICAL_KEYS]
    keys = dict.fromkeys([*plan.named_keys, *usual])
    return [(result, key, "") for key in keys if key in result.metrics and key != VOLUME]


def _informative(record: Record) -> list[str]:
    """Its metrics, less those that only repeat others until a cost or a prior is given."""
    errors = record.counts.fp + record.counts.fn
    repeats = {
        "cost": not record.plan.has_costs and math.isclose(record.metrics.get("cost") or 0, errors),
        "prior_adjusted_accuracy": record.plan.prior == 0.5,
    }
    return [key for key in record.metrics if not repeats.get(key)]


def change(then: Record, now: Record) -> TextTable:
    """The same thresholds' results on other data, beside the recorded ones."""
    before = {(key, suffix): cut.metrics[key] for cut, key, suffix in key_results(then)}
    is_same_size = math.isclose(then.matrix.total, now.matrix.total)
    per = f" per {number(then.matrix.total)} cases" * (not is_same_size)
    rows: list[tuple[str, Style, Number, Number, Ends]] = [
        (
            metric(key).label + suffix + per * (metric(key).style == "amount"),
            metric(key).style,
            before.get((key, suffix)),
            at_size_of(then, cut).metrics[key],
            at_size_of(then, cut).intervals[key],
        )
        for cut, key, suffix in key_results(now)
    ]
    table = [["", "Recorded", "Now", "Change", "95% interval now"]]
    for label, style, old, new, ends in [
        *rows,
        ("AUC", "score", then.auc, now.auc, now.auc_interval),
    ]:
        moved = shown_change(old, new, style)
        table.append([label, shown(old, style), shown(new, style), moved, shown_span(ends, style)])
    return table


def remarks(record: Record) -> list[str]:
    """Sentences on the ranking, the thresholds' worth on new rows, and any cautions."""
    rule, other, noun = record.rule, record.held_out, record.rule.division.noun
    error = bound_text(record.auc_error)
    binned = f", within {error} as scores were binned" if record.auc_error else ""
    ranking = (
        f"AUC {shown(record.auc, 'score')} (95% interval {shown_span(record.auc_interval, 'score')}"
        f"{binned}); average precision {shown(record.average_precision, 'score')}"
        f"{' at the prevalence in use' * bool(record.plan.prevalence)}."
    )
    if other:
        ranking += (
            f" Held out: AUC {shown(other.auc, 'score')} "
            f"({shown_span(other.auc_interval, 'score')})."
        )
    is_unknown = record.expected and record.expected.get(record.plan.optimize) is None
    sentences = [
        verdict(record),
        record.gap == 0 and "No other thresholds do better on these rows.",
        rule.division.column
        and f"A blank or unseen {noun} gets the shared threshold: {cuts_text(rule.thresholds)}.",
        *_expected_misses(record),
        *held_out_remarks(record),
        not record.parts and record.auc is not None and ranking,
        *_as_sampled(record),
        *_spread(record),
        not (record.parts or rule.words is UNLABELLED)
        and (record.auc_interval[0] is None or is_unknown)
        and "A dash stands where there are too few cases to tell.",
        *_total_cost(record),
        *record.notes,
    ]
    return [text for text in sentences if isinstance(text, str) and text]


def _total_cost(record: Record) -> Iterator[str]:
    """Of two thresholds together. The metric counts only one, as if reviewed cases passed."""
    plan = record.plan
    is_priced = plan.has_costs or plan.review_cost or not record.by_hand
    if record.zones and is_priced and not plan.rule_out:
        other, held = record.held_out, ""
        if other and other.zones:
            held = (
                f" (held out: {shown(_rescaled(record, other, 'cost', other.zones.get('cost')))})"
            )
        yield f"The total cost, reviews included, is {shown(record.zones.get('cost'))}{held}."


def _as_sampled(record: Record) -> Iterator[str]:
    """The real counts, where those on show are rescaled to use."""
    counts, data, cells = record.matrix, record.data, record.rule.words.cells
    if (
        _setting(record)
        and record.rule.division.splits_rows
        and counts.positives * counts.negatives
    ):
        tp, fp = counts["recall"] * data.positives, counts["fpr"] * data.negatives
        yield (
            f"In the data itself{', by weight' * bool(record.rule.columns.weight)}: {number(tp)} "
            f"of {data.positives:,} {cells['tp']}, and {number(fp)} of {data.negatives:,} "
            f"{cells['fp']}."
        )


def _spread(record: Record) -> Iterator[str]:
    names = ("flag threshold", "review threshold") if record.review else ("threshold",)
    for cut, name in zip(record.evidence, names, strict=True):
        if cut.threshold_interval:
            low, high = (
                f"{record.rule.words.flagging} nothing" if end is None else _roughly(end)
                for end in cut.threshold_interval
            )
            start = (
                "The best threshold lies"
                if record.plan.is_exact
                else f"On resamples the {name} falls"
            )
            yield f"{start} between {low} and {high} (95%)."


def cuts_text(thresholds: Thresholds) -> str:
    return ", review from ".join(map(threshold_text, thresholds))


def _keys(constraints: Iterable[str]) -> list[str]:
    return [Constraint.parse(text).metric.key for text in constraints]


def _roughly(threshold: float) -> str:
    """Four significant digits, or four past the nines of a probability close to 1."""
    rounded = (
        1 - float(f"{1 - threshold:.2g}") if 0.99 < threshold < 1 else float(f"{threshold:.4g}")
    )
    return threshold_text(float(f"{rounded:.14g}"))


def part_table(record: Record) -> TextTable:
    """A row a label or segment, and then their totals."""
    if record.review:
        return _zone_table(record)
    plan, rule, held_out = record.plan, record.rule, record.held_out
    keys, goal, cells = shown_keys(record), plan.goal.metric, rule.words.cells
    has_truth, has_expected = rule.words is not UNLABELLED, bool(record.expected)

    def row(name: str, cut: str, own: Counts, values: Mapping[str, Number]) -> list[str]:
        sizes = [own.positives, own.tp, own.fp] if has_truth else [own.total]
        rates = (shown(values.get(key), metric(key).style) for key in keys)
        return [name, cut, *map(number, sizes), *rates]

    def outlook(expected: Mapping[str, Number], later: Mapping[str, Number]) -> list[str]:
        values = [expected.get(goal.key)] * has_expected
        values += [_rescaled(record, held_out, goal.key, later.get(goal.key))] if held_out else []
        return [shown(each, goal.style) for each in values]

    header = [rule.division.noun, "threshold"]
    header += [rule.words.positives, cells["tp"], cells["fp"]] if has_truth else ["cases"]
    header += [*map(plan.heading, keys)] + [f"{goal.label}, new rows"] * has_expected
    table = [[*map(capitalised, header + [f"{goal.label}, held out"] * bool(held_out))]]
    for name, part in record.parts.items():
        own = row(name, cuts_text(rule.placement[name]), part.matrix, part.metrics)
        table.append(own + outlook(part.expected, part.held_out))
    for name, average in total_rows(record).items():
        ahead = outlook(record.expected, held_out.metrics if held_out else {})
        ahead = ahead if average == plan.average else [""] * len(ahead)
        table.append(row(name, "", record.matrix, record.totals[average]) + ahead)
    return table


def _zone_table(record: Record) -> TextTable:
    """Each part's two thresholds, with the error that each leaves and its leading metric."""
    rule, words = record.rule, record.rule.words
    leading = {suffix: (cut, key) for cut, key, suffix in reversed(key_results(record))}
    rates = [(cut, metric(key), suffix) for suffix, (cut, key) in reversed(leading.items())]

    def row(name: str, cuts: Iterable[str], own: Result | PartResult) -> list[str]:
        outer = own.review or own
        sizes = map(number, (own.matrix.positives, outer.counts.fn, own.counts.fp))
        found = [name, *cuts, *sizes, _reviewed(own)]
        for cut, rate, _ in rates:
            counts = (own if cut is record else outer).matrix
            value = cut.metrics[rate.key] if own is record else counts[rate.key]
            found.append(shown(value, rate.style))
        return found

    header = [rule.division.noun, "threshold", "review from", words.positives]
    header += [words.cells["fn"], words.cells["fp"], "reviewed"]
    return [
        [*map(capitalised, header), *(rate.label + suffix for _, rate, suffix in rates)],
        *(row(n, map(threshold_text, rule.placement[n]), own) for n, own in record.parts.items()),
        row("All" if record.is_summed else f"All, {record.plan.average}", ("", ""), record),
    ]


def shown_keys(record: Record) -> list[str]:
    """The metrics that stand beside each label or segment."""
    named = [] if record.review else record.plan.named_keys
    return [key for key in dict.fromkeys([*named, *record.rule.words.rates[:2]]) if key != VOLUME]


def total_rows(record: Record) -> dict[str, str]:
    """The averages to show, by title. Segments are just summed unless the plan says otherwise."""
    used = {record.plan.average, *(bound.scope for bound in record.plan.bounds)}
    if "macro" in used or not record.rule.division.splits_rows:
        return {f"All, {average}": average for average in AVERAGES}
    return {"All": "micro"}


def alternatives(record: Record) -> TextTable:
    """The goal's total with a threshold each, with one shared threshold and with 0.5."""
    plan, found = record.plan, record.alternatives.values()
    style, name = plan.goal.metric.style, plan.total_name()
    titles = {
        "each": f"A threshold for each {record.rule.division.noun}",
        "shared": f"One shared threshold: {threshold_text(record.shared_threshold)}",
        "default": "0.5 for all",
    }
    columns = {
        capitalised(name): [titles[each] for each in record.alternatives],
        _own_heading(record): [shown(each.value, style) for each in found],
    }
    if record.expected:
        columns["Expected on new rows"] = [shown(each.expected, style) for each in found]
        columns["95% interval"] = [shown_span(each.interval, style) for each in found]
    if record.held_out:
        columns["Held out"] = [
            shown(_rescaled(record, record.held_out, plan.optimize, each.held_out), style)
            for each in found
        ]
    if plan.require:
        columns["Constraints"] = ["met" if each.is_met else "missed" for each in found]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def beside(record: Record, own: Record | None, *, is_met: bool) -> TextTable:
    """The leading table of what a plan picks, with the thresholds in use if those are others."""
    rows = alternatives(record) if record.alternatives else results(record)
    if record.review and record.parts:
        rows.append(["Sent to review, in all", _reviewed(record), *[""] * len(rows[0][2:])])
    if own is None:
        return rows
    if record.alternatives:
        goal, later = own.plan.goal.metric, own.held_out
        cells = {
            _own_heading(record): shown(own.metrics[goal.key], goal.style),
            "Held out": shown(at_size_of(own, later or own).metrics[goal.key], goal.style),
            "Constraints": "met" if is_met else "missed",
        }
        return [*rows, ["In use, and exported", *(cells.get(name, "") for name in rows[0][1:])]]
    where = f", on {record.data.part}" if record.data.part else ""
    cells_in_use = [
        f"At your bar, which is exported{where}",
        *(f"{row[1]} ({row[2]})" for row in results(own)[1:]),
        _reviewed(own),
    ]
    return [[*row, cell] for row, cell in zip(rows, cells_in_use, strict=False)]


def _reviewed(found: Result | PartResult) -> str:
    return number((found.review or found).matrix.flagged - found.matrix.flagged)


def verdict(record: Record) -> str:
    """Whether a threshold each beats one on new rows. Empty where that was not estimated."""
    if not (record.expected and record.alternatives):
        return ""
    plan, each, shared = record.plan, record.alternatives["each"], record.alternatives["shared"]
    style, noun = plan.goal.metric.style, record.rule.division.noun
    found = (
        f"{plan.total_name()} {shown(each.expected, style)} against {shown(shared.expected, style)}"
    )
    if shared.is_met:
        difference = shown_span(record.difference, style).replace("%", "")
        found += (
            f" (95% interval of the difference: {difference}{' points' * (style == 'percent')})"
        )
    return verdict_of(noun, record.winner, found, can_share=shared.is_met)


def _expected_misses(record: Record) -> Iterator[str]:
    """Tuned thresholds sit on their bounds, so new rows often fall short of them."""
    if not (record.expected and record.parts):
        return
    for action, target in record.plan.targets if record.review else ():
        if _misses(value := record.evidence[action].expected.get(target.metric.key), target):
            yield (
                f"On new rows, expect {shown(value, target.metric.style)}, which misses "
                f"{target.describe()}. Only a guarantee allows for that."
            )
    for bound in record.plan.bounds:
        key, plain = bound.metric.key, bound.unscoped.describe()
        each = (record.parts[name].expected[key] for name in record.rule.each if bound.binds(name))
        if bound.scope == "each" and (missed := sum(_misses(value, bound) for value in each)):
            parts = counted(len(record.rule.each), record.rule.division.noun)
            which = quoted(bound.part) if bound.part else f"{missed:,} of {parts}"
            yield (
                f"In cross-validation, {which} missed {plain} on new rows. Only a guarantee "
                "allows for that."
            )
        elif bound.scope == record.plan.average and _misses(record.expected[key], bound):
            periods = bound.rate.periods if bound.rate else 1
            expected = number((record.expected[key] or 0) / periods, bound.metric.style)
            expected += f" a {bound.rate.period}" if bound.rate else ""
            wanted = plain if record.rule.division.splits_rows else bound.describe()
            yield f"On new rows, expect {expected}, which misses {wanted}. Leave a margin."


def _misses(value: Number, bound: Constraint) -> bool:
    return value is not None and bool(bound.shortfall(value) > 0)


def size(data: Data) -> str:
    """Such as `600 cases from 120 subjects`."""
    subjects = f" from {counted(data.subjects, 'subject')}" if data.subjects else ""
    return counted(data.cases, "case") + subjects


def about(record: Record) -> str:
    """The rows that a record counts, and what their truth is."""
    data, rule, counts = record.data, record.rule, record.matrix
    title = f"T{data.title[1:]}" if data.part.startswith("the rows") else data.title
    start = f"{title}: {size(data)}"
    if rule.words is UNLABELLED:
        return f"{start}, {'not all labelled' if rule.columns.label else 'with no labels'}."
    if rule.columns.abstain:
        return (
            f"{start} with their true class in {rule.columns.label}. Answering them all gives "
            f"{number(counts.positives / counts.total, 'percent')} accuracy."
        )
    if not rule.division.splits_rows:
        return f"{start}, {data.positives:,} of them with some label."
    return f"{start}; positive: {rule.columns.label} = {rule.positive} ({data.positives:,})."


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
    sentences = [constraint_sentence(each) for each in record.held_out.constraints]
    is_same_size = math.isclose(record.matrix.total, record.held_out.matrix.total)
    if record.plan.goal.metric.style == "amount" and not is_same_size:
        sentences.append(
            f"The held-out {in_prose(record.plan.goal.metric)} is per "
            f"{number(record.matrix.total)} cases, as the other figures are."
        )
    return sentences


def broken_constraints(record: Record) -> list[str]:
    """Those of the remarks that say a constraint clearly failed on the held-out rows."""
    results = record.held_out.constraints if record.held_out else ()
    return [constraint_sentence(each) for each in results if each.fails]


def constraint_sentence(result: ConstraintResult) -> str:
    value, by = math.nan if result.value is None else result.value, ""
    if reviews := OF_REVIEWS.get(result.metric):
        rate = Rate.parse(result.constraint.partition("<=")[2])
        name = "the review capacity"
        found = f"{number(value, reviews.style)} reviewed" + (f" a {rate.period}" if rate else "")
    else:
        style = metric(result.metric).style
        wanted = Constraint.parse(result.constraint)
        unit = f" a {wanted.rate.period}" if wanted.rate else " at the size of the tuning rows"
        name, found = wanted.describe(), number(value, style) + unit * (style == "amount")
        if wanted.scope == "each" and not wanted.part:
            found += " at worst"
            by = f" by {listed(result.missed_by)}" if result.missed_by else ""
    if result.value is None:
        return f"On the held-out rows, {name} cannot be judged, as its metric is undefined."
    noise = "by more than sampling noise" if result.fails else "within sampling noise"
    outcome = "held" if result.held else f"was missed{by}, {noise}"
    return f"On the held-out rows, {name} {outcome}: {found}."
