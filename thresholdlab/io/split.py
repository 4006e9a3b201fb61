"""The rows to tune on and the rows to report on: by a column, by a date or in a second file."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import permutations
from typing import Any

import numpy as np

from thresholdlab.core.classes import NO, YES, key
from thresholdlab.core.curve.segments import BLANK_GROUP
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Message, Option
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import as_text, is_missing, is_text
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.extras import guess_times, time_question
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.layouts.cells import read_classes
from thresholdlab.io.layouts.dates import end_of, read_times
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.io.rows import RowsNote


@dataclass(frozen=True, eq=False)
class RowSet:
    """Some rows of a table, by their positions, or else all of them."""

    table: Table
    rows: np.ndarray | None = None
    name: str = ""
    """To follow "tuned on" or "reported on": 'valid', the rows after 2026-09-30, later.csv."""

    def __len__(self) -> int:
        return len(self.table if self.rows is None else self.rows)

    def alone(self) -> Table:
        """A table of only these rows, so that no other row can sway a guess."""
        return self.table if self.rows is None else self.table.subset(self.rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """How a table is divided. An undivided one is all `tuning`."""

    roles: Roles
    """The given ones, with the split, its parts and the time settled."""
    tuning: RowSet
    held_out: RowSet | None = None
    out_of_sample: RowSet
    """Every row that is not marked as one that the model was trained on."""
    unassigned: np.ndarray | None = None
    """The rows whose part is blank, or has a name that says nothing and is not in use."""
    times: tuple[str, ...] = ()
    """The columns that could date the rows, where there are several and none is named."""
    is_training: bool = False
    """Whether the model was trained on the rows to tune on."""
    notes: tuple[str, ...] = ()

    def over(self, table: Table) -> Split:
        """The same division, for a table with the same rows and more columns."""
        tuning, others = (replace(part, table=table) for part in (self.tuning, self.out_of_sample))
        return replace(self, tuning=tuning, out_of_sample=others)


def read_split(table: Table, given: Roles, second: Table | None = None) -> Split:
    """Divide a table as its roles say, or as a column of it shows.

    >>> from thresholdlab.io.formats.table import read_table
    >>> split = read_split(read_table({"set": ["train", "test", "valid", "test"]}), Roles())
    >>> split.tuning.name, split.held_out.rows.tolist()
    ("'valid'", [1, 3])
    """
    roles = given.located(table, ("split", "time", "group"))
    columns = [Column(table, name) for name in table.columns]
    stated = roles.found_in(table)
    times = guess_times(columns, stated) if roles.time is None else []
    if len(times) > 1 and roles.tune_until:
        raise time_question(times)
    if len(times) == 1:
        roles = replace(roles, time=times[0])
    if roles.split is None:
        roles = replace(roles, split=guess_split(columns, stated))
    if roles.split is None and (roles.tune_on or roles.report_on):
        raise InputError("Parts are values of a column: name it with ", Option("split"), ".")
    if roles.split:
        split = _by_column(table, roles)
    else:
        roles = replace(roles, tune_on=None, report_on=None)
        split = Split(roles=roles, tuning=RowSet(table), out_of_sample=RowSet(table))
    if roles.tune_until:
        split = _by_date(split)
    if second is not None:
        split = replace(split, held_out=_second_part(second, roles))
    return replace(
        split, times=tuple(times) if times[1:] else (), notes=(*announce(split), *split.notes)
    )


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


def unguessed(roles: Roles, table: Table) -> tuple[Roles, list[str]]:
    """For new rows under a record that had no split: only a column called one divides them."""
    if roles.split is not None:
        return roles, []
    columns = (Column(table, name) for name in table.columns if name not in roles.columns())
    found = [column for column in columns if _is_split(column, roles)]
    if named := [column.name for column in found if _is_named(column)]:
        return replace(roles, split=named[0]), []
    notes: list[str] = [
        Message(
            f"All rows are used, whatever {quoted(c.name)} says (",
            Option("split", c.name),
            " divides them).",
        )
        for c in found
    ]
    return roles.without("split"), notes


def parts_of(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's code, and the names that the codes index."""
    found = read_classes(table, column)
    names = [*found.names, BLANK_GROUP] if sum(found.sizes) < len(table) else list(found.names)
    return np.where(found.codes < 0, len(found), found.codes), names


