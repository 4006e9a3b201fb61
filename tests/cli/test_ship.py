"""The record, and `apply` and `report` on it."""

import io
import json
from dataclasses import field, fields, make_dataclass, replace
from decimal import Decimal
from itertools import permutations, product

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import thresholdlab as tl
from tests.paths import DATA, SAVED
from thresholdlab.decision.schema import RecordV1
from thresholdlab.io.formats.write import to_json


@pytest.fixture
def rows():
    return pd.read_csv(SAVED / "clean.csv")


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
    assert (tmp_path / "d.json").stat().st_size < 7500  # 1,500 of that for the quantiles
    assert "prompt" not in (tmp_path / "d.json").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_survives_an_editor(saved, encoding):
    assert tl.read_record(saved.read_text().encode(encoding)) == tl.read_record(saved)


def test_a_damaged_record_gives_a_result_or_our_error(saved, command):
    whole, rng, refused = json.loads(saved.read_text()), np.random.default_rng(0), 0
    junk = [None, "x", -1, 1e308, [], {}, True, [None, None], "drop"]
    for _ in range(300):
        copy = json.loads(json.dumps(whole))
        part = copy[rng.choice(["plan", "columns", "data", "counts", "metrics"])]
        part = part if rng.random() < 0.7 else copy
        name, value = rng.choice(list(part)), junk[rng.integers(len(junk))]
        part.pop(name) if value == "drop" else part.update({name: value})
        saved.write_text(json.dumps(copy))
        status = command("check", saved, SAVED / "clean.csv").status
        assert status in (0, 1, 2)
        refused += status == 2
    assert refused > 100


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"label,score", "no decision record"), (b"[" * 100_000, "no decision record"),
     (b'{"format": "thresholdlab decision", "version": 4}', "Upgrade"),
     (b" " * (2**26 + 1), "64 MB")],
    ids=["csv", "nested", "newer", "large"],
)  # fmt: skip
def test_other_files_are_refused(content, message):
    with pytest.raises(tl.InputError, match=message):
        tl.read_record(content)


@pytest.mark.parametrize("lost", [None, float("nan"), float("inf")])
def test_a_lost_threshold_is_not_taken_for_flag_nothing(saved, lost):
    message = "threshold is missing" if lost is None else "threshold is no number"
    with pytest.raises(tl.InputError, match=message):
        tl.read_record(json.dumps(json.loads(saved.read_text()) | {"threshold": lost}).encode())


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


def stored(record):
    return json.loads(to_json(record.as_dict()))


def test_version_2_is_written_only_when_needed(rows):
    assert stored(tl.decide(rows, n_resamples=0))["version"] == 1
    for record in (
        tl.decide(rows, recalibrate="isotonic", n_resamples=0),
        tl.decide(rows.assign(score=rows.score * 100), n_resamples=0),
        replace(tl.decide(rows, n_resamples=0), out_of_reach=True),
    ):
        assert stored(record)["version"] == 2
        assert tl.read_record(to_json(record.as_dict())) == record


@pytest.mark.parametrize("part", ["", "rule", "data", "plan", "rule.columns", "rule.scale"])
def test_a_field_that_the_schema_lacks_is_never_dropped(rows, part):
    def extended(instance, path):
        if path:
            return replace(instance, **{path[0]: extended(getattr(instance, path[0]), path[1:])})
        new = [("novel", int, field(default=1, kw_only=True))]
        kind = make_dataclass("Later", new, bases=(type(instance),), frozen=True)
        return kind(**{f.name: getattr(instance, f.name) for f in fields(instance) if f.init})

    record = tl.decide(rows.assign(score=rows.score * 100), n_resamples=0)
    with pytest.raises(ValueError, match="novel"):
        extended(record, part.split(".") if part else []).as_dict()


def test_a_damaged_version_2_is_refused_or_works(rows):
    table = rows.assign(score=[[100 - 100 * p, 100 * p] for p in rows.score])
    whole = stored(tl.decide(table, recalibrate="isotonic", n_resamples=0))
    refused = 0
    for part in "decoding", "scale", "recalibration":
        for name, junk in product(whole[part], [None, "x", -1, 7, [], [1.0]]):
            damaged = json.dumps(whole | {part: whole[part] | {name: junk}}).encode()
            try:
                tl.apply(damaged, table), tl.snippets(damaged, dialect="duckdb")
            except tl.InputError:
                refused += 1
    assert refused > 80


SCALES = {
    "probabilities": lambda z: 1 / (1 + np.exp(-z)),
    "percentages": lambda z: 100 / (1 + np.exp(-z)),
    "log-odds": lambda z: z,
    "log-probabilities": lambda z: -np.logaddexp(0, -z),
    "points": lambda z: 600 + 40 * z,
}


def scored(rng, scale, size, shift=0.0, spread=1.0):
    label = np.arange(size) % 4 == 0
    return {
        "label": label,
        "score": scale(spread * rng.normal(size=size) + 2 * label - 1.5 + shift),
    }


