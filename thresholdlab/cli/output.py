"""Results on standard output."""

from __future__ import annotations

import argparse
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

from thresholdlab.cli.inputs import printable
from thresholdlab.cli.options import inputs_of
from thresholdlab.decision.record import Record
from thresholdlab.io.formats.write import to_json, write_file
from thresholdlab.report import summary

_WIDTH = 100


def print_json(value: Any) -> None:
    print_bytes(to_json(value))


def print_bytes(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)


def write_output(args: argparse.Namespace, data: bytes) -> None:
    """To standard output, or atomically to the file of `--output`, which may not be an input."""
    if args.output == "-":
        print_bytes(data)
    else:
        write_file(args.output, data, inputs=inputs_of(args))
        print(f"Wrote {printable(args.output)}.", file=sys.stderr)


def print_text(*sentences: str) -> None:
    for sentence in sentences:
        print(
            textwrap.fill(
                printable(sentence), _WIDTH, break_long_words=False, break_on_hyphens=False
            )
        )


def print_table(table: Sequence[Sequence[str]]) -> None:
    """Names to the left and values to the right, after a blank line."""
    rows = [[printable(cell) for cell in row] for row in table]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    print()
    for name, *cells in rows:
        values = (cell.rjust(width) for cell, width in zip(cells, others, strict=True))
        print("   ".join([name.ljust(first), *values]).rstrip())


def print_record(record: Record, *, everything: bool) -> None:
    data, columns = record.data, record.rule.columns
    print_text(
        f"{data.name}: {data.positives + data.negatives:,} cases; positive: {columns.label} = "
        f"{record.rule.positive} ({data.positives:,})."
    )
    print()
    print_text(
        f"{record.rule}." + ("" if record.by_hand else f" {summary.reason(record)}"),
        record.sentence,
    )
    print_table(summary.matrix(record))
    print_table(summary.results(record, everything=everything))
    print()
    print_text(*summary.remarks(record))
    if record.auc is not None and record.auc < 0.5 and not record.rule.lower_is_positive:
        print_text(
            "The AUC is below chance. If lower scores mean positive, add --lower-is-positive."
        )
