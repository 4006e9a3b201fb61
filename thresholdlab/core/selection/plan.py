"""Everything that the user has said about how to choose. Each field is an option of `choose`."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

from thresholdlab.core.arrays import Floats, as_seed, as_share
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, Point, metric
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.joint.curves import checked_average
from thresholdlab.core.numbers import number, typed_number
from thresholdlab.core.selection.exact import best
from thresholdlab.core.selection.goals import Action, Constraint, Goal, PerThreshold
from thresholdlab.core.selection.guarantee import RULE_OUT_KEYS, guarantee
from thresholdlab.core.selection.stable import recommend
from thresholdlab.core.selection.zones import Zones, best_zones, target_zones

METHODS = ("exact", "stable")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What you want of a threshold, what you assume, and how it is to be chosen.

    Parameters
    ----------
    optimize : str, optional
        A metric. By default cost if costs are given, what is most useful under a guarantee, or
        else F1.
    require : sequence of str, optional
        Constraints, such as "recall>=0.9". Among labels or segments they bound the total, unless
        they begin with "each".
    average : {"macro", "micro"}, optional
        For labels or segments: the mean of their metrics, or the metric of their summed counts.
        By default macro for labels and micro for segments.
    per : str, optional
        A column of segments, each of which gets a threshold of its own.
    method : {"exact", "stable"}, default "exact"
        The best threshold on these rows, or the one expected to do best on new rows.
    confidence : float, optional
        Guarantee the constraints, or the two targets, on new data with this confidence.
    cost_tp, cost_fp, cost_fn, cost_tn : float or str
        Each outcome's cost: a number, a column, or a multiple such as "0.02*amount". By default
        an error costs 1.
    prevalence, volume : float, optional
        The positives' share in use, and how many cases the counts are for.
    prior : float, default 0.5
        The positives' share for prior-adjusted accuracy.
    capacity, review_cost : float, optional
        For two thresholds of least cost: how many cases can be reviewed (below 1, a share), and
        what one review costs.
    rule_out, rule_in : str, optional
        For two thresholds with the smallest review zone: the target of each.
    seed : int, default 0
        For resampling.

    Examples
    --------
    >>> Plan(optimize="precision", require=["recall>=90%"]).describe()
    'highest precision with recall ≥ 90%'
    """

    optimize: str = ""
    require: tuple[str, ...] = ()
    average: str | None = None
    per: str | None = None
    method: str = "exact"
    confidence: float | None = None
    cost_tp: float | str = 0.0
    cost_fp: float | str = 1.0
    cost_fn: float | str = 1.0
    cost_tn: float | str = 0.0
    prevalence: float | None = None
    volume: float | None = None
    prior: float = 0.5
    capacity: float | None = None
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
            "seed": as_seed(self.seed),
        }
        for cell, cost in self.costs.items():
            constant = typed_number(cost) if isinstance(cost, str) else float(cost)
            tidied[f"cost_{cell}"] = cost if constant is None else constant
        for name in ("confidence", "prevalence", "volume", "prior", "capacity", "review_cost"):
            if getattr(self, name) is not None:
                tidied[name] = float(getattr(self, name))
        for name in ("rule_out", "rule_in"):
            if getattr(self, name) is not None:
                tidied[name] = str(Constraint.parse(getattr(self, name)))
        if self.per is not None:
            tidied["per"] = str(self.per)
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
    def is_joint(self) -> bool:
        """Whether it speaks of several labels or segments."""
        is_scoped = any(each.scope for each in self.goal.constraints)
        return is_scoped or (self.average, self.per) != (None, None)

    @property
    def is_exact(self) -> bool:
        """Whether this is the plain search for one best threshold."""
        return self.method == "exact" and self.confidence is None and not self.has_zones

    @property
    def targets(self) -> list[tuple[Action, Constraint]]:
        """Every constraint and target, with the threshold that it binds."""
        texts = PerThreshold((*self.require, self.rule_in), (self.rule_out,))
        return [
            (action, Constraint.parse(text))
            for action, bounds in texts.items()
            for text in filter(None, bounds)
        ]

    def changes(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}

    def without_cost_columns(self) -> Plan:
        """For other data, in which those columns mean nothing."""
        if not any(isinstance(cost, str) for cost in self.costs.values()):
            return self
        return replace(self, cost_tp=0.0, cost_fp=1.0, cost_fn=1.0, cost_tn=0.0)

    def for_one(self) -> Plan:
        """For one label or segment alone, with the constraints that bind each of them."""
        bounds = (c for c in self.goal.constraints if c.scope == "each" or self.confidence)
        require = tuple(str(replace(bound, scope="")) for bound in bounds)
        return replace(self, average=None, per=None, require=require)

    def price(self, curve: Curve) -> Curve:
        """The curve under this plan's costs, if it states any."""
        if not self.has_costs or curve.priced_as == self.costs:
            return curve
        priced = curve.with_costs(
            **{cell: _cost(cost, cell, curve) for cell, cost in self.costs.items()}
        )
        return replace(priced, priced_as=self.costs)

    def apply(self, curve: Curve) -> Curve:
        """The curve under this plan's costs, prior and prevalence.

        What the plan does not state stays as the curve has it. Applying it again costs nothing.
        """
        self._require_one_curve()
        return self.assume(curve)

    def assume(self, curve: Curve) -> Curve:
        """Like `apply`, for a curve that may be one of several under this plan."""
        curve, stated = self.price(curve), self.changes()
        if "prior" in stated:
            curve = curve.with_prior(self.prior)
        if stated.keys() & {"prevalence", "volume"}:
            volume = curve.volume if self.volume is None else self.volume
            curve = curve.with_prevalence(self.prevalence or curve.prevalence, volume=volume)
        return curve

    def choose(self, curve: Curve) -> PerThreshold[Point]:
        """The plan's pick, on a curve that it has been applied to or on a part of one."""
        self._require_one_curve()
        if self.has_zones:
            found = self._zones(curve)
            return PerThreshold(found.upper, found.lower)
        if self.confidence is not None:
            point = guarantee(
                curve, self.require, confidence=self.confidence, optimize=self.optimize
            )
        elif self.method == "stable":
            point = recommend(curve, self.optimize, require=self.require, seed=self.seed)
        else:
            point = best(curve, self.optimize, require=self.require)
        return PerThreshold(point)

    def _require_one_curve(self) -> None:
        if self.per is not None:
            raise InputError(
                "This works with one threshold, not one for each segment. Leave out ",
                Option("per"),
                ".",
            )
        if self.is_joint:
            scoped = [repr(str(each)) for each in self.goal.constraints if each.scope]
            raise InputError(
                "There is one threshold here, and ",
                scoped[0] if scoped else Option("average"),
                " is for several labels or segments.",
            )

    def _zones(self, curve: Curve) -> Zones:
        if self.rule_out and self.rule_in:
            return target_zones(
                curve, rule_out=self.rule_out, rule_in=self.rule_in, confidence=self.confidence
            )
        return best_zones(curve, capacity=self.capacity, review_cost=self.review_cost or 0.0)

    def without_zones(self) -> Plan:
        """For one threshold. A guarantee of the two targets goes with them."""
        return replace(
            self,
            capacity=None,
            review_cost=None,
            rule_out=None,
            rule_in=None,
            confidence=None if self.rule_out else self.confidence,
        )

    def describe(self) -> str:
        """For people: `highest recall with FPR ≤ 1%, guaranteed at 95% confidence`."""
        sure = f", guaranteed at {100 * self.confidence:g}% confidence" if self.confidence else ""
        if self.rule_out and self.rule_in:
            out, into = (
                Constraint.parse(text).describe() for text in (self.rule_out, self.rule_in)
            )
            return f"smallest review zone that rules out with {out} and rules in with {into}{sure}"
        if self.has_zones:
            room = self.capacity
            limit = "" if room is None else number(room, "percent" if 0 < room < 1 else "amount")
            return f"lowest cost with reviews{limit and f' of at most {limit}'}"
        goal = self.goal.describe().replace(in_prose(self.goal.metric), self.total_name(), 1)
        return goal + sure + " to expect on new rows" * (self.method == "stable")

    def total_name(self, key: str | None = None, average: str | None = None) -> str:
        """For people: `macro F1`. Amounts are always summed, and so by default are segments."""
        measure, average = metric(key or self.optimize), average or self.average
        is_plain = not average or measure.style == "amount" or (self.per and average == "micro")
        return in_prose(measure) if is_plain else f"{average} {in_prose(measure)}"

    def _default_metric(self) -> str:
        if self.has_zones:
            return "f1" if self.rule_out else "cost"
        if self.has_costs:
            return "cost"
        if self.confidence is None:
            return "f1"
        bounded = {each.metric.key for each in Goal.parse("f1", self.require).constraints}
        return "specificity" if bounded <= RULE_OUT_KEYS else "recall"

    def _check(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"The method is 'exact' or 'stable', not {self.method!r}.")
        if self.average is not None:
            checked_average(self.average)
        if self.has_zones and self.is_joint:
            raise InputError("A review zone cannot go with a threshold for each label or segment.")
        as_share(self.prior, "The prior")
        if self.prevalence is not None:
            as_share(self.prevalence, "The prevalence")
        if self.confidence is not None:
            as_share(self.confidence, "The confidence")
            if not (self.require or self.rule_out):
                raise InputError("A confidence needs a constraint to guarantee, such as fpr<=0.01.")
            if self.method != "exact":
                raise InputError("A guarantee is a method of its own: drop the stable method.")
        if (self.rule_out is None) != (self.rule_in is None):
            raise InputError("Two thresholds need both a rule-out and a rule-in target.")
        if self.rule_out and (self.capacity, self.review_cost) != (None, None):
            raise InputError("Give rule-out and rule-in targets or a review capacity, not both.")
        if self.has_zones and (self.require or self.method != "exact"):
            raise InputError("Constraints and the stable method apply to one threshold, not two.")


def _cost(cost: float | str, cell: str, curve: Curve) -> float | Floats:
    """A constant, or a value for each row from `amount`, `-amount`, `0.02*amount` or `amount*2`."""
    if not isinstance(cost, str):
        return cost
    if curve.column is None or curve.rows is None:
        raise InputError(f"The cost {cost!r} is no number, and this curve has no columns.")
    needed = curve.rows.positives if cell in ("tp", "fn") else curve.rows.negatives
    first, _, second = cost.replace("×", "*").partition("*")
    for multiple, name in ((first, second), (second, first)):
        if name and (factor := typed_number(multiple)) is not None:
            return factor * curve.column(name.strip(), needed)
    name = cost.strip()
    values = curve.column(name.removeprefix("-").strip(), needed)
    return -values if name.startswith("-") else values
