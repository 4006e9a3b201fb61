"""Open the dashboard, on FILE or on sample data."""

from __future__ import annotations

import argparse
import socket
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from thresholdlab.cli.inputs import add_data_options, reading_from, roles_from
from thresholdlab.core.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help="labels and scores")
    parser.add_argument("--port", metavar="N", type=int, help="default: 8501, or the next free one")
    parser.add_argument(
        "--host",
        metavar="H",
        help="listen on this address, such as 0.0.0.0 for a classroom (default: this machine only)",
    )
    parser.add_argument("--no-browser", action="store_true", help="don't open a browser")
    parser.add_argument("--version", action="version", version=version("thresholdlab"))
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    from streamlit.web import cli

    from thresholdlab.ui.server import APP_ROOT

    options = streamlit_options(args)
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
    if host not in ("localhost", "127.0.0.1"):
        # Visitors may know this machine by any name. Naming it also stops Streamlit from asking
        # an outside service for its public address.
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        settings |= {"server.allowedHosts": "*", "browser.serverAddress": name}
    return [f"--{name}={value}" for name, value in settings.items() if value is not None]


def _open_on(args: argparse.Namespace) -> None:
    """Make FILE what each new visitor sees, read again whenever it has changed on disk."""
    from thresholdlab.ui.source import Source
    from thresholdlab.ui.workspace import samples

    paths = [Path(name) for name in (args.file, args.labels) if name and name != "-"]

    @lru_cache(maxsize=1)
    def read(_state: object) -> Source:
        name = "standard input" if args.file == "-" else Path(args.file).name
        source = Source(args.file, name, roles_from(args), reading_from(args))
        return source.setting(labels=args.labels, id=args.id)

    def opening() -> Source:
        found = (path.stat() for path in paths if path.is_file())
        return read(tuple((stat.st_mtime_ns, stat.st_size) for stat in found))

    opening().scores  # noqa: B018  A bad file is reported here, before a browser opens.
    samples.opening = opening
