"""The workspace's labels or segments: their curves, their thresholds and their records."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from thresholdlab.board.joint.choice import JointChoice, place
from thresholdlab.core.joint.choose import assumed
from thresholdlab.core.joint.curves import Curves
from thresholdlab.decision.joint.decide import decide_each
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.joint.scores import JointScores
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.workspace import Workspace

# More than these take long enough to be done behind a progress bar.
_MOST_AT_ONCE = 50


def plain_curves(space: Workspace, joint: JointChoice) -> Curves:
    if space.labels:
        return space.labels.curves
    scores, per = space.scores, joint.plan.per
    return remember("segments", (scores, per), lambda: JointScores.of(scores, per).curves)


def curves_of(space: Workspace, joint: JointChoice) -> Curves:
    """Under the plan's costs and, for segments, the sidebar's prevalence."""
    if joint.plan.per:
        joint.revise(prevalence=space.choice.plan.prevalence, volume=space.choice.plan.volume)
    plain, plan = plain_curves(space, joint), joint.plan
    use = plain, plan.costs, plan.prior, plan.prevalence, plan.volume
    return remember("joint curves", use, lambda: assumed(plain, plan))


def are_probabilities(curves: Curves) -> bool:
    return remember(
        "are probabilities", curves, lambda: all(each.is_probability for each in curves.values())
    )


def settle(space: Workspace, joint: JointChoice) -> bool:
    """Bring the thresholds up to date with the plan. False while they are still being found."""
    curves = curves_of(space, joint)
    if joint.origin == "start":
        joint.preset = "default" if are_probabilities(curves) else "each"
    if joint.origin == "hand":
        return True
    key = curves, joint.plan, joint.preset
    find = partial(place, *key)
    if len(curves) <= _MOST_AT_ONCE or joint.preset == "default":
        joint.take(remember("placement", key, find))
        return True
    found = in_background("placing", key, lambda _: find(), label="Choosing the thresholds")
    joint.take(found or joint.placed)
    return found is not None


def answer_record(space: Workspace, joint: JointChoice) -> JointRecord | None:
    """The record of what the plan picks, with its estimates. None while they are being made."""
    curves, plan, cases = curves_of(space, joint), joint.plan, space.cases
    return in_background(
        "joint answer",
        (cases, plan),
        lambda _: decide_each(cases, plan),
        label="Estimating how the thresholds do on new rows",
        is_slow=len(curves) > _MOST_AT_ONCE,
    )


def current_record(space: Workspace, joint: JointChoice) -> JointRecord | None:
    """The record of where the thresholds stand. None while it is being made."""
    if not settle(space, joint):
        return None
    if joint.setting == "each" and not joint.problem:
        return answer_record(space, joint)
    curves, plan, placed, cases = curves_of(space, joint), joint.plan, joint.placed, space.cases
    each = {name: placed.of(name) for name in curves if name not in curves.untuned}
    shared = next(map(placed.of, curves.untuned), placed.shared)
    record = in_background(
        "joint record",
        (cases, plan, placed),
        lambda _: decide_each(cases, plan, thresholds=each, threshold=shared),
        label="Making the record",
    )
    if record and joint.problem:
        return replace(record, out_of_reach=True, notes=(str(joint.problem), *record.notes))
    return record
