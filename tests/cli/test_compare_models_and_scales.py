"""`compare` on models that differ in direction, scale or file."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from tests.oracles import counts_at


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 1.5, 900)
    return pd.DataFrame(
        {
            "id": [f"a{row}" for row in range(900)],
            "label": (rng.random(900) < expit(log_odds)).astype(int),
            "score": expit(log_odds + rng.normal(size=900)).round(4),
            "credit_score": (600 - 50 * log_odds).round(),
            "fold": np.arange(900) % 3,
        }
    )


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="scores.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def aucs(result):
    return {each["name"]: each["auc"] for each in result.json["models"]["standings"]}


@pytest.mark.parametrize("first", ["score", "credit_score"])
def test_each_model_has_its_own_direction_and_none_is_flipped_unasked(command, loans, saved, first):
    other, way = ("credit_score", "lower") if first == "score" else ("score", "higher")
    words = ["compare", saved(loans), "--model", first, "--model", other, "--json"]
    words += ["--lower-is-positive"] * (first == "credit_score")
    asked = command(*words)
    assert asked.status == 2
    assert f"--model-direction {other}={way}" in asked.err
    found = command(*words[:2], saved(loans), *words[2:], "--model-direction", f"{other}={way}")
    credit = roc_auc_score(loans.label, -loans.credit_score)
    expected = {"score": roc_auc_score(loans.label, loans.score), "credit_score": credit}
    assert aucs(found) == pytest.approx(expected)
    assert found.json["held_out"]["models"]["credit_score"]["reported_auc"] == pytest.approx(credit)


def test_a_model_that_is_said_to_run_backwards_is_not_called_beaten(command, loans, saved):
    words = ["--score", "score", "--model-direction", "credit_score=higher"]
    found = command("compare", saved(loans), *words)
    assert "beats" not in found.out
    assert "worse than chance" in " ".join(found.out.split())


@pytest.mark.parametrize("classes", [(0, 1), ("repaid", "default")])
def test_a_model_from_a_second_file_never_replaces_the_truth(command, loans, saved, classes):
    ours = loans[["id", "score"]].assign(label=np.array(classes)[loans.label])
    theirs = loans[["id"]].assign(score=1 - loans.credit_score / 1000)
    theirs["label"] = (theirs.score > 0.4).astype(int)
    kept = loans.index >= 20
    new = saved(theirs[kept].sample(frac=1, random_state=0), "new.csv")
    found = command("compare", saved(ours), "--model-file", new, "--json")
    assert aucs(found) == pytest.approx(
        {
            "score": roc_auc_score(loans.label[kept], ours.score[kept]),
            "score (new)": roc_auc_score(loans.label[kept], theirs.score[kept]),
        }
    )
    conflicts = (theirs.label != loans.label)[kept].sum()
    assert f"contradicts the true labels in {conflicts} rows" in found.err
    assert "lacks 20 rows" in found.err
    assert command("compare", saved(ours), "--model-file", new, "--flips", new).status == 2


def test_a_second_file_that_agrees_is_not_reported_and_one_of_other_rows_is_refused(
    command, loans, saved
):
    ours, theirs = saved(loans[["id", "label", "score"]]), loans.assign(score=loans.score**2)
    theirs = theirs[["id", "label", "score"]]
    found = command("compare", ours, "--model-file", saved(theirs, "new.csv"))
    assert (found.status, "contradicts" in found.err) == (0, False)
    strangers = saved(theirs.assign(id=theirs.id + "x"), "new.csv")
    assert command("compare", ours, "--model-file", strangers).status == 2


def test_a_threshold_is_kept_on_folds_and_on_a_second_file(command, loans, saved):
    loans = loans.drop(columns="credit_score").astype({"fold": "Int64"})
    loans.loc[:49, "fold"] = None
    words = saved(loans), saved(loans[:300], "later.csv"), "--fold", "fold", "--threshold", 0.8
    found = command("compare", *words, "--json").json
    folds = found["folds"]["score"]
    assert (len(folds["folds"]), folds["without_fold"]) == (3, 50)
    expected = counts_at(loans.label[50:], loans.score[50:], 0.8)
    assert tuple(folds["pooled"]["counts"].values()) == expected
    later = found["held_out"]["models"]["score"]["reported"]["counts"]
    assert tuple(later.values()) == counts_at(loans.label[:300], loans.score[:300], 0.8)
    assert "kept at 0.8" in command("compare", *words).out


def test_recalibrated_rows_include_those_without_a_label_or_score(command, loans, saved, tmp_path):
    loans = loans[["id", "label", "score"]].astype({"label": "Int64"})
    loans.loc[:9, "label"], loans.loc[10, "score"] = None, None
    loans.loc[0, "score"] = loans.score[20]
    command("compare", saved(loans), "--recalibrated", tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert out.id.tolist() == loans.id.tolist()
    assert out.probability.isna().tolist() == loans.score.isna().tolist()
    assert out.probability[0] == out.probability[20]


def test_percentages_are_asked_about_and_net_benefit_is_tabled(command, loans, saved):
    risk = loans.score**0.3
    words = "compare", saved(loans[["label"]].assign(risk=100 * risk)), "--calibration"
    asked = command(*words)
    assert (asked.status, "--percent" in asked.err) == (2, True)
    benefit = ((risk >= 0.5) * np.where(loans.label, 1, -1)).mean()
    out = command(*words, "--percent").out
    cells = next(line for line in out.splitlines() if line.startswith("50%")).split()
    assert float(cells[1]) == pytest.approx(benefit, abs=5e-5)
    assert float(cells[2]) > 0 > benefit
    refitted = " ".join(command(*words, "--no-percent").out.split())
    assert "the scores after Platt recalibration" in refitted
    assert "as given" not in refitted


def test_the_verdict_on_rare_events_says_how_far_off_the_scores_are(command, saved):
    rng = np.random.default_rng(0)
    risk = expit(rng.normal(-6, 0.7, 60_000))
    rows = pd.DataFrame({"label": (rng.random(len(risk)) < risk).astype(int), "score": risk / 3})
    out = " ".join(command("compare", saved(rows), "--calibration").out.split())
    assert f"about {rows.label.mean() / rows.score.mean():.1f} times too low" in out
    assert "recalibration lowers the log loss" in out


def test_recalibrated_rows_are_of_the_raw_scores_under_an_expected_cost(command, tmp_path):
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.15
    rows = {"label": y, "score": expit(rng.normal(size=2000) + 2 * y), "amount": rng.random(2000)}
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=False)
    how = "--cost-fn", "50*amount", "--expected-cost", "--recalibrated", tmp_path / "b.csv"
    assert command("compare", tmp_path / "a.csv", *how).status == 0
    assert pd.read_csv(tmp_path / "b.csv").probability.mean() == pytest.approx(y.mean(), abs=0.01)
