"""A record as tables and paragraphs of plain text, for the terminal, the page and the report."""

from __future__ import annotations

import math
from collections.abc import Iterable

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.vocabulary import setting, why_undefined
from thresholdlab.core.multiclass import abstaining
from thresholdlab.core.numbers import DASH, Style, bound_text, number, span, threshold_text
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.text import CLINICAL_KEYS, is_clinical
from thresholdlab.decision.record import Evidence, Number, Record, Result
from thresholdlab.report import parts

TextTable = list[list[str]]
"""The first row is the header, and the first column names the rows."""


def shown(value: Number, style: Style = "amount") -> str:
    return number(math.nan if value is None else value, style)


def shown_span(ends: tuple[Number, Number], style: Style) -> str:
    low, high = ends
    return DASH if low is None else span(low, math.inf if high is None else high, style)


def shown_change(before: Number, after: Number, style: Style) -> str:
    step = math.nan if before is None or after is None else after - before
    return ("+" if step > 0 else "") + number(step, style).replace("%", " points")


def reason(record: Record) -> str:
    """How the threshold was chosen, and on which rows."""
    return f"{record.provenance} {parts.rows_counted(record)}".strip()


def _setting(record: Record) -> str:
    """A heading for figures that were rescaled to use, or nothing."""
    return setting(record.plan.prevalence, record.plan.volume).removesuffix(": ")


def matrix(record: Record) -> TextTable:
    rows: list[tuple[str, float, float, float]] = []
    for result, suffix in ((record, ""), (record.held_out, " (held out)")):
        if result:
            upper, lower = result.counts, result.evidence.outer.counts
            rows += [
                (record.rule.positive + suffix, upper.tp, lower.tp - upper.tp, lower.fn),
                (record.rule.negative + suffix, upper.fp, lower.fp - upper.fp, lower.tn),
            ]
    table = [
        [_setting(record), "Flagged", "Reviewed", "Passed"],
        *([name, *map(number, sizes)] for name, *sizes in rows),
    ]
    if record.rule.columns.abstain:
        table[0] = [_setting(record) or "Prediction", "Answered", "", "Reviewed"]
    return table if record.review else [[name, flag, passed] for name, flag, _, passed in table]


def results(record: Record, *, everything: bool = False) -> TextTable:
    """Metrics with intervals and, where they were estimated, their values on new rows."""
    own = "On these rows" if record.by_hand or not record.held_out else "Tuning rows"
    own = f"On {record.data.part}" if record.by_hand and record.data.part else own
    table = [["", _setting(record) or own, "95% interval", "Expected on new rows"]]
    for cut, key, suffix in key_results(record, everything=everything):
        about, value = metric(key), cut.metrics.get(key)
        interval = shown_span(cut.intervals.get(key, (None, None)), about.style)
        remark = _why_undefined(cut, key) if value is None else interval
        expected = shown(cut.expected.get(key), about.style)
        table.append([about.label + suffix, shown(value, about.style), remark, expected])
    table = table if record.expected else [row[:-1] for row in table]
    if record.held_out:
        found = key_results(record, record.held_out, everything=everything)
        cells = ["Held out (95% interval)", *(estimate(cut, key) for cut, key, _ in found)]
        table = [[*row, cell] for row, cell in zip(table, cells, strict=True)]
    return table


def _why_undefined(cut: Evidence, key: str) -> str:
    why = why_undefined(cut.matrix)
    return abstaining.reworded(why) if key in abstaining.KEYS else why


def estimate(cut: Evidence, key: str) -> str:
    """A metric's value with its interval, or a dash with the reason."""
    value, style = cut.metrics.get(key), metric(key).style
    interval = shown_span(cut.intervals.get(key, (None, None)), style)
    return f"{shown(value, style)} ({_why_undefined(cut, key) if value is None else interval})"


def key_results(
    record: Record, result: Result | None = None, *, everything: bool = False
) -> list[tuple[Evidence, str, str]]:
    """The metrics that matter to this decision: each with its cut, and what to add to its label.

    The cuts are those of `result`, by default the record's own.
    """
    plan, result = record.plan, result or record
    if result.review:
        names = ("rule-out", "rule-in") if plan.rule_out else ("reviewed or flagged", "flagged")
        sides = (
            (result.review, plan.rule_out, ("recall", "npv"), names[0]),
            (result, plan.rule_in, ("specificity", "precision"), names[1]),
        )
        more = CLINICAL_KEYS * everything
        return [
            (cut, key, f" ({name})")
            for cut, target, usual, name in sides
            for key in dict.fromkeys([*_keys(filter(None, [target])), *usual, *more])
        ]
    if record.rule.columns.abstain:
        return [(result, key, "") for key in abstaining.keys_for(plan)]
    usual_keys = ("precision", "recall", "fpr", *(("npv",) if plan.prevalence else ()))
    usual_keys = CLINICAL_KEYS if is_clinical() else usual_keys
    keys = [
        plan.optimize,
        *_keys(plan.require),
        *(_informative(record) if everything else usual_keys),
    ]
    return [(result, key, "") for key in dict.fromkeys(keys)]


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
    table = [["", "Recorded", "Now", "Change", "95% interval now"]]
    rows: list[tuple[str, Style, Number, Number, tuple[Number, Number]]] = [
        (
            metric(key).label + suffix,
            metric(key).style,
            old.metrics.get(key),
            new.metrics[key],
            new.intervals[key],
        )
        for (old, key, suffix), (new, _, _) in zip(key_results(then), key_results(now), strict=True)
    ]
    for label, style, before, after, ends in [
        *rows,
        ("AUC", "score", then.auc, now.auc, now.auc_interval),
    ]:
        moved = shown_change(before, after, style)
        table.append(
            [label, shown(before, style), shown(after, style), moved, shown_span(ends, style)]
        )
    return table


