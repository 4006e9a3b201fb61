"""What a threshold for each curve is worth on new rows, beside one shared threshold and 0.5."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np

from thresholdlab.core.curve.metrics import Counts, Metric, metric
from thresholdlab.core.curve.parts import Curves, Points
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.selection.parts import assumed, joint_goal, pursue, settled, unmet
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.totals import best_shared
from thresholdlab.core.text import listed
from thresholdlab.core.uncertainty.intervals import Interval
from thresholdlab.core.uncertainty.totals import Decided, Influence, Sample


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


_VERDICTS = {"each": "beats", "shared": "does worse than", None: "is not clearly better than"}
Rival = Literal["each", "shared", "default"]


def verdict_of(noun: str, winner: str | None, figures: str, *, can_share: bool) -> str:
    if can_share:
        verb = _VERDICTS[winner]
        return f"On new rows, a threshold for each {noun} {verb} one shared threshold: {figures}."
    return (
        f"No one threshold meets the constraints, and a threshold for each {noun} does. "
        f"On new rows, expect {figures} with the nearest."
    )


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
    can_share: bool = True
    """Whether the shared threshold meets the constraints. If not, it cannot win."""

    @property
    def metric(self) -> Metric:
        """What the rules are judged by."""
        return metric(self.optimize)

    @property
    def winner(self) -> Literal["each", "shared"] | None:
        """Which rule is better beyond noise: "each", "shared" or None."""
        if not self.can_share:
            return "each"
        if np.isnan(self.difference.low) or 0 in self.difference:
            return None
        return "each" if (self.difference.low > 0) == self.metric.higher_is_better else "shared"

    @property
    def verdict(self) -> str:
        """The comparison in a sentence."""
        each, shared = (number(own.value, self.metric.style) for own in (self.each, self.shared))
        figures = f"{in_prose(self.metric)} {each} against {shared}"
        return verdict_of(
            self.each.points.curves.noun, self.winner, figures, can_share=self.can_share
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
    plan = plan if isinstance(plan, Plan) else Plan(optimize=plan)
    plan = settled(replace(plan, average=average or plan.average), curves)
    return cross_validated(pursue(assumed(curves, plan), plan), plan, folds)


def cross_validated(chosen: Points, plan: Plan, folds: int) -> RuleComparison:
    """For what a settled plan has picked."""
    if not isinstance(folds, int) or folds < 2:
        raise InputError(f"The number of folds must be a whole number from 2, not {folds!r}.")
    sample, measure, rules = Sample.of(chosen.curves), plan.goal.metric, rivals(chosen)
    dealt, picks = sample.deal(folds, plan.seed), []
    for cases in dealt:
        picks.append(_chosen_again(sample.taking(sample.cases - cases).curves, plan, chosen))
    held = [sample.taking(cases) for cases in dealt]
    estimates, influences = {}, {}
    for name, points in rules.items():
        own = [found.get(name, points) for found, _ in picks]
        held_out = _pooled(points, held, own)
        decided = [Decided(fold, each.thresholds) for fold, each in zip(held, own, strict=True)]
        influences[name] = Influence.of(held_out, decided, measure)
        interval = influences[name].interval(0.95)
        estimates[name] = RuleEstimate(points, held_out, held_out[measure.key], interval)
    notes = []
    if failures := [stuck for _, stuck in picks if stuck]:
        names = dict.fromkeys(chain(*failures))
        whose = f" for {listed(names)}" * (len(names) < len(chosen.curves))
        notes.append(
            f"Without {len(failures)} of the {folds} folds, the goal was out of reach{whose}. A "
            "shared threshold stood in there, so the estimate is rough."
        )
    can_share = not unmet(chosen.shared, plan)
    if not (can_share or plan.has_zones):
        notes.append("No shared threshold meets the constraints. The nearest is shown.")
    found = RuleComparison(
        measure.key,
        estimates["each"],
        estimates["shared"],
        estimates.get("default"),
        (influences["each"] - influences["shared"]).interval(0.95),
        tuple(notes),
        can_share,
    )
    if can_share and found.winner == "each":
        return replace(found, notes=(*notes, *_bought_with(found, plan)))
    return found


def _bought_with(found: RuleComparison, plan: Plan) -> Iterator[str]:
    """A lead in the goal can come from straying further beyond a bound."""
    for bound in (bound for bound in plan.bounds if bound.scope != "each"):
        key, style = bound.metric.key, bound.metric.style
        each, shared = (own.held_out.total(key, bound.scope) for own in (found.each, found.shared))
        if bound.shortfall(each) > bound.shortfall(shared):
            yield (
                f"Some of the lead over one shared threshold comes from missing "
                f"{bound.unscoped.describe()} by more on new rows: {number(each, style)} against "
                f"{number(shared, style)}."
            )


def rivals(chosen: Points) -> dict[Rival, Points]:
    """A threshold for each, the shared one and, where the scores are probabilities, 0.5."""
    found: dict[Rival, Points] = {"each": chosen, "shared": chosen.shared}
    if chosen.curves.are_probabilities and chosen.review is None:
        found["default"] = chosen.curves.at(0.5, average=chosen.average)
    return found


def _chosen_again(
    rest: Curves, plan: Plan, chosen: Points
) -> tuple[dict[Rival, Points], tuple[str, ...]]:
    """The rules from part of the rows, and the parts for which the goal was out of reach there.

    Only those fall back on the shared threshold, or one rare part would spoil every estimate.
    """
    if not rest.is_tuned.any():
        raise InputError("There are too few cases of a class to estimate anything for new rows.")
    share, stuck = rest.total / chosen.summed.total, tuple[str, ...]()
    bounds = [bound.pro_rata(share) for bound in plan.goal.constraints]
    while (others := replace(rest, untuned=(*rest.untuned, *stuck))).is_tuned.any():
        kept = tuple(str(bound) for bound in bounds if bound.part not in stuck)
        try:
            found = pursue(others, replace(plan, require=kept))
            return {"each": found, "shared": found.shared}, stuck
        except GoalNotMetError as error:
            if set(error.stuck) <= set(stuck):
                break
            stuck += error.stuck
    plan = replace(plan, require=tuple(map(str, bounds)))
    nearest = chosen.shared if plan.has_zones else best_shared(joint_goal(rest, plan))
    return {"each": nearest, "shared": nearest}, tuple(rest)


def _pooled(points: Points, folds: list[Sample], picks: list[Points]) -> Points:
    """The points, with the folds' counts added up: a rare label has too few cases in any one."""
    keys = (points.curves.first.oriented(each.thresholds)[:, None] for each in picks)
    counts = [fold.curves.counts(list(own)) for fold, own in zip(folds, keys, strict=True)]
    sums = Counts.stacked(counts).map(lambda values: values.reshape(len(folds), -1).sum(axis=0))
    review = points.review and _pooled(points.review, folds, [each.cuts.outer for each in picks])
    return Points(points.curves, points.thresholds, sums, points.average, review=review)
