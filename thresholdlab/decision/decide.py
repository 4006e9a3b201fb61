"""From scores and a plan to a record. The page, the commands and the library all come here."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Any, TypeVar, cast

import numpy as np

from thresholdlab.core.calibration.recalibration import FEWEST_CASES, fit_probability_map
from thresholdlab.core.calibration.reliability import calibration
from thresholdlab.core.curve.costs import OVERFITTED, cost_columns
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.labels import takes_arrays
from thresholdlab.core.curve.metrics import VOLUME, MetricName, metric
from thresholdlab.core.curve.parts import (
    ALL,
    OTHERS,
    Action,
    Curves,
    PerThreshold,
    Placement,
    Points,
    Thresholds,
)
from thresholdlab.core.curve.vocabulary import UNLABELLED, in_prose
from thresholdlab.core.errors import (
    AmbiguousInputError,
    InputError,
    Message,
    NoLabelsError,
    Option,
    require_among,
)
from thresholdlab.core.evaluation.rules import cross_validated
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.selection.exact import nearest
from thresholdlab.core.selection.goals import Constraint, Goal, GoalNotMetError, describe_all
from thresholdlab.core.selection.guarantee import confidence_text
from thresholdlab.core.selection.parts import joint_goal
from thresholdlab.core.selection.plan import (
    Plan,
    needs_no_labels,
    plan_of,
    refuse_unfit,
    unlabelled_plan,
)
from thresholdlab.core.selection.totals import best_shared
from thresholdlab.core.selection.zones import zones
from thresholdlab.core.text import counted, joined, listed
from thresholdlab.core.uncertainty.bootstrap import Bootstrap, Progress, bootstrap
from thresholdlab.core.uncertainty.intervals import Interval
from thresholdlab.decision.record import Evidence, Number, Record, RecordSource, read_record
from thresholdlab.decision.results import Study, metrics_by_part, part_keys, stored_ends
from thresholdlab.decision.unlabelled import has_labels
from thresholdlab.io.dataset import DataSet, as_cases
from thresholdlab.io.formats.write import as_stored
from thresholdlab.io.join import read_joined
from thresholdlab.io.roles import NONE
from thresholdlab.io.rows import RowsNote
from thresholdlab.io.scores import Cases, Scores

FOLDS, _MOST_FOLDS = 5, 20
Given = Mapping[str, Any] | Sequence[Any]
"""Thresholds by name, or all of them in order."""

AnyCases = TypeVar("AnyCases", bound=Cases)

_AMPLE = 20_000


@takes_arrays
def decide(
    scores: Any,
    plan: Plan | MetricName | None = None,
    *,
    threshold: float | None = None,
    thresholds: Given | None = None,
    review_from: float | None = None,
    abstain: bool = False,
    recalibrate: str | None = None,
    match: RecordSource | None = None,
    match_on: str = "flagged",
    n_resamples: int | None = None,
    **options: Any,
) -> Record:
    """Choose a threshold, say how far to trust it, and return the record of that.

    Parameters
    ----------
    scores : Scores, Curve, Curves, data frame or path
        Labels and scores, or `y_true, y_score` in its place. Where they are split, the threshold
        is chosen on the rows to tune on, and the record's `held_out` has its result on the others.
    plan : Plan or metric, optional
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
        takes raw scores. With `expected_cost`, Platt's method is used wherever it is needed.
    match : Record or path, optional
        Give each part the share flagged that this earlier record had, under its plan. Like a goal
        that only limits what is flagged, that needs no labels.
    match_on : {"flagged", "fpr", "recall"}, default "flagged"
        What to match. The last two need labels.
    n_resamples : int, optional
        For the estimate on new rows: by default 1,000 for the exact optimum and 200 for the other
        ways of choosing. 0 skips it. `resamples`, as the command calls it, means the same. Labels
        and segments are cross-validated instead, in so many folds if it is up to 20, or else 5.
    **options
        Fields of `Plan`, such as `optimize`, `require`, `cost_fn` and `per`.

    Returns
    -------
    Record
        For many labels, or with `per`, it has `thresholds` by name.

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
    earlier = None if match is None else read_record(match)
    is_given = any(each is not None for each in (threshold, thresholds, review_from))
    if earlier and is_given:
        raise InputError("Give a threshold or ", Option("match"), ", not both.")
    plan = plan or (earlier.plan if earlier else None)
    each = thresholds.values() if isinstance(thresholds, Mapping) else ()
    reviews = [review_from, *(own[1] for own in each if _is_pair(own))]
    options["review_from"] = next((own for own in reviews if own is not None), None)
    cases = cases_to_decide(scores, plan, options, earlier, abstain=abstain)
    plan = plan_of(plan, options, abstains=cases.roles.abstain)
    if whole := (cases.swept_curves or cases.curves).whole:
        plan = plan.assuming(whole)
    if (
        cases.roles.missing_labels == "unknown"
        and _is_on_precision(plan)
        and not (earlier or is_given)
    ):
        cases, plan = _as_volume(cases, plan)
    if not cases.curves.first.is_labelled:
        if not (earlier or is_given or needs_no_labels(plan)) or recalibrate:
            raise InputError(_NEEDS_LABELS)
        refuse_unfit("unlabelled", {} if earlier else vars(plan))
        plan = unlabelled_plan(plan)
    cases = recalibrated(cases, plan, recalibrate) if recalibrate else as_needed(cases, plan)
    study = Study.of(cases, plan)
    if earlier:
        return matched(earlier, study, match_on)
    if is_given:
        placement = _given(study, threshold, review_from, thresholds)
        return study.record(study.at(placement), by_hand=True)
    points = study.choose()
    record = study.record(points, by_hand=False)
    return record if n_resamples == 0 else with_outlook(record, study, points, n_resamples)


