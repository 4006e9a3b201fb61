"""A threshold's results on subsets of rows: folds, segments and held-out rows.

Periods, which are subsets in order, are in `periods`. Amounts, such as costs, are for the same
number of cases in every subset.
"""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from thresholdlab.core.arrays import mean_of_defined
from thresholdlab.core.classes import require_positive
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts, Metric, Point, metric
from thresholdlab.core.curve.segments import Grouping, Partition
from thresholdlab.core.curve.vocabulary import Vocabulary
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import Constraint, Goal, GoalNotMetError, Requirements
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.delong import auc_interval
from thresholdlab.core.uncertainty.intervals import (
    NO_ESTIMATE,
    UNDEFINED,
    Estimate,
    Interval,
    estimates,
    intervals,
)
from thresholdlab.core.uncertainty.sizes import cell_sums, share_size, weight_sums

if TYPE_CHECKING:
    import pandas as pd

PER = 1000
FEWEST_IN_A_CLASS = 10
"""With fewer effective cases of either class, a subset is too small to be judged."""
_BLANK = re.compile(r"\s*|nan|<na>|nat|\(missing\)", re.I)
_BLANK_AMONG_NUMBERS = re.compile(r"n/?a|null|none|[-.?]", re.I)


@dataclass(frozen=True, kw_only=True)
class Subset:
    """What a threshold did on some of the rows."""

    name: str
    positives: int
    negatives: int
    auc: float
    point: Point | None
    """None where no threshold was found for it."""
    estimates: dict[str, Estimate]
    """The goal's metric, the bounded ones and the usual rates. Amounts are per 1,000 cases."""
    flagged: Estimate
    """How many cases were flagged."""
    missed: tuple[str, ...]
    """The constraints that do not hold here."""
    mark: str
    """Why it is no guide, such as "small", "partial" or "no positives". Else empty."""
    best: Point | None = None
    """Its counts at the threshold that tuning for it alone would give."""


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Results on subsets of the rows, under one plan."""

    plan: Plan
    subsets: tuple[Subset, ...]
    words: Vocabulary = field(repr=False)
    kind: ClassVar[str]
    """What a subset is."""
    best_is: ClassVar[str] = "own"

    def table(self) -> pd.DataFrame:
        """A row a subset."""
        import pandas as pd

        goal, ends = self.plan.goal.metric, (("", "value"), ("_low", "low"), ("_high", "high"))
        return pd.DataFrame(
            {self.kind: each.name, "positives": each.positives, "negatives": each.negatives}
            | {"auc": each.auc, **point_columns(each.point, self.plan)}
            | {
                key + suffix: getattr(found, end)
                for key, found in (each.estimates | {"cases_flagged": each.flagged}).items()
                for suffix, end in ends
            }
            | {f"{self.best_is}_threshold": each.best.threshold if each.best else math.nan}
            | {f"{self.best_is}_{goal.key}": comparable(goal, each.best)}
            | {"missed": "; ".join(each.missed), "mark": each.mark}
            for each in self.subsets
        )


def evaluate(
    name: str,
    curve: Curve,
    threshold: float | None,
    plan: Plan,
    volume: float,
    *,
    rates: Iterable[str] = (),
    mark: str = "",
    beyond_noise: bool = False,
) -> Subset:
    """One subset's results. None is for no threshold. A bound on an amount is for `volume` cases.

    With `beyond_noise`, a constraint is missed only if its whole interval is.
    """
    keys = list(dict.fromkeys([*plan.named_keys, *rates]))
    found, point = dict.fromkeys([*keys, "flagged_count"], NO_ESTIMATE), None
    if threshold is not None:
        point = curve.at(threshold)
        known = (key for key in found if metric(key).suits_one_class or not curve.lacking)
        found |= estimates(curve, threshold, known, per=PER)

    def is_missed(wanted: Constraint) -> bool:
        own, bound = found[wanted.metric.key], wanted.pro_rata(PER / volume)
        return (
            is_clearly_missed(bound, own) if beyond_noise else bool(bound.shortfall(own.value) > 0)
        )

    flagged = found["flagged_count"]
    return Subset(
        name=name,
        positives=curve.positives.size,
        negatives=curve.negatives.size,
        auc=curve.auc,
        point=point,
        estimates={key: found[key] for key in keys},
        flagged=replace(flagged.times(point.total / PER), value=point.flagged)
        if point and point.total
        else flagged,
        missed=tuple(each.describe() for each in plan.goal.constraints if is_missed(each)),
        mark=mark or curve.lacking,
    )


def effective_sizes(curve: Curve) -> tuple[int, int]:
    """How many independent, unweighted cases the positives and the negatives count as."""
    return round(weight_sums(curve.positives).size), round(weight_sums(curve.negatives).size)


def is_clearly_missed(wanted: Constraint, found: Estimate) -> bool:
    """Whether the whole interval misses the bound."""
    return bool(wanted.shortfall(found.high if wanted.is_minimum else found.low) > 0)


def point_columns(point: Point | None, plan: Plan) -> dict[str, float]:
    """A point as a table's cells: its threshold, counts, the goal and the usual rates."""
    keys = ("tp", "fp", "fn", "tn", plan.optimize, "precision", "recall", "fpr", "flagged")
    if point is None:
        return dict.fromkeys(("threshold", *keys), math.nan)
    return {"threshold": point.threshold} | {key: point[key] for key in keys}


