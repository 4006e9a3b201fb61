"""A slider that is held shows, within two frames, what Python gives when it is let go."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import thresholdlab as tl
from tests.browser.driver import as_file
from tests.paths import DATA
from thresholdlab.board.lab.scene import SETTINGS
from thresholdlab.board.lab.state import Lab
from thresholdlab.ui.mount import COST_RATIO, PREVALENCE

PICTURE = (
    "[...document.querySelectorAll('.tl-board canvas')].map((each) => each.toDataURL()).join()"
)


def shown(page):
    return page.threshold(), page.page.locator(".tl-sentence").inner_text(), page.counts()


def lets_go(page):
    held = shown(page)
    with page.answered():
        page.page.mouse.up()
    assert shown(page) == held
    expect(page.page.locator(".tl-sketched")).to_have_count(0)


@pytest.mark.parametrize(
    ("link", "name", "steps"),
    [
        ({}, "ratio", (3, 1, 4, 8)),
        ({"lesson": "rare", "threshold": "0.61"}, "prevalence", (7, 3)),
        ({"lesson": "roc", "threshold": "0.5"}, "separation", (2, 45)),
        ({"lesson": "costs", "threshold": "best"}, "miss_cost", (3, 10)),
    ],
)
def test_the_labs_sliders(visit, link, name, steps):
    page, setting = visit("lab?" + "&".join(map("=".join, link.items()))), SETTINGS[name]
    page.hold_slider(setting.label)
    pictures, runs = set(), page.page.evaluate("runs.asked")
    for step in steps:
        page.slide_to(setting.label, step)
        point = Lab.opened(link | {name: str(setting.options[step])}).scene().point
        assert page.counts() == (point.tp, point.fp, point.fn, point.tn)
        pictures.add(page.page.evaluate(PICTURE) + page.page.locator(".tl-board").inner_text())
    assert len(pictures) == len(steps) and page.page.evaluate("runs.asked") == runs
    lets_go(page)


@pytest.mark.parametrize("per", [None, "segment"])
def test_the_best_threshold_follows_the_prevalence_and_the_costs(visit, per):
    page = visit(
        "decide?sample=fraud&prevalence=0.05&cost_fn=5&optimize=cost" + f"&per={per}" * bool(per)
    )
    plan = {"prevalence": 0.05, "cost_fn": 5, "per": per}
    for dial, option in (PREVALENCE, "prevalence"), (COST_RATIO, "cost_fn"):
        page.hold_slider(dial.label)
        for step in (12, 6) if dial is PREVALENCE else (7, 13):
            page.slide_to(dial.label, step)
            plan[option] = dial.usual[step]
            record = tl.decide(DATA / "fraud.csv", n_resamples=0, **plan)
            assert page.threshold() == next(iter(record.thresholds.values()))
        lets_go(page)


def test_expected_cost_and_a_daily_budget_on_the_page(visit):
    page = visit("decide?sample=fraud&cost_fn=amount&cost_fp=5&optimize=cost")
    expect(page.main).to_contain_text("With “Decide by expected cost”, expect a cost of")
    page.click("Decide by expected cost")
    record = tl.decide(DATA / "fraud.csv", cost_fn="amount", cost_fp=5, expected_cost=True)
    assert page.threshold() == record.threshold
    expect(page.main).to_contain_text("Flag when expected saving ≥")
    page.drag(0.7)
    rows = pd.read_csv(DATA / "fraud.csv").eval("new_score * amount - (1 - new_score) * 5")
    assert sum(page.counts()[:2]) == (rows >= page.threshold()).sum()
    page.click("Two thresholds")
    page.click("Review capacity and costs")
    page.type("Review capacity", "2/day")
    expect(page.main).to_contain_text("The capacity of 2/day is a limit on the mean")
    for title in ("Compare", "Calibration", "Export"):
        page.go(title)
        expect(page.main.locator(".tl-error")).to_have_count(0)


def test_a_new_model_with_no_labels_gets_a_volume_or_matches_a_record(visit):
    page, rows = visit("decide"), pd.read_csv(DATA / "fraud.csv")
    page.go("Export")
    old = page.download("Decision record")
    page.upload(as_file(rows[["id", "live_score"]], "new.csv"))
    page.click("Go on without labels")
    page.go("Decide")
    page.type("Limit bound", "2%")
    expect(page.main).to_contain_text("Flags 200 of 10,000 cases (2.0%)")
    page.upload(("old.json", old))
    page.click("Match its volume")
    expect(page.main).to_contain_text(f"Flags {tl.read_record(old).matrix.flagged} of 10,000")
    assert tl.read_record(page.download("Decision record")).basis == "flagged"


def test_on_a_phone_the_boundary_the_answer_and_a_question_are_in_view(visit):
    page = visit("lab", width=390, height=844, has_touch=True)
    expect(page.page.locator(".tl-panel-plane")).to_be_in_viewport(ratio=1)
    page.goto(page.page.url.replace("lab", "decide"))
    expect(page.page.locator(".st-key-answer .tl-lead-text")).to_be_in_viewport(ratio=1)
    page.page.get_by_test_id("stExpandSidebarButton").click()
    page.upload(("scores.csv", b"score\n0.1\n0.7\n"))
    expect(page.sidebar).to_have_attribute("data-collapsed", "true")


def test_beta_keeps_the_keyboards_focus(visit):
    page = visit("lab?lesson=beta")
    page.slider("Beta").focus()
    for _ in range(2):
        with page.answered():
            page.page.keyboard.press("ArrowRight")
    expect(page.slider("Beta")).to_have_attribute("aria-valuetext", "1.5")
