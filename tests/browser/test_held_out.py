"""A split file, from its upload to what is exported."""

import io
import json

import pandas as pd
from playwright.sync_api import expect

import thresholdlab as tl
from tests.browser.driver import as_file
from tests.split_rows import cells, split_rows

ROWS = split_rows(seed=1)
VALID, TEST = (ROWS[ROWS.split == part] for part in ("valid", "test"))


def test_every_page_tunes_on_one_part_and_reports_on_the_other(visit):
    page = visit()
    page.upload(as_file(ROWS, "rows.csv"))
    expect(page.main).to_contain_text("Showing 'valid' in rows.csv: 400 rows from 200 subjects")
    assert page.counts() == cells(VALID, page.threshold())

    page.go("Decide")
    threshold = page.threshold()
    assert threshold == tl.decide(VALID[["label", "score"]], resamples=0).threshold
    tp, _, fn, _ = cells(TEST, threshold)
    recall = page.main.locator(".st-key-answer tr", has_text="Recall").locator("td").last
    expect(recall).to_contain_text(f"{tp / (tp + fn):.1%} (")

    page.go("Export")
    expect(page.main).to_contain_text("with 'test' held out")
    saved = page.download("Decision record")
    record = json.loads(saved)
    assert record["threshold"] == threshold
    assert tuple(record["held_out"]["counts"].values()) == cells(TEST, threshold)
    decided = pd.read_csv(io.BytesIO(page.download("Rows with their decisions")))
    assert list(decided.decision == "flag") == list(ROWS.score >= threshold)

    page.select("Tune on", "test")
    page.go("Explore")
    assert page.counts() == cells(TEST, page.threshold())
    page.upload(("decision.json", saved))
    assert (page.threshold(), page.counts()) == (threshold, cells(VALID, threshold))


def test_a_constraint_that_fails_on_later_rows_is_a_warning(visit):
    page = visit("decide?sample=fraud&tune_until=2026-09-30&require=recall>=0.8&threshold=best")
    for title in ("Decide", "Export"):
        page.go(title)
        expect(page.main.get_by_role("alert")).to_contain_text("recall ≥ 80% was missed")


def test_a_second_cohort_is_the_held_out_part(visit):
    page = visit("decide")
    page.upload(as_file(VALID[["label", "score"]], "first.csv"))
    page.upload(as_file(TEST[["label", "score"]], "later.csv"), use="Another cohort")
    expect(page.main).to_contain_text("with later.csv held out")
    page.go("Export")
    record = json.loads(page.download("Decision record"))
    assert tuple(record["held_out"]["counts"].values()) == cells(TEST, record["threshold"])
    page.upload(as_file(TEST[["label", "amount"]], "other.csv"), use="Another cohort")
    expect(page.main).to_contain_text("other.csv is not held out")
    assert "held_out" not in json.loads(page.download("Decision record"))
