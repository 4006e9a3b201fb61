"""The optional columns: counts, weights, amounts, segments, folds, subjects and times."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Message, Option
from thresholdlab.core.text import quoted
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import factorize, is_text
from thresholdlab.io.guess.survey import Column, is_fixed
from thresholdlab.io.layouts import dates
from thresholdlab.io.layouts.subjects import repeats, subject_codes
from thresholdlab.io.roles import NONE, ROLES, Role, Roles

COUNT_FILLER = frozenset({"of", "number", "star", "obs", "samples", "case", "row", "label", "1"})


def with_extras(columns: Collection[Column], roles: Roles) -> Roles:
    """Fill in the roles that change no result, only what a page offers."""
    for role in ROLES.values():
        if not role.changes_results and getattr(roles, role.key) is None:
            free = (column for column in columns if column.name not in roles.columns())
            found: dict[str, Any] = {
                role.key: next((c.name for c in free if _suits(c, role)), None)
            }
            roles = replace(roles, **found)
    return roles


def _suits(column: Column, role: Role) -> bool:
    is_named = names.mentions(column.title, role.words)
    if role.kind != "groups":
        return is_named and column.is_numeric
    if not (is_named and column.is_categorical):
        return False
    return 1 < len(set(column.cells)) <= max(2, len(column.cells) / 2)


def weight_notes(columns: Collection[Column], roles: Roles) -> Iterator[str]:
    for column in columns if roles.weight is None else ():
        if column.name not in roles.columns() and _suits(column, ROLES["weight"]):
            yield Message(
                f"The column {quoted(column.name)} is not applied. If it holds sampling "
                "weights, choose it with ",
                Option("weight"),
                ".",
            )


def guess_count(columns: Collection[Column], roles: Roles) -> str | None:
    """The column that says how many cases a row stands for. Where it might be one, it asks."""
    taken = roles.columns() - {roles.time}
    others = [column for column in columns if column.name not in taken]
    possible = list(filter(_could_count, others))
    if not possible:
        return None
    # A table of counts has no other columns and no row twice, though its scores may recur.
    spare = [
        c
        for c in others
        if c.keys and not c.is_id_run and not names.mentions(c.title, names.WEIGHT)
    ]
    cells = {column.name: column.cells for column in columns if column.name in taken}
    scores = cells[roles.score or ""]
    size = len(scores)
    is_grouped = len(spare) == 1 and len(set(zip(*cells.values(), strict=True))) == size
    is_tally = is_grouped and len(set(scores)) <= 0.7 * size
    for column in possible:
        is_named = names.is_just(column.title, names.COUNT, COUNT_FILLER)
        if is_named and (
            is_tally or (is_grouped and names.mentions(column.title, names.PLAIN_COUNT))
        ):
            return column.name
        if is_named or (is_tally and size > 5):
            raise AmbiguousInputError(
                f"Each row could be one case, or as many as {quoted(column.name)} says. "
                "Which column counts the cases, if any?",
                "count",
                (column.name, NONE),
            )
    return None


def _could_count(column: Column) -> bool:
    title = column.title
    if names.suggests_score(title) or names.mentions(title, names.WEIGHT | names.COVARIATE):
        return False
    if names.is_just(title, names.PLAIN_COUNT):
        return column.is_numeric  # a bad count is then reported, not overlooked
    if not column.is_whole or column.is_id_run or np.any(column.values < 0):
        return False
    return names.mentions(title, names.COUNT) or (
        not column.is_id and column.values.max(initial=0) > 1
    )


_FEWEST_UNNAMED_GROUPS, _MOST_CATEGORIES, _MOST_TOPICS = 20, 7, 60
_QUICK_ROWS = 200_000


def guess_times(columns: Collection[Column], roles: Roles) -> list[str]:
    """The column of dates, or else those that could be it, with the latest dates first."""
    taken = roles.columns()
    found = [column for column in columns if column.name not in taken and _holds_dates(column)]
    found = [c for c in found if names.is_just(c.title, names.TIME)][:1] or (
        [c for c in found if names.mentions(c.title, names.TIME)] or found
    )
    days: dict[np.datetime64, str] = {}
    for column in found if len(found) > 1 else ():
        with suppress(InputError):  # A start and an end on the same day are one choice.
            times = dates.read_times(column.sample, column.name, bool(roles.day_first))
            days.setdefault(np.sort(times)[len(times) // 4].astype("datetime64[D]"), column.name)
    return [days[day] for day in sorted(days, reverse=True)] or [c.name for c in found[:1]]


def time_question(columns: Sequence[str]) -> AmbiguousInputError:
    return AmbiguousInputError("Which column says when a row was scored?", "time", columns)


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
    for names_subject in (names_person, _names_cluster):
        if found := [c for c in free if names_subject(c) and _is_plausible(c) and _repeats(c)]:
            return (min(found, key=_count_subjects) if len(found) > 1 else found[0]).name
    # Searching millions of ids takes seconds, so that needs a sign of cross-validation.
    has_runs = roles.fold or any(names.is_just(c.title, names.REPEAT) for c in free)
    for column in filter(_names_case, free):
        is_worth_it = has_runs or len(column.table) <= _QUICK_ROWS or _repeats_in_sample(column)
        if is_worth_it and _is_plausible(column) and _is_same_case(column, roles):
            return column.name
    return None


def names_person(column: Column) -> bool:
    """`bank_account_id` names a subject. `account_type_id` and an `account` of "savings" do not."""
    title = re.sub(r"(?i)(?<=[a-z]{3})id$", " id", column.title)
    *_, noun, last = "", "", *names.words(title)
    if last == "id" and noun in names.SUBJECT:
        return True
    if not names.is_just(title, names.SUBJECT, names.ID_FILLER):
        return False
    is_few = len(column.keys) <= _MOST_CATEGORIES
    return last in names.ID_FILLER or not (
        _is_wordy(column) or (is_few and noun in names.ID_FILLER)
    )


def group_question(columns: Iterable[Column], roles: Roles) -> AmbiguousInputError | None:
    """For a guarantee, where a column such as `subject` could hold people's names or topics."""
    named = (c for c in columns if roles.group is None and names.is_just(c.title, names.SUBJECT))
    for column in (c for c in named if _is_wordy(c) and len(c.keys) > _MOST_CATEGORIES):
        question = f"Are rows with the same {quoted(column.name)} about one person?"
        answers = [Answer("No", {"group": NONE}), Answer("Yes", {"group": column.name})]
        return AmbiguousInputError(question, "group", answers)
    return None


def _is_wordy(column: Column) -> bool:
    """Whether it holds a few words, as categories do."""
    is_few = len(column.keys) <= min(_MOST_TOPICS, column.keys.total() / 3)
    return is_few and all(re.fullmatch(r"\D{2,}", each) for each in column.keys)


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
    cases = subject_codes(data[column.name])
    return cases is not None and is_fixed(factorize(data[roles.label])[0], cases)
