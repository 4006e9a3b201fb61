"""Test a saved decision on new labelled data. Exits 1 if it fails, or if the rows cannot tell."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.inputs import print_notes
from thresholdlab.cli.output import print_json, print_table, print_text
from thresholdlab.decision.apply import scores_as_recorded
from thresholdlab.decision.check import check
from thresholdlab.report.check import findings, opening, table


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_record_and_file(parser)
    parser.add_argument(
        "--strict", action="store_true", help="fail on any miss, even one within sampling noise"
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    record, rows = options.record_and_table_from(args)
    scores = scores_as_recorded(record, rows, args.held_out)
    print_notes([*scores.notes, scores.describe_left_out()])
    result = check(record, scores, strict=args.strict)
    if args.json:
        print_json(result.as_dict())
    else:
        print_text(*opening(result))
        print_table(table(result))
        print()
        print_text(*findings(result))
    return 0 if result.passed else 1
