"""Clinical terms, and the table and the figure for a paper."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.split_rows import split_rows

OTHER_TERMS = re.compile(r"(?i)(?<!average )\b(recall|precision)\b")


def test_one_visitors_clinical_terms_reach_every_page_and_nobody_else(visit):
    page = visit("decide")
    page.select("Or try a sample", "First names")
    page.select("Optimise", "Precision")
    page.click("Add a constraint")
    threshold = page.threshold()
    page.click("Clinical terms")
    expect(page.main).to_contain_text("The highest PPV with sensitivity ≥ 90%")
    expect(page.page.get_by_role("combobox", name="Optimise")).to_have_value(re.compile("^PPV"))
    assert page.threshold() == threshold
    for title in ("Explore", "Compare", "Decide", "Export"):
        page.go(title)
        text = page.main.inner_text().split("Code to copy")[0]
        assert "Sensitivity" in text and not OTHER_TERMS.findall(text), title
    assert b"The highest PPV with sensitivity" in page.download(re.compile("Report$"))
    expect(visit().main).to_contain_text("Recall")


def test_the_table_copies_and_the_figure_saves_as_svg(visit, tmp_path):
    page = visit("export", permissions=["clipboard-read", "clipboard-write"], color_scheme="dark")
    page.upload(("rows.csv", split_rows(seed=1).to_csv(index=False).encode()))
    page.click("For a paper")
    page.text("Copy the table").click()
    expect(page.text("Copied")).to_be_visible()
    read = "navigator.clipboard.read().then(async ([c]) => (await c.getType('text/html')).text())"
    copied = page.page.evaluate(read)
    assert "<table" in copied and ">test<" in copied
    figure = page.main.locator(".st-key-roc-figure .tl-figure")
    figure.hover()
    with page.page.expect_download() as started:
        figure.locator("[data-title='Save as SVG']").click()
    assert Path(started.value.path()).read_text().count("(95% CI") >= 2

    (tmp_path / "report.html").write_bytes(page.download(re.compile("Report$")))
    report = page.context.new_page()
    report.goto((tmp_path / "report.html").as_uri())
    report.get_by_text("Copy the table").click()
    expect(report.get_by_text("Copied")).to_be_visible()
    frame = report.locator("#roc .nsewdrag").bounding_box()
    assert abs(frame["width"] - frame["height"]) < 2
