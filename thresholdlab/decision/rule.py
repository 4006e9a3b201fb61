"""From a raw row to a decision. `apply`, `check`, generated code and downloads all follow it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.calibration.recalibration import ProbabilityMap
from thresholdlab.core.curve.vocabulary import rule_text
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.multiclass import abstaining
from thresholdlab.core.selection.goals import Thresholds
from thresholdlab.core.text import quoted
from thresholdlab.decision.frames import appended
from thresholdlab.decision.scale import Scale, scale_difference
from thresholdlab.decision.sources import CellFormat, sources_of
from thresholdlab.io.formats.arrays import from_texts, is_number, to_arrow, to_numpy
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.scores import decoding_of
from thresholdlab.io.layouts.decoding import Decoding
from thresholdlab.io.probabilities import answered
from thresholdlab.io.roles import Roles
from thresholdlab.io.scores import Scores

DECISIONS = ("pass", "review", "flag")

ScoreType = Literal["float16", "float32", "float64"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Rule:
    """Which columns to read, how they give a score, and where that score is cut."""

    thresholds: Thresholds
    """Infinite for "flag nothing"."""
    columns: Roles
    positive: str
    negative: str
    score_type: ScoreType
    is_probability: bool
    is_decoded: bool
    """Whether the score is worked out from its column, as from a vector or a percentage."""
    reading: dict[str, str] = field(default_factory=dict)
    """The options that the file needed, such as its encoding."""
    decoding: Decoding | None = None
    """None where the column is the score, and in a record of version 1."""
    sources: dict[str, CellFormat] = field(default_factory=dict)
    scale: Scale | None = None
    """Of the numbers in the cells. None for probabilities, and in a record of version 1."""
    recalibration: ProbabilityMap | None = None
    """With one, the thresholds are on its probabilities."""
    fits_float32: bool = False
    """Whether numbers that are converted before the cut could have come from a float32 column."""

    @classmethod
    def of(cls, scores: Scores, thresholds: Thresholds) -> Rule:
        """The rule that cuts new rows as these scores were read."""
        table, decoding = scores.table, scores.decoding
        is_plain = decoding == Decoding(column=decoding.column)
        is_decoded = not is_plain or not is_number(table.data[decoding.column].type)
        is_converted = decoding != (as_written := _as_written(decoding))
        numbers = as_written.read(table) if is_converted else scores.raw.score
        return cls(
            thresholds=thresholds,
            columns=scores.roles,
            positive=scores.positive,
            negative=scores.negative,
            score_type=cast(ScoreType, scores.raw.curve.dtype.name),
            is_probability=scores.curve.is_probability,
            is_decoded=is_decoded,
            reading=reading_of(table),
            decoding=decoding if is_decoded else None,
            sources=sources_of(table, decoding),
            scale=Scale.of(numbers),
            recalibration=cast(ProbabilityMap | None, scores.recalibration),
            fits_float32=(is_converted or bool(scores.recalibration)) and _fit_float32(numbers),
        )

    @property
    def lower_is_positive(self) -> bool:
        """Of what the thresholds cut. The raw score's direction is in `columns`."""
        return self.columns.lower_is_positive and not self.recalibration

    @property
    def roles(self) -> Roles:
        """The roles that a result depends on. New files need not have the others."""
        return self.columns.essential()

    def with_roles(self, **roles: Any) -> Rule:
        """For a file that names its columns, or lays out its scores, otherwise."""
        rule, decoding = replace(self, columns=replace(self.columns, **roles)), self.decoding
        changed = {name for name, value in roles.items() if value != getattr(self.columns, name)}
        if "abstain" in changed:
            raise InputError(
                "The record does not abstain. Choose again with ", Option("abstain"), "."
            )
        if decoding and self.columns.abstain:
            answer = decoding.answer and rule.columns.predicted
            return replace(
                rule, decoding=replace(decoding, column=str(rule.columns.score), answer=answer)
            )
        is_confidence = bool(decoding and decoding.predicted)
        if changed & {"element", "logits", "percent", "model_positive"} or (
            "predicted" in changed and is_confidence != bool(roles["predicted"])
        ):
            # The layout is read afresh, and the scale is then that of the decoded scores.
            scale = None if decoding and (decoding.percent or is_confidence) else self.scale
            return replace(rule, decoding=None, is_decoded=True, scale=scale, sources={})
        if decoding is None:
            return rule
        predicted = rule.columns.predicted if is_confidence else None
        renamed = replace(decoding, column=str(rule.columns.score), predicted=predicted)
        return replace(rule, decoding=renamed)

    def decoding_for(self, table: Table) -> Decoding:
        """How this table's rows give scores."""
        decoding = self.decoding
        if decoding is None:
            return self._implied_decoding(table)

        def in_table(name: str | None) -> str | None:
            source = self.sources.get(name or "")
            is_renamed = source and name not in table.columns and len(source.path) == 1
            return str(source.path[0]) if source and is_renamed else name

        return replace(
            decoding, predicted=in_table(decoding.predicted), answer=in_table(decoding.answer)
        )

    def _implied_decoding(self, table: Table) -> Decoding:
        if not self.is_decoded:
            return Decoding(column=str(self.columns.score))
        return decoding_of(table, self.roles, (self.positive, self.negative))

    def require_scale(self, table: Table) -> None:
        """Refuse scores that cannot be on the scale of those that the thresholds were chosen on."""
        decoding = self.decoding_for(table)
        numbers = (_as_written(decoding) if self.decoding else decoding).read(table)
        difference = scale_difference(
            numbers, self.scale, is_probability=self.is_probability, thresholds=self.thresholds
        )
        # Version 1 holds no length, but two classes have no more than two scores.
        if not (self.decoding or self.columns.rest) and (decoding.length or 0) > 2:
            difference = f"come {decoding.length} to a cell, but the record is for two classes"
        if difference:
            raise other_scale(f"The scores in {quoted(decoding.column)}", difference)

    def reaches(self, scores: Floats, threshold: float) -> Bools:
        """Which decoded scores are at or beyond a threshold, after any recalibration."""
        scores = self.recalibration(scores) if self.recalibration else scores
        compare = np.less_equal if self.lower_is_positive else np.greater_equal
        flags_nothing = threshold == (-np.inf if self.lower_is_positive else np.inf)
        return compare(scores, np.float64(np.nan if flags_nothing else threshold))

    def decide(self, scores: Floats) -> pa.Array:
        """Each decoded score's decision, which is null where the score is missing."""
        codes = np.zeros(len(scores), dtype=np.int8)
        for action, threshold in reversed(self.thresholds.items()):
            codes[self.reaches(scores, threshold)] = DECISIONS.index(action)
        codes[np.isnan(scores)] = len(DECISIONS)
        choices = pa.concat_arrays([from_texts(list(DECISIONS)), pa.nulls(1, pa.string())])
        return choices.take(to_arrow(codes))

    @property
    def added_columns(self) -> int:
        """How many `apply` adds."""
        return 1

    def decisions(self, table: Table, notes: list[str]) -> dict[str, pa.Array]:
        """The columns that `apply` adds."""
        decoding = self.decoding_for(table)
        decided = self.decide(decoding.read(table, notes))
        if self.columns.abstain:
            decided = answered(pc.equal(decided, "flag"), decoding, table)
        return {"decision": decided}

    def apply(self, table: Table, notes: list[str] | None = None) -> pa.Table:
        """Every row with its decisions as the last columns. What was decoded goes in `notes`."""
        return appended(table.original(), self.decisions(table, [] if notes is None else notes))

    def __repr__(self) -> str:
        if self.columns.abstain:
            confidence = "recalibrated confidence" if self.recalibration else "confidence"
            return abstaining.rule_text(self.thresholds.flag, confidence)
        score = "the score" if self.is_decoded else str(self.columns.score)
        score = "the recalibrated probability" if self.recalibration else score
        flag, *review = (
            rule_text(threshold, lower_is_positive=self.lower_is_positive, score=score)
            for threshold in dict.fromkeys(self.thresholds)
        )
        return "; otherwise ".join([flag, *(text.replace("Flag", "review", 1) for text in review)])


def reading_of(table: Table) -> dict[str, str]:
    """The options that read a like file. Few rows may not show their decimal comma."""
    return table.reading | ({"decimal": "comma"} if table.decimal == "comma" else {})


def other_scale(scores: str, difference: str) -> InputError:
    return InputError(
        f"{scores} {difference}. Give them as they were recorded, or choose the threshold again. "
        "If they really are on the same scale, use ",
        Option("any_scale"),
        ".",
    )


def _as_written(decoding: Decoding) -> Decoding:
    """Without the steps that would hide a change of unit."""
    return replace(decoding, predicted=None, percent=False, lowest=None, highest=None)


def _fit_float32(numbers: Floats) -> bool:
    """Whether each is what a database would print for a float32."""

    def survive(values: Floats) -> bool:
        with np.errstate(over="ignore"):
            printed = pa.chunked_array([to_arrow(values.astype(np.float32))]).cast(pa.string())
        return np.array_equal(to_numpy(printed.cast(pa.float64())), values, equal_nan=True)

    return survive(numbers[:100]) and survive(np.unique(numbers))
