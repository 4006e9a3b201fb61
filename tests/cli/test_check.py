"""`check` passes what is healthy, fails what is not, and says when it cannot tell."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import thresholdlab as tl
from benchmarks import check as study
from benchmarks.families import FAMILIES
from tests.paths import SAVED

RELEASED = Path(__file__).parents[1] / "released" / "records"
CLEAN = SAVED / "clean.csv"


def draw(rng, size, shift=2.0, prevalence=0.2):
    y = rng.random(size) < prevalence
    return pd.DataFrame({"label": y.astype(int), "score": rng.normal(size=size) + shift * y})


def failures(result):
    return {verdict.kind for verdict in result.verdicts if verdict.fails}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def checked(command, tmp_path):
    """checked(record, frame, *options) runs the command, with its output on one line."""

    def run(record, frame, *options):
        record.save(tmp_path / "record.json")
        frame.to_csv(tmp_path / "new.csv", index=False)
        result = command("check", tmp_path / "record.json", tmp_path / "new.csv", *options)
        result.out = " ".join(result.out.split())
        return result

    return run


@pytest.mark.once
@pytest.mark.parametrize(
    "plan", ["best F1", "recall bound", "review capacity", "rule-out and rule-in"]
)
def test_like_samples_pass_and_shuffled_ones_fail(plan):
    passed, caught = study.rates(plan, FAMILIES[:2], 80, 0)
    assert passed >= 0.9
    assert caught >= 0.95


@pytest.mark.parametrize("options", [{}, {"n_resamples": 0}, {"threshold": 0.5}], ids=str)
@pytest.mark.parametrize("constant", [0.0, 0.5, 1.0])
def test_constant_scores_fail(checked, options, constant):
    result = checked(tl.decide(CLEAN, **options), pd.read_csv(CLEAN).assign(score=constant))
    assert result.status == 1
    assert "FAILED: AUC" in result.out


@pytest.mark.parametrize("plan", [{}, {"require": ["recall>=0.8"], "prevalence": 0.05}], ids=str)
def test_flagging_everything_fails_however_uncertain_the_goal(checked, plan):
    record, rows = tl.decide(CLEAN, **plan), pd.read_csv(CLEAN)
    assert "errors" in failures(tl.check(record, rows.assign(score=0.5 + rows.score / 2)))
    assert checked(record, rows.assign(score=100 * rows.score)).status == 1


def test_forty_shuffled_scores_do_not_pass(rng):
    record, rows = tl.decide(CLEAN), pd.read_csv(CLEAN)
    results = [tl.check(record, rows.assign(score=rng.permutation(rows.score))) for _ in range(40)]
    assert sum(map(bool, results)) <= 2
    assert tl.check(record, rows.sample(frac=1, random_state=0))


@pytest.mark.parametrize("name", ["exact", "by_hand", "stable", "costs", "capacity", "targets"])
def test_a_released_record_fails_on_shuffled_scores(name, rng):
    rows = pd.concat([pd.read_csv(RELEASED.parent / "data" / "cases.csv")] * 10)
    assert tl.check(RELEASED / f"{name}.json", rows)
    shuffled = rows.assign(score=rng.permutation(rows.score))
    assert "auc" in failures(tl.check(RELEASED / f"{name}.json", shuffled))


@pytest.mark.parametrize(
    "plan",
    [
        {},
        {"optimize": "eer"},
        {"cost_fn": 5},
        {"threshold": 1},
        {"review_cost": 0.2},
        {"capacity": 0.1},
    ],
    ids=str,
)
def test_scores_that_shift_fail_the_goal_though_the_auc_holds(plan, rng):
    record, rows = tl.decide(draw(rng, 3000), n_resamples=20, **plan), draw(rng, 3000)
    assert tl.check(record, rows)
    shifted = tl.check(record, rows.assign(score=rows.score - 1.5))
    assert failures(shifted) - {"errors"} == {"goal"}


def test_a_better_model_passes(rng):
    assert tl.check(tl.decide(draw(rng, 3000)), draw(rng, 3000, shift=3))


def test_a_lucky_threshold_is_told_from_drift(checked, rng):
    plan = {"optimize": "precision", "require": ["recall>=0.9"]}
    positives = 2 + stats.norm.ppf(np.linspace(0.2, 0.98, 30))
    rows = {"label": [1] * 30 + [0] * 120, "score": [*positives, *rng.normal(size=120)]}
    lucky = checked(tl.decide(rows, **plan), draw(rng, 20_000), "--json")
    [verdict] = lucky.json["constraints"]
    assert (lucky.status, verdict["fails"], verdict["cause"]) == (1, True, "luck")
    assert verdict["value"] == pytest.approx(0.73, abs=0.03)
    assert "The threshold was lucky" in checked(tl.decide(rows, **plan), draw(rng, 20_000)).out

    drifted = checked(tl.decide(draw(rng, 3000), **plan), draw(rng, 3000, shift=1.3))
    assert "FAILED: recall>=0.9" in drifted.out
    assert "drifted" in drifted.out
    assert "lucky" not in drifted.out

    by_hand = tl.decide(draw(rng, 3000), threshold=2, **plan)
    assert tl.check(by_hand, draw(rng, 3000)).verdicts[0].cause == "never met"


def test_strict_fails_any_miss(rng):
    plan = {"optimize": "precision", "require": ["recall>=0.9"], "n_resamples": 0}
    for _ in range(10):
        result = tl.check(tl.decide(draw(rng, 2000), **plan), draw(rng, 2000), strict=True)
        assert result.verdicts[0].fails == (result.now.metrics["recall"] < 0.9)


def test_a_capacity_means_the_same_as_a_share_or_a_count(rng):
    rows, new = draw(rng, 2000), draw(rng, 8000)
    records = [tl.decide(rows, capacity=room, n_resamples=0) for room in (0.1, 200)]
    crowded = new.assign(score=1.4 + (new.score - 1.4) / 3)
    first, second = (tl.check(record, crowded).verdicts[0] for record in records)
    review, flag = records[0].rule.thresholds.outer, records[0].threshold
    count = int(crowded.score.between(review, flag, inclusive="left").sum())
    exact = stats.binomtest(count, 8000).proportion_ci(0.99)
    assert first == second
    assert (first.constraint, first.fails) == ("reviewed<=0.1", True)
    assert (first.low, first.high) == pytest.approx((exact.low, exact.high))


@pytest.mark.parametrize(("label", "share"), [(1, 0.94), (0, 0.5), (1, 0.1)])
def test_scores_that_go_missing_fail(checked, rng, label, share):
    record, rows = tl.decide(draw(rng, 3000)), draw(rng, 3000)
    result = checked(
        record,
        rows.assign(score=rows.score.mask((rows.label == label) & (rng.random(3000) < share))),
    )
    assert result.status == 1
    assert "FAILED: scores are missing" in result.out


def test_scores_that_were_always_missing_pass_and_missing_labels_excuse_none(rng):
    def without(column, share):
        rows = draw(rng, 3000)
        return rows.assign(**{column: rows[column].mask(rng.random(3000) < share)})

    def reopened(rows):
        return json.dumps(tl.decide(tl.read_scores(rows, missing_scores="drop")).as_dict()).encode()

    assert tl.check(reopened(without("score", 0.2)), without("score", 0.2))
    assert tl.check(reopened(draw(rng, 3000)), without("score", 0.002))
    assert tl.check(reopened(draw(rng, 3000)), without("label", 0.3))
    assert "missing" in failures(tl.check(reopened(without("label", 0.3)), without("score", 0.1)))


@pytest.mark.parametrize("scores", [[0, 0, 1, 1, 1], [1, 1, 0, 0, 0]], ids=["wrong", "right"])
def test_five_rows_cannot_tell(checked, scores):
    rows = pd.DataFrame({"label": [1, 1, 0, 0, 0], "score": scores})
    record = tl.decide(pd.read_csv(CLEAN).assign(label=tl.read_scores(CLEAN).y.astype(int)))
    result = checked(record, rows)
    assert result.status == 1
    assert "cannot tell" in result.out
    assert checked(record, rows, "--json").json["outcome"] == "cannot tell"


def test_few_positives_do_not_hide_a_broken_bound_on_the_negatives(rng):
    record = tl.decide(draw(rng, 3000), optimize="recall", require=["fpr<=0.01"])
    rows = draw(rng, 3000, prevalence=0.001)
    assert tl.check(record, rows).outcome == "cannot tell"
    assert tl.check(record, rows.assign(score=rows.score + 1)).outcome == "failed"


def test_a_record_passes_on_its_own_rows_however_few():
    rows = {"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]}
    assert tl.check(tl.decide(rows, require=["recall>=0.9"]), rows)


@pytest.mark.parametrize(
    "plan", [{}, {"rule_out": "recall>=0.95", "rule_in": "fpr<=0.02"}], ids=str
)
def test_a_recorded_prevalence_is_shown_beside_the_files_own(checked, rng, plan):
    record = tl.decide(draw(rng, 3000), prevalence=0.3, n_resamples=0, **plan)
    rows = draw(rng, 20_000, prevalence=0.01)
    precision = rows.label[rows.score >= record.threshold].mean()
    assert f"precision is {precision:.1%}" in checked(record, rows).out
    found = checked(record, rows, "--json").json
    assert found["as_sampled"]["metrics"]["precision"] == pytest.approx(precision)
    assert found["metrics"]["precision"] > 0.7 > 2 * precision


def test_other_column_names_are_asked_for(checked):
    record, rows = tl.decide(CLEAN), pd.read_csv(CLEAN).rename(columns={"score": "risk"})
    assert "no column named 'score'" in checked(record, rows).err
    assert checked(record, rows, "--score", "risk").status == 0


def test_the_positive_class_is_kept_when_it_is_no_longer_the_rarer():
    record = tl.decide(tl.read_scores({"label": ["a", "b", "b"], "score": [9, 1, 2]}))
    assert tl.check(record, {"label": ["a", "a", "b"], "score": [9, 9, 2]}).now.counts.tp == 2


def status_with_output(descriptor, *words):
    command = [sys.executable, "-m", "thresholdlab", *map(str, words)]
    return subprocess.run(command, stdout=descriptor, stderr=descriptor, check=False).returncode


def test_a_closed_pipe_keeps_the_status(tmp_path):
    tl.decide(CLEAN).save(tmp_path / "record.json")
    pd.read_csv(CLEAN).assign(score=0.5).to_csv(tmp_path / "new.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    assert status_with_output(writer, "check", tmp_path / "record.json", tmp_path / "new.csv") == 1
    assert status_with_output(writer, "check", tmp_path / "record.json", CLEAN, "--json") == 0
    os.close(writer)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_a_message_and_status_2(tmp_path):
    tl.decide(CLEAN).save(tmp_path / "record.json")
    words = [sys.executable, "-m", "thresholdlab", "check", tmp_path / "record.json", CLEAN]
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
        assert status_with_output(full, *words[3:]) == 2
    assert result.returncode == 2
    assert result.stderr.endswith("error: Cannot write the output: No space left on device.\n")
