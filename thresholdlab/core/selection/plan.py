"""Everything that the user has said about how to choose. Each field is an option of `choose`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any, cast

import numpy as np

from thresholdlab.core.arrays import as_seed, as_share
from thresholdlab.core.curve.costs import by_saving, cost_columns, priced
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import (
    ABSTAINING_KEYS,
    CELLS,
    VOLUME,
    Counts,
    MetricName,
    OwnKey,
    Point,
    metric,
)
from thresholdlab.core.curve.parts import Action, PerThreshold, checked_average
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.errors import InputError, Option, require_among
from thresholdlab.core.numbers import Rate, number, read_capacity, typed_number
from thresholdlab.core.selection.exact import best
from thresholdlab.core.selection.goals import Constraint, Goal, describe_all
from thresholdlab.core.selection.guarantee import confidence_text, guarantee, usual_aim
from thresholdlab.core.selection.stable import recommend
from thresholdlab.core.selection.zones import Zones, best_zones, target_zones

METHODS = ("exact", "stable")
COVERAGE, ACCURACY, RISK, REVIEW_RATE = ABSTAINING_KEYS
_MEANT = {"accuracy": ACCURACY, "precision": ACCURACY, "fdr": RISK, "flagged": COVERAGE}
_parsed_goal = lru_cache(maxsize=256)(Goal.parse)
_REFUSED = {
    ("label", "per"): "Labels cannot also be divided by segment.",
    ("label", "abstain"): "Abstaining picks one class, and a case here can have several labels.",
    ("label", "recalibrate"): "Recalibrating is for one column of scores, not for many labels.",
    **dict.fromkeys(
        [("label", "expected_cost"), ("abstaining", "expected_cost")],
        "An expected cost is for two classes and one probability.",
    ),
    ("label", "positive"): "With many labels, 1 or yes means that a case has the label.",
    **dict.fromkeys(
        [("label", name) for name in ("percent", "element", "model_positive")],
        "The scores of many labels are cut as they are written, on any scale.",
    ),
    ("label", "prevalence"): "Each label has a prevalence of its own, so one cannot stand for all. "
    "Weight the rows if they were not sampled evenly.",
    **dict.fromkeys(
        [("label", "capacity"), ("segment", "capacity")],
        "One review capacity cannot be shared out among labels or segments. Their review zones "
        "follow from rule-out and rule-in targets, or from the cost of a review.",
    ),
    **dict.fromkeys(
        [("abstaining", "rule_out"), ("abstaining", "rule_in"), ("abstaining", "review_from")],
        "Abstaining has one threshold, below which every case is reviewed.",
    ),
    ("abstaining", "prevalence"): "Abstaining has no positive class, and so no prevalence. Weight "
    "the rows if they were not sampled evenly.",
    **dict.fromkeys(
        [("unlabelled", "prevalence"), ("unlabelled", "confidence")],
        "A prevalence and a guarantee both need labels.",
    ),
}
"""Every option that a kind of data cannot take. docs/labels.md lists them."""


def refuse_unfit(kind: str, options: Mapping[str, object]) -> None:
    """Raise InputError if one of the options that are set cannot go with this kind of data."""
    for name, value in options.items():
        if value is not None and value is not False and (kind, name) in _REFUSED:
            raise InputError(f"{_REFUSED[kind, name]} Leave out ", Option(name), ".")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What you want of a threshold, what you assume, and how it is to be chosen.

    Parameters
    ----------
    optimize : str or function, optional
        A metric, or a function of tp, fp, fn and tn to maximise. By default cost if costs are
        given, what is most useful under a guarantee, or else F1.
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
    expected_cost : bool, default False
        With costs by row, put the threshold on each row's expected saving from flagging it.
    prevalence, volume : float, optional
        The positives' share in use, and how many cases the counts are for.
    prior : float, default 0.5
        The positives' share for prior-adjusted accuracy.
    capacity, review_cost : float, optional
        For two thresholds of least cost: how many cases can be reviewed (below 1, a share; or as
        in "40/day"), and what one review costs.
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
    expected_cost: bool = False
    prevalence: float | None = None
    volume: float | None = None
    prior: float = 0.5
    capacity: float | str | None = None
    review_cost: float | None = None
    rule_out: str | None = None
    rule_in: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("per", *(f"cost_{cell}" for cell in CELLS)):
            if np.ndim(getattr(self, name)):
                raise InputError(
                    Option(name),
                    " takes the name of a column, and not its values. Give those in a frame with "
                    "the labels and scores.",
                )
        bounds = Goal.parse("f1", self.require).constraints
        object.__setattr__(self, "require", tuple(map(str, bounds)))
        is_implied = not self.optimize or (self.has_zones and self.optimize != VOLUME)
        tidied: dict[str, Any] = {
            "optimize": metric(self._default_metric() if is_implied else self.optimize).key,
            "seed": as_seed(self.seed),
            "expected_cost": bool(self.expected_cost),
        }
        for cell, cost in self.costs.items():
            constant = typed_number(cost) if isinstance(cost, str) else float(cost)
            tidied[f"cost_{cell}"] = cost if constant is None else constant
        for name in ("confidence", "prevalence", "volume", "prior", "capacity", "review_cost"):
            if (value := getattr(self, name)) is not None:
                is_typed = name == "capacity" and isinstance(value, str)
                tidied[name] = read_capacity(value) if is_typed else float(value)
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
        # Two functions can have one name.
        parse = Goal.parse if isinstance(self.optimize, OwnKey) else _parsed_goal
        return parse(self.optimize, self.require)

    @property
    def bounds(self) -> list[Constraint]:
        """The constraints, each saying what it bounds. A guarantee is for each part."""
        scope = "each" if self.confidence else self.average or "each"
        return [replace(bound, scope=bound.scope or scope) for bound in self.goal.constraints]

    @property
    def costs(self) -> dict[str, float | str]:
        return {cell: getattr(self, f"cost_{cell}") for cell in CELLS}

    @property
    def pricing(self) -> dict[str, Any]:
        """The fields that say what outcomes cost, and whether the cut is on the expected saving."""
        return {
            name: value for name, value in vars(self).items() if re.match("cost_|expected_", name)
        }

    @property
    def has_costs(self) -> bool:
        return any(name.startswith("cost_") for name in self.changes())

    @property
    def has_zones(self) -> bool:
        return (self.capacity, self.review_cost, self.rule_out) != (None, None, None)

    @property
    def room(self) -> float | None:
        """The capacity as a number of all the cases or, below 1, as a share."""
        if rate := Rate.parse(self.capacity):
            return rate.total if rate.total >= 1 else 0.0
        return cast(float | None, self.capacity)

    @property
    def capacity_text(self) -> str:
        if rate := Rate.parse(self.capacity):
            return rate.describe()
        room = self.room
        return "" if room is None else number(room, "percent" if 0 < room < 1 else "amount")

    @property
    def rates(self) -> list[Rate]:
        """Its limits by the day or the week."""
        return [
            *filter(None, (Rate.parse(self.capacity), *(c.rate for c in self.goal.constraints)))
        ]

    def over(self, days: float) -> Plan:
        """With those limits set for data that spans so many days."""
        bounds = (
            replace(c, rate=c.rate and replace(c.rate, days=days)) for c in self.goal.constraints
        )
        rate = Rate.parse(self.capacity)
        capacity = str(replace(rate, days=days)) if rate else self.capacity
        return replace(self, require=tuple(map(str, bounds)), capacity=capacity)

    @property
    def lacks_code(self) -> bool:
        """Whether the goal is the user's own metric, of which a saved record keeps the name."""
        return self.goal.metric.is_own and not isinstance(self.optimize, OwnKey)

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
        if not cost_columns(self.costs):
            return self
        return replace(self, **Plan().pricing)

    def for_one(self, part: str | None = None) -> Plan:
        """For one label or segment alone, with the constraints that bind it.

        Without a `part` it is for all the rows under one threshold, with the bounds on totals too.
        """
        own = (c for c in self.bounds if c.binds(part) or not (part or c.part))
        bounds = tuple(str(c.unscoped) for c in own)
        aim = "" if self._aims_by_bounds else self.optimize
        confidence = self.confidence if bounds or self.rule_out else None
        return replace(
            self, optimize=aim, require=bounds, confidence=confidence, average=None, per=None
        )

    @property
    def _aims_by_bounds(self) -> bool:
        """A guarantee's usual goal follows from its bounds, which can differ by part."""
        return bool(self.confidence) and self.optimize == self._default_metric()

    @property
    def named_keys(self) -> list[str]:
        """The goal's metric, and those that are bounded."""
        return list(dict.fromkeys([self.optimize, *(each.metric.key for _, each in self.targets)]))

    def assuming(self, curve: Curve) -> Plan:
        """With what was set on the curve, where the plan is silent."""
        said: dict[str, Any] = {"prevalence": curve.prevalence, "volume": curve.volume}
        said["prior"] = None if curve.prior == curve.prevalence else curve.prior
        if curve.priced_as and not self.has_costs:
            said |= {f"cost_{cell}": cost for cell, cost in curve.priced_as.items()}
        stated = self.changes()
        return replace(self, **{k: v for k, v in said.items() if v is not None and k not in stated})

    def price(self, curve: Curve) -> Curve:
        """The curve under this plan's costs, if it states any."""
        is_as_wanted = curve.priced_as == self.costs and (
            curve.probabilities or not self.expected_cost
        )
        if is_as_wanted or not (self.has_costs or self.expected_cost):
            return curve
        return priced(by_saving(curve, self.costs) if self.expected_cost else curve, self.costs)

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
            point = recommend(curve, self.optimize, require=self.require)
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
        return best_zones(curve, capacity=self.room, review_cost=self.review_cost or 0.0)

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
        sure = f", guaranteed at {confidence_text(self.confidence)}" if self.confidence else ""
        if self.rule_out and self.rule_in:
            out, into = (
                Constraint.parse(text).describe() for text in (self.rule_out, self.rule_in)
            )
            return f"smallest review zone that rules out with {out} and rules in with {into}{sure}"
        if self.has_zones and self.optimize != VOLUME:
            limit = self.capacity_text
            return f"lowest cost with reviews{limit and f' of at most {limit}'}"
        if self._aims_by_bounds and any(bound.part for bound in self.bounds):
            return f"best that each can do with {describe_all(self.bounds)}{sure}"
        return (
            self.goal.describe(self.total_name())
            + sure
            + " to expect on new rows" * (self.method == "stable")
        )

    def heading(self, key: str) -> str:
        """A metric's label in a table of parts, which with two thresholds says whose it is."""
        is_unclear = self.has_zones and not key.startswith("flagged") and key != VOLUME
        return metric(key).label + " (flagged)" * is_unclear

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
        return "f1" if self.confidence is None else usual_aim(map(Constraint.parse, self.require))

    def _check(self) -> None:
        require_among("The method", self.method, METHODS)
        if self.average is not None:
            checked_average(self.average)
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
        if any(Constraint.parse(each).scope for each in (self.rule_out, self.rule_in) if each):
            raise InputError("A rule-out or rule-in target is for every part, so it names none.")
        if self.rule_out and (self.capacity, self.review_cost) != (None, None):
            raise InputError("Give rule-out and rule-in targets or a review capacity, not both.")
        if self.volume is not None and self.rates:
            raise InputError(
                f"A limit of {self.rates[0].describe()} is for these rows' own volume. Leave out ",
                Option("volume"),
                ".",
            )
        if self.has_zones and (self.require or self.method != "exact"):
            raise InputError("Constraints and the stable method apply to one threshold, not two.")


