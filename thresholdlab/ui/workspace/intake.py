"""The one way in: scores of any shape, a record, or a second file."""

from __future__ import annotations

from contextlib import suppress
from typing import Literal

from thresholdlab.core.errors import InputError
from thresholdlab.decision.record import Record
from thresholdlab.decision.storage import read_record
from thresholdlab.io.formats.jsontext import RecordGivenError
from thresholdlab.io.join import join_models
from thresholdlab.ui.workspace.restore import digest_of, restore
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
    first = first_file(space)
    is_table = file.is_usable or file.is_read  # asking the first is what reads it
    if is_table and (first.is_own or "file" in first.link) and file.content is not first.content:
        space.arrival = file
        if first is not space.draft:
            space.draft = None
    else:
        space.open(file)


def open_record(space: Workspace, record: Record) -> None:
    sources = filter(None, (space.draft, space.source))
    is_restored = any(restore(space, record, source) for source in sources)
    space.record = None if is_restored and _is_as_recorded(space, record) else record


def _is_as_recorded(space: Workspace, record: Record) -> bool:
    """Whether there is no second cohort to test the record on but the one that it held out."""
    if not space.cohort:
        return True
    now, then = space.cases.held_out, record.held_out
    return bool(now and then and digest_of(record, now) == then.data.digest)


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
        space.open(file)
    elif use == "labels":
        space.open(_with_labels(first, file, id))
    elif use == "model":
        # The roles are stated, as the new columns could change what is guessed.
        table, roles = join_models(space.scores.raw, file.table, id=id), vars(space.scores.roles)
        kept = space.source.recalibration
        space.open(space.source.setting(widened=table, recalibration=kept, **roles))
        space.news = space.news or " ".join(table.conflicts)
    else:
        space.admit(file)
        space.cohort = file
    space.arrival = None


def _with_labels(scores: Source, labels: Source, id: str | None) -> Source:
    afresh = {"label": None, "positive": None, "id": id}
    return scores.setting(labels=labels.table, **afresh)


def _completes(space: Workspace, record: Record, file: Source) -> bool:
    """Restore a waiting record, if this is its data or the labels that its data lacked."""
    with suppress(InputError):
        if restore(space, record, file):
            return True
        if "labels" in record.rule.reading and file.is_read:
            joined = _with_labels(first_file(space), file, record.rule.reading.get("id"))
            return restore(space, record, joined)
    return False
