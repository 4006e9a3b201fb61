"""`thresholdlab`: find the command, run it, and turn errors into messages and exit statuses.

A command is a module with `configure(parser)` and `run(args) -> int`. Only the one asked for is
imported, which keeps start-up short.
"""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from typing import Any, BinaryIO, TextIO, cast

from thresholdlab.cli.inputs import NOTED, for_terminal
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.text import clinical_terms

GOAL_NOT_MET, BAD_INPUT, INTERRUPTED = 1, 2, 130
COMMANDS = {
    "evaluate": "counts and metrics at a threshold",
    "choose": "find the threshold that fits a goal",
    "compare": "compare models, folds and segments, and check calibration",
    "check": "test a saved decision on new labelled data",
    "apply": "write rows with their decisions",
    "code": "print the decision as Python, SQL or scikit-learn code",
    "report": "write the decision as one HTML file",
    "adjust": "move probabilities to other class priors",
    "summarize": "reduce files of any size to a table of counts",
    "otf": "OptimalThresholdFinder's commands",
}
_COLUMNS, _COSTS = "label score positive", "cost-fn cost-fp prevalence"
_USUAL = {
    "evaluate": ("scores.csv --threshold 0.5", f"threshold {_COSTS} per {_COLUMNS} json"),
    "choose": (
        "scores.csv --require 'recall>=0.9' --save decision.json",
        f"optimize require confidence {_COSTS} per {_COLUMNS} save json",
    ),
    "compare": (
        "scores.csv",
        "model fold segment every calibration optimize require label positive json",
    ),
    "check": ("decision.json new.csv", "strict unlabelled every time label score labels json"),
    "report": (
        "decision.json scores.csv -o report.html",
        "output optimize require label score clinical",
    ),
    "apply": ("decision.json new.csv -o decided.csv", "output score"),
}
"""For the commands with many options: an example, and those that most people need."""
_WORDING_RESULTS = ("evaluate", "choose", "compare", "check", "report")


def main(argv: Sequence[str] | None = None) -> int:
    # Collecting every module's objects on the way out takes a seventh of a short command's time.
    atexit.register(gc.freeze)
    NOTED.clear()
    with redirect_stdout(_guarded(sys.stdout)), redirect_stderr(_guarded(sys.stderr)):
        try:
            return _run(list(sys.argv[1:] if argv is None else argv))
        except (InputError, GoalNotMetError) as error:
            print(f"error: {for_terminal(error)}", file=sys.stderr)
            return BAD_INPUT if isinstance(error, InputError) else GOAL_NOT_MET
        except OSError as error:  # such as a full disk, which must not pass for a failed check
            with suppress(OSError):
                print(f"error: {for_terminal(error)}", file=sys.stderr)
            return BAD_INPUT
        except KeyboardInterrupt:
            return INTERRUPTED


def _run(words: list[str]) -> int:
    name = words.pop(0) if words and words[0] in COMMANDS else None
    if name and threading.current_thread() is threading.main_thread():
        # Leaving by an exception removes a file that is half written.
        signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    command = import_module(f"thresholdlab.cli.{name or 'dashboard'}")
    listing = "\n".join(f"  {word:<10} {summary}" for word, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog=f"thresholdlab {name or ''}".strip(),
        description=command.__doc__,
        epilog=None if name else f"other commands, each with its own --help:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.register("action", None, _Once)
    command.configure(parser)
    if name in _WORDING_RESULTS:
        meaning = "say sensitivity, specificity, PPV, NPV and likelihood ratios"
        parser.add_argument("--clinical", action="store_true", help=meaning)
    if name in _USUAL:
        parser.usage = f"%(prog)s {_arguments(parser)} [options]"
        parser.add_argument("--help-all", action="help", help="list every option")
        if {"-h", "--help"} & set(words):
            print(_short_help(parser, *_USUAL[name]))
            return 0
    args = parser.parse_intermixed_args(words)
    with clinical_terms(getattr(args, "clinical", False)):
        return command.run(args)


def _arguments(parser: argparse.ArgumentParser) -> str:
    plain = (each for each in parser._actions if not each.option_strings)
    return " ".join(
        f"[{each.metavar}]" if each.nargs == "?" else str(each.metavar) for each in plain
    )


def _short_help(parser: argparse.ArgumentParser, example: str, usual: str) -> str:
    actions = {flag: each for each in parser._actions for flag in each.option_strings}
    formatter = argparse.RawDescriptionHelpFormatter(parser.prog, max_help_position=26)
    formatter.add_usage(parser.usage, [], [])
    formatter.add_text(f"example: {parser.prog} {example}\n\n{parser.description}")
    formatter.start_section("the usual options")
    formatter.add_arguments([actions[f"--{flag}"] for flag in [*usual.split(), "help-all"]])
    formatter.end_section()
    return formatter.format_help().rstrip()


class _Once(argparse.Action):
    """An option with one value. Given two, argparse would take the last without a word."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        args: argparse.Namespace,
        value: Any,
        flag: str | None = None,
    ) -> None:
        given = vars(args).setdefault("given", {})
        if flag and given.setdefault(self.dest, value) != value:
            parser.error(f"{flag} takes one value, and is given {given[self.dest]!r} and {value!r}")
        setattr(args, self.dest, value)


class _Outlet(io.BufferedIOBase):
    """Output whose reader, such as `head`, may leave early without changing the exit status."""

    def __init__(self, stream: io.TextIOWrapper) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def write(self, data: Any) -> int:
        try:
            self._stream.buffer.write(data)
            self._stream.flush()
        except OSError as error:
            # Python would flush again on the way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if not isinstance(error, BrokenPipeError):
                raise OSError(f"Cannot write the output: {error.strerror}.") from None
        return len(data)


def _guarded(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    # A redirected stream's own encoding, as on Windows, may lack ≥ or the user's class names.
    outlet = cast(BinaryIO, _Outlet(stream))
    return io.TextIOWrapper(outlet, "utf-8", "backslashreplace", write_through=True)
