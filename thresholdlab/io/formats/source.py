"""The bytes of a path, an upload or standard input: unpacked, and as UTF-8 where they are text."""

from __future__ import annotations

import io
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_bytes
from xopen import xopen

from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.text import listed, quoted
from thresholdlab.io.formats.parsed import MAX_FILE, MAX_UNPACKED, MAX_UPLOAD, check_size

BLOCK = 2**22
ZIP = b"PK\x03\x04"
OLE = b"\xd0\xcf\x11\xe0"  # xls, and any workbook with a password
NPY = re.compile(r".*\.npy").fullmatch
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(source: str | Path | bytes) -> bytes:
    if isinstance(source, bytes):
        check_size(len(source), MAX_UPLOAD, "The upload")
        return source
    if source == "-":
        return read_stream(getattr(sys.stdin, "buffer", sys.stdin))
    try:
        path = Path(source).expanduser()
        check_size(path.stat().st_size, MAX_FILE, "The file")
        with path.open("rb") as file:
            return file.read() if path.is_file() else read_stream(file)
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot open {str(source)!r}: {cause}.") from None


def read_stream(stream: Any) -> bytes:
    whole = io.BytesIO()
    while block := stream.read(BLOCK):
        whole.write(block.encode() if isinstance(block, str) else block)
        check_size(whole.tell(), MAX_UNPACKED, "The input")
    return whole.getvalue()


def unpack(raw: bytes) -> bytes:
    """What a compressed file holds. Anything else, a workbook or npz too, comes back as it is."""
    file = io.BytesIO(raw)
    try:
        if raw.startswith(ZIP):
            return _unzip(raw)
        stream = xopen(file, "rb", threads=0)
        return raw if stream is file else _inflate(stream, len(raw))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor has its own kind
        raise InputError(f"The file is damaged or cut short ({error}). Save it again.") from None


def _unzip(raw: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(raw))
    size = sum(member.file_size for member in archive.infolist())
    check_size(size, MAX_UNPACKED, "Unpacked, the file")
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    names = [name for name in names if not name.endswith("/")]
    if {"xl/workbook.xml", "content.xml"} & set(names) or all(map(NPY, names or [""])):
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
            check_size(size, MAX_UNPACKED, "Unpacked, the file")
            if size <= 10 * packed + BLOCK:
                kept.write(block)
        if kept.tell() == size:
            return kept.getvalue()
        stream.seek(0)
        return bytes(stream.read(size))


def count_lines(body: Any) -> int:
    text = np.frombuffer(body, np.uint8)
    blocks = np.array_split(text[:-1], len(text) // BLOCK + 1)
    return 1 + sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def to_utf8(raw: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8, which is what Arrow parses, and the encoding that it came in."""
    if encoding is None:
        # Cells are not prose, so an encoding is judged by whether it decodes them and not by how
        # natural a sample looks. Otherwise emoji and rare scripts in UTF-8 pass for cp1252.
        match = from_bytes(
            raw,
            cp_isolation=ENCODINGS,
            steps=1,
            chunk_size=1,
            threshold=10,
            preemptive_behaviour=False,
        ).best()
        if match is None:
            raise InputError(
                "The file is in no known format, nor text in UTF-8, UTF-16 or cp1252. Save it as "
                "CSV or Parquet, or name its encoding with ",
                Option("encoding"),
                ".",
            )
        is_ready = match.encoding == "utf_8" and not match.bom
        return raw if is_ready else str(match).encode(), match.encoding
    try:
        return raw.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except (LookupError, ValueError) as error:
        problem = f"Cannot read the file as {quoted(encoding)} ({error})."
        raise InputError(problem, " Name another with ", Option("encoding"), ".") from None
