"""Nothing that a visitor loaded or set is lost unless they ask."""

import io

import pandas as pd
from playwright.sync_api import expect

import thresholdlab as tl
from tests.browser.driver import serve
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
    second.expect_counts(counts_at(CLEAN, 0.3))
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
        visitor.expect_counts(counts_at(CLEAN, 0.3))
        # Looking renews the work, so a server that is slow to tidy up needs a longer absence.
        for seconds in (5, 15, 45):
            visitor.page.goto("about:blank")
            visitor.page.wait_for_timeout(1000 * seconds)
            visitor.goto(small.url)
            if sum(visitor.counts()) != len(CLEAN):
                break
        expect(visitor.main).to_contain_text("Your work on clean.csv expired")


def test_the_address_carries_a_sample_and_never_replaces_an_upload_unasked(visit):
    visitor = visit()
    visitor.click("Columns")
    visitor.select("Score", "live_score")
    visitor.type("Threshold, typed", 0.25)
    link = visitor.page.url.split("/")[-1]
    expected = counts_at(pd.read_csv(DATA / "fraud.csv"), 0.25, "live_score", "fraud")
    other = visit(link)
    other.expect_counts(expected)

    other.upload(SAVED / "clean.csv")
    other.goto(visitor.page.url)
    assert sum(other.counts()) == 40
    other.click("Open the address")
    other.expect_counts(expected)


def test_the_generator_and_the_samples_lose_nothing(visit):
    visitor = at_work(visit)
    visitor.click("Or generate scores")
    visitor.type("Seed", 3)
    visitor.expect_counts(counts_at(CLEAN, 0.3))
    visitor.click("Generate")
    generated = visitor.counts()
    visitor.type("Seed", 4)
    assert visitor.counts() != generated
    assert visit(visitor.page.url.split("/")[-1]).counts() == visitor.counts()
    visitor.click("Undo")
    visitor.expect_counts(counts_at(CLEAN, 0.3))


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


def test_undo_and_redo_take_a_drag_back_and_forth(visit):
    visitor = visit()
    undo, redo = (visitor.sidebar.get_by_role("button", name=name) for name in ("Undo", "Redo"))
    visitor.drag(0.2)
    expect(undo).to_be_enabled()
    visitor.click(undo)
    assert visitor.threshold() == 0.5

    visitor.upload(SAVED / "clean.csv")
    expect(visitor.sidebar).to_contain_text("Undo goes back to fraud.csv")
    visitor.type("Threshold, typed", 0.3)
    expect(visitor.sidebar).not_to_contain_text("goes back to")
    visitor.hold()
    for share in (0.5, 0.6, 0.8):
        visitor.drag_to(share)
    visitor.release()
    dragged = visitor.threshold()
    assert dragged > 0.5
    for button, threshold in ((undo, 0.3), (undo, 0.5), (redo, 0.3), (redo, dragged)):
        visitor.click(button)
        visitor.expect_counts(counts_at(CLEAN, threshold))
        assert visitor.threshold() == threshold
    expect(redo).to_be_disabled()
    visitor.click(undo)
    visitor.drag(0.1)
    expect(redo).to_be_disabled()
    visitor.click(undo)
    visitor.go("Export")
    assert tl.read_record(visitor.download("Decision record")).threshold == 0.3