def as_plan(optimize: str | Plan, require: Requirements = ()) -> Plan:
    """A metric or a plan, with any further constraints, as a plan for one threshold."""
    plan = optimize.without_zones() if isinstance(optimize, Plan) else Plan(optimize=optimize)
    more = Goal.parse(plan.optimize, require).constraints
    return replace(plan, require=(*plan.require, *map(str, more)))


def tune(curve: Curve, plan: Plan, volume: float | None = None) -> tuple[Point | None, str]:
    """The plan's pick, or else why there is none.

    A limit on an amount, such as the rows flagged, is for `volume` cases and is shared pro rata.
    """
    if absent := curve.lacking:
        return None, f"There are {absent} to tune on."
    is_shared = volume and any(each.metric.style == "amount" for each in plan.goal.constraints)
    try:
        point = plan.choose(replace(curve, volume=volume) if is_shared else curve).flag
    except (GoalNotMetError, InputError) as error:
        return None, str(error)
    return curve.at(point.threshold) if is_shared else point, ""


def per_cases(measure: Metric, counts: Counts) -> Any:
    """The factor that makes an amount one per `PER` cases. It is 1 for any other metric."""
    if measure.style != "amount":
        return 1.0
    factor = PER / np.where(counts.total > 0, counts.total, np.nan)
    return factor if factor.ndim else float(factor)


def comparable_label(measure: Metric) -> str:
    return measure.label + (f" per {PER:,} cases" if measure.style == "amount" else "")


def filled(names: Sequence[str]) -> list[str]:
    """The names that do not stand for a blank cell. Beside words, NA can be North America.

    >>> filled(["1", "2", "NA", "nan"]), filled(["EU", "NA", ""])
    (['1', '2'], ['EU', 'NA'])
    """
    named = [name for name in names if not _BLANK.fullmatch(name)]
    sure = [name for name in named if not _BLANK_AMONG_NUMBERS.fullmatch(name)]
    return sure if all(re.search(r"\d", name) for name in sure) else named


def comparable(measure: Metric, counts: Counts | None) -> Any:
    """A metric in a form that subsets of any size share: amounts are per `PER` cases."""
    return math.nan if counts is None else measure(counts) * per_cases(measure, counts)


@dataclass(frozen=True, kw_only=True)
class FoldResults(Evaluation):
    """Results by fold. Means leave out the folds in which a value is undefined."""

    kind: ClassVar[str] = "fold"
    mean_auc: float
    auc_deviation: float
    mean_value: float
    pooled: Counts | None
    """The folds' counts added up, if every fold got a threshold."""
    tuned: Point | None
    """Tuned and scored on all folds, or at the threshold that was kept."""
    default: Point | None
    """At 0.5, where the scores are probabilities."""
    is_kept: bool
    """Whether the threshold was given, and so not tuned."""
    without_fold: int
    """The cases left out because their fold is blank."""

    @property
    def folds(self) -> tuple[Subset, ...]:
        """Each at the threshold that was tuned on the others, or at the one that was kept."""
        return self.subsets


