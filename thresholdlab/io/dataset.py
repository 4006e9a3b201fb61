"""A table and its columns' roles: the one route from data to labels and scores."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any, Literal

import numpy as np

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.parts import Curves
from thresholdlab.core.errors import AmbiguousInputError, InputError, Message, OneClassError, Option
from thresholdlab.core.selection.plan import refuse_unfit
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats.table import READING_OPTIONS, Table
from thresholdlab.io.guess.copies import narrowed, one_copy, only_rows
from thresholdlab.io.guess.multilabel import guess_layout
from thresholdlab.io.guess.resolve import Guesser, ManyClassesError
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.join import read_joined
from thresholdlab.io.label_scores import (
    LabelScores,
    label_scores_of,
    read_label_scores,
    refuse_for_labels,
)
from thresholdlab.io.layouts.decoding import Decoding
from thresholdlab.io.layouts.labels import TRUE, LabelLayout, label_key
from thresholdlab.io.probabilities import ClassScores, count_cases, read_class_scores
from thresholdlab.io.roles import NONE, ROLES, Roles
from thresholdlab.io.rows import is_count_table
from thresholdlab.io.scores import Cases, Recalibration, Scores, read_two_classes, scores_of
from thresholdlab.io.split import read_split, unguessed

Kind = Literal["two classes", "many classes", "many labels"]

_SKLEARN_NAMES = {"pos_label": "positive", "sample_weight": "weight"}


@dataclass(frozen=True, eq=False)
class DataSet:
    """A table as it came, and the roles that the user gave. Each view guesses the others.

    >>> data = DataSet(read_joined(b"y,p_low,p_high\\nlow,.9,.1\\nhigh,.2,.8\\nlow,.6,.4\\n"))
    >>> data.scores.roles.score, data.class_scores().classes, data.label_counts()
    ('p_high', ('low', 'high'), {'high': 1, 'low': 2})
    """

    table: Table
    roles: Roles = field(default_factory=Roles)
    recalibration: Recalibration | None = None
    """A fitted map from the raw scores to probabilities."""
    decoding: Decoding | None = None
    """A recorded one. With it, the roles' columns are found by name only."""
    held_out: Table | None = None
    """A second file to report on, which is read with the same roles."""
    layout: LabelLayout | None = None
    """A recorded one, for many labels."""

    def guesser(self) -> Guesser:
        return Guesser(self.table, self.roles, decoding=self.decoding)

    @cached_property
    def kind(self) -> Kind:
        """Which view suits the data. One that cannot be read at all counts as two classes."""
        with suppress(InputError):
            if self.has_many_labels:
                return "many labels"
            if self.scores:
                return "two classes"
        with suppress(InputError):
            if len(self.class_scores().classes) > 2:
                return "many classes"
        return "two classes"

    @property
    def has_many_labels(self) -> bool:
        """Whether it has, and the roles pick none of them. Unlike `kind`, this reads no scores."""
        roles = self.roles.found_in(self.table)
        if self.layout or roles.multilabel:
            return self._picked_label is None
        if self.decoding or roles.stacked or (roles.label is not None and roles.score):
            return False
        layout = self._layout
        if layout is None or (roles.score and (roles.score,) != layout.scores):
            return False
        return not roles.label or (layout.form != "long" and (roles.label,) == layout.truth)

    @property
    def cases(self) -> Cases:
        """The view that thresholds are chosen on: of many labels, or else of two classes."""
        if not self.has_many_labels:
            return self.scores
        refuse_unfit("label", {"abstain": self.roles.abstain, "recalibrate": self.recalibration})
        return self.label_scores

    @cached_property
    def scores(self) -> Scores:
        """The view for two classes: whether each row is positive, and its score."""
        if self.has_many_labels:
            labels = self._required_layout().labels
            question = f"{self.table.name} has {len(labels):,} labels, and this needs one. Which?"
            raise AmbiguousInputError(question, "label", labels)
        if label := self._picked_label:
            scores = self.label_scores.for_part(label)
            if asked := scores.gaps.question(scores.roles):
                raise asked
            if not scores.has_both_classes and scores.is_labelled:
                raise OneClassError(f"A threshold needs rows with and without {quoted(label)}.")
        else:
            table, roles, notes = self._one_copy(self._paired())
            scores = read_two_classes(table, roles, self.decoding, self._held_out(roles))
            scores = replace(scores, notes=(*notes, *scores.notes)) if notes else scores
        return scores.recalibrated(self.recalibration)

    @cached_property
    def label_scores(self) -> LabelScores:
        """The view for many labels: whether each case has each label, and its score for it."""
        layout, verifies = self._required_layout(), not (self.layout or self._picked_label)
        table, held_out = self._rows, self._held_out(self.roles)
        if not self.layout:
            refuse_for_labels(vars(self.roles), self._picked_label)
        roles, notes = unguessed(self.roles, table) if self.layout else (self.roles, [])
        found = read_label_scores(table, roles, layout, held_out, verifies=verifies)
        return replace(found, notes=(*notes, *found.notes)) if notes else found

    @cached_property
    def _rows(self) -> Table:
        if self.layout:
            return narrowed(self.table, self.roles)
        return only_rows(self.table, self.roles.only)

    def _held_out(self, roles: Roles) -> Table | None:
        table = self.held_out and narrowed(self.held_out, roles)
        if table and table.name == self.table.name:
            return replace(table, name=f"{table.name} (held out)")
        return table

    def _one_copy(self, roles: Roles, *, asks: bool = False) -> tuple[Table, Roles, list[str]]:
        if self.decoding or is_count_table(self.table):
            roles, notes = unguessed(roles, self.table) if self.decoding else (roles, [])
            return narrowed(self.table, roles), roles, notes
        return one_copy(self.table, roles, asks=asks)

    def opened(self, goal: Mapping[str, Any]) -> DataSet:
        """Many classes are answered with the likeliest, unless the `goal` is about one of them."""
        keys = (name for name in goal if re.match("optimize|require|cost|rule|prev", name))
        stated = (str(goal[name]) for name in keys if goal[name])
        try:
            self.cases  # noqa: B018
        except ManyClassesError:
            if all(re.search("(?i)accuracy|coverage|risk|review", each) for each in stated):
                return replace(self, roles=replace(self.roles, abstain=True))
        return self

    @cached_property
    def _layout(self) -> LabelLayout | None:
        return self.layout or guess_layout(self._rows, self.roles.found_in(self.table))

    def _required_layout(self) -> LabelLayout:
        layout = self._layout or guess_layout(self._rows, replace(self.roles, multilabel=True))
        if layout is None:
            raise InputError(
                f"{self.table.name} does not have a truth and a score for each of several labels, "
                f"as in 'toxic' beside 'toxic_score'. Its columns are {listed(self.table.columns)}."
            )
        return layout

    def _paired(self) -> Roles:
        """The roles, where the column of one of many labels brings its own score."""
        roles = self.roles
        layout = self._layout if roles.label and roles.score is None else None
        if layout is None or layout.truth_form != "columns" or layout.form != "columns":
            return roles
        own = dict(zip(layout.truth, layout.scores, strict=True))
        return replace(roles, score=own.get(self.table.find(str(roles.label))))

    @cached_property
    def _picked_label(self) -> str | None:
        """One of many labels, where the role names it and not a plain column of its truth."""
        if not isinstance(self.roles.label, str):
            return None
        with suppress(InputError):
            column = Column(self.table, self.table.find(self.roles.label))
            is_plain = not column.is_fractional and not {"-1", "0", "1"} <= column.keys.keys()
            if (is_plain and not self.roles.multilabel) or self.roles.label_above is not None:
                return None
        wanted = label_key(self.roles.label.removeprefix(TRUE))
        labels = self._layout.labels if self._layout else ()
        return next((label for label in labels if label_key(label) == wanted), None)

    def class_scores(self, columns: Sequence[str] | None = None) -> ClassScores:
        """The view for any number of classes, with or without labels: a score for each class."""
        roles = replace(self.roles, score=None, element=None, logits=None)
        table, roles, notes = self._one_copy(roles, asks=True)
        split = read_split(table, roles)
        found = read_class_scores(Guesser(table, split.roles, columns or ()))
        found = replace(found, notes=(*notes, *found.notes))
        if found.labels is None or split.tuning.rows is None:
            return found
        labels = np.where(np.isin(found.kept, split.tuning.rows), found.labels, -1)
        used = f"Every row gets a class, but only the labels of {split.tuning.name} are used ("
        note = Message(used, Option("split", NONE), " uses all).")
        return replace(found, labels=labels, notes=(note, *found.notes))

    def label_counts(self) -> dict[str, float]:
        """Each class's size, from a file of labels or from a table of counts or shares."""
        return count_cases(self.guesser())