_NEEDS_LABELS = Message(
    "Without labels, a threshold can only set how much is flagged. Give a limit, as in ",
    Option("require", "flagged<=2%"),
    ", or an earlier record to ",
    Option("match"),
    ".",
)


def cases_to_decide(
    source: Any,
    plan: Plan | MetricName | None,
    options: dict[str, Any],
    earlier: Record | None = None,
    *,
    abstain: bool = False,
) -> Cases:
    """Data with no labels is read without them, if the goal or a record to match allows that."""
    if abstain or (earlier and earlier.rule.columns.abstain):
        return _abstaining(source)
    if not isinstance(source, Cases | Curve | Curves | DataSet):
        source = DataSet(read_joined(source))
    if earlier and isinstance(source, DataSet) and _lacks_labels(source, earlier):
        return _without_labels(source, earlier)
    try:
        goal = (vars(plan) if isinstance(plan, Plan) else {"optimize": plan}) | options
        return as_cases(source.opened(goal) if isinstance(source, DataSet) else source)
    except NoLabelsError as error:
        if not (earlier or needs_no_labels(plan_of(plan, options))):
            if isinstance(error, AmbiguousInputError) or source.roles.abstain:
                raise
            raise NoLabelsError(*error.parts, " ", *_NEEDS_LABELS.parts) from None
    except AmbiguousInputError as doubt:
        unknown = {"missing_labels": "unknown"}
        if doubt.answers[0].options != unknown or not isinstance(source, DataSet):
            raise
        if not (needs_no_labels(wanted := plan_of(plan, options)) or _is_on_precision(wanted)):
            raise
        return replace(source, roles=replace(source.roles, missing_labels="unknown")).cases
    return _without_labels(source, earlier)


def _lacks_labels(data: DataSet, earlier: Record) -> bool:
    if (label := data.roles.found_in(data.table).label) is not None:
        return not label
    with suppress(InputError):  # The labels are there, under another name.
        return not (data.table.joined or has_labels(earlier.rule, data.table))
    return False


def _without_labels(data: DataSet, earlier: Record | None) -> Cases:
    layout = earlier.rule.division.layout if earlier else None
    return replace(data, roles=replace(data.roles, label=NONE), layout=layout).cases


def _is_on_precision(plan: Plan) -> bool:
    """Whether it asks for the most that can be flagged at some precision, and perhaps volume."""
    keys = {each.metric.key for each in plan.goal.constraints} - {"flagged", "flagged_count"}
    is_plain = not (plan.per or plan.has_zones or plan.prevalence)
    return keys == {"precision"} and plan.optimize in ("recall", "f1") and is_plain


def _as_volume(cases: Cases, plan: Plan) -> tuple[Cases, Plan]:
    """A bound on precision as one on volume. It is met even if no unlabelled row is positive."""
    worst = DataSet(cases.table, replace(cases.roles, missing_labels="negative")).scores
    point = Study.of(worst, replace(plan, optimize="recall")).choose().point(ALL)
    bounds = describe_all(plan.goal.constraints)
    sure = f" on new rows, with {confidence_text(plan.confidence)}" if plan.confidence else ""
    note = RowsNote(f"That many give {bounds}{sure}, whatever the missing labels are.")
    limit = f"flagged_count<={point.flagged:.17g}"
    return replace(cases, notes=(note, *cases.notes)), Plan(optimize=VOLUME, require=(limit,))


