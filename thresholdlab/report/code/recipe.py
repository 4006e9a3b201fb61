"""A rule as plain comparisons on the numbers in the cells.

Complements, percentages and recalibration keep or reverse the order of scores. So each threshold
is carried back through them, and generated code repeats none of their arithmetic, in which a
database would round otherwise.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partialmethod

import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.calibration.recalibration import ProbabilityMap
from thresholdlab.core.curve.costs import Costs, cost_columns, expected_saving
from thresholdlab.core.curve.parts import PerThreshold
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import typed_number
from thresholdlab.core.text import quoted
from thresholdlab.decision.cell_formats import CellFormat, spellings_of
from thresholdlab.decision.parts import Division
from thresholdlab.decision.rule import Rule
from thresholdlab.io.formats.table import Table
from thresholdlab.io.layouts.decoding import DECIMALS, Decoding

_LARGEST = float(np.finfo(np.float64).max)
_PROBES = 256


class NotOfferedError(InputError):
    """No code of this kind could be right for the rule."""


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
    division: Division = field(default_factory=Division)
    parts: dict[str, Recipe] = field(default_factory=dict)
    """Each label's or segment's own. The cuts above are then the shared ones."""
    saving: Costs | None = None
    """With these costs the cuts are on the expected saving, which the code has to work out."""
    recalibration: ProbabilityMap | None = None
    """What then turns the score into a probability."""

    @property
    def classes(self) -> tuple[str, ...]:
        """As the model names them beside its scores, the positive one first."""
        decoding = self.decoding
        named = dict.fromkeys((*decoding.positive_labels[:1], *decoding.negative_labels))
        return decoding.classes or tuple(named)

    @property
    def spellings(self) -> tuple[list[str], list[str]]:
        """Of the predicted labels: the positive ones, and the negative."""
        labels = self.decoding.positive_labels, self.decoding.negative_labels
        return spellings_of(labels[0]), spellings_of(labels[1])


def recipe_of(rule: Rule) -> Recipe:
    division, shared = rule.division, _recipe_of_one(rule.part(None))
    parts = {name: _recipe_of_one(rule.part(name)) for name in rule.each}
    if not parts:
        return shared
    sources = {name: held for own in parts.values() for name, held in own.sources.items()}
    if column := division.column:
        sources[column] = rule.sources.get(column, CellFormat((column,)))
        _require_plain_names(division, sources[column])
    if layout := division.layout:
        first = next(iter(parts.values()))
        shared = replace(
            first,
            cuts=shared.cuts,
            decoding=replace(first.decoding, other_columns=layout.scores[1:]),
        )
    remark = "The cuts are on raw scores, and equal the record's thresholds." * bool(shared.remark)
    return replace(shared, sources=sources, remark=remark, division=division, parts=parts)


def _require_plain_names(division: Division, held: CellFormat) -> None:
    """Other systems read a column their own way, and may then write its cells otherwise."""
    times = [name for name in division.names if re.match(r"\d+[-/.]\d+[-/.]\d+[T ]+\d+:", name)]
    numbers = [name for name in division.exact_matches if typed_number(name) is not None]
    if held.form != "plain" or times or numbers:
        which = f", such as {quoted((times or numbers)[0])}" if times or numbers else ""
        raise NotOfferedError(
            f"Other systems may not write the cells of {quoted(division.column)} as they are here"
            f"{which}. Give the {division.noun}s plain names, or use `thresholdlab apply`."
        )


def _recipe_of_one(rule: Rule) -> Recipe:
    decoding = rule.decoding or _implied_decoding(rule)
    if decoding.long_form:
        raise NotOfferedError(
            "This record is for one label of long form. Choose for all labels to get code, or use "
            "`thresholdlab apply`."
        )
    if decoding.is_log:
        raise NotOfferedError(
            "Other systems round the exponential of a log-probability in their own ways. Give the "
            "confidence itself, or use `thresholdlab apply`."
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
    if rule.saving:
        sources |= {n: rule.sources.get(n, CellFormat((n,))) for n in cost_columns(rule.saving)}
        if is_either or decoding.percent or any(s.form == "other" for s in sources.values()):
            raise NotOfferedError(
                "Short code would not give these cells' expected saving exactly. Use a plain "
                "column of scores and one of amounts, or `thresholdlab apply`."
            )
        cuts, fit = Cuts(False, rule.thresholds), rule.recalibration
        return Recipe(decoding, sources, cuts, None, "", saving=rule.saving, recalibration=fit)
    remark = f"The cuts are on raw scores, and equal the rule: {rule}."
    return Recipe(
        decoding,
        sources,
        cuts_of(rule, decoding),
        cuts_of(rule, decoding, is_negative=True) if is_either else None,
        remark if is_either or decoding.percent or rule.recalibration else "",
    )


@dataclass(frozen=True)
class Formula:
    """Arithmetic that writes itself down, so that code repeats the rule's own steps in order."""

    text: str
    number: Callable[[float], str]

    def _with(self, sign: str, other: Formula | float, *, swapped: bool = False) -> Formula:
        sides = self.text, other.text if isinstance(other, Formula) else self.number(float(other))
        return replace(self, text=f"({f' {sign} '.join(sides[::-1] if swapped else sides)})")

    __mul__, __rmul__ = partialmethod(_with, "*"), partialmethod(_with, "*", swapped=True)
    __sub__, __rsub__ = partialmethod(_with, "-"), partialmethod(_with, "-", swapped=True)


def saving_formula(
    costs: Costs, probability: str, columns: Mapping[str, str], number: Callable[[float], str]
) -> str:
    """With the names that the code has for the probability and for each column of costs."""
    found = expected_saving(
        Formula(probability, number), costs, lambda name: Formula(columns[name], number)
    )
    return str(found.text[1:-1])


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
            return rule.reaches(rule.recalibrated(steps.read(Table(name="", data=rows))), threshold)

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


DIALECTS = {
    "bigquery": "BigQuery",
    "databricks": "Databricks",
    "duckdb": "DuckDB",
    "mariadb": "MariaDB",
    "mysql": "MySQL",
    "postgres": "PostgreSQL",
    "redshift": "Redshift",
    "snowflake": "Snowflake",
    "spark": "Spark",
    "sqlite": "SQLite",
    "trino": "Trino",
    "tsql": "SQL Server",
}
