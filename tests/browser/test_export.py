import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.oracles import counts_at
from tests.paths import SAVED


def flagged_by_the_sql(page, data):
    with closing(sqlite3.connect(":memory:")) as database:
        data.to_sql("scores", database)
        decided = pd.read_sql(page.main.locator("pre:visible").inner_text(), database)
    return (decided.decision == "flag").tolist()


def flagged_in(csv):
    return (pd.read_csv(io.StringIO(csv)).decision == "flag").tolist()


def test_sql_follows_the_dialect_and_missing_code_says_why(visit):
    page, data = visit(), pd.read_csv(SAVED / "clean.csv")
    data["score"] *= 100
    page.upload(("percent.csv", data.to_csv(index=False).encode()))
    page.type("Threshold, typed", 42)
    page.go("Export")
    page.click("SQL")
    for dialect, column in (("MySQL", "`score`"), ("PostgreSQL", '"score"'), ("Spark", "`score`")):
        page.select("Dialect", dialect)
        expect(page.main.locator("pre:visible")).to_contain_text(column)
    page.select("Dialect", "SQLite")
    assert flagged_by_the_sql(page, data) == (data.score >= 42).tolist()
    page.click("scikit-learn")
    expect(page.main.locator("pre:visible")).to_have_count(0)
    expect(page.main.get_by_role("tabpanel").get_by_role("status")).to_contain_text("predict_proba")
    page.click("Charts and their tables")
    expect(page.main).to_contain_text("a positive outranks a negative")


def test_a_threshold_on_recalibrated_scores_leaves_as_one_on_raw_scores(visit, command, tmp_path):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 1.5, 600)
    y = rng.random(600) < 1 / (1 + np.exp(-log_odds))
    data = pd.DataFrame({"label": y.astype(int), "score": (600 + 50 * log_odds).round()})
    data.to_csv(raw := tmp_path / "raw.csv", index=False)
    page = visit("calibration")
    page.upload(raw)
    fitted = pd.read_csv(io.BytesIO(page.download("Recalibrated scores"))).probability
    page.click("Use these probabilities")
    page.go("Decide")
    assert 0 < page.threshold() < 1
    assert page.counts() == counts_at(y, fitted, page.threshold())
    page.type("Threshold, typed", 0.2)
    assert page.counts() == (counts := counts_at(y, fitted, 0.2))

    page.go("Export")
    flagged = (fitted >= 0.2).tolist()
    (record := tmp_path / "decision.json").write_bytes(page.download("Decision record"))
    assert json.loads(record.read_text())["counts"]["fp"] == counts[1]
    assert flagged_in(page.download("Rows with their decisions").decode()) == flagged
    data[["score"]].to_csv(unlabelled := tmp_path / "new.csv", index=False)
    assert flagged_in(command("apply", record, unlabelled).out) == flagged
    page.click("SQL")
    page.select("Dialect", "SQLite")
    assert flagged_by_the_sql(page, data) == flagged

    page.click("Undo")
    page.upload(record)
    page.go("Explore")
    assert (page.threshold(), page.counts()) == (0.2, counts)
