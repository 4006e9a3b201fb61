"""Which column splits the rows, and which of its parts is for what."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from itertools import permutations

from thresholdlab.core.class_names import key
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Option
from thresholdlab.core.labels import NO, YES
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import names
from thresholdlab.io.arrays import as_text, is_text
from thresholdlab.io.columns.roles import NONE, Roles
from thresholdlab.io.columns.survey import Column
from thresholdlab.io.spelling import is_missing

BLANK = "(blank)"
_MOST_UNKNOWN_PARTS, _MOST_PARTS = 4, 8
_SMALLEST_FLAGGED_SHARE = 0.05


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
        raise AmbiguousInputError(question, "split", [*(c.name for c in found), NONE])
    return found[0].name if found else None


def _is_doubtful(column: Column) -> bool:
    """Transfers are internal or external too, and a rare `is_test` may mark test accounts."""
    if not _flagged_stage(column.title):
        is_named = _is_named(column) or names.mentions(column.title, _FILLER)
        return not is_named and column.keys.keys() == {"internal", "external"}
    marked = sum(size for each, size in column.keys.items() if each in YES)
    is_rare = 0 < marked < _SMALLEST_FLAGGED_SHARE * column.keys.total()
    return is_rare or names.words(column.title) in (("is", "valid"), ("training",))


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
    named = [part for part in stages if part != BLANK]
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
