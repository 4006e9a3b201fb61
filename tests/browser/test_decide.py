"""Decide's two bars, its fields and its menus."""

import pandas as pd
from playwright.sync_api import expect

from tests.oracles import counts_at
from tests.paths import DATA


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
    count = page.page.locator("[data-cell=review_positives]")
    page.click(count)
    assert len(page.download("All of them as CSV").splitlines()) - 1 == int(count.inner_text())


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
