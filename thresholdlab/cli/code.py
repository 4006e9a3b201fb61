"""Print code that makes a saved decision from the raw columns."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.output import write_output
from thresholdlab.core.errors import InputError
from thresholdlab.report.code import DIALECTS, LANGUAGES, snippets


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_record(parser)
    parser.add_argument("language", choices=LANGUAGES, help="what to write it in")
    parser.add_argument("--dialect", metavar="NAME", help=f"for SQL: {', '.join(DIALECTS)}")
    options.add_output(parser, "the code")


def run(args: argparse.Namespace) -> int:
    code = snippets(args.record, dialect=args.dialect)
    if args.language in code.not_offered:
        raise InputError(code.not_offered[args.language])
    write_output(args, code[args.language].rstrip("\n").encode() + b"\n")
    return 0
