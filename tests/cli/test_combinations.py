"""Features together, from `choose` to `apply` and `check`, against a plain count."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

GOALS = [
    "--weight w --recalibrate platt --rule-out recall>=0.95 --rule-in specificity>=0.9",
    "--weight w --cost-fn 0.5*amount --cost-fp 10 --capacity 0.1 --review-cost 2",
    "--weight w --per market --optimize cost --cost-fn amount --cost-fp 20",
    "--recalibrate isotonic --per market --optimize recall --require flagged<=0.3",
    "--optimize precision --require recall>=0.7 --confidence 0.9 --weight none",
]
READING = "--label", "label", "--score", "marker", "--lower-is-positive", "--resamples", 0


def cohort(seed, size=900):
    rng = np.random.default_rng(seed)
    y, customer = rng.random(size) < 0.25, rng.integers(400, size=size)
    columns = {
        "label": y.astype(int),
        "marker": rng.normal(60 - 16 * y, 8).round(1),
        "amount": rng.integers(5, 500, size),
        "w": rng.choice([1, 2, 5], size),
        "customer_id": customer,
        "date": np.datetime64("2026-01-01") + rng.integers(90, size=size).astype("m8[D]"),
        "market": rng.choice(["DE", "FR", "US"], size),
        "split": np.where(customer % 3, "valid", "test"),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort(0).to_csv("old.csv", index=False)
    cohort(1).drop(columns="split").to_csv("new.csv", index=False)
    cohort(1).drop(columns=["split", "label"]).to_csv("unlabelled.csv", index=False)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("goal", GOALS)
def test_every_command_counts_what_apply_flags(command, goal):
    def flagged(name, part=None):
        rows = pd.read_csv(io.StringIO(command("apply", "r.json", name).out))
        rows = rows[(rows.decision == "flag") & (part is None or rows.split == part)]
        sizes = rows.w if "--weight w" in goal else rows.w**0
        return sizes[rows.label == 1].sum(), sizes[rows.label == 0].sum()

    def counted(result):
        return result["counts"]["tp"], result["counts"]["fp"]

    chosen = command("choose", "old.csv", *READING, *goal.split(), "--save", "r.json", "--json")
    record = json.loads(chosen.out)
    assert counted(record) == flagged("old.csv", "valid")
    assert counted(record["held_out"]) == flagged("old.csv", "test")
    checked = json.loads(command("check", "r.json", "new.csv", "--json").out)
    assert counted(checked) == flagged("new.csv")
    line = shlex.split(command("code", "r.json", "command").out)[1:]
    assert json.loads(command(*line, "--resamples", 0, "--json").out) == record


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report r.json old.csv --review-from 60", "brings its own"),
        ("report r.json old.csv --resamples 50", "brings its own"),
        ("apply r.json old.csv --held-out new.csv", "Leave out --held-out"),
        ("check r.json old.csv --held-out new.csv --unlabelled", "Leave out --held-out"),
        ("check r.json unlabelled.csv --strict", "--strict is for constraints"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(command, line, message):
    command("choose", "old.csv", *READING, "--save", "r.json")
    result = command(*line.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.usefixtures("files")
def test_each_table_of_periods_names_its_threshold(command):
    command("choose", "old.csv", *READING, *GOALS[0].split(), "--save", "r.json")
    text = command("check", "r.json", "new.csv", "--every", "month").out
    assert 0 < text.index("Month, at the flag threshold") < text.index("at the review threshold")