def _by_column(table: Table, roles: Roles) -> Split:
    column = str(roles.split)
    codes, names = parts_of(table, column)
    stages = stages_of(column, names)
    tune_on, report_on = choose_parts(column, stages, roles)

    def part(name: str) -> RowSet:
        rows = np.flatnonzero(codes == names.index(name)) if len(names) > 1 else None
        is_flag = stages[name] != stages_of("", [name])[name] or name.isdigit()
        return RowSet(table, rows, f"{column} = {name}" if is_flag else quoted(name))

    is_training = np.array([stages[name] is Stage.TRAINING for name in names])
    notes: list[str] = []
    if stages[tune_on] is Stage.TRAINING:
        notes.append(
            f"The model was trained on the rows of {part(tune_on).name}, so results from them "
            "are likely to be too good."
        )
    elif trained := int(np.count_nonzero(is_training[codes])):
        notes.append(f"The model's {counted(trained, 'training row')} are not tuned on.")
    if idle := [
        n for n in names if n not in (tune_on, report_on) and stages[n] is not Stage.TRAINING
    ]:
        size = int(np.isin(codes, [*map(names.index, idle)]).sum())
        where = f"whose {quoted(column)} is {listed(idle, 'or')}"
        notes.insert(0, RowsNote(f"Left out {counted(size, 'row')} of {len(table):,}, {where}."))
    unknown = [names.index(name) for name in idle if stages[name] is None]
    has_both = is_training.any() and not is_training.all()
    return Split(
        roles=replace(roles, tune_on=tune_on, report_on=report_on),
        tuning=part(tune_on),
        held_out=part(report_on) if report_on else None,
        out_of_sample=RowSet(table, np.flatnonzero(~is_training[codes]) if has_both else None),
        unassigned=np.flatnonzero(np.isin(codes, unknown)) if unknown else None,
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
    notes = [RowsNote(f"Left out {counted(undated, 'row')} lacking a date.")] if undated else []
    own = f"the rows of {split.tuning.name}" if roles.split else "the rows"
    later = RowSet(table, after, f"the rows after {roles.tune_until}")
    return replace(
        split,
        tuning=RowSet(table, before, f"{own} up to {roles.tune_until}"),
        held_out=later if len(after) else None,
        notes=(*split.notes, *notes),
    )


def _mask(part: RowSet) -> np.ndarray:
    mask = np.zeros(len(part.table), bool)
    mask[slice(None) if part.rows is None else part.rows] = True
    return mask


def _second_part(table: Table, roles: Roles) -> RowSet:
    """All of a second file, but for any rows that the model was trained on."""
    if not roles.split or roles.split not in table.columns:
        return RowSet(table, name=table.name)
    codes, names = parts_of(table, roles.split)
    stages = stages_of(roles.split, names)
    is_new = np.array([stages[name] is not Stage.TRAINING for name in names])
    return RowSet(table, None if is_new.all() else np.flatnonzero(is_new[codes]), table.name)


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


_MOST_UNKNOWN_PARTS, _MOST_PARTS = 4, 8
_SMALLEST_FLAGGED_SHARE = 0.09


class Stage(IntEnum):
    """What a part is for, in the order in which the parts are used."""

    TRAINING = 1
    DERIVATION = 2
    VALIDATION = 3
    TEST = 4
    EXTERNAL = 5


_STAGE_NAMES = {
    Stage.TRAINING: "train|training|trn|fit|learn|learning",
    Stage.DERIVATION: "derivation|development|dev|discovery|tune|tuning|cal|calib|calibration",
    Stage.VALIDATION: "(internal )?(val|valid|validate|validation)|internal|oof",
    Stage.TEST: "(internal )?(test|testing)|tst|eval|evaluation|(hold|held) ?out( test)?",
    Stage.EXTERNAL: "(external|temporal)( validation| test)?|replication|oot|out of time",
}
_FILLER = frozenset({"set", "cohort", "data", "dataset", "sample", "split", "part", "rows"})
_FLAG_WORDS = frozenset({"is", "in", "flag"})

Stages = Mapping[str, Stage | None]
"""Each part's stage, where its name tells."""


def stages_of(column: str, parts: Iterable[str]) -> Stages:
    """The parts' stages. In a flag such as `is_test`, the column's name tells.

    >>> stages_of("is_test", ["0", "1"])
    {'0': <Stage.TRAINING: 1>, '1': <Stage.TEST: 4>}
    """
    stages = {part: _stage(part) for part in parts}
    if marked := _flagged_stage(column):
        rest = Stage.TEST if marked is Stage.TRAINING else Stage.TRAINING
        stages |= {part: marked for part in stages if key(part) in YES}
        stages |= {part: rest for part in stages if key(part) in NO}
    return stages


def _stage(name: str, filler: frozenset[str] = _FILLER) -> Stage | None:
    text = " ".join(word for word in names.words(name) if word not in filler and not word.isdigit())
    return next((stage for stage, each in _STAGE_NAMES.items() if re.fullmatch(each, text)), None)


def _flagged_stage(column: str) -> Stage | None:
    """A bare `test` may be a diagnostic one, and `is_external` or `is_fit` anything at all."""
    stage = _stage(column, _FILLER | _FLAG_WORDS)
    is_marked = names.mentions(column, _FILLER | _FLAG_WORDS) and re.search("(?i)test|val", column)
    return stage if is_marked or re.search("(?i)train|h[eo]ld.?out", column) else None


def guess_split(columns: Collection[Column], roles: Roles) -> str | None:
    """The column that splits the rows. Where there are two, or one is in doubt, it asks."""
    taken = roles.columns()
    found = [c for c in columns if c.name not in taken and _is_split(c, roles)]
    has_label = roles.label or any(
        names.is_just(c.title, names.LABEL | names.TRUTH) for c in columns
    )
    if not has_label:  # `is_valid` is then the label itself
        found = [column for column in found if names.words(column.name) != ("is", "valid")]
    if len(found) > 1 or (found and not _asked_for(roles) and _is_doubtful(found[0])):
        question = "Which column, if any, marks the rows to tune on and those to report on?"
        choices = [c.name for c in sorted(found, key=_is_doubtful)]
        choices.insert(sum(not _is_doubtful(column) for column in found), NONE)
        raise AmbiguousInputError(question, "split", choices)
    return found[0].name if found else None


def _is_doubtful(column: Column) -> bool:
    """Departments are Training and Development too, and a campaign has a holdout."""
    title, parts = column.title, column.keys.keys()
    if not _flagged_stage(title):
        is_named = _is_named(column) or names.mentions(title, _FILLER)
        return not (is_named or any(re.fullmatch(r"train|val(id\w*)?", part) for part in parts))
    marked = sum(size for each, size in column.keys.items() if each in YES)
    is_rare = 0 < marked < _SMALLEST_FLAGGED_SHARE * column.keys.total()
    is_vague = names.words(title) in (("is", "valid"), ("training",))
    return is_rare or is_vague or bool(re.search("(?i)h[eo]ld.?out", title))


def could_split(column: Column, roles: Roles) -> bool:
    """Whether its name or its sampled cells give reason to look at all of its values."""
    title = column.title
    if _flagged_stage(title):
        return bool(column.keys) and column.keys.keys() <= YES | NO
    if names.is_just(title, names.LABEL | names.TRUTH):
        return False
    if _is_named(column):
        return len(column.keys) <= _MOST_PARTS
    if not is_text(column.table.data[column.name].type) or len(column.keys) > _MOST_PARTS:
        return False
    return any(_stage(part) or part in _asked_for(roles) for part in column.keys)


def _is_named(column: Column) -> bool:
    return names.is_just(column.title, names.SPLIT, names.SPLIT_FILLER)


def _asked_for(roles: Roles) -> set[str]:
    return {key(part) for part in (roles.tune_on, roles.report_on) if part}


def _is_split(column: Column, roles: Roles) -> bool:
    title, cells = column.title, column.table.data[column.name]
    if not could_split(column, roles):
        return False
    if _flagged_stage(title):
        return True
    # The sample can miss a small part.
    values = as_text(cells).unique().drop_null()[: 10 * _MOST_PARTS].to_pylist()
    parts = {key(value): _stage(value) for value in values if not is_missing(key(value))}
    known = sum(stage is not None for stage in parts.values())
    if _asked_for(roles) & parts.keys():
        return True
    if "control" in parts or len(parts) > _MOST_PARTS:  # test and control are a trial's arms
        return False
    if _is_named(column):
        return known > 0 or (
            "split" in names.words(title) and 1 < len(parts) <= _MOST_UNKNOWN_PARTS
        )
    if known < len(parts) and not names.mentions(title, _FILLER):
        # Departments are Training and Development too, and servers dev and test.
        stages = set(parts.values())
        if Stage.VALIDATION not in stages and not stages >= {Stage.TRAINING, Stage.TEST}:
            return False
    return known >= 2 and len(parts) - known <= 1


def choose_parts(column: str, stages: Stages, roles: Roles) -> tuple[str, str]:
    """The part to tune on, and the part to report on or else the empty string."""
    tune_on, report_on = (_find(column, stages, part) for part in (roles.tune_on, roles.report_on))
    if tune_on and tune_on == report_on:
        parts = Option("tune_on"), " and ", Option("report_on")
        raise InputError("Tune on one part and report on another: ", *parts, " are the same.")
    named = [part for part in stages if part != BLANK_GROUP]
    free = [part for part in (named if len(named) > 1 else stages) if part != report_on]
    if not tune_on:
        usable = [part for part in free if stages[part] is not Stage.TRAINING] or free
        order = {stages[part] for part in usable}
        is_pair = report_on is None and len(usable) == len(order - {None}) == 2
        if len(usable) != 1 and not is_pair:
            raise _parts_question(column, stages, usable, report_on)
        tune_on = min(usable, key=lambda part: stages[part] or 0)
    if report_on is not None:
        return tune_on, report_on
    own = stages[tune_on] or Stage.TRAINING
    later = [part for part in free if part != tune_on and (stages[part] or own + 1) >= own]
    later = [part for part in later if stages[part] is not Stage.TRAINING]
    later = [part for part in later if stages[part] is Stage.TEST] or later
    if len(later) > 1:
        question = f"Which part of {quoted(column)} is to be reported on?"
        raise AmbiguousInputError(question, "report_on", [*later, NONE])
    return tune_on, later[0] if later else ""


def _find(column: str, stages: Stages, given: str | None) -> str | None:
    if given is None:
        return None
    found = next((part for part in stages if key(part) == key(str(given))), None)
    if found is None and given not in ("", NONE):
        raise InputError(
            f"The column {quoted(column)} has no part {quoted(given)}. It has {listed(stages)}."
        )
    return found or ""


def _parts_question(
    column: str, stages: Stages, usable: list[str], report_on: str | None
) -> AmbiguousInputError:
    usable = sorted(usable, key=lambda part: stages[part] or len(Stage) + 1)
    if report_on is None and len(usable) <= 3:
        answers = [
            Answer(
                f"Tune on {quoted(first)} and report on {quoted(second)}",
                {"tune_on": first, "report_on": second},
            )
            for first, second in permutations(usable, 2)
        ]
    else:
        answers = [Answer(f"Tune on {quoted(part)}", {"tune_on": part}) for part in usable]
    return AmbiguousInputError(
        f"{quoted(column)} splits the rows into {listed(stages)}. Which part is for tuning?",
        "tune_on",
        [*answers, Answer("Use all rows together", {"split": NONE})],
    )
