"""Costs as a plan states them, and the expected saving from flagging a row."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import Rows
from thresholdlab.core.errors import InputError, Message, Option
from thresholdlab.core.numbers import typed_number
from thresholdlab.core.text import quoted

Costs = Mapping[str, float | str]
"""By cell: a number, a column, or a multiple of one."""


_FEWEST_TO_TELL = 20
OVERFITTED = Message(
    "Isotonic steps follow the luck of these labels, and amounts then reorder the rows by it. "
    "Nothing can be guaranteed or estimated for new rows. Use ",
    Option("recalibrate", "platt"),
    ".",
)


def cost_term(cost: float | str) -> tuple[float, str | None]:
    """A cost as a factor, and any column that it multiplies.

    >>> [cost_term(cost) for cost in (5.0, "-amount", "0.02*amount", "amount * 2")]
    [(5.0, None), (-1.0, 'amount'), (0.02, 'amount'), (2.0, 'amount')]
    """
    if not isinstance(cost, str):
        return cost, None
    first, _, second = cost.replace("×", "*").partition("*")
    for multiple, name in ((first, second), (second, first)):
        if name and (factor := typed_number(multiple)) is not None:
            return factor, name.strip()
    name = cost.strip()
    return -1.0 if name.startswith("-") else 1.0, name.removeprefix("-").strip()


def cost_columns(costs: Costs) -> list[str]:
    return list(dict.fromkeys(filter(None, (cost_term(cost)[1] for cost in costs.values()))))


def priced(curve: Curve, costs: Costs) -> Curve:
    """The curve under these costs. A row needs an amount only for its own class's outcomes."""

    def cost(cell: str) -> float | Floats:
        factor, name = cost_term(costs[cell])
        if name is None:
            return factor
        if curve.column is None or curve.rows is None:
            raise InputError(
                f"The cost {costs[cell]!r} is no number, and these scores come with no columns. "
                "Give a frame that has it, or a curve with the same costs by row."
            )
        needed = curve.rows.positives if cell in ("tp", "fn") else curve.rows.negatives
        return factor * curve.column(name, needed)

    return replace(curve.with_costs(**{cell: cost(cell) for cell in costs}), priced_as=costs)


def expected_saving(probability: Any, costs: Costs, column: Callable[[str], Any]) -> Any:
    """The expected cost of passing a row, less that of flagging it (Elkan, 2001).

    Generated code runs this on expressions in place of arrays, and so rounds alike.
    """

    def cost(cell: str) -> Any:
        factor, name = cost_term(costs[cell])
        return factor if name is None else column(name) if factor == 1 else factor * column(name)

    def regret(wrong: str, right: str) -> Any:
        return cost(wrong) - cost(right) if costs[right] else cost(wrong)

    return probability * regret("fn", "tp") - (1 - probability) * regret("fp", "tn")


def by_saving(curve: Curve, costs: Costs) -> Curve:
    """The same rows, with the expected saving from flagging each in place of its probability."""
    curve = curve.probabilities or curve
    rows, column = curve.rows, curve.column
    if rows is None or column is None or not cost_columns(costs):
        raise InputError(
            Option("expected_cost"),
            " needs rows whose costs differ. Name a column of them, as in ",
            Option("cost_fn", "amount"),
            ".",
        )
    if curve.lower_is_positive or not curve.is_probability:
        raise InputError(Option("expected_cost"), " needs probabilities. Recalibrate the scores.")
    is_used = rows.positives | rows.negatives
    for name in cost_columns(costs):
        _refuse_leak(name, column(name, is_used), rows)
    is_scored = rows.keys > -np.inf
    probability = np.where(is_scored, rows.keys.astype(np.float64), 0)
    keys = expected_saving(probability, costs, lambda name: column(name, is_used))
    keys[~is_scored] = -np.inf
    unpriced = replace(curve, given_costs=None, priced_as=None)
    unfit = curve.unfit or (InputError(*OVERFITTED.parts) if curve.is_isotonic else None)
    return replace(unpriced.with_keys(keys), probabilities=curve, unfit=unfit)


def _refuse_leak(name: str, amounts: Floats, rows: Rows) -> None:
    """A column such as the loss from a fraud is known only once the label is."""
    sides = amounts[rows.positives], amounts[rows.negatives]
    for own, other in (sides, sides[::-1]) if min(map(len, sides)) >= _FEWEST_TO_TELL else ():
        if not np.ptp(own) and np.mean(other == own[0]) < 0.5:
            raise InputError(
                f"{quoted(name)} is {own[0]:g} throughout one class, so it gives the label away. ",
                Option("expected_cost"),
                " needs amounts that are known before the label is.",
            )
