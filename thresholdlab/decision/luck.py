"""Constraints that were met on these rows but may not hold on new ones, and the remedy."""

from __future__ import annotations

from dataclasses import dataclass, replace

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Point
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import threshold_text
from thresholdlab.core.selection.goals import Constraint, GoalNotMetError, PerThreshold, Thresholds
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import joined
from thresholdlab.core.uncertainty.intervals import probability_of_holding

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Offer:
    """A plan with its constraints guaranteed, and either its thresholds or why it has none."""

    plan: Plan
    thresholds: Thresholds | None = None
    refusal: str | None = None
    """It says how many more labels would do."""


def in_doubt(curve: Curve, plan: Plan, points: PerThreshold[Point]) -> dict[Constraint, float]:
    """The constraints that these rows meet with little to spare, with the probability of each."""
    if plan.confidence is not None:
        return {}
    probabilities = {
        wanted: probability_of_holding(curve, points[action].threshold, wanted)
        for action, wanted in plan.targets
        if wanted.is_met(points[action])
    }
    return {wanted: value for wanted, value in probabilities.items() if value < CONFIDENCE}


def guarantee_offer(curve: Curve, plan: Plan, points: PerThreshold[Point]) -> Offer | None:
    """The guaranteed alternative, if a constraint is in doubt and of a kind that has one."""
    return _offer(curve, plan) if in_doubt(curve, plan, points) else None


def luck_notes(curve: Curve, plan: Plan, points: PerThreshold[Point]) -> list[str]:
    """For a record: how likely each constraint in doubt is to hold, and then the offer."""
    if not (doubts := in_doubt(curve, plan, points)):
        return []
    met = joined(wanted.describe() for wanted in doubts)
    odds = [_in_ten(probability) for probability in doubts.values()]
    told = odds[0] if len(set(odds)) == 1 else f"{joined(odds)}, in that order"
    notes = [
        f"These rows meet {met}, but the probability that {'each' if odds[1:] else 'it'} holds on "
        f"new ones is {told}."
    ]
    offer = _offer(curve, plan)
    if offer and offer.thresholds:
        values = " and ".join(map(threshold_text, offer.thresholds))
        subject = "threshold" if offer.thresholds.review is None else "thresholds"
        notes.append(
            f"Ask for {CONFIDENCE:.0%} confidence to get the guaranteed {subject}, {values}."
        )
    elif offer and offer.refusal:
        notes.append(offer.refusal)
    return notes


def _offer(curve: Curve, plan: Plan) -> Offer | None:
    try:
        guaranteed = replace(plan, confidence=CONFIDENCE, method="exact")
        return Offer(guaranteed, guaranteed.choose(curve).map(lambda point: point.threshold))
    except GoalNotMetError as error:
        return Offer(guaranteed, refusal=str(error))
    except InputError:  # No exact guarantee exists for this metric, or for these weights.
        return None


def _in_ten(probability: float) -> str:
    return f"about {round(10 * probability)} in 10" if probability > 0.05 else "under 1 in 10"
