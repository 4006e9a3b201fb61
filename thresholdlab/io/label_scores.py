"""The truth and the scores for many labels, checked and ready to sweep."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from thresholdlab.core.classes import NO, YES, key
from thresholdlab.core.curve.curve import Curve, rows_of
from thresholdlab.core.curve.parts import Curves
from thresholdlab.core.errors import AmbiguousInputError, InputError, Message, Option
from thresholdlab.core.selection.plan import refuse_unfit
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.extras import weight_notes, with_extras
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.guess.verify import verify_labels
from thresholdlab.io.layouts.decoding import LongForm, with_ends
from thresholdlab.io.layouts.labels import BLANK, LabelLayout, label_key, listed_labels
from thresholdlab.io.missing import Gaps
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.io.rows import NO_LABEL, LeftOut, RowsNote, read_masses, rough_counts
from thresholdlab.io.scores import Cases, Scores, scores_of
from thresholdlab.io.split import RowSet, read_split


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LabelScores(Cases):
    """The usable rows, with a column a label. Long form has a row for each case in `table`."""

    y: np.ndarray
    score: np.ndarray
    known: np.ndarray
    """Where there is both a truth and a score. Elsewhere `y` is False, and is not counted."""
    layout: LabelLayout
    """Of the file, for reading new rows."""
    source: Table
    """The table as it came, which differs from `table` for long form."""
    _wide: LabelLayout
    """Of `table`."""
    label_gaps: dict[str, Gaps] = field(default_factory=dict)
    """For the labels that some rows lack a truth or a score for."""
    _each: dict[str, Scores] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return f"<LabelScores {self.name!r}: {counted(len(self), 'row')} of {listed(self.names)}>"

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.labels

    @cached_property
    def curves(self) -> Curves:
        """What every threshold does, for each label. Every curve has all the rows, in order."""
        if self.swept_curves is not None:
            return self.swept_curves
        return Curves({name: self._sweep(at, name) for at, name in enumerate(self.names)})

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the names, truth, scores, weights and counts."""
        digest = hashlib.sha256(repr(self.names).encode())
        score = np.where(self.known, self.score, 0)
        for values in (self.y, self.known, score, self.weight, self.count):
            digest.update(b"none" if values is None else np.ascontiguousarray(values).data)
        return digest.hexdigest()

    @property
    def class_sizes(self) -> tuple[int, int]:
        """A case counts as positive if it has any label."""
        has_label = self.y.any(axis=1)
        cases = np.ones(len(self), np.int64) if self.count is None else self.count
        return int(cases[has_label].sum()), int(cases[~has_label].sum())

    @cached_property
    def unscored_by_part(self) -> dict[str, int]:
        return {name: self.label_gaps.get(name, Gaps()).lacking for name in self.names}

    def for_part(self, name: str) -> Scores:
        """One label as two classes, on the rows that have both. It may have no positives."""
        if name not in self._each:
            self._each[name] = self._as_two_classes(name)
        return self._each[name]

    def read_part(self, part: RowSet) -> LabelScores:
        source = self.source if part.table is self.table else part.table
        scores = _read(part.alone(), self.roles_for(part.table), self._wide)
        return replace(scores, layout=self.layout, source=source).placed_in(part)

    def _as_two_classes(self, label: str) -> Scores:
        at, decoding = self.names.index(label), self._wide.decoding(label)
        if (layout := self.layout).form == "long":
            origin = LongForm(
                label=label, names=str(layout.names), score=layout.scores[0], truth=layout.truth[0]
            )
            decoding = replace(decoding, long_form=origin)
        known, negative = self.known[:, at], f"not {label}"
        table, truth = self.table, ""
        if self.roles.label != "":
            table, truth = self._wide.with_truth_column(table, label, self.roles)
        roles = replace(self.roles, label=truth, score=decoding.column, element=decoding.element)
        if truth and {"-1", "0"} <= Column(table, truth).keys.keys():
            roles = replace(roles, ignore=(*roles.ignore, "-1"))
        rows = np.union1d(self.left_out.rows, self.kept[~known])
        held_out = self.held_out and self.held_out.for_part(label)
        gaps = self.label_gaps.get(label, Gaps())
        scores = Scores(
            table=table,
            roles=replace(roles.without("predicted"), count=roles.count or "", multilabel=False),
            y=self.y[known, at],
            score=self.score[known, at],
            gaps=gaps,
            weight=None if self.weight is None else self.weight[known],
            count=None if self.count is None else self.count[known],
            positive=label,
            negative=negative,
            models=(decoding.column,),
            decoding=decoding,
            notes=(
                *gaps.notes(roles),
                *(self.split.notes if self.split else ()),
                *self.table.notes,
            ),
            left_out=replace(self.left_out, rows=rows, by_class=_unlabelled(rows)),
            part_name=self.part_name,
            held_out=held_out if held_out and held_out.has_both_classes else None,
            split=self.split and self.split.over(table),
        )
        # The settled roles no longer say whether the group was guessed, so it is announced.
        return replace(scores, notes=(*scores.notes, *scores._subject_notes(is_guessed=True)))

    def _sweep(self, at: int, name: str) -> Curve:
        y, score, known = (
            np.ascontiguousarray(own[:, at]) for own in (self.y, self.score, self.known)
        )
        cases = self.count if known.all() else known * (1 if self.count is None else self.count)
        gaps = self.label_gaps.get(name, Gaps())
        curve = self._swept(y, score, cases, gaps, self.roles.lower_is_positive)
        return curve.with_classes(name, f"not {name}")

    def _ties(self) -> Sequence[np.ndarray]:
        return *self.y.T, *self.score.T


