"""OptimalThresholdFinder's commands, on headerless tab-separated text.

Metrics: thr (the threshold), prc (precision), tpr (recall), fms (F-measure), tnr, npv, fdr, fpr
and acc, or their letters in -F. Tied scores move together, and a printed threshold gives exactly
the printed result.
"""

from __future__ import annotations

import argparse
import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from thresholdlab.cli.inputs import print_notes
from thresholdlab.cli.options import amount
from thresholdlab.cli.output import print_bytes
from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.classes import key
from thresholdlab.core.curve.curve import Curve, sweep_rows
from thresholdlab.core.curve.decimals import shortest_between
from thresholdlab.core.curve.metrics import Counts, Metric, f_beta, metric
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import threshold_text
from thresholdlab.core.selection.goals import Constraint, Goal, GoalNotMetError
from thresholdlab.core.text import counted, quoted
from thresholdlab.io.formats.arrays import factorize, to_arrow, to_mask, to_numpy
from thresholdlab.io.formats.delimited import HEAD_BYTES, ONE_COLUMN
from thresholdlab.io.formats.source import read_bytes, to_utf8, unpack
from thresholdlab.io.formats.table import Table
from thresholdlab.io.formats.write import write_file
from thresholdlab.io.layouts.cells import read_numbers
from thresholdlab.io.layouts.decoding import refuse_infinite
from thresholdlab.io.rows import LeftOut

LETTERS = {"T": "thr", "p": "prc", "d": "fdr", "r": "tpr", "t": "tnr"}
LETTERS |= {"f": "fpr", "a": "acc", "n": "npv", "F": "fms"}
FORMAT = ":".join(f"%{letter}" for letter in LETTERS)
LETTERS["A"] = "alpha"
_DEFAULT_BOUND = 0.95
_NEGLIGIBLE_ALPHA = 1e-11


def configure(parser: argparse.ArgumentParser) -> None:
    named: dict[str, Any] = {"choices": list(LETTERS.values()), "type": _spelt_out}
    column: dict[str, Any] = {"metavar": "N", "type": _whole, "required": True}
    add = parser.add_argument_group("the input").add_argument
    add("-I", "--inputfile", dest="file", default="-", help="the file to read (standard input)")
    add("-A", "--actualcol", dest="label", help="the column of labels, from 0", **column)
    add("-P", "--predictedcol", dest="score", help="the column of scores, from 0", **column)
    add("-q", "--pc", dest="positive", default="1", help="the positive label (1)")
    add("-w", "--nc", dest="negative", default="0", help="the negative label (0)")
    add("-C", "--C", dest="above", type=amount, help="instead, labels above this are positive")
    add("-a", "--alpha", type=amount, default=0.5, help="F = 1/(α/P + (1−α)/R) (0.5)")
    add = parser.add_argument_group("the search: maximise X subject to Z >= V").add_argument
    add("-t", "--target", metavar="X", help="the metric to maximise", **named)
    add("-Y", "--argument", metavar="Z", help="the metric to keep up", **named)
    add("-M", "--argval", metavar="V", type=amount, help=f"its least value ({_DEFAULT_BOUND})")
    add("--auc", action="store_true", help="print the area under the ROC curve")
    add = parser.add_argument_group("files to write; - is standard output").add_argument
    add("-p", "--plot", metavar="FILE", help="the points of a curve, sorted by x")
    add("-x", "--xaxis", metavar="X", default="fpr", help="its first column (fpr)", **named)
    add("-y", "--yaxis", metavar="Y", default="tpr", help="its second column (tpr)", **named)
    add("-n", "--points", metavar="N", type=_whole, default=10_000, help="at most (10,000)")
    add("-O", "--outputfile", dest="table", metavar="FILE", help="the metrics at every score")
    layout = f"its columns ({FORMAT.replace('%', '%%')}); %%A is alpha"
    add("-F", "--formatstring", dest="format", default=FORMAT, help=layout)
    parser.allow_abbrev = True  # as getopt does


def run(args: argparse.Namespace) -> int:
    _check(args)
    table = _Metrics(_read(args), args.alpha)
    if args.table:
        _write(args.table, table.lines(args.format, np.arange(len(table.keys))[:0:-1]), args)
    if args.plot:
        _write(args.plot, table.curve_points(args.xaxis, args.yaxis, args.points), args)
    if args.auc:
        print(f"AUC = {table.curve.auc:.6g}")
    if args.target:
        bound = _DEFAULT_BOUND if args.argval is None else args.argval
        print(table.optimum(args.target, args.argument, bound))
    return 0


