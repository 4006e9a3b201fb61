"""`thresholdlab`: find the command, run it, and turn errors into messages and exit statuses.

A command is a module with `configure(parser)` and `run(args) -> int`. Only the one asked for is
imported, which keeps start-up short.
"""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from thresholdlab.cli.inputs import for_terminal
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import GoalNotMetError

DONE, GOAL_NOT_MET, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
COMMANDS = {
    "evaluate": "counts and metrics at a threshold",
    "choose": "find the threshold that fits a goal",
    "compare": "compare models, folds and segments, and check calibration",
    "check": "test a saved decision on new labelled data",
    "apply": "write rows with their decisions",
    "report": "write the decision as one HTML file",
    "adjust": "move probabilities to other class priors",
    "summarize": "reduce files of any size to a table of counts",
    "otf": "OptimalThresholdFinder's commands",
}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        # A redirected stream's own encoding, as on Windows, may lack ≥ or the user's class names.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    name = words.pop(0) if words and words[0] in COMMANDS else None
    command = import_module(f"thresholdlab.cli.{name or 'dashboard'}")
    listing = "\n".join(f"  {word:<10} {summary}" for word, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog=f"thresholdlab {name or ''}".strip(),
        description=command.__doc__,
        epilog=None if name else f"other commands, each with its own --help:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.configure(parser)
    try:
        status = command.run(parser.parse_intermixed_args(words))
        sys.stdout.flush()
        return status
    except (InputError, GoalNotMetError) as error:
        print(f"error: {for_terminal(error)}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else GOAL_NOT_MET
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would flush again on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
