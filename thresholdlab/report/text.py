"""Results as plain text: cells, tables, and the sections that the terminal, page and JSON share."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, Counts, Metric, Point
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.evaluation.subsets import Evaluation, comparable, comparable_label
from thresholdlab.core.numbers import DASH, Style, number, span, threshold_text
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import joined
from thresholdlab.core.uncertainty.intervals import Interval
from thresholdlab.decision.record import Number

TEMPLATES = Environment(
    loader=PackageLoader("thresholdlab.report"), autoescape=True, undefined=StrictUndefined
)


IF_CHOSEN_HERE = "That is optimistic if the threshold was chosen by looking at these rows."
TextTable = list[list[str]]
"""The first row is the header, and the first column names the rows."""


@dataclass(frozen=True)
class Section:
    data: Any
    """Ready for `to_json`."""
    sentences: Sequence[str]
    """The first is the result, and the rest qualify it."""
    tables: Sequence[TextTable] = ()
    details: Sequence[TextTable] = ()
    """Tables that a page keeps behind an expander."""


def shown(value: Number, style: Style = "amount") -> str:
    return number(math.nan if value is None else value, style)


def shown_span(ends: tuple[Number, Number], style: Style) -> str:
    low, high = ends
    return DASH if low is None else span(low, math.inf if high is None else high, style)


def shown_change(before: Number, after: Number, style: Style) -> str:
    step = math.nan if before is None or after is None else after - before
    return ("+" if step > 0 else "") + number(step, style).replace("%", " points")


def fields_of(result: Any, plan: Plan) -> dict[str, Any]:
    """A result's fields but its plan, with counts in the shape that `evaluate --json` gives."""
    data = {name: value for name, value in vars(result).items() if name not in ("plan", "words")}
    for name, value in data.items():
        if name == "subsets":
            data[name] = [fields_of(each, plan) for each in value]
        elif isinstance(value, Point):
            data[name] = value.as_dict([plan.optimize])
        elif isinstance(value, Counts):
            metrics = {key: float(value[key]) for key in (*STANDARD_KEYS, plan.optimize)}
            data[name] = {"counts": {c: getattr(value, c) for c in CELLS}, "metrics": metrics}
    if isinstance(result, Evaluation):
        data[f"{result.kind}s"] = data.pop("subsets")
    return data


def label_in_prose(measure: Metric) -> str:
    return in_prose(measure) + comparable_label(measure).removeprefix(measure.label)


def value_text(measure: Metric, counts: Counts | None) -> str:
    return DASH if counts is None else number(float(measure(counts)), measure.style)


def comparable_text(measure: Metric, counts: Counts | None) -> str:
    return number(float(comparable(measure, counts)), measure.style)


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


def stacked_tables(tables: Mapping[str, Any], heading: str) -> Any:
    """Data frames by name as one, with the names in a first column."""
    import pandas as pd

    return pd.concat(tables, names=[heading]).reset_index(heading).reset_index(drop=True)
