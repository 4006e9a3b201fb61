"""Numbers and results in words, the same on the page, in the terminal and in the report."""

from __future__ import annotations

import math

import numpy as np

from thresholdlab.core.metrics import Counts, Metric, Style

DASH = "–"
FLAG_NOTHING = "flag nothing"
SENTENCE = (
    "Catches {tp} of {positives} {positive} ({recall}), "
    "and wrongly flags {fp} of {negatives} {negative} ({fpr})."
)


def number(value: float, style: Style = "amount") -> str:
    """A value as people read it. A share is never rounded to 0% or 100% unless it is so.

    >>> number(0.8125, "percent"), number(0.00004, "percent"), number(0.99996, "percent")
    ('81.2%', '0.004%', '99.996%')
    >>> number(9404), number(41.37), number(0.8, "score"), number(float("nan"))
    ('9,404', '41.4', '0.800', '–')
    """
    if not math.isfinite(value):
        return DASH
    if style == "percent":
        gap = 100 * min(abs(value), abs(1 - value))
        decimals = 1 if gap >= 1 or gap < 1e-10 else 1 - math.floor(math.log10(gap))
        return f"{_trimmed(100 * value, decimals, keep=0 if gap == 0 else 1)}%"
    if style == "score":
        return f"{value:z.3f}"
    size = abs(value)
    significant = 2 - math.floor(math.log10(size)) if size > 1e-9 else 0
    return _trimmed(value, max(0, significant))


def threshold_text(threshold: float) -> str:
    """Every digit of a threshold, so that it reads back as the same number."""
    if math.isinf(threshold):
        return FLAG_NOTHING
    if threshold == 0 or 1e-6 <= abs(threshold) < 1e16:
        return np.format_float_positional(float(threshold) + 0.0, trim="-")
    return repr(float(threshold))


def rule_text(threshold: float, *, lower_is_positive: bool, score: str = "score") -> str:
    if math.isinf(threshold):
        return FLAG_NOTHING.capitalize()
    return f"Flag when {score} {'≤' if lower_is_positive else '≥'} {threshold_text(threshold)}"


def sentence(counts: Counts, positive: str, negative: str) -> str:
    """What a threshold does, with the user's own class names."""
    sizes = {name: number(getattr(counts, name)) for name in ("tp", "fp", "positives", "negatives")}
    rates = {key: number(counts[key], "percent") for key in ("recall", "fpr")}
    return SENTENCE.format(positive=noun(positive), negative=noun(negative), **sizes, **rates)


def noun(label: str) -> str:
    """A class name that can follow a number: "500 fraud" reads well, "500 1" does not."""
    is_word = label[:1].isalpha() and label.casefold() not in ("true", "false", "yes", "no")
    return label if is_word and len(label) > 1 else f"labelled {label}"


def in_prose(metric: Metric) -> str:
    """A metric's label inside a sentence, where only names and acronyms keep their capitals."""
    is_name = metric.key == "youden" or not metric.label[1:].islower()
    return metric.label if is_name else metric.label.lower()


def why_undefined(counts: Counts) -> str:
    """The reason for a metric's dash."""
    reasons = (
        (counts.positives, "there are no positives"),
        (counts.negatives, "there are no negatives"),
        (counts.flagged, "nothing is flagged"),
        (counts.passed, "everything is flagged"),
        (counts.fp, "there are no false alarms"),
        (counts.tn, "no negative passes"),
    )
    return next((reason for size, reason in reasons if size == 0), "")


def _trimmed(value: float, decimals: int, keep: int = 0) -> str:
    whole, _, fraction = f"{value:z,.{decimals}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(keep, "0")
    return f"{whole}.{fraction}" if fraction else whole
