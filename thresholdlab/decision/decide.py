"""From scores and a plan to a record. The page, the commands and the library all come here."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import numpy as np

from thresholdlab.core.calibration.recalibration import fit_probability_map
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Point, metric
from thresholdlab.core.errors import InputError, Message, Option
from thresholdlab.core.joint.curves import Curves
from thresholdlab.core.multiclass import abstaining
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.exact import gain_over_default
from thresholdlab.core.selection.goals import Action, PerThreshold
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.zones import in_cases
from thresholdlab.core.text import quoted
from thresholdlab.core.uncertainty.bootstrap import Bootstrap, Progress, bootstrap
from thresholdlab.core.uncertainty.intervals import caution
from thresholdlab.decision.checking.distribution import distribution_of
from thresholdlab.decision.joint.decide import Given, decide_each
from thresholdlab.decision.joint.scores import Labelled, as_labelled
from thresholdlab.decision.luck import luck_notes
from thresholdlab.decision.record import Record
from thresholdlab.decision.results import held_out_result, result_of
from thresholdlab.decision.rule import Rule
from thresholdlab.io.dataset import DataSet, as_scores, read_scores
from thresholdlab.io.roles import NONE
from thresholdlab.io.scores import Scores
from thresholdlab.io.split import announce


def decide(
    scores: Any,
    plan: Plan | None = None,
    *,
    threshold: float | None = None,
    thresholds: Given | None = None,
    review_from: float | None = None,
    abstain: bool = False,
    recalibrate: str | None = None,
    n_resamples: int | None = None,
    **options: Any,
) -> Record:
    """Choose a threshold, say how far to trust it, and return the record of that.

    Parameters
    ----------
    scores : Scores, Curve, Curves, data frame or path
        Labels and scores. Where they are split, the threshold is chosen on the rows to tune on, and
        the record's `held_out` has its result on the others.
    plan : Plan, optional
        The goal, the assumptions and the way of choosing. By default, the highest F1.
    threshold, review_from : float, optional
        Record these thresholds as they are, instead of searching.
    abstain : bool, default False
        Answer with the predicted class where the model is confident, and send the rest to review.
        Accuracy is then that of those answered, and coverage the share answered.
    thresholds : dict or sequence, optional
        The same, by label or segment. Those left out get `threshold`, or the best shared one.
    recalibrate : {"platt", "isotonic"}, optional
        Fit probabilities to the scores first, and put the thresholds on those. The record still
        takes raw scores.
    n_resamples : int, optional
        For the estimate on new rows: by default 1,000 for the exact optimum and 200 for the other
        ways of choosing. 0 skips it. `resamples`, as the command calls it, means the same. Labels
        and segments are cross-validated instead, whatever the number.
    **options
        Fields of `Plan`, such as `optimize`, `require`, `cost_fn` and `per`.

    Returns
    -------
    Record
        For many labels, or with `per`, a `JointRecord`, which has `thresholds` by name.

    Raises
    ------
    GoalNotMetError
        If no threshold meets the constraints.

    Examples
    --------
    >>> decide({"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]}).rule
    Flag when score ≥ 0.3
    """
    n_resamples = options.pop("resamples", n_resamples)
    scores = _abstaining(scores) if abstain else as_labelled(scores)
    abstains = not isinstance(scores, Curves) and scores.roles.abstain
    plan = plan_of(plan, options, threshold, review_from, abstains=abstains)
    scores = _recalibrated(scores, plan, recalibrate) if recalibrate else scores
    if plan.per is not None or not isinstance(scores, Scores):
        return decide_each(
            scores, plan, threshold=threshold, thresholds=thresholds, estimate=n_resamples != 0
        )
    if thresholds is not None:
        raise InputError(
            "A threshold for each needs many labels, or segments named by ", Option("per"), "."
        )
    curve = plan.apply(scores.curve)
    if threshold is not None:
        given = PerThreshold(threshold, review_from)
        given = PerThreshold(given.flag, given.outer) if plan.has_zones else given
        return record_of(scores, curve, plan, given.map(curve.at), by_hand=True)
    points = plan.choose(curve)
    resampled = None if n_resamples == 0 else resample_scores(scores, plan, n_resamples=n_resamples)
    return record_of(scores, curve, plan, points, resampled, by_hand=False)


def resample_scores(scores: Scores, plan: Plan, **options: Any) -> PerThreshold[Bootstrap]:
    """`resample` on the raw scores, as a recalibration has already seen every row's label."""
    resampled, fitted = (
        resample(plan.apply(scores.raw.curve), plan, **options),
        scores.recalibration,
    )
    if fitted is None:
        return resampled

    def as_probabilities(found: Bootstrap) -> Bootstrap:
        ends = np.array([found.threshold.low, found.threshold.high])
        low, high = np.sort(np.where(np.isinf(ends), np.inf, fitted(ends))).tolist()
        return replace(found, threshold=replace(found.threshold, low=low, high=high))

    return resampled.map(as_probabilities)


def resample(
    curve: Curve, plan: Plan, *, n_resamples: int | None = None, progress: Progress | None = None
) -> PerThreshold[Bootstrap]:
    """How each of the plan's thresholds fares when the whole choice is made again."""
    actions: PerThreshold[Action] = PerThreshold("flag", "review" if plan.has_zones else None)
    turns = list(actions)

    def repeat(action: Action) -> Bootstrap:
        return bootstrap(
            curve,
            plan.optimize,
            require=plan.require,
            n_resamples=n_resamples or (1000 if plan.is_exact else 200),
            seed=plan.seed,
            select=None if plan.is_exact else lambda drawn: plan.choose(drawn)[action],
            progress=progress
            and (lambda done: progress((turns.index(action) + done) / len(turns))),
        )

    return actions.map(repeat)


def record_of(
    scores: Scores,
    curve: Curve,
    plan: Plan,
    points: PerThreshold[Point],
    resampled: PerThreshold[Bootstrap] | None = None,
    *,
    by_hand: bool,
) -> Record:
    """The record of points on a curve to which the plan has been applied."""
    record = Record(
        **vars(result_of(scores, curve, plan, points, resampled)),
        rule=Rule.of(scores, points.map(lambda point: point.threshold)),
        plan=plan,
        by_hand=by_hand,
        resamples=round(len(resampled.flag.thresholds) / (resampled.flag.reached or 1))
        if resampled
        else 0,
        distribution=distribution_of(curve),
        notes=(*_notes(curve, plan, points, by_hand), *_reading_notes(scores)),
    )
    if scores.held_out is None:
        return record
    return replace(record, held_out=held_out_result(record, scores.held_out))


def carried_over(record: Record, scores: Scores) -> Record:
    """A record's thresholds on other data, with a note of where they were chosen."""
    curve = record.plan.apply(scores.curve)
    now = record_of(scores, curve, record.plan, record.rule.thresholds.map(curve.at), by_hand=True)
    return replace(now, origin=record.as_origin, out_of_reach=record.out_of_reach)


def _abstaining(source: Any) -> Scores:
    if not isinstance(source, Scores | Curve):
        return read_scores(source, abstain=True)
    scores = as_scores(source)
    if scores.roles.abstain:
        return scores
    roles = replace(scores.roles, abstain=True, rest=False)
    return DataSet(scores.table, roles).scores


def _recalibrated(scores: Labelled, plan: Plan, method: str) -> Scores:
    if not isinstance(scores, Scores):
        raise InputError("Recalibrating is for one column of scores, not for several curves.")
    if scores.swept is not None:
        raise InputError("Recalibrating needs the rows. Pass them, and any costs as options.")
    return scores.recalibrated(fit_probability_map(plan.assume(scores.raw.curve), method))


def _reading_notes(scores: Scores) -> list[str]:
    """What the data had to announce, but for the table's own notes, which may quote cells.

    The parts and the subjects have fields of their own.
    """
    skipped = {*scores.table.notes, *(announce(scores.split) if scores.split else ())}
    notes = [note for note in scores.notes if note not in skipped]
    notes = [note for note in notes if Option("group", NONE) not in getattr(note, "parts", ())]
    if scores.curve.auc < 0.5:
        other_way = "drop " if scores.roles.lower_is_positive else "add "
        notes.append(
            Message(
                f"The AUC is below 0.5, so these scores rank {quoted(scores.negative)} as the more "
                f"positive. If they run the other way, {other_way}",
                Option("lower_is_positive"),
                ".",
            )
        )
    return notes


def plan_of(
    plan: Plan | None,
    options: dict[str, Any],
    threshold: float | None,
    review_from: float | None,
    *,
    abstains: bool = False,
) -> Plan:
    """The plan as the options revise it, and with two thresholds if two are given."""
    known = [each.name for each in fields(Plan)]
    if unknown := options.keys() - set(known):
        raise InputError(f"There is no option {min(unknown)!r}. A plan has {', '.join(known)}.")
    if abstains:
        if review_from is not None:
            raise InputError("Abstaining has one threshold, below which every case is reviewed.")
        return abstaining.abstaining_plan(options, plan)
    plan = replace(plan, **options) if plan else Plan(**options)
    if plan.has_zones and metric(options.get("optimize") or plan.optimize).key != plan.optimize:
        raise InputError(
            "Two thresholds follow from targets or costs, not from a metric to optimize."
        )
    if review_from is not None and threshold is None:
        raise InputError("A threshold to review from needs a threshold to flag from too.")
    if review_from is not None and not plan.has_zones:
        plan = replace(plan, review_cost=0.0)
    return plan


def _notes(curve: Curve, plan: Plan, points: PerThreshold[Point], by_hand: bool) -> tuple[str, ...]:
    notes: list[str | None] = [
        f"This threshold does not give {each.describe()}."
        for action, each in plan.targets
        if not each.is_met(points[action])
    ]
    reviewed, room = points.outer.flagged - points.flag.flagged, plan.capacity
    if room is not None and reviewed > (1 + 1e-9) * in_cases(room, points.flag.total):
        notes.append(f"Reviewing {number(reviewed)} cases exceeds the capacity.")
    if by_hand and plan.confidence is not None:
        notes.append("Nothing is guaranteed for this threshold on these rows.")
    notes += dict.fromkeys(note for point in points for note in point.notes)
    if not by_hand and not points.review:
        notes.append(gain_over_default(curve, points.flag, plan.goal))
    notes += luck_notes(curve, plan, points)
    if curve.abstains and not by_hand and (plan.optimize, plan.require) == ("youden", ()):
        notes.append(abstaining.NO_TARGET)
    found = tuple(filter(None, [*notes, caution(curve)]))
    return tuple(map(abstaining.reworded, found)) if curve.abstains else found