def by_fold(
    curve: Curve,
    folds: Grouping,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
    threshold: float | None = None,
) -> FoldResults:
    """Each fold's AUC, and its results at the threshold that was tuned on the other folds.

    Parameters
    ----------
    curve : Curve
        Of all the rows.
    folds : array-like
        Each row's fold, or what `Scores.groups` gives. There may be 2 to 200. Rows whose fold is
        blank are left out.
    optimize : str or Plan, default "f1"
        A metric, or a plan, whose costs, prevalence and way of choosing then apply too.
    require : str or list of str, optional
        Constraints such as `"recall>=0.9"`, besides any that a plan has.
    threshold : float, optional
        A threshold to keep and check, in place of tuning one.

    Returns
    -------
    FoldResults
        The folds, their means, and their counts added up as `pooled`.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> found = by_fold(sweep([0, 1, 0, 1, 0, 0], [1, 6, 3, 4, 2, 5]), list("aabbcc"))
    >>> [fold.auc for fold in found.folds], found.mean_auc
    ([1.0, 1.0, nan], 1.0)
    """
    plan = as_plan(optimize, require)
    curve = plan.apply(curve)
    parts = Partition(curve, folds, "folds")
    names = np.array(parts.names)
    is_fold = np.isin(names, filled(parts.names))
    if is_fold.sum() < 2:
        raise InputError("Apart from blank cells, there are fewer than two folds to compare.")
    volume, found = curve.at(None).total, []
    whole = curve if is_fold.all() else parts.sample(is_fold)

    def pick(rows: Callable[[], Curve]) -> tuple[Point | None, str]:
        return tune(rows(), plan, volume) if threshold is None else (whole.at(threshold), "")

    for name, fold in compress(zip(parts.names, parts.shares(), strict=True), is_fold):
        point, problem = pick(partial(parts.sample, is_fold & (names != name)))
        at = point.threshold if point else None
        found.append(evaluate(name, fold, at, plan, volume, mark=fold.lacking or problem))
    aucs = [fold.auc for fold in found if not math.isnan(fold.auc)]
    points = [fold.point for fold in found if fold.point]
    return FoldResults(
        plan=plan,
        subsets=tuple(found),
        words=curve.words,
        mean_auc=mean_of_defined(aucs),
        auc_deviation=statistics.stdev(aucs) if len(aucs) > 1 else math.nan,
        mean_value=mean_of_defined([f.estimates[plan.optimize].value for f in found if not f.mark]),
        pooled=Counts.stacked(points).summed() if len(points) == len(found) else None,
        tuned=pick(lambda: whole)[0],
        default=whole.at(0.5) if whole.is_probability else None,
        is_kept=threshold is not None,
        without_fold=curve.cases - whole.cases,
    )


@dataclass(frozen=True)
class Gap:
    """Between the unmarked segments with the highest and the lowest value of a rate."""

    size: float
    highest: str
    lowest: str
    p_value: float
    """Of a chi-squared test that all unmarked segments share one rate."""


@dataclass(frozen=True, kw_only=True)
class SegmentResults(Evaluation):
    """Every group at one shared threshold."""

    kind: ClassVar[str] = "segment"
    overall: Point
    gaps: dict[str, Gap]
    """For recall, FPR and the share flagged. Empty with fewer than two unmarked segments."""

    @property
    def segments(self) -> tuple[Subset, ...]:
        """Those that break a constraint first, then the worst at the goal, then the marked ones."""
        return self.subsets


