"""What thresholds do on labelled rows, in the form that a record keeps.

Tuning rows, held-out rows, a second cohort and the rows of a check are all counted here.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.arrays import mean_of_defined
from thresholdlab.core.curve.costs import cost_columns
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, Counts, Point
from thresholdlab.core.curve.parts import (
    ALL,
    AVERAGES,
    Curves,
    PerThreshold,
    Placement,
    Points,
    Thresholds,
)
from thresholdlab.core.curve.vocabulary import Vocabulary
from thresholdlab.core.errors import InputError, Message, Option
from thresholdlab.core.evaluation.rules import rivals
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.selection.exact import gain_over_default
from thresholdlab.core.selection.goals import Constraint, GoalNotMetError
from thresholdlab.core.selection.parts import assumed, pursue, settled, unmet
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.zones import in_cases, zones
from thresholdlab.core.text import joined, listed, quoted
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import (
    UNDEFINED,
    Estimate,
    Interval,
    caution,
    estimates,
    flagged_shares,
    probability_of_holding,
)
from thresholdlab.core.uncertainty.totals import total_estimates
from thresholdlab.decision.budgets import budget_notes, dated, days_of
from thresholdlab.decision.parts import Division
from thresholdlab.decision.record import (
    Alternative,
    Cells,
    ConstraintResult,
    Data,
    Ends,
    Evidence,
    HeldOutResult,
    Number,
    PartResult,
    Quantile,
    Record,
    Result,
)
from thresholdlab.decision.rule import Rule
from thresholdlab.decision.verdicts import Retest, Verdict, constraints
from thresholdlab.io.formats.write import as_stored
from thresholdlab.io.guess.verify import is_below_chance
from thresholdlab.io.roles import NONE
from thresholdlab.io.rows import RowsNote
from thresholdlab.io.scores import Cases
from thresholdlab.io.split import announce

_QUANTILES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Study:
    """Labelled rows, divided into a rule's parts and under a plan's assumptions."""

    cases: Cases
    division: Division
    plan: Plan
    curves: Curves

    @classmethod
    def of(cls, cases: Cases, plan: Plan, division: Division | None = None) -> Study:
        """By default the parts are those that the rows and the plan give."""
        division = division or Division.of(cases, plan.per)
        return cls.on(cases, division, plan, assumed(division.curves(cases), plan))

    @classmethod
    def on(cls, cases: Cases, division: Division, plan: Plan, curves: Curves) -> Study:
        """For curves that are under the plan's assumptions already."""
        plan = replace(settled(dated(plan, cases), curves), per=division.per)
        return cls(cases, division, plan, curves)

    @classmethod
    def under(cls, record: Record, cases: Cases) -> Study:
        """For judging a record, whose segments the rows may lack or add to."""
        division = record.rule.division
        return cls(cases, division, record.plan, assumed(division.curves(cases), record.plan))

    def choose(self) -> Points:
        return pursue(self.curves, self.plan)

    def at(self, placement: Placement) -> Points:
        return placement.on(self.curves, self.plan.average)

    def retest(self, record: Record, *, is_own_data: bool = False) -> Retest:
        """A record's thresholds on these rows, ready to be tested."""
        days = days_of(self.cases, record.plan)
        return Retest(record, self.at(record.rule.placement), is_own_data, days=days)

    @cached_property
    def data(self) -> Data:
        cases, (positives, negatives) = self.cases, self.cases.class_sizes
        has_gaps = cases.left_out or any(cases.unscored)
        return Data(
            name=cases.name,
            positives=positives,
            negatives=negatives,
            left_out=len(cases.left_out),
            digest=cases.digest,
            unscored=cases.unscored if has_gaps and not cases.unscored_by_part else None,
            part=cases.part_name,
            subjects=cases.curves.first.n_groups,
        )

    def record(self, points: Points, *, by_hand: bool) -> Record:
        """The record of thresholds on these curves, with their result on any held-out rows."""
        return self.detailed(self.outline(points, by_hand=by_hand))

    def outline(self, points: Points, *, by_hand: bool) -> Record:
        """That record without each part's intervals and quantiles, which a page does not show."""
        rule = Rule.of(self.cases, points.placement, self.division, self.plan)
        record = self._counted(rule, points, by_hand=by_hand)
        record = replace(record, notes=self._notes(points, by_hand=by_hand))
        if not record.parts and (labelled := getattr(self.cases, "labelled", None)):
            known = _known_precision(labelled.at(record.threshold), record.matrix.flagged)
            record = replace(record, notes=(known, *record.notes))
        if record.parts and not (by_hand or record.review) and self.curves.first.is_labelled:
            key, found = self.plan.optimize, rivals(points)
            alternatives = {
                name: Alternative(value=as_stored(rival[key]), is_met=not unmet(rival, self.plan))
                for name, rival in found.items()
            }
            record = replace(record, alternatives=alternatives, gap=as_stored(float(points.gap)))
        return with_held_out(record, self.cases.held_out) if self.cases.held_out else record

    def detailed(self, record: Record) -> Record:
        """An outline of these rows, made whole. With many parts, this takes most of the time."""
        placement = record.rule.placement
        parts = {
            name: _detailed(part, self.curves[name], placement[name])
            for name, part in record.parts.items()
        }
        return replace(record, parts=parts)

    def _notes(self, points: Points, *, by_hand: bool) -> tuple[str, ...]:
        plan, cases = dated(self.plan, self.cases), self.cases
        return (
            *_notes(points, plan, by_hand),
            *budget_notes(points, plan, cases),
            *_reading_notes(cases),
        )

    def _counted(self, rule: Rule, points: Points, *, by_hand: bool) -> Record:
        plan, curves = self.plan, self.curves
        record = Record(**vars(self._result(points)), rule=rule, plan=plan, by_hand=by_hand)
        if not curves.noun:
            return replace(record, distribution=distribution_of(curves.first))
        keys, unscored = part_keys(plan, rule.words), self.cases.unscored_by_part
        cuts = points.cuts.map(lambda own: _by_part(own, keys))
        parts = {
            name: PartResult(
                **vars(cuts.flag[name]),
                review=cuts.outer[name] if points.review else None,
                positives=curve.positives.size,
                negatives=curve.negatives.size,
                unscored=unscored.get(name, 0),
                auc=as_stored(curve.auc),
            )
            for name, curve in curves.items()
        }
        totals = {
            each: as_stored({key: points.total(key, each) for key in record.metrics})
            for each in AVERAGES
        }
        return replace(record, parts=parts, totals=totals)

    def _result(self, points: Points) -> Result:
        plan, curves, whole = self.plan, self.curves, self.curves.whole
        words = curves.first.words
        usual = (
            *words.rates,
            "f1",
            *["npv"] * bool(plan.prevalence or plan.has_zones),
            *["specificity"] * plan.has_zones,
            "flagged",
        )
        keys = (
            [*plan.named_keys, *usual]
            if curves.noun
            else [*STANDARD_KEYS, *plan.named_keys, *words.keys]
        )
        keys = keys if curves.first.is_labelled else [*plan.named_keys, *words.keys]
        evidence = points.cuts.map(lambda own: _evidence(own.summed, total_estimates(own, keys)))
        ranked = [
            curve
            for curve in ([whole] if whole else curves.values())
            if curve.positives.size and curve.negatives.size
        ]
        return Result(
            **vars(evidence.flag),
            review=evidence.review,
            data=self.data,
            zones=as_stored(_zones(points, plan) if points.review and ranked else None),
            auc=as_stored(mean_of_defined([curve.auc for curve in ranked])),
            auc_interval=stored_ends(auc_interval(whole) if whole and ranked else UNDEFINED),
            auc_error=curves.first.auc_error,
            average_precision=as_stored(mean_of_defined([c.average_precision for c in ranked])),
        )


