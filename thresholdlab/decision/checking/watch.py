"""A check without labels: whether the flagged share and the scores still look as recorded."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from thresholdlab.core.comparison.drift import Change, earliest, estimate
from thresholdlab.core.comparison.history import History
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.intervals import Estimate, is_worse
from thresholdlab.core.uncertainty.sizes import weight_sums, whole_group_effect
from thresholdlab.decision.checking.unlabelled import Unlabelled
from thresholdlab.decision.checking.verdicts import (
    Kind,
    Verdict,
    Verdicts,
    missing_share,
    stored_estimate,
)
from thresholdlab.decision.record import Record

FEWEST_CASES = 50
_SHARE_FLAGGED = metric("fpr")  # Without labels, every row is kept as a negative.
# False alarms: over all rows, over all single periods together, and in the scan for a change.
_RISK, _RISK_BY_PERIOD, _RISK_OF_A_CHANGE = 0.04, 0.02, 0.01
# However many rows there are, a smaller shift passes: of the flagged share, and in points.
_TOLERATED_FLAGGED, _TOLERATED_POINTS = 0.05, 0.01


@dataclass(frozen=True, kw_only=True)
class WatchedPeriod:
    name: str
    cases: int
    verdicts: tuple[Verdict, ...]
    mark: str
    """Whether it is "empty" or "partial"."""


@dataclass(frozen=True, kw_only=True)
class Watch(Verdicts):
    """The result of `check` on rows without labels. It is true only if the check passed."""

    name: str
    cases: int
    every: str | None = None
    periods: tuple[WatchedPeriod, ...] = ()
    undated: int = 0

    def as_dict(self) -> dict[str, Any]:
        """The outcome, with its verdicts over all rows and by period."""
        own = {"cases": self.cases, "every": self.every, "undated": self.undated}
        return super().as_dict() | {"has_labels": False, **own, "periods": self.periods or None}


def watch(record: Record, rows: Unlabelled, every: str | None = None) -> Watch:
    """By period too, if the rows have times."""
    curve, data = rows.curve, record.data
    cases, size = curve.negatives.size, round(weight_sums(curve.negatives).size)
    verdicts = list(_shifts(record, curve, _RISK))
    if rows.unscored:
        lacked = sum(data.unscored) if data.unscored else data.left_out
        before = (lacked, data.positives + data.negatives) if lacked else None
        effect = whole_group_effect(curve.negatives)
        verdicts.append(missing_share("", (rows.unscored, cases), before, effect))
    if size < FEWEST_CASES:
        verdicts.append(Verdict(kind="size", subject="", outcome="cannot tell", value=size))
    found = Watch(
        verdicts=tuple(verdicts), record=record, name=rows.name, cases=cases, notes=rows.notes
    )
    if rows.times is None or not cases:
        return found
    return _by_period(found, History(curve, rows.times, Plan(), every))


def _by_period(found: Watch, history: History) -> Watch:
    timeline, record = history.timeline, found.record
    periods = tuple(
        WatchedPeriod(
            name=name,
            cases=curve.negatives.size,
            verdicts=tuple(_shifts(record, curve, _RISK_BY_PERIOD / len(history))),
            mark="partial" * (index in timeline.partial) if curve.negatives.size else "empty",
        )
        for index, (name, curve) in enumerate(zip(timeline.names, history.curves, strict=True))
    )
    failing = [index for index, each in enumerate(periods) if any(v.fails for v in each.verdicts)]
    # A shift too small to fail any one period can still be dated from many.
    if change := _first_change(record, history):
        failing.append(change.periods.start)
    verdict = Verdict(
        kind="period",
        subject="scores",
        outcome="failed" if failing else "passed",
        value=math.nan,
        period=periods[min(failing)].name if failing else None,
    )
    return replace(
        found,
        verdicts=(*found.verdicts, verdict),
        every=timeline.every,
        periods=periods,
        undated=history.undated,
    )


def _first_change(record: Record, history: History) -> Change | None:
    """The first change between periods that leads away from the record."""
    middle = sorted(record.distribution, key=lambda each: abs(each.share - 0.5))[:1]
    thresholds = [*record.rule.thresholds, *(each.threshold for each in middle)]
    risk = _RISK_OF_A_CHANGE / len(thresholds)
    changes = (history.series(at, _SHARE_FLAGGED.key).first_change(risk) for at in thresholds)

    def leads_away(change: Change) -> bool:
        return any(each.fails for each in _shifts(record, history.pooled(change.periods), _RISK))

    return earliest(*(change for change in changes if change and leads_away(change)))


def _shifts(record: Record, curve: Curve, risk: float) -> Iterator[Verdict]:
    """A verdict on each threshold's flagged share, and on the quantile that has moved most."""
    if not curve.negatives.size:
        return
    cuts = record.rule.thresholds.items()
    for action, threshold in cuts:
        evidence = record.evidence[action]
        then = stored_estimate(evidence.metrics["flagged"], evidence.intervals["flagged"])
        tolerance = _TOLERATED_FLAGGED * min(then.value, 1 - then.value)
        verdict = _shift("flagged", curve, threshold, then, tolerance, risk / 2 / len(cuts))
        yield replace(verdict, subject=action)
    quantiles = [
        _shift(
            "distribution",
            curve,
            each.threshold,
            Estimate(each.low, each.high, each.share),
            _TOLERATED_POINTS,
            risk / 2 / len(record.distribution),
        )
        for each in record.distribution
    ]
    if quantiles:
        yield max(quantiles, key=lambda each: (each.fails, abs(each.value - (each.recorded or 0))))


def _shift(
    kind: Kind, curve: Curve, threshold: float, then: Estimate, tolerance: float, risk: float
) -> Verdict:
    now = estimate(curve, threshold, _SHARE_FLAGGED)
    is_lower = now.value < then.value
    allowed = then.moved_to(then.value + (-tolerance if is_lower else tolerance))
    fails = is_worse(now, allowed, higher_is_better=is_lower, risk=risk / 2)
    return Verdict(
        kind=kind,
        subject="scores",
        outcome="failed" if fails else "passed",
        recorded=then.value,
        threshold=threshold,
        **vars(now),
    )
