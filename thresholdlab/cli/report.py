"""Write a decision as one HTML file, from a saved record or from the options of choose."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.choose import add_decision_options
from thresholdlab.cli.output import write_output
from thresholdlab.core.errors import InputError
from thresholdlab.decision.apply import cases_as_recorded
from thresholdlab.io.formats.write import refuse_data_file
from thresholdlab.report.page import html_report

_CHOOSING = ("threshold", "threshold_for", "review_from", "recalibrate", "resamples", "match")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", metavar="RECORD", nargs="?", help="a saved decision")
    options.add_output(parser, "the report", default="report.html")
    add_decision_options(parser)


def run(args: argparse.Namespace) -> int:
    refuse_data_file(args.output)
    if not args.record:
        scores = options.scores_from(args)
        record = options.decide_from(args, scores)
    elif options.plan_options(args) or any(getattr(args, name) is not None for name in _CHOOSING):
        raise InputError("A record brings its own threshold, goal and costs. Drop those options.")
    else:
        record, table = options.record_and_table_from(args)
        scores = cases_as_recorded(record, table, args.held_out)
    write_output(args, html_report(record, scores).encode())
    return 0
