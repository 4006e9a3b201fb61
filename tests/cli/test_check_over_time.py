import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import thresholdlab as tl
from thresholdlab.cli.main import main

GOAL = {"optimize": "precision", "require": ["recall>=0.8"], "n_resamples": 0}


def rows(seed, size=12_000, shift=0.0, since=1, customers=None):
    """A year in which every score moves by `shift` from the month `since`."""
    rng = np.random.default_rng(seed)
    date = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(365, size=size), "D")
    label, noise, more = rng.random(size) < 0.2, rng.normal(size=size), {}
    if customers:
        more["customer"] = customer = rng.integers(customers, size=size)
        noise = 0.6 * noise + 0.8 * rng.normal(size=customers)[customer]
    score = expit(noise + 2 * label - 2 + shift * (date.month >= since))
    return pd.DataFrame({"date": date, "label": label.astype(int), "score": score, **more})


def unlabelled(*arguments, **options):
    return rows(*arguments, **options).drop(columns="label")


@pytest.fixture(scope="module")
def record():
    return tl.decide(rows(0), **GOAL)


@pytest.fixture
def run(record, tmp_path, capsys):
    def command(frame, *options):
        record.save(tmp_path / "record.json")
        frame.to_csv(tmp_path / "new.csv", index=False)
        status = main(["check", str(tmp_path / "record.json"), str(tmp_path / "new.csv"), *options])
        captured = capsys.readouterr()
        return status, " ".join((captured.out + captured.err * (status == 2)).split())

    return command


def test_a_late_drift_fails_by_period_and_is_dated(run):
    assert run(rows(1), "--every", "month")[0] == 0
    drifted = rows(1, shift=-0.8, since=12)
    status, text = run(drifted, "--time", "date", "--every", "month")
    assert status == 1
    assert "stopped holding in 2025-12" in text
    found = json.loads(run(drifted, "--every", "month", "--json")[1])
    assert found["history"]["stopped"]["from"] == found["verdicts"][-1]["period"] == "2025-12"
    assert len(found["history"]["periods"]) == 12


def test_two_thresholds_are_each_followed():
    record = tl.decide(rows(0), rule_out="recall>=0.95", rule_in="specificity>=0.95", n_resamples=0)
    for shift, action in ((-1, "review"), (1, "flag")):
        found = tl.check(record, rows(1, shift=shift, since=9), every="month")
        dated = {each.subject: each.period for each in found.verdicts if each.period}
        assert dated == {action: "2025-09"}


def test_periods_need_dates(run):
    for frame in (rows(1), unlabelled(1)):
        status, text = run(frame.drop(columns="date"), "--every", "week")
        assert status == 2
        assert "--time" in text


def test_without_labels_it_says_so_and_tests_the_scores(run, record):
    for frame in (unlabelled(1), rows(1).assign(label=None)):
        status, text = run(frame)
        assert status == 0
        assert "Labels are absent" in text
    found = json.loads(run(unlabelled(1, shift=0.3), "--json")[1])
    assert (found["has_labels"], found["outcome"]) == (False, "failed")
    expected = (unlabelled(1, shift=0.3).score >= record.threshold).mean()
    assert found["verdicts"][0]["value"] == pytest.approx(expected)


def test_renamed_labels_do_not_weaken_the_check_unasked(run):
    renamed = rows(1).rename(columns={"label": "outcome"})
    status, text = run(renamed)
    assert status == 2
    assert "--label outcome" in text
    assert "Labels are absent" in run(renamed, "--unlabelled")[1]


def test_a_shift_that_leaves_the_flagged_share_alone_fails(record):
    frame = unlabelled(1)
    frame["score"] = frame.score.where(frame.score >= record.threshold, frame.score / 2)
    assert [each.kind for each in tl.check(record, frame).verdicts if each.fails] == [
        "distribution"
    ]


def test_damaged_or_few_scores_do_not_pass(record):
    frame = unlabelled(1)
    for score in (0.3, frame.score * 100, frame.score.mask(frame.index % 4 == 0), np.nan):
        assert tl.check(record, frame.assign(score=score)).outcome == "failed"
    assert tl.check(record, frame.head(20)).outcome == "cannot tell"


def test_a_shift_without_labels_is_dated(run):
    status, text = run(unlabelled(1, shift=0.3, since=10), "--every", "month")
    assert status == 1
    assert "first differ from the record in 2025-10" in text


@pytest.mark.once
@pytest.mark.parametrize("customers", [None, 200])
def test_healthy_scores_seldom_fail(customers):
    failures = 0
    for seed in range(0, 40, 2):
        record = tl.decide(rows(seed, 3000, customers=customers), **GOAL)
        failures += not tl.check(
            record, unlabelled(seed + 1, 6000, customers=customers), every="month"
        )
    assert failures <= 2


def test_counts_direction_and_recalibration_are_read_as_recorded():
    def counted(frame):
        return frame.assign(score=(1 - frame.score).round(2)).drop(columns="date").value_counts()

    table = counted(rows(0)).reset_index()
    scores = tl.read_scores(table, lower_is_positive=True, count="count")
    record = tl.decide(scores, recalibrate="platt", **GOAL)
    healthy, shifted = (counted(unlabelled(1, shift=by)).reset_index() for by in (0, 0.3))
    assert tl.check(record, healthy).cases == 12_000
    assert tl.check(record, healthy)
    assert not tl.check(record, shifted)
