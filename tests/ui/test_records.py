"""A decision record, opened on its own data, on other data and before any."""

import json

import pandas as pd
import pytest

import thresholdlab as tl
from tests.paths import DATA, SAVED
from tests.ui.driver import Screen, as_file

pytestmark = pytest.mark.once
CLEAN = pd.read_csv(SAVED / "clean.csv")


def saved(record):
    return "decision.json", json.dumps(record.as_dict()).encode()


def test_on_a_second_cohort_it_shows_recorded_against_now():
    record = tl.decide(tl.read_scores(DATA / "fraud.csv", score="new_score"))
    later = pd.read_csv(DATA / "fraud.csv")[:3000]
    recall = (later.new_score[later.label == "fraud"] >= record.threshold).mean()
    screen = Screen()
    screen.upload(as_file(later[["label", "new_score"]], "later.csv"))
    screen.upload(saved(record))
    assert screen.row("Recall")[1] == f"{recall:.1%}" and "later.csv: 3,000 rows" in screen.text
    screen.click("Apply it to this data")
    applied = screen.record()
    assert (applied.threshold, applied.data.name) == (record.threshold, "later.csv")


def test_on_another_sheet_it_leaves_that_sheet_on_show(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "study.xlsx") as writer:
        CLEAN.to_excel(writer, sheet_name="First", index=False)
        CLEAN[:20].to_excel(writer, sheet_name="Second", index=False)
    screen = Screen()
    screen.upload(book)
    screen.click("Second")
    screen.upload(saved(tl.decide(tl.read_scores(book, sheet="First"))))
    assert "study.xlsx: 20 rows" in screen.text and "Recorded Now" in screen.text


def test_with_other_names_it_uses_the_roles_on_show():
    record, rows = tl.decide(SAVED / "clean.csv"), CLEAN[:30]
    renamed = pd.DataFrame({"truth": rows.label.map({1: "fraud", 0: "ok"}), "risk": rows.score})
    screen = Screen()
    screen.upload(as_file(renamed, "renamed.csv"))
    screen.upload(saved(record))
    assert "'risk' for 'score', 'truth' for 'label', 'fraud' for '1'" in screen.text
    screen.click("Apply it to this data")
    decided = screen.rows("Rows with their decisions")
    assert list(decided.decision == "flag") == list(rows.score >= record.threshold)


def test_scores_on_another_scale_are_not_taken_silently():
    screen = Screen()
    screen.upload(as_file(CLEAN.assign(score=300 + 500 * CLEAN.score), "points.csv"))
    screen.upload(saved(tl.decide(SAVED / "clean.csv")))
    assert "If they really are on the same scale" in screen.errors
    assert not screen.controls("Apply it to this data")


def test_before_its_data_the_downloads_are_its_own_and_reordered_rows_restore_it():
    record = tl.decide(SAVED / "clean.csv", require=["recall>=0.9"])
    screen = Screen()
    screen.upload(saved(record))
    assert screen.record() == record and not screen.controls("Rows with their decisions")
    screen.upload(as_file(CLEAN[::-1], "sorted.csv"))
    assert screen.controls("Rows with their decisions") and "other rows" not in screen.text
    restored = screen.record()
    assert not restored.origin and not restored.by_hand
    assert (restored.threshold, restored.plan) == (record.threshold, record.plan)


def test_labels_from_a_second_file_restore_it(tmp_path):
    rows = CLEAN.rename_axis("id").reset_index()
    rows[["id", "score"]].to_csv(scores := tmp_path / "scores.csv", index=False)
    rows[["id", "label"]][::-1].to_csv(truth := tmp_path / "truth.csv", index=False)
    record = tl.decide(tl.read_scores(scores, labels=truth), optimize="mcc")
    screen = Screen()
    screen.upload(saved(record))
    assert "and then its labels, truth.csv" in screen.text
    screen.upload(scores)
    screen.upload(truth, use=None)
    assert not screen.controls("Close the record") and screen.record().counts == record.counts


def test_a_waiting_record_answers_the_questions_about_other_rows():
    rows = pd.read_csv(DATA / "fraud.csv")[["label", "new_score"]]
    rows.loc[::10, "new_score"] = None
    screen = Screen()
    screen.upload(saved(tl.decide(tl.read_scores(rows[:5000], missing_scores="misses"))))
    screen.upload(as_file(rows[5000:], "later.csv"))
    assert "Are they misses?" not in screen.text and "They count as never flagged" in screen.text
    assert screen.controls("Apply it to this data")
