"""Rows leave with the cells that they came with."""

import csv
import datetime
import io
import json
import pickle
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from thresholdlab.io.formats.table import read_table
from thresholdlab.io.formats.write import csv_bytes, table_bytes

TYPED = pa.table(
    {
        "id": [Decimal("12345678901234567890.10"), Decimal("12345678901234567890.11"), None],
        "count": [2**53 + 1, None, -1],
        "result": [{"n": 2**53 + 1, "why": "a"}, None, {"n": None, "why": None}],
        "kind": pa.array(["b", "a", "b"]).dictionary_encode(),
        "at": pa.array([1, None, 10**18 + 1], pa.timestamp("ns", "Asia/Tokyo")),
        "clock": [datetime.time(1, 2, 3, 4), None, datetime.time(0)],
        "score": pa.array([0.1, 0.2, 0.7], pa.float32()),
    }
)


def written(rows):
    return list(csv.reader(io.StringIO(csv_bytes(rows).decode())))


def parquet(table):
    saved = io.BytesIO()
    pq.write_table(table, saved)
    return saved.getvalue()


def test_text_is_written_as_it_was_typed():
    plain = [["10001", "331", "1.2", "7", "0.5"]] * 400
    odd = ["00501", "+4912345", "1.10", "NA", "1e-3"]
    lines = ["Title", "zip,phone,version,n,score", ",,,,", *map(",".join, [*plain, odd])]
    table = read_table("\n".join(lines).encode())
    assert table.data["score"][-1].as_py() == 0.001
    assert written(table.original())[1:] == [*plain, odd]
    assert written(table.rows([-1, 0]))[1:] == [["404", *odd], ["4", *plain[0]]]
    assert written(table.rows([])) == [["row", *table.columns]]


def test_numbers_that_print_as_they_were_typed_stay_numbers():
    table = read_table(b"n,score\n7199254740993,0.5\n,0.25\n3,0.125\n")
    assert table.original([0, 1]).to_pydict() == {"n": [7199254740993, None], "score": [0.5, 0.25]}


@pytest.mark.parametrize("source", [TYPED, parquet(TYPED)], ids=["arrow", "parquet"])
def test_typed_columns_keep_their_types_and_values(source):
    table = read_table(source)
    assert table.original().equals(TYPED)
    assert table.original([2, 0]).equals(TYPED.take([2, 0]))
    header, first, second = written(table.rows([0, 1]))
    assert header[1:] == table.columns
    assert first[1:6] == ["12345678901234567890.10", *["9007199254740993"] * 2, "a", "b"]
    assert first[6:] == ["1970-01-01 09:00:00.000000001+0900", "01:02:03.000004", "0.1"]
    assert second[1:] == ["12345678901234567890.11", "", "", "", "a", "", "", "0.2"]


def test_polars_text_in_any_container():
    columns = {"a": ["x", "y"], "b": [{"c": "x"}, {"c": "y"}], "tags": [["x"], ["y", "z"]]}
    table = read_table(pl.DataFrame(columns).with_columns(d=pl.col("a").cast(pl.Categorical)))
    assert table.original([1]).to_pylist() == [
        {"a": "y", "b": {"c": "y"}, "tags": ["y", "z"], "d": "y"}
    ]
    assert table.rows([1])["b.c"].tolist() == ["y"]


@pytest.mark.parametrize("size", [2, 20_000])
def test_json_keeps_long_integers_codes_and_nested_times(size):
    at = "2026-03-01T10:00:00+02:00"
    records = [
        {"id": 2**63 + i, "zip": "501", "n": [None, 2**53 + 1][i % 2], "meta": {"at": at}}
        for i in range(size)
    ]
    table = read_table("\n".join(map(json.dumps, records)).encode())
    assert written(table.original([1])) == [
        ["id", "zip", "n", "meta.at"],
        [str(2**63 + 1), "501", str(2**53 + 1), at],
    ]
    assert json.loads(table_bytes(table.original(), "x.json")) == records


@pytest.mark.parametrize(
    "cells",
    [
        ["1", 1, None, 'a "b"'],
        [[{"label": "a", "score": 0.5}], [], None, ["x"]],
        [{"id": 2**70, "p": 0.5}, {"id": -1, "p": 0.25}],
        [{"at": "2026-03-01T10:00:00+02:00"}, None],
        [{}, {"a": [1, "b"]}],
    ],
)
def test_json_of_any_shape_leaves_as_it_came(cells):
    records = [{"cell": cell, "score": 0.5} for cell in cells]
    table = read_table("".join(json.dumps(record) + "\n" for record in records).encode())
    assert json.loads(table_bytes(table.original(), "x.json")) == records
    assert len(written(table.original())) == len(table.rows(slice(None))) + 1


def test_json_as_python_and_javascript_write_it():
    data = b'// run 3\r\n{"s": NaN, "t": "}{ \\ud83d"},\r\n\r\n{"s": 1, "t": ["a"]}\r\n'
    assert written(read_table(data).rows(slice(None)))[1:] == [
        ["2", "", "}{ ?"],
        ["4", "1", '["a"]'],
    ]


@pytest.mark.parametrize("source", [b"version,score\n1.10,0.5\n1.2,0.1\n", TYPED])
def test_a_table_can_be_pickled(source):
    table = read_table(source)
    assert pickle.loads(pickle.dumps(table)).original().equals(table.original())
