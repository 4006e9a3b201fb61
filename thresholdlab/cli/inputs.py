"""The options that say how to read a file, shared by every command that reads one."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from thresholdlab.core.errors import AmbiguousInputError, Message, Option, worded
from thresholdlab.core.numbers import read_number
from thresholdlab.io.dataset import DataSet, read_held_out
from thresholdlab.io.formats.table import READING_OPTIONS, Table
from thresholdlab.io.join import read_joined
from thresholdlab.io.roles import CHOICES, COMMAND_ROLES, NONE, ROLES, Role, Roles, as_arguments
from thresholdlab.io.rows import RowsNote
from thresholdlab.io.scores import Cases, Scores

Read = TypeVar("Read", bound=Cases)

NOTED: set[str] = set()
"""What this run of a command has said already."""
_MOST_ANSWERS = 12
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "class": {"metavar": "VALUE"},
    "part": {"metavar": "PART"},
    "date": {"metavar": "DATE"},
    "text": {"metavar": "VALUE"},
    "values": {"metavar": "VALUE", "action": "append"},
    "number": {"metavar": "X", "type": read_number},
    "switch": {"action": "store_true"},
    "either": {"action": argparse.BooleanOptionalAction},
    "position": {"metavar": "N", "type": int},
}


def add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "reading the file", "Roles are guessed unless given. COL is a name, or a position from 0."
    )
    add_role_options(group)
    add = group.add_argument
    add("--labels", metavar="FILE", help="a second file that holds the labels")
    add("--model-file", metavar="FILE", action="append", help="more models' scores, joined by id")
    add("--held-out", metavar="FILE", help="a second file to report on, with the same columns")
    add("--id", metavar="COL", help="what joins the two files: COL, OURS=THEIRS or A,B")
    add_format_options(group)


def add_role_options(group: argparse._ArgumentGroup, roles: Iterable[Role] = COMMAND_ROLES) -> None:
    for role in roles:
        meaning = role.meaning[0].lower() + role.meaning[1:]
        if role.is_column and not role.is_main:
            meaning += f", or {NONE!r}" if role.is_guessed else ", never applied unasked"
        argument = _ARGUMENTS.get(role.kind, {"metavar": "COL"})
        argument = {"choices": CHOICES[role.key]} if role.key in CHOICES else argument
        group.add_argument(_as_flag(Option(role.key)), dest=role.key, help=meaning, **argument)


def add_format_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="a text encoding other than UTF-8, UTF-16 or cp1252")
    add("--header", choices=("yes", "no"), help="whether the table begins with a header")
    add("--decimal", choices=("point", "comma"), help="the decimal mark")


def load_table(path: str | Path, args: argparse.Namespace) -> Table:
    given = vars(args)
    return read_joined(path, given.get("labels"), id=given.get("id"), **reading_from(args))


def reading_from(args: argparse.Namespace) -> dict[str, Any]:
    return {
        name: value
        for name in (*READING_OPTIONS, "model_file")
        if (value := getattr(args, name, None))
    }


def roles_from(args: argparse.Namespace) -> Roles:
    """The roles among `args`, with any that a command adds itself, such as `segment`."""
    given = vars(args)
    return Roles(**{key: given[key] for key in ROLES if given.get(key) is not None})


def load_data(path: str | Path, args: argparse.Namespace) -> DataSet:
    table = load_table(path, args)
    held_out = read_held_out(getattr(args, "held_out", None), table)
    return DataSet(table, roles_from(args), held_out=held_out)


def load_scores(path: str | Path, args: argparse.Namespace) -> Scores:
    """Read the scores, and say on standard error how they were read."""
    return announced(load_data(path, args).scores)


def announced(scores: Read) -> Read:
    held_out = scores.held_out and scores.held_out.describe_left_out()
    among = RowsNote(f"Among the held-out rows: {held_out}") if held_out else ""
    print_notes([*scores.notes, scores.describe_left_out(), among])
    return scores


def print_notes(notes: Iterable[str]) -> None:
    """Each once: which rows count, then the guesses that an option changes, then the rest."""
    for note in sorted(
        notes, key=lambda n: (not isinstance(n, RowsNote), not isinstance(n, Message))
    ):
        if note and note not in NOTED:
            NOTED.add(note)
            print(f"note: {for_terminal(note)}", file=sys.stderr)


def for_terminal(message: str | Exception) -> str:
    """A note or an error with its options as flags. A question has a line for each answer."""
    if not isinstance(message, AmbiguousInputError):
        return printable(worded(message, _as_flag))
    lines = [worded(message.question, _as_flag) + " Add one of these:"]
    for answer in message.answers[:_MOST_ANSWERS]:
        flags = worded(Message(*answer.parts), _as_flag)
        is_plain = answer.label in answer.options.values()
        # After a #, the line can be pasted whole.
        lines.append(f"  {flags}" if is_plain else f"  {flags}  # {answer.label}")
    if (more := len(message.answers) - _MOST_ANSWERS) > 0:
        lines.append(f"  and {more:,} more")
    return "\n".join(map(printable, lines))


def _as_flag(option: Option) -> str:
    return shlex.join(as_arguments(option.name, True if option.value is None else option.value))


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or change its colours."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
