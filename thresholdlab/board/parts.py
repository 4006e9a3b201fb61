"""The table beside the board, with a row a label or segment. `static/parts.js` draws it.

Nothing in it depends on the picked row's threshold. That row and the totals are looked up among the
board's stops, so a drag sends no table again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.board.content import Column, measured
from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.metrics import AMOUNTS, VOLUME, Counts, metric
from thresholdlab.core.curve.parts import AVERAGES, Action, Points
from thresholdlab.core.curve.vocabulary import Vocabulary
from thresholdlab.core.numbers import Style, number, threshold_text
from thresholdlab.core.selection.plan import Plan
from thresholdlab.io.formats.write import to_json

_OWN = "own "
_MEANINGS = {
    "macro": "The mean over the {noun}s, each counting the same. Amounts are summed.",
    "micro": "From the summed counts of all the {noun}s.",
}


def table_keys(plan: Plan, words: Vocabulary) -> tuple[str, ...]:
    """The goal's metric last, after those that are bounded. Usual ones make up three."""
    asked = dict.fromkeys([*(each.metric.key for each in plan.goal.constraints), plan.optimize])
    if plan.has_zones or plan.optimize == VOLUME:
        return words.rates
    usual = [key for key in words.rates[:2] if key not in asked][: max(0, 3 - len(asked))]
    others = {*usual, *asked} - {plan.optimize}
    return (*(key for key in dict.fromkeys([*words.rates, *asked]) if key in others), plan.optimize)


@dataclass(frozen=True, eq=False)
class PartsTable:
    points: Points
    """The picked one's threshold plays no part."""
    picked: str
    plan: Plan

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return table_keys(self.plan, self.points.curves.first.words)

    def columns(self, thresholds: Floats) -> dict[str, Column]:
        """At some thresholds of the picked one: its own metrics, and both totals of each."""
        curve, found = self.points.curves[self.picked], {}
        counts = curve.counts(curve.oriented(thresholds))
        for key in self.keys:
            style = metric(key).style
            found[_OWN + key] = measured(counts[key], style)
            for average in AVERAGES:
                found[f"{average} {key}"] = measured(self._total(counts, key, average), style)
        return found

    @cached_property
    def message(self) -> str:
        points, curves, noun = self.points, self.points.curves, self.points.curves.noun
        title = curves.first.words.positives.capitalize()
        columns = [
            _column(title, points.counts.positives, "amount", live=None),
            *(_threshold_column(action, own.thresholds) for action, own in points.cuts.items()),
            *map(self._metric_column, self.keys),
        ]
        table = {
            "noun": noun,
            "title": self.plan.per or noun.capitalize(),
            "names": list(curves),
            "remarks": [
                _remark(curve.positives.size, curve.negatives.size) for curve in curves.values()
            ],
            "picked": self.picked,
            "columns": columns,
            "totals": [
                {
                    "average": average,
                    "title": f"All, {average}",
                    "meaning": _MEANINGS[average].format(noun=noun),
                    "isGoal": average == points.average,
                }
                for average in AVERAGES
            ],
        }
        return to_json(table, compact=True).decode()

    def _metric_column(self, key: str) -> dict[str, Any]:
        about = metric(key)
        title = self.plan.heading(key)
        column = _column(title, self.points.counts[key], about.style, live=_OWN + key)
        return column | {"key": key, "meaning": about.meaning, "isGoal": key == self.plan.optimize}

    def _total(self, own: Counts, key: str, average: str) -> Floats:
        """`Points.total`, with each of these counts in place of the picked one's."""
        curves, counts = self.points.curves, self.points.counts
        is_other = np.arange(len(curves)) != list(curves).index(self.picked)
        if average == "micro" or metric(key).style == "amount":
            sums = {
                name: getattr(counts, name)[is_other].sum() + getattr(own, name) for name in AMOUNTS
            }
            return replace(own, **sums)[key]
        others = counts[key][is_other & curves.is_tuned]
        values = own[key] if curves.is_tuned[~is_other].item() else np.full(len(own.tp), np.nan)
        is_defined = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            top = np.nansum(others) + np.where(is_defined, values, 0)
            return top / (np.count_nonzero(~np.isnan(others)) + is_defined)


def _column(title: str, values: Any, style: Style, *, live: str | None) -> dict[str, Any]:
    numbers = values.tolist()
    return {
        "title": title,
        "texts": [number(value, style) for value in numbers],
        "values": _sortable(numbers),
        "live": live,
    }


def _threshold_column(action: Action, thresholds: Floats) -> dict[str, Any]:
    return {
        "title": "Threshold" if action == "flag" else "Review from",
        "texts": list(map(threshold_text, thresholds)),
        "values": _sortable(thresholds.tolist()),
        "live": "threshold",
        "liveValue": "now",
        "action": action,
    }


def _sortable(values: list[float]) -> list[float | None]:
    """JSON has no infinity, and "flag nothing" must still sort beyond every score."""
    return [None if math.isnan(value) else max(-1e308, min(value, 1e308)) for value in values]


def _remark(positives: int, negatives: int) -> str:
    return "" if positives and negatives else "no negatives" if positives else "no positives"
