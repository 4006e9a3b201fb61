"""Write each row with its decision: pass, review or flag, or a class. No labels are needed."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.inputs import print_notes
from thresholdlab.cli.output import write_output
from thresholdlab.core.errors import InputError, Option
from thresholdlab.decision.apply import apply
from thresholdlab.io.formats.write import encoder_for, formula_notes


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_record_and_file(parser)
    options.add_output(parser, "the rows, in the format that the name ends in")
    parser.add_argument(
        "--any-scale", action="store_true", help="decide even if the scores seem on another scale"
    )


def run(args: argparse.Namespace) -> int:
    if args.held_out:
        raise InputError("Rows are decided a file at a time. Leave out ", Option("held_out"), ".")
    encoder_for(args.output)  # An unknown format is refused before a large file is read.
    record, table = options.record_and_table_from(args, every_row=True)
    notes: list[str] = []
    decided = apply(record, table.for_writing(), any_scale=args.any_scale, notes=notes)
    added = decided.columns[-record.rule.added_columns :]
    if missing := sum(column.null_count for column in added):
        what = "Rows" if len(added) == 1 else "Cells"
        notes.append(f"{what} with no score, and so no decision: {missing:,}.")
    print_notes([*notes, *formula_notes(decided, args.output)])
    write_output(args, decided)
    return 0
