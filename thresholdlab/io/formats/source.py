"""The bytes of a path, an upload or standard input: unpacked, and as UTF-8 where they are text."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import mmap
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import limits

Raw = bytes | mmap.mmap

BLOCK = 2**22
ZIP = b"PK\x03\x04"
DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)
OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def read_bytes(source: str | Path | bytes) -> Raw:
    if isinstance(source, bytes):
        limits.check_size(len(source), limits.MAX_UPLOAD, "The upload")
        return source
    if source == "-":
        return read_stream(getattr(sys.stdin, "buffer", sys.stdin))
    try:
        path = Path(source).expanduser()
        size = path.stat().st_size
        limits.check_size(size, limits.MAX_FILE, "The file")
        with path.open("rb") as file:
            if size > 16 * BLOCK:  # mapping a large file saves copying it
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return read_stream(file)
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot open {str(source)!r}: {cause}.") from None


def read_stream(stream: Any) -> bytes:
    whole = io.BytesIO()
    while block := stream.read(BLOCK):
        whole.write(block.encode() if isinstance(block, str) else block)
        limits.check_size(whole.tell(), limits.MAX_UNPACKED, "The input")
    return whole.getvalue()


def unpack(raw: Raw) -> Raw:
    """What a compressed file holds. Anything else, a workbook too, comes back as it is."""
    try:
        if raw[:4] == ZIP:
            return _unzip(raw)
        for magic, opener in OPENERS.items():
            if raw[: len(magic)] == magic:
                return _inflate(opener(io.BytesIO(raw)), len(raw))
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"The file is damaged or cut short ({error}). Save it again.") from None
    return raw


def _unzip(raw: Raw) -> Raw:
    archive = zipfile.ZipFile(io.BytesIO(raw))
    size = sum(member.file_size for member in archive.infolist())
    limits.check_size(size, limits.MAX_UNPACKED, "Unpacked, the file")
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    names = [name for name in names if not name.endswith("/")]
    if "xl/workbook.xml" in names:
        return raw
    if len(names) != 1:
        raise InputError(
            f"The archive holds {listed(names) or 'nothing'}, not one table. "
            "Give the table itself, as CSV, xlsx, Parquet or JSON."
        )
    return _inflate(archive.open(names[0]), len(raw))


def _inflate(stream: Any, packed: int) -> bytes:
    """Unpack; what swells far more than scores do is measured before it is given memory."""
    kept = io.BytesIO()
    size = 0
    with stream:
        while block := stream.read(BLOCK):
            size += len(block)
            limits.check_size(size, limits.MAX_UNPACKED, "Unpacked, the file")
            if size <= 10 * packed + BLOCK:
                kept.write(block)
        if kept.tell() == size:
            return kept.getvalue()
        stream.seek(0)
        return bytes(stream.read(size))


def to_utf8(raw: Raw, encoding: str | None) -> tuple[Raw, str]:
    """The text as UTF-8, which is what Arrow parses, and the encoding that it came in."""
    if encoding is None and _is_utf8(raw):
        return (raw[3:] if raw[:3] == codecs.BOM_UTF8 else raw), "utf_8"
    if encoding is None:
        from charset_normalizer import from_bytes

        match = from_bytes(raw[:], cp_isolation=["utf_16", "cp1252"], threshold=10).best()
        if match is None:
            raise not_text()
        encoding = match.encoding
    try:
        return str(raw, encoding).removeprefix("\ufeff").encode(), encoding
    except (LookupError, ValueError) as error:
        raise InputError(
            f"Cannot read the file as {quoted(encoding)} ({error}). "
            "Name another encoding with --encoding."
        ) from None


def _is_utf8(raw: Raw) -> bool:
    """Arrow checks in place, where decoding would copy the whole file."""
    buffers = [None, pa.py_buffer(np.array([0, len(raw)], np.int64)), pa.py_buffer(raw)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def not_text() -> InputError:
    return InputError(
        "The file is not xlsx, Parquet or text in UTF-8, UTF-16 or cp1252. Save it as one of "
        "those, or name its encoding with --encoding."
    )