def carried_over(record: Record, study: Study) -> Record:
    """A record's thresholds on other rows, with a note of where they were chosen."""
    points = study.at(record.rule.placement)
    rule = (
        record.rule
        if record.parts
        else Rule.of(study.cases, points.placement, study.division, study.plan)
    )
    notes = study._notes(points, by_hand=True)
    now = study.detailed(study._counted(rule, points, by_hand=True))
    return replace(now, origin=record.as_origin, out_of_reach=record.out_of_reach, notes=notes)


def is_made_on(record: Record, cases: Cases, result: Result | None = None) -> bool:
    """Whether these are the rows that the record counts, or its `result` does, in any order."""
    result = result or record
    if cases.digest == result.data.digest and not cost_columns(record.plan.costs):
        return True
    if cases.class_sizes == (result.data.positives, result.data.negatives):
        with suppress(InputError):  # They lack a column of its costs, or one of its labels.
            return result.has_same_results(carried_over(record, Study.under(record, cases)))
    return False


def with_held_out(record: Record, cases: Cases) -> Record:
    """The record, with what its thresholds and their alternatives do on the held-out rows."""
    try:
        study = Study.under(record, cases)
    except InputError as error:
        raise InputError(f"In the held-out rows ({cases.part_name}): ", *error.parts) from None
    retest = study.retest(record)
    points, plan = retest.points, record.plan
    verdicts = [each for own in (retest, *retest.parts) for each in constraints(own, strict=False)]
    by_part = metrics_by_part(points, part_keys(plan, record.rule.words))
    others = rivals(points) if record.alternatives else {}
    return replace(
        record,
        held_out=HeldOutResult(**vars(study._result(points)), constraints=tuple(_fared(verdicts))),
        parts={
            name: replace(own, held_out=by_part.get(name, {})) for name, own in record.parts.items()
        },
        alternatives={
            name: replace(
                own, held_out=as_stored(others[name][plan.optimize]) if name in others else None
            )
            for name, own in record.alternatives.items()
        },
    )


