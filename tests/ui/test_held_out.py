"""A split file, from its upload to what is exported."""

import json

import pytest

import thresholdlab as tl
from tests.split_rows import cells, split_rows
from tests.ui.driver import Screen, as_file

pytestmark = pytest.mark.once
ROWS = split_rows(seed=1)
VALID, TEST = (ROWS[ROWS.split == part] for part in ("valid", "test"))


def test_every_page_tunes_on_one_part_and_reports_on_the_other():
    screen = Screen()
    screen.upload(as_file(ROWS, "rows.csv"))
    assert "Showing 'valid' in rows.csv: 400 rows from 200 subjects" in screen.text
    assert screen.counts() == cells(VALID, screen.threshold())

    screen.go("decide")
    threshold = screen.threshold()
    assert threshold == tl.decide(VALID[["label", "score"]], n_resamples=0).threshold
    tp, _, fn, _ = cells(TEST, threshold)
    assert screen.row("Recall")[-1].startswith(f"{tp / (tp + fn):.1%} (")

    screen.go("export")
    assert "with 'test' held out" in screen.text
    record = json.loads(saved := screen.download("Decision record"))
    assert record["threshold"] == threshold
    assert tuple(record["held_out"]["counts"].values()) == cells(TEST, threshold)
    decided = screen.rows("Rows with their decisions")
    assert list(decided.decision == "flag") == list(ROWS.score >= threshold)

    screen.select("Tune on", "test")
    assert screen.counts() == cells(TEST, screen.threshold())
    screen.upload(("decision.json", saved))
    assert (screen.threshold(), screen.counts()) == (threshold, cells(VALID, threshold))


def test_a_constraint_that_fails_on_later_rows_is_a_warning():
    link = {"tune_until": "2026-09-30", "require": "recall>=0.8", "threshold": "best"}
    for page in ("decide", "export"):
        assert "recall ≥ 80% was missed" in Screen(page, sample="fraud", **link).alerts


def test_a_second_cohort_is_the_held_out_part():
    screen = Screen("export")
    screen.upload(as_file(VALID[["label", "score"]], "first.csv"))
    screen.upload(as_file(TEST[["label", "score"]], "later.csv"), use="Another cohort")
    assert "with later.csv held out" in screen.text
    record = json.loads(screen.download("Decision record"))
    assert tuple(record["held_out"]["counts"].values()) == cells(TEST, record["threshold"])
    screen.upload(as_file(TEST[["label", "amount"]], "other.csv"), use="Another cohort")
    assert "other.csv is not held out" in screen.text
    assert "held_out" not in json.loads(screen.download("Decision record"))
