"""Costs as a plan states them, and the expected saving from flagging a row."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.numbers import typed_number

Costs = Mapping[str, float | str]
"""By cell: a number, a column, or a multiple of one."""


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
                f"The cost {costs[cell]!r} is no number, and this curve has no columns."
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
    is_scored = rows.keys > -np.inf
    probability = np.where(is_scored, rows.keys.astype(np.float64), 0)
    keys = expected_saving(probability, costs, lambda name: column(name, is_used))
    keys[~is_scored] = -np.inf
    unpriced = replace(curve, given_costs=None, priced_as=None)
    return replace(unpriced.with_keys(keys), probabilities=curve)