def read_label_scores(
    table: Table,
    given: Roles,
    layout: LabelLayout,
    held_out: Table | None = None,
    *,
    verifies: bool,
) -> LabelScores:
    """The rows to tune on, for all labels. A guess that it `verifies` may raise a question."""
    roles = replace(given, label=None, score=None, multilabel=True)
    if given.label in ("", NONE):
        roles = roles.without("label").divided_if_asked()
    column = read_split(table, roles).roles.split if layout.case else None
    widened, wide = layout.widened(table, column, is_labelled=roles.label != "")
    split = read_split(widened, roles, held_out and layout.widened(held_out, column)[0])
    part = split.tuning.alone()
    own = set(map(key, (*wide.truth, *wide.scores)))
    others = [Column(part, name) for name in part.columns if key(name) not in own]
    scores = _read(part, with_extras(others, split.roles.located(part)), wide)
    notes = (*scores.notes, *_notes(scores, part), *weight_notes(others, scores.roles))
    notes += tuple(_unpaired_notes(others, scores.roles, layout))
    layout = replace(layout, lowest=scores.layout.lowest, highest=scores.layout.highest)
    scores = replace(scores, layout=layout, source=table, notes=notes)
    scores = scores.placed_in(split.tuning).with_split(split)
    for name, gaps in scores.label_gaps.items() if verifies else ():
        if asked := gaps.question(scores.roles):
            about = f"For {quoted(name)}, {asked.question}"
            raise AmbiguousInputError(about, asked.option, asked.answers)
    if verifies:
        verify_labels(scores.curves, given)
    return scores


def refuse_for_labels(roles: Mapping[str, Any], picked: str | None = None) -> None:
    """Refuse roles that would change nothing. A positive class of yes, or the `picked`, is none."""
    positive = roles.get("positive")
    is_usual = positive is None or key(str(positive)) in {*YES, key(picked or "")}
    refuse_unfit("label", {**roles, "positive": not is_usual})


def label_scores_of(curves: Curves) -> LabelScores:
    """For curves that were swept from arrays, and so have no table."""
    names, first, rows = tuple(curves), scores_of(curves.first), [*map(rows_of, curves.values())]
    layout = LabelLayout(labels=names, scores=curves.score_names or names, truth=())
    y = np.array([own.positives for own in rows]).T
    return LabelScores(
        table=first.table,
        source=first.table,
        left_out=first.left_out,
        notes=(),
        roles=Roles(lower_is_positive=curves.first.lower_is_positive, multilabel=True),
        y=y,
        score=curves.first.oriented(np.array([own.keys for own in rows])).T,
        known=np.ones(y.shape, bool),
        weight=first.weight,
        count=first.count,
        layout=layout,
        _wide=layout,
        swept_curves=curves,
    )