def read_scores(
    source: Any,
    *,
    labels: Any = None,
    held_out: Any = None,
    id: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: str | None = None,
    decimal: str | None = None,
    **roles: Any,
) -> Scores:
    """Read labels and scores from a file or a data frame, guessing the columns not named.

    Parameters
    ----------
    source : path, bytes, open file, data frame or dict of columns
        The data. "-" is standard input.
    labels : path, bytes, open file, data frame or dict of columns, optional
        A second source that holds the true labels.
    held_out : path, bytes, open file, data frame or dict of columns, optional
        More rows with the same columns, to report on and never to tune on.
    id : str, optional
        The column that joins the two sources, or "ours=theirs" if its names differ.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        The encoding of a text file.
    header : {"yes", "no"}, optional
        Whether the table begins with a header.
    decimal : {"point", "comma"}, optional
        The decimal mark.
    **roles
        Columns by name or position, such as `label`, `score`, `weight` (or `sample_weight`) and
        `count`; the class `positive` (or `pos_label`); `lower_is_positive`; `split`,
        `group`, `time` and `tune_until`; and the other fields
        of `Roles`.

    Returns
    -------
    Scores
        The usable rows, with their `curve`, the `roles` used and `notes` on how they were read.
        Where the data is split, they are the rows to tune on, and `held_out` has the others.

    Raises
    ------
    AmbiguousInputError
        If the data has two plausible readings. It names the option that settles them.
    InputError
        If the data or an option cannot be used.

    Examples
    --------
    >>> scores = read_scores(b"truth;risk\\nfraud;0,9\\nok;0,2\\nok;0,4\\n")
    >>> scores.positive, scores.roles.score, scores.curve.auc
    ('fraud', 'risk', 1.0)
    """
    given = {_SKLEARN_NAMES.get(name, name): value for name, value in roles.items()}
    if unknown := given.keys() - ROLES.keys():
        raise InputError(f"There is no option {quoted(min(unknown))}. Roles are {listed(ROLES)}.")
    if len(given) < len(roles):
        raise InputError(f"A role is given twice, under two names, among {listed(roles)}.")
    reading: dict[str, Any] = dict(
        zip(READING_OPTIONS, (sheet, encoding, header, decimal), strict=True)
    )
    table = read_joined(source, labels, id=id, **reading)
    return DataSet(table, Roles(**given), held_out=read_held_out(held_out, table)).scores


