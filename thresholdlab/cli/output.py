"""Results on standard output."""

from __future__ import annotations

import argparse
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

from thresholdlab.cli.inputs import NOTED, for_terminal, printable
from thresholdlab.cli.options import inputs_of
from thresholdlab.decision.record import Record
from thresholdlab.io.formats.write import table_pieces, to_json, write_file
from thresholdlab.report import summary

_LINES = textwrap.TextWrapper(100, break_long_words=False, break_on_hyphens=False)


def print_json(value: Any) -> None:
    print_bytes(to_json(value))


def print_bytes(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)


def write_output(args: argparse.Namespace, content: Any) -> None:
    """Write bytes, or a table in the format named, to `--output`, which may not be an input."""
    pieces = [content] if isinstance(content, bytes) else table_pieces(content, args.output)
    if args.output == "-":
        print_bytes(b"".join(pieces))
    else:
        write_file(args.output, pieces, inputs=inputs_of(args))
        print(f"Wrote {printable(args.output)}.", file=sys.stderr)


def print_text(*sentences: str) -> None:
    for sentence in sentences:
        print(_LINES.fill(for_terminal(sentence)))


def print_table(table: Sequence[Sequence[str]]) -> None:
    """Names to the left and values to the right, after a blank line."""
    from tabulate import simple_separated_format, tabulate

    rows = [[for_terminal(cell.replace("\xa0", " ")) for cell in row] for row in table]
    gaps = simple_separated_format("   ")
    print()
    print(tabulate(rows, tablefmt=gaps, stralign="right", colalign=["left"], disable_numparse=True))


def print_record(record: Record, *, everything: bool) -> None:
    how = (
        summary.rows_counted(record)
        if record.by_hand and not record.basis
        else summary.reason(record)
    )
    print_text(summary.about(record), "", f"{record.rule}. {how}", record.sentence)
    for table in summary.tables(record, everything=everything).values():
        print_table(table)
    print_text("", *(each for each in summary.remarks(record) if each not in NOTED))
