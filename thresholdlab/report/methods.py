"""The methods paragraph: what was done to reach a record, and nothing else."""

from __future__ import annotations

from collections.abc import Iterator

from thresholdlab.core.curve.vocabulary import UNLABELLED
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.guarantee import APPROXIMATE
from thresholdlab.core.text import in_terms, joined
from thresholdlab.decision.record import Record
from thresholdlab.report.summary import about, constraint_sentence, size
from thresholdlab.report.text import IF_CHOSEN_HERE

_UNSEEN = "held out: they had no part in the choice, and the result was applied to them unchanged."


def methods(record: Record) -> str:
    """A paragraph, fit for a paper, that says what was done and nothing else."""
    plan, data, rule = record.plan, record.data, record.rule
    columns, mended, words, noun = rule.columns, rule.recalibration, rule.words, rule.division.noun
    sign = "at or below" if rule.lower_is_positive else "at or above"
    whose = f"its {noun}'s" if noun else "the"
    sentences = [
        _analysed(record),
        data.left_out and f"Rows without a score or label ({data.left_out:,}) were left out.",
        *_division_methods(record),
        columns.weight and f"Cases were weighted by “{columns.weight}”.",
        mended and f"Scores were recalibrated ({mended.method}: "
        f"{mended.formula_for(percent=bool(rule.decoding and rule.decoding.percent))})"
        + ", and the threshold is on that probability" * (not rule.saving) + ".",
        rule.saving and "A case's expected saving was its expected cost if passed, less that if "
        "flagged (Elkan, 2001).",
        f"A case was {words.flagged} when its {'expected saving' if rule.saving else words.score} "
        f"was {sign} {whose} threshold"
        + f", and otherwise sent to {words.passes}" * bool(words.otherwise) + ".",
        plan.prevalence and f"Counts and predictive values were rescaled to a prevalence of "
        f"{number(plan.prevalence, 'percent')}, taken as known.",
        plan.volume and f"Counts are given per {number(plan.volume)} cases.",
        plan.has_costs and costs_sentence(record),
        plan.review_cost and f"A review cost {plan.review_cost:g}.",
        record.review and f"Other cases {sign} {whose} review threshold were reviewed, and taken "
        "to be decided rightly.",
        _how_chosen(record),
        noun and plan.confidence and not record.by_hand
        and f"The guarantee's risk was divided equally among the {noun}s (Bonferroni).",
        *_interval_methods(record),
        record.expected and "Performance on new rows was estimated by repeating the whole choice "
        + (
            f"in {record.resamples}-fold cross-validation (seed {plan.seed}), with the folds' "
            "counts pooled." if noun else f"on {record.resamples:,} bootstrap resamples (seed "
            f"{plan.seed}) and correcting this threshold's results by the picks' loss on the cases "
            "left out, with the .632+ weight of Efron and Tibshirani (1997)."
        ),
    ]  # fmt: skip
    return " ".join(text for text in sentences if isinstance(text, str) and text)


def _analysed(record: Record) -> str:
    rule, data, decoding = record.rule, record.data, record.rule.decoding
    if decoding and decoding.classes:
        kind = "softmax probability" if decoding.logits else "probability"
        what = (
            f"the likeliest of {len(decoding.classes):,} classes, and its confidence was its {kind}"
        )
        return f"{about(record)} The prediction was {what}."
    if decoding and decoding.answer:
        what = f"the label in “{decoding.answer}”, with its confidence in “{decoding.column}”"
        return f"{about(record)} The prediction was {what}."
    if rule.words is UNLABELLED:
        return about(record)
    if record.parts:
        return f"Scores for {rule.division} were analysed on {size(data)}."
    return (
        f"The scores in “{rule.columns.score}” were analysed for {size(data)}. Of the cases, "
        f"{data.positives:,} were of the positive class, “{rule.positive}”."
    )


