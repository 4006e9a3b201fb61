"""Reduce files of any size to a small table of counts, which every other command opens.

Reads Parquet, CSV or JSON Lines with DuckDB. Counts stay exact at every threshold offered.
"""

from __future__ import annotations

import argparse
import re

from thresholdlab.cli import options
from thresholdlab.cli.inputs import add_role_options, print_notes, roles_from
from thresholdlab.cli.output import write_output
from thresholdlab.core.errors import AmbiguousInputError, InputError, Message
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.engines.embedded import count_files, find_files
from thresholdlab.io.formats.write import encoder_for
from thresholdlab.io.roles import COMMAND_ROLES, NONE, Roles
from thresholdlab.io.rows import CountTable, binning_note, describe_left_out

_LAYOUTS = ("element", "logits", "model_positive", "percent", "stacked", "multilabel", "abstain")
"""It counts one plain column of scores."""
_ROLES = {role.key: role for role in COMMAND_ROLES if role.key not in (*_LAYOUTS, "group")}
_LIMIT = " Only a plain column of scores can be summarized: for another layout, write one first."


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE", nargs="+", help="a file, a folder, or a pattern with * or **")
    options.add_output(parser, "the counts")
    add("--memory", metavar="SIZE", type=_size, default="1GB", help="for DuckDB (default: 1GB)")
    about = "Roles are guessed unless given. COL is a name, or a position from 0."
    add_role_options(parser.add_argument_group("reading the files", about), _ROLES.values())


def run(args: argparse.Namespace) -> int:
    encoder_for(args.output)  # a wrong name is refused before the long count
    if _is_for_rows(roles_from(args)):
        raise InputError("Counts pool the rows, and drop those with no score or label." + _LIMIT)
    args.files = find_files(args.files)
    try:
        found = count_files(args.files, roles_from(args), memory=args.memory)
    except AmbiguousInputError as error:
        raise _with_own_options(error) from None
    counts, roles = found.counts, found.roles
    print_notes([*found.notes, *_notes(counts, roles, len(args.files))])
    write_output(args, counts.columns(lower_is_positive=roles.lower_is_positive))
    return 0


def _is_for_rows(roles: Roles) -> bool:
    return bool({roles.missing_scores, roles.missing_labels, *roles.only} - {None, "drop", NONE})


def _with_own_options(error: AmbiguousInputError) -> InputError:
    """The question without the answers that only other commands take."""
    own = [each for each in error.answers if each.options.keys() <= _ROLES.keys()]
    own = [each for each in own if not _is_for_rows(Roles(**each.options))]
    if len(own) == len(error.answers):
        return error
    question = Message(error.question, _LIMIT)
    return AmbiguousInputError(question, error.option, own) if own else InputError(question)


def _notes(counts: CountTable, roles: Roles, files: int) -> list[str]:
    curve = counts.curve(lower_is_positive=roles.lower_is_positive)
    return [
        f"{counted(int(counts.count.sum()), 'case')} in {counted(files, 'file')}; score: "
        f"{quoted(roles.score)}; positive: {quoted(roles.label)} = {quoted(counts.positive)} "
        f"({curve.positives.size:,}).",
        f"Each row stands for as many cases as {quoted(roles.count)} says." if roles.count else "",
        describe_left_out(counts.left_out),
        binning_note(curve) or "Every distinct score is kept, so all results are exact.",
        f"The counts are weighted by {quoted(roles.weight)}." if roles.weight else "",
        "The counts record that lower scores mean positive." * roles.lower_is_positive,
    ]


def _size(text: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)? ?[MGT]i?B", text, re.IGNORECASE):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 500MB or 4GB")
    return text
