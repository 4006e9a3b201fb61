import json

import pandas as pd
import pytest

from tests.paths import ROOT
from thresholdlab.cli.main import main

FRAUD = ROOT / "data" / "fraud.csv"
GOAL = ["--optimize", "precision", "--require", "recall>=0.8"]


@pytest.fixture
def run(capsys):
    def command(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return command


def test_the_fraud_sample_stops_holding_in_october(run):
    found = run("compare", FRAUD, "--every", "month", "--tune-until", "2026-06", *GOAL)["periods"]
    assert (found["stopped"]["from"], found["stopped"]["subject"]) == ("2026-10", "recall")
    assert [change["subject"] for change in found["moved"]] == ["recall"]
    assert found["retuning"]["thresholds"][:6] == [None] * 6


def test_compare_holds_out_the_threshold_that_choose_ships(run, tmp_path):
    frame = pd.read_csv(FRAUD)
    frame["split"] = [("train", "valid", "test")[index % 3] for index in frame.index]
    frame.loc[frame.index % 5 == 0, "live_score"] = None
    frame.to_csv(path := tmp_path / "split.csv", index=False)
    shipped = run("choose", path, "--resamples", "0", *GOAL)["threshold"]
    found = run("compare", path, "--time", "date", "--calibration", *GOAL)
    assert found["held_out"]["models"]["new_score"]["reported"]["threshold"] == shipped
    assert found["periods"]["threshold"] == shipped
    cases = sum(each["positives"] + each["negatives"] for each in found["periods"]["periods"])
    assert cases == (frame.split != "train").sum()

    frame.loc[frame.split != "valid", "new_score"] **= 0.5
    frame.to_csv(path, index=False)
    again = run("compare", path, "--calibration", *GOAL)
    assert again["held_out"]["models"]["new_score"]["tuned"]["threshold"] == shipped
    assert again["calibration"] == found["calibration"]