def remarks(record: Record) -> list[str]:
    """Sentences on the ranking as a whole, the threshold's own spread, and any cautions."""
    error = bound_text(record.auc_error)
    binned = f", within {error} as scores were binned" if record.auc_error else ""
    sentences = [
        *parts.held_out_remarks(record),
        f"AUC {shown(record.auc, 'score')} (95% interval {shown_span(record.auc_interval, 'score')}"
        f"{binned}); average precision {shown(record.average_precision, 'score')}.",
    ]
    if other := record.held_out:
        ends = shown_span(other.auc_interval, "score")
        sentences[-1] += f" Held out: AUC {shown(other.auc, 'score')} ({ends})."
    names = ("flag threshold", "review threshold") if record.review else ("threshold",)
    is_exact = record.plan.is_exact
    for cut, name in zip(record.evidence, names, strict=True):
        if cut.threshold_interval:
            low, high = (_roughly(end) for end in cut.threshold_interval)
            start = "The best threshold lies" if is_exact else f"On resamples the {name} falls"
            sentences.append(f"{start} between {low} and {high} (95%).")
    if record.auc_interval[0] is None or (
        record.expected and record.expected.get(record.plan.optimize) is None
    ):
        sentences.append("A dash stands where there are too few cases to tell.")
    if record.zones and not record.plan.rule_out:
        sentences.append(f"The total cost, reviews included, is {shown(record.zones.get('cost'))}.")
    if record.rule.columns.abstain:
        sentences = list(map(abstaining.reworded, sentences))
    return [*sentences, *record.notes]


def methods(record: Record) -> str:
    """A paragraph, fit for a paper, that says what was done and nothing else."""
    plan, data, columns = record.plan, record.data, record.rule.columns
    mended, variance = record.rule.recalibration, "Obuchowski" if data.subjects else "DeLong"
    sign = "at or below" if record.rule.lower_is_positive else "at or above"
    sentences = [
        f"The scores in “{columns.score}” were analysed for {parts.size(data)}. Of the cases, "
        f"{data.positives:,} were of the positive class, “{record.rule.positive}”.",
        data.left_out and f"Rows without a score or label ({data.left_out:,}) were left out.",
        *parts.methods(record),
        columns.weight and f"Cases were weighted by “{columns.weight}”, and intervals use "
        "effective sample sizes.",
        mended and f"Scores were recalibrated ({mended.method}: {mended.formula}), and the "
        "threshold is on that probability.",
        f"A case was flagged when its score was {sign} the threshold." * (not columns.abstain),
        plan.prevalence and f"Counts and predictive values were rescaled to a prevalence of "
        f"{number(plan.prevalence, 'percent')}, taken as known.",
        plan.volume and f"Counts are given per {number(plan.volume)} cases.",
        plan.has_costs and costs_sentence(record),
        plan.review_cost and f"A review cost {plan.review_cost:g}.",
        record.review and "Reviewed cases were taken to be decided rightly.",
        _how_chosen(record),
        "The metrics' 95% intervals treat the threshold as fixed. They are Clopper and Pearson's "
        "for shares, and derived from those for other metrics. The AUC's is a logit interval "
        f"with {variance}'s variance and Welch's t, widened to Newcombe's score interval where "
        "few cases are ranked wrongly.",
        record.expected and f"Performance on new rows was estimated by repeating the whole "
        f"choice on {record.resamples:,} bootstrap resamples (seed {plan.seed}) and scoring each "
        "pick on the cases left out.",
    ]  # fmt: skip
    if columns.abstain:
        sentences[0] = parts.abstaining_methods(record)
    return " ".join(text for text in sentences if isinstance(text, str) and text)


def costs_sentence(record: Record) -> str:
    costs = (
        f"{cell.upper()} {cost if isinstance(cost, str) else f'{cost:g}'}"
        for cell, cost in record.plan.costs.items()
    )
    return f"The cost of each outcome was: {', '.join(costs)}."


def _how_chosen(record: Record) -> str:
    plan = record.plan
    if record.origin or record.out_of_reach:
        return record.provenance
    if record.by_hand:
        given = " and ".join(map(threshold_text, record.rule.thresholds))
        return f"The threshold was given beforehand or set by hand, at {given}."
    if plan.confidence is not None:
        tests = "tests that count subjects" if record.data.subjects else "exact binomial tests"
        how = f"among the thresholds certified by {tests}"
        how += ", so the guarantee is approximate" * bool(record.data.subjects)
    elif plan.method == "stable":
        how = "under a smooth model of the probability of a positive at each rank"
    else:
        how = "by trying every distinct score"
    return f"The choice was the {plan.describe()}, found {how}."


def _keys(constraints: Iterable[str]) -> list[str]:
    return [Constraint.parse(text).metric.key for text in constraints]


def _roughly(threshold: Number) -> str:
    """Four significant digits, or four past the nines of a probability close to 1."""
    if threshold is None:
        return "flagging nothing"
    rounded = (
        1 - float(f"{1 - threshold:.2g}") if 0.99 < threshold < 1 else float(f"{threshold:.4g}")
    )
    return threshold_text(float(f"{rounded:.14g}"))
