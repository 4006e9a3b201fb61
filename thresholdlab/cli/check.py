"""Test a saved decision on new data. Exits 1 if it fails, or if the rows cannot tell."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.inputs import print_notes
from thresholdlab.cli.output import print_json, print_table, print_text
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.evaluation.periods import UNITS
from thresholdlab.decision.apply import cases_as_recorded
from thresholdlab.decision.check import check
from thresholdlab.report.check import as_data, findings, opening, period_tables, table


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_record_and_file(parser)
    parser.add_argument(
        "--strict", action="store_true", help="fail on any miss, even one within sampling noise"
    )
    parser.add_argument("--every", choices=UNITS, help="check by period, as --time alone does too")
    parser.add_argument(
        "--unlabelled", action="store_true", help="ignore any labels, and test the scores alone"
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    record, rows = options.record_and_table_from(args)
    if args.held_out and (args.unlabelled or not record.rule.columns.is_labelled):
        raise InputError("Without labels one file is checked. Leave out ", Option("held_out"), ".")
    result = check(
        record,
        cases_as_recorded(record, rows, args.held_out) if args.held_out else rows,
        strict=args.strict,
        time=args.time,
        every=args.every,
        unlabelled=args.unlabelled,
    )
    print_notes(result.notes)
    if args.json:
        print_json(as_data(result))
    else:
        print_text(*opening(result))
        for each in (table(result), *period_tables(result)):
            print_table(each)
        print()
        print_text(*findings(result))
    return 0 if result.passed else 1
