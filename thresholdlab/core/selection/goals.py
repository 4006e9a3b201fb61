"""What a search aims at: a metric, and the constraints on it as people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.curve.metrics import Counts, Metric, MetricName, Point, metric
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import Rate, threshold_text, typed_number
from thresholdlab.core.text import quoted

# Values this close, relative to their size, differ only by rounding.
ROUNDING = 1e-14

_CONSTRAINT = re.compile(r"(?P<subject>.+?)(?P<sign>[<>]=?)(?P<bound>[^<>=]+)", re.S)
_SCOPES = ("each", "macro", "micro")


class GoalNotMetError(ValueError):
    """No threshold meets the goal. `nearest` comes closest, where one does.

    `stuck` names any labels or segments that cannot meet their own bounds.
    """

    def __init__(
        self, message: str, nearest: Point | None = None, stuck: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.nearest, self.stuck = nearest, tuple(stuck)


@dataclass(frozen=True)
class Constraint:
    metric: Metric
    sign: str
    bound: float
    scope: str = ""
    """Among several curves: "each", "macro" or "micro". By default, as the goal is averaged."""
    part: str = ""
    """The one label or segment that it binds, if its scope is "each" and it names one."""
    rate: Rate | None = None
    """For a bound by the day or week. `bound` is then for all of the data's days, once known."""

    @classmethod
    def parse(cls, text: str | Constraint) -> Constraint:
        """Read a constraint such as `recall>=0.9`, `fpr <= 0.1%` or `hate precision>=0.9`."""
        if isinstance(text, Constraint):
            return text
        parts = _CONSTRAINT.fullmatch(str(text).strip().replace("≥", ">=").replace("≤", "<="))
        rate = parts and Rate.parse(parts["bound"])
        bound = (rate.total if rate.days else rate.size) if rate else None
        if not parts or (bound is None and (bound := typed_number(parts["bound"])) is None):
            raise InputError(
                f"Cannot read the constraint {text!r}. Write a metric, >= or <=, and a number, "
                "such as 'recall>=0.9', 'fpr<=0.1%' or 'flagged_count<=40/day'."
            )
        measure, scope, part = _subject(parts["subject"].strip())
        if rate and measure.style != "amount":
            if measure.key != "flagged":
                raise InputError(f"In {text!r}, {measure.key} is no count, so it has no period.")
            measure = metric("flagged_count")
        low, high = measure.bounds
        if not low <= bound <= high:
            hint = " For a percentage add %." if high == 1 < bound <= 100 else ""
            if measure.key == "flagged":
                hint += " For a number of rows use flagged_count."
            raise InputError(f"In {text!r}, {measure.key} runs from {low:g} to {high:g}.{hint}")
        if "%" in parts["bound"] and measure.style == "amount":
            raise InputError(f"In {text!r}, {measure.key} is an amount, not a percentage.")
        return cls(measure, parts["sign"], bound, scope, part, rate or None)

    @property
    def is_minimum(self) -> bool:
        return self.sign.startswith(">")

    @property
    def limit(self) -> float:
        """The bound for all the rows. One by the day is refused until their days are known."""
        return self.rate.total if self.rate else self.bound

    def shortfall(self, values: Any) -> Floats:
        """How far values miss the bound, on a scale of about 1: 0 if met, NaN if undefined."""
        bound = self.limit
        miss = (bound - values if self.is_minimum else values - bound) / max(1.0, abs(bound))
        is_met = miss <= ROUNDING if self.sign.endswith("=") else miss < -ROUNDING
        return np.where(is_met, 0.0, np.maximum(miss, 2 * ROUNDING))

    def is_met(self, counts: Counts) -> Bools:
        return self.shortfall(self.metric(counts)) == 0

    def pro_rata(self, share: float) -> Constraint:
        """For this share of the cases. Only a bound on an amount changes."""
        is_amount = self.metric.style == "amount"
        return replace(self, bound=self.limit * share, rate=None) if is_amount else self

    def describe(self) -> str:
        """For people: `recall ≥ 90%`."""
        bound = self.rate.describe() if self.rate else threshold_text(self.bound)
        if self.metric.style == "percent":
            bound = f"{(Decimal(repr(self.bound)) * 100).normalize():f}%"
        sign = self.sign.replace(">=", "≥").replace("<=", "≤")
        text = f"{in_prose(self.metric)} {sign} {bound}"
        if self.part:
            return f"{text} for {quoted(self.part)}"
        return {
            "each": f"{text} in each",
            "micro": f"{text} in total",
            "macro": f"macro {text}",
        }.get(self.scope, text)

    def __str__(self) -> str:
        bound = f"{self.metric.key}{self.sign}{self.rate or threshold_text(self.bound)}"
        is_plain = re.fullmatch(r"\w+", self.part) and _subject(f"{self.part} {self.metric.key}")[2]
        subject = self.part if is_plain else f'"{self.part}"' if self.part else self.scope
        return f"{subject} {bound}".lstrip()

    @property
    def unscoped(self) -> Constraint:
        return replace(self, scope="", part="")

    def binds(self, part: str | None) -> bool:
        """Whether it is a bound on that part alone."""
        return self.scope == "each" and self.part in ("", part)


