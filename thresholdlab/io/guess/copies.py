"""Tables in which the same cases recur, once for each model, epoch or task."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from thresholdlab.core.classes import is_yes_and_no, key
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Message, Option
from thresholdlab.core.numbers import number
from thresholdlab.core.text import counted, joined, listed, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import factorize
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.extras import guess_group, names_person
from thresholdlab.io.guess.resolve import Guesser
from thresholdlab.io.guess.scores import no_score
from thresholdlab.io.guess.survey import Column, is_fixed
from thresholdlab.io.layouts.cells import ABSENT, read_classes, read_numbers
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.io.rows import RowsNote

_MOST_COPIES, _MOST_COMPARED, _FEWEST_CASES, _QUICK_ROWS = 200, 20, 10, 500_000
_NAMED = names.MODEL | names.STEP | names.TASK
_OF_ONE_SUBJECT = names.TIME - names.STEP | {
    "visit",
    "eye",
    "side",
    "view",
    "slice",
    "lead",
    "wave",
}


def only_rows(table: Table, only: tuple[str, ...]) -> Table:
    """The rows that have all these values."""
    is_kept = np.ones(len(table) * bool(only), bool)
    for each in (each for each in only if each != NONE):
        name, _, value = each.partition("=")
        found = read_classes(table, table.find(name))
        if key(value) not in (keys := [*map(key, found.names)]):
            raise InputError(
                Option("only"), f" takes COL=VALUE, and {quoted(name)} has {listed(found.names)}."
            )
        is_kept &= found.codes == keys.index(key(value))
    if only and not is_kept.any():
        raise InputError(f"No row has {joined(only)}.")
    return table if is_kept.all() else table.subset(np.flatnonzero(is_kept))


def narrowed(table: Table, roles: Roles) -> Table:
    """The rows that the roles pick, by those of its columns that the table has."""
    return only_rows(table, roles.only_among(table.columns))


@dataclass(frozen=True, eq=False)
class _Factor:
    """A column under which cases recur."""

    column: Column
    codes: np.ndarray
    values: tuple[str, ...]
    case: str | None
    """The column that tells the cases apart, if there is one."""
    is_paired: bool
    """Whether they are known to be the same cases, with the same truth."""

    def mentions(self, words: frozenset[str]) -> bool:
        return names.mentions(self.column.title, words)


def one_copy(table: Table, roles: Roles, *, asks: bool = False) -> tuple[Table, Roles, list[str]]:
    """One model's rows with the others' scores beside them. Other copies are a question."""
    size, table, notes = len(table), only_rows(table, roles.only), []
    guess = Guesser(table, replace(roles, score=None).found_in(table))
    if NONE not in roles.only and (factors := _factors(guess)):
        copies = dict(_copies(factors, roles))
        if asks or not all(each.is_paired and each.mentions(names.MODEL) for each in factors):
            raise _question(guess, factors, copies)
        table, roles = _side_by_side(guess, roles, factors[0].case, copies)
        one_copy(table, roles, asks=True)  # One model's rows may still be stacked.
        recur = f"The same cases recur for {len(copies):,} models ("
        notes.append(Message(recur, Option("only"), " takes another). "))
    if len(table) < size:
        values = joined(each for each in roles.only if each != NONE)
        using = f"Using the {counted(len(table), 'row')} of {size:,} with {values}."
        notes = [RowsNote(*notes, using)]
    return table, roles, list(notes)


def _factors(guess: Guesser) -> list[_Factor]:
    found: list[_Factor] = []
    suspects = [column for column in guess.columns.values() if _could_stack(column, guess.given)]
    if not suspects or not (guess.given.label or guess.truths):
        return found
    label = guess.given.located(guess.table).label or guess.truths[0].column.name
    truth = factorize(guess.table.data[label])[0]
    for column in sorted(suspects, key=lambda c: not names.mentions(c.title, _NAMED)):
        factor = None if column.name == label else _as_factor(column, truth, guess)
        # A model's id, or its size, says no more than its name.
        if factor and not any(is_fixed(factor.codes, each.codes) for each in found):
            found.append(factor)
    is_repeated = all(each.mentions(names.REPEAT | {"seed"}) for each in found)
    roles = replace(guess.given, label=label)
    is_grouped = (
        found and is_repeated and (roles.group or guess_group(guess.columns.values(), roles))
    )
    return [] if is_grouped else found


def _could_stack(column: Column, given: Roles) -> bool:
    others = names.FOLD | names.SPLIT | names.PREDICTED | names.TRUTH | _OF_ONE_SUBJECT
    if column.name in given.columns() or names.mentions(column.title, others):
        return False
    if column.is_vector or (column.is_numeric and column.levels > _MOST_COPIES):
        return False
    sizes = column.keys.values()
    if not 1 < len(sizes) <= min(_MOST_COPIES, column.keys.total() / _FEWEST_CASES):
        return (
            names.mentions(column.title, names.MODEL | names.STEP)
            and 1 < len(sizes) < sum(sizes) / 2
        )
    is_even = max(sizes) <= min(sizes) * (1 if column.sample is column.table else 3)
    return is_even or names.mentions(column.title, _NAMED)


def _as_factor(column: Column, truth: np.ndarray, guess: Guesser) -> _Factor | None:
    levels, is_named = read_classes(guess.table, column.name), names.mentions(column.title, _NAMED)
    codes, is_even = levels.codes, set(levels.sizes) == {len(truth) / len(levels)}
    if not (is_even or is_named) or (codes == ABSENT).any():
        return None
    factor = _Factor(column, codes, levels.names, None, is_paired=False)
    ids = [c for c in guess.columns.values() if c is not column and c.is_categorical]
    ids = [c for c in ids if len(c.keys) >= _FEWEST_CASES]
    ids.sort(key=lambda c: (not c.is_id, -len(c.keys)))
    is_text = not (column.is_numeric or column.is_id)
    for case in ids[: 6 if len(truth) <= _QUICK_ROWS else 2 * is_named]:
        cases = factorize(guess.table.data[case.name])[0].astype(np.int64)
        cells = len(np.unique(cases * len(levels) + codes))
        if cells >= (cases.max() + 1) * max(1.5, 0.7 * len(levels)):
            if is_fixed(truth, cases) and (
                is_named or (case.is_id and not names_person(case)) or len(truth) == cells
            ):
                return replace(factor, case=case.name, is_paired=True)
            if cells == len(truth) and (is_named or is_text):
                return replace(factor, case=case.name)
    is_plain = names.is_just(column.title, names.MODEL | names.STEP | {"task"}, names.CODE)
    if is_even:  # Without ids, the labels show it by their order, unless they are sorted.
        blocks = truth[np.argsort(codes, kind="stable")].reshape(len(levels), -1)
        runs = np.diff(np.flatnonzero(np.diff(blocks[0])))
        if (blocks == blocks[0]).all() and len(set(runs.tolist())) > 2:
            return replace(factor, is_paired=True)
    has_own_cases = any(c.is_id and not c.name.startswith("Unnamed") for c in ids)
    is_alike = factor.mentions(names.TASK) or max(levels.sizes) < 1.1 * min(levels.sizes)
    return factor if is_plain and is_alike and not has_own_cases else None


def _copies(factors: list[_Factor], roles: Roles) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    """What picks each copy, and its rows, in the file's order. The last epoch comes first."""
    shape = [len(each.values) for each in factors]
    codes = np.ravel_multi_index([each.codes for each in factors], shape)
    step = -1 if any(each.mentions(names.STEP) for each in factors) else 1
    for first in np.sort(np.unique(codes, return_index=True)[1])[::step][:_MOST_COPIES]:
        own = (f"{each.column.name}={each.values[each.codes[first]]}" for each in factors)
        yield (*roles.only, *own), np.flatnonzero(codes == codes[first])


