"""Tuning on one part and reporting on another, from the choice to the record's later uses."""

import json
import shlex
from dataclasses import astuple

import numpy as np
import pytest
from scipy.stats import binomtest

import thresholdlab as tl
from tests.split_rows import cells, split_rows
from thresholdlab.io.roles import as_arguments
from thresholdlab.report import summary
from thresholdlab.report.methods import methods

WAYS = {
    "exact": {"optimize": "precision", "require": ["recall>=0.9"]},
    "stable": {"method": "stable"},
    "guaranteed": {"require": ["recall>=0.8"], "confidence": 0.95},
    "costs by row": {"cost_fn": "amount", "cost_fp": 4, "prevalence": 0.2},
    "targets": {"rule_out": "recall>=0.95", "rule_in": "specificity>=0.95"},
    "capacity": {"capacity": 0.1, "review_cost": 0.1},
    "platt": {"recalibrate": "platt"},
    "isotonic": {"recalibrate": "isotonic", "optimize": "youden"},
}
DIVISIONS = ("column", "date", "file")


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    split_rows().to_csv("rows.csv", index=False)
    return split_rows()


def write(rows, division):
    """Files in which the part "valid" is to be tuned on, and the options that read them so."""
    if division == "column":
        rows.to_csv("rows.csv", index=False)
        return {}
    used = rows[rows.split != "train"]
    if division == "date":
        used.drop(columns="split").to_csv("rows.csv", index=False)
        return {"tune_until": "2026-03-01"}
    for name, part in (("rows.csv", "valid"), ("later.csv", "test")):
        used[used.split == part].drop(columns="split").to_csv(name, index=False)
    return {"held_out": "later.csv"}


def flags(options):
    return [word for name, value in options.items() for word in as_arguments(name, value)]


@pytest.mark.parametrize("division", DIVISIONS)
@pytest.mark.parametrize("way", WAYS)
def test_no_other_row_can_affect_a_threshold(way, division, rows, command):
    reading = write(rows, division)
    record = tl.decide(tl.read_scores("rows.csv", **reading), resamples=0, **WAYS[way])
    alone = tl.decide(rows[rows.split == "valid"].drop(columns="split"), resamples=0, **WAYS[way])
    assert record.rule.thresholds == alone.rule.thresholds
    before = json.loads(json.dumps(record.as_dict()))
    held_out = before.pop("held_out")
    for seed in range(2):
        rng, changed, others = np.random.default_rng(seed), rows.copy(), rows.split != "valid"
        changed.loc[others, "label"] = rng.integers(0, 2, others.sum())
        changed.loc[others, "score"] = rng.random(others.sum()) ** (seed + 1)
        changed.loc[others, "amount"] = 1000
        write(changed, division)
        words = flags(reading | WAYS[way])
        after = command("choose", "rows.csv", *words, "--resamples", 0, "--json").json
        assert after.pop("held_out") != held_out
        assert after == before


@pytest.mark.parametrize("division", DIVISIONS)
def test_the_generated_command_gives_the_record_again(division, rows, command):
    words = flags(write(rows, division) | WAYS["exact"])
    first = command("choose", "rows.csv", *words, "--save", "d.json", "--json").json
    record = tl.read_record("d.json")
    assert first["version"] == 2 and json.loads(json.dumps(record.as_dict())) == first
    assert astuple(record.held_out.counts) == cells(rows[rows.split == "test"], record.threshold)
    assert (record.data.subjects, record.held_out.data.subjects) == (200, 200)
    assert command(*shlex.split(tl.snippets(record)["command"])[1:], "--json").json == first


def test_the_held_out_result_has_intervals_and_judges_each_constraint(rows):
    rows.loc[(rows.split == "test") & (rows.label == 1), "score"] /= 2
    record = tl.decide(tl.read_scores(rows, group="none"), require=["recall>=0.8", "fpr<=0.5"])
    tp, fp, fn, tn = cells(rows[rows.split == "test"], record.threshold)
    assert record.held_out.intervals["recall"] == pytest.approx(
        binomtest(tp, tp + fn).proportion_ci()
    )
    recall, fpr = record.held_out.constraints
    assert (recall.value, recall.held, recall.fails) == (tp / (tp + fn), False, True)
    assert (fpr.value, fpr.held, fpr.fails) == (pytest.approx(fp / (fp + tn)), True, False)
    assert "recall ≥ 80% was missed, by more than sampling noise" in summary.remarks(record)[0]


