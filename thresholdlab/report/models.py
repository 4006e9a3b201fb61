"""Models side by side, and the rows that flip between two rules, in words."""

from __future__ import annotations

import math

from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.vocabulary import in_prose, noun
from thresholdlab.core.evaluation.models import (
    Flips,
    ModelComparison,
    ModelResult,
    PairedComparison,
)
from thresholdlab.core.numbers import Style, number, span, threshold_text
from thresholdlab.core.uncertainty.delong import AucComparison
from thresholdlab.core.uncertainty.intervals import Interval
from thresholdlab.io.scores import Scores
from thresholdlab.report.text import (
    Section,
    TextTable,
    fields_of,
    p_text,
    threshold_of,
    value_text,
    with_interval,
    without_empty_columns,
)


def models_section(found: ModelComparison, *pairs: PairedComparison) -> Section:
    sentences = [
        text for p in pairs for text in (*_goal_verdict(found, p), auc_verdict(p.a, p.b, p.auc))
    ]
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
    standings = [fields_of(each, found.plan) for each in found.standings.values()]
    data = {"max_fpr": found.max_fpr, "standings": standings, "duels": pairs}
    return Section(data, sentences, [_model_table(found)])


def _leader(found: ModelComparison) -> str:
    """What can be said before a paired comparison is ready."""
    first, measure = next(iter(found.standings.values())), found.plan.goal.metric
    if first.point is None:
        return "No model can meet the goal."
    value = value_text(measure, first.point)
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
    values = [value_text(measure, found.standings[name].point) for name in names]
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


def auc_verdict(a: str, b: str, test: AucComparison) -> str:
    start = f"The AUC is {test.auc_a:.3f} for {a} and {test.auc_b:.3f} for {b}"
    if math.isnan(test.p_value):
        return f"{start}; a test needs two cases of each class."
    verdict = "is more than noise" if test.p_value < 0.05 else "could be noise"
    lead = _lead(test.difference, test.interval, "score")
    evidence = f"95% interval {lead}; {p_text(test.p_value)}, by DeLong's test with Welch's t"
    return f"{start}. That gap {verdict} ({evidence})."


def _model_table(found: ModelComparison) -> TextTable:
    measure, standings = found.plan.goal.metric, found.standings.values()
    usual_keys = next(iter(found.curves.values())).words.rates
    rates = [metric(key) for key in usual_keys if key != measure.key]
    table = [
        ["Model", "Flags", "Best threshold", measure.label, f"{measure.label} at 0.5"]
        + [each.label for each in rates]
        + ["AUC (95% interval)", "Average precision"]
        + [f"Partial AUC to {100 * found.max_fpr:g}% FPR (standardised)"]
    ]
    any_lower = any(each.lower_is_positive for each in standings)
    for each in standings:
        point, usual = each.point, value_text(measure, each.default)
        if each.default and point and found.plan.goal.shortfall(each.default) != 0:
            usual += " (misses a constraint)"
        table.append(
            [each.name, f"{_flagging(each)} scores" if any_lower else ""]
            + [threshold_of(point), value_text(measure, point), usual]
            + [value_text(rate, point) for rate in rates]
            + [with_interval(each.auc, each.auc_interval, "score")]
            + [number(each.average_precision, "score")]
            + [f"{each.partial_auc:.3g}\N{NO-BREAK SPACE}({each.standardised_partial_auc:.3f})"]
        )
    return without_empty_columns(table)


def _flagging(model: ModelResult) -> str:
    return "low" if model.lower_is_positive else "high"


def flips_section(found: Flips, rules: list[tuple[str, float]], scores: Scores) -> Section:
    """Each of the two rules is a model's name with its threshold."""
    sizes = {name: value for name, value in vars(found).items() if isinstance(value, float)}
    first, second = (f"{name} at {threshold_text(threshold)}" for name, threshold in rules)
    lead = f"The first rule is {first}, and the second {second}."
    data = sizes | {"rows": len(found.rows), "rules": rules}
    return Section(data, [lead, *flip_sentences(found, scores)])


def flip_sentences(found: Flips, scores: Scores) -> list[str]:
    if not (size := len(found.rows)):
        return ["Both rules decide every row alike."]
    cases = found.newly_caught + found.newly_missed
    cases += found.new_false_alarms + found.cleared_false_alarms
    standing_for = "" if cases == size else f", standing for {number(cases)} cases"
    lead = f"{size:,} {'row is' if size == 1 else 'rows are'} decided differently{standing_for}."
    sizes = {name: number(size) for name, size in vars(found).items() if isinstance(size, float)}
    classes = {"positive": noun(scores.positive), "negative": noun(scores.negative)}
    return [lead, *(text.format(**sizes, **classes) for text in scores.curve.words.flips)]


def _lead(difference: float, ends: Interval, style: Style) -> str:
    """A difference's interval, seen from the side that is ahead."""
    low, high = (ends.low, ends.high) if difference >= 0 else (-ends.high, -ends.low)
    unit = " points" if style == "percent" else ""
    return span(low, high, style).replace("%", "").replace("-", "−") + unit
