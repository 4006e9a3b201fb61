"""A plan carried out on every part of a rule: exactly, stably, with a guarantee or with zones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import AMOUNTS, Point, metric
from thresholdlab.core.curve.parts import Curves, PerThreshold, Placement, Points, Thresholds
from thresholdlab.core.curve.segments import sweep_segments
from thresholdlab.core.curve.tally import Ranking
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import GoalNotMetError, describe_all
from thresholdlab.core.selection.guarantee import promise
from thresholdlab.core.selection.plan import Plan, refuse_unfit
from thresholdlab.core.selection.stable import are_separable, gains_and_losses, smoothed_counts
from thresholdlab.core.selection.totals import (
    Candidates,
    JointGoal,
    best_of,
    best_shared,
    exact_candidates,
    meant,
)
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.core.uncertainty.sizes import risk_of


def choose_each(curves: Curves, plan: Plan, *, average: str | None = None) -> Points:
    """Choose a threshold for each label or segment, as a plan says.

    Parameters
    ----------
    curves : Curves
        From `sweep_labels` or `sweep_segments`.
    plan : Plan
        The goal, the assumptions and the way of choosing. A constraint bounds the total, unless it
        begins with "each", "macro" or "micro". Under a guarantee it holds for each curve.
    average : {"macro", "micro"}, optional
        The mean of the curves' metrics, or the metric of their summed counts. By default macro
        for labels and micro for segments.

    Returns
    -------
    Points
        The `thresholds`, their `counts` under the plan's assumptions, any total by index, and the
        best `shared` threshold.

    Raises
    ------
    GoalNotMetError
        If no thresholds meet the constraints.

    Examples
    --------
    >>> from thresholdlab import sweep_labels
    >>> curves = sweep_labels([[1, 0], [0, 1], [1, 1]], [[0.8, 0.1], [0.6, 0.3], [0.9, 0.2]])
    >>> choose_each(curves, Plan(cost_fn=5, require=["each recall>=0.9"])).thresholds.tolist()
    [0.8, 0.2]
    """
    plan = replace(plan, average=average or plan.average)
    return pursue(assumed(curves, plan), settled(plan, curves))


def settled(plan: Plan, curves: Curves) -> Plan:
    """The plan with its average stated, and its bounds as they are meant for these parts."""
    if not curves.noun:
        return plan
    average = plan.average or curves.default_average
    # A guarantee's bounds are on each part, and so on no total.
    bounds = (meant(c, curves, "" if plan.confidence else average) for c in plan.goal.constraints)
    return replace(plan, average=average, require=tuple(map(str, bounds)))


def assumed(curves: Curves, plan: Plan) -> Curves:
    """The curves under the plan's costs, prior and prevalence."""
    refuse_unfit(curves.noun, vars(plan))
    if curves.whole is None:
        if plan.assume(curves.first) is curves.first:
            return curves
        return replace(curves, by_name={name: plan.assume(curve) for name, curve in curves.items()})
    whole = plan.assume(curves.whole) if curves.noun else plan.apply(curves.whole)
    if whole is curves.whole:
        return curves
    if curves.codes is None:
        return Curves.of(whole)
    return sweep_segments(whole, (curves.codes, list(curves)), untuned=curves.untuned)


def pursue(curves: Curves, plan: Plan) -> Points:
    """A settled plan's pick, on curves that are already under its assumptions."""
    if not curves.noun:
        return points_of_one(curves, plan.choose(curves.first))
    if plan.has_zones:
        return _zones_each(curves, plan)
    if plan.confidence is not None:
        return _guarantee_each(curves, plan)
    joint = joint_goal(curves, plan)
    if not curves.first.is_labelled:
        return best_of(joint, _shared_evenly(joint, exact_candidates(joint)))
    return (
        _recommend_each(joint)
        if plan.method == "stable"
        else best_of(joint, exact_candidates(joint))
    )


def joint_goal(curves: Curves, plan: Plan) -> JointGoal:
    bounds = plan.bounds if plan.confidence else plan.goal.constraints
    return JointGoal.parse(curves, plan.optimize, bounds, plan.average)


def _shared_evenly(joint: JointGoal, found: Candidates) -> Candidates:
    """Without labels nothing says where a budget is best spent, so the parts get like shares.

    None may flag more than the highest share that all of them together can afford.
    """
    curves, counts = joint.curves, found.counts
    limits = (c for c in joint.on_totals if not c.is_minimum)
    budgets = [c.limit * (1 if c.metric.style == "amount" else curves.total) for c in limits]
    shares = np.nan_to_num(counts["flagged"])
    order = np.argsort(shares, kind="stable")
    spent = np.diff(counts.flagged, prepend=0).clip(0)[order].cumsum()  # Each curve starts at 0.
    most = shares[order[spent.searchsorted(min(budgets, default=np.inf), "right") - 1]]
    has_floor = [
        any(c.is_minimum and c.binds(name) for c in joint.goal.constraints) for name in curves
    ]
    is_free = np.array(has_floor) | curves.is_exempt
    return replace(found, is_offered=(shares <= most) | is_free[found.owners])


