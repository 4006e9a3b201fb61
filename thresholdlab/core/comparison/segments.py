"""What one shared threshold does to each group of rows, and how far the groups lie apart."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.comparison.parts import (
    Grouping,
    Parts,
    as_plan,
    comparable,
    lacking,
    missed,
    per_cases,
    tune,
)
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import ABSTAINING_KEYS, Point, metric
from thresholdlab.core.evaluation.models import point_columns
from thresholdlab.core.multiclass.abstaining import usual_rates
from thresholdlab.core.selection.goals import Requirements
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.intervals import UNDEFINED, Interval, intervals
from thresholdlab.core.uncertainty.sizes import cell_sums, share_size, weight_sums

if TYPE_CHECKING:
    import pandas as pd

FEWEST_CASES = 10
"""With fewer of either class, a segment is marked as small."""
GAPS = ("recall", "fpr", "flagged")


@dataclass(frozen=True)
class Segment:
    """One group's results."""

    name: str
    positives: int
    negatives: int
    auc: float
    point: Point
    """At the shared threshold."""
    values: dict[str, float]
    """The goal and the usual rates there, amounts being per 1,000 cases."""
    intervals: dict[str, Interval]
    best: Point | None
    """At its own best threshold, tuned on these same rows."""
    missed: tuple[str, ...]
    """The constraints that the shared threshold breaks here."""
    mark: str
    """Why it is left out of the gaps: it is small or has one class. Else empty."""
    effective_sizes: dict[str, float]
    """How many independent, unweighted cases its recall, FPR and share flagged each rest on."""


@dataclass(frozen=True)
class Gap:
    """Between the unmarked segments with the highest and the lowest value of a rate."""

    size: float
    highest: str
    lowest: str
    p_value: float
    """Of a chi-squared test that all unmarked segments share one rate."""


@dataclass(frozen=True)
class SegmentResults:
    """Every group at one shared threshold."""

    plan: Plan
    overall: Point
    segments: tuple[Segment, ...]
    """Those that break a constraint first, then the worst at the goal, then the marked ones."""
    gaps: dict[str, Gap]
    """For recall, FPR and the share flagged. Empty with fewer than two unmarked segments."""
    abstains: bool = False
    """Whether the curve does. The only gap is then in the share flagged, which is coverage."""

    def table(self) -> pd.DataFrame:
        """A row a segment, the worst first."""
        import pandas as pd

        key = self.plan.optimize
        return pd.DataFrame(
            {"segment": each.name, "positives": each.positives, "negatives": each.negatives}
            | {"auc": each.auc, **point_columns(each.point, self.plan), **each.values}
            | {
                f"{name}_{end}": getattr(interval, end)
                for name, interval in each.intervals.items()
                for end in ("low", "high")
            }
            | {"own_threshold": each.best.threshold if each.best else math.nan}
            | {f"own_{key}": comparable(metric(key), each.best), "mark": each.mark}
            | {"missed": "; ".join(each.missed)}
            for each in self.segments
        )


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
    parts = Parts(curve, segments, "segments")
    overall, measure = curve.at(threshold), plan.goal.metric
    found = [
        _segment(name, part, overall, plan)
        for name, part in zip(parts.names, parts.shares(), strict=True)
    ]

    def rank(each: Segment) -> tuple[bool, bool, float, float]:
        shortfall = sum(missed(plan.goal, each.point, overall.total).values())
        merit = each.values[measure.key] * (1 if measure.higher_is_better else -1)
        if math.isnan(merit):  # With both classes, it is undefined as nothing or all is flagged.
            merit = math.inf if each.mark else -math.inf
        return not each.missed, bool(each.mark), -shortfall, merit

    counted = [each for each in found if not each.mark]
    gaps = {
        key: _gap(counted, key)
        for key in (GAPS[-1:] if curve.abstains else GAPS)
        if len(counted) > 1
    }
    return SegmentResults(plan, overall, tuple(sorted(found, key=rank)), gaps, curve.abstains)


def _segment(name: str, part: Curve, overall: Point, plan: Plan) -> Segment:
    point, absent = part.at(overall.threshold), lacking(part)
    measures = [
        metric(key)
        for key in dict.fromkeys([plan.optimize, *usual_rates(part, "precision"), *GAPS])
    ]
    values = {each.key: comparable(each, point) for each in measures}
    if absent:
        # With one class, F1 or precision would say only which class that is.
        values |= dict.fromkeys(values.keys() - {*GAPS, *ABSTAINING_KEYS, "cost"}, math.nan)
    defined = [key for key, value in values.items() if not math.isnan(value)]
    ranges = dict.fromkeys(values, UNDEFINED)
    for key, found in intervals(part, overall.threshold, defined).items():
        factor = per_cases(metric(key), point)
        ranges[key] = Interval(found.low * factor, found.high * factor)
    up, down = weight_sums(part.positives), weight_sums(part.negatives)
    cells = cell_sums(part, part.oriented(overall.threshold))
    return Segment(
        name=name,
        positives=part.positives.size,
        negatives=part.negatives.size,
        auc=part.auc,
        point=point,
        values=values,
        intervals=ranges,
        best=tune(part, plan, overall.total)[0],
        missed=tuple(missed(plan.goal, point, overall.total)),
        mark=absent or ("small" if round(min(up.size, down.size)) < FEWEST_CASES else ""),
        effective_sizes={key: share_size(cells, key) for key in GAPS},
    )


def _gap(segments: Sequence[Segment], key: str) -> Gap:
    from scipy.special import chdtrc

    rates = np.array([each.values[key] for each in segments])
    sizes = np.array([each.effective_sizes[key] for each in segments])
    shared = np.average(rates, weights=sizes)
    scatter = (sizes * (rates - shared) ** 2).sum() / max(shared * (1 - shared), 1e-12)
    highest, lowest = (segments[int(at)].name for at in (rates.argmax(), rates.argmin()))
    return Gap(float(np.ptp(rates)), highest, lowest, float(chdtrc(len(rates) - 1, scatter)))
