"""Nothing that a visitor loaded or set is lost unless they ask."""

import time

import pandas as pd
from playwright.sync_api import expect

import thresholdlab as tl
from tests.browser.driver import as_file, serve
from tests.oracles import counts_at
from tests.paths import DATA, SAVED
from tests.split_rows import cells, split_rows

CLEAN = pd.read_csv(SAVED / "clean.csv")


def at_work(visit, **options):
    visitor = visit(**options)
    visitor.upload(SAVED / "clean.csv")
    visitor.type("Threshold, typed", 0.3)
    return visitor


def test_work_outlasts_quitting_the_browser_and_belongs_to_it(visit, server):
    visitor = at_work(visit, path="decide/")
    assert visitor.page.url.endswith("/decide?data=own")
    [cookie] = [each for each in visitor.context.cookies() if each["name"] == "thresholdlab"]
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Lax", "/")
    assert cookie["expires"] > time.time() + 3600
    visitor.leave_for("about:blank")
    visitor.context.add_cookies([cookie])
    visitor.goto(server.url)
    assert (visitor.threshold(), visitor.counts()) == (0.3, cells(CLEAN, 0.3))

    stranger = visit("?data=own")
    assert sum(stranger.counts()) == 10_000
    expect(stranger.main).to_contain_text("This address was for uploaded data")
    expect(stranger.main).not_to_contain_text("clean.csv")


def test_a_slow_reload_and_escape_in_a_menu_change_nothing(visit):
    visitor, roles = visit("export"), {"Split": "split", "Group": "patient_id", "Time": "date"}
    # So many rows that work in the background ends, and redraws the page, before the menus come.
    visitor.upload(as_file(split_rows(size=21_000)))
    record = visitor.download("Decision record")
    visitor.reload_slowly("Selectbox")
    for label, column in roles.items():
        visitor.escape_from(menu := visitor.sidebar.get_by_role("combobox", name=label, exact=True))
        expect(menu).to_have_value(column)
    assert visitor.download("Decision record") == record


def test_back_takes_one_press(visit):
    visitor = visit("?sample=guardrail")
    for title in ("Decide", "Export"):
        visitor.go(title)
        visitor.click("Prevalence in use")
    for title in ("Decide", "Explore"):
        with visitor.answered():
            visitor.page.go_back()
        expect(visitor.page).to_have_title(f"{title} · ThresholdLab")


def test_two_tabs_share_the_work_and_a_download_is_of_what_is_on_screen(visit):
    first = at_work(visit)
    second = first.new_tab()
    second.go("Export")
    first.type("Threshold, typed", 0.6)
    assert tl.read_record(second.download("Decision record")).threshold == 0.3
    expect(second.page.get_by_text("That file is of what was on screen")).to_be_visible()
    second.go("Explore")
    second.expect_counts(cells(CLEAN, 0.6))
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
        visitor.expect_counts(cells(CLEAN, 0.3))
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
    fraud = pd.read_csv(DATA / "fraud.csv")
    expected = counts_at(fraud.label == "fraud", fraud.live_score, 0.25)
    other = visit(link)
    other.expect_counts(expected)

    other.upload(SAVED / "clean.csv")
    other.goto(visitor.page.url)
    assert sum(other.counts()) == 40
    other.click("Open the address")
    other.expect_counts(expected)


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
        visitor.expect_counts(cells(CLEAN, threshold))
        assert visitor.threshold() == threshold
    expect(redo).to_be_disabled()
    visitor.click(undo)
    visitor.drag(0.1)
    expect(redo).to_be_disabled()
