"""What was typed is applied or visibly is not, whatever is clicked next and however the line is."""

import io
import json

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import SHORT_SESSIONS, serve
from tests.browser.test_explore import fraud_counts
from tests.oracles import counts_at
from tests.paths import DATA, SAVED

TYPED = "Threshold, typed"


def expect_no_counts(page):
    expect(page.page.locator("[data-cell], [data-metric]").filter(has_not_text="…")).to_have_count(
        0
    )
    expect(page.page.locator(".tl-sentence")).not_to_contain_text("fraud")


def test_counts_are_withheld_while_typing_and_escape_brings_them_back(visit):
    page = visit()
    page.field(TYPED).fill("0.7")
    expect_no_counts(page)
    page.field(TYPED).press("Escape")
    expect(page.field(TYPED)).to_have_value("0.5")
    page.expect_counts(fraud_counts(0.5))


def test_a_threshold_typed_with_no_connection_is_sent_when_it_is_back(visit):
    page = visit()
    expect(page.page.locator(".tl-board")).to_have_attribute("data-settled", "true")
    page.disconnect()
    page.field(TYPED).fill("0.7")
    page.field(TYPED).press("Enter")
    expect(page.main).to_contain_text("Not applied yet")
    expect_no_counts(page)
    page.page.wait_for_timeout(2000)  # Longer than the board waits before it sends again.
    page.reconnect()
    assert (page.field(TYPED).input_value(), page.counts()) == ("0.7", fraud_counts(0.7))


def test_work_and_controls_outlast_streamlits_own_session(visit):
    data, sessions = pd.read_csv(SAVED / "clean.csv"), set()
    with serve(env=SHORT_SESSIONS) as server:
        page = visit("decide", at=server)
        page.upload(SAVED / "clean.csv")
        page.select("Optimise", "MCC")
        page.type(TYPED, 0.3)

        def go_away():
            page.disconnect()
            page.page.wait_for_timeout(3000)  # Streamlit's session lasts for a second.
            page.reconnect()
            sessions.add(page.page.evaluate("window.lastSession"))

        go_away()
        page.expect_counts(counts_at(data.label, data.score, 0.3))
        page.type(TYPED, 0.6)
        page.expect_counts(counts_at(data.label, data.score, 0.6))
        go_away()
        page.click("Add a constraint")
        page.go("Export")
        go_away()
        plan = json.loads(page.download("Decision record"))["plan"]
        assert (plan["optimize"], plan["require"]) == ("mcc", ["recall>=0.9"])
        assert "Traceback" not in server.log()
    assert len(sessions) == 3


def test_a_second_bar_shows_no_counts_until_the_first_has_been_heard(visit):
    page = visit("decide")
    page.click("Two thresholds")
    page.disconnect()
    for name, share in (("Threshold", 0.9), ("Review threshold", 0.2)):
        page.hold(name)
        page.drag_to(share)
        page.page.mouse.up()
    expect_no_counts(page)
    flag, review = page.threshold(), page.threshold("Review threshold")
    page.reconnect()
    page.expect_counts(fraud_counts(flag)[:2] + fraud_counts(review)[2:])


def test_a_download_holds_what_was_typed_without_enter(visit):
    page = visit("decide")
    page.click(page.page.locator("[data-cell=fp]"))
    for label, text in ((TYPED, "0.2"), (TYPED, "0.8"), ("Beta", "3")):
        before = page.counts()
        page.field(label).fill(text)
        listed = page.download("All of them as CSV").splitlines()
        assert before[1] != len(listed) - 1 == fraud_counts(page.threshold())[1]


def test_a_download_holds_priors_typed_without_enter_and_a_failed_one_is_forgotten(visit):
    page = visit("priors")
    page.upload(("example.csv", b"p0,p1,p2\n0.2,0.2,0.6\n"))
    page.field("Training priors").fill("0 1 1")
    page.click(page.page.get_by_role("button", name="Adjusted predictions"))
    expect(page.main.get_by_role("alert")).to_contain_text("class '0' is 0")
    page.type("Training priors", "1 1 1")
    assert not page.page.locator('[class*="st-key-delivery-"]').count()
    for priors, predicted in (("1 10 10", 0), ("10 1 10", 1)):
        page.field("Training priors").fill(priors)
        saved = pd.read_csv(io.BytesIO(page.download("Adjusted predictions")))
        assert str(saved.predicted_after[0]).endswith(str(predicted))


def test_uploads_load_while_decide_resamples(visit):
    page, data = visit("decide"), pd.read_csv(SAVED / "clean.csv")
    page.page.get_by_text("Stable", exact=True).click()
    for rows in (40, 35, 30):
        page.page.get_by_label("Beta", exact=True).fill(str(rows / 10))
        page.page.keyboard.press("Enter")
        expect(page.page.get_by_test_id("stProgress")).to_be_visible()
        page.upload((f"first_{rows}.csv", data[:rows].to_csv(index=False).encode()))
        expect(page.main).to_contain_text(f"first_{rows}.csv: {rows} rows")
        assert page.counts() == counts_at(data.label[:rows], data.score[:rows], page.threshold())
        page.select("Or try a sample", "Card fraud")
        expect(page.page.get_by_role("radio", name="Stable")).to_be_checked()


def test_clicks_that_overtake_an_upload_do_not_undo_it(visit):
    page = visit("decide")
    page.send(DATA / "guardrail.jsonl")
    for _ in range(4):
        page.page.wait_for_timeout(60)
        page.page.locator(".st-key-costs summary").dispatch_event("click")
    expect(page.main).to_contain_text("guardrail.jsonl")
    page.settle()
    assert sum(page.counts()) == 6000
    expect(page.main.get_by_role("alert")).to_have_count(0)
