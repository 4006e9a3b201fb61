"""Thresholds whose bounds hold on new data for all the curves at once."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from thresholdlab.core.comparison.parts import lacking
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.tally import Ranking
from thresholdlab.core.errors import InputError
from thresholdlab.core.joint.curves import Curves, Points
from thresholdlab.core.joint.shared import best_shared
from thresholdlab.core.joint.totals import JointGoal
from thresholdlab.core.selection.goals import Goal, GoalNotMetError, Requirements, describe_all
from thresholdlab.core.selection.guarantee import APPROXIMATE, guarantee
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.core.uncertainty.sizes import risk_of

_OF_NEGATIVES = {"fpr", "specificity"}
_OF_POSITIVES = {"fnr", "recall"}


def guarantee_each(
    curves: Curves,
    require: Requirements,
    *,
    confidence: float = 0.95,
    optimize: str | None = None,
    average: str | None = None,
) -> Points:
    """Each curve's own guarantee, with the risk shared equally among them (Bonferroni).

    That holds however the labels of a row depend on each other.
    """
    bounds = Goal.parse("f1", require).constraints
    if totals := [bound for bound in bounds if bound.scope not in ("", "each")]:
        raise InputError(
            f"A guarantee is for each {curves.noun}, and there is none for {describe_all(totals)}. "
            f"Drop the word {totals[0].scope!r}: the bound then holds for every {curves.noun}."
        )
    bounds = tuple(replace(bound, scope="") for bound in bounds)
    covered = {name: curve for name, curve in curves.items() if name not in curves.untuned}
    plan = Plan(optimize=optimize or "", require=tuple(map(str, bounds)), confidence=confidence)
    each = tuple(replace(bound, scope="each") for bound in bounds)
    joint = JointGoal.parse(curves, plan.optimize, each, average)
    rates = {bound.metric.key for bound in bounds}
    risk = risk_of(confidence) / len(covered)
    keys, refusals = {}, {}
    for name, curve in covered.items():
        if not curve.positives.size and curve.negatives.size and rates <= _OF_NEGATIVES:
            tested, aim = _with_a_positive(curve), None
        elif absent := lacking(curve):
            refusals[name] = f"There are {absent}."
            continue
        else:
            tested, aim = curve, optimize
        try:
            point = guarantee(tested, bounds, confidence=1 - risk, optimize=aim)
            keys[name] = curve.oriented(point.threshold)
        except GoalNotMetError as error:
            refusals[name] = str(error)
    wanted = f"{describe_all(bounds)} for all {counted(len(covered), curves.noun)} at once"
    if refusals:
        name, reason = next(iter(refusals.items()))
        raise GoalNotMetError(
            f"These rows cannot guarantee {wanted}, because of {listed(refusals)}. Each "
            f"{curves.noun} takes a share of the risk. For {quoted(name)}: {reason}"
        )

    level = f"{100 * confidence:.10g}% confidence"
    notes = [f"With {level}, {wanted}, on new data like these rows."]
    if any(curve.n_groups for curve in curves.values()):
        notes = [f"With about {level}, {wanted}, on new subjects like these.", APPROXIMATE]
    find_shared = partial(best_shared, joint)
    if rates <= _OF_NEGATIVES | {"flagged"} or rates <= _OF_POSITIVES:
        # These bounds stay true as a threshold tightens, so the tightest is guaranteed for all.
        tightest = (min if rates <= _OF_POSITIVES else max)(keys.values())
        find_shared = partial(curves.at, curves.first.oriented(tightest), average=joint.average)
    thresholds = curves.first.oriented(np.array([keys.get(name, np.inf) for name in curves]))
    if not curves.is_tuned.all():
        thresholds[~curves.is_tuned] = find_shared().thresholds[0]
    if curves.with_one_class:
        notes.append(
            f"With no positives, {listed(curves.with_one_class)} gets the shared threshold."
        )
    found = curves.at(thresholds, average=joint.average)
    return replace(found, notes=tuple(notes), find_shared=find_shared)


def _with_a_positive(curve: Curve) -> Curve:
    """A test of the FPR reads only the negatives, but `guarantee` asks for both classes."""
    ranking = Ranking(curve.negatives.take(slice(1)), curve.negatives)
    return replace(curve, ranking=ranking, given_costs=None)