def by_segment(
    curve: Curve,
    segments: Grouping,
    threshold: float | None,
    optimize: str | Plan = "f1",
    *,
    require: Requirements = (),
) -> SegmentResults:
    """Each group's counts, metrics and intervals at one threshold, beside its own best.

    Parameters
    ----------
    curve : Curve
        Of all the rows.
    segments : array-like
        Each row's group, or what `Scores.groups` gives. There may be 2 to 200.
    threshold : float or None
        The threshold that all groups share. None flags nothing.
    optimize : str or Plan, default "f1"
        A metric, or a plan, whose costs, prevalence and way of choosing then apply too.
    require : str or list of str, optional
        Constraints such as `"recall>=0.9"`, besides any that a plan has.

    Returns
    -------
    SegmentResults
        The segments and the gaps between them. Those that break a constraint come first.

    Examples
    --------
    >>> from thresholdlab import sweep
    >>> found = by_segment(sweep([0, 1, 0, 0], [0.2, 0.8, 0.3, 0.6]), list("aabb"), 0.5)
    >>> [(each.name, each.point.fp, each.mark) for each in found.segments]
    [('a', 0, 'small'), ('b', 1, 'no positives')]
    """
    plan = as_plan(optimize, require)
    curve = plan.apply(curve)
    parts, words = Partition(curve, segments, "segments"), curve.words
    overall, goal, found, sizes = curve.at(threshold), plan.goal, [], {}
    for name, part in zip(parts.names, parts.shares(), strict=True):
        mark = part.lacking or "small" * (min(effective_sizes(part)) < FEWEST_IN_A_CLASS)
        own = evaluate(
            name,
            part,
            overall.threshold,
            plan,
            overall.total,
            rates=(*words.rates, *words.gaps),
            mark=mark,
        )
        found.append(replace(own, best=tune(part, plan, overall.total)[0]))
        sizes[name] = cell_sums(part, part.oriented(overall.threshold))

    def rank(each: Subset) -> tuple[bool, bool, float, float]:
        bounds = (bound.pro_rata(PER / overall.total) for bound in goal.constraints)
        shortfall = np.nansum([c.shortfall(each.estimates[c.metric.key].value) for c in bounds])
        merit = each.estimates[plan.optimize].value * (1 if goal.metric.higher_is_better else -1)
        if math.isnan(merit):  # With both classes, it is undefined as nothing or all is flagged.
            merit = math.inf if each.mark else -math.inf
        return not each.missed, bool(each.mark), -float(shortfall), merit

    unmarked = [each for each in found if not each.mark]
    gaps = {
        key: _gap(unmarked, [share_size(sizes[each.name], key) for each in unmarked], key)
        for key in words.gaps
        if len(unmarked) > 1
    }
    ranked = tuple(sorted(found, key=rank))
    return SegmentResults(plan=plan, subsets=ranked, words=words, overall=overall, gaps=gaps)


def _gap(segments: Sequence[Subset], sizes: Sequence[float], key: str) -> Gap:
    from scipy.special import chdtrc

    rates = np.array([each.estimates[key].value for each in segments])
    shared = np.average(rates, weights=sizes)
    chi_squared = (sizes * (rates - shared) ** 2).sum() / max(shared * (1 - shared), 1e-12)
    highest, lowest = (segments[int(at)].name for at in (rates.argmax(), rates.argmin()))
    return Gap(float(np.ptp(rates)), highest, lowest, float(chdtrc(len(rates) - 1, chi_squared)))


@dataclass(frozen=True, kw_only=True)
class HeldOut(Evaluation):
    """A threshold on the rows that it was tuned on, and on rows held out."""

    kind: ClassVar[str] = "part"
    tuned: Point | None
    """On the rows that it was tuned on."""
    reported: Point | None = None
    """The same threshold on the rows held out."""
    intervals: dict[str, Interval] = field(default_factory=dict)
    """At 95%, on the rows held out."""
    missed: tuple[str, ...] = ()
    """The constraints that did not hold there."""
    tuned_auc: float
    reported_auc: float = math.nan
    auc_interval: Interval = UNDEFINED
    problem: str
    """Why there is no threshold, or nothing to report it on."""
    is_kept: bool = False
    """Whether the threshold was given, and so not tuned."""


def tuned_and_reported(
    named: Mapping[str, Curve],
    plan: Plan,
    volume: float | None = None,
    threshold: float | None = None,
) -> HeldOut:
    """From the curve to tune on and then, if there is one, the curve to report on."""
    plan = reduce(Plan.assuming, named.values(), plan)
    tuning, *others = curves = [plan.apply(curve) for curve in named.values()]
    volume = volume or tuning.at(None).total
    pick, problem = tune(tuning, plan, volume) if threshold is None else (tuning.at(threshold), "")
    at = threshold if threshold is not None or pick is None else pick.threshold
    rates = *tuning.words.rates, *tuning.words.gaps
    pairs = zip(named, curves, strict=True)
    subsets = tuple(evaluate(name, curve, at, plan, volume, rates=rates) for name, curve in pairs)
    found = HeldOut(
        plan=plan,
        subsets=subsets,
        words=tuning.words,
        tuned=pick,
        tuned_auc=tuning.auc,
        problem=problem,
        is_kept=threshold is not None,
    )
    if not others:
        return found
    [reporting], last = others, subsets[-1]
    if tuning.lower_is_positive != reporting.lower_is_positive:
        raise InputError("The two sets of scores run in opposite directions.")
    require_positive((tuning.positive, tuning.negative), reporting.positive)
    if reporting.lacking:
        raise InputError(f"The rows to report on have {reporting.lacking}. Choose others.")
    return replace(
        found,
        reported=last.point,
        missed=last.missed,
        reported_auc=last.auc,
        auc_interval=auc_interval(reporting),
        intervals={} if at is None else intervals(reporting, at, last.estimates),
    )
