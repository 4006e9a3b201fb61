"""Find the threshold that fits a goal, and say how it should do on new rows."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.output import print_json, print_record
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.decision.apply import cases_as_recorded
from thresholdlab.decision.check import check_labelled


def configure(parser: argparse.ArgumentParser) -> None:
    add_decision_options(parser)
    parser.add_argument("--save", metavar="RECORD", help="write the decision record to this file")
    options.add_json(parser)


def add_decision_options(parser: argparse.ArgumentParser) -> None:
    options.add_thresholds(parser, required=False, meaning="record this one instead of searching")
    options.add_goal(parser)
    options.add_parts(parser)
    options.add_methods(parser)
    options.add_assumptions(parser)
    options.add_file(parser)


def run(args: argparse.Namespace) -> int:
    scores = options.scores_from(args)
    try:
        record = options.decide_from(args, scores)
    except GoalNotMetError as error:
        if args.json:
            # No threshold at the top, where a script might ship it, or read null as "flag nothing".
            nearest = error.nearest and error.nearest.as_dict()
            print_json({"goal_met": False, "reason": str(error), "nearest": nearest})
        raise
    if args.save:
        record.save(args.save, inputs=options.inputs_of(args))
    if args.json:
        print_json(record.as_dict())
    else:
        print_record(record, everything=False)
    if not record.by_hand or record.basis:
        return 0
    tuning = cases_as_recorded(record, scores)
    return int(not check_labelled(record, tuning, strict=True).passed)
