"""Write each row with its decision: pass, review or flag. No labels are needed."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.inputs import print_notes
from thresholdlab.cli.output import write_output
from thresholdlab.decision.apply import apply
from thresholdlab.io.formats.write import csv_bytes


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_record_and_file(parser)
    options.add_output(parser, "the CSV")


def run(args: argparse.Namespace) -> int:
    record, table = options.record_and_table_from(args)
    notes: list[str] = []
    decided = apply(record, table, notes=notes)
    if missing := decided.columns[-1].null_count:
        notes.append(f"Rows with no score, and so no decision: {missing:,}.")
    print_notes(notes)
    write_output(args, csv_bytes(decided))
    return 0
