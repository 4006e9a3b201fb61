"""Open the dashboard, on FILE or on sample data."""

from __future__ import annotations

import argparse
import re
import socket
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from thresholdlab.cli.inputs import add_data_options, reading_from, roles_from
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.numbers import typed_number

_LOOPBACK = ("localhost", "127.0.0.1")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help="labels and scores")
    parser.add_argument("--port", metavar="N", type=int, help="default: 8501, or the next free one")
    parser.add_argument(
        "--host",
        metavar="H",
        help="listen on this address, such as 0.0.0.0 for a classroom (default: this machine only)",
    )
    parser.add_argument(
        "--allow-host",
        metavar="NAME",
        action="append",
        default=[],
        help="also answer to this host name, as behind a proxy; can be repeated",
    )
    parser.add_argument(
        "--keep",
        metavar="MINUTES",
        type=_positive,
        default=60,
        help="how long a visitor's work is kept after they leave (default: 60)",
    )
    parser.add_argument(
        "--memory",
        metavar="GB",
        type=_positive,
        default=4,
        help="the most data to hold for all visitors together (default: 4)",
    )
    parser.add_argument("--no-browser", action="store_true", help="don't open a browser")
    parser.add_argument("--version", action="version", version=version("thresholdlab"))
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    from streamlit.web import cli

    from thresholdlab.ui.paths import APP_ROOT
    from thresholdlab.ui.workspace.current import STORE

    if args.held_out:
        raise InputError(
            "Upload a second cohort in the sidebar. Leave out ", Option("held_out"), "."
        )
    options = streamlit_options(args)
    STORE.minutes, STORE.gigabytes = args.keep, args.memory
    if args.file:
        _open_on(args)
    cli.main(["run", str(APP_ROOT / "app.py"), *options], standalone_mode=False)
    return 0


def streamlit_options(args: argparse.Namespace) -> list[str]:
    host = args.host or "127.0.0.1"
    try:
        family, *_, address = socket.getaddrinfo(host, None)[0]
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((address[0], args.port or 0))
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host}, port {args.port or 'any'}: {error}") from None
    settings = {
        "server.address": host,
        "server.headless": args.no_browser,
        "server.port": args.port,
    }
    if host not in _LOOPBACK:
        # Visitors may know this machine by any name. Naming it also stops Streamlit from asking
        # an outside service for its public address.
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        settings |= {"server.allowedHosts": "*", "browser.serverAddress": name}
    options = [f"--{name}={value}" for name, value in settings.items() if value is not None]
    if names := [_host_name(text) for text in args.allow_host]:
        if "server.allowedHosts" not in settings:
            options += [f"--server.allowedHosts={name}" for name in (*_LOOPBACK, *names)]
        # A proxy may pass on its own Host, and then the browser's origin must be known by name.
        options += [f"--server.corsAllowedOrigins={name}" for name in names]
    return options


def _host_name(text: str) -> str:
    """The name alone, also from an address with a scheme, port or path."""
    found = re.fullmatch(r"(?:https?://)?([\w.-]+)(?::\d+)?(?:/.*)?", text.lower())
    if not found:
        raise InputError(f"{text!r} is no host name. Give one such as lab.example.org.")
    return found[1]


def _positive(text: str) -> float:
    if not (value := typed_number(text)) or value < 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return value


def _open_on(args: argparse.Namespace) -> None:
    """Make FILE what each new visitor sees, read again whenever it has changed on disk."""
    from thresholdlab.ui.workspace import Source, samples

    paths = [Path(name) for name in (args.file, args.labels) if name and name != "-"]

    @lru_cache(maxsize=1)
    def read(version: object) -> Source:
        name = "standard input" if args.file == "-" else Path(args.file).name
        source = Source(
            args.file, name, roles_from(args), reading_from(args), link={"file": "given"}
        )
        return source.setting(labels=args.labels, id=args.id, version=version)

    def opening() -> Source:
        found = (path.stat() for path in paths if path.is_file())
        return read(tuple((stat.st_mtime_ns, stat.st_size) for stat in found))

    # A bad file is reported here, before a browser opens.
    if (problem := opening().problem) and not opening().is_usable:
        raise problem
    samples.opening = opening
