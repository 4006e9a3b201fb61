"""A rule as plain comparisons on the numbers in the cells.

Complements, percentages and recalibration keep or reverse the order of scores. So each threshold
is carried back through them, and generated code repeats none of their arithmetic, in which a
database would round otherwise.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.errors import Message, Option
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.text import quoted
from thresholdlab.decision.rule import Rule
from thresholdlab.decision.sources import CellFormat, spellings_of
from thresholdlab.io.formats.table import Table
from thresholdlab.io.layouts.decoding import DECIMALS, Decoding

_LARGEST = float(np.finfo(np.float64).max)
_PROBES = 256


class NotOfferedError(Exception):
    """No code of this kind could be right for the rule."""

    def __init__(self, *parts: str | Option) -> None:
        super().__init__(*parts)
        self.message = Message(*parts)


@dataclass(frozen=True)
class Cuts:
    """A number reaches a cut if it is at or above it or, where `is_lower`, at or below it."""

    is_lower: bool
    values: PerThreshold[float]

    @property
    def sign(self) -> str:
        return "<=" if self.is_lower else ">="

    @property
    def unreachable(self) -> float:
        return -math.inf if self.is_lower else math.inf


@dataclass(frozen=True)
class Recipe:
    decoding: Decoding
    sources: dict[str, CellFormat]
    """For each of the decoding's columns."""
    cuts: Cuts
    negative_cuts: Cuts | None
    """For rows whose number is about the negative class."""
    remark: str
    """How the cuts relate to the record's thresholds, if they differ."""

    @property
    def classes(self) -> tuple[str, ...]:
        """As the model names them beside its scores, the positive one first."""
        decoding = self.decoding
        return decoding.classes or (*decoding.positive_labels[:1], *decoding.negative_labels)

    @property
    def spellings(self) -> tuple[list[str], list[str]]:
        """Of the predicted labels: the positive ones, and the negative."""
        labels = self.decoding.positive_labels, self.decoding.negative_labels
        return spellings_of(labels[0]), spellings_of(labels[1])


def recipe_of(rule: Rule) -> Recipe:
    decoding = rule.decoding or _implied_decoding(rule)
    if decoding.long_form:
        raise NotOfferedError(
            "This record is for one label of long form. Choose for all labels to get code, or use "
            "`thresholdlab apply`."
        )
    sources = {name: rule.sources.get(name, CellFormat((name,))) for name in decoding.columns}
    if strange := [name for name, source in sources.items() if source.form == "other"]:
        raise NotOfferedError(
            f"The cells of {quoted(strange[0])} are written in a way that short code would "
            "misread. `thresholdlab apply` reads them."
        )
    is_either = decoding.predicted or (
        decoding.fields and not decoding.logits and len(decoding.negative_labels) == 1
    )
    is_either = is_either or (decoding.classes and decoding.is_lone and not decoding.logits)
    remark = f"The cuts are on raw scores, and equal the rule: {rule}."
    return Recipe(
        decoding,
        sources,
        cuts_of(rule, decoding),
        cuts_of(rule, decoding, is_negative=True) if is_either else None,
        remark if is_either or decoding.percent or rule.recalibration else "",
    )


def _implied_decoding(rule: Rule) -> Decoding:
    if rule.is_decoded:
        raise NotOfferedError(
            "This record does not hold how its scores were decoded. Choose the threshold again "
            "to get code, or use `thresholdlab apply`."
        )
    return Decoding(column=str(rule.columns.score))


def cuts_of(rule: Rule, decoding: Decoding, *, is_negative: bool = False) -> Cuts:
    """The rule's thresholds, carried back to the numbers in the cells."""
    is_lower = rule.columns.lower_is_positive != is_negative
    if not (is_negative or decoding.percent or rule.recalibration):
        return Cuts(is_lower, rule.thresholds)
    steps = Decoding(column="number", percent=decoding.percent)
    if is_negative:
        steps = replace(steps, predicted="side", scale=decoding.scale, negative_labels=("other",))
    top = 100 if decoding.percent else decoding.scale
    ends = (0.0, float(top)) if is_negative or decoding.percent else (-_LARGEST, _LARGEST)

    def carried_back(threshold: float) -> float:
        def reaches(numbers: Floats) -> Bools:
            # Only arithmetic in the cells' own type rounds as it did for the screen.
            cells = numbers.astype(rule.score_type if ends[0] == 0 else float)
            rows = pa.table({"number": cells, "side": ["other"] * len(cells)})
            return rule.reaches(steps.read(Table(name="", data=rows)), threshold)

        cut = _edge(reaches, *(ends[::-1] if is_lower else ends))
        return _shortened(cut, reaches, is_lower=is_lower, fits_float32=rule.fits_float32)

    return Cuts(is_lower, rule.thresholds.map(carried_back))


def _edge(reaches: Callable[[Floats], Bools], outside: float, inside: float) -> float:
    """The first float that reaches, going from `outside` to `inside`. Infinite for all or none."""
    onwards = math.copysign(math.inf, inside - outside)
    at_outside, at_inside = reaches(np.array([outside, inside]))
    if at_outside or not at_inside:
        return -onwards if at_outside else onwards
    start, end = _rank(outside), _rank(inside)
    while abs(end - start) > 1:
        ranks = [start + (end - start) * step // _PROBES for step in range(_PROBES + 1)]
        first = int(reaches(_floats(ranks)).argmax())
        start, end = ranks[first - 1], ranks[first]
    return _floats([end]).item()


def _rank(value: float) -> int:
    """A float's place among all floats."""
    return int(np.float64(abs(value)).view(np.int64)) * (-1 if value < 0 else 1)


def _floats(ranks: list[int]) -> Floats:
    return np.sign(ranks) * np.abs(np.array(ranks, np.int64)).view(np.float64)


def _shortened(
    cut: float, reaches: Callable[[Floats], Bools], *, is_lower: bool, fits_float32: bool
) -> float:
    """The cut, moved outwards to take in a short decimal that lies on it, also as a float32."""
    short = float(f"{cut:.{DECIMALS}g}")
    if not (math.isfinite(cut) and math.isclose(short, cut, rel_tol=1e-13)):
        return cut
    if not reaches(np.array([short])).item():
        return cut
    outermost = max if is_lower else min
    narrow = np.float32(np.clip(short, -1e38, 1e38))
    if fits_float32 and float(str(narrow)) == short:
        return outermost(short, float(narrow))
    return outermost(short, cut)
