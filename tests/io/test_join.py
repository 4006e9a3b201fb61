import pytest

from tests.io.cases import assert_read, text
from tests.paths import FAULTS
from thresholdlab import InputError, read_scores, snippets
from thresholdlab.core.errors import AmbiguousInputError

SCORES = text("id,score", "{i},{s}")
LABELS = text("id,label", "{i},{y}")


def backwards(data):
    header, *rows = data.splitlines()
    return b"\n".join([header, *reversed(rows)])


@pytest.mark.parametrize(
    ("scores", "labels", "id"),
    [
        (SCORES, LABELS, None),
        (SCORES, text("ID;Label", "{i}.0;{w}"), None),
        (text("file,score", "a{i} ,{s}"), text("file,kind", "a{i},{w}"), None),
        (SCORES, text("case,label", "{i},{y}"), "id=case"),
        (text("id,label,score", "{i},{h},{m}"), LABELS, None),
        (text(",id,p", "{i},x{i},{s}"), text(",id,y", "{i},x{i},{y}"), None),
        (text("id,p", "1234567890123456789{i},{s}"), text("id,y", "1234567890123456789{i},{y}"), 0),
    ],
    ids=range(7),
)
def test_labels_are_matched_by_id_not_by_position(scores, labels, id):
    assert_read(read_scores(scores, labels=backwards(labels), id=id))


@pytest.mark.parametrize(
    ("scores", "labels", "message"),
    [
        (SCORES + b"77,0.5\n", LABELS, "Row 42 has '77'.*not in"),
        (SCORES + b",0.5\n", LABELS, "Row 42 has nothing.*an id"),
        (SCORES, LABELS + b"3,1\n", "Row 42 has '3'.*as row 5 does"),
        (SCORES, text("case,label", "{i},{y}"), "`id="),
        (SCORES, text("id", "{i}"), "no column of labels"),
    ],
    ids=range(5),
)
def test_ids_that_do_not_pair_off_are_named(scores, labels, message):
    with pytest.raises(InputError, match=message):
        read_scores(scores, labels=labels)


def test_labels_without_a_score_are_reported():
    scores = read_scores(SCORES, labels=LABELS + b"99,1\n")
    assert_read(scores)
    assert "Row 42 has '99'" in scores.notes[-1]


def test_two_shared_ids_are_a_question():
    scores = text("a_id,b_id,score", "{i},{i},{s}")
    with pytest.raises(AmbiguousInputError, match="`id`: 'a_id' or 'b_id'"):
        read_scores(scores, labels=text("a_id,b_id,label", "{i},{i},{y}"))


def test_joined_rows_keep_both_files_cells_as_they_came():
    scores, labels = b"id,score\na,0.90\nb,0.10\n", b"id,label,code\nb,0,1.10\na,1,2.50\n"
    rows = read_scores(scores, labels=labels).rows([1])
    assert rows[["id", "score", "code"]].to_numpy().tolist() == [["b", "0.10", "1.10"]]


def test_arrays_are_joined_row_by_row(command):
    files = FAULTS / "probabilities.npy", "--labels", FAULTS / "labels.npy"
    found = command("adjust", *files, "--train-prior", "1,1,1", "--json").json
    assert found["before"]["metrics"]["accuracy"] == pytest.approx(0.885)
    assert command("choose", *files, "--json", "--resamples", "0").json["data"]["positives"] == 177
    with pytest.raises(InputError, match="no column of ids to match"):
        read_scores(SCORES, labels=b"label\n0\n1\n")


@pytest.mark.parametrize("id", [None, "patient,visit"])
def test_two_columns_together_are_the_key(id):
    scores = text("patient,visit,score", lambda i, s, **_: f"p{i // 4},{i % 4},{s}")
    labels = text("visit,patient,label", lambda i, y, **_: f"{i % 4},p{i // 4},{y}")
    assert_read(read_scores(scores, labels=backwards(labels), id=id))


def test_a_score_from_a_second_file_is_recorded_with_that_file(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_bytes(text("id,label,score", "{i},{y},{m}"))
    (tmp_path / "new.csv").write_bytes(backwards(SCORES))
    added = "--model-file", "new.csv"
    chosen = command(
        "choose", "old.csv", *added, "--score", "score (new)", "--save", "r.json", "--json"
    )
    assert chosen.json["auc"] == pytest.approx(0.856667, abs=1e-6)
    assert "--model-file new.csv" in snippets("r.json")["command"]
    assert command("check", "r.json", "old.csv", *added).status == 0
    assert "no column" in command("check", "r.json", "old.csv").err