# Log-odds can drift until none is above 0, so log-probabilities can pass for them.
CHANGES = [pair for pair in permutations(SCALES, 2) if pair != ("log-odds", "log-probabilities")]


@pytest.mark.parametrize(("old", "new"), CHANGES)
def test_apply_refuses_another_scale(old, new):
    rng = np.random.default_rng(0)
    for size in 40, 1000:
        record = tl.decide(scored(rng, SCALES[old], 400), n_resamples=0)
        rows = scored(rng, SCALES[new], size)
        with pytest.raises(tl.InputError, match=r"run from .* but the record's"):
            tl.apply(record, rows)
        assert len(tl.apply(record, rows, any_scale=True)) == size


@pytest.mark.parametrize(
    "scale",
    [*SCALES.values(), np.exp, lambda z: np.exp(z) / 1e4, lambda z: 100 / (1 + np.exp(5 - z))],
    ids=[*SCALES, "skewed", "rare events", "rare events in per cent"],
)
def test_apply_accepts_drift_and_small_batches(scale):
    rng = np.random.default_rng(0)
    for _ in range(3):
        record = tl.decide(scored(rng, scale, 200), n_resamples=0)
        for size, shift, spread in product([1, 5, 40, 3000], [-0.7, 0, 0.7], [0.7, 1.3]):
            assert len(tl.apply(record, scored(rng, scale, size, shift, spread))) == size


def test_apply_names_the_difference(saved, command, rows, tmp_path):
    rows.assign(score=100 * rows.score).to_csv(tmp_path / "new.csv", index=False)
    result = command("apply", saved, tmp_path / "new.csv")
    assert (result.status, result.out) == (2, "")
    assert "like percentages, but the record's were probabilities" in result.err
    stated = command("apply", saved, tmp_path / "new.csv", "--percent")
    assert stated.out.count("flag") == tl.read_record(saved).matrix.flagged
    with pytest.raises(tl.InputError, match="like log-odds"):
        tl.apply(saved, {"score": [-2.2]})


def test_small_probabilities_and_percentages_are_told_apart(rows):
    rare = tl.decide(rows.assign(score=rows.score / 200), n_resamples=0)
    with pytest.raises(tl.InputError, match="but the record's ran from"):
        tl.apply(rare, rows.assign(score=rows.score / 2))
    in_percent = tl.read_scores(rows.assign(score=rows.score * 100), percent=True)
    with pytest.raises(tl.InputError, match="like probabilities"):
        tl.apply(tl.decide(in_percent, n_resamples=0), rows)


def as_version_1(record):
    return to_json(msgspec.convert(stored(record) | {"version": 1}, RecordV1))


@pytest.mark.parametrize("kept", [lambda record: record, as_version_1], ids=["new", "version 1"])
@pytest.mark.parametrize(
    ("layout", "other"),
    [
        (lambda p: {"score": 100 * p}, lambda p: {"score": p}),
        (lambda p: {"score": np.c_[1 - p, p]}, lambda p: {"score": np.c_[1 - p, p / 2, p / 2]}),
        (
            lambda p: {"prediction": 1 * (p > 0.5), "confidence": np.maximum(p, 1 - p)},
            lambda p: {"prediction": np.where(p > 0.5, "cat", "dog"), "confidence": p},
        ),
        (
            lambda p: {"prediction": 1 * (p > 0.5), "confidence": np.maximum(p, 1 - p)},
            lambda p: {"prediction": ["cat"] * len(p), "confidence": p},
        ),
    ],
    ids=["probabilities", "longer vectors", "other labels", "one other label"],
)
def test_apply_refuses_another_layout(rows, kept, layout, other):
    p = rows.score.to_numpy()
    record = tl.decide({"label": rows.label, **layout(p)}, n_resamples=0)
    decisions = tl.apply(kept(record), layout(p))["decision"].to_pylist()
    assert decisions.count("flag") == record.matrix.flagged
    with pytest.raises(tl.InputError, match=r"like probabilities|3 (numbers|to a cell)|cat"):
        tl.apply(kept(record), other(p))


@pytest.mark.parametrize("verb", ["apply", "check"])
def test_a_recorded_column_is_never_a_position(command, rows, tmp_path, verb):
    record, new = tmp_path / "d.json", tmp_path / "new.csv"
    tl.decide({"label": rows.label, "0": 1 - rows.score, "1": rows.score}).save(record)
    columns = {"id": rows.index, "p0": 1 - rows.score, "p1": rows.score, "label": rows.label}
    pd.DataFrame(columns).to_csv(new, index=False)
    result = command(verb, record, new)
    assert result.status == 2
    assert "no column named '1'" in result.err
    assert command(verb, record, new, "--score", "2").status == 0