def points_of_one(curves: Curves, found: PerThreshold[Point]) -> Points:
    notes = tuple(dict.fromkeys(note for point in found for note in point.notes))
    return replace(Placement(found.map(lambda point: point.threshold)).on(curves), notes=notes)


def unmet(points: Points, plan: Plan) -> list[str]:
    """The constraints and targets that these thresholds miss, in words."""
    curves = points.curves
    if not plan.has_zones and curves.noun:
        return joint_goal(curves, plan).missed(points)
    found = []
    for action, bound in plan.targets:
        is_missed = ~bound.is_met(points.cuts[action].counts) & curves.is_tuned
        if names := list(compress(curves, is_missed)):
            found.append(bound.describe() + f" for {listed(names)}" * bool(curves.noun))
    return found


def _each_alone(curves: Mapping[str, Curve], plan: Plan, noun: str) -> dict[str, Thresholds]:
    """Each curve's own pick. A guarantee's risk is shared equally among them (Bonferroni).

    That holds however the labels of a row depend on each other.
    """
    plans = {name: plan.for_one(name) for name in curves}
    shares = sum(own.confidence is not None for own in plans.values())
    found, refusals = {}, {}
    for name, own in plans.items():
        own = replace(own, confidence=own.confidence and 1 - risk_of(own.confidence) / shares)
        try:
            if absent := curves[name].lacking:
                raise GoalNotMetError(f"There are {absent}.")
            found[name] = own.choose(curves[name]).map(lambda point: point.threshold)
        except GoalNotMetError as error:
            refusals[name] = str(error)
    if not refusals:
        return found
    name, reason = next(iter(refusals.items()))
    lead = f"The goal is out of reach for {listed(refusals)}."
    if plan.confidence:
        why = f", because of {listed(refusals)}. Each {noun} takes a share of the risk" * (
            shares > 1
        )
        lead = f"These rows cannot guarantee {_promised(plan, shares, noun)}{why}."
    raise GoalNotMetError(f"{lead} For {quoted(name)}: {reason}", stuck=refusals)


def _promised(plan: Plan, parts: int, noun: str) -> str:
    if any(bound.part for bound in plan.bounds):
        return describe_all(plan.bounds) + " at once" * (len(plan.bounds) > 1)
    wanted = describe_all(bound.unscoped for _, bound in plan.targets)
    return f"{wanted} for all {counted(parts, noun)} at once"


def _promise(curves: Curves, plan: Plan, parts: int) -> list[str]:
    wanted = _promised(plan, parts, curves.noun)
    return [promise(curves.values(), f"{wanted},", plan.confidence)] if plan.confidence else []


def _own_aims(names: Iterable[str], plan: Plan, noun: str) -> list[str]:
    by_aim: dict[str, list[str]] = {}
    for name in names:
        by_aim.setdefault(plan.for_one(name).optimize, []).append(name)
    aims = "; ".join(f"{in_prose(metric(key))} for {listed(own)}" for key, own in by_aim.items())
    return [f"Each {noun} is tuned for what its own bounds leave open: {aims}."] * (len(by_aim) > 1)


def _zones_each(curves: Curves, plan: Plan) -> Points:
    """A part that cannot be tuned, or is new, gets the zone that spans all the others'."""
    tuned = dict(compress(curves.items(), curves.is_tuned))
    if not tuned:
        raise InputError(f"No {curves.noun} has both positives and negatives.")
    found, oriented = _each_alone(tuned, plan, curves.noun), curves.first.oriented
    flag = max((own.flag for own in found.values()), key=oriented)
    review = min((own.outer for own in found.values()), key=oriented)
    notes = _promise(curves, plan, len(tuned))
    if lone := curves.with_one_class:
        notes.append(f"With only one class, {listed(lone)} gets the shared thresholds.")
    points = Placement(PerThreshold(flag, review), found).on(curves, plan.average)
    return replace(points, gap=np.nan, notes=tuple(notes))


