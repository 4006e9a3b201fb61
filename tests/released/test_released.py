"""What release 0.1.0 wrote still opens whole, and what its docs showed still runs.

The files beside this one were written by that release. Never regenerate them.
"""

import doctest
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import thresholdlab as tl
from tests.paths import DATA

HERE = Path(__file__).parent
DECIDED = json.loads((HERE / "decisions.json").read_text())
COUNTED = json.loads((HERE / "counts" / "results.json").read_text())


def each_file(folder):
    return pytest.mark.parametrize("path", sorted((HERE / folder).iterdir()), ids=lambda p: p.stem)


@each_file("records")
def test_a_record_opens_whole(path, tmp_path):
    tl.read_record(path).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(path.read_bytes())


@pytest.mark.parametrize("name", DECIDED)
def test_a_record_decides_as_before(name, monkeypatch):
    monkeypatch.chdir(HERE / "data")
    record = tl.read_record(HERE / "records" / f"{name}.json")
    file = HERE.parent / DECIDED[name]["file"]
    decisions = tl.apply(record, file).columns[-1].to_pylist()
    assert "".join((each or "-")[0] for each in decisions) == DECIDED[name]["decisions"]


@pytest.mark.parametrize("name", DECIDED)
def test_a_record_finds_its_counts_in_its_data(name, command):
    path, file = HERE / "records" / f"{name}.json", HERE.parent / DECIDED[name]["file"]
    labels = ["--labels", HERE / "data" / "truth.csv"] if name == "joined" else []
    found, stored = command("check", path, file, *labels, "--json"), json.loads(path.read_bytes())
    assert found.json["counts"] == pytest.approx(stored["counts"])
    assert found.json["data"]["digest"] == stored["data"]["digest"]


@pytest.mark.parametrize("name", COUNTED)
def test_a_table_of_counts_gives_the_same_results(name):
    curve = tl.read_scores(HERE / "counts" / f"{name}.csv", **COUNTED[name]["options"]).curve
    point = curve.at(0.5)
    assert curve.auc == pytest.approx(COUNTED[name]["auc"], abs=1e-12)
    assert [point.tp, point.fp, point.fn, point.tn] == COUNTED[name]["counts"]


@each_file("examples")
def test_the_examples_run(path, command, tmp_path, monkeypatch):
    """Their printed figures may move with a better method, so today's docs check those."""
    shutil.copytree(DATA, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    text, names = path.read_text(encoding="utf-8").replace("```", ""), {}
    for example in doctest.DocTestParser().get_examples(text):
        exec(example.source, names)
    for line in re.findall(r"^\$ thresholdlab (.*)", text, re.M):
        result = command(*shlex.split(line))
        assert result.status == 0, result.err
