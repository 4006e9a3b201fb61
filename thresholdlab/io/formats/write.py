"""Files that leave the product: JSON, and any bytes written whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from thresholdlab.core.errors import InputError

_JSON = msgspec.json.Encoder(enc_hook=lambda array: array.tolist())


def to_json(value: Any, *, compact: bool = False) -> bytes:
    """JSON, indented unless `compact`, in which whatever is undefined or infinite is null."""
    text = _JSON.encode(value)
    return text if compact else msgspec.json.format(text) + b"\n"


def as_stored(value: Any) -> Any:
    """The value as it would read back from JSON."""
    return msgspec.json.decode(_JSON.encode(value))


def write_file(
    path: str | Path, data: bytes | Iterable[bytes], *, inputs: Iterable[str | Path | None] = ()
) -> None:
    """Write all of `data` or nothing, and never over one of `inputs` under any of its names."""
    if str(path) == "-":
        raise InputError("This cannot go to standard output. Give a file's name.")
    pieces = [data] if isinstance(data, bytes) else data
    try:
        target = Path(path).expanduser()
        if target.is_file() and any(_is_input(target, source) for source in inputs):
            raise InputError(f"{str(path)!r} is one of the inputs. Write to another file.")
        if target.exists() and not target.is_file():
            target.write_bytes(b"".join(pieces))  # a pipe or a device cannot be replaced
        else:
            _replace(Path(os.path.realpath(target)), pieces)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}.") from None


def _is_input(target: Path, source: str | Path | None) -> bool:
    try:
        # Standard input may be redirected from the very file.
        status = os.fstat(0) if source == "-" else Path(source or "").expanduser().stat()
    except OSError:
        return False
    return os.path.samestat(status, target.stat())


def _replace(target: Path, pieces: Iterable[bytes]) -> None:
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
