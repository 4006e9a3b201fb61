"""Compare models, folds, held-out data, periods and segments, and check calibration.

With no option, the columns that look like models' scores are compared. Each option adds a section.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from thresholdlab.cli import options
from thresholdlab.cli.inputs import load_scores, print_notes
from thresholdlab.cli.output import print_json, print_table, print_text
from thresholdlab.core.calibration.recalibration import METHODS as RECALIBRATIONS
from thresholdlab.core.calibration.reliability import BINNINGS
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.vocabulary import setting
from thresholdlab.core.errors import InputError, Message, Option
from thresholdlab.core.evaluation.models import compare_models, flips
from thresholdlab.core.evaluation.periods import UNITS, follow, retuned_thresholds, with_retuning
from thresholdlab.core.evaluation.subsets import by_segment
from thresholdlab.core.numbers import read_threshold
from thresholdlab.core.selection.plan import METHODS, Plan, plan_of, refuse_early
from thresholdlab.decision.budgets import dated
from thresholdlab.decision.calibration import CalibrationStudy, fit_each_method, judged_curve
from thresholdlab.decision.compare import (
    Lineup,
    ask_directions,
    history_of,
    read_direction,
    read_models,
    usual_models,
)
from thresholdlab.decision.decide import as_needed
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.formats.write import table_bytes, write_file
from thresholdlab.io.guess.verify import ask_if_percentages
from thresholdlab.io.join import join_models
from thresholdlab.io.roles import NONE
from thresholdlab.io.scores import Scores
from thresholdlab.report.calibration import calibration_section
from thresholdlab.report.models import flips_section, models_section
from thresholdlab.report.subsets import (
    folds_section,
    held_out_section,
    periods_section,
    segments_section,
)
from thresholdlab.report.text import Section

_BINS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="COL", action="append", help="a score column; repeat it")
    add("--model-direction", metavar="COL=WAY", action="append", help="higher or lower is positive")
    add("--threshold", metavar="T", help="the first model's, kept in place of tuning it")
    add("--max-fpr", metavar="P", type=options.amount, default=0.1, help="of the partial AUC (0.1)")
    options.add_json(parser)
    add = parser.add_argument_group("folds and held-out data").add_argument
    add("--fold", metavar="COL", help="tune on the other folds and score on each")
    add = parser.add_argument_group(
        "the first model's periods, segments and calibration"
    ).add_argument
    add("--every", choices=UNITS, help="results by period, as --time alone gives too")
    add("--segment", metavar="COL", help="results by group at one shared threshold")
    add("--flips", metavar="FILE", help="write the rows that flip at the second model's best")
    add("--calibration", action="store_true", help="reliability, recalibration and net benefit")
    add(
        "--bins",
        metavar="N",
        type=int,
        default=_BINS,
        help="for the reliability table (default 10)",
    )
    add("--binning", choices=BINNINGS, default="auto", help="equal widths or equal numbers")
    add("--harm", metavar="X", type=options.amount, default=0.0, help="of a test, for net benefit")
    add("--recalibrated", metavar="FILE", help="write the rows with recalibrated probabilities")
    add("--recalibration", choices=RECALIBRATIONS, help="by default, whichever does better")
    options.add_goal(parser)
    add = parser.add_argument_group("the way of choosing").add_argument
    add("--method", choices=METHODS, help="best on these rows (default), or expected on new ones")
    add("--confidence", metavar="C", type=options.amount, help="guarantee the constraints")
    options.add_assumptions(parser)
    options.add_file(parser)
    parser.add_argument("second", metavar="SECOND", nargs="?", help="a second file to report on")


def run(args: argparse.Namespace) -> int:
    _check(args)
    refuse_early(options.plan_options(args))
    directions = dict(map(read_direction, args.model_direction or ()))
    scores = _read_scores(args, directions)
    plan = dated(plan_of(None, options.plan_options(args), abstains=scores.roles.abstain), scores)
    directions = {scores.table.find(name): lower for name, lower in directions.items()}
    columns = usual_models(scores)
    if args.model:
        columns = [columns[0], *args.model]
    models = read_models(scores, columns, directions)
    ask_directions(models, settled=[columns[0], *directions])
    lineup = Lineup(models, plan)
    print_notes(lineup.notes(scores))
    scores = as_needed(scores, plan)
    found = compare_models(lineup.curves, plan, max_fpr=args.max_fpr)
    leader, *others = found.standings
    pairs = [found.duel(leader, other) for other in others]
    sections = {"models": models_section(found, *pairs)} | dict(_asked_for(args, lineup, scores))
    if args.json:
        results = {name: section.data for name, section in sections.items()}
        print_json({"positive": scores.positive, "plan": plan} | results)
    else:
        first = next(iter(lineup.models))
        about = f"positive: {scores.roles.label} = {scores.positive}; first model: {first}"
        if scores.roles.abstain:
            about = f"the true class is in {scores.roles.label}"
        use = setting(plan.prevalence, plan.volume)
        print_text(f"{scores.name}: {about}. {use}The goal is the {plan.describe()}.")
        for name, section in sections.items():
            print(f"\n{name.replace('_', '-').upper()}")
            print_text(*section.sentences)
            for table in (*section.tables, *section.details):
                print_table(table)
    return 0 if found.standings[leader].point else 1


def _read_scores(args: argparse.Namespace, directions: dict[str, bool]) -> Scores:
    """The first model, in a table that has the other files' models too."""
    args.score = args.score or next(iter(args.model or ()), None)
    args.lower_is_positive = directions.get(args.score, args.lower_is_positive)
    # The roles are settled first, so that each file's labels are checked against these.
    alone = {"model_file": None, "id": args.id if args.labels or not args.model_file else None}
    scores = load_scores(args.file, argparse.Namespace(**vars(args) | alone))
    for path in args.model_file or ():
        table = join_models(scores, read_table(path, encoding=args.encoding), args.id)
        scores = DataSet(table, scores.roles).scores
        print_notes(table.notes[-1:])
    print_notes(scores.table.conflicts)
    return scores


