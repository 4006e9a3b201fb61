"""From labels or segments and a plan to one record."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.joint.choose import assumed, choose_each
from thresholdlab.core.joint.curves import Curves, Points
from thresholdlab.core.joint.new_rows import RuleComparison, compare_rules
from thresholdlab.core.joint.shared import best_shared
from thresholdlab.core.joint.totals import JointGoal
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.decision.joint.record import Alternative, Candidate, JointRecord
from thresholdlab.decision.joint.results import (
    metrics_by_part,
    points_of,
    record_at,
    total_keys,
    with_held_out,
)
from thresholdlab.decision.joint.rule import JointRule
from thresholdlab.decision.joint.scores import JointScores, Labelled
from thresholdlab.decision.joint.verdicts import scoped_bounds
from thresholdlab.decision.results import stored_ends
from thresholdlab.io.formats.write import as_stored

FOLDS = 5
Given = Mapping[str, float] | Sequence[float]
"""Thresholds by name, or all of them in order."""


def decide_each(
    source: Labelled,
    plan: Plan,
    *,
    threshold: float | None = None,
    thresholds: Given | None = None,
    estimate: bool = True,
) -> JointRecord:
    """The record of a threshold for each label or segment, as the plan chooses them.

    Given `thresholds` are recorded as they are, and the parts that they leave out get `threshold`,
    or else the best shared one. `estimate` cross-validates the choice.
    """
    if not isinstance(source, Curves) and source.roles.abstain:
        raise InputError(
            Option("abstain"), " cannot go with a threshold for each label or segment."
        )
    scores = JointScores.of(source, plan.per)
    plan = settled(plan, scores)
    if threshold is None and thresholds is None:
        record = _chosen(scores, plan, estimate)
    else:
        record = _given(scores, plan, threshold, {} if thresholds is None else thresholds)
    record = replace(record, notes=(*record.notes, *_backwards(record)))
    return record if (held_out := scores.held_out) is None else with_held_out(record, held_out)


def settled(plan: Plan, scores: JointScores) -> Plan:
    """The plan with its average stated, and its column of segments as the table spells it."""
    per = scores.rule.per if scores.rule.noun == "segment" else plan.per
    return replace(plan, average=plan.average or scores.curves.default_average, per=per)


def unmet(points: Points, plan: Plan) -> list[str]:
    """The constraints that these thresholds miss, in words."""
    curves, found = points.curves, []
    for bound in scoped_bounds(plan):
        if bound.scope == "each":
            goal = JointGoal(curves, replace(plan.goal, constraints=(bound,)), points.average)
            is_met = goal.meets_own_bounds(points.counts, np.arange(len(curves)))
            if names := list(compress(curves, ~is_met)):
                found.append(f"{replace(bound, scope='').describe()} for {listed(names)}")
        elif bound.shortfall(points.total(bound.metric.key, bound.scope)) != 0:
            found.append(bound.describe())
    return found


def _chosen(scores: JointScores, plan: Plan, estimate: bool) -> JointRecord:
    comparison, why_not = None, []
    if estimate:
        try:
            comparison = compare_rules(scores.curves, plan, folds=FOLDS)
        except InputError as error:  # If the plan is at fault, choosing raises it again.
            why_not = [f"Nothing is estimated for new rows. {error}"]
    points = comparison.each.points if comparison else choose_each(scores.curves, plan)
    each = dict(zip(points.curves, points.thresholds.tolist(), strict=True))
    rule = _with_thresholds(scores.rule, each, float(points.shared.thresholds[0]))
    points_now = points_of(rule, scores, plan)
    rivals: dict[Candidate, Points] = {"each": points_now, "shared": points.shared}
    if rule.is_probability:
        rivals["default"] = points.curves.at(0.5, average=plan.average)
    record = replace(
        record_at(rule, scores, plan, points_now),
        by_hand=False,
        alternatives={
            name: Alternative(value=as_stored(rival[plan.optimize]), is_met=not unmet(rival, plan))
            for name, rival in rivals.items()
        },
        gap=as_stored(float(points.gap)) if plan.is_exact else None,
        notes=(*points.notes, *why_not),
    )
    return _with_estimates(record, comparison) if comparison else record


def _with_estimates(record: JointRecord, comparison: RuleComparison) -> JointRecord:
    folded, alternatives = comparison.each.held_out, dict(record.alternatives)
    for name, alternative in record.alternatives.items():
        if found := getattr(comparison, name):
            expected, interval = as_stored(found.value), stored_ends(found.interval)
            alternatives[name] = replace(alternative, expected=expected, interval=interval)
    by_part = metrics_by_part(folded, record.plan)
    return replace(
        record,
        expected=as_stored({key: folded[key] for key in total_keys(record.plan)}),
        parts={name: replace(part, expected=by_part[name]) for name, part in record.parts.items()},
        alternatives=alternatives,
        difference=stored_ends(comparison.difference),
        winner=comparison.winner,  # type: ignore[arg-type]
        resamples=FOLDS,
        notes=(*record.notes, *comparison.notes),
    )


def _given(scores: JointScores, plan: Plan, shared: float | None, each: Given) -> JointRecord:
    if shared is None:
        goal = JointGoal(assumed(scores.curves, plan), plan.goal, str(plan.average))
        shared = best_shared(goal).thresholds[0]
    if not hasattr(each, "items"):
        values, names = np.ravel(np.array(each, object)), scores.rule.each
        if len(values) != len(names):
            wanted = counted(len(names), scores.rule.noun)
            raise InputError(f"There are {len(values):,} thresholds for {wanted}.")
        each = dict(zip(names, values, strict=True))
    at = scores.curves.first.at  # It refuses what is no threshold, and reads None as nothing.
    named = {_part_named(scores.rule, name): at(value).threshold for name, value in each.items()}
    rule = _with_thresholds(scores.rule, named, at(shared).threshold)
    points = points_of(rule, scores, plan)
    notes = [f"These thresholds do not give {each}." for each in unmet(points, plan)]
    if plan.confidence is not None:
        notes.append("Nothing is guaranteed for these thresholds on these rows.")
    if lone := points.curves.with_one_class:
        notes.append(f"With only one class, {listed(lone)} is left out of macro averages.")
    return replace(record_at(rule, scores, plan, points), notes=tuple(notes))


def _with_thresholds(rule: JointRule, each: Mapping[str, float], shared: float) -> JointRule:
    own = {name: each.get(name, shared) for name in rule.each}
    return replace(rule, each=own, thresholds=PerThreshold(shared))


def _part_named(rule: JointRule, name: object) -> str:
    names = list(rule.each)
    if str(name) in rule.each:
        return str(name)
    if (place := rule.places([str(name)])[0]) == len(names):
        raise InputError(f"There is no {rule.noun} {quoted(name)}. There are {listed(names)}.")
    return names[place]


def _backwards(record: JointRecord) -> list[str]:
    """Parts that rank worse than random beyond noise, as when a column is misplaced."""
    names = [name for name, part in record.parts.items() if (part.auc_interval[1] or 1) < 0.5]
    return [f"The AUC is clearly below 0.5 for {listed(names)}."] if names else []
