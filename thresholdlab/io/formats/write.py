"""Files that leave the product: tables in the format named and JSON, whole or not at all."""

from __future__ import annotations

import contextlib
import io
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from xopen import xopen

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import counted, joined, listed, quoted
from thresholdlab.io.formats.arrays import (
    as_text,
    first_bytes,
    from_texts,
    is_number,
    matches,
    to_arrow,
)
from thresholdlab.io.formats.parsed import AS_FLOAT, AS_INTEGER, AS_JSON, with_types
from thresholdlab.io.formats.typed import flattened, to_table

_JSON = msgspec.json.Encoder(
    enc_hook=lambda each: str(each) if isinstance(each, str) else each.tolist()
)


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
        # A pipe or a device cannot be replaced, and a file behind /dev/stdout may be a log.
        if target.exists() and (not target.is_file() or _is_descriptor(target)):
            with target.open("ab") as stream:
                stream.write(b"".join(pieces))
        else:
            _replace(Path(os.path.realpath(target)), pieces)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}.") from None


def _is_descriptor(target: Path) -> bool:
    return bool(re.fullmatch(r"/dev/(std\w+|fd/\d+)|/proc/\w+/fd/\d+", str(target.absolute())))


def refuse_data_file(path: str | Path) -> None:
    """For a record, a page or code, which a slip of the hand must not put in a table's place."""
    target = Path(path).expanduser()
    is_table = target.suffix.lower() in {*FORMATS, *COMPRESSIONS, *_READ_ONLY} - {".txt", ".json"}
    if target.suffix.lower() == ".json" and target.is_file():
        with contextlib.suppress(OSError), target.open("rb") as file:
            is_table = bool(
                re.match(rb'\s*(\[|\{.*\}\s*\n\s*\{|\{\s*"[^"]*":\s*[\[{])', file.read(1 << 16))
            )
    if is_table:
        raise InputError(f"{str(path)!r} is a name for data, which this is not. Give another.")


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


FORMULA = r"(?s)[\t\r].*|\s*[-+=@＝＋－＠].*"
SIGNED_NUMBER = r"\s*[-+](?:[0-9][0-9.,]*|[.,][0-9]+|inf|infinity)(?:e[-+]?[0-9]+)?%?\s*"
BEGINS_FORMULA = np.isin(np.arange(256), list(" \t\n\f\r-+=@＝".encode()))
# No spreadsheet can run these: a lone sign, a telephone number and a user's handle.
INERT = r"\s*(?:[-+]+|\+[0-9]+(?: [0-9]+)+|@\w+)\s*"
_READ_ONLY = (".xls", ".ods", ".npy", ".npz", ".sav", ".dta", ".zip")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
BATCH_ROWS = 2**16
SHEET_ROWS, SHEET_TEXT = 1_048_575, 32_767

_CELLS = msgspec.json.Encoder(decimal_format="number", enc_hook=str)


def table_bytes(frame: Any, name: str | Path) -> bytes:
    """A data frame, Arrow table or dict of columns, in the format of a file of this name.

    >>> table_bytes({"id": [7], "decision": ["flag"]}, "decisions.jsonl")
    b'{"id":7,"decision":"flag"}\\n'
    """
    return b"".join(table_pieces(frame, name))


def table_pieces(frame: Any, name: str | Path) -> Iterator[bytes]:
    """Those bytes in order. CSV comes a batch at a time, so that it need not be held whole."""
    encode = encoder_for(name)
    try:
        yield from _csv_pieces(frame, ",") if encode is csv_bytes else [encode(to_table(frame))]
    except pa.ArrowException as error:
        raise InputError(f"{str(name)!r} cannot hold these columns: {quoted(error)}.") from None


def encoder_for(name: str | Path) -> Callable[[pa.Table], bytes]:
    """What writes a file of this name."""
    ending, packing = _endings(name)
    if ending not in (TEXT_FORMATS if packing else FORMATS):
        raise InputError(
            f"A table cannot be written as {quoted(ending + packing)}. End the name with "
            f"{joined(FORMATS, 'or')}. Text can be compressed, with "
            f"{joined(COMPRESSIONS, 'or')} after that."
        )
    return partial(_compressed, FORMATS[ending], packing[1:]) if packing else FORMATS[ending]


def _endings(name: str | Path) -> tuple[str, str]:
    """Of its format, and of any compression. A name with none, as "-" has none, is for CSV."""
    path = Path(str(name).lower())
    packing = path.suffix if path.suffix in COMPRESSIONS else ""
    return Path(path.stem if packing else path).suffix or ".csv", packing