def shared_reading(reading: Mapping[str, str]) -> dict[str, Any]:
    """Of the options that a file needed, those for another like it."""
    return {k: v for k, v in reading.items() if k in ("encoding", "header", "decimal")}


def read_held_out(source: Any, first: Table, name: str | None = None) -> Table | None:
    """A second file, read as the first one was."""
    if source is None:
        return None
    reading = shared_reading(first.reading)
    is_named = name or isinstance(source, str | PathLike)
    return read_joined(source, name=name if is_named else "the held-out data", **reading)


def as_scores(source: Any) -> Scores:
    """Scores from whatever holds them. A curve stays their `curve`, with all its assumptions."""
    if isinstance(source, Scores):
        return source
    if not isinstance(source, Curve):
        return read_scores(source)
    # A curve that was read from a table keeps its columns, so that its rule names the right one.
    origin = getattr(source.column, "__self__", None)
    if isinstance(origin, Scores) and source.rows and not source.probabilities:
        return replace(origin, swept=source)
    return scores_of(source)


def as_cases(source: Any, **roles: Any) -> Cases:
    """Labels and scores for any number of parts. Data that is not yet read takes the `roles`."""
    if isinstance(source, Curves):
        if source.whole is None:
            return label_scores_of(source)
        return replace(as_scores(source.whole), swept_curves=source if source.noun else None)
    if isinstance(source, Curve):
        return as_scores(source)
    if isinstance(source, Cases):
        return source
    return (
        source if isinstance(source, DataSet) else DataSet(read_joined(source), Roles(**roles))
    ).cases


def with_all_parts(source: Any, split: Any) -> tuple[Curve, Any]:
    """A curve and its rows' parts, taking all rows back where reading has already divided them."""
    scores = as_scores(source)
    curve, column = scores.curve, scores.roles.split
    if not column or scores.whole is scores:
        return curve, split
    is_coded = isinstance(split, tuple) and len(split) == 2 and isinstance(split[0], np.ndarray)
    size, parts = (len(split[0]), split[1]) if is_coded else (len(split), split)
    if size == len(scores) and len(set(parts)) > 1:  # by some other column
        return curve, split
    if curve.given_costs or curve.prevalence is not None:
        raise InputError(
            f"This curve has only the rows of {scores.part_name}. Read them all with ",
            Option("split", NONE),
            ", or give the costs and the prevalence in a plan.",
        )
    return scores.whole.curve, scores.whole.groups(column) if size == len(scores) else split
