"""Print code that makes a saved decision from the raw columns."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.output import write_output
from thresholdlab.core.errors import InputError, Option
from thresholdlab.decision.record import read_record
from thresholdlab.io.formats.write import refuse_data_file
from thresholdlab.report.code import DIALECTS, LANGUAGES, snippet


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_record(parser)
    parser.add_argument("language", choices=LANGUAGES, help="what to write it in")
    parser.add_argument("--dialect", metavar="NAME", help=f"for SQL: {', '.join(DIALECTS)}")
    options.add_output(parser, "the code")


def run(args: argparse.Namespace) -> int:
    if args.dialect and args.language != "sql":
        raise InputError("Only SQL has dialects. Leave out ", Option("dialect"), ".")
    refuse_data_file(args.output)
    code = snippet(read_record(args.record), args.language, args.dialect)
    write_output(args, code.rstrip("\n").encode() + b"\n")
    return 0
