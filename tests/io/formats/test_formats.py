import bz2
import datetime
import decimal
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

from tests.io.cases import ROWS, SAVED, S, Y, assert_read, text, workbook
from thresholdlab import InputError, read_scores
from thresholdlab.core.errors import AmbiguousInputError, Option
from thresholdlab.io.formats.jsontext import RecordGivenError
from thresholdlab.io.formats.table import read_table

CSV = text("label,score", "{y},{s}")
FRAME = pd.DataFrame({"label": Y, "score": S})
SHEET = [("label", "score"), *ROWS]
RECORDS = FRAME.to_dict("records")


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def saved_by(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def old_workbook(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    return saved_by(book.save)


SOURCES = {
    "gzip": gzip.compress(CSV),
    "gzip in two members": gzip.compress(CSV[:100]) + gzip.compress(CSV[100:]),
    **{f"bzip2 at level {level}": bz2.compress(CSV, level) for level in (1, 5, 9)},
    "ods": saved_by(FRAME.to_excel, engine="odf", index=False),
    "xls": old_workbook(SHEET),
    "xlsx with merged cells": saved_by(FRAME.set_index(["label", FRAME.index]).to_excel),
    "ods with merged cells": saved_by(
        FRAME.set_index(["label", FRAME.index]).to_excel, engine="odf"
    ),
    "feather": saved_by(pl.from_pandas(FRAME).write_ipc, compression="zstd"),
    "arrow stream": saved_by(pl.from_pandas(FRAME).write_ipc_stream),
    "npz": saved_by(np.savez, y_true=Y, y_score=S[:, None], seed=3),
    "npz compressed": saved_by(
        np.savez_compressed, y=Y.astype("S"), proba=np.c_[1 - S, S], classes=[0, 1]
    ),
    "npy": saved_by(np.save, arr=np.c_[Y, S]),
    "npy of records": saved_by(np.save, arr=FRAME.to_records(index=False)),
    **{
        f"stata {version}": saved_by(FRAME.to_stata, version=version, write_index=False)
        for version in (114, 118)
    },
    "xz": lzma.compress(CSV),
    "zip": zipped(scores=CSV),
    "parquet": FRAME.to_parquet(),
    "xlsx": workbook(Data=SHEET),
    "xlsx under titles, beside notes": workbook(
        About=[["Read me"], ["Scores of March"], ["Ask first"]],
        Empty=[],
        Data=[[], [None, "Export"], [], *[(None, *row) for row in SHEET]],
    ),
    "xlsx of booleans and text": workbook(
        Data=[SHEET[0], *[(bool(y), str(s).replace(".", ",")) for y, s in ROWS]]
    ),
    "json lines, gzipped": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    **{
        f"json {orient}": FRAME.to_json(orient=orient).encode()
        for orient in ("records", "columns", "index", "split", "values")
    },
    "json indented, in an object": json.dumps({"run": 3, "rows": RECORDS}, indent=2).encode(),
    "json columns": json.dumps(FRAME.to_dict("list")).encode(),
    "json nested": text(None, '{{"meta": {{"label": {y}}}, "out": {{"score": "{s}"}}}}'),
    "json vector": text(None, '{{"label": {y}, "probs": [{c}, {s}], "tags": ["a"]}}'),
    "json from a pipeline": text(
        None,
        '{{"y": {y}, "out": [{{"label": "NEG", "score": {c}}}, {{"label": "POS", "score": {s}}}]}}',
    ),
    "json in UTF-16": json.dumps(RECORDS).encode("utf-16"),
    "pandas": FRAME,
    "pandas categories and objects": FRAME.astype({"label": "category", "score": object}),
    "pandas nullable": FRAME.astype({"label": "boolean", "score": "Float64"}),
    "polars": pl.DataFrame({"label": np.where(Y, "yes", "no"), "score": S}),
    "polars categories": pl.DataFrame(
        {"label": pl.Series(np.where(Y, "yes", "no"), dtype=pl.Categorical), "score": S}
    ),
    "arrow decimals": pa.table({"label": Y, "score": [decimal.Decimal(str(s)) for s in S]}),
    "spark vector": pa.table(
        {"label": Y, "probability": [{"type": 1, "values": [1 - s, s]} for s in S]}
    ),
    "dict": {"label": Y.tolist(), "score": S},
    "dict with a matrix": {"y": Y, "proba": np.c_[1 - S, S]},
    "records": RECORDS,
    "matrix": np.c_[Y, S],
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_format_gives_the_same_rows(name):
    assert_read(read_scores(SOURCES[name]))


@pytest.mark.parametrize("compress", [False, True])
def test_spss(tmp_path, monkeypatch, compress):
    path, words = tmp_path / "scores.sav", {"label": {0: "well", 1: "ill"}}
    pyreadstat.write_sav(FRAME, path, compress=compress, variable_value_labels=words)
    assert_read(read_scores(path))
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"thresholdlab\[spss\]"):
        read_table(path)


def test_sparse_spark_vectors_are_filled_in():
    def sparse(size, indices, values):
        return {"type": 0, "size": size, "indices": indices, "values": values}

    dense = {"type": 1, "size": None, "indices": None, "values": [0.25, 0.75]}
    cells = [sparse(2, [1], [1.0]), dense, None, sparse(2, [], []), sparse(2, [0], [0.5])]
    given = pa.table({"probability": cells, "features": [sparse(2**30, [7], [1.0])] * 5})
    table = read_table(given)
    assert table.data["probability"].to_pylist() == [[0, 1], [0.25, 0.75], [], [0, 0], [0.5, 0]]
    assert table.original().equals(given)
    assert table.find("probability.values") == "probability"


def test_a_decision_record_is_not_taken_for_scores():
    for path in (SAVED.parents[1] / "released" / "records").iterdir():
        for data in path.read_bytes(), json.dumps(json.loads(path.read_bytes())).encode() + b"\n":
            with pytest.raises(RecordGivenError, match="thresholdlab apply"):
                read_table(data)


def test_small_json_does_not_import_pandas():
    lines = FRAME.to_json(orient="records", lines=True).encode()
    sources = [lines, SOURCES["json records"], SOURCES["json from a pipeline"]]
    code = f"import sys, thresholdlab as tl; list(map(tl.read_scores, {sources}))"
    subprocess.run(
        [sys.executable, "-c", code + "; assert 'pandas' not in sys.modules"], check=True
    )


def test_the_content_decides_the_format(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_bytes(SOURCES["parquet"])
    assert_read(read_scores(path))
    with path.open("rb") as file:
        assert_read(read_scores(file))


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SOURCES["gzip"])))
    scores = read_scores("-")
    assert_read(scores)
    assert scores.name == "standard input"