def _read(table: Table, roles: Roles, layout: LabelLayout) -> LabelScores:
    notes = list(table.notes)
    score = layout.read(table, notes)
    truth = np.zeros(score.shape, np.int8) if roles.label == "" else layout.read_truth(table, roles)
    if np.isinf(score).any():
        ends = with_ends(layout.decoding(layout.labels[0]), score)
        layout = replace(layout, lowest=ends.lowest, highest=ends.highest)
        score = ends.bounded(score)
    known, gaps = (truth != BLANK) & ~np.isnan(score), {}
    counts = rough_counts(table, roles)
    for at in np.flatnonzero(~known.all(axis=0)):
        gaps[layout.labels[at]] = Gaps.of(truth[:, at], score[:, at], counts)
    if gaps:
        notes[:0] = _gap_notes(gaps, roles)
        if roles.missing_labels in ("negative", "unknown"):
            truth = truth.clip(0)
        known = (truth != BLANK) & (~np.isnan(score) | (roles.missing_scores == "misses"))
    truth = truth * roles.is_labelled
    rows = np.flatnonzero(~known.any(axis=1))
    if len(rows) == len(table):
        raise InputError(f"No row of {table.name} has both a truth and a score for any label.")
    left_out = LeftOut(rows, _unlabelled(rows))
    return LabelScores(
        table=table,
        roles=roles,
        y=left_out.dropped_from((truth == 1) & known),
        score=left_out.dropped_from(score),
        known=left_out.dropped_from(known),
        layout=layout,
        source=table,
        _wide=layout,
        label_gaps=gaps,
        left_out=left_out,
        notes=tuple(dict.fromkeys(notes)),
        **read_masses(table, roles, left_out),
    )


def _gap_notes(gaps: dict[str, Gaps], roles: Roles) -> Iterator[str]:
    """Of scores and of truths: the counts of the label that lacks most, and the others' names."""
    for size, notes in (("lacking", Gaps.score_notes), ("unlabelled", Gaps.label_notes)):
        sizes = Counter({name: getattr(own, size) for name, own in gaps.items()})
        ranked = [name for name, lacking in sizes.most_common() if lacking]
        also = f" There are gaps for {listed(ranked[1:])} too." if ranked[1:] else ""
        for note in notes(gaps[ranked[0]], roles) if ranked else ():
            yield RowsNote(f"For {quoted(ranked[0])}, {note}{also}")


def _unlabelled(rows: np.ndarray) -> dict[str, int]:
    return {NO_LABEL: len(rows)} if len(rows) else {}


def _notes(scores: LabelScores, table: Table) -> Iterator[str]:
    layout = scores.layout
    found = f"There are {len(layout.labels):,} labels, each with a score: {listed(layout.labels)} ("
    yield Message(found, Option("label"), " picks one).")
    blanks = zip(layout.labels, (~scores.known).sum(axis=0), strict=True)
    if gaps := {name: size for name, size in blanks if size}:
        score = " or score" * (scores.roles.missing_scores != "misses")
        yield (
            f"A row without a label's truth{score} is left out for that label: "
            f"{sum(gaps.values()):,} in all, for {listed(gaps)}."
        )
    if layout.truth_form == "list" and scores.roles.label != "":
        keys = set(map(label_key, layout.labels))
        cells = Column(table, table.find(layout.truth[0])).cells
        said = {label for cell in cells for label in listed_labels(cell, layout.labels)}
        unscored = [each for each in said if not keys & {*map(label_key, [each, *each.split()])}]
        if unscored:
            yield f"{quoted(layout.truth[0])} also lists {listed(sorted(unscored))}, with no score."


def _unpaired_notes(others: Sequence[Column], roles: Roles, layout: LabelLayout) -> Iterator[str]:
    """Columns that would have been a label's, had its other column been there and filled."""
    if layout.form != "columns" or layout.truth_form != "columns":
        return
    free = [column for column in others if column.name not in roles.columns() and column.keys]
    scored = [c for c in free if names.suggests_score(c.title)]
    truths = [c.name for c in free if c not in scored and c.keys.keys() <= YES | NO]
    if truths:
        yield f"Not among the labels, for lack of scores: {listed(truths)}."
    if scores := [column.name for column in scored if column.is_fractional]:
        yield f"Not among the labels, for lack of a truth: {listed(scores)}."
