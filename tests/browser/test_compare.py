"""The Compare and Calibration pages."""

import io
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from scipy.special import expit
from sklearn.metrics import brier_score_loss, f1_score, roc_auc_score

import thresholdlab as tl
from tests.browser.driver import as_file
from tests.oracles import counts_at
from tests.paths import DATA


def tab(visitor, name):
    if (found := visitor.page.get_by_role("tab", name=name)).get_attribute(
        "aria-selected"
    ) != "true":
        visitor.click(found)


def lead(visitor):
    return visitor.main.locator(".tl-lead-text").first


def row(visitor, name):
    return visitor.main.locator("tr", has=visitor.page.get_by_role("rowheader", name=name)).first


def test_two_models_their_segments_and_flips(visit):
    visitor, fraud = visit("compare"), pd.read_csv(DATA / "fraud.csv")
    y = fraud.label == "fraud"
    expect(lead(visitor)).to_contain_text("new_score beats live_score on F1")
    best = {
        name: tl.best(tl.sweep(y, fraud[name])).threshold for name in ("new_score", "live_score")
    }
    for name, threshold in best.items():
        expect(row(visitor, name)).to_contain_text(f"{roc_auc_score(y, fraud[name]):.3f}")
        expect(row(visitor, name)).to_contain_text(str(threshold))
    visitor.click("Gain, lift and other metrics")
    expect(visitor.main.get_by_role("figure")).to_have_count(6)

    tab(visitor, "Segments")
    expect(lead(visitor)).to_contain_text("At threshold 0.5")
    visitor.click("Go to the best threshold")
    for name in best:
        visitor.select("Segments of", name)
        phone = fraud.segment == "phone"
        tp, _, fn, _ = counts_at(y[phone], fraud[name][phone], best[name])
        expect(row(visitor, "phone")).to_contain_text(f"{tp:.0f} of {tp + fn:.0f}")
    visitor.select("Segment column", "id")
    expect(visitor.main.get_by_role("alert")).to_contain_text(
        "10,000 segments, and the limit is 200"
    )

    tab(visitor, "Flipped rows")
    visitor.type("First threshold", 0.9)
    flipped = (fraud.live_score >= 0.9) != (fraud.new_score >= best["new_score"])
    listed = pd.read_csv(io.BytesIO(visitor.download("All of them as CSV")))
    assert listed.id.tolist() == fraud.id[flipped].tolist()


def test_the_worked_example_by_fold_and_under_another_goal(visit):
    visitor, names = visit("compare"), pd.read_csv(DATA / "first_names.csv")
    visitor.click("Worked example")
    for model in ("last_letter", "three_letters"):
        aucs = [roc_auc_score(f.label == "female", f[model]) for _, f in names.groupby("fold")]
        expect(lead(visitor)).to_contain_text(f"{np.mean(aucs):.3f} for {model}")
    assert len(pd.read_csv(io.BytesIO(visitor.download("This chart's table")))) == 20
    visitor.click("Change the goal")
    visitor.select("Optimise", "MCC")
    curve = tl.sweep(names.label, names.three_letters, pos_label="female")
    expect(row(visitor, "three_letters")).to_contain_text(f"{tl.best(curve, 'mcc')['mcc']:.3f}")
    visitor.click("Add a constraint")
    expect(visitor.main.get_by_text("highest MCC with recall ≥ 90%")).to_be_visible()


def test_held_out_data_from_a_split_or_a_second_file(visit):
    visitor, fraud = visit("compare"), pd.read_csv(DATA / "fraud.csv")
    tab(visitor, "Held-out data")
    visitor.type("Tune up to", "soon")
    expect(visitor.main.get_by_role("alert")).to_contain_text("soon")
    visitor.type("Tune up to", "2026-06")
    early = fraud[fraud.date < "2026-07"]
    threshold = tl.best(tl.sweep(early.label, early.new_score)).threshold
    expect(lead(visitor)).to_contain_text(f"2026-06, the threshold for new_score is {threshold}.")
    tables = visitor.main.locator(".tl-table")
    assert tables.evaluate_all("(all) => all.map((t) => t.scrollWidth - t.clientWidth)") == [0, 0]
    visitor.go("Decide")
    assert visitor.threshold() == threshold
    visitor.go("Compare")
    visitor.type("Tune up to", "")
    later = fraud[["label", "new_score", "live_score"]][:2000]
    visitor.text("Use a second file").click()
    visitor.upload(as_file(later, "later.csv"), visitor.page.get_by_test_id("stPopoverBody"))
    threshold = tl.best(tl.sweep(fraud.label, fraud.new_score)).threshold
    f1 = tl.sweep(later.label, later.new_score).at(threshold)["f1"]
    expect(lead(visitor)).to_contain_text(f"On later.csv it gives F1 {f1:.3f}")


