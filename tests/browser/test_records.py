"""A decision record, opened on its own data, on other data and before any."""

import io
import json

import pandas as pd
from playwright.sync_api import expect

import thresholdlab as tl
from tests.browser.driver import as_file
from tests.paths import DATA, SAVED

CLEAN = pd.read_csv(SAVED / "clean.csv")


def saved(record):
    return "decision.json", json.dumps(record.as_dict()).encode()


def exported(visitor):
    return tl.read_record(visitor.download("Decision record"))


def now(visitor, metric):
    row = visitor.main.locator(".st-key-opened-record tr", has_text=metric).first
    return row.locator("td").nth(1)


def test_on_a_second_cohort_it_shows_recorded_against_now(visit):
    record = tl.decide(tl.read_scores(DATA / "fraud.csv", score="new_score"))
    later = pd.read_csv(DATA / "fraud.csv")[:3000]
    recall = (later.new_score[later.label == "fraud"] >= record.threshold).mean()
    visitor = visit()
    visitor.upload(as_file(later[["label", "new_score"]], "later.csv"))
    visitor.upload(saved(record))
    expect(now(visitor, "Recall")).to_have_text(f"{recall:.1%}")
    expect(visitor.main).to_contain_text("later.csv: 3,000 rows")
    visitor.click("Apply it to this data")
    applied = exported(visitor)
    assert (applied.threshold, applied.data.name) == (record.threshold, "later.csv")


def test_on_another_sheet_it_leaves_that_sheet_on_show(visit, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "study.xlsx") as writer:
        CLEAN.to_excel(writer, sheet_name="First", index=False)
        CLEAN[:20].to_excel(writer, sheet_name="Second", index=False)
    visitor = visit()
    visitor.upload(book)
    visitor.click("Second")
    visitor.upload(saved(tl.decide(tl.read_scores(book, sheet="First"))))
    expect(visitor.main).to_contain_text("study.xlsx: 20 rows")
    expect(visitor.main.get_by_role("columnheader", name="Recorded")).to_be_visible()


def test_with_other_names_it_uses_the_roles_on_show(visit):
    record, rows = tl.decide(SAVED / "clean.csv"), CLEAN[:30]
    renamed = pd.DataFrame({"truth": rows.label.map({1: "fraud", 0: "ok"}), "risk": rows.score})
    visitor = visit()
    visitor.upload(as_file(renamed, "renamed.csv"))
    visitor.upload(saved(record))
    expect(visitor.main).to_contain_text("'risk' for 'score', 'truth' for 'label', 'fraud' for '1'")
    visitor.click("Apply it to this data")
    decided = pd.read_csv(io.BytesIO(visitor.download("Rows with their decisions")))
    assert list(decided.decision == "flag") == list(rows.score >= record.threshold)


def test_scores_on_another_scale_are_not_taken_silently(visit):
    visitor = visit()
    visitor.upload(as_file(CLEAN.assign(score=300 + 500 * CLEAN.score), "points.csv"))
    visitor.upload(saved(tl.decide(SAVED / "clean.csv")))
    expect(visitor.main.get_by_text("If they really are on the same scale")).to_be_visible()
    expect(visitor.page.get_by_role("button", name="Apply it to this data")).to_have_count(0)


def test_before_its_data_the_downloads_are_its_own_and_reordered_rows_restore_it(visit):
    record = tl.decide(SAVED / "clean.csv", require=["recall>=0.9"])
    visitor = visit()
    visitor.upload(saved(record))
    assert exported(visitor) == record
    rows = visitor.page.get_by_role("button", name="Rows with their decisions", disabled=False)
    expect(rows).to_have_count(0)
    visitor.upload(as_file(CLEAN[::-1], "sorted.csv"))
    expect(visitor.main).to_contain_text("The decision is restored")
    restored = exported(visitor)
    assert (restored.threshold, restored.plan) == (record.threshold, record.plan)


def test_labels_from_a_second_file_restore_it(visit, tmp_path):
    rows = CLEAN.rename_axis("id").reset_index()
    rows[["id", "score"]].to_csv(scores := tmp_path / "scores.csv", index=False)
    rows[["id", "label"]][::-1].to_csv(truth := tmp_path / "truth.csv", index=False)
    record = tl.decide(tl.read_scores(scores, labels=truth), optimize="mcc")
    visitor = visit()
    visitor.upload(saved(record))
    expect(visitor.main).to_contain_text("and then its labels, truth.csv")
    visitor.upload(scores)
    visitor.upload(truth, use=None)
    expect(visitor.main.locator(".st-key-opened-record")).to_have_count(0)
    assert exported(visitor).counts == record.counts
