"""What the comparisons' sentences, tables and JSON share."""

from __future__ import annotations

import math
from typing import Any

from thresholdlab.core.comparison.parts import comparable, comparable_label
from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, Counts, Metric, Point
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.numbers import DASH, Style, number, span, threshold_text
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import joined
from thresholdlab.core.uncertainty.intervals import Interval
from thresholdlab.report.summary import TextTable

IF_CHOSEN_HERE = "That is optimistic if the threshold was chosen by looking at these rows."


def fields_of(result: Any, plan: Plan) -> dict[str, Any]:
    """A result's fields but its plan, with counts in the shape that `evaluate --json` gives."""
    data = {name: value for name, value in vars(result).items() if name != "plan"}
    for name, value in data.items():
        if isinstance(value, Point):
            data[name] = value.as_dict([plan.optimize])
        elif isinstance(value, Counts):
            metrics = {key: float(value[key]) for key in (*STANDARD_KEYS, plan.optimize)}
            data[name] = {"counts": {c: getattr(value, c) for c in CELLS}, "metrics": metrics}
    return data


def label_in_prose(measure: Metric) -> str:
    return in_prose(measure) + comparable_label(measure).removeprefix(measure.label)


def value_text(measure: Metric, counts: Counts | None) -> str:
    return DASH if counts is None else number(float(measure(counts)), measure.style)


def comparable_text(measure: Metric, counts: Counts | None) -> str:
    return number(comparable(measure, counts), measure.style)


def threshold_of(point: Point | None) -> str:
    return DASH if point is None else threshold_text(point.threshold)


def with_interval(value: float, ends: Interval, style: Style) -> str:
    if math.isnan(ends.low):
        return number(value, style)
    return f"{number(value, style)} ({unbroken(span(ends.low, ends.high, style))})"


def unbroken(text: str) -> str:
    """Text that a narrow column does not wrap."""
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def p_text(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.{3 if value < 0.1 else 2}f}"


def misses(constraints: tuple[str, ...]) -> str:
    return f"misses {joined(constraints)}" if constraints else ""


def without_empty_columns(table: TextTable) -> TextTable:
    kept = [i for i, cells in enumerate(zip(*table[1:], strict=True)) if {*cells} - {"", DASH}]
    return [[row[i] for i in dict.fromkeys([0, *kept])] for row in table]
