"""Panels that build the ROC curve case by case. `static/drawing.js` lights their shapes."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from string import ascii_uppercase
from typing import Any

from thresholdlab.board import panels
from thresholdlab.board.panels import Panel
from thresholdlab.charts import style
from thresholdlab.charts.stops import Stops
from thresholdlab.core.numbers import number


@dataclass(frozen=True, kw_only=True)
class Case:
    step: int
    """How many cases are flagged once the bar has passed this one."""
    is_positive: bool
    position: float
    """Along the score axis."""
    tp: int
    fp: int

    @property
    def name(self) -> str:
        return ascii_uppercase[self.step - 1]

    @property
    def colour(self) -> str:
        return style.POSITIVE if self.is_positive else style.NEGATIVE


@dataclass(frozen=True, kw_only=True)
class Shape:
    """A box in a chart's units, which lights up once `step` cases are flagged."""

    kind: str
    step: int
    x: tuple[float, float]
    y: tuple[float, float]
    colour: str
    text: str = ""


@dataclass(frozen=True)
class Walk:
    """The cases in the order that the bar meets them."""

    cases: list[Case]

    @classmethod
    def of(cls, stops: Stops) -> Walk:
        """For a few rows, no two of which have the same score."""
        tp, fp = stops.counts.tp, stops.counts.fp
        return cls(
            [
                Case(
                    step=step,
                    is_positive=bool(tp[step] > tp[step - 1]),
                    position=float(stops.reaches[step]),
                    tp=int(tp[step]),
                    fp=int(fp[step]),
                )
                for step in range(1, len(tp))
            ]
        )

    @property
    def positives(self) -> list[Case]:
        return [case for case in self.cases if case.is_positive]

    @property
    def negatives(self) -> list[Case]:
        return [case for case in self.cases if not case.is_positive]

    def pairs(self, flagged: int) -> int:
        """How many pairs the negatives among the first so many cases are part of."""
        return len(self.positives) * sum(case.step <= flagged for case in self.negatives)

    def right_pairs(self, flagged: int) -> int:
        """In how many of those the positive has the higher score."""
        return sum(case.tp for case in self.negatives if case.step <= flagged)


def case_panels(stops: Stops) -> list[Panel]:
    walk = Walk.of(stops)
    return [_cases(walk, stops), _staircase(walk), _pairs(walk)]


def _cases(walk: Walk, stops: Stops) -> Panel:
    shapes, captions = [], ["Drag the bar to the left."]
    for case in walk.cases:
        lane = 0.55 if case.is_positive else -0.55
        shapes.append(_point("case", case, case.position, lane))
        outcome = "a positive, caught" if case.is_positive else "a negative, wrongly flagged"
        captions.append(f"Case {case.name} is {outcome}.")
    panel = panels.scores(stops, ["flag"])
    # The cases themselves stand in for the histogram.
    panel["figure"]["data"] = []
    return panel | {"title": f"{len(shapes)} cases", "drawing": _drawing(shapes, captions)}


def _staircase(walk: Walk) -> Panel:
    width, height = 1 / len(walk.negatives), 1 / len(walk.positives)
    areas, steps, captions = [], [], ["The curve starts in the corner."]
    for case in walk.cases:
        x, y = case.fp * width, case.tp * height
        if case.is_positive:
            steps.append(_box("rise", case, (x, x), (y - height, y)))
            captions.append(f"{case.name} takes it one step up.")
        else:
            steps.append(_box("run", case, (x - width, x), (y, y)))
            areas.append(_box("under", case, (x - width, x), (0, y), colour=style.GOOD))
            captions.append(f"{case.name} takes it one step right.")
    chart = style.figure(
        [{"x": (0, 1), "y": (0, 1), "mode": "lines", "line": style.GUIDE}],
        title="ROC curve",
        xaxis=style.share_axis("False positive rate") | {"dtick": width, "tickangle": 0},
        yaxis=style.share_axis("Recall") | {"dtick": height},
    )
    marker = {"x": "fpr", "y": "recall", "axis": "yaxis", "colour": style.ACCENT, "trace": 0}
    return panels.panel("roc", chart, markers=[marker], drawing=_drawing(areas + steps, captions))


def _pairs(walk: Walk) -> Panel:
    """A square for each pair, laid out so that the right ones are the area under the curve."""
    shapes = []
    for negative in walk.negatives:
        for positive in walk.positives:
            is_right = positive.step < negative.step
            shapes.append(
                _box(
                    "right-pair" if is_right else "wrong-pair",
                    negative,
                    (negative.fp - 1, negative.fp),
                    (positive.tp - 1, positive.tp),
                    colour=style.GOOD if is_right else style.NEUTRAL,
                    text=f"{positive.name}{'>' if is_right else '<'}{negative.name}",
                )
            )
    chart = style.figure(
        [],
        title="Is the positive ranked higher?",
        xaxis=_named_axis("Negative", walk.negatives),
        yaxis=_named_axis("Positive", walk.positives),
    )
    captions = [_tally(walk, flagged) for flagged in range(len(walk.cases) + 1)]
    return panels.panel("pairs", chart, left=44, drawing=_drawing(shapes, captions))


def _tally(walk: Walk, flagged: int) -> str:
    right, settled = walk.right_pairs(flagged), walk.pairs(flagged)
    if not settled:
        return "Each negative passed settles a column."
    if settled < walk.pairs(len(walk.cases)):
        return f"Yes in {right} of {settled} pairs so far."
    return f"Yes in {right} of all {settled} pairs: AUC {number(right / settled, 'score')}."


def _named_axis(title: str, cases: list[Case]) -> dict[str, Any]:
    return style.axis(
        title,
        range=(0, len(cases)),
        showgrid=False,
        tickvals=[place + 0.5 for place in range(len(cases))],
        ticktext=[case.name for case in cases],
    )


def _box(
    kind: str, case: Case, x: tuple[float, float], y: tuple[float, float], **look: str
) -> Shape:
    return Shape(kind=kind, step=case.step, x=x, y=y, **{"colour": case.colour} | look)


def _point(kind: str, case: Case, x: float, y: float) -> Shape:
    return _box(kind, case, (x, x), (y, y), text=case.name)


def _drawing(shapes: list[Shape], captions: list[str]) -> dict[str, Any]:
    """`captions` has one for each number of cases flagged, from none to all."""
    return {"shapes": [asdict(shape) for shape in shapes], "captions": captions}
