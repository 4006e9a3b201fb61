"""Usable rows with settled roles: their part of the split, their subjects and their times."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.curve.binning import sweep_bins
from thresholdlab.core.curve.curve import Curve, sweep_rows
from thresholdlab.core.curve.parts import Curves
from thresholdlab.core.curve.segments import named_groups
from thresholdlab.core.errors import InputError, Message, OneClassError, Option
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.formats.arrays import take
from thresholdlab.io.formats.table import Table, unique_names
from thresholdlab.io.guess.extras import group_question, guess_group, time_question
from thresholdlab.io.guess.resolve import Guesser
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.guess.verify import verified
from thresholdlab.io.layouts.cells import written_cells
from thresholdlab.io.layouts.dates import end_of, no_dates, read_times
from thresholdlab.io.layouts.decoding import Decoding, decoding_notes, with_ends
from thresholdlab.io.layouts.subjects import count_shared, subject_codes
from thresholdlab.io.missing import Gaps, weights_question
from thresholdlab.io.probabilities import right_or_wrong
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.io.rows import (
    SCORE,
    LeftOut,
    UsableRows,
    binning_note,
    count_table_roles,
    is_count_table,
    read_bin_ends,
    read_masses,
    rough_counts,
)
from thresholdlab.io.split import RowSet, Split, read_split


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Cases(UsableRows):
    """What the views with labels share. Where the data is split, these are the rows to tune on."""

    roles: Roles
    weight: np.ndarray | None
    count: np.ndarray | None
    part_name: str = ""
    """Which rows these are, to follow "tuned on" or "reported on". Empty for undivided data."""
    held_out: Self | None = None
    """The rows to report on, read in the same way."""
    split: Split | None = None
    gaps: Gaps = field(default_factory=Gaps)
    swept_curves: Curves | None = None
    """The labels' or segments' curves that these were taken from."""

    @property
    def is_labelled(self) -> bool:
        """Whether the labels can speak for all the rows. If not, each stands as a negative."""
        return self.roles.is_labelled

    @property
    def unscored(self) -> tuple[int, int]:
        """How many positive and negative cases have no score."""
        return self.gaps.unscored if self.is_labelled else (0, self.gaps.lacking)

    @property
    def part(self) -> RowSet:
        return RowSet(self.table, self.left_out.among, self.part_name)

    @cached_property
    def whole(self) -> Self:
        """Every usable row of the table, whatever its part."""
        return self if self.left_out.among is None else self.read_part(RowSet(self.table))

    @cached_property
    def out_of_sample(self) -> Self:
        """Every usable row of the table that the model was not trained on, as for a history."""
        if self.split is None or self.split.out_of_sample.rows is None:
            return self.whole
        return self.read_part(self.split.out_of_sample)

    @cached_property
    def judged(self) -> Self:
        """The rows to judge a recorded rule by: any held out, with those in no known part."""
        own, extra = self.held_out or self, self.split.unassigned if self.split else None
        if extra is None or own.table is not self.table or own.part.rows is None:
            return own
        rows = np.union1d(own.part.rows, extra)
        return self.read_part(RowSet(self.table, rows, f"{own.part_name} and the rows in no part"))

    @cached_property
    def subjects(self) -> np.ndarray | None:
        """A code from 0 for each row's subject. None if no subject has two of these rows."""
        return subject_codes(self._subject_cells(), self._ties()) if self.roles.group else None

    @cached_property
    def times(self) -> np.ndarray | None:
        """Each row's datetime64, NaT where it has none. Reading them may raise a question."""
        if not self.roles.time and self.split and self.split.times:
            raise time_question(self.split.times)
        if not self.roles.time:
            return None
        return self.left_out.dropped_from(self.table_times)

    @cached_property
    def table_times(self) -> np.ndarray:
        """`times` for every row of the table, also those that are left out or in other parts."""
        return read_times(self.table, str(self.roles.time), self.roles.day_first)

    @property
    def has_dates(self) -> bool:
        return bool(self.roles.time or (self.split and self.split.times))

    def dated(self) -> np.ndarray:
        """`times`, for what cannot do without them."""
        if self.times is None:
            raise no_dates()
        return self.times

    @property
    def last_tuned(self) -> np.datetime64 | None:
        """Where the rows are divided by date: the last instant of those to tune on."""
        roles = self.roles
        return end_of(roles.tune_until, roles.day_first) if roles.tune_until else None

    def groups(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Each row's code, and the names that the codes index. Empty cells are a group too."""
        codes, texts = written_cells(self.table, self.table.find(column))
        return named_groups(self.left_out.dropped_from(codes), texts)

    @property
    def curves(self) -> Curves:
        """What every threshold does, for each part that has scores of its own."""
        raise NotImplementedError

    @property
    def digest(self) -> str:
        """SHA-256 of the labels, scores, weights and counts, whatever format they came in."""
        raise NotImplementedError

    @property
    def class_sizes(self) -> tuple[int, int]:
        """How many positive and negative cases there are."""
        raise NotImplementedError

    @property
    def unscored_by_part(self) -> dict[str, int]:
        """Where parts have scores of their own: how many cases lack each one's."""
        return {}

    def for_part(self, name: str) -> Scores:
        """As two classes, with the scores of one of `curves`."""
        raise NotImplementedError

    def read_part(self, part: RowSet) -> Self:
        """Other rows, of this table or another, read as these were."""
        raise NotImplementedError

    def roles_for(self, table: Table) -> Roles:
        """These roles, with nothing left to guess, for other rows that are not divided."""
        roles = self.roles.undivided()
        optional = ("group", "time", "amount", "segment", "fold")
        absent = [key for key in optional if getattr(roles, key) not in table.columns]
        return roles.without(*absent, *(k for k in ("count", "predicted") if not getattr(roles, k)))

    def placed_in(self, part: RowSet) -> Self:
        """Rows that were read from a part alone, as rows of its whole table."""
        left_out = self.left_out.placed_among(part.rows)
        return replace(self, table=part.table, left_out=left_out, part_name=part.name)

    def with_split(self, split: Split) -> Self:
        """The tuning rows, with their subjects found and the held-out rows beside them."""
        table, roles = self.table, self.roles
        if roles.group is None:
            columns = [Column(table, name) for name in table.columns]
            roles = replace(roles, group=guess_group(columns, roles))
        own = replace(self, roles=roles, split=split).with_held_out(split.held_out)
        subjects = own._subject_notes(is_guessed=self.roles.group is None)
        return replace(own, notes=(*split.notes, *own.notes, *subjects))

    def with_held_out(self, part: RowSet | None) -> Self:
        return self if part is None else replace(self, held_out=self.read_part(part))

    def _swept(
        self, y: np.ndarray, score: np.ndarray, count: Any, gaps: Gaps, lower: bool
    ) -> Curve:
        """One part's curve, with what these rows can and cannot tell."""
        curve = sweep_rows(
            y,
            score,
            self.weight,
            count,
            groups=self.subjects,
            lower_is_positive=lower,
            has_misses=self.roles.missing_scores == "misses",
        )
        return replace(
            curve,
            abstains=self.roles.abstain,
            is_labelled=self.is_labelled,
            unfit=self._unfit or gaps.question(self.roles, guarantees=True),
            column=replace(self).numbers,  # of a copy, as a reference cycle would hold on to memory
        )

    @cached_property
    def _unfit(self) -> InputError | None:
        """What stands in the way of a guarantee on these rows."""
        if self.split and self.split.is_training:
            return InputError(
                "The model was trained on these rows, so they cannot guarantee anything about new "
                "ones. Choose other rows with ",
                Option("tune_on"),
                ", or, if it was not trained on them, say so with ",
                Option("split", NONE),
                ".",
            )
        columns = [Column(self.table, name) for name in self.table.columns]
        return weights_question(columns, self.roles) or group_question(columns, self.roles)

    def _ties(self) -> Sequence[np.ndarray]:
        """What tells apart the rows that have no subject."""
        return ()

    def _subject_cells(self) -> pa.ChunkedArray:
        cells = self.table.data.select([self.roles.group])
        return (cells if len(self) == len(cells) else take(cells, self.kept)).column(0)

    def _subject_notes(self, *, is_guessed: bool) -> list[str]:
        if not self.roles.group:
            return []
        column, other = quoted(self.roles.group), self.held_out
        counting = f"Rows with the same {column} count as one subject in intervals and guarantees ("
        notes: list[str] = []
        if is_guessed:
            notes.append(Message(counting, Option("group", NONE), " turns that off)."))
        if other is not None and other.roles.group:
            shared = count_shared(self._subject_cells(), other._subject_cells())
            both = (
                f"The tuning and the held-out rows share {counted(shared, 'subject')} in {column}, "
                "so the held-out result may be better than it would be for new subjects."
            )
            notes += [both] * (shared > 0)
        return notes


Recalibration = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Scores(Cases):
    """The usable rows of a table. Every array, and every method's result, lines up with `y`.

    Where the data is split, these are the rows to tune on, and `held_out` has those to report on.
    """

    y: np.ndarray
    score: np.ndarray
    """NaN for a case that counts as never flagged."""
    positive: str
    negative: str
    models: tuple[str, ...]
    decoding: Decoding
    labelled: Curve | None = None
    """Where the labelled rows are no sample, and so `y` is all False: the curve of those."""
    recalibration: Recalibration | None = None
    """If there is one, `score` and `curve` are its probabilities. `roles` describe the table."""
    _raw: Scores | None = None
    up_to: np.ndarray | None = None
    """In a table from `summarize`, the highest score of each row's bin."""
    swept: Curve | None = None
    """The curve that the scores were taken from, with its costs and prevalence."""
    _others: dict[str, Scores] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return (
            f"<Scores {self.name!r}: {counted(len(self), 'row')}, {self.roles.score!r} for "
            f"{self.positive!r} against {self.negative!r} in {self.roles.label!r}>"
        )

    @cached_property
    def curve(self) -> Curve:
        """What every threshold does."""
        if self.swept is not None:
            return self.swept
        lower = self.roles.lower_is_positive and self.recalibration is None
        if self.up_to is not None:
            entries = self.y, self.score, self.up_to, self.count, self.weight
            curve = sweep_bins(*entries, lower_is_positive=lower, dtype=self.up_to.dtype)
        else:
            curve = self._swept(self.y, self.score, self.count, self.gaps, lower)
        is_isotonic = getattr(self.recalibration, "method", "") == "isotonic"
        return replace(
            curve, positive=self.positive, negative=self.negative, is_isotonic=is_isotonic
        )

    @cached_property
    def curves(self) -> Curves:
        return Curves.of(self.curve)

    @property
    def class_sizes(self) -> tuple[int, int]:
        return self.curve.positives.size, self.curve.negatives.size

    def for_part(self, name: str) -> Scores:
        return self

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for values in (self.y, self.score, self.weight, self.count):
            digest.update(b"none" if values is None else f"{values.dtype} {len(values)}".encode())
            digest.update(b"" if values is None else np.ascontiguousarray(values).data)
        return digest.hexdigest()

    @property
    def has_both_classes(self) -> bool:
        """Only one of many labels may lack a class."""
        return bool(self.y.any() and not self.y.all())

    @property
    def raw(self) -> Scores:
        """The scores before any recalibration."""
        return self if self._raw is None else self._raw

    def recalibrated(self, recalibration: Recalibration | None) -> Scores:
        """The same rows with the probabilities that a fitted map gives for their raw scores."""
        raw = self.raw
        if recalibration is None:
            return raw
        if raw.up_to is not None and not np.array_equal(raw.up_to, raw.score):
            raise InputError("These scores are grouped into bins. Recalibrating needs the rows.")
        score = np.asarray(recalibration(raw.score), np.float64)
        return replace(
            raw,
            swept_curves=None,
            score=score,
            up_to=None,
            swept=None,
            recalibration=recalibration,
            held_out=raw.held_out and raw.held_out.recalibrated(recalibration),
            _raw=raw,
        )

    def for_model(self, column: str) -> Scores:
        """The same labels with another column's raw scores."""
        column, roles = self.table.find(column), self.roles
        if column != roles.score and column not in self._others:
            roles = replace(
                roles,
                score=column,
                element=None,
                logits=None,
                percent=None,
                count=roles.count or "",
            )
            roles = replace(roles, predicted=None) if roles.predicted else roles
            model = _read(Guesser(self.part.alone(), roles)).placed_in(self.part)
            other = self.held_out.part if self.held_out else None
            has_column = other is not None and column in other.table.columns
            model = replace(model, split=self.split)
            self._others[column] = model.with_held_out(other if has_column else None)
        return self._others.get(column, self)

    def read_part(self, part: RowSet) -> Scores:
        guess = Guesser(part.alone(), self.roles_for(part.table), decoding=self.decoding)
        return _read_rows_or_counts(guess).placed_in(part).recalibrated(self.recalibration)

    def with_held_out(self, part: RowSet | None) -> Scores:
        try:
            return super().with_held_out(part)
        except OneClassError:
            note = "The held-out rows do not have both classes, so nothing is reported on them."
            return replace(self, notes=(*self.notes, note))

    def _ties(self) -> Sequence[np.ndarray]:
        return self.y, self.raw.score


def read_two_classes(
    table: Table, roles: Roles, decoding: Decoding | None = None, held_out: Table | None = None
) -> Scores:
    """The rows to tune on. Whatever is guessed is guessed from them alone."""
    split = read_split(
        table, roles.divided_if_asked() if _has_no_labels(roles, table) else roles, held_out
    )
    part = split.tuning
    guess = Guesser(part.alone(), split.roles, decoding=decoding)
    if not is_count_table(table) and (stacked := guess.restacked()) is not guess:
        part = RowSet(stacked.table, name=part.name)
        guess = replace(stacked, given=stacked.given.undivided().without("time"))
    try:
        scores = _read_rows_or_counts(guess) if is_count_table(table) else verified(_read, guess)
    except OneClassError as error:
        if part.rows is None:
            raise
        option = Option("tune_until" if roles.tune_until else "tune_on")
        which = f" That is in {part.name}, the part to tune on. Change it with "
        raise OneClassError(*error.parts, which, option, ".") from None
    if not decoding and (question := scores.gaps.question(scores.roles)):
        raise question
    return scores.placed_in(part).with_split(split)


def _has_no_labels(roles: Roles, table: Table) -> bool:
    return roles.label in ("", NONE) and roles.label not in table.columns


def _read_rows_or_counts(guess: Guesser) -> Scores:
    if not is_count_table(guess.table):
        return _read(guess)
    scores = _read(Guesser(guess.table, count_table_roles(guess.table, guess.given)))
    if scores.roles.score != SCORE:
        return scores
    binned = replace(scores, up_to=read_bin_ends(scores, scores.score))
    notes = filter(None, (*scores.notes, binning_note(binned.curve)))
    return replace(binned, models=(SCORE,), notes=tuple(notes))


def align(scores: Scores, columns: Iterable[str]) -> dict[str, Scores]:
    """Several models on the rows that all of them can use, so that they can be paired."""
    models = {column: scores.for_model(column) for column in columns}
    held_out = _on_same_rows({c: m.raw.held_out for c, m in models.items() if m.raw.held_out})
    aligned = _on_same_rows({column: model.raw for column, model in models.items()})
    for column, model in aligned.items():
        if model is models[column].raw and model.held_out is held_out.get(column):
            continue
        model = replace(model, held_out=held_out.get(column), split=scores.split)
        models[column] = model.recalibrated(models[column].recalibration)
    return models


def _on_same_rows(models: dict[str, Scores]) -> dict[str, Scores]:
    if not any(model.left_out for model in models.values()):
        return models
    part = next(iter(models.values())).part
    unusable = np.zeros(len(part.table), bool)
    for model in models.values():
        unusable[model.left_out.rows] = True
    total = np.count_nonzero(unusable)
    unusable = unusable if part.rows is None else unusable[part.rows]

    def read_again(model: Scores) -> Scores:
        guess = Guesser(part.alone(), model.roles, decoding=model.decoding)
        return _read(guess, unusable).placed_in(part)

    return {
        column: model if len(model.left_out) == total else read_again(model)
        for column, model in models.items()
    }


def _read(guess: Guesser, unusable: np.ndarray | None = None) -> Scores:
    table = guess.table
    if guess.given.abstain:
        found = right_or_wrong(guess)
    else:
        found = guess.unlabelled() if _has_no_labels(guess.given, table) else guess.two_classes()
    roles, classes, notes = found.roles, found.classes, list(table.notes)
    decoding = found.decoding
    score = decoding.read(table, notes)
    missing, gaps, labelled = ~np.isfinite(score), Gaps(), None
    if missing.any():
        decoding = with_ends(decoding, score)
        score, missing = decoding.bounded(score), np.isnan(score)
    notes += decoding_notes(decoding, str(roles.positive))
    y, is_partly = classes.codes == found.positive, sum(classes.sizes) < len(table)
    if is_partly or missing.any():
        gaps = Gaps.of(np.where(classes.codes < 0, -1, y), score, rough_counts(table, roles))
        notes = [*gaps.notes(roles), *notes]
    if roles.missing_scores == "misses" and not missing.all():
        missing = np.zeros_like(missing)
    if not roles.is_labelled:
        labelled = (
            _labelled_curve(table, roles, y, score, classes.codes >= 0) if roles.label else None
        )
        y = np.zeros_like(y)
    elif is_partly:
        missing |= classes.codes < 0
    left_out = LeftOut.of(
        missing if unusable is None else missing | unusable, classes.codes, classes.names
    )
    y, masses = left_out.dropped_from(y), read_masses(table, roles, left_out)
    positive, negative = classes.names[found.positive], classes.negative_name(found.positive)
    if roles.is_labelled:
        _require_both(y, masses.values(), (positive, negative), left_out)
    elif not len(y):
        raise InputError(f"No row of {table.name} has a score.")
    return Scores(
        table=table,
        roles=roles,
        y=y,
        score=left_out.dropped_from(score),
        positive=positive,
        negative=negative,
        notes=(*notes, *found.notes),
        left_out=left_out,
        models=found.models,
        decoding=decoding,
        gaps=gaps,
        labelled=labelled,
        **masses,
    )


def _labelled_curve(table: Table, roles: Roles, y: Bools, score: Floats, has_label: Bools) -> Curve:
    """The scored cases that have a label, each at its count."""
    counts, is_used = rough_counts(table, roles), has_label & ~np.isnan(score)
    cases = is_used.astype(int) if counts is None else is_used * counts
    return sweep_rows(y, score, None, cases, lower_is_positive=roles.lower_is_positive)


def _require_both(
    y: np.ndarray, masses: Iterable[np.ndarray | None], names: tuple[str, str], left_out: LeftOut
) -> None:
    if present := [mass > 0 for mass in masses if mass is not None]:
        y = y[np.logical_and.reduce(present)]
    for name, is_absent in zip(names, (not y.any(), y.all()), strict=True):
        if is_absent:
            raise OneClassError(
                f"No row of class {quoted(name)} can be used, and a threshold needs two classes. "
                + (left_out.sentence or "Its rows have no weight, or there are none.")
            )


def scores_of(curve: Curve) -> Scores:
    """The curve's rows in their order, or its entries where it has only counts."""
    tallies, rows = (curve.positives, curve.negatives), curve.rows
    if rows is None:
        keys = np.concatenate([tally.keys for tally in tallies])
        y = np.arange(len(keys)) < len(curve.positives.keys)
    else:
        keys, y = rows.keys, rows.positives

    def by_row(positives: np.ndarray | None, negatives: np.ndarray | None) -> np.ndarray | None:
        if positives is None or negatives is None:
            return None
        if rows is None:
            return np.concatenate([positives, negatives])
        values = np.zeros(len(y), positives.dtype)  # rows in neither class weigh nothing
        values[rows.order(positive=True)], values[rows.order(positive=False)] = positives, negatives
        return values

    score = np.asarray(curve.oriented(keys), curve.dtype)
    weight = by_row(curve.positives.weights, curve.negatives.weights)
    count = by_row(curve.positives.cases, curve.negatives.cases)
    label = pa.array([curve.negative, curve.positive]).take(y.astype(np.int8))
    columns = {"label": label, "score": score, "weight": weight, "count": count}
    columns = {name: values for name, values in columns.items() if values is not None}
    headings = unique_names([*curve.column_names, *list(columns)[2:]])
    named: dict[str, Any] = dict(zip(columns, headings, strict=True))
    return Scores(
        table=Table(name="the data", data=pa.table([*columns.values()], headings), first_row=0),
        roles=Roles(**named, positive=curve.positive, lower_is_positive=curve.lower_is_positive),
        y=y,
        score=score,
        weight=weight,
        count=count,
        positive=curve.positive,
        negative=curve.negative,
        notes=(),
        left_out=LeftOut(np.empty(0, int), {}),
        models=(named["score"],),
        decoding=Decoding(column=named["score"]),
        swept=curve,
    )