def test_a_file_of_labels_is_not_reused_stored_or_overwritten(command, rows, tmp_path):
    scores, truth, record = (tmp_path / name for name in ("scores.csv", "truth.csv", "d.json"))
    top = {"label": 1 * (rows.score > 0.5), "score": np.maximum(rows.score, 1 - rows.score)}
    pd.DataFrame(top).to_csv(scores, index_label="id")
    rows[["label"]].to_csv(truth, index_label="id")
    labels = truth.read_text()
    made = command("choose", scores, "--labels", truth, "--save", record, "--json").json
    assert str(tmp_path) not in record.read_text()
    decided = pd.read_csv(io.StringIO(command("apply", record, scores).out))
    assert list(decided) == ["id", "label", "score", "decision"]
    assert (decided.decision == "flag").sum() == made["counts"]["tp"] + made["counts"]["fp"]
    names = {}
    exec(tl.snippets(record)["python"], names)
    assert names["decide"](pd.read_csv(scores)).tolist() == decided.decision.tolist()
    assert command("check", record, scores).status == 2
    assert command("check", record, scores, "--labels", truth).status == 0
    for verb in "apply", "report":
        assert command(verb, record, scores, "-o", truth).status == 2
    assert truth.read_text() == labels


@pytest.mark.parametrize(
    ("text", "decisions"),
    [
        ("score\n0.9\n\n0.01\n", ["flag", None, "pass"]),
        ("id,score\nfirst,\n2,0.9\n3,0.01\n4,0.01\nlast,\n", [None, "flag", "pass", "pass", None]),
    ],
)
def test_apply_gives_a_row_for_each_row(saved, text, decisions):
    assert tl.apply(saved, text.encode())["decision"].to_pylist() == decisions


def test_apply_writes_the_format_named_with_cells_unchanged(saved, command, tmp_path):
    table = pa.table(
        {
            "id": [Decimal(10**22 + 1), Decimal(10**22 + 2)],
            "n": [2**62 + 1, None],
            "event": pa.array(
                [{"at": 1}, {"at": 2}], pa.struct({"at": pa.timestamp("ns", "+02:00")})
            ),
            "score": [0.9, 0.01],
        }
    )
    pq.write_table(table, tmp_path / "new.parquet")
    assert (
        command("apply", saved, tmp_path / "new.parquet", "-o", tmp_path / "x.parquet").status == 0
    )
    assert pq.read_table(tmp_path / "x.parquet") == table.append_column(
        "decision", [["flag", "pass"]]
    )

    lines = [{"id": 2**64 + 1, "score": 0.9}, {"id": 2**64 + 2, "score": 0.01}]
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command("apply", saved, tmp_path / "new.jsonl", "-o", tmp_path / "x.jsonl")
    written = list(map(json.loads, (tmp_path / "x.jsonl").read_text().splitlines()))
    assert written == [lines[0] | {"decision": "flag"}, lines[1] | {"decision": "pass"}]
    assert command("apply", saved, tmp_path / "new.jsonl", "-o", tmp_path / "x.docx").status == 2


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_a_recalibrated_record_takes_raw_scores(command, tmp_path, method):
    data, record = tmp_path / "points.csv", tmp_path / "d.json"
    pd.DataFrame(scored(np.random.default_rng(0), SCALES["points"], 600)).to_csv(data, index=False)
    made = command("choose", data, "--recalibrate", method, "--save", record, "--json").json
    low, high = made["threshold_interval"]
    assert 0 < low <= made["threshold"] <= high < 1
    assert (
        command("apply", record, data).out.count("flag")
        == made["counts"]["tp"] + made["counts"]["fp"]
    )
    assert made["expected"] == command("choose", data, "--json").json["expected"]
    assert "the recalibrated probability" in command("report", record, data, "-o", "-").out
    assert f"--recalibrate {method}" in command("code", record, "command").out


def test_a_report_says_how_and_where_the_threshold_was_chosen(saved, command, rows, tmp_path):
    rows[5:].to_csv(tmp_path / "second.csv", index=False)
    report = command("report", saved, tmp_path / "second.csv", "-o", "-").out
    assert "Chosen on clean.csv (40 cases, 10 of them positive) as the highest F1" in report
    assert "applied unchanged to second.csv" in report
    assert "set by hand" not in report
    missed = replace(tl.decide(rows, threshold=0.5, require=["precision>=1"]), out_of_reach=True)
    report = tl.html_report(to_json(missed.as_dict()), rows)
    assert "It was out of reach" in report
    assert "set by hand" not in report


def test_what_the_data_announced_is_in_the_json_the_record_and_the_report(command, rows, tmp_path):
    data, record = tmp_path / "p.csv", tmp_path / "d.json"
    rows.assign(score=1 - rows.score).to_csv(data, index=False)
    stated = ["--label", "label", "--score", "score", "--positive", "1"]
    notes = command("choose", data, *stated, "--save", record, "--json").json["notes"]
    for text in " ".join(notes), record.read_text(), command("report", record, data, "-o", "-").out:
        assert "The AUC is below 0.5" in text
    named = tl.decide({"truth": np.where(rows.label, "cat", "dog"), "p_dog": 1 - rows.score})
    assert any("'dog'" in note and "positive" in note for note in named.notes)
