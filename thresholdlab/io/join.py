"""Labels, or another model's scores, from a second file, matched by id."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thresholdlab.core.classes import NO, YES, key
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Option
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import as_text, factorize, matches, to_mask, to_numpy
from thresholdlab.io.formats.table import Table, read_table
from thresholdlab.io.guess.labels import BESIDE_SCORES
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.layouts.cells import ABSENT, read_classes, read_numbers
from thresholdlab.io.layouts.labels import TRUE
from thresholdlab.io.roles import Roles
from thresholdlab.io.scores import Scores

_INDEX = frozenset({"index", "row", "rownames", "level"})


def read_joined(
    source: Any,
    labels: Any = None,
    *,
    id: str | None = None,
    model_file: Iterable[Any] = (),
    **reading: Any,
) -> Table:
    """Read a table, and any labels or models into it. Other keywords are `read_table`'s."""
    if any(hasattr(type(each), "compute") for each in (source, labels)):
        raise InputError("Call compute() on a Dask frame first, or count it with sweep_frame.")
    if labels is None and id is not None and not model_file:
        raise InputError("An id joins a second file: give that too, with ", Option("labels"), ".")
    if isinstance(labels, str) and isinstance(source, str) and source == "-" == labels:
        raise InputError("Only one of the two files can come from standard input.")
    table = read_table(source, **reading)
    encoding = reading.get("encoding")
    if labels is not None:
        name = labels if isinstance(labels, str) and labels != "-" else None
        table = join_labels(table, read_table(labels, name=name, encoding=encoding), id=id)
    for other in model_file:
        table = join_models(table, read_table(other, encoding=encoding), id)
    return table


def join_labels(table: Table, labels: Table, *, id: str | None = None) -> Table:
    """`table` with the other columns of `labels` added. Every row must find exactly one match.

    `id` names the column in both files, or in each as "ours=theirs".
    """
    scored = _scored_labels(table, labels)
    if len(labels.columns) == 1 and (labels.columns[0] in ("0", "Unnamed: 0")):
        labels = replace(labels, data=labels.data.rename_columns(["label"]), has_header=True)
    is_bare = len(labels.columns) == 1 and not names.is_id(labels.columns[0])
    is_in_order = id is None and (is_bare or len(scored) == len(labels.columns))
    if is_in_order and len(table) != len(labels):
        raise InputError(
            f"{table.name} has {counted(len(table), 'row')} and {labels.name} has "
            f"{len(labels):,}, with no column of ids to match them by."
        )
    keys, ids, at = (
        ([], [], np.arange(len(table))) if is_in_order else match_rows(table, labels, id)
    )
    ours, theirs = (next(iter(each), "") for each in (keys, ids))
    if (unmatched := at < 0).any():
        raise InputError(
            f"{table.describe_cell(ours, unmatched.argmax())} of {table.name}, and that id is "
            f"not in {labels.name} ({counted(int(unmatched.sum()), 'row')} unmatched in all). "
            "Add the missing labels, or remove those rows."
        )
    matching = "row by row" if is_in_order else f"matched by {listed(keys)}"
    notes = [f"The labels come from {labels.name}, {matching}."]
    if (unused := np.bincount(at, minlength=len(labels)) == 0).any():
        notes.append(
            f"{labels.describe_cell(theirs, unused.argmax())} of {labels.name}, and that id "
            f"has no score ({counted(int(unused.sum()), 'label')} unused in all)."
        )
    added = [TRUE + name if name in scored else name for name in labels.columns if name not in ids]
    if not added:
        raise InputError(f"{labels.name} has ids but no column of labels.")
    # Where both files have a `label`, the one beside the scores is the model's prediction.
    clashes = {name for name in added if names.is_just(name, names.LABEL)}
    own = [BESIDE_SCORES + name if name in clashes else name for name in table.columns]
    notes += [
        f"Both have {quoted(name)}, so that of {table.name} is {quoted(BESIDE_SCORES + name)}."
        for name in table.columns
        if name in clashes
    ]
    both = table.beside(labels.without(ids).subset(at), own + added)
    reading = (
        table.reading
        | {"labels": PurePath(labels.name).name}
        | ({} if id is None else {"id": str(id)})
    )
    joined = tuple(both.columns[len(own) :])
    return replace(both, notes=(*table.notes, *notes), joined=joined, reading=reading)


def _scored_labels(table: Table, labels: Table) -> set[str]:
    """Columns that hold scores in one file and their truth in the other, if there are several."""
    shared = set(table.columns) & set(labels.columns)
    found = {
        name
        for name in shared
        if Column(labels, name).keys.keys() <= YES | NO and Column(table, name).is_numeric
    }
    return found if sum(Column(table, name).is_fractional for name in found) > 1 else set()