def test_names_stay_text_and_what_cannot_apply_offers_a_sample(visit):
    visitor, rng = visit("compare"), np.random.default_rng(0)
    markup, y = "![x](/none.png) <b>b</b>", np.arange(200) % 2
    columns = {"label": y, f"score {markup}": rng.random(200) + y, "score": rng.random(200) + y / 2}
    visitor.upload(as_file(pd.DataFrame(columns | {"segment": np.repeat([markup, "b"], 100)})))
    expect(lead(visitor)).to_contain_text(markup)
    tab(visitor, "Segments")
    expect(row(visitor, markup)).to_be_visible()
    assert not [url for url in visitor.requests if "none.png" in url]
    tab(visitor, "Folds")
    visitor.click("Try the first names sample")
    expect(lead(visitor)).to_contain_text("Over 10 folds")


def test_recalibrating_an_overconfident_model_and_raw_scores(visit):
    visitor, rng = visit("calibration"), np.random.default_rng(0)
    log_odds = rng.normal(size=2000)
    y, scores = rng.random(2000) < expit(log_odds), expit(5 * log_odds)
    visitor.upload(as_file(pd.DataFrame({"label": y, "score": scores})))
    expect(lead(visitor)).to_contain_text("more than noise")
    expect(row(visitor, "Brier score")).to_contain_text(f"{brier_score_loss(y, scores):.3f}")
    tab(visitor, "Recalibrate")
    expect(lead(visitor)).to_contain_text("Platt recalibration lowers the Brier score")
    fitted = pd.read_csv(io.BytesIO(visitor.download("Recalibrated scores"))).probability
    assert np.abs(fitted - expit(log_odds)).max() < 0.04
    tab(visitor, "Decision curve")
    expect(lead(visitor)).to_contain_text("beats both treating all and treating none")

    visitor.upload(as_file(pd.DataFrame({"label": y, "score": 600 + 40 * log_odds}), "raw.csv"))
    expect(visitor.main.get_by_text("they are not probabilities")).to_be_visible()
    expect(lead(visitor)).to_contain_text("recalibration gives probabilities")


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


def test_a_model_from_a_second_file_its_direction_and_the_worked_example(visit):
    visitor, rows = visit("compare"), loans()
    visitor.upload(as_file(rows[["id", "label", "score"]]))
    theirs = rows[["id", "credit_score"]].assign(label=(rows.credit_score < 600).astype(int))
    visitor.click("Add a model")
    visitor.upload(
        as_file(theirs[::-1], "bureau.csv"), visitor.page.get_by_test_id("stPopoverBody")
    )
    visitor.close_popover()
    conflicts = (theirs.label != rows.label).sum()
    expect(visitor.main).to_contain_text(f"contradicts the true labels in {conflicts} rows")
    expect(visitor.main).to_contain_text("Which way does it run?")
    expect(visitor.main).not_to_contain_text("--")
    visitor.click(visitor.main.get_by_role("button", name="Lower is positive"))
    auc = f"{roc_auc_score(rows.label, -rows.credit_score):.3f}"
    expect(row(visitor, "credit_score")).to_contain_text(auc)
    visitor.reload()
    visitor.text("Worked example").click()
    expect(row(visitor, "credit_score")).to_contain_text(auc)
    visitor.click("Open the example")
    expect(lead(visitor)).to_contain_text("Over 10 folds")
    visitor.click(visitor.page.get_by_role("button", name="Undo").first)
    tab(visitor, "Models")
    expect(row(visitor, "credit_score")).to_contain_text(auc)


def test_a_threshold_set_by_hand_is_kept_on_folds_and_held_out_data(visit):
    visitor, rows = visit(), loans().drop(columns="credit_score")
    visitor.upload(as_file(rows.assign(split=np.where(rows.fold, "valid", "test"))))
    visitor.type("Threshold, typed", 0.8)
    visitor.go("Compare")
    tab(visitor, "Folds")
    valid = rows[rows.fold > 0]
    f1 = f1_score(valid.label, valid.score >= 0.8)
    expect(visitor.main).to_contain_text(f"kept at 0.8, F1 is {f1:.3f}")
    tab(visitor, "Held-out data")
    test = rows[rows.fold == 0]
    f1 = f1_score(test.label, test.score >= 0.8)
    expect(lead(visitor)).to_contain_text(f"kept at 0.8. On 'test' it gives F1 {f1:.3f}")
    visitor.click("Tune it")
    visitor.reload()
    expect(lead(visitor)).to_contain_text("Tuned on 'valid'")
    visitor.select("Tune on", "test")
    visitor.select("Report on", "valid")
    expect(lead(visitor)).to_contain_text("On 'valid' it gives")


