import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import thresholdlab as tl
from tests.oracles import counts_at
from tests.paths import DATA

FRAUD = DATA / "fraud.csv"
MODELS = ("--model", "new_score", "--model", "live_score")


@pytest.fixture(scope="module")
def fraud():
    return pd.read_csv(FRAUD).assign(y=lambda rows: rows.label == "fraud")


def test_models_match_the_library_and_choose(command, fraud):
    goal = ("--cost-fn", "amount", "--cost-fp", 5, "--prevalence", "1%")
    found = command("compare", FRAUD, *MODELS, *goal, "--json").json["models"]
    for each in found["standings"]:
        chosen = command(
            "choose", FRAUD, "--score", each["name"], *goal, "--resamples", 0, "--json"
        )
        assert each["point"]["threshold"] == chosen.json["threshold"]
        assert each["point"]["counts"] == chosen.json["counts"]
    paired = tl.compare_auc(fraud.y, fraud.new_score, fraud.live_score, groups=fraud.customer)
    # The two number the subjects differently, and so add them up in another order.
    assert found["duels"][0]["auc"]["z"] == pytest.approx(paired.z, rel=1e-14)


def test_a_split_and_a_second_file_agree(command, fraud, tmp_path):
    fraud = fraud.assign(split=["valid"] * 7000 + ["test"] * 3000)
    fraud.drop(columns="y").to_csv(tmp_path / "both.csv", index=False)
    for name, rows in fraud.drop(columns="y").groupby("split"):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    split = command("compare", tmp_path / "both.csv", *MODELS, "--json").json["held_out"]
    files = command("compare", tmp_path / "valid.csv", tmp_path / "test.csv", *MODELS, "--json")
    models = split["models"], files.json["held_out"]["models"]
    for found in models:
        for model in found.values():
            tuned, reported = (each.pop("name") for each in model["parts"])
            assert "valid" in tuned and "test" in reported
    assert models[0] == models[1]
    point, test = split["models"]["live_score"]["reported"], fraud.query("split == 'test'")
    assert tuple(point["counts"].values()) == counts_at(test.y, test.live_score, point["threshold"])


def test_folds_and_segments(command, fraud):
    words = ("compare", FRAUD, *MODELS, "--fold", "segment", "--segment", "segment")
    found = command(*words, "--threshold", 0.3, "--json").json
    groups = dict(list(fraud.groupby("segment")))
    for fold in found["folds"]["live_score"]["folds"]:
        rows = groups[fold["name"]]
        assert fold["auc"] == pytest.approx(roc_auc_score(rows.y, rows.live_score))
    for each in found["segments"]["segments"]:
        rows = groups[each["name"]]
        assert tuple(each["point"]["counts"].values()) == counts_at(rows.y, rows.new_score, 0.3)
    assert "for phone, the worst" in " ".join(command(*words).out.split())


def test_flips_and_recalibrated_scores_are_written(command, fraud, tmp_path):
    flips, fitted = tmp_path / "flips.csv", tmp_path / "fitted.csv"
    words = ("--model", "live_score", "--model", "new_score", "--flips", flips)
    found = command("compare", FRAUD, *words, "--recalibrated", fitted, "--json").json
    before, after = (fraud[name] >= threshold for name, threshold in found["flips"]["rules"])
    assert pd.read_csv(flips).id.tolist() == fraud.id[before != after].tolist()
    given = found["calibration"]["given"]["brier"]
    assert given == pytest.approx(brier_score_loss(fraud.y, fraud.live_score))
    assert brier_score_loss(fraud.y, pd.read_csv(fitted).probability) < given


def test_rows_that_one_model_lacks_are_left_out_of_both(command, tmp_path):
    (path := tmp_path / "two.csv").write_text("label,a,b\n0,1,\n0,2,1\n1,3,2\n1,4,0\n")
    found = command("compare", path, "--model", "a", "--model", "b", "--json")
    assert "not every model scores them: 1" in found.err
    assert [sum(s["point"]["counts"].values()) for s in found.json["models"]["standings"]] == [3, 3]


def test_a_goal_that_no_model_meets_gives_status_1(command):
    found = command("compare", FRAUD, *MODELS, "--require", "recall>=1", "--require", "fpr<=0")
    assert found.status == 1
    assert "Neither" in found.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--segment", "id"), "10,000 segments, and the limit is 200"),
        (("--split", "segment", "--report-on", "later"), "no part 'later'"),
        (("--tune-on", "train"), "--split"),
        (("--model", "nothing"), "no column 'nothing'"),
        (("--max-fpr", "0"), "above 0"),
        (("--calibration", "--bins", "0"), "from 1 to 100"),
    ],
)
def test_bad_input_is_refused(command, words, message):
    found = command("compare", FRAUD, *words)
    assert (found.status, found.out) == (2, "")
    assert message in found.err


def test_an_input_is_never_written_over(command, tmp_path):
    (path := tmp_path / "fraud.csv").write_bytes(FRAUD.read_bytes())
    assert "one of the inputs" in command("compare", path, "--flips", path).err
    assert path.read_bytes() == FRAUD.read_bytes()
