import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from tests.oracles import counts_at
from tests.paths import SAVED
from tests.ui.driver import Screen, as_file

pytestmark = pytest.mark.once


def flagged_by_the_sql(screen, data):
    screen.select("Dialect", "SQLite")
    with closing(sqlite3.connect(":memory:")) as database:
        data.to_sql("scores", database)
        decided = pd.read_sql(screen.app.code[0].value, database)
    return (decided.decision == "flag").tolist()


def flagged_in(csv):
    return (pd.read_csv(io.StringIO(csv)).decision == "flag").tolist()


def test_sql_follows_the_dialect_and_missing_code_says_why():
    screen, data = Screen("export"), pd.read_csv(SAVED / "clean.csv")
    data["score"] *= 100
    screen.upload(as_file(data))
    screen.move(42)
    screen.tab("SQL")
    for dialect, column in (("MySQL", "`score`"), ("PostgreSQL", '"score"'), ("Spark", "`score`")):
        screen.select("Dialect", dialect)
        assert column in screen.app.code[0].value
    assert flagged_by_the_sql(screen, data) == (data.score >= 42).tolist()
    screen.tab("scikit-learn")
    assert not screen.app.code and "predict_proba" in screen.text
    screen.click("Charts and their tables")
    assert "a positive outranks a negative" in screen.text


def test_a_threshold_on_recalibrated_scores_leaves_as_one_on_raw_scores(command, tmp_path):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 1.5, 600)
    y = rng.random(600) < 1 / (1 + np.exp(-log_odds))
    data = pd.DataFrame({"label": y.astype(int), "score": (600 + 50 * log_odds).round()})
    screen = Screen("calibration")
    screen.upload(as_file(data))
    fitted = screen.rows("Recalibrated scores").probability
    screen.click("Use these probabilities")
    screen.go("decide")
    assert 0 < screen.threshold() < 1
    assert screen.counts() == counts_at(y, fitted, screen.threshold())
    screen.move(0.2)
    assert screen.counts() == (counts := counts_at(y, fitted, 0.2))

    screen.go("export")
    flagged = (fitted >= 0.2).tolist()
    (record := tmp_path / "decision.json").write_bytes(screen.download("Decision record"))
    assert json.loads(record.read_text())["counts"]["fp"] == counts[1]
    assert flagged_in(screen.download("Rows with their decisions").decode()) == flagged
    data[["score"]].to_csv(unlabelled := tmp_path / "new.csv", index=False)
    assert flagged_in(command("apply", record, unlabelled).out) == flagged
    screen.tab("SQL")
    assert flagged_by_the_sql(screen, data) == flagged

    screen.click("Undo")
    screen.upload(record)
    assert (screen.threshold(), screen.counts()) == (0.2, counts)
