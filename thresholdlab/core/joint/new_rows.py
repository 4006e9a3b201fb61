"""What a threshold for each curve is worth on new rows, beside one shared threshold and 0.5."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.curve.metrics import Counts, Metric, metric
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.errors import InputError
from thresholdlab.core.joint.choose import assumed, pursue
from thresholdlab.core.joint.curves import Curves, Points
from thresholdlab.core.joint.intervals import Decided, Influence
from thresholdlab.core.joint.sample import Sample
from thresholdlab.core.joint.shared import best_shared
from thresholdlab.core.joint.totals import JointGoal
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.intervals import Interval


@dataclass(frozen=True)
class RuleEstimate:
    """One rule on these rows, and what to expect of it on new ones."""

    points: Points
    """Chosen and counted on all the rows."""
    held_out: Points
    """The counts when each row is decided by thresholds that were chosen without it."""
    value: float
    """The goal's total of those counts: the estimate for new rows."""
    interval: Interval


@dataclass(frozen=True)
class RuleComparison:
    """Three rules side by side. Made by `compare_rules`."""

    optimize: str
    each: RuleEstimate
    shared: RuleEstimate
    default: RuleEstimate | None
    """A threshold of 0.5, where the scores are probabilities."""
    difference: Interval
    """For the goal's total on new rows: with a threshold each, less with the shared one."""
    notes: tuple[str, ...] = ()

    @property
    def metric(self) -> Metric:
        """What the rules are judged by."""
        return metric(self.optimize)

    @property
    def winner(self) -> str | None:
        """Which rule is better beyond noise: "each", "shared" or None."""
        if np.isnan(self.difference.low) or 0 in self.difference:
            return None
        return "each" if (self.difference.low > 0) == self.metric.higher_is_better else "shared"

    @property
    def verdict(self) -> str:
        """The comparison in a sentence."""
        noun, style = self.each.points.curves.noun, self.metric.style
        verbs = {"each": "beats", "shared": "does worse than", None: "is not clearly better than"}
        return (
            f"On new rows, a threshold for each {noun} {verbs[self.winner]} one shared threshold: "
            f"{in_prose(self.metric)} {number(self.each.value, style)} against "
            f"{number(self.shared.value, style)}."
        )


def compare_rules(
    curves: Curves,
    plan: Plan | str = "f1",
    *,
    average: str | None = None,
    folds: int = 5,
) -> RuleComparison:
    """Estimate what a threshold for each curve, one shared threshold and 0.5 do on new rows.

    The whole choice is repeated without each fold of the rows, and judged on that fold.

    Parameters
    ----------
    curves : Curves
        From `sweep_labels` or `sweep_segments`.
    plan : Plan or str, default "f1"
        As in `choose_each`, or a metric. Its seed deals the folds.
    average : {"macro", "micro"}, optional
        By default macro for labels and micro for segments.
    folds : int, default 5
        How many parts the rows are dealt into. Rows of one of the curves' `groups` stay together.

    Returns
    -------
    RuleComparison
        The estimates `each`, `shared` and `default` with 95% intervals, the paired `difference`
        of the first two, and a `verdict`.

    Examples
    --------
    >>> import numpy as np
    >>> from thresholdlab import sweep_labels
    >>> truth = np.tile([[1, 0], [0, 1]], (50, 1))
    >>> compare_rules(sweep_labels(truth, truth + [0, 5])).winner
    'each'
    """
    if not isinstance(folds, int) or folds < 2:
        raise InputError(f"The number of folds must be a whole number from 2, not {folds!r}.")
    plan = plan if isinstance(plan, Plan) else Plan(optimize=plan)
    curves = assumed(curves, plan)
    chosen, sample, measure = pursue(curves, plan, average), Sample.of(curves), plan.goal.metric
    rules = {"each": chosen, "shared": chosen.shared}
    if all(curve.is_probability for curve in curves.values() if len(curve.ranking.landmarks) > 1):
        rules["default"] = curves.at(0.5, average=chosen.average)

    parts: dict[str, list[Decided]] = {name: [] for name in rules}
    failures = 0
    for cases in sample.deal(folds, plan.seed):
        rest, fold = sample.taking(sample.cases - cases).curves, sample.taking(cases)
        picks, has_failed = _chosen_again(rest, plan, chosen)
        failures += has_failed
        for name, decided in parts.items():
            decided.append(Decided(fold, picks.get(name, rules[name]).thresholds))

    estimates, effects = {}, {}
    for name, points in rules.items():
        held_out = _pooled(points, parts[name])
        effects[name] = Influence.of(held_out, parts[name], measure)
        interval = effects[name].interval(0.95)
        estimates[name] = RuleEstimate(points, held_out, held_out[measure.key], interval)
    notes = []
    if failures:
        notes.append(
            f"The goal was out of reach without {failures} of the {folds} folds. The nearest "
            "shared threshold stood in there, so the estimate is rough."
        )
    if not _meets(chosen.shared, plan):
        notes.append("No shared threshold meets the constraints. The nearest is shown.")
    return RuleComparison(
        measure.key,
        estimates["each"],
        estimates["shared"],
        estimates.get("default"),
        (effects["each"] - effects["shared"]).interval(0.95),
        tuple(notes),
    )


def _chosen_again(rest: Curves, plan: Plan, chosen: Points) -> tuple[dict[str, Points], bool]:
    """The rules from part of the rows, and whether the goal was out of reach there."""
    if not rest.is_tuned.any():
        raise InputError("There are too few cases of a class to estimate anything for new rows.")
    share = rest.at(None).summed.total / chosen.summed.total
    plan = replace(plan, require=tuple(str(c.pro_rata(share)) for c in plan.goal.constraints))
    try:
        found = pursue(rest, plan, chosen.average)
    except GoalNotMetError:
        nearest = best_shared(JointGoal(rest, plan.goal, chosen.average))
        return {"each": nearest, "shared": nearest}, True
    return {"each": found, "shared": found.shared}, False


def _pooled(points: Points, parts: list[Decided]) -> Points:
    """The points, with the folds' counts added up: a rare label has too few cases in any one."""
    counts = [part.sample.curves.at(part.thresholds).counts for part in parts]
    sums = Counts.stacked(counts).map(lambda values: values.reshape(len(parts), -1).sum(axis=0))
    return Points(points.curves, points.thresholds, sums, points.average)


def _meets(points: Points, plan: Plan) -> bool:
    bounds = [replace(b, scope="each") if plan.confidence else b for b in plan.goal.constraints]
    joint = JointGoal.parse(points.curves, plan.optimize, bounds, points.average)
    totals = (b.shortfall(points.total(b.metric.key, b.scope)) == 0 for b in joint.on_totals)
    each = joint.meets_own_bounds(points.counts, np.arange(len(points.curves)))
    return all(totals) and bool(each.all())