def part_keys(plan: Plan, words: Vocabulary) -> list[str]:
    """The metrics that are kept for each label or segment: those that a check can test."""
    return list(dict.fromkeys([*plan.named_keys, *words.rates, *words.errors, "flagged"]))


def metrics_by_part(points: Points, keys: Sequence[str]) -> dict[str, dict[str, Number]]:
    values = as_stored({key: np.asarray(points.counts[key], float) for key in keys})
    return {name: {key: values[key][at] for key in keys} for at, name in enumerate(points.curves)}


def distribution_of(curve: Curve) -> tuple[Quantile, ...]:
    """Up to 11 quantiles of all the scores, at the curve's prevalence. Ties make them fewer."""
    if not curve.cases:
        return ()
    keys = curve.ranking.landmarks
    places = curve.counts(keys)["flagged"].searchsorted(_QUANTILES).clip(1, len(keys) - 1)
    # Where scores pile up at the lowest, the edge of the pile is what can be watched.
    thresholds = curve.thresholds(keys[np.unique(np.minimum(places, max(1, len(keys) - 2)))])
    found = zip(thresholds.tolist(), flagged_shares(curve, thresholds), strict=True)
    return tuple(Quantile(at, share.value, share.low, share.high) for at, share in found)


def stored_ends(interval: Interval) -> Ends:
    return as_stored(interval.low), as_stored(interval.high)


def _zones(points: Points, plan: Plan) -> dict[str, Any]:
    """One part's zones, or the cost of several parts' together."""
    found = [
        zones(points.curves[name], cuts.review, cuts.flag, review_cost=plan.review_cost or 0.0)
        for name, cuts in points.by_part.items()
    ]
    return {"cost": sum(own.cost for own in found)} if points.curves.noun else found[0].as_dict()


def _evidence(counts: Counts, found: Mapping[str, Estimate]) -> Evidence:
    return Evidence(
        counts=Cells(*(getattr(counts, cell) for cell in CELLS)),
        metrics={key: as_stored(each.value) for key, each in found.items()},
        intervals={key: stored_ends(each) for key, each in found.items()},
    )


def _by_part(points: Points, keys: Sequence[str]) -> dict[str, Evidence]:
    cells = zip(*(getattr(points.counts, cell).tolist() for cell in CELLS), strict=True)
    return {
        name: Evidence(counts=Cells(*own), metrics=metrics, intervals={})
        for (name, metrics), own in zip(metrics_by_part(points, keys).items(), cells, strict=True)
    }


def _detailed(part: PartResult, curve: Curve, thresholds: Thresholds) -> PartResult:
    def ends(threshold: float) -> dict[str, Ends]:
        found = estimates(curve, threshold, part.metrics)
        return {key: stored_ends(each) for key, each in found.items()}

    return replace(
        part,
        intervals=ends(thresholds.flag),
        review=part.review and replace(part.review, intervals=ends(thresholds.outer)),
        auc_interval=stored_ends(auc_interval(curve)),
        distribution=distribution_of(curve),
    )