def _compressed(encode: Callable[[pa.Table], bytes], packing: str, data: pa.Table) -> bytes:
    packed = io.BytesIO()
    with xopen(packed, "wb", format=packing, threads=0) as file:
        file.write(encode(data))
    return packed.getvalue()


def csv_bytes(frame: Any, separator: str = ",") -> bytes:
    """A data frame, Arrow table or dict of columns as UTF-8 CSV, with a named index included.

    Floats read back exactly. Text that a spreadsheet would run gets an apostrophe in front.

    >>> print(csv_bytes({"=name": ["=1+1", "-2"], "score": [-0.1, 1e-20]}).decode(), end="")
    '=name,score
    '=1+1,-0.1
    -2,1e-20
    """
    return b"".join(_csv_pieces(frame, separator))


def _csv_pieces(frame: Any, separator: str) -> Iterator[bytes]:
    data = flattened(to_table(frame))
    header = pa.table([from_texts([name]) for name in data.column_names], data.column_names)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow writes on one thread
        yield from pool.map(partial(_csv_lines, separator), [header, *_batches(data)])


def _csv_lines(separator: str, rows: pa.Table) -> pa.Buffer | bytes:
    cells = [
        column if _is_plain(field) else _defused(_text(field, column))
        for field, column in zip(rows.schema, rows.columns, strict=True)
    ]
    if len(cells) > 1:
        sink = pa.BufferOutputStream()
        bare = pa.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
        with contextlib.suppress(pa.ArrowInvalid):  # some cell needs quotes
            pa.csv.write_csv(pa.table(cells, names=rows.column_names), sink, bare)
            return sink.getvalue()
    # Arrow would quote all text, even numbers kept as typed. A lone empty cell needs quotes too.
    special = f'["\r\n{separator}]' + "|^$" * (len(cells) == 1)
    texts = (_quoted(column.cast(pa.string()).fill_null(""), special) for column in cells)
    lines = pc.binary_join_element_wise(*texts, separator).to_pylist()
    return ("\n".join(lines) + "\n").encode()


def _quoted(text: pa.ChunkedArray, special: str) -> pa.ChunkedArray:
    inside = pc.replace_substring(text, '"', '""')
    enclosed = pc.binary_join_element_wise('"', inside, '"', "")
    return pc.if_else(pc.match_substring_regex(text, special), enclosed, text)


def _is_plain(field: pa.Field) -> bool:
    """Whether no cell can be a formula."""
    kind, is_numbers = field.type, field.metadata in (AS_INTEGER, AS_FLOAT)
    return bool(is_numbers or pa.types.is_primitive(kind) or pa.types.is_decimal(kind))


