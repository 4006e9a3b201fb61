import csv
import io
import os

import numpy as np
import pandas as pd
import pytest

from thresholdlab import InputError
from thresholdlab.io.formats.write import csv_bytes, write_file


def cells(frame):
    return list(csv.reader(io.StringIO(csv_bytes(frame).decode(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\t=1", " =1", "=a\nb", "＝1"])
def test_text_never_runs_as_a_formula(text):
    frame = pd.DataFrame({text: [text], "category": pd.Categorical([text]), "mixed": [text]})
    assert cells(frame) == [["'" + text, "category", "mixed"], ["'" + text] * 3]


def test_numbers_stay_numbers_and_other_text_stays_as_it_is():
    columns = {"a;b": [-1, 2], "text": ["-0.5", 'say "a=b",\nthen'], "gap": [None, -2.5]}
    assert cells(columns) == [list(columns), ["-1", "-0.5", ""], ["2", columns["text"][1], "-2.5"]]


def test_floats_are_written_exactly():
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-200, 200, 3000)
    assert [float(cell) for (cell,) in cells({"x": values})[1:]] == values.tolist()


def test_a_named_index_and_lists_are_written():
    frame = pd.DataFrame({"p": [[0.25, 0.75]]}, index=pd.Index([7], name="row"))
    assert cells(frame) == [["row", "p"], ["7", "[0.25, 0.75]"]]
    assert cells(frame.iloc[:0].reset_index(drop=True)) == [["p"]]


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_never_overwritten(tmp_path, link):
    source = tmp_path / "scores.csv"
    source.write_bytes(b"data")
    target = tmp_path / ("other.csv" if link else "./scores.csv")
    if link:
        link(source, target)
    with pytest.raises(InputError, match="one of the inputs"):
        write_file(target, b"new", inputs=[None, tmp_path / "gone", source])
    assert source.read_bytes() == b"data"


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "out.csv"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_file(path, b"new")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


def test_replacing_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "out.csv", tmp_path / "latest.csv"
    path.write_bytes(b"old")
    path.chmod(0o600)
    link.symlink_to(path)
    write_file(link, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert link.is_symlink()


@pytest.mark.parametrize("name", ["", "absent/out.csv"])
def test_a_place_that_cannot_be_written(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"):
        write_file(tmp_path / name, b"new")