def test_an_upload_is_never_a_path(tmp_path):
    path = tmp_path / "secret.csv"
    path.write_bytes(CSV)
    with pytest.raises(InputError, match="no rows"):
        read_table(bytes(path), name=str(path))


@pytest.mark.parametrize("name", ["absent.csv", ".", "nul\0.csv"])
def test_a_path_that_cannot_be_opened(tmp_path, name):
    with pytest.raises(InputError, match="Cannot open"):
        read_table(f"{tmp_path}/{name}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Prüfer", "é", "Größe €", "São João", "œuf – naïve"])
def test_western_text_in_each_encoding(encoding, word):
    table = read_table(f"{word},label,score\n{word},1,0.9\nx,0,0.1\n".encode(encoding))
    assert table.columns[0] == table.data[0][0].as_py() == word


def test_valid_utf8_is_never_taken_for_anything_else():
    rng = np.random.default_rng(0)
    scripts = [*range(0x370, 0x2000), *range(0x4E00, 0x6000), *range(0x1F300, 0x1F600)]
    words = ["".join(map(chr, rng.choice(scripts, rng.integers(1, 9)))) for _ in range(50)]
    for word in ["兵看尔懂兵", "Губа", "👨\u200d🔬", "charset=cp1252 é", *words]:
        data = CSV.replace(b"\n", b",x\n").replace(b"1,0.591,x", f"1,0.591,{word}".encode())
        assert read_table(data).data[2][0].as_py() == word


def test_another_encoding_can_be_named():
    data = "label,score\nда,0.9\nнет,0.1\nнет,0.2\n".encode("cp1251")
    assert read_scores(data, encoding="cp1251").positive == "да"
    assert Option("encoding") in read_table(data).notes[0].parts
    for wrong in ("utf-8", "klingon", "hex"):
        with pytest.raises(InputError, match="`encoding`"):
            read_table(data, encoding=wrong)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no rows"),
        (b"label,score\n", "no rows"),
        (b"[]", "no rows"),
        (b'[{"label": 1}, null]', "Record 2"),
        (bytes(range(256)), "`encoding`"),
        (b"\xd0\xcf\x11\xe0" + bytes(500), "xls"),
        (SOURCES["gzip"][:-20], "cut short"),
        (SOURCES["parquet"][:-20], "cut short"),
        (SOURCES["xlsx"][:-200], "cut short"),
        *((SOURCES[name][:-99], "cut short") for name in ("feather", "npy", "stata 114", "ods")),
        (saved_by(np.savez, y=np.array([{}, 1])), "Python objects"),
        (saved_by(np.savez, y=Y, score=S[:-1]), "differ in length"),
        (CSV.decode().encode("utf-16-le"), "encoding='utf-16-le'"),
        (json.dumps(RECORDS).encode("utf-16-be"), "encoding='utf-16-be'"),
        (zipped(a=CSV, b=CSV), "'a' and 'b'"),
        (b'{"label": 1, "score": 0.2}\n{"label": 0, "score": }\n', "Line 2"),
        (b'{"label": [1, 0], "score": [0.2]}', "differ in length"),
        ({"label": [1, 0], "score": [0.2]}, "differ in length"),
        (3.5, "Cannot read a float"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_with_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data)


