"""Files that leave the product: CSV that is safe to open, written whole or not at all."""

from __future__ import annotations

import os
import re
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from thresholdlab.core.errors import InputError
from thresholdlab.io.arrays import as_text, matches, to_arrow
from thresholdlab.io.formats.columnar import flattened, to_table

_JSON = msgspec.json.Encoder(enc_hook=lambda array: array.tolist())
FORMULA = r"(?s)[\t\r].*|\s*[-+=@＝＋－＠].*"
SIGNED_NUMBER = r"\s*[-+](?:[0-9][0-9.,]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?%?\s*"


def csv_bytes(frame: Any) -> bytes:
    """A data frame, Arrow table or dict of columns as UTF-8 CSV, with a named index included.

    Floats read back exactly. Text that a spreadsheet would run gets an apostrophe in front.

    >>> print(csv_bytes({"=name": ["=1+1", "-2"], "score": [-0.1, 1e-20]}).decode(), end="")
    "'=name",score
    "'=1+1",-0.1
    "-2",1e-20
    """
    data = flattened(to_table(frame))
    names = _defused(pa.chunked_array([data.column_names], pa.string())).to_pylist()
    safe = pa.table([_cells(column) for column in data.columns], names=names)
    sink = pa.BufferOutputStream()
    sink.write(",".join(map(_heading, names)).encode() + b"\n")
    pa.csv.write_csv(safe, sink, pa.csv.WriteOptions(include_header=False))
    return bytes(sink.getvalue())


def _heading(name: str) -> str:
    """Arrow quotes every name. Plain ones read better without."""
    return name if re.fullmatch(r"[\w .]+", name) else '"' + name.replace('"', '""') + '"'


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return column
    return _defused(as_text(column))


def _defused(text: pa.ChunkedArray) -> pa.ChunkedArray:
    risky = matches(text, FORMULA)
    if not risky.any():
        return text
    risky &= ~matches(text, SIGNED_NUMBER)
    return pc.if_else(to_arrow(risky), pc.utf8_replace_slice(text, 0, 0, "'"), text)


def to_json(value: Any, *, compact: bool = False) -> bytes:
    """JSON, indented unless `compact`, in which whatever is undefined or infinite is null."""
    text = _JSON.encode(value)
    return text if compact else msgspec.json.format(text) + b"\n"


def as_stored(value: Any) -> Any:
    """The value as it would read back from JSON."""
    return msgspec.json.decode(_JSON.encode(value))


def write_file(path: str | Path, data: bytes, *, inputs: Iterable[str | Path | None] = ()) -> None:
    """Write all of `data` or nothing, and never over one of `inputs` under any of its names."""
    if str(path) == "-":
        raise InputError("This cannot go to standard output. Give a file's name.")
    try:
        target = Path(path).expanduser()
        if target.is_file() and any(_is_input(target, source) for source in inputs):
            raise InputError(f"{str(path)!r} is one of the inputs. Write to another file.")
        if target.exists() and not target.is_file():
            target.write_bytes(data)  # a pipe or a device cannot be replaced
        else:
            _replace(Path(os.path.realpath(target)), data)
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}.") from None


def _is_input(target: Path, source: str | Path | None) -> bool:
    try:
        # Standard input may be redirected from the very file.
        status = os.fstat(0) if source == "-" else Path(source or "").expanduser().stat()
    except OSError:
        return False
    return os.path.samestat(status, target.stat())


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
