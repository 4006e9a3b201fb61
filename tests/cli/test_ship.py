"""The record, and `check`, `apply` and `report` on it."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import thresholdlab as tl
from tests.paths import DATA, SAVED


def draw(rng, size, separation=2.0):
    label = rng.random(size) < 0.2
    return tl.read_scores({"label": label, "score": rng.normal(size=size) + separation * label})


@pytest.fixture
def saved(command, tmp_path):
    path = tmp_path / "decision.json"
    assert (
        command("choose", SAVED / "clean.csv", "--require", "recall>=0.9", "--save", path).status
        == 0
    )
    return path


def test_a_record_holds_no_rows_and_reads_back_equal(tmp_path):
    record = tl.decide(tl.read_scores(DATA / "guardrail.jsonl"), optimize="f2", prevalence=0.01)
    record.save(tmp_path / "d.json")
    assert tl.read_record(tmp_path / "d.json") == record
    assert (tmp_path / "d.json").stat().st_size < 6000
    assert "prompt" not in (tmp_path / "d.json").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_survives_an_editor(saved, encoding):
    assert tl.read_record(saved.read_text().encode(encoding)) == tl.read_record(saved)


def test_a_damaged_record_gives_a_result_or_our_error(saved, command):
    whole, rng, refused = json.loads(saved.read_text()), np.random.default_rng(0), 0
    junk = [None, "x", -1, 1e308, [], {}, True, [None, None], "drop"]
    for _ in range(300):
        fields = json.loads(json.dumps(whole))
        part = fields[rng.choice(["plan", "columns", "data", "counts", "metrics"])]
        part = part if rng.random() < 0.7 else fields
        name, value = rng.choice(list(part)), junk[rng.integers(len(junk))]
        part.pop(name) if value == "drop" else part.update({name: value})
        saved.write_text(json.dumps(fields))
        status = command("check", saved, SAVED / "clean.csv").status
        assert status in (0, 1, 2)
        refused += status == 2
    assert refused > 100


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"label,score", "no decision record"), (b"[" * 100_000, "no decision record"),
     (b'{"format": "thresholdlab decision", "version": 3}', "Upgrade"), (b" " * 2_000_000, "1 MB")],
    ids=["csv", "nested", "newer", "large"],
)  # fmt: skip
def test_other_files_are_refused(content, message):
    with pytest.raises(tl.InputError, match=message):
        tl.read_record(content)


@pytest.mark.parametrize("lost", [None, float("nan"), float("inf")])
def test_a_lost_threshold_is_not_taken_for_flag_nothing(saved, lost):
    with pytest.raises(tl.InputError, match="threshold is missing"):
        tl.read_record(json.dumps(json.loads(saved.read_text()) | {"threshold": lost}).encode())


@pytest.mark.parametrize("new_size", [300, 2000, 30_000])
@pytest.mark.parametrize(
    "plan",
    [{"optimize": "precision", "require": ["recall>=0.9"]},
     {"optimize": "recall", "require": ["precision>=0.8"]},
     {"optimize": "recall", "require": ["flagged_count<=200"]}, {"capacity": 100},
     {"rule_out": "recall>=0.95", "rule_in": "specificity>=0.95"}],
    ids=["recall", "precision", "count", "capacity", "targets"],
)  # fmt: skip
def test_check_passes_nine_in_ten_draws_of_like_data(plan, new_size):
    rng = np.random.default_rng(0)
    records = [tl.decide(draw(rng, 2000), n_resamples=0, **plan) for _ in range(40)]
    assert np.mean([tl.check(record, draw(rng, new_size)).passed for record in records]) >= 0.9


def test_check_fails_on_degraded_data_and_strict_on_any_miss():
    rng = np.random.default_rng(1)
    plan = {"optimize": "precision", "require": ["recall>=0.9"], "n_resamples": 0}
    records = [tl.decide(draw(rng, 2000), **plan) for _ in range(30)]
    assert not any(tl.check(record, draw(rng, 2000, 1.4)).passed for record in records)
    strictly = [tl.check(record, draw(rng, 2000), strict=True).passed for record in records]
    assert 0.2 < np.mean(strictly) < 0.8


def test_check_shows_the_change_and_exits_1(saved, command, tmp_path):
    assert command("check", saved, SAVED / "clean.csv").status == 0
    data = pd.read_csv(SAVED / "clean.csv")
    data.assign(risk=data.pop("score") / 3).to_csv(tmp_path / "new.csv", index=False)
    assert "no column 'score'" in command("check", saved, tmp_path / "new.csv").err
    result = command("check", saved, tmp_path / "new.csv", "--score", "risk")
    assert result.status == 1
    assert "FAILED: recall>=0.9" in result.out
    assert "Recorded" in result.out


def test_check_keeps_the_positive_class_when_it_is_no_longer_the_rarer():
    record = tl.decide(tl.read_scores({"label": ["a", "b", "b"], "score": [9, 1, 2]}))
    assert tl.check(record, {"label": ["a", "a", "b"], "score": [9, 9, 2]}).now.counts.tp == 2


def test_apply_needs_no_labels_and_leaves_the_cells_as_they_were(saved, command, tmp_path):
    threshold = tl.read_record(saved).threshold
    rows = f"id,score,note,zip,decision\n1,{threshold},=1+1,00501,NA\n2,0.001,-3,10001,x\n3,,,,\n"
    (tmp_path / "new.csv").write_text(rows)
    result = command("apply", saved, tmp_path / "new.csv")
    written = pd.read_csv(io.StringIO(result.out), dtype=str, keep_default_na=False)
    assert written.iloc[:, -1].tolist() == ["flag", "pass", ""]
    assert written.note.tolist() == ["'=1+1", "-3", ""]
    assert written.zip.tolist() == ["00501", "10001", ""]
    assert written.decision.tolist() == ["NA", "x", ""]
    assert command("apply", saved, tmp_path / "new.csv", "-o", tmp_path / "new.csv").status == 2
    assert (tmp_path / "new.csv").read_text() == rows


def test_report_from_a_record_or_from_options(saved, command, tmp_path):
    out = tmp_path / "report.html"
    assert command("report", saved, "-o", out, SAVED / "clean.csv").status == 0
    from_record = out.read_text()
    assert command("report", SAVED / "clean.csv", "--require", "recall>=0.9", "-o", out).status == 0
    assert out.read_text() == from_record
    assert tl.read_record(saved).sentence in from_record
    assert "1,000 bootstrap resamples (seed 0)" in from_record
    assert command("report", saved, SAVED / "clean.csv", "-o", saved).status == 2


@pytest.mark.parametrize(
    ("rows", "decisions"),
    [
        ("name,score\nAnn Lee,0.9\nBo Chan,0.01\nCy Dunn,\n", ["flag", "pass", ""]),
        ("phone,version,score\n+4912345,1.10,0.9\n+331,1.2,0.01\n", ["flag", "pass"]),
        ("zip,score\n" + "10001,0.01\n" * 400 + "00501,0.9\n", ["pass"] * 400 + ["flag"]),
        ("id,score\n" + "1,0.01\n" * 400 + "12345678901234567890,0.9\n", ["pass"] * 400 + ["flag"]),
    ],
    ids=["last row", "signs and zeros", "late code", "long id"],
)
def test_apply_returns_every_row_as_it_came(saved, command, tmp_path, rows, decisions):
    (tmp_path / "new.csv").write_text(rows)
    given, written = (
        pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
        for text in (rows, command("apply", saved, tmp_path / "new.csv").out)
    )
    pd.testing.assert_frame_equal(written, given.assign(decision=decisions))


def test_new_files_are_read_as_the_recorded_one_was(command, tmp_path):
    data, record = tmp_path / "old.csv", tmp_path / "d.json"
    data.write_bytes("класс;score\n0;1.200\n0;2.300\n1;3.400\n1;4.500\n".encode("cp1251"))
    tl.decide(tl.read_scores(data, decimal="comma", encoding="cp1251")).save(record)
    assert "--encoding cp1251 --decimal comma" in tl.snippets(tl.read_record(record))["command"]
    new = data.rename(tmp_path / "new.csv")
    assert command("check", record, new, "--json").json["counts"]["tp"] == 2
    decided = tl.apply(tl.read_record(record), new)
    assert decided.column_names[0] == "класс"
    assert decided["decision"].to_pylist() == ["pass", "pass", "flag", "flag"]


def test_the_library_never_saves_over_its_data(tmp_path):
    (tmp_path / "a.csv").write_text("label,score\n1,2\n0,1\n")
    with pytest.raises(tl.InputError, match="input"):
        tl.decide(tl.read_scores(tmp_path / "a.csv")).save(tmp_path / "a.csv")


def test_a_report_counts_an_edited_threshold_afresh(saved, command):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"threshold": 0.5}))
    assert "Catches 7 of 10" in command("report", saved, SAVED / "clean.csv", "-o", "-").out