def test_a_threshold_given_by_hand_names_the_rows_that_it_counts(rows, command):
    shown = command("evaluate", "rows.csv", "--threshold", 0.5).out
    assert "Counted on 'valid' (400 cases from 200 subjects), with 'test' held out" in shown
    counts = command("evaluate", "rows.csv", "--threshold", 0.5, "--json").json["counts"]
    assert tuple(counts.values()) == cells(rows[rows.split == "valid"], 0.5)


def test_training_rows_guarantee_nothing(rows, command):
    refused = command("choose", "rows.csv", "--tune-on", "train", *flags(WAYS["guaranteed"]))
    assert refused.status == 2 and "cannot guarantee" in refused.err
    scores = tl.read_scores(rows, tune_on="train")
    for attempt in (
        lambda: tl.guarantee(scores, "recall>=0.8"),
        lambda: tl.decide(scores, confidence=0.9, **WAYS["targets"]),
        lambda: tl.decide(scores, recalibrate="platt", **WAYS["guaranteed"]),
    ):
        with pytest.raises(tl.InputError, match="cannot guarantee"):
            attempt()
    assert not [note for note in tl.decide(scores, **WAYS["exact"]).notes if "guaranteed" in note]


def test_check_judges_the_held_out_rows_and_never_the_training_rows(rows, command):
    test = rows[rows.split == "test"]
    plain = rows[rows.split == "valid"][["label", "score"]]
    for record in (tl.decide(rows), tl.decide(plain)):
        for source in (rows, rows[rows.split != "valid"], test[["label", "score"]]):
            assert astuple(tl.check(record, source).now.counts) == cells(test, record.threshold)
    record.save("d.json")
    for words, part in (
        (["--split", "none"], rows),
        (["--report-on", "valid"], rows[rows.split == "valid"]),
    ):
        counts = command("check", "d.json", "rows.csv", *words, "--json").json["counts"]
        assert tuple(counts.values()) == cells(part, record.threshold)
    assert command("check", "d.json", "rows.csv", "--report-on", "tset").status == 2


def test_a_record_of_the_first_release_still_pools_the_parts(rows):
    stored = tl.decide(rows[["label", "score"]]).as_dict()
    assert stored["version"] == 1 and stored.pop("distribution")
    stored["columns"]["split"] = "split"
    record = tl.read_record(json.dumps(stored).encode())
    assert record.as_dict() == stored
    assert astuple(tl.check(record, rows).now.counts) == cells(rows, record.threshold)


def test_dates_alone_leave_a_record_at_version_1(rows):
    record = tl.decide(rows[["date", "label", "score"]])
    record.save("d.json")
    assert record.as_dict()["version"] == 1 and tl.read_record("d.json") == record


@pytest.mark.parametrize("division", DIVISIONS)
def test_apply_decides_every_row_and_needs_only_the_score(division, rows):
    record = tl.decide(tl.read_scores("rows.csv", **write(rows, division)), resamples=0)
    wanted = np.where(rows.score >= record.threshold, "flag", "pass").tolist()
    for source in (rows, rows[["score"]]):
        assert list(tl.apply(record, source)["decision"]) == wanted


def test_the_report_and_its_methods_name_the_parts_and_the_subjects(rows, command):
    command("choose", "rows.csv", *flags(WAYS["exact"]), "--save", "d.json")
    record = tl.read_record("d.json")
    page = command("report", "d.json", "rows.csv", "-o", "-").out
    assert summary.estimate(record.held_out, "recall") in page
    assert "applied unchanged to rows.csv" not in page
    for words in ("'valid'", "“split”", "'test'", "held out", "200 subjects", "“patient_id”"):
        assert words in methods(record)
    other = split_rows(seed=1)
    tp, _, fn, _ = cells(other[other.split == "test"], record.threshold)
    assert f"Catches {tp} of {tp + fn} " in tl.html_report(record, other)


def test_a_held_out_file_is_an_input(rows, command):
    words = flags(write(rows, "file"))
    assert command("choose", "rows.csv", *words, "--save", "later.csv").status == 2
    rows[["label", "score"]].to_csv("later.csv", index=False)
    refused = command("choose", "rows.csv", *words, "--cost-fn", "amount")
    assert refused.status == 2 and "held-out rows (later.csv)" in refused.err
