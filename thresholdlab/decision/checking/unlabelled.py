"""New rows without labels, read as a record's own were."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.curve.curve import Curve, sweep_rows
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.text import quoted
from thresholdlab.decision.checking.history import no_dates
from thresholdlab.decision.record import Record
from thresholdlab.decision.rule import Rule
from thresholdlab.io.formats import names
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.extras import guess_group, subject_codes
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.layouts.cells import read_classes
from thresholdlab.io.layouts.dates import read_times
from thresholdlab.io.rows import LeftOut, read_sizes
from thresholdlab.io.split import RowSet, read_split, recorded_roles


@dataclass(frozen=True, eq=False, kw_only=True)
class Unlabelled:
    name: str
    curve: Curve
    """Of the rows that have a score, all as negatives."""
    times: np.ndarray | None
    unscored: int
    notes: tuple[str, ...]


def has_labels(rule: Rule, table: Table) -> bool:
    """Whether the record's column of labels is there and has any.

    Labels that were merely renamed are refused, lest a gate become the weaker check unasked.
    """
    long_form = rule.decoding.long_form_of(table) if rule.decoding else None
    label = long_form.truth if long_form else str(rule.columns.label)
    taken = rule.columns.columns() | ({long_form.names} if long_form else set())
    if label in table.columns:
        return any(read_classes(table, label).sizes)
    vocabulary = names.TRUTH | names.LABEL | names.subject(label) | names.subject(rule.positive)
    for name in table.columns:
        is_like = names.is_just(name, vocabulary) or name.casefold() == label.casefold()
        if is_like and name not in taken:
            raise InputError(
                f"There is no column {quoted(label)}, but {quoted(name)} may hold the labels. Add ",
                Option("label", name),
                ", or test the scores alone with ",
                Option("unlabelled"),
                ".",
            )
    return False


def read_unlabelled(
    record: Record, table: Table, time: str | None, *, with_times: bool
) -> Unlabelled:
    """Every row that the model was not trained on. Weights and counts apply if they are there."""
    rule, roles = record.rule, recorded_roles(record.roles, table)
    absent = [
        key for key in ("label", "weight", "count") if getattr(roles, key) not in table.columns
    ]
    split = read_split(table, replace(roles, time=time or roles.time).without(*absent))
    table, roles, notes = split.out_of_sample.alone(), split.roles, list(table.notes)
    if with_times and not roles.time:
        raise no_dates()
    decoding = rule.decoding_for(table)
    if long_form := decoding.long_form_of(table):
        table = RowSet(table, np.flatnonzero(long_form.has_label(table))).alone()
    score = decoding.read(table, notes)
    left_out = LeftOut(np.flatnonzero(np.isnan(score)), {})
    score = left_out.dropped_from(score)
    if roles.group is None:
        group = guess_group([Column(table, name) for name in table.columns], roles)
    else:
        group = roles.group
    subjects = subject_codes(table.data[group]) if group else None
    if subjects is not None:
        notes.append(f"Rows with the same {quoted(group)} count as one subject.")
    # An infinite score ranks beyond the others.
    score = np.nan_to_num(rule.recalibration(score) if rule.recalibration else score)
    curve = sweep_rows(
        np.zeros(len(score), dtype=bool),
        score,
        read_sizes(table, roles.weight, left_out) if roles.weight else None,
        read_sizes(table, roles.count, left_out, whole=True) if roles.count else None,
        groups=None if subjects is None else left_out.dropped_from(subjects),
        lower_is_positive=rule.lower_is_positive,
    )
    times = read_times(table, str(roles.time), roles.day_first) if with_times else None
    return Unlabelled(
        name=table.name,
        curve=curve,
        times=None if times is None else left_out.dropped_from(times),
        unscored=len(left_out),
        notes=tuple(notes),
    )