def test_two_sheets_of_data_are_a_question():
    data = workbook(March=SHEET[:21], April=SHEET)
    with pytest.raises(AmbiguousInputError) as caught:
        read_table(data)
    assert (caught.value.option, caught.value.choices) == ("sheet", ("March", "April"))
    assert read_table(data, sheet="march").sheets == ("March", "April")
    assert_read(read_scores(data, sheet="1"))
    assert read_table(data, sheet="1").sheet == "April"
    with pytest.raises(InputError, match="'March' and 'April'"):
        read_table(data, sheet="May")


def test_rows_have_the_numbers_that_the_user_sees():
    sheet = read_table(SOURCES["xlsx under titles, beside notes"])
    assert sheet.rows([0, 39]).index.tolist() == [5, 44]
    lines = read_table(b'{"y": 1, "s": 0.5}\n\n{"y": 0, "s": 0.2}\n')
    assert lines.rows([0, 1]).index.tolist() == [1, 3]
    spaced = read_table(b"Title\n\ny,s\n1,0.5\n\n,\n0,0.2\n1,0.3\n")
    assert spaced.rows([0, 1, -1]).index.tolist() == [4, 7, 8]


def test_dates_in_a_workbook_stay_readable():
    rows = [(datetime.date(2026, 3, 1), y, s) for y, s in ROWS]
    scores = read_scores(workbook(Data=[("day", "label", "score"), *rows]))
    assert scores.rows([0])["day"].tolist() == ["2026-03-01"]


@pytest.mark.parametrize("line", ["{y},{s!r}", '{{"label": {y}, "score": {s!r}}}'])
def test_floats_come_back_exactly_from_large_files(line):
    rng = np.random.default_rng(0)
    values = (rng.random(60_000) * 10.0 ** rng.integers(-30, 30, 60_000)).tolist()
    data = "\n".join(line.format(y=i % 2, s=s) for i, s in enumerate(values)).encode()
    assert len(data) > 2**20
    assert read_scores(data).score.tolist() == values


@pytest.mark.parametrize("odd", ['{"label": "1", "score": 0.5, "new": 1}', '\n{"label": 1}'])
def test_a_large_json_file_may_change_shape_late(odd):
    lines = [f'{{"label": {i % 2}, "score": 0.25, "day": "2026-03-01"}}' for i in range(30_000)]
    table = read_table("\n".join([*lines, odd]).encode())
    assert table.rows([-1]).index.tolist() == [30_001 + odd.count("\n")]
    assert read_table("\n".join(lines).encode()).rows([-1])["day"].tolist() == ["2026-03-01"]


@pytest.mark.parametrize("last", [{"y": 1, "out": {"p": 0.5}}, {"y": "1", "out": {"p": 0.5}}])
def test_a_large_array_of_records(last):
    records = [{"y": i % 2, "out": {"p": i / 7}} for i in range(30_000)]
    scores = read_scores(json.dumps([*records, last], indent=1).encode())
    assert scores.score.tolist() == [i / 7 for i in range(30_000)] + [0.5]
    assert scores.y.sum() == 15_001


def test_float32_stays_float32():
    saved = io.BytesIO()
    pq.write_table(pa.table({"label": Y, "score": S.astype(np.float32)}), saved)
    assert read_scores(saved.getvalue()).score.dtype == np.float32
    assert read_scores({"y": Y, "p": np.c_[1 - S, S].astype(np.float32)}).score.dtype == np.float32


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_last_in_a_large_file(encoding):
    lines = "note,score\n" + f"{'x' * 100},0.5\n" * 100_000 + "Prüfer,0.1\n"
    assert read_table(lines.encode(encoding)).data["note"][-1].as_py() == "Prüfer"
