"""Nothing that a visitor loaded or set is lost unless they ask."""

import io

import pandas as pd
from playwright.sync_api import expect

import thresholdlab as tl
from tests.browser.driver import PAGES, serve
from tests.paths import DATA, SAVED

CLEAN = pd.read_csv(SAVED / "clean.csv")


def counts_at(frame, threshold, score="score", positive=1):
    y, flagged = frame.label == positive, frame[score] >= threshold
    cells = (y & flagged, ~y & flagged, y & ~flagged, ~y & ~flagged)
    return tuple(int(cell.sum()) for cell in cells)


def at_work(visit, **options):
    visitor = visit(**options)
    visitor.upload(SAVED / "clean.csv")
    visitor.type("Threshold, typed", 0.3)
    return visitor


def test_work_outlasts_a_reload_and_belongs_to_its_browser(visit):
    visitor = at_work(visit)
    visitor.reload()
    assert (visitor.threshold(), visitor.counts()) == (0.3, counts_at(CLEAN, 0.3))
    [cookie] = [each for each in visitor.context.cookies() if each["name"] == "thresholdlab"]
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    assert visitor.page.url.endswith("/?data=own")

    stranger = visit("?data=own")
    assert sum(stranger.counts()) == 10_000
    expect(stranger.main).to_contain_text("This address was for uploaded data")
    expect(stranger.main).not_to_contain_text("clean.csv")


def test_two_tabs_share_the_work_and_neither_shows_stale_data(visit):
    first = at_work(visit)
    second = first.new_tab()
    assert second.counts() == counts_at(CLEAN, 0.3)
    second.select("Or try a sample", "Breast cancer")
    first.type("Threshold, typed", 0.4)
    expect(first.main).to_contain_text("breast_cancer.csv")
    expect(first.page.get_by_text("changed in another tab")).to_be_visible()
    assert first.counts() == second.counts()


def test_expiry_and_a_full_server_are_said(visit):
    with serve("--keep", 0.01, "--memory", 0.001) as small:
        visitor = at_work(visit, at=small)
        visitor.upload(("large.csv", b"label,score\n" + b"1,0.9\n0,0.1\n" * 50_000))
        expect(visitor.sidebar).to_contain_text("There is no room for large.csv")
        assert visitor.counts() == counts_at(CLEAN, 0.3)
        visitor.page.goto("about:blank")
        visitor.page.wait_for_timeout(6000)
        visitor.page.goto(small.url)
        expect(visitor.main).to_contain_text("Your work on clean.csv expired")


def test_the_address_carries_a_sample_and_never_replaces_an_upload_unasked(visit):
    visitor = visit()
    visitor.click("Columns")
    visitor.select("Score", "live_score")
    visitor.type("Threshold, typed", 0.25)
    link = visitor.page.url.split("/")[-1]
    expected = counts_at(pd.read_csv(DATA / "fraud.csv"), 0.25, "live_score", "fraud")
    other = visit(link)
    assert other.counts() == expected

    other.upload(SAVED / "clean.csv")
    other.page.goto(visitor.page.url)
    other.settle()
    assert sum(other.counts()) == 40
    other.click("Open the address")
    assert other.counts() == expected


def test_the_generator_and_the_samples_lose_nothing(visit):
    visitor = at_work(visit)
    visitor.click("Or generate scores")
    visitor.type("Seed", 3)
    assert visitor.counts() == counts_at(CLEAN, 0.3)
    visitor.click("Generate")
    generated = visitor.counts()
    visitor.type("Seed", 4)
    assert visitor.counts() != generated
    assert visit(visitor.page.url.split("/")[-1]).counts() == visitor.counts()
    visitor.click("Undo")
    assert visitor.counts() == counts_at(CLEAN, 0.3)


def test_other_data_keeps_the_goal_where_it_applies(visit):
    visitor = visit("?sample=fraud&optimize=mcc&prevalence=0.011&cost_fn=amount&threshold=best")
    expect(visitor.page.get_by_label("Positives, %")).to_have_value("1.1")
    visitor.upload(SAVED / "clean.csv")
    expect(visitor.main).to_contain_text("prevalence in use was for other classes")
    expect(visitor.main).to_contain_text("costs needed a column")
    assert visitor.threshold() == tl.best(tl.sweep(CLEAN.label, CLEAN.score), "mcc").threshold


def test_another_score_or_sheet_leads_to_the_goals_pick(visit):
    data = CLEAN.assign(other=CLEAN.score**2)
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        data.to_excel(writer, sheet_name="Main", index=False)
        data[:20].to_excel(writer, sheet_name="Pilot", index=False)
    visitor = visit("export")
    visitor.upload(("study.xlsx", book.getvalue()))
    visitor.click("Main")
    for control, choice, rows in (
        ("Score", "other", 40),
        ("Sheet", "Main", 40),
        ("Sheet", "Pilot", 20),
    ):
        visitor.select(control, choice)
        record = tl.read_record(visitor.download("Decision record"))
        best = tl.best(tl.sweep(data.label[:rows], data.other[:rows]), "f1")
        assert (record.threshold, record.by_hand) == (best.threshold, False)


def test_every_page_says_what_it_is_for(visit):
    visitor = visit()
    expect(visitor.main).to_contain_text("ThresholdLab helps you choose")
    expect(visitor.main).to_contain_text("Sample data")
    for title in PAGES:
        visitor.go(title)
        expect(visitor.main.get_by_role("heading", level=1)).to_have_text(title)
        upload = visitor.sidebar.locator("input[type=file]")
        expect(upload).to_have_count(0 if title == "Imbalance lab" else 1)
