import io

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import PAGES
from tests.paths import ROOT, SAVED


def test_identifiers_are_shown_and_downloaded_as_they_came(visit):
    path = ROOT / "tests/io/formats/files/identifiers.csv"
    page, given = visit(), pd.read_csv(path, dtype=str)
    names = ["phone", "code", "account"]
    wrong = given[(given.label == "0") & (given.score.astype(float) >= 0.5)].sort_values("score")

    def downloaded(label):
        saved = pd.read_csv(io.BytesIO(page.download(label)), dtype=str)
        return saved[names].to_numpy().tolist()

    page.upload(path)
    page.page.locator("[data-cell=fp]").click()
    for row, cells in enumerate(wrong.to_numpy().tolist()):
        shown = page.main.locator(".st-key-cell-rows tbody tr").nth(row).locator("td")
        expect(shown).to_have_text(cells)
    assert downloaded("All of them as CSV") == wrong[names].to_numpy().tolist()
    page.go("Export")
    assert downloaded("Rows with their decisions") == given[names].to_numpy().tolist()


def test_an_answer_is_plain_text(visit):
    names = ["![x](x.png)", "**b** :red[c] $d$"]
    page = visit()
    page.upload(("odd.csv", ("label,score\n" + f"{names[0]},.9\n{names[1]},.1\n" * 9).encode()))
    for name in names:
        expect(page.main.get_by_role("button").filter(has_text=name).first).to_be_visible()
    assert not [url for url in page.requests if "x.png" in url]


def test_users_text_stays_text_on_every_page(visit):
    page = visit()
    page.upload(SAVED / "markup_names.csv")
    for title in PAGES:
        page.go(title)
        assert not page.page.locator('img[src*="x.png"]').count()
        assert not page.page.locator("b, strong, tspan").get_by_text("bad", exact=True).count()
        assert not page.page.locator("b, strong").get_by_text("ok", exact=True).count()
        if title not in ("Imbalance lab", "Class priors"):
            expect(page.main).to_contain_text("<b>bad</b> ![x](x.png)")
    page.click("Charts and their tables")
    expect(page.main.locator(".legendtext").get_by_text("__ok__ %{y}")).to_be_visible()
    assert b"'=1+0" in page.download("Rows with their decisions")
    assert not [url for url in page.requests if "x.png" in url]


def test_two_visitors_with_files_of_one_name_each_see_their_own(visit):
    rows = "label,score\n" + "1,0.9\n0,0.1\n" * 30_000
    first, second = visit(), visit()
    first.upload(("scores.csv", f"{rows}1,0.8\n".encode()))
    assert sum(second.counts()) == 10_000
    second.upload(("scores.csv", f"{rows}0,0.8\n".encode()))
    first.go("Decide")
    first.go("Explore")
    assert (first.counts(), second.counts()) == ((30_001, 0, 0, 30_000), (30_000, 1, 0, 30_000))
    second.upload(("scores.csv", f"{rows}0,0.2\n".encode()))
    second.expect_counts((30_000, 0, 0, 30_001))
