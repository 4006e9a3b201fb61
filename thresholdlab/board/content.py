"""Columns of numbers and their text, packed for the browser to look up.

A column has `texts`, `values` (float32) or both. With `codes` (uint16), each stop holds a position
in those, so that a repeated value is sent once. With `by`, the codes hold one run of stops for each
step of that slider.

Only one moves at a time, so each gets a table in which the other stands still, and the browser has
nothing to subtract.
"""

from __future__ import annotations

import base64
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from string import Formatter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from thresholdlab.board.choice import F_BETA, Choice
from thresholdlab.charts import style
from thresholdlab.charts.stops import Stops
from thresholdlab.core.arrays import distinct
from thresholdlab.core.curve import vocabulary
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, Counts, Metric, f_beta, metric
from thresholdlab.core.curve.parts import Action, Thresholds
from thresholdlab.core.curve.vocabulary import FLAGGING, Vocabulary
from thresholdlab.core.numbers import Style, number
from thresholdlab.core.text import in_terms

Column = dict[str, Any]
_MOST_CODES = 2**16
# Rounded values recur from table to table, and wording them is most of a table's cost.
_text = lru_cache(maxsize=2**14)(number)


def pack(values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
    with np.errstate(over="ignore"):
        return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def plotted(values: ArrayLike) -> Column:
    return {"values": pack(values)}


def spelt(texts: list[str]) -> Column:
    different, codes = np.unique(texts, return_inverse=True)
    return {"texts": different.tolist(), "codes": pack(codes, np.uint16)}


def measured(values: ArrayLike, style: Style = "amount", *, by: str | None = None) -> Column:
    """Numbers with their text. They are rounded no further than the text is."""
    different, codes = np.unique(_as_shown(np.ravel(values), style), return_inverse=True)
    assert len(different) <= _MOST_CODES
    return {
        "texts": [_text(value, style) for value in different.tolist()],
        "values": pack(different),
        "codes": pack(codes, np.uint16),
        "by": by,
    }


def _as_shown(values: np.ndarray, style: Style) -> np.ndarray:
    if style not in ("score", "percent"):
        return values
    rounded = values.round(3)
    # On a half the text decides; near 0% and 100% it has more digits.
    is_delicate = np.abs(np.abs(values - rounded) - 0.0005) < 1e-9
    if style == "percent":
        is_delicate |= np.abs(values - 0.5) > 0.4895
    return np.where(is_delicate, values, rounded)


PRIOR_ADJUSTED = "prior_adjusted_accuracy"
UNSCALED = "unscaled_"
_SIDES = {"positive": style.POSITIVE, "negative": style.NEGATIVE}
_BETAS = (0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 7, 10)
_PRIORS = (0.001, 0.005, 0.01, 0.02, *(step / 20 for step in range(1, 20)), 0.99)
_ZONE_CELLS = {
    "pass": {"positive": "fn", "negative": "tn"},
    "review": {"positive": "review_positives", "negative": "review_negatives"},
    "flag": {"positive": "tp", "negative": "fp"},
}


@dataclass(frozen=True)
class Sliders:
    """The steps of beta and of the prior. Every step's results are sent ahead."""

    betas: tuple[float, ...]
    priors: tuple[float, ...]

    @classmethod
    def of(cls, choice: Choice, curve: Curve, *, movable: bool) -> Sliders:
        betas = {choice.beta, *(_BETAS if movable else ())}
        priors = {curve.prior, *(_PRIORS if movable and curve.prevalence is None else ())}
        return cls(tuple(sorted(betas)), tuple(sorted(priors)))

    def steps(self, choice: Choice, curve: Curve) -> dict[str, int]:
        return {"beta": self.betas.index(choice.beta), "prior": self.priors.index(curve.prior)}

    def layout(self) -> list[dict[str, Any]]:
        beta = {
            "key": "beta",
            "name": "Beta",
            "label": "β",
            "values": self.betas,
            "texts": [f"{beta:g}" for beta in self.betas],
            "help": in_terms("How many times as much {recall} counts as {precision} in F-beta."),
        }
        prior = {
            "key": "prior",
            "name": "Prior",
            "label": "Assumed prior",
            "values": self.priors,
            "texts": [f"{100 * prior:.4g}%" for prior in self.priors],
            "help": "The positives' share that prior-adjusted accuracy assumes. It changes that "
            "one metric, and no count. A prevalence in use rescales them all.",
        }
        # A prevalence in use takes the prior's place.
        return [beta, prior] if len(self.priors) > 1 else [beta]

    def variants(self, name: str) -> tuple[str | None, list[tuple[Metric, float]]]:
        """The slider that moves a metric, and the metric and prior at each of its steps."""
        if name == F_BETA:
            return "beta", [(f_beta(beta), 0.5) for beta in self.betas]
        if name == PRIOR_ADJUSTED:
            return "prior", [(metric(name), prior) for prior in self.priors]
        return None, [(metric(name), 0.5)]

    def label(self, name: str) -> dict[str, Any] | str:
        by, variants = self.variants(name)
        return _stepped(by, [each.label for each, _ in variants])


def columns(
    counts: Counts, names: Iterable[str], sliders: Sliders, words: Vocabulary
) -> dict[str, Column]:
    found = {cell: measured(getattr(counts, cell)) for cell in CELLS}
    found["why"] = spelt(words.why_undefined(counts))
    for name in dict.fromkeys([*names, "recall", "fpr", "precision"]):
        by, variants = sliders.variants(name)
        values = np.stack([each(replace(counts, prior=prior)) for each, prior in variants])
        found[name] = measured(values, variants[0][0].style, by=by)
    return found


def sentence(curve: Curve, text: str) -> list[str]:
    totals = curve.at(None)
    parts = template(
        text,
        positive=vocabulary.noun(curve.positive),
        negative=vocabulary.noun(curve.negative),
        positives=number(totals.positives),
        negatives=number(totals.negatives),
    )
    return [vocabulary.setting(curve.prevalence, curve.volume) + parts[0], *parts[1:]]


def unscaled_sentence(actions: Sequence[Action]) -> list[str]:
    """The counts as they are in the data, for when the board's are rescaled."""
    cells = [_ZONE_CELLS[zone][side] for side in _SIDES for zone in ("flag", "pass")]
    counts = [f"{{{UNSCALED}{cell}}} {FLAGGING.cells[cell]}" for cell in cells]
    counts += [f"{{{UNSCALED}reviewed}} to review"] * ("review" in actions)
    return template(f"These counts are rescaled. In the data itself: {', '.join(counts)}.")


def is_repeat(name: str, names: Collection[str], point: Counts) -> bool:
    """Whether a metric is, at this prior, only another name for one of the others."""
    twins = {"balanced_accuracy": 0.5, "accuracy": point.positives / point.total}
    return name == PRIOR_ADJUSTED and any(
        math.isclose(point.prior, share) for twin, share in twins.items() if twin in names
    )


def tile(name: str, names: Collection[str], sliders: Sliders, totals: Counts) -> dict[str, Any]:
    by, variants = sliders.variants(name)
    explanations = [
        template(f"{each.meaning}  {each.formula} = {{{name}}}", prior=f"{prior:g}")
        for each, prior in variants
    ]
    return {
        "column": name,
        "label": sliders.label(name),
        "cells": variants[0][0].cells,
        "explanation": _stepped(by, explanations),
        "isRepeat": _stepped(
            by, [is_repeat(name, names, replace(totals, prior=prior)) for _, prior in variants]
        ),
    }


def class_rows(curve: Curve, actions: Sequence[Action]) -> list[dict[str, Any]]:
    """The positives and the negatives, each with its cells in their order along the score axis."""
    names = (
        style.told_apart([curve.positive, curve.negative])
        if curve.is_labelled
        else ["", "All cases"]
    )
    return [
        {
            "name": name,
            "colour": colour,
            "cells": [
                _cell(_ZONE_CELLS[zone][side], curve.words) for zone in _zones(curve, actions)
            ],
        }
        for name, (side, colour) in zip(names, _SIDES.items(), strict=True)
    ]


def matrix(curve: Curve, actions: Sequence[Action]) -> dict[str, Any]:
    rows, words = class_rows(curve, actions)[not curve.is_labelled :], curve.words
    names = {"flag": words.flag, "review": "review", "pass": words.passes}
    headings = [names[zone].title() for zone in _zones(curve, actions)]
    rescaled = ", rescaled" if curve.is_rescaled else ""
    if "review" in actions:
        return {"title": f"Zones{rescaled}", "columns": headings, "rows": rows}
    for row in () if words.cell_meanings else rows:
        for cell in row["cells"]:
            cell["label"] += f" ({cell['cell'].upper()})"
    return {"title": words.matrix + rescaled, "columns": headings, "rows": rows}


def thresholds(
    values: Iterable[float], limits: tuple[float, float], words: Vocabulary
) -> dict[str, Column]:
    """Each threshold's text, and for screen readers a number, which "flag nothing" lacks."""
    texts = [words.threshold(value) for value in values]
    numbers = [
        str(limits[value > 0]) if math.isinf(value) else text
        for value, text in zip(values, texts, strict=True)
    ]
    return {"threshold": {"texts": texts}, "now": {"texts": numbers}}


def template(text: str, **fixed: str) -> list[str]:
    """Plain text and column names by turns. Braces in the `fixed` values stay as they are."""
    parts = [""]
    for literal, name, _, _ in Formatter().parse(text):
        parts[-1] += literal + fixed.get(name or "", "")
        if name and name not in fixed:
            parts += [name, ""]
    return parts


def _zones(curve: Curve, actions: Sequence[Action]) -> list[str]:
    """From left to right on the score axis."""
    zones = [*actions, "pass"]
    return zones if curve.lower_is_positive else zones[::-1]


def _cell(key: str, words: Vocabulary) -> dict[str, Any]:
    if key in CELLS:
        about = metric(key)
        label, tone = words.cells[key], "right" if about.higher_is_better else "wrong"
        explanation = words.cell_meanings.get(
            key, f"{about.label} ({key.upper()}). {about.meaning}"
        )
    else:
        label, tone = "to review", "review"
        explanation = f"{key.removeprefix('review_').capitalize()} that go to review."
    return {"cell": key, "label": label, "tone": tone, "explanation": [explanation]}


def _stepped(by: str | None, options: list[Any]) -> Any:
    return {"by": by, "options": options} if by else options[0]


_ZONE_TILES = (
    ("pass_share", "Passed", "fn tn", "{passed} pass without a look."),
    ("pass_errors", "Passed wrongly", "fn", "{fn} of the {passed} that pass are positive."),
    ("review_share", "Reviewed", "review_positives review_negatives", "{reviewed} go to review."),
    ("flag_share", "Flagged", "tp fp", "{flagged} are flagged without a look."),
    ("flag_errors", "Flagged wrongly", "fp", "{fp} of the {flagged} flagged are negative."),
)
ZONE_TILES = [
    {"column": column, "label": label, "cells": cells.split(), "explanation": template(text)}
    for column, label, cells, text in _ZONE_TILES
]


def reachable(stops: Stops, action: Action, bars: Thresholds) -> Stops:
    """The stops that a bar can reach without crossing the other."""
    if bars.review is None:
        return stops
    other = stops.at(bars.review if action == "flag" else bars.flag).keys
    is_clear = stops.keys > other if action == "flag" else stops.keys < other
    return replace(stops, keys=distinct(stops.keys[is_clear], other)[::-1])


def zone_columns(stops: Stops, action: Action, bars: Thresholds) -> dict[str, Column]:
    curve, size = stops.curve, len(stops.keys)
    still = bars.map(lambda threshold: curve.counts(np.full(size, curve.oriented(threshold))))
    upper, lower = replace(still, **{action: stops.counts})
    reviewed = lower.flagged - upper.flagged
    amounts = {
        "tp": upper.tp,
        "fp": upper.fp,
        "fn": lower.fn,
        "tn": lower.tn,
        "review_positives": lower.tp - upper.tp,
        "review_negatives": lower.fp - upper.fp,
        "passed": lower.passed,
        "reviewed": reviewed,
        "flagged": upper.flagged,
    }
    shares = {
        "pass_share": 1 - lower["flagged"],
        "pass_errors": 1 - lower["npv"],
        "review_share": reviewed / upper.total,
        "flag_share": upper["flagged"],
        "flag_errors": upper["fdr"],
    }
    return {
        **{name: measured(values) for name, values in amounts.items()},
        **{name: measured(values, "percent") for name, values in shares.items()},
        "why": spelt(["that zone is empty"] * size),
    }
