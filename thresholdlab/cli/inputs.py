"""The options that say how to read a file, shared by every command that reads one."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from thresholdlab.core.errors import Option, worded
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.join import read_joined
from thresholdlab.io.scores import Scores, to_scores
from thresholdlab.io.table import READING_OPTIONS, Table


def add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "reading the file", "Roles are guessed unless given. COL is a name, or a position from 0."
    )
    add_role_options(group)
    add = group.add_argument
    add("--element", metavar="N", type=int, help="the score's position, from 0, in a vector")
    add("--labels", metavar="FILE", help="a second file that holds the labels")
    add("--id", metavar="COL", help="the column that joins the two files, or OURS=THEIRS")
    add_format_options(group)


def add_role_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--label", metavar="COL", help="the true labels")
    add("--score", metavar="COL", help="the scores")
    add("--positive", metavar="VALUE", help="the positive class (1, true, yes or the rarer one)")
    add("--lower-is-positive", action="store_true", help="flag when score <= threshold")
    add("--one-vs-rest", action="store_true", dest="rest", help="all other classes are negative")
    add("--weight", metavar="COL", help="sampling weights, which are never applied unasked")
    add("--count", metavar="COL", help="how many cases each row stands for, or 'none'")
    add("--predicted", metavar="COL", help="labels that the score is the confidence in, or 'none'")


def add_format_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="a text encoding other than UTF-8, UTF-16 or cp1252")
    add("--header", choices=("yes", "no"), help="whether the table begins with a header")
    add("--decimal", choices=("point", "comma"), help="the decimal mark")


def load_table(path: str | Path, args: argparse.Namespace) -> Table:
    given = vars(args)
    return read_joined(path, given.get("labels"), id=given.get("id"), **reading_from(args))


def reading_from(args: argparse.Namespace) -> dict[str, str]:
    return {name: value for name in READING_OPTIONS if (value := getattr(args, name, None))}


def roles_from(args: argparse.Namespace) -> Roles:
    """The roles among `args`, with any that a command adds itself, such as `segment`."""
    given = vars(args)
    return Roles(**{f.name: given[f.name] for f in fields(Roles) if given.get(f.name) is not None})


def load_scores(path: str | Path, args: argparse.Namespace) -> Scores:
    """Read the scores, and say on standard error how they were read."""
    scores = to_scores(load_table(path, args), roles_from(args))
    print_notes([*scores.notes, scores.describe_left_out()])
    return scores


def print_notes(notes: Iterable[str]) -> None:
    for note in filter(None, notes):
        print(f"note: {for_terminal(note)}", file=sys.stderr)


def for_terminal(message: str | Exception) -> str:
    return printable(worded(message, _as_flag))


def _as_flag(option: Option) -> str:
    flag = "--one-vs-rest" if option.name == "rest" else "--" + option.name.replace("_", "-")
    return flag if option.value is None else f"{flag} {shlex.quote(option.value)}"


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or change its colours."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
