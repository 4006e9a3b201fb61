import gzip
import io
import json
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from tests.io.cases import text
from thresholdlab import InputError, read_scores
from thresholdlab.io.formats import parsed, source, typed
from thresholdlab.io.formats.table import read_table

CSV = text("label,score", "{y},{s}")


def limit_unpacked(monkeypatch, size):
    for module in source, typed:
        monkeypatch.setattr(module, "MAX_UNPACKED", size)


def test_uploads_and_files_have_a_size_limit(tmp_path, monkeypatch):
    path = tmp_path / "sparse.csv"
    with path.open("wb") as file:
        file.truncate(parsed.MAX_FILE + 1)
    with pytest.raises(InputError, match="limit of 8 GB"):
        read_table(path)
    monkeypatch.setattr(source, "MAX_UPLOAD", len(CSV) - 1)
    with pytest.raises(InputError, match="upload is over the limit"):
        read_table(CSV)


def test_a_file_that_swells_past_the_limit_is_refused_without_being_kept(monkeypatch):
    limit_unpacked(monkeypatch, 2**27)
    packed = gzip.compress(bytes(2**22)) * 40
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="Unpacked"):
            read_table(packed)
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()


def test_a_file_that_swells_within_the_limit_is_read_whole():
    assert len(read_table(gzip.compress(b"y,s\n" + b"1,0.5\n" * 2**20))) == 2**20


def test_parquet_is_measured_before_it_is_read(monkeypatch):
    limit_unpacked(monkeypatch, 2**20)
    with pytest.raises(InputError, match="Unpacked"):
        read_table(pd.DataFrame({"score": np.zeros(2**18)}).to_parquet())


def test_a_far_away_cell_does_not_fill_the_memory():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["ZZ1000000"] = "label", 1
    book.save(saved)
    with pytest.raises(InputError, match="cells or more, and the limit is 20,000,000"):
        read_table(saved.getvalue())


def test_repeated_cells_in_ods_are_counted_first():
    book, saved = io.BytesIO(), io.BytesIO()
    pd.DataFrame({"a": [1]}).to_excel(book, engine="odf", index=False)
    with zipfile.ZipFile(book) as whole, zipfile.ZipFile(saved, "w") as swollen:
        for name in whole.namelist():
            row = b'<table:table-row table:number-rows-repeated="30000000">'
            swollen.writestr(name, whole.read(name).replace(b"<table:table-row>", row))
    with pytest.raises(InputError, match="limit is 20,000,000"):
        read_table(saved.getvalue())


def test_packed_arrow_and_numpy_files_keep_to_the_limit(monkeypatch):
    limit_unpacked(monkeypatch, 2**20)
    arrow, stream, numpy = io.BytesIO(), io.BytesIO(), io.BytesIO()
    pl.DataFrame({"text": ["x" * 2**21]}).write_ipc_stream(stream, compression="lz4")
    pl.DataFrame({"score": np.zeros(2**18)}).write_ipc(arrow, compression="zstd")
    np.savez_compressed(numpy, score=np.zeros(2**18))
    for file in arrow, stream, numpy:
        with pytest.raises(InputError, match="Unpacked"):
            read_table(file.getvalue())


WIDE = [f"c{j}" for j in range(parsed.MAX_COLUMNS + 1)]


@pytest.mark.parametrize(
    "rows",
    [
        (",".join(WIDE) + "\n" + ",".join("1" * len(WIDE))).encode(),
        "\n".join(json.dumps({name: 1}) for name in WIDE).encode(),
        dict.fromkeys(WIDE, (1,)),
    ],
    ids=["csv", "json", "dict"],
)
def test_too_many_columns(rows):
    with pytest.raises(InputError, match="limit is 5,000"):
        read_table(rows)


@pytest.mark.parametrize("depth", [40, 600_000])
@pytest.mark.parametrize(("left", "right"), [("[", "]"), ('{"a":', "}")])
def test_json_nested_too_deep(depth, left, right):
    line = '{"label": 1, "x": ' + left * depth + "1" + right * depth + "}\n"
    with pytest.raises(InputError, match="nested more than 32"):
        read_table(('{"label": 0}\n' + line).encode())


def test_too_many_classes():
    with pytest.raises(InputError, match="limit is 1,000 classes"):
        read_scores({"y": np.arange(2000), "s": np.zeros(2000)}, label="y")


def test_running_out_of_memory_is_our_own_error(monkeypatch):
    def exhausted(*args, **options):
        raise MemoryError

    monkeypatch.setattr("pyarrow.csv.read_csv", exhausted)
    with pytest.raises(InputError, match="not enough memory"):
        read_table(CSV)
