"""Numbers and results in words, the same on the page, in the terminal and in the report."""

from __future__ import annotations

import math
import re
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any

import numpy as np

from thresholdlab.core.errors import InputError
from thresholdlab.core.metrics import Counts, Metric, Style

DASH = "–"
FLAG_NOTHING = "flag nothing"
SENTENCE = (
    "Catches {tp} of {positives} {positive} ({recall}), "
    "and wrongly flags {fp} of {negatives} {negative} ({fpr})."
)
ZONES_SENTENCE = (
    "Flags {flagged}, sends {reviewed} to review and passes {passed}. "
    "That misses {fn} of {positives} {positive} and wrongly flags {fp} of {negatives} {negative}."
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


def span(low: float, high: float, style: Style = "amount") -> str:
    """An interval. One without an upper end, as a ratio's can be, says so."""
    if math.isnan(low) or math.isnan(high):
        return DASH
    return f"{number(low, style)} {'or more' if high == math.inf else f'to {number(high, style)}'}"


def bound_text(bound: float) -> str:
    """An upper bound to two digits, rounded up so that it still holds.

    >>> bound_text(1.241e-5)
    '0.000013'
    """
    return f"{Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(bound)):f}"


def threshold_text(threshold: float) -> str:
    """Every digit of a threshold, so that it reads back as the same number."""
    if math.isinf(threshold):
        return FLAG_NOTHING
    if threshold == 0 or 1e-6 <= abs(threshold) < 1e16:
        return np.format_float_positional(float(threshold) + 0.0, trim="-")
    return repr(float(threshold))


def read_threshold(text: str) -> float | None:
    """A threshold as people type it: `0.5`, `0,5`, `50%`, or "flag nothing", which gives None."""
    typed = text.strip().casefold().replace("−", "-")
    if typed in (FLAG_NOTHING, "none", "null"):
        return None
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", typed):
        raise InputError(f"{text!r} could be two numbers. Use a point, or leave the comma out.")
    try:
        value = Decimal(typed.removesuffix("%").replace(",", "."))
        if not value.is_nan():
            return float(value / 100 if typed.endswith("%") else value)
    except ArithmeticError:
        pass
    raise InputError(f"{text!r} is not a threshold. Type a number, or “{FLAG_NOTHING}”.")


def read_capacity(text: str) -> float:
    """A number of cases, such as `1,500`, or a share, such as `5%` or `0.05`."""
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text.strip())
    try:
        value = read_threshold(text.replace(",", "") if is_grouped else text)
    except InputError:
        value = None
    if value is None or not 0 <= value < (1 if "%" in text else math.inf):
        raise InputError(f"{text!r} is no capacity. Give a number of cases, or a share below 100%.")
    return value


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


def _trimmed(value: float, decimals: int, keep: int = 0) -> str:
    whole, _, fraction = f"{value:z,.{decimals}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(keep, "0")
    return f"{whole}.{fraction}" if fraction else whole
