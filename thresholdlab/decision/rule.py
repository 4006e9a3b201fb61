"""From a raw row to a decision. `apply`, `check`, generated code and downloads all follow it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.calibration.recalibration import ProbabilityMap
from thresholdlab.core.curve.costs import Costs, cost_columns, expected_saving
from thresholdlab.core.curve.labels import column_names, dimensions
from thresholdlab.core.curve.parts import ALL, Placement, Thresholds
from thresholdlab.core.curve.vocabulary import Vocabulary, vocabulary_for
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import quoted
from thresholdlab.decision.cell_formats import CellFormat, format_of_names, sources_of
from thresholdlab.decision.parts import Division, PartScores
from thresholdlab.decision.scale import Scale, scale_difference
from thresholdlab.io.formats.arrays import from_texts, is_number, to_arrow, to_numpy
from thresholdlab.io.formats.table import Table, read_table, unique_names
from thresholdlab.io.guess.scores import decoding_of
from thresholdlab.io.label_scores import LabelScores, refuse_for_labels
from thresholdlab.io.layouts.cells import read_numbers
from thresholdlab.io.layouts.decoding import Decoding, find_named
from thresholdlab.io.probabilities import answered
from thresholdlab.io.roles import Roles
from thresholdlab.io.scores import Cases, Scores

DECISIONS = ("pass", "review", "flag")
_OF_DECODING = {"element", "logits", "percent", "model_positive"}

ScoreType = Literal["float16", "float32", "float64"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Rule:
    """Which columns to read, how they give a score, and where that score is cut."""

    thresholds: Thresholds
    """Of the one part, or else the shared ones. Infinite for "flag nothing"."""
    each: Mapping[str, Thresholds] = field(default_factory=dict)
    """By label or segment."""
    division: Division = field(default_factory=Division)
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
    saving: Costs | None = None
    """With these costs, they are on the expected saving from flagging the row."""
    fits_float32: bool = False
    """Whether numbers that are converted before the cut could have come from a float32 column."""

    @classmethod
    def of(cls, cases: Cases, placement: Placement, division: Division, plan: Plan) -> Rule:
        """The rule that cuts new rows as these were read."""
        each = {name: placement[name] for name in division.names}
        read = _of_labels(cases) if isinstance(cases, LabelScores) else _of_one(cases.for_part(ALL))
        table, column = getattr(cases, "source", cases.table), division.column
        if (
            column
            and column in table.columns
            and (held := format_of_names(table, column)) != CellFormat((column,))
        ):
            read["sources"] |= {column: held}
        saving = plan.costs if plan.expected_cost else None
        for name in cost_columns(saving or {}):
            found = table.find(name)
            held = sources_of(table, Decoding(column=found)).get(found, CellFormat((found,)))
            read["sources"] |= {name: held} if held != CellFormat((name,)) else {}
        return cls(
            thresholds=placement.shared,
            each=each,
            division=division,
            reading=reading_of(table),
            saving=saving,
            **read,
        )

    @property
    def placement(self) -> Placement:
        return Placement(self.thresholds, self.each)

    @property
    def words(self) -> Vocabulary:
        return vocabulary_for(abstains=self.columns.abstain, is_labelled=self.columns.is_labelled)

    def part(self, name: str | None) -> Rule:
        """The rule for one part alone. Any other name gives the shared one."""
        rule = replace(self, thresholds=self.placement[name], each={}, division=Division())
        if not (layout := self.division.layout) or not name or name not in self.each:
            return rule
        decoding = layout.decoding(name)
        return replace(
            rule,
            positive=name,
            negative=f"not {name}",
            decoding=decoding,
            columns=replace(rule.columns, score=decoding.column),
            is_decoded=decoding != Decoding(column=decoding.column),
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
        if self.division.layout and (named := roles.keys() & {"label", "score"}):
            raise InputError(
                "The record says where each label is. Leave out ", Option(min(named)), "."
            )
        if self.division.layout:
            refuse_for_labels({name: roles[name] for name in changed - {"abstain"}})
        if "abstain" in changed:
            raise InputError(
                "The record does not abstain. Choose again with ", Option("abstain"), "."
            )
        if self.columns.abstain and (named := changed & _OF_DECODING):
            fixed = "The record says how its confidences are written. Leave out "
            raise InputError(fixed, Option(min(named)), ".")
        if decoding and self.columns.abstain:
            answer = decoding.answer and rule.columns.predicted
            return replace(
                rule, decoding=replace(decoding, column=str(rule.columns.score), answer=answer)
            )
        is_confidence = bool(decoding and decoding.predicted)
        if changed & _OF_DECODING or (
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
        decoding = self.decoding or self._implied_decoding(table)

        def in_table(name: str | None) -> str | None:
            source = self.sources.get(name or "")
            is_renamed = source and name not in table.columns and len(source.path) == 1
            return str(source.path[0]) if source and is_renamed else name

        named = {key: in_table(getattr(decoding, key)) for key in ("column", "predicted", "answer")}
        return replace(decoding, **cast(dict[str, Any], named))

    def _implied_decoding(self, table: Table) -> Decoding:
        if not self.is_decoded:
            return Decoding(column=str(self.columns.score))
        return decoding_of(table, self.roles, (self.positive, self.negative))

    def require_scale(self, table: Table) -> None:
        """Refuse scores that cannot be on the scale of those that the thresholds were chosen on.

        All the parts are judged together, as a rare one says little about the scale.
        """
        decoding = self.decoding_for(table)
        written = _as_written(decoding) if self.decoding else decoding
        numbers = np.concatenate(
            [own.scores for own in self.division.scores(table, written, []).values()]
        )
        cuts = [cut for own in (self.thresholds, *self.each.values()) for cut in own]
        difference = scale_difference(
            numbers, self.scale, is_probability=self.is_probability, thresholds=cuts
        )
        # Version 1 holds no length, but two classes have no more than two scores.
        if not (self.decoding or self.columns.rest) and (decoding.length or 0) > 2:
            difference = f"come {decoding.length} to a cell, but the record is for two classes"
        if difference:
            where = f" in {quoted(decoding.column)}" * (self.added_columns == 1)
            raise InputError(
                f"The scores{where} {difference}. Give them as they were recorded, or choose the "
                "threshold again. If they really are on the same scale, use ",
                Option("any_scale"),
                ".",
            )

    def scores(self, table: Table, notes: list[str]) -> dict[str, PartScores]:
        """Each part's rows, with what the thresholds cut. What was decoded goes in `notes`."""

        @cache
        def amounts(name: str) -> Floats:
            values = read_numbers(table, find_named(table, name), censored=False)
            return np.where(np.isfinite(values), values, np.nan).astype(np.float64)

        def rescored(rows: Ints | slice, scores: Floats) -> PartScores:
            scores = self.recalibrated(scores)
            if self.saving:
                scores = expected_saving(
                    scores.astype(np.float64), self.saving, lambda name: amounts(name)[rows]
                )
            return PartScores(rows, scores)

        decoded = self.division.scores(table, self.decoding_for(table), notes)
        return {name: rescored(*own) for name, own in decoded.items()}

    def recalibrated(self, scores: Floats) -> Floats:
        return self.recalibration(scores) if self.recalibration else scores

    def codes(self, scores: Floats, part: str | None = None) -> Ints:
        """For each of `scores`, its place in `DECISIONS`, or one past the last if it is missing."""
        codes = np.zeros(len(scores), dtype=np.int8)
        for action, threshold in reversed(self.placement[part].items()):
            codes[self.reaches(scores, threshold)] = DECISIONS.index(action)
        codes[np.isnan(scores)] = len(DECISIONS)
        return codes

    def decide(self, scores: Floats, part: str | None = None) -> pa.Array:
        """Each decoded score's decision, after any recalibration. Null where it is missing."""
        return _decisions(self.codes(self.recalibrated(scores), part))

    def reaches(self, scores: Floats, threshold: float) -> Bools:
        """Which of `scores` are at or beyond a threshold."""
        compare = np.less_equal if self.lower_is_positive else np.greater_equal
        flags_nothing = threshold == (-np.inf if self.lower_is_positive else np.inf)
        return compare(scores, np.float64(np.nan if flags_nothing else threshold))

    def decisions(self, table: Table, notes: list[str]) -> dict[str, pa.Array]:
        """The columns that `apply` adds. What was decoded goes in `notes`."""
        by_part, outputs, found = self.scores(table, notes), self.division.outputs, {}
        for column, part in outputs.items():
            codes = np.empty(len(table), np.int8)
            for name in by_part if part is None else [part]:
                codes[by_part[name].rows] = self.codes(by_part[name].scores, name)
            found[column] = _decisions(codes)
            if self.columns.abstain:
                is_answered = pc.equal(found[column], "flag")
                found[column] = answered(is_answered, self.decoding_for(table), table)
        return found

    @property
    def added_columns(self) -> int:
        """How many `apply` adds."""
        return len(self.division.outputs)

    def apply(self, table: Table, notes: list[str] | None = None) -> pa.Table:
        """Every row with its decisions as the last columns. What was decoded goes in `notes`."""
        return appended(table.original(), self.decisions(table, [] if notes is None else notes))

    def predict(self, score: Any, columns: Mapping[str, Any]) -> Any:
        """As `Record.predict`."""
        scale, is_plain = self.scale, not (self.decoding or self.each or self.saving)
        low, high = (scale.low, scale.high) if scale else (0, 1)
        if is_plain and isinstance(score, float | int | np.floating) and low <= score <= high:
            return DECISIONS[self.codes(self.recalibrated(np.array([score], np.float64)))[0]]
        given = self.division.by_column(score)
        if columns and hasattr(given, "columns"):
            given = {name: given[name] for name in column_names(given)}
        elif (
            dimensions(given) == 1 and self.columns.score in getattr(given, "keys", tuple)()
        ):  # A row of a frame.
            given = dict(given)
        elif isinstance(given, np.ndarray) and given.shape[1:] == (1,) and not self.decoding:
            given = given[:, 0]
        is_frame = hasattr(given, "columns")
        given = given if isinstance(given, Mapping) else {str(self.columns.score): given}
        # A cell may itself be a list, of numbers or of named scores.
        first = given.get(self.columns.score, next(iter(given.values()), None))
        is_one = dimensions(first) <= bool(self.decoding and self.decoding.length)
        rows = {name: [cell] if is_one else cell for name, cell in {**given, **columns}.items()}
        table = read_table(score if is_frame else rows)
        self.require_scale(table)
        found = {
            self.division.outputs[name]: cells[0].as_py() if is_one else np.array(cells.to_pylist())
            for name, cells in self.decisions(table, []).items()
        }
        return found.get(None, found)

    def __repr__(self) -> str:
        if self.each:
            how_many = "A threshold" if self.thresholds.review is None else "Two thresholds"
            on = " on the expected saving" * bool(self.saving)
            return f"{how_many}{on} for each of {self.division}"
        score = (
            self.words.score
            if self.columns.abstain
            else "the score"
            if self.is_decoded
            else str(self.columns.score)
        )
        if self.recalibration:
            score = (
                f"recalibrated {score}" if self.columns.abstain else "the recalibrated probability"
            )
        score = "the expected saving" if self.saving else score
        return self.words.rule([*self.thresholds], score, lower_is_positive=self.lower_is_positive)