def _guarantee_each(curves: Curves, plan: Plan) -> Points:
    if totals := [bound for bound in plan.bounds if bound.scope != "each"]:
        raise InputError(
            f"A guarantee is for each {curves.noun}, and there is none for {describe_all(totals)}. "
            f"Drop the word {totals[0].scope!r}: the bound then holds for every {curves.noun}."
        )
    joint, rates = joint_goal(curves, plan), {bound.metric.key for bound in plan.bounds}
    covered = {
        name: _with_a_positive(curve)
        if not curve.positives.size and rates <= _OF_NEGATIVES
        else curve
        for name, curve in curves.items()
        if name not in curves.untuned and (not curve.lacking or plan.for_one(name).require)
    }
    found = _each_alone(covered, plan, curves.noun)
    find_shared = partial(best_shared, joint)
    if rates <= _OF_NEGATIVES | {"flagged"} or rates <= _OF_POSITIVES:
        # These bounds stay true as a threshold tightens, so the tightest is guaranteed for all.
        bounded = (own.flag for name, own in found.items() if plan.for_one(name).require)
        tightest = (min if rates <= _OF_POSITIVES else max)(bounded, key=curves.first.oriented)
        find_shared = partial(curves.at, tightest, average=joint.average)
    shared = np.nan if curves.is_tuned.all() else find_shared().thresholds[0]
    pairs = zip(curves, curves.is_tuned, strict=True)
    thresholds = [found[name].flag if is_tuned else shared for name, is_tuned in pairs]
    notes = [*_promise(curves, plan, len(covered)), *_own_aims(found, plan, curves.noun)]
    if lone := curves.with_one_class:
        notes.append(f"With no positives, {listed(lone)} gets the shared threshold.")
    points = curves.at(thresholds, average=joint.average)
    return replace(points, gap=np.nan, notes=tuple(notes), find_shared=find_shared)


# The candidates that the curves share out, and the fewest for each class of a curve.
_CANDIDATES, _FEWEST = 10_000, 64


def _recommend_each(joint: JointGoal) -> Points:
    """The thresholds with the best total of smoothed counts, of those that meet the constraints.

    The curves are smoothed together, so one with few cases borrows from those that it is like.
    """
    curves, exact = joint.curves, best_of(joint, exact_candidates(joint))
    if joint.goal.metric.is_within_a_class and not joint.on_totals:
        return exact  # a one-sided metric goes to each curve's limit, which leaves nothing to weigh

    each, is_tuned = list(curves.values()), curves.is_tuned
    exact_keys = curves.first.oriented(exact.thresholds)
    keys = _spread_keys(each, exact_keys)
    gains, losses = gains_and_losses(each, keys, joint.goal)
    is_smoothed = is_tuned & gains.by_step.any(axis=1) & losses.by_step.any(axis=1)
    if are_separable(gains, losses)[is_smoothed].all():
        return exact
    starts = np.count_nonzero(keys > exact_keys[:, None], axis=1)
    smoothed, is_credible = smoothed_counts(
        gains[is_smoothed], losses[is_smoothed], keys[is_smoothed], starts[is_smoothed]
    )
    is_offered = np.zeros(keys.shape, dtype=bool)
    is_offered[is_smoothed] = is_credible
    is_offered[np.arange(len(curves)), starts] = True

    real = Candidates.of(curves, list(keys))
    expected = {}
    for name in ("cost",) if joint.goal.metric.key == "cost" else AMOUNTS:
        values = getattr(real.counts, name).astype(np.float64).reshape(keys.shape)
        values[is_smoothed] = getattr(smoothed, name)
        expected[name] = values.ravel()
    judged = replace(real, expected=replace(real.counts, **expected), is_offered=is_offered.ravel())
    return best_of(joint, judged)


def _spread_keys(curves: list[Curve], exact_keys: Floats) -> Floats:
    """A row a curve: its exact optimum, and keys that lie closer towards each class's ends."""
    from scipy.special import ndtr

    width = max(_FEWEST, _CANDIDATES // len(curves))
    sizes = np.array([[len(each.positives.keys), len(each.negatives.keys)] for each in curves])
    reach = np.sqrt(2 * np.log(sizes + 1.0))
    shares = ndtr(reach[..., None] * np.linspace(-1, 1, width))
    shares[..., 0], shares[..., -1] = 0, 1
    places = np.rint(shares * (sizes[..., None] - 1)).astype(np.intp)
    keys = np.full((len(curves), 2 * width + 2), np.inf)
    keys[:, -1] = exact_keys
    for row, curve, (first, second) in zip(keys, curves, places, strict=True):
        if len(curve.positives.keys) and len(curve.negatives.keys):
            row[:width] = curve.positives.keys[first]
            row[width:-2] = curve.negatives.keys[second]
    keys.sort(axis=1)
    return keys[:, ::-1].copy()


_OF_NEGATIVES = {"fpr", "specificity"}
_OF_POSITIVES = {"fnr", "recall"}


def _with_a_positive(curve: Curve) -> Curve:
    """A test of the FPR reads only the negatives, but `guarantee` asks for both classes."""
    ranking = Ranking(curve.negatives.take(slice(1)), curve.negatives)
    return replace(curve, ranking=ranking, given_costs=None)