def _check(args: argparse.Namespace) -> None:
    if args.second and args.held_out:
        raise InputError("Give one file to report on, not two.")
    args.held_out = args.held_out or args.second
    if args.held_out and args.model_file:
        raise InputError("A second file must hold every model: drop ", Option("model_file"), ".")
    if args.flips and args.flips == args.recalibrated:
        raise InputError("Give ", Option("flips"), " and ", Option("recalibrated"), " a file each.")
    if args.held_out and args.labels:
        raise InputError("A second file must hold its own labels: drop ", Option("labels"), ".")


def _asked_for(
    args: argparse.Namespace, lineup: Lineup, scores: Scores
) -> Iterator[tuple[str, Section]]:
    (name, first), plan = next(iter(lineup.curves.items())), lineup.plan
    is_by_period = args.every or args.time not in (None, NONE)
    uses_threshold = args.segment or args.flips or args.fold or scores.held_out or is_by_period
    if args.threshold is not None and not uses_threshold:
        raise InputError(
            "A threshold is checked on held-out rows, or with ",
            Option("fold"),
            ", ",
            Option("segment"),
            ", ",
            Option("time"),
            " or ",
            Option("flips"),
            ".",
        )
    kept = {} if args.threshold is None else {name: _threshold(first, plan, args.threshold)}
    if args.fold:
        yield "folds", folds_section(lineup.by_fold(args.fold, kept))
    if scores.held_out:
        yield "held_out", held_out_section(lineup.held_out(scores, kept))
    own = plan.apply(scores.curve)  # The first model keeps the rows that another one lacks.
    if is_by_period:
        history = history_of(scores, plan, args.every)
        found = follow(history, _threshold(own, plan, args.threshold))
        yield "periods", periods_section(with_retuning(found, history, retuned_thresholds(history)))
    if args.segment:
        groups, at = scores.groups(args.segment), _threshold(own, plan, args.threshold)
        yield "segments", segments_section(by_segment(own, groups, at, plan))
    if args.flips:
        yield "flips", _flips(args, lineup)
    is_tuned = (args.bins, args.binning, args.harm) != (_BINS, "auto", 0)
    if args.calibration or args.recalibrated or args.recalibration or is_tuned:
        ask_if_percentages(scores.raw)
        study = CalibrationStudy(scores.raw, judged_curve(scores, plan), args.bins, args.binning)
        yield "calibration", _calibration(args, study, plan.seed)


def _threshold(curve: Curve, plan: Plan, typed: str | None = None) -> float:
    point = plan.choose(curve).flag if typed is None else curve.at(read_threshold(typed))
    return point.threshold


def _flips(args: argparse.Namespace, lineup: Lineup) -> Section:
    curves, names = lineup.curves, list(lineup.curves)
    a, b = names[0], names[min(1, len(names) - 1)]
    before = _threshold(curves[a], lineup.plan, args.threshold)
    after = _threshold(curves[b], lineup.plan)
    found = flips(curves[a], before, curves[b], after)
    _write(args, args.flips, lineup.flipped_rows(found))
    return flips_section(found, [(a, before), (b, after)], lineup.scores)


def _calibration(args: argparse.Namespace, study: CalibrationStudy, seed: int) -> Section:
    why_not = ""
    try:
        study = replace(study, fits=fit_each_method(study.curve, seed))
    except InputError as error:
        if args.recalibrated or study.given is None:
            raise
        why_not = Message(*error.parts)
    section = calibration_section(study, args.harm, args.recalibration, why_not)
    if args.recalibrated:
        _write(args, args.recalibrated, study.rows(args.recalibration))
    return section


def _write(args: argparse.Namespace, path: str, rows: Any) -> None:
    inputs = [*options.inputs_of(args), args.held_out]
    write_file(path, table_bytes(rows, path), inputs=inputs)
    print_notes([f"Wrote {path}."])