def appended(rows: pa.Table, added: Mapping[str, Any]) -> pa.Table:
    """With more columns at the end, under names that the rows do not have yet."""
    names = unique_names([*rows.column_names, *added])[rows.num_columns :]
    fields = (pa.field(name, cells.type) for name, cells in zip(names, added.values(), strict=True))
    schema = pa.schema([*rows.schema, *fields], rows.schema.metadata)
    return pa.table([*rows.columns, *added.values()], schema=schema)


def _decisions(codes: Ints) -> pa.Array:
    choices = pa.concat_arrays([from_texts(list(DECISIONS)), pa.nulls(1, pa.string())])
    return choices.take(to_arrow(codes))


def _of_one(scores: Scores) -> dict[str, Any]:
    table, decoding = scores.table, scores.decoding
    is_plain = decoding == Decoding(column=decoding.column)
    is_decoded = not is_plain or not is_number(table.data[decoding.column].type)
    is_converted = decoding != (as_written := _as_written(decoding))
    is_counted = scores.swept and not scores.swept.rows  # The counts were in no column.
    numbers = as_written.read(table) if is_converted else scores.raw.score
    return {
        "columns": replace(scores.roles, count=None) if is_counted else scores.roles,
        "positive": scores.positive,
        "negative": scores.negative,
        "score_type": scores.raw.curve.dtype.name,
        "is_probability": scores.curve.is_probability,
        "is_decoded": is_decoded,
        "decoding": decoding if is_decoded else None,
        "sources": sources_of(table, decoding),
        "scale": Scale.of(numbers),
        "recalibration": scores.recalibration,
        "fits_float32": (is_converted or bool(scores.recalibration)) and _fit_float32(numbers),
    }


