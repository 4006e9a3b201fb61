import shlex
import subprocess
import sys

import pandas as pd
import pytest
from sklearn import metrics as sk

import thresholdlab as tl
from tests.oracles import counts_at
from tests.paths import DATA, SAVED
from thresholdlab import read_record, snippets

FRAUD = DATA / "fraud.csv"
SAVED_FILES = sorted(path for path in SAVED.iterdir() if path.suffix not in ("", ".md"))


def write(folder, labels, scores):
    path = folder / "scores.csv"
    pd.DataFrame({"label": labels, "score": scores}).to_csv(path, index=False)
    return path


def test_evaluate_agrees_with_scikit_learn(command):
    data = pd.read_csv(FRAUD)
    y, flagged = data.label == "fraud", data.live_score >= 0.3
    result = command(
        "evaluate", FRAUD, "--score", "live_score", "--threshold", 0.3, "--metric", "f2", "--json"
    ).json
    assert tuple(result["counts"].values()) == counts_at(y, data.live_score, 0.3)
    assert result["metrics"]["f2"] == pytest.approx(sk.fbeta_score(y, flagged, beta=2))
    assert result["auc"] == pytest.approx(sk.roc_auc_score(y, data.live_score))
    assert result["average_precision"] == pytest.approx(
        sk.average_precision_score(y, data.live_score)
    )


@pytest.mark.parametrize("path", SAVED_FILES, ids=lambda path: path.name)
def test_files_as_tools_save_them_and_the_line_that_repeats_the_choice(
    command, path, tmp_path, monkeypatch
):
    monkeypatch.chdir(SAVED)
    settle = ["--label", 3, "--score", 1] if path.name == "headerless.tsv" else []
    result = command("evaluate", path.name, *settle, "--threshold", 0.5, "--json").json
    assert result["counts"] == {"tp": 7, "fp": 4, "fn": 3, "tn": 26}
    assert result["auc"] == pytest.approx(0.856667, abs=1e-6)
    chosen = command(
        "choose", path.name, *settle, "--resamples", 0, "--save", tmp_path / "d.json", "--json"
    )
    line = snippets(read_record(tmp_path / "d.json"))["command"]
    # The line states the positive class, so nothing is said of guessing it.
    notes = [each for each in chosen.json["notes"] if "is taken as the positive class" not in each]
    again = command(*shlex.split(line)[1:], "--resamples", 0, "--json")
    assert again.json == chosen.json | {"notes": notes}
    assert (
        command("check", tmp_path / "d.json", path.name, "--json").json["counts"]
        == chosen.json["counts"]
    )


def test_readable_output_says_the_result_and_keeps_notes_apart(command):
    result = command("evaluate", SAVED / "r_write_csv.csv", "--threshold", "50%")
    assert "Catches 7 of 10 fraud (70.0%), and wrongly flags 4 of 30 ok (13.3%)." in result.out
    assert "Left out 1 row" in result.err
    assert "Left out" not in result.out


def test_flag_nothing_and_undefined_are_null(command, tmp_path):
    path = write(tmp_path, [1, 0], [0.2, 0.8])
    result = command("choose", path, "--optimize", "youden", "--json").json
    assert (result["threshold"], result["metrics"]["precision"]) == (None, None)
    text = command("choose", path, "--optimize", "youden").out
    assert "Flag nothing" in text
    assert "nothing is flagged" in text
    assert "--lower-is-positive" in text


def test_a_goal_out_of_reach_exits_1_and_offers_no_threshold(command, tmp_path):
    path = write(tmp_path, [1, 0], [0.2, 0.8])
    result = command(
        "choose", path, "--require", "precision>=0.9", "--json", "--save", tmp_path / "d.json"
    )
    assert (result.status, result.json["goal_met"]) == (1, False)
    assert "threshold" not in result.json
    assert result.json["nearest"]["metrics"]["precision"] == 0.5
    assert not (tmp_path / "d.json").exists()
    assert command("choose", path, "--require", "precision>=0.9", "--threshold", 0.1).status == 1