def _defused(text: pa.ChunkedArray) -> pa.ChunkedArray:
    risky = _could_run(text)
    if not risky.any():
        return text
    return pc.if_else(to_arrow(risky), pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _could_run(text: pa.ChunkedArray) -> np.ndarray:
    risky = BEGINS_FORMULA[first_bytes(text)]  # far quicker than a pattern, and rules out most
    if risky.any():
        suspects, safe = text.filter(to_arrow(risky)), f"(?:{SIGNED_NUMBER}|{INERT})"
        risky[risky.nonzero()] = matches(suspects, FORMULA) & ~matches(suspects, safe)
    return risky


def formula_notes(frame: Any, name: str | Path) -> list[str]:
    """On the cells that get an apostrophe in a file of this name."""
    if _endings(name)[0] not in (".csv", ".tsv", ".txt"):
        return []
    data = flattened(to_table(frame))
    texts = (
        (f, cells) for f, cells in zip(data.schema, data.columns, strict=True) if not _is_plain(f)
    )
    sizes = {field.name: int(_could_run(_text(field, cells)).sum()) for field, cells in texts}
    if not (total := sum(sizes.values())):
        return []
    return [
        f"An apostrophe goes before {counted(total, 'cell')} in "
        f"{listed(filter(sizes.get, sizes))}, "
        "which a spreadsheet would run as a formula. JSON Lines, Parquet and .xlsx need none."
    ]


def _text(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells for a format that has no nesting, where a list is written as JSON."""
    if field.metadata != AS_JSON and not pa.types.is_nested(field.type):
        return as_text(column)
    cells = (msgspec.json.format(_CELLS.encode(cell), indent=0) for cell in _values(field, column))
    texts = [msgspec.json.decode(c) if c == b"null" or c[:1] == b'"' else c for c in cells]
    return pa.chunked_array([texts], pa.string())


def _values(field: pa.Field, column: pa.ChunkedArray) -> list[Any]:
    """The cells as values that JSON writes with every digit, and no more."""
    if field.metadata == AS_JSON:
        return [cell and msgspec.Raw(cell) for cell in column.to_pylist()]
    if pa.types.is_struct(field.type) and field.type.num_fields:
        objects = _objects(pa.table(column.flatten(), schema=pa.schema(field.type)))
        is_there = column.is_valid().to_pylist()
        return [each if there else None for each, there in zip(objects, is_there, strict=True)]
    if pa.types.is_temporal(field.type) and not pa.types.is_duration(field.type):
        column = pc.replace_substring(as_text(column), " ", "T")
    elif pa.types.is_float32(field.type):
        column = as_text(column).cast(pa.float64())
    return list(column.to_pylist())


def _objects(data: pa.Table) -> list[dict[str, Any]]:
    names, columns = data.column_names, map(_values, data.schema, data.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _json_lines(data: pa.Table) -> bytes:
    return b"".join(_CELLS.encode_lines(_objects(rows)) for rows in _batches(with_types(data)))


def _batches(data: pa.Table) -> list[pa.Table]:
    return [data.slice(at, BATCH_ROWS) for at in range(0, len(data), BATCH_ROWS)]


def _json_array(data: pa.Table) -> bytes:
    return b"[" + b",\n".join(_json_lines(data).splitlines()) + b"]\n"


def _parquet(data: pa.Table) -> bytes:
    import pyarrow.parquet as pq

    file = io.BytesIO()
    pq.write_table(with_types(data), file)
    return file.getvalue()


def _feather(data: pa.Table) -> bytes:
    file, data = io.BytesIO(), with_types(data).unify_dictionaries()
    with pa.ipc.new_file(file, data.schema) as writer:
        writer.write_table(data)
    return file.getvalue()


def _workbook(data: pa.Table) -> bytes:
    from xlsxwriter import Workbook

    if len(data) > SHEET_ROWS:
        raise InputError(
            f"A sheet holds {SHEET_ROWS:,} rows, and there are {len(data):,}. "
            "Write CSV or Parquet instead."
        )
    file, data = io.BytesIO(), flattened(with_types(data))
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(file, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)  # or {=1+1} is still a formula
        for j, field in enumerate(data.schema):
            cells = [field.name, *_sheet_cells(field, data[j])]
            shown = "yyyy-mm-dd" + " hh:mm:ss" * pa.types.is_timestamp(field.type)
            style = book.add_format({"num_format": shown}) if _is_sheet_date(data[j]) else None
            sheet.set_column(j, j, style and len(shown) + 1)
            if sheet.write_column(0, j, [None if cell == "" else cell for cell in cells], style):
                raise InputError(
                    f"The column {quoted(field.name)} has more text in a cell than a sheet's "
                    f"{SHEET_TEXT:,} characters. Write CSV or Parquet instead."
                )
    return file.getvalue()


def _sheet_cells(field: pa.Field, column: pa.ChunkedArray) -> list[Any]:
    if is_number(field.type):
        # Excel shows 15 digits, so longer ids are text, as are NaN and the infinities.
        largest = 10**15 if pa.types.is_integer(field.type) else np.inf
        values = _values(field, column)
        return [each if each is None or abs(each) < largest else str(each) for each in values]
    is_typed = pa.types.is_boolean(field.type) or _is_sheet_date(column)
    return list((column if is_typed else _text(field, column)).to_pylist())


def _is_sheet_date(column: pa.ChunkedArray) -> bool:
    """A sheet's dates have no zone, keep whole seconds exactly, and begin after 1900."""
    is_plain = column.type in (pa.date32(), pa.timestamp("s"))
    return is_plain and (pc.min(pc.year(column)).as_py() or 0) > 1900


TEXT_FORMATS: dict[str, Callable[[pa.Table], bytes]] = {
    ".csv": csv_bytes,
    ".txt": csv_bytes,
    ".tsv": partial(csv_bytes, separator="\t"),
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json_array,
}
FORMATS = TEXT_FORMATS | {
    ".parquet": _parquet,
    ".feather": _feather,
    ".arrow": _feather,
    ".xlsx": _workbook,
}