def _division_methods(record: Record) -> list[str]:
    """The methods paragraph's sentences on the parts and the subjects."""
    data, columns, held_out = record.data, record.rule.columns, record.held_out
    sentences = []
    if data.part:
        by = [f"“{name}”" for name in (columns.split, columns.tune_until and columns.time) if name]
        how = f", as divided by {' and '.join(by)}" if by else ""
        sentences.append(f"These were {data.part}{how}.")
        if not record.by_hand:
            sentences.append("No other rows were used to choose.")
    if held_out:
        other, kind = held_out.data, "predicted rightly" if columns.abstain else "positive"
        sentences.append(
            f"Another {size(other)} ({other.part}), {other.positives:,} of them {kind}, were "
            + ("counted apart, at the same threshold." if record.by_hand else _UNSEEN)
        )
        sentences += map(constraint_sentence, held_out.constraints)
        if other.left_out:
            sentences.append(
                f"Held-out rows without a score or label ({other.left_out:,}) were left out."
            )
    if data.subjects or (held_out and held_out.data.subjects):
        sentences.append(
            f"Rows with the same “{columns.group}” were taken to be of one subject, and intervals, "
            "resamples and any guarantee treat subjects, not rows, as independent."
        )
    return sentences


def _how_chosen(record: Record) -> str:
    plan = record.plan
    if record.origin or record.out_of_reach or record.basis:
        return record.provenance
    if record.by_hand:
        return f"{record.provenance} {IF_CHOSEN_HERE}"
    if plan.confidence is not None:
        how = "among the thresholds certified by " + (
            "binomial tests at effective sample sizes, so the guarantee is approximate"
            if any(APPROXIMATE in note for note in record.notes)
            else "exact binomial tests"
        )
    elif plan.method == "stable":
        how = "under a smooth model of the probability of a positive at each rank"
    else:
        how = "by trying every distinct score"
    return f"The choice was the {plan.describe()}, found {how}."


def _interval_methods(record: Record) -> Iterator[str]:
    """Those of the methods in docs/uncertainty.md that this record's data called for."""
    plan, subjects, is_weighted = record.plan, record.data.subjects, record.rule.columns.weight
    sizes = ["weights (Kish, 1965)"] * bool(is_weighted)
    sizes += ["subjects (Korn and Graubard, 1998)"] * bool(subjects)
    limits = f"limits at effective sample sizes for {joined(sizes)}" if sizes else "exact limits"
    own = in_terms("{Recall} and FPR") if subjects or plan.prevalence else "Shares"
    yield (
        f"The 95% intervals treat the threshold as fixed. {own} have Clopper and Pearson's (1934) "
        f"{limits}, and other metrics combine such limits by Newcombe's (2011) method."
    )
    if subjects:
        yield (
            "Each design effect was the larger of the jackknife's and Kish's (1965), raised where "
            "few subjects had an error or errors followed a subject's size."
        )
    if any(isinstance(cost, str) for cost in plan.costs.values()):
        yield "Mean costs have Student's limits, which allow for one more case at the extreme cost."
    if record.rule.words is UNLABELLED:
        return
    if not record.parts:
        yield (
            "The AUC's interval is on the logit scale, with Welch's t and the variance of DeLong "
            f"et al. (1988){' times the design effect' * bool(subjects)}. It is widened towards "
            "Newcombe's (2006) score interval where few cases are ranked wrongly."
        )
    elif not record.is_summed:
        yield (
            f"A macro average is the mean over the {record.rule.division.noun}s with both classes "
            "where the metric is defined, and a micro average is the metric of the summed counts. "
            "Their intervals are by the jackknife, with Agresti and Coull's (1998) pseudo-counts."
        )


def costs_sentence(record: Record) -> str:
    costs = (
        f"{record.rule.words.cells[cell]} {cost if isinstance(cost, str) else f'{cost:g}'}"
        for cell, cost in record.plan.costs.items()
    )
    return f"The cost of each outcome was: {', '.join(costs)}."