@dataclass(frozen=True)
class _Metrics:
    """The metrics under their old names, at every threshold from "flag nothing" down."""

    curve: Curve
    alpha: float

    @property
    def keys(self) -> Floats:
        return self.curve.ranking.keys

    @cached_property
    def counts(self) -> Counts:
        return self.curve.counts(self.keys)

    def values(self, name: str) -> Floats:
        if name == "thr":
            return self.keys
        if name == "alpha":
            return np.full(len(self.keys), self.alpha)
        if name != "fms":
            return self.counts["precision" if name == "prc" else name]
        if min(self.alpha, 1 - self.alpha) < _NEGLIGIBLE_ALPHA:
            return metric("precision" if self.alpha > 0.5 else "recall")(self.counts)
        return f_beta(math.sqrt((1 - self.alpha) / self.alpha))(self.counts)

    def texts(self, name: str, rows: np.ndarray, least: float = -math.inf) -> list[str]:
        """Six digits, or for a threshold the shortest decimal, from `least`, that does the same."""
        if name != "thr":
            return [f"{value:.6g}" for value in self.values(name)[rows].tolist()]
        below, above = self.curve.ranking.neighbours(self.keys[rows])
        floor = np.nextafter(least, -np.inf)
        thresholds = shortest_between(np.where(above >= least, below.clip(floor), below), above)
        return ["inf" if each == math.inf else threshold_text(each) for each in thresholds.tolist()]

    def optimum(self, target: str, argument: str | None, bound: float) -> str:
        merit = self.values(target)
        limits = (Constraint(_given(self.values(argument)), ">=", bound),) if argument else ()
        # Were infinity a threshold to aim for, it would win whenever it is allowed.
        goal = Goal(_given(np.where(np.isinf(merit), np.nan, merit)), limits)
        winner = np.flatnonzero(goal.winners(self.counts))[:1]
        if not len(winner):
            raise GoalNotMetError(f"No threshold gives both {target} and {argument} a value.")
        least = bound if argument == "thr" else -math.inf
        fields = {"Optimal threshold": "thr", "Target function": target, "Argument": argument}
        shown = {name: self.texts(name, winner, least)[0] for name in fields.values() if name}
        if argument and goal.shortfall(self.counts)[winner] > 0:
            raise GoalNotMetError(
                f"No threshold gives {argument} >= {bound:g}. The nearest is {shown['thr']}, with "
                f"{argument} {shown[argument]}."
            )
        if winner == 0:
            print_notes(["The threshold inf means: flag nothing."])
        return "\t".join(f"{title} = {shown[name]}" for title, name in fields.items() if name)

    def lines(self, layout: str, rows: np.ndarray) -> str:
        """The rows in a layout such as `%T:%p`, where a colon is a tab."""
        columns = [
            self.texts(LETTERS[part[1]], rows) if _is_field(part) else [_literal(part)] * len(rows)
            for part in filter(None, re.split("(%.?)", layout + "\n"))
        ]
        return "".join(map("".join, zip(*columns, strict=True)))

    def curve_points(self, x: str, y: str, most: int) -> str:
        xs = self.values(x)
        rows = np.flatnonzero(np.isfinite(xs) & np.isfinite(self.values(y)))
        if len(rows) and xs[rows[0]] > xs[rows[-1]]:
            rows = rows[::-1]  # so that points with the same x follow the curve
        rows = rows[np.argsort(xs[rows], kind="stable")]
        rows = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]
        letters = {name: letter for letter, name in LETTERS.items()}
        return self.lines(f"%{letters[x]}:%{letters[y]}", rows)


def _check(args: argparse.Namespace) -> None:
    fields = [part for part in re.findall("%.?", args.format) if part != "%%"]
    outputs = [Path(name).resolve() for name in (args.plot, args.table) if name and name != "-"]
    problems = {
        "Nothing is asked for. Give --target, --auc, -p or -O.": not (
            args.target or args.auc or args.plot or args.table
        ),
        "--argument needs a --target to maximise.": args.argument and not args.target,
        "--argval needs an --argument to bound.": args.argval is not None and not args.argument,
        "-A and -P name the same column.": args.label == args.score,
        "-a is alpha, not beta, and runs from 0 to 1.": not 0 <= args.alpha <= 1,
        "-n must be at least 1.": args.points < 1,
        "-p and -O name the same file.": len(set(outputs)) < len(outputs),
        f"-F takes {FORMAT.replace(':', ' ')} %A and %%.": not (
            fields and all(map(_is_field, fields))
        ),
    }
    for problem, is_present in problems.items():
        if is_present:
            raise InputError(problem)