def match_rows(
    table: Table, other: Table, id: str | None = None
) -> tuple[list[str], list[str], np.ndarray]:
    """The columns of ids in each table, and the other's row for each of ours, or -1 if none."""
    if id is None:
        pairs = _joint_ids(table, other) or [_guess_ids(table, other)]
    else:
        each = [str(id)] if str(id) in table.columns else str(id).split(",")
        pairs = [_named_ids(table, other, name) for name in each]
    ours, theirs = map(list, zip(*pairs, strict=True))
    sides = zip(*(_comparable(table, own, other, their) for own, their in pairs), strict=True)
    left, right = (ids[0] if len(ids) == 1 else _as_one(ids) for ids in sides)
    _require_unique(other, theirs[0], right)
    return ours, theirs, to_numpy(pc.index_in(left, value_set=right.combine_chunks()), missing=-1)


def _as_one(ids: Iterable[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*map(_id_text, ids), pa.scalar("\0", pa.large_string()))


def _joint_ids(table: Table, labels: Table) -> list[tuple[str, str]]:
    """The shared columns, if only together they tell the rows apart, as patient and visit do."""
    theirs = {
        key(name): name
        for name in labels.columns
        if not names.mentions(name, names.LABEL | names.TRUTH)
        and Column(labels, name).is_categorical
    }
    shared = [(name, theirs[key(name)]) for name in table.columns if key(name) in theirs]
    shared = [pair for pair in shared if not _is_index(Column(table, pair[0]))]
    ids = [labels.data[name] for _, name in shared]
    is_joint = len(ids) > 1 and all(len(factorize(each)[1]) < len(labels) for each in ids)
    return shared if is_joint and len(factorize(_as_one(ids))[1]) == len(labels) else []


def _named_ids(table: Table, labels: Table, id: str) -> tuple[str, str]:
    ours, _, theirs = (id, "", id) if id in table.columns or "=" not in id else id.partition("=")
    return table.find(ours), labels.find(theirs)


def _guess_ids(table: Table, labels: Table) -> tuple[str, str]:
    def could_be_id(name: str) -> bool:
        column = Column(labels, name)
        is_label = names.is_just(name, names.LABEL | names.TRUTH)
        return not (is_label or column.is_fractional) and 2 * len(column.keys) > column.keys.total()

    theirs = {key(name): name for name in labels.columns if could_be_id(name)}
    shared = [(name, theirs[key(name)]) for name in table.columns if key(name) in theirs]
    indexes = [pair for pair in shared if _is_index(Column(table, pair[0]))]
    if indexes == shared != []:
        raise _index_question(table, labels, indexes[0][0], theirs.values())
    shared = [pair for pair in shared if pair not in indexes]
    shared = [pair for pair in shared if names.is_id(pair[0])] or shared
    if len(shared) > 1:
        raise AmbiguousInputError("Which column identifies a row?", "id", [p[0] for p in shared])
    if not shared:
        raise InputError(
            f"{table.name} ({listed(table.columns)}) and {labels.name} ({listed(labels.columns)}) "
            "share no column of ids. Name the one in each with ",
            Option("id", "OURS=THEIRS"),
            ".",
        )
    return shared[0]


def _is_index(column: Column) -> bool:
    """Whether it may only number each file's rows, as pandas and R do by default."""
    is_counter = names.is_just(column.title, _INDEX, frozenset({"0", "level", "number"}))
    return column.name.startswith("Unnamed") or (is_counter and column.is_whole)


def _index_question(
    table: Table, labels: Table, index: str, their_ids: Iterable[str]
) -> AmbiguousInputError:
    """The choices are the index, and any two columns that hold the same ids."""
    answers = []
    for theirs in (name for name in their_ids if not _is_index(Column(labels, name))):
        ids = _id_text(labels.data[theirs]).combine_chunks()
        for ours in (name for name in table.columns if not _is_index(Column(table, name))):
            if to_mask(pc.is_in(_id_text(table.sample.data[ours]), value_set=ids)).all():
                meaning = f"Match {quoted(ours)} with {quoted(theirs)}"
                answers.append(Answer(meaning, {"id": f"{ours}={theirs}"}))
    return AmbiguousInputError(
        f"The files share only {quoted(index)}, which may just number each one's rows, in "
        "whatever order it was saved. Which column identifies a row?",
        "id",
        [*answers, Answer("The index means the same row in both files", {"id": index})],
    )


def _comparable(
    table: Table, ours: str, labels: Table, theirs: str
) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    left, right = table.data[ours], labels.data[theirs]
    if left.type != right.type or not pa.types.is_integer(left.type):
        left, right = (_id_text(column) for column in (left, right))
    for source, column, ids in (table, ours, left), (labels, theirs, right):
        empty = to_mask(ids.is_null())
        if not pa.types.is_integer(ids.type):
            empty |= matches(ids, "")
        if empty.any():
            cell = source.describe_cell(column, empty.argmax())
            raise InputError(f"{cell} of {source.name}, where an id belongs.")
    return left, right


def _id_text(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(ids.type) and np.all(to_numpy(ids, missing=0) % 1 == 0):
        ids = ids.cast(pa.int64(), safe=False)  # 12.0 is the id 12
    return pc.utf8_trim_whitespace(as_text(ids)).cast(pa.large_string())


def _require_unique(labels: Table, column: str, ids: pa.ChunkedArray) -> None:
    codes, values = factorize(ids)
    if len(values) < len(ids):
        again = int(np.argmax(codes != np.arange(len(codes))))  # codes count up until one repeats
        raise InputError(
            f"{labels.describe_cell(column, again)} of {labels.name}, as row "
            f"{int(labels.row_numbers(codes[again])):,} does. Each id may have one label."
        )


def join_models(own: Scores | Table, other: Table, id: str | None = None) -> Table:
    """The scores' table with the scores and predictions of `other`, and nothing else of it.

    The true labels stay as they are. A row that `other` lacks has no score from it.

    >>> from thresholdlab.io.dataset import read_scores
    >>> from thresholdlab.io.formats.table import read_table
    >>> scores = read_scores(b"id,label,score\\na,1,0.9\\nb,0,0.2\\n")
    >>> joined = join_models(scores, read_table(b"id,score\\nb,0.3\\na,0.7\\n", name="new.csv"))
    >>> joined.models, joined.data["score (new)"].to_pylist()
    (('score (new)',), [0.7, 0.3])
    """
    table, roles = (own, Roles()) if isinstance(own, Table) else (own.table, own.roles)
    ours, theirs, at = match_rows(table, other, id)
    if (unmatched := at < 0).all():
        raise InputError(
            f"No {listed(ours)} of {table.name} is in {other.name}. If both have another column "
            "of ids, name it with ",
            Option("id"),
            ".",
        )
    found = {
        name: np.where(unmatched, np.nan, read_numbers(other, name)[at])
        for name in other.columns
        if name not in theirs and _could_be_model(roles, Column(other, name))
    }
    found = {name: values for name, values in found.items() if not _is_copy(table, name, values)}
    if not found:
        raise InputError(f"{other.name} has no new column of scores among {listed(other.columns)}.")
    # A confidence is in that file's own predictions.
    said = {
        name: other.data[name].take(pa.array(at, mask=unmatched))
        for name in other.columns
        if name not in found and _holds_predictions(roles, Column(other, name))
    }
    stem = PurePath(other.name).stem
    renamed = {
        f"{name} ({stem})" if name in table.columns else name: cells
        for name, cells in (found | said).items()
    }
    wider = table.with_columns(renamed)
    added = wider.columns[len(table.columns) :][: len(found)]
    note = f"Added {listed(added)} from {other.name}, matched by {listed(ours)}."
    if unmatched.any():
        note += f" It lacks {counted(int(unmatched.sum()), 'row')} of {table.name}."
    conflicts = [] if isinstance(own, Table) else _conflicts(own, other, at)
    reading = {"model_file": PurePath(other.name).name} | ({"id": id} if id else {})
    return replace(
        wider,
        notes=(*table.notes, note),
        reading=table.reading | reading,
        models=(*table.models, *added),
        conflicts=(*table.conflicts, *conflicts),
    )


def _could_be_model(roles: Roles, column: Column) -> bool:
    # A competition's submissions have their scores under the name of the truth.
    has_other_role = column.name in roles.columns() - {
        roles.score,
        column.is_graded and roles.label,
    }
    if has_other_role or column.is_vector or not column.is_numeric:
        return False
    return column.is_fractional or not (column.is_id or column.is_binary)


def _holds_predictions(roles: Roles, column: Column) -> bool:
    is_named = column.name == roles.predicted or names.mentions(column.title, names.PREDICTED)
    return is_named and column.is_categorical and not column.is_vector


def _is_copy(table: Table, name: str, values: np.ndarray) -> bool:
    if name not in table.columns or not Column(table, name).is_numeric:
        return False
    own = read_numbers(table, name, strict=False)
    return bool(np.all((own == values) | np.isnan(values)))


def _conflicts(scores: Scores, other: Table, at: np.ndarray) -> list[str]:
    """Where a column of `other` that is named like the truth differs from it."""
    table, label, sentences = scores.table, str(scores.roles.label), []
    for name in other.columns:
        is_truth = key(name) == key(label) or names.is_just(name, names.LABEL | names.TRUTH)
        if not (is_truth and Column(other, name).is_categorical):
            continue
        if len(rows := scores.kept[_contradicted(scores, other, name, at[scores.kept])]):
            sentences.append(
                f"{other.name} contradicts the true labels in {counted(len(rows), 'row')}. "
                f"{table.describe_cell(label, rows[0])} of {table.name}, where {quoted(name)} of "
                f"{other.name} has {quoted(other.data[name][int(at[rows[0]])].as_py())}. "
                f"The labels of {table.name} are used."
            )
    return sentences


def _contradicted(scores: Scores, other: Table, name: str, at: np.ndarray) -> np.ndarray:
    theirs = read_classes(other, name)
    codes = theirs.codes_among([scores.positive, scores.negative])[at]
    is_known = (at >= 0) & (codes != ABSENT)
    if (codes[is_known] >= 0).any():
        return is_known & ((codes == 0) != scores.y)
    # They have other names for the classes, such as 1 and 0. The likelier pairing is taken.
    pairings = (is_known & ((theirs.codes[at] == code) != scores.y) for code in (0, 1))
    return min(pairings, key=np.count_nonzero)