def test_the_periods_follow_the_bar_while_it_is_dragged(visit):
    visitor = visit("compare")
    tab(visitor, "Over time")
    visitor.select("Period", "Month")
    expect(lead(visitor)).to_contain_text("Threshold 0.5 stopped holding in 2026-10")

    def pictures():
        canvases = visitor.page.locator(".tl-timeline")
        return canvases.evaluate_all("(all) => all.map((each) => each.toDataURL())")

    seen = [pictures()]
    visitor.hold()
    for share in (0.3, 0.5):
        visitor.drag_to(share)
        seen.append(pictures())
    assert [len(set(chart)) for chart in zip(*seen, strict=True)] == [3, 3]
    visitor.release()
    threshold, fraud = visitor.threshold(), pd.read_csv(DATA / "fraud.csv")
    expect(lead(visitor)).to_contain_text(f"Threshold {threshold} ")
    periods = pd.read_csv(io.BytesIO(visitor.download("Download the periods")))
    flagged = (fraud.new_score >= threshold).groupby(fraud.date.str[:7]).sum()
    assert periods.cases_flagged.tolist() == flagged.tolist()

    visitor.upload(as_file(fraud.drop(columns="date")))
    expect(visitor.page.get_by_role("tab", name="Over time")).to_have_count(0)


def test_ambiguous_dates_are_a_question(visit):
    visitor, rows = visit("compare"), loans().drop(columns="credit_score")
    visitor.upload(
        as_file(rows.assign(date=[f"0{1 + i % 3}/0{4 + i % 2}/2025" for i in rows.index]))
    )
    tab(visitor, "Over time")
    visitor.main.get_by_role("button", name=re.compile("day", re.I)).first.click()
    expect(visitor.page.locator(".tl-timeline")).to_have_count(2)


def test_long_names_that_differ_at_the_end_stay_apart(visit):
    visitor, rows = visit("compare"), loans()
    stem = "score_of_the_gradient_boosted_trees_trained_in_spring_"
    columns = {"label": rows.label, f"{stem}v1": rows.score, f"{stem}v2": -rows.credit_score}
    visitor.upload(as_file(pd.DataFrame(columns | {"score": rows.score**2})))
    for selector in ("[data-testid=stMultiSelect] [data-tag]", ".legendtext"):
        for ending in ("…v1", "…v2"):
            expect(visitor.main.locator(selector, has_text=ending).first).to_be_visible()


def test_using_the_probabilities_and_taking_them_back(visit):
    visitor, rows = visit("calibration"), loans()[["label", "score"]]
    visitor.upload(as_file(rows))
    tab(visitor, "Recalibrate")
    fitted = pd.read_csv(io.BytesIO(visitor.download("Recalibrated scores"))).probability
    visitor.click("Use these probabilities")
    visitor.reload()
    for scores, take_back in ((fitted, False), (rows.score, True)):
        if take_back:
            visitor.go("Calibration")
            visitor.click("Go back to the raw scores")
        visitor.go("Explore")
        visitor.type("Threshold, typed", 0.2)
        visitor.expect_counts(counts_at(rows.label, scores, 0.2))


def test_percentages_are_asked_about_and_net_benefit_is_read_from_a_table(visit):
    visitor, rows = visit("calibration"), loans()
    risk = rows.score**0.3
    visitor.upload(as_file(pd.DataFrame({"label": rows.label, "risk": 100 * risk})))
    visitor.click(visitor.main.get_by_role("button", name="Yes, 50 is"))
    tab(visitor, "Decision curve")
    expect(lead(visitor)).to_contain_text("the scores as given")
    benefit = ((risk >= 0.2) * np.where(rows.label, 1, -0.25)).mean()
    expect(row(visitor, "20%").locator("td").first).to_have_text(f"{benefit:.4f}")
    expect(visitor.main.get_by_role("columnheader", name="out of fold")).to_be_visible()


def test_with_millions_of_rows_the_paired_comparison_follows(visit):
    visitor, rng = visit("compare"), np.random.default_rng(0)
    y = rng.random(2_000_000) < 0.05
    scores = {f"score_{gap}": (rng.normal(size=len(y)) + gap * y).round(2) for gap in (2, 1)}
    visitor.upload(("many.parquet", pd.DataFrame({"label": y} | scores).to_parquet()))
    expect(lead(visitor)).to_contain_text("score_2 beats score_1")
    expect(visitor.main.get_by_role("figure")).to_have_count(3)