def _subject(text: str) -> tuple[Metric, str, str]:
    """The metric that ends the text, and the scope and the part that any words before it name."""
    if named := re.fullmatch(r"""(["'])(.+)\1\s*([^"']+)""", text, re.S):
        return metric(named[3]), "each", named[2]
    scoped = re.fullmatch(rf"({'|'.join(_SCOPES)})[ _-]+(.+)", text, re.I)
    if scoped:
        return metric(scoped[2]), scoped[1].lower(), ""
    for start in (0, *(space.end() for space in re.finditer(r"\s+", text))):
        with suppress(InputError):
            return metric(text[start:]), "each" * bool(start), text[:start].strip()
    return metric(text.split()[-1] if text else text), "", ""


def describe_all(constraints: Iterable[Constraint]) -> str:
    return " and ".join(each.describe() for each in constraints)


Requirements = Iterable[str | Constraint] | str | Constraint | None


@dataclass(frozen=True)
class Goal:
    metric: Metric
    constraints: tuple[Constraint, ...] = ()

    @classmethod
    def parse(cls, optimize: MetricName, require: Requirements = ()) -> Goal:
        texts = [require] if isinstance(require, str | Constraint) else require or ()
        return cls(metric(optimize), tuple(Constraint.parse(text) for text in texts))

    def merit(self, counts: Counts) -> Floats:
        """The metric, turned so that more is better."""
        values = self.metric(counts)
        return values if self.metric.higher_is_better else -values

    def shortfall(self, counts: Counts) -> Floats:
        """How far the constraints are missed in all: 0 if they are met, NaN if undefined."""
        misses = (each.shortfall(each.metric(counts)) for each in self.constraints)
        return sum(misses, np.zeros(np.shape(counts.tp)))

    def winners(self, counts: Counts) -> Bools:
        """Along the last axis, the best of the candidates that come nearest to the constraints.

        Of equally good ones, none wins if another catches more with no more false alarms, or as
        many with fewer. Candidates run from "flag nothing", so the first winner flags the fewest.
        """
        merit = self.merit(counts)
        if self.constraints:
            shortfall = np.where(np.isnan(merit), np.nan, self.shortfall(counts))
            least = np.fmin.reduce(shortfall, axis=-1, keepdims=True)
            merit = np.where(shortfall <= least * (1 + ROUNDING), merit, np.nan)
        is_tied = merit >= self.as_good_as(np.fmax.reduce(merit, axis=-1, keepdims=True))
        if self.metric.peaks_at_positives and not self.constraints:
            return is_tied  # a further catch always gains, and a further false alarm loses
        return _undominated(is_tied, counts)

    def as_good_as(self, merit: Any) -> Any:
        """The least merit that ties with this one."""
        return merit - ROUNDING * np.maximum(1.0, np.abs(merit))

    def describe(self, measure: str = "") -> str:
        """For people: `highest F1 with recall ≥ 90%`. `measure` is another name for the metric."""
        extreme = "highest" if self.metric.higher_is_better else "lowest"
        aim = f"{extreme} {measure or in_prose(self.metric)}"
        return f"{aim} with {describe_all(self.constraints)}" if self.constraints else aim


def _undominated(is_tied: Bools, counts: Counts) -> Bools:
    """TP and FP only grow along the last axis, so a candidate can lose only to a tied neighbour."""
    tied = np.flatnonzero(is_tied)
    search = tied // is_tied.shape[-1]
    tp, fp = (np.broadcast_to(cell, is_tied.shape).flat[tied] for cell in (counts.tp, counts.fp))
    catches_more = np.diff(tp, prepend=-1) > 0
    kept = np.flatnonzero(catches_more | (np.diff(search, prepend=-1) > 0))
    next_errs_more = np.diff(fp[kept], append=np.inf) > 0
    kept = kept[next_errs_more | (np.diff(search[kept], append=np.inf) > 0)]
    winners = np.zeros(is_tied.shape, dtype=bool)
    winners.flat[tied[kept]] = True
    return winners