def test_costs_from_a_column_at_a_prevalence(command):
    data = pd.read_csv(FRAUD)
    words = ("--cost-fn", "0.5*amount", "--cost-fp", 3, "--prevalence", "1%", "--volume", "1e6")
    result = command("choose", FRAUD, *words, "--json").json
    y, flagged = data.label == "fraud", data.new_score >= result["threshold"]
    per_fraud, per_genuine = 10_000 / y.sum(), 990_000 / (~y).sum()
    cost = (
        0.5 * data.amount[y & ~flagged].sum() * per_fraud + 3 * (~y & flagged).sum() * per_genuine
    )
    assert result["plan"]["optimize"] == "cost"
    assert result["metrics"]["cost"] == pytest.approx(cost)
    assert sum(result["counts"].values()) == pytest.approx(1e6)
    assert result["expected"]["cost"] > result["metrics"]["cost"]


def test_a_guarantee_with_too_little_data_says_how_much_it_takes(command):
    result = command("choose", SAVED / "clean.csv", "--require", "fpr<=0.01", "--confidence", 0.95)
    assert result.status == 1
    assert "299" in result.err


def test_two_thresholds(command):
    result = command(
        "choose", FRAUD, "--capacity", 300, "--cost-fn", 20, "--resamples", 20, "--json"
    ).json
    data = pd.read_csv(FRAUD)
    reviewed = data.new_score.between(result["review"]["threshold"], result["threshold"], "left")
    zone = result["zones"]["review"]
    assert 0 < reviewed.sum() == zone["positives"] + zone["negatives"] <= 300


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["evaluate", "nowhere.csv", "--threshold", 1], "nowhere.csv"),
        (["evaluate", FRAUD], "--threshold"),
        (["evaluate", FRAUD, "--threshold", "nan"], "not a threshold"),
        (["evaluate", FRAUD, "--threshold", "1,000"], "two numbers"),
        (["evaluate", FRAUD, "--threshold", 0.2, "--review-from", 0.6], "Swap"),
        (["choose", FRAUD, "--optimize", "fun"], "no metric"),
        (["choose", FRAUD, "--require", "recall>=90"], "add %"),
        (["choose", FRAUD, "--cost-fn", "price"], "no column 'price'"),
        (["choose", FRAUD, "--cost-fn", "1e99"], "too large"),
        (["choose", FRAUD, "--prevalence", 5], "between 0 and 1"),
        (["choose", FRAUD, "--confidence", 0.95], "needs a constraint"),
        (["choose", FRAUD, "--rule-out", "recall>=0.9"], "both"),
        (["choose", FRAUD, "--capacity", "100%"], "no capacity"),
        (["choose", FRAUD, "--seed", -1], "seed"),
        (["choose", FRAUD, "--resamples", -1], "resamples"),
        (["choose", FRAUD, "--save", FRAUD], "input"),
        (["choose", FRAUD, "--save", "-"], "file's name"),
        (["choose", FRAUD, "--optimize", "recall", "--capacity", 2], "not from a metric"),
        (["choose", FRAUD, "--cost-fn", "1,00,0"], "no column"),
        (["nowhere.csv"], "nowhere.csv"),
        (["--port", 99999], "Cannot listen"),
    ],
)
def test_bad_input_exits_2_with_the_cause(command, words, message):
    result = command(*words)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_standard_input_and_a_light_start():
    code = "import sys; from thresholdlab.cli.main import main; main(); print(*sys.modules)"
    words = [sys.executable, "-c", code, "evaluate", "-", "--threshold", "0.5"]
    out = subprocess.check_output(words, input=(SAVED / "clean.csv").read_bytes()).decode()
    assert "Catches 7 of 10" in out
    assert not {"streamlit", "plotly", "sklearn", "pandas", "scipy.stats"} & set(out.split())


def test_apply_starts_without_pandas(tmp_path):
    tl.decide(SAVED / "clean.csv", n_resamples=0).save(record := tmp_path / "record.json")
    code = "import sys; from thresholdlab.cli.main import main; main(); print(*sys.modules)"
    out = subprocess.check_output(
        [sys.executable, "-c", code, "apply", record, SAVED / "clean.csv"]
    )
    assert b"decision" in out and b"pandas" not in out.split()


def test_output_survives_a_narrow_encoding(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    words = [sys.executable, "-m", "thresholdlab", "choose", SAVED / "clean.csv"]
    assert "Flag when score ≥" in subprocess.check_output(words).decode()
