import io

import pandas as pd
import pytest
from playwright.sync_api import expect

import thresholdlab as tl
from tests.browser.driver import PAGES
from tests.paths import ROOT, SAVED

AT_HALF = (7, 4, 3, 26)
MISLEADING = ROOT / "tests/io/misleading"


def test_files_as_tools_save_them(visit):
    page = visit()
    for name in ("excel_unicode.txt", "pycaret.csv", "guardrail.jsonl", "excel_german.csv"):
        page.upload(SAVED / name)
        expect(page.main).to_contain_text(f"{name}: 40 rows")
        page.expect_counts(AT_HALF)
        expect(page.main).to_contain_text("AUC 0.857")
    expect(page.sidebar.get_by_role("columnheader", name="Prüfer")).to_be_visible()


def test_one_click_sets_every_option_of_an_answer(visit):
    page = visit()
    for name, answer, reading in (
        ("majority_positive.csv", "Higher scores mean 'malignant'", "diagnosis = malignant"),
        ("pipeline_top.csv", "as the confidence in 'label'", "is_spam = 1"),
        ("covariate.csv", "for 'stroke'", "stroke = 1"),
        ("majority_positive.csv", "Lower scores mean 'benign'", "score, lower is positive"),
    ):
        page.upload(MISLEADING / name)
        expect(page.main).to_contain_text(f"One question about {name}")
        page.click(page.main.get_by_role("button", name=answer))
        expect(page.main).to_contain_text(reading)
        expect(page.main).not_to_contain_text("One question")
        expect(page.main).to_contain_text("AUC 0.857")
        page.expect_counts(AT_HALF[::-1] if "malignant" in answer else AT_HALF)
        page.go("Export")
        assert tl.read_record(page.download("Decision record")).auc == pytest.approx(257 / 300)
        page.go("Explore")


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


def test_a_refusal_names_the_control_and_no_flag(visit):
    page = visit()
    page.upload(("scores.csv", b"id,score\na,0.9\nb,0.2\nc,0.7\nd,0.4\n"))
    expect(page.main.get_by_role("alert")).to_contain_text("“Upload scores or a record”")
    expect(page.main).not_to_contain_text("--")


def test_a_question_is_asked_and_a_failed_upload_loses_nothing(visit):
    page = visit()
    page.upload(MISLEADING / "covariate.csv")
    expect(page.main).to_contain_text("One question about covariate.csv")
    page.click(page.main.get_by_role("button", name="for 'stroke'"))
    page.expect_counts(AT_HALF)
    page.type("Threshold, typed", 0.3)
    before = page.counts()
    page.upload(("bad.csv", b"label,score\n1,0.9\n0,0.2\n1,high\n0,0.4\n"))
    expect(page.page.get_by_role("alert")).to_contain_text("Row 4 has 'high'")
    expect(page.main).not_to_contain_text("still loaded")
    assert page.counts() == before


def test_the_guess_can_be_changed_and_rows_left_out_seen(visit):
    page = visit()
    page.upload(SAVED / "r_write_csv.csv")
    expect(page.main).to_contain_text("Left out 1 row")
    page.click("Rows left out")
    expect(page.main.get_by_test_id("glide-cell-0-0")).to_have_text("42")
    page.select("Score", ".pred_ok")
    page.type("Threshold, typed", 0.5)
    page.expect_counts(AT_HALF[::-1])
    page.select("Positive class", "fraud")
    page.type("Threshold, typed", 0.5)
    page.expect_counts((3, 26, 7, 4))
    page.click("Reverse the direction")
    expect(page.main).to_contain_text("AUC 0.857")
    assert page.download("Template CSV").startswith(b"label,score")


def test_a_workbook_sheet_and_labels_from_a_second_file(visit):
    data = pd.read_csv(SAVED / "clean.csv").rename_axis("id").reset_index()
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        data[:10].to_excel(writer, sheet_name="Pilot", index=False)
        data.to_excel(writer, sheet_name="Main", index=False)
    page = visit()
    page.upload(("study.xlsx", book.getvalue()))
    page.click("Main")
    page.expect_counts(AT_HALF)
    page.select("Sheet", "Pilot")
    assert sum(page.counts()) == 10
    page.select("Sheet", "Main")
    assert sum(page.counts()) == 40
    page.upload(("later.xlsx", book.getvalue()))
    page.click("Pilot")
    page.click("Another cohort")
    assert sum(page.counts()) == 40
    page.select("Or try a sample", "Guardrail")
    page.upload(("scores.csv", data[["id", "score"]].to_csv(index=False).encode()))
    truth = data[["id", "label"]][::-1].to_csv(index=False).encode()
    page.upload(("truth.csv", truth), use="Its labels")
    page.type("Threshold, typed", 0.5)
    page.expect_counts(AT_HALF)


def test_a_second_file_can_be_another_model_or_another_cohort(visit):
    data = pd.read_csv(SAVED / "clean.csv").rename_axis("id").reset_index()
    rival = data.assign(rival=data.score**2, label=data.label.mask(data.id == 0, 1 - data.label))
    page = visit()
    page.upload(("scores.csv", data.to_csv(index=False).encode()))
    page.type("Threshold, typed", 0.3)
    before = page.counts()
    rival_file = rival.drop(columns="score")[::-1].to_csv(index=False).encode()
    page.upload(("rival.csv", rival_file), use="Another model")
    expect(page.main.get_by_role("alert")).to_contain_text("rival.csv")
    page.upload(("later.csv", data[:30].to_csv(index=False).encode()), use="Another cohort")
    expect(page.sidebar).to_contain_text("Second cohort: later.csv")
    assert page.counts() == before
    page.select("Score", "rival")
    page.type("Threshold, typed", 0.25)
    page.expect_counts(AT_HALF)


def test_many_answers_are_a_menu(visit):
    header = ",".join(f"p_k{k}" for k in range(13))
    rows = (",".join([f"k{k}", *(".4" if j == k else ".05" for j in range(13))]) for k in range(13))
    page = visit()
    page.upload(("many.csv", "\n".join([f"label,{header}", *rows]).encode()))
    page.select("Your answer", "k7")
    expect(page.main).to_contain_text("positive: label = k7")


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
