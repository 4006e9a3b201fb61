"""The Compare and Calibration pages."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import brier_score_loss, f1_score, roc_auc_score

import thresholdlab as tl
from tests.oracles import counts_at
from tests.paths import DATA
from tests.ui.driver import Screen, as_file

pytestmark = pytest.mark.once
FRAUD = pd.read_csv(DATA / "fraud.csv")


def loans(size=900):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 1.5, size)
    return pd.DataFrame(
        {
            "id": [f"a{row}" for row in range(size)],
            "label": (rng.random(size) < expit(log_odds)).astype(int),
            "score": expit(3 * log_odds + rng.normal(size=size)).round(4),
            "credit_score": (600 - 50 * log_odds).round(),
            "fold": np.arange(size) % 3,
        }
    )


def row(screen, name):
    return " ".join(screen.row(name))


def test_two_models_their_segments_and_flips():
    screen, y = Screen("compare"), FRAUD.label == "fraud"
    assert "new_score beats live_score on F1" in screen.lead
    best = {name: tl.best(y, FRAUD[name]).threshold for name in ("new_score", "live_score")}
    for name, threshold in best.items():
        assert f"{roc_auc_score(y, FRAUD[name]):.3f}" in row(screen, name)
        assert str(threshold) in row(screen, name)

    screen.tab("Segments")
    assert "At threshold 0.5" in screen.lead
    screen.click("Go to the best threshold")
    for name in best:
        screen.select("Segments of", name)
        phone = FRAUD.segment == "phone"
        tp, _, fn, _ = counts_at(y[phone], FRAUD[name][phone], best[name])
        assert f"{tp:.0f} of {tp + fn:.0f}" in row(screen, "phone")
    screen.select("Segment column", "id")
    assert "10,000 segments, and the limit is 200" in screen.alerts

    screen.tab("Flipped rows")
    screen.type("First threshold", 0.9)
    flipped = (FRAUD.live_score >= 0.9) != (FRAUD.new_score >= best["new_score"])
    assert screen.rows("All of them as CSV").id.tolist() == FRAUD.id[flipped].tolist()


def test_the_worked_example_by_fold_and_under_another_goal():
    screen, names = Screen("compare"), pd.read_csv(DATA / "first_names.csv")
    screen.click("Worked example")
    for model in ("last_letter", "three_letters"):
        aucs = [roc_auc_score(f.label == "female", f[model]) for _, f in names.groupby("fold")]
        assert f"{np.mean(aucs):.3f} for {model}" in screen.lead
    assert len(screen.rows("This chart's table")) == 20
    screen.click("Change the goal")
    screen.select("Optimise", "MCC")
    curve = tl.sweep(names.label, names.three_letters, pos_label="female")
    assert f"{tl.best(curve, 'mcc')['mcc']:.3f}" in row(screen, "three_letters")
    screen.click("Add a constraint")
    assert "highest MCC with recall ≥ 90%" in screen.text


def test_held_out_data_from_a_date_or_a_second_file():
    screen = Screen("compare")
    screen.tab("Held-out data")
    screen.type("Tune up to", "soon")
    assert "soon" in screen.errors
    screen.type("Tune up to", "2026-06")
    early = FRAUD[FRAUD.date < "2026-07"]
    threshold = tl.best(early.label, early.new_score).threshold
    assert f"2026-06, the threshold for new_score is {threshold}." in screen.lead
    assert screen.threshold() == threshold
    screen.type("Tune up to", "")
    later = FRAUD[["label", "new_score", "live_score"]][:2000]
    screen.upload(as_file(later, "later.csv"), to="Second file")
    f1 = f1_score(
        later.label == "fraud", later.new_score >= tl.best(FRAUD.label, FRAUD.new_score).threshold
    )
    assert f"On later.csv it gives F1 {f1:.3f}" in screen.lead


def test_recalibrating_an_overconfident_model_and_raw_scores():
    screen, rng = Screen("calibration"), np.random.default_rng(0)
    log_odds = rng.normal(size=2000)
    y, scores = rng.random(2000) < expit(log_odds), expit(5 * log_odds)
    screen.upload(as_file(pd.DataFrame({"label": y, "score": scores})))
    assert "more than noise" in screen.lead
    assert f"{brier_score_loss(y, scores):.3f}" in row(screen, "Brier score")
    screen.tab("Recalibrate")
    assert "Platt recalibration lowers the Brier score" in screen.lead
    assert np.abs(screen.rows("Recalibrated scores").probability - expit(log_odds)).max() < 0.04
    screen.tab("Decision curve")
    assert "beats both treating all and treating none" in screen.lead

    screen.upload(as_file(pd.DataFrame({"label": y, "score": 600 + 40 * log_odds}), "raw.csv"))
    assert "they are not probabilities" in screen.text
    assert "recalibration gives probabilities" in screen.lead


def test_a_model_from_a_second_file_its_direction_and_the_worked_example():
    screen, rows = Screen("compare"), loans()
    screen.upload(as_file(rows[["id", "label", "score"]]))
    theirs = rows[["id", "credit_score"]].assign(label=(rows.credit_score < 600).astype(int))
    screen.click("Add a model")
    screen.upload(as_file(theirs[::-1], "bureau.csv"), to="Another model's file")
    conflicts = (theirs.label != rows.label).sum()
    assert f"contradicts the true labels in {conflicts} rows" in screen.text
    assert "Which way does it run?" in screen.text and "--" not in screen.text
    screen.click("Lower is positive")
    screen.reload()
    assert (auc := f"{roc_auc_score(rows.label, -rows.credit_score):.3f}") in row(screen, "credit")
    screen.click("Open the example")
    assert "Over 10 folds" in screen.lead
    screen.click("Undo")
    screen.tab("Models")
    assert auc in row(screen, "credit")


def test_a_threshold_set_by_hand_is_kept_on_folds_and_held_out_data():
    screen, rows = Screen("compare"), loans().drop(columns="credit_score")
    screen.upload(as_file(rows.assign(split=np.where(rows.fold, "valid", "test"))))
    screen.move(0.8)
    valid, test = (
        f1_score(part.label, part.score >= 0.8) for part in (rows[rows.fold > 0], rows[::3])
    )
    screen.tab("Folds")
    assert f"kept at 0.8, F1 is {valid:.3f}" in screen.text
    screen.tab("Held-out data")
    assert f"kept at 0.8. On 'test' it gives F1 {test:.3f}" in screen.lead
    screen.click("Tune it")
    screen.reload()
    assert "Tuned on 'valid'" in screen.lead
    screen.select("Tune on", "test")
    screen.select("Report on", "valid")
    assert "On 'valid' it gives" in screen.lead


def test_ambiguous_dates_are_a_question_and_no_dates_no_tab():
    screen, rows = Screen("compare"), loans().drop(columns="credit_score")
    screen.upload(as_file(rows))
    assert "Over time" not in [each.label for each in screen.app.tabs]
    dates = [f"0{1 + row % 3}/0{4 + row % 2}/2025" for row in rows.index]
    screen.upload(as_file(rows.assign(date=dates)))
    screen.tab("Over time")
    screen.answer("[Dd]ay")
    screen.select("Period", "Month")
    assert screen.rows("Download the periods").iloc[:, 0].str[:7].tolist() == ["2025-04", "2025-05"]


def test_using_the_probabilities_and_taking_them_back():
    screen, rows = Screen("calibration"), loans()[["label", "score"]]
    screen.upload(as_file(rows))
    screen.tab("Recalibrate")
    fitted = screen.rows("Recalibrated scores").probability
    for button, scores in (
        ("Use these probabilities", fitted),
        ("Go back to the raw scores", rows.score),
    ):
        screen.click(button)
        screen.reload()
        screen.move(0.2)
        assert screen.counts() == counts_at(rows.label, scores, 0.2)


def test_percentages_are_asked_about_and_net_benefit_is_read_from_a_table():
    screen, rows = Screen("calibration"), loans()
    risk = rows.score**0.3
    screen.upload(as_file(pd.DataFrame({"label": rows.label, "risk": 100 * risk})))
    screen.answer("Yes, 50 is")
    screen.tab("Decision curve")
    assert "the scores as given" in screen.lead and "out of fold" in screen.text
    benefit = ((risk >= 0.2) * np.where(rows.label, 1, -0.25)).mean()
    assert screen.row("20%")[0] == f"{benefit:.4f}"