def _side_by_side(
    guess: Guesser, roles: Roles, case: str | None, copies: dict[tuple[str, ...], np.ndarray]
) -> tuple[Table, Roles]:
    """The first real model's rows, with a column for each other model where scores are plain."""
    table = guess.table
    trial = Guesser(table, guess.given if roles.score not in table.columns else roles).trial
    if trial is None or trial.reading is None:
        raise no_score(table)
    fits = {only: trial.fit_among(np.isin(guess.rows, at)) for only, at in copies.items()}
    is_real = {
        only: fit.is_clear or not any(each.beats(fit, 0.1) for each in fits.values())
        for only, fit in fits.items()
    }
    headings = {o: f"{trial.score} ({', '.join(e.partition('=')[2] for e in o)})" for o in copies}
    # The rule for another model is about its own rows, and so about the file's own column.
    picked = next((only for only in copies if headings[only] == roles.score), None)
    chosen = picked or max(copies, key=is_real.__getitem__)
    roles = replace(roles, only=chosen, score=trial.score if picked else roles.score)
    rows, added = copies[chosen], {}
    cases = factorize(table.data[case])[0] if case else None
    is_plain = len(trial.found.classes) == 2 and trial.reading.values is trial.reading.score.numbers
    if is_plain and (cases is None or len(np.unique(cases[rows])) == len(rows)):
        scores = read_numbers(table, trial.score)
        for only, at in list(copies.items())[:_MOST_COMPARED]:
            by_case = np.full(len(table), np.nan)
            by_case[np.arange(len(at)) if cases is None else cases[at]] = scores[at]
            added[headings[only]] = by_case[slice(len(rows)) if cases is None else cases[rows]]
        added.pop(headings[chosen], None)
    return table.subset(rows).with_columns(added), roles


def _question(
    guess: Guesser, factors: list[_Factor], copies: dict[tuple[str, ...], np.ndarray]
) -> AmbiguousInputError:
    first, trial = factors[0], guess.trial
    others = names.MODEL | names.STEP | names.SEGMENT | {"dataset"}
    is_tasks = len(factors) == 1 and first.case and not (first.is_paired or first.mentions(others))
    labels = {"multilabel": True} | ({"only": guess.given.only} if guess.given.only else {})
    is_offered = is_tasks and trial and is_yes_and_no(trial.column.keys)
    answers = [Answer("Each is a label of its own", labels)] if is_offered else []
    for only, rows in list(copies.items())[: 4 - len(answers)]:
        fit = trial.fit_among(np.isin(guess.rows, rows)) if trial else None
        auc = (
            f", AUC {number(fit.auc, 'score')}"
            if fit and len(guess.rows) == len(guess.table)
            else ""
        )
        answers.append(
            Answer(f"Only {joined(only)}: {counted(len(rows), 'row')}{auc}", {"only": only})
        )
    pooled = {"only": (*guess.given.only, NONE) if guess.given.only else NONE}
    return AmbiguousInputError(
        f"The same cases {'recur' if first.case or first.is_paired else 'may recur'} under "
        f"{listed(each.column.name for each in factors)}. Which rows is the threshold for?",
        "only",
        [*answers, Answer("All of them together", pooled)],
    )
