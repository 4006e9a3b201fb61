"""Panels that show every period's results at the bar. `static/timeline.js` draws them.

A panel's column holds *frames*. A frame has the labels of its vertical axis, and as heights from 0
to 254 on that axis, its bounds and each period's value, lower limit and upper limit. The frame of
a bar at rest has the exact intervals. Those of the stops borrow their widths from a typical
period, as exact ones would take seconds, and are drawn fainter.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.board import panels
from thresholdlab.board.content import Column, pack
from thresholdlab.board.panels import View
from thresholdlab.charts import style
from thresholdlab.charts.stops import Stops
from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Counts, Metric, metric
from thresholdlab.core.evaluation.drift import cases_behind
from thresholdlab.core.evaluation.periods import History, PeriodResults, follow
from thresholdlab.core.evaluation.subsets import PER, comparable, comparable_label
from thresholdlab.core.numbers import number
from thresholdlab.core.uncertainty.intervals import Estimate, estimates

_TOP, _UNDEFINED = 254, 255
_MOST_POINTS = 50_000
"""Of a panel, over all its frames. Beyond that, neighbouring stops share a frame."""
_ANCHORS = 14
_MOST_TICKS = 7
_ROUND_ENDS = np.array([1, 2, 4, 6, 10])
_ALARM = "#D64550"


class PeriodPanels:
    """The board's view of one history. It keeps the results at the bar's last place."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._charts = [
            _Chart(history, each) for each in (*map(metric, history.plan.named_keys), None)
        ]
        self._last: PeriodResults | None = None

    def view(self, scale: str = "auto") -> View:
        return View(
            panels=(),
            tiles=(),
            scale=scale,
            controls=("best",),
            arrangement="periods",
            own_panels=self._panels,
            own_columns=self._columns,
        )

    def results(self, threshold: float) -> PeriodResults:
        if self._last is None or self._last.threshold != threshold:
            self._last = follow(self.history, threshold)
        return self._last

    def _panels(self, stops: Stops) -> list[panels.Panel]:
        charts = (chart.panel(index) for index, chart in enumerate(self._charts))
        return [panels.scores(stops, ["flag"]), *charts]

    def _columns(self, thresholds: Floats) -> dict[str, Column]:
        if len(thresholds) == 1:
            found = self.results(thresholds.item())
            return {chart.column: {"texts": [chart.exact_frame(found)]} for chart in self._charts}
        step = math.ceil(len(thresholds) * len(self.history) / _MOST_POINTS)
        shown, codes = thresholds[::step], pack(np.arange(len(thresholds)) // step, np.uint16)
        counts = [curve.counts(curve.oriented(shown)) for curve in self.history.curves]
        return {
            chart.column: {"texts": chart.moving_frames(shown, counts), "codes": codes}
            for chart in self._charts
        }


@dataclass(frozen=True, eq=False)
class _Chart:
    history: History
    measure: Metric | None
    """None for the number of cases flagged."""

    @property
    def column(self) -> str:
        return f"periods_{self.measure.key if self.measure else 'volume'}"

    @cached_property
    def bounds(self) -> dict[str, float]:
        key, every = self.measure and self.measure.key, self.history.bounds.items()
        share = ", pro rata" * bool(self.measure and self.measure.style == "amount")
        return {name + share: each.bound for name, each in every if each.metric.key == key}

    def panel(self, index: int) -> panels.Panel:
        timeline, tuned = self.history.timeline, self.history.tuning_periods
        ticks = range(0, len(timeline), math.ceil(len(timeline) / _MOST_TICKS))
        cases = f"Cases {self.history.curves[0].words.flagged}"
        title = comparable_label(self.measure) if self.measure else cases
        chart = style.figure(
            [],
            title=f"{title} by {timeline.every}",
            xaxis={
                "range": (-0.5, len(timeline) - 0.5),
                "tickvals": list(ticks),
                "ticktext": [timeline.names[tick] for tick in ticks],
                "tickangle": 0,
            },
            yaxis={"range": (0, 1), "visible": False},
        )
        legend = [
            {"label": name, "colour": "var(--tl-text)", "dash": "dash"} for name in self.bounds
        ]
        if tuned:
            chart.add_vrect(-0.5, tuned - 0.5, fillcolor=style.NEUTRAL, opacity=0.14, line_width=0)
        if not index:
            shades = {"Tuned on": style.NEUTRAL} if tuned else {}
            legend += [
                {"label": label, "colour": style.translucent(colour, 0.4), "dash": "block"}
                for label, colour in (shades | {"Stopped holding": _ALARM}).items()
            ]
        drawing = {
            "column": self.column,
            "colour": style.series_line(index)["color"],
            "alarmColour": _ALARM,
            "isPartial": [period in timeline.partial for period in range(len(timeline))],
        }
        panel = panels.panel("periods", chart, left=56, legend=legend, timeline=drawing)
        panel["figure"]["layout"]["margin"] |= {"t": 2, "b": 20}
        return panel

    def exact_frame(self, found: PeriodResults) -> dict[str, Any]:
        estimates = [
            each.estimates[self.measure.key] if self.measure else each.flagged
            for each in found.periods
        ]
        runs = np.array([(each.value, each.low, each.high) for each in estimates]).T
        spell = found.stopped and [found.stopped.periods.start, found.stopped.periods.stop]
        return self._frames(runs[None])[0] | {"isExact": True, "stopped": spell}

    def moving_frames(self, thresholds: Floats, counts: list[Counts]) -> list[dict[str, Any]]:
        values = np.column_stack(list(map(self._values, self.history.curves, counts)))
        measure = self.measure or metric("flagged_count")
        sizes = np.column_stack([cases_behind(measure, each) for each in counts])
        by_size = np.argsort(sizes[-1])
        typical = int(by_size[(len(counts) + np.sum(sizes[-1] == 0) - 1) // 2])
        # A rate's error shrinks with the root of its cases, and a count's grows.
        sizes = np.where(sizes > 0, sizes, np.nan)
        stretch = (sizes[:, [typical]] / sizes) ** (0.5 if self.measure else -0.5)
        below, above = self._margins(thresholds, typical, counts[typical].flagged)
        ends = values - below[:, None] * stretch, values + above[:, None] * stretch
        return self._frames(np.stack([values, *np.clip(ends, *measure.bounds)], axis=1))

    def _values(self, curve: Curve, counts: Counts) -> Floats:
        if self.measure is None:
            return np.where(counts.total > 0, counts.flagged, np.nan)
        values = comparable(self.measure, counts)
        return values if self.measure.suits_one_class or not curve.lacking else values * np.nan

    def _margins(self, thresholds: Floats, period: int, flagged: Floats) -> tuple[Floats, Floats]:
        """How far one period's interval reaches each way, interpolated between a few stops."""
        curve, places = self.history.curves[period], np.log1p(flagged)
        wanted = np.linspace(0, places[-1], _ANCHORS), np.log1p(np.linspace(0, flagged[-1], 6))
        anchors = np.unique(places.searchsorted(np.concatenate(wanted)).clip(0, len(places) - 1))
        found = [self._estimate(curve, threshold) for threshold in thresholds[anchors]]
        margins = np.array([(each.value - each.low, each.high - each.value) for each in found])
        is_known = np.isfinite(margins).all(axis=1)
        if not is_known.any():
            return places * np.nan, places * np.nan
        below, above = (
            np.interp(places, places[anchors][is_known], side) for side in margins[is_known].T
        )
        return below, above

    def _estimate(self, curve: Curve, threshold: float) -> Estimate:
        key, per = (self.measure.key, PER) if self.measure else ("flagged_count", None)
        return estimates(curve, threshold, [key], per=per)[key]

    def _frames(self, runs: Floats) -> list[dict[str, Any]]:
        """From values, lower and upper limits, shaped (frames, 3, periods)."""
        points = runs.reshape(len(runs), -1)
        bounds = np.array(list(self.bounds.values()))
        lows, highs = self._ranges(np.column_stack([points, np.tile(bounds, (len(runs), 1))]))

        def heights(values: Floats) -> Any:
            shares = (values - lows[:, None]) / (highs - lows)[:, None]
            return np.where(np.isnan(shares), _UNDEFINED, np.rint(shares.clip(0, 1) * _TOP))

        ticks = {ends: self._ticks(*ends) for ends in {*zip(lows, highs, strict=True)}}
        drawn = heights(points), heights(bounds).tolist()
        return [
            {"ticks": ticks[low, high], "heights": pack(run, np.uint8), "bounds": lines}
            for low, high, run, lines in zip(lows, highs, *drawn, strict=True)
        ]

    def _ranges(self, values: Floats) -> tuple[Floats, Floats]:
        """Each row's axis. It is anchored at 0, or for high shares at 1, so a drag is seen."""
        values = np.where(np.isinf(values), np.nan, values)
        least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        lows, highs = np.where(least < 0, -_round_end(-least), 0.0), _round_end(most)
        if self.measure and self.measure.bounds[1] == 1:
            is_high = least > 0.5
            lows = np.where(is_high, 1 - _round_end(1 - least), lows.clip(min=-1))
            highs = np.where(is_high, 1.0, highs.clip(max=1))
        return lows, np.where(most < 0, 0.0, highs)

    def _ticks(self, low: float, high: float) -> list[str]:
        form = self.measure.style if self.measure else "amount"
        texts = (number(value, form) for value in (high, (low + high) / 2, low))
        return [text.replace(".0%", "%") for text in texts]


def _round_end(values: Floats) -> Floats:
    """The next round number. It is 1 for 0 or less."""
    wanted = np.where(values > 0, values, 1.0)
    unit = 10 ** np.floor(np.log10(wanted))
    return (
        unit * _ROUND_ENDS[_ROUND_ENDS.searchsorted(wanted / unit).clip(max=len(_ROUND_ENDS) - 1)]
    )
