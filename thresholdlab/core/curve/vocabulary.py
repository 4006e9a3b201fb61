"""Results in words, the same on the page, in the terminal and in the report."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from thresholdlab.core.curve.metrics import Counts, Metric
from thresholdlab.core.numbers import FLAG_NOTHING, number, threshold_text

SENTENCE = (
    "Catches {tp} of {positives} {positive} ({recall}), "
    "and wrongly flags {fp} of {negatives} {negative} ({fpr})."
)
ZONES_SENTENCE = (
    "Flags {flagged}, sends {reviewed} to review and passes {passed}. "
    "That misses {fn} of {positives} {positive} and wrongly flags {fp} of {negatives} {negative}."
)


def rule_text(threshold: float, *, lower_is_positive: bool, score: str = "score") -> str:
    if math.isinf(threshold):
        return FLAG_NOTHING.capitalize()
    return f"Flag when {score} {'≤' if lower_is_positive else '≥'} {threshold_text(threshold)}"


def sentence(counts: Counts, positive: str, negative: str) -> str:
    """What a threshold does, with the user's own class names."""
    sizes = {name: number(getattr(counts, name)) for name in ("tp", "fp", "positives", "negatives")}
    rates = {key: number(counts[key], "percent") for key in ("recall", "fpr")}
    return SENTENCE.format(positive=noun(positive), negative=noun(negative), **sizes, **rates)


def zones_sentence(upper: Counts, lower: Counts, positive: str, negative: str) -> str:
    sizes = {
        "flagged": upper.flagged,
        "reviewed": lower.flagged - upper.flagged,
        "passed": lower.passed,
        "fn": lower.fn,
        "fp": upper.fp,
        "positives": upper.positives,
        "negatives": upper.negatives,
    }
    texts = {name: number(size) for name, size in sizes.items()}
    return ZONES_SENTENCE.format(positive=noun(positive), negative=noun(negative), **texts)


def setting(prevalence: float | None, volume: float | None) -> str:
    """What goes before a sentence whose counts were rescaled to use."""
    parts = [f"per {number(volume)} cases"] if volume else []
    parts += [f"at {number(prevalence, 'percent')} prevalence"] if prevalence else []
    return f"{' '.join(parts).capitalize()}: " if parts else ""


def noun(label: str) -> str:
    """A class name that can follow a number: "500 fraud" reads well, "500 1" does not."""
    is_word = label[:1].isalpha() and label.casefold() not in ("true", "false", "yes", "no")
    return label if is_word and len(label) > 1 else f"labelled {label}"


def in_prose(metric: Metric) -> str:
    """A metric's label inside a sentence, where only names and acronyms keep their capitals."""
    is_name = metric.key == "youden" or not metric.label[1:].islower()
    return metric.label if is_name else metric.label.lower()


def why_undefined(counts: Counts) -> Any:
    """The reason for a metric's dash, or a list of reasons for arrays of counts."""
    reasons = (
        (counts.positives, "there are no positives"),
        (counts.negatives, "there are no negatives"),
        (counts.flagged, "nothing is flagged"),
        (counts.passed, "everything is flagged"),
        (counts.fp, "there are no false alarms"),
        (counts.tn, "no negative passes"),
    )
    is_empty = [np.equal(size, 0) for size, _ in reasons]
    return np.select(is_empty, [reason for _, reason in reasons], "").tolist()
