import sys

import numpy as np
import pandas as pd
import pytest

import thresholdlab as tl
from tests.binned import assert_exact, counts_on_rows, draw
from tests.paths import DATA, FAULTS, MISLEADING


@pytest.fixture
def summarize(command, tmp_path):
    def run(*words):
        result = command("summarize", *words, "-o", tmp_path / "counts.csv")
        result.path = tmp_path / "counts.csv"
        return result

    return run


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Float32 scores in three files, sorted so that the first rows are all of one class."""
    folder = tmp_path_factory.mktemp("scores [a]")
    y, score = draw("float32")
    rows = pd.DataFrame({"id": range(len(y)), "status": np.where(y, "fraud", "ok"), "risk": score})
    rows = rows.rename(columns={"status": "label"}).sort_values("label", ascending=False)
    for n in range(3):
        rows[150_000 * n : 150_000 * (n + 1)].to_parquet(folder / f"{n}.parquet", index=False)
    return folder, y, score


def test_the_counts_open_with_no_options_and_are_exact_on_the_rows(summarize, command, parts):
    folder, y, score = parts
    result = summarize(folder)
    assert "450,000 cases in 3 files" in result.err and "the AUC is within 0.0000" in result.err
    opened = tl.read_scores(result.path)
    assert (opened.positive, opened.models) == ("fraud", ("score",))
    exact = assert_exact(opened.curve, y, score)
    assert_exact(tl.read_scores(result.path, lower_is_positive=True).curve, y, score)
    assert_exact(tl.read_scores(result.path, positive="ok").curve, ~y, score)

    inside = float(np.mean([opened.score[9000], opened.up_to[9000]]))
    chosen, half, moved = (
        command(*words, result.path, "--json").json
        for words in (
            ["choose", "--resamples", 20],
            ["evaluate", "--threshold", 0.5],
            ["evaluate", "--threshold", inside],
        )
    )
    for record in (chosen, half, moved):
        found = counts_on_rows(y, score, [record["threshold"]]).ravel().tolist()
        assert found == [record["counts"]["tp"], record["counts"]["fp"]]
        assert abs(record["auc"] - exact.auc) <= record["auc_error"]
    assert half["threshold"] == 0.5
    assert moved["threshold"] > inside and "inside one" in moved["notes"][0]


def test_summaries_that_are_joined_stay_exact(summarize, parts):
    folder, y, score = parts
    other_y, other_score = draw("float32", seed=1)
    pd.DataFrame({"label": np.where(other_y, "fraud", "ok"), "risk": other_score}).to_parquet(
        other := summarize(folder).path.with_name("other.parquet")
    )
    first = other.with_name("counts.csv").read_bytes()
    second = summarize(other).path.read_bytes().partition(b"\n")[2]
    curve = tl.read_scores(first + second).curve
    y, score, table = np.append(y, other_y), np.append(score, other_score), curve.table(())
    assert (counts_on_rows(y, score, table.threshold) == table[["tp", "fp"]].T).all(axis=None)
    assert abs(curve.auc - tl.sweep(y, score).auc) <= curve.auc_error


@pytest.mark.parametrize("name", ["fraud.csv", "breast_cancer.csv", "guardrail.jsonl"])
def test_small_files_lose_nothing(summarize, name):
    ours, exact = tl.read_scores(summarize(DATA / name).path), tl.read_scores(DATA / name)
    assert ours.positive == exact.positive
    pd.testing.assert_frame_equal(ours.curve.table(), exact.curve.table(), check_exact=True)


def test_rows_without_a_score_or_label_are_left_out_and_counted(summarize, tmp_path):
    (tmp_path / "a.csv").write_text("label,score\nYes,0.9\nno,0.1\nyes,NaN\n,0.5\nno,NA\n")
    (tmp_path / "b.csv").write_text("score,label\n0.4,yes\n0.6,no\n")
    result = summarize(tmp_path / "[ab].csv")
    assert "Left out 3 rows" in result.err and "1 with no label" in result.err
    assert tl.read_scores(result.path).curve.auc == 0.75


def test_late_fractions_and_mixed_types_are_not_rounded(summarize, tmp_path):
    (tmp_path / "a.csv").write_text("label,score\n" + "0,0\n1,1\n" * 30_000 + "1,0.4\n")
    assert 0.4 in tl.read_scores(summarize(tmp_path / "a.csv").path).score
    for name, kind in (("a", np.float32), ("b", np.float64)):
        rows = pd.DataFrame({"label": [0, 1], "score": np.array([0.1, 0.7], kind)})
        rows.to_parquet(tmp_path / f"{name}.parquet")
    assert len(set(tl.read_scores(summarize(tmp_path / "*.parquet").path).score)) == 4


@pytest.mark.parametrize("name", ["counts.csv", "counts.parquet"])
@pytest.mark.parametrize(
    "options", ["--weight w", "--lower-is-positive", "--weight w --lower-is-positive"]
)
def test_the_counts_give_the_same_choice_as_the_rows(command, tmp_path, options, name):
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.3
    score = rng.normal(-1.0 * y if "lower" in options else y).round(2)
    rows, counts = tmp_path / "rows.csv", tmp_path / name
    pd.DataFrame({"label": y, "score": score, "w": np.where(y, 1, 9)}).to_csv(rows, index=False)
    assert command("summarize", rows, *options.split(), "-o", counts).status == 0
    expected = command("choose", rows, *options.split(), "--json").json
    found = command("choose", counts, "--json").json
    assert found["threshold"] == expected["threshold"]
    assert found["counts"] == pytest.approx(expected["counts"])


def test_the_positive_class_weights_and_nested_scores_carry_over(summarize, tmp_path):
    rng = np.random.default_rng(0)
    label, score = rng.choice(["a", "b", "c"], 500), rng.random(500).round(1)
    weight, path = rng.exponential(size=500), tmp_path / "a.parquet"
    pd.DataFrame({"label": label, "m": [{"score": s} for s in score], "w": weight}).to_parquet(path)
    result = summarize(path, "--positive", "b", "--one-vs-rest", "--weight", "w")
    assert_exact(tl.read_scores(result.path, weight="none").curve, label == "b", score)
    weighted = tl.read_scores(result.path).curve
    assert_exact(weighted, label == "b", score, weight=weight)


def test_a_score_named_after_a_class_makes_that_class_positive(summarize, tmp_path):
    (tmp_path / "a.csv").write_text("label,p_ok\nok,0.9\nok,0.8\nfraud,0.1\n")
    opened = tl.read_scores(summarize(tmp_path / "a.csv").path)
    assert (opened.positive, opened.curve.auc) == ("ok", 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No file on this machine matches"),
        (b"PAR1 cut short", "DuckDB cannot read"),
        (b"label,score\n", "no rows"),
        (b"label,score\n0,0.1\n1,1e200\n", "is not a number"),
        (b"label,score\n0,0.1\n0,0.2\n", "only one class"),
        (b"label,predicted,confidence\n0,0,.95\n0,0,.9\n1,1,.7\n1,1,.96\n", "not plainly"),
        (b"score,label,count,up_to,is_positive\n.1,0,5,.2,0\n.3,1,5,.4,1\n", "counts already"),
    ],
)
def test_bad_input_is_refused(summarize, tmp_path, content, message):
    if content:
        (tmp_path / "in.csv").write_bytes(content)
    result = summarize(tmp_path / "in.csv")
    assert result.status == 2 and message in result.err
    assert not result.path.exists()


def test_an_input_is_never_written_over(summarize, tmp_path):
    (tmp_path / "counts.csv").write_text(text := "label,score\n0,0.1\n1,0.9\n")
    result = summarize(tmp_path / "*.csv")
    assert (result.status, result.path.read_text()) == (2, text)


def test_without_duckdb_it_says_what_to_install(summarize, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    result = summarize(DATA / "fraud.csv")
    assert result.status == 2 and "pip install duckdb" in result.err


@pytest.mark.parametrize("texts", [("'tis", "b", "boys'", "d", "e"), ("#1", "#2", "3", "4", "5")])
def test_apostrophes_and_hashes_drop_no_rows(command, tmp_path, texts):
    rows = "".join(f"{text},{i % 2},0.{i}\n" for i, text in enumerate(texts))
    (tmp_path / "in.csv").write_text("text,label,score\n" + rows)
    assert "5 cases" in command("summarize", tmp_path / "in.csv").err


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("covariate.csv", "--label stroke"),
        ("majority_positive.csv", "--positive malignant"),
        ("p_values.csv", "--positive true --lower-is-positive"),
        ("unlabelled_code.csv", "--ignore -1"),
        ("soft_labels.csv", "--label target --label-above 0.45"),
    ],
)
def test_a_doubtful_guess_is_not_recorded(summarize, name, answer):
    path = MISLEADING / name
    assert summarize(path).status == 2
    counts = summarize(path, *answer.split()).path
    assert tl.read_scores(counts).curve.auc == pytest.approx(0.856667, abs=1e-6)


def test_infinite_scores_rank_beyond_the_others(summarize, tmp_path):
    rows = b"label,score\n0,-inf\n1,-inf\n0,-2.5\n0,nan\n1,-1\n0,0.5\n1,3\n1,inf\n"
    (tmp_path / "rows.csv").write_bytes(rows)
    result = summarize(tmp_path / "rows.csv")
    assert "-inf ranks beyond every other score" in result.err
    ours, theirs = (tl.read_scores(each).curve for each in (result.path, rows))
    assert (ours.auc, ours.score_range) == (theirs.auc, theirs.score_range)


@pytest.mark.parametrize(
    ("step", "form"), [("D", "%d/%m/%Y"), ("D", None), ("min", "%Y-%m-%d %H:%M"), ("min", None)]
)
def test_only_the_rows_up_to_a_date_are_counted(summarize, tmp_path, step, form):
    size, rng = 60 if step == "D" else 25_000, np.random.default_rng(0)
    times, y = pd.date_range("2026-01-01", periods=size, freq=step), rng.random(size) < 0.4
    rows = pd.DataFrame({"label": y, "score": (0.4 * y + 0.6 * rng.random(size)).round(3)})
    rows.assign(date=times.strftime(form) if form else times).to_parquet(tmp_path / "rows.parquet")
    result = summarize(tmp_path / "rows.parquet", "--tune-until", "2026-01-14")
    early = rows[times < "2026-01-15"]
    assert f"{len(early):,} cases" in result.err
    assert tl.read_scores(result.path).curve.auc == pytest.approx(tl.read_scores(early).curve.auc)


def test_a_question_offers_only_options_that_it_takes(summarize, tmp_path):
    rng = np.random.default_rng(0)
    y, shift = rng.random(300) < 0.4, 5 * rng.normal(size=300)
    rows = {"label": y, "z0": shift, "z1": shift + 2 * y + rng.normal(size=300)}
    pd.DataFrame(rows).to_csv(tmp_path / "rows.csv", index=False)
    result = summarize(tmp_path / "rows.csv")
    assert "--score z1" in result.err and "--logits" not in result.err


def test_a_rare_flag_of_test_rows_is_a_question(summarize, tmp_path):
    rows = pd.DataFrame({"label": [0, 1] * 50, "score": [0.2, 0.7] * 50})
    rows.assign(is_test=rows.index < 4).to_csv(tmp_path / "rows.csv", index=False)
    assert "--split is_test" in summarize(tmp_path / "rows.csv").err
    assert "100 cases" in summarize(tmp_path / "rows.csv", "--split", "none").err


@pytest.mark.parametrize(
    ("name", "answer"),
    [("unscored.csv", "--missing-scores drop"), ("stacked_models.csv", "--only none")],
)
def test_rows_are_dropped_or_pooled_only_when_asked(summarize, name, answer):
    offered = summarize(FAULTS / name).err.splitlines()[1:]
    assert [line.split("#")[0].strip() for line in offered] == [answer]
    assert summarize(FAULTS / name, *answer.split()).status == 0
    assert summarize(FAULTS / name, "--missing-scores", "misses").status == 2