def _of_labels(cases: LabelScores) -> dict[str, Any]:
    layout, sources = cases.layout, dict[str, CellFormat]()
    decoding = layout.decoding(layout.labels[0])
    for column in () if cases.swept_curves else layout.scores:
        sources |= sources_of(cases.source, replace(decoding, column=column))
    scale = Scale.of(cases.score)
    return {
        "columns": replace(cases.roles, score=decoding.column),
        "positive": "true labels",
        "negative": "absent ones",
        "score_type": cases.score.dtype.name,
        "is_probability": scale is None or scale.is_probability,
        "is_decoded": True,
        "decoding": decoding,
        "sources": sources,
        "scale": scale,
    }


def reading_of(table: Table) -> dict[str, str]:
    """The options that read a like file. Few rows may not show their decimal comma."""
    return table.reading | ({"decimal": "comma"} if table.decimal == "comma" else {})


def _as_written(decoding: Decoding) -> Decoding:
    """Without the steps that would hide a change of unit."""
    return replace(decoding, predicted=None, is_log=False, percent=False, lowest=None, highest=None)


def _fit_float32(numbers: Floats) -> bool:
    """Whether each is what a database would print for a float32."""

    def survive(values: Floats) -> bool:
        with np.errstate(over="ignore"):
            printed = pa.chunked_array([to_arrow(values.astype(np.float32))]).cast(pa.string())
        return np.array_equal(to_numpy(printed.cast(pa.float64())), values, equal_nan=True)

    return survive(numbers[:100]) and survive(np.unique(numbers))
