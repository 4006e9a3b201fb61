"""Options that several commands share. Those of the plan are named after its fields."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from thresholdlab.cli.inputs import add_data_options, announced, load_data, reading_from, roles_from
from thresholdlab.core.calibration.recalibration import METHODS as RECALIBRATIONS
from thresholdlab.core.curve.parts import AVERAGES
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.numbers import read_capacity, read_number, read_threshold
from thresholdlab.core.selection.plan import METHODS, Plan, refuse_early
from thresholdlab.decision.apply import read_as_recorded
from thresholdlab.decision.decide import cases_to_decide, decide
from thresholdlab.decision.record import Record, read_record, refuse_namesake
from thresholdlab.io.formats.table import Table
from thresholdlab.io.roles import Roles
from thresholdlab.io.scores import Cases
from thresholdlab.io.split import read_split, recorded_roles

_PARTS = ("tune_on", "report_on", "tune_until")


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="labels and scores, or - for standard input")
    add_data_options(parser)


def add_record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", metavar="RECORD", help="a decision saved by choose --save")


def add_record_and_file(parser: argparse.ArgumentParser) -> None:
    add_record(parser)
    add_file(parser)


def add_output(parser: argparse.ArgumentParser, what: str, default: str = "-") -> None:
    meaning = f"where to write {what}; - is standard output (default: {default})"
    parser.add_argument("-o", "--output", metavar="FILE", default=default, help=meaning)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_thresholds(parser: argparse.ArgumentParser, *, required: bool, meaning: str) -> None:
    parser.add_argument("--threshold", metavar="T", required=required, help=meaning)
    parser.add_argument(
        "--threshold-for", metavar="NAME=T", action="append", help="one label's or segment's own"
    )
    parser.add_argument("--review-from", metavar="T", help="a second threshold, to review from")


def add_parts(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "labels and segments", "A RULE bounds the total, unless it begins with 'each' or a name."
    ).add_argument
    add("--per", metavar="COL", help="a threshold for each value of this column")
    add("--average", choices=AVERAGES, help="of the totals (labels: macro; segments: micro)")


def add_assumptions(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "costs and use",
        "A COST is a number, a column, or a multiple such as 0.02*amount. Gains are negative.",
    ).add_argument
    add("--cost-fn", metavar="COST", help="of a miss (default 1)")
    add("--cost-fp", metavar="COST", help="of a false alarm (default 1)")
    add("--cost-tp", metavar="COST", help="of a caught positive (default 0)")
    add("--cost-tn", metavar="COST", help="of a passed negative (default 0)")
    add(
        "--expected-cost",
        action="store_true",
        default=None,
        help="with costs by row, cut the expected saving from flagging",
    )
    add("--prevalence", metavar="P", type=amount, help="the positives' share in use, such as 0.1%%")
    add("--volume", metavar="N", type=amount, help="rescale the counts to this many cases")
    add("--prior", metavar="P", type=amount, help="for prior-adjusted accuracy (default 0.5)")


def add_goal(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the goal").add_argument
    add("--optimize", metavar="METRIC", help="such as f1, f2, youden, recall or cost (default f1)")
    add("--require", metavar="RULE", action="append", help="such as 'recall>=0.9'; may be repeated")
    add("--seed", metavar="N", type=int, help="for the resampling (default 0)")


def add_methods(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the way of choosing").add_argument
    add("--method", choices=METHODS, help="best on these rows (default), or expected on new ones")
    add("--confidence", metavar="C", type=amount, help="guarantee the constraints on new data")
    add("--recalibrate", choices=RECALIBRATIONS, help="fit probabilities first, and cut those")
    add("--resamples", metavar="N", type=int, help="for the estimate on new rows; 0 skips it")
    add("--match", metavar="RECORD", help="flag the same share as this earlier decision did")
    add("--match-on", choices=("flagged", "fpr", "recall"), help="or with labels, match these")
    add = parser.add_argument_group("two thresholds: pass, review, flag").add_argument
    add(
        "--capacity",
        metavar="N",
        type=_capacity,
        help="cases that can be reviewed, such as 500, 40/day or 5%%",
    )
    add("--review-cost", metavar="X", type=amount, help="the cost of one review")
    add("--rule-out", metavar="RULE", help="the lower threshold's target, such as 'recall>=0.95'")
    add("--rule-in", metavar="RULE", help="the upper one's, such as 'specificity>=0.9'")


def _typed(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """argparse shows the message of its own kind of error only."""

    def convert(text: str) -> Any:
        try:
            return read(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


amount, _capacity = _typed(read_number), _typed(read_capacity)


def plan_options(args: argparse.Namespace) -> dict[str, Any]:
    given = ((field.name, getattr(args, field.name, None)) for field in fields(Plan))
    return {name: value for name, value in given if value is not None}


def inputs_of(args: argparse.Namespace) -> list[str]:
    """The files that a command reads, and so must not write over."""
    names = ("file", "labels", "held_out", "record", "match", "train_labels")
    paths = (getattr(args, name, None) for name in names)
    return [
        path
        for path in (
            *paths,
            *getattr(args, "files", ()),
            *(getattr(args, "model_file", None) or ()),
        )
        if path
    ]


def scores_from(args: argparse.Namespace) -> Cases:
    refuse_early(options := plan_options(args))
    earlier = read_record(path) if (path := getattr(args, "match", None)) else None
    if getattr(args, "match_on", None) and not earlier:
        raise InputError(Option("match_on"), " needs a record to ", Option("match"), ".")
    return announced(cases_to_decide(load_data(args.file, args), None, options, earlier))


def record_and_table_from(args: argparse.Namespace, **reading: Any) -> tuple[Record, Table]:
    """A record and new rows. Options name the columns that the new file calls otherwise."""
    record = read_record(args.record)
    if args.lower_is_positive and not record.rule.columns.lower_is_positive:
        raise InputError(
            "The record flags high scores, so ", Option("lower_is_positive"), " cannot apply."
        )
    refuse_namesake(getattr(args, "output", "-"), record.rule.reading.get("labels"))
    reading |= reading_from(args)
    table = read_as_recorded(record, args.file, args.labels, id=args.id, **reading)
    stated, unstated = vars(roles_from(args).located(table)), vars(Roles())
    given = {role: value for role, value in stated.items() if value != unstated[role]}
    record = replace(record, rule=record.rule.with_roles(**given))
    if given.keys() & {"split", *_PARTS}:  # These replace the recorded parts, and must exist.
        parts: dict[str, Any] = dict.fromkeys(_PARTS) | given
        roles = read_split(table, replace(recorded_roles(record.roles, table), **parts)).roles
        record = replace(record, rule=replace(record.rule, columns=roles))
    return record, table


def decide_from(args: argparse.Namespace, scores: Cases) -> Record:
    recalibrate = getattr(args, "recalibrate", None)
    nothing = -math.inf if scores.roles.lower_is_positive and not recalibrate else math.inf

    def bar(text: str) -> float:
        return nothing if (value := read_threshold(text)) is None else value

    texts = {name: getattr(args, name) for name in ("threshold", "review_from")}
    bars: dict[str, Any] = {name: bar(text) for name, text in texts.items() if text is not None}
    for pair in args.threshold_for or ():
        name, sign, text = pair.rpartition("=")
        if not sign:
            raise InputError(Option("threshold_for"), f" takes NAME=T, and {pair!r} has no =.")
        flag, *review = map(bar, text.split("/", 1))
        bars.setdefault("thresholds", {})[name] = (flag, *review) if review else flag
    resamples = getattr(args, "resamples", None)
    options: dict[str, Any] = plan_options(args) | bars
    if getattr(args, "match", None):
        options |= {"match": args.match, "match_on": args.match_on or "flagged"}
    return decide(scores, recalibrate=recalibrate, n_resamples=resamples, **options)