def plan_of(
    plan: Plan | MetricName | None, options: dict[str, Any], *, abstains: bool = False
) -> Plan:
    """The plan as the options revise it, and with two thresholds if `review_from` is among them."""
    options, known = dict(options), [each.name for each in fields(Plan)]
    review_from = options.pop("review_from", None)
    if plan is not None and not isinstance(plan, Plan):
        plan, options = None, {"optimize": plan} | options
    if unknown := options.keys() - set(known):
        raise InputError(f"There is no option {min(unknown)!r}. A plan has {', '.join(known)}.")
    if abstains:
        refuse_unfit("abstaining", {"review_from": review_from})
        return abstaining_plan(options, plan)
    plan = replace(plan, **options) if plan else Plan(**options)
    if plan.has_zones and metric(options.get("optimize") or plan.optimize).key != plan.optimize:
        raise InputError(
            "Two thresholds follow from targets or costs, not from a metric to optimize."
        )
    return (
        replace(plan, review_cost=0.0) if review_from is not None and not plan.has_zones else plan
    )


def refuse_early(options: dict[str, Any]) -> None:
    """Raise InputError for options that suit no kind of data, before a large file is read."""
    try:
        abstaining_plan(options)
    except InputError:
        Plan(**options)


def abstaining_plan(options: dict[str, Any], plan: Plan | None = None) -> Plan:
    """The plan that options, on top of any plan, mean for a model that may abstain.

    >>> abstaining_plan({"require": ["accuracy>=97%"]}).describe()
    'highest coverage with accuracy of those answered ≥ 97%'
    """
    stated = plan.changes() if plan else {}
    if plan and replace(plan, optimize="").optimize == plan.optimize:
        del stated["optimize"]  # It was only the default for flagging.
    options = stated | options
    refuse_unfit("abstaining", options)
    wanted = [_as_meant(text) for text in Plan(require=options.get("require", ())).require]
    if (room := options.pop("capacity", None)) is not None:
        if not isinstance(room := Plan(capacity=room).capacity, float) or room >= 1:
            raise InputError("Give ", Option("capacity"), " as a share of the cases, such as 20%.")
        wanted.append(Constraint(metric(REVIEW_RATE), "<=", room))
    if (cost := options.pop("review_cost", None)) is not None:
        if both := [name for name in ("cost_fn", "cost_tn") if options.get(name, cost) != cost]:
            raise InputError("A review has one cost here. Leave out ", Option(both[0]), ".")
        options |= {"cost_fn": cost, "cost_tn": cost}
    bounded = {each.metric.key for each in wanted}
    if options.get("confidence") is not None and bounded & {COVERAGE, REVIEW_RATE}:
        raise InputError("A guarantee is for the accuracy of those answered, or for their risk.")
    if aim := options.get("optimize"):
        aim = _MEANT.get(metric(aim).key, aim)
    elif any(name.startswith("cost_") for name in options):
        aim = "cost"
    elif bounded:
        aim = ACCURACY if bounded <= {COVERAGE, REVIEW_RATE} else COVERAGE
    options.update(optimize=aim or "youden", require=tuple(map(str, wanted)))
    return Plan(**options)


