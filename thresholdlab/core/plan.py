"""Everything that the user has said about how to choose. Each field is an option of `choose`."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

from thresholdlab.core.arrays import Floats, as_share
from thresholdlab.core.bootstrap import Bootstrap, Progress, bootstrap
from thresholdlab.core.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.goals import Constraint, Goal
from thresholdlab.core.guarantee import guarantee
from thresholdlab.core.metrics import CELLS
from thresholdlab.core.point import Point
from thresholdlab.core.recommend import recommend
from thresholdlab.core.selection import best
from thresholdlab.core.wording import number
from thresholdlab.core.zones import Zones, best_zones, target_zones

METHODS = ("exact", "stable")
Columns = Callable[[str], Floats]
"""Gives a named column's value for every row."""

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_MONEY = " $€£¥"
_SCALED_COLUMN = re.compile(
    rf"(?:(?P<factor>{_NUMBER})\s*[*×]|(?P<minus>-))?\s*(?P<column>.+)", re.S
)


@dataclass(frozen=True, kw_only=True)
class Plan:
    optimize: str = ""
    """By default cost if costs are given, what is most useful under a guarantee, or else F1."""
    require: tuple[str, ...] = ()
    method: str = "exact"
    confidence: float | None = None
    """If set, the constraints must hold on new data with this confidence."""
    cost_tp: float | str = 0.0
    """Each cost is a number, a column's name, or a multiple such as `0.02*amount`."""
    cost_fp: float | str = 1.0
    cost_fn: float | str = 1.0
    cost_tn: float | str = 0.0
    prevalence: float | None = None
    volume: float | None = None
    prior: float = 0.5
    capacity: float | None = None
    """How many cases can be reviewed: below 1 a share, otherwise a number."""
    review_cost: float | None = None
    rule_out: str | None = None
    rule_in: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        optimize = self._default_metric() if self.has_zones or not self.optimize else self.optimize
        goal = Goal.parse(optimize, self.require)
        tidied: dict[str, Any] = {
            "optimize": goal.metric.key,
            "require": tuple(map(str, goal.constraints)),
        }
        for name, cost in self.costs.items():
            if not isinstance(cost, str) or re.fullmatch(_NUMBER, cost.strip(_MONEY)):
                tidied[f"cost_{name}"] = float(
                    cost.strip(_MONEY) if isinstance(cost, str) else cost
                )
            elif re.fullmatch(r"[-+]?\d[\d,.]*", cost.strip(_MONEY)):
                raise InputError(f"Write the cost {cost!r} without commas, such as 1000 or 2.5.")
        for name in ("confidence", "prevalence", "volume", "prior", "capacity", "review_cost"):
            if getattr(self, name) is not None:
                tidied[name] = float(getattr(self, name))
        for name in ("rule_out", "rule_in"):
            if getattr(self, name) is not None:
                tidied[name] = str(Constraint.parse(getattr(self, name)))
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        self._check()

    @property
    def goal(self) -> Goal:
        return Goal.parse(self.optimize, self.require)

    @property
    def costs(self) -> dict[str, float | str]:
        return {cell: getattr(self, f"cost_{cell}") for cell in CELLS}

    @property
    def has_costs(self) -> bool:
        return any(name.startswith("cost_") for name in self.changes())

    @property
    def has_zones(self) -> bool:
        return (self.capacity, self.review_cost, self.rule_out) != (None, None, None)

    @property
    def is_exact(self) -> bool:
        """Whether this is the plain search for one best threshold."""
        return self.method == "exact" and self.confidence is None and not self.has_zones

    @property
    def targets(self) -> list[tuple[int, Constraint]]:
        """Every constraint and target, with the bar that it binds: 0 flags and 1 reviews."""
        texts = [*((0, text) for text in (*self.require, self.rule_in)), (1, self.rule_out)]
        return [(bar, Constraint.parse(text)) for bar, text in texts if text]

    def changes(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}

    def without_cost_columns(self) -> Plan:
        """For other data, in which those columns mean nothing."""
        if not any(isinstance(cost, str) for cost in self.costs.values()):
            return self
        return replace(self, cost_tp=0.0, cost_fp=1.0, cost_fn=1.0, cost_tn=0.0)

    def price(self, curve: Curve, columns: Columns | None = None) -> Curve:
        return curve.with_costs(**{cell: _cost(cost, columns) for cell, cost in self.costs.items()})

    def in_use(self, curve: Curve) -> Curve:
        return curve.with_prior(self.prior).with_prevalence(self.prevalence, volume=self.volume)

    def apply(self, curve: Curve, columns: Columns | None = None) -> Curve:
        """The curve under this plan's costs, prior and prevalence."""
        return self.in_use(self.price(curve, columns))

    def choose(self, curve: Curve) -> tuple[Point, ...]:
        """The point to flag from and, with zones, the one to review from, on an applied curve."""
        if self.has_zones:
            found = self._zones(curve)
            return found.upper, found.lower
        if self.confidence is not None:
            sure = self.confidence
            return (guarantee(curve, self.require, confidence=sure, optimize=self.optimize),)
        if self.method == "stable":
            return (recommend(curve, self.optimize, require=self.require, seed=self.seed),)
        return (best(curve, self.optimize, require=self.require),)

    def resample(
        self, curve: Curve, *, n_resamples: int | None = None, progress: Progress | None = None
    ) -> tuple[Bootstrap, ...]:
        """For each point of `choose`, how it fares when the whole choice is made again."""
        bars = 1 + self.has_zones

        def repeat(bar: int) -> Bootstrap:
            return bootstrap(
                curve,
                self.optimize,
                require=self.require,
                n_resamples=n_resamples or (1000 if self.is_exact else 200),
                seed=self.seed,
                select=None if self.is_exact else lambda resample: self.choose(resample)[bar],
                progress=progress and (lambda share: progress((bar + share) / bars)),
            )

        return tuple(map(repeat, range(bars)))

    def _zones(self, curve: Curve) -> Zones:
        if self.rule_out and self.rule_in:
            return target_zones(curve, rule_out=self.rule_out, rule_in=self.rule_in)
        return best_zones(curve, capacity=self.capacity, review_cost=self.review_cost or 0.0)

    def without_zones(self) -> Plan:
        return replace(self, capacity=None, review_cost=None, rule_out=None, rule_in=None)

    def describe(self) -> str:
        """For people: `highest recall with FPR ≤ 1%, guaranteed at 95% confidence`."""
        if self.rule_out and self.rule_in:
            out, into = (
                Constraint.parse(text).describe() for text in (self.rule_out, self.rule_in)
            )
            return f"smallest review zone that rules out with {out} and rules in with {into}"
        if self.has_zones:
            room = self.capacity
            limit = "" if room is None else number(room, "percent" if 0 < room < 1 else "amount")
            return f"lowest cost with reviews{limit and f' of at most {limit}'}"
        if self.confidence is not None:
            return f"{self.goal.describe()}, guaranteed at {100 * self.confidence:g}% confidence"
        return self.goal.describe() + (" to expect on new rows" if self.method == "stable" else "")

    def _default_metric(self) -> str:
        if self.has_zones:
            return "f1" if self.rule_out else "cost"
        if self.has_costs:
            return "cost"
        if self.confidence is None:
            return "f1"
        bounded = {each.metric.key for each in Goal.parse("f1", self.require).constraints}
        return "specificity" if bounded <= {"recall", "fnr"} else "recall"

    def _check(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"The method is 'exact' or 'stable', not {self.method!r}.")
        if not isinstance(self.seed, int) or self.seed < 0:
            raise InputError(f"The seed must be a whole number from 0, but it is {self.seed!r}.")
        as_share(self.prior, "The prior")
        if self.prevalence is not None:
            as_share(self.prevalence, "The prevalence")
        if self.confidence is not None:
            as_share(self.confidence, "The confidence")
            if not self.require:
                raise InputError("A confidence needs a constraint to guarantee, such as fpr<=0.01.")
            if self.method != "exact":
                raise InputError("A guarantee is a method of its own: drop the stable method.")
        if (self.rule_out is None) != (self.rule_in is None):
            raise InputError("Two thresholds need both a rule-out and a rule-in target.")
        if self.rule_out and (self.capacity, self.review_cost) != (None, None):
            raise InputError("Give rule-out and rule-in targets or a review capacity, not both.")
        if self.has_zones and (self.require or self.method != "exact"):
            raise InputError("Constraints and the stable method apply to one threshold, not two.")


def _cost(cost: float | str, columns: Columns | None) -> float | Floats:
    if not isinstance(cost, str):
        return cost
    parts = _SCALED_COLUMN.fullmatch(cost.strip())
    if columns is None or parts is None:
        raise InputError(f"The cost {cost!r} is no number, and no column of the data.")
    factor = float(parts["factor"] or (-1 if parts["minus"] else 1))
    values = columns(parts["column"])
    return values if factor == 1 else factor * values
