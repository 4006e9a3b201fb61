import sqlite3
from contextlib import closing

import pandas as pd
from playwright.sync_api import expect

from tests.paths import SAVED


def test_sql_follows_the_dialect_and_missing_code_says_why(visit):
    page, data = visit(), pd.read_csv(SAVED / "clean.csv")
    data["score"] *= 100
    page.upload(("percent.csv", data.to_csv(index=False).encode()))
    page.type("Threshold, typed", 42)
    page.go("Export")
    page.click("SQL")
    page.select("Dialect", "MySQL")
    expect(page.main.locator("pre:visible")).to_contain_text("`score`")
    page.select("Dialect", "SQLite")
    with closing(sqlite3.connect(":memory:")) as database:
        data.to_sql("scores", database)
        decided = pd.read_sql(page.main.locator("pre:visible").inner_text(), database)
    assert (decided.decision == "flag").tolist() == (data.score >= 42).tolist()
    page.click("scikit-learn")
    expect(page.main.locator("pre:visible")).to_have_count(0)
    expect(page.main.get_by_role("tabpanel").get_by_role("status")).to_contain_text("predict_proba")
    page.click("Charts and their tables")
    expect(page.main).to_contain_text("a positive outranks a negative")
