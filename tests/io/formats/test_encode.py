"""A table leaves in the format that its name asks for, as other tools read it."""

import datetime
import io
import json
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from thresholdlab import InputError
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.formats.write import formula_notes, table_bytes

FRAME = pd.DataFrame({"id": [1, 2], "note": ['a,"b"\tc\nd', "é"], "score": [0.1 + 0.2, -1e-20]})
READERS = {
    "csv": pd.read_csv,
    "CSV": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "parquet": pd.read_parquet,
    "feather": lambda path: pa.ipc.open_file(path).read_pandas(),
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "jsonl.gz": lambda path: pd.read_json(path, lines=True),
    "json": pd.read_json,
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
    **{f"csv.{packing}": pd.read_csv for packing in ("gz", "bz2", "xz")},
    "csv.zst": lambda path: pd.read_csv(pa.input_stream(path)),
}


@pytest.mark.parametrize("ending", READERS)
def test_the_name_decides_the_format(ending, tmp_path):
    path = tmp_path / f"run.2.{ending}"
    path.write_bytes(table_bytes(FRAME, path))
    pd.testing.assert_frame_equal(READERS[ending](path), FRAME)


@pytest.mark.parametrize("name", ["x.xls", "x.pdf", "x.parquet.gz", "x.csv.zip"])
def test_any_other_ending_is_refused(name):
    with pytest.raises(InputError, match=r"cannot be written as .*\.parquet"):
        table_bytes(FRAME, name)


def test_a_text_file_leaves_byte_for_byte():
    raw = (Path(__file__).parent / "files" / "identifiers.csv").read_bytes().replace(b"\r", b"")
    assert table_bytes(read_table(raw).original(), "-") == raw
    assert table_bytes(read_table(raw).for_writing().original(), "-") == raw
    raw = b'"a, b",score\n"say ""no""",1.10\n"two\nlines",\nplain,0.5\n'
    assert table_bytes(read_table(raw).for_writing().original(), "-") == raw


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.0", "1e-05", ""], [1.0, 1e-5, None]),
        (["0.590", "0.427", "1.000"], [0.59, 0.427, 1.0]),
        (["0,5", "NA", "2"], [0.5, None, 2.0]),
        (["1.10", "1.1", "1.2"], None),
        (["+4912", "+331", "+1"], None),
        (["12", "900719925474099", ""], [12, 900719925474099, None]),
    ],
)
def test_measurements_become_numbers_and_codes_stay_text(cells, expected):
    table = read_table("\n".join(["y;x", *(f"1;{cell}" for cell in cells)]).encode())
    for rows in table.original(), table.for_writing().original():
        written = pq.read_table(io.BytesIO(table_bytes(rows, "x.parquet")))
        assert written.to_pydict() == {"y": [1, 1, 1], "x": expected or cells}


def test_json_has_every_digit():
    at = pa.array([10**18 + 1], pa.timestamp("ns", "Asia/Tokyo"))
    rows = {
        "id": [Decimal("12345678901234567890.10")],
        "meta": pa.StructArray.from_arrays([at], ["at"]),
        "days": [[datetime.date(2026, 3, 1)]],
        "score": pa.array([0.1], pa.float32()),
    }
    assert json.loads(table_bytes(pa.table(rows), "x.jsonl"), parse_float=str) == {
        "id": "12345678901234567890.10",
        "meta": {"at": "2001-09-09T10:46:40.000000001+0900"},
        "days": ["2026-03-01"],
        "score": "0.1",
    }
    assert b'"[""2026-03-01""]"' in table_bytes(pa.table(rows), "x.csv")


def test_a_workbook_has_no_formulas_and_no_rounded_ids():
    rows = {"=a": ["=1+1", "{=1+1}", "007"], "id": [10**17 + 1, None, 5]}
    sheet = openpyxl.load_workbook(io.BytesIO(table_bytes(rows, "x.xlsx"))).active
    assert list(sheet.values) == [
        ("=a", "id"),
        ("=1+1", str(10**17 + 1)),
        ("{=1+1}", None),
        ("007", 5),
    ]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


@pytest.mark.parametrize("column", [pa.nulls(2**20), ["x" * 2**15]], ids=["rows", "text"])
def test_a_workbook_is_never_cut_short(column):
    with pytest.raises(InputError, match="CSV or Parquet instead"):
        table_bytes(pa.table({"a": column}), "x.xlsx")


@pytest.mark.parametrize(
    ("raw", "scored"),
    [
        (b"score\n\n0.5\n\n0.25\n\n", [0, 1, 0, 1, 0]),
        (b"\n0.5\n0.25\n0.75\n", [0, 1, 1, 1]),
        (b"id,score\nfirst,pending\nb,0.5\nc,0.25\nd,0.1\n", [0, 1, 1, 1]),
        (b"id,score\na,0.5\n,\nb,0.25\nJane Doe,\n", [1, 0, 1, 0]),
        (b"id,score\na,0.5\nid,score\nb,0.25\nc,0.1\n", [1, 0, 1, 1]),
        (b"a,\nb,0.5\nc,0.25\nd,0.1\n", [0, 1, 1, 1]),
    ],
)
def test_a_row_out_for_each_row_in(raw, scored):
    table = read_table(raw, every_row=True)
    assert table.data.columns[-1].is_valid().to_pylist() == scored
    rows = table.original().append_column("decision", pa.nulls(len(table)))
    lines = table_bytes(rows, "-").splitlines()[not table.has_header :]
    assert [line.rpartition(b",")[0] for line in lines] == raw.splitlines()


def test_blank_lines_comments_and_padding_among_columns_are_no_rows():
    table = read_table(b"id,score\na,0.5\n\nb,0.25\n# the end\n,\n\n", every_row=True)
    assert table.original().to_pydict() == {"id": ["a", "b"], "score": [0.5, 0.25]}


def test_the_last_ending_says_whether_formulas_are_noted():
    rows = {"text": ["=1+1"]}
    assert formula_notes(rows, "scores.parquet.decided.csv")
    assert not formula_notes(rows, "scores.csv.parquet")


def test_a_sheet_is_found_by_its_exact_name_first():
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        for name, score in ("Data", 0.1), ("Data ", 0.9):
            pd.DataFrame({"score": [score]}).to_excel(writer, sheet_name=name, index=False)
    assert read_table(book.getvalue(), sheet="Data ").data["score"].to_pylist() == [0.9]
