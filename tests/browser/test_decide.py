"""The goal, the bar and the export stay in step, in whatever order they are touched."""

import json

import pandas as pd
from playwright.sync_api import expect
from scipy.stats import beta

from tests.oracles import counts_at
from tests.paths import DATA


def guaranteed(page, bound):
    page.select("Or try a sample", "Guardrail")
    page.select("Optimise", "Recall")
    page.click("Guaranteed")
    page.type("Constraint 1 bound", bound)


def test_percentages_out_of_range_are_refused_and_break_nothing(visit):
    page = visit("decide")
    page.click("Prevalence in use")
    before = page.counts()
    for percent in (0, 100):
        page.type("Positives, %", percent)
        expect(page.sidebar.get_by_role("alert")).to_contain_text("above 0 and below 100")
        assert page.counts() == before
    page.click("Guaranteed")
    page.type("Confidence, %", 0.95)
    expect(page.main.get_by_role("alert")).to_contain_text("above 50")


def test_a_failed_guarantee_is_not_exported_as_one(visit):
    page = visit("decide")
    guaranteed(page, "0.01%")
    page.go("Export")
    expect(page.main.get_by_role("alert")).to_contain_text("out of reach")
    notes = json.loads(page.download("Decision record"))["notes"]
    assert any("Nothing is guaranteed" in note for note in notes)


def test_a_guarantee_outlasts_the_prior_slider_and_a_look_at_two_thresholds(visit):
    page = visit("decide")
    guaranteed(page, "0.1%")
    threshold = page.threshold()
    page.click("Two thresholds")
    page.click("Review capacity and costs")
    page.click("One threshold")
    page.go("Explore")
    page.press(page.page.get_by_role("slider", name="Prior"), "ArrowRight")
    page.go("Export")
    record = json.loads(page.download("Decision record"))
    assert (record["threshold"], record["by_hand"]) == (threshold, False)
    assert (record["plan"]["confidence"], record["plan"]["prior"]) == (0.95, 0.55)


def test_each_zone_lists_its_own_rows_and_a_missed_target_is_said(visit):
    page = visit("decide")
    page.click("Two thresholds")
    for cell in ("fn", "review_positives", "fp"):
        count = page.page.locator(f"[data-cell={cell}]")
        page.click(count)
        listed = page.download("All of them as CSV").splitlines()
        assert len(listed) - 1 == int(count.inner_text())
    page.type("Review threshold, typed", page.threshold())
    page.go("Export")
    expect(page.main).to_contain_text("do not give recall ≥ 95%")


def test_bars_meet_without_crossing_and_part_whichever_way_they_are_dragged(visit):
    page = visit("decide")
    page.click("Two thresholds")

    def drag(share):
        page.drag(share, "Review threshold")
        return page.threshold("Review threshold"), page.threshold()

    met = page.threshold()
    assert drag(0.99) == (met, met)
    review, flag = drag(0.2)
    assert review < flag == met
    assert drag(0.99) == (met, met)
    review, flag = drag(0.9)
    assert met == review < flag


def test_a_threshold_from_the_lab_stays_put(visit):
    page = visit("lab")
    page.type("Threshold, typed", 0.188)
    page.click("Use these scores")
    page.go("Decide")
    assert page.threshold() == 0.188


def test_each_way_of_choosing_is_found_as_it_was_left(visit):
    page = visit("decide")
    page.select("Optimise", "MCC")
    page.type("Threshold, typed", 0.321)
    page.click("Two thresholds")
    page.type("Rule out bound", "80%")
    page.type("Rule in bound", "99.9%")
    targets = page.threshold("Review threshold"), page.threshold()
    page.click("Review capacity and costs")
    page.type("Review capacity", 123)
    page.click("One threshold")
    assert page.threshold() == 0.321
    expect(page.tile("mcc")).to_be_visible()
    page.click("Two thresholds")
    expect(page.page.get_by_label("Review capacity", exact=True)).to_have_value("123")
    page.click("Rule-out and rule-in targets")
    page.go("Explore")
    page.press(page.page.get_by_role("slider", name="Beta"), "ArrowRight")
    page.go("Decide")
    expect(page.page.get_by_label("Rule out bound")).to_have_value("80%")
    assert (page.threshold("Review threshold"), page.threshold()) == targets


def test_costs_become_the_goal_and_may_be_blank_where_they_do_not_apply(visit):
    data = pd.read_csv(DATA / "fraud.csv")[["label", "new_score", "amount"]]
    is_fraud = data.label == "fraud"
    page = visit("decide")
    data = data.assign(amount=data.amount.where(is_fraud))
    page.upload(("losses.csv", data.to_csv(index=False).encode()))
    page.click("Costs")
    page.page.get_by_label("A miss costs").fill("amount*2")
    page.press(page.page.keyboard, "Tab")
    expect(page.main).to_contain_text("the goal is now the lowest cost")
    page.page.keyboard.type("30")
    page.press(page.page.keyboard, "Enter")
    change = (-2 * data.amount).where(is_fraud, 30).groupby(data.new_score).sum()
    page.expect_counts(counts_at(is_fraud, data.new_score, change[::-1].cumsum().idxmin()))


def test_menus_find_a_metric_by_its_synonyms(visit):
    page = visit("decide")
    page.click("Add a constraint")
    page.select("Constraint 1", "NPV at least")
    for menu, typed, found in (
        ("Constraint 1", "sensitivity", "Recall at least"),
        ("Optimise", "ppv", "Precision"),
        ("Optimise", "eer", "Equal error rate"),
    ):
        box = page.page.get_by_role("combobox", name=menu).first
        box.click()
        box.fill(typed)
        expect(page.page.get_by_role("option")).to_contain_text([found])
        page.click(page.page.get_by_role("option"))
    expect(page.tile("eer")).to_be_visible()


def test_one_click_guarantees_a_constraint_or_two_targets(visit):
    page = visit("decide")
    page.click("Add a constraint")
    expect(page.main).to_contain_text("the probability that it holds on new ones")
    page.click("Use the guaranteed threshold")
    tp, _, fn, _ = page.counts()
    assert beta.ppf(0.05, tp, fn + 1) >= 0.9
    page.click("Two thresholds")
    page.click("Guarantee both on new rows")
    page.type("Confidence, %", 99)
    tp, fp, fn, _ = page.counts()
    assert beta.ppf(0.01, 500 - fn, fn + 1) >= 0.95
    assert beta.ppf(0.01, 9500 - fp, fp + 1) >= 0.95
