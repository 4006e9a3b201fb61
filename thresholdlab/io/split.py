"""The rows to tune on and the rows to report on: by a column, by a date or in a second file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thresholdlab.core.errors import InputError, Message, Option
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.arrays import take
from thresholdlab.io.columns.classes import read_classes
from thresholdlab.io.columns.dates import end_of, read_times
from thresholdlab.io.columns.guess.dependence import guess_time
from thresholdlab.io.columns.guess.split import BLANK, Stage, choose_parts, guess_split, stages_of
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.columns.survey import Column
from thresholdlab.io.table import Table


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows of a table, by their positions, or else all of them."""

    table: Table
    rows: np.ndarray | None = None
    name: str = ""
    """To follow "tuned on" or "reported on": 'valid', the rows after 2026-09-30, later.csv."""

    def __len__(self) -> int:
        return len(self.table if self.rows is None else self.rows)

    def alone(self) -> Table:
        """A table of only these rows, so that no other row can sway a guess."""
        if self.rows is None:
            return self.table
        return replace(
            self.table,
            data=take(self.table.data, self.rows),
            first_row=0,
            positions=self.table.row_numbers(self.rows),
            read_cells=None,
            read_nested=None,
            read_text=None,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """How a table is divided. An undivided one is all `tuning`."""

    roles: Roles
    """The given ones, with the split, its parts and the time settled."""
    tuning: Part
    held_out: Part | None = None
    out_of_sample: Part
    """Every row that is not marked as one that the model was trained on."""
    is_training: bool = False
    """Whether the model was trained on the rows to tune on."""
    notes: tuple[str, ...] = ()

    def over(self, table: Table) -> Split:
        """The same division, for a table with the same rows and more columns."""
        tuning, others = (replace(part, table=table) for part in (self.tuning, self.out_of_sample))
        return replace(self, tuning=tuning, out_of_sample=others)


def read_split(table: Table, given: Roles, second: Table | None = None) -> Split:
    """Divide a table as its roles say, or as a column of it shows.

    >>> from thresholdlab.io.table import read_table
    >>> split = read_split(read_table({"set": ["train", "test", "valid", "test"]}), Roles())
    >>> split.tuning.name, split.held_out.rows.tolist()
    ("'valid'", [1, 3])
    """
    roles = given.located(table, ("split", "time", "group"))
    columns = [Column(table, name) for name in table.columns]
    stated = roles.found_in(table)
    if roles.time is None:
        roles = replace(roles, time=guess_time(columns, stated))
    if roles.split is None:
        roles = replace(roles, split=guess_split(columns, stated))
    if roles.split is None and (roles.tune_on or roles.report_on):
        raise InputError("Parts are values of a column: name it with ", Option("split"), ".")
    if roles.split:
        split = _by_column(table, roles)
    else:
        roles = replace(roles, tune_on=None, report_on=None)
        split = Split(roles=roles, tuning=Part(table), out_of_sample=Part(table))
    if roles.tune_until:
        split = _by_date(split)
    if second is not None:
        split = replace(split, held_out=_second_part(second, roles))
    return replace(split, notes=(*announce(split), *split.notes))


def recorded_roles(roles: Roles, table: Table) -> Roles:
    """A record's roles for another table, which may lack its split, subjects or dates.

    The table is divided as the record's data was, if it has the same parts. Otherwise its own
    split is looked for, unless the record declined that.
    """
    lacking = [key for key in ("group", "time") if getattr(roles, key) not in (*table.columns, "")]
    unknown: dict[str, Any] = dict.fromkeys(lacking)
    roles = replace(roles.without("amount", "segment", "fold"), **unknown)
    parts = {roles.tune_on, roles.report_on or roles.tune_on}
    if not (roles.split and roles.tune_on):
        roles = replace(roles, tune_on=None, report_on=None)
    elif roles.split not in table.columns:
        roles = replace(roles, split=None, tune_on=None, report_on=None)
    elif not parts.issubset(parts_of(table, str(roles.split))[1]):
        roles = replace(roles, tune_on=None, report_on=None)
    if roles.tune_until and roles.time:
        times, end = _times_and_end(table, roles)
        if (times <= end).any():
            return roles
    return replace(roles, tune_until=None)


def parts_of(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's code, and the names that the codes index."""
    found = read_classes(table, column)
    names = [*found.names, BLANK] if sum(found.sizes) < len(table) else list(found.names)
    return np.where(found.codes < 0, len(found), found.codes), names


def _by_column(table: Table, roles: Roles) -> Split:
    column = str(roles.split)
    codes, names = parts_of(table, column)
    stages = stages_of(column, names)
    tune_on, report_on = choose_parts(column, stages, roles)

    def part(name: str) -> Part:
        rows = np.flatnonzero(codes == names.index(name)) if len(names) > 1 else None
        is_flag = stages[name] != stages_of("", [name])[name] or name.isdigit()
        return Part(table, rows, f"{column} = {name}" if is_flag else quoted(name))

    is_training = np.array([stages[name] is Stage.TRAINING for name in names])
    notes: list[str] = []
    if stages[tune_on] is Stage.TRAINING:
        notes.append(
            f"The model was trained on the rows of {part(tune_on).name}, so results from them "
            "are likely to be too good."
        )
    elif trained := int(np.count_nonzero(is_training[codes])):
        notes.append(f"The model's {counted(trained, 'training row')} are not tuned on.")
    has_both = is_training.any() and not is_training.all()
    return Split(
        roles=replace(roles, tune_on=tune_on, report_on=report_on),
        tuning=part(tune_on),
        held_out=part(report_on) if report_on else None,
        out_of_sample=Part(table, np.flatnonzero(~is_training[codes]) if has_both else None),
        is_training=stages[tune_on] is Stage.TRAINING,
        notes=tuple(notes),
    )


def _times_and_end(table: Table, roles: Roles) -> tuple[np.ndarray, np.datetime64]:
    times = read_times(table, str(roles.time), roles.day_first)
    return times, end_of(str(roles.tune_until), roles.day_first)


def _by_date(split: Split) -> Split:
    """Of a column's parts, the one for tuning ends at the date and the other begins after it."""
    roles, table = split.roles, split.tuning.table
    if not roles.time:
        needs = Option("tune_until"), " needs a column of dates. Name it with ", Option("time")
        raise InputError(*needs, ".")
    times, end = _times_and_end(table, roles)
    tuning = _mask(split.tuning)
    either = tuning if split.held_out is None else tuning | _mask(split.held_out)
    before, after = np.flatnonzero(tuning & (times <= end)), np.flatnonzero(either & (times > end))
    if not len(before):
        dated = times[tuning & ~np.isnat(times)]
        first = f"The first is {dated.min().astype('datetime64[D]')}. " if len(dated) else ""
        found = f"No date in {quoted(roles.time)} is up to {roles.tune_until}. {first}Change "
        raise InputError(found, Option("tune_until"), ".")
    undated = int(np.count_nonzero(either & np.isnat(times)))
    notes = [f"Left out {counted(undated, 'row')} lacking a date."] if undated else []
    own = f"the rows of {split.tuning.name}" if roles.split else "the rows"
    later = Part(table, after, f"the rows after {roles.tune_until}")
    return replace(
        split,
        tuning=Part(table, before, f"{own} up to {roles.tune_until}"),
        held_out=later if len(after) else None,
        notes=(*split.notes, *notes),
    )


def _mask(part: Part) -> np.ndarray:
    mask = np.zeros(len(part.table), bool)
    mask[slice(None) if part.rows is None else part.rows] = True
    return mask


def _second_part(table: Table, roles: Roles) -> Part:
    """All of a second file, but for any rows that the model was trained on."""
    if not roles.split or roles.split not in table.columns:
        return Part(table, name=table.name)
    codes, names = parts_of(table, roles.split)
    stages = stages_of(roles.split, names)
    is_new = np.array([stages[name] is not Stage.TRAINING for name in names])
    return Part(table, None if is_new.all() else np.flatnonzero(is_new[codes]), table.name)


def announce(split: Split) -> Iterator[str]:
    """The note that names the parts, if there are any."""
    tuning, held_out = split.tuning, split.held_out
    if tuning.rows is None and held_out is None:
        return
    own = f"{tuning.name or tuning.table.name} ({counted(len(tuning), 'row')})"
    other = "with nothing held out"
    if held_out is not None:
        other = f"and reporting on {held_out.name} ({counted(len(held_out), 'row')})"
    if not split.roles.split:
        yield f"Tuning on {own}, {other}."
        return
    yield Message(
        f"{quoted(split.roles.split)} splits the rows. Tuning on {own}, {other} (",
        Option("tune_on"),
        " changes that, and ",
        Option("split", "none"),
        " pools all rows).",
    )
