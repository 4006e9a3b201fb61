"""The one way in: scores of any shape, a second file, or a record to be restored."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from thresholdlab.board.choice import Choice, Solver
from thresholdlab.core.errors import InputError
from thresholdlab.decision.record import Record, read_record
from thresholdlab.decision.results import Study, is_made_on
from thresholdlab.decision.unlabelled import has_labels
from thresholdlab.io.dataset import shared_reading
from thresholdlab.io.formats.jsontext import RecordGivenError
from thresholdlab.io.formats.table import READING_OPTIONS
from thresholdlab.io.roles import NONE
from thresholdlab.io.split import recorded_roles
from thresholdlab.ui.workspace.source import Source
from thresholdlab.ui.workspace.state import Workspace

Use = Literal["labels", "model", "cohort", "replace"]


def receive(space: Workspace, content: bytes, name: str) -> None:
    """Take a file of any kind. Beside a visitor's own data, it waits to be told what it is."""
    file = Source(content, name)
    if isinstance(file.problem, RecordGivenError):
        open_record(space, read_record(content))
        return
    space.admit(file)
    _take(space, file)


def reread(space: Workspace, source: Source) -> None:
    """Take the data on show in another reading. A file that only now gives a table arrives now."""
    if space.draft and not space.draft.is_read and source.content is space.draft.content:
        _take(space, source)
    else:
        space.open(source)


def _take(space: Workspace, file: Source) -> None:
    space.arrival = None
    if space.record and _completes(space, space.record, file):
        return
    is_table = file.is_usable or file.is_read  # asking the first is what reads it
    if (draft := space.draft) and file.is_usable and _is_correction(file, draft):
        space.draft = None
    first = first_file(space)
    if is_table and (first.is_own or "file" in first.link) and file.content is not first.content:
        space.arrival = file
        if first is not space.draft:
            space.draft = None
    else:
        _replace(space, file)


def _is_correction(file: Source, draft: Source) -> bool:
    return file.name == draft.name or (draft.is_read and file.table.columns == draft.table.columns)


def _replace(space: Workspace, file: Source) -> None:
    """A record that was restored is tested on the next data, and is not tuned again unasked."""
    record = space.choice.record
    if (answers := space.record or record) and file.problem:  # It has settled the same questions.
        file = as_recorded(answers, file) or file
    space.open(file)
    if record and space.source.content is file.content and not restore(space, record, file):
        space.record = record


def open_record(space: Workspace, record: Record) -> None:
    sources = filter(None, (space.draft, space.source))
    is_restored = any(restore(space, record, source) for source in sources)
    space.record = None if is_restored and _is_as_recorded(space, record) else record


def _is_as_recorded(space: Workspace, record: Record) -> bool:
    """Whether there is no second cohort to test the record on but the one that it held out."""
    if not space.cohort:
        return True
    now, then = space.cases.held_out, record.held_out
    return bool(now and then and is_made_on(record, now, then))


def first_file(space: Workspace) -> Source:
    """What a second file would go with: scores that wait for their labels, or the loaded data."""
    return space.draft if space.draft and space.draft.is_read else space.source


def uses_of_second_file(space: Workspace) -> tuple[Use, ...]:
    has_scores = not first_file(space).problem
    if first_file(space).label_scores:
        return "cohort", "replace"
    return ("labels", "model", "cohort", "replace") if has_scores else ("labels", "replace")


def add_file(space: Workspace, file: Source, use: Use, *, id: str | None = None) -> None:
    """Put a second file to its use. One that is refused, with InputError, changes nothing."""
    first = first_file(space)
    if use == "replace":
        _replace(space, _read_like(first, file))
    elif use == "labels":
        space.open(_with_labels(first, file, id))
    elif use == "model":
        widened = space.source.with_model(file.table, id)
        # The menu of models starts afresh, so that the new one is on show.
        space.set("models", None, source=widened)
        space.news = space.news or " ".join(widened.table.conflicts)
    else:
        file = file.setting(**shared_reading(space.source.reading) | file.reading)
        space.admit(file)
        space.change(cohort=file)
    space.arrival = None


def _read_like(first: Source, file: Source) -> Source:
    """A file with the same columns, such as next month's, is read as the one that it replaces."""
    if file.is_read and first.is_read and file.table.columns == first.table.columns:
        roles = vars(replace(first.roles, tune_until=None))
        if not (alike := file.setting(**roles, recalibration=first.recalibration)).problem:
            return alike
    return file


def _with_labels(scores: Source, labels: Source, id: str | None) -> Source:
    afresh = {"label": None, "positive": None, "id": id}
    return scores.setting(labels=labels.table, layout=None, **afresh)


def _completes(space: Workspace, record: Record, file: Source) -> bool:
    """Restore a waiting record, if this is its data or the labels that its data lacked."""
    with suppress(InputError):
        if restore(space, record, file):
            return True
        if "labels" in record.rule.reading and file.is_read:
            joined = _with_labels(first_file(space), file, record.rule.reading.get("id"))
            return restore(space, record, joined)
    return False


def as_recorded(record: Record, source: Source) -> Source | None:
    """This data read with the record's roles, if it has those columns and classes."""
    rule = record.rule
    # The sheet and the encoding in use stay. Only data that is not loaded yet takes the record's.
    reading = {name: rule.reading[name] for name in rule.reading.keys() & READING_OPTIONS}
    for options in ({}, reading) if source.problem and reading else ({},):
        base = source.setting(**options)
        with suppress(InputError):
            for roles in (record.roles, recorded_roles(record.roles, base.table)):
                read = base.setting(**vars(roles), recalibration=rule.recalibration)
                if _suits(record, read):
                    return read
            if not has_labels(rule, base.table):
                read = read.setting(label=NONE, layout=rule.division.layout)
                return read if _suits(record, read) else None
    return None


def as_on_show(record: Record, source: Source) -> Source | None:
    """This data with the roles that it has now, for columns or classes of other names."""
    if not _suits(record, source):
        return None
    return source.setting(recalibration=record.rule.recalibration)


def restore(space: Workspace, record: Record, source: Source) -> bool:
    """Bring a decision back, if `source` holds the rows that it was made on."""
    read = as_recorded(record, source)
    if read is None or not is_made_on(record, read.cases):
        return False
    adopt(space, record, read, is_own=True)
    if record.held_out and record.held_out.file and not space.cohort:
        space.news = (
            f"The decision is restored. For its held-out result, add {record.held_out.file} as "
            "another cohort."
        )
    return True


def adopt(space: Workspace, record: Record, source: Source, *, is_own: bool = False) -> None:
    """Put a record's plan and thresholds on this data.

    The plan takes over only on the record's own rows, where it lands on the recorded thresholds.
    """
    # A plan that does not fit is refused here, before anything is lost.
    curves, placement = Study.under(record, source.cases).curves, record.rule.placement
    choice = replace(Choice.of(record.plan, "hand", placement), adopted=record)
    if is_own and not record.origin and (not record.by_hand or record.out_of_reach):
        found = Solver(curves).answer(record.plan).points
        if found and all(own == placement[name] for name, own in found.by_part.items()):
            choice = replace(choice, setting="each", by_hand=None)
    space.keep_scores(source, choice=choice)
    space.record = None


def _suits(record: Record, source: Source) -> bool:
    """Whether, as it is read, it has the classes, labels or segments that the record decides."""
    with suppress(InputError):
        return bool(record.rule.division.curves(source.cases))
    return False
