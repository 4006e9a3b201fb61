"""Compare models, folds, held-out data and segments, and check calibration.

With no option, the columns that look like models' scores are compared. Each option adds a section.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from thresholdlab.cli import options
from thresholdlab.cli.inputs import load_table, print_notes
from thresholdlab.cli.output import print_json, print_table, print_text
from thresholdlab.core.calibration.recalibration import METHODS as RECALIBRATIONS, recalibrate
from thresholdlab.core.calibration.reliability import (
    BINNINGS,
    calibration,
    net_benefit,
    not_probabilities,
)
from thresholdlab.core.comparison.models import compare_models, flips
from thresholdlab.core.comparison.segments import by_segment
from thresholdlab.core.comparison.validation import by_fold, by_split, held_out, split_roles
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import CELLS, STANDARD_KEYS, Counts
from thresholdlab.core.curve.point import Point
from thresholdlab.core.curve.wording import setting
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import read_threshold, threshold_text
from thresholdlab.core.selection.plan import METHODS, Plan
from thresholdlab.decision.compare import (
    Models,
    curves_of,
    flipped_rows,
    read_again,
    read_models,
    shared,
    usual_models,
    with_column,
)
from thresholdlab.io.formats.write import csv_bytes, write_file
from thresholdlab.report import calibration as calibration_words, comparison as words
from thresholdlab.report.summary import TextTable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="COL", action="append", help="a score column; repeat it")
    parser.add_argument(
        "--max-fpr",
        metavar="P",
        type=options.amount,
        default=0.1,
        help="for the partial AUC (default 0.1)",
    )
    options.add_json(parser)
    add = parser.add_argument_group("folds and held-out data").add_argument
    add("--fold", metavar="COL", help="tune on the other folds and score on each")
    add("--split", metavar="COL", help="tune on one part and report on another")
    add("--tune-on", metavar="PART", help="by default the validation or training part")
    add("--report-on", metavar="PART", help="by default the test part")
    add = parser.add_argument_group(
        "the first model's segments, flips and calibration"
    ).add_argument
    add("--segment", metavar="COL", help="results by group at one shared threshold")
    add("--threshold", metavar="T", help="that threshold (default: the best for the goal)")
    add(
        "--flips",
        metavar="CSV",
        help="write the rows that flip at the second (or only) model's best threshold",
    )
    add("--calibration", action="store_true", help="reliability, recalibration and net benefit")
    add("--bins", metavar="N", type=int, default=10, help="for the reliability table (default 10)")
    add("--binning", choices=BINNINGS, default="uniform", help="equal widths or equal numbers")
    add("--harm", metavar="X", type=options.amount, default=0.0, help="of a test, for net benefit")
    add("--recalibrated", metavar="CSV", help="write the rows with their recalibrated chances")
    add(
        "--recalibration",
        choices=RECALIBRATIONS,
        help="by default Platt, unless isotonic does better",
    )
    options.add_goal(parser)
    add = parser.add_argument_group("the way of choosing").add_argument
    add("--method", choices=METHODS, help="best on these rows (default), or expected on new ones")
    add("--confidence", metavar="C", type=options.amount, help="guarantee the constraints")
    options.add_assumptions(parser)
    options.add_file(parser)
    parser.add_argument("second", metavar="SECOND", nargs="?", help="a second file to report on")


@dataclass(frozen=True)
class Section:
    name: str
    result: Any
    sentences: Sequence[str]
    tables: Sequence[TextTable] = ()
    is_met: bool = True


def run(args: argparse.Namespace) -> int:
    _check(args)
    args.score = args.score or next(iter(args.model or ()), None)
    scores, plan = options.scores_from(args), Plan(**options.plan_options(args))
    models = read_models(scores, [args.score, *args.model] if args.model else usual_models(scores))
    if dropped := len(scores) - len(shared(models)):
        print_notes([f"Rows left out because not every model scores them: {dropped:,}."])
    sections = list(_Job(args, plan, models, curves_of(models, plan)).sections())
    if args.json:
        results = {each.name: _plain(each.result, plan) for each in sections}
        print_json({"positive": scores.positive, "plan": plan} | results)
    else:
        print_text(
            f"{scores.name}: positive: {scores.roles.label} = {scores.positive}; "
            f"first model: {next(iter(models))}. "
            f"{setting(plan.prevalence, plan.volume)}The goal is the {plan.describe()}."
        )
        for each in sections:
            print(f"\n{each.name.replace('_', '-').upper()}")
            print_text(*each.sentences)
            for table in each.tables:
                print_table([[cell.replace("\xa0", " ") for cell in row] for row in table])
    return int(not all(each.is_met for each in sections))


def _check(args: argparse.Namespace) -> None:
    if args.split and args.second:
        raise InputError("Report on a part of the split or on a second file, not both.")
    if (args.tune_on or args.report_on) and not args.split:
        raise InputError("--tune-on and --report-on name parts of a column: give it with --split.")
    if args.threshold is not None and not (args.segment or args.flips):
        raise InputError("--threshold applies to --segment and --flips: give one of them.")
    if args.flips and args.flips == args.recalibrated:
        raise InputError("Give --flips and --recalibrated a file each.")
    if args.second and args.labels:
        raise InputError("A second file must hold its own labels, so it cannot go with --labels.")


@dataclass(frozen=True)
class _Job:
    args: argparse.Namespace
    plan: Plan
    models: Models
    curves: Mapping[str, Curve]

    def sections(self) -> Iterator[Section]:
        args = self.args
        yield self._models()
        if args.fold:
            groups = shared(self.models).groups(args.fold)
            found = {name: by_fold(curve, groups, self.plan) for name, curve in self.curves.items()}
            tables = [words.fold_table(each, name) for name, each in found.items()]
            yield Section(
                "folds", found, words.fold_sentences(found), [words.fold_summary(found), *tables]
            )
        if args.split or args.second:
            yield self._held_out()
        if args.segment:
            groups = shared(self.models).groups(args.segment)
            parts = by_segment(self._first, groups, self._threshold(), self.plan)
            yield Section(
                "segments", parts, words.segment_sentences(parts), [words.segment_table(parts)]
            )
        if args.flips:
            yield self._flips()
        if args.calibration or args.recalibrated or args.recalibration:
            yield self._calibration()

    @property
    def _first(self) -> Curve:
        return next(iter(self.curves.values()))

    def _threshold(self) -> float:
        if self.args.threshold is not None:
            return self._first.at(read_threshold(self.args.threshold)).threshold
        return self.plan.choose(self._first).flag.threshold

    def _models(self) -> Section:
        found = compare_models(self.curves, self.plan, max_fpr=self.args.max_fpr)
        leader, *others = found.standings.values()
        duels = [found.duel(leader.name, other.name) for other in others]
        sentences = words.duel_sentences(found, *duels)
        result = {"max_fpr": found.max_fpr, "standings": [leader, *others], "duels": duels}
        return Section("models", result, sentences, [words.model_table(found)], bool(leader.point))

    def _held_out(self) -> Section:
        args, plan, scores = self.args, self.plan, shared(self.models)
        if args.second:
            later = read_again(self.models, load_table(args.second, args))
            print_notes([shared(later).describe_left_out()])
            curves, names = curves_of(later, plan), (scores.name, shared(later).name)
            found = {name: held_out(each, curves[name], plan) for name, each in self.curves.items()}
        else:
            groups = scores.groups(args.split)
            names = split_roles(groups[1], args.tune_on, args.report_on)
            found = {
                name: by_split(curve, groups, plan, tune_on=names[0], report_on=names[1])
                for name, curve in self.curves.items()
            }
        result = {"tuned_on": names[0], "reported_on": names[1], "models": found}
        tables = [words.held_out_table(each, name, *names) for name, each in found.items()]
        return Section("held_out", result, words.held_out_sentences(found, *names), tables)

    def _flips(self) -> Section:
        scores, names = shared(self.models), list(self.curves)[:2]
        other = self.curves[names[-1]]
        thresholds = self._threshold(), self.plan.choose(other).flag.threshold
        found = flips(self._first, thresholds[0], other, thresholds[1])
        self._write(self.args.flips, flipped_rows(scores, found))
        rules = list(zip((names[0], names[-1]), thresholds, strict=True))
        result = {name: value for name, value in vars(found).items() if isinstance(value, float)}
        first, second = (f"{name} at {threshold_text(at)}" for name, at in rules)
        sentences = [
            f"The first rule is {first}, and the second {second}.",
            *words.flip_sentences(found, scores.positive, scores.negative),
        ]
        return Section("flips", result | {"rows": len(found.rows), "rules": rules}, sentences)

    def _calibration(self) -> Section:
        args, curve, scores, say = self.args, self._first, shared(self.models), calibration_words
        bins = {"bins": args.bins, "binning": args.binning}
        given = calibration(curve, **bins) if curve.is_probability else None
        sentences = say.calibration_sentences(given, curve) if given else [not_probabilities(curve)]
        tables = [say.bins_table(given)] if given else []
        try:
            fits = {m: recalibrate(curve, m, seed=self.plan.seed) for m in RECALIBRATIONS}
        except InputError as error:
            if args.recalibrated or given is None:
                raise
            fits, sentences = {}, [*sentences, str(error)]
        judged = {method: calibration(fit.out_of_fold, **bins) for method, fit in fits.items()}
        if fits:
            sentences += say.recalibration_sentences(given, judged)
        if args.recalibrated:
            chances = fits[args.recalibration or say.best_method(judged)](scores.score)
            self._write(args.recalibrated, with_column(scores.rows(slice(None)), "chance", chances))
        benefit = net_benefit(curve if given else fits["platt"].out_of_fold, harm=args.harm)
        result = {
            "model": scores.roles.score,
            "given": given,
            "recalibrated": {m: vars(judged[m]) | {"formula": fits[m].formula} for m in fits},
            "net_benefit": benefit.to_dict("records"),
        }
        tables.append(say.recalibration_table(given, judged))
        return Section("calibration", result, [*sentences, say.benefit_sentence(benefit)], tables)

    def _write(self, path: str, rows: Any) -> None:
        write_file(path, csv_bytes(rows), inputs=[*options.inputs_of(self.args), self.args.second])
        print_notes([f"Wrote {path}."])


def _plain(value: Any, plan: Plan) -> Any:
    """Results as JSON, with each point in the shape that `evaluate --json` gives."""
    if isinstance(value, Point):
        return value.as_dict([plan.optimize])
    if isinstance(value, Counts):
        metrics = {key: float(value[key]) for key in (*STANDARD_KEYS, plan.optimize)}
        return {"counts": {cell: getattr(value, cell) for cell in CELLS}, "metrics": metrics}
    if is_dataclass(value):
        names = (f.name for f in fields(value) if f.repr and f.name != "plan")
        value = {name: getattr(value, name) for name in names}
    if isinstance(value, dict):
        return {key: _plain(item, plan) for key, item in value.items()}
    return [_plain(item, plan) for item in value] if isinstance(value, list | tuple) else value