def first_plan(everything: Counts) -> Plan:
    """A plan to start from: the first round accuracy that at least halves the model's errors."""
    errors = everything.negatives / everything.total
    risk = next((each for each in (0.2, 0.1, 0.05, 0.02, 0.01) if each <= errors / 2), 0.001)
    return abstaining_plan({"require": [f"accuracy>={1 - risk:g}"]})


def needs_no_labels(plan: Plan) -> bool:
    """Whether all that it asks for is a limit on what is flagged."""
    has_no_aim = plan.optimize in ("f1", "recall", VOLUME) and not plan.has_zones
    return has_no_aim and bool(plan.require) and all(map(_is_on_volume, plan.goal.constraints))


def unlabelled_plan(plan: Plan) -> Plan:
    """What is left of a plan without labels: to flag as many rows as its limits on that allow."""
    bounds = filter(_is_on_volume, plan.goal.constraints)
    return Plan(
        optimize=VOLUME,
        require=tuple(map(str, bounds)),
        review_cost=0.0 if plan.has_zones else None,
        per=plan.per,
        average=plan.average,
        volume=plan.volume,
        **plan.pricing if plan.expected_cost else {},
    )


def _is_on_volume(bound: Constraint) -> bool:
    return bound.metric.key in ("flagged", "flagged_count")


def _as_meant(text: str) -> Constraint:
    wanted = Constraint.parse(text)
    return replace(wanted, metric=metric(_MEANT.get(wanted.metric.key, wanted.metric.key)))
