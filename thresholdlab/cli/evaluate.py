"""Counts and metrics, with intervals, at a threshold."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.output import print_json, print_record


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_thresholds(parser, required=True, meaning="flag when score >= T")
    parser.add_argument("--metric", dest="optimize", help="one more to show, such as f2")
    options.add_json(parser)
    options.add_parts(parser)
    options.add_assumptions(parser)
    options.add_file(parser)


def run(args: argparse.Namespace) -> int:
    record = options.decide_from(args, options.scores_from(args))
    if args.json:
        print_json(record.as_dict())
    else:
        print_record(record, everything=True)
    return 0