def _fared(verdicts: list[Verdict]) -> Iterator[ConstraintResult]:
    """A constraint on each part is told by the part that does worst."""
    for text in dict.fromkeys(str(each.constraint) for each in verdicts):
        own = [each for each in verdicts if each.constraint == text]
        values = [each.value for each in own if not math.isnan(each.value)]
        yield ConstraintResult(
            constraint=text,
            metric=own[0].subject,
            value=(min if re.search(r">[^<>]+$", text) else max)(values, default=None),
            held=bool(values) and all(each.is_met for each in own),
            missed_by=tuple(each.part for each in own if each.part and not each.is_met),
            fails=any(each.fails for each in own),
        )


def _notes(points: Points, plan: Plan, by_hand: bool) -> list[str]:
    curves, curve = points.curves, points.curves.first
    is_plural = bool(curves.noun or points.review)
    these, do = ("these thresholds", "do") if is_plural else ("this threshold", "does")
    notes: list[str | None] = [
        f"{these.capitalize()} {do} not give {each}." for each in unmet(points, plan)
    ]
    reviewed, room = points.cuts.outer.summed.flagged - points.summed.flagged, plan.room
    if room is not None and reviewed > (1 + 1e-9) * in_cases(room, points.summed.total):
        notes.append(f"Reviewing {number(reviewed)} cases exceeds the capacity.")
    if by_hand and plan.confidence is not None:
        notes.append(f"Nothing is guaranteed for {these} on these rows.")
    notes += points.notes
    if not curve.is_labelled:
        return [*filter(None, notes)]
    if curves.noun:
        if by_hand and (lone := curves.with_one_class):
            notes.append(f"With only one class, {listed(lone)} is left out of macro averages.")
        if below := [name for name, own in curves.items() if is_below_chance(own, len(curves))]:
            notes.append(f"The AUC is clearly below 0.5 for {listed(below)}.")
        return [*filter(None, notes)]
    found = points.by_part[ALL].map(curve.at)
    if not (by_hand or found.review):
        notes.append(gain_over_default(curve, found.flag, plan.goal))
    notes += _margin_notes(curve, plan, found)
    if curve.abstains and not by_hand and (plan.optimize, plan.require) == ("youden", ()):
        notes.append(
            Message(
                "No target was given, so this threshold best tells right predictions from wrong "
                "ones. For a target, use for instance ",
                Option("require", "accuracy>=97%"),
                ".",
            )
        )
    return [*filter(None, [*notes, caution(curve)])]


def _known_precision(labelled: Point, flagged: float) -> str:
    """What the labels tell about a threshold, where only some rows were reviewed."""
    if not labelled.flagged:
        return RowsNote("No flagged row has a label, so the precision is unknown.")
    precision = number(labelled["precision"], "percent")
    if labelled.flagged >= flagged:
        return RowsNote(f"Every flagged row has a label, and the precision is {precision}.")
    low, high = (number(n / flagged, "percent") for n in (labelled.tp, flagged - labelled.fp))
    return RowsNote(
        f"The precision is {precision} in the {number(labelled.flagged)} flagged rows that have a "
        f"label, and from {low} to {high} in all that are flagged."
    )


def _reading_notes(cases: Cases) -> list[str]:
    """What the data had to announce, but for the table's own notes, which may quote cells.

    The parts and the subjects have fields of their own.
    """
    skipped = {*cases.table.notes, *(announce(cases.split) if cases.split else ())}
    notes = [note for note in cases.notes if note not in skipped]
    notes = [note for note in notes if Option("group", NONE) not in getattr(note, "parts", ())]
    if (curve := cases.curves.whole) and curve.auc < 0.5:
        other_way = "drop " if cases.roles.lower_is_positive else "add "
        notes.append(
            Message(
                f"The AUC is below 0.5, so these scores rank {quoted(curve.negative)} as the more "
                f"positive. If they run the other way, {other_way}",
                Option("lower_is_positive"),
                ".",
            )
        )
    return notes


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


def guarantee_offer(points: Points, plan: Plan) -> Offer | None:
    """The guaranteed alternative, if one threshold's constraint is in doubt and can have one."""
    curve = points.curves.first
    is_doubted = not points.curves.noun and in_doubt(curve, plan, points.by_part[ALL].map(curve.at))
    return _offer(curve, plan) if is_doubted else None


def _margin_notes(curve: Curve, plan: Plan, points: PerThreshold[Point]) -> list[str]:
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
    except InputError:  # No guarantee exists for this metric.
        return None


def _in_ten(probability: float) -> str:
    return f"about {round(10 * probability)} in 10" if probability > 0.05 else "under 1 in 10"
