"""The goal and the export stay in step, in whatever order they are touched."""

import pandas as pd
import pytest
from scipy.stats import beta

from tests.oracles import counts_at
from tests.paths import DATA
from tests.ui.driver import Screen

pytestmark = pytest.mark.once
FRAUD = pd.read_csv(DATA / "fraud.csv")


def guaranteed(bound):
    screen = Screen("decide", sample="guardrail")
    screen.select("Optimise", "Recall")
    screen.click("Guaranteed")
    screen.type("Constraint 1 bound", bound)
    return screen


def test_percentages_out_of_range_are_refused_and_break_nothing():
    screen = Screen("decide")
    screen.click("Prevalence in use")
    before = screen.space.work
    for percent in (0, 100):
        screen.type("Positives, %", percent)
        assert "above 0 and below 100" in screen.errors and screen.space.work is before
    screen.click("Guaranteed")
    screen.type("Confidence, %", 0.95)
    assert "above 50" in screen.errors


def test_a_failed_guarantee_is_not_exported_as_one():
    screen = guaranteed("0.01%")
    assert any("Nothing is guaranteed" in note for note in screen.record().notes)
    assert "out of reach" in screen.alerts


def test_a_guarantee_outlasts_the_prior_slider_and_a_look_at_two_thresholds():
    screen = guaranteed("0.1%")
    threshold = screen.threshold()
    for way in ("Two thresholds", "Review capacity and costs", "One threshold"):
        screen.click(way)
    screen.report(prior=0.55)
    record = screen.record()
    assert (record.threshold, record.by_hand) == (threshold, False)
    assert (record.plan.confidence, record.plan.prior) == (0.95, 0.55)


def test_each_zone_lists_its_own_rows_and_a_missed_target_is_said():
    screen = Screen("decide")
    screen.click("Two thresholds")
    flag, review = screen.space.bars
    caught = {cut: (FRAUD.new_score[FRAUD.label == "fraud"] >= cut).sum() for cut in (flag, review)}
    sizes = {
        "fn": 500 - caught[review],
        "review_positives": caught[review] - caught[flag],
        "fp": (FRAUD.new_score >= flag).sum() - caught[flag],
    }
    for cell, size in sizes.items():
        screen.report(cell=cell)
        assert len(screen.rows("All of them as CSV")) == size
    screen.report(review=str(flag))
    screen.go("export")
    assert "do not give recall ≥ 95%" in screen.text


def test_each_way_of_choosing_is_found_as_it_was_left():
    screen = Screen("decide")
    screen.select("Optimise", "MCC")
    screen.move(0.321)
    screen.click("Two thresholds")
    screen.type("Rule out bound", "80%")
    screen.type("Rule in bound", "99.9%")
    targets = screen.space.bars
    screen.click("Review capacity and costs")
    screen.type("Review capacity", 123)
    screen.click("One threshold")
    assert (screen.threshold(), screen.control("Optimise").value) == (0.321, "mcc")
    screen.click("Two thresholds")
    assert screen.control("Review capacity").value == "123"
    screen.click("Rule-out and rule-in targets")
    screen.report(beta=1.25)
    assert (screen.control("Rule out bound").value, screen.space.bars) == ("80%", targets)


def test_one_click_guarantees_a_constraint_or_two_targets():
    screen = Screen("decide")
    screen.click("Add a constraint")
    assert "the probability that it holds on new ones" in screen.text
    screen.click("Use the guaranteed threshold")
    tp, _, fn, _ = screen.counts()
    assert beta.ppf(0.05, tp, fn + 1) >= 0.9
    screen.click("Two thresholds")
    screen.click("Guarantee both on new rows")
    screen.type("Confidence, %", 99)
    (_, fp, _, _), (_, _, fn, _) = (
        counts_at(FRAUD.label == "fraud", FRAUD.new_score, cut) for cut in screen.space.bars
    )
    assert beta.ppf(0.01, 500 - fn, fn + 1) >= 0.95
    assert beta.ppf(0.01, 9500 - fp, fp + 1) >= 0.95
