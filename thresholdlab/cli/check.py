"""Score a saved decision on new labelled data. Exits 1 if a recorded constraint fails."""

from __future__ import annotations

import argparse

from thresholdlab.cli import options
from thresholdlab.cli.inputs import print_notes
from thresholdlab.cli.output import print_json, print_table, print_text
from thresholdlab.decision.apply import scores_as_recorded
from thresholdlab.decision.check import Check, Verdict, check
from thresholdlab.decision.record import Record
from thresholdlab.report.summary import change


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_record_and_file(parser)
    parser.add_argument(
        "--strict", action="store_true", help="fail on any miss, even one within sampling noise"
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    record, table = options.record_and_table_from(args)
    scores = scores_as_recorded(record, table)
    print_notes([*scores.notes, scores.describe_left_out()])
    result = check(record, scores, strict=args.strict)
    if args.json:
        print_json(result.now.as_dict() | {"passed": result.passed, "constraints": result.verdicts})
    else:
        _print(record, result)
    return 0 if result.passed else 1


def _print(record: Record, result: Check) -> None:
    print_text(f"{record.rule}. On {result.now.data.name}:", result.now.sentence)
    print_table(change(record, result.now))
    print()
    print_text(*map(_sentence, result.verdicts))
    if not result.verdicts:
        print_text("The record has no constraints, so nothing can fail. Add some with --require.")


def _sentence(verdict: Verdict) -> str:
    outcome = "FAILED" if verdict.fails else "ok" if verdict.is_met else "ok, within sampling noise"
    return (
        f"{outcome}: {verdict.constraint}; found {verdict.value:.4g} "
        f"(95% interval {verdict.low:.4g} to {verdict.high:.4g})."
    )
