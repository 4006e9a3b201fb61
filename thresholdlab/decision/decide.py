"""From scores and a plan to a record. The page, the commands and the library all come here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, cast

import numpy as np

from thresholdlab.core.calibration.recalibration import fit_probability_map
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.parts import ALL, Action, PerThreshold, Placement, Points, Thresholds
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.evaluation.rules import cross_validated
from thresholdlab.core.selection.parts import joint_goal
from thresholdlab.core.selection.plan import Plan, plan_of, refuse_unfit
from thresholdlab.core.selection.totals import best_shared
from thresholdlab.core.selection.zones import zones
from thresholdlab.core.text import counted
from thresholdlab.core.uncertainty.bootstrap import Bootstrap, Progress, bootstrap
from thresholdlab.core.uncertainty.intervals import Interval
from thresholdlab.decision.record import Number, Record
from thresholdlab.decision.results import Study, metrics_by_part, part_keys, stored_ends
from thresholdlab.io.dataset import DataSet, as_cases
from thresholdlab.io.formats.write import as_stored
from thresholdlab.io.scores import Cases, Scores

FOLDS = 5
Given = Mapping[str, Any] | Sequence[Any]
"""Thresholds by name, or all of them in order."""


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
    cases = _abstaining(scores) if abstain else as_cases(scores)
    plan = plan_of(plan, options | {"review_from": review_from}, abstains=cases.roles.abstain)
    study = Study.of(recalibrated(cases, plan, recalibrate) if recalibrate else cases, plan)
    if any(each is not None for each in (threshold, thresholds, review_from)):
        placement = _given(study, threshold, review_from, thresholds)
        return study.record(study.at(placement), by_hand=True)
    points = study.choose()
    record = study.record(points, by_hand=False)
    return record if n_resamples == 0 else with_outlook(record, study, points, n_resamples)


def with_outlook(
    record: Record,
    study: Study,
    points: Points,
    n_resamples: int | None = None,
    progress: Progress | None = None,
) -> Record:
    """The record with what to expect on new rows, from making the whole choice again.

    One part is resampled by the bootstrap. Several are cross-validated, which keeps a rare one's
    few cases out of the rows that tune it. Their guarantees are not, as fewer rows would certify
    other thresholds than these, or none.
    """
    if record.parts and record.plan.confidence:
        return record
    if record.parts:
        return _cross_validated(record, points, n_resamples or FOLDS)
    # A recalibration has already seen every row's label, so the raw scores are resampled.
    scores = study.cases.for_part(ALL)
    curve = record.plan.apply(scores.raw.curve) if scores.recalibration else study.curves.first
    found = resample(curve, record.plan, n_resamples=n_resamples, progress=progress)

    def outlook(own: Bootstrap) -> dict[str, Any]:
        ends = np.array([own.threshold.low, own.threshold.high])
        if scores.recalibration:
            ends = np.sort(np.where(np.isinf(ends), np.inf, scores.recalibration(ends)))
        return {
            "expected": as_stored(own.expected_metrics),
            "threshold_interval": stored_ends(Interval(*ends.tolist())),
        }

    review = record.review and replace(record.review, **outlook(found.outer))
    size = round(len(found.flag.thresholds) / (found.flag.reached or 1))
    return replace(record, **outlook(found.flag), review=review, resamples=size)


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


def _cross_validated(record: Record, points: Points, folds: int) -> Record:
    try:
        found = cross_validated(points, record.plan, folds)
    except InputError as error:
        if folds != FOLDS:
            raise
        return replace(record, notes=(*record.notes, f"Nothing is estimated for new rows. {error}"))
    held_out, keys = found.each.held_out.cuts, part_keys(record.plan, record.rule.words)
    totals = held_out.map(lambda own: as_stored({key: own[key] for key in record.metrics}))
    by_part = held_out.map(lambda own: metrics_by_part(own, keys))

    def with_expected(own: Any, expected: PerThreshold[dict[str, Number]]) -> Any:
        review = own.review and replace(own.review, expected=expected.outer)
        return replace(own, expected=expected.flag, review=review)

    parts = {
        name: with_expected(own, by_part.map(itemgetter(name)))
        for name, own in record.parts.items()
    }
    record = replace(with_expected(record, totals), parts=parts, resamples=folds)
    if not record.alternatives:
        return record
    alternatives = {
        name: replace(
            own,
            expected=as_stored((rival := getattr(found, name)).value),
            interval=stored_ends(rival.interval),
        )
        for name, own in record.alternatives.items()
    }
    return replace(
        record,
        alternatives=alternatives,
        difference=stored_ends(found.difference),
        winner=found.winner,
        notes=(*record.notes, *found.notes),
    )


def _given(study: Study, flag: float | None, review: float | None, each: Given | None) -> Placement:
    """Parts that `each` leaves out get `flag`, or else the best shared threshold."""
    curves, names = study.curves, study.division.names
    if review is not None and flag is None:
        raise InputError("A threshold to review from needs a threshold to flag from too.")
    if each is not None and not names:
        raise InputError(
            "A threshold for each needs many labels, or segments named by ", Option("per"), "."
        )
    if flag is None:
        flag = best_shared(joint_goal(curves, study.plan)).thresholds[0]
    if each is not None and not hasattr(each, "items"):
        if len(values := np.ravel(np.array(each, object))) != len(names):
            raise InputError(
                f"There are {len(values):,} thresholds for {counted(len(names), curves.noun)}."
            )
        each = dict(zip(names, values, strict=True))

    def cuts(value: Any) -> Thresholds:
        """A pair is a threshold to flag from and one to review from."""
        own, outer = value if isinstance(value, tuple) else (value, review)
        if not study.plan.has_zones:
            found_at = curves.first.at(own).threshold  # It refuses what is no threshold.
            return PerThreshold(found_at if own is None else float(own))
        found = zones(curves.first, own if outer is None else outer, own)
        return PerThreshold(found.flag_from, found.review_from)

    given = cast(Mapping[str, Any], {} if each is None else each)
    return Placement(cuts(flag), {curves.named(name): cuts(value) for name, value in given.items()})


def _abstaining(source: Any) -> Cases:
    cases = as_cases(source, abstain=True)
    if cases.roles.abstain:
        return cases
    return DataSet(cases.table, replace(cases.roles, abstain=True, rest=False)).cases


def recalibrated(cases: Cases, plan: Plan, method: str) -> Scores:
    """With probabilities that are fitted to these rows, under the plan's prevalence."""
    refuse_unfit(cases.curves.noun, {"recalibrate": method})
    scores = cases.for_part(ALL)
    if scores.swept is not None:
        raise InputError("Recalibrating needs the rows. Pass them, and any costs as options.")
    return scores.recalibrated(fit_probability_map(plan.assume(scores.raw.curve), method))
