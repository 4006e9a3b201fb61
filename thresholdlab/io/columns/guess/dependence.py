"""The columns that tie rows together: a subject and a time."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc

from thresholdlab.io import names
from thresholdlab.io.arrays import factorize, is_text
from thresholdlab.io.columns import dates
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.columns.subjects import repeats, subject_codes
from thresholdlab.io.columns.survey import Column

_FEWEST_UNNAMED_GROUPS, _MOST_CATEGORIES = 20, 7
_QUICK_ROWS = 200_000


def guess_time(columns: Collection[Column], roles: Roles) -> str | None:
    """The first column of dates, or the first that is also named as one."""
    taken = roles.columns()
    found = [column for column in columns if column.name not in taken and _holds_dates(column)]
    found.sort(key=lambda column: not names.mentions(column.title, names.TIME))
    return found[0].name if found else None


def _holds_dates(column: Column) -> bool:
    kind = column.table.data[column.name].type
    if names.mentions(column.title, names.NOT_EVENT_TIME):
        return False
    if dates.is_dated(kind):
        return True
    if names.mentions(column.title, names.TIME) and column.is_numeric:
        form, highest = map(dates.number_format, np.array_split(np.sort(column.values), 2))
        is_plain = form != "excel" or names.mentions(column.title, frozenset({"date"}))
        return (
            form is not None
            and form == highest
            and is_plain
            and not names.mentions(column.title, names.DURATION)
        )
    cells = [cell.strip() for cell in column.cells if cell][:20] if is_text(kind) else []
    written = (len(cell) < 50 and re.fullmatch(dates.WRITTEN_DATE, cell, re.I) for cell in cells)
    return 2 * sum(map(bool, written)) > len(cells)


def guess_group(columns: Collection[Column], roles: Roles) -> str | None:
    """A column that names a subject and repeats. Of several, the one with the fewest subjects."""
    taken = roles.columns() - {roles.segment}
    free = [column for column in columns if column.name not in taken]
    for names_subject in (_names_person, _names_cluster):
        if found := [c for c in free if names_subject(c) and _is_plausible(c) and _repeats(c)]:
            return (min(found, key=_count_subjects) if len(found) > 1 else found[0]).name
    # Searching millions of ids takes seconds, so that needs a sign of cross-validation.
    has_runs = roles.fold or any(names.is_just(c.title, names.REPEAT) for c in free)
    for column in filter(_names_case, free):
        is_worth_it = has_runs or len(column.table) <= _QUICK_ROWS or _repeats_in_sample(column)
        if is_worth_it and _is_plausible(column) and _is_same_case(column, roles):
            return column.name
    return None


def _names_person(column: Column) -> bool:
    """`bank_account_id` names a subject. `account_type_id` and an `account` of "savings" do not."""
    title = re.sub(r"(?i)(?<=[a-z]{3})id$", " id", column.title)
    *_, noun, last = "", "", *names.words(title)
    if last == "id" and noun in names.SUBJECT:
        return True
    if not names.is_just(title, names.SUBJECT, names.ID_FILLER):
        return False
    is_few = len(column.keys) <= _MOST_CATEGORIES
    is_words = all(re.fullmatch(r"\D{2,}", each) for each in column.keys)
    return last in names.ID_FILLER or not (is_few and (is_words or noun in names.ID_FILLER))


def _names_cluster(column: Column) -> bool:
    if not names.is_just(column.title, names.CLUSTER, names.ID_FILLER):
        return False
    is_id = names.words(column.title)[-1] in names.ID_FILLER - {"name", "code"}
    return is_id or len(column.keys) >= _FEWEST_UNNAMED_GROUPS


def _names_case(column: Column) -> bool:
    return names.is_just(column.title, names.CASE, names.ID_FILLER)


def _is_plausible(column: Column) -> bool:
    """A `patient` of yes and no is a class, and one of fractions a measurement."""
    is_few = len(column.keys) <= 2 and column.table.sample is column.table
    is_flag = column.is_flag or column.keys.keys() <= {"yes", "no", "true", "false"}
    return not (is_few or is_flag or column.is_fractional or column.is_vector)


def _repeats_in_sample(column: Column) -> bool:
    return repeats(column.table.sample.data[column.name])


def _repeats(column: Column) -> bool:
    return _repeats_in_sample(column) or repeats(column.table.data[column.name])


def _count_subjects(column: Column) -> int:
    return int(pc.count_distinct(column.table.data[column.name]).as_py())


def _is_same_case(column: Column, roles: Roles) -> bool:
    """A repeated case keeps its label. An index that starts again in each fold does not."""
    data = column.table.data
    if not roles.label or not _repeats(column):
        return False
    cases, labels = subject_codes(data[column.name]), factorize(data[roles.label])[0]
    one_label = np.zeros(len(labels), labels.dtype)
    one_label[cases] = labels
    return bool(np.array_equal(one_label[cases], labels))