def matched(earlier: Record, study: Study, on: str = "flagged") -> Record:
    """The thresholds that give each part an earlier record's share flagged, FPR or recall."""
    curves, division, before = study.curves, study.division, earlier.rule.division
    key = metric(on).key
    require_among(Option("match_on"), key, ("flagged", "fpr", "recall"))
    if key != "flagged" and (earlier.rule.words is UNLABELLED or not curves.first.is_labelled):
        raise InputError(f"Matching {in_prose(metric(key))} needs labels, both then and now.")
    if study.plan.has_zones != earlier.plan.has_zones:
        raise InputError("The record has one threshold, so there is no review zone to match.")
    if study.cases.roles.abstain != earlier.rule.columns.abstain:
        raise InputError("The record does not abstain, so it has no share answered to match.")
    if bool(division.layout) != bool(before.layout):
        raise InputError("One of the record and these rows has many labels, and the other has not.")

    def cuts(curve: Curve, then: Evidence | None) -> Thresholds | None:
        if then is None or math.isnan(curve.at(None)[key] + then.matrix[key]):
            return None
        sign, aim = (">=", "specificity") if key == "recall" else ("<=", VOLUME)
        found = (
            nearest(
                curve, Goal(metric(aim), (Constraint(metric(key), sign, float(own.matrix[key])),))
            )
            for own in filter(None, (then, getattr(then, "review", None)))
        )
        return PerThreshold(
            *(curve.at(point.threshold if point else None).threshold for point in found)
        )

    former = dict(zip(division.names, before.own_names(division.names), strict=True))
    each = {name: cuts(curves[name], earlier.parts.get(own or "")) for name, own in former.items()}
    known = {name: own for name, own in each.items() if own}
    middle = sorted(known.values(), key=lambda own: own.flag)[len(known) // 2 :][:1]
    shared = cuts(curves.whole, earlier) if curves.whole else next(iter(middle), None)
    if OTHERS in curves:
        shared = cuts(curves[OTHERS], earlier.parts.get(OTHERS)) or shared
    if shared is None:
        raise InputError(f"The record has no {in_prose(metric(key))} for these rows' labels.")
    record = study.record(study.at(Placement(shared, known)), by_hand=True)
    kept = {name: earlier.rule.placement[own] for name, own in former.items()}
    notes = [*_changes(earlier, record, study.at(Placement(earlier.rule.thresholds, kept)))]
    if new := [name for name in each if name not in known and earlier.parts]:
        notes.append(f"With nothing to match, the shared threshold applies to {listed(new)}.")
    return replace(record, basis=key, notes=(*notes, *record.notes))


def _changes(earlier: Record, record: Record, kept: Points) -> Iterator[str]:
    words = record.rule.words
    rates = words.rates if words is earlier.rule.words else ()
    keys = dict.fromkeys(rates if record.rule.columns.abstain else ["flagged", *rates])
    moves = [
        f"{'the share flagged' if key == 'flagged' else in_prose(metric(key))} goes from "
        + " to ".join(number(float(own.matrix[key]), "percent") for own in (earlier, record))
        for key in keys
        if metric(key).style == "percent"
    ]
    yield f"Against the record from {earlier.data.title}, {joined(moves)}."
    then, now = ((own.rule.lower_is_positive, own.rule.saving) for own in (earlier, record))
    if then == now and not (earlier.rule.recalibration or record.rule.recalibration):
        share = number(float(kept.summed["flagged"]), "percent")
        old = (
            "thresholds"
            if earlier.is_plural
            else f"threshold, {threshold_text(earlier.threshold)},"
        )
        yield f"Its own {old} would {words.flag} {share} of these rows."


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
    if record.rule.words is UNLABELLED or (record.parts and record.plan.confidence):
        return record
    if record.plan.expected_cost and study.curves.first.is_isotonic:
        return replace(record, notes=(*record.notes, OVERFITTED))
    if record.parts:
        # A larger number, such as the usual 1,000, is meant for the bootstrap.
        folds = n_resamples if n_resamples and n_resamples <= _MOST_FOLDS else FOLDS
        record = _cross_validated(record, points, folds)
    else:
        record = _resampled(record, study, n_resamples, progress)
    return replace(record, notes=(*record.notes, *_saving_offer(record, study)))


def _saving_offer(record: Record, study: Study) -> Iterator[str]:
    """With costs by row: what deciding by expected cost would do on new rows."""
    plan, cost, cases = record.plan, record.expected.get("cost"), study.cases
    if plan.expected_cost or not cost or plan.optimize != "cost" or not cost_columns(plan.costs):
        return
    if record.review:
        return
    try:
        if sample := _ample_sample(cases):
            plan = replace(plan, volume=plan.volume or study.curves.first.at(None).total)
            lower, single = (
                decide(sample, plan, expected_cost=each, n_resamples=0).metrics["cost"]
                for each in (True, False)
            )
            lower = None if lower is None or not single else cost * lower / single
        else:
            other = decide(cases, plan, expected_cost=True, n_resamples=min(record.resamples, 200))
            lower = other.expected.get("cost")
    except (InputError, GoalNotMetError):
        return
    if lower is None:
        return
    gain = f", which saves {(cost - lower) / abs(cost):.0%}" if lower < cost else ", so no less"
    yield Message(
        "No one cut on the score suits costs that differ by row. With ",
        Option("expected_cost"),
        f", expect a cost of {number(lower)} on new rows against {number(cost)}{gain}.",
    )


def _ample_sample(cases: Cases) -> Cases | None:
    """Of very many rows, enough of each class for a tuned cost to be free of optimism."""
    share = _AMPLE / max(min(cases.class_sizes), 1)
    if share > 0.5 or cases.roles.count or cases.for_part(ALL).swept:
        return None
    part = cases.part
    rows = np.flatnonzero(np.random.default_rng(0).random(len(part), np.float32) < share)
    return cases.read_part(replace(part, rows=rows if part.rows is None else part.rows[rows]))


def _resampled(
    record: Record, study: Study, n_resamples: int | None, progress: Progress | None
) -> Record:
    # A recalibration has already seen every row's label, so the raw scores are resampled.
    scores = study.cases.for_part(ALL)
    fit = None if record.plan.expected_cost else scores.recalibration
    curve = record.plan.apply(scores.raw.curve) if fit else study.curves.first
    found = resample(curve, record.plan, n_resamples=n_resamples, progress=progress)

    def outlook(own: Bootstrap) -> dict[str, Any]:
        ends = np.array([own.threshold.low, own.threshold.high])
        if fit:
            ends = np.sort(np.where(np.isinf(ends), np.inf, fit(ends)))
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
    record = replace(record, notes=(*record.notes, *found.notes))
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

    is_converted = study.cases.roles.percent or getattr(study.cases, "recalibration", None)
    is_converted = is_converted and curves.are_probabilities

    def cuts(value: Any) -> Thresholds:
        """A pair is a threshold to flag from and one to review from."""
        own, outer = value if _is_pair(value) else (value, review)
        if is_converted and any(1 < abs(each or 0) < math.inf for each in (own, outer)):
            raise InputError("These scores become probabilities, so give a threshold from 0 to 1.")
        if not study.plan.has_zones:
            found_at = curves.first.at(own).threshold  # It refuses what is no threshold.
            return PerThreshold(found_at if own is None else float(own))
        found = zones(curves.first, own if outer is None else outer, own)
        return PerThreshold(found.flag_from, found.review_from)

    given = cast(Mapping[str, Any], {} if each is None else each)
    return Placement(cuts(flag), {curves.named(name): cuts(value) for name, value in given.items()})


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2


def _abstaining(source: Any) -> Cases:
    cases = as_cases(source, abstain=True)
    if cases.roles.abstain:
        return cases
    return DataSet(cases.table, replace(cases.roles, abstain=True, rest=False)).cases


def needs_recalibrating(cases: Cases, plan: Plan) -> bool:
    """Whether an expected cost is wanted of scores that are no true probabilities as they stand."""
    curve = cases.curves.whole
    if (
        not (plan.expected_cost and curve and curve.is_labelled)
        or cases.for_part(ALL).recalibration
    ):
        return False
    if curve.lower_is_positive or not curve.is_probability:
        return True
    can_fit = curve.ranking.fewest_subjects >= FEWEST_CASES
    return can_fit and calibration(curve.with_prevalence(plan.prevalence)).is_off


def as_needed(cases: AnyCases, plan: Plan) -> AnyCases | Scores:
    """Recalibrated if the plan needs true probabilities, and these are none."""
    return recalibrated(cases, plan, "platt") if needs_recalibrating(cases, plan) else cases


def recalibrated(cases: Cases, plan: Plan, method: str) -> Scores:
    """With probabilities that are fitted to these rows, under the plan's prevalence."""
    refuse_unfit(cases.curves.noun, {"recalibrate": method})
    scores = cases.for_part(ALL)
    if (swept := scores.swept) and (
        not swept.rows or swept.n_groups or cases.swept_curves or any(c.varies for c in swept.costs)
    ):
        raise InputError("Recalibrating needs the rows as a frame, with any costs and groups.")
    return scores.recalibrated(
        fit_probability_map(scores.raw.curve.with_prevalence(plan.prevalence), method)
    )