def _read(args: argparse.Namespace) -> Curve:
    table, label = _read_columns(args.file, [args.label, args.score]), str(args.label)
    if args.above is None:
        names = [args.negative, args.positive]
        sides = [_has_label(table, label, name) for name in names]
    else:
        names, labels = (
            [f"up to {args.above:g}", f"above {args.above:g}"],
            read_numbers(table, label, censored=False),
        )
        sides = [labels <= args.above, labels > args.above]
    if (sides[0] & sides[1]).any():
        raise InputError("-q and -w name the same label.")
    rows = sides[0] | sides[1]
    scores, is_positive = _numbers_in(table, str(args.score), rows), sides[1][rows]
    left_out = LeftOut.of(np.isnan(scores), is_positive, names)
    scores, is_positive = left_out.dropped_from(scores), left_out.dropped_from(is_positive)
    for name, is_absent in zip(names, (is_positive.all(), not is_positive.any()), strict=True):
        if is_absent:
            raise InputError(
                f"No row has a score and the label {quoted(name)} in column {label}, and a "
                "threshold needs two classes. Check -A, and -q and -w or -C."
            )
    ignored = int((~rows).sum())
    print_notes([f"Ignored {counted(ignored, 'row')} with another label." * bool(ignored)])
    print_notes([left_out.sentence])
    return sweep_rows(is_positive, scores)


def _read_columns(source: str, positions: list[int]) -> Table:
    """These columns as text, each named by its position. Blank lines are skipped."""
    text, _ = to_utf8(unpack(read_bytes(source)), None)
    try:
        [lines] = pa.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text or b"\n")),
            pa.csv.ReadOptions(column_names=["line"], block_size=8 * HEAD_BYTES),
            pa.csv.ParseOptions(delimiter=ONE_COLUMN, quote_char=False, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types={"line": pa.string()}),
        ).columns
    except pa.ArrowInvalid as error:
        raise InputError(f"The input is not tab-separated text: {quoted(error)}.") from None
    is_filled = to_mask(pc.match_substring_regex(lines, r"\S"))
    if not is_filled.any():
        raise InputError("The input has no rows of data.")
    rows, filled = pc.split_pattern(lines.filter(to_arrow(is_filled)), "\t"), is_filled.nonzero()[0]
    widths = to_numpy(pc.list_value_length(rows))
    if (is_short := widths <= max(positions)).any():
        at = is_short.argmax()
        raise InputError(
            f"Row {filled[at] + 1:,} has {counted(widths[at], 'tab-separated cell')}, and so no "
            f"column {max(positions)}. Columns are counted from 0."
        )
    cells = {str(at): pc.list_flatten(pc.list_slice(rows, at, at + 1)) for at in positions}
    # Quotes bind nothing here, as names may hold stray ones, but some tools put them round cells.
    cells = {name: pc.utf8_trim(column, '"') for name, column in cells.items()}
    return Table(name=source, data=pa.table(cells), first_row=1, positions=filled)


def _has_label(table: Table, column: str, label: str) -> Bools:
    """Which rows have this label, however it is spelt."""
    codes, values = factorize(table.data[column])
    return np.array([key(value) == key(label) for value in values.to_pylist()])[codes]


def _numbers_in(table: Table, column: str, rows: Bools) -> np.ndarray:
    """The numbers in these rows, NaN where one is missing. Other rows may hold anything."""
    positions = table.row_numbers(rows.nonzero()[0]) - table.first_row
    chosen = replace(table, data=table.data.filter(to_arrow(rows)), positions=positions)
    values = read_numbers(chosen, column, censored=False)
    refuse_infinite(chosen, column, np.isinf(values))
    return values


def _write(name: str, text: str, args: argparse.Namespace) -> None:
    if name == "-":
        print_bytes(text.encode())
    else:
        write_file(name, text.encode(), inputs=[args.file])


def _given(values: Floats) -> Metric:
    """Values that are already worked out, as a metric to maximise."""
    return Metric("", "", "", "", lambda _: values)


def _is_field(part: str) -> bool:
    return part[:1] == "%" and part[1:] in LETTERS


def _literal(part: str) -> str:
    return "%" if part == "%%" else part.replace(":", "\t")


def _spelt_out(name: str) -> str:
    return LETTERS.get(name, name)


def _whole(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)
