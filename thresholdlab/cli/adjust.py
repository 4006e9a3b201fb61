"""Move a model's probabilities from the priors it was trained with to those in use.

Writes every row with its adjusted probabilities and prediction, and says what changed. While the
rows take standard output, the account of them goes to standard error.
"""

from __future__ import annotations

import argparse
import sys
from contextlib import redirect_stdout
from typing import Any

from thresholdlab.cli import options
from thresholdlab.cli.inputs import add_format_options, add_role_options, load_table, print_notes
from thresholdlab.cli.output import print_json, print_table, print_text, write_output
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.multiclass.adjustment import BEST, GOALS, as_strength
from thresholdlab.core.multiclass.priors import EM, EQUAL
from thresholdlab.core.text import listed
from thresholdlab.decision.adjust import FileAdjustment, adjust, to_predictions, training_counts
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.roles import ROLES, Roles
from thresholdlab.report import priors as report


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a score for each class, or - for standard input")
    options.add_output(parser, "the rows")
    add("--json", action="store_true", help="print one JSON object, and no rows without -o")
    add("--row", metavar="N", type=int, help="show this row's arithmetic (the first that changes)")
    group = parser.add_argument_group(
        "the priors", "PRIORS are counts or shares, such as 100,400,500 or 'cat=10%,dog=90%'."
    )
    training = group.add_mutually_exclusive_group(required=True).add_argument
    training("--train-prior", metavar="PRIORS", help="the classes' sizes in training")
    training("--train-labels", metavar="FILE", help="the training labels, to count")
    add = group.add_argument
    add("--train-label", metavar="COL", help="the column of labels in that file")
    add("--train-count", metavar="COL", help="its column of counts or shares, or 'none'")
    meaning = f"in use: {EQUAL} (default), {EM} to estimate them from the scores, or PRIORS"
    add("--target-prior", metavar="PRIORS", default=EQUAL, help=meaning)
    meaning = f"of the correction: 0 is none, 1 divides by the priors (default), or {BEST}"
    add("--strength", metavar="X", default="1", help=meaning)
    add("--optimize", choices=GOALS, help=f"what the best strength is for (default: {GOALS[0]})")
    reading = parser.add_argument_group("reading the file", "Columns are guessed unless given.")
    add = reading.add_argument
    add("--label", metavar="COL", help="the true labels, or 'none'")
    add("--score", metavar="COL", action="append", help="one class's scores; repeat for each")
    add("--ignore", metavar="VALUE", action="append", help="a label that stands for none")
    add("--labels", metavar="FILE", help="a second file that holds the labels")
    add("--id", metavar="COL", help="the column that joins the two files, or OURS=THEIRS")
    add("--logits", action="store_true", help="the scores are logits")
    add_role_options(reading, [ROLES[key] for key in ("weight", "split", "tune_on", "only")])
    add_format_options(reading)


def run(args: argparse.Namespace) -> int:
    if args.strength != BEST:  # Both are refused before a large file is read.
        as_strength(args.strength)
        if args.optimize:
            raise InputError(Option("optimize"), " needs ", Option("strength", BEST), " too.")
    roles = Roles(**{k: getattr(args, k) for k in ("label", "ignore", "split", "tune_on", "only")})
    scores = DataSet(load_table(args.file, args), roles).class_scores(args.score or ())
    before = to_predictions(scores, logits=args.logits, sizes=[args.weight])
    print_notes([*scores.notes, *before.notes, scores.left_out.sentence])
    adjustment = adjust(before, _training_prior(args, scores.classes), args.target_prior)
    adjustment = adjustment.at(args.strength, args.optimize or GOALS[0])
    print_notes([report.tuning_note(adjustment)])
    row = adjustment.example if args.row is None else args.row
    before.position(row)  # refuse a wrong row before anything is written
    has_file = args.output != "-"
    if has_file or not args.json:
        write_output(args, adjustment.rows())
    if args.json:
        print_json(_as_dict(adjustment, row))
    else:
        sys.stdout.flush()
        with redirect_stdout(sys.stdout if has_file else sys.stderr):
            _print_account(adjustment, row)
    return 0


def _training_prior(args: argparse.Namespace, classes: tuple[str, ...]) -> str | list[float]:
    if args.train_labels is not None:
        labels = read_table(args.train_labels, encoding=args.encoding)
        return training_counts(labels, classes, args.train_label, args.train_count)
    for name in ("train_label", "train_count"):
        if getattr(args, name) is not None:
            raise InputError(Option(name), " needs ", Option("train_labels"), " too.")
    if "=" not in args.train_prior:
        print_notes([f"The priors are taken in the order {listed(classes)}."])
    return args.train_prior


def _print_account(adjustment: FileAdjustment, row: int) -> None:
    print_text(report.about(adjustment.before), "", report.sentence(adjustment))
    before, after = adjustment.before.card, adjustment.after.card
    if before and after:
        print_table(report.results(before, after))
    print_table(report.by_class(adjustment))
    if before and after:
        print_table(report.matrix(before, adjustment, "Before: true ↓, predicted →"))
        print_table(report.matrix(after, adjustment, "After:  true ↓, predicted →"))
    print_text("", report.row_sentence(adjustment, row))
    print_table(report.arithmetic(adjustment, row))
    print_notes([report.omission(adjustment)])


def _as_dict(adjustment: FileAdjustment, row: int) -> dict[str, Any]:
    result: dict[str, Any] = {
        "classes": adjustment.classes,
        "train_prior": adjustment.train,
        "target_prior": adjustment.target,
        "strength": adjustment.strength,
        "tuned_for": adjustment.tuned_for,
        "rows": len(adjustment.changed),
        "left_out": len(adjustment.before.scores.left_out),
        "changed": adjustment.changed.sum(),
    }
    position = adjustment.before.position(row)
    example: dict[str, Any] = {"row": row, **adjustment.arithmetic(position)}
    for when, side in (("before", adjustment.before), ("after", adjustment.after)):
        example[when] = adjustment.classes[side.predicted[position]]
        result[when] = {"predicted": side.sizes}
        if card := side.card:
            result[when].update(metrics=card.metrics(), recall=card.recall, matrix=card.matrix)
    return result | {"example": example}
