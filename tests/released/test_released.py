"""What each release wrote still opens whole, and what its docs showed still runs.

The files beside this one were written by the first release (da1872d), and those in `second` by the
second (05a51c0). Never regenerate them.

In `decisions.json`, pass, review and flag are their first letters, classes are in full between
commas, and "-" is no decision. `elsewhere` has the decisions on other files than the record's own.
`tuned` and `held_out` are the words that make `check` read those rows.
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
RELEASES = {"first": HERE, "second": HERE / "second"}
ACTIONS = {"p": "pass", "r": "review", "f": "flag"}
# The one example that needs its step from the changelog: training rows are tuned on only if named.
UPGRADES = {'"test", "test"]).reported': '"test", "test"], tune_on="train").reported'}


def stored(path):
    return json.loads(path.read_bytes())


def each_file(folder):
    cases = [
        pytest.param(path, id=f"{release}-{path.stem}")
        for release, root in RELEASES.items()
        for path in sorted((root / folder).iterdir())
    ]
    return pytest.mark.parametrize("path", cases)


def each_entry(index, having=None):
    cases = [
        pytest.param(root, name, entry, id=f"{release}-{name}")
        for release, root in RELEASES.items()
        for name, entry in stored(root / index).items()
        if having is None or having in entry
    ]
    return pytest.mark.parametrize(("root", "name", "entry"), cases)


def data_of(root, entry):
    """The first release also used files from other folders of tests."""
    return (HERE.parent if root == HERE else root / "data") / entry["file"]


def spelled_out(decisions):
    words = decisions.split(",") if "," in decisions else [ACTIONS.get(x, x) for x in decisions]
    return [None if word == "-" else word for word in words]


def assert_same_rows(found, recorded):
    assert found["counts"] == pytest.approx(recorded["counts"])
    assert found["auc"] == pytest.approx(recorded["auc"])
    # Processors differ in the last bit of exp and log, and so in the digest of what those give.
    if not (found.get("recalibration") or (found.get("decoding") or {}).get("logits")):
        assert found["data"]["digest"] == recorded["data"]["digest"]
    if recorded.get("review"):
        assert found["review"]["counts"] == pytest.approx(recorded["review"]["counts"])


@each_file("records")
def test_a_record_opens_whole(path, tmp_path):
    tl.read_record(path).save(tmp_path / "again.json")
    assert stored(tmp_path / "again.json") == stored(path)


@each_entry("decisions.json")
def test_a_record_decides_as_before(root, name, entry, monkeypatch):
    monkeypatch.chdir(root / "data")
    record = tl.read_record(root / "records" / f"{name}.json")
    files = {data_of(root, entry): entry["decisions"], **entry.get("elsewhere", {})}
    for file, before in files.items():
        table = tl.apply(record, file)
        if isinstance(before, str):  # The first release's entries do not name their one column.
            before = {table.column_names[-1]: before}
        added = {column: table[column].to_pylist() for column in table.column_names[-len(before) :]}
        assert added == {column: spelled_out(each) for column, each in before.items()}, file


@each_entry("decisions.json")
def test_a_record_finds_its_counts_in_its_data(root, name, entry, command, monkeypatch):
    monkeypatch.chdir(root / "data")
    path = root / "records" / f"{name}.json"
    labels = ["--labels", "truth.csv"] if name == "joined" else []
    result = command("check", path, *entry.get("tuned", [data_of(root, entry)]), *labels, "--json")
    found, recorded = result.json, stored(path)
    assert found, result.err
    assert_same_rows(found, recorded)
    assert not any(verdict["kind"] in ("goal", "auc") for verdict in found["verdicts"])  # own rows
    assert list(found.get("parts", {})) == list(recorded.get("parts", {}))
    for part, own in recorded.get("parts", {}).items():
        assert found["parts"][part]["counts"] == pytest.approx(own["counts"]), part


@each_entry("decisions.json", having="held_out")
def test_a_record_finds_its_held_out_counts(root, name, entry, command, monkeypatch):
    monkeypatch.chdir(root / "data")
    path = root / "records" / f"{name}.json"
    result = command("check", path, *entry["held_out"], "--json")
    found, recorded = result.json, stored(path)
    assert found, result.err
    assert_same_rows(found, recorded["held_out"])
    for part, own in recorded.get("parts", {}).items():
        metrics = {key: found["parts"][part]["metrics"][key] for key in own["held_out"]}
        assert metrics == pytest.approx(own["held_out"]), part


@each_entry("counts/results.json")
def test_a_table_of_counts_gives_the_same_results(root, name, entry):
    table = root / "counts" / f"{entry.get('table', name)}.csv"
    curve = tl.read_scores(table, **entry["options"]).curve
    point = curve.at(entry.get("threshold", 0.5))
    assert curve.auc == pytest.approx(entry["auc"], abs=1e-12)
    assert [point.tp, point.fp, point.fn, point.tn] == entry["counts"]


@each_file("examples")
def test_the_examples_run(path, command, tmp_path, monkeypatch):
    """Their printed figures may move with a better method, so today's docs check those."""
    shutil.copytree(DATA, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    text, names = path.read_text(encoding="utf-8").replace("```", ""), {}
    for before, after in UPGRADES.items():
        text = text.replace(before, after)
    for example in doctest.DocTestParser().get_examples(text):
        exec(example.source, names)
    for line in re.findall(r"^\$ thresholdlab (.*)", text.replace("\\\n", ""), re.M):
        result = command(*shlex.split(line))
        assert result.status == 0, result.err
